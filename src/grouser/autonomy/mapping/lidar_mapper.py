"""Reads the rover's lidars as it moves, puts their sweeps into the local map, and drops a lidar that has failed."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from grouser.autonomy.grid import Grid
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation import scan_matching
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.mapping import sweeps
from grouser.autonomy.mapping.local_map import REACH
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.lidar import FIELDS, Lidar, Sweep, lidars_of, sweep_of
from grouser.autonomy.safety import SafeStop, StreamMonitor
from grouser.autonomy.world_model import WorldModel
from grouser.interface.messages import JointReading, Reading
from grouser.interface.rover import Rover
from grouser.rovers.kinematics import Kinematics, moved
from grouser.support.arrays import Floats

# All assumed.
_SWEEP_SPACING, _SCAN_SPACING = 2, 10  # cells of the wheels' travel between two sweeps, and between two scans
_OLDEST = 8.0  # s for which a sweep is kept; the localiser remembers its poses for longer
_STEADY = 0.01  # rad or m by which a lidar may move on the chassis during a sweep
_LATE, _LATE_PERIODS = 0.3, 1.5  # s and a lidar's periods, beyond both of which its sweep is overdue
_AROUND_MOVING = 0.3  # m
_LEAST_SHARED, _MAX_MISFITS = 50, 3  # cells that a scan and the map both have; scans in a row that do not fit it
_STALLED = "has stalled"


@dataclass
class LidarTrack:
    """What is known of one lidar."""

    sweeps: list[Sweep] = field(default_factory=list)  # that are not yet in the map
    read_at: float = -1.0  # the time of the last one
    rolled: float = 0.0  # the wheels' travel then
    checksum: int = 0
    X_BD: Floats | None = None  # its mount, as it has been since `steady_since`
    steady_since: float = -1e9
    shows_ground: bool | None = None  # None before its first sweep
    blind_radius: float | None = None  # None if it has shown no ground ahead
    misfits: int = 0
    failure: str = ""


@dataclass
class LidarState:
    tracks: dict[str, LidarTrack] = field(default_factory=dict)
    rolled: float = 0.0  # the wheels' travel at the last scan
    stopped_at: float = 0.0  # when the present survey began
    darkness: str = ""  # why the pilot drives without its cameras, if it does
    has_start: bool = False  # whether the map has the ground round the rover


class LidarMapper:
    def __init__(
        self,
        rover: Rover,
        cameras: CameraRig,
        slam: Localiser,
        limits: Limits,
        monitor: StreamMonitor,
        report: Callable[[str], None],
    ) -> None:
        self._rover, self._cameras, self._localiser, self._limits = rover, cameras, slam, limits
        self._monitor, self.report = monitor, report
        self._lidars, self._kinematics = lidars_of(rover), Kinematics(rover.description)
        #: Whether the last `update` waited in vain for a sweep that shows the ground.
        self.is_overdue = False
        self.state = LidarState()

    def _working(self) -> list[tuple[Lidar, LidarTrack]]:
        tracks = [(lidar, self.state.tracks.setdefault(lidar.name, LidarTrack())) for lidar in self._lidars]
        return [(lidar, track) for lidar, track in tracks if not track.failure]

    @property
    def shows_ground(self) -> bool:
        """Whether a working lidar does so, or has yet to be tried."""
        return any(track.shows_ground is not False for _, track in self._working())

    @property
    def shortcoming(self) -> str:
        """Why none does."""
        tracks = self.state.tracks.items()
        return " and ".join(f"lidar {name} {track.failure or 'shows no ground near by'}" for name, track in tracks)

    @property
    def blind_radius(self) -> float:
        return min((track.blind_radius or math.inf for _, track in self._working()), default=math.inf)

    @property
    def has_surveyed(self) -> bool:
        """Whether each lidar has given a sweep since the rover stopped."""
        return all(track.read_at >= self.state.stopped_at for _, track in self._working())

    def begin_survey(self) -> None:
        """Also takes back a lidar that had stalled, if it works again."""
        self.state.stopped_at = self._rover.time
        for name, track in self.state.tracks.items():
            if track.failure == _STALLED and self._rover.devices[name].ready():
                track.failure = ""
                self.report(f"lidar {name} works again")

    def update(self, joints: JointReading, world: WorldModel, surveying: bool = False) -> bool:
        """Read the sweeps that are due, without waiting. Returns True if they have made a scan for the map."""
        rolled, cell, self.is_overdue = self._localiser.rolled, self._limits.cell, False
        motions = self._kinematics.motions(joints.position)
        for lidar, track in self._working():
            X_BD = motions[lidar.link] @ lidar.X_BD
            if track.X_BD is None or np.abs(X_BD - track.X_BD).max() > _STEADY:
                track.X_BD, track.steady_since = X_BD, track.steady_since if track.X_BD is None else joints.time
            is_due = surveying and track.read_at < self.state.stopped_at
            is_due |= rolled - track.rolled >= _SWEEP_SPACING * cell
            is_steady = joints.time - track.steady_since > lidar.period
            if is_due and is_steady and (reading := self._read(lidar, track)):
                self._keep(lidar, track, reading, motions)
        return not surveying and rolled - self.state.rolled >= _SCAN_SPACING * cell and self.map(world)

    def _read(self, lidar: Lidar, track: LidarTrack) -> Reading | None:
        device, stream = self._rover.devices[lidar.name], f"lidar {lidar.name}"
        reading = cast(Reading, device.read()) if device.ready() else None
        try:
            silence = self._monitor.expect(stream, reading.time if reading else None, lidar.period, self._rover.time)
        except SafeStop:
            del self._monitor.missed[stream]
            self._drop(lidar, track, _STALLED)
            return None
        self.is_overdue |= bool(track.shows_ground) and silence > max(_LATE, _LATE_PERIODS * lidar.period)
        if reading and not reading.fields.keys() >= set(FIELDS):
            self._drop(lidar, track, f"lacks one of the fields {', '.join(FIELDS)}")
            return None
        return reading if reading and reading.time - lidar.period >= track.steady_since else None

    def _keep(self, lidar: Lidar, track: LidarTrack, reading: Reading, motions: dict[str, Floats]) -> None:
        limits, rolled, X_BD = self._limits, self._localiser.rolled, motions[lidar.link] @ lidar.X_BD
        sweep = sweep_of(reading, X_BD, self._localiser.pose_at, REACH * limits.cell, lidar.noise)
        own = self._cameras.own_points(motions, sweep.points, limits.cell + 3 * lidar.noise)
        sweep = Sweep(sweep.time, sweep.eye, sweep.points[~own], sweep.spacing, sweep.noise)
        checksum = zlib.crc32(np.asarray(reading.points).tobytes())
        if checksum == track.checksum and len(sweep.points):
            if rolled - track.rolled > limits.cell:
                self._drop(lidar, track, "is frozen")
            else:
                track.read_at = sweep.time
            return
        track.sweeps = [*track.sweeps, sweep]
        track.read_at, track.rolled, track.checksum = sweep.time, rolled, checksum
        if not track.shows_ground:
            track.shows_ground = len(sweeps.ground_points(sweep, limits)) > _LEAST_SHARED

    def _drop(self, lidar: Lidar, track: LidarTrack, failure: str) -> None:
        track.failure, track.sweeps = failure, []
        self.report(f"lidar {lidar.name} {failure}; it goes on without it")

    def map(self, world: WorldModel) -> bool:
        """Put the sweeps into the map. Those near a lander are left out, since its deck would pass for rocks."""
        local, here, has_mapped = world.local, self._localiser.pose[:2, 3], False
        self.state.rolled = self._localiser.rolled
        for lidar, track in self._working():
            batch = [sweep for sweep in track.sweeps if self._rover.time - sweep.time < _OLDEST]
            track.sweeps = []
            if batch and not (local.deck and local.deck.is_near(here)):
                local.centre_on(here)
                has_mapped |= self._add(lidar, track, batch, world)
        if type(self._localiser) is Slam and (has_mapped or not self.state.darkness):
            scan_matching.mark(self._localiser.odometry.state.filter, bool(self.state.darkness))
        return has_mapped

    def _add(self, lidar: Lidar, track: LidarTrack, batch: list[Sweep], world: WorldModel) -> bool:
        limits, last = self._limits, batch[-1]
        parts = [sweeps.ground_points(sweep, limits) if track.shows_ground else sweep.points for sweep in batch]
        points = self._placed(batch, parts, world)
        if track.shows_ground and len(points):
            if not self._fit(points, world):
                track.misfits += 1
                if track.misfits >= _MAX_MISFITS:
                    self._drop(lidar, track, "does not agree with the map")
                return False
            points, track.misfits = self._placed(batch, parts, world), 0
        eye = moved(self._localiser.pose_at(last.time), last.eye)
        if track.shows_ground:
            radius = sweeps.blind_radius(points, self._localiser.pose, limits.height)
            track.blind_radius = radius if math.isfinite(radius) else None
            scan = sweeps.ground_scan(points, eye, last, limits)
        else:
            scan = sweeps.obstacle_scan(points, eye, lidar.noise, world.local, limits)
        if scan:
            world.local.add(scan, limits.sure_step if track.shows_ground else math.inf)
            world.lift_zones(limits.sure_step)
        return scan is not None

    def _placed(self, batch: list[Sweep], parts: list[Floats], world: WorldModel) -> Floats:
        """Each sweep's part in the world, without the things that the cameras have seen to move."""
        placed = []
        for sweep, part in zip(batch, parts, strict=True):
            points = moved(self._localiser.pose_at(sweep.time), part)
            placed.append(sweeps.without_discs(points, world.moving.discs(sweep.time), _AROUND_MOVING))
        return np.vstack(placed)

    def _fit(self, points: Floats, world: WorldModel) -> bool:
        """Whether the points lie on the map's ground. Without cameras, they also correct the bundled localiser."""
        grid, slam = Grid.around(points[:, :2], 0.0, self._limits.cell), self._localiser
        new, old = sweeps.mean_heights(points, grid), world.local.measured(grid)
        rises = (new[0] - old[0])[new[1] & old[1]]
        if len(rises) >= _LEAST_SHARED and abs(np.median(rises)) > max(self._limits.sure_step, 2 * grid.cell):
            return False
        if self.state.darkness and type(slam) is Slam and (found := scan_matching.match(new, old, grid.cell)):
            scan_matching.correct(slam.odometry.state.filter, slam.pose, *found)
        return True
