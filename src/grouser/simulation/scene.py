"""A scenario's ground, Sun, rovers and objects, which are stepped and saved together.

Each entity is set down on those before it, in this order: a Gazebo world's loose models; the objects that are fixed, or
heavier and wider than every rover; the rovers; and the other objects. So a rover can start on a lander's deck, and a
payload on the rover.
"""

import contextlib
import copy
import hashlib
import math
import os
from pathlib import Path
from typing import Any, Protocol

from grouser.dynamics.plugins import CollisionDetector, WheelForceLaw
from grouser.dynamics.protocol import Dynamics
from grouser.dynamics.scene.body_set import BodySet
from grouser.dynamics.scene.physics import Physics
from grouser.rovers.arms import working_arm
from grouser.sensors.kinds.base import BuiltInDevice
from grouser.sensors.scene_view import Light, SceneView
from grouser.simulation.adjustments import Adjustments
from grouser.simulation.assembly import Assembler, load_devices, sensor_memory
from grouser.simulation.faults.injector import FaultInjector
from grouser.simulation.housekeeping import Environment, Housekeeping
from grouser.simulation.item_layout import items_as_objects
from grouser.simulation.kind import EngineSetup
from grouser.simulation.link.assembly import memory_over_radio
from grouser.simulation.object_shapes import ObjectShapes
from grouser.simulation.old_states import rebuild_route
from grouser.simulation.oracle.results import make_oracles
from grouser.simulation.placed_sun import SunPlacement
from grouser.simulation.require_settings import RequireSettings
from grouser.simulation.requirements import Requirements
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scenario import Scenario, scenario_tables
from grouser.simulation.scene_objects import SceneObjects
from grouser.simulation.state import State
from grouser.simulation.targets import Places
from grouser.simulation.timeline import Timeline
from grouser.support.errors import InputError
from grouser.world.skyline import Skyline
from grouser.world.soil import in_version_1
from grouser.world.sun import make_sun

#: The states that start afresh if a saved state lacks them, as an older one or one of another scenario may.
_RESET_IF_MISSING = ("progress", "outages", "radio", "remote_desk", "placed_sun", "replaced_soil")


class Recording(Protocol):
    path: Path

    def across_a_jump(self) -> contextlib.AbstractContextManager[None]:
        """A context in which simulated time may jump."""


