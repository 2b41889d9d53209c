"""What differs between kinds of rover, as far as their descriptions alone tell."""

import math
from typing import Any, Protocol

from grouser.rovers.description import RoverDescription
from grouser.rovers.tumbleweed.traits import TumbleweedTraits


class Traits(Protocol):
    def radius(self, rover: RoverDescription) -> float:
        """Roughly how far it reaches from its centre."""

    def brace(self, rover: RoverDescription) -> dict[str, float]:
        """The motors' positions that stop it, if it has no wheels to brake."""

    def facts(self, rover: RoverDescription) -> dict[str, Any]:
        """Its own keys of `rover_facts`."""

    def rows(self, facts: dict[str, Any]) -> list[list[str]]:
        """Its main facts in words, each with a label."""


class WheeledTraits:
    def radius(self, rover: RoverDescription) -> float:
        return max(math.hypot(*wheel.center[:2]) + wheel.radius for wheel in rover.wheels)

    def brace(self, rover: RoverDescription) -> dict[str, float]:
        return {}

    def facts(self, rover: RoverDescription) -> dict[str, Any]:
        return {}

    def rows(self, facts: dict[str, Any]) -> list[list[str]]:
        steered = sum(wheel["steered"] for wheel in facts["wheels"])
        return [
            ["mass", f"{facts['mass']:.5g} kg"],
            ["wheels", f"{len(facts['wheels'])}, " + (f"{steered} steered" if steered else "skid steering")],
            ["wheelbase, track", f"{facts['wheelbase']:.3f} m, {facts['track']:.3f} m"],
            ["differential", "yes" if facts["differential"] else "no"],
        ]


#: By `RoverDescription.kind`.
TRAITS: dict[str, Traits] = {"wheeled": WheeledTraits(), "tumbleweed": TumbleweedTraits()}


def rover_radius(rover: RoverDescription) -> float:
    return TRAITS[rover.kind].radius(rover)
