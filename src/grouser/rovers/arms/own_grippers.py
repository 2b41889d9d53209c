"""Makes a gripper of the fingers that a model has, with what the table of its device says."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from grouser.rovers.arms.branches import points_of
from grouser.rovers.arms.grippers import CLOSING_TIME, own_keys, with_device
from grouser.rovers.arms.hands import Hand
from grouser.rovers.arms.ratings import PAD_FRICTION, finger_ratings
from grouser.rovers.arms.settings import GripperDesign
from grouser.rovers.arms.slabs import in_slabs
from grouser.rovers.description import Gripper, Joint, Link
from grouser.rovers.draft import Draft, with_note
from grouser.rovers.motors import SPIN_UP_TIME
from grouser.rovers.settings import JointDesign, MotorDesign
from grouser.rovers.solids import rigid
from grouser.support.errors import InputError

_POSE_KEYS = ("position", "roll_deg", "pitch_deg", "yaw_deg")
_BUILDING_KEYS = ("mass", "opening", "finger_length", "capture", "capture_deg", *_POSE_KEYS)
_SQUEEZE = 0.02  # of their travel, by which fingers may pass the place where they meet


def with_own_gripper(
    draft: Draft,
    name: str,
    table: dict[str, Any],
    arm: str,
    hand: Hand,
    joints: Mapping[str, JointDesign],
    held: MotorDesign | None,
) -> tuple[Draft, dict[str, Any]]:
    """The rover with that gripper, and the device's table. `joints` and `held` are the user's tables of motors."""
    design = own_keys(GripperDesign, table, f"devices.{name}")
    if key := next((key for key in _BUILDING_KEYS if key in table), "type" if design.type == "dock" else None):
        pads = ", ".join(pad for pad in hand.gripper.pads if pad != hand.gripper.link)
        raise InputError(
            f"devices.{name}.{key}: is for a gripper that Grouser builds, and arm {arm} has fingers of its own "
            f"({pads}); remove the key, or leave the fingers out with ignore = [LINK, ...]"
        )
    draft, force = _with_motors(draft, name, design, arm, hand, joints, held)
    gripper = replace(hand.gripper, force=force, friction=design.friction or PAD_FRICTION)
    links = tuple(_as_finger(link, gripper, hand) for link in draft.rover.links)
    arms = draft.rover.arms | {arm: replace(draft.rover.arms[arm], gripper=name)}
    draft = replace(draft, rover=replace(draft.rover, links=links, arms=arms))
    draft = with_note(
        draft,
        f"Taken as the fingers of the device {name!r}, which start open, stop where they meet and have a friction of "
        f"{gripper.friction:g} (keys: devices.{name}.friction, enabled)",
        *gripper.travel,
    )
    draft = with_note(draft, "Fingers with no shapes are given plain bars", *hand.stand_ins)
    X_BG = gripper.X_BT @ rigid(np.eye(3), (-gripper.depth - 0.25 * gripper.opening, 0, 0))
    return with_device(draft, name, table, gripper, X_BG, _camera_distance(draft, gripper), design.camera)


def _with_motors(
    draft: Draft,
    name: str,
    design: GripperDesign,
    arm: str,
    hand: Hand,
    joints: Mapping[str, JointDesign],
    held: MotorDesign | None,
) -> tuple[Draft, float]:
    """The draft with its finger motors, and the grip force. All are limited to the weakest, so that they balance."""
    ratings, motors, forces = finger_ratings(draft.rover, draft.rover.arms[arm], hand), {}, []
    for joint, lever in hand.levers.items():
        own = joints.get(joint, JointDesign()).motor or MotorDesign()
        if own.max_torque and design.force:
            raise InputError(f"devices.{name}.force: joints.{joint}.motor.max_torque sets it too; keep one of them")
        tables = filter(None, (draft.motors.get(joint), held, own))
        motors[joint] = {key: value for one in tables for key, value in one if value is not None}
        forces.append(design.force or motors[joint].get("max_torque", ratings[joint].need) / lever)
    force = float(f"{min(forces):.6g}")
    for joint, (closed, opened) in hand.gripper.travel.items():
        torque, speed = force * hand.levers[joint], abs(opened - closed) / CLOSING_TIME
        geared = {"max_speed": speed, "rotor_inertia": SPIN_UP_TIME * torque / speed}
        motors[joint] = geared | motors[joint] | {"max_torque": torque}
    return replace(draft, motors=draft.motors | {joint: MotorDesign(**one) for joint, one in motors.items()}), force


def _as_finger(link: Link, gripper: Gripper, hand: Hand) -> Link:
    if link.name in gripper.pads:
        shapes = [hand.stand_ins[link.name]] if link.name in hand.stand_ins else link.shapes
        link = replace(link, shapes=tuple(part for shape in shapes for part in in_slabs(shape, gripper.X_BT[:3, 0])))
    if link.joint and link.joint.name in gripper.travel:
        link = replace(link, joint=_open(link.joint, *gripper.travel[link.joint.name]))
    return link


def _open(joint: Joint, closed: float, opened: float) -> Joint:
    """One gripper's fingers do not collide with each other, so a limit stops them."""
    stop = closed + _SQUEEZE * (closed - opened)
    lower, upper = joint.limits or sorted((stop, 2 * opened - closed))
    return replace(
        joint, start=opened, limits=(max(lower, stop), upper) if opened > closed else (lower, min(upper, stop))
    )


def _camera_distance(draft: Draft, gripper: Gripper) -> float:
    """Twice as far as a wrist camera has to be from the tool's axis, to see past the palm."""
    palm = points_of(link for link in draft.rover.links if link.name == gripper.link)
    return max(2.2 * ((palm - gripper.X_BT[:3, 3]) @ gripper.X_BT[:3, 2]).max(initial=0.0), gripper.opening)
