"""The registry of the kinds of rover: the keys that each takes, how it is built, and what its description tells."""

from collections.abc import Collection
from typing import Any, Protocol

from grouser.rovers.description import RoverDescription
from grouser.rovers.settings import RoverDesign, RoverSettings
from grouser.rovers.tumbleweed.traits import TumbleweedTraits
from grouser.rovers.wheeled import WheeledTraits
from grouser.support.errors import InputError


class Traits(Protocol):
    #: The keys that only this kind takes: those of a rover's file, and the tables that only a scenario can give.
    design_keys: Collection[str]
    start_keys: Collection[str]
    #: For the message on a key of another kind: "is for {chosen_by}, and {identity}".
    chosen_by: str
    identity: str

    def build(self, design: RoverDesign) -> RoverDescription: ...

    def radius(self, rover: RoverDescription) -> float:
        """Roughly how far it reaches from its centre."""

    def brace(self, rover: RoverDescription) -> dict[str, float]:
        """The motors' positions that stop it, if it has no wheels to brake."""

    def facts(self, rover: RoverDescription) -> dict[str, Any]:
        """Its own keys of `rover_facts`."""

    def rows(self, facts: dict[str, Any]) -> list[list[str]]:
        """Its main facts in words, each with a label."""


#: By `RoverDescription.kind`.
TRAITS: dict[str, Traits] = {"wheeled": WheeledTraits(), "tumbleweed": TumbleweedTraits()}


def build_rover(design: RoverDesign) -> RoverDescription:
    """A design whose `layout` is not the name of a kind has wheels."""
    own = TRAITS.get(design.layout or "", TRAITS["wheeled"])
    for other in TRAITS.values():
        for key in other.design_keys:
            if key not in own.design_keys and getattr(design, key) is not None:
                raise InputError(f"{key}: is for {other.chosen_by}, and {own.identity}; remove the key")
    return own.build(design)


def check_start(rover: RoverDescription, settings: RoverSettings, origin: str) -> None:
    """Refuse a scenario's table that is for another kind of rover."""
    for other in TRAITS.values():
        for key in other.start_keys:
            if key not in TRAITS[rover.kind].start_keys and getattr(settings, key) is not None:
                raise InputError(f"{origin}.{key}: is for {other.chosen_by}; remove the table")


def rover_radius(rover: RoverDescription) -> float:
    return TRAITS[rover.kind].radius(rover)
