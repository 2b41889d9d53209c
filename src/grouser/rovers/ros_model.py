"""What a model file says about its rover's place in ROS: its frames, its topics and its depth cameras."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from grouser.support.arrays import Floats

WORLD_FRAMES = ("world", "map", "odom", "earth")  # by convention, no rover carries these
COMMAND_TIMEOUT = 0.5  # simulated seconds, after which the wheels stop without a new twist

_TOPIC = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def is_topic(name: str) -> bool:
    """Whether ROS 2 accepts the name."""
    return len(name) <= 200 and bool(_TOPIC.fullmatch(name))


def info_topic(image_topic: str) -> str:
    """Where ROS looks for an image's calibration: beside it."""
    return f"{image_topic.rpartition('/')[0]}/camera_info"


@dataclass(frozen=True, eq=False)
class LinkFrame:
    """The frame F of a link of the file, which `link` of the description carries."""

    parent: str | None  # in the file's tree
    link: str
    X_BF: Floats  # with every joint at zero
    joint: str = ""  # the file's name for its joint to the parent


@dataclass(frozen=True)
class CommandTopic:
    """A topic on which a drive plug-in or a controller of the model listens."""

    topic: str
    kind: Literal["twist", "stamped_twist", "number", "array", "trajectory"]
    joints: tuple[str, ...] = ()  # in the order of an array's numbers
    mode: Literal["torque", "speed", "position"] = "position"
    timeout: float = COMMAND_TIMEOUT  # of a twist


@dataclass(frozen=True)
class DepthSensor:
    range: tuple[float, float]
    noise: float = 0.0  # m RMS
    points_frame: str = ""  # if not that of its pictures


@dataclass(frozen=True, eq=False)
class RosModel:
    """It is empty for a rover that has no model file."""

    #: By name, with each parent before its children.
    frames: dict[str, LinkFrame] = field(default_factory=dict)
    urdf: str = field(default="", repr=False)  # the expanded file, if it is a URDF in metres
    odom_frame: str = ""
    base_frame: str = ""  # the child of the odometry's messages
    has_odom_tf: bool = True  # false where the model leaves that transform to another node
    #: Pairs of a source and a topic. A source is "odom", "ground_truth" or "joint_states", or KIND/NAME of a sensor,
    #: where the kinds are "image", "image_info", "depth", "depth_info", "points" and "device".
    topics: tuple[tuple[str, str], ...] = ()
    commands: tuple[CommandTopic, ...] = ()
    camera_frames: dict[str, str] = field(default_factory=dict)
    depth_sensors: dict[str, DepthSensor] = field(default_factory=dict)  # by camera
    devices: dict[str, dict[str, Any]] = field(default_factory=dict)  # their tables, without the user's keys
