"""A scene's named objects and its loosened rocks: where they start, and the commands that change them."""

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.dynamics.protocol import Dynamics
from grouser.dynamics.scene.body_set import BodySet, as_matrix
from grouser.dynamics.scene.loose_rocks import rock_object
from grouser.dynamics.scene.physics import Physics
from grouser.dynamics.scene.placement import Placer
from grouser.dynamics.scene.rigid_objects import DEEPEST, RigidObject, from_pieces
from grouser.rovers.solids import rotation_from_rpy
from grouser.simulation.map_edges import check_on_map, is_off_map
from grouser.simulation.names import check_names, check_spelling, nearest_valid_name
from grouser.simulation.object_settings import MAX_OBJECTS, ObjectSettings, Placement
from grouser.simulation.object_shapes import ObjectShapes
from grouser.simulation.scenario import Scenario
from grouser.support.arrays import Floats, Record, records
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key, validate
from grouser.world.terrain.obstacles import ASLEEP, OBSTACLE

MAX_ADDED = 4000  # objects that are added, and rocks that come loose, in one run
_RESTING_GAP = 0.01  # m: an object that is put nearer than this to something settles before time starts
_ROCK_FIELDS = ("position", "matrix", "diameter", "reach", "shape", "key")


class SceneObjects:
    """`rovers` holds the engines that have been set down so far. `begin` gives it the `physics`."""

    physics: Physics

    def __init__(self, bodies: BodySet, rovers: Mapping[str, Dynamics], shapes: ObjectShapes) -> None:
        self._bodies, self._rovers, self._shapes = bodies, rovers, shapes
        #: The index and the solid of each object that is in the scene, by name.
        self.named: dict[str, tuple[int, RigidObject]] = {}
        self._solids: dict[int, RigidObject] = {}
        self._resting: list[int] = []
        self._first_named = len(bodies.states)
        #: What has been added since the start, from which a saved state's objects are built again.
        self._added: list[dict[str, Any]] = []
        self.actions: dict[str, Callable[[Any], None]] = {
            "add_object": self._add,
            "move_object": self._move,
            "remove_object": self._remove,
        }

    @functools.cached_property
    def _placer(self) -> Placer:
        return Placer(self._bodies, self._rovers)

    def start(self, name: str, solid: RigidObject, placement: Placement, key: str) -> None:
        """Put one of the scenario's objects in its place. Until `begin` it is asleep, so a rover can be set on it."""
        index = self._register(solid)
        X_WB = self._pose(index, placement, key)
        self._bodies.put(index, X_WB, None, placement.velocity)
        self.named[name] = index, solid
        if solid.mass:
            self._bodies.set_mobility(index, ASLEEP)
            on_soil = self._placer.depth_in_soil(index, solid, X_WB) > -_RESTING_GAP
            if not any(placement.velocity) and (on_soil or self._placer.gap(index, X_WB, _RESTING_GAP) < _RESTING_GAP):
                self._resting.append(index)

    def start_world_models(self, scenario: Scenario) -> None:
        """Put a Gazebo world's loose models in their places. An object of the scenario replaces one of its name."""
        ground, notes = self._bodies.ground, self._shapes.notes
        for placed, (mass, center, inertia), X_WM in ground.gazebo.loose if ground.gazebo else ():
            name = nearest_valid_name(placed.name)
            if name in scenario.objects:
                notes.append(f"objects.{name} replaces the world's model of that name.")
                continue
            taken = [fold_key(one) for one in (*self.named, *scenario.objects, *scenario.fleet)]
            name = next(
                one for n in itertools.count(1) if fold_key(one := f"{name}_{n}" if n > 1 else name) not in taken
            )
            solid = from_pieces(replace(placed, name=name), mass, 0.0, center, inertia / mass)
            with warnings.catch_warnings(action="ignore"):  # at a pitch of 90°, any of several triples will do
                roll, pitch, heading = Rotation.from_matrix(X_WM[:3, :3]).as_euler("xyz", degrees=True).tolist()
            x, y, z = X_WM[:3, 3].tolist()
            if is_off_map(ground, x, y):
                notes.append(f"The world's model {name} is off the map, and is left out.")
                continue
            placement = Placement.model_construct(
                position=(x, y, z), heading_deg=heading, pitch_deg=pitch, roll_deg=roll
            )
            count = len(self._bodies.states)
            try:
                self.start(name, solid, placement, name)
            except InputError:
                self._bodies.truncate(count)
                self.start(name, solid, placement.model_copy(update={"position": (x, y)}), name)
                notes.append(f"The world's model {name} would start inside something, so it is let down from above.")

    def begin(self, physics: Physics) -> None:
        """Called once everything is in its place."""
        self.physics, physics.on_loosened = physics, self.loosen
        self._bodies.wake(np.ones(len(self._bodies.states), bool))
        physics.objects_changed(fixed=False)
        if self._resting:
            physics.settle(self._resting)

    def check_rover(self, name: str, key: str) -> None:
        """Refuse a rover that starts inside another, or inside a fixed object."""
        if (self.named or len(self._rovers) > 1) and (other := self._placer.rover_overlap(name, self._first_named)):
            raise InputError(f"{key}.position: {name!r} starts inside {other!r}; move one of them")

    def _register(self, solid: RigidObject) -> int:
        index = self._bodies.add(solid)
        self._solids[index] = solid
        return index

    def _pose(self, index: int, placement: Placement, key: str) -> Floats:
        solid, (x, y, *z), ground = self._solids[index], placement.position, self._bodies.ground
        name, heading = solid.placed.name, math.radians(placement.heading_deg)
        check_on_map(ground, x, y, f"{key}.position")
        roll, pitch = math.radians(placement.roll_deg), math.radians(placement.pitch_deg)
        if not z:
            return self._placer.let_down(index, solid, (x, y), heading, rotation_from_rpy(roll, pitch, 0.0))
        X_WO = np.eye(4)
        X_WO[:3, :3], X_WO[:3, 3] = rotation_from_rpy(roll, pitch, heading), placement.position
        X_WB, fix = X_WO @ solid.X_OB, "or leave out z, and it rests on what is there"
        if other := self._placer.object_overlap(index, X_WB):
            other = other if other == "a seeded rock" else repr(other)
            raise InputError(f"{key}.position: {name!r} would start inside {other}; move one of them, {fix}")
        depth = self._placer.depth_in_soil(index, solid, X_WB)
        height = np.ptp(np.vstack(solid.placed.pieces) @ X_WB[2, :3])
        if solid.mass and depth > DEEPEST * height:
            raise InputError(f"{key}.position: {name!r} would start {depth:.3g} m inside the ground; raise it, {fix}")
        self._bodies.fit_soil(index, solid, X_WB)
        return X_WB

    def frames(self, index: int) -> Floats | None:
        """X_OB of an object that has a name, and None for any other."""
        solid = self._solids.get(index)
        return solid.X_OB if solid and solid.placed.kind != "loose rock" else None

    def pose_of(self, name: str) -> Floats:
        """X_WO of a named object."""
        index, solid = self.named[name]
        return as_matrix(self._bodies.objects.poses[index]) @ np.linalg.inv(solid.X_OB)

    def known(self, name: Any, command: str) -> tuple[int, RigidObject]:
        if not isinstance(name, str) or name not in self.named:
            raise InputError(f"{command}: {unknown_name('object', name, self.named)}")
        return self.named[name]

    def _add(self, data: dict[str, Any]) -> None:
        name, settings = data["name"], validate(ObjectSettings, data["keys"], "add_object")
        try:
            taken = [(one, f"the rover {one!r}") for one in self._rovers]
            taken += [(one, f"the object {one!r}") for one in self.named]
            check_names([*taken, (check_spelling(name), "add_object")])
        except ValueError as error:
            raise InputError(str(error)) from None
        if len(self.named) >= MAX_OBJECTS or len(self._added) >= MAX_ADDED:
            raise InputError(
                f"add_object: the limits are {MAX_OBJECTS:,} objects at once, and {MAX_ADDED:,} added in a run"
            )
        index = self._register(solid := self._shapes.build(name, settings, "add_object"))
        try:
            X_WB = self._pose(index, settings, "add_object")
        except InputError:
            self._bodies.truncate(index)
            raise
        self._added.append(data)
        self.named[name] = index, solid
        self._put(index, X_WB, settings.velocity)

    def _move(self, data: dict[str, Any]) -> None:
        index, solid = self.known(data["name"], "move_object")
        placement = validate(Placement, data["keys"], "move_object")
        if any(placement.velocity) and not solid.mass:
            raise InputError(
                f"move_object: velocity: {data['name']!r} has no mass, and is fixed; leave the velocity out"
            )
        before = self._bodies.states[index].copy()
        try:
            X_WB = self._pose(index, placement, "move_object")
        except InputError:
            self._bodies.states[index] = before
            raise
        self._put(index, X_WB, placement.velocity)

    def _remove(self, name: str) -> None:
        self._put(self.known(name, "remove_object")[0], None)
        del self.named[name]

    def _put(self, index: int, X_WB: Floats | None, velocity: tuple[float, float, float] = (0, 0, 0)) -> None:
        self._bodies.put(index, X_WB, self.physics.time, velocity)
        self.physics.objects_changed(
            fixed=not self._solids[index].mass or self._solids[index].placed.kind == "loose rock"
        )

    def loosen(self, rock: Record) -> None:
        """Turn a seeded rock into a body."""
        if len(self._added) < MAX_ADDED and not self._placer.is_pinned(rock):
            self._added.append({"rock": {name: rock[name].tolist() for name in _ROCK_FIELDS}})
            solid, X_WB = self._rock(self._added[-1]["rock"])
            index = self._register(solid)
            self._bodies.fit_soil(index, solid, X_WB)
            self._put(index, X_WB)

    def _rock(self, fields: dict[str, Any]) -> tuple[RigidObject, Floats]:
        bodies = self._bodies
        return rock_object(
            records(OBSTACLE, [fields])[0], bodies.soil_under(fields["position"]), bodies.ground.planet.gravity
        )

    @property
    def notes(self) -> list[str]:
        full = f"{MAX_ADDED:,} objects and loose rocks have been added, which is the limit; further rocks stay fixed"
        return [*self._shapes.notes, *[full] * (len(self._added) >= MAX_ADDED), *self.physics.validity_notes()]

    def results(self) -> dict[str, Any]:
        """The objects' keys of a run's summary."""
        objects = {name: {"final_position": self.pose_of(name)[:3, 3].tolist()} for name in self.named}
        results: dict[str, Any] = {"objects": objects}
        if (rocks := self._bodies.ground.settings.rocks) and rocks.loose:
            results["loosened_rocks"] = sum("rock" in one for one in self._added)
        return results

    def save(self) -> dict[str, Any]:
        return {"added": list(self._added), "named": {name: index for name, (index, _) in self.named.items()}}

    def restore(self, saved: dict[str, Any]) -> None:
        """Build the objects that a saved state had. The physics then gives them their poses."""
        added, first = saved["added"], len(self._bodies.states) - len(self._added)
        shared = next(
            (n for n, (a, b) in enumerate(zip(added, self._added, strict=False)) if a != b),
            min(len(added), len(self._added)),
        )
        self._bodies.truncate(first + shared)
        for one in added[shared:]:
            if "rock" in one:
                self._register(self._rock(one["rock"])[0])
            else:
                self._register(
                    self._shapes.build(one["name"], validate(ObjectSettings, one["keys"], "the state"), "the state")
                )
        self._added = list(added)
        self.named = {name: (index, self._solids[index]) for name, index in saved["named"].items()}
