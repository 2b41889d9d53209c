"""Undoing a camera's lens, whichever projection it has."""

import math

import cv2
import numpy as np

from grouser.interface.messages import Calibration
from grouser.support.arrays import Array, Floats

_WIDEST_UNDONE = math.radians(110)  # of the pinhole picture that is cut from a fisheye's


def as_pinhole(lens: Calibration, K: Floats, size: tuple[int, int]) -> tuple[Floats, Floats]:
    """The K and the distortion of a pinhole lens that sees no more than this one. K is of the picture at `size`."""
    if lens.projection == "pinhole":
        return K, lens.distortion
    focal = max(side / 2 / math.tan(min(side / K[0, 0], _WIDEST_UNDONE) / 2) for side in size)
    return np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]), np.zeros(5)


def undistortion(lens: Calibration, K: Floats, R: Floats, new_K: Floats, size: tuple[int, int]) -> tuple[Array, Array]:
    """The maps with which `cv2.remap` makes a pinhole's picture that is turned by R."""
    make = cv2.fisheye.initUndistortRectifyMap if lens.projection == "fisheye" else cv2.initUndistortRectifyMap
    return make(K, lens.distortion, R, new_K, size, cv2.CV_16SC2)


def pixel_rays(lens: Calibration, columns: Array, rows: Array) -> Array:
    """[…, xyz]: the rays of pixels, at depth 1 for a pinhole and of length 1 for a fisheye.

    The radial part is inverted from a table, since OpenCV's own iteration diverges in the corners of a wide lens.
    """
    x, y = (columns - lens.K[0, 2]) / lens.K[0, 0], (rows - lens.K[1, 2]) / lens.K[1, 1]
    if lens.projection == "fisheye":
        radius = np.maximum(np.hypot(x, y), 1e-9)
        angle = _unbent(radius, lens.distortion, math.pi)
        return np.stack([x * np.sin(angle) / radius, y * np.sin(angle) / radius, np.cos(angle)], axis=-1)
    k1, k2, p1, p2, k3 = lens.distortion.tolist()
    u, v, longest = np.zeros_like(x), np.zeros_like(y), 3 * float(np.hypot(x, y).max()) + 1e-6
    for _ in range(6 if p1 or p2 else 1):
        squared = u * u + v * v
        u, v = x - 2 * p1 * u * v - p2 * (squared + 2 * u * u), y - 2 * p2 * u * v - p1 * (squared + 2 * v * v)
        radius = np.maximum(np.hypot(u, v), 1e-9)
        stretch = _unbent(radius, np.array([k1, k2, k3]), longest) / radius
        u, v = u * stretch, v * stretch
    return np.stack([u, v, np.ones_like(u)], axis=-1)


def _unbent(bent: Array, coefficients: Floats, longest: float) -> Array:
    """The r for which r (1 + k1 r² + k2 r⁴ + …) is `bent`."""
    radii = np.linspace(0, longest, 8192)
    table = radii * np.polyval([*coefficients[::-1], 1], radii**2)
    unfolded = np.logical_and.accumulate(np.diff(table, prepend=-1) > 0)
    return np.interp(bent, table[unfolded], radii[unfolded])
