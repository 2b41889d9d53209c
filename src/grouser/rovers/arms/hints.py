"""What the names in a model say about a chain of joints. Geometry decides where they say nothing."""

import re
from collections.abc import Iterable

_ARM = {"arm", "manipulator", "manip", "shoulder", "elbow", "wrist", "forearm", "upperarm", "gripper", "effector"}
_OTHER = {"mast", "antenna", "hga", "dish", "solar", "panel", "wing", "lid", "door", "hatch", "cover", "ramp"}
_OTHER |= {"leg", "hip", "knee", "thigh", "foot", "outrigger", "flipper", "rocker", "bogie", "suspension"}
_SENSOR = {"camera", "cam", "lidar", "laser", "realsense", "kinect", "lamp"}
_POINTING = {"pan", "tilt", "ptu", "gimbal", "head", "neck"} | _SENSOR
_TOOL = {"tool", "tcp", "ee", "eef", "effector", "endeffector", "flange", "tip", "tooltip", "grasp"}


def words(name: str) -> set[str]:
    """The words of a name, in lower case: "LeftArm_link2" has left, arm and link."""
    return {word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def arm_votes(names: Iterable[str], rover: str = "") -> int:
    """How many more of the names are an arm's than something else's. Words of the name `rover` do not count.

    An "antenna_arm" is no arm, and a "shoulder_pan" is a part of one.
    """
    ranked = ((_OTHER, -1), (_ARM, 1), (_POINTING, -1))
    return sum(next((vote for known, vote in ranked if known & (words(name) - words(rover))), 0) for name in names)


def is_sensor_name(name: str) -> bool:
    return bool(words(name) & _SENSOR)


def is_tool_name(name: str) -> bool:
    """Whether it is a usual name for a tool frame, such as tool0, ee_link or tcp."""
    return bool(words(name) & _TOOL) and not words(name) & (_SENSOR | {"finger", "optical"})
