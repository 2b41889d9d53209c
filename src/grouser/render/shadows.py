"""The shadows of rocks and placed objects.

A convex solid's shadow is the prism behind its outline as the Sun sees it. Each pixel near the shadow measures its
distance from that prism's planes, so the edge is exact at any range and any Sun, with the true penumbra.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import inner, moved
from grouser.render.lanes import (
    WIDTH,
    bits,
    element,
    fenced,
    first_lane,
    floats,
    load,
    maximum,
    minimum,
    ramp,
    store,
    where,
)
from grouser.render.raster import Band, Box
from grouser.render.solids import DISTANCE_PER_PIXEL, fade_scale
from grouser.render.view import NEAR, depth_of, from_eye, pixel_rays, sees_capsule
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined, kernel
from grouser.support.vectors import Vector, clamp, combine, cross, dot, rotate, scale, unit, vector
from grouser.world.terrain.surface import Surface, surface_height

SUN_WIDTH = 0.0093  # rad, from the Earth and the Moon
CLEAR = 4.0  # penumbra widths: far from any shadow
MAX_PLANES = 24
MAX_CAPS = 6  # a solid with no more faces than this is closed toward the Sun by them, and any other by one plane

#: The shadow of the solid with the same index, or of `shapes[shape]` at its pose. It is where n · p + d < 0 for all
#: `planes`, with p from the solid's position; it has met the ground after `length`. It is worked out when it is first
#: in view under each Sun, and `sun` numbers that Sun. It does not fall on the solids from `owner` to `last`.
CASTER = record_type(
    sun="i4", shape="i4", owner="i4", last="i4", count="i4", length="f8", planes=("f4", (MAX_PLANES, 4))
)
#: A caster's shadow in one view.
SHADOW = record_type(
    origin=("f4", 3),
    count="i4",
    spared=("i4", 2),
    planes=("f4", (MAX_PLANES, 4)),
)
#: One stretch of a shadow: from `near` to `far` behind the caster, within `reach` of its axis. It lies in the columns
#: from `left` to `right`, and between two inverse depths.
STRETCH = record_type(shadow="i4", left="i4", right="i4", near="f4", far="f4", reach="f4", least="f4", most="f4")
_MAX_STRETCHES = 12
_DARK = -1.0  # penumbra widths, beyond which a further shadow changes nothing


class Shadows(NamedTuple):
    prisms: Records  # SHADOW
    stretches: Records
    rows: Array  # int32 [first or last, stretch]


def make_shadows(count: int) -> Shadows:
    return Shadows(np.zeros(count, SHADOW), np.zeros(count, STRETCH), np.zeros((2, count + WIDTH), np.int32))


class Casters(NamedTuple):
    solids: Records  # SOLID
    casters: Records  # CASTER
    shapes: Floats  # [shape, point, xyz]
    faces: Floats  # [shape, MAX_CAPS, 4]: the planes of a shape that has so few, and else zeros
    middle: Floats  # a point among the solids
    bounds: Array  # float32 [x, y and z from `middle`, reach, range; solid], with rows of whole lanes


def make_casters(solids: Records, casters: Records, shapes: Floats, faces: Floats) -> Casters:
    middle = solids["position"].mean(axis=0) if len(solids) else np.zeros(3)
    bounds = np.zeros((5, len(solids) + -len(solids) % WIDTH), np.float32)
    bounds[:, : len(solids)] = *(solids["position"] - middle).T, solids["reach"], solids["range"]
    return Casters(solids, casters, shapes, faces, middle, bounds)


@inlined
def _longest_shadow(sun: Floats) -> float:
    """The longest shadow, in bounding radii: enough for ground that falls away at half the Sun's elevation."""
    return 1.0 + 4.0 / max(sun[2], 0.02)


