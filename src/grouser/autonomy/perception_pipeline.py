"""Decides when and where the cameras look, and passes each stereo view to the localiser and the maps."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.mapping.local_map import REACH, plane_under
from grouser.autonomy.mapping.scan import scan_of
from grouser.autonomy.perception.camera_rig import CameraRig, picture_fault
from grouser.autonomy.perception.craters import find_craters
from grouser.autonomy.perception.farfield import FARTHEST, PosedImage, far_field, picture_of
from grouser.autonomy.perception.stereo import StereoView
from grouser.autonomy.safety import SafeStop, StreamMonitor
from grouser.autonomy.snapshots import crater_snapshot
from grouser.autonomy.world_model import CraterDetection, WorldModel
from grouser.interface.messages import Frame, JointReading
from grouser.interface.rover import Rover
from grouser.interface.stereo import StereoRig
from grouser.support.arrays import Floats

_SURVEY_SPAN = math.radians(110)
_VIEW_DISTANCE, _VIEW_TURN = 21, math.radians(30)  # cells driven or angle turned between views on the move
_PANORAMA_SPACING = 3.0  # m between the stops at which the pilot looks for craters
_POINTED, _STILL = 0.02, 0.03  # rad and rad/s
_MAST_TIMEOUT = 15.0  # s
_MAX_FAULTS = 3  # useless views in a row
_LEAST_MATCHED = 0.01  # of a view
_MOST_OWN = 0.6  # if the rover's body fills more of a view than this, a useless view is not a camera fault


@dataclass
class Pointing:
    camera: Literal["hazard", "survey", "panorama"]
    azimuth: float = 0.0  # from the heading
    depression: float = 0.0  # below the chassis's plane
    levelling: float = 0.0  # the share of the chassis's tilt that the mast compensates


@dataclass
class PerceptionState:
    looks: list[Pointing] = field(default_factory=list)  # still to take at this stop
    targets: dict[str, float] | None = None  # the mast joints' commanded positions
    since: float = 0.0  # when they were commanded
    pointed: float | None = None  # when the mast reached them
    views: list[tuple[StereoView, Floats]] = field(default_factory=list)  # of this survey, each with X_WB
    pictures: list[PosedImage] = field(default_factory=list)  # of its panorama
    last_panorama: Floats | None = None  # where it was taken
    last_view: Floats | None = None  # X_WB
    rolled: float = 0.0  # the wheels' travel at that view
    faults: dict[str, int] = field(default_factory=dict)
    begun: bool = False


class Perception:
    def __init__(
        self, rover: Rover, cameras: CameraRig, slam: Localiser, limits: Limits, monitor: StreamMonitor
    ) -> None:
        self._rover, self._cameras, self._localiser = rover, cameras, slam
        self._limits, self._monitor = limits, monitor
        self.state = PerceptionState()

    def _rig(self, role: str) -> StereoRig:
        if not (rig := self._cameras.hazard if role == "hazard" else self._cameras.survey):
            raise SafeStop("the rover has no stereo pair that faces forward; give one camera a right_of")
        return rig

    def _ahead(self, rig: StereoRig) -> float:
        """The depression at which the top of the view is just under the horizon."""
        return min(rig.fov[1] / 2 + math.radians(1), math.radians(40))

    def begin_survey(self, azimuth: float, world: WorldModel) -> None:
        """Plan the looks of a stop, toward an azimuth from the heading. The first also looks at the wheels."""
        rig, state = self._rig("survey"), self.state
        looks = [Pointing("survey", 0.0, self._ahead(rig))]
        if self._cameras.can_pan(rig.names[0]):
            turns = _fan(azimuth, _SURVEY_SPAN, 0.85 * rig.fov[0])
            looks = [Pointing("survey", turn, self._ahead(rig), 0.7) for turn in turns]
            if not state.begun:
                steep = min(self._ahead(rig) + 0.7 * rig.fov[1], 1.1)
                looks += [Pointing("survey", turn, steep) for turn in _fan(azimuth, math.pi, rig.fov[0])[::-1]]
        if not state.begun:
            self._assume_start(world)
        state.begun = True
        self._begin([Pointing("hazard")] * (self._rig("hazard") is not rig) + looks + self._panorama(azimuth))

    def _panorama(self, azimuth: float) -> list[Pointing]:
        camera, last = self._cameras.panorama, self.state.last_panorama
        if last is not None and math.dist(last, self._localiser.pose[:2, 3]) < _PANORAMA_SPACING:
            return []
        lens = self._rover.cameras[camera].calibration
        across, down = (2 * math.atan(side / 2 / lens.K[0, 0]) for side in (lens.width, lens.height))
        below = 0.5 * down + math.atan(0.5 * self._cameras.camera_height(camera) / FARTHEST)
        turns = _fan(azimuth, _SURVEY_SPAN, 0.9 * across)[::-1] if self._cameras.can_pan(camera) else [0.0]
        return [Pointing("panorama", turn, below, 0.7) for turn in turns]

    def begin_look_at(self, place: Floats) -> bool:
        """Plan one look at a place on the ground, if the mast can turn to it."""
        camera, X_WB = self._rig("survey").names[0], self._localiser.pose
        if not self._cameras.can_pan(camera):
            return False
        spot = np.array([*place[:2], plane_under(X_WB, self._limits.height, place[:2])])
        x, y, z = (spot - X_WB[:3, 3]) @ X_WB[:3, :3] - self._cameras.camera_pose(camera, {})[:3, 3]
        self._begin([Pointing("survey", math.atan2(y, x), math.atan2(-z, math.hypot(x, y)))])
        return True

    def _begin(self, looks: list[Pointing]) -> None:
        self.state.looks, self.state.targets, self.state.views, self.state.pictures = looks, None, [], []

    def _assume_start(self, world: WorldModel) -> None:
        """Assume flat ground under the rover, and wherever it is too near for the cameras to see."""
        rig, X_WB, limits = self._rig("hazard"), self._localiser.pose, self._limits
        radius = limits.reach + np.hypot(*limits.turning_point) + 2 * limits.cell
        if not self._cameras.can_pan(self._rig("survey").names[0]):
            steepest = min(rig.fov[1] / 2 - math.asin(rig.X_BC[2, 2]), 1.5)
            nearest = self._cameras.camera_height(rig.names[0]) / math.tan(max(steepest, 0.1))
            wide_enough = 1.5 * limits.half_width / math.tan(rig.fov[0] / 2)
            radius = max(radius, rig.X_BC[0, 3] + 1.15 * max(nearest, wide_enough))
        world.local.centre_on(X_WB[:2, 3])
        world.local.assume(np.array([*X_WB[:2, 3], radius]), X_WB, limits.height)

    def survey(self, joints: JointReading, world: WorldModel) -> bool:
        """Take the remaining views of this stop. Returns True once all are in the map."""
        state = self.state
        if not state.looks:
            return True
        while state.looks:
            take = self._take_picture if state.looks[0].camera == "panorama" else self._take_view
            if not take(state.looks[0], joints, world):
                return False
            state.looks, state.targets = state.looks[1:], None
        self._map(state.views, world)
        reach = self._limits.reach + 1.5 * self._cameras.camera_height(state.views[0][0].camera)
        for view, X_WB in state.views:
            world.local.mark_occluded(view, X_WB, self._limits.height, reach)
        if state.pictures:
            self._find_craters(world)
        return True

    def _take_view(self, look: Pointing, joints: JointReading, world: WorldModel) -> bool:
        rig = self._rig(look.camera)
        frames = self._read(rig) if self._point(rig.names[0], look, joints) else None
        if not frames or self._is_early(frames[0]):
            return False
        view = self._see(rig, frames, joints)
        if look.camera == "survey":
            self.state.views.append(view)
        else:
            self._map([view], world)
        return True

    def _take_picture(self, look: Pointing, joints: JointReading, world: WorldModel) -> bool:
        camera = self._rover.cameras[self._cameras.panorama]
        if not self._point(camera.name, look, joints):
            return False
        frame, lens = camera.read() if camera.ready() else None, camera.calibration
        self._monitor.expect(f"camera {camera.name}", frame.time if frame else None, 1 / lens.rate, self._rover.time)
        if not frame or self._is_early(frame):
            return False
        X_WC = self._localiser.pose_at(frame.time) @ self._cameras.camera_pose(camera.name, joints.position)
        self.state.pictures.append(picture_of(camera.name, frame.time, frame.image, lens, X_WC))
        return True

    def _is_early(self, frame: Frame) -> bool:
        """Whether the frame was taken before the mast had come to rest."""
        return frame.time < (self.state.pointed or 0.0) - 1e-6

    def _find_craters(self, world: WorldModel) -> None:
        state = self.state
        pictures, state.pictures, state.last_panorama = state.pictures, [], self._localiser.pose[:2, 3].copy()
        if all(faults := [picture_fault(picture.image) for picture in pictures]):
            raise SafeStop(f"camera {pictures[0].camera} is {faults[0]}")
        ground = far_field([(view, X_WB @ view.X_BC) for view, X_WB in state.views], pictures, self._rover.sun)
        craters = find_craters(ground) if ground else []
        for one in reversed(craters):
            disc = np.array([*one.centre[:2], one.diameter / 2])
            world.add_crater(CraterDetection(disc, one.depth, one.score, self._rover.time))
        self._rover.operator.publish(crater_snapshot(pictures, craters))

    def face_forward(self, joints: JointReading) -> bool:
        """Turn the mast to its driving position. Returns True once the hazard pair faces forward."""
        rig, survey = self._rig("hazard"), self._rig("survey")
        if rig is not survey:
            self._cameras.aim(survey.names[0], 0.0, self._ahead(survey))
            return True
        return self._point(rig.names[0], Pointing("hazard", 0.0, self._ahead(rig)), joints)

    def watch_ahead(self, joints: JointReading, world: WorldModel) -> bool:
        """On the move: take a view if the rover has come far enough since the last. True if it did."""
        X_WB, last = self._localiser.pose, self.state.last_view
        # Wheel travel also triggers a view. Otherwise an estimate that wrongly stood still would never be corrected.
        spun = self._localiser.rolled - self.state.rolled > 2 * _VIEW_DISTANCE * self._limits.cell
        if last is not None and not spun:
            turned = math.acos(min(float(X_WB[:3, 0] @ last[:3, 0]), 1.0))
            if math.dist(X_WB[:3, 3], last[:3, 3]) < _VIEW_DISTANCE * self._limits.cell and turned < _VIEW_TURN:
                return False
        if frames := self._read(self._rig("hazard")):
            self._map([self._see(self._rig("hazard"), frames, joints)], world)
        return bool(frames)

    def _point(self, camera: str, look: Pointing, joints: JointReading) -> bool:
        state = self.state
        if state.targets is None:
            up = self._localiser.pose[2, :3]  # in the chassis frame
            climb = math.asin(min(max(up[0] * math.cos(look.azimuth) + up[1] * math.sin(look.azimuth), -1), 1))
            state.targets = self._cameras.aim(camera, look.azimuth, look.depression + look.levelling * climb)
            state.since, state.pointed = joints.time, None
        still = all(abs(joints.speed[name]) < _STILL for name in state.targets)
        there = all(abs(joints.position[name] - target) < _POINTED for name, target in state.targets.items())
        if state.pointed is None and ((still and there) or joints.time - state.since > _MAST_TIMEOUT):
            state.pointed = joints.time if state.targets else 0.0
        return state.pointed is not None

    def _read(self, rig: StereoRig) -> tuple[Frame, Frame] | None:
        frames = self._cameras.read_pair(rig)
        for name in rig.names:
            camera = self._rover.cameras[name]
            if frames or not camera.ready():
                period = 1 / camera.calibration.rate
                self._monitor.expect(f"camera {name}", frames[0].time if frames else None, period, self._rover.time)
        return frames

    def _see(self, rig: StereoRig, frames: tuple[Frame, Frame], joints: JointReading) -> tuple[StereoView, Floats]:
        view = self._cameras.match(rig, frames, joints.position)
        kinds = [picture_fault(frame.image) for frame in frames]
        faults = [f"camera {name} is {kind}" for name, kind in zip(rig.names, kinds, strict=True) if kind]
        if np.mean(view.disparity > 0) < _LEAST_MATCHED:
            faults.append(f"cameras {' and '.join(rig.names)} show nothing that stereo can match")
        if not faults or np.mean(view.own) < _MOST_OWN:
            self._count_fault(view.camera, faults[0] if faults else "")
        self._localiser.see(view)
        if rig is self._cameras.hazard:
            self.state.last_view, self.state.rolled = self._localiser.pose.copy(), self._localiser.rolled
        return view, self._localiser.pose_at(view.time).copy()

    def _count_fault(self, camera: str, fault: str) -> None:
        self.state.faults[camera] = self.state.faults.get(camera, 0) + 1 if fault else 0
        if self.state.faults[camera] >= _MAX_FAULTS:
            self.state.faults[camera] = 0
            raise SafeStop(fault)

    def _map(self, views: list[tuple[StereoView, Floats]], world: WorldModel) -> None:
        limits = self._limits
        world.local.centre_on(self._localiser.pose[:2, 3])
        posed = [(view, X_WB @ view.X_BC) for view, X_WB in views]
        if scan := scan_of(posed, limits.cell, REACH * limits.cell, limits.step):
            world.local.add(scan)


def _fan(middle: float, span: float, width: float) -> list[float]:
    """The azimuths of views of that width that cover a span."""
    count = math.ceil(span / width - 0.1)
    return [middle + (index - (count - 1) / 2) * span / count for index in range(count)]
