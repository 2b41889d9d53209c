"""Chooses the patches of ground that a view needs, and draws them.

A patch is a quarter of a tile: 16 x 16 quads. Toward the far end of its level's range, its vertices slide onto the
mesh of the level above (after Strugar 2009). So neighbours of two levels meet without a crack, and nothing pops.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import clip, fetch_alike, mix, transformed
from grouser.render.lanes import (
    WIDTH,
    Lanes,
    Lanes3,
    bits,
    element,
    fetch_two,
    first_lane,
    floats,
    floor,
    ints,
    load,
    maximum,
    minimum,
    ramp,
    sqrt,
    store,
)
from grouser.render.raster import OVERLAP, SETUP_AND_WEIGHTS, Band, fill_triangle, set_up
from grouser.render.tiles import MESH_ROW, NO_PARENT, SIDE, SLOTS, Tiles, find_tile, read_texels, texel_size, top_level
from grouser.render.tracks import Tracks, has_tracks, relief_in, rut_depth
from grouser.render.view import NEAR
from grouser.support.arrays import Array, Record, Records, record_type
from grouser.support.jit import inlined, kernel, monomorphic
from grouser.support.vectors import Vector, rotate
from grouser.world.terrain.surface import Surface

#: (`west`, `south`, `base`) is its corner from the eye, and (`column`, `row`) its first vertex in the tile's mesh.
#: It may cover the picture's rows `top` to `bottom`.
PATCH = record_type(
    slot="i8", level="i8", column="i8", row="i8", west="f8", south="f8", base="f8", top="f8", bottom="f8", rutted="?"
)
MAX_PATCHES = 4 * SLOTS
QUADS = SIDE // 4
RUTTED_LEVELS = 4  # above these, moved soil is shaded but too narrow for the mesh
_ROW = 2 * WIDTH  # the length in memory of a row of a patch's vertices
_PLANE = (QUADS + 2) * _ROW
#: The length of `draw_patches`'s scratch array: the coordinates of a patch's vertices, then its triangles' setups.
SCRATCH = 3 * _PLANE + SETUP_AND_WEIGHTS * WIDTH


class Patches(NamedTuple):
    meshes: Records  # PATCH
    #: float32 [1 + patch, own tile or its parent, 4]: the eye's u and v in it, its slot and its texels a metre
    maps: Array
    tracked: Array  # int32 [1 + patch]: whether ruts may be on it. The first says whether any patch has them.
    waiting: Array  # scratch: the slots of tiles that are still to be looked at


def make_patches() -> Patches:
    maps = np.zeros((1 + MAX_PATCHES, 2, 4), np.float32)
    return Patches(np.zeros(MAX_PATCHES, PATCH), maps, np.zeros(1 + MAX_PATCHES, np.int32), np.zeros(SLOTS, np.int64))


@monomorphic
@kernel
def choose_patches(views: Records, tiles: Tiles, surface: Surface, tracks: Tracks, frame: int, out: Patches) -> int:
    """Walk down the tiles that are in view, making those that are missing. Returns the number of patches."""
    view, top = views[0], top_level(surface)
    side, reach = SIDE * texel_size(top), min(view.reach, 2.0 * SIDE) * texel_size(top)
    waiting = count = out.tracked[0] = 0
    for row in range(math.floor((view.eye[1] - reach) / side), math.floor((view.eye[1] + reach) / side) + 1):
        for column in range(math.floor((view.eye[0] - reach) / side), math.floor((view.eye[0] + reach) / side) + 1):
            out.waiting[waiting] = find_tile(tiles, surface, (top, column, row), NO_PARENT, frame)
            waiting += 1
    while waiting:
        waiting -= 1
        slot = out.waiting[waiting]
        tag = tiles.tags[slot]
        size = texel_size(tag.level)
        for quarter in range(4):
            column, row, side = 2 * tag.column + quarter % 2, 2 * tag.row + quarter // 2, SIDE // 2 * size
            west, south, base = column * side - view.eye[0], row * side - view.eye[1], tag.base - view.eye[2]
            gap = math.hypot(max(west, -west - side, 0.0), max(south, -south - side, 0.0))
            refined = tag.level > 0 and math.hypot(gap, view.altitude) < 0.5 * view.reach * size
            tracked = has_tracks(tracks, west, south, side)
            rutted = tracked and tag.level < RUTTED_LEVELS
            slack = 2 * size if refined else 0.0  # finer levels hold relief that this one lacks
            deepest, tallest = 0.0, 0.0
            if tracked and tag.level <= RUTTED_LEVELS:  # higher up, the slack is 2 m or more
                deepest, tallest = relief_in(tracks, west, south, side)
            low = (west, south, base + tag.low - slack - deepest)
            high = (west + side, south + side, base + tag.high + slack + tallest)
            if not _sees_box(view, low, high):
                continue
            if refined:
                out.waiting[waiting] = find_tile(tiles, surface, (tag.level - 1, column, row), slot, frame)
                waiting += 1
                continue
            patch = out.meshes[count]
            patch.slot, patch.level, patch.rutted = slot, tag.level, rutted
            patch.column, patch.row = quarter % 2 * QUADS, quarter // 2 * QUADS
            patch.west, patch.south, patch.base = west, south, base
            patch.top, patch.bottom = _rows_of_box(view, low, high)
            count += 1
            _write_map(view, tiles, slot, out.maps[count, 0])
            _write_map(view, tiles, slot if tag.parent < 0 else tag.parent, out.maps[count, 1])
            out.tracked[count] = tracked
            out.tracked[0] |= tracked
    return count


@inlined
def _write_map(view: Record, tiles: Tiles, slot: int, out: Array) -> None:
    tag = tiles.tags[slot]
    size = texel_size(tag.level)
    out[0], out[1] = view.eye[0] / size - tag.column * SIDE, view.eye[1] / size - tag.row * SIDE
    out[2], out[3] = slot, 1.0 / size


@inlined
def _sees_box(view: Record, low: Vector, high: Vector) -> bool:
    for side in range(4):
        inmost = 0.0
        for axis in range(3):
            inmost += max(view.sides[side, axis] * low[axis], view.sides[side, axis] * high[axis])
        if inmost < 0.0:
            return False
    return True


@inlined
def _rows_of_box(view: Record, low: Vector, high: Vector) -> tuple[float, float]:
    top, bottom = math.inf, -math.inf
    for i in range(8):
        corner = (high[0] if i & 1 else low[0], high[1] if i & 2 else low[1], high[2] if i & 4 else low[2])
        _, y, depth = rotate(view.project, corner)
        if depth < NEAR:
            return -math.inf, math.inf
        top, bottom = min(top, y / depth), max(bottom, y / depth)
    return top - 1, bottom + 1


@inlined
def _morph_factor(view: Record, east: Lanes, north: Lanes, texels_per_metre: Lanes) -> Lanes:
    """The morph factor toward the next coarser level, from 0 to 1."""
    distance = sqrt(east * east + north * north + view.altitude**2) * texels_per_metre
    return clip(distance * (4.0 / view.reach) - 3.0, 0.0, 1.0)


@monomorphic
@kernel
def draw_patches(band: Band, views: Records, mesh: Array, patches: Records, tracks: Tracks, scratch: Array) -> None:
    setups, window = scratch[3 * _PLANE :], (0, band.width - 1, band.top, band.bottom)
    for index in range(len(patches)):
        patch = patches[index]
        if patch.top > band.bottom or patch.bottom < band.top:
            continue
        _place_vertices(views[0], mesh, patch, tracks, scratch)
        rows = _rows_with_pixels(band, scratch) if patch.top > -math.inf else -1
        for strip in range(2 * QUADS):  # the south-east halves of a row of quads, then the north-west ones
            if not rows >> (strip // 2) & 1:
                continue
            at, upper = strip // 2 * _ROW, strip % 2
            corners = (
                _corner(scratch, at),
                _corner(scratch, at + 1 + upper * _ROW),
                _corner(scratch, at + _ROW + 1 - upper),
            )
            wanted, _ = set_up(corners, window, False, setups)
            while wanted:
                fill_triangle(band, setups, first_lane(wanted), WIDTH, index + 1)
                wanted &= wanted - 1


@inlined
def _place_vertices(view: Record, mesh: Array, patch: Record, tracks: Tracks, vertices: Array) -> None:
    spacing = 2 * texel_size(patch.level)
    first = (2 * patch.slot * mesh.shape[2] + patch.row) * MESH_ROW + patch.column
    for vector in range(QUADS + 3):  # vertices 0 to 15 of each row, and then the last column in two parts
        if vector <= QUADS:
            columns, rows, at = ramp(), ints(vector), first + vector * MESH_ROW
            own, coarse = load(mesh, at), load(mesh, at + mesh.shape[2] * MESH_ROW)
        else:
            columns, rows = ints(QUADS), ramp() + (vector - QUADS - 1)
            starts = first + QUADS + rows * MESH_ROW
            own, coarse = fetch_two(mesh, starts)[0], fetch_two(mesh, starts + mesh.shape[2] * MESH_ROW)[0]
        east, north = columns * spacing + patch.west, rows * spacing + patch.south
        if patch.rutted:
            own -= rut_depth(tracks, east, north)
            if patch.level + 1 < RUTTED_LEVELS:
                for way in (-spacing, spacing):
                    coarse -= 0.5 * rut_depth(tracks, east + (columns & 1) * way, north + (rows & 1) * way)
        up = mix(own, coarse, _morph_factor(view, east, north, 2 / spacing)) + patch.base
        for plane, values in enumerate(transformed(view.project, (east, north, up))):
            store(vertices, plane * _PLANE + min(vector, QUADS + 1) * _ROW + max(vector - QUADS - 1, 0), values)
    for plane in range(3):
        for row in range(QUADS + 1):
            at = plane * _PLANE
            vertices[np.uint64(at + row * _ROW + QUADS)] = element(vertices, at + (QUADS + 1) * _ROW + row)


@inlined
def _rows_with_pixels(band: Band, vertices: Array) -> int:
    """A bit for each row of quads, all before the eye, that may cover a pixel's centre. Most far ones are too flat."""
    rows, before = 0, (floats(0.0), floats(0.0))
    for row in range(QUADS + 1):
        at = _PLANE + row * _ROW
        left, right = (
            load(vertices, at) / load(vertices, at + _PLANE),
            load(vertices, at + 1) / load(vertices, at + 1 + _PLANE),
        )
        low, high = minimum(left, right), maximum(left, right)
        last = floor(minimum(maximum(high, before[1]) + 2 * OVERLAP, band.bottom))
        rows |= (bits(last >= maximum(minimum(low, before[0]) - 2 * OVERLAP, band.top)) != 0) << row
        before = low, high
    return rows >> 1


@inlined
def _corner(vertices: Array, at: int) -> Lanes3:
    return load(vertices, at), load(vertices, at + _PLANE), load(vertices, at + 2 * _PLANE)


@inlined
def ground_at(
    view: Record, texels: Array, maps: Array, ids: Lanes, east: Lanes, north: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The texels' four values where pixels see the ground, blended as the mesh is."""
    at = maximum(ids, 0) * 8
    u, v, slot, density = fetch_alike(maps, at)
    found = read_texels(texels, ints(slot), u + east * density, v + north * density)
    share = _morph_factor(view, east, north, density)
    if bits(share > 0.0):
        u, v, slot, density = fetch_alike(maps, at + 4)
        coarse = read_texels(texels, ints(slot), u + east * density, v + north * density)
        a, b, c, d = found
        found = mix(a, coarse[0], share), mix(b, coarse[1], share), mix(c, coarse[2], share), mix(d, coarse[3], share)
    return found
