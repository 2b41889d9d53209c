"""The rover's cameras as the pilot uses them: their roles, pointing the mast, and stereo views."""

import dataclasses
import itertools
import math
from collections.abc import Collection, Iterable, Mapping

import cv2
import numpy as np

from grouser.autonomy.perception.motion import sampled
from grouser.autonomy.perception.stereo import StereoView
from grouser.interface.messages import Frame
from grouser.interface.rover import Rover
from grouser.interface.stereo import StereoRig
from grouser.rovers.description import Joint, Vec3
from grouser.rovers.kinematics import Kinematics, moved
from grouser.rovers.solids import outline
from grouser.support.arrays import Array, Floats

_CLOSEST = 0.02  # m in front of a camera, within which the rover's own parts are not drawn
_OVERHANG, _TALLEST_LOAD = 0.12, 1.0  # m by which a payload may reach beyond the deck, and above it
_LOAD_MARGIN = 1.2  # on the size of what a gripper holds
_NEAREST_LOAD = 0.25  # m from the cameras
_BACKWARD = 0.1  # the cosine of the angle from the heading, below which a view may show the deck
_LEAST_HALVED = 100.0  # px m of focal length times baseline, from which a pair still sees far at half size
_EDGES = np.array(
    [
        np.roll((along, a, b), axis)
        for axis in range(3)
        for a, b in itertools.product((0, 1), repeat=2)
        for along in np.linspace(0, 1, 7)
    ]
)  # points along the edges of a unit cube


