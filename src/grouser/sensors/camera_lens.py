"""A camera's lens: the pinhole picture that has to be rendered, and how it is bent into the camera's own."""

import math

import numpy as np

from grouser.render.lanes import WIDTH
from grouser.render.view import Pinhole
from grouser.rovers.cameras import CameraSettings
from grouser.support.arrays import Array

_MOST_OVERSCAN = 2.5  # times the camera's pixels


class Lens:
    """OpenCV's model: radial k1, k2, k3 and tangential p1, p2."""

    def __init__(self, camera: CameraSettings) -> None:
        self.pinhole = self._own = Pinhole(camera.width, camera.height, camera.focal, camera.center)
        self._map: Array | None = None
        if any(camera.distortion):
            self._overscan(np.array((*camera.distortion, 0, 0, 0, 0)[:5], float))

    def _overscan(self, distortion: Array) -> None:
        """Widen the pinhole picture until it holds the ray of each of the camera's pixels."""
        own = self._own
        columns = np.minimum(np.arange(own.stride), own.width - 1)
        x, y = np.meshgrid((columns - own.center[0]) / own.focal, (np.arange(own.height) - own.center[1]) / own.focal)
        rays = undistorted(x.astype(np.float32), y.astype(np.float32), distortion)
        low, span = rays.min(axis=(0, 1)), np.ptp(rays, axis=(0, 1))
        focal = min(own.focal, math.sqrt(_MOST_OVERSCAN * own.width * own.height / span.prod()))
        width, height = (max(math.ceil(focal * extent) + 3, WIDTH) for extent in span)
        self.pinhole = Pinhole(width, height, focal, (1 - focal * float(low[0]), 1 - focal * float(low[1])))
        self._map = np.moveaxis(focal * rays + self.pinhole.center, -1, 0).astype(np.float32, order="C")

    def bend(self, plane: Array, smooth: bool) -> Array:
        """The camera's view of one plane of a rendering. Light is interpolated; depth and labels are not."""
        if self._map is None:
            return plane
        import cv2

        return cv2.remap(plane, self._map[0], self._map[1], cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)


def undistorted(x: Array, y: Array, distortion: Array) -> Array:
    """[…, 2]: the rays at depth 1 that a lens bends to (x, y).

    The radial part is inverted from a table, since OpenCV's own iteration diverges in the corners of a wide lens.
    """
    k1, k2, p1, p2, k3 = distortion.tolist()
    radii = np.linspace(0, 3 * float(np.hypot(x, y).max()), 8192)
    bent = radii * np.polyval([k3, k2, k1, 1], radii**2)
    unfolded = np.logical_and.accumulate(np.diff(bent, prepend=-1) > 0)
    u, v = np.zeros_like(x), np.zeros_like(y)
    for _ in range(6 if p1 or p2 else 1):
        squared = u * u + v * v
        u, v = x - 2 * p1 * u * v - p2 * (squared + 2 * u * u), y - 2 * p2 * u * v - p1 * (squared + 2 * v * v)
        radius = np.maximum(np.hypot(u, v), 1e-9)
        stretch = (np.interp(radius, bent[unfolded], radii[unfolded]) / radius).astype(np.float32)
        u, v = u * stretch, v * stretch
    return np.dstack([u, v])
