"""Asks a user's planner for a route, checks it, and keeps count of how much of it has been driven."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import map_coordinates

from grouser.autonomy.grid import Grid
from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.scan import BLOCK
from grouser.autonomy.planning.costs import CoarseCosts, hazards
from grouser.autonomy.planning.custom import Course, corner_reach, points_passed
from grouser.autonomy.safety import SafeStop
from grouser.autonomy.swapping.protocols import PlanarPoint, PlannerMap, planar_pose
from grouser.autonomy.swapping.user_part import UserPart
from grouser.autonomy.world_model import WorldModel
from grouser.interface.orbital_map import OrbitalMap
from grouser.support.arrays import Array, Floats

MAX_POINTS = 100_000
_FARTHEST = 1200  # cells along x or y to the goal; a farther goal is replaced by a point on the way to it
_MARGIN = 75  # cells round the rover and the goal
_FIX = "return a list of (x, y) in metres, or None if there is no route"


@dataclass
class CourseState:
    points: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # of the last route, without its start
    passed: int = 0  # how many of them
    start: Floats | None = None  # where the rover was when that route was new
    place: Floats | None = None  # and where at the last call


class UserPlanner:
    def __init__(self, part: UserPart, orbital_map: OrbitalMap | None) -> None:
        self._part, self._orbital_map = part, orbital_map
        self.state = CourseState()

    def __call__(
        self, world: WorldModel, limits: Limits, X_WB: Floats, goal: Floats, tolerance: float, coarse: CoarseCosts
    ) -> Course:
        """What is left of the user's route, on the grid of `coarse`. Raises SafeStop if there is no route."""
        here, cell = X_WB[:2, 3].copy(), BLOCK * limits.cell
        farthest = np.abs(goal - here).max() / cell
        target = goal if farthest <= _FARTHEST else here + (goal - here) * _FARTHEST / farthest
        chart = self._map(Grid.around([here, target], _MARGIN * cell, cell), world, limits, tolerance)
        points = self._checked(self._part(chart, planar_pose(X_WB), PlanarPoint(*target.tolist())), chart, here, target)
        left = self._left_of(points, here, goal, limits, coarse)
        return Course(np.vstack([here, left, goal]), coarse, limits)

    def _map(self, grid: Grid, world: WorldModel, limits: Limits, tolerance: float) -> PlannerMap:
        layers = world.coarse_map.overview(grid)
        coarse = CoarseCosts(layers, world, limits)
        return PlannerMap(
            cell=grid.cell,
            origin=PlanarPoint(*grid.origin),
            known=layers.known.copy(),
            heights=np.where(layers.known, layers.surface, np.nan).astype(float),
            orbital_heights=_resampled(self._orbital_map, grid) if self._orbital_map else None,
            slopes=coarse.slope.astype(float),
            hazards=hazards(layers, world, limits).astype(np.uint8),
            blocked=coarse.walls.copy(),
            costs=coarse.costs(bold=False).astype(float),
            rover_radius=limits.reach,
            tolerance=tolerance,
        )

    def _checked(self, answer: object, chart: PlannerMap, here: Floats, goal: Floats) -> Floats:
        part, (x, y) = self._part, here
        if isinstance(answer, list | tuple | deque):  # a pose may stand beside points
            answer = [one[:2] if isinstance(one, list | tuple) or np.ndim(one) == 1 else one for one in answer]
        if answer is None or (isinstance(answer, list) and not answer) or getattr(answer, "size", None) == 0:
            raise SafeStop(f"{part.key} ({part.title}) found no route to the goal from ({x:z.1f}, {y:z.1f})")
        points = part.numbers(answer, lambda shape: len(shape) == 2 and shape[1] >= 2, _FIX)[:, :2]
        if len(points) > MAX_POINTS:
            raise part.refusal(f"{len(points):,} points", f"the limit is {MAX_POINTS:,}, so leave out some")
        near, (first, last) = max(chart.tolerance, 2 * chart.cell), points[[0, -1]]
        if math.dist(last, goal) > near and math.dist(here, goal) > 2 * near:
            if math.dist(first, goal) <= near and math.dist(last, here) <= near:
                raise part.refusal("a route from the goal to the rover", "reverse it")
            if any(math.dist(chart.place(index), goal) <= 2 * chart.cell for index in (last, last[::-1])):
                raise part.refusal("the indices of cells", "turn each into metres with map.place((row, column))")
        return points

    def _left_of(self, points: Floats, here: Floats, goal: Floats, limits: Limits, coarse: CoarseCosts) -> Floats:
        """A route that begins as the last one did is joined where the rover has got to. Any other is driven whole."""
        state, cell = self.state, coarse.overview.grid.cell
        is_from_start = state.start is not None and math.dist(points[0], state.start) < cell
        points = points[1:] if is_from_start or math.dist(points[0], here) < cell else points
        count = min(len(points), len(state.points))
        shared = int(np.cumprod(np.linalg.norm(points[:count] - state.points[:count], axis=1) < 1e-6).sum())
        if state.start is None or state.place is None or not (shared or is_from_start):
            passed, origin, driven, state.start = 0, here, 0.0, here
        elif shared >= state.passed:
            passed, origin, driven = state.passed, state.place, math.dist(state.place, here)
        else:  # it has changed behind the rover
            passed, origin, driven = max(shared - 1, 0), state.start, math.inf
        line = np.vstack([origin, points[passed:], goal])
        passed = min(passed + points_passed(line, here, driven, corner_reach(limits), coarse), len(points))
        state.points, state.passed, state.place = points, passed, here
        return points[passed:]


def _resampled(orbital: OrbitalMap, grid: Grid) -> Array:
    x, y = np.broadcast_arrays(*grid.axes)
    at = [(y - orbital.origin[1]) / orbital.cell, (x - orbital.origin[0]) / orbital.cell]
    return np.asarray(map_coordinates(orbital.heights, at, float, order=1, cval=np.nan))
