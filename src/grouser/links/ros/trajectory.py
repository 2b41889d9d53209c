"""Reads a `trajectory_msgs/JointTrajectory`."""

from collections.abc import Mapping
from typing import Any

from grouser.interface.trajectory import JointTrajectory

_LATEST_START = 3600.0  # s from now. A later stamp is of the wall clock, and means now.


def trajectory_keys(message: Any, now: float) -> dict[str, Any]:
    """Its joints, its times from now, its positions, and its velocities if every point has them."""
    joints, points, stamp = list(message.joint_names), message.points, _seconds(message.header.stamp)
    delay = stamp - now if 0 < stamp < now + _LATEST_START else 0.0
    is_cubic = all(len(point.velocities) == len(joints) for point in points)
    return {
        "joints": joints,
        "times": [delay + _seconds(point.time_from_start) for point in points],
        "positions": [list(point.positions) for point in points],
        "velocities": [list(point.velocities) for point in points] if is_cubic else None,
    }


def read_trajectory(message: Any, now: float, start: Mapping[str, float]) -> JointTrajectory:
    keys = trajectory_keys(message, now)
    return JointTrajectory(**keys | {"times": [now + time for time in keys["times"]]}, now=now, start=start)


def _seconds(time: Any) -> float:
    return float(time.sec + time.nanosec / 1e9)
