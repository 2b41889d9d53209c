"""A simulation as a series of ROS 2 messages, whether they go to DDS or into a recording."""

import math
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from grouser.interface.backend import IMU, JOINTS
from grouser.interface.messages import Frame, ImuReading, JointReading
from grouser.links.ros import cameras, motion
from grouser.links.ros.names import MAP, ODOM, Names
from grouser.links.ros.odometry import Motion, Odometry
from grouser.links.ros.types import message, stamp
from grouser.support.mujoco_library import mujoco

if TYPE_CHECKING:
    from grouser.simulation.simulation import Simulation

_POSE_RATE = 50.0  # Hz, at most, of odom, tf and the true pose
# Assumed: 10 cm, 2 degrees, 2 cm/s and 0.5 degrees a second. Slip makes the true errors anything.
_ODOMETRY_VARIANCES = 3 * [1e-2] + 3 * [1e-3] + 3 * [4e-4] + 3 * [1e-4]


class Outlet(Protocol):
    def wants(self, topic: str) -> bool: ...

    def publish(self, topic: str, message: Any, time: float, sequence: int = 0) -> None:
        """`time` is when the message could first be read."""


class Topics:
    """Each message is made only if the outlet wants its topic. `catch_up` must be called every second or sooner."""

    def __init__(self, simulation: "Simulation", names: Names, outlet: Outlet) -> None:
        self._simulation, self._names, self._outlet = simulation, names, outlet
        self._briefing = briefing = simulation._backend.briefing
        self._sources = simulation._sources
        self._odometry, self._transforms = Odometry(briefing), motion.Transforms(briefing, names)
        self._rectifications = cameras.rectifications(briefing.calibrations)
        self._stride = math.ceil(self._sources[JOINTS].schedule.rate / _POSE_RATE)
        imu = simulation.scenario.sensors.imu
        self._imu_variances = imu.gyro_noise**2 * imu.rate, imu.accelerometer_noise**2 * imu.rate
        self._last = {IMU: -1, JOINTS: -1}
        outlet.publish("/tf_static", self._transforms.static(simulation.time), simulation.time)

    def catch_up(self) -> None:
        """Publish the clock, and all that the IMU and the encoders have made since the last call."""
        now, due = self._simulation.time, []
        self._outlet.publish("/clock", message("rosgraph_msgs/Clock", stamp(now)), now)
        for stream, last in self._last.items():
            schedule = self._sources[stream].schedule
            unread = schedule.unread(now, last, 10**6)
            due += [(schedule.ready(sequence), stream, sequence) for sequence in unread]
            self._last[stream] = unread[-1] if unread else last
        for ready, stream, sequence in sorted(due):
            (self._imu if stream == IMU else self._joints)(self._sources[stream].sample(sequence), ready)

    def _imu(self, reading: ImuReading, ready: float) -> None:
        self._odometry.turn(reading)
        if self._outlet.wants("/imu"):
            self._outlet.publish("/imu", motion.imu_message(reading, *self._imu_variances), ready, reading.sequence)

    def _joints(self, reading: JointReading, ready: float) -> None:
        makers = {
            "/joint_states": lambda: motion.joint_states(reading),
            "/motor_states": lambda: motion.motor_states(reading),
        }
        if reading.sequence % self._stride == 0:
            estimate = self._odometry.roll(reading)
            makers["/odom"] = lambda: motion.odometry_message(estimate, ODOM, _ODOMETRY_VARIANCES)
            makers["/tf"] = lambda: self._transforms.moving(estimate, reading)
            makers["/ground_truth"] = lambda: motion.odometry_message(self._truth(reading.time), MAP)
        for topic, make in makers.items():
            if self._outlet.wants(topic):
                self._outlet.publish(topic, make(), ready, reading.sequence)

    def _truth(self, time: float) -> Motion:
        qpos, qvel, *_ = self._simulation._engine.past.at(time)
        velocity = np.zeros(3)
        mujoco.mju_rotVecQuat(velocity, qvel[:3], qpos[3:7] * (1, -1, -1, -1))
        return Motion(time, qpos[:3], qpos[3:7], velocity, qvel[3:6])

    def image(self, camera: str, frame: Frame, ready: float) -> None:
        image = cameras.image_message(frame, self._briefing.calibrations[camera], self._names.image_frames[camera])
        self._outlet.publish(self._names.image(camera), image, ready, frame.sequence)

    def camera_info(self, camera: str, trigger: float, ready: float) -> None:
        calibration, frame = self._briefing.calibrations[camera], self._names.image_frames[camera]
        info = cameras.camera_info(trigger, calibration, frame, *self._rectifications[camera])
        self._outlet.publish(self._names.camera_info(camera), info, ready)
