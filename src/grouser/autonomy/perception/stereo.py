"""A matched stereo pair, and the points that it shows."""

from dataclasses import dataclass

import numpy as np

from grouser.support.arrays import Array, Floats

DISPARITY_NOISE = 0.15  # px RMS; assumed


@dataclass(frozen=True, eq=False)
class StereoView:
    """A rectified pair at its working size. C is the left picture's optical frame."""

    camera: str  # the left one
    time: float
    left: Array
    right: Array
    disparity: Array  # float32 pixels; NaN where there is no match, and on the rover itself
    own: Array  # True where the rover hides the ground
    K: Floats
    baseline: float
    X_BC: Floats  # with the joints as they were

    def points(self, R: Floats, reach: float, stride: int = 1) -> Array:
        """The matched points [xyz, point] within a distance of the camera, turned from C by R, of every few columns."""
        focal, (u0, v0) = float(self.K[0, 0]), self.K[:2, 2].tolist()
        disparity = self.disparity[:, ::stride]
        u = stride * np.arange(disparity.shape[1], dtype=np.float32) - u0
        v = np.arange(len(disparity), dtype=np.float32)[:, None] - v0
        near = disparity > np.sqrt(u * u + v * v + focal**2) * (self.baseline / reach)
        scale = self.baseline / disparity[near]
        return np.array([(a * u + (b * v + c * focal))[near] * scale for a, b, c in R.tolist()])
