"""Finds the Sun in a picture. Its glare saturates a cone of rays, and the Sun is on that cone's axis."""

import math

import cv2
import numpy as np

from grouser.interface.lenses import pixel_rays
from grouser.interface.messages import Calibration
from grouser.interface.stereo import grey
from grouser.support.arrays import Array, Floats

_SATURATED = 250
_LEAST_OUTLINE = 10  # px
_FARTHEST = math.radians(5)  # from where it is expected
_ROUNDNESS = 0.7, 0.02  # px, and a share of the radius, by which the outline may miss the cone
_LEAST_ROUND = 0.75  # of the outline; the rest may be ground that the glare has lit up


def find_sun(image: Array, lens: Calibration, expected: Floats) -> Floats | None:
    """The unit vector to the Sun in the camera's frame, or None if no round spot is near the `expected` one."""
    bright = (grey(image) >= _SATURATED).view(np.uint8)
    outlines = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    for outline in sorted(outlines, key=len, reverse=True)[:5]:
        pixels = outline[:, 0]
        inside = np.all((pixels > 0) & (pixels < (lens.width - 1, lens.height - 1)), axis=1)
        if len(pixels) < _LEAST_OUTLINE or not inside.all():
            continue
        rays = pixel_rays(lens, *pixels.T.astype(float))
        axis = _cone_axis(rays / np.linalg.norm(rays, axis=1, keepdims=True), 1 / float(lens.K[0, 0]))
        if axis is not None and axis @ expected > math.cos(_FARTHEST):
            return axis
    return None


def _cone_axis(rays: Floats, pixel: float) -> Floats | None:
    """Unit rays on a cone lie in a plane. It is fitted again without those that miss it."""
    kept = np.ones(len(rays), bool)
    for _ in range(4):
        axis: Array = np.linalg.lstsq(rays[kept], np.ones(kept.sum()), rcond=None)[0]
        axis /= np.linalg.norm(axis)
        angles = np.arccos(np.minimum(rays @ axis, 1.0))
        misses = np.abs(angles - np.median(angles))
        kept = misses <= np.quantile(misses, _LEAST_ROUND)
    return axis if misses[kept].max() < _ROUNDNESS[0] * pixel + _ROUNDNESS[1] * np.median(angles) else None
