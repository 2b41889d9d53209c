"""Quick resets: a scene is made of the last one's rover, model and terrain files, with a new seed, soil and mass."""

import copy
import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grouser.dynamics.assembly import make_drives, soil_reach
from grouser.dynamics.engine import LONGEST_SETTLING, SETTLING_CHUNK, SLIDING, STILL, Engine
from grouser.dynamics.loop import advance
from grouser.dynamics.motor_drivers import MotorDrivers
from grouser.gym.rut_store import BufferedRuts
from grouser.gym.settling import Settling, settle
from grouser.rovers.description import RoverDescription
from grouser.simulation.assembly import Assembler, start_discs
from grouser.simulation.kind import EngineSetup, RoverKind
from grouser.simulation.scenario import Scenario
from grouser.simulation.scene import Scene
from grouser.simulation.simulation import Simulation
from grouser.simulation.wheeled import WheeledKind
from grouser.support.linking import address_of, entry_point
from grouser.support.mujoco_library import mujoco
from grouser.support.undo_log import UndoLog
from grouser.world.ground import Ground
from grouser.world.terrain.craters import crater_octaves
from grouser.world.terrain.noise import noise_octaves
from grouser.world.terrain.objects import POSE_CHANGE, GroundObjects
from grouser.world.terrain.placing import place_objects
from grouser.world.terrain.rocks import rock_octaves
from grouser.world.terrain.surface import surface_heights


def heavier(rover: RoverDescription, factor: float) -> RoverDescription:
    """Each link is denser by the factor. Springs and motors stay as they are."""
    links = [dataclasses.replace(one, mass=factor * one.mass, inertia=factor * one.inertia) for one in rover.links]
    return dataclasses.replace(rover, links=tuple(links))


class _RenewableEngine(Engine):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._as_built = self.save()
        self._settling: tuple[Callable[..., bool], Settling] | None = None
        self._nominal = self.rover, self.model.body_mass.copy(), self.model.body_inertia.copy()

    def renew(self, ground: Ground, mass_factor: float | None) -> None:
        """Reset the engine as if it had just been built on `ground`, which must have this engine's ruts."""
        mujoco.mj_resetData(self.model, self.data)
        self.restore(self._as_built)
        self.ground, terrain = ground, self.step_data.terrain._replace(surface=ground.surface)
        self.step_data = self.step_data._replace(terrain=terrain)
        self.set_soil(ground.soil)
        if mass_factor:
            self._set_mass(mass_factor)

    def _settle(self, x: float, y: float) -> bool:
        given = self.step_data, self.ground.obstacles
        if not self._settling:
            chunk, places = math.ceil(SETTLING_CHUNK / self.step), np.zeros((3, 2))
            heights_at = address_of(surface_heights, self.ground.surface, places[0], places[1], 0.0, places[2])
            lengths = chunk, math.ceil(LONGEST_SETTLING / (chunk * self.step))
            settling = Settling(
                address_of(advance, *given, 1, True, True), heights_at, *lengths, SLIDING, STILL, places
            )
            self._settling = entry_point(settle, *given, settling, 0.0, 0.0), settling
        return bool(self._settling[0](*given, self._settling[1], float(x), float(y)))

    def _set_mass(self, factor: float) -> None:
        (rover, masses, inertias), model, wheels = self._nominal, self.model, self.step_data.wheels.states
        self.rover = heavier(rover, factor)
        model.body_mass[:], model.body_inertia[:] = factor * masses, factor * inertias
        mujoco.mj_setConst(model, self.data)
        mujoco.mj_resetData(model, self.data)
        wheels["mass_share"] = self.rover.mass / len(wheels)
        wheels["weight_share"] = wheels["mass_share"] * self.ground.planet.gravity
        self.step_data.drives[:] = make_drives(self.rover, model)
        self.drivers = MotorDrivers(self.step_data.drives)


class _ReusedKind(WheeledKind):
    engine_type = _RenewableEngine

    def __init__(self, description: RoverDescription) -> None:
        super().__init__(description)
        self.nominal, self.ruts = description, BufferedRuts(self.ruts.cell, soil_reach(description))
        self.mass_factor: float | None = None
        self._kept: Engine | None = None

    def _unplaced_engine(self, setup: EngineSetup) -> Engine:
        engine = self._kept = self._kept or super()._unplaced_engine(setup)
        assert isinstance(engine, _RenewableEngine)
        engine.renew(setup.ground, self.mass_factor)
        self.description = engine.rover
        return engine


