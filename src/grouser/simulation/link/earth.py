"""The Earth as a radio's target: its direction, its light time, and how near the Sun the signal passes."""

import functools
import math
from typing import NamedTuple

import numpy as np

from grouser.links.radio_settings import LIGHT
from grouser.world.sun import Sun

_STEP = 300.0  # s between a table's rows, in which the Earth moves 1.2° across Mars's sky
_ROWS = 128
_SUN_RADIUS = 695_700_000.0  # m


class EarthPlace(NamedTuple):
    azimuth: float  # clockwise from the world's y
    elevation: float
    speed: float  # across the sky, in rad/s
    light_time: float
    elongation: float  # between the Sun and the site, as seen from the Earth


class EarthTable:
    """Interpolates `Sun.track` in plain floats, which is several times quicker than asking it for one time."""

    def __init__(self, sun: Sun) -> None:
        self._sun, self._rows = sun, functools.lru_cache(2)(self._make_rows)
        self.is_known = sun.track(0.0).earth is not None

    def at(self, time: float) -> EarthPlace | None:
        if not self.is_known:
            return None
        step, share = divmod(time / _STEP, 1.0)
        table, row = divmod(int(step), _ROWS)
        before, after = self._rows(table)[row : row + 2]
        x, y, z, light_time, elongation = (a + share * (b - a) for a, b in zip(before, after, strict=True))
        speed = math.dist(before[:3], after[:3]) / _STEP
        return EarthPlace(math.atan2(x, y), math.atan2(z, math.hypot(x, y)), speed, light_time, elongation)

    def _make_rows(self, table: int) -> list[list[float]]:
        track = self._sun.track(_STEP * (table * _ROWS + np.arange(_ROWS + 1)))
        assert track.earth is not None and track.earth_distance is not None
        earth_to_sun = (
            track.sun * (_SUN_RADIUS / track.sun_radius)[:, None] - track.earth * track.earth_distance[:, None]
        )
        across = np.linalg.norm(np.cross(earth_to_sun, track.earth), axis=1)
        elongation = np.arctan2(across, -(earth_to_sun * track.earth).sum(axis=1))
        rows: list[list[float]] = np.column_stack([track.earth, track.earth_distance / LIGHT, elongation]).tolist()
        return rows
