"""Gives each joint its role, from its axis and from the wheels that it carries."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from grouser.rovers.arms.hints import arm_votes
from grouser.rovers.description import Wheel
from grouser.rovers.importing.raw_model import Body, RawModel

_UPRIGHT = math.cos(math.radians(30))  # the most that a kingpin leans
_KINGPIN_OFFSET = 2.5  # radii from the kingpin to the hub, at most
_ALIKE = 0.1  # wheels are alike if their radii, and their widths, differ by less than this share
_OFF_THE_GROUND = 0.25  # radii
_OFF_THE_TRACK = 0.4  # of a wheel's distance from the rover's middle


def loads(raw: RawModel, wheels: list[Wheel]) -> dict[Body, list[Wheel]]:
    """The wheels that each body carries, for all that lie between the chassis and a wheel."""
    carried: dict[Body, list[Wheel]] = {}
    for wheel in wheels:
        for body in raw.ancestors(raw.bodies[wheel.link]):
            carried.setdefault(body, []).append(wheel)
    return {body: carried[body] for body in raw.bodies.values() if body in carried}


def find_steering(raw: RawModel, wheels: list[Wheel]) -> list[Wheel]:
    """A wheel is steered by the nearest upright hinge above it, if that passes close to every wheel that it turns."""
    carried = loads(raw, wheels)

    def is_kingpin(body: Body) -> bool:
        is_close = all(
            np.linalg.norm(np.cross(wheel.center - body.origin, body.joint.axis)) < _KINGPIN_OFFSET * wheel.radius
            for wheel in carried[body]
        )
        hubs = np.array([wheel.center for wheel in carried[body]])
        is_one_wheel = np.ptp(hubs, axis=0).max() < 2 * carried[body][0].width  # or twin tyres
        return bool(body.joint.kind == "hinge" and abs(body.joint.axis[2]) > _UPRIGHT and is_close and is_one_wheel)

    found = []
    for wheel in wheels:
        chain = raw.ancestors(raw.bodies[wheel.link])
        kingpins = [body for body in chain if body.joint.role == "steering"]
        kingpins += [body for body in chain if not body.joint.role and is_kingpin(body)]
        if kingpins:
            kingpins[0].joint.role = "steering"
            _start_straight(raw, kingpins[0], raw.bodies[wheel.link])
        found.append(replace(wheel, steering=kingpins[0].joint.name if kingpins else None))
    return found


def _start_straight(raw: RawModel, kingpin: Body, wheel: Body) -> None:
    across, along, _ = wheel.joint.axis
    turn = math.remainder(math.atan2(across, along), math.pi) * math.copysign(1.0, kingpin.joint.axis[2])
    if abs(turn) > math.radians(1):
        lower, upper = kingpin.joint.limits or (-math.inf, math.inf)
        kingpin.joint.start = next(
            (one for one in (turn, turn - math.pi, turn + math.pi) if lower <= one <= upper), turn
        )
        raw.notes.add("Steering that is turned at zero starts straight ahead", kingpin.joint.name)


def hold_arms(raw: RawModel, wheels: list[Wheel], tips: Iterable[str]) -> None:
    """Keep the joints that lead to these links from being taken for a mast's."""
    carried = loads(raw, wheels)
    for tip in tips:
        last = raw.bodies[raw.frames[tip].body if tip in raw.frames else tip]
        for body in (last, *raw.ancestors(last)):
            if body.parent and body not in carried:
                body.joint.role = body.joint.role or "held"


def find_mast(raw: RawModel) -> Body | None:
    """The head of the highest mast: an upright hinge and then a level one, at the end of a branch above the chassis."""
    heads = []
    for head in raw.jointed.values():
        neck = raw.bodies[head.parent or head.name]
        is_free = neck.parent and not raw.children(head) and {head.joint.role, neck.joint.role} <= {None, "mast"}
        pans, tilts = abs(neck.joint.axis[2]) > _UPRIGHT, abs(head.joint.axis[1]) > _UPRIGHT
        is_wrist = len(raw.ancestors(head)) > 2  # one joint below the pan may deploy a mast; more make an arm
        is_wrist |= not head.joint.role and any(map(raw.children, raw.children(neck)))  # a branch on an arm's turret
        is_wrist |= not head.joint.role and arm_votes(f"{one.name} {one.joint.name}" for one in (neck, head)) > 0
        is_high = head.origin[2] > raw.root.center[2]
        if is_free and pans and tilts and is_high and not is_wrist and head.joint.kind == neck.joint.kind == "hinge":
            heads.append(head)
    if not heads:
        return None
    head = max(heads, key=lambda head: head.origin[2])
    head.joint.role = raw.bodies[head.parent or head.name].joint.role = "mast"
    raw.notes.add("Taken as a pan-tilt mast", raw.bodies[head.parent or head.name].joint.name, head.joint.name)
    return head


def hold_remaining_joints(raw: RawModel, wheels: list[Wheel]) -> None:
    carried = loads(raw, wheels)
    for name, body in raw.jointed.items():
        if body.joint.role is None and name not in raw.couplings:
            legs = "Leg joints that would give way are held by motors (joints.NAME.stiffness makes one a spring)"
            raw.notes.add(legs if body in carried else "Joints that carry no wheel are held still by motors", name)
        body.joint.role = body.joint.role or "held"


def report_odd_wheels(raw: RawModel, wheels: list[Wheel], chosen: set[str]) -> None:
    """Note the wheels that might be tools, as geometry cannot tell a wheel from a drum that touches the ground.

    A wheel is in doubt unless it is both of the commonest kind, and of the kind with the fewest held joints above it.
    `chosen` are the joints whose roles the user has given.
    """
    carried = loads(raw, wheels)
    held = {w: [b for b in raw.ancestors(raw.bodies[w.link]) if b.joint.role == "held"] for w in wheels}
    # For each wheel, how many wheels each of the held joints above it carries.
    mounting = {wheel: tuple(len(carried[body]) for body in held[wheel]) for wheel in wheels}
    middle = np.mean([wheel.center[1] for wheel in wheels])
    offsets = {wheel: abs(wheel.center[1] - middle) for wheel in wheels}

    def are_alike(one: Wheel, other: Wheel) -> bool:
        is_same_size = np.allclose((one.radius, one.width), (other.radius, other.width), rtol=_ALIKE)
        gap = abs(one.center[2] - one.radius - other.center[2] + other.radius)
        is_level = gap < _OFF_THE_GROUND * other.radius
        is_in_line = math.isclose(offsets[one], offsets[other], rel_tol=_OFF_THE_TRACK, abs_tol=one.width / 2)
        return bool(is_same_size and is_level and is_in_line) and mounting[one] == mounting[other]

    kin = Counter(one for one in wheels for other in wheels if are_alike(one, other))
    commonest = max(wheels, key=lambda one: (kin[one], -len(mounting[one]), offsets[one]))
    plainest = max(wheels, key=lambda one: (kin[one] > 1, -len(mounting[one]), kin[one], offsets[one]))
    for wheel in wheels:
        if not (are_alike(wheel, commonest) and are_alike(wheel, plainest)) and wheel.name not in chosen:
            raw.notes.add(
                "Taken as wheels, though unlike other wheels in size, place or mounting "
                '(if one is a drum or another tool, set joints.NAME.role = "held")',
                wheel.name,
                in_full=True,
            )
