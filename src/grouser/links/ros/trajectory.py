"""A `trajectory_msgs/JointTrajectory` as positions over time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grouser.support.errors import InputError, unknown_name

_LATEST_START = 3600.0  # s from now. A later stamp is of the wall clock, and means now.
_LARGEST = 1e9


class Trajectory:
    """Lines between the points, or cubics where all have velocities, as joint_trajectory_controller has them.

    `start` holds the present position of each joint that may be named.
    """

    def __init__(self, message: Any, now: float, start: Mapping[str, float]) -> None:
        self._joints, points = list(message.joint_names), message.points
        for joint in self._joints:
            if joint not in start:
                raise InputError(unknown_name("joint", joint, start))
        if any(len(point.positions) != len(self._joints) for point in points):
            raise InputError(f"each point needs {len(self._joints)} positions, one for each name")
        stamp = _seconds(message.header.stamp)
        times = np.array([_seconds(point.time_from_start) for point in points])
        times += stamp if 0 < stamp < now + _LATEST_START else now
        if (np.diff(times) <= 0).any():
            raise InputError("time_from_start must rise from point to point")
        self._is_cubic = all(len(point.velocities) == len(self._joints) for point in points)
        rest = np.zeros(len(self._joints))
        knots = np.array([(point.positions, point.velocities if self._is_cubic else rest) for point in points])
        if not (abs(knots) < _LARGEST).all():
            raise InputError("its positions and velocities must be finite numbers")
        if times[0] > now:
            times, knots = np.array([now, *times]), np.array([([start[one] for one in self._joints], rest), *knots])
        self._times, self._knots, self.end = times, knots, float(times[-1])

    def at(self, time: float) -> dict[str, float]:
        index = max(int(np.searchsorted(self._times, time, "right")), 1)
        if index == len(self._times):
            return dict(zip(self._joints, self._knots[-1, 0].tolist(), strict=True))
        (first, leaving), (last, arriving) = self._knots[index - 1 : index + 1]
        span = self._times[index] - self._times[index - 1]
        s = (time - self._times[index - 1]) / span
        positions = first + s * (last - first)
        if self._is_cubic:
            positions += (
                s * (1 - s) * ((1 - s) * (span * leaving - last + first) - s * (span * arriving - last + first))
            )
        return dict(zip(self._joints, positions.tolist(), strict=True))


def _seconds(time: Any) -> float:
    return float(time.sec + time.nanosec / 1e9)
