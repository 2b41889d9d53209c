"""The `soft` contact: Wong and Reece's stresses, in a pit that sliding digs and against heaps that it pushes up.

A wheel at sinkage z stands in a pit of depth E, and presses into the pit's floor by z − E. The equations and their
sources are in docs/validation/soil.md. The fitted constants are `world.soil.SoftConstants`, which each soil's record
carries.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from grouser.dynamics.flexing import Arc
from grouser.dynamics.patches import Bed
from grouser.dynamics.stress import Law, WheelMotion, entry_angle, virgin_depth
from grouser.support.arrays import Record
from grouser.support.jit import kernel
from grouser.support.vectors import clamp

# These round figures were chosen with the measured series in view, and are not refitted.
_USUAL = 0.1  # radii of pressing, and of grouser height, to which the constants of digging refer
_BOW_WAVE = 0.4  # of the pressing: the pit under a wheel that rolls without slip
_SKID_RENEWAL, _SIDE_RENEWAL = 0.5, 0.15  # how well sliding carries a wheel out of its pit, beside rolling
_PLOUGH_DEPTH = 0.4  # radii of pit, at which a sliding wheel ploughs in at half its first rate
_HEAP_CORNER = 0.7  # of the side heap's height, by which that widens the heap ahead
_ROUGH_RIM = 0.05  # the grouser cover at which a rim has gained half of the soil's own friction
# These are assumed.
_CARRY_ARC = 0.4  # radians of turn, in which the rim takes soil from the front of the patch to the back
_THROW = 0.1  # of the rim's sliding, which counts as travel toward building a heap
_SPILT = 0.2  # of the soil that slip digs, the share that spills to the sides
_CHURNED = 0.4  # the share of its grip that a wheel loses as it sinks from 1 to 1.5 radii
_LEAST_REBOUND = 0.02  # keeps the floor of a rut from being rigid
_THIN_LAYER = 0.05  # radii of loose soil, which have half the effect of a deep layer
_LOOSE_BEARING = 0.8  # the share of its bearing that deep loose soil keeps


class Sliding(NamedTuple):
    """A wheel's motion over the soil, as speeds."""

    rolling: float
    spin: float  # by which the rim outruns the hub; negative backward
    skid: float  # by which the hub outruns the rim; negative backward
    aside: float  # negative to the right
    travel: float  # the hub's
    lead: float  # the rim's or the hub's, whichever is the faster


@kernel(forceinline=True)
def sliding_of(wheel: Record, soil: Record, motion: WheelMotion) -> Sliding:
    rim, forward = abs(shear_radius(wheel, soil) * motion.spin), abs(motion.forward)
    rolling = min(rim, forward) if motion.spin * motion.forward > 0.0 else 0.0
    travel = math.sqrt(forward * forward + motion.sideways**2) + 1e-30
    skid = math.copysign(forward - rolling, motion.forward)
    return Sliding(rolling, math.copysign(rim - rolling, motion.spin), skid, motion.sideways, travel, max(rim, travel))


@kernel(forceinline=True)
def grouser_cover(wheel: Record, soil: Record) -> float:
    """The share of the rim that grousers turn into soil. Each holds a passive wedge h tan(45° + φ / 2) long."""
    wedges = wheel.grouser_count * wheel.grouser_height * soil.passive / (2 * math.pi * wheel.radius)
    return wedges / math.sqrt(1.0 + wedges * wedges)


@kernel(forceinline=True)
def roughness(cover: float) -> float:
    """From 0 for a smooth rim to 1. Even small grousers take it most of the way."""
    return cover / (cover + _ROUGH_RIM * (1.0 - cover))


@kernel(forceinline=True)
def shear_radius(wheel: Record, soil: Record) -> float:
    return wheel.radius + soil.grouser_reach * grouser_cover(wheel, soil) * wheel.grouser_height


@kernel(forceinline=True)
def firmness(wheel: Record, bed: Bed) -> tuple[float, float]:
    """How loose the soil is, from 0 to 1, and the preload that its loose layer leaves."""
    looseness = bed.loose / (bed.loose + _THIN_LAYER * wheel.radius)
    return looseness, bed.preload * (1.0 - looseness)


@kernel(forceinline=True)
def bow_wave(soil: Record, pressed: float, preload: float) -> float:
    """The pit of a wheel that rolls without slip, whose soil goes to the sides. A packed track gives none."""
    elastic = max(soil.rebound, _LEAST_REBOUND) * preload
    return _BOW_WAVE * max(pressed - preload * elastic / (pressed + elastic + 1e-30), 0.0)


