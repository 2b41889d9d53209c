"""The bodies that a rover can drive on."""

from dataclasses import dataclass
from typing import Literal

PlanetName = Literal["moon", "mars", "earth"]


@dataclass(frozen=True)
class Planet:
    name: PlanetName
    gravity: float  # m/s² at the surface
    radius: float  # m, the IAU mean
    sunlight: float  # lux above the air, at its mean distance from the Sun
    optical_depth: float  # of its air on a clear day, straight up; assumed


PLANETS: dict[str, Planet] = {
    "moon": Planet("moon", 1.62, 1_737_400.0, 133_000.0, 0.0),
    "mars": Planet("mars", 3.71, 3_389_500.0, 57_300.0, 0.4),
    "earth": Planet("earth", 9.81, 6_371_000.0, 133_000.0, 0.15),
}
