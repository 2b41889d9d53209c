"""The step loop of a scene in which several things can move."""

import math

from grouser.dynamics.collisions import ROCK
from grouser.dynamics.loop import FASTEST, StepData, apply_forces, integrate, record_step, sense_ground, solve_alone
from grouser.dynamics.metrics import DIVERGED
from grouser.dynamics.scene.beds import (
    changed_area,
    due_beds_are_loaded,
    note_moved_bodies,
    note_moved_soil,
    renew_bed,
)
from grouser.dynamics.scene.bodies import STILL_TIME, list_awake, move_body, set_mobility
from grouser.dynamics.scene.groups import entity_at, find_model, join_groups, needs_solving, report_pairs, solve_group
from grouser.dynamics.scene.holding import anchor_fingers
from grouser.dynamics.scene.loose_rocks import breaks_loose
from grouser.dynamics.scene.model import MAX_PAIRS, Beds, GroupModel, SceneData, SoilData
from grouser.dynamics.scene.pairs import find_pairs, relist_all
from grouser.dynamics.scene.soil_contacts import body_at
from grouser.dynamics.soils import soil_at
from grouser.support.arrays import Array
from grouser.support.jit import kernel, load_tuple
from grouser.support.undo_log import CAPACITY
from grouser.world.terrain.obstacles import ASLEEP, AWAKE
from grouser.world.terrain.rut_cache import Area
from grouser.world.terrain.rut_window import RutWindow, share_changes


@kernel
def advance(
    scene: SceneData, soil: SoilData, like: StepData, like_group: GroupModel, steps: int, sense: bool, move: bool
) -> None:
    """Take up to `steps` steps. `like` and `like_group` only give the types of the two tables.

    It returns early when Python is needed. If that is for a group's model, for spilled tiles or for a plug-in, it is in
    the middle of a step, and is called again without `sense`.
    """
    control = scene.control[0]
    list_awake(scene)
    for taken in range(steps):
        if sense or taken:
            for index in range(len(scene.rovers)):
                sense_ground(load_tuple(scene.rovers[index], like))
            _share_moved_soil(scene.rovers, like, soil.beds)
            if control.awake_count and len(soil.moved.layers):
                note_moved_bodies(scene.bodies, soil.beds, control.awake_count)
        if not move:
            return
        if soil.beds.any_due[0]:
            if not due_beds_are_loaded(soil.beds, scene.bodies.states, soil.moved):
                return
            if _renew_beds(scene, soil):
                relist_all(scene, like)
        find_pairs(scene, soil, like)
        coupled = control.pair_count > 0 or control.awake_count > 0
        if coupled and not _prepare_groups(scene):
            return
        for index in range(len(scene.rovers)):
            rover = load_tuple(scene.rovers[index], like)
            if len(rover.grips.states):  # only here is it certain that the step will not begin again
                anchor_fingers(scene, rover, index)
            if not apply_forces(rover):
                control.diverged = True
            elif not (coupled and scene.bodies.members[index].paired):
                solve_alone(rover)
        if coupled and not control.diverged:
            _solve_groups(scene, like, like_group)
        needs_python = False
        for index in range(len(scene.rovers)):
            rover = load_tuple(scene.rovers[index], like)
            control.diverged = control.diverged or not integrate(rover)
            if control.diverged:
                rover.metrics[0].outcome = DIVERGED
                continue
            needs_python |= record_step(rover)
            if control.loose_rocks and rover.collisions.settings[0].contact_count and not control.settling:
                needs_python |= _loosens_a_rock(scene, like, index)
        if control.diverged:
            return
        if control.awake_count:
            _move_bodies(scene, like)
        control.steps += 1
        if needs_python or scene.bodies.log.cursor[0].count > CAPACITY // 2:
            return


