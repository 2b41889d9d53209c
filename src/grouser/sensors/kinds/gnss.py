"""The device `kind = "gnss"`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from grouser.rovers.description import RoverDescription
from grouser.sensors.kinds.base import BuiltInDevice, Carrier, diagonal
from grouser.sensors.plugin import DeviceSettings, Trigger
from grouser.sensors.scene_view import SceneView
from grouser.world.geodesy import geodetic
from grouser.world.ground import Ground

Metres = Annotated[float, Field(ge=0, le=1000)]

#: The error along each horizontal axis in m, the seconds over which it wanders, and ROS's status of such a fix. The
#: figures are assumed, as for a hobby receiver under an open sky, and for one with a base station close by.
_PRESETS = {"standalone": (1.5, 120.0, 0), "rtk": (0.015, 30.0, 2), "ideal": (0.0, 120.0, 0)}
_VERTICAL_RATIO = 2.0
_TONES = 128
_GPS, _DIAGONAL_KNOWN = 1, 2  # constants of NavSatStatus and NavSatFix


class GnssSettings(DeviceSettings):
    """A GNSS receiver, on Earth only, without blockage or multipath. Readings have `latitude_deg`, `longitude_deg`,
    `altitude` (m) and `standard_deviation` (m east, north and up). ROS type: `sensor_msgs/NavSatFix`.
    """

    preset: Literal["standalone", "rtk", "ideal"] = "standalone"
    """Sets `noise` and `wander_time`: 1.5 m and 120 s for `standalone`, 0.015 m and 30 s for `rtk`, no error for
    `ideal`.
    """
    noise: Metres | None = None  # type: ignore[assignment]
    """Total RMS error in m along each horizontal axis. Default: the preset's."""
    vertical_noise: Metres | None = None
    """Total RMS vertical error in m. Default: 2 × `noise`."""
    wander: Annotated[float, Field(ge=0, le=1)] = 0.98
    """Fraction of the variance that drifts as a first-order Gauss-Markov process. The rest is white noise."""
    wander_time: Annotated[float, Field(ge=0.01, le=1e6)] | None = None
    """Correlation time of the drift in s. Default: the preset's."""


class Gnss(BuiltInDevice):
    """The wandering error has the spectrum of a first-order Gauss-Markov process, and so its correlation exp(−t / τ).

    It is a sum of tones with random phases, which makes it a function of the time alone.
    """

    Settings = GnssSettings
    ros_type = "sensor_msgs/msg/NavSatFix"
    needs_location = True

    def __init__(self, settings: GnssSettings) -> None:
        super().__init__(settings)
        noise, wander_time, self._status = _PRESETS[settings.preset]
        noise = noise if settings.noise is None else settings.noise
        vertical = _VERTICAL_RATIO * noise if settings.vertical_noise is None else settings.vertical_noise
        self._spread, self._wander_time = np.array([noise, noise, vertical]), settings.wander_time or wander_time

    def refusal(self, ground: Ground, rover: RoverDescription) -> str | None:
        if ground.planet.name == "earth":
            return None
        return f'GNSS works only on the Earth, and the planet is {ground.planet.name}; set world.planet = "earth"'

    def attach(self, carrier: Carrier, random: np.random.Generator) -> None:
        super().attach(carrier, random)
        quantiles = (np.arange(_TONES) + random.random((3, _TONES))) / _TONES
        self._frequencies = np.tan(math.pi / 2 * quantiles) / self._wander_time
        self._phases = random.uniform(0, math.tau, (3, _TONES))

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        wandering = math.sqrt(2 / _TONES) * np.cos(self._frequencies * trigger.time + self._phases).sum(axis=1)
        share, ground = self.settings.wander, self.carrier.engine.ground
        error = math.sqrt(share) * wandering + math.sqrt(1 - share) * trigger.random.standard_normal(3)
        x, y, z = trigger.pose[:3, 3] + self._spread * error
        latitude, longitude = geodetic(x, y, ground)
        fix = {"latitude_deg": latitude, "longitude_deg": longitude, "altitude": z + ground.altitude}
        return fix | {"standard_deviation": self._spread}

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        return {
            "status": {"status": self._status, "service": _GPS},
            "latitude": fields["latitude_deg"],
            "longitude": fields["longitude_deg"],
            "altitude": fields["altitude"],
            "position_covariance": diagonal(*self._spread),
            "position_covariance_type": _DIAGONAL_KNOWN,
        }
