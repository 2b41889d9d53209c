"""The rovers' shadows, on the ground and on each other: a picture of each one's depth as the Sun sees it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grouser.render.depth_tiles import TILE_ROWS, DepthTiles, find_tiles, ray_planes
from grouser.render.lanemath import clip, moved, scaled, transformed
from grouser.render.lanes import (
    Lanes,
    Lanes3,
    bits,
    fenced,
    fetch,
    floats,
    ints,
    load,
    maximum,
    minimum,
    ramp,
    store,
    where,
)
from grouser.render.raster import Band
from grouser.render.scenery import DrawnRover
from grouser.render.shadow_geometry import CLEAR, SUN_WIDTH
from grouser.render.view import Pinhole, depth_of, from_eye, look_at, make_view, pixel_rays, sees_capsule
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined, kernel, monomorphic, subroutine
from grouser.support.vectors import combine, length, vector

SIZE = 512  # texels
_DISTANCE = 2000.0  # of the viewpoint, in the rover's radii: its rays are parallel to 0.03°
_FROM_THE_SUN = Pinhole(SIZE, SIZE, SIZE / 2 * _DISTANCE, (SIZE / 2, SIZE / 2))
_RANGE = 400.0  # in a rover's radii: how far off its shadow is drawn

#: (u, v, depth) = `matrix` · p + `origin`, for p from the eye; u and v are in texels, and depth is from the rover's
#: middle, which is `distance` from the viewpoint. `density` is texels a metre.
PLACEMENT = record_type(matrix=("f4", 9), origin=("f4", 3), distance="f4", density="f4", first_row="i4")


class RoverShadow(NamedTuple):
    inv_depth: Array  # float32 [row, column]
    placement: Records  # PLACEMENT, for each rover


class RoverShadowViews:
    """Where each rover's map is. The maps are below each other in one array, which the renderer has."""

    def __init__(self, rovers: list[DrawnRover]) -> None:
        self._rovers = rovers
        self._drawn: dict[int, Floats] = {}  # each map's axes

    def expire(self) -> None:
        self._drawn = {}

    def seen_from(self, views: Records, sun: Floats, draw: Callable[[int, Records, Records], None]) -> Records:
        """The PLACEMENTs of the shadows that may be in view. `draw` gets the index, view and parts of a missing map."""
        placements, eye = [], views[0]["eye"]
        for index, rover in enumerate(self._rovers):
            if not rover.is_within(eye, _RANGE):
                continue
            *middle, radius, is_seen = _bound(views, rover.parts, sun)
            if not is_seen:
                continue
            if index not in self._drawn:
                X_WS = look_at(middle + _DISTANCE * radius * sun, np.array(middle))
                draw(index, make_view(_FROM_THE_SUN, X_WS), rover.parts)
                self._drawn[index] = X_WS[:3, :3].T
            density = SIZE / 2 / radius
            matrix = self._drawn[index] * [[density], [density], [1.0]]
            origin = matrix @ (eye - middle) + (SIZE / 2, SIZE / 2, 0.0)
            placements.append((matrix.ravel(), origin, _DISTANCE * radius, density, index * SIZE))
        return np.array(placements, PLACEMENT)


@kernel
def _bound(views: Records, parts: Records, sun: Floats) -> tuple[float, float, float, float, bool]:
    """The middle and the radius of a ball round the parts, and whether it or its endless shadow may be in view."""
    middle, radius = (_middle(parts, 0), _middle(parts, 1), _middle(parts, 2)), 0.0
    for part in parts:
        radius = max(radius, 1.02 * (length(combine(1.0, vector(part.position), -1.0, middle)) + part.reach))
    start = from_eye(views[0], middle)
    is_seen = sees_capsule(views[0], start, combine(1.0, start, -1e6, vector(sun)), radius)
    return middle[0], middle[1], middle[2], radius, is_seen


@inlined
def _middle(parts: Records, axis: int) -> float:
    low, high = np.inf, -np.inf
    for part in parts:
        low, high = min(low, part.position[axis] - part.reach), max(high, part.position[axis] + part.reach)
    return (low + high) / 2


