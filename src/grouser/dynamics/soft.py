"""The `soft` contact: Wong and Reece's stresses, in a pit that slip digs and against heaps that sliding pushes up.

docs/soil.md gives the equations and their sources. The fitted constants are `world.soil.SoftConstants`, which each
soil's record carries.
"""

import math
from typing import NamedTuple

from grouser.dynamics.flexing import Arc
from grouser.dynamics.patches import Bed
from grouser.dynamics.stress import Law, WheelMotion, entry_angle, virgin_depth
from grouser.support.arrays import Record
from grouser.support.jit import kernel

_CARRY_ARC = 0.4  # radians; assumed
_LEAST_REBOUND = 0.02  # keeps the floor of a rut from being rigid
_LIGHT_TOUCH = 0.002  # radii: a wheel that presses into its pit's floor by less than this digs at under half its rate
_THIN_LAYER = 0.05  # radii of loose soil, which have half the effect of a deep layer. Assumed.


class Sliding(NamedTuple):
    """A wheel's motion over the soil, as speeds."""

    rolling: float
    spin: float  # by which the rim outruns the hub
    skid: float  # by which the hub outruns the rim
    aside: float
    travel: float  # the hub's
    per_lead: float  # 1 / the speed of the rim or of the hub, whichever is the faster


@kernel(forceinline=True)
def sliding_of(wheel: Record, soil: Record, motion: WheelMotion) -> Sliding:
    rim, forward = abs(shear_radius(wheel, soil) * motion.spin), abs(motion.forward)
    rolling = min(rim, forward) if motion.spin * motion.forward > 0.0 else 0.0
    travel = math.sqrt(forward * forward + motion.sideways**2)
    return Sliding(
        rolling, rim - rolling, forward - rolling, abs(motion.sideways), travel, 1.0 / max(rim, travel, 1e-30)
    )


@kernel(forceinline=True)
def grouser_cover(wheel: Record, soil: Record) -> float:
    """The share of the rim that grousers turn into soil. Each holds a passive wedge h tan(45° + φ / 2) long."""
    wedges = soil.x[9] * wheel.grouser_count * wheel.grouser_height * soil.passive / (2 * math.pi * wheel.radius)
    return wedges / math.sqrt(1.0 + wedges * wedges)


@kernel(forceinline=True)
def shear_radius(wheel: Record, soil: Record) -> float:
    return wheel.radius + soil.grouser_reach * grouser_cover(wheel, soil) * wheel.grouser_height


@kernel(forceinline=True)
def pit_rates(wheel: Record, soil: Record, sliding: Sliding, pit: float, pressed: float) -> tuple[float, float]:
    """The pit deepens at the first of these speeds, and shallows at the second rate times its depth."""
    radius = wheel.radius
    scoop = soil.digging + soil.grouser_digging * grouser_cover(wheel, soil) * wheel.grouser_height / radius
    dug = (
        scoop
        * sliding.spin
        * (sliding.spin * sliding.per_lead) ** soil.x[0]
        * pressed
        / (pressed + _LIGHT_TOUCH * radius)
    )
    dug /= 1.0 + (pit / (soil.backflow * radius)) ** soil.x[1]
    length = renewal_length(wheel, soil, pit + pressed)
    plough = math.sqrt(sliding.skid**2 + (soil.x[2] * sliding.aside) ** 2)
    ploughed = soil.ploughing * plough * (plough * sliding.per_lead) ** soil.x[3] * pressed / length
    return dug + ploughed, (sliding.travel + (soil.x[4] - 1.0) * sliding.rolling) / length


@kernel(forceinline=True)
def renewal_length(wheel: Record, soil: Record, depth: float) -> float:
    """The travel over which a wheel leaves its pit or its heap behind."""
    return soil.renewal * wheel.radius * (depth / wheel.radius) ** soil.x[5]


@kernel(forceinline=True)
def soft_law(patch: Record, wheel: Record, soil: Record, arc: Arc, bed: Bed, motion: WheelMotion, step: float) -> Law:
    """Advance a patch's pit and heaps by one step, and set its stresses."""
    sliding = sliding_of(wheel, soil, motion)
    deepening, renewal = pit_rates(wheel, soil, sliding, patch.pit, max(arc.depth - patch.pit, 0.0))
    # The resistance is about `middle` times the load. Half of its work may lift the wheel, so no energy is made.
    rise = 0.5 * step * (patch.middle * max(patch.lean * motion.forward, 0.0) + 0.2 * soil.friction * sliding.aside)
    patch.pit = max((patch.pit + step * deepening) / (1.0 + step * renewal), patch.pit - rise)
    remember_sliding(patch, wheel, soil, sliding, arc.depth, step)
    return stresses_in_pit(patch, wheel, soil, arc, bed)


