"""Rigid contacts: a rover against obstacles, its body against ground that does not yield, and its arms against it.

The world has no bounds and any number of rocks, so none of it is in the MuJoCo model. The obstacles round the rover
are listed as it goes. One that comes near a part is copied into a stand-in mesh, and MuJoCo measures the distance.
They become MuJoCo contacts, which its solver resolves. A part that is some way from everything is not looked at
again until it has moved that far.

A contact begins a skin's depth before the solids meet. The solver lifts a sliding contact a little, and would otherwise
lose and find it again on alternate steps. Such a contact bears no force unless the gap is closing.
"""

import math
from typing import NamedTuple

from grouser.dynamics.model import OBSTACLE_GEOM
from grouser.dynamics.narrowphase import StandIns, load_solid
from grouser.dynamics.native import Multibody, mj_addContact, mj_contactForce, mj_geomDistance
from grouser.dynamics.self_collisions import SelfCollisions, joint_travel
from grouser.support.arrays import Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, combine, cross, length, rotate, scale, store, subtract, unit, vector
from grouser.world.terrain.obstacles import AWAKE, Obstacles, list_obstacles
from grouser.world.terrain.rut_window import RuttedSurface, lowering_at
from grouser.world.terrain.surface import surface_height

MAX_CONTACTS = 96
MAX_NEARBY = 4096
#: What a contact is with, where that is no object's index. Rover k of the scene is FIRST_ROVER − k.
ROCK, GROUND, PLUG_IN, FIRST_ROVER = -1, -2, -3, -4
OWN_BODY = -1000

#: A geom of the rover. `travel` bounds how far any of its points has moved; the checks fall due at values of it.
PART = record_type(
    geom="i8",
    wheel="i8",  # its index, or −1
    skin="f8",
    reach="f8",
    first_probe="i8",
    last_probe="i8",
    position=("f8", 3),
    rotation=("f8", 9),
    travel="f8",
    obstacles_due="f8",
    ground_due="f8",
    in_lattice="?",  # the soil yields to it, as a tool of `earthmoving`
)
PROBE = record_type(point=("f8", 3), due="f8")
#: `normal` points at the rover, and `force` acts on it.
CONTACT = record_type(
    part="i8",
    other="i8",
    position=("f8", 3),
    normal=("f8", 3),
    depth="f8",
    friction="f8",
    force=("f8", 3),
    nearby="i8",  # for a seeded rock, its index in `Collisions.nearby`; for OWN_BODY, the other part
    carried="?",  # the other is an object that rests on the rover
)
COLLIDER = record_type(
    reach="f8",  # of the whole rover
    rock_friction="f8",
    ground_friction="f8",
    listed_at=("f8", 2),
    nearby_count="i8",
    contact_count="i8",
    plug_in_count="i8",  # the first contacts of each step are a plug-in's
    skip_obstacles="?",
    soil_force="f8",  # the sum of the sizes of the soil's forces on the tools
)

_RELIST_DISTANCE = 0.5
_LONGEST_UNCHECKED = 0.25
_MOST_GROUND_CONTACTS = 8  # of one part
_OWN_FRICTION = 0.4  # between a rover's own parts; assumed


class Collisions(NamedTuple):
    settings: Records  # one COLLIDER
    parts: Records
    probes: Records
    nearby: Records  # OBSTACLE
    contacts: Records
    stand_in: StandIns
    contact: Records  # one MJ_CONTACT, with its solver settings filled in
    scratch: Floats  # six numbers for MuJoCo to write
    own: SelfCollisions


@kernel
def add_contact(
    collisions: Collisions, part: int, other: int, position: Vector, normal: Vector, depth: float, friction: float
) -> None:
    settings = collisions.settings[0]
    if settings.contact_count < MAX_CONTACTS:
        contact = collisions.contacts[settings.contact_count]
        contact.part, contact.other, contact.depth, contact.friction = part, other, depth, friction
        contact.carried = False
        store(contact.position, position)
        store(contact.normal, normal)
        settings.contact_count += 1


@kernel
def relist(collisions: Collisions) -> None:
    """Take up a change in the ground's objects at the next step."""
    collisions.settings[0].listed_at[:] = math.inf
    for part in collisions.parts:
        part.obstacles_due = 0.0


