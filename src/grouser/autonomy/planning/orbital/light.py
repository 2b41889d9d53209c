"""The sunlight and the view of the Earth that an orbital map foretells."""

import math
from typing import NamedTuple

import numpy as np

from grouser.interface.orbital_map import OrbitalMap, Skylines
from grouser.rovers.power.sunlight import daylight
from grouser.support.arrays import Array, Floats


class Light(NamedTuple):
    """At some times and cells. The arrays broadcast against each other."""

    time: Floats
    sun: Floats  # [..., xyz]
    beam: Floats  # W/m² on a surface that faces the Sun, where all of it is in sight
    diffuse: Floats  # W/m² from the sky, on level ground
    sunlit: Floats  # the share of the Sun's disc that the panels see, wherever the rover is in the cell
    ground_lit: Floats  # and that the ground does
    earth: Array  # whether the Earth is in sight


class LightMap:
    def __init__(self, orbital: OrbitalMap) -> None:
        assert orbital.sky
        self.sky, self._shape = orbital.sky, orbital.heights.shape
        self._panels = _highest(self.sky.panel_skylines)
        self._antenna = self.sky.antenna_skylines and _highest(self.sky.antenna_skylines)

    def at(self, times: Floats, cells: Array) -> Light:
        sky, sun = self.sky, self._directions(self.sky.sun, times)
        beam, diffuse = daylight(np.interp(times, sky.times, sky.irradiance), sun[..., 2], sky.optical_depth)
        shares = (_share(self._above(one, sun, cells) / sky.sun_radius) for one in (self._panels, sky.ground_skylines))
        earth = self._sees_earth(sky.antenna_skylines, times, cells)
        return Light(times, sun, beam, diffuse, next(shares), next(shares), earth)

    def is_in_sight_of_earth(self, times: Floats, cells: Array) -> Array:
        """All over each cell."""
        return self._sees_earth(self._antenna, times, cells)

    def _sees_earth(self, skylines: Skylines | None, times: Floats, cells: Array) -> Array:
        if self.sky.earth is None or not skylines:
            return np.zeros(np.broadcast_shapes(times.shape, cells.shape), bool)
        return self._above(skylines, self._directions(self.sky.earth, times), cells) > 0

    def _directions(self, track: Floats, times: Floats) -> Floats:
        directions = np.stack([np.interp(times, self.sky.times, axis) for axis in track.T], -1)
        return directions / np.linalg.norm(directions, axis=-1, keepdims=True)

    def _above(self, skylines: Skylines, directions: Floats, cells: Array) -> Floats:
        """The angle by which a direction is above the skyline."""
        azimuths, stride, skyline = skylines.azimuths, skylines.stride, skylines.elevations.astype(np.float32)
        rows, columns = (
            np.minimum((index + stride // 2) // stride, count - 1)
            for index, count in zip(np.unravel_index(cells, self._shape), skyline.shape, strict=False)
        )
        azimuth = azimuths[0] + (np.arctan2(directions[..., 0], directions[..., 1]) - azimuths[0]) % math.tau
        place = np.interp(azimuth, [*azimuths, azimuths[0] + math.tau], np.arange(len(azimuths) + 1))
        first, share = place.astype(int), (place % 1).astype(np.float32)
        low, high = (skyline[rows, columns, (first + step) % len(azimuths)] for step in (0, 1))
        return np.asarray(np.arcsin(directions[..., 2]).astype(np.float32) - low - share * (high - low))


def _highest(skylines: Skylines) -> Skylines:
    """The highest that is to be expected anywhere in each cell, so that no plan counts on a shadow's edge."""
    own = skylines.elevations.astype(np.float32)
    padded = np.pad(own, ((1, 1), (1, 1), (0, 0)), mode="edge")
    beside = np.max([padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2], own], axis=0)
    return Skylines(skylines.stride, skylines.azimuths, (own + beside) / 2)


def _share(height: Floats) -> Floats:
    """Of a disc whose middle is so many radii above a straight edge."""
    x = np.clip(height, -1, 1)
    return np.asarray(0.5 + (x * np.sqrt(1 - x * x) + np.arcsin(x)) / np.pi).clip(0, 1)