@kernel
def choose_solids(views: Records, field: Casters, sun: Floats, out: Array) -> int:
    """Cull the solids: list those that are in range and may be in view or cast their shadow into it."""
    view, count, total = views[0], 0, field.bounds.shape[1]
    for start in range(0, total, WIDTH):
        x, y, z = load(field.bounds, start), load(field.bounds, total + start), load(field.bounds, 2 * total + start)
        reach, farthest = load(field.bounds, 3 * total + start), load(field.bounds, 4 * total + start)
        offset = moved(from_eye(view, vector(field.middle)), (x, y, z), 1.0)
        farthest = where(farthest < math.inf, minimum(farthest, reach * (DISTANCE_PER_PIXEL * view.focal)), farthest)
        seen = inner(offset, offset) < farthest * farthest
        for side in range(4):
            inward = max(0.0, -dot(vector(view.sides[side]), vector(sun))) * _longest_shadow(sun)
            seen &= inner(offset, view.sides[side]) + reach * (1.1 + inward) > 0.0
        wanted = bits(seen)
        while wanted:
            out[count] = start + first_lane(wanted)
            count, wanted = count + 1, wanted & (wanted - 1)
    return count


@kernel
def terrain_shade(surface: Surface, position: Floats, sun: Floats) -> tuple[float, float]:
    """How high the terrain's shadow reaches above a place, and how far away the ground that casts it is."""
    level = max(math.hypot(sun[0], sun[1]), 1e-6)
    height, source, distance = -1e6, 1.0, 0.25
    while distance < 8000.0 and distance * sun[2] < level * (0.7 * distance + 0.5):
        x, y = position[0] + distance * sun[0] / level, position[1] + distance * sun[1] / level
        reached = surface_height(surface, x, y, distance / 8) - distance * sun[2] / level
        if reached > height:
            height, source = reached, distance
        distance *= 1.2 if sun[2] < 0.15 else 1.6
    return height, source


@kernel
def light_solids(surface: Surface, field: Casters, chosen: Array, sun: Floats, number: int, scratch: Floats) -> None:
    """Work out the shade and the shadow of each chosen solid, unless they are known for this Sun."""
    for index in chosen:
        solid, caster = field.solids[index], field.casters[index]
        if caster.sun == number:
            continue
        solid.shade_height, solid.shade_distance = terrain_shade(surface, solid.position, sun)
        caster.sun, caster.count = number, 0
        if caster.shape >= 0 and solid.position[2] + solid.reach > solid.shade_height:
            top = _outline(solid, caster, field.shapes[caster.shape], vector(sun), scratch)
            _close(solid, caster, field.faces[caster.shape], vector(sun), scratch)
            caster.length = _shadow_length(surface, solid, top, vector(sun), solid.reach * _longest_shadow(sun))


@inlined
def _sun_axes(sun: Vector) -> tuple[Vector, Vector]:
    across = unit((-sun[1], sun[0] + 1e-9, 0.0))
    return across, cross(sun, across)


@inlined
def _add_plane(caster: Record, normal: Vector, offset: float) -> None:
    for axis in range(3):
        caster.planes[caster.count, axis] = normal[axis]
    caster.planes[caster.count, 3] = offset
    caster.count += 1


@inlined
def _outline(solid: Record, caster: Record, points: Floats, sun: Vector, seen: Floats) -> float:
    """Add the silhouette's planes by gift wrapping, leaving Sun-space points in `seen`. Returns its top's height."""
    across, up = _sun_axes(sun)
    first = 0
    for i in range(len(points)):
        point = rotate(solid.matrix, vector(points[i]))
        seen[i, 0], seen[i, 1], seen[i, 2] = dot(point, across), dot(point, up), dot(point, sun)
        if seen[i, 1] > seen[first, 1]:
            first = i
    here, tiny = first, (1e-6 * solid.reach) ** 2
    while caster.count < MAX_PLANES - MAX_CAPS:
        u = v = 0.0
        following = here
        for i in range(len(points)):
            du, dv = seen[i, 0] - seen[here, 0], seen[i, 1] - seen[here, 1]
            turn = u * dv - v * du
            if turn < -tiny or (turn <= tiny and du * du + dv * dv > u * u + v * v and u * du + v * dv >= 0.0):
                following, u, v = i, du, dv
        side = max(math.hypot(u, v), 1e-12)
        _add_plane(caster, combine(v / side, across, -u / side, up), (u * seen[here, 1] - v * seen[here, 0]) / side)
        here = following
        if (seen[here, 0] - seen[first, 0]) ** 2 + (seen[here, 1] - seen[first, 1]) ** 2 <= tiny:
            break
    return seen[first, 1]


