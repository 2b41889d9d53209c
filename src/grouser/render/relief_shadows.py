"""The shadows of heaps and pit walls, on the soil and on solids.

Each tile of the lattice that has tall relief gets a map that is turned to the Sun. A ray of sunlight is known by its
level: its height where it passes the tile's middle. A sweep away from the Sun keeps the highest level that the tile's
soil has stopped so far. Past the map's end that level stays the same, so a shadow of any length costs one look-up.

Relief that is too low for a map shades only the moved soil within a few nodes of it (`tracks.py`).
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.depth_tiles import TILE_ROWS, DepthTiles, find_tiles, ray_planes
from grouser.render.lanemath import bilinear, clip, mix, moved, scaled, transformed
from grouser.render.lanes import WIDTH, bits, fabs, floats, ints, lane_of, load, maximum, minimum, ramp, store, where
from grouser.render.raster import Band
from grouser.render.shadow_geometry import CLEAR, SUN_WIDTH, capsule_box, longest_shadow
from grouser.render.tiles import FINEST_TEXEL
from grouser.render.tracks import DEEP_PIT, TABLE, TALL_HEAP, TrackCache, Tracks, depth_at_nodes
from grouser.render.view import depth_of, from_eye, pixel_rays, sees_capsule
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined, kernel, monomorphic
from grouser.support.vectors import combine, rotate, vector
from grouser.world.terrain.rut_window import TILE
from grouser.world.terrain.surface import Surface, surface_height

_SHORTEST_SHADOW = 2.0  # cells. Shorter ones are left to the samples of `moved_soil`.
_HALF = TILE / 2 + 1.5  # cells from a tile's middle that cast its shadow; the overlap leaves no crack between tiles
_SPACING = 0.65  # cells between a map's samples
COLUMNS, ROWS = 5 * WIDTH, 100  # across the rays, and away from the Sun
_MIDDLE = (COLUMNS - 1) / 2  # the column and the row of the tile's middle
_PLANE = COLUMNS * ROWS
_GROUND, _STOPPED, _SOURCE = 0, _PLANE, 2 * _PLANE  # the soil's level, the shadow's, and the row that casts it
_GAP = 2  # rows between a sample and the nearest that can shade it
HANDOVER = 8  # the last rows, over which a pixel of soil goes from the map's level to its own
_OUT_OF_REACH = 100.0  # m: a level that no ground near a tile has
_STRIDE = 6  # samples between those at which the undisturbed ground is computed
_BASE_COLUMNS, _BASE_ROWS = COLUMNS // _STRIDE + 2, ROWS // _STRIDE + 2

#: A tile of the table of tracks, and the `stamp` of the newest change that can show in its map. Levels are measured
#: from `base`, and those of its moved soil are from `low` to `high`.
TALL_TILE = record_type(column="i8", row="i8", stamp="i8", traced="?", version="i8", base="f8", low="f8", high="f8")
#: A map's (column, row, level) = `matrix` · p + `origin`, for p from the eye. Its shadow is in the box from `low` to
#: `high` of `matrix` · p, and in the picture's `window`.
PLACEMENT = record_type(
    map="i8",
    matrix=("f4", 9),
    origin=("f4", 3),
    low=("f4", 3),
    high=("f4", 3),
    window=("i8", 4),
    spread="f4",
    rise="f4",
)


class ReliefShadows(NamedTuple):
    maps: Array  # float32 [tall tile, plane, row, column]
    placements: Records  # PLACEMENT


class ReliefShadowMaps:
    """A map is traced when its shadow may be in view, and kept until the Sun or the soil near it moves."""

    def __init__(self, surface: Surface, tracks: TrackCache) -> None:
        self._surface, self._cache = surface, tracks
        self._key: tuple[float, ...] = ()
        self._tiles, self._base = np.zeros(0, TALL_TILE), np.zeros((_BASE_ROWS, _BASE_COLUMNS), np.float32)
        self._shadows = ReliefShadows(np.zeros((0, 3, ROWS, COLUMNS), np.float32), np.zeros(0, PLACEMENT))
        self._views = 0

    def seen_from(self, views: Records, tracks: Tracks, sun: Floats) -> ReliefShadows:
        if (key := (self._cache.stamp, *sun)) != self._key:
            self._find_tall_tiles(tracks, sun, same_sun=key[1:] == self._key[1:])
            self._key = key
        place, known, self._views = self._cache.corner, self._tiles["traced"].copy(), self._views + 1
        count = list_relief_shadows(views, self._surface, tracks, place, sun, self._tiles, self._base, self._shadows)
        self._tiles["version"][self._tiles["traced"] & ~known] = self._views
        return self._shadows._replace(placements=self._shadows.placements[:count])

    @property
    def versions(self) -> Array:
        """For each map, a number that changes when it is traced again."""
        return np.asarray(self._tiles["version"])

    def _find_tall_tiles(self, tracks: Tracks, sun: Floats, same_sun: bool) -> None:
        shortest = _SHORTEST_SHADOW * sun[2] / max(math.hypot(sun[0], sun[1]), 1e-6)
        deep, tall = (max(least, shortest) / tracks.density for least in (DEEP_PIT, TALL_HEAP))
        rows, columns = np.divmod(np.flatnonzero((tracks.deepest > deep) | (tracks.tallest > tall)), TABLE)
        if not (len(rows) or len(self._tiles)):
            return
        old, self._tiles = self._tiles, np.zeros(len(rows), TALL_TILE)
        self._tiles["column"], self._tiles["row"] = columns, rows
        self._tiles["stamp"] = self._cache.stamps[rows, columns]
        if len(rows) > len(self._shadows.maps):
            maps = np.zeros((2 * len(rows), 3, ROWS, COLUMNS), np.float32)
            self._shadows = ReliefShadows(maps, np.zeros(len(maps), PLACEMENT))
        elif same_sun:
            names, count = ["column", "row", "stamp"], min(len(old), len(rows))
            kept = np.flatnonzero(old[names][:count] == self._tiles[names][:count])
            self._tiles[kept] = old[kept]


@monomorphic
@kernel
def list_relief_shadows(
    views: Records,
    surface: Surface,
    tracks: Tracks,
    corner: tuple[int, int],
    sun: Floats,
    tiles: Records,
    scratch: Array,
    out: ReliefShadows,
) -> int:
    """Place the maps whose shadows may be in view, tracing those that are missing. Returns their number."""
    view, cell, count = views[0], 1.0 / tracks.density, 0
    for index in range(len(tiles)):
        tile = tiles[index]
        x, y = ((corner[0] + tile.column + 0.5) * TILE - 0.5) * cell, ((corner[1] + tile.row + 0.5) * TILE - 0.5) * cell
        if not tile.traced:
            tile.base = surface_height(surface, x, y, 2 * FINEST_TEXEL)
        relief = tracks.deepest[tile.row, tile.column] + tracks.tallest[tile.row, tile.column]
        middle, radius = from_eye(view, (x, y, tile.base)), 2.0 * _HALF * cell + relief
        end = combine(1.0, middle, -relief * longest_shadow(sun), vector(sun))
        if not sees_capsule(view, middle, end, radius):
            continue
        if not tile.traced:
            _sample_ground(surface, tracks, (x, y), sun, tile, scratch, out.maps[index])
            _sweep(tile, out.maps[index])
            tile.traced = True
        placement = out.placements[count]
        placement.map, count = index, count + 1
        _place(placement, tile, middle, sun, cell, relief)
        for side, pixel in enumerate(capsule_box(view, middle, end, radius)):
            placement.window[side] = pixel
    return count


@inlined
def _bearing(sun: Floats) -> tuple[float, float, float]:
    """The level unit vector toward the Sun, and the tangent of its elevation."""
    level = max(math.hypot(sun[0], sun[1]), 1e-6)
    return sun[0] / level, sun[1] / level, sun[2] / level


@inlined
def _sample_ground(
    surface: Surface, tracks: Tracks, middle: tuple[float, float], sun: Floats, tile: Record, base: Array, out: Array
) -> None:
    """Write the soil's levels. The plane `_STOPPED` gets how far the tile's own soil has been moved."""
    (east, north, rise), spacing = _bearing(sun), _SPACING / tracks.density
    for j in range(_BASE_ROWS):
        for i in range(_BASE_COLUMNS):
            across, toward = (_STRIDE * i - _MIDDLE) * spacing, (_MIDDLE - _STRIDE * j) * spacing
            x, y = middle[0] + toward * east - across * north, middle[1] + toward * north + across * east
            base[j, i] = surface_height(surface, x, y, 2 * FINEST_TEXEL) - tile.base - rise * toward
    for row in range(ROWS):
        for start in range(0, COLUMNS, WIDTH):
            columns, toward = floats(ramp() + start), (_MIDDLE - row) * _SPACING
            aside = (columns - _MIDDLE) * _SPACING
            u, v = toward * east - aside * north, toward * north + aside * east
            depth = depth_at_nodes(tracks, u + ((tile.column + 0.5) * TILE - 0.5), v + ((tile.row + 0.5) * TILE - 0.5))
            level = bilinear(base, _BASE_COLUMNS, ints(0), columns * (1 / _STRIDE), floats(row / _STRIDE))
            store(out, _GROUND + row * COLUMNS + start, level - depth)
            store(out, _STOPPED + row * COLUMNS + start, where(maximum(fabs(u), fabs(v)) < _HALF, fabs(depth), 0.0))


@inlined
def _sweep(tile: Record, out: Array) -> None:
    """Moved soil casts shadows, and so does the sample before it, which is a pit's rim. The terrain casts its own."""
    tile.low, tile.high = math.inf, -math.inf
    for start in range(0, COLUMNS, WIDTH):
        low, high, source = floats(_OUT_OF_REACH), floats(-_OUT_OF_REACH), floats(0.0)
        last_moved, was_moved = floats(0.0), floats(0.0)
        for row in range(ROWS):
            at = row * COLUMNS + start
            level = load(out, _GROUND + at - min(row, _GAP) * COLUMNS)
            casts = last_moved + was_moved > 0.0
            low, higher = where(casts, minimum(low, level), low), casts & (level > high)
            high, source = where(higher, level, high), where(higher, floats(row - _GAP), source)
            last_moved, was_moved = load(out, _STOPPED + at), last_moved
            store(out, _STOPPED + at, high)
            store(out, _SOURCE + at, source)
        for lane in range(WIDTH):
            tile.low, tile.high = min(tile.low, lane_of(low, lane)), max(tile.high, lane_of(high, lane))


