"""The solids that cast shadows: which of them matter to a view, and the shape of each one's shadow.

A convex solid's shadow is the prism behind its outline as the Sun sees it. The prism does not depend on the view, so
it is computed once for each position of the Sun. `shadows.py` draws it.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import inner, moved
from grouser.render.lanes import WIDTH, bits, first_lane, load, minimum, where
from grouser.render.shadow_geometry import CLEAR, SUN_WIDTH, cross_axes, longest_shadow
from grouser.render.solids import DISTANCE_PER_PIXEL
from grouser.render.view import from_eye
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined, kernel, monomorphic
from grouser.support.vectors import Vector, combine, cross, dot, rotate, scale, unit, vector
from grouser.world.terrain.sightlines import find_crest
from grouser.world.terrain.surface import Surface, surface_height

_TRACED_FROM = 200.0  # m, beyond which a horizon map's shadows come from the skyline's own ray
_TYPICAL_HEIGHT = 0.5  # m, of a solid
MAX_PLANES = 24
MAX_CAPS = 6  # a solid with no more faces than this is closed toward the Sun by them, and any other by one plane

#: The shadow of the solid with the same index, or of `shapes[shape]` at its pose. Its axes are across the Sun's rays,
#: up across them, and toward the Sun, from the solid's position. It is where n · p + d < 0 for all `planes`, and lies
#: between `low` and `high`; it has met the ground after `length`. It is worked out when it is first in view under each
#: Sun, and `sun` numbers that Sun. It does not fall on the solids from `owner` to `last`. One that is `bedded` in the
#: soil needs no lower outline.
CASTER = record_type(
    sun="i4",
    shape="i4",
    owner="i4",
    last="i4",
    bedded="?",
    count="i4",
    length="f8",
    low=("f4", 3),
    high=("f4", 3),
    planes=("f4", (MAX_PLANES, 4)),
)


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


@monomorphic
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
            inward = max(0.0, -dot(vector(view.sides[side]), vector(sun))) * longest_shadow(sun)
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
    farthest = _TRACED_FROM if surface.far.size else 8000.0
    while distance < farthest and distance * sun[2] < level * (0.7 * distance + 0.5):
        x, y = position[0] + distance * sun[0] / level, position[1] + distance * sun[1] / level
        reached = surface_height(surface, x, y, distance / 8) - distance * sun[2] / level
        if reached > height:
            height, source = reached, distance
        distance *= 1.2 if sun[2] < 0.15 else 1.6
    if surface.far.size:
        way, rise = (sun[0] / level, sun[1] / level), sun[2] / level
        span, wanted = (0.6 * _TRACED_FROM, surface.base[0].reach), (rise - 2 * SUN_WIDTH, rise + 2 * SUN_WIDTH)
        tangent, distance = find_crest(surface, vector(position), way, span, wanted)
        reached = position[2] + distance * (tangent - rise)
        top = position[2] + _TYPICAL_HEIGHT  # of two shadows, the one that covers more of the Sun's disc there counts
        if (reached - top) / distance > (height - top) / source and tangent > wanted[0]:
            height, source = reached, distance
    return height, source


@monomorphic
@kernel
def light_solids(surface: Surface, field: Casters, chosen: Array, sun: Floats, number: int, scratch: Floats) -> None:
    """Work out the shade and the shadow of each chosen solid, unless they are known for this Sun."""
    for index in chosen:
        solid, caster = field.solids[index], field.casters[index]
        if caster.sun == number:
            continue
        solid.shade_height, solid.shade_distance = terrain_shade(surface, solid.position, sun)
        caster.sun, caster.count = number, 0
        penumbra = 0.5 * SUN_WIDTH * solid.shade_distance if surface.far.size else 0.0
        if caster.shape >= 0 and solid.position[2] + solid.reach + penumbra > solid.shade_height:
            top = _outline(solid, caster, field.shapes[caster.shape], vector(sun), scratch)
            _close(solid, caster, field.faces[caster.shape], vector(sun), scratch)
            caster.length = _shadow_length(surface, solid, top, vector(sun), solid.reach * longest_shadow(sun))
            caster.low[2] = -caster.length - solid.reach


@inlined
def _add_plane(caster: Record, normal: Vector, offset: float) -> None:
    for axis in range(3):
        caster.planes[caster.count, axis] = normal[axis]
    caster.planes[caster.count, 3] = offset
    caster.count += 1


@inlined
def _outline(solid: Record, caster: Record, points: Floats, sun: Vector, seen: Floats) -> float:
    """Add the silhouette's planes by gift wrapping, leaving Sun-space points in `seen`. Returns its top's height."""
    across, up = cross_axes(sun)
    first = 0
    for i in range(len(points)):
        point = rotate(solid.matrix, vector(points[i]))
        seen[i, 0], seen[i, 1], seen[i, 2] = dot(point, across), dot(point, up), dot(point, sun)
        for axis in range(3):
            caster.low[axis] = min(caster.low[axis], seen[i, axis]) if i else seen[i, axis]
            caster.high[axis] = max(caster.high[axis], seen[i, axis]) if i else seen[i, axis]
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
        if not caster.bedded or u < 0.0 or max(seen[here, 1], seen[following, 1]) > 0.0:
            _add_plane(caster, (v / side, -u / side, 0.0), (u * seen[here, 1] - v * seen[here, 0]) / side)
        here = following
        if (seen[here, 0] - seen[first, 0]) ** 2 + (seen[here, 1] - seen[first, 1]) ** 2 <= tiny:
            break
    return seen[first, 1]


@inlined
def _close(solid: Record, caster: Record, faces: Floats, sun: Vector, seen: Floats) -> None:
    """Close the prism toward the Sun: by the lit faces, or by the plane that best fits the solid's points."""
    across, up = cross_axes(sun)
    if dot(vector(faces[0]), vector(faces[0])) > 0.0:
        for face in faces:
            outward = rotate(solid.matrix, vector(face))
            if dot(outward, sun) > 0.0:
                _add_plane(
                    caster, scale(CLEAR, (dot(outward, across), dot(outward, up), dot(outward, sun))), CLEAR * face[3]
                )
        return
    mean = (0.0, 0.0, 0.0)
    for point in seen:
        mean = combine(1.0, mean, 1.0 / len(seen), vector(point))
    by_u = by_v = (0.0, 0.0, 0.0)
    for point in seen:
        spread = combine(1.0, vector(point), -1.0, mean)
        by_u, by_v = combine(1.0, by_u, spread[0], spread), combine(1.0, by_v, spread[1], spread)
    normal = scale(CLEAR, unit(cross(by_u, by_v)))
    _add_plane(caster, normal, -dot(normal, mean))


@inlined
def _shadow_length(surface: Surface, solid: Record, top: float, sun: Vector, longest: float) -> float:
    """How far the ray that grazes the top of the outline goes before it is well under the ground."""
    start = combine(1.0, vector(solid.position), top, cross_axes(sun)[1])
    distance = 0.5 * solid.reach
    while distance < longest:
        x, y, z = combine(1.0, start, -distance, sun)
        if z + 0.15 * solid.reach + 0.5 * SUN_WIDTH * distance < surface_height(surface, x, y, 0.0):
            break
        distance *= 1.3
    return min(distance, longest)
