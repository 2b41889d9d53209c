"""Where a rover's parts are for given joint positions, and how the joints' rates move its body."""

import math
from collections.abc import Mapping

import numpy as np

from grouser.rovers.description import Link, RoverDescription
from grouser.support.arrays import Array, Floats


def skew(a: Floats) -> Floats:
    """The matrix of the cross product with `a`."""
    return np.array([[0.0, -a[2], a[1]], [a[2], 0.0, -a[0]], [-a[1], a[0], 0.0]])


def moved(X: Array, points: Array) -> Floats:
    """Points [..., xyz] under a 4 x 4 rigid motion."""
    return points @ X[:3, :3].T + X[:3, 3]


class Kinematics:
    """Everything is in the chassis frame B. Joint positions are given by name, and one that is left out is zero."""

    def __init__(self, rover: RoverDescription) -> None:
        self.rover = rover
        #: The order of the Jacobians' columns.
        self.joints = list(rover.joints)
        self._links = {link.name: link for link in rover.links}
        self._cross = {link.name: skew(np.array(link.joint.axis)) for link in rover.links if link.joint}

    def chain(self, link: str) -> list[Link]:
        """The links from the chassis, which is left out, to this one."""
        one = self._links[link]
        return [*self.chain(one.parent), one] if one.parent else []

    def coupled(self, positions: Mapping[str, float]) -> dict[str, float]:
        """The positions, with each joint that follows another where its coupling puts it."""
        whole = dict(positions)
        for coupling in self.rover.couplings:
            whole[coupling.follower] = coupling.ratio * whole.get(coupling.leader, 0.0) + coupling.offset
        return whole

    def motions(self, positions: Mapping[str, float]) -> dict[str, Floats]:
        """For each link, the 4 x 4 motion that takes its points from where the description has them to where they are.

        So a camera's pose is `motions[calibration.link] @ calibration.X_BC`.
        """
        motions: dict[str, Floats] = {}
        for link in self.rover.links:
            parent = motions[link.parent] if link.parent else np.eye(4)
            position = positions.get(link.joint.name, 0.0) if link.joint else 0.0
            motions[link.name] = parent @ self._joint_motion(link, position) if position else parent
        return motions

    def standing(self) -> dict[str, Floats]:
        """The motions with the suspension and any legs where a run starts them, and the steering at zero."""
        joints, starts = self.rover.joints, self.rover.starts
        return self.motions({name: starts[name] for name in joints if joints[name].role in ("suspension", "held")})

    def _joint_motion(self, link: Link, position: float) -> Floats:
        assert link.joint
        X = np.eye(4)
        if link.joint.kind == "slide":
            X[:3, 3] = np.multiply(position, link.joint.axis)
        else:
            cross = self._cross[link.name]
            turn = math.sin(position) * cross + (1 - math.cos(position)) * cross @ cross
            X[:3, :3] += turn
            X[:3, 3] = -turn @ link.origin
        return X

    def hubs(self, motions: Mapping[str, Floats]) -> Floats:
        """The wheels' centres [wheel, xyz]."""
        return np.array([moved(motions[wheel.link], np.array(wheel.center)) for wheel in self.rover.wheels])

    def point_jacobian(self, motions: Mapping[str, Floats], link: str, point: Floats) -> Floats:
        """3 x joints: the velocity, relative to the chassis, of the link's point that is now at `point`."""
        jacobian = np.zeros((3, len(self.joints)))
        for carrier in self.chain(link):
            assert carrier.joint
            X = motions[carrier.name]
            axis = X[:3, :3] @ carrier.joint.axis
            lever = point - moved(X, np.array(carrier.origin))
            column = axis if carrier.joint.kind == "slide" else skew(axis) @ lever
            jacobian[:, self.joints.index(carrier.joint.name)] = column
        return jacobian

    def contacts(self, motions: Mapping[str, Floats], normals: Floats | None = None) -> Floats:
        """Where each rim touches ground with these normals [wheel, xyz], by default the chassis's own up."""
        wheels, joints = self.rover.wheels, self.rover.joints
        axles = np.array([motions[wheel.link][:3, :3] @ joints[wheel.name].axis for wheel in wheels])
        up = np.tile([0.0, 0.0, 1.0], (len(wheels), 1)) if normals is None else normals
        spokes = up - np.sum(up * axles, axis=1, keepdims=True) * axles
        radii = np.array([[wheel.radius] for wheel in wheels])
        return self.hubs(motions) - radii * spokes / np.linalg.norm(spokes, axis=1, keepdims=True)

    def body_jacobian(self, positions: Mapping[str, float], normals: Floats | None = None) -> Floats:
        """J, 6 x joints, such that the chassis's twist in its own frame is (v, ω) = J q̇.

        A wheel that does not slip has its contact point p at rest: v + ω × p + J_p q̇ = 0. That is three equations for
        each wheel. They agree when the wheels roll freely; when they fight, as in a skid turn, this is the twist with
        the least squared slip. It is equation 4 of Bao et al., for any tree of joints.
        """
        motions = self.motions(positions)
        points = self.contacts(motions, normals)
        by_twist = np.vstack([np.hstack([np.eye(3), -skew(point)]) for point in points])
        wheels = zip(self.rover.wheels, points, strict=True)
        by_joints = np.vstack([self.point_jacobian(motions, wheel.link, point) for wheel, point in wheels])
        return np.linalg.lstsq(by_twist, -by_joints, rcond=None)[0]
