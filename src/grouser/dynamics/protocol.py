"""What a scene asks of one rover's physics, whatever its kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from grouser.dynamics.contacts import Contact
from grouser.dynamics.history import KinematicState
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Records
from grouser.world.ground import Ground
from grouser.world.terrain.ruts import Ruts


@dataclass(frozen=True)
class WheelTruth:
    """`sim.truth.wheels[NAME]`."""

    slip: float
    """The slip ratio, from −1 (locked) to 1 (spinning)."""
    sinkage: float
    """The depth below the undisturbed surface."""
    load: float
    """The force along the ground's normal."""
    torque: float
    """The motor's torque."""


class Totals(NamedTuple):
    distance: float
    energy: float
    power: float  # at present
    collisions: int


class DriveCondition(NamedTuple):
    """What is left of a motor, after a fault, heat or a low battery."""

    torque: float = 1.0  # a share of its rated torque; at 0 the joint turns freely
    voltage: float = 1.0  # a share of its rated voltage, which sets its speed with no load
    locked: bool = False  # its joint is held, by a jam or a brake


class MotionHistory(Protocol):
    """The recent motion, which sensors read."""

    joints: list[str]
    motors: list[str]
    torque_constants: Floats

    def at(self, time: float) -> KinematicState: ...
    def chassis_at(self, times: Floats) -> Floats:
        """[time, 7]: the quaternion of R_WB, and the chassis's velocity in the world."""

    def positions(self, ages: Array) -> Floats:
        """p_WB [age, xyz], so many steps ago."""

    def joint_positions(self, state: KinematicState) -> Floats: ...
    def joint_speeds(self, state: KinematicState) -> Floats: ...
    def link_poses(self, state: KinematicState) -> Floats:
        """X_WL [link, 4, 4], in the order of the rover's links."""

    def link_motion(self, state: KinematicState, link: int) -> tuple[Floats, Floats, Floats]:
        """One link's X_WL, the velocity of its origin and its angular velocity, in the world."""


class Dynamics(Protocol):
    rover: RoverDescription
    ground: Ground
    motors: list[str]
    #: The seconds that `history` reaches back.
    memory: float
    #: `on_rows` is handed telemetry as it is made, in the order of `columns`.
    columns: list[str]
    on_rows: Callable[[Floats], None] | None

    @property
    def time(self) -> float: ...
    @property
    def step(self) -> float: ...
    @property
    def steps(self) -> int: ...
    @property
    def outcome(self) -> str | None: ...
    @property
    def reason(self) -> str | None:
        """Why the rover is stuck, while it is."""

    @property
    def now(self) -> KinematicState: ...
    @property
    def history(self) -> MotionHistory: ...
    @property
    def contacts(self) -> list[Contact]: ...
    @property
    def wheels(self) -> dict[str, WheelTruth]: ...
    @property
    def totals(self) -> Totals: ...

    def figures(self) -> dict[str, Any]:
        """Its own keys of a run's summary, among them `mean_slip` and `mean_sinkage`."""

    def steps_until(self, time: float) -> int:
        """How many steps lead to the first instant that is not before `time`."""

    def advance(self, steps: int) -> None:
        """Take `steps` steps, or fewer if the outcome changes."""

    def command(self, motor: int, mode: str, setpoint: float) -> None: ...
    def holds(self, motor: int, mode: str, setpoint: float) -> bool:
        """Whether that is the command that the motor already has."""

    def relist_obstacles(self) -> None:
        """Take up a change in the ground's objects at the next step."""

    def solids(self) -> tuple[Records, Floats]:
        """What other entities collide with: OBSTACLE records at their present poses, and the shapes that they index."""

    def validity_notes(self) -> list[str]:
        """One sentence for each way in which the run has left a model's range so far."""

    def log_now(self) -> None:
        """Write a row of telemetry for this instant, outside the regular ones."""

    def flush(self) -> None:
        """Hand the waiting rows to `on_rows`."""

    def save(self) -> dict[str, Array]:
        """Copies of everything that the future depends on."""

    def restore(self, saved: dict[str, Array]) -> None: ...


class SelfIntegrating(Dynamics, Protocol):
    """A rigid body with a step loop of its own. It meets other entities as the one ball that `solids` gives."""

    @property
    def mass_properties(self) -> tuple[float, float]:
        """Its mass, and its moment of inertia about every axis."""

    def push(self, velocity_change: Floats, spin_change: Floats) -> None: ...

    @property
    def soil_reach(self) -> float:
        """It reads the ground no farther from its centre than this."""

    def meet_moved_soil(self, layers: Sequence[Ruts]) -> None: ...
    def resurvey(self) -> None:
        """Take up a change in the ground within `soil_reach` at the next step."""
