"""Moves an arm that a model draws inside its rover, or in the ground, to a start that is clear.

Parts that overlap at the start never collide with each other, so such a start would let the arm pass through them.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from grouser.rovers.arms.chain import Chain
from grouser.rovers.arms.own_body import TOUCHING
from grouser.rovers.description import Arm, RoverDescription, with_assumptions
from grouser.rovers.geoms import add_shape, collision_shapes, quaternion_of
from grouser.rovers.kinematics import Kinematics
from grouser.support.arrays import Array, Floats
from grouser.support.mujoco_library import mujoco

Pair = tuple[str, str]

_GROUND = "the ground"
_ROOMY = 0.03  # m: the gap between parts that a new start keeps if it can
_SINKAGE = 0.2  # wheel radii, by which the ground is taken to be higher
_SAMPLES, _TRIES = 40, 600
_ALWAYS = 0.75  # parts that overlap in this share of all poses are those round a joint


def with_clear_starts(rover: RoverDescription, given: Collection[str]) -> RoverDescription:
    """`given` are the joints whose starts the user has set."""
    for name in rover.arms:
        rover = _with_clear_start(rover, name, given)
    return rover


def _with_clear_start(rover: RoverDescription, name: str, given: Collection[str]) -> RoverDescription:
    arm = rover.arms[name]
    overlaps, chain = _Overlaps(rover, arm), Chain(rover, arm)
    start = np.array([rover.joints[joint].start for joint in arm.joints])
    if not overlaps.at(start):
        return rover
    poses = np.random.default_rng(0).uniform(chain.sampled[0], chain.sampled[1], (_SAMPLES, len(start)))
    lasting = {margin: _lasting(overlaps, poses, margin) for margin in (TOUCHING, _ROOMY)}
    if faults := overlaps.at(start) - lasting[TOUCHING]:
        is_free = np.array([joint not in given for joint in arm.joints])
        drawn, start = start, _clear_pose(overlaps, lasting, start, _nearby(chain, start, is_free))
        if changed := {arm.joints[index]: float(start[index]) for index in np.flatnonzero(start != drawn)}:
            places = ", ".join(f"{joint} at {position:g}" for joint, position in changed.items())
            fault = "{} would be in {}".format(*min(faults))
            line = f"Arm {name} starts with {places}, since {fault} (key: joints.NAME.start)"
            rover = with_assumptions(_started(rover, changed), line)
    # Shapes round the arm's own joints commonly overlap, and those pairs cannot meet anywhere else.
    left = sorted(pair for pair in overlaps.at(start) if not ({*pair} <= overlaps.own and pair in lasting[TOUCHING]))
    if in_ground := [one for one, other in left if other == _GROUND]:
        rover = with_assumptions(
            rover, f"Arm {name} starts in the ground (key: joints.NAME.start): {', '.join(in_ground)}"
        )
    if pairs := [f"{one} and {other}" for one, other in left if other != _GROUND]:
        listed = ", ".join(pairs[:4]) + f", and {len(pairs) - 4} more pairs" * (len(pairs) > 4)
        rover = with_assumptions(rover, f"Parts of arm {name} that overlap at the start never collide: {listed}")
    return rover


def _clear_pose(overlaps: "_Overlaps", lasting: dict[float, set[Pair]], start: Floats, tries: Floats) -> Floats:
    """The first of the tries that is clear, with each joint that need not move put back; or else the start."""

    def is_clear(pose: Floats, margin: float) -> bool:
        return all(overlaps.at(pose, gap) <= lasting[gap] for gap in {margin, TOUCHING})

    for margin, pose in itertools.product((_ROOMY, TOUCHING), tries):
        if is_clear(pose, margin):
            for is_this in np.eye(len(start), dtype=bool):
                pose = back if is_clear(back := np.where(is_this, start, pose), margin) else pose
            return pose
    return start


def _started(rover: RoverDescription, starts: Mapping[str, float]) -> RoverDescription:
    links = [
        replace(link, joint=replace(link.joint, start=starts[link.joint.name]))
        if link.joint and link.joint.name in starts
        else link
        for link in rover.links
    ]
    return replace(rover, links=tuple(links))


def _lasting(overlaps: "_Overlaps", poses: Floats, margin: float) -> set[Pair]:
    """The pairs of links that overlap in most poses, which no choice of a start can part."""
    counts = Counter(pair for pose in poses for pair in overlaps.at(pose, margin))
    return {pair for pair, count in counts.items() if count >= _ALWAYS * len(poses) and _GROUND not in pair}


def _nearby(chain: Chain, start: Floats, is_free: Array) -> Floats:
    """Poses that differ from the start in some of the free joints, the nearest first."""
    random = np.random.default_rng(0)
    shape, scales = (_TRIES, len(start)), np.where(chain.is_hinge, 1.0, np.ptp(chain.sampled, axis=0) / 2)
    changes = is_free & (random.random(shape) < random.uniform(0.1, 1.0, (_TRIES, 1)))
    shares = random.uniform(0.2, 1.0, (_TRIES, 1))
    moved = start + shares * (random.uniform(chain.sampled[0], chain.sampled[1], shape) - start)
    poses = np.where(changes, chain.clipped(moved.round(2)), start)[changes.any(axis=1)]
    return poses[np.argsort((abs(poses - start) / scales).sum(axis=1), kind="stable")]


class _Overlaps:
    """A MuJoCo model in which every link is free, and is put where the joints take it."""

    def __init__(self, rover: RoverDescription, arm: Arm) -> None:
        self._arm, self._kinematics, self._starts = arm, Kinematics(rover), rover.starts
        first = Chain(rover, arm).links[0].name
        self.own = {link.name for link in rover.carried_by(first)}
        self._hand = {link.name for link in rover.carried_by(arm.link)}
        self._parents = {link.name: link.parent for link in rover.links}
        self._names, wheels = [_GROUND, *self._parents], {wheel.link: wheel for wheel in rover.wheels}
        hubs = self._kinematics.hubs(self._kinematics.standing())[:, 2]
        level = np.mean(hubs - [(1 - _SINKAGE) * wheel.radius for wheel in rover.wheels])
        spec = mujoco.MjSpec()
        spec.compiler.boundmass, spec.compiler.boundinertia, spec.memory = 1.0, 1.0, 2**24
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, level), contype=0)
        for link in rover.links:
            body, shapes = spec.worldbody.add_body(), collision_shapes(link, wheels.get(link.name))
            body.add_freejoint(align=False)
            for shape in shapes:
                geom = add_shape(spec, body, shape, np.zeros(3))
                geom.contype, geom.margin = int(link.name in self.own), _ROOMY
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)

    def at(self, positions: Floats, margin: float = TOUCHING) -> set[Pair]:
        """The pairs of links that could collide and are within a margin. The first of each is the arm's."""
        joints = self._starts | dict(zip(self._arm.joints, positions.tolist(), strict=True))
        motions = self._kinematics.motions(self._kinematics.coupled(joints))
        self._data.qpos[:] = np.ravel([(*X[:3, 3], *quaternion_of(X[:3, :3])) for X in motions.values()])
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        bodies = self._model.geom_bodyid[self._data.contact.geom[self._data.contact.dist < margin]]
        pairs = set()
        for indices in {tuple(sorted(pair, reverse=True)) for pair in bodies.tolist()}:
            one, other = sorted((self._names[index] for index in indices), key=lambda name: name not in self.own)
            if other != self._parents[one] and not {one, other} <= self._hand:
                pairs.add((one, other))
        return pairs
