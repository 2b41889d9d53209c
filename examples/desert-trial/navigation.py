"""Where the rover is, what is in its way, and how it gets round that. A point of the plane is x + iy, in `odom`."""

import cmath
import heapq
import math
from collections import deque

import cv2
import numpy as np

CELL, REACH = 0.2, 6.0  # m: the planning grid's spacing, and how far from the rover it is trusted
HALF_WIDTH, COMFORT = 0.55, 1.2  # m from the rover's middle, within which a rock is all but forbidden, or costly
ROCK_HEIGHT = 0.08  # m above the ground
GREED = 1.3  # the weight of A*'s heuristic, which spares most of the search


class Localiser:
    """`odom` is smooth but drifts. The compass and GNSS keep it tied to the map, in which x is east and y north."""

    def __init__(self):
        self._poses = deque(maxlen=200)  # time, x, y and heading
        self._origin = None  # the first fix
        self._turn, self._shift = 0j, 0j  # map = odom · turn + shift
        self._headings = self._fixes = 0

    @property
    def is_ready(self):
        return self._fixes >= 5

    @property
    def time(self):
        return self._poses[-1][0] if self._poses else 0.0

    def add_odometry(self, time, x, y, heading):
        before = self._poses[-1][3] if self._poses else heading
        self._poses.append((time, x, y, before + math.remainder(heading - before, math.tau)))

    def pose(self, time=math.inf):
        """The position, and the heading as a unit complex number: the latest, or at recent times."""
        times, *columns = np.transpose(self._poses)
        x, y, heading = (np.interp(time, times, column) for column in columns)
        return x + 1j * y, np.exp(1j * heading)

    def add_heading(self, time, heading):
        if self._poses:
            self._headings += 1
            position, before = self.pose(time)[0], self._turn
            self._turn += (cmath.rect(1, heading) / self.pose(time)[1] - before) / min(self._headings, 25)
            self._shift += position * (before - self._turn)  # it turns about the rover

    def add_fix(self, time, latitude, longitude):
        if self._headings:
            self._fixes += 1
            self._origin = self._origin or (latitude, longitude)
            shift = self._on_map(latitude, longitude) - self.pose(time)[0] * self._turn
            self._shift += (shift - self._shift) / min(self._fixes, 20)

    def locate(self, latitude, longitude):
        return (self._on_map(latitude, longitude) - self._shift) / self._turn

    def _on_map(self, latitude, longitude):
        """On a sphere, which is within 0.5 % of the ellipsoid."""
        north, east = math.radians(latitude - self._origin[0]), math.radians(longitude - self._origin[1])
        return 6_371_000 * complex(east * math.cos(math.radians(latitude)), north)


def above_the_ground(points):
    """Which of a lidar's points [point, xyz] stand out from the surface that fits the lower ones."""
    x, y, z = points.T
    terms, ground = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y]), np.ones(len(x), bool)
    for _ in range(4):
        sample = np.flatnonzero(ground)[::7]
        heights = z - (terms * np.linalg.lstsq(terms[sample], z[sample], rcond=None)[0]).sum(axis=1)
        ground = heights < ROCK_HEIGHT / 2
    return heights > ROCK_HEIGHT


class Planner:
    """A* over the rocks that were seen lately. Older sightings are dropped, since the odometry has slipped since."""

    def __init__(self):
        self._scans = deque(maxlen=12)

    def add_rocks(self, rocks):
        self._scans.append(rocks)

    def route(self, start, goal, tolerance):
        """Points from `start` to within `tolerance` of `goal`, or to the grid's edge on the way there."""
        half = round(REACH / CELL)
        offsets = CELL * np.arange(-half, half + 1)
        places = start + offsets[:, None] + 1j * offsets
        clearance = self._clearance(start, half)
        costs = 1 + 8 * np.clip(1 - clearance / COMFORT, 0, 1) ** 2 + 300 * np.clip(HALF_WIDTH - clearance, 0, 1)
        gaps = abs(places - goal)
        if gaps.min() < CELL:  # there may be a rock on the goal
            tolerance = max(tolerance, gaps[clearance > HALF_WIDTH + CELL].min(initial=REACH))
        costs, to_go = costs.tolist(), (GREED * np.maximum(gaps - tolerance, 0)).tolist()
        queue, came_from = [(0.0, 0.0, (half, half), None)], {}
        while True:
            _, spent, cell, before = heapq.heappop(queue)
            if cell in came_from:
                continue
            came_from[cell], (i, j) = before, cell
            if not to_go[i][j] or max(abs(i - half), abs(j - half)) == half:
                break
            for a, b in ((i + di, j + dj) for di in (-1, 0, 1) for dj in (-1, 0, 1)):
                if (a, b) not in came_from:
                    total = spent + CELL * math.hypot(a - i, b - j) * costs[a][b]
                    heapq.heappush(queue, (total + to_go[a][b], total, (a, b), cell))
        route = []
        while cell:
            route.append(places[cell])
            cell = came_from[cell]
        return np.array(route[::-1])

    def _clearance(self, middle, half):
        rocks = (np.concatenate([[], *self._scans]) - middle) / CELL + complex(half, half)
        cells = np.rint([rocks.real, rocks.imag]).astype(int)
        free = np.ones((2 * half + 1, 2 * half + 1), np.uint8)
        free[tuple(cells[:, ((cells >= 0) & (cells <= 2 * half)).all(axis=0)])] = 0
        return CELL * cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def follow(route, heading, top_speed):
    """Pure pursuit: the speed and the turn rate that lead along a route. For a sharp turn, it stops first."""
    ahead = (route[min(4, len(route) - 1)] - route[0]) / heading
    bearing = cmath.phase(ahead)
    if abs(bearing) > 0.9:
        return 0.0, math.copysign(0.8, bearing)
    speed = top_speed * min(1 - 0.7 * abs(bearing), 0.3 + 0.5 * CELL * len(route))
    return speed, 2 * speed * math.sin(bearing) / max(abs(ahead), 0.8)
