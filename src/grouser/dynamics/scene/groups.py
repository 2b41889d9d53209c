"""Solves entities that are in contact together, in one MuJoCo model that is filled from them at each step.

Every entity keeps its own state and its own model. So one that touches no other is solved exactly as if it were alone.
"""

from grouser.dynamics.collisions import (
    FIRST_ROVER,
    add_contact,
    collect_forces,
    solved_force,
    submit_contact,
    submit_contacts,
    tangents,
)
from grouser.dynamics.drivetrain import revise_regimes
from grouser.dynamics.loop import MOST_SOLVES, StepData
from grouser.dynamics.model import OBSTACLE_GEOM
from grouser.dynamics.native import (
    mj_collision,
    mj_comPos,
    mj_factorM,
    mj_fwdAcceleration,
    mj_fwdConstraint,
    mj_fwdVelocity,
    mj_kinematics,
    mj_makeConstraint,
)
from grouser.dynamics.scene.model import NO_ENTITY, GroupModel, SceneData
from grouser.support.arrays import Floats, Record, Records
from grouser.support.jit import kernel, load_tuple
from grouser.support.vectors import dot, scale, store, vector

_LIGHTEST_SHARE = 0.02  # of the heaviest in a group: the least mass that a body's contacts are made stiff for
_CARRYING = 0.7  # the least upward part of a normal along which a rover carries an object


@kernel
def join_groups(scene: SceneData) -> None:
    """Union-find over the pairs. Only the rovers' and the awake bodies' entries are written."""
    control, members, rovers = scene.control[0], scene.bodies.members, len(scene.rovers)
    for place in range(rovers + control.awake_count):
        entity = entity_at(scene, place)
        members[entity].root, members[entity].paired = entity, False
    for pair in scene.pairs[: control.pair_count]:
        members[pair.entities[1]].paired = True
        if pair.entities[0] != NO_ENTITY:
            members[pair.entities[0]].paired = True
            first, second = _root(members, pair.entities[0]), _root(members, pair.entities[1])
            members[max(first, second)].root = min(first, second)
    for place in range(rovers + control.awake_count):
        members[entity_at(scene, place)].root = _root(members, entity_at(scene, place))


@kernel(forceinline=True)
def entity_at(scene: SceneData, place: int) -> int:
    """Counts through the rovers, and then the bodies that are awake."""
    rovers = len(scene.rovers)
    return place if place < rovers else rovers + scene.bodies.awake[place - rovers]


@kernel(forceinline=True)
def _root(members: Records, entity: int) -> int:
    while members[entity].root != entity:
        entity = members[entity].root
    return entity


@kernel
def needs_solving(scene: SceneData, entity: int) -> bool:
    """Whether an entity is the root of a group. A body in free flight is a group of one."""
    member, rovers = scene.bodies.members[entity], len(scene.rovers)
    return bool(
        member.root == entity
        and (member.paired or (entity >= rovers and not scene.bodies.states[entity - rovers].proxy))
    )


@kernel
def find_model(scene: SceneData, root: int) -> int:
    """The index of a group's model. If there is none yet, −1, and its key is left in `missing_model`."""
    control, members, rovers, bodies = scene.control[0], scene.bodies.members, 0, 0
    for index in range(len(scene.rovers)):
        rovers |= (members[index].root == root) << index
    for index in scene.bodies.awake[: control.awake_count]:
        bodies += members[len(scene.rovers) + index].root == root
    for index in range(len(scene.group_keys)):
        if scene.group_keys[index, 0] == rovers and scene.group_keys[index, 1] == bodies:
            return index
    control.missing_model[0], control.missing_model[1] = rovers, bodies
    return -1


