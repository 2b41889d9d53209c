"""Says where craters may be, by fitting a bowl of each size at each place of the far field.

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
_DIAMETERS = 1.56 * 1.35 ** np.arange(9)  # up to 17 m
_LEAST_DEPTH = 0.03  # of the diameter
_LEAST_FIT = 0.2
_LEAST_SEEN = 0.2  # of the bowl and its rim
_SHADE = 1.3  # times its weight, since the heights' errors are not independent from cell to cell
_MOST = 48  # candidates, which bounds the time that it takes to measure them

_Y, _X = np.mgrid[-5:6, -5:6].astype(np.float32) / _RADIUS
_RHO = np.hypot(_X, _Y)
_WINDOW = np.clip((1.45 - _RHO) / 0.3, 0, 1)
#: Of unit depth and radius: a paraboloid, and ejecta that thin with the cube of the distance (McGetchin et al. 1973).
_BOWL = cv2.GaussianBlur(np.where(_RHO < 1, _RHO**2 - 0.8, 0.2 / np.maximum(_RHO, 1) ** 3), (0, 0), 0.5)
_RISE_Y, _RISE_X = np.gradient(_BOWL, 1 / _RADIUS)


class Candidate(NamedTuple):
    centre: Floats  # x, y and the height of the ground
    diameter: float
    score: float  # the share of the variance that the bowl explains
    margin: float  # of the score, over what noise would give


class _Fit(NamedTuple):
    """Weighted sums round each cell, of the bowl's pattern p and the data d, with what is no crater taken out."""

    pp: Array
    pd: Array
    dd: Array


def candidates(field: FarField) -> list[Candidate]:
    """The best first, and only one of a like size at each place."""
    heights = field.heights - np.median(field.heights[::4, ::4])
    weighed = [field.height_weights * heights, field.height_weights, field.slope_weights * field.slopes]
    layers = [*weighed, field.slope_weights, *field.senses, field.blur, field.height_weights > 0]
    stacks = [cv2.merge([layer.astype(np.float32) for layer in four]) for four in (layers[:4], layers[4:])]
    kept: list[Candidate] = []
    found = [one for size in _DIAMETERS.tolist() for one in _of_size(field, stacks, size)]
    for one in sorted(found, key=lambda one: -one.margin):
        if len(kept) < _MOST and not any(_is_like(one, better) for better in kept):
            kept.append(one)
    return kept


def _is_like(one: Candidate, other: Candidate) -> bool:
    small, large = sorted((one.diameter, other.diameter))
    return large < 1.6 * small and math.dist(one.centre[:2], other.centre[:2]) < 0.4 * large


def _of_size(field: FarField, stacks: list[Array], diameter: float) -> list[Candidate]:
    shrink = diameter / (2 * _RADIUS * CELL)
    if min(field.grid.shape) < 4 * shrink:
        return []
    shrunk = (cv2.split(cv2.resize(stack, None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA)) for stack in stacks)
    (heights, height_weights, slopes, slope_weights), (east, north, blur, seen) = shrunk
    by_height = _fit_heights(heights / np.maximum(height_weights, 1e-9), height_weights)
    slopes = slopes / np.maximum(slope_weights, 1e-9)
    by_shade = _fit_slopes(slopes, _SHADE * slope_weights, east * (2 / diameter), north * (2 / diameter))
    pp, pd, dd = (np.add(*terms) for terms in zip(by_height, by_shade, strict=True))
    depth = pd / np.maximum(pp, 1e-9)
    fits = (depth > _LEAST_DEPTH * diameter) & (_sum(seen, 1) > _LEAST_SEEN * _WINDOW.sum())
    score = np.where(fits, np.minimum(depth * pd / np.maximum(dd, 1e-9), 1), 0)
    # Where a pixel of disparity is more than a diameter, the noise of the heights is like a crater.
    margin = score - _LEAST_FIT - np.clip(0.5 * (blur / diameter - 0.7), -0.15, 0.4)
    rows, columns = np.nonzero(fits & (margin > 0) & (score == cv2.dilate(score, np.ones((7, 7), np.uint8))))
    places = field.grid.middle(shrink * (rows + 0.5) - 0.5, shrink * (columns + 0.5) - 0.5)
    centres = np.column_stack([places, field.eye[2] + field.heights[field.grid.index(places)]])
    scores = zip(centres, score[rows, columns].tolist(), margin[rows, columns].tolist(), strict=True)
    return [Candidate(centre, diameter, *figures) for centre, *figures in scores]


def _sum(layer: Array, pattern: Array | int) -> Array:
    return cv2.filter2D(layer, -1, _WINDOW * pattern, borderType=cv2.BORDER_CONSTANT)


def _fit_heights(z: Array, w: Array) -> _Fit:
    """The crater may lie on a slope, so a plane is taken out, one of its three terms at a time."""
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
