"""What one rover has done to the ground, on a fine lattice of which only the touched nodes are stored.

A window of nodes round the rover is held in memory, for kernels to read and write. Tiles that leave it go to a
temporary database, which SQLite spills to disk.
"""

import math
import sqlite3
import weakref
import zlib
from collections.abc import Iterator

import numpy as np
from numpy.lib.recfunctions import require_fields

from grouser.support.arrays import Array, Records, records
from grouser.support.errors import GrouserError
from grouser.support.undo_log import UndoLog
from grouser.world.terrain.rut_window import ACTIVITY, MOST_OWNERS, RUT, RUT_CHANGE, TILE, VISIBLE, RutWindow

_STORED = np.dtype([("node", "<u2"), ("rut", RUT.newbyteorder("<"))])
#: As the first release saved a node. Its wheels only compacted the soil.
_STORED_IN_VERSION_1 = np.dtype(
    [("node", "<u2"), ("rut", [(name, "<f4") for name in ("depth", "preload", "mark", "phase", "wave_x", "wave_y")])]
)
_WORDS = RUT.itemsize // 4  # NumPy copies plain numbers many times faster than records
_CHANGES_IN_A_STEP = 2**17  # the room in the log, which takes memory only as it is used

Tile = tuple[int, int]  # column, row


