"""The Bekker-Wong stress integral over one contact patch of a rigid wheel.

With the angle θ measured forward from the patch's deepest point, a rim of radius r and width b gets

    load   W  = r b ∫ (σ cos θ + τ sin θ) dθ
    pull   DP = r b ∫ (τ cos θ − σ sin θ) dθ
    torque T  = r b r_s ∫ τ dθ                      (r_s is the radius at which the soil shears)

from the exit angle to the entry angle. σ = k zⁿ at depth z. τ is the strength c + σ tan φ times the share of it that
is mobilised. No slip ratio enters, so rest, skid and reverse need no special case:

- Each quadrature point holds the shear `travel` j of the soil under it, which the turning rim carries from the entry
  to the exit. In steady rolling it is Wong's j(θ). The soil there yields at 1 − exp(−j / K) of its strength (Janosi
  and Hanamoto 1961). Below that it is stiff and elastic, so a parked wheel holds and a stopped one is not thrown back.
- `lean` is +1 when the patch lies ahead of the axle, as in the textbook, and −1 in reverse. In between, the patch is
  a blend of the two mirror images. So compaction resistance opposes travel, and never pushes a wheel that stands.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.dynamics.settings import MAX_RIM_POINTS
from grouser.support.arrays import Floats, Record, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import clamp

#: What a patch remembers. `grip` is the mobilised share of the strength, forward and to the left.
PATCH = record_type(
    touching="?",
    radial=("f8", 3),
    lean="f8",
    side_lean="f8",  # from −1 to 1, as the wheel presses on the soil to its right or its left
    # For the soft contact: the ground's gradient, the recent shares of slip, and what they have done to the soil.
    slope="f8",
    carry="f8",
    plough="f8",
    pit="f8",  # the depth that has been dug from under the wheel
    heap=("f8", 2),  # the heights of the heaps that it pushes, ahead and beside
    # For a flexible wheel: the soil's depth, load and stiffness at the last step.
    sunk="f8",
    bearing="f8",
    stiffness="f8",
    middle="f8",  # the angle half way from entry to exit
    pressure=("f8", MAX_RIM_POINTS // 2),  # scratch: at the points ahead of the peak
    travel=("f8", MAX_RIM_POINTS),
    grip=("f8", (MAX_RIM_POINTS, 2)),
)

_FUSED = {"contract", "arcp"}  # lets the compiler fuse multiply-adds and share reciprocals
_ELASTIC_SHARE = 0.005  # of the radius: the give of soil before it yields. Assumed; steady forces do not depend on it.
_RELAXATION = 0.005  # s: the viscosity of that give, over its stiffness
_SPIN_LEAN = 0.2  # a wheel that spins on the spot leans the way it turns, as if this share of its rim speed were travel


class WheelMotion(NamedTuple):
    """A wheel's velocity in its patch's frame: m/s, and rad/s for rolling forward."""

    forward: float
    sideways: float
    upward: float
    spin: float


class Law(NamedTuple):
    """The stresses on one patch at one instant, as a contact model sets them."""

    radius: float  # of the arc that touches; more than the wheel's if that is flattened
    depth: float  # at θ = 0
    bend: float  # the depth at θ is depth − bend (1 − cos θ)
    entry: float
    peak: float  # where the front half of the quadrature points ends
    exit: float
    mirrored: bool  # whether σ behind the peak retraces σ ahead of it (Wong and Reece 1967)
    modulus: float
    exponent: float
    compression: float  # the share of each depth that compresses the soil
    preload: float  # soil in a rut responds as if it were this much deeper ...
    rebound: float  # ... once it is pressed well past this elastic depth
    cohesion: float
    friction: float  # tan φ
    shear_modulus: float  # K
    shear_radius: float
    least_bearing: float  # the share of the bearing force that is left however shear drags a skidding wheel down
    side_strength: float  # N, of the soil beside the wheel
    heap_forces: tuple[float, float]  # N, of the heaps that it pushes ahead and beside


class Reaction(NamedTuple):
    """What the ground does to a wheel, in the patch's frame. The torque resists forward spin.

    The dampings (N s/m) bound how fast each force falls as its velocity grows within one step, for `implicit`.
    """

    load: float
    pull: float
    side: float
    torque: float
    normal_damping: float
    slip_damping: float
    travel_damping: float


def rim_rule(points: int) -> Floats:
    """Gauss-Legendre positions and weights on [0, 1], for each half of a patch."""
    positions, weights = np.polynomial.legendre.leggauss(points // 2)
    return np.column_stack([(positions + 1) / 2, weights / 2])


@kernel
def entry_angle(depth: float, bend: float) -> float:
    return math.acos(max(1.0 - depth / bend, 0.0))


@kernel(forceinline=True)
def virgin_depth(law: Law, depth: float) -> float:
    """The depth at which undisturbed soil has the pressure that this patch has at `depth`."""
    depth = law.compression * max(depth, 0.0)
    return depth + law.preload * depth / (depth + law.rebound) if law.preload > 0.0 else depth


@kernel(forceinline=True)
def pressure(law: Law, depth: float) -> float:
    depth = virgin_depth(law, depth)
    return law.modulus * (depth if law.exponent == 1.0 else depth**law.exponent)


@kernel
def touch_down(patch: Record, other: Record) -> None:
    """Begin a contact. Its soil is as it is under the wheel's `other` patch, from which it may have split."""
    patch.touching, patch.lean, patch.pit = True, other.lean, other.pit
    patch.carry, patch.plough = other.carry, other.plough


