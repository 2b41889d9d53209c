"""Splits the points seen from one place into smooth ground and the relief that stands on it.

Relief is a difference within one scan, so an error in the rover's pose cannot turn into a false step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from grouser.autonomy.grid import Grid, blurred, filled
from grouser.autonomy.perception.stereo import DISPARITY_NOISE, StereoView
from grouser.support.arrays import Array, Floats

BLOCK = 4  # fine cells along a coarse one
_GROUND_SCALES = (4.0, 2.5, 2.0, 2.0)  # coarse cells over which the ground is fitted, in turn
_LARGEST_ERROR = 2.5  # cells along a ray, which sets a pair's range
_FINEST = 0.4  # a finer fit would have too few coarse cells
_LEAST_POINTS = 200


@dataclass(frozen=True, eq=False)
class Scan:
    grid: Grid
    ground: Array
    relief: Array
    weight: Array  # 1 / m², of the relief; zero where nothing was seen


def stereo_range(focal_baseline: float, cell: float) -> float:
    """How far a pair is trusted. The error in depth Z is Z² σ / (f B)."""
    return float(np.sqrt(_LARGEST_ERROR * cell * focal_baseline / DISPARITY_NOISE))


def scan_of(views: Sequence[tuple[StereoView, Floats]], cell: float, reach: float, step: float) -> Scan | None:
    """Build a scan from views of one pair, each with its X_WC. `step` is the height of the rocks that matter."""
    eye, focal_baseline = views[0][1][:3, 3], views[0][0].K[0, 0] * views[0][0].baseline
    reach = min(reach, stereo_range(focal_baseline, cell * _fineness(cell, step)))
    x, y, z = np.hstack([view.points(X_WC[:3, :3], reach, _stride(view, cell, reach)) for view, X_WC in views])
    return scan_of_points(eye, (x, y, z), lambda squared: squared * DISPARITY_NOISE / focal_baseline, cell, step)


def scan_of_points(
    eye: Floats, points: Sequence[Array], error_at: Callable[[Array], Array], cell: float, step: float
) -> Scan | None:
    """The points' x, y and z are measured from the eye. `error_at` gives the sensor's error at squared ranges."""
    x, y, z = points
    if len(z) < _LEAST_POINTS:
        return None
    grid = Grid.around(np.add(eye[:2], [(x.min(), y.min()), (x.max(), y.max())]), cell, cell, BLOCK)
    east, north = (eye[:2] - grid.origin).tolist()
    cells = ((y + north) / cell).astype(np.int32) * grid.columns + ((x + east) / cell).astype(np.int32)
    count, lowest, highest = _extremes(cells, z, grid)
    seen = count > 0
    fineness = _fineness(cell, step)
    noise, middle = fineness * cell / 5, (lowest + highest) / 2
    ground = _fit_ground(np.minimum(lowest + noise / 2, middle), seen, step, fineness)
    relief = np.where(seen, np.maximum(highest - noise, middle) - ground, 0)
    east_of, north_of = grid.axes
    squared_range = (east_of - eye[0]) ** 2 + (north_of - eye[1]) ** 2 + ground**2
    error = noise + error_at(squared_range)
    weight = seen * np.minimum(count / 3, 1) / error**2
    return Scan(grid, (ground + eye[2]).astype(np.float32), relief.astype(np.float32), weight.astype(np.float32))


def _fineness(cell: float, step: float) -> float:
    """1 if the rocks that matter are two cells high. For lower ones, a pair is trusted less far, less is allowed for
    noise, and the ground is followed more closely, so that its own undulations do not pass for such rocks.
    """
    return min(max(step / (2 * cell), _FINEST), 1.0)


def _extremes(cells: Array, z: Array, grid: Grid) -> list[Array]:
    """For each cell, how many points it has, and the lowest and the highest; zero where it has none."""
    count = np.bincount(cells, minlength=grid.rows * grid.columns)
    lowest, highest = (np.where(count > 0, np.float32(start), np.float32(0)) for start in (np.inf, -np.inf))
    np.minimum.at(lowest, cells, z)
    np.maximum.at(highest, cells, z)
    return [layer.reshape(grid.shape) for layer in (count, lowest, highest)]


def _stride(view: StereoView, cell: float, reach: float) -> int:
    """How many columns of the picture span one cell at the greatest range."""
    return max(int(view.K[0, 0] * cell / reach), 1)


def _fit_ground(heights: Array, seen: Array, step: float, fineness: float) -> Array:
    """Fit a plane round each coarse cell by iteratively reweighted least squares, so that rocks are outliers."""
    size = (heights.shape[1] // BLOCK, heights.shape[0] // BLOCK)
    share = cv2.resize(seen.astype(np.float32), size, interpolation=cv2.INTER_AREA).astype(float)
    z = cv2.resize(heights, size, interpolation=cv2.INTER_AREA) / np.maximum(share, 1e-6)
    weight = support = np.sqrt(share)
    closer = (1 + fineness, 2 * fineness, 2 * fineness) if fineness < 1 else ()
    for scale in (*_GROUND_SCALES[: 2 if closer else None], *closer):
        ground = _local_planes(z, weight, scale)
        excess = (z - ground) / np.where(z > ground, 0.2 * step, 0.6 * step)
        weight = support / (1 + excess**2) ** 2
    ground = filled(ground.astype(np.float32), blurred(support, 1.0) > 0.02)
    return cv2.resize(ground, heights.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _local_planes(z: Floats, weight: Floats, scale: float) -> Floats:
    """The height at each cell of the weighted least-squares plane through its surroundings."""
    y, x = np.indices(z.shape)
    total = np.maximum(blurred(weight, scale), 1e-12)
    mx, my, mz, xx, xy, yy, xz, yz = (
        blurred(weight * term, scale) / total for term in (x, y, z, x * x, x * y, y * y, x * z, y * z)
    )
    xx, xy, yy = xx - mx * mx + 0.05, xy - mx * my, yy - my * my + 0.05  # a thin strip is taken to be level across
    xz, yz = xz - mx * mz, yz - my * mz
    return mz + ((xz * yy - yz * xy) * (x - mx) + (yz * xx - xz * xy) * (y - my)) / (xx * yy - xy * xy)
