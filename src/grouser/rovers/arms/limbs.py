"""Splits the joints that carry no wheel into chains, and tells the arms from legs, masts, antennas and panels.

An arm is a chain of two or more driven joints. Slides count, and joints that follow another do not. Where neither
fingers nor names decide, these are not arms: a gimbal, a chain that ends in a panel, a mast of up to three joints with
a camera, three or more chains that are alike, and a drum on a boom.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from grouser.rovers.arms.branches import across, driven_joints, extent, middle, points_of, stretched_length
from grouser.rovers.arms.flanges import tool_frames
from grouser.rovers.arms.hands import Hand, find_hand
from grouser.rovers.arms.hints import arm_votes, is_sensor_name
from grouser.rovers.description import Link, Vec3
from grouser.rovers.draft import Draft, named
from grouser.rovers.solids import vec3
from grouser.support.errors import InputError

LEAST_JOINTS = 2
# All assumed. Shares are of a chain's length.
_FEWEST_LEGS = 3
_MOST_MAST_JOINTS = 3
_MOVES = 0.15  # a point that is nearer to a hinge's axis is turned by it, and not moved
_PANEL_WIDTH, _PANEL_THICKNESS = 0.25, 0.3  # a panel or a dish is wider, and thinner than that share of its width


class Limb(NamedTuple):
    chain: list[Link]  # from its first link to its palm
    hand: Hand | None = None
    frame: str = ""  # the frame that the user has named as its end, if any


class Limbs(NamedTuple):
    arms: dict[str, Limb]
    others: list[Limb]  # the chains that have enough joints for an arm, but are something else


def find_limbs(draft: Draft, tips: Mapping[str, str]) -> Limbs:
    """The arms that end at the named links or frames, and then those that the rest of the rover has."""
    tree = LinkTree(draft)
    arms = {name: tree.ending_at(tip, f"arms.{name}.tip") for name, tip in tips.items()}
    arms = _without_shared_links(arms)
    taken = {joint for arm in arms.values() for joint in driven_joints(draft.rover, arm.chain)}
    hands = {link.name for arm in arms.values() for link in draft.rover.carried_by(arm.chain[0].name)}
    found = []
    for limb in sorted(tree.limbs(), key=lambda limb: -len(limb.chain)):
        joints = driven_joints(draft.rover, limb.chain)
        if len(joints) >= LEAST_JOINTS and not taken & {*joints} and limb.chain[-1].name not in hands:
            found.append(limb)
            taken |= {*joints}
    others = []
    for limb in sorted(found, key=lambda limb: draft.rover.links.index(limb.chain[0])):
        if _is_arm(draft, limb, found):
            names = ("arm" if number == 1 else f"arm_{number}" for number in range(1, len(arms) + 2))
            arms[next(name for name in names if name not in arms)] = limb
        else:
            others.append(limb)
    return Limbs(arms, others)


def _without_shared_links(arms: dict[str, Limb]) -> dict[str, Limb]:
    """A torso that carries two arms belongs to neither."""
    own = {}
    for name, arm in arms.items():
        shared = {link: other for other, one in arms.items() if other != name for link in one.chain}
        if arm.chain[-1] in shared:
            raise InputError(f"arms.{name}.tip: is a part of the arm {shared[arm.chain[-1]]!r}; keep one of the two")
        own[name] = arm._replace(chain=[link for link in arm.chain if link not in shared])
    return own


class LinkTree:
    """The links on held joints that carry no wheel."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._rover, rims = draft, draft.rover, {wheel.link for wheel in draft.rover.wheels}
        self._links = {
            link.name: link
            for link in self._rover.links
            if link.joint and link.joint.role == "held"
            if not rims & {other.name for other in self._rover.carried_by(link.name)}
        }

    def limbs(self) -> list[Limb]:
        firsts = [link for link in self._links.values() if link.parent not in self._links]
        return [limb for first in firsts for limb in self._continued([first])]

    def ending_at(self, tip: str, key: str) -> Limb:
        """A tip on a finger stands for its palm. The arm stops short of the base of one that has its own file."""
        name = named({name: name for name in self._draft.mounts}, tip, "link", key)
        chain, link = list[Link](), self._links.get(self._draft.mounts[name].link)
        while link:
            chain.insert(0, link)
            link = None if link.name in self._draft.mounted else self._links.get(link.parent or "")
        if not chain:
            raise InputError(f'{key}: {tip!r} is not at the end of an arm; name a link on joints whose role is "held"')
        for count in range(1, len(chain) + 1):
            hand = self._hand(chain[:count]) if count >= min(LEAST_JOINTS, len(chain)) else None
            if hand and (count == len(chain) or chain[count].name in hand.gripper.pads):
                return Limb(chain[:count], hand)
        return Limb(chain, None, "" if name == chain[-1].name else name)

    def _children(self, link: Link) -> list[Link]:
        """A link's children, without mounted arms and without branches that only point a sensor."""
        children = [one for one in self._links.values() if one.parent == link.name]
        return [
            child
            for child in children
            if child.name not in self._draft.mounted
            if not all(is_sensor_name(_title(one)) for one in self._rover.carried_by(child.name))
            or is_sensor_name(_title(link))
        ]

    def _depth(self, link: Link) -> int:
        return 1 + max(map(self._depth, self._children(link)), default=0)

    def _hand(self, chain: list[Link]) -> Hand | None:
        length = stretched_length(chain) + extent(chain[-1:])
        return find_hand(self._rover, chain[-1], self._children(chain[-1]), length)

    def _continued(self, chain: list[Link]) -> list[Limb]:
        """Follows the deepest branch, as far as a hand or a tool frame."""
        last, is_long = chain[-1], len(driven_joints(self._rover, chain)) >= LEAST_JOINTS
        # On a single joint, one jaw would be as likely to be a forearm that folds back.
        if (hand := self._hand(chain)) and (is_long or last.name not in hand.gripper.pads):
            return [Limb(chain, hand)]
        children = sorted(self._children(last), key=self._rank, reverse=True)
        if not children:
            return [Limb(chain)]
        beyond = self._rover.carried_by(children[0].name)
        long = [child for child in children if self._depth(child) >= min(3, self._depth(children[0]))]
        if len(long) > 1 and is_long and extent(beyond) < 0.5 * stretched_length(chain):
            return [Limb(chain)]  # a turret of tools, or a hand that is not understood
        forks = [self._continued([child]) for child in long] if len(long) > 1 else []
        forks = [fork for fork in forks if len(driven_joints(self._rover, fork[0].chain)) >= LEAST_JOINTS]
        if len(forks) > 1:
            return [limb for fork in forks for limb in fork]
        limbs = self._continued([*chain, children[0]])
        has_tool = [bool(tool_frames(self._draft, link.name)) for link in (last, *beyond)]
        is_side_branch = has_tool[0] and not any(has_tool[1:]) and len(beyond) <= 2 and not limbs[0].hand
        return [Limb(chain)] if is_long and is_side_branch else limbs

    def _rank(self, link: Link) -> tuple[int, float]:
        return self._depth(link), extent(self._rover.carried_by(link.name))


