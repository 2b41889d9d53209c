"""Tiles of the ground at every level of detail: a bounded cache of its heights, slopes and horizons.

A tile has 64 x 64 texels, 3 cm wide at level 0 and twice as wide at each level above, and a mesh vertex on every second
texel. The horizon toward the Sun is traced through a tile's own heights for 32 texels; what lies beyond comes from
the tile above it. So a mountain 8 km away shades the ground at the rover's wheels for a few samples a texel.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from grouser.render.far_crests import FIRST_LEVEL, higher_crest, make_crests, trace_crests
from grouser.render.height_grid import grid_heights
from grouser.render.lanemath import clip, mix, scramble
from grouser.render.lanes import WIDTH, Lanes, element, fetch, floats, floor, interleave, ints, load, ramp, store, where
from grouser.support.arrays import Array, Record, Records, record_type
from grouser.support.jit import inlined, kernel, subroutine
from grouser.world.terrain.surface import Surface, surface_height

LEVELS, FAR_LEVELS = 14, 17  # without a horizon map, and at most with one
FINEST_TEXEL = 1 / 32  # m
SIDE = 64  # texels
ROW = 80  # the length in memory of a row of 65 texels
MESH_ROW = 48  # and of a row of 33 vertices
SLOTS = 1024  # tiles kept, at 95 kB each; the widest view needs 700, or 850 with a horizon map
NO_PARENT: Any = np.int64(-1)  # not a literal, for which Numba would compile `find_tile` again
DIRECTORY = 16  # tiles along the side of each level's table of slots, which wraps

#: Heights in a tile are measured from `base`. `made` and `used` are the first and the last frame that needed it.
TILE = record_type(level="i8", column="i8", row="i8", parent="i8", made="i8", used="i8", base="f8", low="f8", high="f8")

_TRACE = 32  # texels
_MARGIN = _TRACE + 6
_FIRST_ROUGH_LEVEL = 2
_GRID_ROW = ROW + 2 * _MARGIN
UNIT = 8192.0  # of the 16-bit numbers in a texel, which so span ±4
_MOTTLING = 0.05  # assumed: the most by which one level changes the albedo


class Tiles(NamedTuple):
    tags: Records  # TILE [slot]
    directory: Array  # [level, row, column]: the slot that a tile is in, if its tag there still says so
    mesh: Array  # [slot, own or as the level above has it, row, column]: heights
    texels: Array  # [slot, row, column, 2]: east and north slope, then the horizon's tangent and the albedo's excess
    skyline: Array  # [slot, row, column, 2]: the height and distance of the horizon that is over 16 texels away
    grid: Array  # scratch: the heights of the tile being made, with a margin toward the Sun
    sun: Array  # east and north: the Sun's bearing as a unit vector
    crests: Array  # scratch, for a horizon map
    axes: Array  # scratch for `grid_heights`: its x and y,
    sampled: Array  # and its output


def make_tiles() -> Tiles:
    """An empty cache. Its memory is only taken as it fills."""
    tags = np.zeros(SLOTS, TILE)
    tags["level"] = -1
    return Tiles(
        tags,
        np.zeros((FAR_LEVELS, DIRECTORY, DIRECTORY), np.int64),
        np.zeros((SLOTS, 2, SIDE // 2 + 1, MESH_ROW), np.float32),
        np.zeros((SLOTS, SIDE + 1, SIDE + 1, 2), np.int32),
        np.zeros((SLOTS, SIDE + 1, SIDE + 1, 2), np.float32),
        np.zeros((SIDE + 1 + 2 * _MARGIN, _GRID_ROW), np.float32),
        np.zeros(2),
        make_crests(),
        np.zeros((2, SIDE + 3)),
        np.zeros((2, SIDE + 3, SIDE + 3)),
    )


def turn_to_sun(tiles: Tiles, azimuth: float) -> None:
    """Forget the tiles if they were made for another azimuth."""
    bearing = [math.sin(azimuth), math.cos(azimuth)]
    if tiles.sun.tolist() != bearing:
        tiles.sun[:] = bearing
        tiles.tags["level"] = -1


@inlined
def texel_size(level: int) -> float:
    return FINEST_TEXEL * (1 << level)


@inlined
def top_level(surface: Surface) -> int:
    """The coarsest level, which is drawn out to twice its tiles' side."""
    level = LEVELS - 1
    while level < FAR_LEVELS - 1 and 2 * SIDE * texel_size(level) < surface.base[0].reach:
        level += 1
    return level


