"""The observation `height_scan`: the true heights of the ground at points that turn with the rover's heading."""

import math
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from grouser.dynamics.assembly import wheel_reach
from grouser.dynamics.protocol import Dynamics
from grouser.sensors.rays import meet_solid
from grouser.support.arrays import Floats, Records
from grouser.support.errors import InputError
from grouser.support.jit import kernel
from grouser.world.terrain.obstacles import OBSTACLE, Obstacles, list_obstacles
from grouser.world.terrain.rut_window import RuttedSurface, lowering_at
from grouser.world.terrain.surface import surface_height

if TYPE_CHECKING:
    from grouser.dynamics.engine import Engine

MAX_POINTS = 65_536
MAX_REACH = 1000.0  # m
_GRID = 9  # points along each side of the default scan
_ABOVE = 1000.0  # m over the soil, from which a point looks down
_MOST_ROCKS = 64  # whose bounding spheres can cover one point


class Scan(NamedTuple):
    points: Floats  # [point, forward and left]
    terrain: RuttedSurface
    seeded: Obstacles  # without any that are placed
    placed: Records
    planes: Floats
    found: Records  # room for the rocks at one point


def checked_points(given: ArrayLike | bool | None) -> Floats | bool:
    """True stands for the default grid."""
    if given is None or isinstance(given, bool):
        return bool(given)
    try:
        points = np.array(given, float)
    except (TypeError, ValueError):
        points = np.zeros(0)
    if points.ndim < 2 or points.shape[-1] != 2 or not points.size or not (abs(points) <= MAX_REACH).all():
        raise InputError(
            f"height_scan must be True, or points such as [[1, 0], [2, 0.5]] in metres forward and left, within "
            f"{MAX_REACH:g} m; not {given!r:.60}"
        )
    if points.size > 2 * MAX_POINTS:
        raise InputError(f"height_scan has {points.size // 2:,} points, and the limit is {MAX_POINTS:,}; remove some")
    return points


class HeightScan:
    def __init__(self, points: Floats | bool, engine: Dynamics) -> None:
        if not engine.rover.wheels:
            raise InputError("height_scan is for rovers with wheels; remove it, or add a lidar to the rover")
        if isinstance(points, bool):
            side = wheel_reach(engine.rover) * np.linspace(-1, 1, _GRID)
            points = np.stack(np.meshgrid(side, side, indexing="ij"), axis=-1)
        self.shape, self._engine = points.shape[:-1], cast("Engine", engine)
        self._points, self._found = np.ascontiguousarray(points.reshape(-1, 2)), np.zeros(_MOST_ROCKS, OBSTACLE)

    @property
    def scan(self) -> Scan:
        """The kernel's argument, which stays valid until an object is added or a rock comes loose."""
        objects = self._engine.ground.objects
        seeded = objects.obstacles._replace(placed=objects.obstacles.placed[:0])
        terrain = self._engine.step_data.terrain
        return Scan(self._points, terrain, seeded, objects.obstacles.placed, objects.planes(), self._found)

    def read(self) -> Floats:
        scan_heights(self.scan, self._engine.data.qpos, heights := np.empty(len(self._points)))
        return heights.reshape(self.shape)


@kernel
def scan_heights(scan: Scan, qpos: Floats, heights: Floats) -> None:
    """The top of the soil, or of a rock or an object on it, above the chassis's centre of mass."""
    w, i, j, k = qpos[3], qpos[4], qpos[5], qpos[6]
    heading = math.atan2(2 * (w * k + i * j), 1 - 2 * (j * j + k * k))
    cos, sin, surface = math.cos(heading), math.sin(heading), scan.terrain.surface
    for index in range(len(heights)):
        forward, left = scan.points[index, 0], scan.points[index, 1]
        x, y = qpos[0] + cos * forward - sin * left, qpos[1] + sin * forward + cos * left
        soil = surface_height(surface, x, y, 0.0) - lowering_at(scan.terrain.window, x, y)
        rocks, drop = scan.found[: list_obstacles(surface, scan.seeded, (x, y, x, y), 0.0, scan.found)], _ABOVE
        for solids in (rocks, scan.placed):
            for solid in solids:
                drop = min(drop, meet_solid(solid, scan.planes, (x, y, soil + _ABOVE), (0.0, 0.0, -1.0))[0])
        heights[index] = soil + (_ABOVE - drop) - qpos[2]
