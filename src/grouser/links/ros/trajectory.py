"""Reads a `trajectory_msgs/JointTrajectory`."""

from collections.abc import Collection, Mapping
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


def only_joints(keys: dict[str, Any], joints: Collection[str]) -> dict[str, Any]:
    """The keys of a trajectory, without the columns of other joints."""
    kept = [index for index, joint in enumerate(keys["joints"]) if joint in joints]
    tables = {key: keys[key] and [[row[i] for i in kept] for row in keys[key]] for key in ("positions", "velocities")}
    return keys | tables | {"joints": [keys["joints"][index] for index in kept]}


def read_trajectory(message: Any, now: float, start: Mapping[str, float]) -> JointTrajectory:
    keys = trajectory_keys(message, now)
    return JointTrajectory(**keys | {"times": [now + time for time in keys["times"]]}, now=now, start=start)


def _seconds(time: Any) -> float:
    return float(time.sec + time.nanosec / 1e9)
