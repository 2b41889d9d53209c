"""What a Tumbleweed adds to a rover's description."""

from dataclasses import dataclass

from grouser.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Tumbleweed:
    """The figures of a rover that rolls on radial legs. Leg i is link i + 1."""

    directions: Floats  # [leg, xyz], unit vectors from the hub
    radius: float  # a leg's length, unloaded and with its motor at zero
    core_radius: float
    mass: float
    inertia: float  # about every axis
    drag_coefficient: float
    stiffness: float
    softening: float
    damping: float
    friction: float
    viscous: bool
    tip_mass: float
    shortest: float  # the lengths that a leg's motor can set
    longest: float
    motor_speed: float
    motor_force: float


@dataclass(frozen=True, eq=False, kw_only=True)
class TumbleweedFigures:
    tumbleweed: Tumbleweed | None = None
