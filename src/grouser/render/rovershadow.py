"""The rover's shadow, on the ground and on itself: a picture of its depth as the Sun sees it."""

from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import clip, moved, transformed
from grouser.render.lanes import Lanes, Lanes3, bits, fetch, floats, inlined, ints, maximum, where
from grouser.render.meshes import Library
from grouser.render.raster import Band, clear
from grouser.render.shadows import CLEAR, SUN_WIDTH
from grouser.render.solids import Facets, draw_facets, list_facets
from grouser.render.view import Pinhole, look_at, make_view
from grouser.support.arrays import Array, Floats, Record, Records, record_type

SIZE = 512  # texels
_DISTANCE = 2000.0  # of the viewpoint, in the rover's radii: its rays are parallel to 0.03°

#: (u, v, depth) = `matrix` · p + `origin`, for p from the eye; u and v are in texels, and depth is from the rover's
#: middle, which is `distance` from the viewpoint. `density` is texels a metre.
PLACEMENT = record_type(matrix=("f4", 9), origin=("f4", 3), distance="f4", density="f4")


class RoverShadow(NamedTuple):
    inv_depth: Array  # float32 [row, column]
    placement: Records  # one PLACEMENT


class RoverShadowMap:
    def __init__(self) -> None:
        inv_depth = np.zeros((SIZE, SIZE), np.float32)
        self._band = Band(inv_depth, np.zeros((SIZE, SIZE), np.int32), inv_depth, SIZE, 0, SIZE - 1)
        self._middle, self._axes, self._radius = np.zeros(3), np.eye(3), 1.0

    def draw(self, library: Library, parts: Records, sun: Floats, scratch: Facets) -> None:
        """`scratch` has room for all the faces of the parts."""
        clear(self._band)
        if not len(parts):
            return
        positions, reach = parts["position"], parts["reach"][:, None]
        self._middle = ((positions - reach).min(axis=0) + (positions + reach).max(axis=0)) / 2
        self._radius = 1.02 * (np.linalg.norm(positions - self._middle, axis=1) + parts["reach"]).max()
        X_WS = look_at(self._middle + _DISTANCE * self._radius * sun, self._middle)
        self._axes = X_WS[:3, :3].T
        view = make_view(Pinhole(SIZE, SIZE, SIZE / 2 * _DISTANCE, (SIZE / 2, SIZE / 2)), X_WS)
        draw_facets(self._band, scratch, list_facets(view, library, parts, np.arange(len(parts)), scratch, 0))

    def seen_from(self, eye: Floats) -> RoverShadow:
        density = SIZE / 2 / self._radius
        matrix = self._axes * [[density], [density], [1.0]]
        origin = matrix @ (eye - self._middle) + (SIZE / 2, SIZE / 2, 0.0)
        placement = np.array([(matrix.ravel(), origin, _DISTANCE * self._radius, density)], PLACEMENT)
        return RoverShadow(self._band.inv_depth, placement)


@inlined
def rover_sunlight(inv_depth: Array, placement: Record, point: Lanes3, normal: Lanes3, lifted: Lanes) -> Lanes:
    """How far points are clear of the rover's shadow, in penumbra widths. Those on the rover itself are `lifted`."""
    point = moved(point, normal, where(lifted, 2.5 / placement.density, 0.0))
    u, v, depth = moved(placement.origin, transformed(placement.matrix, point), 1.0)
    inside = (u > 1.0) & (u < SIZE - 3.0) & (v > 1.0) & (v < SIZE - 3.0) & (depth < 1e6)
    if not bits(inside):
        return floats(CLEAR)
    u, v = clip(u, 1.0, SIZE - 3.0), clip(v, 1.0, SIZE - 3.0)
    column, row = ints(u), ints(v)
    own = 1.0 / maximum(placement.distance + depth - where(lifted, 1.5 / placement.density, 0.0), 1e-3)
    across, along = _spline(u - column), _spline(v - row)
    covered = floats(0.0)
    for j in range(4):
        texels = fetch(inv_depth, (row + (j - 1)) * SIZE + (column - 1))
        for i in range(4):
            covered += where(texels[i] > own, across[i] * along[j], 0.0)
    # The spline blurs an edge over 2 texels. Near the rover the true penumbra is narrower than that.
    sharpness = clip(2.0 / maximum(depth * (SUN_WIDTH * placement.density), 0.1), 1.02, 1.6)
    clear_by = 0.5 - covered
    return where(inside & (covered > 0.0), clear_by * sharpness * (1.0 + 4.0 * clear_by * clear_by), CLEAR)


@inlined
def _spline(t: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The weights of a cubic B-spline."""
    s = 1.0 - t
    return s * s * s * (1 / 6), 2 / 3 - t * t * (1.0 - 0.5 * t), 2 / 3 - s * s * (1.0 - 0.5 * s), t * t * t * (1 / 6)
