"""What the operator can see: only the data that has arrived over the radio link."""

from dataclasses import dataclass, field
from typing import NamedTuple

from grouser.dynamics.protocol import WheelTruth
from grouser.interface.guidance import Chart, PilotMode, Plan, Request, Resolution, Route, Status
from grouser.operations.readouts import Readout
from grouser.simulation.kind import Drive
from grouser.simulation.scene_poses import ScenePoses


@dataclass(frozen=True)
class Refusal:
    """Why an arm has not carried out a command."""

    time: float
    text: str
    dropped: int  # the later commands to the arm that were dropped with it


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
class Telemetry:
    """The rover at one instant, as the simulator knows it."""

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
    plan: Plan | None = None
    chart: Chart | None = None  # the pilot's 3D map
    request: Request | None = None  # the request that awaits the operator's answer
    resolution: Resolution | None = None  # the result of the last answer
    pictures: dict[str, JpegImage] = field(default_factory=dict)  # by camera

    @property
    def routes(self) -> tuple[Route, ...]:
        """The candidate routes of the pilot's latest plan."""
        return self.plan.candidates if self.plan else ()

    @property
    def activity(self) -> str:
        """The failure that has stopped the rover, if any, and otherwise what its pilot is doing."""
        status = self.telemetry.status
        return self.telemetry.outcome or (status.activity if status else "idle")
