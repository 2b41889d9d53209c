"""Finds the contacts that join entities: rover with rover, rover with body, and body with anything.

A body that is asleep is an obstacle like any rock, and costs as little. A contact wakes it.
"""

import math

from grouser.dynamics.collisions import find_contacts, relist
from grouser.dynamics.loop import StepData
from grouser.dynamics.narrowphase import corner_contact, measure
from grouser.dynamics.scene.bodies import add_pair, collide_with_soil, list_awake, set_mobility
from grouser.dynamics.scene.holding import add_latches, latch_docks
from grouser.dynamics.scene.model import MARGIN, NO_ENTITY, SceneData, SoilData
from grouser.support.arrays import Floats, Record
from grouser.support.jit import kernel, load_tuple
from grouser.support.vectors import length, store, subtract, vector
from grouser.world.terrain.obstacles import ASLEEP, AWAKE, FIXED, SPHERE, list_obstacles

_CLINGING_ARM = 0.2  # of an object's reach: the lever with which a floor that clings resists its rolling; assumed


@kernel(forceinline=True)
def find_pairs(scene: SceneData, soil: SoilData, like: StepData) -> None:
    """Find each rover's own contacts too. The search starts again whenever it has woken a body."""
    control = scene.control[0]
    while True:
        control.pair_count, woken = 0, False
        for first in range(len(scene.rovers)):
            rover = load_tuple(scene.rovers[first], like)
            if len(rover.grips.states):
                woken |= latch_docks(scene, rover)
            find_contacts(rover.body, rover.collisions, rover.terrain, scene.obstacles)
            for contact in rover.collisions.contacts[: rover.collisions.settings[0].contact_count]:
                if contact.other >= 0 and scene.bodies.states[contact.other].mobility == ASLEEP:
                    set_mobility(scene, contact.other, AWAKE)
                    woken = True
            for second in range(first):
                other = load_tuple(scene.rovers[second], like)
                reach = rover.collisions.settings[0].reach + other.collisions.settings[0].reach
                if length(subtract(vector(rover.body.qpos), vector(other.body.qpos))) < reach:
                    _collide_rovers(scene, like, second, first)
        for index in scene.bodies.awake[: control.awake_count]:
            if not scene.bodies.states[index].proxy:
                collide_with_soil(scene, soil, index)
            woken |= _collide_body(scene, like, index)
        if not woken:
            break
        relist_all(scene, like)
    for first in range(len(scene.rovers)):
        rover = load_tuple(scene.rovers[first], like)
        if len(rover.grips.states):
            add_latches(scene, rover, first)


@kernel
def relist_all(scene: SceneData, like: StepData) -> None:
    """Take up a change in which bodies are awake."""
    list_awake(scene)
    for index in range(len(scene.rovers)):
        relist(load_tuple(scene.rovers[index], like).collisions)


@kernel(forceinline=True)
def _posed_part(rover: StepData, index: int) -> Record:
    solid, part = rover.solids[index], rover.collisions.parts[index]
    store(solid.position, vector(part.position))
    for i in range(9):
        solid.matrix[i] = part.rotation[i]
    return solid


@kernel
def _collide_rovers(scene: SceneData, like: StepData, first: int, second: int) -> None:
    ours, theirs = load_tuple(scene.rovers[first], like), load_tuple(scene.rovers[second], like)
    for part in range(len(theirs.solids)):
        solid = _posed_part(theirs, part)
        if (
            length(subtract(vector(solid.position), vector(ours.body.qpos)))
            < solid.reach + ours.collisions.settings[0].reach
        ):
            _collide_with_rover(
                scene, like, first, second, part, solid, theirs.shapes, part >= len(theirs.wheels.states)
            )


