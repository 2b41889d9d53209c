"""Finds the things that stand on the ground in a stereo view, and measures their velocity from a later picture.

A thing is taken to move rigidly and horizontally. Its points are shifted by each velocity of a grid and projected into
the later picture, and the velocity with the least photometric error wins. Only the thing's own pixels are compared, so
the ground behind it has no say, and it needs no texture beyond its edges.
"""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from grouser.autonomy.grid import Grid
from grouser.autonomy.perception.stereo import StereoView
from grouser.rovers.kinematics import moved
from grouser.support.arrays import Array, Floats

FASTEST = 0.8  # m/s, up to which velocities are searched
_FARTHEST, _LEAST_DISPARITY = 13.0, 4.0  # m and px
_STRIDE = 3  # px between the points that are used
_CELL = 0.25  # m
_GROUND_RISE, _GROUND_CELLS = 0.05, 5  # the ground may rise by so many metres a cell, from so many cells away
_FOOT, _LEAST_HEIGHT = 0.14, 0.26  # m above the ground: of a point of a thing, and of its top
_WORST_DISPARITY = 0.8  # px of error on smooth ground; assumed
_LEAST_POINTS = 20
_MAX_CLUSTERS, _MAX_SAMPLES = 6, 160
_LEAST_SHIFT, _LEAST_SPEED = 0.45, 0.05  # px and m/s, below which a thing stands still
#: A velocity must leave at most this share of the error of standing still: for a shift of one pixel, and of three.
#: Wheels that turn and shadows that stay behind keep the error of a near thing high.
_CLEAR_GAINS = (0.7, 0.88)
_LEAST_ACROSS = 0.15  # of the shift; with less of it across the edges, the best fit is only a slide along them
_RELIT, _MOST_RELIT = 0.15, 0.25  # a change in the ground's brightness, and the share of a view that may have it
_WORST_ERROR = 30.0  # grey levels, at which one pixel's error is capped


@dataclass(frozen=True, eq=False)
class Cluster:
    """Connected points that stand out of the ground: a rover, a box or a large rock."""

    pixels: Array  # [point, column and row]
    points: Floats  # in the world

    @property
    def disc(self) -> Floats:
        """The x, y and radius of a circle round it."""
        low, high = np.percentile(self.points[:, :2], (3, 97), axis=0)
        return np.array([*(low + high) / 2, math.dist(low, high) / 2])


def sight_range(view: StereoView) -> float:
    return min(_FARTHEST, float(view.K[0, 0]) * view.baseline / _LEAST_DISPARITY)


def shows(view: StereoView, X_WC: Floats, place: Floats) -> bool:
    """Whether a thing at a place [xy] would be well within the view's range and its width."""
    x, _, z = (place - X_WC[:2, 3]) @ X_WC[:2, :3]
    return bool(abs(x) * view.K[0, 0] < 0.8 * z * view.K[0, 2] and z < sight_range(view))


def sampled(view: StereoView, X_WC: Floats, stride: int, reach: float) -> tuple[Array, Floats]:
    """Every few matched pixels [point, column and row] up to a depth, and their points in the world."""
    rows, columns = np.nonzero(view.disparity[::stride, ::stride] > view.K[0, 0] * view.baseline / reach)
    pixels = stride * np.column_stack([columns, rows])
    return pixels, points_at(view, X_WC, pixels)


def points_at(view: StereoView, X_WC: Floats, pixels: Array) -> Floats:
    rays = X_WC[:3, :3] @ np.linalg.inv(view.K)
    depths = view.K[0, 0] * view.baseline / view.disparity[pixels[:, 1], pixels[:, 0]]
    return (pixels @ rays[:, :2].T + rays[:, 2]) * depths[:, None] + X_WC[:3, 3]


def without(view: StereoView, pixels: Array, margin: int) -> StereoView:
    """The view with no match within a margin of some pixels."""
    if not len(pixels):
        return view
    mask = np.zeros(view.own.shape, np.uint8)
    mask[pixels[:, 1], pixels[:, 0]] = 1
    near = cv2.dilate(mask, np.ones((2 * margin + 1,) * 2, np.uint8)) > 0
    return dataclasses.replace(view, disparity=np.where(near, np.float32(np.nan), view.disparity))


