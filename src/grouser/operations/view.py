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
    """The tool's pose is in the chassis frame. The gripper's and the wrist's figures are their sensors'."""

    position: tuple[float, ...]
    orientation: tuple[float, ...]  # the quaternion (w, x, y, z) of R_BT
    direction: tuple[float, ...]  # in which the tool points
    moving: bool  # or about to
    waiting: int  # the commands that have arrived, and wait for their turn
    opening: float | None  # between the fingers
    holding: bool
    wrist_force: tuple[float, ...] | None  # along the sensor's axes
    refusal: Refusal | None  # the newest, until the arm takes another command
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
    """A plan, with what it is for."""

    destination: int  # how many the rover had been given by then; each task of a schedule is one
    ordered_by: int  # the number of the last command that had changed where it goes
    heading: float  # the rover's, by its estimate
    names: tuple[str, ...] = ()  # of all the routes that have been offered to this destination, in that order


@dataclass(frozen=True, eq=False)
class Telemetry:
    """The rover at one instant, as the simulator knows it. What it knows itself is in `estimate`."""

    time: float
    position: tuple[float, float, float]
    orientation: tuple[float, ...]  # the quaternion (w, x, y, z) of R_WB
    heading: float  # for a rover that has no front, the direction of its travel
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
    drive: Drive  # the manual command in effect
    obeyed: int  # the number of the last command that the rover executed
    obeyed_at: float
    agenda: tuple[str, ...]  # the tasks of a schedule that are left
    done: tuple[str, ...]  # the tasks that are done
    status: Status | None  # the pilot's own status report
    readouts: dict[str, Readout] = field(default_factory=dict)  # by device, once `watch_devices` has asked for them
    scene: ScenePoses = field(default_factory=ScenePoses)  # the other rovers, the objects and the moved soil
    arms: dict[str, ArmTelemetry] = field(default_factory=dict)
    #: The true x, y, z, roll, pitch and heading at the time of `status`.
    pose_at_status: tuple[float, ...] | None = None
    charge: float | None = None  # of its battery
    temperatures: tuple[float, ...] = ()  # K, of its thermal nodes
    estimate: Estimate | None = None  # a rover without a pilot has none
    lamps: dict[str, LampState] = field(default_factory=dict)
    destination: int = 0  # as `RoutePlan` has it
    refusal: Refusal | None = None  # the newest of a command that is not an arm's
    sun: dict[str, float] | None = None  # the angles at which an instructor holds it

    @property
    def arm(self) -> ArmTelemetry | None:
        """The first of `arms`."""
        return next(iter(self.arms.values()), None)

    @property
    def size(self) -> int:
        """The size on the link in bytes, at four bytes a number and twelve a readout's field. `scene` is free."""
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
    """An immutable snapshot. `Guidance.view` is replaced by a new one whenever more data arrives."""

    telemetry: Telemetry
    plan: RoutePlan | None = None
    chart: Chart | None = None  # the pilot's 3D map
    request: Request | None = None  # the request that awaits the operator's answer
    resolution: Resolution | None = None  # the result of the last answer
    pictures: dict[str, JpegImage] = field(default_factory=dict)  # by camera
    scans: dict[str, LidarScan] = field(default_factory=dict)  # by lidar
    sighted: ScenePoses = field(default_factory=ScenePoses)  # `telemetry.scene`, as far as the rover has come near it
    approved: Path = ()  # the segment that the last answer approved

    @property
    def pose(self) -> Estimate | Telemetry:
        """The rover's estimate of itself, or the truth for one that has none."""
        return self.telemetry.estimate or self.telemetry

    @property
    def routes(self) -> tuple[Route, ...]:
        """The candidate routes of the pilot's latest plan."""
        return self.plan.candidates if self.plan else ()

    @property
    def activity(self) -> str:
        """The failure that has stopped the rover, if any, and otherwise what its pilot is doing."""
        status = self.telemetry.status
        return self.telemetry.outcome or (status.activity if status else "idle")
