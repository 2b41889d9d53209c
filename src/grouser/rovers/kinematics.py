"""Where a rover's parts are for given joint positions, and how the joints' rates move its body."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from grouser.rovers.description import Link, RoverDescription
from grouser.support.arrays import Array, Floats


def skew(a: Floats) -> Floats:
    """The matrix of the cross product with `a`."""
    return np.array([[0.0, -a[2], a[1]], [a[2], 0.0, -a[0]], [-a[1], a[0], 0.0]])


def moved(X: Array, points: Array) -> Floats:
    """Points [..., xyz] under a 4 x 4 rigid motion."""
    return points @ X[:3, :3].T + X[:3, 3]


_IDENTITY = np.eye(4)
#: A point p moves at (_BY_SHIFT − p · _BY_TURN) (v, ω), with that matrix as 18 numbers.
_BY_SHIFT = np.eye(3, 6).ravel()
_BY_TURN = np.array([np.hstack([np.zeros((3, 3)), skew(axis)]).ravel() for axis in np.eye(3)])


class Kinematics:
    """The kinematics of a `RoverDescription`, in the chassis frame.

    Joint positions are given by name, and default to zero.
    """

    def __init__(self, rover: RoverDescription) -> None:
        self.rover = rover
        #: The order of the Jacobians' columns.
        self.joints = list(rover.joints)
        self._links = {link.name: link for link in rover.links}
        jointed = {link.joint.name: link for link in rover.links if link.joint}
        self._jointed = [jointed[name].name for name in self.joints]
        self._slides = np.array([joint.kind == "slide" for joint in rover.joints.values()], bool)
        #: [joint, 4, 4]: the rate at which each joint moves its link's points, and the square of that.
        self._twists = np.array([joint_twist(jointed[name]) for name in self.joints]).reshape(-1, 4, 4)
        self._squares = self._twists @ self._twists
        self._columns = {link: column for column, link in enumerate(self._jointed)}
        self._above: dict[tuple[str, ...], Floats] = {}
        self._wheel_links = tuple(wheel.link for wheel in rover.wheels)
        self._centers = np.array([wheel.center for wheel in rover.wheels], float).reshape(-1, 3)
        self._radii = np.array([[wheel.radius] for wheel in rover.wheels])

    def chain(self, link: str) -> list[Link]:
        """Internal: the links from the chassis, which is left out, to this one."""
        one = self._links[link]
        return [*self.chain(one.parent), one] if one.parent else []

    def coupled(self, positions: Mapping[str, float]) -> dict[str, float]:
        """Internal: the positions, with each joint that follows another where its coupling puts it."""
        whole = dict(positions)
        for coupling in self.rover.couplings:
            whole[coupling.follower] = coupling.ratio * whole.get(coupling.leader, 0.0) + coupling.offset
        return whole

    def motions(self, positions: Mapping[str, float]) -> dict[str, Floats]:
        """Return each link's 4 x 4 displacement from its pose with every joint at zero.

        A camera's pose is `motions[calibration.link] @ calibration.X_BC`.
        """
        angles = np.array([positions.get(name, 0.0) for name in self.joints], float)
        along = np.where(self._slides, angles, np.sin(angles))[:, None, None]
        steps = _IDENTITY + along * self._twists + (1 - np.cos(angles))[:, None, None] * self._squares  # by Rodrigues
        motions: dict[str, Floats] = {}
        for link in self.rover.links:
            parent = motions[link.parent] if link.parent else np.eye(4)
            motions[link.name] = parent.dot(steps[self._columns[link.name]]) if link.joint else parent
        return motions

    def standing(self) -> dict[str, Floats]:
        """Internal: the motions with the suspension and any legs where a run starts them, and the steering at zero."""
        joints, starts = self.rover.joints, self.rover.starts
        return self.motions({name: starts[name] for name in joints if joints[name].role in ("suspension", "held")})

    def points(self, motions: Mapping[str, Floats], links: Sequence[str], points: Floats) -> Floats:
        """Internal: where one point [link, xyz] of each of these links is."""
        X = np.array([motions[link] for link in links]).reshape(-1, 4, 4)
        return (X[:, :3, :3] @ points[..., None])[..., 0] + X[:, :3, 3]

    def hubs(self, motions: Mapping[str, Floats]) -> Floats:
        """Internal: the wheels' centres [wheel, xyz]."""
        return self.points(motions, self._wheel_links, self._centers)

    def axles(self, motions: Mapping[str, Floats]) -> Floats:
        """Internal: the wheels' axes [wheel, xyz]."""
        return (np.array([motions[link] for link in self._wheel_links])[:, :3, :3] @ self._axles[..., None])[..., 0]

    @functools.cached_property
    def _axles(self) -> Floats:
        return np.array([self.rover.joints[wheel.name].axis for wheel in self.rover.wheels], float)

    def point_jacobians(self, motions: Mapping[str, Floats], links: tuple[str, ...], points: Floats) -> Floats:
        """Internal: [link, 3, joint]: the velocity of a point on each link, relative to the chassis, per unit rate."""
        X = np.array([motions.get(link, _IDENTITY) for link in self._jointed]).reshape(-1, 4, 4)
        at_rest = (points - X[:, None, :3, 3]) @ X[:, :3, :3]  # [joint, link, xyz], with that joint's motion undone
        rates = X[:, :3] @ self._twists
        velocities = rates[:, :, :3] @ at_rest.transpose(0, 2, 1) + rates[:, :, 3:]
        return velocities.transpose(2, 1, 0) * self._joints_above(links)

    def _joints_above(self, links: tuple[str, ...]) -> Floats:
        """[link, 1, joint]: 1 where the joint moves the link."""
        if links not in self._above:
            chains = [{one.name for one in self.chain(link)} for link in links]
            self._above[links] = np.array([[[one in chain for one in self._jointed]] for chain in chains], float)
        return self._above[links]

    def contacts(self, motions: Mapping[str, Floats], normals: Floats | None = None) -> Floats:
        """Internal: where each rim touches ground with these normals [wheel, xyz], by default the chassis's own up."""
        axles, up = self.axles(motions), _IDENTITY[2, :3] if normals is None else normals
        spokes = up - (up * axles).sum(axis=1, keepdims=True) * axles
        return self.hubs(motions) - self._radii * spokes / np.sqrt((spokes * spokes).sum(axis=1, keepdims=True))

    def body_jacobian(self, positions: Mapping[str, float], normals: Floats | None = None) -> Floats:
        """Return the 6 x joints Jacobian from joint rates to the chassis's twist (v, ω), for wheels that slip as little
        as possible. `normals` are the ground's, one for each wheel.
        """
        # A wheel that does not slip has its contact point p at rest: v + ω × p + J_p q̇ = 0. That is three equations
        # for each wheel. They agree when the wheels roll freely; when they fight, as in a skid turn, least squares
        # gives the twist with the least slip. It is equation 4 of Bao et al., for any tree of joints.
        motions = self.motions(positions)
        points = self.contacts(motions, normals)
        by_twist = (_BY_SHIFT - points @ _BY_TURN).reshape(-1, 6)
        by_joints = self.point_jacobians(motions, self._wheel_links, points).reshape(len(by_twist), -1)
        return np.linalg.lstsq(by_twist, -by_joints, rcond=None)[0]


def joint_twist(link: Link) -> Floats:
    """The 4 x 4 twist matrix of a link's joint at a unit rate, with every joint at zero."""
    assert link.joint
    twist, axis = np.zeros((4, 4)), np.array(link.joint.axis, float)
    if link.joint.kind == "slide":
        twist[:3, 3] = axis
    else:
        twist[:3, :3], twist[:3, 3] = skew(axis), np.cross(link.origin, axis)
    return twist
