"""All the rovers' moved soil, as kernels read it at any distance from a rover.

A node that is in its rover's window is read there. Any other is read from a copy of its tile, which Python has to load
first. So a kernel gets what `Ground.height` gives, whatever has been loaded before.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats, Records
from grouser.support.jit import kernel, load_tuple
from grouser.support.tuple_table import tuple_table
from grouser.world.terrain.rut_window import RUT, TILE
from grouser.world.terrain.ruts import Ruts

Area = tuple[float, float, float, float]  # west, south, east, north

_MOST_TILES, _MOST_AREAS = 2048, 2048  # beyond either, the copies are dropped before more are loaded
_MARGIN = 1.0  # m that are loaded round an area, so that what moves does not need Python at each step
_KEY_BITS = 29  # for a tile's column, and for its row
_FARTHEST = 2.0**32  # nodes from the origin: beyond that, a tile has no key


class Layer(NamedTuple):
    """The fields of one rover's `RutWindow` that are needed to read its depths."""

    cell: float
    ruts: Records
    touched: Array
    corner: Array


class MovedSoil(NamedTuple):
    layers: Array  # a table of Layer
    like: Layer  # gives the table's type
    keys: Array  # [sorted key of a spilled tile, its page]
    pages: Array  # float32 [page, row, column]: depths
    areas: Floats  # [Area]: where all the spilled tiles have been loaded


class RutCache:
    """`view` is replaced by `expire` and by `load`."""

    def __init__(self, layers: Sequence[Ruts]) -> None:
        self._layers = layers
        self._windows = [Layer(one.cell, one.window.ruts, one.window.touched, one.window.corner) for one in layers]
        like = Layer(1.0, np.zeros((0, 0), RUT), np.zeros((0, 0), bool), np.zeros(2, np.int64))
        self._empty = MovedSoil(
            tuple_table(self._windows),
            like,
            np.zeros((0, 2), np.int64),
            np.zeros((0, TILE, TILE), np.float32),
            np.zeros((0, 4)),
        )
        self.view, self._stamp = self._empty, -1

    def expire(self) -> None:
        """Drop the copies if a window has moved, or a state has been restored, since they were made."""
        if len(self.view.areas) and self._stamp != self._changes():
            self.view = self._empty

    def _changes(self) -> int:
        return sum(layer.moves + layer.revision for layer in self._layers)

    def load(self, areas: Sequence[Sequence[float]]) -> None:
        """Make all of these areas readable. Others may cease to be."""
        self.expire()
        if len(self.view.keys) > _MOST_TILES or len(self.view.areas) > _MOST_AREAS:
            self.view = self._empty
        view, self._stamp = self.view, self._changes()
        wanted = np.reshape(areas, (-1, 4))
        wanted = wanted[~(wanted[:, None] * (1, 1, -1, -1) >= view.areas * (1, 1, -1, -1)).all(axis=2).any(axis=1)]
        if not len(wanted):
            return
        wanted = wanted + _MARGIN * np.array([-1, -1, 1, 1])
        known, found = set(view.keys[:, 0].tolist()), dict[int, Array]()
        for number, layer in enumerate(self._layers):
            for west, south, east, north in wanted.tolist():
                distance = max(east - west, north - south) / 2 + layer.cell
                for tile in layer.spilled_near((west + east) / 2, (south + north) / 2, distance):
                    if (key := _key(number, *tile)) not in known:
                        known.add(key)
                        found[key] = layer.tile(tile)["depth"].copy()
        if found:
            keys = np.vstack([view.keys, np.column_stack([list(found), len(view.keys) + np.arange(len(found))])])
            pages = np.concatenate([view.pages, list(found.values())])
            view = view._replace(keys=keys[np.argsort(keys[:, 0])], pages=pages)
        self.view = view._replace(areas=np.vstack([view.areas, wanted]))

    def lowering(self, x: Floats, y: Floats) -> Floats:
        """How far the ground is lowered at some points that lie near each other."""
        self.load([(x.min(), y.min(), x.max(), y.max())])
        found = np.empty(x.size)
        _lowerings(self.view, x.flatten(), y.flatten(), found)
        return found.reshape(x.shape)


