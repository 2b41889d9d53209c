"""All the rovers' moved soil together, as it was at one instant.

Each rover has a lattice of its own, so that another rover's wheels change nothing where that one has not been.
"""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from grouser.support.arrays import Array, Floats, Records
from grouser.world.terrain.rut_window import RUT, TILE, VISIBLE
from grouser.world.terrain.ruts import Ruts, Tile

_MARKS = ("mark", "phase", "wave_x", "wave_y")
_FEW_TILES = 16


class RutView:
    """Tiles are those of the first lattice. Of a past instant, only the VISIBLE fields are known."""

    def __init__(self, layers: Sequence[Ruts], time: float = math.inf) -> None:
        self.layers, self.time = layers, time
        self._tiles: dict[tuple[int, Tile], Array] = {}
        self._depths: dict[tuple[int, Tile], Array] = {}

    def depth(self, x: Floats, y: Floats) -> Floats:
        """How far the ground is lowered at each point, interpolated as the wheels feel it. Negative on a heap."""
        return np.sum([self._depth(index, x, y) for index in range(len(self.layers))], axis=0)

    def tile(self, tile: Tile) -> Records:
        """A copy of one tile's nodes, [row, column], with the `depth` of all the lattices and the crispest marks."""
        nodes = self._layer_tile(0, tile)
        for theirs in self.other_tiles(tile):
            nodes["depth"] += theirs["depth"]
            nodes["loose"] = np.maximum(nodes["loose"], theirs["loose"])
            crisper = theirs["mark"] > nodes["mark"]
            for name in _MARKS:
                nodes[name][crisper] = theirs[name][crisper]
        return nodes

    def patch(self, layer: int, tile: Tile) -> Array:
        """The depths of one lattice's own tile, with the first row and column of the tiles north and east of it."""
        rows = [[self._tile_depths(layer, (tile[0] + east, tile[1] + north)) for east in (0, 1)] for north in (0, 1)]
        return np.vstack([np.hstack(row) for row in rows])[: TILE + 1, : TILE + 1]

    def other_tiles(self, tile: Tile) -> list[Records]:
        """Each further lattice, sampled at the nodes of one of the first's tiles."""
        cell = self.layers[0].cell
        x, y = (cell * (TILE * start + np.arange(TILE, dtype=np.float64)) for start in tile)
        return [
            self._layer_tile(index, tile) if other.cell == cell else self._resampled(index, x, y)
            for index, other in enumerate(self.layers[1:], 1)
        ]

    def _resampled(self, index: int, x: Floats, y: Floats) -> Records:
        """A lattice on the grid of two rising axes: the nearest node's fields, with the depth interpolated."""
        cell = self.layers[index].cell
        u, v = x / cell, y[:, None] / cell
        left, low = np.floor(u).astype(int), np.floor(v).astype(int)
        across, along = (range(at.min() // TILE, (at.max() + 1) // TILE + 1) for at in (left, low))
        tiles = [[self._words(index, (column, row)) for column in across] for row in along]
        if not any(words.any() for row in tiles for words in row):
            return np.zeros((len(y), len(x)), RUT)
        block, west, south = np.vstack([np.hstack(row) for row in tiles]), across[0] * TILE, along[0] * TILE
        columns, rows = np.rint(u).astype(int), np.rint(v).astype(int)
        nodes = np.ascontiguousarray(block[rows[:, 0] - south][:, columns - west]).view(RUT)[..., 0]
        nodes["phase"] += nodes["wave_x"] * (x - columns * cell) + nodes["wave_y"] * (y[:, None] - rows * cell)
        depths = block.view(RUT)["depth"][..., 0]
        nodes["depth"] = sum(
            (1 - abs(u - column)) * (1 - abs(v - row)) * depths[row[:, 0] - south][:, column - west]
            for row in (low, low + 1)
            for column in (left, left + 1)
        )
        return nodes

    def _words(self, index: int, tile: Tile) -> Array:
        """A tile as [row, column, word], since NumPy copies records slowly."""
        if (index, tile) not in self._tiles:
            self._tiles[index, tile] = self._layer_tile(index, tile)[..., None].view(np.uint32)
        return self._tiles[index, tile]

    def tiles_near(self, x: float, y: float, distance: float, first: int = 0) -> set[Tile]:
        """The tiles that may have moved soil, in the lattices from `first` on, out to `distance` or more."""
        return set().union(*(self._overlapping(one, one.tiles_near(x, y, distance)) for one in self.layers[first:]))

    def tiles_changed_since(self, time: float) -> set[Tile] | None:
        """None if that is longer ago than changes are kept."""
        if any(time < layer.log.dropped_until for layer in self.layers):
            return None
        return set().union(*(self._overlapping(layer, _tiles_of(layer.log.since(time))) for layer in self.layers))

    def _overlapping(self, layer: Ruts, tiles: set[Tile]) -> set[Tile]:
        ratio = layer.cell / self.layers[0].cell
        if ratio == 1:
            return tiles
        spans = [
            [range(math.floor((at - 1 / TILE) * ratio), math.floor((at + 1) * ratio) + 1) for at in tile]
            for tile in tiles
        ]
        return {tile for columns, rows in spans for tile in itertools.product(columns, rows)}

    @functools.cached_property
    def _later_changes(self) -> list[dict[Tile, Records]]:
        return [_by_tile(layer.log.since(self.time)) for layer in self.layers]

    def _layer_tile(self, index: int, tile: Tile) -> Records:
        nodes = self.layers[index].tile(tile)
        if self.time < math.inf and (changes := self._later_changes[index].get(tile)) is not None:
            first = np.unique(changes["row"] % TILE * TILE + changes["column"] % TILE, return_index=True)
            for name in VISIBLE.names or ():
                nodes.reshape(-1)[name][first[0]] = changes["before"][name][first[1]]
        return nodes

    def _tile_depths(self, index: int, tile: Tile) -> Array:
        if (index, tile) not in self._depths:
            self._depths[index, tile] = self._layer_tile(index, tile)["depth"].copy()
        return self._depths[index, tile]

    def _nodes(self, index: int, columns: Array, rows: Array) -> Records:
        nodes, homes = np.zeros(columns.shape, RUT), (columns // TILE) + 1j * (rows // TILE)
        wanted = np.unique(homes)
        if len(wanted) > _FEW_TILES:
            wanted = np.intersect1d(wanted, [complex(*tile) for tile in self.layers[index].all_tiles()])
        for home in wanted:
            here = homes == home
            nodes[here] = self._layer_tile(index, (int(home.real), int(home.imag)))[
                rows[here] % TILE, columns[here] % TILE
            ]
        return nodes

    def _depth(self, index: int, x: Floats, y: Floats) -> Floats:
        u, v = x / self.layers[index].cell, y / self.layers[index].cell
        columns = np.add.outer([0, 1, 0, 1], np.floor(u).astype(int))
        rows = np.add.outer([0, 0, 1, 1], np.floor(v).astype(int))
        return ((1 - abs(u - columns)) * (1 - abs(v - rows)) * self._nodes(index, columns, rows)["depth"]).sum(axis=0)


def _tiles_of(changes: Records) -> set[Tile]:
    return set(zip((changes["column"] // TILE).tolist(), (changes["row"] // TILE).tolist(), strict=True))


def _by_tile(changes: Records) -> dict[Tile, Records]:
    homes = (changes["column"] // TILE) + 1j * (changes["row"] // TILE)
    return {(int(home.real), int(home.imag)): changes[homes == home] for home in np.unique(homes)}


def follow_with_others(own: Ruts, layers: Sequence[Ruts], x: float, y: float, time: float) -> None:
    """Centre a rover's window on (x, y), and bring the other rovers' work into the tiles that it takes in."""
    old = own.corner()
    own.follow(x, y)
    if others := [layer for layer in layers if layer is not own]:
        view = RutView([own, *others])
        reach = own.half_width + max(layer.cell for layer in others)
        for tile in sorted(view.tiles_near(*own.center, reach, first=1)):
            if own.holds(tile) and not own.holds(tile, old):
                nodes, theirs = own.tile(tile), np.array(view.other_tiles(tile))
                nodes["others"] = theirs["depth"].sum(axis=0)
                for name in ("preload", "loose"):
                    nodes[name] = np.maximum(nodes[name], theirs[name].max(axis=0))
                own.write_tile(tile, nodes, time)
