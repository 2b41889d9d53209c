"""The device `kind = "imu"`: an inertial measurement unit on any link."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from grouser.sensors.kinds.base import BuiltInDevice, Carrier, diagonal
from grouser.sensors.plugin import DeviceSettings, Trigger
from grouser.sensors.scene_view import SceneView
from grouser.sensors.settings import ImuSettings, Rate, Spread
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco

_NOT_MEASURED = np.array([-1.0] + 8 * [0.0])  # as a covariance


class LinkImuSettings(DeviceSettings, ImuSettings):
    """An additional IMU on any link; it cannot be named `imu`. Readings have `acceleration` (specific force, m/s²) and
    `angular_velocity` (rad/s), averaged over each period. ROS type: `sensor_msgs/Imu`.
    """

    rate: Rate = 100.0
    """Sample rate in Hz."""
    noise: Annotated[float, Field(ge=0, le=1000)] = 1.0
    """Factor on all its noises and biases."""
    orientation: bool = False
    """Add the field `orientation`, a quaternion (w, x, y, z) in the east-north-up frame."""
    orientation_noise: Spread = 0.005
    """RMS orientation noise in rad about each axis."""


class LinkImu(BuiltInDevice):
    """Like the chassis's IMU, it gives the means over each period. Its orientation is in east, north and up."""

    Settings = LinkImuSettings
    ros_type = "sensor_msgs/msg/Imu"

    def attach(self, carrier: Carrier, random: np.random.Generator) -> None:
        super().attach(carrier, random)
        settings = self.settings
        biases = np.repeat([settings.accelerometer_bias, settings.gyro_bias], 3)
        self._bias = settings.noise * biases * random.standard_normal(6)
        densities = np.repeat([settings.accelerometer_noise, settings.gyro_noise], 3)
        self._spread = settings.noise * densities * math.sqrt(settings.rate)
        self._tilt_spread = settings.noise * settings.orientation_noise

    def _motion(self, time: float) -> tuple[Floats, Floats]:
        """The quaternion of R_WD, and the device's velocity in the world."""
        engine, link, X_LD, *_ = self.carrier
        X_WL, velocity, spin = engine.history.link_motion(engine.history.at(time), link)
        mujoco.mju_mat2Quat(quaternion := np.empty(4), (X_WL[:3, :3] @ X_LD[:3, :3]).ravel())
        mujoco.mju_cross(swing := np.empty(3), spin, X_WL[:3, :3] @ X_LD[:3, 3])
        return quaternion, velocity + swing

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        period = 1 / self.settings.rate
        (before, v0), (after, v1) = self._motion(trigger.time - period), self._motion(trigger.time)
        measured = np.empty(6)
        mujoco.mju_subQuat(measured[3:], after, before)
        mujoco.mju_quatIntegrate(before, measured[3:], 0.5)
        mujoco.mju_negQuat(before, before)  # from the world to the device, in the middle of the period
        specific_force = (v1 - v0) / period + (0.0, 0.0, self.carrier.engine.ground.planet.gravity)
        mujoco.mju_rotVecQuat(measured[:3], specific_force, before)
        measured[3:] /= period
        measured += self._bias + self._spread * trigger.random.standard_normal(6)
        fields = {"acceleration": measured[:3], "angular_velocity": measured[3:]}
        if self.settings.orientation:
            mujoco.mju_mat2Quat(after, (self.carrier.R_NW @ trigger.pose[:3, :3]).ravel())
            mujoco.mju_quatIntegrate(after, trigger.random.standard_normal(3), self._tilt_spread)
            fields["orientation"] = after
        return fields

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        w, x, y, z = fields.get("orientation", (1.0, 0.0, 0.0, 0.0))
        return {
            "orientation": (x, y, z, w),
            "orientation_covariance": diagonal(*3 * [self._tilt_spread]) if "orientation" in fields else _NOT_MEASURED,
            "angular_velocity": fields["angular_velocity"],
            "angular_velocity_covariance": diagonal(*self._spread[3:]),
            "linear_acceleration": fields["acceleration"],
            "linear_acceleration_covariance": diagonal(*self._spread[:3]),
        }