class CameraRig:
    """Of the pairs that face forward, `survey` has the longest range, and `hazard` the widest field of view."""

    def __init__(self, rover: Rover, height: float) -> None:
        self._rover, self._height = rover, height
        self._kinematics = Kinematics(rover.description)
        cameras = {name: camera.calibration for name, camera in rover.cameras.items()}
        cameras = {name: one for name, one in cameras.items() if one.encoding != "32FC1"}
        on_arms = rover.description.arm_links
        cameras = {name: one for name, one in cameras.items() if one.link not in on_arms} or cameras
        ahead = {name: one for name, one in cameras.items() if one.X_BC[0, 2] > 0.3 or self._mast(one.link)[0]}
        self._ahead = ahead
        self._rigs = [
            StereoRig((right.right_of, name), ahead[right.right_of], right)
            for name, right in ahead.items()
            if right.right_of in ahead and right.link == ahead[right.right_of].link
        ]
        self._shrunk: dict[tuple[tuple[str, str], int], StereoRig] = {}  # by a pair's names, and a factor
        self.do_without(())
        self._outlines, self._loads = self._outline_parts(), dict[str, Floats]()
        hull = self._outlines.get(rover.description.links[0].name, np.zeros((1, 1, 3))).reshape(-1, 3)
        margin = np.array([_OVERHANG, _OVERHANG, _TALLEST_LOAD])
        #: Opposite corners of the space over the chassis, in which anything is the rover's own load.
        self._load_space = np.array([(*hull.min(axis=0)[:2] - _OVERHANG, 0.0), hull.max(axis=0) + margin])

    def do_without(self, failed: Collection[str]) -> bool:
        """Give the roles to the other cameras. Returns False if no pair is left, and then passes none over."""
        sound = [rig for rig in self._rigs if not any(name in failed for name in rig.names)]
        self.survey = max(sound or self._rigs, key=lambda rig: rig.focal_baseline, default=None)
        self.hazard = max(sound or self._rigs, key=lambda rig: rig.fov[0], default=None)
        taken = {*failed, *(name for rig in self._rigs for name in rig.names)}
        single = [name for name in self._ahead if name not in taken] or ([self.survey.names[0]] if self.survey else [])
        #: The camera that looks for craters: the single one with the longest lens, or else half of a pair.
        self.panorama = max(single, key=lambda name: self._ahead[name].K[0, 0], default="")
        return bool(sound)

    def _outline_parts(self) -> dict[str, Floats]:
        """For each link, [part, point, xyz] on the edges of a box round each part."""
        description, outlines = self._rover.description, {}
        wheels = {wheel.link for wheel in description.wheels}
        for link in description.links:
            parts = [outline(shape) for shape in link.shapes if shape.visible]
            parts = [np.vstack(parts)] if parts and link.name in wheels else parts
            if parts:
                outlines[link.name] = np.array([part.min(axis=0) + _EDGES * np.ptp(part, axis=0) for part in parts])
        return outlines

    def carry(self, link: str, boxes: Iterable[tuple[Floats, Vec3]]) -> None:
        """Count what a gripper holds as a part of its link. Each box is a pose, with the joints at zero, and a size."""
        loads = [moved(pose, _LOAD_MARGIN * (_EDGES - 0.5) * size) for pose, size in boxes]
        self._loads = {link: np.array(loads)} if loads else {}

    def _mast(self, link: str) -> tuple[Joint | None, Joint | None]:
        """The joints that pan and tilt a link."""
        joints = [one.joint for one in self._kinematics.chain(link) if one.joint]
        driven = [joint for joint in joints if joint.role == "mast" and joint.kind == "hinge" and joint.motor]
        pan, tilt = (next((joint for joint in driven if abs(joint.axis[axis]) > 0.9), None) for axis in (2, 1))
        return pan, tilt

    def mast_angles(self, camera: str, joints: Mapping[str, float]) -> dict[str, float]:
        mast = self._mast(self._rover.cameras[camera].calibration.link)
        return {joint.name: joints[joint.name] for joint in mast if joint}

    def can_pan(self, camera: str) -> bool:
        return self._mast(self._rover.cameras[camera].calibration.link)[0] is not None

    def pan_range(self, camera: str) -> float:
        """How far it can turn to both sides."""
        pan, _ = self._mast(self._rover.cameras[camera].calibration.link)
        return min(map(abs, pan.limits or (math.pi,))) if pan else 0.0

    def camera_pose(self, camera: str, joints: Mapping[str, float]) -> Floats:
        """The camera's pose in the chassis frame, X_BC."""
        calibration = self._rover.cameras[camera].calibration
        return self._kinematics.motions(joints)[calibration.link] @ calibration.X_BC

    def pair_pose(self, rig: StereoRig, joints: Mapping[str, float]) -> Floats:
        """X_BC of a pair's rectified left picture."""
        return self._kinematics.motions(joints)[rig.link] @ rig.X_BC

    def camera_height(self, camera: str) -> float:
        """The camera's height above level ground."""
        return max(float(self._rover.cameras[camera].calibration.X_BC[2, 3]) + self._height, 0.05)

    def aim(self, camera: str, azimuth: float, depression: float) -> dict[str, float]:
        """Turn a camera to the left of the heading and below the chassis's plane, as far as its mast goes.

        Returns the joints' positions that it has commanded.
        """
        calibration = self._rover.cameras[camera].calibration
        x, y, z = calibration.X_BC[:3, 2]
        pan, tilt = self._mast(calibration.link)
        turns = ((pan, 2, math.remainder(azimuth - math.atan2(y, x), math.tau)), (tilt, 1, depression + math.asin(z)))
        targets = {}
        for joint, axis, turn in turns:
            if joint:
                lower, upper = joint.limits or (-math.inf, math.inf)
                targets[joint.name] = min(max(math.copysign(1, joint.axis[axis]) * turn, lower), upper)
                self._rover.motors[joint.name].set_position(targets[joint.name])
        return targets

    def read_pair(self, rig: StereoRig) -> tuple[Frame, Frame] | None:
        """Two frames of one trigger, if there are such without waiting."""
        cameras = [self._rover.cameras[name] for name in rig.names]
        if not all(camera.ready() for camera in cameras):
            return None
        frames = [camera.read() for camera in cameras]
        for _ in range(3):  # on a paced link, a trigger can fall between the two reads
            older = int(frames[1].time < frames[0].time)
            if abs(frames[0].time - frames[1].time) < 1e-3 or not cameras[older].ready():
                break
            frames[older] = cameras[older].read()
        return (frames[0], frames[1]) if abs(frames[0].time - frames[1].time) < 1e-3 else None

    def match(
        self, rig: StereoRig, frames: tuple[Frame, Frame], joints: Mapping[str, float], rough: bool = False
    ) -> StereoView:
        """With `rough`, a survey pair that has range to spare is matched at half size, for an eighth of the work."""
        motions = self._kinematics.motions(joints)
        X_BC = motions[rig.link] @ rig.X_BC
        left, right = (rig.rectify(side, frame.image) for side, frame in enumerate(frames))
        own = self.own_pixels(motions, X_BC, rig.K, rig.size)
        lowest_ray = X_BC[:3, :3] @ (0, math.tan(rig.fov[1] / 2), 1)
        nearest = 0.8 * (X_BC[2, 3] + self._height) / max(-lowest_ray[2], 0.3)
        if rough and rig is self.survey and rig.focal_baseline > _LEAST_HALVED:
            disparity = self._match_shrunk(rig, 2, left, right, max(nearest, 0.05), own)
        else:
            disparity = rig.match(left, right, max(nearest, 0.05), own)
        view = StereoView(rig.names[0], frames[0].time, left, right, disparity, own, rig.K, rig.baseline, X_BC)
        if rig is self.survey and X_BC[0, 2] < _BACKWARD:
            self._mask_load(rig, view)
        return view

    def _match_shrunk(
        self, pair: StereoRig, factor: int, left: Array, right: Array, nearest: float, own: Array
    ) -> Array:
        """A pair's disparities at their full size, from pictures that are shrunk by a factor."""
        if not (rig := self._shrunk.get((pair.names, factor))):
            lenses = [self._ahead[name] for name in pair.names]
            scale = pair.size[0] / lenses[0].width / factor
            rig = self._shrunk[pair.names, factor] = StereoRig(pair.names, lenses[0], lenses[1], scale)
        small = [cv2.resize(one, rig.size, interpolation=cv2.INTER_AREA) for one in (left, right, own.view(np.uint8))]
        disparity = rig.match(small[0], small[1], nearest, small[2] > 0) * (left.shape[1] / rig.size[0])
        return cv2.resize(disparity, left.shape[::-1], interpolation=cv2.INTER_NEAREST)

    def _mask_load(self, rig: StereoRig, view: StereoView) -> None:
        """Count a payload on the deck as a part of the rover.

        It is nearer than the matcher searches, so its edges would be mismatched into obstacles farther off. A second,
        small match finds them at their true depth. A plain payload has only edges, so their hull is masked.
        """
        near = self._match_shrunk(rig, 4, view.left, view.right, _NEAREST_LOAD, view.own)
        pixels, points = sampled(dataclasses.replace(view, disparity=near), view.X_BC, 4, math.inf)
        pixels = pixels[np.all((self._load_space[0] < points) & (points < self._load_space[1]), axis=1)]
        if len(pixels):
            mask, hull = np.zeros(view.own.shape, np.uint8), cv2.convexHull(pixels.astype(np.int32))
            cv2.polylines(cv2.fillConvexPoly(mask, hull, 1), [hull], True, 1, len(mask) // 12)
            view.own[mask > 0], view.disparity[mask > 0] = True, np.nan

    def own_points(self, motions: Mapping[str, Floats], points: Array, margin: float) -> Array:
        """Which points [point, xyz] in the chassis frame lie on the rover or on its load."""
        boxes = [(np.eye(4), *self._load_space)]
        for link, parts in (*self._outlines.items(), *self._loads.items()):
            boxes.append((motions[link], parts.min(axis=(0, 1)) - margin, parts.max(axis=(0, 1)) + margin))
        reach = max(np.linalg.norm(moved(X, (low + high) / 2)) + math.dist(low, high) / 2 for X, low, high in boxes)
        own, near = np.zeros(len(points), bool), np.flatnonzero(np.einsum("ij,ij->i", points, points) < reach**2)
        for X_BL, low, high in boxes if len(near) else ():
            inside = (points[near] - X_BL[:3, 3]) @ X_BL[:3, :3]
            own[near] |= np.all((low < inside) & (inside < high), axis=1)
        return own

    def own_pixels(self, motions: Mapping[str, Floats], X_BC: Floats, K: Floats, size: tuple[int, int]) -> Array:
        """The mask of the rover's own body in a picture. A part that encloses the camera is left out, and so is a
        link that has no motion.
        """
        mask, X_CB = np.zeros(size[::-1], np.uint8), np.linalg.inv(X_BC)
        # The inward normals of the picture's sides. A part that is wholly beyond one of them draws nothing.
        sides = np.array([K[0] + 2 * K[2], (size[0] + 1) * K[2] - K[0], K[1] + 2 * K[2], (size[1] + 1) * K[2] - K[1]]).T
        for link, parts in (*self._outlines.items(), *self._loads.items()):
            if link not in motions:
                continue
            X_CL = X_CB @ motions[link]
            points = moved(X_CL, parts)
            if not (shown := (points @ sides > 0).any(axis=1).all(axis=1)).any():
                continue
            eye, corners = -X_CL[:3, 3] @ X_CL[:3, :3], parts[shown]
            around = np.all((corners.min(axis=1) - _CLOSEST < eye) & (eye < corners.max(axis=1) + _CLOSEST), axis=1)
            points = points[shown][~around]
            for part in points[points[..., 2].max(axis=1, initial=0) > _CLOSEST]:
                seen = part[part[:, 2] > _CLOSEST]
                pixels = np.clip((seen / seen[:, 2:]) @ K[:2].T, -20_000, 20_000).astype(np.int32)
                cv2.fillConvexPoly(mask, cv2.convexHull(pixels), 1)
        return cv2.dilate(mask, np.ones((9, 9), np.uint8)) > 0
