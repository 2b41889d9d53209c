"""How near an arm comes to its own rover and to what is round it. Positions are in the chassis frame B."""

import itertools
from collections.abc import Mapping

import numpy as np

from grouser.rovers.arms.own_body import own_pairs
from grouser.rovers.arms.surroundings import Box, Surroundings
from grouser.rovers.description import Arm, RoverDescription, Shape, Vec3
from grouser.rovers.geoms import add_shape, collision_shapes
from grouser.rovers.kinematics import Kinematics, moved
from grouser.rovers.solids import vec3
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco

MARGIN = 0.015  # m that a move keeps from everything, unless it starts or ends nearer
_LEAST_GAP = 0.003  # m at which a move may end: what a solution's error and the controller's could use up
_SINKAGE = 0.05  # wheel radii by which the ground is taken to be above the wheels' lowest points; assumed
_CELLS = 80  # along a side of the grid of the ground, which spans the arm's reach
_GROUND, _LOAD = "the ground", "what it holds"


class Clearance:
    """A MuJoCo model that only measures distances. `joints` has the positions of all the rover's joints.

    With `touching`, the hand and its load may touch the surroundings, and the load the rover too, as in its carrier.
    """

    def __init__(
        self, rover: RoverDescription, arm: Arm, joints: Mapping[str, float], around: Surroundings, touching: bool
    ) -> None:
        self._kinematics, self._arm, self._joints = Kinematics(rover), arm, dict(joints)
        spec, self._names = mujoco.MjSpec(), list[str]()
        spec.compiler.degree, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1.0, 1.0
        spec.default.geom.contype = spec.default.geom.conaffinity = 0
        self._spec = spec
        outside = [self._add_ground(rover, around.ground)]
        for index, box in enumerate(around.boxes):
            outside += self._add(spec.worldbody, f"box {index + 1} of its surroundings", [_as_shape(box)])
        geoms, load = self._add_rover(rover, around.load)
        model = spec.compile()
        at_start = mujoco.MjData(model)
        at_start.qpos[:] = self._coordinates(rover.starts)
        mujoco.mj_kinematics(model, at_start)
        first = next(link.name for link in rover.links if link.joint and link.joint.name in arm.joints)
        moving = {geom for link in rover.carried_by(first) for geom in geoms[link.name]}
        hand = {geom for link in rover.carried_by(arm.link) for geom in geoms[link.name]} | {*load}
        still = [geom for own in geoms.values() for geom in own if geom not in moving]
        wrist = {geom for link in self._kinematics.chain(arm.link)[-3:] for geom in geoms[link.name]}
        pairs = [pair for pair in own_pairs(rover, model, at_start, geoms) if moving & {*pair}]
        pairs += itertools.product(outside, sorted(moving - {*geoms[first]} | hand))
        pairs += itertools.product([*still, *sorted(moving - hand - wrist)], load)
        for one, other in pairs:
            if not (touching and other in hand and (one in outside or other in load)):
                spec.add_pair(geomname1=str(one), geomname2=str(other), margin=MARGIN)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        #: The least distance that `is_clear` asks of each pair of geoms.
        self._least = np.full((model.ngeom, model.ngeom), MARGIN)

    def _add(self, body: mujoco.MjsBody, name: str, shapes: list[Shape], origin: Vec3 = (0, 0, 0)) -> list[int]:
        """Geoms are numbered in the order in which they are added."""
        for shape in shapes:
            add_shape(self._spec, body, shape, np.array(origin)).name = str(len(self._names))
            self._names.append(name)
        return list(range(len(self._names) - len(shapes), len(self._names)))

    def _add_rover(self, rover: RoverDescription, load: Box | None) -> tuple[dict[str, list[int]], list[int]]:
        """Returns each link's geoms, and the load's. Links are added depth first, as MuJoCo numbers them."""
        wheels, geoms, held = {wheel.link: wheel for wheel in rover.wheels}, dict[str, list[int]](), list[int]()
        self._order: list[str] = []
        unseen = [(rover.links[0], self._spec.worldbody, np.zeros(3))]
        while unseen:
            link, parent, above = unseen.pop()
            body, shapes = parent.add_body(pos=link.origin - above), collision_shapes(link, wheels.get(link.name))
            if link.joint:
                kind = mujoco.mjtJoint.mjJNT_HINGE if link.joint.kind == "hinge" else mujoco.mjtJoint.mjJNT_SLIDE
                body.add_joint(type=kind, axis=link.joint.axis)
                self._order.append(link.joint.name)
            geoms[link.name] = self._add(body, link.name, shapes, link.origin)
            if load and link.name == self._arm.link:
                held = self._add(body, _LOAD, [_as_shape(Box(self._arm.X_BT @ load.pose, load.size))], link.origin)
            unseen += [(one, body, np.array(link.origin)) for one in rover.links[::-1] if one.parent == link.name]
        return geoms, held

    def _add_ground(self, rover: RoverDescription, points: Floats | None) -> int:
        """A height field, in which the corners of a cell are at least as high as each point in it."""
        motions = self._kinematics.motions(self._joints)
        first = next(link for link in rover.links if link.joint and link.joint.name in self._arm.joints)
        middle, half = moved(motions[first.name], np.array(first.origin))[:2], 1.3 * self._arm.reach
        contacts, steps = self._kinematics.contacts(motions), np.linspace(-half, half, _CELLS)
        plane = np.linalg.lstsq(np.column_stack([contacts[:, :2] - middle, np.ones(len(contacts))]), contacts[:, 2])[0]
        heights = plane[2] + plane[0] * steps + plane[1] * steps[:, None]
        heights += _SINKAGE * min(wheel.radius for wheel in rover.wheels)
        if points is not None:
            near = points[np.all(abs(points[:, :2] - middle) < half, axis=1) & np.isfinite(points[:, 2])]
            cells = np.minimum((near[:, :2] - middle + half) // (steps[1] - steps[0]), _CELLS - 2).astype(int)
            highest = np.full_like(heights, -np.inf)
            for across, along in itertools.product((0, 1), repeat=2):
                np.maximum.at(highest, (cells[:, 1] + across, cells[:, 0] + along), near[:, 2])
            heights = np.where(np.isfinite(highest), highest, heights)
        low, span = heights.min(), max(np.ptp(heights), 1e-6)
        size = {"nrow": _CELLS, "ncol": _CELLS, "size": (half, half, span, 2 * half)}
        self._spec.add_hfield(name="ground", userdata=((heights - low) / span).ravel(), **size)
        self._spec.worldbody.add_geom(
            name="0", type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="ground", pos=(*middle, low)
        )
        self._names.append(_GROUND)
        return 0

    def _coordinates(self, joints: Mapping[str, float]) -> list[float]:
        whole = self._kinematics.coupled(joints)
        return [whole.get(name, 0.0) for name in self._order]

    def _measure(self, positions: Floats) -> tuple[Floats, Floats]:
        """The pairs of geoms that are within the margin, and their distances."""
        self._data.qpos[:] = self._coordinates(self._joints | dict(zip(self._arm.joints, positions, strict=True)))
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        return self._data.contact.geom.T, self._data.contact.dist

    def allow(self, positions: Floats) -> None:
        """From now on, let each pair come as near as it is at these positions."""
        pairs, distances = self._measure(positions)
        np.minimum.at(self._least, tuple(pairs), distances - 0.1 * MARGIN)

    def is_clear(self, positions: Floats) -> bool:
        pairs, distances = self._measure(positions)
        return not len(distances) or bool(np.all(distances >= self._least[tuple(pairs)] - 1e-9))

    def collision(self, positions: Floats) -> str:
        """In words, what would run into what, further than has been allowed. Empty if nothing would."""
        pairs, distances = self._measure(positions)
        excess = np.minimum(self._least[tuple(pairs)], _LEAST_GAP) - distances
        if excess.max(initial=0.0) <= 0:
            return ""
        other, own = (self._names[geom] for geom in sorted(pairs[:, excess.argmax()]))
        return f"{own} would hit {other}"


def _as_shape(box: Box) -> Shape:
    return Shape("box", vec3(box.size), vec3(box.pose[:3, 3]), box.pose[:3, :3])
