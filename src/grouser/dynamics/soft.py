"""The `soft` contact: Wong and Reece's stresses, with slip-sinkage, grousers, rebound, skid and bulldozing.

docs/soil.md gives the equations and their sources. The fitted constants are `world.soil.SoftConstants`, which each
soil's record carries.
"""

import math

from grouser.dynamics.stress import Law, WheelMotion, entry_angle, virgin_depth
from grouser.support.arrays import Record
from grouser.support.jit import kernel

_SPIN_PACE = 0.15  # soil is dug at this share of the rim's sliding speed: a wheel digs in over about a turn. Assumed.
_DEEPEST_SCOOP = 1.1  # grousers scoop s / (1.1 − s) for each unit of advance, which stays finite on the spot. Assumed.
_CARRY_ARC = 0.4  # radians; assumed
_LEAST_REBOUND = 0.02  # keeps the floor of a rut from being rigid


@kernel
def soft_law(
    patch: Record,
    wheel: Record,
    soil: Record,
    depth: float,
    bend: float,
    preload: float,
    motion: WheelMotion,
    step: float,
) -> Law:
    """Advance a patch's memory of slip by one step, and set its stresses.

    Soil that slip has loosened to a depth D bears a wheel at sinkage z as firm soil would at z² / (z + D).
    """
    grip = grouser_cover(wheel, soil)
    slope_factor = _slope_factor(patch, soil)
    _remember_slip(patch, wheel.radius, motion, step)
    _loosen(patch, wheel, soil, depth, grip, slope_factor, motion, step)
    compression = depth / (depth + patch.loosening)

    # Grousers make the soil shear on itself, and at their ends too.
    share = soil.rim_friction + grip * (1.0 - soil.rim_friction)
    ends = grip * wheel.grouser_height / wheel.width

    # Behind the axle the rim rests on soil that springs back, and on soil that it has dug and carried there.
    sprung = soil.rebound * compression * (1.0 - patch.plough**2)
    carried = soil.refill * share * patch.carry**3 * (1.0 - compression)
    entry = entry_angle(depth, bend)
    exit = -entry_angle(min(depth, bend) * (sprung + carried), bend)
    patch.middle = 0.5 * (entry + exit)

    # Rankine's passive thrust on the wheel's side, for each metre of the chord of its buried segment.
    thrust = 4 / 15 * soil.unit_weight * (depth * soil.passive) ** 2 + 4 / 3 * soil.cohesion * depth * soil.passive
    chord = wheel.radius * min(entry - exit, 2.0)
    # K grows with the thickness of the layer that shears, and so with the length of the contact.
    layer = soil.shear_length * wheel.radius * entry
    return Law(
        depth=depth,
        bend=bend,
        entry=entry,
        peak=patch.middle,
        exit=exit,
        mirrored=True,
        modulus=soil.bearing * (soil.kc / wheel.width + soil.kphi) * math.sqrt(compression),
        exponent=soil.n,
        compression=compression,
        preload=preload,
        rebound=max(soil.rebound, _LEAST_REBOUND) * preload,
        cohesion=share * (1.0 + 2.0 * ends) * soil.sheared_cohesion,
        friction=share * (1.0 + ends) * soil.friction,
        shear_modulus=math.sqrt(max(soil.shear_modulus, layer) * layer),
        shear_radius=wheel.radius + soil.grouser_reach * grip * wheel.grouser_height,
        side_strength=soil.side_wedge * slope_factor * chord * thrust,
    )


@kernel(forceinline=True)
def grouser_cover(wheel: Record, soil: Record) -> float:
    """The share of the rim that grousers turn into soil. Each holds a passive wedge h tan(45° + φ / 2) long."""
    wedges = wheel.grouser_count * wheel.grouser_height * soil.passive / (2 * math.pi * wheel.radius)
    return wedges / math.sqrt(1.0 + wedges * wedges)


@kernel(forceinline=True)
def _slope_factor(patch: Record, soil: Record) -> float:
    """How much of a heap's resistance is left on a slope: all of it on the level, and none at the angle of repose."""
    return max(1.0 - patch.slope / max(soil.friction, 1e-3), 0.0)


@kernel(forceinline=True)
def _remember_slip(patch: Record, radius: float, motion: WheelMotion, step: float) -> None:
    """Average, over about a radius of travel, the shares of the motion that are spin and ploughing.

    In steady straight running `spin` is the slip while driving, and `plough` is minus the slip in a skid.
    `carry` is `spin` over the shorter time in which the rim takes soil from the front of the patch to the back.
    """
    rim, travel = abs(radius * motion.spin), abs(motion.forward)
    rolled = min(rim, travel) if motion.spin * motion.forward > 0.0 else 0.0
    speed = math.sqrt(travel * travel + motion.sideways**2)
    per_lead = 1.0 / max(rim, speed, 1e-30)
    moved, passed = step * (speed + _SPIN_PACE * (rim - rolled)), step * max(rim, speed)
    renewed = moved / (moved + radius)
    patch.spin += renewed * ((rim - rolled) * per_lead - patch.spin)
    patch.carry += passed / (passed + _CARRY_ARC * radius) * ((rim - rolled) * per_lead - patch.carry)
    patch.plough += renewed * (math.sqrt((travel - rolled) ** 2 + motion.sideways**2) * per_lead - patch.plough)


@kernel(forceinline=True)
def _loosen(
    patch: Record,
    wheel: Record,
    soil: Record,
    depth: float,
    grip: float,
    slope_factor: float,
    motion: WheelMotion,
    step: float,
) -> None:
    """Set the loosened depth D. It falls only as fast as the work against resistance can lift the wheel."""
    scooped = soil.grouser_digging * grip * patch.spin / (_DEEPEST_SCOOP - patch.spin)
    dug = patch.spin**2 * (soil.digging * math.sqrt(patch.spin) + scooped)
    ploughed = soil.ploughing * slope_factor * patch.plough**2
    # Resistance is about `middle` times the load. Half of its work may lift, and dD = dz (z + 2 D) / z.
    rise = 0.5 * patch.middle * step * max(patch.lean * motion.forward, 0.0)
    least = patch.loosening - rise * (1.0 + 2.0 * patch.loosening / depth)
    patch.loosening = max(wheel.radius * (dug + ploughed), least)


@kernel
def rut_left(law: Law, soil: Record) -> tuple[float, float]:
    """The depth and preload of the track behind a wheel.

    Only compaction lowers it, since dug soil falls back in. That soil is loose, so slip leaves less preload.
    """
    pressed = virgin_depth(law, law.depth)
    return (1.0 - soil.rebound) * pressed, law.compression * pressed