@kernel
def lift_off(patch: Record) -> None:
    """Forget the soil that the wheel has left."""
    if patch.touching:
        patch.touching = False
        patch.lean = patch.carry = patch.plough = patch.pit = patch.heap[0] = patch.heap[1] = 0.0
        patch.side_lean = patch.sunk = patch.bearing = patch.stiffness = 0.0
        for point in range(MAX_RIM_POINTS):
            patch.travel[point] = patch.grip[point, 0] = patch.grip[point, 1] = 0.0


@kernel(fastmath=_FUSED)
def integrate_stresses(
    patch: Record, law: Law, wheel: Record, motion: WheelMotion, rule: Floats, step: float
) -> Reaction:
    """Advance a patch's shear by one step and sum its stresses."""
    give = min(_ELASTIC_SHARE * wheel.radius, law.shear_modulus)
    foresight = (step + _RELAXATION) / give  # grip gained by the end of the step, for each m/s
    drive = motion.forward + _SPIN_LEAN * wheel.radius * motion.spin
    patch.lean = clamp(patch.lean + step * drive / give, -1.0, 1.0)
    lean = clamp(patch.lean + foresight * drive, -1.0, 1.0)

    bearing = resistance = thrust = lift = shear = side = capacity = 0.0
    carried = (0.0, 0.0, 0.0)  # the travel and grip of the soil that arrives from the point before
    last_angle, last_sin = law.entry, _sin_cos(law.entry)[0]
    half, turned = len(rule), step * abs(motion.spin) * wheel.radius / law.radius
    for point in range(2 * half):
        behind = point >= half
        start, end = (law.peak, law.exit) if behind else (law.entry, law.peak)
        position, weight = rule[point - half * behind, 0], rule[point - half * behind, 1]
        angle = start + position * (end - start)
        sin, cos = _sin_cos(angle)
        if behind and law.mirrored:
            stress = patch.pressure[2 * half - 1 - point]
        else:
            stress = patch.pressure[point - half * behind] = pressure(law, law.depth - law.bend * (1.0 - cos))
        area = law.radius * wheel.width * weight * (start - end)
        normal = area * stress
        strength = area * law.cohesion + normal * law.friction

        # The rim's speed over the soil, averaged from the last point, makes steady j(θ) exact at every point.
        arc = last_angle - angle
        slide = law.shear_radius * motion.spin - motion.forward * (last_sin - sin) / arc - motion.upward * lean * sin
        renewal = turned / arc
        limit, carried = _shear(patch, point, carried, renewal, (step * slide, -step * motion.sideways), give, law)
        along, across = within(carried[1] + foresight * slide, carried[2] - foresight * motion.sideways, limit)

        bearing += normal * cos
        resistance += normal * sin
        thrust += strength * along * cos
        lift += strength * along * sin
        shear += strength * along
        side += strength * across
        capacity += strength
        last_angle, last_sin = angle, sin

    # The soil beside the wheel is mobilised as far as the soil under it is.
    side *= 1.0 + law.side_strength / max(capacity, 1e-30)
    capacity += law.side_strength
    patch.side_lean = clamp(patch.side_lean + step * motion.sideways / give, -1.0, 1.0)
    side -= law.heap_forces[1] * clamp(patch.side_lean + foresight * motion.sideways, -1.0, 1.0)
    resistance += law.heap_forces[0]
    patch.sunk, patch.bearing = law.depth, max(bearing + lean * lift, law.least_bearing * bearing)
    patch.stiffness = (law.exponent + 0.5) * bearing / (law.depth * max(law.compression, 1e-3))
    stiffness = patch.stiffness / (1.0 + patch.stiffness * wheel.compliance)
    damping = step * stiffness + math.sqrt(stiffness * wheel.mass_share)  # half of critical, assumed
    sliding = math.sqrt((law.shear_radius * motion.spin - motion.forward) ** 2 + motion.sideways**2)
    return Reaction(
        max(patch.bearing - damping * motion.upward, 0.0),
        thrust - lean * resistance,
        side,
        law.shear_radius * shear,
        damping,
        capacity * min(foresight, 1.0 / max(sliding, 1e-30))
        + law.heap_forces[1] * min(foresight, 1.0 / max(abs(motion.sideways), 1e-30)),
        abs(resistance) * min(foresight, 1.0 / max(abs(drive), 1e-30)),
    )


