"""How a rover does on a soil, found by simulating short drives up and down even slopes."""

import math
from typing import NamedTuple

import numpy as np

from grouser.simulation.drive import DriveSettings
from grouser.simulation.scenario import Scenario
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Floats
from grouser.world.planets import PlanetName
from grouser.world.settings import WorldSettings
from grouser.world.soil import Soil
from grouser.world.terrain.settings import TerrainSettings

_SLOPES_DEG = (-15, 0, 6, 12, 18, 26)
_RUN_UP, _MEASURED = 3.0, 2.0  # s
_LEAST_PROGRESS = 0.02  # of the speed, so that a rover that stands still has a finite cost


class Going(NamedTuple):
    """Each at some slopes."""

    slip: Floats
    sinkage: Floats  # the wheels' mean
    energy: Floats  # for each metre


class Trials:
    def __init__(self, scenario: Scenario, planet: PlanetName, soil: Soil, speed: float) -> None:
        world = WorldSettings(planet=planet, soil=soil)
        rover = scenario.rover.model_copy(update={"position": (0.0, 0.0), "heading_deg": 0.0})
        tables = {"physics": scenario.physics, "world": world, "rover": rover, "drive": DriveSettings(speed=speed)}
        base = Scenario().model_copy(update=tables)
        self._rows = np.array([_drive(base, slope_deg, speed) for slope_deg in _SLOPES_DEG])

    def at(self, slope: Floats) -> Going:
        """`slope` is positive uphill."""
        return Going(*(np.interp(slope, np.radians(_SLOPES_DEG), column) for column in self._rows.T))


def _drive(base: Scenario, slope_deg: float, speed: float) -> tuple[float, float, float]:
    simulation = Simulation(base.model_copy(update={"terrain": TerrainSettings(source="flat", slope_deg=slope_deg)}))
    simulation.rover.sleep(_RUN_UP)
    start, spent = simulation.truth.position[0], simulation._engine.totals.energy
    simulation.rover.sleep(_MEASURED)
    progress = (simulation.truth.position[0] - start) / math.cos(math.radians(slope_deg))
    slip, sinkage = np.mean([(wheel.slip, wheel.sinkage) for wheel in simulation.truth.wheels.values()], axis=0)
    energy = (simulation._engine.totals.energy - spent) / max(progress, _LEAST_PROGRESS * speed * _MEASURED)
    return 1.0 if simulation.outcome else slip, sinkage, energy
