"""Loose soil: it is heaped on the lattice, and slumps until no slope is steeper than its angle of repose.

Every transfer takes from one node what it gives to another, so mass is conserved. Ground that was steeper than the
angle of repose before it was disturbed keeps that slope.
"""

import math

import numpy as np

from grouser.dynamics.soils import soil_at
from grouser.support.arrays import Records
from grouser.support.jit import kernel
from grouser.world.terrain.rut_window import (
    NOBODY,
    RuttedSurface,
    RutWindow,
    in_window,
    rut_at,
    rut_to_change,
    slot_of,
    undisturbed_at,
)

_EAST, _NORTH = np.array([1, -1, 0, 0, 1, -1, 1, -1]), np.array([0, 0, 1, -1, 1, -1, -1, 1])
_SPACING = np.hypot(_EAST, _NORTH)
# Slopes are held in eight directions, and one that lies between two of them can be steeper by 1 / cos 22.5°.
_STEEPEST = math.cos(math.pi / 8)
_SETTLED = 0.94  # of the steepest slope: an avalanche runs a little past it, which also ends the search sooner
_VISITS = 400  # in one step. A larger avalanche goes on in the next.


@kernel(forceinline=True)
def unsettle(window: RutWindow, column: int, row: int) -> None:
    """List a node as one that may be too high or too low for its neighbours."""
    slot, activity = slot_of(window, column, row), window.activity[0]
    if not window.listed[slot]:
        place = (activity.first_unsettled + activity.unsettled_count) & (len(window.unsettled) - 1)
        window.listed[slot], window.unsettled[place, 0], window.unsettled[place, 1] = True, column, row
        activity.unsettled_count += 1


@kernel
def add_soil(window: RutWindow, column: int, row: int, thickness: float, owner: int) -> None:
    node, activity = rut_to_change(window, column, row, owner), window.activity[0]
    node.depth -= thickness
    node.loose += thickness
    activity.tallest = max(activity.tallest, -node.depth - node.others)
    unsettle(window, column, row)


@kernel
def heap_along(
    window: RutWindow, middle: tuple[float, float], half: tuple[float, float], volume: float, owner: int
) -> None:
    """Spread a volume of loose soil evenly along the line from `middle` − `half` to `middle` + `half`."""
    cell, size = window.cell, len(window.ruts)
    count = max(round(2 * math.hypot(half[0], half[1]) / cell), 1)
    thickness = volume / (count * cell * cell)
    for point in range(count):
        place = (2 * point + 1) / count - 1
        u = min(max((middle[0] + place * half[0]) / cell, window.corner[0] + 1), window.corner[0] + size - 3)
        v = min(max((middle[1] + place * half[1]) / cell, window.corner[1] + 1), window.corner[1] + size - 3)
        column, row = math.floor(u), math.floor(v)
        for corner in range(4):
            east, north = corner & 1, corner >> 1
            weight = (1 - abs(u - column - east)) * (1 - abs(v - row - north))
            add_soil(window, column + east, row + north, weight * thickness, owner)


@kernel
def slump(terrain: RuttedSurface, soils: Records) -> None:
    """Let the unsettled nodes slump."""
    window, activity = terrain.window, terrain.window.activity[0]
    for _ in range(_VISITS):
        if activity.unsettled_count == 0:
            activity.first_unsettled = 0  # so that only the start of the ring takes up memory
            return
        column, row = window.unsettled[activity.first_unsettled, 0], window.unsettled[activity.first_unsettled, 1]
        activity.first_unsettled = (activity.first_unsettled + 1) & (len(window.unsettled) - 1)
        activity.unsettled_count -= 1
        window.listed[slot_of(window, column, row)] = False
        if in_window(window, column, row) and rut_at(window, column, row).holder == NOBODY:
            repose = soil_at(soils, column * window.cell, row * window.cell).repose
            _level_with_neighbours(terrain, column, row, _STEEPEST * repose * window.cell)


@kernel(forceinline=True)
def _level_with_neighbours(terrain: RuttedSurface, column: int, row: int, steepest: float) -> None:
    """`steepest` is the most by which the ground may fall over one cell."""
    window = terrain.window
    node, base = rut_at(window, column, row), undisturbed_at(terrain, column, row)
    for way in range(8):
        next_column, next_row = column + _EAST[way], row + _NORTH[way]
        other = rut_at(window, next_column, next_row)
        added = (other.depth + other.others) - (node.depth + node.others)
        if other.holder != NOBODY or abs(added) < 0.05 * steepest:
            continue
        # Falls are counted in the direction in which moved soil has made the ground steeper.
        sign, limit = math.copysign(1.0, added), steepest * _SPACING[way]
        natural = sign * (base - undisturbed_at(terrain, next_column, next_row))
        fall = natural + abs(added)
        if fall > limit and in_window(window, next_column, next_row):
            thickness = 0.5 * (fall - max(_SETTLED * limit, natural))
            if sign > 0.0:
                _transfer(window, (column, row), (next_column, next_row), thickness)
            else:
                _transfer(window, (next_column, next_row), (column, row), thickness)


@kernel
def _transfer(window: RutWindow, high: tuple[int, int], low: tuple[int, int], thickness: float) -> None:
    """Soil that slides off a wheel's heap or into its pit is a part of that wheel's work."""
    owner = max(rut_at(window, high[0], high[1]).owner, rut_at(window, low[0], low[1]).owner)
    source = rut_to_change(window, high[0], high[1], owner)
    source.depth += thickness
    source.loose, source.mark = max(source.loose - thickness, 0.0), max(source.mark - thickness, 0.0)
    unsettle(window, high[0], high[1])
    add_soil(window, low[0], low[1], thickness, owner)
    target = rut_at(window, low[0], low[1])
    target.mark = max(target.mark - thickness, 0.0)
