"""Depth by semi-global matching of a stereo pair (Hirschmüller 2008), as OpenCV implements it."""

import math

import cv2
import numpy as np

from grouser.interface.messages import Calibration
from grouser.sensors.camera_lens import undistorted
from grouser.sensors.settings import DepthSettings
from grouser.support.arrays import Array

_BLOCK = 5  # pixels
_LEAST_CONTRAST = 5  # grey levels; a block with none brighter is the black sky, or too dark to match


class StereoMatcher:
    """Gives depth in the left camera's own pixels, whatever the pair's lenses and relative pose."""

    def __init__(self, left: Calibration, right: Calibration, settings: DepthSettings) -> None:
        X_LR = np.linalg.inv(left.X_BC) @ right.X_BC
        baseline = float(np.linalg.norm(X_LR[:3, 3]))
        x = X_LR[:3, 3] / baseline
        y = np.cross((0, 0, 1), x)
        R_SL = np.array([x, y / np.linalg.norm(y), np.cross(x, y / np.linalg.norm(y))])  # S is the rectified frame
        scale = min(1.0, settings.matching_width / left.width)
        self._size = round(scale * left.width), round(scale * left.height)
        K = np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2], [0, 0, 1]]) @ left.K
        self._maps = [
            cv2.initUndistortRectifyMap(camera.K, camera.distortion, R, K, self._size, cv2.CV_16SC2)
            for camera, R in ((left, R_SL), (right, R_SL @ X_LR[:3, :3]))
        ]
        self._blur = 0.4 * math.sqrt(1 / scale**2 - 1)
        self._disparities = 16 * min(
            math.ceil(K[0, 0] * baseline / settings.nearest / 16), math.ceil(self._size[0] / 32)
        )
        self._matcher = cv2.StereoSGBM.create(
            numDisparities=self._disparities,
            blockSize=_BLOCK,
            P1=8 * _BLOCK**2,
            P2=32 * _BLOCK**2,
            disp12MaxDiff=1,
            uniquenessRatio=10,
            speckleWindowSize=60,
            speckleRange=2,
            mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
        )
        columns, rows = np.meshgrid(np.arange(left.width), np.arange(left.height))
        bent = (columns - left.K[0, 2]) / left.K[0, 0], (rows - left.K[1, 2]) / left.K[1, 1]
        seen = np.dstack([undistorted(*bent, left.distortion), np.ones(rows.shape)]) @ (K @ R_SL).T
        self._way_back = [(seen[..., axis] / seen[..., 2]).astype(np.float32) for axis in range(2)]
        self._depth_times_disparity = (K[0, 0] * baseline / seen[..., 2]).astype(np.float32)

    def depth(self, left: Array, right: Array) -> Array:
        """Float32 metres along the left camera's axis, and NaN where nothing was matched."""
        pair = []
        for image, maps in zip((left, right), self._maps, strict=True):
            grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
            grey = cv2.remap(
                cv2.GaussianBlur(grey, (0, 0), self._blur) if self._blur else grey, *maps, cv2.INTER_LINEAR
            )
            # The matcher gives nothing for its first columns, so it is handed blank ones to spend.
            pair.append(cv2.copyMakeBorder(grey, 0, 0, self._disparities, 0, cv2.BORDER_CONSTANT))
        disparity = self._matcher.compute(*pair)[:, self._disparities :].astype(np.float32) / 16
        visible = cv2.blur(pair[0], (_BLOCK, _BLOCK))[:, self._disparities :] >= _LEAST_CONTRAST
        disparity[~(visible & (disparity > 0) & (disparity <= np.arange(self._size[0])))] = np.nan
        spread = cv2.remap(disparity, self._way_back[0], self._way_back[1], cv2.INTER_NEAREST, borderValue=math.nan)
        return self._depth_times_disparity / spread
