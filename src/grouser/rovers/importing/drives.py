"""Takes a model's efforts, speeds and frictions for its motors, where they can be meant as real figures."""

from dataclasses import replace

from grouser.rovers.description import RoverDescription
from grouser.rovers.fitting import joint_overrides
from grouser.rovers.importing.sketch import Notes, Pivot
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
        if joint is None or joint.role == "suspension":
            continue
        pivot, (torque, speed) = pivots[joint.name], duty(rover, link, joint)
        effort = pivot.effort if pivot.effort and _WEAKEST[joint.role] <= pivot.effort / torque <= _STRONGEST else None
        top_speed = pivot.speed if pivot.speed and 0 < pivot.speed <= _FASTEST * speed else None
        most_drag = _MOST_DRAG * (effort or torque)
        if max(pivot.damping * min(top_speed or speed, speed), pivot.friction) > most_drag:
            notes.add("Joint damping and friction that would stall a motor are left out", joint.name)
            links[index], pivot.friction = replace(link, joint=replace(joint, damping=0.0)), 0.0
        motors[joint.name] = MotorDesign(max_torque=effort, max_speed=top_speed, friction=pivot.friction or None)
        tables = getattr(design.motors or MotorsDesign(), joint.role), own.get(joint.name, JointDesign()).motor
        given = {key for table in tables if table for key, value in table if value is not None}
        if joint.name in followers:
            continue
        if not (effort or "max_torque" in given):
            fault = "far too small or large" if pivot.effort else "missing or zero"
            notes.add(f"Effort limits that are {fault} are sized to the load (key: motors.ROLE.max_torque)", joint.name)
        if pivot.speed is not None and not (top_speed or "max_speed" in given):
            notes.add(
                "Speed limits that are zero or far too large get the default (key: motors.ROLE.max_speed)", joint.name
            )
    return replace(rover, links=tuple(links)), motors
