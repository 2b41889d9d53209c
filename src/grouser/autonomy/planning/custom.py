"""Leads the local search along a route that a user's planner has given, in place of the pilot's coarse route.

Ground costs more the farther it lies from the route. So the rover keeps to the route where it can, goes round what
blocks it, and comes back.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from grouser.autonomy.grid import Grid
from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.coarse import cost_to_go
from grouser.autonomy.planning.costs import CoarseCosts
from grouser.autonomy.planning.lattice import FORBIDDEN, Costmaps
from grouser.autonomy.planning.routes import distances
from grouser.autonomy.world_model import WorldModel
from grouser.support.arrays import Array, Floats

#: What a metre costs besides, for each rover radius off the route, and at most. That is less than a doubtful rock.
_STRAYING, _MOST_STRAYING = 2.0, 5.0
_PIXELS = 4  # bits of a cell, in drawing


class Turn(NamedTuple):
    """The point at which a route doubles back, which the rover has to reach before it goes on."""

    place: Floats
    tolerance: float


class Course:
    """`route` leads from the rover to the goal. The field leads to its first `turn`, or to the grid's edge."""

    def __init__(self, route: Floats, coarse: CoarseCosts, limits: Limits) -> None:
        self._grid, self._limits = coarse.overview.grid, limits
        reach = corner_reach(limits)
        inside = _inside(route, self._grid)
        tip = _first_turn(inside, reach)
        self._lead = inside[: None if tip is None else tip + 1]
        self.turn = None if tip is None else Turn(inside[tip], _tolerance(inside[tip], reach, coarse))
        #: The rest of the route. It is empty if the field leads to the goal itself.
        self.beyond = route[len(self._lead) - 1 :] if self.turn or inside is not route else route[:0]

    def field(self, costs: Array, ends: Floats) -> Floats:
        """The cost to go from each coarse cell. `ends` is what it costs to finish in each, at the goal."""
        if len(self.beyond):
            ends = np.full(self._grid.shape, np.inf)
            ends[self._grid.index(self._lead[-1])] = 0.0
        return cost_to_go(costs + self._straying(self._grid, 0.0), self._grid.cell, ends)

    def footprint(self, costs: Costmaps, grid: Grid) -> Costmaps:
        """The local search's costs on their `grid`, with those of straying."""
        layer = costs.wheel_costs
        straying = self._straying(grid, self._limits.half_width) * (layer.values < FORBIDDEN)
        return costs._replace(wheel_costs=layer._replace(values=layer.values + straying))

    def _straying(self, grid: Grid, free: float) -> Array:
        picture = np.ones(grid.shape, np.uint8)
        corners = np.round(((self._lead - grid.origin) / grid.cell - 0.5) * 2**_PIXELS).astype(np.int32)
        cv2.polylines(picture, [corners], False, (0,), 1, cv2.LINE_8, _PIXELS)
        gaps = grid.cell * cv2.distanceTransform(picture, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return np.clip(_STRAYING * (gaps - free) / self._limits.reach, 0, _MOST_STRAYING).astype(np.float32)


#: From the world, the limits, X_WB, the goal with its tolerance, and the coarse costs.
CourseSource = Callable[[WorldModel, Limits, Floats, Floats, float, CoarseCosts], Course]


def corner_reach(limits: Limits) -> float:
    """How near a corner counts as passing it."""
    return max(0.8 * limits.reach, 8 * limits.cell)


def points_passed(line: Floats, here: Floats, driven: float, reach: float, coarse: CoarseCosts) -> int:
    """How many points of a line, after its first, a rover has passed that was at the first `driven` metres ago.

    It is taken to be at the nearest place that it can have got to. It cannot skip a point where the line doubles back.
    """
    along, passed = distances(line), 0
    while driven < math.inf and (tip := _first_turn(line[passed:], reach)) is not None:
        if math.dist(line[passed + tip], here) > _tolerance(line[passed + tip], reach, coarse):
            line = line[: passed + tip + 1]
            break
        passed += tip
    starts, legs = line[passed:-1], np.diff(line[passed:], axis=0)
    if not len(legs):
        return passed
    lengths = np.maximum(np.hypot(*legs.T), 1e-9)
    room = along[passed] + 2 * driven + 4 * reach - along[passed : len(line) - 1]
    onto = np.clip(np.sum((here - starts) * legs, axis=1) / lengths, 0, np.clip(room, 0, lengths))
    gaps = np.linalg.norm(starts + legs * (onto / lengths)[:, None] - here, axis=1)
    leg = int(np.where(room >= 0, gaps, np.inf).argmin())
    return passed + leg + int(onto[leg] > lengths[leg] - 1e-6)


def _first_turn(line: Floats, depth: float) -> int | None:
    """The index of the farthest point from the line's start, before the line first comes back by more than `depth`."""
    starts, legs = line[:-1] - line[0], np.diff(line, axis=0)
    shares = np.clip(-np.sum(starts * legs, axis=1) / np.maximum(np.sum(legs**2, axis=1), 1e-12), 0, 1)
    nearest, ranges = np.linalg.norm(starts + shares[:, None] * legs, axis=1), np.linalg.norm(starts, axis=1)
    back = np.flatnonzero(nearest < np.maximum.accumulate(ranges) - depth)
    return int(ranges[: back[0] + 1].argmax()) if len(back) else None


def _tolerance(corner: Floats, reach: float, coarse: CoarseCosts) -> float:
    """A corner on blocked ground counts as passed from the edge of that ground."""
    grid = coarse.overview.grid
    depths = cv2.distanceTransform(coarse.walls.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    depth = float(depths[grid.index(corner)])
    return reach + (1.5 * grid.cell * depth + reach if depth else 0.0)


def _inside(line: Floats, grid: Grid) -> Floats:
    """A line that begins on a grid, up to where it first leaves it."""
    low, high = grid.middle(1, 1), grid.middle(grid.rows - 2, grid.columns - 2)
    outside = np.flatnonzero(((line < low) | (line > high)).any(axis=1))
    if not len(outside):
        return line
    start, end = line[outside[0] - 1 : outside[0] + 1]
    edge = np.clip(end, low, high)
    share = min((edge - start)[edge != end] / (end - start)[edge != end])
    return np.vstack([line[: outside[0]], start + share * (end - start)])
