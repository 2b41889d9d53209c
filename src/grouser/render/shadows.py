"""Draws the shadows of rocks and placed objects into a view.

Each pixel near a shadow measures its distance from the planes of that shadow's prism (`casters.py`), so the edge is
exact at any range and any Sun, with the true penumbra.
"""

from typing import NamedTuple

import numpy as np

from grouser.render.casters import MAX_PLANES, Casters
from grouser.render.depth_tiles import TILE_ROWS, DepthTiles, Planes, find_tiles, ray_planes
from grouser.render.lanes import (
    WIDTH,
    Lanes,
    bits,
    element,
    fenced,
    first_lane,
    floats,
    load,
    maximum,
    minimum,
    ramp,
    rough_rsqrt,
    store,
    where,
)
from grouser.render.raster import Band
from grouser.render.shadow_geometry import CLEAR, SUN_WIDTH, capsule_box, cross_axes
from grouser.render.solids import fade_scale
from grouser.render.view import depth_of, from_eye, sees_capsule
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined, kernel, monomorphic
from grouser.support.vectors import Vector, combine, dot, length, vector

#: A caster's shadow in the columns from `left` to `right` of one view. Its `origin` and its box are from the eye.
#: `planes` is its range among the view's.
SHADOW = record_type(
    low=("f4", 3),
    high=("f4", 3),
    origin=("f4", 3),
    left="i4",
    right="i4",
    planes=("i4", 2),
    spared=("i4", 2),
)
_DARK = -1.0  # penumbra widths, beyond which a further shadow changes nothing


class Shadows(NamedTuple):
    prisms: Records  # SHADOW
    planes: Array  # float32 [plane, 4]
    rows: Array  # int32 [first or last, shadow]


def make_shadows(count: int) -> Shadows:
    return Shadows(
        np.zeros(count, SHADOW), np.zeros((MAX_PLANES * count, 4), np.float32), np.zeros((2, count + WIDTH), np.int32)
    )


@monomorphic
@kernel
def list_shadows(views: Records, field: Casters, chosen: Array, sun: Floats, out: Shadows, count: int) -> int:
    """Append the shadows that are in view after the first `count`. Any that overflow are only counted."""
    view, (across, up) = views[0], cross_axes(vector(sun))
    for index in chosen:
        solid, caster = field.solids[index], field.casters[index]
        offset, blur = from_eye(view, vector(solid.position)), 0.5 * SUN_WIDTH * caster.length
        end = combine(1.0, offset, -caster.length, vector(sun))
        if not caster.count or not sees_capsule(view, offset, end, solid.reach + blur):
            continue
        if count < len(out.prisms):
            shadow, size = out.prisms[count], fade_scale(view, solid, offset)
            shadow.left, shadow.right, out.rows[0, count], out.rows[1, count] = capsule_box(
                view, offset, end, solid.reach + blur
            )
            margin = blur + length(offset) * view.pixel  # the penumbra's outer half
            for axis, at in enumerate((dot(offset, across), dot(offset, up), dot(offset, vector(sun)))):
                shadow.origin[axis] = at
                shadow.low[axis], shadow.high[axis] = at + caster.low[axis] - margin, at + caster.high[axis] + margin
            first, last = field.solids[caster.owner].facets[0], field.solids[caster.last].facets[1]
            shadow.spared[0], shadow.spared[1] = -1 - last, -1 - first
            start = out.prisms[count - 1].planes[1] if count else 0
            shadow.planes[0], shadow.planes[1] = start, start + caster.count
            for plane in range(caster.count):
                for i in range(4):
                    out.planes[start + plane, i] = caster.planes[plane, i] * (size if i == 3 else 1.0)
        count += 1
    return count


@monomorphic
@kernel
def draw_shadows(band: Band, views: Records, shadows: Shadows, count: int, axes: Array, tiles: DepthTiles) -> None:
    """Fill the band's `sunlight`."""
    planes = ray_planes(views[0], axes)
    for at in range(0, (band.bottom + 1 - band.top) * band.inv_depth.shape[1], WIDTH):
        store(band.sunlight, at, floats(CLEAR))
    for start in range(0, count, WIDTH):
        tops, bottoms = load(shadows.rows, start), load(shadows.rows, shadows.rows.shape[1] + start)
        wanted = bits((tops <= band.bottom) & (bottoms >= band.top) & (ramp() < count - start))
        while wanted:
            index, wanted = start + first_lane(wanted), wanted & (wanted - 1)
            shadow, first, last = shadows.prisms[index], shadows.rows[0, index], shadows.rows[1, index]
            box, window = (vector(shadow.low), vector(shadow.high)), (shadow.left, shadow.right, first, last)
            for tile in range(find_tiles(band, tiles, planes, box, window)):
                x, top = tiles.found[tile, 0], tiles.found[tile, 1]
                for y in range(max(top, first), min(top + TILE_ROWS - 1, last, band.bottom) + 1):
                    _shade_pixels(band, views[0].pixel, shadow, shadows.planes, planes, x, y)


@inlined
def _along(plane: Vector, x: int, y: int) -> Lanes:
    return floats(ramp()) * plane[0] + (plane[0] * np.float32(x) + plane[1] * np.float32(y) + plane[2])


@inlined
def _shade_pixels(band: Band, pixel: float, shadow: Record, sides: Array, planes: Planes, x: int, y: int) -> None:
    at = (y - band.top) * band.inv_depth.shape[1] + x
    inv_depth, old, across = load(band.inv_depth, at), load(band.sunlight, at), _along(planes[0], x, y)
    if not bits((old > _DARK) & (across > inv_depth * shadow.low[0]) & (across < inv_depth * shadow.high[0])):
        return
    depth, ids = depth_of(inv_depth), load(band.ids, at)
    across, up = across * depth - shadow.origin[0], _along(planes[1], x, y) * depth - shadow.origin[1]
    toward = _along(planes[2], x, y) * depth - shadow.origin[2]
    outside = maximum(shadow.low[1] - shadow.origin[1] - up, shadow.low[2] - shadow.origin[2] - toward)
    for plane in range(4 * shadow.planes[0], 4 * shadow.planes[1], 4):
        normal = element(sides, plane), element(sides, plane + 1), element(sides, plane + 2)
        outside = maximum(
            outside, across * normal[0] + (up * normal[1] + (toward * normal[2] + element(sides, plane + 3)))
        )
    # The penumbra is never narrower than a pixel, which smooths the edge.
    narrowing = rough_rsqrt(maximum(toward * -SUN_WIDTH, 0.0) + depth * pixel)
    falls = (ids <= shadow.spared[0]) | (ids > shadow.spared[1])
    store(band.sunlight, at, fenced(minimum(fenced(where(falls, outside * narrowing * narrowing, CLEAR)), old)))
