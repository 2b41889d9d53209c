"""Turns a lidar's sweeps into scans for the local map. Points are [point, xyz] in the world.

Nothing is interpolated between rings: a cell counts as seen only if a ray ended in it. The rings pass over the ground
as the rover drives, so several sweeps make one scan.
"""

import math

import numpy as np

from grouser.autonomy.grid import Grid
from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.local_map import REACH, LocalMap, plane_under
from grouser.autonomy.mapping.scan import Scan, scan_of_points
from grouser.autonomy.perception.lidar import Sweep
from grouser.support.arrays import Array, Floats

# All assumed.
_WIDEST_GAP = 20  # cells between two rings on level ground, beyond which a rock cannot be told from the ground
_NOISIEST = 1 / 3  # of the tallest rock that is surely safe: the most noise in a point's height
_TILT_ERROR = 0.01  # rad, between a sweep and the map
_BESIDE_KNOWN = 4  # cells from known ground, within which an obstacle's height can be told
_AHEAD, _SECTORS = math.radians(40), 8  # the bearings over which the nearest ground is sought, to each side
_STEEPEST_START = math.radians(10)  # between the rover's own plane and the nearest ground that it sees


def ground_points(sweep: Sweep, limits: Limits) -> Floats:
    """The sweep's points, in its own frame, that are dense and precise enough to show the ground.

    From a height h, rays that are δ apart meet level ground R² δ / h apart at a range R.
    """
    rays, height = sweep.points - sweep.eye, max(sweep.eye[2] + limits.height, limits.cell)
    ranges = np.linalg.norm(rays, axis=1)
    is_dense = (ranges**2 * sweep.spacing / height < _WIDEST_GAP * limits.cell) & (sweep.spacing < math.pi / 2)
    return sweep.points[is_dense & (sweep.noise * np.abs(rays[:, 2]) <= _NOISIEST * limits.sure_step * ranges)]


def ground_scan(points: Floats, eye: Floats, sweep: Sweep, limits: Limits) -> Scan | None:
    """A ray may pass over a rock's top by as much as the rays are apart, so that counts as an error."""

    def error_at(squared_range: Floats) -> Floats:
        return sweep.noise + np.sqrt(squared_range) * sweep.spacing / 2

    return scan_of_points(eye, list((points - eye).T.astype(np.float32)), error_at, limits.cell, limits.step)


def obstacle_scan(points: Floats, eye: Floats, noise: float, local: LocalMap, limits: Limits) -> Scan | None:
    """For a lidar that cannot show the ground: the points that stand too high over the ground that the map has."""
    if not len(points):
        return None
    terrain = local.terrain(eye, float(np.abs(points - eye)[:, :2].max()), limits)
    grid, (x, y, z) = terrain.grid, points.T
    levels, cells = terrain.levels(x, y), grid.index(points[:, :2])
    sure = z - levels - 2 * noise - _TILT_ERROR * np.hypot(x - eye[0], y - eye[1])
    new = (sure > limits.sure_step) & (sure > terrain.relief[cells])
    new &= grid.spread(terrain.known, _BESIDE_KNOWN * grid.cell)[cells]
    new &= np.abs(points[:, :2] - eye[:2]).max(axis=1) < (REACH - _BESIDE_KNOWN) * grid.cell
    if not new.any():
        return None
    relief = np.zeros(grid.shape, np.float32)
    np.maximum.at(relief, (cells[0][new], cells[1][new]), (z - levels)[new])
    weight = (relief > 0) / np.float32(grid.cell / 5 + noise) ** 2
    return Scan(grid, terrain.ground + np.float32(local.datum), relief, weight)


def without_discs(points: Floats, discs: Floats, margin: float) -> Floats:
    """The points that lie outside some discs [disc, x y and radius]."""
    gaps = np.linalg.norm(points[:, None, :2] - discs[:, :2], axis=2) - discs[:, 2]
    return points[np.all(gaps > margin, axis=1)]


def blind_radius(points: Floats, X_WB: Floats, height: float) -> float:
    """How far off the ground ahead is first seen. It is ∞ if that does not join the rover's own, as on a deck."""
    x, y, _ = ((points - X_WB[:3, 3]) @ X_WB[:3, :3]).T
    ranges, sectors = np.hypot(x, y), np.floor((np.arctan2(y, x) / _AHEAD + 1) * _SECTORS / 2)
    members = [np.flatnonzero(sectors == sector) for sector in range(_SECTORS)]
    nearest = [one[ranges[one].argmin()] for one in members if len(one)]
    if len(nearest) < _SECTORS / 2:
        return math.inf
    rises = (points[nearest, 2] - plane_under(X_WB, height, points[nearest, :2])) / ranges[nearest]
    return float(np.percentile(ranges[nearest], 75)) if abs(np.median(rises)) < _STEEPEST_START else math.inf


def mean_heights(points: Floats, grid: Grid) -> tuple[Floats, Array]:
    """The mean height of the points in each cell, and whether it has any."""
    cells, size = np.ravel_multi_index(grid.index(points[:, :2]), grid.shape), grid.rows * grid.columns
    counts, sums = (np.bincount(cells, weights, size).reshape(grid.shape) for weights in (None, points[:, 2]))
    return sums / np.maximum(counts, 1), counts > 0
