"""A rover's slip, sinkage and energy use on a soil, measured by simulating short drives on uniform slopes."""

import math
from typing import NamedTuple

import numpy as np

from grouser.rovers.load import on_mains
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
_MIN_PROGRESS = 0.02  # as a fraction of the commanded distance, so that a stuck rover has a finite cost


class Mobility(NamedTuple):
    """Arrays with one value for each slope that was asked for."""

    slip: Floats
    sinkage: Floats  # m, averaged over the wheels
    energy: Floats  # J/m


class MobilityModel:
    def __init__(self, scenario: Scenario, planet: PlanetName, soil: Soil, speed: float) -> None:
        world = WorldSettings(planet=planet, soil=soil)
        rover = on_mains(scenario.rover).model_copy(update={"position": (0.0, 0.0), "heading_deg": 0.0})
        tables = {"physics": scenario.physics, "world": world, "rover": rover, "drive": DriveSettings(speed=speed)}
        base = Scenario().model_copy(update=tables)
        self._rows = np.array([_drive(base, slope_deg, speed) for slope_deg in _SLOPES_DEG])

    def at(self, slope: Floats) -> Mobility:
        """Interpolate the measurements at `slope`, in radians and positive uphill."""
        return Mobility(*(np.interp(slope, np.radians(_SLOPES_DEG), column) for column in self._rows.T))


def _drive(base: Scenario, slope_deg: float, speed: float) -> tuple[float, float, float]:
    simulation = Simulation(base.model_copy(update={"terrain": TerrainSettings(source="flat", slope_deg=slope_deg)}))
    simulation.rover.sleep(_RUN_UP)
    start, spent = simulation.truth.position[0], simulation.scene.first.engine.totals.energy
    simulation.rover.sleep(_MEASURED)
    progress = (simulation.truth.position[0] - start) / math.cos(math.radians(slope_deg))
    slip, sinkage = np.mean([(wheel.slip, wheel.sinkage) for wheel in simulation.truth.wheels.values()], axis=0)
    energy = (simulation.scene.first.engine.totals.energy - spent) / max(progress, _MIN_PROGRESS * speed * _MEASURED)
    return 1.0 if simulation.outcome else slip, sinkage, energy
