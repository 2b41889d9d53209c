"""Topics and frames, named as REP 103 and 105 have them."""

import re
from collections.abc import Collection

from grouser.interface.messages import Briefing, StreamInfo
from grouser.links.ros.readings import ros_type_of
from grouser.links.ros.types import MOTOR_STATES

MAP, ODOM, BASE_LINK = "map", "odom", "base_link"

_TOPICS = {
    "/imu": "sensor_msgs/msg/Imu",
    "/joint_states": "sensor_msgs/msg/JointState",
    "/motor_states": MOTOR_STATES,
    "/odom": "nav_msgs/msg/Odometry",
    "/ground_truth": "nav_msgs/msg/Odometry",
    "/tf": "tf2_msgs/msg/TFMessage",
    "/tf_static": "tf2_msgs/msg/TFMessage",
}
_RECORDED = {"ImuReading": ["/imu"], "JointReading": ["/joint_states", "/motor_states"]}


class Names:
    """Every topic but the clock is under the rover's `prefix`."""

    def __init__(self, briefing: Briefing, prefix: str = "") -> None:
        self.prefix = prefix
        chassis, *links = (link.name for link in briefing.description.links)
        frames, tokens = {MAP, ODOM, BASE_LINK}, set[str]()
        #: The frame of each link.
        self.links = {chassis: BASE_LINK} | {link: _claim(link, frames) for link in links}
        self._cameras = {camera: _claim(ros_token(camera), tokens) for camera in briefing.calibrations}
        self.optical = {camera: _claim(f"{token}_optical_frame", frames) for camera, token in self._cameras.items()}
        #: The frame in each camera's messages. A pair has its left camera's, since the right one's P holds the offset.
        self.image_frames = {name: self.optical[one.right_of or name] for name, one in briefing.calibrations.items()}
        #: The type of each topic that the rover publishes.
        self.topics = {"/clock": "rosgraph_msgs/msg/Clock"} | {prefix + topic: kind for topic, kind in _TOPICS.items()}
        for camera in self._cameras:
            self.topics[self.image(camera)] = "sensor_msgs/msg/Image"
            self.topics[self.camera_info(camera)] = "sensor_msgs/msg/CameraInfo"
        own, tokens = [info for info in briefing.streams.values() if info.message == "Reading"], set()
        self._devices = {info.device: _claim(ros_token(info.device), tokens) for info in own}
        #: The frame of each device of the user's own.
        self.device_frames = {device: _claim(token, frames) for device, token in self._devices.items()}
        #: The topics that only a recording has.
        self.recorded_only = {f"{prefix}/motor_states", *(self.recorded(info)[0] for info in own)}
        for info in own:
            self.topics |= {self.device(info.device): ros_type_of(info), self.recorded(info)[0]: "std_msgs/msg/String"}

    def device(self, name: str) -> str:
        return f"{self.prefix}/devices/{self._devices[name]}"

    def recorded(self, stream: StreamInfo) -> list[str]:
        """The topics from which a stream's messages can be made again."""
        if stream.message == "Frame":
            return [self.image(stream.device)]
        if stream.message == "Reading":
            return [f"{self.device(stream.device)}/reading"]
        return [self.prefix + topic for topic in _RECORDED[stream.message]]

    def image(self, camera: str) -> str:
        return f"{self.prefix}/camera/{self._cameras[camera]}/image_raw"

    def camera_info(self, camera: str) -> str:
        return f"{self.prefix}/camera/{self._cameras[camera]}/camera_info"


def namespaces(rovers: Collection[str]) -> dict[str, str]:
    """The prefix of each rover's topics, which is empty for a rover that is alone."""
    taken: set[str] = set()
    return {name: f"/{_claim(ros_token(name), taken)}" if len(rovers) > 1 else "" for name in rovers}


def ros_token(name: str) -> str:
    """A part of a topic's name has letters, digits and single underscores, and starts with a letter."""
    token = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return token if token[:1].isalpha() else f"x{token}"


def _claim(name: str, taken: set[str]) -> str:
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name}_{number}"
    taken.add(unique)
    return unique
