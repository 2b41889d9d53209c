"""One wheel against the ground: finds its patches, and has its contact model put forces on them.

Nothing here knows of the multibody, so the single-wheel rig runs the same code as a rover.
"""

import math
from typing import NamedTuple

from grouser.dynamics.flexing import touching_arc
from grouser.dynamics.implicit import MAX_CHAIN
from grouser.dynamics.laws import point_reaction, textbook_law
from grouser.dynamics.patches import (
    Feel,
    PatchGeometry,
    Rim,
    bed_under,
    deepest_places,
    ground_height,
    level_depth,
    patch_geometry,
    place_of,
)
from grouser.dynamics.soft import compaction, soft_law, spilt_share
from grouser.dynamics.soils import soil_under_wheel
from grouser.dynamics.stress import Reaction, WheelMotion, integrate_stresses, lift_off, touch_down
from grouser.dynamics.tracks import TRACK_FIELDS, Imprint, leave_soil, note_sliding, work_soil
from grouser.support.arrays import Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, clamp, combine, cross, dot, scale, store, subtract, unit, vector
from grouser.world.terrain.rut_window import RuttedSurface

SOFT, BEKKER, POINT, RIGID, PLUGGED = range(5)
CONTACT_MODELS = {"soft": SOFT, "bekker": BEKKER, "point": POINT, "rigid": RIGID, "plugged": PLUGGED}
PATCHES = 2  # of each wheel
_RESCAN, _DUG_IN = 0.05, 0.1  # of the radius
_CUTTING = 0.03  # radii of pit, at which a wheel cuts through half of the relief of moved soil; assumed
STILL_SPEED = 1e-4  # m/s: below this, slip fades to zero

WHEEL = record_type(
    radius="f8",
    width="f8",
    grouser_height="f8",
    grouser_count="i8",
    end_friction="f8",
    compliance="f8",  # m/N, radial; 0 if it is rigid
    mass_share="f8",
    weight_share="f8",
    geom="i8",
    drive="i8",  # the index of its motor, or −1
    chain=("i8", MAX_CHAIN),
    chain_length="i8",
    # Where its hub and axle were when its rim was last scanned, and the places found.
    scanned_hub=("f8", 3),
    scanned_axle=("f8", 3),
    places=("i8", PATCHES),
    # The ground's lowering under it at the last step, and at the one before.
    lowering="f8",
    lowering_before="f8",
    **TRACK_FIELDS,
    # Read-outs.
    speed="f8",  # of the hub over the ground, in the wheel's plane
    slip="f8",
    sinkage="f8",  # below the undisturbed surface
    load="f8",
)
#: Where the ground bears on a wheel, and how. `force` acts at `point`, with `torque` besides.
WRENCH = record_type(
    depth="f8",  # zero or less if it does not touch
    tilt="f8",
    point=("f8", 3),
    normal=("f8", 3),
    along=("f8", 3),
    axle=("f8", 3),
    hub=("f8", 3),
    motion=("f8", 4),
    force=("f8", 3),
    torque=("f8", 3),
    damping=("f8", 3),  # normal, slip, travel
)


class Wheels(NamedTuple):
    model: int
    rule: Floats
    soils: Records
    states: Records  # WHEEL
    patches: Records  # PATCH, [wheel, PATCHES]
    wrenches: Records  # WRENCH, [wheel, PATCHES]
    blend: Records  # scratch: one SOIL_AREA


