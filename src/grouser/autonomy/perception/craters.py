"""Finds craters in the far field, by fitting a bowl of each size at each place.

The fit is to the bowl's light and shade and to the rough heights together, each by its weight. Shade decides where
the Sun is low or to one side. With the Sun behind the camera, lunar soil shows no shade at all, and the heights decide.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouser.autonomy.perception.farfield import CELL, FarField
from grouser.support.arrays import Array, Floats

_RADIUS = 4  # cells of a crater's radius, in the copy of the field that is shrunk to suit it
_DIAMETERS = 2 * _RADIUS * CELL * 1.22 ** np.arange(1, 14)  # 1.6 to 17 m
# These were chosen on seeds 1 to 12, 100 to 179 and 1001 to 1020 of moon-traverse.
_LEAST_DEPTH = 0.055  # of the diameter
_LEAST_FIT = 0.36
_LEAST_SEEN = 0.3  # of the bowl and its rim
_SHADE = 1.3  # times its weight, since the heights' errors are not independent from cell to cell
_FLATTENING = 0.9  # how much shallower a crater seems for the blur of its heights, and for its hidden floor
_NOISY_RANGE = 20.0  # m, at which half of a fitted depth is put down to noise; assumed
_CURVING = 5.5  # times a large crater's floor, for a small one inside it to count

_Y, _X = np.mgrid[-5:6, -5:6].astype(np.float32) / _RADIUS
_RHO = np.hypot(_X, _Y)
_WINDOW = np.clip((1.45 - _RHO) / 0.3, 0, 1)
#: Of unit depth and radius: a paraboloid, and ejecta that thin with the cube of the distance (McGetchin et al. 1973).
_BOWL = cv2.GaussianBlur(np.where(_RHO < 1, _RHO**2 - 0.8, 0.2 / np.maximum(_RHO, 1) ** 3), (0, 0), 0.5)
_RISE_Y, _RISE_X = np.gradient(_BOWL, 1 / _RADIUS)


class CraterFit(NamedTuple):
    centre: Floats  # x, y and the height of the rim
    diameter: float
    depth: float
    score: float  # the share of the variance that the bowl explains


class _Fit(NamedTuple):
    """Weighted sums round each cell, of the bowl's pattern p and the data d, with what is no crater taken out."""

    pp: Array
    pd: Array
    dd: Array


def find_craters(field: FarField) -> list[CraterFit]:
    """The best first. Shallow bowls are fitted too, since a part of one looks like a small crater."""
    fits = [one for size in _DIAMETERS for one in _of_size(field, size)]
    kept: list[CraterFit] = []
    for crater in sorted(fits, key=lambda one: -one.score):
        if not any(_explains(better, crater) for better in kept):
            kept.append(crater)
    return [_shrunk(crater, field) for crater in kept if crater.depth > _LEAST_DEPTH * crater.diameter]


def _shrunk(crater: CraterFit, field: FarField) -> CraterFit:
    """The best of many noisy fits is too deep. Stereo's variance grows with the fourth power of the range."""
    noise = (math.dist(crater.centre[:2], field.eye[:2]) / _NOISY_RANGE) ** 4
    return crater._replace(depth=crater.depth / (1 + noise))


def _explains(better: CraterFit, other: CraterFit) -> bool:
    """A small crater may truly lie inside a large one, if it is far more curved than that one's floor."""
    small, large = sorted((better, other), key=lambda one: one.diameter)
    if math.dist(small.centre[:2], large.centre[:2]) > 0.5 * large.diameter:
        return False
    curving = (small.depth / small.diameter**2) / (large.depth / large.diameter**2)
    return large.diameter < 1.6 * small.diameter or (small is other and curving < _CURVING)


