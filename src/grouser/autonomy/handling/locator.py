"""Measures an item's pose from near by: with the wrist camera from several sides, or else with the mast's."""

import contextlib
import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from grouser.autonomy.handling.estimation import Estimate, Lying, Sighting, estimate, is_recognisable, sight
from grouser.autonomy.handling.gaze import Gaze
from grouser.autonomy.handling.jobs import Setback
from grouser.autonomy.localisation.poses import azimuth_and_depression
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.safety import StreamMonitor
from grouser.autonomy.snapshots import box_snapshot
from grouser.interface.arm import Arm
from grouser.interface.guidance import Snapshot
from grouser.interface.messages import Item, JointReading
from grouser.interface.rover import Rover
from grouser.rovers.arms.surroundings import Unreachable
from grouser.rovers.kinematics import Kinematics, moved
from grouser.rovers.solids import rigid
from grouser.support.arrays import Floats

#: Views of an item in turn: the camera's distance in arm's reaches, and its lean toward the arm and to the side.
_VIEWS = ((0.38, 0.15, 0.0), (0.3, 0.1, 0.45), (0.3, 0.1, -0.45), (0.3, 0.55, 0.0), (0.42, 0.35, 0.25))
#: Where it looks while the item has not been seen: so many arm's reaches outward and to the side.
_SEARCH = ((0.0, 0.0), (0.0, 0.2), (0.0, -0.2), (0.17, 0.0), (-0.15, 0.0))
_FALLBACKS = ((1.0, 0.0), (0.8, 0.0), (1.0, 0.35), (0.8, 0.35), (0.65, 0.0))  # a share of the distance, and more lean
_MOST_LOOKS = 5
_WHOLE, _GLIMPSE = 0.3, 0.55  # shares of an outline that may be cut: at most, for a good view; and for any use
_SURE, _USELESS = 0.002, 0.006  # m RMS, of a fit


@dataclass
class LocatorState:
    place: Floats = field(default_factory=lambda: np.zeros(3))  # where the item is thought to be
    view: int = 0  # the next of `_VIEWS`
    taken: int = 0  # pictures
    misses: int = 0  # pictures that showed nothing of it
    aimed: bool = False
    sightings: list[Sighting] = field(default_factory=list)
    estimate: Estimate | None = None
    snapshot: Snapshot | None = None