@kernel
def compute_wheel_contact(
    wheels: Wheels,
    index: int,
    terrain: RuttedSurface,
    rim: Rim,
    velocity: Vector,
    rotation: Vector,
    step: float,
    ruts: bool,
) -> None:
    """Fill one wheel's wrenches and read-outs, from its hub's `velocity` and its angular velocity `rotation`."""
    wheel = wheels.states[index]
    rim = Rim(rim.hub, rim.axle, rim.forward, rim.down, rim.radius, rim.width, _feel(wheels.patches, index, wheel))
    soil = soil_under_wheel(wheels.soils, wheels.blend, rim.hub[0], rim.hub[1], wheel.radius, wheel.width)
    spin = dot(rotation, rim.axle)
    wheel.turned += step * spin
    wheel.sinkage = 0.0
    wheel.speed = math.copysign(
        math.sqrt(dot(velocity, rim.forward) ** 2 + dot(velocity, rim.down) ** 2), dot(velocity, rim.forward)
    )
    places = (0, -1) if wheels.model == POINT else _places(wheels.patches, index, wheel, terrain, rim)
    slot, touching = 0, False
    for rank in range(PATCHES):
        depth = offset = 0.0
        slot = 1 - slot
        if places[rank] >= 0:
            geometry = _ray(terrain, rim) if wheels.model == POINT else patch_geometry(terrain, rim, places[rank])
            if rank == 0:
                slot = _nearest_slot(wheels.patches, index, geometry.radial)
            depth, offset = level_depth(geometry, rim.width, soil.n + 0.5)
        patch, wrench = wheels.patches[index, slot], wheels.wrenches[index, slot]
        wrench.depth = depth
        if depth <= 1e-12:
            wrench.depth = 0.0
            lift_off(patch)
            continue

        if not patch.touching:
            touch_down(patch, wheels.patches[index, 1 - slot])
        store(patch.radial, geometry.radial)
        motion = _place_wrench(wrench, rim, geometry, offset, velocity, rotation)
        point = vector(wrench.point)
        bed, touching = bed_under(terrain.window, rim.feel.owner, point), True
        if wheels.model <= BEKKER:
            arc = touching_arc(patch, wheel, depth, geometry.curvature)
            if wheels.model == SOFT:
                patch.slope = _steepness(geometry.normal)
                law = soft_law(patch, wheel, soil, arc, bed, motion, step)
            else:
                law = textbook_law(wheel, soil, arc)
            set_reaction(wrench, integrate_stresses(patch, law, wheel, motion, wheels.rule, step))
            if ruts and rank == 0 and wheels.model == SOFT and note_sliding(terrain, wheel, rim, law, motion, step):
                pressed, lowered = compaction(law, soil)
                rise = max(depth - patch.pit - lowered, 0.0)
                imprint = Imprint(point, rise, patch.pit, lowered, pressed, spilt_share(law, soil), patch.lean)
                work_soil(terrain, wheel, soil, rim, imprint)
            depth = arc.depth
        elif wheels.model == POINT:
            set_reaction(wrench, point_reaction(patch, wheel, soil, depth, motion, step))
        if rank == 0:
            wheel.speed, wheel.sinkage = motion.forward, max(depth + bed.lowering, 0.0)
            wheel.lowering = bed.lowering
    if wheel.in_soil and not touching:
        leave_soil(terrain.window, wheel, rim.feel.owner)
    wheel.slip = slip_ratio(wheel.radius * spin, wheel.speed)


@kernel
def slip_ratio(rim_speed: float, speed: float) -> float:
    """(r ω − V) / max(|r ω|, |V|), counted in the direction of travel: 1 is spinning and −1 locked, in reverse too.

    A wheel that is driven one way while it slides the other is spinning.
    """
    opposed = rim_speed * speed < -0.1 * speed * speed
    leading = rim_speed if abs(rim_speed) > abs(speed) or opposed else speed
    return clamp((rim_speed - speed) / math.copysign(max(abs(leading), STILL_SPEED), leading), -1.0, 1.0)


@kernel(forceinline=True)
def _feel(patches: Records, index: int, wheel: Record) -> Feel:
    """A wheel that has dug in cuts through other wheels' heaps and hollows more than it rides over them.

    The share of their relief that it does not feel as a slope goes into the depth of its pit, so its floor stays level.
    """
    absorbed = max(patches[index, 0].pit, patches[index, 1].pit)
    absorbed /= absorbed + _CUTTING * wheel.radius
    for slot in range(PATCHES):
        patch = patches[index, slot]
        if patch.touching:
            patch.pit = max(patch.pit - absorbed * (wheel.lowering - wheel.lowering_before), 0.0)
    wheel.lowering_before = wheel.lowering
    return Feel(index + 1, 1.0 - absorbed, absorbed * wheel.lowering)


@kernel(forceinline=True)
def _steepness(normal: Vector) -> float:
    return math.sqrt(normal[0] ** 2 + normal[1] ** 2) / max(normal[2], 1e-3)


