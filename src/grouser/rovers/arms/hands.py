"""Recognises a model's own fingers by how they move, and measures them.

A jaw is a branch that reaches to the front of the hand, or the palm itself if it has a fixed one. Jaws are fingers if
some motors close the gap between their tips. All positions are with the arm's own joints at zero.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grouser.rovers.arms.branches import across, driven_joints, extent, middle, points_of, snapped, unit
from grouser.rovers.arms.flanges import facing
from grouser.rovers.description import Gripper, Joint, Link, RoverDescription, Shape
from grouser.rovers.kinematics import Kinematics, moved
from grouser.rovers.solids import rigid, vec3
from grouser.rovers.visuals import DARK
from grouser.support.arrays import Floats

# All assumed. Shares are of a finger's length.
_TIP = 0.3  # the share that is its tip
_RETREAT = 0.25  # a hinged finger is wide open once its tip has drawn back by this share, at about 40 degrees
_OVERHANG = 0.2  # the share that lies beyond the tool's frame
_MOST_MOTORS = 3  # in one finger; a hand with more has no one way to close
_LEAST_OPENING = 0.004  # m
_LONGEST_JOINTED = 0.3  # m: a longer branch with three motors is an arm
_MISSING_PER_ARM = 0.06  # the length of a finger that has no shape, in its arm's
_SWEEP = np.linspace(-1.6, 1.6, 129)  # rad, or travels of a slide, in the direction that closes
_NUDGE = 1e-4


class Hand(NamedTuple):
    """`gripper` has no force or friction yet."""

    gripper: Gripper
    levers: dict[str, float]  # each motor's torque for a grip of 1 N
    stand_ins: dict[str, Shape]  # by link, for fingers that have no shapes


def find_hand(rover: RoverDescription, palm: Link, branches: Sequence[Link], arm_length: float) -> Hand | None:
    """The fingers among the branches that begin with these links on a palm, if there are any."""
    fingers = [rover.carried_by(first.name) for first in branches]
    joints = {link.joint.name for finger in fingers for link in finger if link.joint}
    fingers = [one for one in fingers if joints >= {*driven_joints(rover, one)} and extent(one) < arm_length]
    fingers = [one for one in fingers if len(driven_joints(rover, one)) < 3 or extent(one) < _LONGEST_JOINTED]
    stand_ins = _stand_ins(rover, palm, fingers, _MISSING_PER_ARM * arm_length)
    fingers = [
        [replace(link, shapes=(stand_ins[link.name],)) if link.name in stand_ins else link for link in finger]
        for finger in fingers
    ]
    fingers = [finger for finger in fingers if len(points_of(finger))]
    if not fingers:
        return None
    mechanism = _Mechanism(rover, palm)
    tried = [_opposed_jaws(mechanism, fingers), *(_jaw_on_palm(mechanism, finger) for finger in fingers)]
    for jaws in filter(None, tried):
        if hand := _measured(mechanism, jaws):
            return hand._replace(stand_ins={pad: stand_ins[pad] for pad in hand.gripper.pads if pad in stand_ins})
    return None


def _stand_ins(rover: RoverDescription, palm: Link, fingers: list[list[Link]], length: float) -> dict[str, Shape]:
    """A bar at the end of each branch, if two or more have nothing to collide with, as when meshes are missing."""
    assert palm.joint
    bare = [finger for finger in fingers if not any(shape.collides for link in finger for shape in link.shapes)]
    ends = [link for finger in bare for link in finger if len(rover.carried_by(link.name)) == 1 and not link.shapes]
    if len(ends) < 2:
        return {}
    lead = np.mean([link.origin for link in ends], axis=0) - palm.origin
    ahead = snapped(lead, np.array([palm.joint.axis]), 35) if lead.any() else np.array(palm.joint.axis)
    size, rotation = (length, 0.2 * length, 0.2 * length), facing(ahead)
    return {one.name: Shape("box", size, vec3(one.origin + length / 2 * ahead), rotation, color=DARK) for one in ends}


class _Mechanism:
    """The kinematics of a palm and all that it carries, without the rest of the rover."""

    def __init__(self, rover: RoverDescription, palm: Link) -> None:
        assert palm.joint
        self.palm, self.axis = palm, np.array([palm.joint.axis])
        self.rover = replace(rover, links=(replace(palm, parent=None, joint=None), *rover.carried_by(palm.name)[1:]))
        self._kinematics, joints = Kinematics(self.rover), self.rover.joints
        self.motors = {name: joints[name] for name in driven_joints(rover, self.rover.links) if name in joints}
        self.starts = {name: _clipped(joint, joint.start) for name, joint in self.motors.items()}
        knuckles = driven_joints(rover, [link for link in self.rover.links if link.parent == palm.name])
        #: Fingers that meet do not show which way they open, so they are looked at half open.
        self.half_open = self.starts | {
            name: sum(joint.limits) / 2
            for name, joint in self.motors.items()
            if name in knuckles and joint.limits and joint.limits[1] - joint.limits[0] < np.pi
        }

    def motions(self, positions: Mapping[str, float]) -> dict[str, Floats]:
        return self._kinematics.motions(self._kinematics.coupled(positions))

    def points(self, links: Sequence[Link], positions: Mapping[str, float]) -> Floats:
        motions = self.motions(positions)
        return np.vstack([moved(motions[link.name], points_of([link])) for link in links])


def _clipped(joint: Joint, position: float) -> float:
    return float(np.clip(position, *joint.limits)) if joint.limits else position


class _Jaws:
    """The jaws' links, and the points of their tips as they are at `positions`."""

    def __init__(
        self, mechanism: _Mechanism, links: list[list[Link]], ahead: Floats, positions: dict[str, float]
    ) -> None:
        self._mechanism, self.links, self.ahead, self.positions = mechanism, links, ahead, positions
        heights = [mechanism.points(jaw, positions) @ ahead for jaw in links]
        self.length, motions = float(np.ptp(heights[0])), mechanism.motions(positions)
        self._tips: list[dict[str, Floats]] = [{} for _ in links]
        for jaw, own, tip in zip(links, heights, self._tips, strict=True):
            for link in jaw:
                points = points_of([link])
                tip[link.name] = points[moved(motions[link.name], points) @ ahead >= own.max() - _TIP * self.length]

    def tips(self, positions: Mapping[str, float]) -> list[Floats]:
        motions = self._mechanism.motions(positions)
        return [np.vstack([moved(motions[link], points) for link, points in tip.items()]) for tip in self._tips]

    def velocities(self, positions: dict[str, float], motor: str) -> Floats:
        """[jaw, xyz] of the tips, across the hand, for a motor's unit speed."""
        before, after = self.tips(positions), self.tips(positions | {motor: positions[motor] + _NUDGE})
        shifts = [(new - old).mean(axis=0) for old, new in zip(before, after, strict=True)]
        return across(np.array(shifts) / _NUDGE, self.ahead)


