"""What the operator can see: only the data that has arrived over the radio link."""

from dataclasses import dataclass, field
from typing import NamedTuple

from grouser.dynamics.protocol import WheelTruth
from grouser.interface.guidance import Chart, PilotMode, Plan, Request, Resolution, Route, Status
from grouser.operations.readouts import Readout
from grouser.simulation.kind import Drive
from grouser.simulation.scene_poses import ScenePoses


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

    @property
    def size(self) -> int:
        """The size on the link in bytes, at four bytes a number and twelve a readout's field. `scene` is free."""
        return 4 * (40 + len(self.joints) + 4 * len(self.wheels) + 3 * sum(map(len, self.readouts.values())))


class JpegImage(NamedTuple):
    time: float
    jpeg: bytes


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