@inlined
def _close(solid: Record, caster: Record, faces: Floats, sun: Vector, seen: Floats) -> None:
    """Close the prism toward the Sun: by the lit faces, or by the plane that best fits the solid's points."""
    if dot(vector(faces[0]), vector(faces[0])) > 0.0:
        for face in faces:
            outward = rotate(solid.matrix, vector(face))
            if dot(outward, sun) > 0.0:
                _add_plane(caster, scale(CLEAR, outward), CLEAR * face[3])
        return
    mean = (0.0, 0.0, 0.0)
    for point in seen:
        mean = combine(1.0, mean, 1.0 / len(seen), vector(point))
    by_u = by_v = (0.0, 0.0, 0.0)
    for point in seen:
        spread = combine(1.0, vector(point), -1.0, mean)
        by_u, by_v = combine(1.0, by_u, spread[0], spread), combine(1.0, by_v, spread[1], spread)
    normal = scale(CLEAR, unit(cross(by_u, by_v)))
    across, up = _sun_axes(sun)
    _add_plane(caster, combine(1.0, combine(normal[0], across, normal[1], up), normal[2], sun), -dot(normal, mean))


@inlined
def _shadow_length(surface: Surface, solid: Record, top: float, sun: Vector, longest: float) -> float:
    """How far the ray that grazes the top of the outline goes before it is well under the ground."""
    start = combine(1.0, vector(solid.position), top, _sun_axes(sun)[1])
    distance = 0.5 * solid.reach
    while distance < longest:
        x, y, z = combine(1.0, start, -distance, sun)
        if z + 0.15 * solid.reach + 0.5 * SUN_WIDTH * distance < surface_height(surface, x, y, 0.0):
            break
        distance *= 1.3
    return min(distance, longest)


@kernel
def list_shadows(
    views: Records, field: Casters, chosen: Array, sun: Floats, out: Shadows, counts: tuple[int, int]
) -> tuple[int, int]:
    """Append to the first `counts` of prisms and stretches. Any that overflow are only counted."""
    view, (prisms, count) = views[0], counts
    for index in chosen:
        solid, caster, first = field.solids[index], field.casters[index], count
        offset = from_eye(view, vector(solid.position))
        parts = min(1 + int(caster.length / (4 * solid.reach)), _MAX_STRETCHES) if caster.count else 0
        for part in range(parts):
            near, far = part * caster.length / parts, (part + 1) * caster.length / parts
            radius = solid.reach + 0.5 * SUN_WIDTH * far
            start, end = combine(1.0, offset, -near, vector(sun)), combine(1.0, offset, -far, vector(sun))
            if not sees_capsule(view, start, end, radius):
                continue
            if count < len(out.prisms):
                stretch, depths = out.stretches[count], (rotate(view.project, start)[2], rotate(view.project, end)[2])
                stretch.left, stretch.right, out.rows[0, count], out.rows[1, count] = _capsule_box(
                    view, start, end, radius
                )
                stretch.shadow, stretch.reach = prisms, radius
                stretch.near, stretch.far = near if part else -radius, far + radius * (part + 1 == parts)
                stretch.least = 1.0 / max(max(depths[0], depths[1]) + radius, NEAR)
                stretch.most = 1.0 / max(min(depths[0], depths[1]) - radius, NEAR)
            count += 1
        if first < count <= len(out.prisms):
            spared = field.solids[caster.owner].facets[0], field.solids[caster.last].facets[1]
            _describe(out.prisms[prisms], caster, spared, offset, fade_scale(view, solid, offset))
            prisms += 1
    return prisms, count


@inlined
def _describe(shadow: Record, caster: Record, spared: tuple[int, int], offset: Vector, size: float) -> None:
    shadow.origin[0], shadow.origin[1], shadow.origin[2] = offset
    shadow.count, shadow.spared[0], shadow.spared[1] = caster.count, -1 - spared[1], -1 - spared[0]
    for plane in range(caster.count):
        for i in range(4):
            shadow.planes[plane, i] = caster.planes[plane, i] * (size if i == 3 else 1.0)


