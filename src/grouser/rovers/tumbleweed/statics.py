"""A Tumbleweed at rest on rigid legs: how high it stands, and the slope or the wind that tips it."""

import math

import numpy as np

from grouser.rovers.tumbleweed.figures import Tumbleweed
from grouser.support.arrays import Floats


def footprint(directions: Floats) -> list[tuple[float, float, float]]:
    """Each edge of the support polygon: its outward normal's x and y, and its distance over the hub's height."""
    height = -directions[:, 2].min()
    feet = directions[directions[:, 2] < 1e-6 - height, :2]
    feet = feet[np.argsort(np.arctan2(*(feet - feet.mean(axis=0)).T[::-1]))]
    edges = [(foot, (following - foot)) for foot, following in zip(feet, np.roll(feet, -1, axis=0), strict=True)]
    normals = [(foot, np.array([y, -x]) / math.hypot(x, y)) for foot, (x, y) in edges if math.hypot(x, y) > 1e-9]
    return [(float(normal[0]), float(normal[1]), float(foot @ normal / height)) for foot, normal in normals]


def rest_height(rover: Tumbleweed) -> float:
    return float(-rover.radius * rover.directions[:, 2].min())


def tipping_slopes(rover: Tumbleweed) -> list[float]:
    """The slope at which it tips over each edge of its support polygon, in increasing order."""
    return sorted(math.atan(ratio) for _, _, ratio in footprint(rover.directions))


def starting_wind(rover: Tumbleweed, gravity: float, density: float) -> float | None:
    """The least wind at the hub that moves it on level ground, or None without air.

    The drag ½ ρ Cd π R² v² tips it at m g tan θ, for the least tipping slope θ, or slides it at μ m g.
    """
    hold = min(math.tan(tipping_slopes(rover)[0]), 0.0 if rover.viscous else rover.friction)
    drag = 0.5 * density * rover.drag_coefficient * math.pi * rover.radius**2
    return math.sqrt(rover.mass * gravity * hold / drag) if drag else None
