"""How grippers hold objects.

MuJoCo's friction acts on velocities alone, so whatever it holds creeps as the rover turns. Each gripper therefore keeps
an anchor, the pose at which its object last stuck, and its contacts draw the object back there, within their friction.

Rigid pads that close on a tilted object would jam on two of its edges, until some jolt seated it. Real ones give, and
seat it as they close. So their friction is low for a moment after they first pinch it.

A dock is three contacts that can pull, round an anchor at which the object's port is on the tool.
"""

import math

from grouser.dynamics.collisions import tangents
from grouser.dynamics.loop import StepData
from grouser.dynamics.scene.bodies import add_pair, set_mobility
from grouser.dynamics.scene.model import SceneData
from grouser.support.arrays import Floats, Record, Records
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
    unrotate,
    vector,
)
from grouser.world.terrain.obstacles import ASLEEP, AWAKE

_RETURN_RATE = 25.0  # 1/s, at which an offset from the anchor shrinks; as MuJoCo's contacts do along their normals
_SLIPPED = 1e-3  # m from the anchor, beyond which an object has slipped. Up to there, the pads have only given.
_DRAW = 1e-3  # m: a dock acts on no larger an offset, which bounds the speed at which it draws a port home
_TORN = 3.0  # times a dock's capture: an object that is forced so far off comes free
_PATCH = 0.1  # of a pad's reach: the lever with which its rubber resists turning about a single point; assumed
_SEATING_FRICTION = 0.05
_MOST_SEATING = 0.4  # of a body's reach: if it has moved further, it is escaping and not being seated
_OPPOSED = -0.3  # the cosine between two pads' normals, below which they pinch


@kernel(forceinline=True)
def _matrix(pose: Floats) -> tuple[float, ...]:
    return rotation_matrix((pose[3], pose[4], pose[5], pose[6]))


@kernel
def latch_docks(scene: SceneData, rover: StepData) -> bool:
    """Latch each closed dock to a port within its capture. Returns whether that has woken a body."""
    bodies, woken = scene.bodies, False
    for grip in rover.grips.states:
        if not grip.is_dock or (grip.body < 0 and not grip.closed):
            continue
        geom = rover.collisions.parts[grip.part].geom
        origin, R_WG = vector(rover.body.geom_xpos[geom]), rover.body.geom_xmat[geom]
        tool, ahead = add(origin, rotate(R_WG, vector(grip.tool))), rotate(R_WG, vector(grip.ahead))
        for index in range(len(bodies.ports)):
            if length(vector(bodies.ports[index, 3:])) == 0.0 or (grip.body >= 0 and grip.body != index):
                continue
            R_WO, port = _matrix(bodies.poses[index]), bodies.ports[index]
            offset = length(subtract(add(vector(bodies.poses[index]), rotate(R_WO, vector(port))), tool))
            inward = scale(-1.0, rotate(R_WO, vector(port[3:])))
            if grip.body == index and not (grip.closed and offset < _TORN * grip.capture):
                grip.body, grip.lost_at = -1, rover.metrics[0].time
            elif grip.body < 0 and grip.closed and offset < grip.capture and dot(inward, ahead) > grip.capture_cos:
                _anchor_on_tool(grip, R_WG, R_WO, vector(port), inward, ahead)
                grip.held_before[0], grip.held_before[1] = grip.taken_at, grip.lost_at
                grip.body, grip.taken_at, grip.lost_at = index, rover.metrics[0].time, math.inf
                if bodies.states[index].mobility == ASLEEP:
                    set_mobility(scene, index, AWAKE)
                    woken = True
    return woken


@kernel(forceinline=True)
def _anchor_on_tool(
    grip: Record, R_WG: Floats, R_WO: tuple[float, ...], port: Vector, inward: Vector, ahead: Vector
) -> None:
    """The object is turned the shortest way that takes its port's inward direction to the tool's."""
    axis, cosine = cross(inward, ahead), dot(inward, ahead)
    for column in range(3):
        own = R_WO[column], R_WO[3 + column], R_WO[6 + column]
        turned = add(combine(cosine, own, dot(axis, own) / (1.0 + cosine), axis), cross(axis, own))
        store(grip.anchor_matrix[column::3], unrotate(R_WG, turned))
    store(grip.anchor, subtract(vector(grip.tool), rotate(grip.anchor_matrix, port)))


@kernel
def add_latches(scene: SceneData, rover: StepData, entity: int) -> None:
    """Add the pairs of each latched dock."""
    for grip in rover.grips.states:
        if grip.is_dock and grip.body >= 0:
            part = rover.collisions.parts[grip.part]
            shift, turn = _offset(grip, part, scene.bodies.poses[grip.body])
            share = _DRAW / max(length(shift) + scene.bodies.states[grip.body].reach * length(turn), _DRAW)
            entities = entity, len(scene.rovers) + grip.body
            _add_latch(scene, grip, part, entities, scale(share, shift), scale(share, turn))