class Scene:
    """The plug-ins are for the first rover."""

    def __init__(
        self,
        scenario: Scenario,
        wheel_force: WheelForceLaw | None,
        collision_detector: CollisionDetector | None,
        assembler: Assembler | None = None,
    ) -> None:
        assembler = assembler or Assembler()
        self.scenario, kinds, fleet = scenario, assembler.load_kinds(scenario), scenario.fleet
        shapes = ObjectShapes()
        keys = {name: f"{scenario.name}: objects.{name}" for name in scenario.objects}
        solids = {name: shapes.build(name, one, keys[name]) for name, one in scenario.objects.items()}
        placed = {name: one.scattered(scenario.seed, name) for name, one in scenario.objects.items()}
        cleared = [name for name, one in solids.items() if one.mass or scenario.objects[name].scatter]
        clearings = [(*placed[name].position[:2], solids[name].reach) for name in cleared]
        if (deploy := scenario.deploy) and deploy.apron:
            clearings.append((*placed[deploy.store].position[:2], solids[deploy.store].reach + deploy.apron))
        self.ground = assembler.make_ground(scenario, kinds, clearings)
        if scenario.fetch and working_arm(kinds[0].description):
            for name, item in items_as_objects(scenario, self.ground).items():
                keys[name] = f"{scenario.name}: fetch.items: {name}"
                solids[name], placed[name] = shapes.build(name, item, keys[name]), item
        if self.ground.soil is not scenario.world.soil:  # the terrain has chosen it
            world = scenario.world.model_copy(update={"soil": self.ground.soil})
            self.scenario = scenario = scenario.model_copy(update={"world": world})
        self.sun, self.skyline = make_sun(scenario.world, self.ground), Skyline(self.ground)
        descriptions = [kind.description for kind in kinds]
        devices = [
            load_devices(scenario.name, *pair, self.ground) for pair in zip(fleet.values(), descriptions, strict=True)
        ]
        memory = max(map(sensor_memory, fleet.values(), descriptions, devices))
        memory = memory_over_radio(scenario, self.sun, kinds, memory)

        bodies, engines = BodySet(self.ground), dict[str, Dynamics]()
        self.objects = SceneObjects(bodies, engines, shapes)
        self.objects.start_world_models(scenario)
        heaviest, widest = max(one.mass for one in descriptions), max(kind.reach for kind in kinds)
        below = [name for name, one in solids.items() if not one.mass or (one.mass > heaviest and one.reach > widest)]
        for name in below:
            self.objects.start(name, solids.pop(name), placed[name], keys[name])
        for kind, (name, member), own in zip(kinds, fleet.items(), devices, strict=True):
            plug_ins = (None, None) if engines else (wheel_force, collision_detector)
            logs_loads = any(isinstance(one, BuiltInDevice) and one.needs_loads for one in own.values())
            engines[name] = kind.make_engine(EngineSetup(scenario, member, self.ground, memory, logs_loads, *plug_ins))
            self.objects.check_rover(name, f"{scenario.name}: {member.key}")
        for name, solid in solids.items():
            self.objects.start(name, solid, placed[name], keys[name])
        self.physics = Physics(engines, bodies, scenario.physics, memory)
        self.objects.begin(self.physics)

        self.timeline = Timeline(self.physics)
        self.housekeeping = Housekeeping(self.timeline, self.ground.planet.name, scenario.duration)
        self.adjustments = Adjustments(scenario, kinds, self.physics)
        self.sun_placement = SunPlacement(self.sun, self.ground.north_deg, lambda: self.physics.time)
        self.timeline.actions |= {"adjust": self.adjustments.apply, "sun": self._place_sun, **self.objects.actions}
        environment = Environment(self.sun, self.skyline, self.housekeeping, self.sun_placement.sun)
        self.rovers = {
            name: RoverEntity(name, scenario, kind, own, self.timeline, self.view, self.objects, environment)
            for name, kind, own in zip(fleet, kinds, devices, strict=True)
        }
        self.first = next(iter(self.rovers.values()))
        self.oracles = make_oracles(self.rovers, scenario.name)
        for radio in (rover.radio for rover in self.rovers.values() if rover.radio):
            radio.geometry.relay_works = lambda name: not (name in self.rovers and self.rovers[name].why_radio_is_off())
        #: Whether an operator guides a rover, which puts any `[radio]` table to use.
        self.is_guided = False
        required, places = scenario.require or RequireSettings(), Places(self.ground, self.objects, self.view)
        self.requirements = Requirements(
            required, scenario.name, self.rovers, self.objects.results(), places, self.timeline
        )
        self.faults = FaultInjector(scenario.faults, scenario.name, self.rovers, self.timeline, self.housekeeping)
        self.recording: Recording | None = None
        #: What had to be rebuilt when the last state was restored.
        self.notes: list[str] = []
        self.housekeeping.while_resting.append(self.requirements.follow)
        self.housekeeping.start()
        self.timeline.run_alarms()

    def view(self, time: float | None = None) -> SceneView:
        """The world as sensors that were triggered at a recent `time` see it, or else as it is now."""
        engines, now = self.physics.engines, self.physics.time
        sun = self.sun_placement.sun(math.inf if time is None else time)
        return SceneView(self.ground, sun, engines, self.objects.frames, self._lamps, now, time)

    def _place_sun(self, angles: dict[str, float] | None) -> None:
        self.housekeeping.catch_up()
        self.sun_placement.apply(angles)

    @property
    def is_asleep(self) -> bool:
        """Whether nothing moves and no rover is awake, so that nothing happens until the next update."""
        return self.physics.resting and not any(rover.is_awake for rover in self.rovers.values())

    def _lamps(self, view: SceneView) -> list[Light]:
        return [light for rover in self.rovers.values() for light in rover.lit_lamps(view)]

    def _states(self) -> dict[str, dict[str, Any]]:
        states = {name: state for rover in self.rovers.values() for name, state in rover.states.items()}
        states |= {"housekeeping": self.housekeeping.state} if self.housekeeping.state else {}
        states |= {"adjustments": self.adjustments.values, "replaced_soil": self.adjustments.replaced_soil}
        return states | {"placed_sun": self.sun_placement.state}

    def save(self) -> State:
        arrays, notes = self.physics.save(), copy.deepcopy(self._states())
        notes["objects"], notes["require"] = self.objects.save(), self.requirements.save()
        notes["faults"] = self.faults.save(arrays)
        for rover in self.rovers.values():
            if rover.pilot:
                notes[f"{rover.prefix}pilot"] = rover.pilot.save(arrays)
                notes |= {f"{rover.prefix}parts": rover.swaps.save(arrays)} if rover.swaps.names else {}
        return State(self.physics.time, self._digest(), arrays, notes, self.timeline.log.save())

    def restore(self, state: State) -> None:
        if state.world not in (self._digest(), self._digest(first_soil_format=True)):
            raise InputError("the state was saved with another seed, world, terrain, rover or step; use its scenario")
        pilots = {f"{rover.prefix}pilot": rover.pilot for rover in self.rovers.values() if rover.pilot}
        if pilots.keys() - state.notes.keys():
            raise InputError('the state was saved without a pilot; save it with drive.mode = "autonomous"')
        for rover in (one for one in self.rovers.values() if one.pilot):
            rover.swaps.restore(state.notes.get(f"{rover.prefix}parts", {}), state.arrays)
        for name, pilot in pilots.items():
            pilot.restore(state.notes[name], state.arrays)
        with self.recording.across_a_jump() if self.recording else contextlib.nullcontext():
            self.objects.restore(state.notes.get("objects", {"added": [], "named": {}}))
            self.physics.restore(state.arrays)
        if self.timeline.supervisor:  # before the log, so that a kill never leaves telemetry without its commands
            self.timeline.supervisor.rewind()
        self.timeline.log.restore(state.commands)
        self.requirements.restore(state.notes.get("require", {}))
        for name, values in self._states().items():
            if name in state.notes or name.endswith(_RESET_IF_MISSING):
                values.clear()
                values.update(copy.deepcopy(state.notes.get(name, {})))
        for rover in self.rovers.values():
            rover.outages.resume()  # before the devices that switch others off
            for device in rover.devices.values():
                device.resume()
        self.faults.restore(state.notes.get("faults", {}), state.arrays)
        if "housekeeping" not in state.notes:  # it was saved without the radio that this scene has
            self.housekeeping.catch_up()
        elif not self.housekeeping.models:  # or with one that this scene lacks, so that nothing would end a rest
            self.physics.wake()
        is_version_1 = f"{self.first.prefix}progress" not in state.notes
        self.notes = rebuild_route(self.first, self.timeline.log) if is_version_1 else []

    def _digest(self, first_soil_format: bool = False) -> str:
        """A hash of the scenario's keys that the physics depends on."""
        tables = scenario_tables(self.scenario)
        tables["world"]["soil"].pop("base", None)
        for holder in (tables["world"], *tables["terrain"].get("place", ())) if first_soil_format else ():
            if "soil" in holder:
                holder["soil"] = in_version_1(holder["soil"])
        for rover in tables.get("rovers", {}).values():
            del rover["drive"]
        physical = ("seed", "physics", "world", "terrain", "rover", "wind", "fetch", "rovers", "objects", "deploy")
        return hashlib.sha256(repr(_without_folders({key: tables.get(key) for key in physical})).encode()).hexdigest()


def _without_folders(value: Any) -> Any:
    """A state stays good when its scenario's files move, and when a later version adds keys that are unset."""
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in sorted(value.items()) if item is not None}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    return os.path.basename(value) if isinstance(value, str) else value
