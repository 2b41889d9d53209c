"""The scenario's `[wind]` table, and the wind as a pure function of time."""

import math
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from grouser.support.arrays import Floats
from grouser.support.settings import FileName, Settings
from grouser.world.planets import Planet

#: The air's density in kg/m³, and the solar day in seconds. Mars's density varies by 0.006 with site and season.
_CLIMATES = {"mars": (0.016, 88_775.244), "earth": (1.225, 86_400.0), "moon": (0.0, 2_551_443.0)}
_GUST_WAVES = 48
_CROSS_GUSTS = 0.8  # of the gusts along the wind; assumed, as over level ground on Earth

Hour = Annotated[float, Field(ge=0, le=24)]


class WindSettings(Settings):
    """The wind acts only on Tumbleweeds. Terrain neither shelters nor funnels it."""

    speed: Annotated[float, Field(ge=0, le=200)] = 14.0
    """Mean speed in m/s."""
    from_deg: Annotated[float, Field(ge=-720, le=720)] = 270.0
    """Direction that it blows from, clockwise from true north."""
    density: Annotated[float, Field(ge=0, le=100)] | None = None
    """Air density in kg/m³. Default: Mars 0.016, Earth 1.225, Moon 0."""
    gusts: Annotated[float, Field(ge=0, le=2)] = 0.0
    """Standard deviation of random gusts, relative to the mean speed."""
    gust_time: Annotated[float, Field(ge=1, le=1e5)] = 20.0
    """Correlation time of gusts in s."""
    daily: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Amplitude of a daily cosine variation, relative to the mean speed."""
    peak_hour: Hour = 14.0
    """Local time of the daily peak, in 24ths of the planet's day."""
    start_hour: Hour = 12.0
    """Local time at the start, in 24ths of the planet's day."""
    roughness_length: Annotated[float, Field(ge=1e-6, le=1)] | None = None
    """Roughness length in m of a logarithmic wind profile, which is evaluated at the Tumbleweed's hub. Default: uniform
    wind.
    """
    height: Annotated[float, Field(gt=0, le=1000)] = 1.5
    """Height in m at which the speed is given. It must exceed twice `roughness_length`."""
    file: FileName | None = None
    """A measured series that replaces the mean wind, and repeats. Its columns are `time`, and either `speed` and
    `direction` or `east` and `north`.
    """
    sensor: str | None = None
    """Which sensor to use from the file's `boom` or `sensor` column. Default: the strongest at each time."""
    start_time: Annotated[float, Field(ge=0, le=1e9)] = 0.0
    """Time into the file, in s, at which the run starts."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.roughness_length and self.height <= 2 * self.roughness_length:
            raise ValueError("height must be over twice roughness_length, where the logarithmic profile holds")
        if not self.file and (self.sensor or self.start_time):
            raise ValueError("sensor and start_time are for a measured series; give its file")
        return self


class Wind:
    """The wind is the same everywhere at one height: the terrain neither shelters nor funnels it.

    `north_deg` is the azimuth of true north, clockwise from the world's y.
    """

    def __init__(self, settings: WindSettings, planet: Planet, seed: int, north_deg: float = 0.0) -> None:
        self.settings, self.north_deg = settings, north_deg
        density, self._day = _CLIMATES[planet.name]
        self.density = density if settings.density is None else settings.density
        self.series = None
        if settings.file:
            from grouser.world.wind_series import read_wind

            self.series = read_wind(Path(settings.file), settings.sensor)
        # Waves of equal power, one from each equal share of the spectrum whose correlation is exp(−t / gust_time).
        draws = np.random.default_rng([seed, 4]).random((2, 2, _GUST_WAVES))
        shares = (np.arange(_GUST_WAVES) + draws[0]) / _GUST_WAVES
        self._rates, self._phases = np.tan(0.49 * math.pi * shares) / settings.gust_time, math.tau * draws[1]

    def velocity(self, times: Floats, height: float, speed: float, from_deg: float) -> Floats:
        """[time, (x, y)] in the world, at a height over the ground, for that mean wind; or as it was measured."""
        settings = self.settings
        if self.series:
            mean = self.series.at(times + settings.start_time, from_deg)
        else:
            mean = np.full(len(times), -speed * 1j * np.exp(-1j * math.radians(from_deg)))
        hours = settings.start_hour + 24 * times / self._day - settings.peak_hour
        mean *= self.profile(height) * (1 + settings.daily * np.cos(math.tau * hours / 24))
        if settings.gusts:
            waves = np.cos(times[:, None, None] * self._rates + self._phases)
            along, across = math.sqrt(2 / _GUST_WAVES) * settings.gusts * waves.sum(axis=2).T
            mean *= 1 + along + 1j * _CROSS_GUSTS * across
        mean *= np.exp(-1j * math.radians(self.north_deg))
        return np.column_stack([mean.real, mean.imag])

    def notes(self, duration: float) -> list[str]:
        """What a user should know about a run of that length."""
        if not self.density:
            return ['There is no air, so no wind blows; world.planet = "mars" or wind.density gives some']
        if not self.series:
            return []
        short = self.settings.start_time + duration > 1.001 * self.series.duration
        return self.series.notes + [f"The measured wind ends after {self.series.duration:g} s, and is repeated"] * short

    def profile(self, height: float) -> float:
        """The speed at a height over the speed as given, by the neutral law ln(z / z0) / ln(z_given / z0)."""
        if not (length := self.settings.roughness_length):
            return 1.0
        return max(math.log(height / length), 0.0) / math.log(self.settings.height / length)
