"""The two simple contact models: the textbook's Bekker-Wong, and the LRU simulator's point contact."""

import math

from grouser.dynamics.flexing import Arc
from grouser.dynamics.stress import Law, Reaction, WheelMotion, entry_angle, within
from grouser.support.arrays import Record
from grouser.support.jit import kernel

_LEAST_BEARING = 0.6  # assumed
# The point contact's friction, all assumed.
_POINT_CREEP_SPEED = 0.002  # m/s of sliding at which the damper saturates
_POINT_GIVE = 0.005  # radii of sliding at which the spring does
_POINT_PATCH = 0.2  # radians of rolling over which the spring relaxes


@kernel
def textbook_law(wheel: Record, soil: Record, arc: Arc) -> Law:
    """σ = (kc / b + kφ) zⁿ from the entry angle to the deepest point. No rebound, grousers or slip-sinkage."""
    entry = entry_angle(arc.depth, arc.bend)
    return Law(
        radius=arc.radius,
        depth=arc.depth,
        bend=arc.bend,
        entry=entry,
        peak=0.5 * entry,
        exit=0.0,
        mirrored=False,
        modulus=soil.kc / wheel.width + soil.kphi,
        exponent=soil.n,
        compression=1.0,
        preload=0.0,
        rebound=0.0,
        cohesion=soil.cohesion,
        friction=soil.friction,
        shear_modulus=soil.shear_modulus,
        shear_radius=wheel.radius,
        least_bearing=_LEAST_BEARING,
        side_strength=0.0,
        heap_forces=(0.0, 0.0),
    )


@kernel
def static_sinkage(wheel: Record, soil: Record, load: float) -> float:
    """Bekker's z = [3 W / ((3 − n)(kc + b kφ) √D)]^(2 / (2n + 1)), for a wheel of diameter D and width b."""
    bearing = (3 - soil.n) * (soil.kc + wheel.width * soil.kphi) * math.sqrt(2 * wheel.radius)
    return (3 * load / bearing) ** (2 / (2 * soil.n + 1))


@kernel
def point_reaction(
    patch: Record, wheel: Record, soil: Record, depth: float, motion: WheelMotion, step: float
) -> Reaction:
    """A linear spring that reaches Bekker's static sinkage under the wheel's share of the weight, half critically
    damped. Friction is a damper that saturates at N tan φ, beside a spring that lets a parked wheel hold. Rolling
    relaxes that spring.
    """
    stiffness = wheel.weight_share / static_sinkage(wheel, soil, wheel.weight_share)
    damping = step * stiffness + math.sqrt(stiffness * wheel.mass_share)
    load = max(stiffness * depth - damping * motion.upward, 0.0)
    slide = wheel.radius * motion.spin - motion.forward
    wound, kept = step / (_POINT_GIVE * wheel.radius), 1.0 / (1.0 + step * abs(motion.spin) / _POINT_PATCH)
    held = within(kept * (patch.grip[0, 0] + wound * slide), kept * (patch.grip[0, 1] - wound * motion.sideways), 1.0)
    patch.grip[0, 0], patch.grip[0, 1] = held
    along, across = within(held[0] + slide / _POINT_CREEP_SPEED, held[1] - motion.sideways / _POINT_CREEP_SPEED, 1.0)
    limit = soil.friction * load
    drag = limit * min(wound + 1.0 / _POINT_CREEP_SPEED, 1.0 / math.sqrt(slide**2 + motion.sideways**2 + 1e-60))
    return Reaction(load, limit * along, limit * across, wheel.radius * limit * along, damping, drag, 0.0)
