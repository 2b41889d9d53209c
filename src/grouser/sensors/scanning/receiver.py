"""From a sweep's echoes to its returns: the lidar's range, noise and dropouts."""

import math
from typing import NamedTuple

import numpy as np

from grouser.sensors.scanning.fans import Echoes, Pattern
from grouser.support.arrays import Array
from grouser.support.jit import kernel


class Receiver(NamedTuple):
    nearest: float
    farthest: float
    noise: float
    resolution: float
    grazing: float  # the sine of that angle
    fan_period: float


class Returns(NamedTuple):
    """float32, but for the rings. All except `ranges` have room for every ray."""

    ranges: Array  # [channel, sample]
    points: Array
    intensity: Array
    ring: Array
    time_offset: Array


def empty_returns(channels: int, samples: int) -> Returns:
    rays = channels * samples
    ranges, points = np.empty((channels, samples), "f4"), np.empty((rays, 3), "f4")
    return Returns(ranges, points, np.empty(rays, "f4"), np.empty(rays, "u2"), np.empty(rays, "f4"))


@kernel
def receive(echoes: Echoes, pattern: Pattern, receiver: Receiver, chances: Array, noise: Array, found: Returns) -> int:
    """Make returns of the echoes, in the order of firing, and count them.

    As in REP 117, a range is +∞ with nothing in reach, −∞ if something is too near, and NaN if its echo is lost.
    The chance of that loss grows from 0 at the receiver's grazing angle to 1 along the surface.
    """
    met = count = 0
    for fan in range(len(pattern.azimuths)):
        for channel in range(len(pattern.elevations)):
            distance, incidence = echoes.distance[fan, channel], echoes.incidence[fan, channel]
            found.ranges[channel, fan] = math.inf
            if distance >= receiver.farthest:
                continue
            met += 1
            distance += receiver.noise * noise[met - 1] if len(noise) else 0.0
            distance = round(distance / receiver.resolution) * receiver.resolution if receiver.resolution else distance
            if distance < receiver.nearest:
                found.ranges[channel, fan] = -math.inf
            elif incidence < chances[met - 1] * receiver.grazing:
                found.ranges[channel, fan] = math.nan
            elif distance <= receiver.farthest:
                level = distance * pattern.elevations[channel, 0]
                found.points[count, 0] = level * pattern.azimuths[fan, 0]
                found.points[count, 1] = level * pattern.azimuths[fan, 1]
                found.points[count, 2] = distance * pattern.elevations[channel, 1]
                found.ranges[channel, fan], found.ring[count] = distance, channel
                found.intensity[count] = incidence * echoes.albedo[fan, channel]
                found.time_offset[count] = (fan + 1 - len(pattern.azimuths)) * receiver.fan_period
                count += 1
    return count
