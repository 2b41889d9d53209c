"""Distances from a path in the plane to points and polygons. A point is a complex number, x + iy."""

import numpy as np

from grouser.support.arrays import Array, Floats


def segment_distances(starts: Array, ends: Array, points: Array | complex) -> Floats:
    """From segments to points, which are broadcast against each other."""
    along, offset = ends - starts, points - starts
    share = (offset * along.conj()).real / np.maximum(abs(along) ** 2, 1e-300)
    return abs(offset - np.clip(share, 0, 1) * along)


def polygon_distances(path: Array, corners: Array) -> Floats:
    """From each segment of a path to a polygon. For one that ends inside, it is minus the depth of that end."""
    starts, ends, following = path[:-1, None], path[1:, None], np.roll(corners, -1)
    gaps = segment_distances(corners, following, path[:, None]).min(axis=1)
    gaps[_inside(path, corners)] *= -1
    past_corners = segment_distances(starts, ends, corners).min(axis=1)
    past_corners[_cross(starts, ends, corners, following).any(axis=1)] = 0.0
    return np.minimum.reduce([gaps[:-1], gaps[1:], past_corners])


def crosses_itself(corners: Array) -> bool:
    following = np.roll(corners, -1)
    return bool(_cross(corners[:, None], following[:, None], corners, following).any())


def _side(start: Array, end: Array, point: Array) -> Floats:
    """Positive to the left of a line, and exactly zero at its two points."""
    along, offset = end - start, point - start
    return along.real * offset.imag - along.imag * offset.real


def _cross(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Whether the segments ab and cd pass through each other."""
    return (_side(a, b, c) * _side(a, b, d) < 0) & (_side(c, d, a) * _side(c, d, b) < 0)


def _inside(points: Array, corners: Array) -> Array:
    """By the even-odd rule, with a ray along +x."""
    following, y = np.roll(corners, -1), points.imag[:, None]
    rising = following.imag > corners.imag
    spans = (corners.imag > y) != (following.imag > y)
    return (spans & ((_side(corners, following, points[:, None]) > 0) == rising)).sum(axis=1) % 2 == 1
