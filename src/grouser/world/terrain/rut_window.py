"""The part of a lattice of moved soil that kernels read and write: a square of nodes that wraps at its edges.

Node (column, row) is at (column, row) x `cell`, and stands for the square cell round it.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.undo_log import UndoBuffer
from grouser.world.terrain.surface import Surface, surface_height

TILE = 32  # nodes along a tile's side
MOST_OWNERS = 256
NOBODY = 0  # as an `owner` or a `holder`. Wheel k is k + 1, and the other parts of the rover follow.

#: One node. Lengths are in metres.
RUT = record_type(
    depth="f4",  # by which this lattice's rover has lowered the ground; negative in a heap
    compacted="f4",  # the part of the lowering that is denser soil. The rest has been moved to other nodes.
    preload="f4",  # the sinkage whose pressure the soil has borne
    loose="f4",  # the thickness of dug or slumped soil on top
    others="f4",  # by which the other rovers have lowered the ground
    # Grouser marks are a wave of height `mark`, whose phase at an offset d is `phase` + (wave_x, wave_y) · d.
    mark="f4",
    phase="f4",
    wave_x="f4",
    wave_y="f4",
    # A wheel's contact model has its own account of the pit and the heap that it is making. So that they count once,
    # the `owner` goes on feeling the node as it found it, until it has moved on.
    owner="i2",
    holder="i2",  # the wheel or part that the soil rests against, which keeps it from slumping
    found_depth="f4",
    found_preload="f4",
    found_loose="f4",
)
#: What pictures and rays need of a node, as the log keeps it.
VISIBLE = record_type(**dict.fromkeys(("depth", "loose", "mark", "phase", "wave_x", "wave_y"), "f4"))
RUT_CHANGE = record_type(end="f8", column="i8", row="i8", before=VISIBLE)
ACTIVITY = record_type(
    step="i8",  # counts the steps, so that a node is logged once in each
    first_change="i8",  # the index in the log of this step's first entry
    first_unsettled="i8",
    unsettled_count="i8",
    tallest="f8",  # no heap in the window is higher above the undisturbed ground
)


class RutWindow(NamedTuple):
    cell: float
    heights: Floats  # undisturbed; NaN until first needed
    ruts: Records  # RUT
    touched: Array  # bool [row, column]: which of its tiles may have moved soil
    corner: Array  # the column and row of the window's south-west node
    log: UndoBuffer  # of RUT_CHANGE
    activity: Records  # one ACTIVITY
    logged: Array  # [row, column]: the step in which each node was last logged
    unsettled: Array  # [place, column and row]: a ring of the nodes that may have to slump
    listed: Array  # bool [row, column]: which nodes are in that ring
    claims: Array  # [owner, west south east north]: a box round each wheel's nodes, inclusive


class RuttedSurface(NamedTuple):
    surface: Surface
    window: RutWindow


@kernel(forceinline=True)
def slot_of(window: RutWindow, column: int, row: int) -> tuple[np.uint64, np.uint64]:
    mask = len(window.ruts) - 1
    return np.uint64(row & mask), np.uint64(column & mask)


@kernel(forceinline=True)
def in_window(window: RutWindow, column: int, row: int) -> bool:
    """Whether a node and its eight neighbours are all inside the window."""
    last = len(window.ruts) - 1
    return 0 < column - window.corner[0] < last and 0 < row - window.corner[1] < last


@kernel(forceinline=True)
def rut_at(window: RutWindow, column: int, row: int) -> Record:
    """The record of a node that is inside the window."""
    return window.ruts[slot_of(window, column, row)]


@kernel(forceinline=True)
def undisturbed_at(terrain: RuttedSurface, column: int, row: int) -> float:
    window = terrain.window
    slot = slot_of(window, column, row)
    if math.isnan(window.heights[slot]):
        window.heights[slot] = surface_height(terrain.surface, column * window.cell, row * window.cell, 0.0)
    return window.heights[slot]


@kernel
def lowering_at(window: RutWindow, x: float, y: float) -> float:
    """How far all the rovers have lowered the ground at a point. Outside the window, that is not known, and is 0."""
    u, v = x / window.cell, y / window.cell
    if not (abs(u) < 1e15 and abs(v) < 1e15 and in_window(window, math.floor(u), math.floor(v))):
        return 0.0
    column, row, lowering = math.floor(u), math.floor(v), 0.0
    for north in range(2):
        for east in range(2):
            node = rut_at(window, column + east, row + north)
            lowering += (1 - abs(u - column - east)) * (1 - abs(v - row - north)) * (node.depth + node.others)
    return lowering


@kernel(forceinline=True)
def begin_step(window: RutWindow, end: float) -> None:
    """The changes that follow are complete at the time `end`."""
    activity, cursor = window.activity[0], window.log.cursor[0]
    activity.step, activity.first_change, cursor.time = activity.step + 1, cursor.count, end


@kernel
def rut_to_change(window: RutWindow, column: int, row: int, owner: int) -> Record:
    """`rut_at`, with the node's present value written into the log. If it has no owner, it gets this one."""
    slot = slot_of(window, column, row)
    node, cursor = window.ruts[slot], window.log.cursor[0]
    if node.owner == NOBODY and owner != NOBODY:
        claim(window, column, row, owner)
    if window.logged[slot] != window.activity[0].step and cursor.count < len(window.log.entries):
        window.logged[slot], window.touched[slot[0] // np.uint64(TILE), slot[1] // np.uint64(TILE)] = (
            window.activity[0].step,
            True,
        )
        entry = window.log.entries[cursor.count]
        entry.end, entry.column, entry.row = cursor.time, column, row
        before = entry.before
        before.depth, before.loose, before.mark = node.depth, node.loose, node.mark
        before.phase, before.wave_x, before.wave_y = node.phase, node.wave_x, node.wave_y
        cursor.count += 1
    return node


