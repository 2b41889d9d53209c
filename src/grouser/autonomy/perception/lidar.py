"""A rover's lidars as the pilot uses them: each reading becomes a sweep of points in the chassis frame."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grouser.interface.messages import Reading
from grouser.interface.rover import Rover
from grouser.rovers.kinematics import moved
from grouser.rovers.solids import rigid
from grouser.support.arrays import Array, Floats

FIELDS = ("points", "ring", "time_offset")  # that a reading must have
_ROS_TYPES = ("sensor_msgs/msg/LaserScan", "sensor_msgs/msg/PointCloud2")
_RATE = 10.0  # sweeps a second, where the device's table does not say
_MOST_POINTS = 40_000  # of one sweep; more are thinned evenly
_POSE_PERIOD, _MOST_POSES = 0.05, 20  # s between the poses that de-skew a sweep
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples thin the points without favouring any ring


class Lidar(NamedTuple):
    """What the rover declares about one."""

    name: str
    link: str
    X_BD: Floats  # with every joint at zero
    period: float
    noise: float  # m RMS along the ray


@dataclass(frozen=True, eq=False)
class Sweep:
    """Positions are in the chassis frame as it lay at `time`."""

    time: float
    eye: Floats
    points: Array  # [point, xyz]
    spacing: float  # rad between neighbouring rays; a quarter turn for a lidar with one ring
    noise: float


def lidars_of(rover: Rover) -> list[Lidar]:
    """The devices that publish a scan or a cloud."""
    origins, lidars = {link.name: link.origin for link in rover.description.links}, []
    for info in rover.backend.briefing.streams.values():
        if info.ros_type in _ROS_TYPES and info.link in origins and info.X_LD is not None:
            table = rover.description.devices.get(info.device, {})
            X_BD = rigid(np.eye(3), np.array(origins[info.link])) @ info.X_LD
            period, noise = 1 / float(table.get("rate", _RATE)), float(table.get("noise", 0.0))
            lidars.append(Lidar(info.device, info.link, X_BD, period, noise))
    return lidars


def sweep_of(reading: Reading, X_BD: Floats, pose_at: Callable[[float], Floats], reach: float, noise: float) -> Sweep:
    """The returns within a reach. `pose_at` gives X_WB, with which the rover's motion during the sweep is undone."""
    points, rings, offsets = (np.asarray(reading.fields[name]) for name in FIELDS)
    spacing = ray_spacing(points, rings)
    near = np.flatnonzero(np.einsum("ij,ij->i", points, points) < reach**2)
    if len(near) > _MOST_POINTS:
        near = near[np.arange(len(near)) * _GOLDEN % 1 < _MOST_POINTS / len(near)]
    points = deskewed(moved(X_BD, points[near]), offsets[near], lambda offset: pose_at(reading.time + offset))
    return Sweep(reading.time, X_BD[:3, 3].copy(), points.astype(np.float32), spacing, noise)


def deskewed(points: Floats, offsets: Array, pose_at: Callable[[float], Floats]) -> Floats:
    """Points that were each measured `offsets` ≤ 0 seconds from now, in the present frame."""
    if (duration := -float(offsets.min(initial=0.0))) <= 0:
        return points
    count, X_BW = min(math.ceil(duration / _POSE_PERIOD), _MOST_POSES), np.linalg.inv(pose_at(0.0))
    poses = [X_BW @ pose_at(-duration * index / count) for index in range(count + 1)]
    steps, result = np.maximum(-offsets, 0) * (count / duration), np.empty_like(points)
    spans = np.minimum(steps.astype(int), count - 1)
    for index in range(count):
        inside = spans == index
        later, earlier = (moved(X, points[inside]) for X in poses[index : index + 2])
        result[inside] = later + (steps[inside, None] - index) * (earlier - later)
    return result


def ray_spacing(points: Array, rings: Array) -> float:
    """The wider of the angles between two rings and between two rays of a ring, from points in the sensor's frame."""
    numbers, firsts, counts = np.unique(rings, return_index=True, return_counts=True)
    if len(numbers) < 2 or counts.max() < 2:
        return math.pi / 2
    x, y, z = points[firsts].T
    between = np.abs(np.diff(np.arctan2(z, np.hypot(x, y))) / np.diff(numbers.astype(int)))
    x, y, _ = points[rings == numbers[counts.argmax()]].T
    return float(max(np.median(between), np.median(np.abs(np.diff(np.arctan2(y, x))))))
