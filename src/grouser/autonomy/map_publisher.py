"""Publishes the global map as it grows."""

import math
from dataclasses import dataclass

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.poses import turn_of
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.planning.costs import hazards
from grouser.autonomy.world_model import WorldModel
from grouser.interface.guidance import Chart, HazardMap
from grouser.interface.rover import Rover
from grouser.support.arrays import Floats

_SPACING = 60  # cells of the local map that the rover moves between two charts


@dataclass
class PublisherState:
    place: Floats | None = None  # from which the last chart was published
    time: float = -1.0


class MapPublisher:
    def __init__(self, rover: Rover, limits: Limits, slam: Slam) -> None:
        self._rover, self._limits, self._slam = rover, limits, slam
        self.state = PublisherState()

    def update(self, world: WorldModel, driven: bool, resting: bool) -> None:
        """Publish a chart if one is due. While an operator drives (`driven`) or at rest, add the submap here."""
        state, here, now = self.state, self._slam.pose[:2, 3], self._rover.time
        moved = math.inf if state.place is None else math.dist(here, state.place) / self._limits.cell
        if moved < (1 if resting else _SPACING) or not world.local.layers.size:
            return
        if driven or resting:
            world.coarse_map.add(world.local.terrain(here, math.inf, self._limits), now)
        if world.coarse_map.submaps and world.coarse_map.submaps[-1].time > state.time:
            self.state = PublisherState(here.copy(), now)
            self._rover.operator.publish(self._chart(world))

    def _chart(self, world: WorldModel) -> Chart:
        grid, graph = world.coarse_map.extent(), self._slam.state.graph
        overview = world.coarse_map.overview(grid)
        hazard_map = HazardMap.of(hazards(overview, world, self._limits), grid.origin, grid.cell)
        motions = zip(graph.times, graph.poses @ np.linalg.inv(graph.first_poses), strict=True) if graph.loops else ()
        revisions = [(time, *X[:3, 3].tolist(), *turn_of(X[:3, :3]).tolist()) for time, X in motions]
        heights = np.where(overview.known, overview.surface, np.nan)
        return Chart.of(self._rover.time, hazard_map, heights, loops=len(graph.loops), revisions=revisions)
