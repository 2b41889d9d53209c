"""Rectifies a stereo pair and finds its disparities, by semi-global matching (Hirschmüller 2008).

The pilot and the simulated depth camera both use it. Disparity is inverse depth times focal length times baseline.
"""

import math

import cv2
import numpy as np

from grouser.interface import semi_global
from grouser.interface.lenses import as_pinhole, undistortion
from grouser.interface.messages import Calibration
from grouser.interface.semi_global import BLOCK
from grouser.support.arrays import Array, Floats

_WORKING_PIXELS = 320_000  # the most that are matched by default: the cost goes with the cube of the width
_DARKEST = 6  # grey levels, below which there is nothing to match but noise
_LEAST_CORRELATION = 0.4
_LEAST_AGREEMENT = 0.03  # grey levels squared, beyond that correlation


class StereoRig:
    """Two cameras on one link. They may be distorted, and need not be parallel."""

    def __init__(self, names: tuple[str, str], left: Calibration, right: Calibration, scale: float = 0.0) -> None:
        """The pictures are matched at `scale` times their size, or else shrunk by a whole factor if they are large."""
        self.names, self.link = names, left.link
        scale = scale or 1 / math.ceil(math.sqrt(left.width * left.height / _WORKING_PIXELS))
        self.size = max(int(scale * left.width + 1e-6), 1), max(int(scale * left.height + 1e-6), 1)
        X_RL = np.linalg.inv(right.X_BC) @ left.X_BC
        shrunk = [(one, resized(one.K, (one.width, one.height), self.size)) for one in (left, right)]
        lenses = [as_pinhole(one, K, self.size) for one, K in shrunk]
        R_left, R_right, P, _, *_ = cv2.stereoRectify(
            *lenses[0], *lenses[1], self.size, X_RL[:3, :3].copy(), X_RL[:3, 3:].copy(), alpha=0
        )
        self.K = np.array(P[:, :3], float)
        self.baseline = float(np.linalg.norm(X_RL[:3, 3]))
        #: The rectified left camera's pose, with every joint at zero.
        self.X_BC = left.X_BC.copy()
        self.X_BC[:3, :3] = left.X_BC[:3, :3] @ R_left.T
        self._pixels: Array = np.indices(self.size[::-1], np.float32)
        self._maps = [
            undistortion(one, K, np.array(R), self.K, self.size)
            for (one, K), R in zip(shrunk, (R_left, R_right), strict=True)
        ]

    @property
    def focal_baseline(self) -> float:
        """Focal length times baseline, in pixel metres."""
        return float(self.K[0, 0] * self.baseline)

    @property
    def fov(self) -> tuple[float, float]:
        """The horizontal and vertical fields of view."""
        return 2 * math.atan(self.size[0] / 2 / self.K[0, 0]), 2 * math.atan(self.size[1] / 2 / self.K[1, 1])

    def rectify(self, side: int, image: Array) -> Array:
        small = cv2.resize(grey(image), self.size, interpolation=cv2.INTER_AREA)
        return cv2.remap(small, *self._maps[side], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def match(self, left: Array, right: Array, nearest: float, masked: Array, most: int = 128) -> Array:
        """The left picture's disparities, up to `most` and for depths from `nearest` outward. NaN is no match."""
        count = min(16 * math.ceil(self.focal_baseline / nearest / 16), most)
        lit = cv2.erode(cv2.blur(left, (3, 3)), np.ones((BLOCK, BLOCK), np.uint8)) >= _DARKEST
        usable = lit & ~masked
        top = int(np.argmax(np.count_nonzero(usable, axis=1) > 2 * BLOCK))  # a black sky is not worth matching
        top = max(min(top, len(left) - 8 * BLOCK), 0)
        sixteenths = semi_global.match(left[top:], right[top:], count)
        usable = usable[top:] & (sixteenths > 0) & (sixteenths < 16 * (self._pixels[1, :1] - BLOCK))
        usable &= _confirmed(left[top:], right[top:], sixteenths, self._pixels[:, : len(usable)])
        sixteenths *= usable
        cv2.filterSpeckles(sixteenths, 0, left.size // 1500, 12)
        disparity = np.full(left.shape, np.nan, np.float32)
        np.multiply(sixteenths, np.float32(1 / 16), out=disparity[top:], where=sixteenths > 0)
        return disparity


def resized(K: Floats, size: tuple[int, int], new_size: tuple[int, int]) -> Floats:
    """The camera matrix of a picture that has been scaled. Pixel centres are whole in both."""
    across, down = np.divide(new_size, size)
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]]) @ K


def grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def _detail(image: Array) -> Array:
    plain = image.astype(np.float32)
    return plain - cv2.blur(plain, (BLOCK, BLOCK))


def _confirmed(left: Array, right: Array, sixteenths: Array, pixels: Array) -> Array:
    """Where the two pictures' detail truly agrees. The matcher's smoothing would carry a guess across a shadow."""
    columns = pixels[1] - sixteenths * np.float32(1 / 16)
    ours, theirs = _detail(left), cv2.remap(_detail(right), columns, pixels[0], cv2.INTER_LINEAR)
    agreement = ours * theirs - np.float32(_LEAST_CORRELATION / 2) * (ours * ours + theirs * theirs)
    return cv2.blur(agreement, (2 * BLOCK - 1, 2 * BLOCK - 1)) > _LEAST_AGREEMENT
