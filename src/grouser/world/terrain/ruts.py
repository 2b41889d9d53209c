"""Ruts: what wheels have done to the ground, on a fine lattice of which only the touched nodes are stored.

Node (column, row) is at (column, row) x `cell`. A window of nodes round the rover is held as an array that wraps at
its edges, for the wheels to read and write. It also caches the undisturbed height of its nodes. Tiles that leave the
window go to a temporary database, which SQLite spills to disk.
"""

import math
import sqlite3
import weakref
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats, Records, record_type
from grouser.support.errors import GrouserError
from grouser.support.jit import kernel
from grouser.support.undo_log import UndoBuffer, UndoLog

#: `depth` is how far the ground is lowered, and `preload` the sinkage whose pressure it has already borne. Grouser
#: marks are a wave of height `mark`, whose phase at an offset d from the node is `phase` + (wave_x, wave_y) · d.
RUT = record_type(depth="f4", preload="f4", mark="f4", phase="f4", wave_x="f4", wave_y="f4")
RUT_CHANGE = record_type(end="f8", column="i8", row="i8", before=RUT)
TILE = 32  # nodes along a tile's side
_STORED = np.dtype([("node", "<u2"), ("rut", RUT.newbyteorder("<"))])

Tile = tuple[int, int]  # column, row


class RutWindow(NamedTuple):
    cell: float
    heights: Floats  # undisturbed; NaN until first needed
    ruts: Records  # RUT
    touched: Array  # bool [row, column]: which of its tiles may have ruts
    corner: Array  # the column and row of the window's south-west node
    log: UndoBuffer  # of RUT_CHANGE


