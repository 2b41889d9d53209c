"""What a rover can stand on, and the edges of what is too tall for it to climb."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull

from grouser.autonomy.limits import Limits
from grouser.support.arrays import Array, Floats
from grouser.world.ground import Area, Ground
from grouser.world.terrain.obstacles import hull_planes, obstacle_points

_TALLEST_ROCK = 0.9  # diameters above the ground: 0.6 on the level, with room for a slope and for hollows
_BEARINGS = np.linspace(0, 2 * math.pi, 24, endpoint=False)  # of the corners of a rock's outline
_ROCKS_AT_ONCE = 4096
_HAIR = 1e-3  # m


class Solid:
    """A convex piece of an object."""

    def __init__(self, points: Floats) -> None:
        self.low, self.high = points.min(axis=0), points.max(axis=0)
        self._points, self._planes = points, np.unique(hull_planes(points), axis=0)

    def span(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The heights of its underside and its top at each place. Beside it, the top is −∞."""
        bottom, top = np.full(x.shape, self.low[2]), np.full(x.shape, self.high[2])
        for east, north, up, offset in self._planes:
            beyond = east * x + north * y + offset
            if abs(up) < 1e-9:
                top[beyond > 0] = -math.inf
            elif up > 0:
                top = np.minimum(top, -beyond / up)
            else:
                bottom = np.maximum(bottom, -beyond / up)
        return bottom, np.where(top >= bottom - _HAIR, top, -math.inf)

    def outline(self, spacing: float) -> Floats:
        """[edge, end, xy] anticlockwise, in edges no longer than `spacing`."""
        corners = self._points[ConvexHull(self._points[:, :2], qhull_options="QJ").vertices, :2]
        sides = zip(corners, np.roll(corners, -1, axis=0), strict=True)
        ring = np.vstack(
            [np.linspace(a, b, math.ceil((math.dist(a, b) - 1e-6) / spacing), endpoint=False) for a, b in sides]
        )
        return np.stack([ring, np.roll(ring, -1, axis=0)], axis=1)


