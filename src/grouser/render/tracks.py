"""The moved soil round a camera, as pages that kernels can read, and the look of its ruts, pits and heaps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import bilinear, clip, mix, scaled, scramble, wave
from grouser.render.lanes import Lanes, bits, element, fabs, fetch, floats, floor, ints, maximum, minimum, sqrt
from grouser.support.arrays import Array, Floats, Record, Records
from grouser.support.jit import inlined, kernel, subroutine
from grouser.world.terrain.rut_view import RutView
from grouser.world.terrain.rut_window import TILE
from grouser.world.terrain.ruts import Ruts

TABLE = 96  # pages along the table's side: 77 m, with nodes 2.5 cm apart
_STEP = 8  # pages by which the table follows the eye
NODES = TABLE * TILE
FIELDS = ("mark", "phase", "wave_x", "wave_y")
PRESSED_DEPTH = 0.001  # m, from which soil has the smoother and darker look of a track
#: In cells, which follow the size of the wheels: the relief from which a tile gets a shadow map.
TALL_HEAP, DEEP_PIT = 0.5, 2.0
UNSEEN = 0.0002  # m: soil that has been moved by less is shaded as if it had not
DUG_THICKNESS = 0.005  # m of loose soil, from which it has the rough look of dug soil
# Assumed: the change in the grain's contrast on pressed and on dug soil, and the steepness of the clods.
PRESSED_GRAIN, DUG_GRAIN, CLOD_SLOPE = -0.3, -0.25, 0.24
PERIOD = _STEP * TILE  # nodes after which the clods repeat, so that they stay in place when the table moves
CLOD_AXES = ((0.75, 0.5), (1.0, -1.75))  # of the lattices of their two octaves, in nodes
SHADING_DISTANCES = (1.2, 3.5)  # cells toward the Sun at which low relief is looked for
WIDEST_STEP = float(TILE)  # nodes from a point over which a slope is taken
SINE = math.sin(2 * math.pi / 3)  # of the angle between the three samples that give a slope
_LOOSE = NODES * NODES  # where the second plane of `depths` begins
_NODE = len(FIELDS)
_SHIFT = TILE.bit_length() - 1


class Tracks(NamedTuple):
    table: Array  # int32 [row, column]: the page of each tile, or 0, which is blank. −1 is blank beside a page.
    #: float32 [lowering or loose soil's thickness, row, column], of every node; only the moved parts take up memory
    depths: Array
    deepest: Array  # float32 [row, column]: the most by which each tile is lowered,
    tallest: Array  # and raised
    pages: Array  # float32 [page, row, column, FIELDS]
    density: float  # nodes a metre
    column: float  # where the eye is, in nodes from the table's corner
    row: float


class TrackCache:
    """Reads again only the tiles that have changed between the time that it holds and the one that is wanted."""

    def __init__(self, layers: Sequence[Ruts]) -> None:
        self._view = RutView(layers)
        self._key: tuple[int, ...] = ()
        self._held: RutView | None = None
        self._table = np.zeros((TABLE + 1, TABLE), np.int32)  # `fetch` reads past the last entry
        self._depths = np.zeros((2, NODES, NODES), np.float32)
        self._deepest, self._tallest = np.zeros((2, TABLE, TABLE), np.float32)
        self._pages = np.zeros((64, TILE, TILE, _NODE), np.float32)
        self._count = 1
        #: Counts the changes. `stamps` has, for each tile, the newest within two tiles of it.
        self.stamp, self.stamps = 0, np.zeros((TABLE, TABLE), np.int64)
        self.own_stamps = np.zeros_like(self.stamps)  # the newest in each tile itself

    @property
    def corner(self) -> tuple[int, int]:
        """The table's south-west tile."""
        return self._key[0], self._key[1]

    def set_time(self, time: float) -> None:
        self._view = RutView(self._view.layers, time)

    def around(self, eye: Floats) -> Tracks:
        view, ruts = self._view, self._view.layers[0]
        column, row = (round(at / ruts.tile_size / _STEP) * _STEP - TABLE // 2 for at in eye[:2].tolist())
        key = column, row, sum(layer.revision for layer in view.layers)
        is_current = self._key[2:] == key[2:] and self._update()
        if self._key != key or not is_current:
            kept = self._move(key, keep=is_current)
            middle = (column + TABLE / 2) * ruts.tile_size, (row + TABLE / 2) * ruts.tile_size
            self._read(view.tiles_near(*middle, TABLE / 2 * ruts.tile_size) - kept)
        self._held = view
        at = float(eye[0] / ruts.cell - column * TILE), float(eye[1] / ruts.cell - row * TILE)
        return Tracks(self._table, self._depths, self._deepest, self._tallest, self._pages, 1 / ruts.cell, *at)

    def _move(self, key: tuple[int, ...], keep: bool) -> set[tuple[int, int]]:
        """Empty the table at its new place. With `keep`, the tiles that stay in it are carried over, and returned."""
        by_tile = self._depths.reshape(2, TABLE, TILE, TABLE, TILE)
        old = j, i = np.nonzero(self._table > 0)
        depths, pages, deepest, tallest = by_tile[:, j, :, i], self._table[old], self._deepest[old], self._tallest[old]
        by_tile[:, j, :, i] = self._deepest[old] = self._tallest[old] = self._table[:] = 0
        if keep:
            j, i = j + self._key[1] - key[1], i + self._key[0] - key[0]
        stays = keep & (np.minimum(i, j) >= 2) & (np.maximum(i, j) < TABLE - 2)
        j, i, count = j[stays], i[stays], 1 + int(stays.sum())
        self._key, self._count, self.stamp = key, count, self.stamp + 1
        self._pages[1:count], by_tile[:, j, :, i] = self._pages[pages[stays]], depths[stays]
        self._table[j - 1, i] = self._table[j, i - 1] = self._table[j - 1, i - 1] = -1
        self._table[j, i], self._deepest[j, i], self._tallest[j, i] = range(1, count), deepest[stays], tallest[stays]
        self.stamps[:] = self.own_stamps[:] = self.stamp
        return set(zip((i + key[0]).tolist(), (j + key[1]).tolist(), strict=True))

    def _update(self) -> bool:
        """Returns False if all the tiles have to be read."""
        if self._held is self._view:
            return True
        if not self._held or self._held.time == math.inf:
            return False
        changed = self._view.tiles_changed_since(min(self._held.time, self._view.time))
        return changed is not None and self._read(changed)

    def _read(self, tiles: set[tuple[int, int]]) -> bool:
        """Returns False if a tile that has a page is blank, since the picture depends on which tiles have pages."""
        for tile in tiles:
            column, row = tile[0] - self._key[0], tile[1] - self._key[1]
            if not (2 <= column < TABLE - 2 and 2 <= row < TABLE - 2):
                continue
            nodes = self._view.tile(tile)
            if not nodes["depth"].any():
                if self._table[row, column] > 0:
                    return False
                continue
            if self._table[row, column] <= 0:
                if self._count == len(self._pages):
                    self._pages = np.concatenate([self._pages, np.zeros_like(self._pages)])
                beside = self._table[row - 1 : row + 1, column - 1 : column + 1]
                beside[beside == 0] = -1
                self._table[row, column], self._count = self._count, self._count + 1
            depths = self._depths[:, row * TILE : (row + 1) * TILE, column * TILE : (column + 1) * TILE]
            self._deepest[row, column], self._tallest[row, column] = _fill_page(
                nodes, depths, self._pages[self._table[row, column]]
            )
            self.stamp += 1
            self.stamps[row - 2 : row + 3, column - 2 : column + 3] = self.own_stamps[row, column] = self.stamp
        return True


@kernel
def _fill_page(nodes: Records, depths: Array, page: Array) -> tuple[float, float]:
    """Returns the most by which the tile is lowered, and raised."""
    deepest = tallest = none = np.float32(0)
    for row in range(TILE):
        for column in range(TILE):
            node, fields = nodes[row, column], page[row, column]
            # Grousers press the soil with which they refill their track, if it is not much deeper than their marks.
            loose = max(node.loose - np.float32(3) * node.mark, -node.depth, none)
            depths[0, row, column], depths[1, row, column] = node.depth, loose
            deepest, tallest = max(deepest, node.depth), max(tallest, -node.depth)
            fields[0] = max(node.mark - loose, none)  # loose soil fills the marks
            fields[1], fields[2], fields[3] = node.phase, node.wave_x, node.wave_y
    return float(deepest), float(tallest)


@inlined
def has_tracks(tracks: Tracks, west: float, south: float, side: float) -> bool:
    """Whether a square, given from the eye, has moved soil in it or on its edge."""
    left, low = (tracks.column + west * tracks.density) / TILE, (tracks.row + south * tracks.density) / TILE
    pages = side * tracks.density / TILE
    for row in range(max(math.floor(low), 0), min(math.floor(low + pages) + 1, TABLE)):
        found = 0  # a whole row at a time, so that it vectorises
        for column in range(max(math.floor(left), 0), min(math.floor(left + pages) + 1, TABLE)):
            found |= element(tracks.table, row * TABLE + column)
        if found:
            return True
    return False


@inlined
def relief_in(tracks: Tracks, west: float, south: float, side: float) -> tuple[float, float]:
    """Bounds on how far the ground in a square, given from the eye, is lowered and raised."""
    left, low = (tracks.column + west * tracks.density) / TILE, (tracks.row + south * tracks.density) / TILE
    pages, deepest, tallest = (side * tracks.density + 1.0) / TILE, 0.0, 0.0
    for row in range(max(math.floor(low), 0), min(math.floor(low + pages) + 1, TABLE)):
        for column in range(max(math.floor(left), 0), min(math.floor(left + pages) + 1, TABLE)):
            deepest, tallest = max(deepest, tracks.deepest[row, column]), max(tallest, tracks.tallest[row, column])
    return deepest, tallest


@inlined
def _lattice(tracks: Tracks, east: Lanes, north: Lanes) -> tuple[Lanes, Lanes]:
    return _inside(east * tracks.density + tracks.column), _inside(north * tracks.density + tracks.row)


@inlined
def _inside(nodes: Lanes) -> Lanes:
    """The table's outermost tiles are blank, and samples may be taken up to `WIDEST_STEP` from this."""
    return clip(nodes, WIDEST_STEP, NODES - 4.0 - WIDEST_STEP)


@inlined
def _depth(tracks: Tracks, u: Lanes, v: Lanes) -> Lanes:
    return bilinear(tracks.depths, NODES, ints(0), u, v)


@inlined
def _node(tracks: Tracks, column: Lanes, row: Lanes) -> Lanes:
    """The index in the pages of a node's first field."""
    page = fetch(tracks.table, (row >> _SHIFT) * TABLE + (column >> _SHIFT))[0]
    return ((maximum(page, 0) * TILE + (row & (TILE - 1))) * TILE + (column & (TILE - 1))) * _NODE


@inlined
def moved_around(tracks: Tracks, east: float, north: float) -> float:
    """The sum of how far the four nodes round one point are lowered or raised."""
    column, row = int(east * tracks.density + tracks.column), int(north * tracks.density + tracks.row)
    if not (0 <= column < NODES - 1 and 0 <= row < NODES - 1):
        return 0.0
    depths, at = tracks.depths, row * NODES + column
    south_edge = abs(element(depths, at)) + abs(element(depths, at + 1))
    return south_edge + abs(element(depths, at + NODES)) + abs(element(depths, at + NODES + 1))


@inlined
def depth_at_nodes(tracks: Tracks, u: Lanes, v: Lanes) -> Lanes:
    """`rut_depth` at points given in nodes from the table's corner."""
    return _depth(tracks, _inside(u), _inside(v))


@subroutine
def rut_depth(tracks: Tracks, east: Lanes, north: Lanes) -> Lanes:
    """How far the ground is lowered at points given from the eye, interpolated as the wheels feel it.

    It is negative on a heap.
    """
    u, v = _lattice(tracks, east, north)
    return _depth(tracks, u, v)


@subroutine
def moved_soil(
    tracks: Tracks, place: tuple[Lanes, Lanes], blur: tuple[Lanes, Lanes], ground: tuple[Lanes, ...], light: Record
) -> tuple[tuple[Lanes, ...], Lanes]:
    """Add walls, grouser marks and clods, and their short shadows, to the `ground` that `ground_at` has given.

    `blur` is the long axis of the pixels' footprints. Also returns the factor on the grain's contrast.
    """
    (u, v), sun, density = _lattice(tracks, place[0], place[1]), light.bearing, tracks.density
    depth = _depth(tracks, u, v)
    if not bits(fabs(depth) > UNSEEN):
        return ground, floats(1.0)
    loose = bilinear(tracks.depths, NODES, ints(_LOOSE), u, v)
    footprint = sqrt(blur[0] * blur[0] + blur[1] * blur[1]) * density
    step = clip(0.5 * footprint, 0.4, WIDEST_STEP)
    # Three samples on a circle give the slope as four would.
    ahead, behind = _depth(tracks, u + step, v), u - 0.5 * step
    left, right = _depth(tracks, behind, v + SINE * step), _depth(tracks, behind, v - SINE * step)
    per_metre = density / step
    wall_east = (left + right - 2.0 * ahead) * (1 / 3) * per_metre
    wall_north = (right - left) * (0.5 / SINE) * per_metre
    steepness, cells, rise = sqrt(wall_east * wall_east + wall_north * wall_north), depth * density, floats(0.0)
    # No wheel has pressed a steep wall. Those of a pit have caved in, and have clods like the soil that slid off them.
    steep, thick = clip(4.0 * steepness - 1.0, 0.0, 1.0), loose * (1 / DUG_THICKNESS)
    dug, cloddy = clip(thick, steep, 1.0), clip(thick - 0.8, steep * clip(cells - 1.0, 0.0, 1.0), 1.0)
    pressed = clip(depth * (1 / PRESSED_DEPTH), 0.0, 1.0) * (1.0 - dug)
    # The marks are on the rut's floor, and die out up its walls.
    marked = pressed * clip(2.5 * cells / (fabs(cells) + steepness + 1e-4) - 1.0, 0.0, 1.0)
    if bits(marked > 0.0):
        mark_east, mark_north, rise = scaled(_grouser_marks(tracks, u, v, blur, sun), marked)
        wall_east, wall_north = wall_east + mark_east, wall_north + mark_north
    if bits(cloddy > 0.0):
        clod_east, clod_north = _clods(u, v, footprint, CLOD_SLOPE * cloddy)
        wall_east, wall_north = wall_east + clod_east, wall_north + clod_north
    darkening = pressed * (0.16 + minimum(0.6 * rise, 0.2)) + dug * light.dug_darkening
    for distance in SHADING_DISTANCES:
        if light.rise * distance < DEEP_PIT:  # else only relief that has a shadow map is high enough
            wall = depth - _depth(tracks, u + sun[0] * distance, v + sun[1] * distance)
            rise = maximum(rise, wall * (density / distance))
    slope_east, slope_north, horizon, albedo = ground
    share = clip((fabs(depth) + loose - UNSEEN) * (1 / PRESSED_DEPTH), 0.0, 1.0)
    return (
        slope_east + share * wall_east,
        slope_north + share * wall_north,
        mix(horizon, maximum(horizon, rise + slope_east * sun[0] + slope_north * sun[1]), share),
        albedo - (1.0 + albedo) * share * darkening,
    ), 1.0 + share * (PRESSED_GRAIN * pressed + DUG_GRAIN * dug)


@inlined
def _clods(u: Lanes, v: Lanes, footprint: Lanes, steepness: Lanes) -> tuple[Lanes, Lanes]:
    """The slopes of two octaves of value noise, on lattices askew to the nodes'. They fade as pixels outgrow them."""
    east, north = floats(0.0), floats(0.0)
    for cos, sin in CLOD_AXES:
        a, b = cos * u + sin * v, cos * v - sin * u
        i, j = floor(a), floor(b)
        a, b, size = a - i, b - j, 1.0 / math.hypot(cos, sin)
        low, high = (_knot(i, j), _knot(i + 1.0, j)), (_knot(i, j + 1.0), _knot(i + 1.0, j + 1.0))
        along = mix(low[1] - low[0], high[1] - high[0], b * b * (3.0 - 2.0 * b)) * 6.0 * a * (1.0 - a)
        across = mix(high[0] - low[0], high[1] - low[1], a * a * (3.0 - 2.0 * a)) * 6.0 * b * (1.0 - b)
        strength = steepness * size * clip(1.5 - footprint * (1.5 / size), 0.0, 1.0)
        east, north = east + strength * (cos * along - sin * across), north + strength * (sin * along + cos * across)
    return east, north


@inlined
def _knot(i: Lanes, j: Lanes) -> Lanes:
    """From −1 to 1. The lattices' steps are whole quarters, so a shift of the table moves them by whole periods."""
    last = PERIOD // 4 - 1
    return floats(scramble((ints(i) & last) * PERIOD + (ints(j) & last) + 1)) * 2.0**-31


@inlined
def _grouser_marks(
    tracks: Tracks, u: Lanes, v: Lanes, blur: tuple[Lanes, Lanes], sun: Array
) -> tuple[Lanes, Lanes, Lanes]:
    """The slopes of the marks, and the tangent of the next crest toward the Sun. They fade as pixels outgrow them."""
    i, j = ints(u + 0.5), ints(v + 0.5)
    mark, phase, wave_x, wave_y = fetch(tracks.pages, _node(tracks, i, j))
    turns = (phase + (wave_x * (u - i) + wave_y * (v - j)) * (1.0 / tracks.density)) * (0.5 / math.pi)
    mark *= clip(1.15 - 0.19 * fabs(wave_x * blur[0] + wave_y * blur[1]), 0.0, 1.0)
    steepness = mark * wave(turns + 0.25)
    ridge = 0.4 * mark * (1.0 - wave(turns)) * fabs(wave_x * sun[0] + wave_y * sun[1])
    return steepness * wave_x, steepness * wave_y, ridge
