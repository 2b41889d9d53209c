"""What mission control knows of the terrain, and the forecasts that it makes from that."""

import functools

from grouser.autonomy.limits import Limits
from grouser.operations.energy_forecast import EnergyForecaster
from grouser.simulation.orbital_survey import orbital_ground
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.world.soil import Soil

_RESOLUTION = 1.0  # m, as HiRISE's elevation models have
_LEAST_CELLS = 50  # across a small terrain


class GroundMap:
    """The terrain as seen from orbit at `resolution`, or the true terrain if that is None."""

    def __init__(self, scene: Scene, resolution: float | None) -> None:
        self._scene = scene
        self._forecaster = functools.lru_cache(32)(self._make_forecaster)
        self.set_resolution(resolution)

    def set_resolution(self, resolution: float | None) -> None:
        self.resolution = resolution
        self.ground = orbital_ground(self._scene.ground, resolution) if resolution else self._scene.ground
        self._forecaster.cache_clear()

    @property
    def usual_resolution(self) -> float:
        """That of the first rover's own orbital map, if the scenario gives one."""
        given = self._scene.scenario.drive.orbital_map
        return (given and given.resolution) or min(_RESOLUTION, min(self._scene.ground.size) / _LEAST_CELLS)

    def forecaster(self, rover: RoverEntity) -> EnergyForecaster:
        """The rover's forecaster for the soil's current parameters."""
        return self._forecaster(rover, self._scene.adjustments.soil)

    def _make_forecaster(self, rover: RoverEntity, soil: Soil) -> EnergyForecaster:
        limits = Limits.of(rover.kind.description, rover.onboard.gravity)
        speed = min(rover.onboard.mission.speed, limits.top_speed)
        return EnergyForecaster(self._scene.scenario.alone(rover.name), self.ground, limits, speed, soil)
