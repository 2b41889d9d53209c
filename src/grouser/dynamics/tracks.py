"""What a wheel does to the ground: it compacts the soil that it sinks into, and moves the rest along its sliding.

A rolling wheel compacts the soil, leaves its grousers' marks and sheds its bow wave into two berms. A spinning wheel
digs a pit and throws the soil behind it and to the sides. A skidding wheel ploughs a trench and pushes a heap. A
wheel's own pit and heaps act on it through its contact model (`soft.py`), so that its forces do not depend on the size
of a cell. It meets other wheels' tracks, and its own earlier ones, as ground.
"""

import math
from typing import NamedTuple

from grouser.dynamics.patches import Rim
from grouser.dynamics.slumping import heap_along, unsettle
from grouser.dynamics.stress import Law, WheelMotion
from grouser.support.arrays import Record
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, clamp, store, subtract, vector
from grouser.world.terrain.rut_window import (
    NOBODY,
    RuttedSurface,
    RutWindow,
    claim,
    empty_claim,
    in_window,
    rut_at,
    rut_to_change,
    undisturbed_at,
    widen_claim,
)

_FELT = 0.55  # radii ahead of its deepest point and behind it, within which a wheel feels the ground
_HEAP_REACH = 4.0  # radii from the hub, within which the soil ahead of a wheel is still its own heap
_HEAP_SPREAD = 2.5  # depths of its pit, by which the soil that it has dug lies round it
_DEEPER = 0.08  # of a cell: a wheel that has sunk so much farther works the soil again, though it has not moved on

#: Fields of a wheel.
TRACK_FIELDS = {
    "in_soil": "?",
    # As things were when it last worked the soil, and how far from the hub it touched, behind and ahead.
    "worked_at": ("f8", 3),
    "worked_heading": ("f8", 3),
    "worked_depth": "f8",
    "extent": ("f8", 2),
    # Since then: its turn, and how far its contact has slid backward, forward, to the right and to the left.
    "turned": "f8",
    "slid": ("f8", 4),
    "mark_phase": "f8",
}


class Imprint(NamedTuple):
    """The hollow that a wheel leaves is its round rim, raised by `rise`. At its deepest, it is `pit` + `compaction`."""

    point: Vector  # the rim's deepest
    rise: float  # the wheel's flattening and the soil's rebound
    pit: float
    compaction: float
    preload: float
    spilt: float  # the share of the soil moved along the track that goes to its sides
    lean: float


class _Marks(NamedTuple):
    height: float
    wavenumber: float  # along the wheel's forward direction


@kernel(forceinline=True)
def note_sliding(terrain: RuttedSurface, wheel: Record, rim: Rim, law: Law, motion: WheelMotion, step: float) -> bool:
    """Add a step's sliding. Returns whether the wheel has moved, turned or sunk enough to work the soil again."""
    slide, cell = motion.forward - law.shear_radius * motion.spin, terrain.window.cell
    wheel.slid[int(slide > 0.0)] += step * abs(slide)
    wheel.slid[2 + int(motion.sideways > 0.0)] += step * abs(motion.sideways)
    moved, turned = subtract(rim.hub, vector(wheel.worked_at)), subtract(rim.forward, vector(wheel.worked_heading))
    swept = moved[0] ** 2 + moved[1] ** 2 + (2 * rim.radius) ** 2 * (turned[0] ** 2 + turned[1] ** 2)
    wheel.worked_depth = min(wheel.worked_depth, law.depth)
    if swept > cell * cell or law.depth > wheel.worked_depth + _DEEPER * cell or not wheel.in_soil:
        wheel.worked_depth = law.depth
        return True
    return False


@kernel
def work_soil(terrain: RuttedSurface, wheel: Record, soil: Record, rim: Rim, imprint: Imprint) -> None:
    """Take from the lattice what the wheel has swept since it last did so, and heap up what was not compacted."""
    if rim.down[2] > -0.2:  # the wheel lies on its side
        return
    travel = subtract(rim.hub, vector(wheel.worked_at)) if wheel.in_soil else (0.0, 0.0, 0.0)
    advance = clamp(travel[0] * rim.forward[0] + travel[1] * rim.forward[1], -rim.radius, rim.radius)
    displaced = _carve(terrain, wheel, soil, rim, imprint, advance, _next_marks(wheel, advance, imprint.lean))
    if displaced > 0.0:
        _heap_up(terrain.window, wheel, rim, imprint, displaced)
    _release(terrain.window, wheel, rim, imprint, travel)
    store(wheel.worked_at, rim.hub)
    store(wheel.worked_heading, rim.forward)
    wheel.in_soil = True
    wheel.slid[0] = wheel.slid[1] = wheel.slid[2] = wheel.slid[3] = 0.0


