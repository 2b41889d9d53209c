"""The commands that the operator sends to the rover over the radio link."""

from typing import NamedTuple

from grouser.interface.guidance import Order, Route
from grouser.simulation.kind import Drive
from grouser.simulation.tasks import Task


class Hold(NamedTuple):
    """Target angles for joints to hold. None returns a steering joint to the control of `Drive`."""

    angles: dict[str, float | None]


class Pick(NamedTuple):
    """The operator's choice of a candidate route. It carries the route, as the pilot may have replanned since."""

    plan_time: float
    candidate: int
    route: Route


class Agenda(NamedTuple):
    tasks: tuple[Task, ...]


Command = Drive | Hold | Pick | Agenda | Order


class Telecommand(NamedTuple):
    number: int
    command: Command

    @property
    def size(self) -> int:
        """The size on the link in bytes, estimated as the length of the command's text."""
        return len(repr(self.command))