class ReusingAssembler(Assembler):
    """For scenarios that differ only in their seeds, soils and slopes. Each scene ends the use of the one before.

    Only a first rover with wheels is kept. `twin` gives an assembler for another world, which shares what never
    changes.
    """

    def __init__(self) -> None:
        self.mass_factor: float | None = None
        self._kind: _ReusedKind | None = None
        self._first: tuple[Scenario, Ground] | None = None

    def twin(self) -> "ReusingAssembler":
        twin = copy.copy(self)
        twin._kind = self._kind and _ReusedKind(self._kind.nominal)  # noqa: SLF001
        return twin

    def load_kinds(self, scenario: Scenario) -> list[RoverKind]:
        kinds: list[RoverKind] = [self._kind] if self._kind else super().load_kinds(scenario)
        if not kinds[0].description.wheels:
            return kinds
        self._kind = self._kind or _ReusedKind(kinds[0].description)
        self._kind.mass_factor = self.mass_factor
        return [self._kind, *kinds[1:]]

    def make_ground(self, scenario: Scenario, kinds: list[RoverKind], clearings: Sequence[tuple[float, ...]]) -> Ground:
        if self._first and self._first[0].terrain is scenario.terrain:
            return _reseeded(self._first[1], scenario, kinds, clearings)
        ground = super().make_ground(scenario, kinds, clearings)
        self._first = scenario, (kept := copy.copy(ground))
        if len(ground.objects):
            ground.objects.planes()  # so that each copy has them
        kept.notes, kept.objects = list(ground.notes), _copied(ground.objects)
        return ground


def _reseeded(
    first: Ground, scenario: Scenario, kinds: list[RoverKind], clearings: Sequence[tuple[float, ...]]
) -> Ground:
    """The ground that the scenario would build, with the elevation and the horizon that have been read already."""
    ground, terrain, seed = copy.copy(first), first.settings, scenario.seed
    ground.seed, ground.notes, ground.ruts = seed, list(first.notes), [kind.ruts for kind in kinds]
    if not (first.gazebo and scenario.world.has_default_soil):
        ground.soil = scenario.world.soil
    noise, craters = noise_octaves(seed, terrain.roughness or 0.0, terrain.hills), crater_octaves(seed, terrain.craters)
    ground.surface = first.surface._replace(noise=noise, craters=craters)
    rocks, discs = rock_octaves(seed, terrain.rocks), np.array([*start_discs(scenario, kinds), *clearings], float)
    if len(first.objects) and not (terrain.place and len(noise) + len(craters)):  # nothing stands on seeded detail
        ground.objects = objects = _copied(first.objects)
        objects.obstacles = objects.obstacles._replace(rock_octaves=rocks, clearings=discs)
    else:
        ground.objects = GroundObjects(rocks, discs)
        placed = place_objects(terrain.place, ground.surface, ground.size, [])
        if fixed := [*placed, *(first.gazebo.fixed if first.gazebo else ())]:
            ground.objects.add(fixed)
    return ground


def _copied(objects: GroundObjects) -> GroundObjects:
    """The meshes, which never change, are shared. Nothing has moved yet, so the log is a new one."""
    shared: dict[int, Any] = {id(one): one for one in objects}
    return copy.deepcopy(objects, shared | {id(objects.log): UndoLog(POSE_CHANGE)})


def dismantle(scene: Scene) -> None:
    """Make a scene whose parts have gone to the next unusable, and free its memory at once.

    It has many reference cycles, which Python's garbage collector would find only dozens of scenes later.
    """
    rover = scene.first
    clocks = scene.timeline, scene.housekeeping, scene.faults, scene.requirements, scene.adjustments
    for part in (*rover.devices.values(), rover.backend, rover.onboard, rover, *clocks, scene.objects, scene):
        vars(part).clear()


class AssembledSimulation(Simulation):
    def __init__(self, scenario: Scenario, assembler: Assembler) -> None:
        self._assembler = assembler
        super().__init__(scenario)