@inlined
def _capsule_box(view: Record, start: Vector, end: Vector, radius: float) -> Box:
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    middle_x, middle_y = (
        dot(vector(view.project), vector(view.project[6:])),
        dot(vector(view.project[3:]), vector(view.project[6:])),
    )
    for point in (start, end):
        x, y, depth = rotate(view.project, point)
        if depth < radius + NEAR:
            return 0, view.width - 1, 0, view.height - 1
        x, y = x / depth, y / depth
        across = radius / (depth - radius) * math.sqrt(view.focal**2 + (x - middle_x) ** 2) + 0.5
        down = radius / (depth - radius) * math.sqrt(view.focal**2 + (y - middle_y) ** 2) + 0.5
        left, right = min(left, x - across), max(right, x + across)
        top, bottom = min(top, y - down), max(bottom, y + down)
    left, right = clamp(left + 1, 0, view.width), clamp(right, 0, view.width - 1)
    return int(left), int(right), int(clamp(top + 1, 0, view.height)), int(clamp(bottom, 0, view.height - 1))


@kernel
def draw_shadows(band: Band, views: Records, shadows: Shadows, count: int, sun: Array) -> None:
    """Fill the band's `sunlight`."""
    view, stride = views[0], band.inv_depth.shape[1]
    for at in range(0, (band.bottom + 1 - band.top) * stride, WIDTH):
        store(band.sunlight, at, floats(CLEAR))
    for start in range(0, count, WIDTH):
        tops, bottoms = load(shadows.rows, start), load(shadows.rows, shadows.rows.shape[1] + start)
        wanted = bits((tops <= band.bottom) & (bottoms >= band.top) & (ramp() < count - start))
        while wanted:
            index, wanted = start + first_lane(wanted), wanted & (wanted - 1)
            stretch = shadows.stretches[index]
            top, bottom = max(shadows.rows[0, index], band.top), min(shadows.rows[1, index], band.bottom)
            # From the box's own edge, so that a small shadow takes one span a row.
            for left in range(stretch.left, stretch.right + 1, WIDTH):
                x, rows = min(left, stride - WIDTH), 0
                for y in range(top, bottom + 1):  # first without branches, since most rows are nearer or farther
                    at = (y - band.top) * stride + x
                    inv_depth, lit = load(band.inv_depth, at), load(band.sunlight, at) > _DARK
                    rows |= (bits(lit & (inv_depth > stretch.least) & (inv_depth < stretch.most)) != 0) << (y - top)
                while rows:
                    _shade_pixels(band, view, shadows.prisms[stretch.shadow], stretch, sun, (x, top + first_lane(rows)))
                    rows &= rows - 1


@inlined
def _shade_pixels(
    band: Band, view: Record, shadow: Record, stretch: Record, sun: Array, pixel: tuple[int, int]
) -> None:
    at = (pixel[1] - band.top) * band.inv_depth.shape[1] + pixel[0]
    depth = depth_of(load(band.inv_depth, at))
    point = moved(
        (-shadow.origin[0], -shadow.origin[1], -shadow.origin[2]), pixel_rays(view, pixel[0], pixel[1]), depth
    )
    behind = 0.0 - inner(point, sun)
    aside, ids = moved(point, sun, behind), load(band.ids, at)
    near = (inner(aside, aside) < stretch.reach**2) & (behind >= stretch.near) & (behind < stretch.far)
    near &= (ids <= shadow.spared[0]) | (ids > shadow.spared[1])
    if not bits(near):
        return
    outside = floats(-1e9)
    for at_plane in range(0, 4 * shadow.count, 4):
        normal = (
            element(shadow.planes, at_plane),
            element(shadow.planes, at_plane + 1),
            element(shadow.planes, at_plane + 2),
        )
        outside = maximum(outside, inner(point, normal) + element(shadow.planes, at_plane + 3))
    # The penumbra is never narrower than a pixel, which smooths the edge.
    penumbra = maximum(behind * SUN_WIDTH, 0.0) + depth * view.pixel
    old = load(band.sunlight, at)
    store(band.sunlight, at, fenced(minimum(fenced(where(near, outside / penumbra, CLEAR)), old)))