@kernel(forceinline=True)
def is_active(contact: Record) -> bool:
    return contact.depth >= 0.0 or length(vector(contact.force)) > 0.0


@kernel
def find_contacts(body: Multibody, collisions: Collisions, terrain: RuttedSurface, obstacles: Obstacles) -> None:
    settings, surface = collisions.settings[0], terrain.surface
    settings.contact_count = settings.plug_in_count
    x, y = body.qpos[0], body.qpos[1]
    if not max(abs(x - settings.listed_at[0]), abs(y - settings.listed_at[1])) < _RELIST_DISTANCE:
        half = settings.reach + _RELIST_DISTANCE + _LONGEST_UNCHECKED
        count = list_obstacles(surface, obstacles, (x - half, y - half, x + half, y + half), 0.0, collisions.nearby)
        settings.nearby_count = 0 if settings.skip_obstacles else min(count, MAX_NEARBY)
        settings.listed_at[0], settings.listed_at[1] = x, y
    for index in range(len(collisions.parts)):
        part = collisions.parts[index]
        _track(body, part)
        if part.travel >= part.obstacles_due:
            part.obstacles_due = part.travel + _collide_with_obstacles(body, collisions, obstacles.shapes, index)
        if part.travel >= part.ground_due and not part.in_lattice:
            part.ground_due = _collide_with_ground(collisions, terrain, index)
    travel = joint_travel(body, collisions.own.levers)
    for pair in collisions.own.pairs:
        pair.slack -= travel
        if pair.slack <= 0.0:
            pair.slack = _collide_own_parts(body, collisions, pair.parts[0], pair.parts[1])


@kernel
def _collide_own_parts(body: Multibody, collisions: Collisions, first: int, second: int) -> float:
    """Returns how far they are from a contact, or less."""
    other, part, ends = collisions.parts[first], collisions.parts[second], collisions.scratch
    gap = length(subtract(vector(other.position), vector(part.position))) - other.reach - part.reach
    if gap < 0.1 * part.reach:
        skins = other.skin + part.skin
        distance = mj_geomDistance(body.model, body.data, other.geom, part.geom, _LONGEST_UNCHECKED, ends.ctypes.data)
        gap, on_other = distance - skins, (ends[0], ends[1], ends[2])
        between, settings = subtract((ends[3], ends[4], ends[5]), on_other), collisions.settings[0]
        if gap < part.skin and length(between) > 1e-10 and settings.contact_count < MAX_CONTACTS:
            normal = scale(math.copysign(1.0, distance), unit(between))
            add_contact(collisions, second, OWN_BODY, on_other, normal, -gap, _OWN_FRICTION)
            collisions.contacts[settings.contact_count - 1].nearby = first
    return float(gap - part.skin)


@kernel(forceinline=True)
def _track(body: Multibody, part: Record) -> None:
    """Add this step's motion to a part's travel. A wheel's spin moves none of its outline."""
    moved = turned = 0.0
    for i in range(3):
        moved += (body.geom_xpos[part.geom, i] - part.position[i]) ** 2
        part.position[i] = body.geom_xpos[part.geom, i]
    for i in range(9):
        if part.wheel < 0 or i % 3 == 2:
            turned += (body.geom_xmat[part.geom, i] - part.rotation[i]) ** 2
        part.rotation[i] = body.geom_xmat[part.geom, i]
    part.travel += math.sqrt(moved) + part.reach * math.sqrt(turned)


@kernel
def _collide_with_obstacles(body: Multibody, collisions: Collisions, shapes: Floats, index: int) -> float:
    """Returns how far the part is from the nearest obstacle, or less."""
    settings, part, ends = collisions.settings[0], collisions.parts[index], collisions.scratch
    clearance = _LONGEST_UNCHECKED
    for number in range(settings.nearby_count):
        obstacle = collisions.nearby[number]
        gap = length(subtract(vector(obstacle.position), vector(part.position))) - obstacle.reach - part.reach
        if obstacle.mobility == AWAKE:  # `pairs` finds its contacts
            continue
        if gap < 0.1 * part.reach:
            load_solid(collisions.stand_in, OBSTACLE_GEOM, obstacle, shapes)
            farthest = _LONGEST_UNCHECKED + part.skin + obstacle.skin
            distance = mj_geomDistance(body.model, body.data, OBSTACLE_GEOM, part.geom, farthest, ends.ctypes.data)
            gap = distance - part.skin - obstacle.skin
            on_obstacle, on_part = (ends[0], ends[1], ends[2]), (ends[3], ends[4], ends[5])
            between = subtract(on_part, on_obstacle)
            if gap < part.skin and length(between) > 1e-10:
                normal = scale(math.copysign(1.0, distance), unit(between))
                friction = obstacle.friction or settings.rock_friction
                add_contact(collisions, index, obstacle.owner, on_obstacle, normal, -gap, friction)
                collisions.contacts[settings.contact_count - 1].nearby = number
        clearance = min(clearance, gap - part.skin)
    return clearance


