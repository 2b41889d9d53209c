"""Samples the ground of a stereo view evenly, with its far disparities refined to a fraction of a pixel."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from grouser.autonomy.perception.stereo import StereoView
from grouser.support.arrays import Array, Floats

_STRIDE = 4  # columns between samples
_DENSITY = 120.0  # samples on a square metre of level ground, where the view has so many
_FINE_ENOUGH = 0.15  # m of range to a pixel of disparity, within which the matcher's own value will do
_WINDOW = (9, 3)  # px across and down: low, since a row of far ground is many columns deep
_TERRACE = 0.25  # px by which the matcher draws a disparity toward a whole number
_GREY_VARIANCE = 2.0  # of the pictures' noise; assumed
_FLYING = 1.5  # times the usual change of disparity from row to row


class FarPoints(NamedTuple):
    places: Array  # [xyz, point] in the world
    rays: Array  # [xyz, point]: how far each would move for a pixel less of disparity
    flying: Array  # True where the matcher may have blended a near edge with the ground behind it


def far_points(view: StereoView, X_WC: Floats, reach: float) -> FarPoints:
    """The view's ground out to a depth of `reach`."""
    focal, (u0, v0) = float(view.K[0, 0]), view.K[:2, 2].tolist()
    fb, disparity = focal * view.baseline, view.disparity[:, ::_STRIDE].copy()
    far = np.flatnonzero(np.mean(disparity < (fb / _FINE_ENOUGH) ** 0.5, axis=1) > 0.04)
    if len(far):
        band = slice(far[0], far[-1] + 1)
        disparity[band] = refined(view.left[band], view.right[band], view.disparity[band])[:, ::_STRIDE]
    change = np.gradient(disparity, axis=0)
    # On a plane, disparity grows from row to row by the baseline over the camera's height.
    sample = (disparity[8::4, ::4] - disparity[:-8:4, ::4]) / 8
    usual = max(float(np.median(sample[np.isfinite(sample)])) if np.isfinite(sample).any() else 0.0, 0.01)
    share = _DENSITY * _STRIDE * fb * view.baseline * usual  # of the samples to keep, at a disparity of 1
    v, u = np.nonzero((disparity > fb / reach) & (_dither(disparity.shape) * disparity**2 * disparity < share))
    d = disparity[v, u]
    pixels = np.array([_STRIDE * u - u0, v - v0, np.full(len(d), focal)], np.float32)
    offsets = X_WC[:3, :3].astype(np.float32) @ pixels * (view.baseline / d)
    return FarPoints(offsets + X_WC[:3, 3:], offsets / d, change[v, u] > _FLYING * usual)


def refined(left: Array, right: Array, disparity: Array) -> Array:
    """One Lucas-Kanade step along the rows. Its window slants with the ground, which the matcher's does not.

    Each pixel is weighted down by its own contrast, or else a rock's edge would decide for the soil beside it.
    """
    matched = np.isfinite(disparity)
    known, rough = matched.astype(np.float32), np.where(matched, disparity, np.float32(0))
    smooth = cv2.blur(rough, (7, 5)) / np.maximum(cv2.blur(known, (7, 5)), 1e-6)
    start = rough + np.clip(smooth - rough, -_TERRACE, _TERRACE)
    pixels: Array = np.indices(start.shape, np.float32)
    ours, theirs = _detail(left), cv2.remap(_detail(right), pixels[1] - start, pixels[0], cv2.INTER_LINEAR)
    gradient, error = cv2.Sobel(ours + theirs, -1, 1, 0, ksize=1, scale=0.25), theirs - ours
    weighted = gradient * known / (_GREY_VARIANCE + cv2.blur(error**2 + 0.1 * gradient**2, (3, 1)))
    step = cv2.blur(weighted * error, _WINDOW) / (cv2.blur(weighted * gradient, _WINDOW) + 0.05)
    return np.where(matched, start + np.clip(step, -0.7, 0.7), np.float32(np.nan))


def _detail(image: Array) -> Array:
    """A band-pass along the rows, which takes out the finest noise and a difference in brightness."""
    kernel = cv2.getGaussianKernel(9, 0.8).T - 1 / 9
    return cv2.filter2D(image, cv2.CV_32F, kernel)


@functools.lru_cache(maxsize=4)
def _dither(shape: tuple[int, int]) -> Array:
    """Thresholds from 0 to 1, of which those under any level are evenly spread: the R2 sequence."""
    rows, columns = np.indices(shape)
    return ((0.5698403 * rows + 0.7548777 * columns) % 1).astype(np.float32)
