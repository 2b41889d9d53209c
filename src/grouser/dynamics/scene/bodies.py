"""A free body against the soil, and its motion over one step."""

import math

from grouser.dynamics.scene.model import BED_NODES, MAX_PAIRS, NO_ENTITY, SECTORS, SceneData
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
    subtract,
    unit,
    vector,
)
from grouser.world.terrain.obstacles import AWAKE, CYLINDER, SPHERE, pose_pieces
from grouser.world.terrain.surface import Surface, surface_height

MARGIN = 1e-3  # m: a contact begins at this gap, and bears no force unless the gap is closing
STILL_SPEED, STILL_TIME = 1e-3, 0.25  # m/s and s: a group of bodies that is slower for so long falls asleep
_STEEPEST = 1.75  # the ground's slope under a body, for passing over points that are well above it
_RIM_POINTS = 8  # round each end of a cylinder
_LYING = 0.7  # the most upward part of a cylinder's axis, at which its side meets a bed's nodes
_OUTWARD = 1e-3  # of a point's distance from under the centre: it counts as so much deeper, which widens the support
_ROUGHEST = 0.5  # the most by which the ground under a body rises above its tangent plane, for each metre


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
    bed = bodies.beds.states[index]
    if center[2] - height - bed.tallest > 3 * body.reach:
        return
    radius, up = piece.size[0] + piece.skin, _ground_normal(scene.surface, center[0], center[1], height, 0.01)
    if piece.kind == SPHERE:
        _probe_soil(scene, index, combine(1.0, center, -radius, up), 0.0)
    elif piece.kind == CYLINDER:
        axis = (R[2], R[5], R[8])
        down = combine(dot(up, axis), axis, -1.0, up)
        down = unit(down) if length(down) > 0.3 else (R[0], R[3], R[6])  # standing, it has points of its own
        for end in (-1.0, 1.0):
            middle = combine(1.0, center, end * (piece.size[1] + piece.skin), axis)
            for point in range(_RIM_POINTS):
                angle = 2 * math.pi * point / _RIM_POINTS
                rim = combine(radius * math.cos(angle), down, radius * math.sin(angle), cross(axis, down))
                _probe_soil(scene, index, add(middle, rim), 0.0)
    for probe in range(body.probes[0], body.probes[1]):
        offset = rotate(R, vector(bodies.probes[probe]))
        if center[2] + offset[2] - height - bed.tallest < _STEEPEST * math.hypot(offset[0], offset[1]) + MARGIN:
            _probe_soil(scene, index, add(center, offset), 0.0)
    if bed.moved:
        _collide_with_bed(scene, index, height, up)


@kernel(forceinline=True)
def _bed_at(scene: SceneData, index: int, x: float, y: float) -> Vector:
    """The lowering of a body's bed at a point under the body, and its gradient."""
    bed, nodes = scene.bodies.beds.states[index], scene.bodies.beds.lowerings
    if not bed.moved:
        return 0.0, 0.0, 0.0
    u, v = x / bed.cell, y / bed.cell
    column, row = math.floor(u), math.floor(v)
    u, v = u - column, v - row
    west, east, south, north = column % BED_NODES, (column + 1) % BED_NODES, row % BED_NODES, (row + 1) % BED_NODES
    along_south = nodes[index, south, east] - nodes[index, south, west]
    along_north = nodes[index, north, east] - nodes[index, north, west]
    at_south, at_north = nodes[index, south, west] + u * along_south, nodes[index, north, west] + u * along_north
    eastward = along_south + v * (along_north - along_south)
    return at_south + v * (at_north - at_south), eastward / bed.cell, (at_north - at_south) / bed.cell


@kernel(forceinline=True)
def _sunk(body: Record) -> float:
    """The soil bears a body once it has sunk so far."""
    return float(max(body.sinkage, body.embedded * body.burial))


@kernel
def _probe_soil(scene: SceneData, index: int, point: Vector, allowance: float) -> None:
    (x, y, z), (lowering, eastward, northward) = point, _bed_at(scene, index, point[0], point[1])
    height = surface_height(scene.surface, x, y, 0.0)
    below = height - lowering - z - _sunk(scene.bodies.states[index]) - allowance
    if below > -MARGIN:
        normal = _ground_normal(scene.surface, x, y, height, 0.01)
        if eastward != 0.0 or northward != 0.0:
            normal = unit(combine(1.0, normal, normal[2], (eastward, northward, 0.0)))
        _add_soil_pair(scene, index, point, normal, below * normal[2])


@kernel
def _add_soil_pair(scene: SceneData, index: int, point: Vector, normal: Vector, depth: float) -> None:
    """A body slides on the soil, or with it if that is weaker."""
    body, friction = scene.bodies.states[index], soil_at(scene.soils, point[0], point[1]).friction
    friction = min(friction, body.friction or friction) + body.embedded * body.hold
    pair = add_pair(scene, (NO_ENTITY, len(scene.rovers) + index), (-1, -1), point, normal, depth, friction)
    pair.rolling_arm = max(body.rolling_arm, body.embedded * body.burial)