@kernel
def _collide_with_ground(collisions: Collisions, terrain: RuttedSurface, index: int) -> float:
    """Returns the travel at which the part's next probe falls due."""
    settings, part = collisions.settings[0], collisions.parts[index]
    due, contacts = math.inf, 0
    for number in range(part.first_probe, part.last_probe):
        probe = collisions.probes[number]
        if part.travel >= probe.due:
            x, y, z = point = add(vector(part.position), rotate(part.rotation, vector(probe.point)))
            height = _height(terrain, x, y)
            # On slopes up to 60 degrees, the ground is no nearer than half the height above it.
            probe.due = part.travel + min(0.5 * (z - height), _LONGEST_UNCHECKED)
            if z < height and (contacts < _MOST_GROUND_CONTACTS or height - z > 0.02 * part.reach):
                east, north = _height(terrain, x + 0.01, y), _height(terrain, x, y + 0.01)
                normal = unit((height - east, height - north, 0.01))
                add_contact(
                    collisions, index, GROUND, point, normal, (height - z) * normal[2], settings.ground_friction
                )
                contacts += 1
        due = min(due, probe.due)
    return due


@kernel
def _height(terrain: RuttedSurface, x: float, y: float) -> float:
    return surface_height(terrain.surface, x, y, 0.0) - lowering_at(terrain.window, x, y)


@kernel(forceinline=True)
def tangents(normal: Vector) -> tuple[Vector, Vector]:
    first = unit(cross(normal, (0.0, 1.0, 0.0) if abs(normal[1]) < 0.7 else (1.0, 0.0, 0.0)))
    return first, cross(normal, first)


@kernel
def submit_contact(
    body: Multibody,
    blank: Records,
    geoms: tuple[int, int],
    position: Vector,
    normal: Vector,
    depth: float,
    friction: float,
) -> None:
    """Hand a contact to MuJoCo. The normal points from the first geom to the second."""
    native = blank[0]
    first, second = tangents(normal)
    for i in range(3):
        native.pos[i] = position[i]
        native.frame[i], native.frame[3 + i], native.frame[6 + i] = normal[i], first[i], second[i]
    native.dist = -depth
    native.friction[0] = native.friction[1] = friction
    native.geom[0] = native.geom1 = geoms[0]
    native.geom[1] = native.geom2 = geoms[1]
    mj_addContact(body.model, body.data, blank.ctypes.data)


@kernel
def solved_force(body: Multibody, index: int, normal: Vector, scratch: Floats) -> Vector:
    """The force of a submitted contact on its second geom, in the world."""
    mj_contactForce(body.model, body.data, index, scratch.ctypes.data)
    first, second = tangents(normal)
    return add(scale(scratch[0], normal), combine(scratch[1], first, scratch[2], second))


@kernel
def submit_contacts(body: Multibody, collisions: Collisions, geom_offset: int) -> None:
    """`body` may be a model of several entities, in which the rover's geoms come `geom_offset` later."""
    for contact in collisions.contacts[: collisions.settings[0].contact_count]:
        other = collisions.parts[contact.nearby].geom + geom_offset if contact.other == OWN_BODY else OBSTACLE_GEOM
        geoms = other, collisions.parts[contact.part].geom + geom_offset
        position, normal = vector(contact.position), vector(contact.normal)
        submit_contact(body, collisions.contact, geoms, position, normal, contact.depth, contact.friction)


@kernel
def collect_forces(body: Multibody, collisions: Collisions, first: int) -> None:
    """`first` is the index in `body` of the rover's first contact."""
    for index in range(collisions.settings[0].contact_count):
        contact = collisions.contacts[index]
        store(contact.force, solved_force(body, first + index, vector(contact.normal), collisions.scratch))
