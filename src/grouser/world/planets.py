"""The bodies that a rover can drive on."""

from dataclasses import dataclass
from typing import Literal

PlanetName = Literal["moon", "mars", "earth"]


@dataclass(frozen=True)
class Planet:
    name: PlanetName
    gravity: float  # m/s² at the surface
    radius: float  # m, the IAU mean


PLANETS: dict[str, Planet] = {
    "moon": Planet("moon", 1.62, 1_737_400.0),
    "mars": Planet("mars", 3.71, 3_389_500.0),
    "earth": Planet("earth", 9.81, 6_371_000.0),
}