def _opposed_jaws(mechanism: _Mechanism, fingers: list[list[Link]]) -> _Jaws | None:
    """The branches that reach about as far as the longest. The others are parts of a linkage, or no fingers at all."""
    clouds = [mechanism.points(finger, mechanism.half_open) for finger in fingers]
    ahead = snapped(np.mean(list(map(middle, clouds)), axis=0) - mechanism.palm.origin, mechanism.axis, 35)
    longest = max((cloud @ ahead for cloud in clouds), key=np.max)
    reaching = [(cloud @ ahead).max() >= longest.max() - _TIP * np.ptp(longest) for cloud in clouds]
    links = [finger for finger, reaches in zip(fingers, reaching, strict=True) if reaches]
    if (
        len(links) < 2
        or not ahead.any()
        or max(len(driven_joints(mechanism.rover, jaw)) for jaw in links) > _MOST_MOTORS
    ):
        return None
    jaws = _Jaws(mechanism, links, ahead, mechanism.half_open)
    if abs(mechanism.axis[0] @ ahead) > 0.999:
        return jaws
    bodies = [middle(cloud) for cloud, reaches in zip(clouds, reaching, strict=True) if reaches]
    along = np.sum(np.subtract(list(map(middle, jaws.tips(jaws.positions))), bodies), axis=0)
    return _Jaws(mechanism, links, snapped(snapped(along, mechanism.axis, 15), np.eye(3), 8), jaws.positions)


