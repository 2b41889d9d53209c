"""Measures the rover's drift by matching a lidar's points to the local map, while the cameras show nothing.

Only the position is measured. The IMU keeps the attitude far better than a few rings can.
"""

import cv2
import numpy as np

from grouser.autonomy.grid import blurred
from grouser.autonomy.localisation.inertial import InertialFilter
from grouser.support.arrays import Array, Floats

_CLONE = -1  # the name in the filter of the pose from which the map was last added to
# All assumed.
_BLUR, _LEAST_SUPPORT = 1.2, 0.35  # cells; and the share of them that must have been seen
_LEAST_CELLS, _ITERATIONS = 100, 6
_MOST_CELLS = 32_000  # that OpenCV can remap at once
_OUTLIER = 0.4  # cells of difference in height
_FARTHEST = 5.0  # cells by which a match may shift the points
_LEAST_ERROR = 0.15  # cells
_CORRELATED = 40.0  # cells that share one error after the blur
_LEAST_AGREEMENT = 0.5  # the correlation of the two surfaces' slopes, below which they show only their noise
_UNKNOWN = 1e2  # a variance, in m² or rad²


def match(new: tuple[Array, Array], old: tuple[Array, Array], cell: float) -> tuple[Floats, Floats] | None:
    """The shift [xy] that lays the new heights on the old, and its covariance. Each comes with its seen cells.

    It is Lucas and Kanade's alignment, with the height and the tilt left free. The information is the product of the
    two surfaces' slopes, so that their independent noise adds none: featureless ground gives no match.
    """
    (heights, seen), (reference, known) = _smoothed(*new), _smoothed(*old)
    rows, columns = (along[:_MOST_CELLS] for along in np.nonzero(seen & known))
    if len(rows) < _LEAST_CELLS:
        return None
    own, shift = heights[:, rows, columns].T.astype(float), np.zeros(2)
    plane = np.column_stack([np.ones(len(rows)), columns - columns.mean(), rows - rows.mean()])
    layers, weights = np.dstack([*reference, known.astype(np.float32)]), np.ones(len(rows))
    for _ in range(_ITERATIONS):
        u, v = np.add([columns, rows], shift[:, None]).astype(np.float32)[..., None]
        other = cv2.remap(layers, u, v, cv2.INTER_LINEAR)[:, 0]
        weights *= other[:, 3] > 0.99
        if weights.sum() < _LEAST_CELLS / 2:
            return None
        terms = np.column_stack([own[:, 0] - other[:, 0], own[:, 1:], other[:, 1:3]]) / cell
        root = np.sqrt(weights)[:, None]
        terms -= plane @ np.linalg.lstsq(root * plane, root * terms, rcond=None)[0]
        residuals, first, second = terms[:, 0], root * terms[:, 1:3], root * terms[:, 3:]
        shared, total = (first.T @ second + second.T @ first) / 2, (first.T @ first + second.T @ second) / 2
        step = np.linalg.solve(total + 1e-6 * np.eye(2), (first + second).T @ (root[:, 0] * residuals) / 2)
        shift += step
        variance = float(weights @ residuals**2 / weights.sum())
        weights = 1 / (1 + (residuals / _OUTLIER) ** 2)
    information, axes = np.linalg.eigh(shared)
    agrees = information > _LEAST_AGREEMENT * np.diag(axes.T @ total @ axes) + 1e-6
    if not agrees.any() or np.hypot(*shift) > _FARTHEST:
        return None
    variances = cell**2 * (_CORRELATED * variance / np.maximum(information, 1e-6) + _LEAST_ERROR**2)
    return cell * axes @ (agrees * (shift @ axes)), axes @ np.diag(np.where(agrees, variances, _UNKNOWN)) @ axes.T


def _smoothed(heights: Array, seen: Array) -> tuple[Array, Array]:
    """The heights and their rise per cell to the east and the north, and where those can be trusted."""
    support = blurred(seen.astype(np.float32), _BLUR)
    level = np.where(seen, heights - heights[seen].mean() if seen.any() else 0, 0).astype(np.float32)
    smooth = blurred(level, _BLUR) / np.maximum(support, 1e-3)
    return np.array([smooth, *np.gradient(smooth)[::-1]]), seen & (support > _LEAST_SUPPORT)


def correct(inertial: InertialFilter, X_WB: Floats, shift: Floats, covariance: Floats) -> None:
    """Tell the filter that the rover, which is thought to be at X_WB, has drifted by −`shift` since `mark`."""
    if _CLONE not in inertial.clones:
        return
    X_AB, noise = inertial.relative(_CLONE)[0], _UNKNOWN * np.eye(6)
    R_AW = X_AB[:3, :3] @ X_WB[:3, :3].T
    X_AB[:3, 3] += R_AW[:, :2] @ shift
    noise[:2, :2] = covariance
    noise[:3, :3] = R_AW @ noise[:3, :3] @ R_AW.T
    inertial.relate(_CLONE, X_AB, noise)


def mark(inertial: InertialFilter, is_wanted: bool) -> None:
    """Keep the present pose for the next match, or none."""
    if _CLONE in inertial.clones:
        inertial.forget(_CLONE)
    if is_wanted:
        inertial.clone(_CLONE)