@kernel(forceinline=True)
def _next_marks(wheel: Record, advance: float, lean: float) -> _Marks:
    """The grousers' marks are as far apart as the wheel travels while it turns from one grouser to the next."""
    turned, wheel.turned = abs(wheel.turned), 0.0
    if wheel.grouser_count == 0 or abs(lean) < 1.0 or advance == 0.0:
        return _Marks(0.0, 0.0)
    # At high slip the marks run into each other, and are given up before they are too fine to draw.
    crowding = min(turned * wheel.radius / abs(advance), 3.0)
    wavenumber = crowding * wheel.grouser_count / wheel.radius
    wheel.mark_phase = (wheel.mark_phase + wavenumber * advance) % (2 * math.pi)
    height = 0.5 * min(wheel.grouser_height, 0.15 * wheel.radius) * min(1.0, 1.5 - 0.5 * crowding, 10.0 * crowding)
    return _Marks(height, wavenumber)


@kernel(forceinline=True)
def _carve(
    terrain: RuttedSurface, wheel: Record, soil: Record, rim: Rim, imprint: Imprint, advance: float, marks: _Marks
) -> float:
    """Lower the nodes under the rim to it. Returns the volume of soil that has been displaced."""
    window, cell, owner, radius = terrain.window, terrain.window.cell, rim.feel.owner, rim.radius
    ahead_x, ahead_y, half_width = rim.forward[0], rim.forward[1], 0.5 * rim.width + cell
    level, sideways = ahead_x * rim.axle[1] - ahead_y * rim.axle[0], ahead_x * rim.down[1] - ahead_y * rim.down[0]
    length, breadth = radius + abs(advance), half_width + radius * abs(sideways)
    reach_x, reach_y = abs(ahead_x) * length + abs(ahead_y) * breadth, abs(ahead_y) * length + abs(ahead_x) * breadth
    box = window.claims[owner]
    west, east = math.ceil((rim.hub[0] - reach_x) / cell), math.floor((rim.hub[0] + reach_x) / cell)
    south, north = math.ceil((rim.hub[1] - reach_y) / cell), math.floor((rim.hub[1] + reach_y) / cell)
    compacting = imprint.compaction / (imprint.compaction + imprint.pit + 1e-12)
    most_compacted = (1.0 - soil.rebound) * imprint.preload
    displaced, rear, front = 0.0, radius, -radius
    for row in range(min(south, box[1]), max(north, box[3]) + 1):
        for column in range(min(west, box[0]), max(east, box[2]) + 1):
            x, y = column * cell - rim.hub[0], row * cell - rim.hub[1]
            along = x * ahead_x + y * ahead_y
            # The rim has been everywhere between where it was and where it is.
            nearest = along - clamp(along, min(-advance, 0.0), max(-advance, 0.0))
            drop = math.sqrt(max(radius * radius - nearest * nearest, 0.0))
            across = (y * ahead_x - x * ahead_y - drop * sideways) / level
            # A node at the wheel's edge is lowered by the share of its cell that the wheel covers.
            cover = min((half_width - abs(across)) / cell, 1.0)
            node, touches = rut_at(window, column, row), False
            if cover > 0.0 and drop > 0.0 and in_window(window, column, row):
                bottom = _rim_height(rim, imprint, along - nearest, drop, across)
                wanted = undisturbed_at(terrain, column, row) - node.others - bottom
                found = node.found_depth if node.owner == owner else node.depth
                lowered = min(wanted, found + cover * (wanted - found)) - node.depth
                touches = lowered > -0.02 * cell
            if not touches:
                if node.holder == owner:
                    node.holder = NOBODY
                    unsettle(window, column, row)
                continue
            if node.owner != owner:
                claim(window, column, row, owner)
            node = rut_to_change(window, column, row, owner)
            node.holder, rear, front = owner, min(rear, along), max(front, along)
            if lowered > 0.0:
                compacted = clamp(cover * most_compacted - node.compacted, 0.0, compacting * lowered)
                node.depth, node.compacted = node.depth + lowered, node.compacted + compacted
                node.loose, node.preload = max(node.loose - lowered, 0.0), max(node.preload, cover * imprint.preload)
                displaced += lowered - compacted
            if cover > 0.5:
                node.mark, node.phase = cover * marks.height, wheel.mark_phase + marks.wavenumber * along
                node.wave_x, node.wave_y = marks.wavenumber * ahead_x, marks.wavenumber * ahead_y
    wheel.extent[0], wheel.extent[1] = (rear, front) if rear <= front else (0.0, 0.0)
    return displaced * cell * cell


