"""The forward and inverse kinematics of one arm. Poses are in the chassis frame B, and T is the tool's frame."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from grouser.rovers.description import Arm, RoverDescription
from grouser.rovers.kinematics import Kinematics, joint_twist, skew
from grouser.support.arrays import Floats

POSITION_TOLERANCE, ANGLE_TOLERANCE = 5e-4, 5e-3  # m and rad, of a solution
_LEVER = 0.2  # m/rad: the weight of an orientation error against a position error
_STAY = 1e-3  # m/rad: the weight of the distance from the guess, which keeps redundant joints from drifting
_INSIDE = 2e-3  # of a joint's travel: solutions keep so far from its stops
_GUESSES, _MOST_STEPS = 24, 40


class Target(NamedTuple):
    """Where the tool's origin is to be, and where none, one or all of its axes are to point."""

    position: Floats
    axes: Floats  # [axis, xyz], beginning with x

    @classmethod
    def of(cls, X_BT: Floats) -> "Target":
        return cls(X_BT[:3, 3], X_BT[:3, :3].T)

    def misses(self, X_BT: Floats) -> tuple[float, float]:
        """The distance and the largest angle by which a pose misses it."""
        chord = np.linalg.norm(X_BT[:3, : len(self.axes)].T - self.axes, axis=1).max(initial=0.0)
        return math.dist(X_BT[:3, 3], self.position), 2 * math.asin(min(chord / 2, 1.0))

    def share_from(self, X_BT: Floats, share: float) -> "Target":
        """The target that lies that share of the way from a pose to this one."""
        from scipy.spatial.transform import Rotation

        axes = X_BT[:3, : len(self.axes)].T
        if len(axes):
            axes = Rotation.from_rotvec(share * Rotation.align_vectors(self.axes, axes)[0].as_rotvec()).apply(axes)
        return Target(X_BT[:3, 3] + share * (self.position - X_BT[:3, 3]), axes)

    def is_met(self, X_BT: Floats) -> bool:
        distance, angle = self.misses(X_BT)
        return distance < POSITION_TOLERANCE and angle < ANGLE_TOLERANCE


