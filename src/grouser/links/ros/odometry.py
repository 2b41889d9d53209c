"""Dead reckoning for the `odom` frame, from the rover's own encoders and IMU. It drifts, as REP 105 expects."""

import math
from typing import NamedTuple

import numpy as np

from grouser.interface.messages import Briefing, ImuReading, JointReading
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco

_LEVELLING_RATE = 0.05  # 1/s, at which gravity's direction corrects roll and pitch; assumed


class Motion(NamedTuple):
    """The chassis B in a fixed frame F. Both velocities are along B's axes."""

    time: float
    position: Floats
    orientation: Floats  # (w, x, y, z) of R_FB
    velocity: Floats
    angular_velocity: Floats


class Odometry:
    """The gyro turns the chassis, and its velocity is the mean over the wheels of r (ω_wheel a × z) − ω × p_B,wheel,
    where a is the wheel's axle as it is steered. The frame starts level at the chassis, with x along its heading.
    """

    def __init__(self, briefing: Briefing) -> None:
        wheels, joints = briefing.description.wheels, briefing.description.joints
        self._wheels = wheels
        rolling = np.array([wheel.radius * np.cross(joints[wheel.name].axis, (0, 0, 1)) for wheel in wheels])
        # Directions in the chassis's plane are complex numbers, so that steering is a product.
        self._rolling = [complex(x, y) for x, y, _ in rolling]
        self._senses = [math.copysign(1, joints[w.steering].axis[2]) if w.steering else 0.0 for w in wheels]
        self._middle = complex(*np.mean([wheel.center[:2] for wheel in wheels], axis=0)) if wheels else 0j
        self._gravity = briefing.gravity
        self._position, self._orientation, self._turning = np.zeros(3), np.zeros(4), np.zeros(3)
        R_WB = briefing.start_pose[:3, :3]
        pitch, roll = -math.asin(min(max(R_WB[2, 0], -1), 1)), math.atan2(R_WB[2, 1], R_WB[2, 2])
        mujoco.mju_euler2Quat(self._orientation, [0, pitch, roll], "zyx")
        #: The chassis's first orientation.
        self.start = self._orientation.copy()
        self._imu_time = math.inf
        self._last: Motion | None = None

    def turn(self, imu: ImuReading) -> None:
        period, self._imu_time = max(imu.time - self._imu_time, 0.0), imu.time
        w, x, y, z = self._orientation.tolist()
        ux, uy, uz = 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)  # up, along B's axes
        ax, ay, az = (imu.acceleration / max(self._gravity, *abs(imu.acceleration), 1e-9)).tolist()
        tilt_error = np.array([ay * uz - az * uy, az * ux - ax * uz, ax * uy - ay * ux])
        self._turning = imu.angular_velocity
        mujoco.mju_quatIntegrate(self._orientation, imu.angular_velocity + _LEVELLING_RATE * tilt_error, period)

    def roll(self, joints: JointReading) -> Motion:
        votes = 0j
        for wheel, rolling, sense in zip(self._wheels, self._rolling, self._senses, strict=True):
            angle = sense * joints.position[wheel.steering] if wheel.steering else 0.0
            votes += joints.speed[wheel.name] * rolling * complex(math.cos(angle), math.sin(angle))
        planar = votes / max(len(self._wheels), 1) - 1j * self._turning[2] * self._middle
        velocity, step = np.array([planar.real, planar.imag, 0.0]), np.zeros(3)
        if self._last:
            mean = (velocity + self._last.velocity) / 2
            mujoco.mju_rotVecQuat(step, mean * (joints.time - self._last.time), self._orientation)
        self._position = self._position + step
        self._last = Motion(joints.time, self._position, self._orientation.copy(), velocity, self._turning)
        return self._last
