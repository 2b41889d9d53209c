"""How strong the motors of an arm and of its fingers have to be on Earth. All the ratios here are assumptions.

An arm's motors are sized to hold twice the load of the arm and a payload of a quarter of its mass. A model's own effort
is kept unless it cannot hold the arm up, or is over 50 times the need.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from grouser.rovers.arms.chain import Chain
from grouser.rovers.arms.hands import Hand
from grouser.rovers.description import Arm, RoverDescription
from grouser.rovers.draft import EARTH_GRAVITY

PAD_FRICTION = 0.8  # of rubber
_PAYLOAD = 0.25  # of the arm's moving mass
_OFF_CENTER = 0.1  # of the reach: how far a payload's middle may be from the tool
_MARGIN, _GRIP_MARGIN = 2.0, 3.0
_LEAST_GRIP = 10.0  # N
_SLOPE = math.sin(math.radians(10))  # on which an upright joint has to hold
_WEAKEST, _STRONGEST = 0.05, 50.0  # times the need: a stated effort outside these is a placeholder
_POSES, _NUDGE = 48, 1e-5


class Rating(NamedTuple):
    """The torque or force that a joint needs, and the range within which a model's stated effort is accepted."""

    need: float
    weakest: float
    strongest: float


def payload(rover: RoverDescription, arm: Arm) -> float:
    """The mass that an arm is sized to carry."""
    first = Chain(rover, arm).links[0]
    return _PAYLOAD * sum(link.mass for link in rover.carried_by(first.name))


def arm_ratings(rover: RoverDescription, arm: Arm) -> dict[str, Rating]:
    """Each joint needs to hold the arm and its payload in any pose, with the rover at any tilt.

    A joint's load is g . d(Σ m p)/dq. The largest is looked for in poses that are the same at every call.
    """
    chain, load = Chain(rover, arm), payload(rover, arm)
    carried = [rover.carried_by(link.name) for link in chain.links]
    moments = np.array([sum(one.mass * np.array([*one.center_of_mass, 1.0]) for one in links) for links in carried])
    moments[:-1] -= moments[1:].copy()

    def first_moments(positions: np.ndarray) -> np.ndarray:
        motions = chain.motions(positions)[:, :3]
        return np.array([np.einsum("lij,lj->i", motions, moments), load * motions[-1] @ arm.X_BT[:, 3]])

    poses = np.random.default_rng(0).uniform(chain.sampled[0], chain.sampled[1], (_POSES, len(arm.joints)))
    nudges = _NUDGE * np.eye(len(arm.joints))
    changes = [np.array([first_moments(pose + nudge) for nudge in nudges]) - first_moments(pose) for pose in poses]
    loads = EARTH_GRAVITY / _NUDGE * np.array(changes)  # [pose, joint, the arm or its payload, xyz]
    own = np.maximum(abs(loads[:, :, 0, 2]), _SLOPE * np.linalg.norm(loads[:, :, 0], axis=-1)).max(axis=0)
    twist = chain.is_hinge * EARTH_GRAVITY * load * _OFF_CENTER * arm.reach
    needs = _MARGIN * (np.linalg.norm(loads.sum(axis=2), axis=-1).max(axis=0) + twist)
    # A wrist may well have the same motor as the shoulder.
    largest = [needs[chain.is_hinge == is_hinge].max() for is_hinge in chain.is_hinge]
    return {
        name: Rating(float(need), float(max(held, _WEAKEST * need)), float(_STRONGEST * most))
        for name, need, held, most in zip(arm.joints, needs, own, largest, strict=True)
    }


def finger_ratings(rover: RoverDescription, arm: Arm, hand: Hand) -> dict[str, Rating]:
    """Two pads hold the arm's payload by friction."""
    force = max(_GRIP_MARGIN * payload(rover, arm) * EARTH_GRAVITY / (2 * PAD_FRICTION), _LEAST_GRIP)
    needs = {name: force * lever for name, lever in hand.levers.items()}
    return {name: Rating(need, _WEAKEST * need, _STRONGEST * need) for name, need in needs.items()}


def reject_placeholder_effort(ratings: dict[str, Rating], efforts: Mapping[str, float | None]) -> dict[str, Rating]:
    """If all of an arm's joints state the same effort and it is too weak for one, distrust it for all of them."""
    stated = {efforts[name] for name in ratings}
    if len(stated) == 1 and (effort := stated.pop()) and any(effort < one.weakest for one in ratings.values()):
        return {name: rating._replace(weakest=max(rating.weakest, rating.need)) for name, rating in ratings.items()}
    return ratings
