"""The ruts round a camera, as pages that kernels can read, and the relief that they add to the ground."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import bilinear, clip, mix, scaled, wave
from grouser.render.lanes import Lanes, bits, element, fabs, fetch, floats, ints, maximum, minimum, sqrt
from grouser.support.arrays import Array, Floats
from grouser.support.jit import inlined, subroutine
from grouser.world.terrain.rut_view import RutView
from grouser.world.terrain.rut_window import TILE
from grouser.world.terrain.ruts import Ruts

_TABLE = 96  # pages along the table's side: 77 m, with nodes 2.5 cm apart
_STEP = 8  # pages by which the table follows the eye
_NODES = _TABLE * TILE
_FIELDS = ("mark", "phase", "wave_x", "wave_y")
_PRESSED_DEPTH = 0.001  # m, from which soil has the smoother and darker look of a track
_NODE = len(_FIELDS)
_SHIFT = TILE.bit_length() - 1


class Tracks(NamedTuple):
    table: Array  # int32 [row, column]: the page of each tile, or 0, which is blank. −1 is blank beside a page.
    depths: Array  # float32 [row, column], of every node; only the parts with ruts take up memory
    pages: Array  # float32 [page, row, column, _FIELDS]
    density: float  # nodes a metre
    column: float  # where the eye is, in nodes from the table's corner
    row: float


class TrackCache:
    """Reads again only the tiles that have changed between the time that it holds and the one that is wanted."""

    def __init__(self, layers: Sequence[Ruts]) -> None:
        self._view = RutView(layers)
        self._key: tuple[int, ...] = ()
        self._held: RutView | None = None
        self._table = np.zeros((_TABLE + 1, _TABLE), np.int32)  # `fetch` reads past the last entry
        self._depths = np.zeros((_NODES, _NODES), np.float32)
        self._pages = np.zeros((64, TILE, TILE, _NODE), np.float32)
        self._count = 1

    def set_time(self, time: float) -> None:
        self._view = RutView(self._view.layers, time)

    def around(self, eye: Floats) -> Tracks:
        view, ruts = self._view, self._view.layers[0]
        column, row = (round(at / ruts.tile_size / _STEP) * _STEP - _TABLE // 2 for at in eye[:2])
        key = column, row, sum(layer.revision for layer in view.layers)
        if self._key != key or not self._update():
            for j, i in np.argwhere(self._table > 0).tolist():
                self._depths[j * TILE :, i * TILE :][:TILE, :TILE] = 0
            self._key, self._count, self._table[:] = key, 1, 0
            middle = (column + _TABLE / 2) * ruts.tile_size, (row + _TABLE / 2) * ruts.tile_size
            self._read(view.tiles_near(*middle, _TABLE / 2 * ruts.tile_size))
        self._held = view
        at = float(eye[0] / ruts.cell - column * TILE), float(eye[1] / ruts.cell - row * TILE)
        return Tracks(self._table, self._depths, self._pages, 1 / ruts.cell, *at)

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
            if not (2 <= column < _TABLE - 2 and 2 <= row < _TABLE - 2):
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
            page = self._pages[self._table[row, column]]
            self._depths[row * TILE :, column * TILE :][:TILE, :TILE] = nodes["depth"]
            for index, name in enumerate(_FIELDS):
                page[..., index] = nodes[name]
        return True


@inlined
def has_tracks(tracks: Tracks, west: float, south: float, side: float) -> bool:
    """Whether a square, given from the eye, has a rut in it or on its edge."""
    left, low = (tracks.column + west * tracks.density) / TILE, (tracks.row + south * tracks.density) / TILE
    pages = side * tracks.density / TILE
    for row in range(max(math.floor(low), 0), min(math.floor(low + pages) + 1, _TABLE)):
        for column in range(max(math.floor(left), 0), min(math.floor(left + pages) + 1, _TABLE)):
            if tracks.table[row, column]:
                return True
    return False


@inlined
def _lattice(tracks: Tracks, east: Lanes, north: Lanes) -> tuple[Lanes, Lanes]:
    last = _NODES - 4.0
    return clip(east * tracks.density + tracks.column, 0.0, last), clip(north * tracks.density + tracks.row, 0.0, last)


@inlined
def _node(tracks: Tracks, column: Lanes, row: Lanes) -> Lanes:
    """The index in the pages of a node's first field."""
    page = fetch(tracks.table, (row >> _SHIFT) * _TABLE + (column >> _SHIFT))[0]
    return ((maximum(page, 0) * TILE + (row & (TILE - 1))) * TILE + (column & (TILE - 1))) * _NODE


