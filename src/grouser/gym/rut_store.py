"""Ruts whose window a kernel can move. The tiles that leave it wait in a buffer, in front of the database."""

import math
import sqlite3
import zlib
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Record, Records, record_type, records
from grouser.support.errors import GrouserError
from grouser.support.jit import kernel
from grouser.support.undo_log import UndoLog
from grouser.world.terrain.rut_window import RUT, TILE, RutWindow
from grouser.world.terrain.ruts import Ruts, Tile

_WORDS = RUT.itemsize // 4
#: A node that is not all zeros, byte for byte as `Ruts` stores it. The first of its words is its depth.
_NODE = np.dtype([("place", "<u2"), ("words", "<u4", _WORDS)])
_DEPTH = np.dtype({"names": ["depth"], "formats": ["<f4"], "offsets": [2], "itemsize": _NODE.itemsize})
#: Its nodes are `first` to `end`. It has none once a later entry has replaced it.
_ENTRY = record_type(column="i8", row="i8", first="i8", end="i8")
_STATE = record_type(
    entry_count="i8",
    node_count="i8",
    written="i8",  # how many of the entries the database has
    moves="i8",
    center=("f8", 2),
    leeway="f8",  # while the rover is this near the centre, the buffer has every tile that is within `sight` of it
    forgotten="f8",  # a kernel has emptied the log up to this time
)
_NODES, _ENTRIES = 2**16, 2**10  # the least room: 3.5 MB, which is some 60 m of a bundled rover's track
_LEEWAY = 8.0  # m


class TileBuffer(NamedTuple):
    state: Records  # one _STATE
    entries: Records
    nodes: Records
    depths: Records  # a view of the nodes
    words: Array  # uint32 [row, column, word]: a view of the window's ruts


class _SharedLog(UndoLog):
    def __init__(self, like: UndoLog, state: Records) -> None:
        self._state = state
        super().__init__(like.buffer.entries.dtype, 0)
        self.buffer = like.buffer

    @property
    def dropped_until(self) -> float:
        return float(self._state["forgotten"][0])

    @dropped_until.setter
    def dropped_until(self, time: float) -> None:
        self._state["forgotten"] = time