def _jaw_on_palm(mechanism: _Mechanism, finger: list[Link]) -> _Jaws | None:
    """One branch whose far end comes up to the far end of the palm, beside it."""
    palm, motors, first = mechanism.palm, driven_joints(mechanism.rover, finger), finger[0]
    fixed, joint = points_of([palm]), mechanism.motors.get(motors[0])
    if len(motors) > 1 or not (len(fixed) and joint and joint.limits and first.joint):
        return None
    fixed_end, axis = _far_end(fixed, np.array(palm.origin)), np.array(first.joint.axis)
    ahead = snapped(snapped(fixed_end - palm.origin, mechanism.axis, 35), np.eye(3), 20)
    if abs(axis @ ahead) > 0.5:  # it rolls, or it is telescopic
        return None
    poses = [mechanism.starts | {joint.name: float(position)} for position in np.linspace(*joint.limits, 25)]
    clouds = [mechanism.points(finger, positions) for positions in poses]
    root = np.array(first.origin if first.joint.kind == "hinge" else palm.origin)
    misses = [np.linalg.norm(_far_end(cloud, root) - fixed_end) for cloud in clouds]
    nearest = int(np.argmin(misses))
    heights = clouds[nearest] @ ahead
    base = max(heights.min(), root @ ahead)
    if max(misses[nearest], abs(fixed_end @ ahead - heights.max())) >= 0.4 * (heights.max() - base):
        return None
    return _Jaws(mechanism, [finger, [palm]], unit(across(ahead, axis)), poses[nearest])


def _far_end(points: Floats, origin: Floats) -> Floats:
    distances = np.linalg.norm(points - origin, axis=1)
    return middle(points[distances > 0.9 * distances.max()])


def _closing_motors(mechanism: _Mechanism, jaws: _Jaws) -> dict[str, float]:
    """For each jaw, the first motor that takes it toward the others, with the change that makes a unit of `_SWEEP`."""
    places = np.array([middle(tip) for tip in jaws.tips(jaws.positions)])
    if jaws.links[-1][0] is mechanism.palm:  # tips that meet may overlap, so compare the whole jaw with the fixed tip
        places[0] = middle(mechanism.points(jaws.links[0], jaws.positions))
    elif all(jaw[0].joint and jaw[0].joint.kind == "hinge" for jaw in jaws.links):
        knuckles = np.array([jaw[0].origin for jaw in jaws.links])
        places = knuckles if np.ptp(across(knuckles, jaws.ahead), axis=0).max() > 0.1 * jaws.length else places
    inward, motors = unit(across(places.mean(axis=0) - places, jaws.ahead)), {}
    for jaw in jaws.links:
        for name in (name for name in driven_joints(mechanism.rover, jaw) if name in mechanism.motors):
            velocities, joint = jaws.velocities(jaws.positions, name), mechanism.motors[name]
            closing = float(np.sum(velocities * inward))
            if abs(closing) > 0.5 * np.linalg.norm(velocities, axis=1).sum() + 1e-4:
                travel = joint.limits[1] - joint.limits[0] if joint.limits else jaws.length
                motors[name] = np.sign(closing) * (1.0 if joint.kind == "hinge" else min(travel, 2 * jaws.length))
                break
    return motors


