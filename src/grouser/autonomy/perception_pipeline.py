"""Takes the looks that are planned, and passes each stereo view to the localiser and the maps.

A look points the mast, waits for it to come to rest, and reads a frame. Stereo views give the elevation map and visual
odometry, a panorama gives far craters, and a picture of the Sun gives the heading. Things that stand on the ground are
pictured a second time, from which `VelocityMeter` measures their velocity.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.health.cameras import CameraMonitor
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.looks import LookPlanner, Pointing
from grouser.autonomy.mapping import stereo_mapping
from grouser.autonomy.mapping.deck import Deck
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.craters import find_craters
from grouser.autonomy.perception.farfield import PosedImage, far_field, picture_of
from grouser.autonomy.perception.motion import Cluster, find_clusters, without
from grouser.autonomy.perception.picture_quality import picture_fault, view_fault
from grouser.autonomy.perception.stereo import StereoView
from grouser.autonomy.perception.sun_finder import find_sun
from grouser.autonomy.safety import SafeStop, StreamMonitor
from grouser.autonomy.snapshots import crater_snapshot
from grouser.autonomy.velocity_meter import Unmeasured, VelocityMeter
from grouser.autonomy.world_model import CraterDetection, WorldModel
from grouser.interface.messages import Frame, JointReading
from grouser.interface.rover import Rover
from grouser.interface.stereo import StereoRig
from grouser.support.arrays import Array, Floats
from grouser.support.serialization import OPTIONAL

_VIEW_DISTANCE, _VIEW_TURN = 21, math.radians(30)  # cells driven or angle turned between views on the move
_SLIPPING = 0.3  # the slip from which the wheels are a poor guide to the rover's progress; assumed
_SUN_SPACING = 15.0  # m of the wheels' travel between two sightings of the Sun
_FOLLOW_PAUSE = 0.6  # s between two measurements of the obstacle that the rover waits for
_POINTED, _STILL = 0.02, 0.03  # rad and rad/s
_MAST_TIMEOUT = 15.0  # s
_LATE, _LATE_PERIODS = 0.3, 1.5  # s and a camera's periods, beyond both of which its frame is overdue
_MAX_FAULTS = 3  # useless views in a row
_MOST_OWN = 0.6  # if the rover's body fills more of a view than this, a useless view is not a camera fault


@dataclass
class PerceptionState:
    looks: list[Pointing] = field(default_factory=list)  # still to take at this stop, or during this segment
    targets: dict[str, float] | None = None  # the mast joints' commanded positions
    since: float = 0.0  # when they were commanded
    pointed: float | None = None  # when the mast reached them
    views: list[tuple[StereoView, Floats]] = field(default_factory=list)  # of this survey, each with X_WB
    pictures: list[PosedImage] = field(default_factory=list)  # of its panorama
    last_panorama: Floats | None = None  # where it was taken
    last_view: Floats | None = None  # X_WB
    rolled: float = 0.0  # the wheels' travel at that view
    faults: dict[str, int] = field(default_factory=dict)  # useless views in a row, by camera
    begun: bool = False  # whether the first survey, which also looks at the wheels, has been planned
    sought_deck: bool = False  # whether it has checked for a lander's deck under the rover
    azimuth: float = 0.0  # to which the mast was last sent
    unmeasured: dict[str, Unmeasured] = field(default_factory=dict)  # by camera
    measured: float = 0.0  # when velocities were last measured
    toward: Floats | None = field(default=None, metadata=OPTIONAL)  # where surveying looks are aimed, on the move
    side: int = field(default=1, metadata=OPTIONAL)  # of the last look aside on the move: 1 for the left
    sighted: float = field(default=0.0, metadata=OPTIONAL)  # the wheels' travel at the last look at the Sun


class Perception:
    def __init__(
        self,
        rover: Rover,
        cameras: CameraRig,
        slam: Localiser,
        limits: Limits,
        monitor: StreamMonitor,
        pictures: CameraMonitor,
    ) -> None:
        self._rover, self._cameras, self._localiser = rover, cameras, slam
        self._limits, self._monitor, self._pictures = limits, monitor, pictures
        self._looks, self._is_overdue = LookPlanner(rover, cameras, slam, limits), False
        self._meter = VelocityMeter(rover, cameras, slam, limits)
        #: Each is shown the left picture of every stereo view.
        self.listeners: list[Callable[[Array], None]] = []
        self.state = PerceptionState()
        #: Set whenever a stereo pair is read, and cleared by whoever wants to know.
        self.has_new_frames = False

    def begin_survey(self, azimuth: float, world: WorldModel) -> None:
        """Plan the looks of a stop, toward an azimuth from the heading."""
        state = self.state
        looks = self._looks.survey(azimuth, state.azimuth, state.last_panorama, is_first=not state.begun)
        if not state.begun:
            stereo_mapping.assume_start(world, self._localiser.pose, self._looks.blind_radius, self._limits)
        state.begun = True
        self._begin(self._sun_looks() + looks)

    def _sun_looks(self) -> list[Pointing]:
        is_due = self._localiser.rolled > self.state.sighted + _SUN_SPACING
        return self._looks.at_sun() if is_due else []

    def begin_look_at(self, place: Floats) -> bool:
        """Plan one look at a place on the ground, if the mast can turn to it."""
        if self._looks.has_mast:
            self._begin([self._looks.at_ground(place)])
        return self._looks.has_mast

    def _begin(self, looks: list[Pointing]) -> None:
        self.state.looks, self.state.targets, self.state.views, self.state.pictures = looks, None, [], []
        self.state.unmeasured, self.state.toward = {}, None

    def survey(self, joints: JointReading, world: WorldModel) -> bool:
        """Take the remaining views of this stop. Returns True once all are in the map."""
        state = self.state
        if not state.looks:
            return True
        while state.looks:
            if not self._take(state.looks[0], joints, world):
                return False
            state.looks, state.targets = state.looks[1:], None
        if self._found_deck(world):
            return False
        stereo_mapping.update_deck(world, state.views, self._cameras, self._localiser.pose, self._limits)
        self._map(state.views, world)
        stereo_mapping.mark_occluded(world, state.views, self._cameras, self._limits)
        if state.pictures:
            self._find_craters(world)
        return True

    def _found_deck(self, world: WorldModel) -> bool:
        """After the first survey: if the rover is on a deck, forget the ground that was assumed, and look all round."""
        state = self.state
        if state.sought_deck:
            return False
        state.sought_deck = True
        if not (deck := Deck.under(self._localiser.pose, stereo_mapping.with_camera_poses(state.views), self._limits)):
            return False
        world.local.deck = deck
        world.local.clear()
        state.looks = self._looks.all_round()
        return bool(state.looks)

    def _take_view(self, look: Pointing, joints: JointReading, world: WorldModel) -> bool:
        """Take a stereo view, and then a second picture if it shows things that might move. True once that is done."""
        rig, state = self._looks.rig(look.camera), self.state
        if rig.names[0] not in state.unmeasured:
            frames = self._read(rig, joints) if self._point(rig.names[0], look, joints) else None
            if not frames or self._is_early(frames[0]):
                return False
            if look.camera == "survey":
                state.views.append(self._see(rig, frames, joints, world, track=True))
            elif look.camera == "hazard":
                self._map([self._see(rig, frames, joints, world, track=False)], world)
            else:
                self._find_things(self._cameras.match(rig, frames, joints.position, rough=True), world, track=True)
        return self._measure(rig, joints, world)

    def _find_things(self, view: StereoView, world: WorldModel, track: bool) -> list[Cluster]:
        """What stands on the ground in a view. With `track`, it is kept for `_measure`."""
        X_WC = self._localiser.pose_at(view.time) @ view.X_BC
        clusters = find_clusters(stereo_mapping.without_deck(view, X_WC, world), X_WC)
        if track:
            wanted = self._meter.worth_measuring(clusters, X_WC[:2, 3], world.moving)
            self.state.unmeasured[view.camera] = (view, X_WC, wanted)
        return clusters

    def _measure(self, rig: StereoRig, joints: JointReading, world: WorldModel) -> bool:
        """Measure the velocities of the things in the pair's last view. False while that takes more time."""
        state, camera = self.state, rig.names[0]
        if camera not in state.unmeasured:
            return True
        is_aside = state.looks[0].camera == "side"
        if not self._meter.measure(rig, state.unmeasured[camera], is_aside, joints, world.moving):
            return False
        state.measured = self._rover.time
        del state.unmeasured[camera]
        return True

    def _take(self, look: Pointing, joints: JointReading, world: WorldModel) -> bool:
        """Go on with a look. Returns True once it is done."""
        if look.camera not in ("panorama", "sun"):
            return self._take_view(look, joints, world)
        name = self._cameras.panorama if look.camera == "panorama" else self._looks.rig("survey").names[0]
        if not (frame := self._take_picture(name, look, joints)):
            return False
        lens, X_BC = self._rover.cameras[name].calibration, self._cameras.camera_pose(name, joints.position)
        X_WC = self._localiser.pose_at(frame.time) @ X_BC
        if look.camera == "panorama":
            self._check_change(name, frame, joints)
            self.state.pictures.append(picture_of(name, frame.time, frame.image, lens, X_WC))
            return True
        self.state.sighted, sun_W = self._localiser.rolled, self._rover.sun
        if (sun_C := find_sun(frame.image, lens, sun_W @ X_WC[:3, :3])) is not None:
            self._localiser.see_sun(frame.time, X_BC[:3, :3] @ sun_C, sun_W)
        return True

    def _take_picture(self, name: str, look: Pointing, joints: JointReading) -> Frame | None:
        camera = self._rover.cameras[name]
        if not self._point(name, look, joints):
            return None
        frame, period = camera.read() if camera.ready() else None, 1 / camera.calibration.rate
        self._monitor.expect(f"camera {name}", frame.time if frame else None, period, self._rover.time)
        return None if not frame or self._is_early(frame) else frame

    def _is_early(self, frame: Frame) -> bool:
        """Whether the frame was taken before the mast had come to rest."""
        return frame.time < (self.state.pointed or 0.0) - 1e-6

    def _find_craters(self, world: WorldModel) -> None:
        state = self.state
        pictures, state.pictures, state.last_panorama = state.pictures, [], self._localiser.pose[:2, 3].copy()
        if all(faults := [picture_fault(picture.image) for picture in pictures]):
            raise SafeStop(f"camera {pictures[0].camera} is {faults[0]}")
        ground = far_field(stereo_mapping.with_camera_poses(state.views), pictures, self._rover.sun)
        craters = find_craters(ground) if ground else []
        for one in reversed(craters):
            disc = np.array([*one.centre[:2], one.diameter / 2])
            world.add_crater(CraterDetection(disc, one.depth, one.score, self._rover.time))
        self._rover.operator.publish(crater_snapshot(pictures, craters))

    def begin_drive(self, sideways: bool, straight: bool, world: WorldModel) -> None:
        """Plan the mast's work during a segment after a stop. The flags are those of `LookPlanner.drive`."""
        state, things = self.state, [one.place(self._rover.time + 2) for one in world.moving.obstacles]
        state.looks = self._looks.drive(sideways, straight, state.azimuth, things)
        state.targets, state.unmeasured, state.toward = None, {}, None

    def begin_cruise(self, toward: Floats | None) -> None:
        """Plan the mast's work during a segment that no stop came before, on the way toward a place."""
        state, camera = self.state, self._looks.rig("survey").names[0]
        state.side = -state.side if self._looks.has_one_pair else int(math.copysign(1, state.azimuth))
        state.looks = self._looks.cruise(state.side, state.last_panorama, self._sun_looks())
        state.targets, state.toward, state.pictures, state.views = None, toward, [], state.views[-1:]
        state.unmeasured = {name: one for name, one in state.unmeasured.items() if name != camera}

    def follow(self, place: Floats, joints: JointReading, world: WorldModel) -> None:
        """While the rover waits: keep measuring the thing that is expected at a place."""
        state = self.state
        if not state.looks or state.looks[0].camera != "side":
            self._begin([self._looks.at_thing(place)])
        if self._rover.time >= state.measured + _FOLLOW_PAUSE and self._take_view(state.looks[0], joints, world):
            self._begin([])

    def may_drive(self, joints: JointReading) -> bool:
        """Whether the rover can set off. It cannot while a mast that should watch the way is still turning there."""
        rig, look = self._looks.rig("hazard"), self.state.looks[0]
        return rig is not self._looks.rig("survey") or look.camera == "side" or self._point(rig.names[0], look, joints)

    def watch(self, joints: JointReading, world: WorldModel) -> bool:
        """On the move: go on with the looks that `begin_drive` planned. Returns True if the map has had a new view."""
        state, hazard, mast, self._is_overdue = self.state, self._looks.rig("hazard"), self._looks.rig("survey"), False
        if state.looks[0].camera != "hazard" and self._glance(joints, world):
            return True
        pointed = state.looks[0].camera == "hazard" and self._point(mast.names[0], state.looks[0], joints)
        if hazard is mast and not pointed:
            return False
        if hazard.names[0] not in state.unmeasured and self._is_view_due() and (frames := self._read(hazard, joints)):
            self._see(hazard, frames, joints, world, track=True)
        if not (waiting := state.unmeasured.get(hazard.names[0])) or not self._measure(hazard, joints, world):
            return False
        self._map([(waiting[0], self._localiser.pose_at(waiting[0].time))], world)
        if hazard is mast and state.looks[1:]:
            state.looks, state.targets = state.looks[1:], None
        return True

    def _glance(self, joints: JointReading, world: WorldModel) -> bool:
        """Go on with the mast's next look on the move. Returns True if it has gone into the map."""
        state, look = self.state, self.state.looks[0]
        if not self._take(look, joints, world):
            return False
        state.looks, state.targets = state.looks[1:], None
        if look.camera == "survey":
            state.views = state.views[-3:]
            self._map(state.views[-1:], world)
        elif look.camera == "panorama" and state.looks[0].camera != "panorama" and state.views:
            self._find_craters(world)
        return look.camera == "survey"

    def ride_along(self, joints: JointReading, world: WorldModel) -> None:
        """While an operator drives: keep the localiser and the map up to date."""
        if self._is_view_due() and (frames := self._read(self._looks.rig("hazard"), joints)):
            self._map([self._see(self._looks.rig("hazard"), frames, joints, world, track=False)], world)

    def _is_view_due(self) -> bool:
        """Whether the rover has come far enough since the hazard pair's last view."""
        X_WB, last, spacing = self._localiser.pose, self.state.last_view, _VIEW_DISTANCE * self._limits.cell
        # Wheel travel also triggers a view. Otherwise an estimate that wrongly stood still would never be corrected.
        # While the wheels slip, views are taken more often, so that they overlap enough to measure the progress.
        travel = spacing * (0.5 if self._localiser.slip > _SLIPPING else 2)
        if last is None or self._localiser.rolled - self.state.rolled > travel:
            return True
        turned = math.acos(min(float(X_WB[:3, 0] @ last[:3, 0]), 1.0))
        return math.dist(X_WB[:3, 3], last[:3, 3]) >= spacing or turned >= _VIEW_TURN

    def _point(self, camera: str, look: Pointing, joints: JointReading) -> bool:
        state = self.state
        if state.targets is None:
            X_WB = self._localiser.pose
            up = X_WB[2, :3]  # in the chassis frame
            look = look if state.toward is None else self._looks.turned_toward(look, state.toward)
            climb = math.asin(min(max(up[0] * math.cos(look.azimuth) + up[1] * math.sin(look.azimuth), -1), 1))
            state.targets = self._cameras.aim(camera, look.azimuth, look.depression + look.levelling * climb)
            state.since, state.pointed = joints.time, None
            state.azimuth = math.remainder(look.azimuth, math.tau) if state.targets else state.azimuth
        still = all(abs(joints.speed[name]) < _STILL for name in state.targets)
        there = all(abs(joints.position[name] - target) < _POINTED for name, target in state.targets.items())
        if state.pointed is None and ((still and there) or joints.time - state.since > _MAST_TIMEOUT):
            state.pointed = joints.time if state.targets else 0.0
        return state.pointed is not None

    def _read(self, rig: StereoRig, joints: JointReading) -> tuple[Frame, Frame] | None:
        frames = self._cameras.read_pair(rig)
        self.has_new_frames |= bool(frames)
        for name in rig.names:
            camera = self._rover.cameras[name]
            if frames or not camera.ready():
                period = 1 / camera.calibration.rate
                now, stamp = self._rover.time, frames[0].time if frames else None
                if self._monitor.expect(f"camera {name}", stamp, period, now) > max(_LATE, _LATE_PERIODS * period):
                    self._is_overdue = True
        for name, frame in zip(rig.names, frames or (), strict=False):
            self._check_change(name, frame, joints)
        return frames

    @property
    def is_overdue(self) -> bool:
        """Whether the last `watch` waited in vain for a pair that should have had new frames."""
        return self._is_overdue

    @property
    def has_doubts(self) -> bool:
        """Whether some camera's last view was of no use."""
        return any(self.state.faults.values())

    @property
    def can_do_without_cameras(self) -> bool:
        return False

    @property
    def can_look_back(self) -> bool:
        rig = self._looks.rig("survey")
        return self._cameras.pan_range(rig.names[0]) + rig.fov[0] / 2 >= math.pi

    def _check_change(self, camera: str, frame: Frame, joints: JointReading) -> None:
        self._pictures.check(camera, frame, self._localiser.rolled, self._cameras.mast_angles(camera, joints.position))

    def forget(self, world: WorldModel) -> None:
        """Drop the local map, into which a false view may have gone. The next survey is as that at the start."""
        world.local.clear()
        self.state.begun = False

    def move_views(self, X: Floats) -> None:
        """Move the views of this survey by a correction of the rover's pose."""
        self.state.views = [(view, X @ X_WB) for view, X_WB in self.state.views]

    def _see(
        self, rig: StereoRig, frames: tuple[Frame, Frame], joints: JointReading, world: WorldModel, track: bool
    ) -> tuple[StereoView, Floats]:
        view = self._cameras.match(rig, frames, joints.position)
        for listener in self.listeners:
            listener(frames[0].image)
        fault = view_fault(rig.names, frames, view)
        if not fault or np.mean(view.own) < _MOST_OWN:
            self._count_fault(view.camera, fault)
        things = [np.zeros((0, 2), int), *(one.pixels for one in self._find_things(view, world, track))]
        self._localiser.see(without(view, np.vstack(things), 6))  # any of them may be moving
        if rig is self._cameras.hazard:
            self.state.last_view, self.state.rolled = self._localiser.pose.copy(), self._localiser.rolled
        return view, self._localiser.pose_at(view.time).copy()

    def _count_fault(self, camera: str, fault: str) -> None:
        self.state.faults[camera] = self.state.faults.get(camera, 0) + 1 if fault else 0
        if self.state.faults[camera] >= _MAX_FAULTS:
            self.state.faults[camera] = 0
            raise SafeStop(fault)

    def _map(self, views: list[tuple[StereoView, Floats]], world: WorldModel) -> None:
        stereo_mapping.add_views(world, views, self._localiser.pose, self._limits)
