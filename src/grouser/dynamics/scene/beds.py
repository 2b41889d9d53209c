"""Keeps each body's bed, the moved soil as that body feels it, up with the ground.

A bed is a small square grid that is fixed in the world, and wraps at its edges as the body moves. It follows the ground
down. It does not follow it up under the body, where soil that arrives buries the body and does not lift it. So the
ground never does work on a body.
"""

import math

import numpy as np

from grouser.dynamics.scene.bodies import MARGIN, collide_with_soil, set_mobility
from grouser.dynamics.scene.model import BED_BORDER, BED_NODES, SceneData
from grouser.support.arrays import Floats, Record
from grouser.support.jit import kernel
from grouser.support.vectors import vector
from grouser.world.terrain.obstacles import ASLEEP, AWAKE
from grouser.world.terrain.rut_cache import Area, is_loaded, sample_lowering
from grouser.world.terrain.rut_window import RutWindow, rut_at
from grouser.world.terrain.surface import surface_height

_LEAST_DROP = 2e-4  # m by which a node has to fall before a sleeping body notices


@kernel(forceinline=True)
def changed_area(window: RutWindow) -> Area:
    """Round all that has changed in a window in this step."""
    west = south = 2**62
    east = north = -(2**62)
    for index in range(window.activity[0].first_change, window.log.cursor[0].count):
        column, row = window.log.entries[index].column, window.log.entries[index].row
        west, south, east, north = min(west, column), min(south, row), max(east, column), max(north, row)
    return (west - 1) * window.cell, (south - 1) * window.cell, (east + 1) * window.cell, (north + 1) * window.cell


@kernel
def note_moved_soil(scene: SceneData, window: RutWindow, changed: Area) -> None:
    """Mark the beds that lie where a rover has raised or lowered the ground in this step."""
    beds, cell = scene.bodies.beds, window.cell
    for index in range(len(beds.areas)):
        area = beds.areas[index]
        west, south, east, north = area[0], area[1], area[2], area[3]
        if (west < changed[2]) & (south < changed[3]) & (changed[0] < east) & (changed[1] < north):
            for entry in window.log.entries[window.activity[0].first_change : window.log.cursor[0].count]:
                inside = (
                    west - cell < entry.column * cell < east + cell and south - cell < entry.row * cell < north + cell
                )
                if inside and rut_at(window, entry.column, entry.row).depth != entry.before.depth:
                    beds.states[index].due = beds.any_due[0] = True
                    break


@kernel
def note_moved_bodies(scene: SceneData) -> None:
    """Mark the beds whose bodies have moved on by a cell, or have just been put in their place."""
    bodies = scene.bodies
    for index in bodies.awake[: scene.control[0].awake_count]:
        bed = bodies.beds.states[index]
        if not bodies.states[index].proxy:
            column, row = _corner_for(bed, bodies.poses[index])
            if not (bed.known and column == bed.corner[0] and row == bed.corner[1]):
                bed.due = bodies.beds.any_due[0] = True
                area, last = bodies.beds.areas[index], bed.nodes - 1
                area[0], area[1] = column * bed.cell, row * bed.cell
                area[2], area[3] = (column + last) * bed.cell, (row + last) * bed.cell


@kernel(forceinline=True)
def _corner_for(bed: Record, pose: Floats) -> tuple[int, int]:
    return round(pose[0] / bed.cell) - bed.nodes // 2, round(pose[1] / bed.cell) - bed.nodes // 2


@kernel
def due_beds_are_loaded(scene: SceneData) -> bool:
    bodies = scene.bodies
    for index in range(len(bodies.states)):
        if bodies.beds.states[index].due and not bodies.states[index].proxy:
            area = bodies.beds.areas[index]
            if not is_loaded(scene.soil, (area[0], area[1], area[2], area[3])):
                return False
    return True


@kernel
def renew_beds(scene: SceneData) -> bool:
    """Renew those that are due. Returns whether a body has lost some of its support, and has woken."""
    bodies, woken = scene.bodies, False
    bodies.beds.any_due[0] = False
    for index in range(len(bodies.states)):
        bed = bodies.beds.states[index]
        if bed.due and not bodies.states[index].proxy:
            bed.due = False
            if _renew(scene, index):
                set_mobility(scene, index, AWAKE)
                woken = True
    return woken


@kernel(forceinline=True)
def _renew(scene: SceneData, index: int) -> bool:
    bodies, beds = scene.bodies, scene.bodies.beds
    bed, fresh, asleep = beds.states[index], beds.fresh, bodies.states[index].mobility == ASLEEP
    corner = (bed.corner[0], bed.corner[1]) if asleep else _corner_for(bed, bodies.poses[index])
    moved = dropped = False
    if sample_lowering(scene.soil, bed.cell, corner, bed.nodes, fresh):
        for row in range(corner[1], corner[1] + bed.nodes):
            for column in range(corner[0], corner[0] + bed.nodes):
                lowering = np.float32(fresh[row - corner[1], column - corner[0]])
                if bed.known and 0 <= column - bed.corner[0] < bed.nodes and 0 <= row - bed.corner[1] < bed.nodes:
                    felt = beds.lowerings[index, row % BED_NODES, column % BED_NODES] if bed.moved else np.float32(0)
                    if lowering < felt:
                        lowering = (
                            felt if _buries(scene, index, column * bed.cell, row * bed.cell, lowering) else lowering
                        )
                    elif asleep and lowering < felt + _LEAST_DROP:
                        lowering = felt
                    dropped |= lowering > felt
                fresh[row - corner[1], column - corner[0]] = lowering
                moved |= lowering != 0.0
    support = _support(scene, index) if asleep and dropped else 0.0
    if moved and not bed.moved:
        beds.lowerings[index], bed.allowance = 0.0, math.inf
    bed.corner[0], bed.corner[1], bed.known, bed.moved, bed.tallest = corner[0], corner[1], True, moved, 0.0
    for row in range(bed.nodes if moved else 0):
        for column in range(bed.nodes):
            beds.lowerings[index, (corner[1] + row) % BED_NODES, (corner[0] + column) % BED_NODES] = fresh[row, column]
            bed.tallest = max(bed.tallest, -fresh[row, column])
    return asleep and dropped and abs(_support(scene, index) - support) > 1e-6


@kernel
def _buries(scene: SceneData, index: int, x: float, y: float, lowering: float) -> bool:
    """Whether the ground round a node would reach up into the ball that holds a body."""
    center, reach = vector(scene.bodies.poses[index]), scene.bodies.states[index].reach
    away = max(math.hypot(x - center[0], y - center[1]) - BED_BORDER * scene.bodies.beds.states[index].cell, 0.0)
    if away >= reach:
        return False
    return surface_height(scene.surface, x, y, 0.0) - lowering > center[2] - math.sqrt(reach * reach - away * away)


@kernel
def _support(scene: SceneData, index: int) -> float:
    """A sum over a body's contacts with the soil, which changes if any of them does."""
    control, total = scene.control[0], 0.0
    control.pair_count = 0
    collide_with_soil(scene, index)
    for pair in scene.pairs[: control.pair_count]:
        total += pair.depth + MARGIN
    return total
