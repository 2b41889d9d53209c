"""Sizes the motors that a rover's files leave out. All the ratios here are assumptions."""

from dataclasses import replace

import numpy as np

from grouser.rovers.description import Joint, Link, Motor, RoverDescription
from grouser.rovers.draft import EARTH_GRAVITY
from grouser.rovers.settings import MotorDesign

RIM_SPEED = 0.6  # m/s
TURN_SPEED = 1.0  # rad/s, for every hinge but a wheel's
SLIDE_SPEED = 0.2  # m/s
WHEEL_MARGIN = 2.0  # a wheel that climbs a step pulls about twice its share of the weight
HOLDING_MARGIN = 3.0
SPIN_UP_TIME = 0.05  # s for full torque to bring the bare rotor to full speed
FRICTION_SHARE = 0.005  # of the full torque


def sized_motor(rover: RoverDescription, link: Link, joint: Joint, *designs: MotorDesign | None) -> Motor:
    """A motor strong enough for `joint` on Earth, with the values of each design applied in turn.

    Rotor inertia and friction follow the smaller of the needed and the given torque, since model files often give a
    huge effort to mean "no limit".
    """
    torque, speed = required_rating(rover, link, joint)
    given = {key: value for design in designs if design for key, value in design if value is not None}
    working_torque = min(torque, given.get("max_torque", torque))
    motor = Motor(torque, speed, working_torque * SPIN_UP_TIME / speed, FRICTION_SHARE * working_torque)
    return replace(motor, **given)


def required_rating(rover: RoverDescription, link: Link, joint: Joint) -> tuple[float, float]:
    """The torque and speed that a joint needs."""
    wheel_load = rover.mass * EARTH_GRAVITY / max(len(rover.wheels), 1)
    carried = rover.carried_by(link.name)
    wheels = [wheel for wheel in rover.wheels if wheel.link in {other.name for other in carried}]
    if joint.kind == "slide":
        weight = EARTH_GRAVITY * sum(other.mass for other in carried)
        return HOLDING_MARGIN * (weight + wheel_load * len(wheels)), SLIDE_SPEED
    if wheels:
        lever = sum(
            wheel.radius + float(np.linalg.norm(np.subtract(wheel.center, link.origin)[:2])) for wheel in wheels
        )
        return WHEEL_MARGIN * wheel_load * lever, RIM_SPEED / wheels[0].radius if joint.role == "wheel" else TURN_SPEED
    return HOLDING_MARGIN * EARTH_GRAVITY * sum(other.mass * _lever(other, link) for other in carried), TURN_SPEED


def _lever(load: Link, pivot: Link) -> float:
    """How far a link's mass is from a joint: the distance of its centre, plus its radius of gyration."""
    gyration = np.sqrt(np.trace(load.inertia) / (2 * load.mass))
    return float(np.linalg.norm(np.subtract(load.center_of_mass, pivot.origin)) + gyration)