class Chain:
    """Positions are arrays in the order of `joints`. `others` has the positions of the joints that carry the arm."""

    def __init__(self, rover: RoverDescription, arm: Arm, others: Mapping[str, float] | None = None) -> None:
        kinematics, couplings = Kinematics(rover), {one.follower: one for one in rover.couplings}
        self.joints, self._X_BT, rows = arm.joints, arm.X_BT, []
        #: The links that move, from the first to the one that carries the tool.
        self.links = []
        for link in kinematics.chain(arm.link):
            assert link.joint
            name, ratio, offset = link.joint.name, 1.0, 0.0
            while coupling := couplings.get(name):
                name, ratio, offset = coupling.leader, ratio * coupling.ratio, offset + ratio * coupling.offset
            if name in arm.joints:
                self.links.append(link)
                rows.append([*(ratio * (name == one) for one in arm.joints), offset])
        self._ratios, self._offsets = np.array(rows)[:, :-1], np.array(rows)[:, -1]
        self._base = kinematics.motions(others or {})[self.links[0].parent or ""]
        self._axes = np.array([link.joint.axis for link in self.links if link.joint], float)
        self._origins = np.array([link.origin for link in self.links])
        self._turns = np.array([link.joint.kind == "hinge" for link in self.links if link.joint])[:, None]
        # A hinge's motion is 1 + sin q S + (1 − cos q) S², and a slide's 1 + q S, for its twist S.
        self._twists = np.array([joint_twist(link) for link in self.links])
        self._squares = self._twists @ self._twists
        joints = [rover.joints[name] for name in arm.joints]
        limits = np.array([joint.limits or (-math.inf, math.inf) for joint in joints]).T
        self.is_hinge = np.array([joint.kind == "hinge" for joint in joints])
        #: The lower and the upper ends between which positions are drawn at random. They are finite.
        self.sampled = np.where(np.isfinite(limits), limits, np.where(self.is_hinge, math.pi, 0.5) * [[-1], [1]])
        self.limits = limits + (_INSIDE * np.ptp(self.sampled, axis=0) - 1e-12) * [[1], [-1]]

    @property
    def origin(self) -> Floats:
        """Where the first joint is."""
        return self._base[:3] @ (*self._origins[0], 1.0)

    def clipped(self, positions: Floats) -> Floats:
        return np.clip(positions, *self.limits)

    def link_positions(self, positions: Floats) -> Floats:
        """The position of the joint of each of `links`, including joints that follow another."""
        return self._ratios @ positions + self._offsets

    def motions(self, positions: Floats) -> Floats:
        """[link, 4, 4], as `Kinematics.motions` gives them."""
        q = self.link_positions(positions)[:, None]
        first, second = np.where(self._turns, np.sin(q), q)[..., None], (1 - np.cos(q))[..., None]
        motions, X = np.eye(4) + first * self._twists + second * self._squares, self._base
        for index, own in enumerate(motions):
            X = motions[index] = X @ own
        return motions

    def pose(self, positions: Floats) -> Floats:
        """The tool's pose X_BT, by forward kinematics."""
        return self.motions(positions)[-1] @ self._X_BT

    def jacobian(self, positions: Floats) -> tuple[Floats, Floats, Floats]:
        """X_BT; and the tool's velocity and angular velocity for each joint's unit speed, [joint, xyz]."""
        motions = self.motions(positions)
        X_BT, rotations = motions[-1] @ self._X_BT, motions[:, :3, :3]
        axes = np.einsum("lij,lj->li", rotations, self._axes)
        levers = X_BT[:3, 3] - np.einsum("lij,lj->li", rotations, self._origins) - motions[:, :3, 3]
        linear = np.where(self._turns, _cross(axes, levers), axes)
        return X_BT, self._ratios.T @ linear, self._ratios.T @ (self._turns * axes)

    def solve(self, target: Target, guess: Floats) -> Floats:
        """Inverse kinematics by bounded least squares: the local minimum of the error that is reached from `guess`."""
        from scipy.optimize import least_squares

        def error(positions: Floats) -> Floats:
            X_BT = self.pose(positions)
            turns = _LEVER * (X_BT[:3, : len(target.axes)].T - target.axes)
            return np.concatenate([X_BT[:3, 3] - target.position, turns.ravel(), _STAY * (positions - guess)])

        def error_jacobian(positions: Floats) -> Floats:
            X_BT, linear, angular = self.jacobian(positions)
            turns = (_LEVER * angular @ skew(axis) for axis in X_BT[:3, : len(target.axes)].T)
            return np.hstack([linear, *turns, _STAY * np.eye(len(guess))]).T

        tolerances = {"ftol": 1e-4, "xtol": 1e-6, "gtol": 1e-8}
        return least_squares(
            error, self.clipped(guess), error_jacobian, self.limits, max_nfev=_MOST_STEPS, **tolerances
        ).x

    def attempts(self, target: Target, near: Floats) -> Iterator[Floats]:
        """The results of `solve`, started from `near` and then from random guesses that are the same at every call."""
        yield self.solve(target, near)
        for guess in np.random.default_rng(0).uniform(self.sampled[0], self.sampled[1], (_GUESSES, len(near))):
            positions = self.solve(target, guess)
            turned = near + (positions - near + math.pi) % math.tau - math.pi
            yield np.where(self.is_hinge & (turned == self.clipped(turned)), turned, positions)


def _cross(a: Floats, b: Floats) -> Floats:
    """Cross products, row by row. `np.cross` takes several times as long on so few rows."""
    return a[:, (1, 2, 0)] * b[:, (2, 0, 1)] - a[:, (2, 0, 1)] * b[:, (1, 2, 0)]