@kernel(forceinline=True)
def _rim_height(rim: Rim, imprint: Imprint, back: float, drop: float, across: float) -> float:
    """Of the imprint at a point `drop` below the axle, when the hub was `back` along its way over the ground."""
    to_point = subtract(imprint.point, rim.hub)
    climb = (to_point[0] * rim.forward[0] + to_point[1] * rim.forward[1]) / max(-to_point[2], 0.5 * rim.radius)
    height = rim.hub[2] + back * climb + drop * rim.down[2] + across * rim.axle[2]
    return height + imprint.rise * math.sqrt(1.0 + climb * climb)


@kernel(forceinline=True)
def _heap_up(window: RutWindow, wheel: Record, rim: Rim, imprint: Imprint, volume: float) -> None:
    """Each of the contact's four edges gets a share that follows the area which it has swept."""
    cell, (x, y, _), (ahead_x, ahead_y, _) = window.cell, rim.hub, rim.forward
    # The extent jumps by whole cells, which would ripple the track. So it counts only where it passes the chord.
    deepest = (imprint.point[0] - x) * ahead_x + (imprint.point[1] - y) * ahead_y
    half_chord = min(math.sqrt(2.0 * rim.radius * (imprint.pit + imprint.compaction)) + cell, rim.radius)
    rear, front = min(wheel.extent[0], deepest - half_chord), max(wheel.extent[1], deepest + half_chord)
    half_width = 0.5 * (rim.width + cell)
    length, middle = front - rear + cell, 0.5 * (front + rear)
    ends = (1.0 - imprint.spilt) * rim.width
    spilt = 0.5 * imprint.spilt * rim.width * (wheel.slid[0] + wheel.slid[1]) + 1e-12
    swept = ends * (wheel.slid[0] + wheel.slid[1]) + length * (wheel.slid[2] + wheel.slid[3]) + 2 * spilt
    for edge in range(4):
        sign = 2.0 * (edge & 1) - 1.0
        if edge < 2:
            share, along, across = ends * wheel.slid[edge], (front if edge else rear) + sign * cell, 0.0
            half = -ahead_y * half_width, ahead_x * half_width
        else:
            share, along, across = length * wheel.slid[edge] + spilt, middle, sign * (half_width + 1.5 * cell)
            half = 0.5 * length * ahead_x, 0.5 * length * ahead_y
        if share > 0.0:
            place = x + along * ahead_x - across * ahead_y, y + along * ahead_y + across * ahead_x
            heap_along(window, place, half, volume * share / swept, rim.feel.owner)


@kernel(forceinline=True)
def _release(window: RutWindow, wheel: Record, rim: Rim, imprint: Imprint, travel: Vector) -> None:
    """Give up the nodes that the wheel no longer feels, unless they are in the heaps round it."""
    cell, owner, (ahead_x, ahead_y, _), point = window.cell, rim.feel.owner, rim.forward, imprint.point
    margin = 1.5 * cell + _HEAP_SPREAD * imprint.pit
    middle = (point[0] - rim.hub[0]) * ahead_x + (point[1] - rim.hub[1]) * ahead_y
    beside = (point[1] - rim.hub[1]) * ahead_x - (point[0] - rim.hub[0]) * ahead_y
    rear = min(middle - _FELT * rim.radius, wheel.extent[0]) - margin
    front = max(middle + _FELT * rim.radius, wheel.extent[1]) + margin
    west, south, east, north = window.claims[owner]
    empty_claim(window, owner)
    for row in range(south, north + 1):
        for column in range(west, east + 1):
            node = rut_at(window, column, row)
            if node.owner != owner:
                continue
            x, y = column * cell - rim.hub[0], row * cell - rim.hub[1]
            along, across = x * ahead_x + y * ahead_y, y * ahead_x - x * ahead_y - beside
            felt = rear <= along <= front and abs(across) <= 0.5 * rim.width + margin
            ahead = x * travel[0] + y * travel[1] > 0.0 and x * x + y * y < (_HEAP_REACH * rim.radius) ** 2
            if felt or ahead or node.holder == owner:
                widen_claim(window, column, row, owner)
            else:
                _disown(node)


@kernel(forceinline=True)
def _disown(node: Record) -> None:
    node.owner, node.found_depth, node.found_preload, node.found_loose = NOBODY, 0.0, 0.0, 0.0


@kernel
def leave_soil(window: RutWindow, wheel: Record, owner: int) -> None:
    """A wheel that has lifted off holds no soil up, and will meet the ground as it truly is."""
    west, south, east, north = window.claims[owner]
    empty_claim(window, owner)
    wheel.in_soil = False
    for row in range(south, north + 1):
        for column in range(west, east + 1):
            node = rut_at(window, column, row)
            if node.holder == owner:
                node.holder = NOBODY
                unsettle(window, column, row)
            if node.owner == owner:
                _disown(node)