def without_things(view: StereoView, X_WC: Floats, discs: Floats) -> StereoView:
    """The view without whatever stands on the ground in or beside some discs [disc, x y and radius]."""
    if not len(discs):
        return view
    pixels, points = sampled(view, X_WC, 2, sight_range(view))
    raised = np.zeros(len(points), bool)
    for x, y, radius in discs:
        gaps = np.hypot(points[:, 0] - x, points[:, 1] - y) - radius
        if np.any(around := gaps < 4 * _CELL):
            raised |= (gaps < _CELL) & (points[:, 2] > np.percentile(points[around, 2], 25) + _FOOT / 2)
    return without(view, pixels[raised], 3)


def find_clusters(view: StereoView, X_WC: Floats) -> list[Cluster]:
    """The largest in the picture come first. The ground is the highest gentle surface that lies under all points."""
    pixels, points = sampled(view, X_WC, _STRIDE, sight_range(view))
    if len(points) < _LEAST_POINTS:
        return []
    x, y, z = points.T
    grid = Grid.around([(x.min(), y.min()), (x.max(), y.max())], _CELL, _CELL)
    cells, heights = np.ravel_multi_index(grid.index(points[:, :2]), grid.shape), (z - X_WC[2, 3]).astype(np.float32)
    ground = np.full(grid.shape, 1e3, np.float32)
    np.minimum.at(ground.ravel(), cells, heights)
    for _ in range(_GROUND_CELLS):
        ground = np.minimum(ground, cv2.erode(ground, np.ones((3, 3), np.uint8)) + np.float32(_GROUND_RISE))
    floor, disparities = ground.ravel()[cells], view.disparity[pixels[:, 1], pixels[:, 0]]
    heights -= floor + np.abs(floor) * _WORST_DISPARITY / disparities  # less what a mismatch can lift the ground by
    raised = np.flatnonzero(heights > _FOOT)
    occupied = np.zeros(grid.shape, np.uint8)
    occupied.ravel()[cells[raised]] = 1
    labels = cv2.connectedComponents(cv2.dilate(occupied, np.ones((2, 2), np.uint8)))[1].ravel()[cells[raised]]
    tops = np.bincount(labels[heights[raised] > _LEAST_HEIGHT], minlength=1)
    members = [raised[labels == label] for label in np.flatnonzero(tops >= _LEAST_POINTS // 3)]
    members = sorted((one for one in members if len(one) >= _LEAST_POINTS), key=len, reverse=True)
    return [Cluster(pixels[one], points[one]) for one in members[:_MAX_CLUSTERS]]


def velocities(
    view: StereoView, X_WC: Floats, clusters: Sequence[Cluster], later: Array, X_WL: Floats, period: float
) -> list[Floats | None]:
    """Each cluster's velocity [xy], from a rectified picture that the same camera took `period` later from X_WL.

    It is exactly zero for one that stands still, and None for one that has left the picture. All are None if the light
    has changed, as when a lamp turns with the mast.
    """
    projection = view.K @ np.linalg.inv(X_WL)[:3]
    later = cv2.convertScaleAbs(later, alpha=view.left[::4, ::4].mean() / max(later[::4, ::4].mean(), 1e-3))
    projection[:2] += np.outer(_ground_shift(view, X_WC, later, projection), projection[2])
    pyramids = [_pyramid(image) for image in (view.left, later)]
    if _is_relit(view, X_WC, pyramids, projection):
        return [None] * len(clusters)
    return [
        _velocity(one, _depth_errors(view, X_WC, one), pyramids, projection, X_WL[:2, 3], period) for one in clusters
    ]


def _depth_errors(view: StereoView, X_WC: Floats, cluster: Cluster) -> Floats:
    """How far along its ray [point, xyz] a mismatch can have put each point."""
    disparities = view.disparity[cluster.pixels[:, 1], cluster.pixels[:, 0]]
    return (cluster.points - X_WC[:3, 3]) * (_WORST_DISPARITY / disparities)[:, None]


def _is_relit(view: StereoView, X_WC: Floats, pyramids: list[list[Array]], projection: Floats) -> bool:
    pixels, points = sampled(view, X_WC, len(view.left) // 20, sight_range(view))
    if len(pixels) < _LEAST_POINTS:
        return False
    before, after = _read(pyramids[0], 3, pixels[None]), _read(pyramids[1], 3, _project(projection, points)[None])
    return bool(np.mean(np.abs(after - before) > _RELIT * np.maximum(before, after)) > _MOST_RELIT)


def _project(projection: Floats, points: Floats) -> Floats:
    image = moved(projection, points)
    return image[..., :2] / np.maximum(image[..., 2:], 1e-3)


def _ground_shift(view: StereoView, X_WC: Floats, later: Array, projection: Floats) -> Floats:
    """The median error in pixels with which the view's points are predicted: that of the camera's own motion."""
    pixels, points = sampled(view, X_WC, len(later) // 10, sight_range(view))
    if len(pixels) < 10:
        return np.zeros(2)
    expected = _project(projection, points).astype(np.float32)
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        view.left, later, pixels.astype(np.float32), expected.copy(), maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    errors = (found - expected)[status.ravel() > 0]
    return np.median(errors, axis=0) if len(errors) >= 10 else np.zeros(2)


def _pyramid(image: Array) -> list[Array]:
    levels = [cv2.GaussianBlur(image.astype(np.float32), (3, 3), 0.8)]
    while len(levels) < 4:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def _read(pyramid: list[Array], level: int, pixels: Array) -> Array:
    """The brightness at pixels [row, point, column and row] of the full-sized picture."""
    at = (pixels / 2**level).astype(np.float32)
    return cv2.remap(pyramid[level], at[..., 0], at[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _velocity(
    cluster: Cluster, depth_errors: Floats, pyramids: list[list[Array]], projection: Floats, eye: Floats, period: float
) -> Floats | None:
    (first, later), still = pyramids, _project(projection, cluster.points)
    inside = np.flatnonzero(np.all((still > 2) & (still < np.subtract(later[0].shape[::-1], 3)), axis=1))
    if len(inside) < _LEAST_POINTS // 2:
        return None
    around = _read(first, 0, cluster.pixels[inside] + np.array([[(1, 0)], [(-1, 0)], [(0, 1)], [(0, -1)]]))
    gradients = np.column_stack([around[0] - around[1], around[2] - around[3]]) / 2
    contrast = np.hypot(*gradients.T)
    best = np.argsort(-contrast)[: max(len(inside) // 3, _LEAST_POINTS)]
    best = best[:: math.ceil(len(best) / _MAX_SAMPLES)]
    pixels, points, still = cluster.pixels[inside[best]], cluster.points[inside[best]], still[inside[best]]

    def shifted(trials: Floats) -> Floats:
        return _project(projection, points + period * np.pad(trials, ((0, 0), (0, 1)))[:, None])

    def errors(projected: Floats, level: int) -> Array:
        before = _read(first, level, pixels[None])
        change, veil = _read(later, level, projected) - before, _RELIT * before.mean()
        change -= np.clip(change.mean(axis=1, keepdims=True), -veil, veil)  # the Sun's glare changes as the rover turns
        return np.minimum(np.abs(change), _WORST_ERROR).mean(axis=1)

    # While the camera moves, the parallax of a wrong depth looks like motion. So a thing may stand at any likely depth.
    depths = points + np.linspace(-1, 1, 9)[:, None, None] * depth_errors[inside[best]]
    standing = float(errors(_project(projection, depths), 0).min())
    if standing < 0.4 * _LEAST_SHIFT * contrast[best].mean():
        return np.zeros(2)
    away = points[:, :2].mean(axis=0) - eye
    axes = np.array([away, (-away[1], away[0])]) / np.hypot(*away)  # along the line of sight, and across it
    velocity, spans = np.zeros(2), np.full(2, FASTEST)
    for counts in ((11, 31), (9, 7), (7, 7), (5, 5)):
        steps = 2 * spans / np.subtract(counts, 1)
        pitch = float(np.abs(shifted(steps[1] * axes[1:]) - still).sum(axis=2).mean())  # px between two trials
        offsets = np.stack(np.meshgrid(*map(np.linspace, -spans, spans, counts)), axis=-1).reshape(-1, 2)
        trials = velocity + offsets @ axes
        found = errors(shifted(trials), min(int(math.log2(max(pitch, 1))), len(later) - 1))
        velocity, spans = trials[found.argmin()], steps * (1.5, 1.0)
    shifts = shifted(velocity[None])[0] - still
    shift = float(np.linalg.norm(shifts, axis=1).mean())
    # A long slide along a straight edge looks like the slightest shake across it, so only the part across counts.
    across = np.abs((shifts * gradients[best]).sum(axis=1)).sum() / max(contrast[best].sum(), 1e-6)
    clear = found.min() < np.interp(shift, (1, 3), _CLEAR_GAINS) * standing
    clear &= across > max(_LEAST_SHIFT, _LEAST_ACROSS * shift)
    return velocity if clear and np.hypot(*velocity) > _LEAST_SPEED else np.zeros(2)