@inlined
def _place(
    placement: Record, tile: Record, middle: tuple[float, float, float], sun: Floats, cell: float, relief: float
) -> None:
    """The box is higher and lower by the tile's `relief`, since a far mesh may have none of it."""
    (east, north, rise), density = _bearing(sun), 1.0 / (_SPACING * cell)
    across, away = (-north * density, east * density, 0.0), (-east * density, -north * density, 0.0)
    for index, value in enumerate((*across, *away, -rise * east, -rise * north, 1.0)):
        placement.matrix[index] = value
    at, reach = rotate(placement.matrix, middle), _HALF / _SPACING * (abs(east) + abs(north)) + 1.0
    low, high = (-reach, -reach, tile.low - relief), (reach, 1e9, tile.high + relief)
    for axis in range(3):
        placement.origin[axis] = _MIDDLE * (axis < 2) - at[axis]
        placement.low[axis], placement.high[axis] = at[axis] + low[axis], at[axis] + high[axis]
    placement.spread, placement.rise = SUN_WIDTH * (1.0 + rise * rise) / density, abs(rise)


@monomorphic
@kernel
def draw_relief_shadows(band: Band, views: Records, shadows: ReliefShadows, tiles: DepthTiles) -> None:
    """Lower the band's `sunlight`."""
    for placement in shadows.placements:
        window = placement.window[0], placement.window[1], placement.window[2], placement.window[3]
        if window[2] > band.bottom or window[3] < band.top:
            continue
        planes, box = ray_planes(views[0], placement.matrix), (vector(placement.low), vector(placement.high))
        for index in range(find_tiles(band, tiles, planes, box, window)):
            x, top = tiles.found[index, 0], tiles.found[index, 1]
            for y in range(top, min(top + TILE_ROWS, band.bottom + 1)):
                _shade_pixels(band, views[0], shadows.maps, placement, x, y)


