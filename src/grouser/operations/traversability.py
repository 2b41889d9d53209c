"""A traversability map made from the terrain model, as mission control would have it from orbit."""

import cv2
import numpy as np

from grouser.autonomy.limits import Limits
from grouser.support.arrays import Array, Floats
from grouser.support.settings import Point
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import obstacle_points


def seen_from_orbit(ground: Ground, limits: Limits, center: Point, radius: float) -> dict[str, float]:
    """The 90th percentile of the `slope` within a disc, and the `height` of its tallest rock."""
    cell = max(limits.half_width / 4, radius / 100)
    offsets = np.arange(-radius - 2 * limits.reach, radius + 2 * limits.reach, cell)
    grid = TraversabilityMap(ground, limits, center[0] + offsets, center[1] + offsets)
    inside = np.hypot(offsets, offsets[:, None]) <= max(radius, cell)
    return {"slope": float(np.percentile(grid.slope[inside], 90)), "height": float(grid.rocks[inside].max())}


class TraversabilityMap:
    """Layers [row, column] over the points x, y, which are evenly spaced by the same `cell`.

    Rocks that are narrower than a cell are left out: at that scale the rover steers between them.
    """

    def __init__(self, ground: Ground, limits: Limits, x: Floats, y: Floats) -> None:
        self.x, self.y, self.cell = x, y, float(x[1] - x[0])
        self._ground, self._limits = ground, limits
        bare = ground.undisturbed_height(x, y[:, None], finest=2 * self.cell)
        #: Smoothed over the rover's wheelbase.
        self.heights = cv2.GaussianBlur(bare, (0, 0), 0.4 * limits.reach / self.cell)
        self.slope = np.arctan(np.hypot(*np.gradient(self.heights, self.cell)))
        self.rocks = self._rock_heights()
        self.outside = (abs(y[:, None]) > ground.size[1] / 2) | (abs(x) > ground.size[0] / 2)

    @property
    def blocked(self) -> Array:
        return (self.rocks > self._limits.step) | (self.slope > self._limits.slope)

    @property
    def marginal(self) -> Array:
        return (self.rocks > self._limits.sure_step) | (self.slope > self._limits.sure_slope)

    def index(self, points: Floats) -> tuple[Array, Array]:
        """The row and column of each point [point, xy]."""
        columns, rows = np.rint((points - (self.x[0], self.y[0])) / self.cell).astype(int).T
        return rows.clip(0, len(self.y) - 1), columns.clip(0, len(self.x) - 1)

    def inflated(self, cells: Array) -> Array:
        """Inflate `cells` by the rover's half width: the cells where its centre would put it on one of them."""
        size = 2 * round(self._limits.half_width / self.cell) + 1
        return cv2.dilate(cells.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))).view(bool)

    def _rock_heights(self) -> Array:
        ground, corner = self._ground, (self.x[0], self.y[0])
        found = ground.obstacles_in((*corner, self.x[-1], self.y[-1]), max(self._limits.sure_step, self.cell))
        solids = obstacle_points(ground.obstacles, found)
        tops = solids[..., 2].max(axis=1) - ground.undisturbed_height(*found["position"][:, :2].T)
        heights = np.zeros(self.slope.shape, np.float32)
        for index in np.argsort(tops):
            outline = np.rint((solids[index, :, :2] - corner) / self.cell).clip(-1e6, 1e6).astype(np.int32)
            cv2.fillConvexPoly(heights, cv2.convexHull(outline), float(tops[index]))
        return heights
