"""Motion blur and a rolling shutter: a frame as the sum of pictures from the instants that its rows were open."""

import math
from collections.abc import Callable

import numpy as np

from grouser.support.arrays import Array, Floats

MOST_INSTANTS = 48
_STILL = 0.05  # pixels


def swept_angle(X_WC: tuple[Floats, Floats], nearest: float, moving: tuple[Floats, Floats], half_angle: float) -> float:
    """The most that anything moves in a camera's view between two instants.

    That is ground at the depth `nearest`, or one of the `moving` frames [frame, 4, 4] that is within `half_angle`.
    """
    X_AB = np.linalg.inv(X_WC[0]) @ X_WC[1]
    angle = math.acos(min((np.trace(X_AB[:3, :3]) - 1) / 2, 1.0)) + math.hypot(*X_AB[:3, 3]) / nearest
    tips = np.vstack([0.15 * np.eye(3), np.ones(3)])  # so that a turning wheel counts
    first, last = (
        np.moveaxis(np.linalg.inv(X) @ frames @ tips, 1, 0)[:3].reshape(3, -1)
        for X, frames in zip(X_WC, moving, strict=True)
    )
    distances = np.linalg.norm(last, axis=0)
    seen = (distances > 0.2) & (last[2] > distances * math.cos(min(half_angle + 0.3, math.pi)))
    return max(angle, (np.linalg.norm(last - first, axis=0) / distances)[seen].max(initial=0.0))


def integrated(last: Array, earlier: Callable[[float], Array], open_for: float, readout: float, pixels: float) -> Array:
    """`last` is the picture at the trigger, when the last row closes, and `earlier(s)` that of s seconds before.

    Instants are a pixel of motion apart, and the light is interpolated between them.
    """
    if pixels < _STILL:
        return last
    count, span = min(math.ceil(pixels), MOST_INSTANTS), open_for + readout
    ages = np.linspace(readout, 0, last.shape[1])[:, None] + open_for * (np.arange(4 * count) + 0.5) / (4 * count)
    total = np.zeros_like(last)
    for index in range(count + 1):
        weights = np.maximum(1 - abs(ages * (count / span) - index), 0).mean(axis=1, keepdims=True)
        total += (earlier(span * index / count) if index else last) * weights.astype(np.float32)
    return total