@inlined
def _shade_pixels(band: Band, view: Record, maps: Array, placement: Record, x: int, y: int) -> None:
    at = (y - band.top) * band.inv_depth.shape[1] + x
    old, ids, depth = load(band.sunlight, at), load(band.ids, at), depth_of(load(band.inv_depth, at))
    u, v, level = moved(placement.origin, transformed(placement.matrix, scaled(pixel_rays(view, x, y), depth)), 1.0)
    inside = (u > 0.0) & (u < COLUMNS - 1.0) & (v > 0.0) & (depth < 1e6) & (old > -1.0)
    if not bits(inside):
        return
    first, column, row = 3 * _PLANE * placement.map, clip(u, 0.0, COLUMNS - 1.001), clip(v, 0.0, ROWS - 1.001)
    # The mesh is coarser than the lattice, and soil that took its level from the mesh would shade itself.
    share = where(ids > 0, clip((ROWS - 1.0 - v) * (1 / HANDOVER), 0.0, 1.0), 0.0)
    if bits(share > 0.0):
        level = mix(level, bilinear(maps, COLUMNS, ints(first + _GROUND), column, row), share)
    above = level - bilinear(maps, COLUMNS, ints(first + _STOPPED), column, row)
    distance = maximum(v - bilinear(maps, COLUMNS, ints(first + _SOURCE), column, row), 1.0)
    # The penumbra is never narrower than a pixel, which smooths the edge.
    penumbra = distance * placement.spread + depth * (view.pixel * placement.rise)
    store(band.sunlight, at, minimum(where(inside, above / penumbra, CLEAR), old))
