"""Updates each body's bed, which is its own copy of the moved soil under it.

A bed is a small square grid that is fixed in the world, and wraps at its edges as the body moves. It follows the ground
down. It does not follow it up under the body, where soil that arrives buries the body and does not lift it. So the
ground never does work on a body.
"""

import math

import numpy as np

from grouser.dynamics.scene.model import BED_BORDER, BED_NODES, MARGIN, Beds, Bodies, Probing
from grouser.dynamics.scene.soil_contacts import Body, find_soil_contacts, node_height
from grouser.support.arrays import Floats, Record, Records
from grouser.support.jit import kernel
from grouser.world.terrain.obstacles import ASLEEP
from grouser.world.terrain.rut_cache import Area, MovedSoil, is_loaded, sample_lowering
from grouser.world.terrain.rut_window import RutWindow, rut_at
from grouser.world.terrain.surface import Surface

_LEAST_DROP = 2e-4  # m by which a node has to fall before a sleeping body notices


@kernel(forceinline=True)
def changed_area(window: RutWindow) -> Area:
    """The bounding box of the nodes that have changed in a window in this step."""
    west = south = 2**62
    east = north = -(2**62)
    for index in range(window.activity[0].first_change, window.log.cursor[0].count):
        column, row = window.log.entries[index].column, window.log.entries[index].row
        west, south, east, north = min(west, column), min(south, row), max(east, column), max(north, row)
    return (west - 1) * window.cell, (south - 1) * window.cell, (east + 1) * window.cell, (north + 1) * window.cell


@kernel
def note_moved_soil(beds: Beds, window: RutWindow, changed: Area) -> None:
    """Mark the beds that lie where a rover has raised or lowered the ground in this step."""
    cell = window.cell
    for index in range(len(beds.areas)):
        area = beds.areas[index]
        if (area[0] < changed[2]) & (area[1] < changed[3]) & (changed[0] < area[2]) & (changed[1] < area[3]):
            for entry in window.log.entries[window.activity[0].first_change : window.log.cursor[0].count]:
                x, y = entry.column * cell, entry.row * cell
                inside = area[0] - cell < x < area[2] + cell and area[1] - cell < y < area[3] + cell
                if inside and rut_at(window, entry.column, entry.row).depth != entry.before.depth:
                    beds.states[index].due = beds.any_due[0] = True
                    break


@kernel
def note_moved_bodies(bodies: Bodies, beds: Beds, awake_count: int) -> None:
    """Mark the beds whose bodies have moved on by a cell, or have just been put in their place."""
    for index in bodies.awake[:awake_count]:
        bed = beds.states[index]
        if not bodies.states[index].proxy:
            column, row = _corner_for(bed, bodies.poses[index])
            if not (bed.known and column == bed.corner[0] and row == bed.corner[1]):
                bed.due = beds.any_due[0] = True
                area, last = beds.areas[index], bed.nodes - 1
                area[0], area[1] = column * bed.cell, row * bed.cell
                area[2], area[3] = (column + last) * bed.cell, (row + last) * bed.cell


@kernel(forceinline=True)
def _corner_for(bed: Record, pose: Floats) -> tuple[int, int]:
    return round(pose[0] / bed.cell) - bed.nodes // 2, round(pose[1] / bed.cell) - bed.nodes // 2


@kernel
def due_beds_are_loaded(beds: Beds, states: Records, soil: MovedSoil) -> bool:
    for index in range(len(states)):
        if beds.states[index].due and not states[index].proxy:
            area = beds.areas[index]
            if not is_loaded(soil, (area[0], area[1], area[2], area[3])):
                return False
    return True


@kernel
def renew_bed(body: Body, surface: Surface, soil: MovedSoil, probing: Probing) -> bool:
    """Returns whether the body is asleep and has lost some of its support."""
    bed, fresh, asleep = body.bed, probing.fresh, body.state.mobility == ASLEEP
    corner = (bed.corner[0], bed.corner[1]) if asleep else _corner_for(bed, body.pose)
    moved = dropped = False
    if sample_lowering(soil, bed.cell, corner, bed.nodes, fresh):
        for row in range(corner[1], corner[1] + bed.nodes):
            for column in range(corner[0], corner[0] + bed.nodes):
                lowering = np.float32(fresh[row - corner[1], column - corner[0]])
                if bed.known and 0 <= column - bed.corner[0] < bed.nodes and 0 <= row - bed.corner[1] < bed.nodes:
                    felt = body.lowerings[row % BED_NODES, column % BED_NODES] if bed.moved else np.float32(0)
                    if lowering < felt:
                        height = node_height(surface, probing.heights, bed.cell, column, row) - float(lowering)
                        lowering = felt if _buries(body, column * bed.cell, row * bed.cell, height) else lowering
                    elif asleep and lowering < felt + _LEAST_DROP:
                        lowering = felt
                    dropped |= bool(lowering > felt)
                fresh[row - corner[1], column - corner[0]] = lowering
                moved |= lowering != 0.0
    change = 0.0
    for sign in (-1.0, 1.0):  # its contacts are summed before the bed changes, and after
        if sign > 0.0:
            _take_up(body, corner, fresh, moved)
        if asleep and dropped:
            for contact in probing.contacts[: find_soil_contacts(body, surface, probing)]:
                change += sign * (contact.depth + MARGIN)
    return abs(change) > 1e-6


@kernel(forceinline=True)
def _buries(body: Body, x: float, y: float, height: float) -> bool:
    """Whether the ground round a node would reach up into the ball that holds a body."""
    away = max(math.sqrt((x - body.pose[0]) ** 2 + (y - body.pose[1]) ** 2) - BED_BORDER * body.bed.cell, 0.0)
    return bool(away < body.state.reach and height > body.pose[2] - math.sqrt(body.state.reach**2 - away**2))


@kernel(forceinline=True)
def _take_up(body: Body, corner: tuple[int, int], fresh: Floats, moved: bool) -> None:
    bed = body.bed
    if moved and not bed.moved:
        body.lowerings[:], bed.allowance = 0.0, math.inf
    bed.corner[0], bed.corner[1], bed.known, bed.moved, bed.tallest = corner[0], corner[1], True, moved, 0.0
    for row in range(bed.nodes if moved else 0):
        for column in range(bed.nodes):
            body.lowerings[(corner[1] + row) % BED_NODES, (corner[0] + column) % BED_NODES] = fresh[row, column]
            bed.tallest = max(bed.tallest, -fresh[row, column])