@kernel(forceinline=True)
def pit_rates(
    wheel: Record, soil: Record, sliding: Sliding, bed: Bed, pit: float, pressed: float
) -> tuple[float, float]:
    """dE/dt = a − b E. Returns a, at which spin and ploughing deepen the pit, and b, at which travel leaves it."""
    radius, cover = wheel.radius, grouser_cover(wheel, soil)
    pressing, height = pressed / (_USUAL * radius), wheel.grouser_height / (_USUAL * radius)
    scoop = soil.digging * math.sqrt(pressing) + soil.grouser_digging * cover * height * pressing
    # Dug soil falls back into a deep pit, and a smooth rim has nothing with which to lift it up the wall.
    deepness = pit / (soil.backflow * radius)
    dug = scoop * abs(sliding.spin) / (1.0 + deepness * (1.0 + (1.0 - roughness(cover)) ** 2 * deepness**2))
    plough = (sliding.skid**2 + sliding.aside**2) / sliding.travel
    ploughed = soil.ploughing * pressing * plough / (1.0 + (pit / (_PLOUGH_DEPTH * radius)) ** 2)
    renewing = sliding.rolling + _SKID_RENEWAL * abs(sliding.skid) + _SIDE_RENEWAL * abs(sliding.aside)
    per_length = 1.0 / (soil.renewal * math.sqrt((pit + pressed) * radius))
    rolled = bow_wave(soil, pressed, firmness(wheel, bed)[1]) * sliding.travel
    return (radius * (dug + ploughed) + rolled) * per_length, renewing * per_length


@kernel(forceinline=True)
def soft_law(patch: Record, wheel: Record, soil: Record, arc: Arc, bed: Bed, motion: WheelMotion, step: float) -> Law:
    """Advance a patch's pit and heaps by one step, and set its stresses."""
    sliding = sliding_of(wheel, soil, motion)
    pit = min(patch.pit, arc.depth)  # a wheel that hangs above the floor is still in the pit
    deepening, renewal = pit_rates(wheel, soil, sliding, bed, pit, arc.depth - pit)
    # The resistance is about `middle` times the load. Half of its work may lift the wheel, so no energy is made.
    resisted = patch.middle * max(patch.lean * motion.forward, 0.0) + 0.2 * soil.friction * abs(sliding.aside)
    rise = 0.5 * step * resisted
    patch.pit = max((patch.pit + step * deepening) / (1.0 + step * renewal), patch.pit - rise)
    remember_sliding(patch, wheel, sliding, arc.depth, step)
    return stresses_in_pit(patch, wheel, soil, arc, bed)


@kernel(forceinline=True)
def remember_sliding(patch: Record, wheel: Record, sliding: Sliding, depth: float, step: float) -> None:
    """Advance the heaps, which build up over a radius of travel, and the recent shares of spin and of ploughing."""
    passed, moved, per_travel = step * sliding.lead, step * sliding.travel, 1.0 / sliding.travel
    spun, carried = step * abs(sliding.spin), _CARRY_ARC * wheel.radius
    patch.carry = (spun + carried * patch.carry) / (passed + carried)
    ploughed = step * math.sqrt(sliding.skid**2 + sliding.aside**2)
    patch.plough = (ploughed + wheel.radius * patch.plough) / (passed + wheel.radius)
    renewed = moved / (moved + wheel.radius)
    # A skid pushes a heap ahead. Spin throws one behind, as high as the pit is deep, which a wheel meets as it backs.
    heaped = step * (depth * sliding.skid - _THROW * patch.pit * sliding.spin)
    patch.heap[0] = (heaped + wheel.radius * patch.heap[0]) / (moved + _THROW * spun + wheel.radius)
    beside = math.copysign(depth * math.sqrt(abs(sliding.aside) * per_travel), sliding.aside)
    patch.heap[1] += renewed * (beside - patch.heap[1])