def _measured(mechanism: _Mechanism, jaws: _Jaws) -> Hand | None:
    motors, ahead = _closing_motors(mechanism, jaws), jaws.ahead

    def at(sweep: float) -> dict[str, float]:
        swept = {name: jaws.positions[name] + sweep * unit_change for name, unit_change in motors.items()}
        return mechanism.starts | {name: _clipped(mechanism.motors[name], one) for name, one in swept.items()}

    inward = unit(sum((jaws.velocities(at(0.0), name) * one for name, one in motors.items()), np.zeros((1, 3))))
    if jaws.links[-1][0] is mechanism.palm and motors:
        inward[-1] = -inward[0]
    closing = inward[(inward @ inward.sum(axis=0)).argmin()] if len(inward) > 2 else unit(inward[0] - inward[-1])
    closing = closing if closing @ facing(ahead) @ (0, 1, 0.1) > 0 else -closing  # as near to a flange's y as it can be
    sides = np.sign(np.round(inward @ closing, 1))
    if not (sides.min() < 0 < sides.max()):
        return None

    def faces(sweep: float) -> tuple[float, float, float, float]:
        """Along `closing`, the two inner faces; and along `ahead`, the ends of the shortest and the longest jaw."""
        tips = jaws.tips(at(sweep))
        low = max((tip @ closing).max() for tip, side in zip(tips, sides, strict=True) if side > 0)
        high = min((tip @ closing).min() for tip, side in zip(tips, sides, strict=True) if side < 0)
        ends = [(tip @ ahead).max() for tip in tips]
        return low, high, min(ends), max(ends)

    lows, highs, shortest, longest = np.transpose(list(map(faces, _SWEEP)))
    gaps = highs - lows
    opened, shut = _stroke(gaps, shortest, jaws.length)
    if gaps[opened] < max(_LEAST_OPENING, 1.5 * gaps[shut]):
        return None
    meeting = float(np.interp(0.0, -gaps[opened : shut + 1], _SWEEP[opened : shut + 1]))
    half = (opened + shut) // 2
    back = _palm_front(mechanism, jaws, shortest[half])
    reach = shortest[half] - _OVERHANG * (shortest[half] - back)
    R_BT = np.column_stack([ahead, closing, np.cross(ahead, closing)])
    height = np.mean([middle(tip @ R_BT)[2] for tip in jaws.tips(at(meeting))])
    gripper = Gripper(
        "fingers",
        mechanism.palm.name,
        rigid(R_BT, R_BT @ (reach, (lows[opened] + highs[opened]) / 2, height)),
        0.0,
        tuple(link.name for jaw in jaws.links for link in jaw if link.shapes),
        {name: (at(meeting)[name], at(float(_SWEEP[opened]))[name]) for name in motors},
        float(gaps[opened]),
        float(reach - back),
        float(longest[opened : shut + 1].max() - reach),
    )
    # The jaws' forces cancel, so each of two fingers presses half as hard as the thumb that they face.
    shares = 1 - inward @ np.linalg.lstsq(inward, np.ones(len(inward)), rcond=0.3)[0]
    pushes = (shares / shares.max())[:, None] * inward
    levers = {name: abs(float(np.sum(jaws.velocities(at(float(_SWEEP[half])), name) * pushes))) for name in motors}
    is_sound = min(levers.values()) > 1e-4 and all(closed != wide for closed, wide in gripper.travel.values())
    return Hand(gripper, levers, {}) if is_sound else None


def _stroke(gaps: Floats, ends: Floats, length: float) -> tuple[int, int]:
    """The indices in `_SWEEP` at which the fingers are wide open, and at which they have met or stopped."""
    shut = len(gaps) // 2
    while shut > 0 and gaps[shut - 1] <= 0:
        shut -= 1
    while shut < len(gaps) - 1 and gaps[shut] > max(gaps[shut + 1], 0) + 1e-9:
        shut += 1
    opened = shut
    while opened > 0 and gaps[opened - 1] > gaps[opened] - 1e-9 and ends[opened - 1] > ends[shut] - _RETREAT * length:
        opened -= 1
    return opened + int(np.argmax(gaps[opened : shut + 1] < gaps[opened] - 1e-9) or 1) - 1, shut


def _palm_front(mechanism: _Mechanism, jaws: _Jaws, end: float) -> float:
    """Along `ahead`, where the room between the fingers begins. They are free for a quarter of their length or more."""
    roots = min((mechanism.points(jaw, jaws.positions) @ jaws.ahead).min() for jaw in jaws.links[:-1])
    if jaws.links[-1][0] is mechanism.palm:
        return min(roots + _TIP * jaws.length, end - 0.25 * jaws.length)
    return min((points_of([mechanism.palm]) @ jaws.ahead).max(initial=roots), end - 0.25 * jaws.length)