@kernel(forceinline=True)
def remember_sliding(patch: Record, wheel: Record, soil: Record, sliding: Sliding, depth: float, step: float) -> None:
    """Advance the heaps, and the recent shares of the motion that are spin and ploughing."""
    passed = step / sliding.per_lead
    patch.carry += passed / (passed + _CARRY_ARC * wheel.radius) * (sliding.spin * sliding.per_lead - patch.carry)
    renewed = passed / (passed + renewal_length(wheel, soil, depth))
    patch.plough += renewed * (math.sqrt(sliding.skid**2 + sliding.aside**2) * sliding.per_lead - patch.plough)
    patch.heap[0] += renewed * (depth * (sliding.skid * sliding.per_lead) ** soil.x[6] - patch.heap[0])
    patch.heap[1] += renewed * (depth * (sliding.aside * sliding.per_lead) ** soil.x[7] - patch.heap[1])


@kernel(forceinline=True)
def stresses_in_pit(patch: Record, wheel: Record, soil: Record, arc: Arc, bed: Bed) -> Law:
    depth, bend, grip = arc.depth, arc.bend, grouser_cover(wheel, soil)
    pressed = max(depth - patch.pit, 0.0)
    compression = pressed / depth
    looseness = bed.loose / (bed.loose + _THIN_LAYER * wheel.radius)

    # Grousers make the soil shear on itself, and at their ends too.
    share = soil.rim_friction + grip * (1.0 - soil.rim_friction)
    ends = wheel.grouser_height / wheel.width

    # Behind the axle the rim rests on soil that springs back, and on soil that it has dug and carried there.
    sprung = soil.rebound * compression * (1.0 - patch.plough**2)
    carried = soil.refill * share ** soil.x[10] * patch.carry ** soil.x[8] * (1.0 - compression)
    entry = entry_angle(depth, bend)
    exit = -entry_angle(min(depth, bend) * min(sprung + carried, 0.95), bend)
    patch.middle = 0.5 * (entry + exit)

    on_slope = max(1.0 - patch.slope / max(soil.friction, 1e-3), 0.0)
    chord = arc.radius * min(entry - exit, 2.0)
    ahead, beside = depth + patch.heap[0], depth + patch.heap[1]
    heap_force = passive_thrust(soil, ahead) - passive_thrust(soil, depth)
    # K grows with the thickness of the layer that shears, and so with the length of the contact.
    layer = soil.shear_length * arc.radius * entry * compression ** soil.x[11] + 1e-9
    preload = bed.preload * (1.0 - looseness)
    return Law(
        radius=arc.radius,
        depth=depth,
        bend=bend,
        entry=entry,
        peak=patch.middle,
        exit=exit,
        mirrored=True,
        modulus=soil.bearing
        * (soil.kc / wheel.width + soil.kphi)
        * math.sqrt(compression)
        * (1.0 - soil.weakening * looseness),
        exponent=soil.n,
        compression=compression,
        preload=preload,
        rebound=max(soil.rebound, _LEAST_REBOUND) * preload,
        cohesion=share
        * (1.0 + 2.0 * grip * ends)
        * soil.sheared_cohesion
        * compression
        * (1.0 - looseness)
        * soil.x[12],
        friction=share * (1.0 + soil.x[13] * grip * 0.64 * ends * math.atan2(1.0, ends)) * soil.friction * soil.x[15],
        shear_modulus=max(soil.shear_modulus, layer) ** (0.5 * soil.x[16]) * layer ** (1 - 0.5 * soil.x[16]),
        shear_radius=shear_radius(wheel, soil),
        side_strength=soil.side_wedge * on_slope * chord * passive_thrust(soil, beside),
        heap_force=soil.front_wedge * on_slope * (wheel.width + soil.x[14] * ahead) * heap_force,
    )


@kernel(forceinline=True)
def passive_thrust(soil: Record, height: float) -> float:
    """Rankine's, on each metre of a wall: ½ ρ g H² Kp + 2 c H √Kp."""
    return 0.5 * soil.unit_weight * (height * soil.passive) ** 2 + 2.0 * soil.sheared_cohesion * height * soil.passive


@kernel(forceinline=True)
def compaction(law: Law, soil: Record) -> tuple[float, float]:
    """The sinkage of fresh soil under the patch's pressure, and how far that pressure lowers this soil for good."""
    pressed = virgin_depth(law, law.depth)
    return pressed, (1.0 - soil.rebound) * max(pressed - law.preload, 0.0)