class Ruts:
    """The ruts on one rover's lattice: its own, and those of other rovers where it has been near them."""

    def __init__(self, cell: float = 0.025, reach: float = 1.0) -> None:
        """`reach` is how far from the point given to `follow` the window must be valid."""
        self.cell = cell
        self.tile_size = TILE * cell
        self._tiles = 2 ** math.ceil(math.log2(2 * reach / self.tile_size + 4))
        #: How far, along x or y, the point may move from `center` before `follow` has to be called again.
        self.slack = (self._tiles / 2 - 1) * self.tile_size - reach
        nodes = self._tiles * TILE
        self.half_width = nodes * cell / 2
        self.log = UndoLog(RUT_CHANGE)
        heights, corner = np.full((nodes, nodes), np.nan), np.full(2, -nodes // 2, np.int64)
        touched = np.zeros((self._tiles, self._tiles), bool)
        self.window = RutWindow(cell, heights, np.zeros((nodes, nodes), RUT), touched, corner, self.log.buffer)
        self._middle: Tile = (0, 0)
        #: Counts the restores, which change tiles without an entry in the log.
        self.revision = 0
        self._store = sqlite3.connect("", check_same_thread=False)
        self._store.execute("CREATE TABLE tiles (col INTEGER, row INTEGER, nodes BLOB, PRIMARY KEY (col, row))")
        weakref.finalize(self, self._store.close)

    @property
    def center(self) -> tuple[float, float]:
        return self._middle[0] * self.tile_size, self._middle[1] * self.tile_size

    def follow(self, x: float, y: float) -> None:
        """Centre the window on (x, y)."""
        rutted, old = self.tiles_in_window(), self.corner()
        self._set_middle(round(x / self.tile_size), round(y / self.tile_size))
        left = {tile for tile in rutted if not self.holds(tile)}
        try:
            self._store.executemany("REPLACE INTO tiles VALUES (?, ?, ?)", self._packed(left))
        except sqlite3.OperationalError as error:
            raise GrouserError(
                f"the ruts cannot be kept in a temporary file: {error}; free some space, or set terrain.ruts = false"
            ) from None
        for tile in left:
            self._fill(tile, None)
        for heights, before, now in zip((self.window.heights.T, self.window.heights), old, self.corner(), strict=True):
            for index in set(range(before, before + self._tiles)).difference(range(now, now + self._tiles)):
                heights[index % self._tiles * TILE :][:TILE] = np.nan
        for tile in self._stored(*self.corner(), self._tiles):
            if not self.holds(tile, old):
                self._fill(tile, self._unpacked(tile))

    def holds(self, tile: Tile, corner: Tile | None = None) -> bool:
        """Whether a tile is in the window, or was when that had another south-west tile."""
        west, south = corner or self.corner()
        return 0 <= tile[0] - west < self._tiles and 0 <= tile[1] - south < self._tiles

    def corner(self) -> Tile:
        return self._middle[0] - self._tiles // 2, self._middle[1] - self._tiles // 2

    def _fill(self, tile: Tile, nodes: Records) -> None:
        """None clears the tile."""
        self.window.ruts[self._slot(tile)].view(np.float32)[:] = 0 if nodes is None else nodes.view(np.float32)
        self.window.touched[tile[1] % self._tiles, tile[0] % self._tiles] = nodes is not None

    def _set_middle(self, column: int, row: int) -> None:
        self._middle = column, row
        self.window.corner[:] = (column - self._tiles // 2) * TILE, (row - self._tiles // 2) * TILE

    def tile(self, tile: Tile) -> Records:
        """A copy of one tile's nodes, [row, column]."""
        return self.window.ruts[self._slot(tile)].copy() if self.holds(tile) else self._unpacked(tile)

    def tiles_in_window(self) -> set[Tile]:
        """The tiles that may have ruts, among those that the wheels can reach."""
        (west, south), (rows, columns) = self.corner(), self.window.touched.nonzero()
        slots = zip(rows.tolist(), columns.tolist(), strict=True)
        return {(west + (c - west) % self._tiles, south + (r - south) % self._tiles) for r, c in slots}

    def tiles_near(self, x: float, y: float, distance: float) -> set[Tile]:
        """The tiles that may have ruts, in a square that reaches at least `distance` from (x, y)."""
        column, row = math.floor((x - distance) / self.tile_size), math.floor((y - distance) / self.tile_size)
        count = math.ceil(2 * distance / self.tile_size) + 1
        held = {(c, r) for c, r in self.tiles_in_window() if 0 <= c - column < count and 0 <= r - row < count}
        return held | self._stored(column, row, count)

    def all_tiles(self) -> set[Tile]:
        return self.tiles_in_window().union(self._store.execute("SELECT col, row FROM tiles"))

    def write_tile(self, tile: Tile, nodes: Records, time: float) -> None:
        """Replace a tile of the window."""
        old = self.window.ruts[self._slot(tile)]
        rows, columns = np.nonzero(old != nodes)
        changes = np.zeros(len(rows), RUT_CHANGE)
        changes["column"], changes["row"] = tile[0] * TILE + columns, tile[1] * TILE + rows
        changes["end"], changes["before"] = time, old[rows, columns]
        self.log.drain(changes)
        self._fill(tile, nodes)

    def save(self) -> dict[str, Array]:
        tiles = {(c, r): nodes for c, r, nodes in self._store.execute("SELECT * FROM tiles")}
        tiles |= {(c, r): nodes for c, r, nodes in self._packed(self.tiles_in_window())}
        return {
            "middle": np.array(self._middle),
            "tiles": np.array([(*tile, len(nodes)) for tile, nodes in tiles.items()], np.int64).reshape(-1, 3),
            "nodes": np.frombuffer(b"".join(tiles.values()), np.uint8),
            "log": self.log.since(-math.inf),
        }

    def restore(self, saved: dict[str, Array]) -> None:
        self.revision += 1
        self._store.execute("DELETE FROM tiles")
        ends = np.cumsum(saved["tiles"][:, 2])
        for (column, row, size), end in zip(saved["tiles"].tolist(), ends, strict=True):
            nodes = saved["nodes"][end - size : end].tobytes()
            self._store.execute("INSERT INTO tiles VALUES (?, ?, ?)", (column, row, nodes))
        self._set_middle(*saved["middle"].tolist())
        self.log.restore(saved.get("log"))
        self.window.heights[:] = np.nan
        for tile in self.tiles_in_window():
            self._fill(tile, None)
        for tile in self._stored(*self.corner(), self._tiles):
            self._fill(tile, self._unpacked(tile))

    def _stored(self, column: int, row: int, count: int) -> set[Tile]:
        query = "SELECT col, row FROM tiles WHERE col IN (SELECT value FROM json_each(?)) AND row BETWEEN ? AND ?"
        return set(self._store.execute(query, (str(list(range(column, column + count))), row, row + count - 1)))

    def _slot(self, tile: Tile) -> tuple[slice, slice]:
        column, row = tile[0] % self._tiles * TILE, tile[1] % self._tiles * TILE
        return slice(row, row + TILE), slice(column, column + TILE)

    def _packed(self, tiles: set[Tile]) -> Iterator[tuple[int, int, bytes]]:
        for tile in tiles:
            nodes = self.window.ruts[self._slot(tile)]
            touched = np.flatnonzero(nodes["depth"])
            if touched.size:
                packed = np.empty(touched.size, _STORED)
                packed["node"], packed["rut"] = touched, nodes[touched // TILE, touched % TILE]
                yield *tile, packed.tobytes()

    def _unpacked(self, tile: Tile) -> Records:
        nodes = np.zeros(TILE * TILE, RUT)
        for (blob,) in self._store.execute("SELECT nodes FROM tiles WHERE col = ? AND row = ?", tile):
            packed = np.frombuffer(blob, _STORED)
            nodes[packed["node"]] = packed["rut"]
        return nodes.reshape(TILE, TILE)


@kernel
def rut_at(window: RutWindow, column: int, row: int) -> Records:
    """The record of a node that is inside the window."""
    mask = len(window.ruts) - 1
    return window.ruts[np.uint64(row & mask), np.uint64(column & mask)]


@kernel
def rut_to_change(window: RutWindow, column: int, row: int) -> Records:
    """`rut_at`, with the node's present value written into the log."""
    node, cursor = rut_at(window, column, row), window.log.cursor[0]
    mask = len(window.touched) - 1
    window.touched[row // TILE & mask, column // TILE & mask] = True
    if cursor.count < len(window.log.entries):
        entry = window.log.entries[cursor.count]
        entry.end, entry.column, entry.row = cursor.time, column, row
        before = entry.before
        before.depth, before.preload, before.mark = node.depth, node.preload, node.mark
        before.phase, before.wave_x, before.wave_y = node.phase, node.wave_x, node.wave_y
        cursor.count += 1
    return node
