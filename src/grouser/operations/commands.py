"""The commands that the operator sends to the rover over the radio link."""

from dataclasses import dataclass
from typing import NamedTuple

from grouser.interface.guidance import Order, Route, Stop
from grouser.rovers.description import Vec3
from grouser.simulation.kind import Drive
from grouser.simulation.tasks import Task


class Hold(NamedTuple):
    """Target angles for joints to hold. None returns a steering joint to the control of `Drive`."""

    angles: dict[str, float | None]


class Pick(NamedTuple):
    """The operator's choice of a candidate route. It carries the route, as the pilot may have replanned since."""

    destination: int  # see `RoutePlan.destination`
    plan_time: float
    candidate: int
    route: Route


class Agenda(NamedTuple):
    """A schedule: the tasks that the rover is to do, in order."""

    tasks: tuple[Task, ...]
    stops: tuple[tuple[Stop, ...], ...] = ()  # each task's route and waits, if the schedule is timed by the Sun
    skips_done: bool = False


@dataclass(frozen=True)
class Jog:
    """A shift of the tool, and a turn by a rotation vector, along the chassis's axes."""

    shift: Vec3
    turn: Vec3


@dataclass(frozen=True)
class Grip:
    share: float  # of the gripper's force


@dataclass(frozen=True)
class Release:
    pass


@dataclass(frozen=True)
class Stow:
    pass


ArmStep = Jog | Grip | Release | Stow


class ArmCommand(NamedTuple):
    arm: str
    step: ArmStep
    refusals_seen: int  # how many of the arm's refusals had reached the operator when this was sent


@dataclass(frozen=True)
class StopArms:
    pass


class Hibernate(NamedTuple):
    until: float | None
    charge: float | None
    sunrise: bool


class SetLamp(NamedTuple):
    name: str
    level: float


Command = Drive | Hold | Pick | Agenda | ArmCommand | StopArms | Hibernate | SetLamp | Order


def changes_destination(command: Command) -> bool:
    if isinstance(command, Order):
        return bool(command.goal or command.route or command.pick_up)
    return isinstance(command, Agenda)


class Telecommand(NamedTuple):
    number: int
    command: Command
    text: str  # for the operator; it is not sent

    @property
    def size(self) -> int:
        """The size on the link in bytes, estimated as the length of the command's text."""
        return len(repr(self.command))
