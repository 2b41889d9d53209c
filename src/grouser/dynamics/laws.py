"""The two simple contact models: the textbook's Bekker-Wong, and the LRU simulator's point contact."""

import math

from grouser.dynamics.stress import Law, Motion, Reaction, entry_angle
from grouser.support.arrays import Record
from grouser.support.jit import kernel

_POINT_CREEP_SPEED = 2e-6  # m/s of sliding at which it has 76 % of its friction: so low that a parked rover stays


@kernel
def textbook_law(wheel: Record, soil: Record, depth: float, bend: float) -> Law:
    """σ = (kc / b + kφ) zⁿ from the entry angle to the deepest point. No rebound, grousers or slip-sinkage."""
    entry = entry_angle(depth, bend)
    return Law(
        depth=depth,
        bend=bend,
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
        side_strength=0.0,
        front_strength=0.0,
    )


@kernel
def static_sinkage(wheel: Record, soil: Record, load: float) -> float:
    """Bekker's z = [3 W / ((3 − n)(kc + b kφ) √D)]^(2 / (2n + 1)), for a wheel of diameter D and width b."""
    bearing = (3 - soil.n) * (soil.kc + wheel.width * soil.kphi) * math.sqrt(2 * wheel.radius)
    return (3 * load / bearing) ** (2 / (2 * soil.n + 1))


@kernel
def point_reaction(wheel: Record, soil: Record, depth: float, motion: Motion, step: float) -> Reaction:
    """A linear spring that reaches Bekker's static sinkage under the wheel's share of the weight, half critically
    damped, with friction N tan φ tanh(u / u₀) against the sliding velocity u.
    """
    stiffness = wheel.weight_share / static_sinkage(wheel, soil, wheel.weight_share)
    damping = step * stiffness + math.sqrt(stiffness * wheel.mass_share)
    load = max(stiffness * depth - damping * motion.upward, 0.0)
    slide = wheel.radius * motion.spin - motion.forward
    speed = max(math.sqrt(slide * slide + motion.sideways * motion.sideways), 1e-12)
    drag = soil.friction * load * math.tanh(speed / _POINT_CREEP_SPEED) / speed
    return Reaction(load, drag * slide, -drag * motion.sideways, wheel.radius * drag * slide, damping, drag, 0.0)
