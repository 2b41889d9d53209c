"""What the operator can see: only the data that has arrived over the radio link."""

from dataclasses import dataclass, field
from typing import NamedTuple

from grouser.dynamics.protocol import WheelTruth
from grouser.interface.guidance import Chart, Path, PilotMode, Plan, Request, Resolution, Route, Status
from grouser.operations.readouts import Readout
from grouser.simulation.kind import Drive
from grouser.simulation.scene_poses import ScenePoses
from grouser.support.arrays import Floats


@dataclass(frozen=True)
class Refusal:
    """Why a rover or its arm has not carried out a command."""

    time: float
    text: str
    dropped: int = 0  # the later commands to the arm that were dropped with it


@dataclass(frozen=True, eq=False)
class ArmTelemetry:
    """`view.telemetry.arm`: an arm's state, in the chassis frame."""

    position: tuple[float, ...]
    """The tool's position."""
    orientation: tuple[float, ...]
    """The tool's quaternion."""
    direction: tuple[float, ...]
    """The direction in which the tool points."""
    moving: bool
    """Whether the arm is moving, or about to."""
    waiting: int
    """The number of commands queued on board."""
    opening: float | None
    """The gap between the fingers; `None` for a dock."""
    holding: bool
    """Whether the gripper holds something."""
    wrist_force: tuple[float, ...] | None
    """The reading of the force sensor nearest to the tool, along its own axes, or `None`."""
    refusal: Refusal | None
    """The `time` and `text` of an unreachable or blocked move, until the next command.

    Commands sent before the operator heard of it are discarded, and counted in `dropped`.
    """
    refusals: int  # so far


@dataclass(frozen=True, eq=False)
class Estimate:
    """The rover as it knows itself: by its pilot's last report, at `time`, and by its encoders."""

    time: float
    position: tuple[float, float, float]
    orientation: tuple[float, ...]  # the quaternion (w, x, y, z) of R_WB
    heading: float
    pitch: float
    roll: float
    speed: float
    distance: float
    slip: float
    joints: dict[str, float]  # empty while the encoders give nothing
    torques: dict[str, float]


class LampState(NamedTuple):
    """In the chassis frame."""

    level: float
    position: tuple[float, ...]
    direction: tuple[float, ...]
    half_angle: float


class RoutePlan(Plan):
    """A plan, labelled with the destination that it leads to."""

    destination: int  # counts the destinations that the rover has been given, with each task of a schedule as one
    ordered_by: int  # the number of the last command that changed the destination
    heading: float  # the rover's, by its estimate
    names: tuple[str, ...] = ()  # of all the routes that have been offered to this destination, in that order


