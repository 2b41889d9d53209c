"""A rover as a series of ROS 2 messages, whether they go to DDS or into a recording."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, Protocol, cast

from grouser.interface.messages import Frame, ImuReading, JointReading, Reading
from grouser.links.ros import cameras, motion, readings
from grouser.links.ros.frames import MAP
from grouser.links.ros.names import Names
from grouser.links.ros.odometry import Motion, Odometry
from grouser.links.ros.robot_description import robot_description
from grouser.links.ros.settings import RosSettings
from grouser.links.ros.transforms import Transforms
from grouser.links.ros.types import message, stamp
from grouser.sensors.mounted import MountedDevice
from grouser.sensors.timing import Schedule
from grouser.simulation.rover_entity import RoverEntity
from grouser.support.arrays import Array

_POSE_RATE = 50.0  # Hz, at most, of odom, tf and the true pose
# Assumed: 10 cm, 2 degrees, 2 cm/s and 0.5 degrees a second. Slip makes the true errors anything.
_ODOMETRY_VARIANCES = 3 * [1e-2] + 3 * [1e-3] + 3 * [4e-4] + 3 * [1e-4]


class Outlet(Protocol):
    def wants(self, topic: str) -> bool: ...

    def publish(self, topic: str, message: Any, time: float, sequence: int = 0) -> None:
        """`time` is when the message could first be read."""


def publish_clock(outlet: Outlet, now: float) -> None:
    outlet.publish("/clock", message("rosgraph_msgs/Clock", stamp(now)), now)


def names_of(rover: RoverEntity, prefix: str, settings: RosSettings, recording: bool = False) -> Names:
    depth_cameras = {name: stream.camera for name, stream in rover.cameras.depth_streams.items()}
    return Names(rover.backend.briefing, prefix, settings, depth_cameras, recording)


class Topics:
    """Each message is made only if the outlet wants its topic. `catch_up` must be called every second or sooner.

    `schedules` are the streams' as the outlet gets them, if a radio link lies between.
    """

    def __init__(
        self, rover: RoverEntity, names: Names, outlet: Outlet, schedules: Mapping[str, Schedule] | None = None
    ) -> None:
        self._rover, self._names, self._outlet = rover, names, outlet
        self._briefing, self._streams = rover.backend.briefing, rover.backend.streams
        self._schedules = schedules or {name: source.schedule for name, source in self._streams.items()}
        description, self._frames, self._odometry = self._briefing.description, names.frames, Odometry(self._briefing)
        self._transforms = Transforms(description, names.frames, names.tf_parts, self._odometry.start)
        self._rectifications = cameras.rectifications(self._briefing.calibrations)
        #: By the class of a stream's messages. Frames are costly, so whoever wants one asks for it.
        self._publishers: dict[str, Callable[[str, Any, float], None]] = {
            "ImuReading": self._imu,
            "JointReading": self._joints,
            "Reading": self._reading,
        }
        self._last = {name: -1 for name, source in self._streams.items() if source.info.message in self._publishers}
        now = rover.engine.time
        self._send(f"{names.prefix}/tf_static", self._transforms.static(now), now)
        if (topic := f"{names.prefix}/robot_description") in names.topics:
            self._send(topic, message("std_msgs/String", robot_description(description, names.frames)), now)

    def wants(self, topic: str) -> bool:
        """Whether anybody wants the messages of one of Grouser's own topics, under any name."""
        return any(map(self._outlet.wants, self._names.routes.get(topic, ())))

    def _send(self, topic: str, value: Any, ready: float, sequence: int = 0) -> None:
        """Publish under each name that is wanted, or under the first if none is."""
        names = self._names.routes[topic]
        for name in list(filter(self._outlet.wants, names)) or names[:1]:
            self._outlet.publish(name, value, ready, sequence)

    def catch_up(self) -> None:
        """Publish all that the devices have made since the last call."""
        now, due = self._rover.engine.time, []
        for stream, last in self._last.items():
            schedule = self._schedules[stream]
            unread = Schedule(schedule.rate, schedule.delay).unread(now, last, 10**6)  # the lost ones too
            if self._is_wanted(stream):
                due += [(schedule.ready(sequence), stream, sequence) for sequence in unread]
            self._last[stream] = unread[-1] if unread else last
        for ready, stream, sequence in sorted(due):
            source = self._streams[stream]
            if not self._schedules[stream].is_lost(sequence):
                self._publishers[source.info.message](stream, self._rover.distortions.sample(stream, sequence), ready)
                continue
            if not source.schedule.is_lost(sequence):
                self._reckon(stream, sequence)
            if source.info.message == "JointReading" and self._has_pose(stream, sequence):
                truth = functools.partial(self._truth, source.schedule.trigger(sequence))
                self._publish("/ground_truth", truth, ready, sequence)

    def _reckon(self, stream: str, sequence: int) -> None:
        """The odometry is on board, so it goes on while the link loses its messages."""
        source = self._streams[stream]
        if source.info.message == "ImuReading":
            self._odometry.turn(self._rover.distortions.sample(stream, sequence))
        elif source.info.message == "JointReading" and self._has_pose(stream, sequence):
            self._odometry.roll(self._rover.distortions.sample(stream, sequence))

    def _has_pose(self, stream: str, sequence: int) -> bool:
        return sequence % math.ceil(self._streams[stream].schedule.rate / _POSE_RATE) == 0

    def _is_wanted(self, stream: str) -> bool:
        """The odometry needs every message of the IMU and the encoders."""
        info, wants = self._streams[stream].info, self.wants
        return (
            info.message != "Reading" or wants(self._names.device(info.device)) or wants(self._names.recorded(info)[0])
        )

    def _reading(self, stream: str, reading: Reading, ready: float) -> None:
        device = cast(MountedDevice, self._streams[stream])
        info, names = device.info, self._names
        build = functools.partial(
            readings.typed_message, info, time=reading.time, frame=self._frames.devices[info.device]
        )
        self._send(names.device(info.device), device.ros_message(reading, build), ready, reading.sequence)
        if self._outlet.wants(topic := names.recorded(info)[0]):
            self._outlet.publish(topic, readings.exact_message(reading), ready, reading.sequence)

    def _publish(self, topic: str, make: Callable[[], Any], ready: float, sequence: int = 0) -> None:
        if self.wants(topic := self._names.prefix + topic):
            self._send(topic, make(), ready, sequence)

    def _imu(self, stream: str, reading: ImuReading, ready: float) -> None:
        self._odometry.turn(reading)
        variances = self._streams[stream].info.variances
        self._publish(
            "/imu", lambda: motion.imu_message(reading, self._frames.imu, *variances), ready, reading.sequence
        )

    def _joints(self, stream: str, reading: JointReading, ready: float) -> None:
        makers = {
            "/joint_states": lambda: motion.joint_states(reading),
            "/motor_states": lambda: motion.motor_states(reading),
        }
        if self._has_pose(stream, reading.sequence):
            estimate = self._odometry.roll(reading)
            makers["/odom"] = lambda: self._odom(estimate)
            if {"odom", "links"} & set(self._names.tf_parts):
                makers["/tf"] = lambda: self._transforms.moving(estimate, reading)
            makers["/ground_truth"] = lambda: self._truth(reading.time)
        for topic, make in makers.items():
            self._publish(topic, make, ready, reading.sequence)

    def _odom(self, chassis: Motion) -> Any:
        base = self._transforms.of_base(chassis, in_odom=True)
        return motion.odometry_message(base, self._frames.odom, self._frames.base, _ODOMETRY_VARIANCES)

    def _truth(self, time: float) -> Any:
        truth = self._rover.truth.at(time)
        velocities = truth.velocity @ truth.pose[:3, :3], truth.angular_velocity
        base = self._transforms.of_base(Motion(time, truth.position, truth.orientation, *velocities))
        return motion.odometry_message(base, MAP, self._frames.base)

    def image(self, camera: str, frame: Frame, ready: float) -> None:
        """A depth stream's frame is its points too."""
        calibration = self._briefing.calibrations[camera]
        if self.wants(topic := self._names.image(camera)):
            self._send(
                topic, cameras.image_message(frame, calibration, self._frames.images[camera]), ready, frame.sequence
            )
        if self.wants(topic := self._names.points(camera)):
            cloud = cameras.points_message(
                frame, calibration, *self._frames.points[camera], self._colors(camera, frame)
            )
            self._send(topic, cloud, ready, frame.sequence)

    def _colors(self, stream: str, depth: Frame) -> Array | None:
        """The points of a model's RGB-D camera have their colours, as in Gazebo."""
        rover, camera = self._briefing.description, self._rover.cameras.depth_streams[stream].camera
        is_rgbd = camera in rover.ros.depth_sensors and f"image/{camera}" in dict(rover.ros.topics)
        if not (is_rgbd and rover.cameras[camera].color):
            return None
        return self._rover.cameras.distorted(camera, self._rover.cameras.image(camera, depth.time), depth.time)

    def camera_info(self, camera: str, trigger: float, ready: float) -> None:
        calibration, frame = self._briefing.calibrations[camera], self._frames.images[camera]
        info = cameras.camera_info(trigger, calibration, frame, *self._rectifications[camera])
        self._send(self._names.camera_info(camera), info, ready)
