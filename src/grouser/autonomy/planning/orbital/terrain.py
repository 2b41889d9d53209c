"""The orbital map as a graph: where a rover can drive, and the time and the energy that each move takes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from grouser.autonomy.consumption import Consumption
from grouser.autonomy.limits import Limits
from grouser.interface.messages import Mission
from grouser.interface.orbital_map import OrbitalMap
from grouser.support.arrays import Array, Floats

#: Columns and rows to a cell's 16 neighbours. A way along them is at most 2.7 % longer than a straight one.
MOVES = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3) if math.gcd(x, y) == 1])
_STEEPEST = 0.9  # of the rover's limit, since the true ground is rougher than the map's


class Driving(NamedTuple):
    """What a metre takes, with the pilot's surveys, turns and detours."""

    limits: Limits
    mission: Mission
    spent: Consumption

    def seconds(self, climb: Floats, slope: Floats) -> Floats:
        limits, spent = self.limits, self.spent
        speed = min(self.mission.speed, limits.top_speed) * (limits.pace(slope) if self.mission.slow_on_slopes else 1)
        return spent.time / spent.plain_time / (speed * (1 - limits.slip(climb)))

    def joules(self, climb: Floats) -> Floats:
        return self.spent.energy / self.spent.plain_energy * self.limits.energy(climb)


class OrbitalTerrain:
    """A cell's number is its index in the flattened map."""

    def __init__(self, orbital: OrbitalMap, limits: Limits) -> None:
        self.map, self.heights = orbital, orbital.heights.astype(float)
        north, east = np.gradient(self.heights, orbital.cell)
        self.slope = np.arctan(np.hypot(east, north))
        self.normals = np.stack([-east, -north, np.ones_like(east)], -1) * np.cos(self.slope)[..., None]
        self.steepest = _STEEPEST * limits.slope

    def cells(self, places: ArrayLike) -> Array:
        columns, rows = np.rint(np.subtract(places, self.map.origin) / self.map.cell).astype(int).T
        return np.asarray(np.ravel_multi_index((rows, columns), self.heights.shape, mode="clip"))

    def places(self, cells: Array) -> Floats:
        rows, columns = np.unravel_index(cells, self.heights.shape)
        return np.add(self.map.origin, self.map.cell * np.stack([columns, rows], -1))

    def along(self, line: Floats) -> tuple[Floats, Floats, Floats]:
        """The length, the climb and the slope of each piece of a line."""
        index = ((line - self.map.origin) / self.map.cell).T[::-1]
        heights, slope = (map_coordinates(one, index, order=1, mode="nearest") for one in (self.heights, self.slope))
        run = np.hypot(*np.diff(line, axis=0).T)
        return np.hypot(run, np.diff(heights)), np.arctan2(np.diff(heights), run), (slope[1:] + slope[:-1]) / 2


class MoveGraph:
    """`neighbours`, `seconds` and `joules` are [cell, move]. A move that cannot be made has the neighbour −1.

    The cell `start` is always open, since the rover stands there.
    """

    def __init__(self, terrain: OrbitalTerrain, driving: Driving, start: int) -> None:
        shape, count = terrain.heights.shape, terrain.heights.size
        heights, slope = terrain.heights.ravel(), terrain.slope.ravel()
        self.open = (slope <= terrain.steepest) | (np.arange(count) == start)
        numbers = np.pad(np.where(self.open, np.arange(count), -1).reshape(shape), 2, constant_values=-1)

        def shifted(x: int, y: int) -> Array:
            return numbers[2 + y : 2 + y + shape[0], 2 + x : 2 + x + shape[1]].ravel()

        self.neighbours = np.empty((count, len(MOVES)), np.int32)
        self.seconds, self.joules = np.empty((2, count, len(MOVES)))
        for move, (x, y) in enumerate(MOVES.tolist()):
            other, run = shifted(x, y), terrain.map.cell * math.hypot(x, y)
            inner_x, inner_y = int(x / 2), int(y / 2)  # a knight's move crosses two cells on its way
            crossed = np.array([shifted(0, 0), shifted(inner_x, inner_y), shifted(x - inner_x, y - inner_y), other])
            climb = np.arctan2(heights[other] - heights, run)
            is_open = (crossed.min(axis=0) >= 0) & (np.abs(climb) <= driving.limits.slope)
            self.neighbours[:, move], length = np.where(is_open, other, -1), run / np.cos(climb)
            self.seconds[:, move] = length * driving.seconds(climb, slope[crossed].mean(axis=0))
            self.joules[:, move] = length * driving.joules(climb)
        sources, moves = np.nonzero(self.neighbours >= 0)
        edges = self.seconds[sources, moves], (sources, self.neighbours[sources, moves])
        self._forward = csr_array(edges, (count, count))
        self._backward = self._forward.T.tocsr()

    def seconds_from(self, cell: int) -> Floats:
        return np.asarray(dijkstra(self._forward, indices=cell))

    def seconds_to(self, cell: int) -> tuple[Floats, Array]:
        """Also each cell's next on the quickest way, which is negative at the end."""
        seconds, following = dijkstra(self._backward, indices=cell, return_predecessors=True)
        return seconds, following
