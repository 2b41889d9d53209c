"""The light that sunlit ground throws into shadows: one bounce, gathered on nested grids round the eye.

Each cell looks along a few bearings. Whatever ground rises into its view adds its radiance, weighted by its view
factor. So a crater's floor is lit by the wall that the Sun reaches, and a plain in a mountain's shadow by nothing.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import clip, fetch_alike, log2
from grouser.render.lanes import Lanes, fabs, floor, ints, maximum
from grouser.render.photometry import PHASES, ROUGH_VIEW
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined, kernel, monomorphic, subroutine
from grouser.support.pictures import LUMINANCE
from grouser.support.vectors import Vector, clamp, dot, unit, vector
from grouser.world.terrain.sightlines import find_crest
from grouser.world.terrain.surface import Surface, surface_height

_SNAP = 8  # cells by which a grid follows the eye
LEVELS, SIDE, FINEST = 6, 48, 0.5  # each level's cells are four times as wide as the last's, in metres
_SIZES = FINEST * 4.0 ** np.arange(LEVELS)[:, None]
REACH = 18.5  # cells from the finest grid's centre, out to which a level is read
_FADE = 5.0  # cells over which a level fades into the next
_BEARINGS = 4  # for each cell, and others for its neighbours
#: Relief too small for the grids, and the lens, scatter this share of the ground's own radiance into shadows. Assumed.
_ROUGH_SHARE = 0.15
_STARLIGHT = 2e-9  # of sunlight: 0.3 mlx
#: `crests` has the height and distance of a horizon map's crest toward each light, in the first cell of each block.
_CELL = record_type(height="f8", normal=("f8", 3), sunlit="f8", earthlit="f8", walls="f8", crests=("f8", (2, 2)))
_BLOCK, _NEAREST_CREST = 4, 200.0  # cells, and m


class Bounce(NamedTuple):
    #: float32 [up or down, level, row, column, 4]: the irradiance from that way is a + b u + c v + d u v
    light: Array
    #: float32 [level, 4]: the eye's column and row in each grid, and its cells a metre. Then the eye from the centre.
    frames: Array


class BounceCache:
    """`earthshine` comes from the direction `earth`, besides the key light, and only the terrain hides it."""

    def __init__(self, surface: Surface, light: Records, phases: Array, earth: Floats, earthshine: float) -> None:
        self._surface, self._key, self._phases = surface, light[0], phases
        self._earth, self._earthshine = earth, earthshine
        self._cells, self._corners = np.zeros((LEVELS, SIDE, SIDE), _CELL), np.full((LEVELS, 2), np.nan)
        self._maps = functools.lru_cache(maxsize=4)(self._make_maps)

    def seen_from(self, eye: Floats) -> Bounce:
        x, y = eye[:2].tolist()
        column, row = round(x / FINEST / _SNAP), round(y / FINEST / _SNAP)
        light, corners = self._maps(column, row)
        grids = zip(corners.tolist(), _SIZES[:, 0].tolist(), strict=True)
        frames = [((x - west) / size, (y - south) / size, 1 / size, 0) for (west, south), size in grids]
        return Bounce(
            light, np.array([*frames, (x - column * FINEST * _SNAP, y - row * FINEST * _SNAP, 0, 0)], np.float32)
        )

    def _make_maps(self, column: int, row: int) -> tuple[Array, Floats]:
        """A grid depends on the coarser ones, and is traced again only if it or one of those has moved."""
        center, key, cells = FINEST * _SNAP * np.array([column, row]), self._key, self._cells
        corners = (np.round(center / _SIZES / _SNAP) * _SNAP - SIDE // 2) * _SIZES
        stale = 1 + np.flatnonzero((corners != self._corners).any(axis=1)).max(initial=-1)
        ways = np.array([key["sun"], self._earth], float)
        _trace(self._surface, corners, self._phases, ways, bool(self._earthshine), cells, int(stale))
        self._corners = corners
        soil, sunlight, skylight = (float(np.dot(key[name], LUMINANCE)) for name in ("soil", "sunlight", "skylight"))
        facing = np.maximum(cells["normal"] @ ways.T, 0)
        ground = soil * sunlight * _blurred(cells["sunlit"] * (facing[..., 0] + 0.03))
        walls = soil * sunlight * _blurred(cells["walls"])
        above = walls + _ROUGH_SHARE * ground + self._earthshine * cells["earthlit"] * facing[..., 1] + _STARLIGHT
        maps = np.array([above, 2 * walls + ground + soil * (skylight + above)])
        for level in reversed(range(LEVELS - 1)):
            x, y = corners[level][:, None] + _SIZES[level] * np.arange(SIDE)
            outward = np.maximum(abs(x - center[0]), abs(y - center[1])[:, None]) / _SIZES[level]
            u, v = (_tent((axis - corners[level + 1, i]) / _SIZES[level + 1]) for i, axis in enumerate((x, y)))
            share = np.clip((outward - REACH + 1) / _FADE + 1, 0, 1)
            maps[:, level] = maps[:, level] + share * (v @ maps[:, level + 1] @ u.T - maps[:, level])
        along, across = np.roll(maps, -1, axis=3) - maps, np.roll(maps, -1, axis=2) - maps
        return np.stack([maps, along, across, np.roll(along, -1, axis=2) - along], axis=-1, dtype=np.float32), corners


def _tent(places: Array) -> Floats:
    """The weights [place, cell] of linear interpolation."""
    return np.maximum(1 - abs(places[:, None] - np.arange(SIDE)), 0)


def _blurred(grids: Floats) -> Floats:
    weights = _tent(np.arange(SIDE) - 0.5) + _tent(np.arange(SIDE) + 0.5)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights @ grids @ weights.T


@monomorphic
@kernel
def _trace(
    surface: Surface, corners: Floats, phases: Array, ways: Floats, has_earth: bool, cells: Records, levels: int
) -> None:
    """Fill the finest `levels` of the grids. `ways` are those to the key light and to the Earth."""
    sun, earth = ways[0], ways[1]
    for stage in range(3):
        for index in range(levels * SIDE**2):
            level, row, column = index // SIDE**2, index // SIDE % SIDE, index % SIDE
            cell, size = cells[level, row, column], _size(level)
            x, y = corners[level, 0] + column * size, corners[level, 1] + row * size
            if stage == 0:
                cell.height, cell.walls = surface_height(surface, x, y, size), 0.0
            elif stage == 1:
                west, east = max(column - 1, 0), min(column + 1, SIDE - 1)
                south, north = max(row - 1, 0), min(row + 1, SIDE - 1)
                fall_x = (cells[level, row, west].height - cells[level, row, east].height) / (east - west)
                fall_y = (cells[level, south, column].height - cells[level, north, column].height) / (north - south)
                cell.normal[0], cell.normal[1], cell.normal[2] = unit((fall_x, fall_y, size))
                cell.sunlit = _visible(cells, corners, level, (x, y, cell.height), vector(sun))
                if has_earth:
                    cell.earthlit = _visible(cells, corners, level, (x, y, cell.height), vector(earth))
                for light in range(1 + has_earth if surface.far.size else 0):
                    first = cells[level, row - row % _BLOCK, column - column % _BLOCK].crests[light]
                    is_first = row % _BLOCK == 0 and column % _BLOCK == 0
                    share = _past_crest(surface, first, is_first, (x, y, cell.height), size, vector(ways[light]))
                    if light:
                        cell.earthlit = min(cell.earthlit, share)
                    else:
                        cell.sunlit = min(cell.sunlit, share)
            else:
                for turn in range(_BEARINGS):
                    bearing = (turn + 0.25 * (2 * (row & 1) + (column & 1))) * (math.tau / _BEARINGS)
                    way = math.cos(bearing), math.sin(bearing)
                    seen = _gather(cells, corners, level, (x, y, cell.height), cell, way, vector(sun), phases)
                    cell.walls += seen / _BEARINGS


@inlined
def _size(level: int) -> float:
    return FINEST * (1 << 2 * level)


@subroutine
def _locate(corners: Floats, level: int, x: float, y: float) -> tuple[int, float, float]:
    """The finest grid from `level` up that holds a place, and its column and row there. Past them all, LEVELS."""
    u = v = 0.0
    while level < LEVELS:
        u, v = (x - corners[level, 0]) / _size(level), (y - corners[level, 1]) / _size(level)
        if 0.0 <= u < SIDE - 1 and 0.0 <= v < SIDE - 1:
            break
        level += 1
    return level, u, v


@subroutine
def _visible(cells: Records, corners: Floats, level: int, start: Vector, way: Vector) -> float:
    """The share of a distant light that the terrain does not hide."""
    flat, distance = max(math.hypot(way[0], way[1]), 1e-6), _size(level)
    rise, clearance = way[2] / flat, 1.0
    while clearance > -0.01 and rise < 1.0:
        level, u, v = _locate(corners, level, start[0] + way[0] / flat * distance, start[1] + way[1] / flat * distance)
        if level == LEVELS:
            break
        height = 0.0
        for j in range(int(v), int(v) + 2):
            for i in range(int(u), int(u) + 2):
                height += (1.0 - abs(u - i)) * (1.0 - abs(v - j)) * cells[level, j, i].height
        clearance = min(clearance, rise - (height - start[2]) / distance)
        distance += max(0.25 * distance, _size(level))
    return clamp(0.5 + 50.0 * clearance, 0.0, 1.0)


@subroutine
def _past_crest(surface: Surface, crest: Floats, is_new: bool, start: Vector, size: float, way: Vector) -> float:
    """The share of a distant light that a horizon map's mountains, which may be beyond the grids, do not hide."""
    flat = max(math.hypot(way[0], way[1]), 1e-6)
    rise = way[2] / flat
    if is_new:
        span = max(_NEAREST_CREST, 4 * _BLOCK * size), max(surface.base[0].reach, 8 * _BLOCK * size)
        tangent, crest[1] = find_crest(surface, start, (way[0] / flat, way[1] / flat), span, (rise - 0.1, rise + 0.1))
        crest[0] = start[2] + tangent * crest[1]
    return clamp(0.5 + 100.0 * (rise - (crest[0] - start[2]) / crest[1]), 0.0, 1.0)


