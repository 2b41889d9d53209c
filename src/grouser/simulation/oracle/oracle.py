"""Whether a rover has a safe route to its goal on the true ground, as that was at the start, and the shortest one.

A route is safe if it keeps to the pilot's own limits, with no margin: on the tilt of the plane that best fits the
ground under the wheels, on the height of obstacles within half the rover's width, and on the slip of a steady climb.
It is found by A* with 32 neighbours, and then straightened.

The result bounds what a pilot can do, and does not prove that the rover can drive the route. It ignores room to turn,
belly clearance, sideways slip, other rovers, light, power and faults. The map has one height at each place, so a route
cannot go both over and under a bridge.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.rovers.solids import outline
from grouser.simulation.oracle.routing import Route, shortest_route
from grouser.simulation.oracle.search import Rules, TrueMap, mark_nearest
from grouser.simulation.oracle.surface import TrueSurface, scarp_edges
from grouser.simulation.oracle.traction import FIRM, traction_map
from grouser.simulation.rover_entity import RoverEntity
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import FIXED, obstacle_points

MAX_NODES = 6_000_000
MAX_WAYPOINTS = 100
_CELLS_IN_HALF_WIDTH, _LARGEST_CELL = 2.5, 0.25
_MOST_COARSENING = 2.5  # times the cell, which is then the rover's half width
_MARGIN_SHARE, _LEAST_MARGIN, _MOST_MARGIN = 0.25, 40, 400  # of the route's extent; and in half widths of the rover
_WIDENING = 3.0


class Verdict(NamedTuple):
    route: Route | None
    cell: float
    margin: float
    is_open: bool  # whether a better route might lie beyond the margin


class Oracle:
    """It records the scene when it is made, and searches when `verdict` is first read."""

    def __init__(self, rover: RoverEntity, fleet: Sequence[RoverEntity], origin: str) -> None:
        self._ground = ground = rover.engine.ground
        self._description, self._soil, drive = rover.kind.description, ground.soil, rover.member.drive
        self.limits = limits = Limits.of(self._description, ground.planet.gravity)
        self._start = rover.truth.position
        self.targets, self.tolerance = [(float(x), float(y)) for x, y in drive.route], drive.tolerance
        self._solids, self._rocks = _objects(ground, fleet)
        self._rules = Rules(
            _footprint(limits),
            limits.half_width,
            math.tan(limits.slope),
            math.tan(limits.descent),
            math.cos(limits.cross_slope),
        )
        self._size = max(limits.half_width, limits.wheel_radius)
        self.finest_cell = min(self._size / _CELLS_IN_HALF_WIDTH, _LARGEST_CELL)
        places = np.array([self._start[:2], *self.targets])
        self._low, self._high = places.min(axis=0), places.max(axis=0)
        extent = math.dist(self._low, self._high)
        self._margin = min(max(_MARGIN_SHARE * extent, _LEAST_MARGIN * self._size), _MOST_MARGIN * self._size)
        key = f"{origin}: {rover.member.drive_key}.oracle"
        if (count := len(self.targets) - 1) > MAX_WAYPOINTS:
            raise InputError(f"{key}: takes up to {MAX_WAYPOINTS} waypoints, not {count}; remove some, or the key")
        if self._cell_for(self._margin) > _MOST_COARSENING * self.finest_cell:
            width, length = np.subtract(*self._area(self._margin)[::-1])
            most = MAX_NODES * (_MOST_COARSENING * self.finest_cell) ** 2
            raise InputError(
                f"{key}: the route and its margin span {width:,.0f} by {length:,.0f} m, and the limit for this rover "
                f"is {most / 1e6:.2g} km²; bring the goal nearer, or set oracle = false"
            )

    @functools.cached_property
    def verdict(self) -> Verdict:
        """If the search meets the edge of its map, it is made once more on a wider one."""
        first, margin = self._search(self._margin), _WIDENING * self._margin
        while first.is_open and margin > 1.1 * self._margin:
            if self._cell_for(margin) <= _MOST_COARSENING * self.finest_cell:
                second = self._search(margin)
                is_worse = first.route and (not second.route or second.route.length > first.route.length)
                return first._replace(margin=margin, is_open=second.is_open) if is_worse else second
            margin *= 0.9
        return first

    @property
    def has_searched(self) -> bool:
        return "verdict" in vars(self)

    def _search(self, margin: float) -> Verdict:
        grid = self.true_map(margin)
        route, is_open = shortest_route(grid, self._rules, self.targets, self.tolerance)
        return Verdict(route, grid.cell, margin, is_open)

    def _area(self, margin: float) -> tuple[Floats, Floats]:
        """The south-west and north-east corners."""
        edge = np.maximum(np.divide(self._ground.size, 2), abs(self._start[:2]))
        return np.clip(self._low - margin, -edge, edge), np.clip(self._high + margin, -edge, edge)

    def _cell_for(self, margin: float) -> float:
        low, high = self._area(margin)
        return max(self.finest_cell, math.sqrt(np.prod(high - low) / MAX_NODES))

    def true_map(self, margin: float) -> TrueMap:
        """The grid of the true ground within `margin` of the route. The start is one of its nodes."""
        ground, limits, start, cell = self._ground, self.limits, self._start, self._cell_for(margin)
        span = math.ceil(np.hypot(*self._rules.wheels.T).max() / cell)  # nodes from the rover's middle to a wheel
        border = span + 7  # with a move, and the shifts of a node and of a wheel
        beyond = border + 2  # so that the search meets the edge of the terrain first
        x, y = (
            at + cell * np.arange(math.floor((low - at) / cell) - beyond, math.ceil((high - at) / cell) + beyond + 1)
            for at, low, high in zip(start[:2], *self._area(margin), strict=True)
        )
        area, surface = (x[0], y[0], x[-1], y[-1]), self._surface()
        soil, heights = surface.heights(x, y[:, None])
        bare = heights <= soil
        traction = traction_map(self._description, self._soil, ground.soil_patches, ground.planet.gravity, x, y)
        traction[~bare] = FIRM
        rocks = surface.rock_edges(area, self._rocks, limits.step)
        walls = surface.wall_edges(area, limits, cell), scarp_edges(soil, bare, x, y, limits)
        edges = np.concatenate([rocks, *walls]).reshape(-1, 4)
        row, column = abs(y - start[1]).argmin(), abs(x - start[0]).argmin()
        under = soil[row - span : row + span + 1, column - span : column + span + 1]
        grid = TrueMap(
            *(float(x[0]), float(y[0]), cell, border, (ground.size[0] / 2, ground.size[1] / 2)),
            *((heights - start[2]).astype(np.float32), traction, edges, len(rocks)),
            *(np.full(heights.shape, -1, np.int32), (float(start[0]), float(start[1])), math.inf),
            float(np.hypot(*np.gradient(under, cell)).max()),
        )
        within = limits.half_width + 1.5 * cell
        distances = np.full(heights.shape, within, np.float32)
        mark_nearest(grid, within, distances)
        return grid._replace(start_clearance=float(distances[row, column]))

    def _surface(self) -> TrueSurface:
        """The rover passes under what is higher than itself, unless it starts up there."""
        shapes = [shape for link in self._description.links for shape in link.shapes if shape.collides]
        headroom = self.limits.height + max([self.limits.wheel_radius, *(outline(one)[:, 2].max() for one in shapes)])
        floor = self._start[2] - self.limits.height
        is_raised = floor > self._ground.undisturbed_height(*self._start[:2]) + max(self.limits.step, headroom / 2)
        return TrueSurface(self._ground, self._solids, headroom, floor + headroom if is_raised else -math.inf)


def _footprint(limits: Limits) -> Floats:
    """The wheels about their middle. Where they are all in one line, their rims and sides give the plane its width."""
    wheels: Floats = limits.wheels - limits.wheels.mean(axis=0)
    if np.linalg.matrix_rank(wheels, tol=0.1 * limits.wheel_radius) < 2:
        corners = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) * (limits.wheel_radius, limits.wheel_width / 2)
        wheels = (wheels[:, None] + corners).reshape(-1, 2)
    return wheels


def _objects(ground: Ground, fleet: Sequence[RoverEntity]) -> tuple[list[Floats], Floats]:
    """The points of the objects' convex pieces, and of the placed rocks. Rovers and their loads are left out."""
    pieces = ground.obstacles.placed[np.isfinite(ground.obstacles.placed["position"][:, 0])]
    points = obstacle_points(ground.obstacles, pieces)
    kinds: Array = np.array([ground.objects[owner].kind for owner in pieces["owner"]], str)
    kept = kinds != "proxy"
    for rover in fleet:
        position = rover.truth.position
        near = np.linalg.norm(pieces["position"][:, :2] - position[:2], axis=1) < rover.kind.reach
        on_top = near & (pieces["position"][:, 2] > position[2]) & (pieces["mobility"] != FIXED)
        kept &= ~np.isin(pieces["owner"], pieces["owner"][on_top])
    is_rock = np.isin(kinds, ("rock", "loose rock"))
    return list(points[kept & ~is_rock]), points[kept & is_rock]
