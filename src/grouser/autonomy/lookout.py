"""When and where the pilot looks, and how what it sees reaches its localiser and its maps."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from grouser.autonomy.knowledge import Knowledge, Sighting
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.mapping.near import REACH, plane_under
from grouser.autonomy.mapping.scan import scan_of
from grouser.autonomy.perception.craters import find_craters
from grouser.autonomy.perception.eyes import Eyes, picture_fault
from grouser.autonomy.perception.farfield import FARTHEST, Picture, far_field, picture_of
from grouser.autonomy.perception.stereo import StereoView
from grouser.autonomy.safety import SafeStop, Watchdog
from grouser.autonomy.snapshots import crater_snapshot
from grouser.interface.messages import Frame, JointReading
from grouser.interface.rover import Rover
from grouser.interface.stereo import StereoRig
from grouser.support.arrays import Floats

_SURVEY_SPAN = math.radians(110)
_GLANCE_DISTANCE, _GLANCE_TURN = 21, math.radians(30)  # cells driven or angle turned between views on the move
_PANORAMA_SPACING = 3.0  # m between the stops at which the pilot looks for craters
_POINTED, _STILL = 0.02, 0.03  # rad and rad/s
_MAST_PATIENCE = 15.0  # s
_FAULTS_BORNE = 3  # useless views in a row
_LEAST_MATCHED = 0.01  # of a view
_MOST_OWN = 0.6  # of a view that the rover's body fills, beyond which a useless one is no fault of the cameras


@dataclass
class Look:
    camera: Literal["watch", "survey", "panorama"]
    azimuth: float = 0.0  # from the heading
    depression: float = 0.0  # below the chassis's plane
    levelling: float = 0.0  # how much of the chassis's tilt is made up for


@dataclass
class Watch:
    looks: list[Look] = field(default_factory=list)  # still to take at this stop
    targets: dict[str, float] | None = None  # of the mast, once it has been told to go there
    since: float = 0.0  # when it was told
    pointed: float | None = None  # when it got there
    views: list[tuple[StereoView, Floats]] = field(default_factory=list)  # of this survey, each with X_WB
    pictures: list[Picture] = field(default_factory=list)  # of its panorama
    last_panorama: Floats | None = None  # where it was taken
    last_glance: Floats | None = None  # X_WB
    rolled: float = 0.0  # by the wheels until then
    faults: dict[str, int] = field(default_factory=dict)
    begun: bool = False


class Lookout:
    def __init__(self, rover: Rover, eyes: Eyes, localiser: Localiser, limits: Limits, watchdog: Watchdog) -> None:
        self._rover, self._eyes, self._localiser = rover, eyes, localiser
        self._limits, self._watchdog = limits, watchdog
        self.state = Watch()

    def _rig(self, role: str) -> StereoRig:
        if not (rig := self._eyes.watch if role == "watch" else self._eyes.survey):
            raise SafeStop("the rover has no stereo pair that faces forward; give one camera a right_of")
        return rig

    def _ahead(self, rig: StereoRig) -> float:
        """The depression at which the top of the view is just under the horizon."""
        return min(rig.fov[1] / 2 + math.radians(1), math.radians(40))

    def begin_survey(self, azimuth: float, knowledge: Knowledge) -> None:
        """Plan the looks of a stop, toward an azimuth from the heading. The first also looks at the wheels."""
        rig, state = self._rig("survey"), self.state
        looks = [Look("survey", 0.0, self._ahead(rig))]
        if self._eyes.can_pan(rig.names[0]):
            looks = [
                Look("survey", turn, self._ahead(rig), 0.7) for turn in _fan(azimuth, _SURVEY_SPAN, 0.85 * rig.fov[0])
            ]
            if not state.begun:
                steep = min(self._ahead(rig) + 0.7 * rig.fov[1], 1.1)
                looks += [Look("survey", turn, steep) for turn in _fan(azimuth, math.pi, rig.fov[0])[::-1]]
        if not state.begun:
            self._assume_start(knowledge)
        state.begun = True
        self._begin([Look("watch")] * (self._rig("watch") is not rig) + looks + self._panorama(azimuth))

    def _panorama(self, azimuth: float) -> list[Look]:
        camera, last = self._eyes.panorama, self.state.last_panorama
        if last is not None and math.dist(last, self._localiser.pose[:2, 3]) < _PANORAMA_SPACING:
            return []
        lens = self._rover.cameras[camera].calibration
        across, down = (2 * math.atan(side / 2 / lens.K[0, 0]) for side in (lens.width, lens.height))
        below = 0.5 * down + math.atan(0.5 * self._eyes.camera_height(camera) / FARTHEST)
        turns = _fan(azimuth, _SURVEY_SPAN, 0.9 * across)[::-1] if self._eyes.can_pan(camera) else [0.0]
        return [Look("panorama", turn, below, 0.7) for turn in turns]

    def begin_look_at(self, place: Floats) -> bool:
        """Plan one look at a place on the ground, if the mast can turn to it."""
        camera, X_WB = self._rig("survey").names[0], self._localiser.pose
        if not self._eyes.can_pan(camera):
            return False
        spot = np.array([*place[:2], plane_under(X_WB, self._limits.height, place[:2])])
        x, y, z = (spot - X_WB[:3, 3]) @ X_WB[:3, :3] - self._eyes.camera_pose(camera, {})[:3, 3]
        self._begin([Look("survey", math.atan2(y, x), math.atan2(-z, math.hypot(x, y)))])
        return True

    def _begin(self, looks: list[Look]) -> None:
        self.state.looks, self.state.targets, self.state.views, self.state.pictures = looks, None, [], []

    def _assume_start(self, knowledge: Knowledge) -> None:
        """The ground that the rover stands on is taken for granted, and so is any that is too near to be seen."""
        rig, X_WB, limits = self._rig("watch"), self._localiser.pose, self._limits
        radius = limits.reach + np.hypot(*limits.turning_point) + 2 * limits.cell
        if not self._eyes.can_pan(self._rig("survey").names[0]):
            steepest = min(rig.fov[1] / 2 - math.asin(rig.X_BC[2, 2]), 1.5)
            nearest = self._eyes.camera_height(rig.names[0]) / math.tan(max(steepest, 0.1))
            wide_enough = 1.5 * limits.half_width / math.tan(rig.fov[0] / 2)
            radius = max(radius, rig.X_BC[0, 3] + 1.15 * max(nearest, wide_enough))
        knowledge.near.centre_on(X_WB[:2, 3])
        knowledge.near.assume(np.array([*X_WB[:2, 3], radius]), X_WB, limits.height)

    def survey(self, joints: JointReading, knowledge: Knowledge) -> bool:
        """Go on with the looks of this stop. True once all are in the map."""
        state = self.state
        if not state.looks:
            return True
        while state.looks:
            take = self._take_picture if state.looks[0].camera == "panorama" else self._take_view
            if not take(state.looks[0], joints, knowledge):
                return False
            state.looks, state.targets = state.looks[1:], None
        self._map(state.views, knowledge)
        reach = self._limits.reach + 1.5 * self._eyes.camera_height(state.views[0][0].camera)
        for view, X_WB in state.views:
            knowledge.near.note_tried(view, X_WB, self._limits.height, reach)
        if state.pictures:
            self._find_craters(knowledge)
        return True

    def _take_view(self, look: Look, joints: JointReading, knowledge: Knowledge) -> bool:
        rig = self._rig(look.camera)
        frames = self._read(rig) if self._point(rig.names[0], look, joints) else None
        if not frames or self._is_early(frames[0]):
            return False
        view = self._see(rig, frames, joints)
        if look.camera == "survey":
            self.state.views.append(view)
        else:
            self._map([view], knowledge)
        return True

    def _take_picture(self, look: Look, joints: JointReading, knowledge: Knowledge) -> bool:
        camera = self._rover.cameras[self._eyes.panorama]
        if not self._point(camera.name, look, joints):
            return False
        frame, lens = camera.read() if camera.ready() else None, camera.calibration
        self._watchdog.expect(f"camera {camera.name}", frame.time if frame else None, 1 / lens.rate, self._rover.time)
        if not frame or self._is_early(frame):
            return False
        X_WC = self._localiser.pose_at(frame.time) @ self._eyes.camera_pose(camera.name, joints.position)
        self.state.pictures.append(picture_of(camera.name, frame.time, frame.image, lens, X_WC))
        return True

    def _is_early(self, frame: Frame) -> bool:
        """Whether it was taken before the mast had come to rest."""
        return frame.time < (self.state.pointed or 0.0) - 1e-6

    def _find_craters(self, knowledge: Knowledge) -> None:
        state = self.state
        pictures, state.pictures, state.last_panorama = state.pictures, [], self._localiser.pose[:2, 3].copy()
        if all(faults := [picture_fault(picture.image) for picture in pictures]):
            raise SafeStop(f"camera {pictures[0].camera} is {faults[0]}")
        ground = far_field([(view, X_WB @ view.X_BC) for view, X_WB in state.views], pictures, self._rover.sun)
        craters = find_craters(ground) if ground else []
        for one in reversed(craters):
            disc = np.array([*one.centre[:2], one.diameter / 2])
            knowledge.add_crater(Sighting(disc, one.depth, one.score, self._rover.time))
        self._rover.operator.publish(crater_snapshot(pictures, craters))

    def face_forward(self, joints: JointReading) -> bool:
        """Turn the mast to where it is carried on the move. True once the rover can watch its way."""
        rig, survey = self._rig("watch"), self._rig("survey")
        if rig is not survey:
            self._eyes.aim(survey.names[0], 0.0, self._ahead(survey))
            return True
        return self._point(rig.names[0], Look("watch", 0.0, self._ahead(rig)), joints)

    def glance(self, joints: JointReading, knowledge: Knowledge) -> bool:
        """On the move: take a view if the rover has come far enough since the last. True if it did."""
        X_WB, last = self._localiser.pose, self.state.last_glance
        # The wheels have a say, or an estimate that wrongly stood still would never be shown its mistake.
        spun = self._localiser.rolled - self.state.rolled > 2 * _GLANCE_DISTANCE * self._limits.cell
        if last is not None and not spun:
            turned = math.acos(min(float(X_WB[:3, 0] @ last[:3, 0]), 1.0))
            if math.dist(X_WB[:3, 3], last[:3, 3]) < _GLANCE_DISTANCE * self._limits.cell and turned < _GLANCE_TURN:
                return False
        if frames := self._read(self._rig("watch")):
            self._map([self._see(self._rig("watch"), frames, joints)], knowledge)
        return bool(frames)

    def _point(self, camera: str, look: Look, joints: JointReading) -> bool:
        state = self.state
        if state.targets is None:
            up = self._localiser.pose[2, :3]  # in the chassis frame
            climb = math.asin(min(max(up[0] * math.cos(look.azimuth) + up[1] * math.sin(look.azimuth), -1), 1))
            state.targets = self._eyes.aim(camera, look.azimuth, look.depression + look.levelling * climb)
            state.since, state.pointed = joints.time, None
        still = all(abs(joints.speed[name]) < _STILL for name in state.targets)
        there = all(abs(joints.position[name] - target) < _POINTED for name, target in state.targets.items())
        if state.pointed is None and ((still and there) or joints.time - state.since > _MAST_PATIENCE):
            state.pointed = joints.time if state.targets else 0.0
        return state.pointed is not None

    def _read(self, rig: StereoRig) -> tuple[Frame, Frame] | None:
        frames = self._eyes.read_pair(rig)
        for name in rig.names:
            camera = self._rover.cameras[name]
            if frames or not camera.ready():
                period = 1 / camera.calibration.rate
                self._watchdog.expect(f"camera {name}", frames[0].time if frames else None, period, self._rover.time)
        return frames

    def _see(self, rig: StereoRig, frames: tuple[Frame, Frame], joints: JointReading) -> tuple[StereoView, Floats]:
        view = self._eyes.match(rig, frames, joints.position)
        faults = [
            f"camera {n} is {fault}"
            for n, f in zip(rig.names, frames, strict=True)
            if (fault := picture_fault(f.image))
        ]
        if np.mean(view.disparity > 0) < _LEAST_MATCHED:
            faults.append(f"cameras {' and '.join(rig.names)} show nothing that stereo can match")
        if not faults or np.mean(view.own) < _MOST_OWN:
            self._count_fault(view.camera, faults[0] if faults else "")
        self._localiser.see(view)
        if rig is self._eyes.watch:
            self.state.last_glance, self.state.rolled = self._localiser.pose.copy(), self._localiser.rolled
        return view, self._localiser.pose_at(view.time).copy()

    def _count_fault(self, camera: str, fault: str) -> None:
        self.state.faults[camera] = self.state.faults.get(camera, 0) + 1 if fault else 0
        if self.state.faults[camera] >= _FAULTS_BORNE:
            self.state.faults[camera] = 0
            raise SafeStop(fault)

    def _map(self, views: list[tuple[StereoView, Floats]], knowledge: Knowledge) -> None:
        limits = self._limits
        knowledge.near.centre_on(self._localiser.pose[:2, 3])
        posed = [(view, X_WB @ view.X_BC) for view, X_WB in views]
        if scan := scan_of(posed, limits.cell, REACH * limits.cell, limits.step):
            knowledge.near.add(scan)


def _fan(middle: float, span: float, width: float) -> list[float]:
    """The azimuths of views of that width that cover a span."""
    count = math.ceil(span / width - 0.1)
    return [middle + (index - (count - 1) / 2) * span / count for index in range(count)]
