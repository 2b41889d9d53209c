"""Depth pictures as points."""

import functools

import numpy as np

from grouser.interface.messages import Calibration
from grouser.support.arrays import Array
from grouser.support.errors import InputError


def depth_points(calibration: Calibration, depth: Array) -> Array:
    """[row, column, xyz] as float32, in the optical frame. A pixel with no finite depth is NaN."""
    if depth.dtype.kind != "f" or depth.shape != (calibration.height, calibration.width):
        raise InputError('points: needs a frame of this depth camera, such as rover.cameras["depth"].read()')
    points = _rays(calibration) * np.where(np.isfinite(depth), depth, np.float32(np.nan))
    return np.moveaxis(points, 0, 2)


@functools.lru_cache(maxsize=8)
def _rays(calibration: Calibration) -> Array:
    """[xyz, row, column]: each pixel's point at a depth of 1. Planes multiply several times faster than triples."""
    from grouser.interface.lenses import pixel_rays

    rays = pixel_rays(calibration, *np.meshgrid(np.arange(calibration.width), np.arange(calibration.height)))
    return np.moveaxis(rays, 2, 0).astype(np.float32, order="C")
