"""Takes a model's effort limits, speed limits and friction for its motors, unless they look like placeholders."""

from collections.abc import Mapping
from dataclasses import replace

from grouser.rovers.arms.finding import as_arm
from grouser.rovers.arms.limbs import find_limbs
from grouser.rovers.arms.ratings import Rating, arm_ratings, finger_ratings, reject_placeholder_effort
from grouser.rovers.description import RoverDescription
from grouser.rovers.draft import Draft
from grouser.rovers.finishing import joint_overrides
from grouser.rovers.importing.raw_model import Notes, RawJoint, RawModel
from grouser.rovers.motors import required_rating
from grouser.rovers.settings import JointDesign, MotorDesign, MotorsDesign, RoverDesign

# Assumed bounds, in multiples of what a joint's job needs, outside which a figure is a placeholder.
# A wheel's need is twice its share of the weight on Earth, and a held joint's is three times its load.
_WEAKEST = {"wheel": 0.025, "steering": 0.025, "mast": 0.1, "held": 0.1}
_STRONGEST, _FASTEST = 50.0, 50.0
_MAX_DRAG = 0.5  # of the motor's torque, for the joint's damping at its usual speed, and again for its friction


def stated_motors(
    draft: Draft, raw_joints: dict[str, RawJoint], design: RoverDesign, notes: Notes, tips: Mapping[str, str]
) -> tuple[RoverDescription, dict[str, MotorDesign]]:
    """The rover without any damping that would stall a motor, and each motor's values as the model states them.

    `tips` are the ends of the arms that the user names.
    """
    rover, ratings = draft.rover, _arm_ratings(draft, tips, raw_joints)
    followers = {coupling.follower for coupling in rover.couplings}
    own = joint_overrides(design, rover.joints)
    links, motors = list(rover.links), {}
    for index, link in enumerate(links):
        joint = link.joint
        if joint is None:
            continue
        if joint.role == "suspension":  # for the motor that a design may add
            motors[joint.name] = MotorDesign(rotor_inertia=joint.armature or None)
            continue
        stated, (torque, speed) = raw_joints[joint.name], required_rating(rover, link, joint)
        rating = ratings.get(joint.name) or Rating(torque, _WEAKEST[joint.role] * torque, _STRONGEST * torque)
        effort = stated.effort if stated.effort and rating.weakest <= stated.effort <= rating.strongest else None
        top_speed = stated.speed if stated.speed and 0 < stated.speed <= _FASTEST * speed else None
        most_drag = _MAX_DRAG * (effort or rating.need)
        if max(stated.damping * min(top_speed or speed, speed), stated.friction) > most_drag:
            notes.add("Joint damping and friction that would stall a motor are left out", joint.name)
            links[index], stated.friction = replace(link, joint=replace(joint, damping=0.0)), 0.0
        motors[joint.name] = MotorDesign(
            max_torque=effort,
            max_speed=top_speed,
            rotor_inertia=stated.armature or None,
            friction=stated.friction or None,
        )
        tables = getattr(design.motors or MotorsDesign(), joint.role), own.get(joint.name, JointDesign()).motor
        given = {key for table in tables if table for key, value in table if value is not None}
        if joint.name in followers:
            continue
        if not (effort or "max_torque" in given):
            fault = "far too small or large" if stated.effort else "missing or zero"
            if joint.name in ratings and 0 < (stated.effort or 0) < rating.weakest:
                fault = "too small for an arm or a finger to work on Earth"
            notes.add(f"Effort limits that are {fault} are sized to the load (key: motors.ROLE.max_torque)", joint.name)
        if not (top_speed or "max_speed" in given):
            fault = "missing" if stated.speed is None else "zero or far too large"
            notes.add(f"Speed limits that are {fault} get the default (key: motors.ROLE.max_speed)", joint.name)
    return replace(rover, links=tuple(links)), motors


def _arm_ratings(draft: Draft, tips: Mapping[str, str], raw_joints: dict[str, RawJoint]) -> dict[str, Rating]:
    ratings, efforts = dict[str, Rating](), {name: joint.effort for name, joint in raw_joints.items()}
    for limb in find_limbs(draft, tips).arms.values():
        arm = as_arm(draft, limb)
        ratings |= reject_placeholder_effort(arm_ratings(draft.rover, arm), efforts)
        ratings |= finger_ratings(draft.rover, arm, limb.hand) if limb.hand else {}
    return ratings


def report_unused_figures(raw: RawModel, design: RoverDesign, own: dict[str, JointDesign]) -> None:
    """Note each joint value that its role does not use, and each motor that the model does not have."""
    has_actuators = any(body.joint.is_actuated for body in raw.jointed.values())
    is_suspension_driven = bool(design.suspension and design.suspension.actuated)
    for name, body in raw.jointed.items():
        stated, override = body.joint, own.get(name, JointDesign())
        is_passive = stated.role == "suspension"
        if is_passive or name in raw.couplings:
            has_motor = name not in raw.couplings and (is_suspension_driven or override.motor)
            kind = "Suspension joints" if is_passive else "Joints that follow another"
            if stated.is_actuated and not has_motor:
                raw.notes.add(f"{kind} get no motor, though the model gives them an actuator", name)
            figures = {"effort limit": stated.effort, "velocity limit": stated.speed, "dry friction": stated.friction}
            if unused := [words for words, figure in figures.items() if figure]:
                raw.notes.add(f"{kind} do not use the model's {', '.join(unused)}", name)
        elif has_actuators and not stated.is_actuated and stated.role != "held":
            raw.notes.add("Joints that the model leaves without an actuator get a motor all the same", name)
        if stated.stiffness and not is_passive and override.stiffness is None:
            raw.notes.add("Springs in joints that are not suspension are left out (key: joints.NAME.stiffness)", name)
        is_outside = stated.limits and not stated.limits[0] <= stated.start <= stated.limits[1]
        if is_outside and override.start is None and not override.limits and name not in raw.couplings:
            raw.notes.add("Joints that are drawn outside their limits start at the nearer one", name)