@kernel(forceinline=True, fastmath=_FUSED)
def _shear(
    patch: Record,
    point: int,
    carried: tuple[float, float, float],
    renewal: float,
    slid: tuple[float, float],
    give: float,
    law: Law,
) -> tuple[float, tuple[float, float, float]]:
    """Move one point's soil on by implicit upwind transport. Returns its yield limit, and its travel and grip."""
    kept = 1.0 / (1.0 + renewal)
    travel = kept * (patch.travel[point] + renewal * carried[0] + math.sqrt(slid[0] ** 2 + slid[1] ** 2))
    travel = min(travel, 20.0 * law.shear_modulus)
    limit = 1.0 - _decay(travel * (1.0 / law.shear_modulus))
    along, across = within(
        kept * (patch.grip[point, 0] + renewal * carried[1] + slid[0] / give),
        kept * (patch.grip[point, 1] + renewal * carried[2] + slid[1] / give),
        limit,
    )
    patch.travel[point], patch.grip[point, 0], patch.grip[point, 1] = travel, along, across
    return limit, (travel, along, across)


@kernel(forceinline=True, fastmath=_FUSED)
def within(x: float, y: float, limit: float) -> tuple[float, float]:
    """(x, y), shortened to `limit` if it is longer."""
    squared = x * x + y * y + 1e-300
    share = min(1.0, limit / squared * math.sqrt(squared))  # the division and the root overlap
    return share * x, share * y


@kernel(forceinline=True, fastmath=_FUSED)
def _decay(x: float) -> float:
    """exp(−x) for x ≥ 0, to 3e-4, without a call to the library."""
    root = 1 + x * (1 / 4 + x * (1 / 32 + x * (1 / 384 + x * (1 / 6144))))
    return 1.0 / (root * root) ** 2


@kernel(forceinline=True, fastmath=_FUSED)
def _sin_cos(angle: float) -> tuple[float, float]:
    """Taylor series, good to 4e-6 within ±π/2 and to 1e-12 within ±0.4, at a fraction of the library's cost."""
    a = angle * angle
    sin = angle * (1 - a * (1 / 6 - a * (1 / 120 - a * (1 / 5040 - a * (1 / 362880)))))
    return sin, 1 - a * (1 / 2 - a * (1 / 24 - a * (1 / 720 - a * (1 / 40320 - a * (1 / 3628800)))))
