"""Lays the panoramic camera's pictures out on the ground, and reads their light and shade as slopes.

A picture that grazes the ground says little about range, so it is draped over the rough heights that the stereo pair
gives at such distances.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from grouser.autonomy.grid import Grid, blurred, filled
from grouser.autonomy.perception.far_points import FarPoints, far_points
from grouser.autonomy.perception.stereo import DISPARITY_NOISE, StereoView
from grouser.interface.lenses import as_pinhole, undistortion
from grouser.interface.messages import Calibration
from grouser.interface.stereo import grey, resized
from grouser.rovers.kinematics import moved
from grouser.support.arrays import Array, Floats

FARTHEST = 20.0  # m
CELL = 0.16  # m
_COARSE = 4  # cells across which the angles of the light hardly change
_LEAST_DISPARITY = 2.5  # px
_PIXEL = math.radians(0.12)  # to which pictures are shrunk
_ROUGHNESS = 0.015  # m RMS that is no crater; assumed
_MOTTLING = 0.06  # RMS of the soil's log albedo; assumed
_SLOPE_NOISE = 0.08  # RMS that is no crater; assumed
_TYPICAL_WALL = 0.2
_SMOOTHING = (9, 3)  # px across and down, over which a picture's median leaves out small rocks


@dataclass(frozen=True, eq=False)
class PosedImage:
    """Grey, free of distortion, and small."""

    camera: str
    time: float
    image: Array
    K: Floats
    X_WC: Floats


def picture_of(camera: str, time: float, image: Array, lens: Calibration, X_WC: Floats) -> PosedImage:
    shrink = max(round(_PIXEL * lens.K[0, 0] / 2), 1)
    size = (lens.width // shrink, lens.height // shrink)
    K = resized(lens.K, (lens.width, lens.height), size)
    small = cv2.resize(grey(image), size, None, 0, 0, cv2.INTER_AREA)
    if lens.projection == "pinhole" and not lens.distortion.any():
        return PosedImage(camera, time, small, K, X_WC)
    plain = as_pinhole(lens, K, size)[0]
    small = cv2.remap(small, *undistortion(lens, K, np.eye(3), plain, size), cv2.INTER_LINEAR)
    return PosedImage(camera, time, small, plain, X_WC)


@dataclass(frozen=True, eq=False)
class FarField:
    """Each weight is an inverse variance, and zero where nothing was seen."""

    grid: Grid
    eye: Floats  # the mean of the views' places
    points: FarPoints
    heights: Array  # above the eye
    height_weights: Array
    slopes: Array  # along `senses`, apart from an offset that changes slowly
    slope_weights: Array
    blur: Array  # m along the line of sight that a pixel of disparity stands for
    senses: Array  # [xy, row, column]: the direction in which rising ground looks brighter


def far_field(views: Sequence[tuple[StereoView, Floats]], images: Sequence[PosedImage], sun: Floats) -> FarField | None:
    """Each view comes with its X_WC. Views and images may be from places a few metres apart."""
    eye = np.mean([X_WC[:3, 3] for _, X_WC in views], axis=0)
    fb = float(views[0][0].K[0, 0] * views[0][0].baseline)
    reach = min(FARTHEST, fb / _LEAST_DISPARITY)
    points = FarPoints(*map(np.hstack, zip(*(far_points(*view, reach) for view in views), strict=True)))
    x, y, z = points.places - eye[:, None]
    near = x * x + y * y < reach**2
    x, y, z = x[near], y[near], z[near]
    if len(z) < 200:
        return None
    grid = Grid.around(np.add(eye[:2], [(x.min(), y.min()), (x.max(), y.max())]), 4 * CELL, CELL, _COARSE)
    east, north = (eye[:2] - grid.origin).tolist()
    cells = ((y + north) / CELL).astype(np.int32) * grid.columns + ((x + east) / CELL).astype(np.int32)
    count, total = (np.bincount(cells, terms, grid.rows * grid.columns).reshape(grid.shape) for terms in (None, z))
    seen, heights = count > 0, (total / np.maximum(count, 1)).astype(np.float32)
    soil = seen & ~_rocks(heights, seen)
    heights = filled(heights, soil)
    ranges = np.sqrt((grid.axes[0] - eye[0]) ** 2 + (grid.axes[1] - eye[1]) ** 2 + heights**2).astype(np.float32)
    error = np.hypot(_ROUGHNESS, DISPARITY_NOISE * ranges * max(-float(np.median(z)), 0.3) / fb)
    brightness, pictured = _mosaic(images, grid, eye[2] + heights, soil)

    def coarse(layer: Array) -> Array:
        return cv2.resize(layer, grid.coarser(_COARSE).shape[::-1], interpolation=cv2.INTER_AREA)

    def fine(layer: Array) -> Array:
        return cv2.resize(layer.astype(np.float32), grid.shape[::-1])

    columns, rows = grid.coarser(_COARSE).axes
    toward = np.stack(np.broadcast_arrays(eye[0] - columns, eye[1] - rows, -coarse(heights)), axis=-1)
    toward /= np.maximum(np.linalg.norm(toward, axis=-1, keepdims=True), 1e-6)
    gradient = np.array([fine(layer) for layer in _shading_gradient(toward, sun)])
    gain = np.maximum(np.hypot(*gradient), 1e-3)
    light, area = (blurred(coarse(layer), 3 / CELL / _COARSE) for layer in (brightness, pictured))
    slopes = (brightness - fine(light / np.maximum(area, 1e-6))) / gain
    slopes = np.clip(slopes, -1.5 * _TYPICAL_WALL, 1.5 * _TYPICAL_WALL)
    slope_weights = pictured / (_SLOPE_NOISE**2 + (_MOTTLING / gain) ** 2)
    return FarField(grid, eye, points, heights, soil / error**2, slopes, slope_weights, ranges**2 / fb, gradient / gain)


def _rocks(heights: Array, seen: Array) -> Array:
    """What is both narrow and high, by a morphological opening."""
    window = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    lowest = cv2.erode(np.where(seen, heights, np.float32(1e3)), window)
    return heights - cv2.dilate(np.where(lowest < 1e3, lowest, np.float32(-1e3)), window) > 2.5 * _ROUGHNESS


def _mosaic(pictures: Sequence[PosedImage], grid: Grid, heights: Array, soil: Array) -> tuple[Array, Array]:
    """The logarithm of the light from each cell, and 1 where there is one. Exposures are matched where they overlap."""
    mosaic, pictured = np.zeros(soil.shape, np.float32), np.zeros(soil.shape, np.float32)
    rows, columns = np.nonzero(soil)
    points = np.column_stack([grid.middle(rows, columns), heights[rows, columns]])
    for picture in pictures:
        local = moved(np.linalg.inv(picture.X_WC), points)
        u, v = np.round(local @ picture.K[:2].T / np.maximum(local[:, 2:], 1e-3)).astype(int).T
        inside = (local[:, 2] > 0) & (u >= 0) & (u < picture.image.shape[1]) & (v >= 0) & (v < len(picture.image))
        if not inside.any():
            continue
        at = rows[inside], columns[inside]
        smooth = _without_rocks(picture.image)
        light = 2 * np.log(smooth[v[inside], u[inside]] + np.float32(1))  # grey levels go with the root of the light
        shared = pictured[at] > 0
        light -= np.median((light - mosaic[at])[shared] if shared.sum() > 20 else light)
        mosaic[at], pictured[at] = light, 1
    return mosaic, pictured


def _without_rocks(image: Array) -> Array:
    """A median that is wide and flat, as a patch of far ground is, and a rock is not."""
    narrow = cv2.resize(image, (max(image.shape[1] // _SMOOTHING[0], 1), len(image)), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.medianBlur(narrow, _SMOOTHING[1]), image.shape[::-1])


def _shading_gradient(view: Floats, sun: Floats) -> Array:
    """[xy, row, column]: the change in log brightness for a unit of slope, between level ground and a crater's wall.

    The soil is taken to follow McEwen's (1991) lunar-Lambert law, 2 L μ₀ / (μ₀ + μ) + (1 − L) μ₀, with L falling
    from 1 to 0 as the phase angle grows. Only walls that face the camera can be seen.
    """
    share = np.clip(1 - np.arccos(np.clip(view @ sun, -1, 1)) / math.radians(100), 0, 1) ** 1.3

    def log_brightness(rise: Floats) -> Floats:
        lit, seen = sun[2] - rise @ sun[:2], np.maximum(view[..., 2] - np.sum(rise * view[..., :2], axis=-1), 0.05)
        lit = np.maximum(lit, 0.3 * max(sun[2], 0.05))
        return np.log(2 * share * lit / (lit + seen) + (1 - share) * lit)

    away = -view[..., :2] / np.maximum(np.linalg.norm(view[..., :2], axis=-1, keepdims=True), 1e-6)
    across = away[..., ::-1] * (-1, 1)
    outward = log_brightness(_TYPICAL_WALL * away) - log_brightness(0 * away)
    left, right = (log_brightness(_TYPICAL_WALL * (0.5 * away + way * across)) for way in (1, -1))
    return np.moveaxis(outward[..., None] * away + (left - right)[..., None] / 2 * across, -1, 0) / _TYPICAL_WALL
