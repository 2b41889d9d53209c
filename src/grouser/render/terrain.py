"""Chooses the patches of ground that a view needs, and draws them.

A patch is a quarter of a tile: 16 x 16 quads. Toward the far end of its level's range, its vertices slide onto the
mesh of the level above (after Strugar 2009). So neighbours of two levels meet without a crack, and nothing pops.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.lanes import (
    WIDTH,
    Lanes,
    bits,
    clip,
    fetch,
    floats,
    floor,
    greater,
    inlined,
    ints,
    lesser,
    load,
    mix,
    ramp,
    sqrt,
    store,
    transformed,
)
from grouser.render.raster import OVERLAP, Band, faces_eye, fill_triangle, is_empty, pixel_box
from grouser.render.tiles import LEVELS, MESH_ROW, NO_PARENT, SIDE, SLOTS, Tiles, find_tile, read_texels, texel_size
from grouser.render.tracks import Tracks, has_tracks, rut_depth
from grouser.render.view import NEAR
from grouser.support.arrays import Array, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, rotate
from grouser.world.terrain.surface import Surface

#: (`west`, `south`, `base`) is its corner from the eye, and (`column`, `row`) its first vertex in the tile's mesh.
#: It may cover the picture's rows `top` to `bottom`.
PATCH = record_type(
    slot="i8", level="i8", column="i8", row="i8", west="f8", south="f8", base="f8", top="f8", bottom="f8", rutted="?"
)
MOST_PATCHES = 4 * SLOTS
QUADS = SIDE // 4
_RUTTED_LEVELS = 3  # above these, ruts are shaded but too narrow for the mesh
_DEEPEST_RUT = 0.5  # m
_ROW = 2 * WIDTH  # the length in memory of a row of a patch's vertices
_PLANE = (QUADS + 1) * _ROW


class Patches(NamedTuple):
    meshes: Records  # PATCH
    maps: Array  # float32 [1 + patch, own tile or its parent, 4]: the eye's u and v in it, its slot, texels a metre
    waiting: Array  # scratch: the slots of tiles that are still to be looked at


def make_patches() -> Patches:
    maps = np.zeros((1 + MOST_PATCHES, 2, 4), np.float32)
    return Patches(np.zeros(MOST_PATCHES, PATCH), maps, np.zeros(SLOTS, np.int64))


def make_vertices() -> Array:
    """Scratch for one patch: x z, y z, z, x and y of each vertex."""
    return np.zeros((5, QUADS + 1, _ROW), np.float32)


@kernel
def choose_patches(views: Records, tiles: Tiles, surface: Surface, tracks: Tracks, frame: int, out: Patches) -> int:
    """Walk down the tiles that are in view, making those that are missing. Returns the number of patches."""
    view, top = views[0], LEVELS - 1
    side, reach = SIDE * texel_size(top), min(view.reach, 2.0 * SIDE) * texel_size(top)
    waiting = count = 0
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
            rutted = tag.level < _RUTTED_LEVELS and has_tracks(tracks, west, south, side)
            slack = 2 * size if refined else 0.0  # finer levels hold relief that this one lacks
            low = (west, south, base + tag.low - slack - _DEEPEST_RUT * rutted)
            high = (west + side, south + side, base + tag.high + slack)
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
def _coarseness(view: Record, east: Lanes, north: Lanes, texels_per_metre: Lanes) -> Lanes:
    """How far a point has slid toward the level above, from 0 to 1."""
    distance = sqrt(east * east + north * north + view.altitude**2) * texels_per_metre
    return clip(distance * (4.0 / view.reach) - 3.0, 0.0, 1.0)


@kernel
def draw_patches(band: Band, views: Records, tiles: Tiles, patches: Records, tracks: Tracks, vertices: Array) -> None:
    for index in range(len(patches)):
        patch = patches[index]
        if patch.top <= band.bottom and patch.bottom >= band.top:
            _place_vertices(views[0], tiles.mesh, patch, tracks, vertices)
            for row in range(QUADS):
                _draw_quads(band, vertices, row, index + 1)


@inlined
def _place_vertices(view: Record, mesh: Array, patch: Record, tracks: Tracks, vertices: Array) -> None:
    spacing = 2 * texel_size(patch.level)
    for row in range(QUADS + 1):
        for column in range(2):  # vertices 0 to 15, then 1 to 16
            east, north = (ramp() + column) * spacing + patch.west, floats(row * spacing + patch.south)
            at = (2 * patch.slot * mesh.shape[2] + patch.row + row) * MESH_ROW + patch.column + column
            own, coarse = load(mesh, at), load(mesh, at + mesh.shape[2] * MESH_ROW)
            if patch.rutted:
                own -= rut_depth(tracks, east, north)
                if patch.level + 1 < _RUTTED_LEVELS:
                    for way in (-spacing, spacing):
                        coarse -= 0.5 * rut_depth(tracks, east + ((ramp() + column) & 1) * way, north + (row & 1) * way)
            up = mix(own, coarse, _coarseness(view, east, north, 2 / spacing)) + patch.base
            x, y, depth = transformed(view.project, (east, north, up))
            for plane, values in enumerate((x, y, depth, x / depth, y / depth)):
                store(vertices, plane * _PLANE + row * _ROW + column, values)


@inlined
def _extent(vertices: Array, plane: int, row: int) -> tuple[Lanes, Lanes]:
    """The least and the greatest value at the corners of each quad in a row."""
    at = plane * _PLANE + row * _ROW
    a, b, c, d = load(vertices, at), load(vertices, at + 1), load(vertices, at + _ROW), load(vertices, at + _ROW + 1)
    return lesser(lesser(a, b), lesser(c, d)), greater(greater(a, b), greater(c, d))


@inlined
def _covers(extent: tuple[Lanes, Lanes], first: int, last: int) -> Lanes:
    return lesser(floor(extent[1] + OVERLAP), last) >= greater(extent[0] - OVERLAP, first)


@inlined
def _draw_quads(band: Band, vertices: Array, row: int, owner: int) -> None:
    """Most far quads lie between two rows of pixels, and are dropped sixteen at a time."""
    nearest, farthest = _extent(vertices, 2, row)
    seen = _covers(_extent(vertices, 4, row), band.top, band.bottom)
    seen &= _covers(_extent(vertices, 3, row), 0, band.width - 1)
    wanted = bits((seen | (nearest < NEAR)) & (farthest >= NEAR))
    window = (0, band.width - 1, band.top, band.bottom)
    for column in range(QUADS if wanted else 0):
        if wanted >> column & 1:
            a, c = _corner(vertices, row, column), _corner(vertices, row + 1, column + 1)
            for half in range(2):
                b = _corner(vertices, row + half, column + 1 - half)
                box = pixel_box(a, b, c, window)
                if not is_empty(box) and faces_eye(a, b, c) != half:
                    fill_triangle(band, a, b, c, box, owner)


@inlined
def _corner(vertices: Array, row: int, column: int) -> Vector:
    j, i = np.uint64(row), np.uint64(column)
    return np.float64(vertices[0, j, i]), np.float64(vertices[1, j, i]), np.float64(vertices[2, j, i])


@inlined
def ground_at(
    view: Record, texels: Array, maps: Array, owners: Lanes, east: Lanes, north: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The texels' four values where pixels see the ground, blended between levels as the mesh is."""
    at = greater(owners, 0) * 8
    u, v, slot, density = fetch(maps, at)
    own = read_texels(texels, ints(slot), u + east * density, v + north * density)
    share = _coarseness(view, east, north, density)
    if not bits(share > 0.0):
        return own
    u, v, slot, density = fetch(maps, at + 4)
    coarse = read_texels(texels, ints(slot), u + east * density, v + north * density)
    return (
        mix(own[0], coarse[0], share),
        mix(own[1], coarse[1], share),
        mix(own[2], coarse[2], share),
        mix(own[3], coarse[3], share),
    )