@kernel
def solve_group(scene: SceneData, like: StepData, group: GroupModel, root: int) -> None:
    """Leaves each rover's accelerations in its own data, each body's in its record, and the forces in the contacts."""
    joint, members = group.body, scene.bodies.members
    _fill_state(scene, like, group, root)
    mj_kinematics(joint.model, joint.data)
    mj_comPos(joint.model, joint.data)
    mj_collision(joint.model, joint.data)  # finds nothing, and empties the lists of contacts and constraints
    count = 0
    for index in range(len(scene.rovers)):
        if members[index].root == root:
            collisions = load_tuple(scene.rovers[index], like).collisions
            submit_contacts(joint, collisions, members[index].geom)
            members[index].first_contact, count = count, count + collisions.settings[0].contact_count
    pairs = scene.pairs[: scene.control[0].pair_count]
    for pair in pairs:
        if members[pair.entities[1]].root == root:
            _submit_pair(scene, like, group, pair)
    mj_makeConstraint(joint.model, joint.data)
    mj_fwdVelocity(joint.model, joint.data)
    for _ in range(MOST_SOLVES):
        _fill_forces(scene, like, group, root)
        mj_factorM(joint.model, joint.data)
        mj_fwdAcceleration(joint.model, joint.data)
        mj_fwdConstraint(joint.model, joint.data)
        if not _hand_back(scene, like, group, root):
            break
    for index in range(len(scene.rovers)):
        if members[index].root == root:
            collect_forces(joint, load_tuple(scene.rovers[index], like).collisions, members[index].first_contact)
    for pair in pairs:
        if members[pair.entities[1]].root == root:
            store(pair.force, solved_force(joint, count, vector(pair.normal), scene.narrowphase.ends))
            count += 1


@kernel(forceinline=True)
def _copy(source: Floats, target: Floats) -> None:
    """Copy as many numbers as the shorter array has."""
    for i in range(min(len(source), len(target))):
        target[i] = source[i]


@kernel
def _fill_state(scene: SceneData, like: StepData, group: GroupModel, root: int) -> None:
    joint, bodies = group.body, scene.bodies
    coordinate = dof = geom = 0
    heaviest = 0.0
    for index in bodies.awake[: scene.control[0].awake_count]:
        if bodies.members[len(scene.rovers) + index].root == root:
            heaviest = max(heaviest, bodies.states[index].mass)
    for index in range(len(scene.rovers)):
        if bodies.members[index].root == root:
            own = load_tuple(scene.rovers[index], like).body
            _copy(own.qpos, joint.qpos[coordinate:])
            _copy(own.qvel, joint.qvel[dof:])
            _copy(own.qacc_warmstart, joint.qacc_warmstart[dof:])
            bodies.members[index].geom, heaviest = geom, max(heaviest, group.body_subtreemass[1])
            coordinate, dof, geom = coordinate + len(own.qpos), dof + len(own.qvel), geom + len(own.geom_xpos) - 1
    slot = len(group.body_mass) - (len(joint.qvel) - dof) // 6
    for index in bodies.awake[: scene.control[0].awake_count]:
        member, body = bodies.members[len(scene.rovers) + index], bodies.states[index]
        if member.root == root:
            _copy(bodies.poses[index], joint.qpos[coordinate:])
            _copy(body.velocity, joint.qvel[dof:])
            _copy(body.acceleration, joint.qacc_warmstart[dof:])
            _copy(body.inertia, group.body_inertia[slot])
            group.body_mass[slot] = group.body_subtreemass[slot] = body.mass
            # MuJoCo makes a contact as stiff as its bodies are heavy, so a light one would be squashed by a heavy one.
            lightness = body.mass / max(body.mass, _LIGHTEST_SHARE * heaviest)
            group.body_invweight0[slot, 0] = lightness / body.mass
            group.body_invweight0[slot, 1] = lightness * 3.0 / body.inertia.sum()
            for i in range(6):
                joint.M[joint.M_rowadr[dof + i] + group.M_rownnz[dof + i] - 1] = (
                    body.mass if i < 3 else body.inertia[i - 3]
                )
            joint.qfrc_applied[dof + 2] = body.mass * scene.control[0].gravity if body.proxy else 0.0
            coordinate, dof, geom, slot = coordinate + 7, dof + 6, geom + 1, slot + 1
            member.geom = geom