@kernel(forceinline=True)
def _key(layer: int, column: int, row: int) -> int:
    return (layer << 2 * _KEY_BITS) + (column << _KEY_BITS) + row


@kernel
def is_loaded(soil: MovedSoil, area: Area) -> bool:
    areas = soil.areas
    for i in range(len(areas) - 1, -1, -1):
        if areas[i, 0] <= area[0] and areas[i, 1] <= area[1] and area[2] <= areas[i, 2] and area[3] <= areas[i, 3]:
            return True
    return False


@kernel(forceinline=True)
def _page_of(keys: Array, key: int) -> int:
    """−1 for a tile without moved soil."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle, 0] < key else (low, middle)
    return keys[low, 1] if low < len(keys) and keys[low, 0] == key else -1


@kernel(forceinline=True)
def _holds(layer: Layer, column: int, row: int) -> bool:
    size = len(layer.ruts)
    return 0 <= column - layer.corner[0] < size and 0 <= row - layer.corner[1] < size


@kernel(forceinline=True)
def _layer_lowering(soil: MovedSoil, number: int, layer: Layer, x: float, y: float) -> float:
    u, v = x / layer.cell, y / layer.cell
    if not (abs(u) < _FARTHEST and abs(v) < _FARTHEST):
        return 0.0
    west, south, mask, lowering = math.floor(u), math.floor(v), len(layer.ruts) - 1, 0.0
    for corner in range(4):
        column, row, depth = west + (corner & 1), south + (corner >> 1), 0.0
        if _holds(layer, column, row):
            depth = layer.ruts[np.uint64(row & mask), np.uint64(column & mask)].depth
        else:
            page = _page_of(soil.keys, _key(number, column // TILE, row // TILE))
            depth = soil.pages[page, row % TILE, column % TILE] if page >= 0 else 0.0
        lowering += (1 - abs(u - column)) * (1 - abs(v - row)) * depth
    return lowering


@kernel
def lowering_of(soil: MovedSoil, x: float, y: float) -> float:
    """How far all the rovers have lowered the ground, at a point of an area that is loaded. Negative on a heap."""
    lowering = 0.0
    for number in range(len(soil.layers)):
        lowering += _layer_lowering(soil, number, load_tuple(soil.layers[number], soil.like), x, y)
    return lowering


@kernel
def _lowerings(soil: MovedSoil, x: Floats, y: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = lowering_of(soil, x[i], y[i])


@kernel
def sample_lowering(soil: MovedSoil, cell: float, corner: tuple[int, int], count: int, out: Floats) -> bool:
    """Write `lowering_of` at the nodes of a square grid, from the south-west one on, into `out` [row, column].

    Returns False, and writes nothing, if no soil has been moved near.
    """
    west, south, sampled = corner[0] * cell, corner[1] * cell, False
    for number in range(len(soil.layers)):
        layer = load_tuple(soil.layers[number], soil.like)
        if _has_tiles(soil, number, layer, (west, south, west + count * cell, south + count * cell)):
            for row in range(count):
                for column in range(count):
                    own = _layer_lowering(soil, number, layer, (corner[0] + column) * cell, (corner[1] + row) * cell)
                    out[row, column] = out[row, column] + own if sampled else own
            sampled = True
    return sampled


@kernel(forceinline=True)
def _has_tiles(soil: MovedSoil, number: int, layer: Layer, area: Area) -> bool:
    size, mask = TILE * layer.cell, len(layer.touched) - 1
    for row in range(math.floor((area[1] - layer.cell) / size), math.floor((area[3] + layer.cell) / size) + 1):
        for column in range(math.floor((area[0] - layer.cell) / size), math.floor((area[2] + layer.cell) / size) + 1):
            if _holds(layer, column * TILE, row * TILE):
                if layer.touched[row & mask, column & mask]:
                    return True
            elif _page_of(soil.keys, _key(number, column, row)) >= 0:
                return True
    return False
