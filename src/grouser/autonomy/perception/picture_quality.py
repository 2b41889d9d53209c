"""Recognises useless pictures: those that are black, blinded or too noisy, and pairs that stereo cannot match."""

from collections.abc import Sequence

import cv2
import numpy as np

from grouser.autonomy.perception.stereo import StereoView
from grouser.interface.messages import Frame
from grouser.support.arrays import Array

_NOISIEST, _LEAST_CLEAR = 0.1, 0.05  # noise over brightness, which this share of a picture must be below
_LEAST_MATCHED = 0.01  # the share of a view's pixels that must have a disparity


def view_fault(cameras: Sequence[str], frames: Sequence[Frame], view: StereoView) -> str:
    """Why the view that was matched from these cameras' frames is useless. An empty string if it is not."""
    for name, frame in zip(cameras, frames, strict=True):
        if fault := picture_fault(frame.image):
            return f"camera {name} is {fault}"
    if np.mean(view.disparity > 0) < _LEAST_MATCHED:
        return f"cameras {' and '.join(cameras)} show nothing that stereo can match"
    return ""


def picture_fault(image: Array) -> str:
    """What a picture is, if it shows nothing: black, blinded or too noisy. Otherwise an empty string."""
    sample = image[::8, ::8]
    dark, bright = np.percentile(sample, (25, 99))
    if bright < 8 or dark > 250:
        return "black" if bright < 8 else "blinded"
    return "too noisy for lack of light" if _clear_share(image) < _LEAST_CLEAR else ""


def _clear_share(image: Array) -> float:
    """The share of a picture's tiles whose noise is small beside their brightness.

    Noise is the nugget of the variogram: its value at one pixel apart, extrapolated to none.
    """
    rows = (image if image.ndim == 2 else image[..., 1])[:: max(len(image) // 64, 1)].astype(np.float32)
    one, two = (np.square(rows[:, 2:] - rows[:, 2 - lag : -lag]) for lag in (1, 2))
    variance, mean = (cv2.resize(plane, (8, 8), interpolation=cv2.INTER_AREA) for plane in (one - two / 2, rows))
    return float(np.mean((mean > 8) & (variance < np.square(_NOISIEST * mean))))