@inlined
def rover_sunlight(shadow: RoverShadow, point: Lanes3, normal: Lanes3, lifted: Lanes) -> Lanes:
    """How far points are clear of the rovers' shadows, in penumbra widths. Those on a rover itself are `lifted`."""
    clearance = floats(CLEAR)
    for index in range(len(shadow.placement)):
        clearance = minimum(clearance, _clear_of_one(shadow.inv_depth, shadow.placement[index], point, normal, lifted))
    return clearance


@monomorphic
@kernel
def draw_rover_shadows(band: Band, views: Records, shadow: RoverShadow, tiles: DepthTiles) -> None:
    """Lower the band's `sunlight` on the ground. Solids look into the maps themselves, with their normals."""
    view = views[0]
    for placement in shadow.placement:
        low = combine(-1.0, vector(placement.origin), -0.5 * SIZE / placement.density, (0.0, 0.0, 1.0))
        box, window = (low, (low[0] + SIZE, low[1] + SIZE, np.inf)), (0, band.width - 1, band.top, band.bottom)
        for index in range(find_tiles(band, tiles, ray_planes(view, placement.matrix), box, window)):
            x, top = tiles.found[index]
            for y in range(top, min(top + TILE_ROWS, band.bottom + 1)):
                at = (y - band.top) * band.inv_depth.shape[1] + x
                soil = load(band.ids, at) > 0
                if bits(soil):
                    point = scaled(pixel_rays(view, x, y), depth_of(load(band.inv_depth, at)))
                    clearance = _clear_of_one(shadow.inv_depth, placement, point, point, ramp() < 0)
                    store(band.sunlight, at, minimum(fenced(where(soil, clearance, CLEAR)), load(band.sunlight, at)))


@inlined
def _clear_of_one(inv_depth: Array, placement: Record, point: Lanes3, normal: Lanes3, lifted: Lanes) -> Lanes:
    point = moved(point, normal, where(lifted, 2.5 / placement.density, 0.0))
    u, v, depth = moved(placement.origin, transformed(placement.matrix, point), 1.0)
    inside = (u > 1.0) & (u < SIZE - 3.0) & (v > 1.0) & (v < SIZE - 3.0) & (depth < 1e6)
    inside &= depth * placement.density > -0.5 * SIZE
    return _filtered(inv_depth, placement, (u, v, depth), inside, lifted) if bits(inside) else floats(CLEAR)


@subroutine
def _filtered(inv_depth: Array, placement: Record, place: Lanes3, inside: Lanes, lifted: Lanes) -> Lanes:
    u, v, depth = place
    u, v = clip(u, 1.0, SIZE - 3.0), clip(v, 1.0, SIZE - 3.0)
    column, row = ints(u), ints(v)
    first = (row + placement.first_row) * SIZE + column
    own = 1.0 / maximum(placement.distance + depth - where(lifted, 1.5 / placement.density, 0.0), 1e-3)
    across, along = _spline(u - column), _spline(v - row)
    covered = floats(0.0)
    for j in range(4):
        a, b, c, d = fetch(inv_depth, first + ((j - 1) * SIZE - 1))
        pairs = where(a > own, across[0], 0.0) + where(b > own, across[1], 0.0)
        covered += (pairs + where(c > own, across[2], 0.0) + where(d > own, across[3], 0.0)) * along[j]
    # The spline blurs an edge over 2 texels. Near the rover the true penumbra is narrower than that.
    sharpness = clip(2.0 / maximum(depth * (SUN_WIDTH * placement.density), 0.1), 1.02, 1.6)
    clear_by = 0.5 - covered
    return where(inside & (covered > 0.0), clear_by * sharpness * (1.0 + 4.0 * clear_by * clear_by), CLEAR)


@inlined
def _spline(t: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The weights of a cubic B-spline."""
    s = 1.0 - t
    return s * s * s * (1 / 6), 2 / 3 - t * t * (1.0 - 0.5 * t), 2 / 3 - s * s * (1.0 - 0.5 * s), t * t * t * (1 / 6)