@kernel(forceinline=True)
def _places(patches: Records, index: int, wheel: Record, terrain: RuttedSurface, rim: Rim) -> tuple[int, int]:
    """The scan finds places well before they touch, so it holds until the rim has moved a little way.

    A wheel that has dug in has one patch, which spans its whole pit.
    """
    deepest = patches[index, int(patches[index, 1].pit > patches[index, 0].pit)]
    if deepest.pit > _DUG_IN * rim.radius:
        wheel.scanned_hub[0] = math.inf
        return place_of(rim, vector(deepest.radial)), -1
    moved, turned = subtract(rim.hub, vector(wheel.scanned_hub)), subtract(rim.axle, vector(wheel.scanned_axle))
    if dot(moved, moved) / rim.radius**2 + dot(turned, turned) > _RESCAN**2:
        wheel.places[0], wheel.places[1] = deepest_places(terrain, rim)
        store(wheel.scanned_hub, rim.hub)
        store(wheel.scanned_axle, rim.axle)
    return wheel.places[0], wheel.places[1]


@kernel(forceinline=True)
def _nearest_slot(patches: Records, index: int, radial: Vector) -> int:
    """The patch whose shear history a new contact continues."""
    first, second = patches[index, 0], patches[index, 1]
    if first.touching and second.touching:
        return 0 if dot(vector(first.radial), radial) >= dot(vector(second.radial), radial) else 1
    return 1 if second.touching else 0


@kernel
def _ray(terrain: RuttedSurface, rim: Rim) -> PatchGeometry:
    """The point contact's patch: where a vertical ray from the hub meets the ground."""
    x, y, z = rim.hub
    reach = 0.25 * rim.radius
    east = ground_height(terrain, rim.feel, x + reach, y) - ground_height(terrain, rim.feel, x - reach, y)
    north = ground_height(terrain, rim.feel, x, y + reach) - ground_height(terrain, rim.feel, x, y - reach)
    normal = unit((-east, -north, 2 * reach))
    along = cross(rim.axle, normal)
    upright = dot(along, along) > 0.04
    along = unit(along) if upright else rim.forward
    # The ray's length, taken along the normal, so that the rim stands on a slope and not in it.
    depth = rim.radius - (z - ground_height(terrain, rim.feel, x, y)) * normal[2]
    return PatchGeometry(cross(rim.axle, along), along, normal, depth if upright else -1.0, 0.0, 1.0)


@kernel(forceinline=True)
def _place_wrench(
    wrench: Record, rim: Rim, geometry: PatchGeometry, offset: float, velocity: Vector, rotation: Vector
) -> WheelMotion:
    """Place a wrench, `offset` along the axle from the wheel's middle plane, and find the wheel's motion there."""
    hub = combine(1.0, rim.hub, offset, rim.axle)
    point = combine(1.0, hub, rim.radius, geometry.radial)
    point_velocity = add(velocity, cross(rotation, subtract(point, rim.hub)))
    spin = dot(rotation, rim.axle)
    motion = WheelMotion(
        dot(point_velocity, geometry.along) + rim.radius * spin,
        dot(point_velocity, cross(geometry.normal, geometry.along)),
        dot(point_velocity, geometry.normal),
        spin,
    )
    store(wrench.hub, hub)
    store(wrench.point, point)
    store(wrench.axle, rim.axle)
    store(wrench.normal, geometry.normal)
    store(wrench.along, geometry.along)
    wrench.tilt = geometry.tilt
    wrench.motion[0], wrench.motion[1], wrench.motion[2], wrench.motion[3] = motion
    return motion


@kernel
def set_reaction(wrench: Record, reaction: Reaction) -> None:
    """Turn a reaction into a force at the wrench's point, and the torque about the axle that this leaves over."""
    normal, along, axle = vector(wrench.normal), vector(wrench.along), vector(wrench.axle)
    force = add(combine(reaction.load, normal, reaction.pull, along), scale(reaction.side, cross(normal, along)))
    moment = dot(cross(subtract(vector(wrench.point), vector(wrench.hub)), force), axle)
    store(wrench.force, force)
    store(wrench.torque, scale(-reaction.torque - moment, axle))
    store(wrench.damping, (reaction.normal_damping, reaction.slip_damping, reaction.travel_damping))