def _title(link: Link) -> str:
    return f"{link.name} {link.joint.name if link.joint else ''}"


def _is_arm(draft: Draft, limb: Limb, limbs: Sequence[Limb]) -> bool:
    """A chain with fingers is an arm unless it is short and named otherwise. Next its names decide, then its shape."""
    rover, chain = draft.rover, limb.chain
    count, votes = len(driven_joints(rover, chain)), arm_votes(map(_title, chain), rover.links[0].name)
    if limb.hand and (votes >= 0 or count > _MOST_MAST_JOINTS):
        return True
    span = stretched_length(chain)
    length = span + extent(chain[-1:])
    if count == LEAST_JOINTS and not _moves(chain[-1], _center(chain[-1]), extent(chain[-1:])):
        return False  # a drum or a drill on a boom
    if votes:
        return votes > 0
    alike = [one for one in limbs if len(one.chain) == len(chain) and not one.hand]
    if sum(math.isclose(stretched_length(one.chain), span, rel_tol=0.05) for one in alike) >= _FEWEST_LEGS:
        return False
    seeing = {draft.mounts[one.link].link for one in draft.cameras.values() if one.link in draft.mounts}
    if count <= _MOST_MAST_JOINTS and chain[-1].name in seeing:
        return False
    return not _is_panel(chain[-1], length) and _places_its_end(chain, length)


def _is_panel(link: Link, length: float) -> bool:
    points = points_of([link])
    if len(points) < 4:
        return False
    centered = points - points.mean(axis=0)
    thickness, width, _ = np.sort(np.ptp(centered @ np.linalg.eigh(centered.T @ centered)[1], axis=0))
    return bool(width > _PANEL_WIDTH * length and thickness < _PANEL_THICKNESS * width)


def _places_its_end(chain: Sequence[Link], length: float) -> bool:
    """Whether the chain can move its end from place to place. A gimbal can only turn it."""
    last = chain[-1]
    is_carried = any(_moves(link, last.origin, length) for link in chain[:-1])
    return is_carried or (len(chain) > LEAST_JOINTS and _moves(chain[-2], _center(last), length))


def _moves(link: Link, point: Vec3, length: float) -> bool:
    """Whether a link's joint moves a point by a fair share of a length."""
    assert link.joint
    lever = np.linalg.norm(across(np.subtract(point, link.origin), np.array(link.joint.axis)))
    return link.joint.kind == "slide" or bool(lever > _MOVES * length)


def _center(link: Link) -> Vec3:
    return vec3(middle(points)) if len(points := points_of([link])) else link.center_of_mass