class BufferedRuts(Ruts):
    """Python can use it like any `Ruts`, since the buffer is written out before each use of the database."""

    def __init__(self, cell: float, reach: float) -> None:
        self._state = records(_STATE, [{"leeway": math.inf}])
        super().__init__(cell, reach)
        self.log = _SharedLog(self.log, self._state)
        self._make_room(_ENTRIES, _NODES)

    def _make_room(self, entries: int, nodes: int) -> None:
        room = np.zeros(nodes, _NODE)
        self.buffer = TileBuffer(self._state, np.zeros(entries, _ENTRY), room, room.view(_DEPTH), self._words)

    @property
    def moves(self) -> int:
        return int(self._state["moves"][0])

    @moves.setter
    def moves(self, count: int) -> None:
        self._state["moves"] = count

    @property
    def _middle(self) -> Tile:
        column, row = (self.window.corner // TILE + self._tiles // 2).tolist()
        return column, row

    @_middle.setter
    def _middle(self, _: Tile) -> None:
        """Nothing is stored, since the middle follows from the window's corner."""

    @property
    def _store(self) -> sqlite3.Connection:
        state = self._state[0]
        if state["written"] < state["entry_count"]:
            new, nodes = self.buffer.entries[state["written"] : state["entry_count"]].tolist(), self.buffer.nodes
            tiles = [(c, r, zlib.compress(nodes[first:end].tobytes(), 1)) for c, r, first, end in new if end > first]
            try:
                self._database.executemany("REPLACE INTO tiles VALUES (?, ?, ?)", tiles)
            except sqlite3.OperationalError as error:
                fix = "free some space, or set terrain.ruts = false"
                raise GrouserError(f"the ruts cannot be kept in a temporary file: {error}; {fix}") from None
            state["written"] = state["entry_count"]
        return self._database

    @_store.setter
    def _store(self, database: sqlite3.Connection) -> None:
        self._database = database

    def follow(self, x: float, y: float) -> None:
        super().follow(x, y)
        self._bypassed()

    def restore(self, saved: dict[str, Array]) -> None:
        self._state[["entry_count", "written"]] = 0
        super().restore(saved)
        self._bypassed()

    def _bypassed(self) -> None:
        """Python has changed the database, so the buffer has all the tiles only if there are none."""
        is_empty = not self._store.execute("SELECT 1 FROM tiles LIMIT 1").fetchone()
        self._state[["entry_count", "node_count", "written", "leeway"]] = 0, 0, 0, math.inf if is_empty else -1.0
        self.moves += 1

    def refill(self, x: float, y: float, sight: float) -> None:
        """Keep only the tiles that kernels may read from near (x, y), and make room. It may make a new `buffer`.

        They read the window's, and those within `sight` of its centre.
        """
        wanted = self._stored(*self._square(x, y, _LEEWAY + self.half_width + max(sight, self.half_width)))
        query, tiles = "SELECT nodes FROM tiles WHERE col = ? AND row = ?", sorted(wanted)
        blobs = [zlib.decompress(self._store.execute(query, tile).fetchone()[0]) for tile in tiles]
        nodes, leaving = np.frombuffer(b"".join(blobs), _NODE), int(self.window.touched.sum())
        needs = 2 * len(tiles) + leaving, 2 * len(nodes) + leaving * TILE**2
        if needs[0] > len(self.buffer.entries) or needs[1] > len(self.buffer.nodes):
            self._make_room(max(2 * needs[0], _ENTRIES), max(2 * needs[1], _NODES))
        ends = np.cumsum([0, *map(len, blobs)]) // _NODE.itemsize
        self.buffer.entries[: len(tiles)] = [(*tile, *ends[k : k + 2]) for k, tile in enumerate(tiles)]
        self.buffer.nodes.view(np.uint8)[: nodes.nbytes] = nodes.view(np.uint8)
        self._state[["entry_count", "node_count", "written", "leeway"]] = len(tiles), len(nodes), len(tiles), _LEEWAY
        self._state["center"], self.moves = (x, y), self.moves + 1


@kernel
def has_tiles_near(buffer: TileBuffer, x: float, y: float) -> bool:
    state = buffer.state[0]
    return not max(abs(x - state.center[0]), abs(y - state.center[1])) > state.leeway


@kernel(forceinline=True)
def tile_in_slot(window: RutWindow, slot_column: int, slot_row: int) -> tuple[int, int]:
    count, west, south = len(window.touched), window.corner[0] // TILE, window.corner[1] // TILE
    return west + (slot_column - west) % count, south + (slot_row - south) % count


@kernel(forceinline=True)
def _is_within(column: int, row: int, west: int, south: int, count: int) -> bool:
    return 0 <= column - west < count and 0 <= row - south < count


@kernel(forceinline=True)
def holds(window: RutWindow, column: int, row: int) -> bool:
    return _is_within(column, row, window.corner[0] // TILE, window.corner[1] // TILE, len(window.touched))


@kernel
def move_window(window: RutWindow, buffer: TileBuffer, middle: Tile) -> bool:
    """As `Ruts.follow`. If the buffer may lack the room, it changes nothing and returns False."""
    count, state = len(window.touched), buffer.state[0]
    west, south, leaving = middle[0] - count // 2, middle[1] - count // 2, 0
    for slot in range(count * count):
        column, row = tile_in_slot(window, slot % count, slot // count)
        leaving += window.touched[slot // count, slot % count] and not _is_within(column, row, west, south, count)
    if state.entry_count + leaving > len(buffer.entries) or state.node_count + leaving * TILE**2 > len(buffer.nodes):
        return False
    for slot in range(count * count):
        column, row = tile_in_slot(window, slot % count, slot // count)
        if not _is_within(column, row, west, south, count):
            _take_out(window, buffer, column, row)
    for entry in buffer.entries[: state.entry_count]:
        if _is_within(entry.column, entry.row, west, south, count) and not holds(window, entry.column, entry.row):
            _put_back(window, buffer, entry)
    window.corner[0], window.corner[1], state.moves = west * TILE, south * TILE, state.moves + 1
    window.activity[0].tallest = _tallest_heap(window)
    return True


@kernel
def _take_out(window: RutWindow, buffer: TileBuffer, column: int, row: int) -> None:
    count, state = len(window.touched), buffer.state[0]
    left, bottom, first = column % count * TILE, row % count * TILE, state.node_count
    for north in range(TILE):
        for east in range(TILE):
            window.heights[bottom + north, left + east] = math.nan
    if not window.touched[row % count, column % count]:
        return
    window.touched[row % count, column % count] = False
    for place in range(TILE * TILE):
        words, bits = buffer.words[bottom + place // TILE, left + place % TILE], 0
        for index in range(_WORDS):
            bits |= words[index]
        if bits:
            node = buffer.nodes[state.node_count]
            node.place, state.node_count = place, state.node_count + 1
            for index in range(_WORDS):
                node.words[index], words[index] = words[index], 0
    if state.node_count > first:
        for older in buffer.entries[: state.entry_count]:
            if older.column == column and older.row == row:
                older.end = older.first
        entry, state.entry_count = buffer.entries[state.entry_count], state.entry_count + 1
        entry.column, entry.row, entry.first, entry.end = column, row, first, state.node_count


@kernel
def _put_back(window: RutWindow, buffer: TileBuffer, entry: Record) -> None:
    column, row = entry.column % len(window.touched), entry.row % len(window.touched)
    for node in buffer.nodes[entry.first : entry.end]:
        window.touched[row, column] = True
        for index in range(_WORDS):
            buffer.words[row * TILE + node.place // TILE, column * TILE + node.place % TILE, index] = node.words[index]


@kernel
def _tallest_heap(window: RutWindow) -> float:
    tallest = 0.0
    for row in range(len(window.ruts)):
        for tile in range(len(window.touched)):
            if window.touched[row // TILE, tile]:
                for node in window.ruts[row, tile * TILE : (tile + 1) * TILE]:
                    tallest = max(tallest, -(node.depth + node.others))
    return tallest