@dataclass(frozen=True, eq=False)
class Telemetry:
    """`view.telemetry`: the rover's state, delayed by the link. Its pose, `wheels` and `scene` are ground truth."""

    time: float
    """When it was sampled."""
    position: tuple[float, float, float]
    """The chassis's position in the world."""
    orientation: tuple[float, ...]
    """The chassis's quaternion."""
    heading: float
    """The heading; for a Tumbleweed, the direction of travel."""
    pitch: float
    """The pitch, positive nose down."""
    roll: float
    """The roll, positive left side up."""
    speed: float
    """The speed over the ground."""
    distance: float
    """The distance driven."""
    energy: float
    """The energy that the motors have used."""
    power: float
    """The power that the motors draw."""
    collisions: int
    """The number of collisions."""
    outcome: str | None
    """The rover's failure, as in `Simulation.outcome`."""
    joints: dict[str, float]
    """Each joint's position, by name."""
    wheels: dict[str, WheelTruth]
    """Each wheel's state, by name."""
    mode: PilotMode
    """The mode in effect."""
    drive: Drive
    """The manual drive command in effect."""
    obeyed: int  # the number of the last command that the rover executed
    obeyed_at: float
    agenda: tuple[str, ...]
    """The names of the schedule's remaining tasks."""
    done: tuple[str, ...]
    """The names of its finished tasks."""
    status: Status | None
    """The pilot's status."""
    readouts: dict[str, Readout] = field(default_factory=dict)
    """After `watch_devices`, each device's newest fields, or its `error`.

    An array of over six numbers is reduced to `shape`, `min` and `max`.
    """
    scene: ScenePoses = field(default_factory=ScenePoses)
    """The rest of the scene, which takes no bandwidth.

    Its `rovers` have `position`, `orientation`, `heading` and `joints`.
    """
    arms: dict[str, ArmTelemetry] = field(default_factory=dict)
    """Each arm's state, by name."""
    #: The true x, y, z, roll, pitch and heading at the time of `status`.
    pose_at_status: tuple[float, ...] | None = None
    charge: float | None = None
    """The battery's charge, from 0 to 1."""
    temperatures: tuple[float, ...] = ()
    """The thermal nodes' temperatures, in kelvin."""
    estimate: Estimate | None = None
    """The `Estimate` that the rover itself has of `time`, `position`, `orientation`, `heading`, `pitch`, `roll`,
    `speed`, `distance`, `slip`, `joints` and `torques`; `None` without a pilot.
    """
    lamps: dict[str, LampState] = field(default_factory=dict)
    destination: int = 0  # see `RoutePlan.destination`
    refusal: Refusal | None = None  # the newest refusal of any command but an arm's
    sun: dict[str, float] | None = None  # the Sun's angles, while an instructor holds it still

    @property
    def arm(self) -> ArmTelemetry | None:
        """The first of `arms`, or `None`."""
        return next(iter(self.arms.values()), None)

    @property
    def size(self) -> int:
        """Internal: the size on the link in bytes, at four bytes a number and twelve a readout's field.

        `scene` is free.
        """
        numbers = 40 + len(self.joints) + 4 * len(self.wheels) + 3 * sum(map(len, self.readouts.values()))
        refusals = sum(len(arm.refusal.text) for arm in self.arms.values() if arm.refusal)
        return 4 * (numbers + 20 * len(self.arms)) + refusals


class JpegImage(NamedTuple):
    time: float
    jpeg: bytes

    @property
    def size(self) -> int:
        return len(self.jpeg)


class LidarScan(NamedTuple):
    time: float
    points: Floats  # [point, xyz]: some of a sweep, in the world as the rover believes it to be

    @property
    def size(self) -> int:
        """On the link, at two bytes a number."""
        return 2 * self.points.size


class CommandInFlight(NamedTuple):
    text: str
    arrival: float  # at the rover, if it has contact then


class LinkStatus(NamedTuple):
    contact: bool
    reason: str  # why there is none
    delay: float  # one way


class PredictedPose(NamedTuple):
    """The rover's expected pose at `time`, which is when a command sent now would reach it."""

    time: float
    position: tuple[float, float]
    heading: float


@dataclass(frozen=True, eq=False)
class OperatorView:
    """`guidance.view`: an immutable snapshot of what has arrived by radio."""

    telemetry: Telemetry
    """The newest telemetry."""
    plan: RoutePlan | None = None
    """The pilot's newest `Plan`."""
    chart: Chart | None = None
    """The pilot's newest map."""
    request: Request | None = None
    """The request that waits for an answer."""
    resolution: Resolution | None = None
    """What came of the last answer."""
    pictures: dict[str, JpegImage] = field(default_factory=dict)
    """Each watched camera's newest `time` and `jpeg`, by name."""
    scans: dict[str, LidarScan] = field(default_factory=dict)
    """Each watched lidar's newest points, by name."""
    sighted: ScenePoses = field(default_factory=ScenePoses)
    """The objects and other rovers, each where it was last seen from within 15 m."""
    approved: Path = ()  # the segment that the last answer approved

    @property
    def pose(self) -> Estimate | Telemetry:
        """`telemetry.estimate`, or the telemetry itself for a rover without a pilot."""
        return self.telemetry.estimate or self.telemetry

    @property
    def routes(self) -> tuple[Route, ...]:
        """The plan's candidate routes."""
        return self.plan.candidates if self.plan else ()

    @property
    def activity(self) -> str:
        """The rover's failure, such as `stuck`, or else the pilot's `Status.activity`."""
        status = self.telemetry.status
        return self.telemetry.outcome or (status.activity if status else "idle")
