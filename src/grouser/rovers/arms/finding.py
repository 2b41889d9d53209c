"""Measures the arms that have been found among a rover's joints."""

import math
from collections.abc import Sequence

import numpy as np

from grouser.rovers.arms.branches import driven_joints
from grouser.rovers.arms.chain import Chain
from grouser.rovers.arms.flanges import flange
from grouser.rovers.arms.limbs import Limb
from grouser.rovers.description import Arm, Link, RoverDescription
from grouser.rovers.draft import Draft
from grouser.support.arrays import Floats

_REACH_SAMPLES, _REACH_SWEEPS = 25, 3


def as_arm(draft: Draft, limb: Limb) -> Arm:
    """The limb as an arm, with its tool frame between its own fingers, or else on its flange."""
    X_BT = limb.hand.gripper.X_BT if limb.hand else flange(draft, limb.chain, limb.frame)
    return with_tool(draft.rover, limb.chain, X_BT)


def with_tool(rover: RoverDescription, chain: Sequence[Link], X_BT: Floats, gripper: str = "") -> Arm:
    joints, last = driven_joints(rover, chain), chain[-1].name
    return Arm(joints, last, X_BT, _reach(Chain(rover, Arm(joints, last, X_BT, 0.0))), gripper)


def _reach(arm: Chain) -> float:
    """The farthest that the tool gets from the first joint, found one joint at a time."""
    positions, farthest = arm.clipped(np.zeros(len(arm.joints))), 0.0
    for index in [*range(len(positions))] * _REACH_SWEEPS:
        lower, upper = arm.sampled[:, index]
        for position in np.linspace(lower, upper, _REACH_SAMPLES):
            tried = np.where(np.arange(len(positions)) == index, position, positions)
            if (distance := math.dist(arm.pose(tried)[:3, 3], arm.origin)) > farthest + 1e-9:
                positions, farthest = tried, distance
    return farthest
