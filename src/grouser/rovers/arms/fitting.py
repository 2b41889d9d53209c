"""Fits a draft rover with its arms and their grippers."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from grouser.rovers.arms.branches import driven_joints
from grouser.rovers.arms.finding import as_arm
from grouser.rovers.arms.grippers import is_gripper, with_gripper
from grouser.rovers.arms.limbs import Limb, find_limbs
from grouser.rovers.arms.own_grippers import with_own_gripper
from grouser.rovers.arms.ratings import arm_ratings
from grouser.rovers.draft import Draft, centered, named, with_note
from grouser.rovers.settings import JointDesign, MotorDesign, RoverDesign
from grouser.support.errors import InputError
from grouser.support.settings import fold_key

Tables = dict[str, dict[str, Any]]


def with_arms(draft: Draft, design: RoverDesign) -> tuple[Draft, dict[str, Limb]]:
    for name, arm in (design.arms or {}).items():
        if not arm.tip:
            raise InputError(f"arms.{name}: needs a model to mount, or the tip of an arm that the rover has; add one")
        if not arm.model and (key := next((key for key, value in arm if value is not None and key != "tip"), None)):
            raise InputError(f"arms.{name}.{key}: is for an arm in a file of its own; add its model, or remove the key")
    arms, others = find_limbs(draft, {name: arm.tip for name, arm in (design.arms or {}).items() if arm.tip})
    draft = replace(draft, rover=replace(draft.rover, arms={name: as_arm(draft, arm) for name, arm in arms.items()}))
    for name in (name for name in arms if name not in (design.arms or {})):
        text = f"Taken as the arm {name!r}, which ends at {arms[name].chain[-1].name} (key: arms.{name}.tip)"
        draft = with_note(draft, text, *driven_joints(draft.rover, arms[name].chain))
    ends = [limb.chain[-1].name for limb in others]
    text = "Taken as the ends of legs, masts or panels, and not of arms (key: arms.NAME.tip)"
    return with_note(draft, text, *ends), arms


def own_gripper_names(draft: Draft, arms: Mapping[str, Limb], design: RoverDesign) -> dict[str, str]:
    """The arm of each device that stands for a model's own fingers.

    A user's gripper on such an arm is those fingers. Otherwise they get a name that nothing else has.
    """
    asked, names = design.devices or {}, dict[str, str]()
    for name, table in asked.items():
        arm = _arm_of(draft, name, table) if is_gripper(table) else ""
        if arm and arms[arm].hand and arm not in names.values():
            names[name] = arm
    others = [name for name, table in asked.items() if "kind" in table]
    taken = {*map(fold_key, (*others, *draft.rover.ros.devices, *draft.cameras, *(design.cameras or {})))}
    handed = [arm for arm, limb in arms.items() if limb.hand]
    for arm in (arm for arm in handed if arm not in names.values()):
        stem = "gripper" if len(arms) == 1 else f"{arm}_gripper"
        numbered = (stem if number == 1 else f"{stem}_{number}" for number in itertools.count(1))
        names[next(name for name in numbered if fold_key(name) not in taken)] = arm
    return names


def _arm_of(draft: Draft, name: str, table: dict[str, Any]) -> str:
    arms = draft.rover.arms
    if table.get("link"):
        link = named(draft.mounts, str(table["link"]), "link", f"devices.{name}.link").link
        return next((arm for arm in arms if arms[arm].link == link), "")
    if table.get("arm") and arms:
        return named({arm: arm for arm in arms}, str(table["arm"]), "arm", f"devices.{name}.arm")
    return next((arm for arm in arms if fold_key(name) == fold_key(f"{arm}_gripper")), next(iter(arms), ""))


def with_grippers(
    draft: Draft,
    arms: Mapping[str, Limb],
    own: Mapping[str, str],
    devices: Tables,
    design: RoverDesign,
    joints: Mapping[str, JointDesign],
) -> tuple[Draft, Tables]:
    """`own` is from `own_gripper_names`. Also returns the tables of all the devices, with each gripper's place."""
    devices, held = dict(devices), design.motors.held if design.motors else None
    for name in sorted(devices, key=lambda name: name not in own):
        table = devices[name]
        if not is_gripper(table) or table.get("enabled") is False:
            continue
        if name in own and (hand := arms[own[name]].hand):
            draft, devices[name] = with_own_gripper(draft, name, table, own[name], hand, joints, held)
        else:
            draft, devices[name] = with_gripper(draft, name, table, _arm_of(draft, name, table))
    return _with_arm_motors(centered(draft) if draft.rover.grippers else draft), devices


def _with_arm_motors(draft: Draft) -> Draft:
    """Size the motors whose efforts the model has left out to their arm, its gripper and a payload."""
    motors = dict(draft.motors)
    for arm in draft.rover.arms.values():
        if lacking := [joint for joint in arm.joints if not motors.get(joint, MotorDesign()).max_torque]:
            ratings = arm_ratings(draft.rover, arm)
            for joint in lacking:
                torque = float(f"{ratings[joint].need:.3g}")
                motors[joint] = motors.get(joint, MotorDesign()).model_copy(update={"max_torque": torque})
    return replace(draft, motors=motors)
