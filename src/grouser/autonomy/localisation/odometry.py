"""Odometry from the IMU, the wheels and the stereo views, in the odometry frame O, which closing a loop leaves alone.

The wheels' velocity has little weight, since their slip is unknown. The reported slip compares their recent travel with
the filter's. Held wheels mean that the rover is still, which resets the velocity and reveals the gyro's bias. Each
stereo view is matched with an earlier one, and the match is a measurement between two of the filter's poses.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from grouser.autonomy.localisation.inertial import ImuDelta, InertialFilter
from grouser.autonomy.localisation.matching import LEAST_SHARED, Match, locate, overlap
from grouser.autonomy.localisation.patches import Patch, patch_of
from grouser.autonomy.localisation.poses import between, turn_of
from grouser.autonomy.perception.stereo import StereoView
from grouser.interface.messages import ImuReading, JointReading
from grouser.rovers.description import RoverDescription, Wheel
from grouser.rovers.kinematics import Kinematics
from grouser.rovers.solids import rigid
from grouser.support.arrays import Floats
from grouser.support.serialization import OPTIONAL

_MEMORY = 15.0  # s of past poses
_HELD = 3e-3  # m/s at the rim, below which a wheel is not driven
_SETTLING = 0.5  # s after the wheels stop, in which the chassis may still rock
_SLIP_SPAN = 0.6  # m of the wheels' travel, over which slip is averaged
_SAME_LIGHT = 600.0  # s in which shadows hardly move
_VIEWS_KEPT = 4  # of each camera
_MATCHES_TRIED = 2
_DISAGREEMENT = 0.02  # rad between the turns by the gyro and by a match; assumed
_GOOD_SHARE = 0.5  # of the largest overlap; an older view that has as much gives a longer baseline, and is preferred


class WheelDelta(NamedTuple):
    """What the wheels did between two readings."""

    period: float
    rim: float  # m, the mean
    motion: Floats  # the shift and turn of the chassis, in its own frame, had nothing slipped


@dataclass
class Keyframe:
    name: int  # of its pose's clone in the filter
    camera: str
    patch: Patch
    rolled: float


@dataclass
class OdometryState:
    filter: InertialFilter
    wheels_alone: Floats  # the position by the wheels and the filter's attitude, for comparison
    times: list[float] = field(default_factory=list)
    past: Floats = field(default_factory=lambda: np.zeros((0, 4, 4)))  # X_OB at those times
    joints: JointReading | None = None
    held: float = _SETTLING  # s for which the wheels have been at rest
    rolled: float = 0.0  # m that the rims have turned through
    commanded: float = 0.0  # exponentially weighted sums of the wheels' travel, and of the chassis's
    achieved: float = 0.0
    keyframes: list[Keyframe] = field(default_factory=list)
    views: int = 0
    matched: int = 0
    is_in_doubt: bool = field(default=False, metadata=OPTIONAL)  # the gyro and a match have differed since it stood


class InertialOdometry:
    """`texel` is the size of the ground's finest detail that is matched."""

    def __init__(self, rover: RoverDescription, start_pose: Floats, gravity: float, texel: float) -> None:
        self._rover, self._texel = rover, texel
        self.leave_out(())
        self.state = OdometryState(InertialFilter.at(start_pose, gravity), start_pose[:3, 3].copy())

    def leave_out(self, failed: Collection[Wheel]) -> None:
        """Count all the wheels but these, unless none would be left."""
        sound = tuple(wheel for wheel in self._rover.wheels if wheel not in failed)
        rover = replace(self._rover, wheels=sound) if failed and sound else self._rover
        self._kinematics = Kinematics(rover)
        radii = {wheel.name: wheel.radius for wheel in rover.wheels}
        radii |= {wheel.steering: wheel.radius for wheel in rover.wheels if wheel.steering}
        self._levers = np.array([radii.get(name, 0.0) for name in self._kinematics.joints])
        self._wheel_count = len(rover.wheels)

    @property
    def pose(self) -> Floats:
        return self.state.filter.X_OB

    @property
    def slip(self) -> float:
        state = self.state
        return (state.commanded - state.achieved) / max(state.commanded, _SLIP_SPAN / 4)

    def pose_at(self, time: float) -> Floats:
        """Past poses are stored relative to the present one, so they include every correction."""
        times, past = self.state.times, self.state.past
        later = int(np.searchsorted(times, time - 1e-9))
        if later >= len(times) or time >= times[-1]:
            return self.pose
        earlier = max(later - 1, 0)
        share = (time - times[earlier]) / (times[later] - times[earlier]) if later else 0.0
        return self.pose @ between(past[earlier], past[later], share)

    def advance(self, imu: Sequence[ImuReading], joints: JointReading) -> None:
        state, before = self.state, self.pose
        roll = self._read_wheels(joints)
        if delta := state.filter.propagate(imu, roll.motion[3:] / roll.period if roll else None):
            first = int(np.searchsorted(state.times, imu[-1].time - _MEMORY))
            state.times = [*state.times[first:], imu[-1].time]
            state.past = np.concatenate([np.linalg.inv(self.pose) @ before @ state.past[first:], [np.eye(4)]])
            if roll:
                self._follow_wheels(delta, roll)
            elif state.held > _SETTLING:
                state.filter.stand(delta)
                state.is_in_doubt = False

    def resume(self, gap: float) -> None:
        """The sensors have been off for `gap` seconds, in which the rover stood. The light may have changed since."""
        state = self.state
        state.filter.resume(gap)
        for old in state.keyframes if gap > _SAME_LIGHT else ():
            state.filter.forget(old.name)
        state.keyframes = [one for one in state.keyframes if one.name in state.filter.clones]

    def _read_wheels(self, joints: JointReading) -> WheelDelta | None:
        """None if the reading is not new, or the wheels have been held for a while."""
        state = self.state
        before, state.joints = state.joints, joints
        if not before or (period := joints.time - before.time) <= 0:
            return None
        moves = np.array([joints.position[name] - before.position[name] for name in self._kinematics.joints])
        rim = float(np.abs(moves) @ self._levers) / self._wheel_count
        state.held = state.held + period if rim < _HELD * period else 0.0
        if state.held > _SETTLING:
            return None
        return WheelDelta(period, rim, self._kinematics.body_jacobian(joints.position) @ moves)

    def _follow_wheels(self, delta: ImuDelta, roll: WheelDelta) -> None:
        state, period, rim, step = self.state, roll.period, roll.rim, roll.motion[:3]
        state.filter.roll(delta, step / period, max(rim / period, _HELD))
        state.rolled += rim
        state.wheels_alone = state.wheels_alone + delta.R_OB @ step
        if (length := float(np.linalg.norm(step))) > 0.6 * rim > 0:  # a turn on the spot says nothing of slip
            fading = math.exp(-length / _SLIP_SPAN)
            state.commanded = fading * state.commanded + length
            state.achieved = fading * state.achieved + period * float(delta.velocity @ delta.R_OB @ step) / length

    def see(self, view: StereoView) -> Keyframe | None:
        """Match the view with an earlier one. Returns it as a keyframe, if it shows enough ground."""
        state, X_OB = self.state, self.pose
        X_PC = rigid(np.eye(3), -X_OB[:3, 3]) @ self.pose_at(view.time) @ view.X_BC
        state.views += 1
        if not (patch := patch_of(view, X_PC, X_OB[:3, :3], self._texel)):
            return None
        for keyframe in self._partners(patch)[:_MATCHES_TRIED]:
            if found := self._match(keyframe, patch):
                turn = found.X_AB[:3, :3] @ state.filter.relative(keyframe.name)[0][:3, :3].T
                state.is_in_doubt |= bool(np.linalg.norm(turn_of(turn)) > _DISAGREEMENT)
                state.filter.relate(keyframe.name, found.X_AB, found.covariance)
                state.matched += 1
                break
        return self._keep(view.camera, patch)

    def _match(self, keyframe: Keyframe, patch: Patch) -> Match | None:
        X_AB, covariance = self.state.filter.relative(keyframe.name)
        error = 3 * math.sqrt(np.trace(covariance[:3, :3]))
        return locate(keyframe.patch, patch, X_AB, error, error + self.state.rolled - keyframe.rolled)

    def _partners(self, patch: Patch) -> list[Keyframe]:
        """The earlier views that were taken from elsewhere and share ground with this one, the best first."""
        state = self.state
        earlier = [one for one in state.keyframes if one.rolled < state.rolled]
        poses = [np.linalg.inv(state.filter.clones[one.name]) @ self.pose for one in earlier]
        shares = [overlap(one.patch, patch, X) for one, X in zip(earlier, poses, strict=True)]
        enough = _GOOD_SHARE * max(shares, default=0)
        order = sorted(range(len(earlier)), key=lambda index: -min(shares[index], enough))
        return [earlier[index] for index in order if shares[index] >= LEAST_SHARED]

    def _keep(self, camera: str, patch: Patch) -> Keyframe:
        state = self.state
        keyframe = Keyframe(state.views, camera, patch, state.rolled)
        state.filter.clone(keyframe.name)
        state.keyframes.append(keyframe)
        for old in [one for one in state.keyframes if one.camera == camera][:-_VIEWS_KEPT]:
            state.filter.forget(old.name)
        state.keyframes = [one for one in state.keyframes if one.name in state.filter.clones]
        return keyframe
