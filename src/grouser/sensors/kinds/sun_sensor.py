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
    noise: Annotated[float, Field(ge=0, le=1)] = 0.002  # rad RMS about each axis; assumed, as for a fine Sun sensor
    fov_deg: Annotated[float, Field(ge=1, le=360)] = 180.0  # across a cone about its z


class SunSensor(BuiltInDevice):
    """The direction is zero while the Sun is outside its cone, under the horizon or behind anything."""

    Settings = SunSensorSettings
    ros_type = "geometry_msgs/msg/Vector3Stamped"

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        direction = view.sun @ trigger.pose[:3, :3]
        in_view = view.is_sun_up(trigger.pose[:3, 3]) and direction[2] >= math.cos(
            math.radians(self.settings.fov_deg) / 2
        )
        if not in_view or view.cast_rays(trigger.pose[:3, 3], view.sun, _FARTHEST_SHADOW).label[0]:
            return {"direction": np.zeros(3), "visible": False}
        direction += np.cross(self.settings.noise * trigger.random.standard_normal(3), direction)
        return {"direction": direction / np.linalg.norm(direction), "visible": True}

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"vector": fields["direction"]}
