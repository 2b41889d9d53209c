"""A rover as a series of ROS 2 messages, whether they go to DDS or into a recording."""

import functools
import math
from collections.abc import Callable
from typing import Any, Protocol, cast

from grouser.interface.messages import Frame, ImuReading, JointReading, Reading
from grouser.links.ros import cameras, motion, readings
from grouser.links.ros.names import MAP, ODOM, Names
from grouser.links.ros.odometry import Motion, Odometry
from grouser.links.ros.types import message, stamp
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.rover_entity import RoverEntity

_POSE_RATE = 50.0  # Hz, at most, of odom, tf and the true pose
# Assumed: 10 cm, 2 degrees, 2 cm/s and 0.5 degrees a second. Slip makes the true errors anything.
_ODOMETRY_VARIANCES = 3 * [1e-2] + 3 * [1e-3] + 3 * [4e-4] + 3 * [1e-4]


class Outlet(Protocol):
    def wants(self, topic: str) -> bool: ...

    def publish(self, topic: str, message: Any, time: float, sequence: int = 0) -> None:
        """`time` is when the message could first be read."""


def publish_clock(outlet: Outlet, now: float) -> None:
    outlet.publish("/clock", message("rosgraph_msgs/Clock", stamp(now)), now)


class Topics:
    """Each message is made only if the outlet wants its topic. `catch_up` must be called every second or sooner."""

    def __init__(self, rover: RoverEntity, names: Names, outlet: Outlet) -> None:
        self._rover, self._names, self._outlet = rover, names, outlet
        self._briefing, self._streams = rover.backend.briefing, rover.backend.streams
        self._odometry, self._transforms = Odometry(self._briefing), motion.Transforms(self._briefing, names)
        self._rectifications = cameras.rectifications(self._briefing.calibrations)
        #: By the class of a stream's messages. Frames are costly, so whoever wants one asks for it.
        self._publishers: dict[str, Callable[[str, Any, float], None]] = {
            "ImuReading": self._imu,
            "JointReading": self._joints,
            "Reading": self._reading,
        }
        self._last = {name: -1 for name, source in self._streams.items() if source.info.message in self._publishers}
        self._publish("/tf_static", lambda: self._transforms.static(rover.engine.time), rover.engine.time, always=True)

    def catch_up(self) -> None:
        """Publish all that the devices have made since the last call."""
        now, due = self._rover.engine.time, []
        for stream, last in self._last.items():
            schedule = self._streams[stream].schedule
            unread = schedule.unread(now, last, 10**6)
            if self._is_wanted(stream):
                due += [(schedule.ready(sequence), stream, sequence) for sequence in unread]
            self._last[stream] = unread[-1] if unread else last
        for ready, stream, sequence in sorted(due):
            source = self._streams[stream]
            self._publishers[source.info.message](stream, source.sample(sequence), ready)

    def _is_wanted(self, stream: str) -> bool:
        """The odometry needs every message of the IMU and the encoders."""
        info, wants = self._streams[stream].info, self._outlet.wants
        return (
            info.message != "Reading" or wants(self._names.device(info.device)) or wants(self._names.recorded(info)[0])
        )

    def _reading(self, stream: str, reading: Reading, ready: float) -> None:
        device = cast(MountedDevice, self._streams[stream])
        info, names = device.info, self._names
        build = functools.partial(
            readings.typed_message, info, time=reading.time, frame=names.device_frames[info.device]
        )
        self._outlet.publish(names.device(info.device), device.ros_message(reading, build), ready, reading.sequence)
        if self._outlet.wants(topic := names.recorded(info)[0]):
            self._outlet.publish(topic, readings.exact_message(reading), ready, reading.sequence)

    def _publish(
        self, topic: str, make: Callable[[], Any], ready: float, sequence: int = 0, always: bool = False
    ) -> None:
        if self._outlet.wants(topic := self._names.prefix + topic) or always:
            self._outlet.publish(topic, make(), ready, sequence)

    def _imu(self, stream: str, reading: ImuReading, ready: float) -> None:
        self._odometry.turn(reading)
        variances = self._streams[stream].info.variances
        self._publish("/imu", lambda: motion.imu_message(reading, *variances), ready, reading.sequence)

    def _joints(self, stream: str, reading: JointReading, ready: float) -> None:
        makers = {
            "/joint_states": lambda: motion.joint_states(reading),
            "/motor_states": lambda: motion.motor_states(reading),
        }
        if reading.sequence % math.ceil(self._streams[stream].schedule.rate / _POSE_RATE) == 0:
            estimate = self._odometry.roll(reading)
            makers["/odom"] = lambda: motion.odometry_message(estimate, ODOM, _ODOMETRY_VARIANCES)
            makers["/tf"] = lambda: self._transforms.moving(estimate, reading)
            makers["/ground_truth"] = lambda: motion.odometry_message(self._truth(reading.time), MAP)
        for topic, make in makers.items():
            self._publish(topic, make, ready, reading.sequence)

    def _truth(self, time: float) -> Motion:
        truth = self._rover.truth.at(time)
        return Motion(
            time, truth.position, truth.orientation, truth.velocity @ truth.pose[:3, :3], truth.angular_velocity
        )

    def image(self, camera: str, frame: Frame, ready: float) -> None:
        image = cameras.image_message(frame, self._briefing.calibrations[camera], self._names.image_frames[camera])
        self._outlet.publish(self._names.image(camera), image, ready, frame.sequence)

    def camera_info(self, camera: str, trigger: float, ready: float) -> None:
        calibration, frame = self._briefing.calibrations[camera], self._names.image_frames[camera]
        info = cameras.camera_info(trigger, calibration, frame, *self._rectifications[camera])
        self._outlet.publish(self._names.camera_info(camera), info, ready)
