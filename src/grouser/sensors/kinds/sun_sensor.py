"""The device `kind = "sun_sensor"`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from grouser.sensors.kinds.base import BuiltInDevice
from grouser.sensors.plugin import DeviceSettings, Trigger
from grouser.sensors.scene_view import SceneView

_FARTHEST_SHADOW = 2000.0  # m


class SunSensorSettings(DeviceSettings):
    """A Sun sensor. Readings have `direction` (unit vector toward the Sun, along its own axes) and `visible`. They are
    zero and false while the Sun has set, is out of view, or is behind anything within 2 km. ROS type:
    `geometry_msgs/Vector3Stamped`.
    """

    noise: Annotated[float, Field(ge=0, le=1)] = 0.002
    """RMS angular noise in rad about each axis."""
    fov_deg: Annotated[float, Field(ge=1, le=360)] = 180.0
    """Full angle of its cone of view, about its z axis."""


class SunSensor(BuiltInDevice):
    """The direction is zero while the Sun is outside its cone, under the horizon or behind anything."""

    Settings = SunSensorSettings
    ros_type = "geometry_msgs/msg/Vector3Stamped"

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        direction = view.sun @ trigger.pose[:3, :3]
        half_angle = math.radians(self.settings.fov_deg) / 2
        in_view = view.is_sun_up(trigger.pose[:3, 3]) and direction[2] >= math.cos(half_angle)
        if not in_view or view.cast_rays(trigger.pose[:3, 3], view.sun, _FARTHEST_SHADOW).label[0]:
            return {"direction": np.zeros(3), "visible": False}
        direction += np.cross(self.settings.noise * trigger.random.standard_normal(3), direction)
        return {"direction": direction / np.linalg.norm(direction), "visible": True}

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"vector": fields["direction"]}
