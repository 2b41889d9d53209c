"""A free body against the soil, and its motion over one step."""

import math

from grouser.dynamics.scene.model import MAX_PAIRS, NO_ENTITY, SceneData
from grouser.dynamics.soils import soil_at
from grouser.support.arrays import Floats, Record
from grouser.support.jit import kernel
from grouser.support.vectors import (
    Vector,
    add,
    combine,
    cross,
    dot,
    length,
    rotate,
    rotation_matrix,
    scale,
    store,
    unit,
    vector,
)
from grouser.world.terrain.obstacles import AWAKE, CYLINDER, SPHERE, pose_pieces
from grouser.world.terrain.surface import Surface, surface_height

MARGIN = 1e-3  # m: a contact begins at this gap, and bears no force unless the gap is closing
STILL_SPEED, STILL_TIME = 1e-3, 0.25  # m/s and s: a group of bodies that is slower for so long falls asleep
_STEEPEST = 1.75  # the ground's slope under a body, for passing over points that are well above it
_RIM_POINTS = 8  # round each end of a cylinder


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
    """When there is no room, the last is overwritten."""
    control = scene.control[0]
    control.pair_count = min(control.pair_count + 1, MAX_PAIRS)
    pair = scene.pairs[control.pair_count - 1]
    pair.entities[0], pair.entities[1] = entities
    pair.parts[0], pair.parts[1] = parts
    pair.depth, pair.friction, pair.rolling_arm = depth, max(friction, 0.01), 0.0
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


@kernel
def _ground_normal(surface: Surface, x: float, y: float, height: float, spacing: float) -> Vector:
    east, north = surface_height(surface, x + spacing, y, 0.0), surface_height(surface, x, y + spacing, 0.0)
    return unit((height - east, height - north, spacing))


@kernel
def collide_with_soil(scene: SceneData, index: int) -> None:
    """A sphere and a cylinder are probed where they reach lowest, so that they roll smoothly."""
    bodies = scene.bodies
    body, pose, piece = bodies.states[index], bodies.poses[index], scene.obstacles.placed[bodies.spans[index, 0]]
    center, R = vector(pose), rotation_matrix((pose[3], pose[4], pose[5], pose[6]))
    height = surface_height(scene.surface, center[0], center[1], 0.0)
    if center[2] - height > 3 * body.reach:
        return
    radius, up = piece.size[0] + piece.skin, _ground_normal(scene.surface, center[0], center[1], height, 0.01)
    if piece.kind == SPHERE:
        _probe_soil(scene, index, combine(1.0, center, -radius, up))
    elif piece.kind == CYLINDER:
        axis = (R[2], R[5], R[8])
        down = combine(dot(up, axis), axis, -1.0, up)
        down = unit(down) if length(down) > 0.3 else (R[0], R[3], R[6])  # standing, it has points of its own
        for end in (-1.0, 1.0):
            middle = combine(1.0, center, end * (piece.size[1] + piece.skin), axis)
            for point in range(_RIM_POINTS):
                angle = 2 * math.pi * point / _RIM_POINTS
                rim = combine(radius * math.cos(angle), down, radius * math.sin(angle), cross(axis, down))
                _probe_soil(scene, index, add(middle, rim))
    for probe in range(body.probes[0], body.probes[1]):
        offset = rotate(R, vector(bodies.probes[probe]))
        if center[2] + offset[2] - height < _STEEPEST * math.hypot(offset[0], offset[1]) + MARGIN:
            _probe_soil(scene, index, add(center, offset))


@kernel
def _probe_soil(scene: SceneData, index: int, point: Vector) -> None:
    """The soil bears a body once it has sunk by its sinkage. It slides on the soil, or with it if that is weaker."""
    body, (x, y, z) = scene.bodies.states[index], point
    height = surface_height(scene.surface, x, y, 0.0)
    below = height - z - max(body.sinkage, body.embedded * body.burial)
    if below > -MARGIN:
        normal, friction = _ground_normal(scene.surface, x, y, height, 0.01), soil_at(scene.soils, x, y).friction
        friction = min(friction, body.friction or friction) + body.embedded * body.hold
        entities = NO_ENTITY, len(scene.rovers) + index
        pair = add_pair(scene, entities, (-1, -1), point, normal, below * normal[2], friction)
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
    """By a rotation vector in the body's own frame."""
    angle = length(rotation)
    w, v = quaternion[0], vector(quaternion[1:])
    cos, u = math.cos(angle / 2), scale(math.sin(angle / 2) / angle if angle > 0.0 else 0.0, rotation)
    w, v = w * cos - dot(v, u), add(combine(w, u, cos, v), cross(v, u))
    norm = math.sqrt(w * w + dot(v, v))
    quaternion[0] = w / norm
    store(quaternion[1:], scale(1.0 / norm, v))
