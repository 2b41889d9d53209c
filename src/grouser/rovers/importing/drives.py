"""Takes a model's efforts, speeds and frictions for its motors, where they can be meant as real figures."""

from dataclasses import replace

from grouser.rovers.description import RoverDescription
from grouser.rovers.fitting import joint_overrides
from grouser.rovers.importing.sketch import Notes, Pivot, Sketch
from grouser.rovers.motors import duty
from grouser.rovers.settings import JointDesign, MotorDesign, MotorsDesign, RoverDesign

# Assumed bounds, in multiples of what a joint's job needs, outside which a figure is a placeholder.
# A wheel's need is twice its share of the weight on Earth, and a held joint's is three times its load.
_WEAKEST = {"wheel": 0.025, "steering": 0.025, "mast": 0.1, "held": 0.1}
_STRONGEST, _FASTEST = 50.0, 50.0
_MOST_DRAG = 0.5  # of the motor's torque, for the joint's damping at its usual speed, and again for its friction


def stated_motors(
    rover: RoverDescription, pivots: dict[str, Pivot], design: RoverDesign, notes: Notes
) -> tuple[RoverDescription, dict[str, MotorDesign]]:
    """The rover less any damping that would stall a motor, and the figures that the model gives for each motor."""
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
        pivot, (torque, speed) = pivots[joint.name], duty(rover, link, joint)
        effort = pivot.effort if pivot.effort and _WEAKEST[joint.role] <= pivot.effort / torque <= _STRONGEST else None
        top_speed = pivot.speed if pivot.speed and 0 < pivot.speed <= _FASTEST * speed else None
        most_drag = _MOST_DRAG * (effort or torque)
        if max(pivot.damping * min(top_speed or speed, speed), pivot.friction) > most_drag:
            notes.add("Joint damping and friction that would stall a motor are left out", joint.name)
            links[index], pivot.friction = replace(link, joint=replace(joint, damping=0.0)), 0.0
        motors[joint.name] = MotorDesign(
            max_torque=effort,
            max_speed=top_speed,
            rotor_inertia=pivot.armature or None,
            friction=pivot.friction or None,
        )
        tables = getattr(design.motors or MotorsDesign(), joint.role), own.get(joint.name, JointDesign()).motor
        given = {key for table in tables if table for key, value in table if value is not None}
        if joint.name in followers:
            continue
        if not (effort or "max_torque" in given):
            fault = "far too small or large" if pivot.effort else "missing or zero"
            notes.add(f"Effort limits that are {fault} are sized to the load (key: motors.ROLE.max_torque)", joint.name)
        if not (top_speed or "max_speed" in given):
            fault = "missing" if pivot.speed is None else "zero or far too large"
            notes.add(f"Speed limits that are {fault} get the default (key: motors.ROLE.max_speed)", joint.name)
    return replace(rover, links=tuple(links)), motors


def name_unused_figures(sketch: Sketch, design: RoverDesign, own: dict[str, JointDesign]) -> None:
    """Name the figures of each joint that its role has no use for, and the motors that the model does not have."""
    has_actuators = any(body.pivot.is_actuated for body in sketch.jointed.values())
    is_suspension_driven = bool(design.suspension and design.suspension.actuated)
    for name, body in sketch.jointed.items():
        pivot, override = body.pivot, own.get(name, JointDesign())
        is_passive = pivot.role == "suspension"
        if is_passive or name in sketch.couplings:
            has_motor = name not in sketch.couplings and (is_suspension_driven or override.motor)
            kind = "Suspension joints" if is_passive else "Joints that follow another"
            if pivot.is_actuated and not has_motor:
                sketch.notes.add(f"{kind} get no motor, though the model gives them an actuator", name)
            figures = {"effort limit": pivot.effort, "velocity limit": pivot.speed, "dry friction": pivot.friction}
            if unused := [words for words, figure in figures.items() if figure]:
                sketch.notes.add(f"{kind} do not use the model's {', '.join(unused)}", name)
        elif has_actuators and not pivot.is_actuated and pivot.role != "held":
            sketch.notes.add("Joints that the model leaves without an actuator get a motor all the same", name)
        if pivot.stiffness and not is_passive and override.stiffness is None:
            sketch.notes.add(
                "Springs in joints that are not suspension are left out (key: joints.NAME.stiffness)", name
            )
        is_outside = pivot.limits and not pivot.limits[0] <= pivot.start <= pivot.limits[1]
        if is_outside and override.start is None and not override.limits and name not in sketch.couplings:
            sketch.notes.add("Joints that are drawn outside their limits start at the nearer one", name)
