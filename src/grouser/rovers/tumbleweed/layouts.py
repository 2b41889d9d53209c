"""Which way the legs point. The chassis frame is the way that the rover stands on level ground, at its lowest, with x
across the edge over which it tips most easily.
"""

import functools
import itertools
import math

import numpy as np

from grouser.rovers.tumbleweed.settings import LegDesign
from grouser.rovers.tumbleweed.statics import footprint
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.spheres import sphere_directions

_GOLDEN = (1 + math.sqrt(5)) / 2


def leg_directions(legs: LegDesign) -> Floats:
    """Unit vectors [leg, xyz], from the lowest to the highest; or in the order given."""
    if legs.count and (legs.directions or legs.layout not in (None, "spiral")):
        raise InputError('legs.count: is for layout = "spiral"; remove one of the two')
    return _standing(legs.directions, legs.layout or ("spiral" if legs.count else ""), legs.count or 32)


@functools.lru_cache(maxsize=16)
def _standing(given: tuple[tuple[float, float, float], ...] | None, layout: str, count: int) -> Floats:
    from scipy.spatial import ConvexHull, QhullError

    directions = np.array(given, float) if given else _laid_out(layout, count)
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    try:
        faces = ConvexHull(directions := directions / lengths).equations if lengths.all() else None
    except QhullError:
        faces = None
    if faces is None or faces[:, 3].max() > -0.3:
        raise InputError("legs.directions: leave one side of the core bare; spread them all round it, with none zero")
    up = -faces[np.argmax(faces[:, 3].round(9)), :3]
    east = np.cross(np.eye(3)[np.argmin(np.abs(up))], up)
    east /= np.linalg.norm(east)
    directions = directions @ np.column_stack([east, np.cross(up, east), up])
    cos, sin, _ = min(footprint(directions), key=lambda edge: edge[2])
    directions = directions @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    if not given:
        directions = directions[np.lexsort(directions.round(9).T)]
    directions.setflags(write=False)
    return directions


def _laid_out(layout: str, count: int) -> Floats:
    """A dodecahedron's faces lie toward an icosahedron's corners, and the other way round."""
    twelve = _cycled((0, 1, _GOLDEN))
    twenty = _cycled((1, 1, 1)) + _cycled((0, _GOLDEN, 1 / _GOLDEN))
    if layout == "spiral":
        return sphere_directions(count)
    return np.array({"dodecahedron": twelve, "icosahedron": twenty}.get(layout, twelve + twenty), float)


def _cycled(point: tuple[float, float, float]) -> list[tuple[float, ...]]:
    """A point with every choice of signs, and every cyclic order of its coordinates."""
    signed = itertools.product(*({-part, part} for part in point))
    return sorted({(*one[shift:], *one[:shift]) for one in signed for shift in range(3)})
