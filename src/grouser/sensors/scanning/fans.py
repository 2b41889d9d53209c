"""A sweep as a series of fans: the rays that leave together, in one plane. And those rays against convex solids."""

import math
from typing import NamedTuple

import numpy as np

from grouser.sensors.rays import meet_solid
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, combine, cross, dot, length, store, subtract, unit, vector

#: In the world. The ray at an elevation e goes along `ahead` cos e + `up` sin e.
FAN = record_type(origin=("f8", 3), ahead=("f8", 3), up=("f8", 3))
_SECTOR = 32  # fans for which a solid is passed over in one test


class Pattern(NamedTuple):
    """The cosine and the sine of each angle, in the sensor's frame."""

    azimuths: Floats  # [fan, 2]
    elevations: Floats  # [channel, 2]


class Echoes(NamedTuple):
    """[fan, channel]: the nearest thing that each ray has met so far."""

    distance: Floats
    incidence: Array  # float32: the cosine between the ray and the surface's normal
    albedo: Array  # float32


@kernel
def aim_fans(poses: Floats, azimuths: Floats, fans: Records) -> None:
    """`poses` are the sensor's X_WD at even times through the sweep. The last fan leaves at the last of them."""
    for index in range(len(fans)):
        place = (index + 1) / len(fans) * (len(poses) - 1)
        first = max(min(int(place), len(poses) - 2), 0)
        before, after, share = poses[first], poses[min(first + 1, len(poses) - 1)], place - first
        x, y = _between(before, after, share, 0), _between(before, after, share, 1)
        store(fans[index].ahead, unit(combine(azimuths[index, 0], x, azimuths[index, 1], y)))
        store(fans[index].up, unit(_between(before, after, share, 2)))
        store(fans[index].origin, _between(before, after, share, 3))


@kernel(forceinline=True)
def _between(before: Floats, after: Floats, share: float, column: int) -> Vector:
    first = before[0, column], before[1, column], before[2, column]
    return combine(1 - share, first, share, (after[0, column], after[1, column], after[2, column]))


@kernel
def scan_solids(
    fans: Records, elevations: Floats, solids: Records, planes: Floats, albedos: Floats, echoes: Echoes
) -> None:
    for start in range(0, len(fans), _SECTOR):
        end = min(start + _SECTOR, len(fans))
        middle, shift, turn = fans[(start + end) // 2], 0.0, 0.0
        origin, ahead, up = vector(middle.origin), vector(middle.ahead), vector(middle.up)
        for fan in fans[start:end]:
            shift = max(shift, length(subtract(vector(fan.origin), origin)))
            turn = max(turn, length(subtract(vector(fan.ahead), ahead)) + length(subtract(vector(fan.up), up)))
        for index in range(len(solids)):
            offset = subtract(vector(solids[index].position), origin)
            margin = solids[index].reach + shift + turn * length(offset)
            if not (abs(dot(offset, cross(ahead, up))) < margin < math.inf and dot(offset, ahead) > -margin):
                continue
            for fan in range(start, end):
                _scan_solid(fans[fan], np.uint64(fan), elevations, solids[index], planes, albedos[index], echoes)


@kernel(forceinline=True)
def _scan_solid(
    fan: Record, row: np.uint64, elevations: Floats, solid: Record, planes: Floats, albedo: float, echoes: Echoes
) -> None:
    origin, ahead, up = vector(fan.origin), vector(fan.ahead), vector(fan.up)
    offset = subtract(vector(solid.position), origin)
    squared = solid.reach**2 - dot(offset, cross(ahead, up)) ** 2
    if squared <= 0.0:
        return
    # The fan's plane cuts the solid's bounding sphere in a circle.
    u, v, radius = dot(offset, ahead), dot(offset, up), math.sqrt(squared)
    for channel in range(np.uint64(len(elevations))):
        cos, sin = elevations[channel, 0], elevations[channel, 1]
        if abs(u * sin - v * cos) < radius and -radius < u * cos + v * sin < echoes.distance[row, channel] + radius:
            distance, incidence = meet_solid(solid, planes, origin, combine(cos, ahead, sin, up))
            if distance < echoes.distance[row, channel]:
                echoes.distance[row, channel], echoes.incidence[row, channel] = distance, incidence
                echoes.albedo[row, channel] = albedo