@kernel(forceinline=True)
def stresses_in_pit(patch: Record, wheel: Record, soil: Record, arc: Arc, bed: Bed) -> Law:
    """The pressure is spread along the pit's wall, and bears as much as firm soil would at the depth z − E."""
    depth, bend, cover = arc.depth, arc.bend, grouser_cover(wheel, soil)
    compression = max(1.0 - patch.pit / depth, 0.0)
    looseness, preload = firmness(wheel, bed)
    modulus = soil.bearing * (soil.kc / wheel.width + soil.kphi) * (1.0 - (1.0 - _LOOSE_BEARING) * looseness)

    # Grousers make the soil shear on itself, and at their ends too. The gain at the ends is Bekker's.
    share = soil.shear_strength * (soil.rim_friction + roughness(cover) * (1.0 - soil.rim_friction))
    # Past its axle, a wheel that hardly advances only churns the loose soil that falls in on it.
    buried_share = clamp(2.0 * (depth / wheel.radius - 1.0), 0.0, 1.0)
    share *= 1.0 - _CHURNED * buried_share * clamp(10.0 * (patch.carry - 0.9), 0.0, 1.0)
    ends = wheel.grouser_height / wheel.width

    # The layer that shears lies under the weight of the soil beside the wheel, which gives it strength of its own.
    buried = compression * depth + cover * wheel.grouser_height * min(20.0 * compression, 1.0)
    confined = soil.overburden * soil.unit_weight * buried * soil.passive**2 * soil.friction
    cohesion = soil.sheared_cohesion * compression * (1.0 - looseness) + confined

    # Behind the axle the rim rests on soil that springs back, and on soil that it has dug and carried there.
    sprung = soil.rebound * compression * (1.0 - patch.plough**2)
    carried = soil.refill * (patch.carry * (1.0 - compression)) ** 3
    entry = entry_angle(depth, bend)
    exit = -entry_angle(min(depth, bend) * min(sprung + carried, 0.95), bend)
    patch.middle = 0.5 * (entry + exit)

    on_slope = max(1.0 - patch.slope / max(soil.friction, 1e-3), 0.0)
    side, wall = on_slope * arc.radius * min(entry - exit, 2.0), passive_thrust(soil, depth)
    front = on_slope * (wheel.width + _HEAP_CORNER * abs(patch.heap[1]))
    # K grows with the thickness of the layer that shears, and so with the length of the contact.
    layer = soil.shear_length * arc.radius * entry
    return Law(
        radius=arc.radius,
        depth=depth,
        bend=bend,
        entry=entry,
        peak=patch.middle,
        exit=exit,
        mirrored=True,
        modulus=modulus * math.sqrt(compression),
        exponent=soil.n,
        compression=compression,
        preload=preload,
        rebound=max(soil.rebound, _LEAST_REBOUND) * preload,
        cohesion=share * (1.0 + 2.0 * cover * ends) * cohesion,
        friction=share * (1.0 + cover * wheel.end_friction) * soil.friction,
        shear_modulus=math.sqrt(max(soil.shear_modulus, layer) * layer),
        shear_radius=shear_radius(wheel, soil),
        least_bearing=1.0,
        side_strength=soil.side_wedge * side * wall,
        heap_forces=(
            soil.front_heap * front * (passive_thrust(soil, depth + abs(patch.heap[0])) - wall),
            soil.side_heap * side * (passive_thrust(soil, depth + abs(patch.heap[1])) - wall),
        ),
    )


def end_friction(grouser_height: Any, width: Any) -> Any:
    """Bekker's gain in friction at the ends of grousers, 0.64 (h / b) arccot(h / b). It takes arrays too."""
    return 0.64 * grouser_height / width * np.arctan2(width, grouser_height)


@kernel(forceinline=True)
def passive_thrust(soil: Record, height: float) -> float:
    """Rankine's, on each metre of a wall: ½ ρ g H² Kp + 2 c H √Kp."""
    return 0.5 * soil.unit_weight * (height * soil.passive) ** 2 + 2.0 * soil.sheared_cohesion * height * soil.passive


@kernel(forceinline=True)
def compaction(law: Law, soil: Record) -> tuple[float, float]:
    """The sinkage of fresh soil under the patch's pressure, and how far that pressure lowers this soil for good."""
    pressed = virgin_depth(law, law.depth)
    return pressed, (1.0 - soil.rebound) * max(pressed - law.preload, 0.0)


@kernel(forceinline=True)
def spilt_share(law: Law, soil: Record) -> float:
    """Of the soil that a wheel moves along its track, the share that goes to the sides instead."""
    pressed = law.compression * law.depth
    rolled = min(bow_wave(soil, pressed, law.preload) / (law.depth - pressed + 1e-30), 1.0)
    return rolled + _SPILT * (1.0 - rolled)
