"""The shadows of a horizon map's mountains on a tile of the ground.

A tile inherits its far horizon from coarser tiles, which round off a distant ridge by up to half a degree. That decides
a polar day, so with a horizon map the far crests come from the skyline's own rays, cast from a lattice on each tile.
"""

import math

import numpy as np

from grouser.render.lanes import Lanes, load, where
from grouser.support.arrays import Array
from grouser.support.jit import inlined, subroutine
from grouser.world.terrain.sightlines import find_crest
from grouser.world.terrain.surface import Surface

FIRST_LEVEL = 4  # finer tiles inherit the crests of this one
_SIDE, _ROW = 64, 80  # as a tile's
_SPACING = 8  # texels between rays
_NEAREST, _INHERITED = 96, 128  # texels: where the rays begin, and how far an inherited crest is trusted
_RAYS = _SIDE // _SPACING + 1
_PLANE = (_SIDE + 1) * _ROW


def make_crests() -> Array:
    """Scratch: each texel's crest as a height and a distance, and then the rays' results."""
    return np.zeros((3, _SIDE + 1, _ROW), np.float32)


@subroutine
def trace_crests(
    surface: Surface, corner: tuple[float, float, float], size: float, heights: Array, sun: Array, out: Array
) -> None:
    """`heights` [row, column] and the crests' are above the tile's `corner`, and its texels are `size` wide."""
    span, rays = (_NEAREST * size, max(surface.base[0].reach, _INHERITED * size)), out[2]
    for j in range(_RAYS):
        for i in range(_RAYS):
            here = heights[j * _SPACING, i * _SPACING]
            eye = corner[0] + i * _SPACING * size, corner[1] + j * _SPACING * size, corner[2] + here
            tangent, distance = find_crest(surface, eye, (sun[0], sun[1]), span, (-math.inf, math.inf))
            # These two are interpolated, so that the elevation changes evenly from a near crest to a far one.
            rays[j, i], rays[_RAYS + j, i] = tangent + here / distance, 1.0 / distance
    for j in range(_SIDE + 1):
        for i in range(_SIDE + 1):
            distance = 1.0 / _bilinear(rays[_RAYS:], i / _SPACING, j / _SPACING)
            out[0, j, i], out[1, j, i] = distance * _bilinear(rays, i / _SPACING, j / _SPACING), distance


@inlined
def _bilinear(values: Array, u: float, v: float) -> float:
    i, j = min(int(u), _RAYS - 2), min(int(v), _RAYS - 2)
    south = values[j, i] + (u - i) * (values[j, i + 1] - values[j, i])
    north = values[j + 1, i] + (u - i) * (values[j + 1, i + 1] - values[j + 1, i])
    return south + (v - j) * (north - south)


@inlined
def higher_crest(
    crests: Array, texel: tuple[int, int], size: float, here: Lanes, inherited: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """The height and distance of the traced crest, or of the inherited one where that is near and stands higher."""
    at = texel[1] * _ROW + texel[0]
    height, distance = load(crests, at), load(crests, _PLANE + at)
    kept = (inherited[1] < _INHERITED * size) & ((inherited[0] - here) * distance > (height - here) * inherited[1])
    return where(kept, inherited[0], height), where(kept, inherited[1], distance)
