"""The temperature of the ground about a place, from the light that its own slope and skyline let it have.

Each cell is a column of soil that conducts heat (`world/soil_heat.py`). Under a fixed Sun it is in equilibrium.
"""

import functools
import math

import numpy as np

from grouser.rovers.power.sunlight import daylight
from grouser.support.arrays import Floats
from grouser.world.ground import Ground
from grouser.world.skyline import Skyline
from grouser.world.soil_heat import CLIMATES, albedo, surface_temperatures
from grouser.world.sun import Sun, Track

_CELL = 10.0  # m of ground that have one temperature
_STEPS, _SETTLING_DAYS = 240, 2  # steps in a day, and the days before it that are run to settle the soil
_AZIMUTHS = np.arange(12) * math.tau / 12
_ABOVE = 0.1  # m, so that pebbles of relief do not shade a whole cell


class GroundTemperature:
    """A pure function of the place and the time, so it has nothing to save."""

    def __init__(self, ground: Ground, sun: Sun, skyline: Skyline) -> None:
        self._ground, self._sun, self._skyline = ground, sun, skyline
        self.climate = CLIMATES[ground.planet.name]
        self._track = functools.lru_cache(2)(self._days_up_to)
        self._day = functools.lru_cache(16)(self._one_day)

    def at(self, x: float, y: float, time: float) -> tuple[float, float]:
        """The ground's temperature and the air's, in K. The air is assumed to swing half as far as the ground."""
        day, share = divmod(time / self.climate.day, 1.0)
        series, mean = self._day(round(x / _CELL), round(y / _CELL), int(day))
        index, part = divmod(share * _STEPS, 1.0)
        ground = series[int(index)] + part * (series[int(index) + 1] - series[int(index)])
        return ground, (ground + mean) / 2

    def _days_up_to(self, day: int) -> Track:
        return self._sun.track((day + np.arange(-_SETTLING_DAYS * _STEPS, _STEPS + 1) / _STEPS) * self.climate.day)

    def _one_day(self, column: int, row: int, day: int) -> tuple[list[float], float]:
        absorbed = self._absorbed(column * _CELL, row * _CELL, self._track(day))
        series = surface_temperatures(self.climate, absorbed, self.climate.day / _STEPS)[-_STEPS - 1 :]
        return series.tolist(), float(series.mean())

    def _absorbed(self, x: float, y: float, track: Track) -> Floats:
        """The beam, the sky's light, and what the ground in view scatters and radiates.

        The last is the light on level ground times the share of the view that ground takes up, as in a bowl
        (Ingersoll et al. 1992). It is what keeps a shadowed crater above 25 K.
        """
        half = _CELL / 2
        here, east, west, north, south = self._ground.undisturbed_height(
            x + half * np.array([0, 1, -1, 0, 0]), y + half * np.array([0, 0, 0, 1, -1])
        )
        normal = np.array([west - east, south - north, _CELL]) / math.hypot(west - east, south - north, _CELL)
        skyline = self._skyline.elevation(np.array([x, y, here + _ABOVE]), _AZIMUTHS)
        sun, up = track.sun, track.sun[:, 2]
        clearance = np.arcsin(up) - np.interp(np.arctan2(sun[:, 0], sun[:, 1]), _AZIMUTHS, skyline, period=math.tau)
        cosine, visible = (sun @ normal).clip(0), (0.5 + 0.5 * clearance / track.sun_radius).clip(0, 1)
        beam, sky = daylight(track.irradiance, up, self._ground.optical_depth)
        slope = np.arctan(-(normal[0] * np.sin(_AZIMUTHS) + normal[1] * np.cos(_AZIMUTHS)) / normal[2])
        enclosed = np.mean(np.sin((skyline - slope).clip(0)) ** 2)
        around = sky + enclosed * beam * up.clip(0)
        return np.asarray(
            (1 - albedo(self.climate, cosine)) * beam * visible * cosine + (1 - self.climate.albedo[0]) * around
        )
