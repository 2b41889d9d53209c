"""Decides which joints are passive suspension, and closes the linkages that a model leaves open.

A passive pivot has wheels on both sides of it, as a seesaw has. With every wheel on the ground, the rover must have no
motion left, or its body falls over. So the matrix of the wheels' rise, for each of the body's heave, roll and pitch
and each passive joint's travel, must have full column rank. Where it has not, its null vector shows which two joints a
differential must couple, and in which sense.
"""

import math
from itertools import combinations

import numpy as np

from grouser.rovers.description import Coupling, Wheel
from grouser.rovers.importing.couplings import choose_leaders, groups
from grouser.rovers.importing.raw_model import Body, RawModel
from grouser.rovers.importing.roles import loads
from grouser.rovers.settings import JointDesign, RoverDesign
from grouser.support.arrays import Floats

TRAVEL_DEG = 45  # each way, assumed for a pivot with no limits
_LEVEL = math.sin(math.radians(30))  # the most that a passive pivot's axis climbs
_PARALLEL = math.cos(math.radians(20))
_SLACK = 0.03  # a singular value below this, with columns of unit length, is a free motion
_BODY_MOTIONS = 3


class SuspensionAnalysis:
    """Analyses the rover standing on level ground. `pinned` are the joints whose couplings the user has set."""

    def __init__(self, raw: RawModel, wheels: list[Wheel], pinned: set[str]) -> None:
        self._raw, self._wheels, self._pinned = raw, wheels, pinned
        self._jointed, self._loads = raw.jointed, loads(raw, wheels)
        self._contacts = np.array([np.subtract(wheel.center, (0, 0, wheel.radius)) for wheel in wheels])

    def classify(self, differential: bool | None) -> None:
        """Mark the suspension, and add or remove differentials. None adds one only where the body would fall."""
        self._join_split_rockers()
        choose_leaders(self._raw, self._wheels, self._pinned)
        self._cut_differentials(all_of_them=differential is False)
        passive = self._passive_pivots()
        if differential is not False:
            self._close_linkages(passive, with_springs=bool(differential))
        choose_leaders(self._raw, self._wheels, self._pinned)
        sprung = [body for body in self._loads if body.joint.stiffness and not body.joint.role]
        marked = {body.joint.name for body in (*passive, *sprung)}
        marked |= {name for name, body in self._jointed.items() if body.joint.role == "suspension"}
        for members in groups(self._raw).values():
            if any(member.follower in marked for member in members):
                for joint in (self._jointed[member.follower].joint for member in members):
                    joint.role = joint.role or "suspension"

    def _rise(self, body: Body) -> Floats:
        """The vertical velocity of each wheel's contact point for a unit rate of this body's joint alone."""
        axis = body.joint.axis
        rates = np.cross(axis, self._contacts - body.origin)[:, 2] if body.joint.kind == "hinge" else axis[2]
        return rates * np.array([wheel in self._loads.get(body, ()) for wheel in self._wheels])

    def _columns(self) -> dict[Body, Floats]:
        """For each leading joint, the wheels' rise when it moves together with the joints that follow it."""
        return {
            self._jointed[leader]: np.sum([one.ratio * self._rise(self._jointed[one.follower]) for one in members], 0)
            for leader, members in groups(self._raw).items()
        }

    def _free_motion(self, columns: list[Floats]) -> Floats | None:
        """Rates of the joints at which the body can move with no wheel leaving the ground, if there are any."""
        points = self._contacts - self._contacts.mean(axis=0)
        body, spreads, _ = np.linalg.svd(np.column_stack([np.ones(len(points)), points[:, :2]]), full_matrices=False)
        body = body[:, spreads > 1e-6]
        lengths = np.maximum(np.linalg.norm(columns, axis=1), 1e-12)
        joints = np.transpose(columns) / lengths
        _, spreads, motions = np.linalg.svd(joints - body @ body.T @ joints)
        return None if len(spreads) == len(columns) and spreads[-1] > _SLACK else motions[-1] / lengths

    def _balances(self, body: Body, rise: Floats) -> bool:
        lever = 0.1 * self._wheels[0].radius
        is_level = body.joint.kind == "hinge" and abs(body.joint.axis[2]) < _LEVEL
        return bool(is_level and rise.min() < -lever and rise.max() > lever)

    def _are_a_pair(self, first: Body, second: Body) -> bool:
        """Whether they turn about axes that are parallel from above, and carry different wheels.

        Curiosity's rocker axes each dip by 11°, to opposite sides.
        """
        is_shared = set(self._loads.get(first, ())) & set(self._loads.get(second, ()))
        one, other = first.joint.axis[:2], second.joint.axis[:2]
        is_parallel = abs(one @ other) > _PARALLEL * max(math.hypot(*one) * math.hypot(*other), _LEVEL)
        return bool(is_parallel and not is_shared and first in self._loads and second in self._loads)

    def _couple(self, follower: Body, leader: Body, ratio: float, note: str) -> None:
        self._raw.couplings[follower.joint.name] = Coupling(follower.joint.name, leader.joint.name, ratio)
        self._raw.notes.add(note, leader.joint.name, follower.joint.name)

    def _join_split_rockers(self) -> None:
        """Some models give a rocker's front and rear arm a joint each, on one pivot, and hold both with motors."""
        for pair in combinations(self._loads, 2):
            first, second = sorted(pair, key=lambda body: -len(self._loads[body]))
            names = {first.joint.name, second.joint.name}
            is_free = not names & (self._pinned | self._raw.couplings.keys())
            is_plain = all(b.joint.kind == "hinge" and not b.joint.role and not b.joint.stiffness for b in pair)
            is_near = np.linalg.norm(first.origin - second.origin) < 0.25 * self._wheels[0].radius
            if is_free and is_plain and is_near and first.parent == second.parent and self._are_a_pair(first, second):
                sense = float(np.sign(first.joint.axis @ second.joint.axis))
                rise, across = self._rise(first) + sense * self._rise(second), self._contacts @ first.joint.axis
                is_one_side = rise.any() and np.ptp(across[rise != 0]) < np.ptp(across) / 2
                if is_one_side and self._balances(first, rise):
                    self._couple(second, first, sense, "Arms on one pivot are joined into a rocker")

    def _cut_differentials(self, all_of_them: bool) -> None:
        """Remove all differentials, or else reverse those whose sign turns both rockers one way and drops the body."""
        for name, coupling in list(self._raw.couplings.items()):
            pair = [self._jointed[name], self._jointed[coupling.leader]]
            if name in self._pinned or not self._are_a_pair(*pair):
                continue
            rises = [coupling.ratio * self._rise(pair[0]), self._rise(pair[1])]
            if not all(map(self._balances, pair, rises)):
                continue
            if all_of_them:
                del self._raw.couplings[name]
            elif self._falls_with(rises[0] + rises[1]):
                self._raw.couplings[name] = Coupling(name, coupling.leader, -coupling.ratio, coupling.offset)
                self._raw.notes.add("Mimics that turn both rockers one way, so that the body falls, are reversed", name)

    def _falls_with(self, rise: Floats) -> bool:
        return self._free_motion([rise]) is not None and len(self._wheels) > _BODY_MOTIONS

    def _passive_pivots(self) -> list[Body]:
        """The passive leading joints. Of several in series that carry the same wheels, only the last counts."""
        found: dict[frozenset[Wheel], Body] = {}
        members = groups(self._raw)
        for body, rise in self._columns().items():
            moved = (self._loads.get(self._jointed[one.follower], ()) for one in members[body.joint.name])
            carried = frozenset().union(*moved)
            is_chosen = body.joint.role == "suspension" and bool(rise.any())
            is_a_seesaw = not body.joint.role and self._balances(body, rise)
            is_a_seesaw &= len(self._loads.get(body, ())) < len(self._wheels)
            if is_chosen or (is_a_seesaw and not (carried in found and found[carried].joint.role)):
                found[carried] = body
        return list(found.values())

    def _close_linkages(self, passive: list[Body], with_springs: bool) -> None:
        """Couple pairs of joints, or remove joints from `passive`, until the body has no free motion."""
        loose = [body for body in passive if with_springs or not body.joint.stiffness]
        while loose:
            columns = self._columns()
            motion = self._free_motion([columns[body] for body in loose])
            if motion is None:
                return
            rates = {
                body: rate for body, rate in zip(loose, motion, strict=True) if abs(rate) > 0.2 * abs(motion).max()
            }
            moving = sorted(rates, key=lambda body: (-len(self._loads.get(body, ())), -round(body.origin[1], 3)))
            pairs = [pair for pair in combinations(moving, 2) if self._are_a_pair(*pair)]
            if pairs and not self._pinned & {body.joint.name for body in pairs[0]}:
                leader, follower = pairs[0]
                ratio = -float(np.sign(rates[follower] / rates[leader]))
                self._couple(follower, leader, ratio, "A differential is added, since nothing in the model couples")
                loose.remove(follower)
                continue
            loose.remove(moving[0])
            if not (moving[0].joint.stiffness or self._pinned & {body.joint.name for body in moving}):
                passive.remove(moving[0])


def limit_travel(raw: RawModel, design: RoverDesign, own: dict[str, JointDesign]) -> None:
    """Give default limits to suspension hinges that have none, as a rocker could otherwise swing over the top."""
    if design.suspension and design.suspension.travel_deg:
        return
    for name, body in raw.jointed.items():
        is_limited = body.joint.limits or name in raw.couplings or own.get(name, JointDesign()).limits
        if body.joint.role == "suspension" and body.joint.kind == "hinge" and not is_limited:
            body.joint.limits = (-math.radians(TRAVEL_DEG), math.radians(TRAVEL_DEG))
            raw.notes.add(f"Suspension with no limits travels ±{TRAVEL_DEG}° (key: suspension.travel_deg)", name)
