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
from grouser.autonomy.planning.routes import distances, simplified
from grouser.autonomy.planning.slopes import Slopes
from grouser.autonomy.world_model import WorldModel
from grouser.support.arrays import Array, Floats

#: What a metre costs besides, for each rover radius off the route, and at most. That is less than a doubtful rock.
_STRAYING, _MOST_STRAYING = 2.0, 5.0
_DOUBLING = 0.1  # of a corner's reach, by which a route has to come back toward the rover to double back
_PIXELS = 4  # bits of a cell, in drawing


class Turn(NamedTuple):
    """A point of a route that the rover heads for first, since it would otherwise cut across to a later one."""

    place: Floats
    tolerance: float


class Course:
    """`route` leads from the rover to the goal. The field leads only to its first `turn`, if it has one: where it
    doubles back, has bent by much, or leaves the grid.
    """

    def __init__(self, route: Floats, coarse: CoarseCosts, limits: Limits) -> None:
        self._grid = grid = coarse.overview.grid
        self._limits = limits
        reach, route = corner_reach(limits), _subdivided(route, grid.cell, 2 * sum(grid.shape))
        ranges = np.linalg.norm(route - route[0], axis=1)
        is_bent = (distances(route) - ranges > reach) & (ranges > 3 * reach)
        is_outside = ((route < grid.middle(1, 1)) | (route > grid.middle(grid.rows - 2, grid.columns - 2))).any(axis=1)
        last = len(route) - 1
        end = min(_first_turn(route, reach) or last, int((is_bent | is_outside).argmax()) or last)
        self._lead = route[: end + 1]
        self.turn = Turn(route[end], min(_tolerance(route[end], reach, coarse), ranges[end])) if end < last else None
        #: The rest of the route, from that turn.
        self.beyond = simplified(route[end:], grid.cell / 10) if self.turn else route[:0]

    def field(self, costs: Array, ends: Floats, slopes: Slopes) -> Floats:
        """The cost to go from each coarse cell. `ends` is what it costs to finish in each, at the goal."""
        if self.turn:
            ends = np.full(self._grid.shape, np.inf)
            ends[self._grid.index(self._lead[-1])] = 0.0
        return cost_to_go(costs + self._straying(self._grid, 0.0), self._grid.cell, ends, slopes)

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

    It is taken to be at the nearest place that it can have got to, with no turn skipped that it is not near.
    """

    def is_near(corner: Floats) -> bool:
        return math.dist(corner, here) <= _tolerance(corner, reach, coarse)

    tip = _first_turn(line, reach) if driven < math.inf else None
    if tip is not None and is_near(line[tip]):
        passed = tip
    else:
        passed = _nearest_leg(line[: None if tip is None else tip + 1], here, 2 * driven + 4 * reach)
    while (tip := _first_turn(np.vstack([here, line[passed + 1 :]]), reach)) and is_near(line[passed + tip]):
        passed += tip
    return passed


def _nearest_leg(line: Floats, place: Floats, length: float) -> int:
    """The index of the point before a line's nearest place, within a length from its start."""
    legs, room = np.diff(line, axis=0), length - distances(line)[:-1]
    lengths = np.maximum(np.hypot(*legs.T), 1e-9)
    onto = np.clip(np.sum((place - line[:-1]) * legs, axis=1) / lengths, 0, np.clip(room, 0, lengths))
    gaps = np.linalg.norm(line[:-1] + legs * (onto / lengths)[:, None] - place, axis=1)
    leg = int(np.where(room >= 0, gaps, np.inf).argmin())
    return leg + int(onto[leg] > lengths[leg] - 1e-6)


def _first_turn(line: Floats, reach: float) -> int | None:
    """The index of the farthest point from the line's start, before the line first comes back toward that."""
    starts, legs = line[:-1] - line[0], np.diff(line, axis=0)
    shares = np.clip(-np.sum(starts * legs, axis=1) / np.maximum(np.sum(legs**2, axis=1), 1e-12), 0, 1)
    nearest, ranges = np.linalg.norm(starts + shares[:, None] * legs, axis=1), np.linalg.norm(starts, axis=1)
    back = np.flatnonzero(nearest < np.maximum.accumulate(ranges) - _DOUBLING * reach)
    return int(ranges[: back[0] + 1].argmax()) if len(back) else None


def _tolerance(corner: Floats, reach: float, coarse: CoarseCosts) -> float:
    """A corner on blocked ground counts as passed from the edge of that ground."""
    grid = coarse.overview.grid
    depths = cv2.distanceTransform(coarse.walls.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    depth = float(depths[grid.index(corner)])
    return reach + (1.5 * grid.cell * depth + reach if depth else 0.0)


def _subdivided(line: Floats, spacing: float, count: int) -> Floats:
    """With so many further points along its beginning."""
    along = distances(line)
    marks = np.union1d(along, np.minimum(spacing * np.arange(count), along[-1]))
    return np.column_stack([np.interp(marks, along, line[:, 0]), np.interp(marks, along, line[:, 1])])