@kernel
def _collide_with_rover(
    scene: SceneData, like: StepData, index: int, entity: int, part: int, solid: Record, shapes: Floats, flat: bool
) -> None:
    """One solid of another entity against all of a rover's parts."""
    rover = load_tuple(scene.rovers[index], like)
    for own in range(len(rover.solids)):
        reach = rover.solids[own].reach + solid.reach + MARGIN
        if length(subtract(vector(rover.collisions.parts[own].position), vector(solid.position))) < reach:
            faces = flat and own >= len(rover.wheels.states)
            first = scene.control[0].pair_count
            _collide(scene, (index, entity), (own, part), _posed_part(rover, own), rover.shapes, solid, shapes, faces)
            for pair in scene.pairs[first : scene.control[0].pair_count]:
                pair.adhesion = 0.25 * rover.grips.adhesions[own]  # a face that lies flat has four contacts
                if pair.adhesion > 0.0 and scene.control[0].pair_count < first + 3:  # it would roll on so few
                    pair.rolling_arm = _CLINGING_ARM * solid.reach


@kernel
def _collide_body(scene: SceneData, like: StepData, index: int) -> bool:
    """Against the rovers and the obstacles. Returns whether it has woken another."""
    bodies, shapes, entity, woken = scene.bodies, scene.obstacles.shapes, len(scene.rovers) + index, False
    body, (x, y, _) = bodies.states[index], vector(bodies.poses[index])
    pieces = scene.obstacles.placed[bodies.spans[index, 0] : bodies.spans[index, 1]]
    for number in range(len(scene.rovers)):
        rover = load_tuple(scene.rovers[number], like)
        if (
            length(subtract(vector(rover.body.qpos), vector(bodies.poses[index])))
            < rover.collisions.settings[0].reach + body.reach
        ):
            for piece in pieces:
                _collide_with_rover(scene, like, number, entity, -1, piece, shapes, True)
    area = x - body.reach, y - body.reach, x + body.reach, y + body.reach
    count = list_obstacles(scene.surface, scene.obstacles, area, math.inf if body.proxy else 0.0, scene.nearby)
    for obstacle in scene.nearby[:count]:
        if (obstacle.mobility == AWAKE and obstacle.owner >= index) or (obstacle.mobility == FIXED and body.proxy):
            continue
        if obstacle.mobility == FIXED and obstacle.owner < 0 and body.embedded > 0.5:
            continue  # seeded rocks may lie partly inside each other
        other = NO_ENTITY if obstacle.mobility == FIXED else len(scene.rovers) + obstacle.owner
        for piece in pieces:
            if (
                _collide(scene, (other, entity), (-1, -1), obstacle, shapes, piece, shapes, True)
                and obstacle.mobility == ASLEEP
            ):
                set_mobility(scene, obstacle.owner, AWAKE)
                woken = True
    return woken


@kernel
def _collide(
    scene: SceneData,
    entities: tuple[int, int],
    parts: tuple[int, int],
    first: Record,
    first_shapes: Floats,
    second: Record,
    second_shapes: Floats,
    faces: bool,
) -> bool:
    """Add the contacts of two solids, and say whether there are any. `faces` looks for up to four more than one."""
    gap, point, normal = measure(scene.narrowphase, first, first_shapes, second, second_shapes, MARGIN)
    if gap >= MARGIN:
        return False
    given = min(first.friction or math.inf, second.friction or math.inf)
    friction, start = given if given < math.inf else scene.control[0].rock_friction, scene.control[0].pair_count
    size, deepest = min(first.reach, second.reach), math.inf
    for corner in range(4 if faces and first.kind != SPHERE and second.kind != SPHERE else 0):
        distance, place = corner_contact(scene.narrowphase, point, normal, gap, size, corner)
        corner_gap, new = max(distance - first.skin - second.skin, gap), True
        for pair in scene.pairs[start : scene.control[0].pair_count]:
            new &= length(subtract(vector(pair.position), place)) > 0.02 * size
        if new and corner_gap < MARGIN:
            add_pair(scene, entities, parts, place, normal, -corner_gap, friction)
            deepest = min(deepest, corner_gap)
    if deepest > gap + 0.1 * MARGIN:
        add_pair(scene, entities, parts, point, normal, -gap, friction)
    return True
