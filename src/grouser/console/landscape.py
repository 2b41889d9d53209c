"""The ground as the page draws it: meshes for the 3D view, and tiles for the map.

All of it is a pure function of position, so the web server's threads can compute it while the simulation runs.
"""

import copy
import functools
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from grouser.autonomy.limits import Limits
from grouser.console.meshes import MAX_FACES, merged_mesh, packed
from grouser.interface.guidance import Chart
from grouser.interface.rover import Rover
from grouser.operations.traversability import TraversabilityMap
from grouser.records.maps import grid_triangles
from grouser.render.drape import GroundColors
from grouser.render.lighting import make_light
from grouser.render.meshes import convex_mesh, hull, simplified
from grouser.render.photometry import APPEARANCES
from grouser.rovers.kinds import rover_radius
from grouser.simulation.scene_poses import terrain_objects
from grouser.support.arrays import Array, Floats
from grouser.world.ground import Area, Ground
from grouser.world.skyline import Skyline
from grouser.world.terrain.objects import GroundObjects
from grouser.world.terrain.obstacles import obstacle_points
from grouser.world.terrain.rocks import rock_shapes

TILE = 256  # pixels
_NODES = 161  # along a side of the ground's mesh
_FINEST, _STRETCH = 0.11, 4.6  # the mesh's middle cell, in the rover's radii; cells widen as cosh(_STRETCH u)
_ROCKS_BY_REACH = ((10, 0.07), (25, 0.2), (70, 0.55))  # (draw distance, smallest rock), in rover radii
_MAX_ROCKS = 350
_SUN_RADIUS = 0.0047  # rad
_BLUR_MARGIN = 48  # pixels round a tile, over which slopes are taken
_MAX_CHART_VERTICES = 40_000
_CHART_COLORS = np.array([(0.1, 0.1, 0.1), (0.07, 0.14, 0.17), (0.4, 0.2, 0.01), (0.4, 0.03, 0.04)])  # by hazard
_MARGINAL, _BLOCKED = (32, 176, 255, 110), (80, 70, 255, 150)  # blue, green, red and opacity


