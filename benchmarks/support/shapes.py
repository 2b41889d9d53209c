"""Elevation grids with craters of shapes that the terrain's generator does not make."""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Floats, Records

_REACH = 2.0  # radii from the centre, where the ejecta end


class Shape(NamedTuple):
    """Depth is from rim to floor, and an ellipse has the area of a circle of the crater's diameter."""

    power: float = 2.0  # with which the wall rises from the floor
    floor: float = 0.0  # the share of the radius that is flat
    rim: float = 0.2  # its height, as a share of the depth
    elongation: float = 1.0  # the long axis over the short one

    def profile(self, rho: Floats) -> Floats:
        """The height at ρ radii from the centre, for a depth of 1."""
        wall = np.clip((rho - self.floor) / (1 - self.floor), 0, 1) ** self.power
        return wall - 1 + self.rim * np.clip((_REACH - rho) / (_REACH - 1), 0, 1) ** 2


def cratered(craters: Records, shape: Shape, size: float, cell: float, seed: int) -> Floats:
    """A square of level ground about the origin, with its first row in the north. The seed turns each ellipse."""
    count = round(size / cell)
    axis, heights = cell * (np.arange(count) - (count - 1) / 2), np.zeros((count, count))
    turns, stretch = np.random.default_rng(seed).uniform(0, math.pi, len(craters)), math.sqrt(shape.elongation)
    for crater, turn in zip(craters, turns, strict=True):
        radius = crater["diameter"] / 2
        rows, columns = (np.abs(axis - crater[name]) < _REACH * stretch * radius for name in "yx")
        offset = (axis[columns] - crater["x"] + 1j * (axis[rows, None] - crater["y"])) * np.exp(-1j * turn)
        rho = np.hypot(offset.real / stretch, offset.imag * stretch) / radius
        heights[np.ix_(rows, columns)] += crater["depth"] * shape.profile(rho)
    return heights[::-1]