class Locator:
    """Places and poses are in whichever frame F the caller gives the chassis's pose in."""

    def __init__(self, rover: Rover, arm: Arm, base: Floats, cameras: CameraRig, monitor: StreamMonitor) -> None:
        self._rover, self._arm, self._base, self._cameras = rover, arm, base, cameras
        self._kinematics = Kinematics(rover.description)

        def merit(name: str) -> tuple[bool, ...]:
            lens = rover.cameras[name].calibration
            return lens.link == arm.description.link, lens.encoding == "rgb8", cameras.can_pan(name)

        seeing = [name for name, camera in rover.cameras.items() if camera.calibration.encoding != "32FC1"]
        self.gaze = Gaze(rover, max(seeing, key=merit), monitor)
        self._on_wrist = merit(self.gaze.camera.name)[0]
        self.state = LocatorState()

    def begin(self, place: Floats, first_view: int = 0) -> None:
        self.state = LocatorState(place.copy(), first_view)

    @property
    def is_sure(self) -> bool:
        state = self.state
        whole = sum(sighting.cut < _WHOLE for sighting in state.sightings)
        return bool(state.estimate and state.estimate.error < _SURE and whole >= 1 + self._on_wrist)

    @property
    def found(self) -> Lying | None:
        """The item as it lies, unless the pictures contradict each other."""
        best = self.state.estimate
        return best.lying if best and best.error < _USELESS else None

    def update(self, joints: JointReading, item: Item, X_FB: Floats, up: Floats) -> bool:
        """Call this while the arm stands still. True once it is sure, or has looked enough."""
        state = self.state
        if not state.aimed:
            self._aim(moved(np.linalg.inv(X_FB), state.place), up @ X_FB[:3, :3])
            self.gaze.begin()
            state.aimed = True
        elif frame := self.gaze.frame(joints):
            self._examine(frame.image, frame.time, joints, item, X_FB, up)
            state.aimed, state.view = False, state.view + 1
            state.taken += 1
            if self.is_sure or state.taken >= _MOST_LOOKS or not is_recognisable(item):
                self.gaze.light(0.0)
                return True
        return False

    def _aim(self, place: Floats, up: Floats) -> None:
        """Both are in the chassis frame."""
        state, lens, reach = self.state, self.gaze.camera.calibration, self._arm.reach
        if not self._on_wrist:
            self._cameras.aim(self.gaze.camera.name, *azimuth_and_depression(place - lens.X_BC[:3, 3]))
            return
        side = np.cross(up, place - self._base)
        side /= np.linalg.norm(side)
        outward, (distance, inward, aside) = np.cross(side, up), _VIEWS[state.view % len(_VIEWS)]
        if not state.sightings:
            distance, inward, aside = _VIEWS[0 if state.misses else state.view % len(_VIEWS)]
            place = place + reach * np.dot(_SEARCH[state.misses % len(_SEARCH)], (outward, side))
        for share, lean in _FALLBACKS:
            back = up - math.tan(inward + lean) * outward + math.tan(aside) * side
            back /= np.linalg.norm(back)
            right = np.cross(-outward, back)  # the top of the picture is toward the arm
            right /= np.linalg.norm(right)
            X_BC = rigid(
                np.column_stack([right, np.cross(right, back), -back]), place + share * distance * reach * back
            )
            with contextlib.suppress(Unreachable):
                return self._arm.move_to(X_BC @ np.linalg.inv(lens.X_BC) @ self._arm.description.X_BT, wait=False)
        if not (state.sightings or state.misses):
            raise Setback("the wrist camera cannot be brought over it")

    def _examine(self, image: Floats, time: float, joints: JointReading, item: Item, X_FB: Floats, up: Floats) -> None:
        state, lens = self.state, self.gaze.camera.calibration
        motions = self._kinematics.motions(joints.position)
        X_BC = motions[lens.link] @ lens.X_BC
        in_front = {link: X for link, X in motions.items() if link != self._rover.description.links[0].name}
        own = self._cameras.own_pixels(in_front, X_BC, lens.K, (lens.width, lens.height))
        sighting = sight(image, lens, X_FB @ X_BC, own, item, up) if is_recognisable(item) else None
        if sighting and sighting.cut > _GLIMPSE:  # it only says which way to look
            eye, ray = sighting.X_WC[:3, 3], sighting.X_WC[:3, :3] @ (*sighting.points.mean(axis=0), 1.0)
            state.place, state.misses = eye + ray * math.dist(state.place, eye) / np.linalg.norm(ray), 0
        elif sighting:
            state.sightings.append(sighting)
            state.estimate = estimate(state.sightings, item, up)
            if state.estimate.error > _SURE and len(state.sightings) > 2:  # one picture may be what is wrong
                rests = [state.sightings[:i] + state.sightings[i + 1 :] for i in range(len(state.sightings))]
                best, rest = min(((estimate(rest, item, up), rest) for rest in rests), key=lambda pair: pair[0].error)
                if best.error < _SURE:
                    state.estimate, state.sightings = best, rest
            if state.estimate.error < _USELESS:
                state.place = state.estimate.lying.pose[:3, 3]
        else:
            state.misses += 1
        if sighting or not state.sightings:
            picture = cv2.cvtColor(image, cv2.COLOR_RGB2BGR if image.ndim == 3 else cv2.COLOR_GRAY2BGR)
            boxes = [
                (np.linalg.inv(X_FB @ X_BC) @ one.lying.pose, one.lying.size) for one in filter(None, [state.estimate])
            ]
            state.snapshot = box_snapshot(picture, lens.K, boxes, self.gaze.camera.name, time)
