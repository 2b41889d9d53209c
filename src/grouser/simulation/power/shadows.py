"""Which of some points on a rover lie in the shadow of a rock, an object or a rover."""

import math

from grouser.sensors.rays import meet_solid
from grouser.support.arrays import Array, Floats, Records
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, combine, dot, length, subtract, vector
from grouser.world.terrain.obstacles import Obstacles, list_obstacles
from grouser.world.terrain.surface import Surface, surface_height

_FARTHEST = 400.0  # m to a rock or an object that shades
_NEAREST_STRETCH, _STRETCH_GROWTH = 2.0, 0.3  # of a ray, for which rocks are listed at once: m, and of the distance
_SUN_WIDTH = 0.009  # rad; a rock that looks smaller casts no full shadow


@kernel
def shade_by_obstacles(
    surface: Surface, obstacles: Obstacles, planes: Floats, points: Floats, sun: Floats, found: Records, light: Floats
) -> None:
    """Set `light` to 0 at each point whose ray to the Sun meets a rock or an object.

    The rays are parallel, so the obstacles are listed once, along the lowest. A rock is less high than wide.
    """
    way, lowest, spread = vector(sun), vector(points[0]), 0.0
    for point in points:
        lowest = vector(point) if point[2] < lowest[2] else lowest
    for point in points:
        spread = max(spread, length(subtract(vector(point), lowest)))
    near, before = 0.0, _clearance(surface, lowest, way, 0.0)
    while near < _FARTHEST:
        far = near + max(_NEAREST_STRETCH, _STRETCH_GROWTH * near)
        after = _clearance(surface, lowest, way, far)
        clearance = min(before, after, _clearance(surface, lowest, way, (near + far) / 2))
        (x0, y0, _), (x1, y1, _) = combine(1.0, lowest, near, way), combine(1.0, lowest, far, way)
        area = min(x0, x1) - spread, min(y0, y1) - spread, max(x0, x1) + spread, max(y0, y1) + spread
        smallest = max(0.8 * (clearance - spread * max(sun[2], 0.3)), _SUN_WIDTH * near)
        for solid in found[: list_obstacles(surface, obstacles, area, smallest, found)]:
            for index in range(len(points)):
                if light[index] > 0.0 and meet_solid(solid, planes, vector(points[index]), way)[0] < math.inf:
                    light[index] = 0.0
        near, before = far, after


@kernel(forceinline=True)
def _clearance(surface: Surface, origin: Vector, way: Vector, distance: float) -> float:
    x, y, z = combine(1.0, origin, distance, way)
    return z - surface_height(surface, x, y, 0.05 * distance)


@kernel
def shade_by_rover(
    solids: Records, planes: Floats, X_WL: Floats, points: Floats, sun: Floats, tested: Array, light: Floats
) -> None:
    """The same for a rover's solids, which are in the frames of their links, and for the points that are `tested`."""
    for solid in solids:
        X = X_WL[solid.owner]
        way = _in_link(X, vector(sun))
        for index in range(len(points)):
            if tested[index] and light[index] > 0.0:
                start = _in_link(X, subtract(vector(points[index]), (X[0, 3], X[1, 3], X[2, 3])))
                if meet_solid(solid, planes, start, way)[0] < math.inf:
                    light[index] = 0.0


@kernel(forceinline=True)
def _in_link(X: Floats, a: Vector) -> Vector:
    x, y, z = (X[0, 0], X[1, 0], X[2, 0]), (X[0, 1], X[1, 1], X[2, 1]), (X[0, 2], X[1, 2], X[2, 2])
    return dot(x, a), dot(y, a), dot(z, a)