class Landscape:
    """A copy of the ground without the objects that can move. No seeded rock lies in the `clearings`."""

    def __init__(self, ground: Ground, clearings: Floats, rover: Rover) -> None:
        self.rover, self._ground, self._sun = rover, copy.copy(ground), rover.sun
        self._ground.objects = GroundObjects(ground.obstacles.rock_octaves, clearings)
        self._ground.objects.add(terrain_objects(ground))
        self._chart: Chart | None = None
        self._radius = rover_radius(rover.description)
        self._limits = Limits.of(rover.description, rover.gravity) if rover.description.wheels else None
        self._colors, self._soil = APPEARANCES[ground.planet.name], GroundColors(ground).soil

    def describe(self) -> dict[str, Any]:
        noon = make_light(
            self._ground.planet, self._ground.optical_depth, self._soil, np.array([0, 0, 1.0]), np.ones(3)
        )
        colors = {"soil": self._soil, "rock": self._colors.rock, "sky": noon[0]["horizon"].tolist()}
        return {"planet": self._ground.planet.name, "size": self._ground.size, "sun": self._sun, **colors}

    def light(self, sun: Floats, position: Sequence[float]) -> dict[str, Any]:
        """The topic "light": the Sun's direction, and the share of it that the terrain lets reach a rover."""
        x, y, _ = position
        above = float(self._ground.undisturbed_height(x, y)) + self._radius
        share = Skyline(self._ground).visible((x, y, above), sun, _SUN_RADIUS) if math.isfinite(x + y) else 1.0
        return {"sun": sun.round(3).tolist(), "sunlit": round(float(share), 1)}

    def lay_over(self, chart: Chart | None) -> None:
        """From now on the 3D view's ground is the pilot's own, wherever that has mapped it."""
        self._chart = chart

    def hide_rocks(self, keys: Sequence[int]) -> None:
        """Leave out the seeded rocks that have come loose, and are drawn as objects."""
        objects = self._ground.objects
        objects.obstacles = objects.obstacles._replace(displaced=np.sort(np.array(keys, np.uint64)))

    def surroundings(self, x: float, y: float) -> dict[str, Any]:
        """The ground on a grid that is finest at (x, y), and the solids on it, all measured from `origin`."""
        u = np.linspace(-1, 1, _NODES)
        offsets = _FINEST * self._radius * (_NODES // 2) / _STRETCH * np.sinh(_STRETCH * u)
        edges = np.divide(self._ground.size, 2)
        east, north = np.clip(x + offsets, -edges[0], edges[0]), np.clip(y + offsets, -edges[1], edges[1])
        heights = self._ground.undisturbed_height(east, north[:, None], _FINEST * self._radius)
        is_mapped = _lay_over(heights, chart, east, north) if (chart := self._chart) else np.zeros(heights.shape)
        origin = np.array([x, y, heights[_NODES // 2, _NODES // 2]])
        solids = [(points - origin, faces, color) for points, faces, color in (*self._rocks(x, y), *self._objects())]
        grid = {"east": east - x, "north": north - y, "heights": packed(heights - origin[2], "<f4")}
        return {"origin": origin.tolist(), **grid, "mapped": packed(is_mapped, "u1"), "solids": merged_mesh(solids)}

    def relief(self, level: int, column: int, row: int) -> bytes:
        """A shaded-relief map tile with pixels of 2^level metres, lit from the Sun's bearing at a fixed elevation."""
        cell, x, y, area = tile_grid(level, column, row, margin=1)
        heights = self._ground.undisturbed_height(x, y[:, None], 2 * cell)
        rise_north, rise_east = np.gradient(heights, cell)
        bearing, elevation = math.atan2(self._sun[1], self._sun[0]), math.radians(28)
        toward_sun = rise_east * math.cos(bearing) + rise_north * math.sin(bearing)
        lit = (math.sin(elevation) - math.cos(elevation) * toward_sun) / np.sqrt(1 + rise_east**2 + rise_north**2)
        tint = (np.array(self._colors.soil) / max(self._colors.soil)) ** 0.45
        picture = (255 * np.clip(0.07 + 0.62 * lit, 0.03, 1)[..., None] * tint[::-1]).astype(np.uint8)
        rocks = self._ground.obstacles_in(area, 1.5 * cell)
        for points in obstacle_points(self._ground.obstacles, rocks):
            outline = cv2.convexHull((16 * (points[:, :2] - (x[0], y[0])) / cell).clip(-1e6, 1e6).astype(np.int32))
            shadow = outline - (16 * 0.5 * np.ptp(points[:, 2]) / cell * self._sun[:2]).astype(np.int32)
            cv2.fillConvexPoly(picture, cv2.convexHull(np.vstack([outline, shadow])), (18, 18, 18), cv2.LINE_AA, 4)
            cv2.fillConvexPoly(picture, outline, (175 * tint[::-1]).tolist(), cv2.LINE_AA, 4)
        picture[(abs(y[:, None]) > self._ground.size[1] / 2) | (abs(x) > self._ground.size[0] / 2)] = 12
        return cv2.imencode(".jpg", picture[-2:0:-1, 1:-1], (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()

    def hazards(self, level: int, column: int, row: int) -> bytes:
        """A transparent map tile that marks the cells that are blocked or marginal for the rover."""
        _, x, y, _ = tile_grid(level, column, row, _BLUR_MARGIN)
        picture = np.zeros((len(y), len(x), 4), np.uint8)
        if self._limits:
            grid = TraversabilityMap(self._ground, self._limits, x, y)
            picture[grid.marginal], picture[grid.blocked], picture[grid.outside] = _MARGINAL, _BLOCKED, 0
        inner = slice(_BLUR_MARGIN, -_BLUR_MARGIN)
        return cv2.imencode(".png", picture[inner, inner][::-1])[1].tobytes()

    def _rocks(self, x: float, y: float) -> list[tuple[Floats, Array, Any]]:
        """The meshes of the rocks with the largest apparent size from (x, y)."""
        lists = [
            self._ground.obstacles_in((x - reach, y - reach, x + reach, y + reach), size)
            for reach, size in self._radius * np.array(_ROCKS_BY_REACH)
        ]
        rocks = np.concatenate(lists)
        rocks = rocks[np.unique(rocks["key"], return_index=True)[1]]
        rocks = rocks[rocks["owner"] < 0]
        distances = np.hypot(*(rocks["position"][:, :2] - (x, y)).T) + 4 * self._radius
        rocks = rocks[np.argsort(distances / rocks["diameter"])[:_MAX_ROCKS]]
        points = obstacle_points(self._ground.obstacles, rocks)
        return [(one, _rock_faces(shape), self._colors.rock) for one, shape in zip(points, rocks["shape"], strict=True)]

    def _objects(self) -> list[tuple[Floats, Array, Any]]:
        solids = []
        for placed in list(self._ground.objects):
            meshes = [simplified(*placed.mesh, MAX_FACES)] if placed.mesh else map(convex_mesh, placed.pieces)
            solids += [(points[:, :3], faces, placed.color or self._colors.rock) for points, faces, *_ in meshes]
        return solids


def _lay_over(heights: Floats, chart: Chart, east: Floats, north: Floats) -> Array:
    """Put the chart's heights in, and shift the rest to meet them. Returns the nodes that the chart has."""
    own, (west, south), cell = chart.heights, chart.hazards.origin, chart.hazards.cell
    columns, rows = (np.floor((at - start) / cell).astype(int) for at, start in ((east, west), (north, south)))
    inside = ((rows >= 0) & (rows < own.shape[0]))[:, None] & (columns >= 0) & (columns < own.shape[1])
    found = own[rows.clip(0, own.shape[0] - 1)[:, None], columns.clip(0, own.shape[1] - 1)]
    is_mapped: Array = inside & np.isfinite(found)
    if is_mapped.any():
        heights += np.median((found - heights)[is_mapped])
        heights[is_mapped] = found[is_mapped]
    return is_mapped


@functools.cache
def _rock_faces(shape: int) -> Array:
    return hull(rock_shapes()[shape])[0]


def chart_mesh(chart: Chart) -> dict[str, Any]:
    """The cells that the pilot has seen, as a surface in the colours of their hazards. A large map is thinned."""
    heights, kinds, cell = chart.heights, chart.hazards.cells, chart.hazards.cell
    area = float(np.isfinite(heights).sum() * cell**2)
    stride = math.ceil(math.sqrt(max(area / cell**2, 1) / _MAX_CHART_VERTICES))
    heights, kinds = heights[::stride, ::stride], kinds[::stride, ::stride]
    seen = np.isfinite(heights)
    rows, columns = np.nonzero(seen)
    points = np.column_stack(
        [(stride * columns + 0.5) * cell, (stride * rows + 0.5) * cell, heights[seen] - chart.lowest]
    )
    faces = grid_triangles(np.where(seen, seen.cumsum().reshape(seen.shape) - 1, -1))
    mesh = merged_mesh([(points, faces, _CHART_COLORS[kinds[seen]])])
    return {"origin": [*chart.hazards.origin, chart.lowest], "mesh": mesh, "area": area, "loops": chart.loops}


def tile_grid(level: int, column: int, row: int, margin: int) -> tuple[float, Floats, Floats, Area]:
    """The size of a tile's pixels, the x and y of their centres with a margin all round, and their area."""
    cell = 2.0**level
    x, y = ((index * TILE + np.arange(-margin, TILE + margin) + 0.5) * cell for index in (column, row))
    return cell, x, y, (x[0], y[0], x[-1], y[-1])