@inlined
def depth_around(tracks: Tracks, east: float, north: float) -> float:
    """The sum of the depths at the four nodes round one point."""
    column, row = int(east * tracks.density + tracks.column), int(north * tracks.density + tracks.row)
    if not (0 <= column < _NODES - 1 and 0 <= row < _NODES - 1):
        return 0.0
    depths, at = tracks.depths, row * _NODES + column
    return (
        element(depths, at) + element(depths, at + 1) + element(depths, at + _NODES) + element(depths, at + _NODES + 1)
    )


@subroutine
def rut_depth(tracks: Tracks, east: Lanes, north: Lanes) -> Lanes:
    """How far the ground is lowered at points given from the eye, interpolated as the wheels feel it."""
    u, v = _lattice(tracks, east, north)
    return bilinear(tracks.depths, _NODES, ints(0), u, v)


@subroutine
def press_ruts(
    tracks: Tracks, place: tuple[Lanes, Lanes], blur: tuple[Lanes, Lanes], ground: tuple[Lanes, ...], sun: Array
) -> tuple[tuple[Lanes, ...], Lanes]:
    """Add the ruts' walls and grouser marks, and their shadows, to the `ground` that `ground_at` has given.

    `blur` is the long axis of the pixels' footprints, and `sun` the Sun's bearing. Also returns how much of the grain
    a wheel has pressed out.
    """
    east, north = place
    depth = rut_depth(tracks, east, north)
    if not bits(depth > 0.0):
        return ground, floats(0.0)
    cell = 1.0 / tracks.density
    step = maximum(0.5 * sqrt(blur[0] * blur[0] + blur[1] * blur[1]), 0.4 * cell)
    wall_east = (rut_depth(tracks, east - step, north) - rut_depth(tracks, east + step, north)) * 0.5 / step
    wall_north = (rut_depth(tracks, east, north - step) - rut_depth(tracks, east, north + step)) * 0.5 / step
    mark_east, mark_north, rise = _grouser_marks(tracks, east, north, blur, sun)
    # The marks are on the rut's floor, and die out up its walls.
    floor_share = depth / (depth + cell * sqrt(wall_east * wall_east + wall_north * wall_north) + 1e-6)
    mark_east, mark_north, rise = scaled((mark_east, mark_north, rise), clip(2.5 * floor_share - 1.0, 0.0, 1.0))
    for distance in (1.2 * cell, 3.5 * cell):
        wall = depth - rut_depth(tracks, east + sun[0] * distance, north + sun[1] * distance)
        rise = maximum(rise, wall * (1.0 / distance))
    (slope_east, slope_north, horizon, albedo), pressed = ground, clip(depth * (1 / _PRESSED_DEPTH), 0.0, 1.0)
    return (
        slope_east + pressed * (wall_east + mark_east),
        slope_north + pressed * (wall_north + mark_north),
        mix(horizon, maximum(horizon, rise + slope_east * sun[0] + slope_north * sun[1]), pressed),
        albedo - (1.0 + albedo) * pressed * (0.16 + minimum(0.6 * rise, 0.2)),
    ), 0.3 * pressed


@inlined
def _grouser_marks(
    tracks: Tracks, east: Lanes, north: Lanes, blur: tuple[Lanes, Lanes], sun: Array
) -> tuple[Lanes, Lanes, Lanes]:
    """The slopes of the marks, and the tangent of the next crest toward the Sun. They fade as pixels outgrow them."""
    u, v = _lattice(tracks, east, north)
    i, j = ints(u + 0.5), ints(v + 0.5)
    mark, phase, wave_x, wave_y = fetch(tracks.pages, _node(tracks, i, j))
    turns = (phase + (wave_x * (u - i) + wave_y * (v - j)) * (1.0 / tracks.density)) * (0.5 / math.pi)
    mark *= clip(1.15 - 0.19 * fabs(wave_x * blur[0] + wave_y * blur[1]), 0.0, 1.0)
    steepness = mark * wave(turns + 0.25)
    ridge = 0.4 * mark * (1.0 - wave(turns)) * fabs(wave_x * sun[0] + wave_y * sun[1])
    return steepness * wave_x, steepness * wave_y, ridge
