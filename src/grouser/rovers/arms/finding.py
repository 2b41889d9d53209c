"""Finds the arms among a rover's joints, and measures them."""

import math
from collections.abc import Mapping

import numpy as np

from grouser.rovers.arms.chain import Chain
from grouser.rovers.arms.settings import ArmDesign
from grouser.rovers.description import Arm, Link, RoverDescription
from grouser.rovers.draft import Mount, named
from grouser.rovers.kinematics import Kinematics
from grouser.rovers.solids import outline, rigid
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_LEAST_JOINTS = 2
_ALONG_THE_AXIS = 0.7  # the cosine above which the last link is taken to lie along its joint's axis
_REACH_SAMPLES, _REACH_SWEEPS = 25, 3


def find_arms(rover: RoverDescription, mounts: dict[str, Mount], designs: Mapping[str, ArmDesign]) -> dict[str, Arm]:
    """Those that end at a design's `tip`, and then every other chain of held joints that carries no wheel or mast."""
    kinematics, free, chains = Kinematics(rover), _free_links(rover), dict[str, list[Link]]()
    for name, design in designs.items():
        if not design.tip:
            raise InputError(f"arms.{name}: needs a model to mount, or the tip of an arm that the rover has; add one")
        tip = named(mounts, design.tip, "link", f"arms.{name}.tip").link
        if tip not in free:
            fix = 'name a link on joints whose role is "held"'
            raise InputError(f"arms.{name}.tip: {design.tip!r} is not at the end of an arm; {fix}")
        chains[name] = [link for link in kinematics.chain(tip) if link.name in free]
    taken = {link.name for chain in chains.values() for link in chain}
    for link in free.values():
        if link.parent not in free and link.name not in taken:
            chain = longest_chain(rover, link)
            if len(_driven(rover, chain)) >= _LEAST_JOINTS:
                names = ("arm" if number == 1 else f"arm_{number}" for number in range(1, len(chains) + 2))
                chains[next(name for name in names if name not in chains)] = chain
    return {name: _arm(rover, chain) for name, chain in chains.items()}


def _free_links(rover: RoverDescription) -> dict[str, Link]:
    """The links on which everything is held: none of them carries a wheel or a mast."""
    return {
        link.name: link
        for link in rover.links[1:]
        if all(other.joint and other.joint.role == "held" for other in rover.carried_by(link.name))
    }


def longest_chain(rover: RoverDescription, first: Link) -> list[Link]:
    """From a link to where it branches into fingers, which are branches of equal depth."""
    chain = [first]
    while children := [link for link in rover.links if link.parent == chain[-1].name]:
        depths = [_depth(rover, child) for child in children]
        if depths.count(max(depths)) > 1:
            break
        chain.append(children[depths.index(max(depths))])
    return chain


def _depth(rover: RoverDescription, link: Link) -> int:
    return 1 + max((_depth(rover, child) for child in rover.links if child.parent == link.name), default=0)


def _driven(rover: RoverDescription, chain: list[Link]) -> tuple[str, ...]:
    """The joints whose motors move a chain. One that follows another is moved by that one's."""
    leaders = {coupling.follower: coupling.leader for coupling in rover.couplings}
    names = [link.joint.name for link in chain if link.joint]
    while any(name in leaders for name in names):
        names = [leaders.get(name, name) for name in names]
    return tuple(dict.fromkeys(names))


def _arm(rover: RoverDescription, chain: list[Link]) -> Arm:
    X_BT = _flange(chain)
    return Arm(_driven(rover, chain), chain[-1].name, X_BT, reach_of(rover, chain, X_BT[:3, 3]))


def _flange(chain: list[Link]) -> Floats:
    """The far end of the last link, with x pointing out of it."""
    last = chain[-1]
    assert last.joint
    shapes = [shape for shape in last.shapes if shape.collides] or last.shapes
    points = np.vstack([last.origin, *map(outline, shapes)]) - last.origin
    leads = [points.min(axis=0) + points.max(axis=0), *(np.subtract(last.origin, one.origin) for one in chain[::-1])]
    ahead = next((lead / np.linalg.norm(lead) for lead in leads if np.linalg.norm(lead) > 2e-3), np.array([1.0, 0, 0]))
    axis = np.array(last.joint.axis)
    if abs(ahead @ axis) > _ALONG_THE_AXIS:
        ahead = math.copysign(1.0, ahead @ axis) * axis
    return rigid(facing(ahead), last.origin + (points @ ahead).max() * ahead)


def facing(ahead: Floats) -> Floats:
    """A rotation whose x column is `ahead`, and whose y is level."""
    left = np.cross((0, 0, 1), ahead) if abs(ahead[2]) < 0.999 else np.array([0.0, 1.0, 0.0])
    up = np.cross(ahead, left)
    up /= np.linalg.norm(up)
    return np.column_stack([ahead, np.cross(up, ahead), up])


def reach_of(rover: RoverDescription, chain: list[Link], tool: Floats) -> float:
    """The farthest that a point of the last link gets from the first joint, found one joint at a time."""
    arm = Chain(rover, Arm(_driven(rover, chain), chain[-1].name, rigid(np.eye(3), tool), 0.0))
    positions, farthest = arm.clipped(np.zeros(len(arm.joints))), 0.0
    for index in [*range(len(positions))] * _REACH_SWEEPS:
        lower, upper = arm.sampled[:, index]
        for position in np.linspace(lower, upper, _REACH_SAMPLES):
            tried = np.where(np.arange(len(positions)) == index, position, positions)
            if (distance := math.dist(arm.pose(tried)[:3, 3], chain[0].origin)) > farthest + 1e-9:
                positions, farthest = tried, distance
    return farthest
