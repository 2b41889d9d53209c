"""Publishes the global map as it grows."""

import math
from dataclasses import dataclass

import numpy as np

from grouser.autonomy.knowledge import Knowledge
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.poses import turn_of
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.planning.costs import hazards
from grouser.interface.guidance import Chart, HazardMap
from grouser.interface.rover import Rover
from grouser.support.arrays import Floats

_SPACING = 60  # cells of the near map that the rover moves between two charts


@dataclass
class Edition:
    place: Floats | None = None  # from which the last chart was published
    time: float = -1.0


class Cartographer:
    def __init__(self, rover: Rover, limits: Limits, slam: Slam) -> None:
        self._rover, self._limits, self._slam = rover, limits, slam
        self.state = Edition()

    def update(self, knowledge: Knowledge, driven: bool, resting: bool) -> None:
        """`driven` is by an operator, when no planner adds to the atlas. At rest, the chart is brought up to date."""
        state, here, now = self.state, self._slam.pose[:2, 3], self._rover.time
        moved = math.inf if state.place is None else math.dist(here, state.place) / self._limits.cell
        if moved < (1 if resting else _SPACING) or not knowledge.near.layers.size:
            return
        if driven or resting:
            knowledge.atlas.add(knowledge.near.terrain(here, math.inf, self._limits), now)
        if knowledge.atlas.sheets and knowledge.atlas.sheets[-1].time > state.time:
            self.state = Edition(here.copy(), now)
            self._rover.operator.publish(self._chart(knowledge))

    def _chart(self, knowledge: Knowledge) -> Chart:
        grid, graph = knowledge.atlas.extent(), self._slam.state.graph
        overview = knowledge.atlas.overview(grid)
        marks = HazardMap.of(hazards(overview, knowledge, self._limits), grid.origin, grid.cell)
        motions = zip(graph.times, graph.poses @ np.linalg.inv(graph.first_poses), strict=True) if graph.loops else ()
        revisions = [(time, *X[:3, 3].tolist(), *turn_of(X[:3, :3]).tolist()) for time, X in motions]
        heights = np.where(overview.known, overview.surface, np.nan)
        return Chart.of(self._rover.time, marks, heights, loops=len(graph.loops), revisions=revisions)
