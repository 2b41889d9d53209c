"""What driving, turning and stopping cost a rover on a soil, measured by simulating short drives."""

import math
from typing import NamedTuple

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.rovers.load import on_mains
from grouser.simulation.drive import DriveSettings
from grouser.simulation.scenario import Scenario
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Floats
from grouser.world.planets import PlanetName
from grouser.world.settings import WorldSettings
from grouser.world.soil import Soil
from grouser.world.terrain.settings import TerrainSettings

_SLOPES_DEG = (-15, -8, -4, 0, 6, 12, 18, 26)
_RUN_UP, _MEASURED = 3.0, 2.0  # s
_MIN_PROGRESS = 0.02  # as a fraction of the commanded distance, so that a stuck rover has a finite cost
_CYCLE = 0.2  # s between the pilot's commands
_WEAVE_PERIOD, _WEAVE_CURVATURE = 8.0, 0.8  # s, and 1/m
_SWERVE_CURVATURE, _SWERVE_TIME = 0.4, 16.0  # 1/m, and s
_SURVEY = (0.7, 0.0, -0.7, 0.0)  # rad, to which the mast turns at a stop
_SAMPLES, _SAMPLE_TIME = 4, 25.0  # drives over rough ground, and the seconds of each
_STAND_IN_SEED = 7919  # with the scenario's own, it gives ground of the same kind that is not the true one
_SMALL_CRATER = 2.0  # m; the map has the larger ones


class Mobility(NamedTuple):
    """Arrays with one value for each slope that was asked for."""

    slip: Floats
    sinkage: Floats  # m, averaged over the wheels
    energy: Floats  # J/m


class Manoeuvres(NamedTuple):
    """Energy beyond that of driving straight on smooth ground."""

    turning: float  # J/rad, while it drives
    steering: float  # J/m, while it swerves from side to side
    stopping: float  # J for a stop, a look round with the mast, and a start
    roughness: float  # J/m, over the small rocks and bumps of the terrain


class MobilityModel:
    def __init__(self, scenario: Scenario, planet: PlanetName, soil: Soil, speed: float) -> None:
        """`scenario` has only the rover that is to be measured."""
        world = WorldSettings(planet=planet, soil=soil)
        rover = on_mains(scenario.rover).model_copy(update={"position": (0.0, 0.0), "heading_deg": 0.0})
        tables = {"physics": scenario.physics, "world": world, "rover": rover, "drive": DriveSettings(speed=speed)}
        self._base, self._speed = Scenario().model_copy(update=tables), speed
        self._rows = np.array([self._climb(slope_deg) for slope_deg in _SLOPES_DEG])

    def at(self, slope: Floats) -> Mobility:
        """Interpolate the measurements at `slope`, in radians and positive uphill."""
        return Mobility(*(np.interp(slope, np.radians(_SLOPES_DEG), column) for column in self._rows.T))

    def manoeuvres(self, terrain: TerrainSettings, limits: Limits, seed: int) -> Manoeuvres:
        simulation, level = self._start(), float(self.at(np.zeros(1)).energy[0])
        rover, speed, turned = simulation.rover, self._speed, 0.0
        before = _extra_energy(simulation, level)
        for cycle in range(round(_WEAVE_PERIOD / _CYCLE)):
            heading = simulation.truth.heading
            rover.drive(speed, speed * _WEAVE_CURVATURE * math.sin(math.tau * cycle * _CYCLE / _WEAVE_PERIOD))
            rover.sleep(_CYCLE)
            turned += abs(math.remainder(simulation.truth.heading - heading, math.tau))
        woven = _extra_energy(simulation, level)
        rover.stop()
        mast = [name for name, joint in rover.description.joints.items() if joint.role == "mast" and joint.motor]
        for angle in _SURVEY:
            for name in mast:
                rover.motors[name].set_position(angle * (1 if rover.description.joints[name].axis[2] else 0.3))
            rover.sleep(1.0)
        rover.drive(speed)
        rover.sleep(_RUN_UP)
        stopping = _extra_energy(simulation, level) - woven
        roughness = self._roughness(terrain, limits, seed, level)
        return Manoeuvres(
            max(woven - before, 0.0) / max(turned, 0.1), self._steering(level), max(stopping, 0.0), roughness
        )

    def _start(self, seed: int = 0, **terrain: object) -> Simulation:
        """A rover that has got up to speed."""
        flat = TerrainSettings.model_validate({"source": "flat", **terrain})
        simulation = Simulation(self._base.model_copy(update={"terrain": flat, "seed": seed}))
        simulation.rover.sleep(_RUN_UP)
        return simulation

    def _climb(self, slope_deg: float) -> tuple[float, float, float]:
        simulation = self._start(slope_deg=slope_deg)
        start, spent = simulation.truth.position[0], simulation.scene.first.engine.totals.energy
        simulation.rover.sleep(_MEASURED)
        progress = (simulation.truth.position[0] - start) / math.cos(math.radians(slope_deg))
        slip, sinkage = np.mean([(wheel.slip, wheel.sinkage) for wheel in simulation.truth.wheels.values()], axis=0)
        progress = max(progress, _MIN_PROGRESS * self._speed * _MEASURED)
        energy = (simulation.scene.first.engine.totals.energy - spent) / progress
        return 1.0 if simulation.outcome else slip, sinkage, energy

    def _steering(self, level: float) -> float:
        simulation, speed = self._start(), self._speed
        before, start = _extra_energy(simulation, level), simulation.scene.first.engine.totals.distance
        for cycle in range(round(_SWERVE_TIME / _CYCLE)):
            side = np.sign(math.sin(math.tau * cycle * _CYCLE / _WEAVE_PERIOD))
            simulation.rover.drive(speed, speed * _SWERVE_CURVATURE * side)
            simulation.rover.sleep(_CYCLE)
        driven = max(simulation.scene.first.engine.totals.distance - start, _MIN_PROGRESS * speed * _SWERVE_TIME)
        return max(_extra_energy(simulation, level) - before, 0.0) / driven

    def _roughness(self, terrain: TerrainSettings, limits: Limits, seed: int, level: float) -> float:
        """On other ground with the terrain's statistics, and without the rocks that the pilot would go round."""
        detail: dict[str, object] = {"roughness": terrain.roughness} if terrain.roughness else {}
        for key, largest in (("rocks", 2 * limits.sure_step), ("craters", _SMALL_CRATER)):
            if (sizes := getattr(terrain, key)) and sizes.min_diameter < largest:
                detail[key] = sizes.model_copy(update={"max_diameter": min(sizes.max_diameter, largest)})
        costs = []
        for sample in range(_SAMPLES if detail else 0):
            simulation = self._start((seed ^ _STAND_IN_SEED) + sample, **detail)
            before, start = _extra_energy(simulation, level), simulation.scene.first.engine.totals.distance
            simulation.rover.sleep(_SAMPLE_TIME)
            if (driven := simulation.scene.first.engine.totals.distance - start) > 0.7 * self._speed * _SAMPLE_TIME:
                costs.append((_extra_energy(simulation, level) - before) / driven)  # else a rock has stopped it
        return max(float(np.mean(costs)), 0.0) if costs else 0.0


def _extra_energy(simulation: Simulation, level: float) -> float:
    totals = simulation.scene.first.engine.totals
    return totals.energy - level * totals.distance
