"""A free body against the soil, and its motion over one step."""

import math

from grouser.dynamics.scene.model import MAX_PAIRS, NO_ENTITY, SceneData, SoilData
from grouser.dynamics.scene.soil_contacts import body_at, find_soil_contacts
from grouser.dynamics.soils import soil_at
from grouser.support.arrays import Floats, Record
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, combine, cross, dot, length, scale, store, vector
from grouser.world.terrain.obstacles import AWAKE, pose_pieces

STILL_SPEED, STILL_TIME = 1e-3, 0.25  # m/s and s: a group of bodies that is slower for so long falls asleep


@kernel
def add_pair(
    scene: SceneData,
    entities: tuple[int, int],
    parts: tuple[int, int],
    position: Vector,
    normal: Vector,
    depth: float,
    friction: float,
) -> Record:
    """Add a contact between two entities, and return it. If the table is full, its last contact is overwritten."""
    control = scene.control[0]
    control.pair_count = min(control.pair_count + 1, MAX_PAIRS)
    pair = scene.pairs[control.pair_count - 1]
    pair.entities[0], pair.entities[1] = entities
    pair.parts[0], pair.parts[1] = parts
    pair.depth, pair.friction, pair.rolling_arm = depth, max(friction, 0.01), 0.0
    pair.adhesion = pair.spin_drift = pair.drift[:] = 0.0
    store(pair.position, position)
    store(pair.normal, normal)
    return pair


@kernel
def set_mobility(scene: SceneData, index: int, mobility: int) -> None:
    bodies = scene.bodies
    bodies.states[index].mobility, bodies.states[index].still_time = mobility, 0.0
    for piece in range(bodies.spans[index, 0], bodies.spans[index, 1]):
        scene.obstacles.placed[piece].mobility = mobility


@kernel
def list_awake(scene: SceneData) -> None:
    control, bodies = scene.control[0], scene.bodies
    control.awake_count = 0
    for index in range(len(bodies.states)):
        if bodies.states[index].mobility == AWAKE and math.isfinite(bodies.poses[index, 0]):
            bodies.awake[control.awake_count] = index
            control.awake_count += 1


@kernel(forceinline=True)
def collide_with_soil(scene: SceneData, soil: SoilData, index: int) -> None:
    """A body slides on the soil, or with it if that is weaker."""
    body, probing, entities = scene.bodies.states[index], soil.probing, (NO_ENTITY, len(scene.rovers) + index)
    count = find_soil_contacts(body_at(scene.bodies, soil.beds, index), scene.surface, probing)
    for contact in probing.contacts[:count]:
        point, normal = vector(contact.position), vector(contact.normal)
        friction = soil_at(scene.soils, point[0], point[1]).friction
        friction = min(friction, body.friction or friction) + body.embedded * body.hold
        pair = add_pair(scene, entities, (-1, -1), point, normal, contact.depth, friction)
        pair.rolling_arm = max(body.rolling_arm, body.embedded * body.burial)


@kernel
def move_body(scene: SceneData, index: int, time: float) -> None:
    """Semi-implicit Euler from `time`, with the acceleration that has been solved."""
    control, bodies = scene.control[0], scene.bodies
    body, pose, step = bodies.states[index], bodies.poses[index], control.step
    for i in range(6):
        body.velocity[i] += step * body.acceleration[i]
    velocity, spin = vector(body.velocity), vector(body.velocity[3:])
    speed = length(velocity) + body.reach * length(spin)
    body.still_time = body.still_time + step if speed < STILL_SPEED else 0.0
    if body.proxy:
        return

    cursor = bodies.log.cursor[0]
    change = bodies.log.entries[cursor.count]
    cursor.count += not control.settling
    change.start, change.end, change.index = time, time + step, index
    for i in range(7):
        change.before[i] = pose[i]
    store(pose, combine(1.0, vector(pose), step, velocity))
    _turn(pose[3:], scale(step, spin))
    for i in range(7):
        change.after[i] = pose[i]
    first, last = bodies.spans[index, 0], bodies.spans[index, 1]
    pose_pieces(bodies.pieces[first:last], pose, scene.obstacles.placed[first:last])
    if body.embedded > 0.0:
        left = math.hypot(pose[0] - body.bed[0], pose[1] - body.bed[1]) / (1.5 * body.reach)
        body.embedded = max(min(body.embedded, 1.0 - left), 0.0)


@kernel
def _turn(quaternion: Floats, rotation: Vector) -> None:
    """Turn a quaternion in place, by a rotation vector in the body's own frame."""
    angle = length(rotation)
    w, v = quaternion[0], vector(quaternion[1:])
    cos, u = math.cos(angle / 2), scale(math.sin(angle / 2) / angle if angle > 0.0 else 0.0, rotation)
    w, v = w * cos - dot(v, u), add(combine(w, u, cos, v), cross(v, u))
    norm = math.sqrt(w * w + dot(v, v))
    quaternion[0] = w / norm
    store(quaternion[1:], scale(1.0 / norm, v))