@kernel
def anchor_fingers(scene: SceneData, rover: StepData, entity: int) -> None:
    """Anchor the pairs of each gripper's fingers. This advances the grip's state, so call it once in a step."""
    rovers, step = len(scene.rovers), scene.control[0].step
    for number in range(len(rover.grips.states)):
        grip = rover.grips.states[number]
        if grip.is_dock:
            continue
        index = _pinched(scene, rover, entity, number)
        is_new, grip.body = index != grip.body, index
        if index < 0:
            continue
        part, pose = rover.collisions.parts[grip.part], scene.bodies.poses[index]
        shift, turn = _offset(grip, part, pose)
        offset = length(shift) + scene.bodies.states[index].reach * length(turn)
        if grip.seating > 0.0 and not is_new:
            grip.seating = grip.seating - step if offset < _MOST_SEATING * scene.bodies.states[index].reach else 0.0
            if grip.seating > 0.0:
                _ease_friction(scene, rover, entity, number)
                continue
            is_new = True
        if is_new or offset > _SLIPPED:
            R_WO = _matrix(pose)
            store(grip.anchor, unrotate(part.rotation, subtract(vector(pose), vector(part.position))))
            for column in range(3):
                own = R_WO[column], R_WO[3 + column], R_WO[6 + column]
                store(grip.anchor_matrix[column::3], unrotate(part.rotation, own))
            shift = turn = (0.0, 0.0, 0.0)
        pairs = scene.pairs[: scene.control[0].pair_count]
        for pair in pairs:
            if pair.entities[1] == rovers + index and _is_on_pad(pair, rover, entity, number):
                moved = add(shift, cross(turn, subtract(vector(pair.position), vector(pose))))
                store(pair.drift, scale(_RETURN_RATE, moved))
                if _is_alone(pair, pairs):
                    pair.rolling_arm = pair.friction * _PATCH * rover.collisions.parts[pair.parts[0]].reach
                    pair.spin_drift = _RETURN_RATE * dot(turn, vector(pair.normal))


@kernel(forceinline=True)
def _ease_friction(scene: SceneData, rover: StepData, entity: int, gripper: int) -> None:
    """Enough is left to bear twice the body's weight, and to keep a wedge from being squeezed out."""
    grip = rover.grips.states[gripper]
    across = rotate(rover.collisions.parts[grip.part].rotation, vector(grip.across))
    bearing = scene.bodies.states[grip.body].mass * scene.control[0].gravity / (grip.share * grip.force)
    for pair in scene.pairs[: scene.control[0].pair_count]:
        if pair.entities[1] == len(scene.rovers) + grip.body and _is_on_pad(pair, rover, entity, gripper):
            slant = length(cross(vector(pair.normal), across)) / max(abs(dot(vector(pair.normal), across)), 1e-9)
            pair.friction = min(pair.friction, max(bearing, _SEATING_FRICTION) + slant)


@kernel(forceinline=True)
def _is_alone(pair: Record, pairs: Records) -> bool:
    """Whether a part touches a body at this point only. Several points resist turning by themselves."""
    count = 0
    for other in pairs:
        same = other.entities[0] == pair.entities[0] and other.entities[1] == pair.entities[1]
        count += same and other.parts[0] == pair.parts[0]
    return count == 1


@kernel(forceinline=True)
def _is_on_pad(pair: Record, rover: StepData, entity: int, gripper: int) -> bool:
    return bool(pair.entities[0] == entity and rover.grips.of_parts[pair.parts[0]] == gripper)


@kernel(forceinline=True)
def _pinched(scene: SceneData, rover: StepData, entity: int, gripper: int) -> int:
    """The body that a gripper's pads touch from opposite sides, or −1."""
    pairs, rovers = scene.pairs[: scene.control[0].pair_count], len(scene.rovers)
    for pair in pairs:
        if pair.entities[1] >= rovers and _is_on_pad(pair, rover, entity, gripper):
            for other in pairs:
                opposed = (
                    other.entities[1] == pair.entities[1] and dot(vector(pair.normal), vector(other.normal)) < _OPPOSED
                )
                if opposed and _is_on_pad(other, rover, entity, gripper):
                    return int(pair.entities[1] - rovers)
    return -1


@kernel(forceinline=True)
def _offset(grip: Record, part: Record, pose: Floats) -> tuple[Vector, Vector]:
    """How far a body's origin is from its anchor, and the small rotation from that; both in the world."""
    R_WO, turn = _matrix(pose), (0.0, 0.0, 0.0)
    for column in range(3):
        anchored = rotate(part.rotation, vector(grip.anchor_matrix[column::3]))
        turn = combine(1.0, turn, 0.5, cross(anchored, (R_WO[column], R_WO[3 + column], R_WO[6 + column])))
    return subtract(vector(pose), add(vector(part.position), rotate(part.rotation, vector(grip.anchor)))), turn


@kernel(forceinline=True)
def _add_latch(
    scene: SceneData, grip: Record, part: Record, entities: tuple[int, int], shift: Vector, turn: Vector
) -> None:
    """Three contacts round the body's middle, each with a third of the dock's force."""
    index, normal = entities[1] - len(scene.rovers), rotate(part.rotation, vector(grip.ahead))
    (first, second), reach = tangents(normal), scene.bodies.states[index].reach
    for corner in range(3):
        angle = corner * math.tau / 3
        lever = combine(reach * math.cos(angle), first, reach * math.sin(angle), second)
        moved, point = add(shift, cross(turn, lever)), add(vector(scene.bodies.poses[index]), lever)
        pair = add_pair(scene, entities, (grip.part, -1), point, normal, -dot(moved, normal), 1.0)
        pair.adhesion = grip.force / 3
        store(pair.drift, scale(_RETURN_RATE, moved))