@kernel(forceinline=True)
def _share_moved_soil(rovers: Array, like: StepData, beds: Beds) -> None:
    """Pass what each rover has done to the soil in this step to the bodies, and to the other rovers' windows."""
    for index in range(len(rovers)):
        source = load_tuple(rovers[index], like).terrain.window
        if source.log.cursor[0].count > source.activity[0].first_change:
            changed = changed_area(source)
            note_moved_soil(beds, source, changed)
            for other in range(len(rovers)):
                target = load_tuple(rovers[other], like).terrain.window
                if other != index and _covers(target, changed):
                    share_changes(source, target)


@kernel(forceinline=True)
def _covers(window: RutWindow, area: Area) -> bool:
    """Whether any of an area is in a window."""
    west, south, width = window.corner[0] * window.cell, window.corner[1] * window.cell, len(window.ruts) * window.cell
    return bool(west < area[2] and south < area[3] and area[0] < west + width and area[1] < south + width)


@kernel(forceinline=True)
def _renew_beds(scene: SceneData, soil: SoilData) -> bool:
    """Renew the beds that are due. Returns whether that has woken a body."""
    bodies, woken = scene.bodies, False
    soil.beds.any_due[0] = False
    for index in range(len(bodies.states)):
        if soil.beds.states[index].due and not bodies.states[index].proxy:
            soil.beds.states[index].due = False
            if renew_bed(body_at(bodies, soil.beds, index), scene.surface, soil.moved, soil.probing):
                set_mobility(scene, index, AWAKE)
                woken = True
    return woken


@kernel
def _prepare_groups(scene: SceneData) -> bool:
    """Returns whether every group has its model."""
    join_groups(scene)
    for place in range(len(scene.rovers) + scene.control[0].awake_count):
        entity = entity_at(scene, place)
        if needs_solving(scene, entity) and find_model(scene, entity) < 0:
            return False
    return True


@kernel
def _solve_groups(scene: SceneData, like: StepData, like_group: GroupModel) -> None:
    control = scene.control[0]
    for place in range(len(scene.rovers) + control.awake_count):
        entity = entity_at(scene, place)
        if needs_solving(scene, entity):
            solve_group(scene, like, load_tuple(scene.groups[find_model(scene, entity)], like_group), entity)
    report_pairs(scene, like)
    control.time_crowded += control.step * (control.pair_count == MAX_PAIRS)
    for index in scene.bodies.awake[: control.awake_count]:
        body = scene.bodies.states[index]
        for i in range(3):
            control.diverged |= not abs(body.velocity[i] + control.step * body.acceleration[i]) < FASTEST
            control.diverged |= not math.isfinite(body.acceleration[3 + i])


@kernel
def _move_bodies(scene: SceneData, like: StepData) -> None:
    """A group falls asleep as a whole, when it has no rover and all its bodies are still."""
    control, bodies, rovers = scene.control[0], scene.bodies, len(scene.rovers)
    awake, slept = bodies.awake[: control.awake_count], False
    for index in awake:
        move_body(scene, index, control.epoch_time + (control.steps - control.epoch_steps) * control.step)
        bodies.members[rovers + index].resting = True
    for index in awake:
        if bodies.states[index].proxy or bodies.states[index].still_time < STILL_TIME:
            bodies.members[bodies.members[rovers + index].root].resting = False
    for index in awake:
        root = bodies.members[rovers + index].root
        if root >= rovers and bodies.members[root].resting:
            set_mobility(scene, index, ASLEEP)
            bodies.states[index].velocity[:] = bodies.states[index].acceleration[:] = 0.0
            slept = True
    if slept:
        relist_all(scene, like)


@kernel
def _loosens_a_rock(scene: SceneData, like: StepData, index: int) -> bool:
    control, collisions = scene.control[0], load_tuple(scene.rovers[index], like).collisions
    for contact in collisions.contacts[: collisions.settings[0].contact_count]:
        if contact.other == ROCK and control.loosened[0] < 0:
            rock = collisions.nearby[contact.nearby]
            if breaks_loose(
                soil_at(scene.soils, rock.position[0], rock.position[1]), rock, contact.force, control.gravity
            ):
                control.loosened[0], control.loosened[1] = index, contact.nearby
                return True
    return False
