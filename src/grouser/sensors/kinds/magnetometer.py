"""The device `kind = "magnetometer"`."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from grouser.rovers.description import RoverDescription
from grouser.sensors.kinds.base import BuiltInDevice, Carrier, diagonal
from grouser.sensors.plugin import DeviceSettings, Trigger
from grouser.sensors.scene_view import SceneView
from grouser.support.arrays import Floats
from grouser.world.ground import Ground

Spread = Annotated[float, Field(ge=0, le=1)]
Component = Annotated[float, Field(ge=-1, le=1)]

_DIPOLE = 1e-9 * np.array([-1410.3, 4545.5, -29350.0])  # T: g₁¹, h₁¹ and g₁⁰ of IGRF-14 for 2025


class MagnetometerSettings(DeviceSettings):
    """A magnetometer, undisturbed by the rover's motors. Readings have `magnetic_field` (T, along its own axes). ROS
    type: `sensor_msgs/MagneticField`.
    """

    noise: Spread = 2e-7
    """RMS white noise in T on each axis."""
    bias: Spread = 0.0
    """Standard deviation in T of each axis's constant hard-iron offset."""
    field: tuple[Component, Component, Component] | None = None
    """Local `[east, north, up]` field in T, required off Earth. The default's declination can be 10° or more from the
    real one. Default: the IGRF-14 dipole for 2025.
    """


def dipole_field(latitude_deg: float, longitude_deg: float) -> Floats:
    """East, north and up, on the surface: B = 3 (m · r) r − m."""
    latitude, longitude = np.radians([latitude_deg, longitude_deg])
    east = np.array([-np.sin(longitude), np.cos(longitude), 0.0])
    up = np.array([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])
    return np.array([-east, -np.cross(up, east), 2 * up]) @ _DIPOLE


class Magnetometer(BuiltInDevice):
    Settings = MagnetometerSettings
    ros_type = "sensor_msgs/msg/MagneticField"

    def __init__(self, settings: MagnetometerSettings) -> None:
        super().__init__(settings)
        self.needs_location = settings.field is None

    def refusal(self, ground: Ground, rover: RoverDescription) -> str | None:
        if self.settings.field or ground.planet.name == "earth":
            return None
        return (
            f"only the Earth has a global magnetic field, and the planet is {ground.planet.name}; "
            "give the local one as field = [east, north, up], in tesla"
        )

    def attach(self, carrier: Carrier, random: np.random.Generator) -> None:
        super().attach(carrier, random)
        location = carrier.engine.ground.location_deg or (0.0, 0.0)
        self._B_W = carrier.R_NW.T @ (self.settings.field or dipole_field(*location))
        self._bias = self.settings.bias * random.standard_normal(3)

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        error = self._bias + self.settings.noise * trigger.random.standard_normal(3)
        return {"magnetic_field": self._B_W @ trigger.pose[:3, :3] + error}

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**fields, "magnetic_field_covariance": diagonal(*3 * [self.settings.noise])}