@kernel(forceinline=True)
def claim(window: RutWindow, column: int, row: int, owner: int) -> None:
    slot = slot_of(window, column, row)
    node = window.ruts[slot]
    window.touched[slot[0] // np.uint64(TILE), slot[1] // np.uint64(TILE)] = True
    node.owner, node.found_depth, node.found_preload, node.found_loose = owner, node.depth, node.preload, node.loose
    widen_claim(window, column, row, owner)


@kernel(forceinline=True)
def widen_claim(window: RutWindow, column: int, row: int, owner: int) -> None:
    claims = window.claims
    claims[owner, 0], claims[owner, 1] = min(claims[owner, 0], column), min(claims[owner, 1], row)
    claims[owner, 2], claims[owner, 3] = max(claims[owner, 2], column), max(claims[owner, 3], row)


@kernel(forceinline=True)
def empty_claim(window: RutWindow, owner: int) -> None:
    window.claims[owner, 0] = window.claims[owner, 1] = 2**62
    window.claims[owner, 2] = window.claims[owner, 3] = -(2**62)


@kernel
def share_changes(source: RutWindow, target: RutWindow) -> None:
    """Add what one rover has done to the soil in this step to another's window, whose cell may differ."""
    ratio, activity, size = source.cell / target.cell, target.activity[0], len(target.ruts)
    west, south = target.corner
    for index in range(source.activity[0].first_change, source.log.cursor[0].count):
        entry = source.log.entries[index]
        u, v, theirs = entry.column * ratio, entry.row * ratio, rut_at(source, entry.column, entry.row)
        if theirs.depth == entry.before.depth:
            continue
        # The nodes on the window's edge are kept up too, since they stay in it when it moves.
        for row in range(max(math.floor(v - ratio) + 1, south), min(math.ceil(v + ratio), south + size)):
            for column in range(max(math.floor(u - ratio) + 1, west), min(math.ceil(u + ratio), west + size)):
                slot = slot_of(target, column, row)
                node, weight = target.ruts[slot], (1 - abs(column - u) / ratio) * (1 - abs(row - v) / ratio)
                target.touched[slot[0] // np.uint64(TILE), slot[1] // np.uint64(TILE)] = True
                node.others += weight * (theirs.depth - entry.before.depth)
                activity.tallest = max(activity.tallest, -node.depth - node.others)
                if max(abs(column - u), abs(row - v)) <= 0.5 * ratio:
                    node.preload = max(node.preload, theirs.preload)
                    if node.loose != theirs.loose:  # pictures show it
                        rut_to_change(target, column, row, NOBODY).loose = theirs.loose