class TrueSurface:
    """The soil and the objects on it, with one height at each place.

    An object counts where its underside is less than `headroom` above the soil, or lower than `ceiling`.
    """

    def __init__(self, ground: Ground, solids: Sequence[Floats], headroom: float, ceiling: float) -> None:
        self._ground, self._headroom, self._ceiling = ground, headroom, ceiling
        self._solids = [Solid(points) for points in solids if np.ptp(points[:, :2], axis=0).max() > _HAIR]

    def heights(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The heights of the bare soil, and of the soil or the highest object on it."""
        soil = self._ground.undisturbed_height(x, y)
        if not self._solids:
            return soil, soil
        east, north = (np.broadcast_to(axis, soil.shape).ravel() for axis in (x, y))
        top, order = soil.flatten(), np.argsort(east, kind="stable")
        sorted_east = east[order]
        for solid in self._solids:
            near = order[slice(*np.searchsorted(sorted_east, (solid.low[0], solid.high[0])))]
            near = near[(solid.low[1] <= north[near]) & (north[near] <= solid.high[1])]
            top[near] = np.maximum(top[near], self._top_of(solid, east[near], north[near], soil.flat[near]))
        return soil, top.reshape(soil.shape)

    def _top_of(self, solid: Solid, x: Floats, y: Floats, soil: Floats) -> Floats:
        bottom, top = solid.span(x, y)
        return np.where(bottom < np.maximum(soil + self._headroom, self._ceiling), top, -math.inf)

    def rock_edges(self, area: Area, placed: Floats, step: float) -> Floats:
        """[edge, end, xy] round the seeded rocks, and the `placed` ones [rock, point, xyz], that are over `step`."""
        ground, edges = self._ground, [self._tall_outlines(placed, step)]
        for size_class, octave in enumerate(ground.obstacles.rock_octaves):
            if 2 * _TALLEST_ROCK * octave["diameter"] > step:
                rocks = ground.rocks_in(area, size_class)
                rocks = rocks[_TALLEST_ROCK * rocks["diameter"] > step]
                for first in range(0, len(rocks), _ROCKS_AT_ONCE):
                    points = obstacle_points(ground.obstacles, rocks[first : first + _ROCKS_AT_ONCE])
                    edges.append(self._tall_outlines(points, step))
        return np.concatenate(edges)

    def _tall_outlines(self, points: Floats, step: float) -> Floats:
        """A rock's summit is its point that is highest above the ground. Buried points are drawn up towards that."""
        above = points[..., 2] - self.heights(points[..., 0], points[..., 1])[1]
        is_tall = above.max(axis=1) > step
        plans, above = points[is_tall, :, :2], above[is_tall, :, None]
        summits, buried = np.take_along_axis(plans, above.argmax(axis=1, keepdims=True), axis=1), np.maximum(-above, 0)
        plans = plans + buried / (buried + above.max(axis=1, keepdims=True)) * (summits - plans)
        farthest = (plans @ [np.cos(_BEARINGS), np.sin(_BEARINGS)]).argmax(axis=1)
        corners = np.take_along_axis(plans, farthest[..., None], axis=1)
        edges: Floats = np.stack([corners, np.roll(corners, -1, axis=1)], axis=2)
        return edges[farthest != np.roll(farthest, -1, axis=1)]

    def wall_edges(self, area: Area, limits: Limits, spacing: float) -> Floats:
        """[edge, end, xy] where an object rises by more than a step, within a wheel's diameter of its outline.

        What a slope within the rover's limit would rise is not counted, so the foot of a ramp is no wall.
        """
        depths = np.array([_HAIR, 0.25 * limits.wheel_radius, limits.wheel_radius, 2 * limits.wheel_radius])
        edges, outside, tops = [np.zeros((0, 2, 2))], [np.zeros((0, 2, 2))], [np.zeros(0)]
        for solid in self._solids:
            if (solid.high[:2] < area[:2]).any() or (solid.low[:2] > area[2:]).any():
                continue
            outline = solid.outline(spacing)
            along = outline[:, 1] - outline[:, 0]
            inward = along[:, None, ::-1] * (-1, 1) / np.linalg.norm(along, axis=1)[:, None, None]
            middles = outline.mean(axis=1, keepdims=True)
            x, y = np.moveaxis(middles + depths[:, None] * inward, 2, 0)
            top = self._top_of(solid, x, y, self._ground.undisturbed_height(x, y))
            edges.append(outline)
            outside.append(middles - depths[:2, None] * inward)  # the second is beyond a crack between two pieces
            tops.append((top - depths * math.tan(limits.descent)).max(axis=1))
        x, y = np.moveaxis(np.concatenate(outside), 2, 0)
        below = (self.heights(x, y)[1] - (0.0, depths[1] * math.tan(limits.descent))).max(axis=1)
        return np.concatenate(edges)[np.concatenate(tops) - below > limits.step]


def scarp_edges(soil: Array, bare: Array, x: Floats, y: Floats, limits: Limits) -> Floats:
    """[edge, end, xy] where `bare` soil rises over a wheel's diameter by a step more than it does on either side."""
    cell, edges = x[1] - x[0], []
    apart = max(round(2 * limits.wheel_radius / cell), 1)
    for heights, shown, along, across, order in ((soil, bare, x, y, 1), (soil.T, bare.T, y, x, -1)):
        rises = heights[:, apart:] - heights[:, :-apart]
        before, rise, after = rises[:, : -2 * apart], rises[:, apart:-apart], rises[:, 2 * apart :]
        excess = np.maximum(rise - np.maximum(before, after), np.minimum(before, after) - rise)
        lines, places = np.nonzero((excess > limits.step) & shown[:, apart : -2 * apart])
        middles = np.column_stack([along[places] + 1.5 * apart * cell, across[lines]])
        edges.append((middles[:, None] + [(0, -cell / 2), (0, cell / 2)])[..., ::order])
    return np.concatenate(edges)
