"""What the operator has before them: only what has come down the radio link."""

from dataclasses import dataclass, field
from typing import NamedTuple

from grouser.dynamics.protocol import WheelTruth
from grouser.interface.guidance import Chart, PilotMode, Plan, Request, Resolution, Route, Status


class Drive(NamedTuple):
    speed: float = 0.0
    turn_rate: float = 0.0
    crab: float = 0.0


@dataclass(frozen=True, eq=False)
class Telemetry:
    """The rover at one instant, as the simulator knows it."""

    time: float
    position: tuple[float, float, float]
    orientation: tuple[float, ...]  # the quaternion (w, x, y, z) of R_WB
    heading: float  # a Tumbleweed's is that of its travel
    pitch: float
    roll: float
    speed: float  # over the ground
    distance: float
    energy: float
    power: float
    collisions: int
    outcome: str | None  # "stuck", "tipped", "out_of_bounds" or "diverged"
    joints: dict[str, float]
    wheels: dict[str, WheelTruth]
    mode: PilotMode
    drive: Drive  # the manual command that holds
    obeyed: int  # the number of the last command that the rover has had
    obeyed_at: float
    agenda: tuple[str, ...]  # the tasks of a schedule that are left
    done: tuple[str, ...]  # the tasks that are done
    status: Status | None  # the pilot's own account

    @property
    def size(self) -> int:
        """Bytes on the link, at four a number."""
        return 4 * (40 + len(self.joints) + 4 * len(self.wheels))


class Picture(NamedTuple):
    time: float
    jpeg: bytes


class Ghost(NamedTuple):
    """Where the rover should be at `time`, when a command that is given now reaches it."""

    time: float
    position: tuple[float, float]
    heading: float


@dataclass(frozen=True, eq=False)
class View:
    """It does not change. `Guidance.view` is a new one when more has arrived."""

    telemetry: Telemetry
    plan: Plan | None = None
    chart: Chart | None = None  # the pilot's 3D map
    request: Request | None = None  # the one that waits for the operator
    resolution: Resolution | None = None  # what came of the last answer
    pictures: dict[str, Picture] = field(default_factory=dict)  # by camera

    @property
    def routes(self) -> tuple[Route, ...]:
        """The pilot's candidates."""
        return self.plan.candidates if self.plan else ()

    @property
    def activity(self) -> str:
        """How the rover has ended up, or else what its pilot is doing."""
        status = self.telemetry.status
        return self.telemetry.outcome or (status.activity if status else "idle")
