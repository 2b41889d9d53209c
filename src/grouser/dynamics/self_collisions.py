"""Which of an arm's parts are near enough to the rest of their rover to be measured against it."""

import math
from typing import NamedTuple

import numpy as np

from grouser.dynamics.native import Multibody
from grouser.rovers.arms.own_body import own_pairs
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Records, record_type, records
from grouser.support.jit import kernel
from grouser.support.mujoco_library import mujoco

#: Two parts. They cannot touch before the joints have moved them by `slack`.
OWN_PAIR = record_type(parts=("i8", 2), slack="f8")
#: A coordinate, its value when last seen, and the farthest that its unit can move any point.
LEVER = record_type(coordinate="i8", last="f8", length="f8")


class SelfCollisions(NamedTuple):
    pairs: Records
    levers: Records


def make_self_collisions(rover: RoverDescription, model: mujoco.MjModel, parts: Records) -> SelfCollisions:
    if not rover.arms:
        return SelfCollisions(records(OWN_PAIR, []), records(LEVER, []))
    data, indices = mujoco.MjData(model), {geom: index for index, geom in enumerate(parts["geom"].tolist())}
    for name, position in rover.starts.items():
        data.joint(name).qpos = position
    mujoco.mj_kinematics(model, data)
    bodies = {link.name: model.body(f"link:{link.name}").id for link in rover.links}
    geoms = {name: [geom for geom in indices if model.geom_bodyid[geom] == body] for name, body in bodies.items()}
    pairs = [{"parts": (indices[one], indices[other])} for one, other in own_pairs(rover, model, data, geoms)]
    extents = dict.fromkeys(bodies, 0.0)  # from each link's origin to all that it carries, in any pose
    for link in rover.links[:0:-1]:
        assert link.joint and link.parent
        own = [math.hypot(*model.geom_pos[geom]) + model.geom_rbound[geom] for geom in geoms[link.name]]
        extents[link.name] = max([extents[link.name], *own])
        travel = max(map(abs, link.joint.limits or (1.0,))) if link.joint.kind == "slide" else 0.0
        offset = math.hypot(*model.body_pos[bodies[link.name]]) + travel
        extents[link.parent] = max(extents[link.parent], offset + extents[link.name])
    levers = [
        {"coordinate": model.jnt_qposadr[joint], "length": extents[link.name] if link.joint.kind == "hinge" else 1.0}
        for link in rover.links
        if link.joint and link.joint.role != "wheel"
        for joint in np.flatnonzero(model.jnt_bodyid == bodies[link.name])
    ]
    return SelfCollisions(records(OWN_PAIR, pairs), records(LEVER, levers))


@kernel(forceinline=True)
def joint_travel(body: Multibody, levers: Records) -> float:
    """The most by which the joints have brought any two parts nearer since the last call."""
    travel = 0.0
    for lever in levers:
        travel += lever.length * abs(body.qpos[lever.coordinate] - lever.last)
        lever.last = body.qpos[lever.coordinate]
    return travel
