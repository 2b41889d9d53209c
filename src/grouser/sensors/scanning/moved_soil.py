"""A copy of the ruts, pits and heaps round a sensor as they were at one instant, which only takes in what changes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grouser.sensors.scanning.clipmap import BLOCKS, CELLS, Clipmap, slot_of
from grouser.support.arrays import Array, Floats, Records, record_type
from grouser.support.jit import kernel
from grouser.world.terrain.rut_window import TILE
from grouser.world.terrain.ruts import Ruts, Tile

_RELIST_DISTANCE = 4.0  # m that the sensor moves before the stored tiles round it are searched again
_WIDEST_DIRECTORY = 2048  # tiles
#: Only a page that `is_moved` shortens the rays' steps. So a tile that is touched after a trigger changes no range.
_PAGE = record_type(layer="i8", column="i8", row="i8", is_moved="?", tallest="f8")


class MovedSoil(NamedTuple):
    cells: Floats  # of each rover's lattice
    directory: Array  # int32 [layer, row, column], modulo its size: a tile's page, or 0
    pages: Records  # _PAGE. The first is never used, and its depths are zero.
    depths: Array  # float32 [page, row, column]


def empty_moved_soil(layers: Sequence[Ruts], reach: float, pages: int = 1) -> MovedSoil:
    """For the tiles within `reach` of one point."""
    finest = min(layer.tile_size for layer in layers)
    width = min(2 ** math.ceil(math.log2(2 * reach / finest + 4)), _WIDEST_DIRECTORY)
    cells, directory = np.array([layer.cell for layer in layers]), np.zeros((len(layers), width, width), np.int32)
    return MovedSoil(cells, directory, np.zeros(pages, _PAGE), np.zeros((pages, TILE, TILE), np.float32))


class MovedSoilCache:
    def __init__(self, layers: Sequence[Ruts], max_range: float) -> None:
        self._layers, self._reach = layers, max_range + 2 * _RELIST_DISTANCE
        self._clear()

    def _clear(self) -> None:
        self._soil = empty_moved_soil(self._layers, self._reach)
        self._width = self._soil.directory.shape[1]
        self._pages: list[dict[Tile, int]] = [{} for _ in self._layers]
        self._free: list[int] = []
        self._revisions = [layer.revision for layer in self._layers]
        self._time, self._middle = math.inf, (math.inf, math.inf)

    def at(self, time: float, x: float, y: float) -> MovedSoil:
        """Round (x, y), with the changes that were complete at `time`."""
        is_forgotten = any(self._time < layer.log.dropped_until for layer in self._layers)
        if is_forgotten or self._revisions != [layer.revision for layer in self._layers]:
            self._clear()
        has_moved = math.dist(self._middle, (x, y)) > _RELIST_DISTANCE
        self._middle = (x, y) if has_moved else self._middle
        for index, layer in enumerate(self._layers):
            changes, pages = layer.log.since(min(self._time, time)), self._pages[index]
            keys = np.unique((changes["row"] // TILE << 32) + changes["column"] // TILE + 2**31).tolist()
            stale = {((key & 2**32 - 1) - 2**31, key >> 32) for key in keys}
            if has_moved:
                for tile in [tile for tile in pages if not self._is_near(layer, tile)]:
                    self._drop(index, tile)
                stale |= layer.tiles_near(x, y, self._reach) - pages.keys()
            for tile in stale:
                if self._is_near(layer, tile):
                    self._load(index, tile)
            read = np.array([pages[tile] for tile in stale if tile in pages], np.int64)
            _rewind(self._soil, index, changes[np.searchsorted(changes["end"], time + 1e-9, "right") :], read)
        self._time = time
        return self._soil

    def _is_near(self, layer: Ruts, tile: Tile) -> bool:
        (x, y), size = self._middle, layer.tile_size
        tiles_away = max(abs(tile[0] + 0.5 - x / size), abs(tile[1] + 0.5 - y / size))
        return tiles_away < min(self._reach / size, self._width / 2 - 1)

    def _drop(self, layer: int, tile: Tile) -> None:
        self._free.append(page := self._pages[layer].pop(tile))
        self._soil.pages["is_moved"][page] = False
        self._soil.directory[layer, tile[1] % self._width, tile[0] % self._width] = 0

    def _load(self, layer: int, tile: Tile) -> None:
        if tile not in self._pages[layer]:
            if not self._free:
                pages, depths = self._soil.pages, self._soil.depths
                self._free = list(range(len(pages), 2 * len(pages)))
                grown = [np.concatenate([array, np.zeros_like(array)]) for array in (pages, depths)]
                self._soil = self._soil._replace(pages=grown[0], depths=grown[1])
            page = self._pages[layer][tile] = self._free.pop()
            self._soil.pages[page] = layer, *tile, False, 0.0
            self._soil.directory[layer, tile[1] % self._width, tile[0] % self._width] = page
        self._soil.depths[self._pages[layer][tile]] = self._layers[layer].tile(tile)["depth"]


@kernel(forceinline=True)
def _page_of(soil: MovedSoil, layer: int, column: int, row: int) -> int:
    """Of the tile that holds a node."""
    mask = soil.directory.shape[1] - 1
    page: Any = np.int64(soil.directory[layer, (row // TILE) & mask, (column // TILE) & mask])
    return page if soil.pages[page].column == column // TILE and soil.pages[page].row == row // TILE else 0


@kernel
def _rewind(soil: MovedSoil, layer: int, changes: Records, read: Array) -> None:
    """Undo `changes` in the pages that have just been `read`, and measure their heaps."""
    for index in range(len(changes) - 1, -1, -1):
        change = changes[index]
        page = _page_of(soil, layer, change.column, change.row)
        if page > 0:
            soil.depths[page, change.row % TILE, change.column % TILE] = change.before.depth
    for fresh in read:
        measure_page(soil, fresh)


@kernel
def measure_page(soil: MovedSoil, page: int) -> None:
    lowest = deepest = 0.0
    for row in range(TILE):
        for column in range(TILE):
            lowest, deepest = min(lowest, soil.depths[page, row, column]), max(deepest, soil.depths[page, row, column])
    soil.pages[page].is_moved, soil.pages[page].tallest = lowest < deepest, -lowest


@kernel
def lowering_at(soil: MovedSoil, x: float, y: float) -> tuple[float, float, float]:
    """How far the ground is lowered at a point, and the gradient of that."""
    depth = east = north = 0.0
    for layer in range(len(soil.cells)):
        density = 1 / soil.cells[layer]
        column, row = math.floor(x * density), math.floor(y * density)
        u, v = x * density - column, y * density - row
        a, b = _node(soil, layer, column, row), _node(soil, layer, column + 1, row)
        c, d = _node(soil, layer, column, row + 1), _node(soil, layer, column + 1, row + 1)
        twist = a - b - c + d
        depth += a + u * (b - a) + v * (c - a + u * twist)
        east, north = east + density * (b - a + v * twist), north + density * (c - a + u * twist)
    return depth, east, north


@kernel(forceinline=True)
def _node(soil: MovedSoil, layer: int, column: int, row: int) -> float:
    return np.float64(soil.depths[_page_of(soil, layer, column, row), row % TILE, column % TILE])


@kernel
def mark_blocks(soil: MovedSoil, clipmap: Clipmap, scan: int) -> float:
    """Tell the blocks and tiles of a clipmap that have moved soil in this scan. Returns the tallest heap's bound."""
    tallest = 0.0
    for page in soil.pages:
        if not page.is_moved:
            continue
        cell, heap = soil.cells[page.layer], len(soil.cells) * page.tallest  # every rover may have heaped it up
        x, y, tallest = page.column * TILE * cell, page.row * TILE * cell, max(tallest, heap)
        for level in range(len(clipmap.levels)):
            size = CELLS * clipmap.levels[level].cell
            for row in range(math.floor((y - cell) / size), math.floor((y + TILE * cell) / size) + 1):
                for column in range(math.floor((x - cell) / size), math.floor((x + TILE * cell) / size) + 1):
                    slot = slot_of(level, column // BLOCKS, row // BLOCKS)
                    tile, block = clipmap.tiles[slot], clipmap.blocks[slot, row % BLOCKS, column % BLOCKS]
                    if tile.column == column // BLOCKS and tile.row == row // BLOCKS:
                        block.heap = max(block.heap, heap) if block.moved_in == scan else heap
                        block.moved_in = tile.moved_in = scan
    return tallest
