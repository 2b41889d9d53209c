"""The mission of deploying: find the instruments on their store by their markers, and set each down at its site."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from grouser.autonomy.handling.estimation import Lying, marker_corners, marker_poses
from grouser.autonomy.handling.gaze import Gaze
from grouser.autonomy.handling.handler import Handler
from grouser.autonomy.handling.jobs import Job
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.safety import SafeStop, StreamMonitor
from grouser.interface.messages import Deploy, Frame, Item, JointReading
from grouser.interface.rover import Rover
from grouser.rovers.arms import working_arm
from grouser.rovers.kinematics import moved
from grouser.rovers.solids import rigid
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_VIEWPOINTS = 8  # round the store
_STANDOFF = 1.2  # times the parking's span, from the store's edge
#: The looks from a viewpoint, in rad: beside the store's middle, and below the horizontal.
_LOOKS = ((0.0, 0.15), (0.3, 0.25), (-0.3, 0.25), (0.0, 0.4))
_LEAST_PIXELS = 20  # across a marker, for it to be read
_WINDOW = 21  # px, for evening out shadows on a marker
_GROUP = 0.9  # arm's reaches, within which items are taken from one parking
_MOST_JOBS = 2  # for one item, of each kind


@dataclass
class DeployState:
    step: Literal["choosing", "driving", "looking", "handling", "done"] = "choosing"
    first_side: float | None = None  # the azimuth from the store at which the rover was at the start
    viewpoints: int = 0  # how many it has gone to
    looks: int = 0  # at this one
    sightings: dict[str, list[Floats]] = field(default_factory=dict)  # of each item's middle, from this viewpoint
    job: str = ""  # the item of the job under way
    delivering: bool = False
    delivered: list[str] = field(default_factory=list)
    failures: dict[str, list[str]] = field(default_factory=dict)


class DeployMission:
    """Call `update` once a cycle. When it is over, the navigator has "arrived", or SafeStop says why not."""

    def __init__(
        self,
        rover: Rover,
        deploy: Deploy,
        handler: Handler,
        navigator: Navigator,
        cameras: CameraRig,
        slam: Localiser,
        monitor: StreamMonitor,
    ) -> None:
        self._rover, self._deploy, self._handler, self._navigator = rover, deploy, handler, navigator
        self._cameras, self._localiser, self._gaze = cameras, slam, Gaze(rover, cameras.panorama, monitor)
        self._sites = {item.name: site for item, site in zip(deploy.items, deploy.sites, strict=True)}
        self.state = DeployState()
        camera, distance = self._gaze.camera, _STANDOFF * handler.approach.parking.span
        pixels = camera.calibration.K[0, 0] * min(item.marker.size for item in deploy.items if item.marker) / distance
        if pixels < _LEAST_PIXELS:
            raise InputError(
                f"deploy: from {distance:.1f} m, camera {camera.name} shows a marker {pixels:.0f} pixels wide, and the "
                f"pilot needs {_LEAST_PIXELS}; make the markers larger, or raise cameras.{camera.name}.width and height"
            )

    @property
    def parts(self) -> list[Any]:
        return [self, self._gaze]

    @property
    def purpose(self) -> str:
        return self._handler.purpose or "looking for the instruments"

    def resume(self) -> None:
        self.state.step = "choosing"

    def suspend(self) -> None:
        self.state.step = "done"

    def follow_correction(self) -> None:
        """The handler keeps the items' places."""

    def update(self, joints: JointReading) -> None:
        state = self.state
        if state.step == "driving":
            self._drive(joints)
        elif state.step == "looking" and (frame := self._gaze.frame(joints)):
            self._examine(frame, joints)
        elif state.step == "handling" and self._handler.update(joints):
            if failure := self._handler.state.failure:
                state.failures.setdefault(state.job, []).append(failure)
                if state.delivering and state.job not in self._handler.aboard:  # it has been lost, far from the store
                    state.failures[state.job] *= _MOST_JOBS
            elif state.delivering:
                state.delivered.append(state.job)
            state.step = "choosing"
        if state.step == "choosing":
            self._choose(joints)

    def _choose(self, joints: JointReading) -> None:
        """It takes aboard all that it has room for, and delivers those in the order of the mission."""
        state, handler, found = self.state, self._handler, self._handler.state.outside
        left = [item for item in self._deploy.items if item.name not in state.delivered]
        left = [item for item in left if len(state.failures.get(item.name, ())) < _MOST_JOBS]
        aboard = sorted(
            (item for item in left if item.name in handler.aboard), key=lambda item: item.name not in handler.state.held
        )
        wanted = [
            item for item in left if item not in aboard and handler.has_room and not (aboard and state.delivering)
        ]
        if seen := [item for item in wanted if item.name in found]:
            self._fetch(min(seen, key=lambda item: len(state.failures.get(item.name, ()))), seen)
        elif wanted and state.viewpoints < _VIEWPOINTS:
            if handler.is_stowed(joints):
                self._go_to_a_viewpoint()
        elif aboard:
            self._begin(Job(aboard[0], np.array([*self._sites[aboard[0].name], 0.0]), delivers=True))
        elif handler.is_stowed(joints):
            self._finish()

    def _begin(self, job: Job) -> None:
        self.state.step, self.state.job, self.state.delivering = "handling", job.item.name, job.delivers
        self._handler.begin(job)

    def _fetch(self, item: Item, seen: list[Item]) -> None:
        """The rover comes straight at the store, toward the middle of the items that are near this one."""
        found, reach = self._handler.state.outside, self._rover.arms[working_arm(self._rover.description)].reach
        place, places = found[item.name].pose[:3, 3], [found[other.name].pose[:3, 3] for other in seen]
        middle = np.mean([other for other in places if math.dist(other, place) < _GROUP * reach], axis=0)
        east, north = middle[:2] - self._deploy.store
        self._begin(Job(item, place, side=math.atan2(north, east), parks_at=middle))

    def _go_to_a_viewpoint(self) -> None:
        state, deploy, world = self.state, self._deploy, self._navigator.state.world
        if state.first_side is None:
            east, north = self._localiser.pose[:2, 3] - deploy.store
            state.first_side = math.atan2(north, east)
            world.add_zone("ban", np.array([*deploy.store, deploy.store_radius]), self._rover.time)
        azimuth = state.first_side + math.tau * state.viewpoints / _VIEWPOINTS
        span = self._handler.approach.parking.span
        distance = deploy.store_radius + _STANDOFF * span
        place = deploy.store[0] + distance * math.cos(azimuth), deploy.store[1] + distance * math.sin(azimuth)
        state.step, state.viewpoints = "driving", state.viewpoints + 1
        self._navigator.go_to(place, 0.3 * span)

    def _drive(self, joints: JointReading) -> None:
        """If it cannot reach a viewpoint, it looks from where it is."""
        try:
            self._navigator.update(joints)
            if self._navigator.activity != "arrived":
                return
        except SafeStop:
            if self.state.viewpoints == _VIEWPOINTS and not self._handler.aboard:
                raise
        self._rover.stop()
        self._navigator.halt()
        self.state.step, self.state.looks, self.state.sightings = "looking", 0, {}
        self._aim()

    def _aim(self) -> None:
        X_WB, (aside, depression) = self._localiser.pose, _LOOKS[self.state.looks]
        x, y, z = (np.array([*self._deploy.store, X_WB[2, 3]]) - X_WB[:3, 3]) @ X_WB[:3, :3]
        self._cameras.aim(
            self._gaze.camera.name, math.atan2(y, x) + aside, depression - math.atan2(z, math.hypot(x, y))
        )
        self._gaze.begin()

    def _examine(self, frame: Frame, joints: JointReading) -> None:
        state, camera, found = self.state, self._gaze.camera, self._handler.state.outside
        X_WC = self._localiser.pose_at(frame.time) @ self._cameras.camera_pose(camera.name, joints.position)
        wanted = [item for item in self._deploy.items if item.name not in (*state.delivered, *self._handler.aboard)]
        for item, corners in marker_corners(frame.image, camera.calibration, wanted, [_WINDOW]):
            assert item.marker
            X_WM = marker_poses(corners, item.marker.size, X_WC)[0]
            depth = item.size[2] if X_WM[2, 2] > 0.7 else min(item.size[:2])
            state.sightings.setdefault(item.name, []).append(moved(X_WM, np.array([0, 0, -depth / 2])))
            found[item.name] = Lying(rigid(np.eye(3), np.median(state.sightings[item.name], axis=0)), item.size)
        state.looks += 1
        if state.looks < len(_LOOKS) and any(item.name not in found for item in wanted):
            self._aim()
        else:
            self._gaze.light(0.0)
            state.step = "choosing"

    def _finish(self) -> None:
        state = self.state
        state.step = "done"
        for name in (item.name for item in self._deploy.items if item.name not in state.delivered):
            raise SafeStop(
                state.failures[name][-1] if name in state.failures else f"the marker of {name} was not found"
            )
        self._navigator.halt("arrived")
