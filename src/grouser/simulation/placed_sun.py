"""A Sun that an instructor has put elsewhere in the midst of a run."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Floats
from grouser.world.sun import FixedSun, Sky, Sun, Track

_ROUNDING = 1e-9  # s


@dataclass(frozen=True)
class PlacedSun(Sun):
    """The Earth, the stars and the Sun's distance stay as they are in `usual`."""

    usual: Sun
    place: FixedSun

    @staticmethod
    def of(usual: Sun, angles: Mapping[str, float] | None, north_deg: float) -> Sun:
        """Without `angles` it is the usual Sun itself."""
        if not angles:
            return usual
        azimuth_deg, elevation_deg = angles["azimuth_deg"] + north_deg, angles["elevation_deg"]
        return PlacedSun(usual, FixedSun(math.radians(azimuth_deg), math.radians(elevation_deg)))

    def sky(self, time: float) -> Sky:
        return self.usual.sky(time)._replace(sun=self.place.direction(time))

    def track(self, times: ArrayLike) -> Track:
        track = self.usual.track(times)
        toward: Floats = np.tile(self.place.direction(0.0), (len(track.sun), 1))
        return track._replace(sun=toward)


class SunPlacement:
    """It moves the Sun for cameras, sensors and panels. The ground's temperature keeps to the scenario's Sun."""

    def __init__(self, sun: Sun, north_deg: float, now: Callable[[], float]) -> None:
        self._sun, self._north_deg, self._now = sun, north_deg, now
        #: "changes" has each one's time, and its angles or None.
        self.state: dict[str, Any] = {}

    def apply(self, angles: Mapping[str, float] | None) -> None:
        """`angles` has `azimuth_deg`, from true north, and `elevation_deg`. None brings back the scenario's Sun."""
        checked = angles and {key: float(angles[key]) for key in ("azimuth_deg", "elevation_deg")}
        self.state.setdefault("changes", []).append([self._now(), checked])

    def angles(self, trigger: float = math.inf) -> dict[str, float] | None:
        """Those of the last change before a time. A sample that is triggered at its very instant does not show it."""
        changes = reversed(self.state.get("changes", ()))
        return next((angles for since, angles in changes if since < trigger - _ROUNDING), None)

    def sun(self, trigger: float = math.inf) -> Sun:
        return PlacedSun.of(self._sun, self.angles(trigger), self._north_deg)
