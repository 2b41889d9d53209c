"""Points the colour camera, and keeps what it has seen of the items."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from grouser.autonomy.fetching.blobs import Blob, find_blobs, into_yard, place_of
from grouser.autonomy.fetching.search import SearchMap
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.localisation.poses import azimuth_and_depression
from grouser.autonomy.mapping.local_map import LocalMap, plane_under
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.picture_quality import picture_fault
from grouser.autonomy.safety import SafeStop, StreamMonitor
from grouser.autonomy.snapshots import AMBER, snapshot
from grouser.interface.messages import Fetch, Frame, Item, JointReading
from grouser.interface.rover import Rover
from grouser.rovers.kinematics import Kinematics
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_SURE_PIXELS = 14.0  # across an item at the range of sight; assumed
_FARTHEST_SIGHT = 12.0  # times the camera's height, beyond which low rocks and swells hide too much; assumed
_STEEPEST_LOOK = math.radians(30)
_POINTED, _STILL, _MAST_TIMEOUT = 0.03, 0.05, 15.0  # rad, rad/s and s
_MAX_FAULTS = 6  # useless pictures in a row
_SNAPSHOT_WIDTH = 646  # px


@dataclass
class ItemDetection:
    place: Floats
    distance: float  # of the rover from the item at the time
    time: float


@dataclass
class DetectorState:
    search: SearchMap
    detections: dict[str, ItemDetection] = field(default_factory=dict)
    looks: list[tuple[float, float]] = field(default_factory=list)  # azimuth and depression of those still to take
    targets: dict[str, float] | None = None  # the mast joints' commanded positions
    since: float = 0.0  # when they were commanded
    pointed: float | None = None  # when the mast reached them
    faults: int = 0


class ItemDetector:
    def __init__(
        self, rover: Rover, fetch: Fetch, rig: CameraRig, localiser: Localiser, limits: Limits, monitor: StreamMonitor
    ) -> None:
        self._rover, self._rig, self._localiser = rover, rig, localiser
        self._limits, self._monitor, self._kinematics = limits, monitor, Kinematics(rover.description)
        self._yard = fetch.yard
        coloured = [camera for camera in rover.cameras.values() if camera.calibration.encoding == "rgb8"]
        coloured = [one for one in coloured if one.calibration.link not in rover.description.arm_links] or coloured
        if not coloured:
            raise InputError(
                f"fetch: rover {rover.description.name} has no colour camera to find the items with; "
                "give one of its cameras color = true"
            )
        self._camera = max(coloured, key=lambda one: (rig.can_pan(one.name), one.calibration.X_BC[0, 2] > 0))
        lens, self._drop = self._camera.calibration, rig.camera_height(self._camera.name)
        self._half_views = lens.width / 2 / lens.K[0, 0], lens.height / 2 / lens.K[1, 1]
        smallest = min(math.sqrt(min(item.size[:2]) * item.size[2]) for item in fetch.items)
        sight = min(lens.K[0, 0] * smallest / _SURE_PIXELS, _FARTHEST_SIGHT * self._drop)
        self.state = DetectorState(SearchMap.of(fetch.yard, max(float(sight), 2 * limits.reach)))

    def look_round(self) -> None:
        """Plan rings of looks, from just above the horizon down to the ground near by."""
        across, down = (2 * 0.9 * math.atan(half) for half in self._half_views)
        turns = math.ceil(math.tau / across)
        azimuths = [math.tau * (turn + 0.5) / turns - math.pi for turn in range(turns)]
        rings = enumerate(np.arange(down / 2 - 0.1, _STEEPEST_LOOK + down / 4, down).tolist() or [_STEEPEST_LOOK])
        looks = [(azimuth, depression) for ring, depression in rings for azimuth in azimuths[:: (-1) ** ring]]
        self._begin(looks if self._rig.can_pan(self._camera.name) else [(0.0, down / 2)])

    def look_at(self, place: Floats) -> None:
        X_WB = self._localiser.pose
        direction = (place - X_WB[:3, 3]) @ X_WB[:3, :3] - self._camera.calibration.X_BC[:3, 3]
        self._begin([azimuth_and_depression(direction)])

    def _begin(self, looks: list[tuple[float, float]]) -> None:
        self.state.looks, self.state.targets = looks, None

    def update(self, joints: JointReading, wanted: Sequence[Item], local: LocalMap) -> bool:
        """Go on with the planned looks. True once all have been taken."""
        state, camera = self.state, self._camera
        while state.looks:
            if not self._point(joints):
                return False
            frame = camera.read() if camera.ready() else None
            period, now = 1 / camera.calibration.rate, self._rover.time
            self._monitor.expect(f"camera {camera.name}", frame.time if frame else None, period, now)
            if not frame or frame.time < (state.pointed or 0.0) - 1e-6:
                return False
            self._examine(frame, joints, wanted, local)
            self._begin(state.looks[1:])
        return True

    def _point(self, joints: JointReading) -> bool:
        state = self.state
        if state.targets is None:
            state.targets = self._rig.aim(self._camera.name, *state.looks[0])
            state.since, state.pointed = joints.time, None
        there = all(
            abs(joints.position[name] - target) < _POINTED and abs(joints.speed[name]) < _STILL
            for name, target in state.targets.items()
        )
        if state.pointed is None and (there or joints.time - state.since > _MAST_TIMEOUT):
            state.pointed = joints.time
        return state.pointed is not None

    def _examine(self, frame: Frame, joints: JointReading, wanted: Sequence[Item], local: LocalMap) -> None:
        state, lens, X_WB = self.state, self._camera.calibration, self._localiser.pose_at(frame.time)
        fault = picture_fault(frame.image)
        state.faults = state.faults + 1 if fault else 0
        if state.faults >= _MAX_FAULTS:
            state.faults = 0
            raise SafeStop(f"camera {self._camera.name} is {fault}")
        if fault:
            return
        motions = self._kinematics.motions(joints.position)
        X_BC = motions[lens.link] @ lens.X_BC
        across, down, middle = (X_WB @ X_BC)[2, :3] @ np.linalg.inv(lens.K)  # how far a pixel's ray rises
        above_horizon = across * np.arange(lens.width) > -middle - down * np.arange(lens.height)[:, None]
        own = self._rig.own_pixels(motions, X_BC, lens.K, (lens.width, lens.height))
        blobs = find_blobs(frame.image, wanted, own, above_horizon)
        state.search.note_look(X_WB @ X_BC, self._half_views, self._drop, self._rover.sun)
        shown = {}
        for item in (item for item in wanted if item.name in blobs):
            place = place_of(blobs[item.name], item, lens, X_WB @ X_BC, lambda at: self._ground(local, X_WB, at))
            if place is not None:
                place = into_yard(place, (X_WB @ X_BC)[:3, 3], self._yard)
                state.detections[item.name] = ItemDetection(place, math.dist(place[:2], X_WB[:2, 3]), frame.time)
                shown[item.name] = blobs[item.name]
        if shown:
            self._show(frame, shown)

    def _ground(self, local: LocalMap, X_WB: Floats, places: Floats) -> Floats:
        """The mapped ground where that is known, and elsewhere the plane that the rover stands on."""
        plane = plane_under(X_WB, self._limits.height, places)
        if not local.layers.size:
            return plane
        terrain = local.terrain(X_WB[:2, 3], math.inf, self._limits)
        cells = ((places - terrain.grid.origin) / terrain.grid.cell - 0.5).T[::-1]
        mapped = map_coordinates(terrain.ground, cells, float, order=1, mode="nearest") + local.datum
        return np.where(terrain.grid.spread(terrain.known, 0.3)[terrain.grid.index(places)], mapped, plane)

    def _show(self, frame: Frame, blobs: dict[str, Blob]) -> None:
        scale = min(_SNAPSHOT_WIDTH / frame.image.shape[1], 1.0)
        picture = cv2.cvtColor(cv2.resize(frame.image, None, None, scale, scale, cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
        for name, blob in blobs.items():
            (u, v), radius = (scale * blob.pixel).astype(int).tolist(), int(scale * math.sqrt(blob.area)) + 8
            cv2.circle(picture, (u, v), radius, AMBER, 2, cv2.LINE_AA)
            cv2.putText(picture, name, (u - radius, v + radius + 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, AMBER)
        self._rover.operator.publish(snapshot(picture, len(blobs), "items", self._camera.name, frame.time))
