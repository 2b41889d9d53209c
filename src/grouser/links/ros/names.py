"""A rover's topics: Grouser's own, and the further names that its model and its user give them."""

from collections.abc import Collection, Iterator, Mapping

from grouser.interface.messages import Briefing, StreamInfo
from grouser.links.ros.frames import Frames
from grouser.links.ros.readings import ros_type_of
from grouser.links.ros.settings import RosSettings
from grouser.links.ros.tokens import claim, ros_token
from grouser.links.ros.types import MOTOR_STATES
from grouser.rovers.ros_model import info_topic, is_topic
from grouser.support.errors import InputError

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
_INPUTS = ("/cmd_vel", "/cmd_vel_stamped", "/joint_commands", "/step", "/clock")
ARM_INPUTS = {
    "joint_trajectory": "trajectory_msgs/msg/JointTrajectory",
    "target_pose": "geometry_msgs/msg/PoseStamped",
    "grip": "std_msgs/msg/Float64",
}


class Names:
    """Every topic but the clock is under the rover's `prefix`. `depth_cameras` gives each depth stream's camera.

    A `recording` holds each message once, under Grouser's own name, and no points, which follow from the depth.
    """

    def __init__(
        self,
        briefing: Briefing,
        prefix: str = "",
        settings: RosSettings | None = None,
        depth_cameras: Mapping[str, str] | None = None,
        recording: bool = False,
    ) -> None:
        self.prefix, self.settings, self._depth_cameras = prefix, settings or RosSettings(), depth_cameras or {}
        self.tf_parts = self.settings.tf_parts(briefing.description)
        own = [one for one in briefing.streams.values() if one.message == "Reading"]
        cameras, devices = set[str](), set[str]()
        self._cameras = {camera: claim(ros_token(camera), cameras) for camera in briefing.calibrations}
        self._devices = {info.device: claim(ros_token(info.device), devices) for info in own}
        self.frames = Frames(briefing, self.settings, self._cameras, self._devices, self._depth_cameras)
        #: The type of each topic that the rover publishes.
        self.topics = {"/clock": "rosgraph_msgs/msg/Clock"} | {prefix + topic: kind for topic, kind in _TOPICS.items()}
        if "links" in self.tf_parts:
            self.topics[f"{prefix}/robot_description"] = "std_msgs/msg/String"
        for camera in self._cameras:
            self.topics[self.image(camera)] = "sensor_msgs/msg/Image"
            self.topics[self.camera_info(camera)] = "sensor_msgs/msg/CameraInfo"
            if camera in self._depth_cameras and not recording:
                self.topics[self.points(camera)] = "sensor_msgs/msg/PointCloud2"
        arms = set[str]()
        #: What each arm's topics begin with, after the prefix.
        self.arms = {name: f"/arms/{claim(ros_token(name), arms)}" for name in briefing.description.arms}
        if not recording:
            self.topics |= {f"{prefix}{arm}/status": "std_msgs/msg/String" for arm in self.arms.values()}
        #: The topics that only a recording has.
        self.recorded_only = {f"{prefix}/motor_states", *(self.recorded(info)[0] for info in own)}
        for info in own:
            self.topics |= {self.device(info.device): ros_type_of(info), self.recorded(info)[0]: "std_msgs/msg/String"}
        #: For each of Grouser's own topics, those on which its messages go out.
        self.routes = {topic: [topic] for topic in self.topics}
        #: What a user of ROS should be told.
        self.notes: list[str] = []
        if not recording:
            self._add_further_topics(briefing)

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

    def points(self, camera: str) -> str:
        return f"{self.prefix}/camera/{self._cameras[camera]}/points"

    def _add_further_topics(self, briefing: Briefing) -> None:
        """Each topic has one source. A sensor takes one of Grouser's own only if the user chose it or its frames."""
        rover, is_model = briefing.description, self.settings.frames == "model"
        inputs = {self.prefix + topic for topic in (*_INPUTS, *(one.topic for one in rover.ros.commands))}
        inputs |= {f"{self.prefix}{arm}/{topic}" for arm in self.arms.values() for topic in ARM_INPUTS}
        replaceable = {
            f"{self.prefix}/imu",
            *(topic for topic in self.topics if topic.startswith(f"{self.prefix}/camera/")),
        }
        for source, name, is_users in (*self._users_topics(briefing), *self._models_topics(briefing)):
            topic = f"{self.prefix}/{name.lstrip('/')}"
            if topic in self.routes[source]:
                continue
            can_replace = topic in replaceable and (is_users or is_model)
            if topic not in self.topics and topic not in inputs:
                self.topics[topic] = self.topics[source]
            elif can_replace and self.topics[topic] == self.topics[source]:
                replaceable.remove(topic)
                self.routes[topic].remove(topic)
            else:
                could_replace = topic in replaceable and not is_model
                fix = '; with ros.frames = "model", the model\'s sensor takes it' if could_replace else ""
                self.notes.append(f"{source[1:]} is not published on {topic[1:]} too, which has another use{fix}")
                continue
            self.routes[source].append(topic)
        if rover.ros.urdf and not is_model and "links" in self.tf_parts:
            self.notes.append('robot_description is the model\'s file; set ros.frames = "model" for tf to match it')

    def _users_topics(self, briefing: Briefing) -> Iterator[tuple[str, str, bool]]:
        """Each of Grouser's topics with a further name, and whether that is the user's choice."""
        rover = briefing.description
        for name, camera in rover.cameras.items():
            if topic := _checked(camera.topic, f"cameras.{name}.topic"):
                yield from ((self.image(name), topic, True), (self.camera_info(name), info_topic(topic), True))
        for info in briefing.streams.values():
            if topic := _checked(info.topic, f"devices.{info.device}.topic"):
                yield self.device(info.device), topic, topic != rover.ros.devices.get(info.device, {}).get("topic")

    def _models_topics(self, briefing: Briefing) -> Iterator[tuple[str, str, bool]]:
        rover, sources = briefing.description, {topic[1:]: self.prefix + topic for topic in _TOPICS}
        sources |= {f"device/{name}": self.device(name) for name in self._devices}
        for name in (name for name, camera in rover.cameras.items() if not camera.topic):
            sources |= {f"image/{name}": self.image(name), f"image_info/{name}": self.camera_info(name)}
        for stream, name in reversed(list(self._depth_cameras.items())):
            sources |= {f"depth/{name}": self.image(stream), f"depth_info/{name}": self.camera_info(stream)}
            sources[f"points/{name}"] = self.points(stream)
        return ((sources[source], topic, False) for source, topic in rover.ros.topics if source in sources)


def _checked(topic: str, key: str) -> str:
    if topic and not is_topic(topic):
        raise InputError(
            f"{key}: {topic!r:.60} is no ROS topic; use words of letters, digits and '_' that do not start with a "
            "digit, with '/' between them"
        )
    return topic


def namespaces(rovers: Collection[str]) -> dict[str, str]:
    """The prefix of each rover's topics, which is empty for a rover that is alone."""
    taken: set[str] = set()
    return {name: f"/{claim(ros_token(name), taken)}" if len(rovers) > 1 else "" for name in rovers}