@kernel
def _collide_with_bed(scene: SceneData, index: int, height: float, up: Vector) -> None:
    """A heap or a rut's edge can lie between a body's probes. So its faces are probed more finely, and its round side
    meets the bed's nodes. The deepest place in each sector becomes a contact.

    `height` and `up` are those of the undisturbed ground under its centre.
    """
    bodies, beds = scene.bodies, scene.bodies.beds
    body, bed, pose = bodies.states[index], beds.states[index], bodies.poses[index]
    center, R = vector(pose), rotation_matrix((pose[3], pose[4], pose[5], pose[6]))
    for candidate in beds.candidates:
        candidate.score = candidate.depth = -math.inf
    for number in range(bed.points[0], bed.points[1]):
        offset = rotate(R, vector(beds.points[number]))
        x, y, z = point = add(center, offset)
        level = z + _sunk(body) + _bed_at(scene, index, x, y)[0]
        if level < _highest_ground(height, up, offset):
            _consider(scene, index, point, (0.0, 0.0, 0.0), surface_height(scene.surface, x, y, 0.0) - level)
    kind = scene.obstacles.placed[bodies.spans[index, 0]].kind
    if kind == SPHERE or (kind == CYLINDER and abs(R[8]) < _LYING):
        _meet_nodes(scene, index, height, up, (R[2], R[5], R[8]) if kind == CYLINDER else (0.0, 0.0, 0.0))
    deepest = 0.0
    for candidate in beds.candidates:
        deepest = max(deepest, candidate.depth)
    bed.allowance = min(bed.allowance, deepest)
    for candidate in beds.candidates:
        depth, point, normal = candidate.depth - bed.allowance, vector(candidate.position), vector(candidate.normal)
        if depth > -MARGIN and length(normal) > 0.0:
            _add_soil_pair(scene, index, point, normal, depth)
        elif depth > -MARGIN:
            _probe_soil(scene, index, point, bed.allowance)


@kernel(forceinline=True)
def _highest_ground(height: float, up: Vector, offset: Vector) -> float:
    """A bound on the undisturbed height at an offset from a body's centre, which is cheaper than that height."""
    east, north = offset[0], offset[1]
    return height - (up[0] * east + up[1] * north) / up[2] + _ROUGHEST * math.sqrt(east**2 + north**2) + MARGIN


@kernel(forceinline=True)
def _meet_nodes(scene: SceneData, index: int, height: float, up: Vector, axis: Vector) -> None:
    """Measure the bed's nodes against a cylinder's side, or with a zero `axis` against a sphere."""
    bodies, beds = scene.bodies, scene.bodies.beds
    bed, center, piece = beds.states[index], vector(bodies.poses[index]), scene.obstacles.placed[bodies.spans[index, 0]]
    radius, half_length = piece.size[0] + piece.skin, piece.size[1] + piece.skin
    reach = bodies.states[index].reach + MARGIN
    for row in range(bed.corner[1], bed.corner[1] + bed.nodes):
        for column in range(bed.corner[0], bed.corner[0] + bed.nodes):
            x, y = column * bed.cell, row * bed.cell
            east, north = x - center[0], y - center[1]
            lowering = beds.lowerings[index, row % BED_NODES, column % BED_NODES] + _sunk(bodies.states[index])
            above = center[2] + lowering - _highest_ground(height, up, (east, north, 0.0))
            if east * east + north * north + max(above, 0.0) ** 2 > reach * reach:
                continue
            point = x, y, surface_height(scene.surface, x, y, 0.0) - lowering
            along = dot(subtract(center, point), axis)
            inward = combine(1.0, subtract(center, point), -along, axis)
            if abs(along) < half_length and inward[2] > 0.0:
                _consider(scene, index, point, unit(inward), radius - length(inward))


@kernel(forceinline=True)
def _consider(scene: SceneData, index: int, point: Vector, normal: Vector, depth: float) -> None:
    """Each sector has an inner part and an outer one."""
    if depth > -MARGIN:
        east, north, _ = subtract(point, vector(scene.bodies.poses[index]))
        away = math.sqrt(east * east + north * north)
        sector = 4 * (east > 0.0) + 2 * (north > 0.0) + (abs(east) > abs(north))
        candidate = scene.bodies.beds.candidates[sector + SECTORS * (away > 0.4 * scene.bodies.states[index].reach)]
        if depth + _OUTWARD * away > candidate.score:
            candidate.score, candidate.depth = depth + _OUTWARD * away, depth
            store(candidate.position, point)
            store(candidate.normal, normal)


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
