"""Plans the legs of a schedule: the cheapest path between two sites, with its cost and difficulty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from grouser.autonomy.planning.coarse import cost_to_go, way_down
from grouser.autonomy.planning.routes import as_path, distances, resampled, simplified
from grouser.interface.messages import Mission
from grouser.operations.energy_forecast import EnergyForecaster
from grouser.operations.traversability import TraversabilityMap
from grouser.support.arrays import Array, Floats
from grouser.support.settings import Point

_MAX_CELLS = 400  # along a side of the traversability map
_MARGIN = 12  # the space left round the sites for detours, in units of the rover's reach
_IMPASSABLE_SLIP = 0.8
# Assumed. The slip, sinkage (in wheel radii) and ratio of path to straight line at which difficulty reaches 1.
_HARDEST_SLIP, _HARDEST_SINKAGE, _HARDEST_DETOUR = 0.6, 0.5, 1.5
_MARGINAL_COST, _SLIP_COST = 3.0, 4.0  # extra cost of a metre, in metres of good ground


@dataclass(frozen=True)
class Leg:
    """An item of `schedule.legs`: the cheapest path to a task.

    The members from `departure` to `least_charge` need an orbital map and a battery, and include the task at the leg's
    end.
    """

    points: tuple[Point, ...]
    reason: str = ""
    """Why the leg is infeasible, in which case its numbers are zero."""
    length: float = 0.0
    """Its length."""
    time: float = 0.0
    """The driving time, without turns and stops."""
    energy: float = 0.0
    """The motors' energy, with turns and stops."""
    obstacles: int = 0
    """The number of hazards on the straight line."""
    worst_slip: float = 0.0
    """The greatest expected slip."""
    worst_sinkage: float = 0.0
    """The greatest expected sinkage."""
    difficulty: float = 0.0
    """From 0 to 1, the worst of three fractions: of a 50 % detour, of a slip of 0.6, and of a sinkage of half a wheel's
    radius. Those bounds are assumed.
    """
    # With an orbital map and a battery. Times are the run's, and the figures take in the task at the leg's end.
    departure: float | None = None
    """The time of setting off."""
    arrival: float | None = None
    """The time at which the task begins."""
    wait: float = 0.0
    """The total waiting time."""
    waits: tuple[tuple[Point, float], ...] = ()
    """Each place of waiting, with the time at which the wait ends."""
    total_energy: float | None = None
    """The energy of all loads."""
    charge: float | None = None
    """The charge when the task ends."""
    least_charge: float | None = None
    """The lowest charge."""

    @property
    def feasible(self) -> bool:
        return not self.reason

    @property
    def grade(self) -> str:
        """`easy`, `moderate` or `hard`, by thirds of `difficulty`; or `infeasible`."""
        return ("easy", "moderate", "hard")[min(int(3 * self.difficulty), 2)] if self.feasible else "infeasible"


class LegPlanner:
    """Plans on a costmap that covers all the sites."""

    def __init__(self, forecaster: EnergyForecaster, mission: Mission, sites: Sequence[Point]) -> None:
        ground, limits = forecaster.ground, forecaster.limits
        self._forecaster, self._limits, self._mission = forecaster, limits, mission
        low, high = np.min(sites, axis=0), np.max(sites, axis=0)
        margin = max(_MARGIN * limits.reach, 0.2 * (high - low).max())
        cell = max(limits.half_width / 3, ((high - low).max() + 2 * margin) / _MAX_CELLS)
        x, y = (np.arange(low[axis] - margin, high[axis] + margin, cell) for axis in (0, 1))
        self._grid = grid = TraversabilityMap(ground, limits, x, y)
        slip = forecaster.mobility(x, y[:, None], grid.slope).slip
        self._lethal = grid.inflated(grid.blocked | (slip > _IMPASSABLE_SLIP)) | grid.outside
        marginal = grid.inflated(grid.marginal)
        self._costs = np.where(self._lethal, np.inf, 1 + _SLIP_COST * slip.clip(0) + _MARGINAL_COST * marginal)
        self._hazards = cv2.connectedComponents((self._lethal | marginal).view(np.uint8))[1]
        self._cost_to: dict[Point, Floats] = {}

    def between(self, start: Point, end: Point) -> Leg:
        grid = self._grid
        if (self._lethal | ~self._near(end)).all():
            return Leg((start, end), "The site lies off the map, or on ground that is too steep, rocky or soft.")
        if end not in self._cost_to:
            ends = np.where(self._near(end) & ~self._lethal, self._distances(end), np.inf)
            self._cost_to[end] = cost_to_go(self._costs, grid.cell, ends)
        exits = np.where(self._near(start), self._cost_to[end] + 2 * _MARGINAL_COST * self._distances(start), np.inf)
        if np.isinf(exits).all():
            return Leg((start, end), "There is no way there that is not too steep, rocky or soft.")
        cells = way_down(self._cost_to[end], *map(int, np.unravel_index(exits.argmin(), exits.shape)))
        line = np.vstack([start, (grid.x[0], grid.y[0]) + grid.cell * cells[:, ::-1], end])
        return self.along(simplified(line, grid.cell / 2))

    def along(self, corners: Floats) -> Leg:
        grid, limits, direct = self._grid, self._limits, math.dist(corners[0], corners[-1])
        crossed = np.unique(self._hazards[grid.index(resampled(corners[[0, -1]], grid.cell / 2))])
        obstacles = int(np.count_nonzero(crossed))
        line, length = resampled(corners, max(grid.cell, limits.reach)), float(distances(corners)[-1])
        at, stride = grid.index(line), max(length / (len(line) - 1), 1e-9)
        climb = np.arctan(np.gradient(grid.heights[at]) / stride).clip(-grid.slope[at], grid.slope[at])
        mobility = self._forecaster.mobility(line[:, 0], line[:, 1], climb)
        commanded = min(self._mission.speed, limits.top_speed) * limits.pace(grid.slope[at])
        speed = commanded * (1 - mobility.slip.clip(0, 0.9))
        slip, sinkage = float(mobility.slip.max()), float(mobility.sinkage.max())
        detour = (length - direct) / max(direct, _MARGIN * limits.reach) / (_HARDEST_DETOUR - 1)
        hardest = max(detour, slip / _HARDEST_SLIP, sinkage / (_HARDEST_SINKAGE * limits.wheel_radius))
        costs = length * float(np.mean(1 / speed)), self._forecaster.along(corners)
        return Leg(as_path(corners), "", length, *costs, obstacles, slip, sinkage, min(hardest, 1.0))

    def _distances(self, site: Point) -> Floats:
        return np.hypot(self._grid.x - site[0], self._grid.y[:, None] - site[1])

    def _near(self, site: Point) -> Array:
        return self._distances(site) <= max(self._mission.tolerance, self._grid.cell)