@kernel
def _submit_pair(scene: SceneData, like: StepData, group: GroupModel, pair: Record) -> None:
    native = scene.contact[0]
    native.dim = 6 if pair.rolling_arm > 0.0 else 3
    native.friction[2] = native.friction[3] = native.friction[4] = max(pair.rolling_arm, 1e-5)
    native.adhesion, (first, second) = pair.adhesion, tangents(vector(pair.normal))
    native.surfacevel[0], native.surfacevel[1] = dot(vector(pair.drift), first), dot(vector(pair.drift), second)
    native.surfacevel[2] = pair.spin_drift
    geoms = _geom(scene, like, pair.entities[0], pair.parts[0]), _geom(scene, like, pair.entities[1], pair.parts[1])
    submit_contact(
        group.body, scene.contact, geoms, vector(pair.position), vector(pair.normal), pair.depth, pair.friction
    )


@kernel(forceinline=True)
def _geom(scene: SceneData, like: StepData, entity: int, part: int) -> int:
    if entity == NO_ENTITY:
        return OBSTACLE_GEOM
    own = load_tuple(scene.rovers[entity], like).collisions.parts[part].geom if entity < len(scene.rovers) else 0
    return int(scene.bodies.members[entity].geom + own)


@kernel
def _fill_forces(scene: SceneData, like: StepData, group: GroupModel, root: int) -> None:
    """The rovers' inertia matrices have the implicit terms of their soil and their motors."""
    dof = entry = 0
    for index in range(len(scene.rovers)):
        if scene.bodies.members[index].root == root:
            own = load_tuple(scene.rovers[index], like).body
            _copy(own.M, group.body.M[entry:])
            _copy(own.qfrc_applied, group.body.qfrc_applied[dof:])
            dof, entry = dof + len(own.qvel), entry + len(own.M)


@kernel
def _hand_back(scene: SceneData, like: StepData, group: GroupModel, root: int) -> bool:
    """Returns whether the accelerations put any motor on another of its limits."""
    bodies, dof, revised = scene.bodies, 0, False
    for index in range(len(scene.rovers)):
        if bodies.members[index].root == root:
            rover = load_tuple(scene.rovers[index], like)
            _copy(group.body.qacc[dof:], rover.body.qacc)
            _copy(group.body.qacc[dof:], rover.body.qacc_warmstart)
            revised |= revise_regimes(rover.body, rover.drives, scene.control[0].step)
            dof += len(rover.body.qvel)
    for index in bodies.awake[: scene.control[0].awake_count]:
        if bodies.members[len(scene.rovers) + index].root == root:
            _copy(group.body.qacc[dof:], bodies.states[index].acceleration)
            dof += 6
    return revised


@kernel
def report_pairs(scene: SceneData, like: StepData) -> None:
    """Add the solved pairs to their rovers' own contacts, from which loads and collisions are counted."""
    pairs, rovers = scene.pairs[: scene.control[0].pair_count], len(scene.rovers)
    for pair in pairs:
        for side in range(2):
            entity, other, sign = pair.entities[side], pair.entities[1 - side], 2.0 * side - 1.0
            if not 0 <= entity < rovers:
                continue
            rover = load_tuple(scene.rovers[entity], like)
            collisions = rover.collisions
            code, normal = other - rovers if other >= rovers else FIRST_ROVER - other, scale(sign, vector(pair.normal))
            add_contact(collisions, pair.parts[side], code, vector(pair.position), normal, pair.depth, pair.friction)
            contact = collisions.contacts[collisions.settings[0].contact_count - 1]
            store(contact.force, scale(sign, vector(pair.force)))
            if other >= rovers and not scene.bodies.states[other - rovers].proxy:
                contact.carried = rover.grips.of_parts[pair.parts[side]] >= 0
                for grip in rover.grips.states:
                    contact.carried |= grip.body == other - rovers
                for support in pairs:
                    same = support.entities[0] == entity and support.entities[1] == other
                    contact.carried |= same and support.normal[2] > _CARRYING