@kernel
def find_tile(tiles: Tiles, surface: Surface, place: tuple[int, int, int], parent: int, frame: int) -> int:
    """The slot of the tile at (level, column, row), which is made if need be. `parent` is −1 at the top level."""
    level, column, row = place
    slot = tiles.directory[level, row % DIRECTORY, column % DIRECTORY]
    tag = tiles.tags[slot]
    if tag.level != level or tag.column != column or tag.row != row:
        for other in range(SLOTS):
            if tiles.tags[other].used < tiles.tags[slot].used:
                slot = other
        tiles.directory[level, row % DIRECTORY, column % DIRECTORY] = slot
        tag = tiles.tags[slot]
        tag.level, tag.column, tag.row, tag.parent, tag.made = level, column, row, parent, frame
        _sample_heights(tiles, surface, tag)
        _make_mesh(tiles, slot)
        is_traced, size = surface.far.size > 0 and level >= FIRST_LEVEL, texel_size(level)
        if is_traced:
            corner = column * SIDE * size, row * SIDE * size, tag.base
            trace_crests(surface, corner, size, tiles.grid[_MARGIN:, _MARGIN:], tiles.sun, tiles.crests)
        _make_texels(tiles, slot, is_traced)
    tag.used, tag.parent = frame, parent
    return slot


@inlined
def _sample_heights(tiles: Tiles, surface: Surface, tag: Record) -> None:
    size = texel_size(tag.level)
    tag.base = surface_height(surface, tag.column * SIDE * size, tag.row * SIDE * size, 2 * size)
    east, north = math.floor(_TRACE * tiles.sun[0]), math.floor(_TRACE * tiles.sun[1])
    columns, rows = _span_toward(east), _span_toward(north)
    grid = tiles.grid
    # The mesh's vertices are sampled, and the texels between them interpolated...
    _sample(tiles, surface, tag, columns, rows, 2)
    for j in range(rows[0], rows[1] + 1, 2):
        for i in range(columns[0] + 3, columns[1] - 2, 2):
            grid[_MARGIN + j, _MARGIN + i] = _midway(grid, (_MARGIN + j) * _GRID_ROW + _MARGIN + i, 1)
    for j in range(rows[0] + 3, rows[1] - 2, 2):
        for i in range(columns[0], columns[1] + 1):
            grid[_MARGIN + j, _MARGIN + i] = _midway(grid, (_MARGIN + j) * _GRID_ROW + _MARGIN + i, _GRID_ROW)
    # ...except where they are wide enough to have relief of their own.
    if tag.level >= _FIRST_ROUGH_LEVEL:
        _sample(tiles, surface, tag, (-1, SIDE + 1), (-1, SIDE + 1), 1)


@inlined
def _span_toward(offset: int) -> tuple[int, int]:
    """The first and last texel, both even, that a tile needs along an axis on which the trace goes `offset`."""
    return (min(offset, 0) - 4) & -2, (SIDE + max(offset, 0) + 5) & -2


