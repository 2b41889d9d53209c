"""What goes up the radio link."""

from typing import NamedTuple

from grouser.interface.guidance import Order, Route
from grouser.operations.view import Drive
from grouser.simulation.tasks import Task


class Pose(NamedTuple):
    """Angles for joints to hold. None gives a steering joint back to `Drive`."""

    angles: dict[str, float | None]


class Pick(NamedTuple):
    """A candidate as the operator saw it. The pilot may have planned again since."""

    plan_time: float
    candidate: int
    route: Route


class Agenda(NamedTuple):
    tasks: tuple[Task, ...]


Command = Drive | Pose | Pick | Agenda | Order


class Sent(NamedTuple):
    number: int
    command: Command

    @property
    def size(self) -> int:
        """Bytes on the link: about as many as its text has."""
        return len(repr(self.command))
