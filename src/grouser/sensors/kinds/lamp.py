"""The device `kind = "lamp"`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from grouser.sensors.plugin import Device, DeviceSettings, Trigger
from grouser.sensors.scene_view import Light, SceneView
from grouser.support.arrays import Floats
from grouser.support.pictures import LUMINANCE

Share = Annotated[float, Field(ge=0, le=1)]


class LampSettings(DeviceSettings):
    """A spotlight along the device's x. Readings have `level`, which is also the parameter that dims it. It ignores
    `noise`. ROS type: `std_msgs/Float64MultiArray`.
    """

    lumens: Annotated[float, Field(gt=0, le=1e7)] = 5000.0
    """Luminous flux in lm at full brightness."""
    fov_deg: Annotated[float, Field(ge=1, le=180)] = 80.0
    """Full beam angle at half brightness."""
    softness: Share = 0.3
    """Fraction of the beam's solid angle over which it fades, on each side of its edge."""
    color: tuple[Share, Share, Share] = (1.0, 1.0, 1.0)
    """Colour of the light. It does not change `lumens`."""
    level: Share = 0.0
    """Initial brightness. The bundled autonomy switches lamps itself; with other drivers, set 1 to turn it on."""

    @model_validator(mode="after")
    def _has_light(self) -> Self:
        if not any(self.color):
            raise ValueError("color: is black; give its red, green and blue, such as [1, 0.9, 0.7]")
        return self


class Lamp(Device):
    Settings = LampSettings
    telemetry = ("level",)
    ranges: ClassVar = {"level": (0.0, 1.0)}

    def __init__(self, settings: LampSettings) -> None:
        super().__init__(settings)
        self.parameters = {"level": settings.level}

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        return dict(trigger.parameters)

    def light(self, name: str, X_WD: Floats, level: float) -> Light:
        settings = self.settings
        half_angle = math.radians(settings.fov_deg) / 2
        candela = level * settings.lumens / (math.tau * (1 - math.cos(half_angle)))
        color = np.divide(settings.color, np.dot(settings.color, LUMINANCE))
        return Light(name, -X_WD[:3, 0], X_WD[:3, 3], candela * color, half_angle, settings.softness)
