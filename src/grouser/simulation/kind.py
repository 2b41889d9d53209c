"""What differs between kinds of rover. Nothing else in a scene asks which kind it has."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from grouser.dynamics.plugins import CollisionDetector, WheelForceLaw
from grouser.dynamics.protocol import Dynamics
from grouser.interface.rover import Rover
from grouser.rovers.description import RoverDescription
from grouser.simulation.drive import DriveSettings
from grouser.simulation.scenario import FleetMember, Scenario
from grouser.simulation.truth import Truth
from grouser.support.arrays import Floats
from grouser.world.ground import Ground
from grouser.world.terrain.ruts import Ruts


class Drive(NamedTuple):
    """An operator's manual command. Each kind of rover gives the numbers their meaning."""

    speed: float = 0.0
    turn_rate: float = 0.0
    crab: float = 0.0


class TestDriver(Protocol):
    """Follows a route by the true pose."""

    period: float
    state: dict[str, Any]

    @property
    def arrived(self) -> bool: ...

    def update(self) -> None: ...


class EngineSetup(NamedTuple):
    """What a rover's physics is built from. Its history must reach back `memory` seconds."""

    scenario: Scenario
    member: FleetMember
    ground: Ground
    memory: float
    logs_loads: bool  # for a sensor of a joint's wrench
    wheel_force: WheelForceLaw | None
    collision_detector: CollisionDetector | None


class RoverKind(Protocol):
    description: RoverDescription
    #: How far from its origin it meets the ground, and the lattice of its ruts.
    reach: float
    ruts: Ruts
    #: How many numbers `act` takes, and whether physics.step can change during a run.
    action_size: int
    has_adjustable_step: bool
    #: The most steps of its motion that its engine can remember for sensors.
    history_steps: int
    #: The manual command that stops it, and whether any other has to be worked out anew as the rover moves.
    manual_stop: Drive
    repeats_manual_drive: bool

    def make_engine(self, setup: EngineSetup) -> Dynamics:
        """Its physics, with the rover set down."""

    def make_driver(self, drive: DriveSettings, rover: Rover, truth: Truth) -> TestDriver: ...

    def start_constant_drive(self, drive: DriveSettings, rover: Rover) -> bool:
        """Obey drive.mode = "constant". Returns whether the rover is now meant to move."""

    def act(self, action: Floats, rover: Rover, truth: Truth) -> None:
        """Drive by numbers from −1 to 1."""

    def heading(self, truth: Truth, before: float) -> float:
        """The way that counts as ahead for an operator, given what it was a moment ago."""

    def drive_manually(self, drive: Drive, heading: float, rover: Rover, truth: Truth) -> None: ...

    def describe_drive(self, drive: Drive) -> str:
        """A manual command in words, for the event log."""

    def adjustable(self, scenario: Scenario) -> dict[str, float]:
        """The scenario's values that can change for it during a run, by dotted key."""

    def adjust(self, scenario: Scenario) -> None:
        """Take up those values."""


KindFactory = Callable[[RoverDescription], RoverKind]
