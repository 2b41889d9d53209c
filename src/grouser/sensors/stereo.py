"""The depth camera's stereo source: the pair's disparities, as depth in the left camera's own pixels."""

import math

import cv2
import numpy as np

from grouser.interface.lenses import pixel_rays
from grouser.interface.messages import Calibration
from grouser.interface.stereo import StereoRig
from grouser.sensors.settings import DepthSettings
from grouser.support.arrays import Array


class StereoMatcher:
    def __init__(self, left: Calibration, right: Calibration, settings: DepthSettings) -> None:
        self._rig = rig = StereoRig(("left", "right"), left, right, min(1.0, settings.matching_width / left.width))
        self._nearest = settings.nearest
        R_SL = rig.X_BC[:3, :3].T @ left.X_BC[:3, :3]  # S is the rectified frame
        columns, rows = np.meshgrid(np.arange(left.width), np.arange(left.height))
        rays = pixel_rays(left, columns, rows) @ (rig.K @ R_SL).T
        rays[rays[..., 2] < 0.01] = (-9, -9, 1)  # a fisheye sees behind the rectified picture
        self._rectified_pixels = [(rays[..., axis] / rays[..., 2]).astype(np.float32) for axis in range(2)]
        self._depth_times_disparity = (rig.focal_baseline / rays[..., 2]).astype(np.float32)

    def depth(self, left: Array, right: Array) -> Array:
        """Float32 metres along the left camera's axis, or a fisheye's rays, and NaN where nothing was matched."""
        rig = self._rig
        left, right = rig.rectify(0, left), rig.rectify(1, right)
        disparity = rig.match(left, right, self._nearest, np.zeros(left.shape, bool), 16 * math.ceil(rig.size[0] / 32))
        u, v = self._rectified_pixels
        return self._depth_times_disparity / cv2.remap(disparity, u, v, cv2.INTER_NEAREST, borderValue=math.nan)