class Ruts:
    """One rover's ruts, pits and heaps. The ground is lowered by the sum of all the rovers' lattices."""

    def __init__(self, cell: float = 0.025, reach: float = 1.0) -> None:
        """`reach` is how far from the point given to `follow` the window must be valid."""
        self.cell = cell
        self.tile_size = TILE * cell
        self._tiles = 2 ** math.ceil(math.log2(2 * reach / self.tile_size + 4))
        #: How far, along x or y, the point may move from `center` before `follow` has to be called again.
        self.slack = (self._tiles / 2 - 1) * self.tile_size - reach
        nodes = self._tiles * TILE
        self.half_width = nodes * cell / 2
        self.log = UndoLog(RUT_CHANGE, _CHANGES_IN_A_STEP)
        self.window = RutWindow(
            cell,
            heights=np.full((nodes, nodes), np.nan),
            ruts=np.zeros((nodes, nodes), RUT),
            touched=np.zeros((self._tiles, self._tiles), bool),
            corner=np.full(2, -nodes // 2, np.int64),
            log=self.log.buffer,
            activity=records(ACTIVITY, [{"step": 1}]),
            logged=np.zeros((nodes, nodes), np.int64),
            unsettled=np.zeros((nodes * nodes, 2), np.int64),
            listed=np.zeros((nodes, nodes), bool),
            claims=np.tile(np.array([1, 1, -1, -1], np.int64) * 2**62, (MOST_OWNERS, 1)),
        )
        self._words = self.window.ruts.view(np.uint32).reshape(nodes, nodes, _WORDS)
        self._middle: Tile = (0, 0)
        #: Counts the restores, which change tiles without an entry in the log.
        self.revision = 0
        #: Counts the times that the window has moved, which changes the tiles that have spilled.
        self.moves = 0
        self._store = sqlite3.connect("", check_same_thread=False)
        self._store.execute("CREATE TABLE tiles (col INTEGER, row INTEGER, nodes BLOB, PRIMARY KEY (col, row))")
        weakref.finalize(self, self._store.close)

    @property
    def center(self) -> tuple[float, float]:
        return self._middle[0] * self.tile_size, self._middle[1] * self.tile_size

    def follow(self, x: float, y: float) -> None:
        """Centre the window on (x, y)."""
        rutted, old, self.moves = self.tiles_in_window(), self.corner(), self.moves + 1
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
        self.window.activity["tallest"] = max(map(self._tallest, self.tiles_in_window()), default=0.0)

    def holds(self, tile: Tile, corner: Tile | None = None) -> bool:
        """Whether a tile is in the window, or was when that had another south-west tile."""
        west, south = corner or self.corner()
        return 0 <= tile[0] - west < self._tiles and 0 <= tile[1] - south < self._tiles

    def corner(self) -> Tile:
        return self._middle[0] - self._tiles // 2, self._middle[1] - self._tiles // 2

    def _tallest(self, tile: Tile) -> float:
        nodes = self.window.ruts[self._slot(tile)]
        return max(-float((nodes["depth"] + nodes["others"]).min()), 0.0)

    def _fill(self, tile: Tile, nodes: Records | None) -> None:
        """None clears the tile."""
        self._words[self._slot(tile)] = 0 if nodes is None else nodes.view(np.uint32).reshape(TILE, TILE, _WORDS)
        self.window.touched[tile[1] % self._tiles, tile[0] % self._tiles] = nodes is not None

    def _set_middle(self, column: int, row: int) -> None:
        self._middle = column, row
        self.window.corner[:] = (column - self._tiles // 2) * TILE, (row - self._tiles // 2) * TILE

    def tile(self, tile: Tile) -> Records:
        """A copy of one tile's nodes, [row, column]."""
        return self._words[self._slot(tile)].copy().view(RUT)[..., 0] if self.holds(tile) else self._unpacked(tile)

    def tiles_in_window(self) -> set[Tile]:
        """The tiles that may have moved soil, among those that the rover can reach."""
        (west, south), (rows, columns) = self.corner(), self.window.touched.nonzero()
        slots = zip(rows.tolist(), columns.tolist(), strict=True)
        return {(west + (c - west) % self._tiles, south + (r - south) % self._tiles) for r, c in slots}

    def tiles_near(self, x: float, y: float, distance: float) -> set[Tile]:
        """The tiles that may have moved soil, in a square that reaches at least `distance` from (x, y)."""
        column, row, count = self._square(x, y, distance)
        held = {(c, r) for c, r in self.tiles_in_window() if 0 <= c - column < count and 0 <= r - row < count}
        return held | self._stored(column, row, count)

    def spilled_near(self, x: float, y: float, distance: float) -> set[Tile]:
        """Those of `tiles_near` that are outside the window."""
        return {tile for tile in self._stored(*self._square(x, y, distance)) if not self.holds(tile)}

    def _square(self, x: float, y: float, distance: float) -> tuple[int, int, int]:
        column, row = math.floor((x - distance) / self.tile_size), math.floor((y - distance) / self.tile_size)
        return column, row, math.ceil(2 * distance / self.tile_size) + 1

    def all_tiles(self) -> set[Tile]:
        return self.tiles_in_window().union(self._store.execute("SELECT col, row FROM tiles"))

    def write_tile(self, tile: Tile, nodes: Records, time: float) -> None:
        """Replace a tile of the window."""
        old, new = (require_fields(one, VISIBLE) for one in (self.tile(tile), nodes))
        rows, columns = np.nonzero(old != new)
        changes = np.zeros(len(rows), RUT_CHANGE)
        changes["column"], changes["row"] = tile[0] * TILE + columns, tile[1] * TILE + rows
        changes["end"], changes["before"] = time, old[rows, columns]
        self.log.drain(changes)
        self._fill(tile, nodes)
        self.window.activity["tallest"] = max(self.window.activity[0]["tallest"], self._tallest(tile))

    def volumes(self) -> tuple[float, float, float]:
        """In m³ of undisturbed soil: what is missing from hollows, what is in heaps, and what compaction has taken.

        The first is the sum of the other two, and of what the rover carries.
        """
        totals = np.zeros(3)
        for nodes in map(self.tile, self.all_tiles()):
            depths = nodes["depth"].astype(float)
            totals += depths[depths > 0].sum(), -depths[depths < 0].sum(), nodes["compacted"].sum(dtype=float)
        hollows, heaps, compacted = (totals * self.cell**2).tolist()
        return hollows, heaps, compacted

    def save(self) -> dict[str, Array]:
        tiles = {(c, r): nodes for c, r, nodes in self._store.execute("SELECT * FROM tiles")}
        tiles |= {(c, r): nodes for c, r, nodes in self._packed(self.tiles_in_window())}
        window, activity = self.window, self.window.activity[0]
        places = activity["first_unsettled"] + np.arange(activity["unsettled_count"])
        return {
            "middle": np.array(self._middle),
            "tiles": np.array([(*tile, len(nodes)) for tile, nodes in tiles.items()], np.int64).reshape(-1, 3),
            "nodes": np.frombuffer(b"".join(tiles.values()), np.uint8),
            "log": self.log.since(-math.inf),
            "unsettled": window.unsettled[places % len(window.unsettled)],
            "claims": window.claims.copy(),
            "tallest": np.array(activity["tallest"]),
        }

    def restore(self, saved: dict[str, Array]) -> None:
        self.revision += 1
        self._store.execute("DELETE FROM tiles")
        ends = np.cumsum(saved["tiles"][:, 2])
        for (column, row, size), end in zip(saved["tiles"].tolist(), ends, strict=True):
            nodes = saved["nodes"][end - size : end].tobytes()
            nodes = nodes if "claims" in saved else _upgraded(nodes)
            self._store.execute("INSERT INTO tiles VALUES (?, ?, ?)", (column, row, nodes))
        self._set_middle(*saved["middle"].tolist())
        self.log.restore(saved.get("log") if "claims" in saved else None)
        window, unsettled = self.window, saved.get("unsettled", np.zeros((0, 2), np.int64))
        window.heights[:], window.listed[:], window.unsettled[: len(unsettled)] = np.nan, False, unsettled
        window.listed[tuple(unsettled.T[::-1] % len(window.listed))] = True
        window.claims[:] = saved.get("claims", np.array([1, 1, -1, -1]) * 2**62)
        window.activity[["first_unsettled", "unsettled_count", "tallest"]] = 0, len(unsettled), saved.get("tallest", 0)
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
            words = self._words[self._slot(tile)].reshape(-1, _WORDS)
            touched = np.flatnonzero(words.any(axis=1))
            if touched.size:
                packed = np.empty(touched.size, _STORED)
                packed["node"], packed["rut"] = touched, words[touched].view(RUT)[:, 0]
                yield *tile, zlib.compress(packed.tobytes(), 1)

    def _unpacked(self, tile: Tile) -> Records:
        nodes = np.zeros(TILE * TILE, RUT)
        for (blob,) in self._store.execute("SELECT nodes FROM tiles WHERE col = ? AND row = ?", tile):
            packed = np.frombuffer(zlib.decompress(blob), _STORED)
            nodes[packed["node"]] = packed["rut"]
        return nodes.reshape(TILE, TILE)


def _upgraded(blob: bytes) -> bytes:
    old = np.frombuffer(blob, _STORED_IN_VERSION_1)
    new = require_fields(old, _STORED)
    new["rut"]["compacted"] = old["rut"]["depth"]
    return zlib.compress(new.tobytes(), 1)