def _of_size(field: FarField, diameter: float) -> list[CraterFit]:
    shrink = diameter / (2 * _RADIUS * CELL)
    if min(field.grid.shape) < 4 * shrink:
        return []

    def shrunk(layer: Array) -> Array:
        return cv2.resize(layer.astype(np.float32), None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA)

    def mean(layer: Array, weights: Array) -> Array:
        return shrunk(layer * weights) / np.maximum(shrunk(weights), 1e-9)

    heights = mean(field.heights, field.height_weights)
    by_height = _fit_heights(heights, shrunk(field.height_weights))
    senses = [shrunk(sense) * np.float32(2 / diameter) for sense in field.senses]
    by_shade = _fit_slopes(mean(field.slopes, field.slope_weights), _SHADE * shrunk(field.slope_weights), *senses)
    pp, pd, dd = (np.add(*terms) for terms in zip(by_height, by_shade, strict=True))
    seeming = pd / np.maximum(pp, 1e-9)
    depth = seeming * np.minimum(1 + _FLATTENING * shrunk(field.blur) / diameter, 2.0)
    seen = _sum(shrunk(field.height_weights > 0), 1) / _WINDOW.sum()
    score = np.where(
        (depth > _LEAST_DEPTH / 3 * diameter) & (seen > _LEAST_SEEN), seeming * pd / np.maximum(dd, 1e-9), 0
    )
    fineness = shrunk(field.blur) / diameter  # where this is over 1, the noise of the heights is like a crater
    least = _LEAST_FIT + np.clip(0.5 * (fineness - 0.7), -0.15, 0.4)
    rows, columns = np.nonzero((score > least) & (score == cv2.dilate(score, np.ones((9, 9), np.uint8))))
    places = field.grid.middle(shrink * (rows + 0.5) - 0.5, shrink * (columns + 0.5) - 0.5)
    ground = field.eye[2] + cv2.blur(shrunk(field.heights), (2 * _RADIUS + 3,) * 2)
    return [
        CraterFit(np.array([*place, ground[at]]), diameter, float(depth[at]), min(float(score[at]), 1.0))
        for place, *where in zip(places, rows, columns, strict=True)
        for at in [tuple(where)]
    ]


def _sum(layer: Array, pattern: Array | int) -> Array:
    return cv2.filter2D(layer, -1, _WINDOW * pattern, borderType=cv2.BORDER_CONSTANT)


def _fit_heights(z: Array, w: Array) -> _Fit:
    """The crater may lie on a slope, so a plane is taken out, one of its three terms at a time."""
    z, w = z.astype(float), w.astype(float)
    patterns: list[Array | int] = [1, _X, _Y, _BOWL]
    sums = {(i, j): _sum(w, a * b) for i, a in enumerate(patterns) for j, b in enumerate(patterns) if i <= j}
    sums |= {(i, 4): _sum(w * z, pattern) for i, pattern in enumerate(patterns)} | {(4, 4): _sum(w * z * z, 1)}
    for k in range(3):
        pivot = sums[k, k] + 1e-3
        sums = {(i, j): total - sums[k, i] * sums[k, j] / pivot for (i, j), total in sums.items() if i > k}
    return _Fit(sums[3, 3], sums[3, 4], sums[4, 4])


def _fit_slopes(s: Array, w: Array, east: Array, north: Array) -> _Fit:
    """The pattern is the bowl's rise along (east, north), which hardly changes across it. The mean is taken out."""
    total, data = _sum(w, 1) + 1e-3, _sum(w * s, 1)
    pattern = east * _sum(w, _RISE_X) + north * _sum(w, _RISE_Y)
    pp = east**2 * _sum(w, _RISE_X**2) + 2 * east * north * _sum(w, _RISE_X * _RISE_Y) + north**2 * _sum(w, _RISE_Y**2)
    pd = east * _sum(w * s, _RISE_X) + north * _sum(w * s, _RISE_Y)
    return _Fit(pp - pattern**2 / total, pd - pattern * data / total, _sum(w * s * s, 1) - data**2 / total)