@subroutine
def _gather(
    cells: Records,
    corners: Floats,
    level: int,
    start: Vector,
    own: Record,
    way: tuple[float, float],
    sun: Vector,
    phases: Array,
) -> float:
    """∫ L d(sin² e) along one bearing, for the elevation e above the cell's own plane, and soil of albedo 1."""
    distance, highest, total = _size(level), 0.0, 0.0
    farthest = 4000.0 * distance
    while distance < farthest:
        level, u, v = _locate(corners, level, start[0] + way[0] * distance, start[1] + way[1] * distance)
        if level == LEVELS:
            break
        column, row, size = int(u + 0.5), int(v + 0.5), _size(level)
        wall = cells[level, row, column]
        x, y = corners[level, 0] + column * size, corners[level, 1] + row * size
        back = unit((start[0] - x + 1e-9, start[1] - y, start[2] - wall.height))
        sine = -dot(back, vector(own.normal))
        if sine > highest:
            incidence, emission = max(dot(vector(wall.normal), sun), 0.0), max(dot(vector(wall.normal), back), 0.0)
            phase = int(PHASES * math.sqrt(clamp(0.5 - 0.5 * dot(back, sun), 0.0, 1.0)))
            seeliger = (2.0 + ROUGH_VIEW) / (incidence + emission + ROUGH_VIEW)
            radiance = wall.sunlit * incidence * phases[phase, 0] * (1.0 + phases[phase, 2] * (seeliger - 1.0))
            total, highest = total + radiance * (sine * sine - highest * highest), sine
        distance += max(0.3 * distance, size)
    return total


@inlined
def bounce_at(bounce: Bounce, sides: int, east: Lanes, north: Lanes) -> tuple[Lanes, Lanes]:
    """The irradiance from above, and with two `sides` from below, at points that are given from the eye."""
    outward = maximum(fabs(east + bounce.frames[LEVELS, 0]), fabs(north + bounce.frames[LEVELS, 1]))
    level = ints(clip(0.5 * log2(outward * (1 / (REACH * FINEST))) + 1.0, 0.0, LEVELS - 1.0))
    u, v, density, _ = fetch_alike(bounce.frames, 4 * level)
    u, v = clip(u + east * density, 0.0, SIDE - 1.001), clip(v + north * density, 0.0, SIDE - 1.001)
    at, u, v = 4 * ((level * SIDE + ints(v)) * SIDE + ints(u)), u - floor(u), v - floor(v)
    above = below = u
    for side in range(sides):
        a, b, c, d = fetch_alike(bounce.light, at + side * 4 * LEVELS * SIDE**2)
        above, below = below if side else above, a + u * b + v * (c + u * d)
    return (above, below) if sides == 2 else (below, below)