@subroutine
def _sample(
    tiles: Tiles, surface: Surface, tag: Record, columns: tuple[int, int], rows: tuple[int, int], step: int
) -> None:
    """Put the true heights into the grid, at each `step`th texel from the first to the last."""
    size = texel_size(tag.level)
    x, y = tiles.axes[0, : (columns[1] - columns[0]) // step + 1], tiles.axes[1, : (rows[1] - rows[0]) // step + 1]
    for i in range(len(x)):
        x[i] = (tag.column * SIDE + columns[0] + i * step) * size
    for j in range(len(y)):
        y[j] = (tag.row * SIDE + rows[0] + j * step) * size
    grid_heights(surface, x, y, 2 * size, tiles.sampled)
    for j in range(len(y)):
        for i in range(len(x)):
            tiles.grid[_MARGIN + rows[0] + j * step, _MARGIN + columns[0] + i * step] = (
                tiles.sampled[0, j, i] - tag.base
            )


@inlined
def _midway(grid: Array, at: int, step: int) -> float:
    """The cubic through the two samples on either side."""
    near, far = element(grid, at - step) + element(grid, at + step), element(grid, at - 3 * step)
    return (9 * near - far - element(grid, at + 3 * step)) / 16


@inlined
def _make_mesh(tiles: Tiles, slot: int) -> None:
    tag = tiles.tags[slot]
    tag.low, tag.high = math.inf, -math.inf
    west, south = (tag.column & 1) * SIDE // 4, (tag.row & 1) * SIDE // 4
    for j in range(SIDE // 2 + 1):
        for i in range(SIDE // 2 + 1):
            own = coarse = float(tiles.grid[_MARGIN + 2 * j, _MARGIN + 2 * i])
            if tag.parent >= 0:  # the vertex is one of the parent's, or halves one of its edges
                coarse = 0.5 * tiles.mesh[tag.parent, 0, south + j // 2, west + i // 2]
                coarse += 0.5 * tiles.mesh[tag.parent, 0, south + (j + 1) // 2, west + (i + 1) // 2]
                coarse += tiles.tags[tag.parent].base - tag.base
            tiles.mesh[slot, 0, j, i], tiles.mesh[slot, 1, j, i] = own, coarse
            tag.low, tag.high = min(tag.low, own, coarse), max(tag.high, own, coarse)


@inlined
def _make_texels(tiles: Tiles, slot: int, is_traced: bool) -> None:
    tag, grid = tiles.tags[slot], tiles.grid
    size = texel_size(tag.level)
    for j in range(SIDE + 1):
        for start in range(0, ROW, WIDTH):
            i = min(start, SIDE + 1 - WIDTH)
            at = (_MARGIN + j) * _GRID_ROW + _MARGIN + i
            here = load(grid, at)
            height, distance, albedo = _inherit(tiles, tag, i, j)
            if is_traced:
                height, distance = higher_crest(tiles.crests, (i, j), size, here, (height, distance))
            horizon = (height - here) / distance
            for step in range(_TRACE - 1, 0, -1):
                ahead = _shifted(grid, at, step * tiles.sun[0], step * tiles.sun[1])
                rise = (ahead - here) * (1.0 / (step * size))
                higher = rise > horizon
                horizon = where(higher, rise, horizon)
                if step >= _TRACE // 2:
                    height, distance = where(higher, ahead, height), where(higher, step * size, distance)
            east = (load(grid, at + 1) - load(grid, at - 1)) * (0.5 / size)
            north = (load(grid, at + _GRID_ROW) - load(grid, at - _GRID_ROW)) * (0.5 / size)
            key = scramble(scramble(ramp() + (tag.column * SIDE + i)) + ((tag.row * SIDE + j) * LEVELS + tag.level))
            albedo += key * (_MOTTLING / 2.0**31 * (1.0 if tag.level < 8 else 0.4))
            first = 2 * ((slot * (SIDE + 1) + j) * (SIDE + 1) + i)
            _store_pairs(tiles.texels, first, _pack(east, north), _pack(horizon, albedo))
            _store_pairs(tiles.skyline, first, height, distance)


@inlined
def _shifted(grid: Array, at: int, east: float, north: float) -> Lanes:
    column, row = math.floor(east), math.floor(north)
    at += row * _GRID_ROW + column
    south_edge = mix(load(grid, at), load(grid, at + 1), east - column)
    north_edge = mix(load(grid, at + _GRID_ROW), load(grid, at + _GRID_ROW + 1), east - column)
    return mix(south_edge, north_edge, north - row)


@inlined
def _inherit(tiles: Tiles, tag: Record, i: int, j: int) -> tuple[Lanes, Lanes, Lanes]:
    """The far horizon's height and distance, and the albedo, that the level above has at 16 texels from (i, j)."""
    if tag.parent < 0:
        return floats(-1e6), floats(1e4), floats(0.0)
    u, v = 0.5 * (ramp() + (i + (tag.column & 1) * SIDE)), floats(0.5 * (j + (tag.row & 1) * SIDE))
    at, east, north = _locate(ints(tag.parent), u, v)
    low, high = fetch(tiles.skyline, at), fetch(tiles.skyline, at + 2 * (SIDE + 1))
    height = mix(mix(low[0], low[2], east), mix(high[0], high[2], east), north)
    distance = mix(mix(low[1], low[3], east), mix(high[1], high[3], east), north)
    albedo = read_texels(tiles.texels, ints(tag.parent), u, v)[3]
    return height + (tiles.tags[tag.parent].base - tag.base), distance, albedo


@inlined
def _pack(low: Lanes, high: Lanes) -> Lanes:
    low, high = floor(clip(low * UNIT + 0.5, -32767, 32767)), floor(clip(high * UNIT + 0.5, -32767, 32767))
    return (ints(low) & 0xFFFF) | (ints(high) << 16)


@inlined
def _store_pairs(array: Array, at: int, first: Lanes, second: Lanes) -> None:
    low, high = interleave(first, second)
    store(array, at, low)
    store(array, at + WIDTH, high)


@inlined
def _locate(slot: Lanes, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The index of the texel to the south-west of (u, v), and how far past it that point is."""
    u, v = clip(u, 0.0, SIDE), clip(v, 0.0, SIDE)
    column, row = ints(clip(u, 0.0, SIDE - 1)), ints(clip(v, 0.0, SIDE - 1))
    return 2 * ((slot * (SIDE + 1) + row) * (SIDE + 1) + column), u - column, v - row


@inlined
def read_texels(texels: Array, slot: Lanes, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The east slope, north slope, tangent of the horizon and albedo's excess at (u, v) texels into a tile."""
    at, east, north = _locate(slot, u, v)
    low, high = fetch(texels, at), fetch(texels, at + 2 * (SIDE + 1))
    slopes, others = (low[0], low[2], high[0], high[2]), (low[1], low[3], high[1], high[3])
    return (
        _unpack(slopes, 16, east, north),
        _unpack(slopes, 0, east, north),
        _unpack(others, 16, east, north),
        _unpack(others, 0, east, north),
    )


@inlined
def _unpack(words: tuple[Lanes, ...], shift: int, east: Lanes, north: Lanes) -> Lanes:
    """Interpolate the 16 bits that `shift` brings to the top of each word. Those below them are too small to matter."""
    south_edge = mix(floats(words[0] << shift), floats(words[1] << shift), east)
    north_edge = mix(floats(words[2] << shift), floats(words[3] << shift), east)
    return mix(south_edge, north_edge, north) * (1 / (UNIT * 65536))
