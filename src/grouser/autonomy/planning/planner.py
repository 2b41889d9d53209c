"""Plans at two scales: coarse routes to the goal, and a local route that the rover's footprint fits.

Fast marching over the coarse map gives the cost to the goal, which guides hybrid A* on the local map. There are up to
three candidate routes: "cautious", which the rover takes; "direct", which crosses uncertain obstacles; and
"alternative", which keeps away from both.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grouser.autonomy.grid import Grid, blurred
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.poses import heading_of
from grouser.autonomy.mapping.local_map import REACH, LocalTerrain
from grouser.autonomy.mapping.scan import BLOCK
from grouser.autonomy.planning import lattice
from grouser.autonomy.planning.coarse import cost_to_go, way_down
from grouser.autonomy.planning.costs import CoarseCosts, footprint_costs
from grouser.autonomy.planning.custom import CourseSource
from grouser.autonomy.planning.routes import distances, resampled, separation, simplified
from grouser.autonomy.planning.slopes import WALL
from grouser.autonomy.world_model import WorldModel
from grouser.support.arrays import Array, Floats

ARRIVAL_SHARE = 0.7  # of the tolerance, within which a route may end; the rest is for the error in the pose
WIDEST_SHARE = 0.92  # the same, if a rock keeps it from coming nearer
_FARTHEST = 200  # coarse cells to the goal; a farther goal is replaced by a point on the way to it
_MARGIN = 60  # coarse cells round the rover and the goal
_RECALL = 100  # coarse cells within which earlier stops are on the grid too, with the walls that were seen from them
_MISS_COST = 8.0
_HORIZON = 90  # fine cells
_APART = 2.0  # m by which an alternative has to stray from the other routes


class Goal(NamedTuple):
    place: Floats
    tolerance: float


class Gait(NamedTuple):
    """How a rover with a jammed wheel drives best."""

    backward: bool = False  # tail first
    dragged: tuple[int, ...] = ()  # the jammed wheels' indices


_SOUND = Gait()


@dataclass(frozen=True, eq=False)
class PlannedPath:
    poses: Floats  # the local route of the turning point: x, y and heading
    line: Floats  # the chassis's whole way: the local route, and then the coarse one
    costs: lattice.Costmaps
    dead_end: Floats | None = None  # where the coarse route has a gap that the local one could not use

    @property
    def length(self) -> float:
        return float(distances(self.line)[-1])


def turning_pose(X_WB: Floats, limits: Limits) -> Floats:
    """x, y and heading of the turning point, on the ground."""
    x, y, _ = X_WB[:3] @ (*limits.turning_point, limits.wheel_radius - limits.height, 1)
    return np.array([x, y, heading_of(X_WB)])


def transformed(poses: Floats, offsets: Floats) -> Floats:
    """The world positions of points [point, xy] on the rover at each pose: [pose, point, xy]."""
    cos, sin = np.cos(poses[:, 2:]), np.sin(poses[:, 2:])
    x, y = np.transpose(offsets)
    return np.stack([poses[:, :1] + cos * x - sin * y, poses[:, 1:2] + sin * x + cos * y], axis=-1)


def chassis_line(poses: Floats, limits: Limits) -> Floats:
    return transformed(poses, -np.array([limits.turning_point]))[:, 0]


def _search(costs: lattice.Costmaps, target: lattice.SearchTarget, start: Floats, backward: bool) -> Floats:
    """To drive tail first, search with the footprint turned by half a turn."""
    if not backward:
        return lattice.search(costs, target, start)
    half_turn, (x, y) = np.array([0.0, 0.0, math.pi]), target.chassis
    turned = costs._replace(wheels=-costs.wheels, dragged=-costs.dragged, body=costs.body * (-1.0, -1.0, 1.0))
    return lattice.search(turned, target._replace(chassis=(-x, -y)), start + half_turn) - half_turn


class Planner:
    """Plans from one pose. A new one is made for each plan."""

    def __init__(
        self,
        world: WorldModel,
        limits: Limits,
        X_WB: Floats,
        goal: Goal,
        time: float,
        gait: Gait = _SOUND,
        custom: CourseSource | None = None,
    ) -> None:
        self._world, self._limits, self._goal, self._gait = world, limits, goal, gait
        self._start, self._here = turning_pose(X_WB, limits), X_WB[:2, 3]
        self.terrain: LocalTerrain = world.local.terrain(self._here, math.inf, limits)
        world.coarse_map.add(self.terrain, time)
        cell = BLOCK * limits.cell
        toward = goal.place - self._here
        target = self._here + toward * min(_FARTHEST * cell / max(np.hypot(*toward), 1e-9), 1.0)
        passed = [place for place in world.coarse_map.middles() if math.dist(place, self._here) < _RECALL * cell]
        self._grid = Grid.around([self._here, target, *passed], _MARGIN * cell, cell)
        self.coarse = CoarseCosts(world.coarse_map.overview(self._grid), world, limits)
        x, y = self._grid.axes
        miss = np.hypot(x - target[0], y - target[1])
        self._ends = np.where(miss <= max(ARRIVAL_SHARE * goal.tolerance, cell), 0.5 * _MISS_COST * miss, np.inf)
        self._course = custom(world, limits, X_WB, *goal, self.coarse) if custom else None

    @cached_property
    def cautious(self) -> PlannedPath:
        return self._way(bold=False)

    @cached_property
    def bold(self) -> PlannedPath:
        return self._way(bold=True)

    def _way(self, bold: bool) -> PlannedPath:
        limits, goal, grid = self._limits, self._goal, self._grid
        costs = footprint_costs(self.terrain, self._world, limits, bold, self._gait.dragged, self._here)
        if course := self._course:  # a user's route
            field = course.field(self.coarse.costs(bold), self._ends, self.coarse.slopes(bold))
            costs = course.footprint(costs, self.terrain.grid)
            goal = Goal(*course.turn) if course.turn else goal
        else:
            field = cost_to_go(self.coarse.costs(bold), grid.cell, self._ends, self.coarse.slopes(bold))
        target = lattice.SearchTarget(
            lattice.Layer(field, *grid.origin, grid.cell),
            (-limits.turning_point[0], -limits.turning_point[1]),
            (float(goal.place[0]), float(goal.place[1])),
            ARRIVAL_SHARE * goal.tolerance,
            WIDEST_SHARE * goal.tolerance,
            _MISS_COST,
            min(max(_HORIZON * limits.cell, 3.0), REACH * limits.cell - limits.reach),
        )
        poses = _search(costs, target, self._start, self._gait.backward)
        local = chassis_line(poses, limits)
        dead_end = None if course or bold else self._dead_end(field, local[-1], target.horizon)
        return PlannedPath(poses, np.vstack([local, self._line(field, local[-1])[1:]]), costs, dead_end)

    def _dead_end(self, field: Floats, end: Floats, horizon: float) -> Floats | None:
        """If the local route loses ground, the costliest place on the coarse route that it has turned away from.

        Unless that is remembered, the rover comes back as soon as the place is beyond the local route's horizon.
        """
        grid, limits = self._grid, self._limits
        if field[grid.index(end)] <= field[grid.index(self._here)] or math.dist(end, self._here) < 2 * limits.reach:
            return None
        line = resampled(self._line(field, self._here), grid.cell)
        is_near = (distances(line) > 1.5 * limits.reach) & (distances(line) < horizon)
        line = line[is_near & (np.hypot(*(line - self._goal.place).T) > self._goal.tolerance)]
        costs = self.coarse.costs(bold=False)[grid.index(line)]
        return line[costs.argmax()] if len(line) and costs.max() < WALL else None

    def _line(self, field: Floats, start: Floats) -> Floats:
        cells = way_down(field, *map(int, self._grid.index(start)))
        beyond = self._course.beyond[:-1] if self._course else ()
        points = np.vstack([start, self._grid.middle(*cells[1:].T), *beyond, self._goal.place])
        return simplified(points, 0.6 * self._grid.cell)

    def candidates(self) -> dict[str, Floats]:
        """The cautious line first, then each that differs: the bold one, and one that keeps away from both."""
        lines = {"cautious": self.cautious.line}
        if separation(self.bold.line, self.cautious.line) > self._limits.half_width:
            lines["direct"] = self.bold.line
        if self._course:
            return lines
        taken = np.zeros(self._grid.shape, np.float32)
        for line in lines.values():
            taken[self._grid.index(resampled(line, self._grid.cell / 2))] = 1
        crowding = blurred(taken, _APART / self._grid.cell)
        costs = self.coarse.costs(bold=False) * (1 + crowding / crowding.max())
        other = self._line(cost_to_go(costs, self._grid.cell, self._ends, self.coarse.slopes(False)), self._here)
        if all(separation(other, line) > _APART / 2 for line in lines.values()) and not len(self.walled(other)):
            lines["alternative"] = other
        return lines

    def walls_ahead(self) -> Array:
        """The points at which the cautious route is blocked.

        The coarse map may misjudge a gap that the footprint fits, so only a wall past the local route counts.
        """
        return self.walled(self.cautious.line[len(self.cautious.poses) - 1 :])

    def walled(self, line: Floats) -> Array:
        """The points at which a line is blocked, leaving out those so near that the footprint is the better judge."""
        points = resampled(line, self._grid.cell)
        beyond = np.hypot(*(points - self._here).T) > self._limits.reach
        beyond &= np.hypot(*(points - self._goal.place).T) > WIDEST_SHARE * self._goal.tolerance
        return points[self.coarse.blocks(points) & beyond]
