"""Finds the ground near a leg's tip, or near the core, as one plane for the soil and one for the nearest obstacle.

The ground is never meshed or cached. It is sampled at one point, and the answer holds within a ball round that point.
A tip high in the air has a large ball and no planes, so most legs in most steps cost nothing.

Wheeled rovers' ruts, pits and heaps are part of that ground. A leg goes down with soil that is dug from under it, but
soil that is heaped over a tip does not compress the leg.
"""

import math

from grouser.dynamics.tumbleweed.body import rotation
from grouser.dynamics.tumbleweed.model import NOBODY, SOIL, Environment, Parts
from grouser.support.arrays import Floats, Record, Records
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, combine, dot, length, rotate, scale, store, subtract, unit, unrotate, vector
from grouser.world.terrain.obstacles import list_obstacles
from grouser.world.terrain.rut_cache import lowering_of
from grouser.world.terrain.surface import surface_height

_PATCH = 0.012  # of the rover's radius: how far a tip slides on one plane
#: Rocks up to this share of a point's height across, and the ground's finer detail, are too low to matter to it.
_NEGLIGIBLE = 0.4


@kernel(forceinline=True)
def has_strayed(probe: Record, point: Vector) -> bool:
    moved = subtract(point, vector(probe.updated_at))
    return dot(moved, moved) >= probe.slack * probe.slack


@kernel(forceinline=True)
def _soil_height(environment: Environment, x: float, y: float, finest: float) -> float:
    height = surface_height(environment.surface, x, y, finest)
    return height - lowering_of(environment.soil, x, y) if len(environment.soil.layers) else height


@kernel
def is_over_moved_soil(parts: Parts, environment: Environment) -> bool:
    """Whether the hub or any tip is above a rut or a heap."""
    R, hub = rotation(parts.body[0]), vector(parts.body[0].position)
    for leg in parts.legs:
        x, y, _ = combine(1.0, hub, leg.length - leg.compression, rotate(R, vector(leg.direction)))
        if lowering_of(environment.soil, x, y) != 0.0:
            return True
    return lowering_of(environment.soil, hub[0], hub[1]) != 0.0


@kernel
def update_probe(
    environment: Environment, figures: Record, probe: Record, faces: Records, point: Vector, margin: float
) -> None:
    """Renew a probe and its two faces. `margin` is the probe's radius, plus how far it may go between two looks."""
    x, y, z = point
    patch = _PATCH * figures.radius
    finest = probe.slack if probe.slack > 4 * patch else 0.0
    height = _soil_height(environment, x, y, finest)
    clear = figures.clearance_share * (z - height) - margin
    if finest > 0.0 and clear < max(0.25 * finest, patch):
        height = _soil_height(environment, x, y, 0.0)
        clear = figures.clearance_share * (z - height) - margin
    faces[0].owner = NOBODY
    if clear < patch:
        _lay_soil(environment, faces[0], (x, y, height), 0.25 * patch)
        clear = max(0.5 * (z - height - margin), patch)

    reach = clear + margin
    area = (x - reach, y - reach, x + reach, y + reach)
    count = list_obstacles(
        environment.surface, environment.obstacles, area, _NEGLIGIBLE * (z - height - margin), environment.found
    )
    nearest = reach
    faces[1].owner = NOBODY
    for obstacle in environment.found[:count]:
        if length(subtract(point, vector(obstacle.position))) - obstacle.reach < nearest:
            gap, normal = _nearest_face(obstacle, environment.planes[obstacle.shape], point)
            if gap < nearest:
                nearest = gap
                store(faces[1].normal, normal)
                faces[1].offset, faces[1].owner = dot(normal, point) - gap, obstacle.owner
    store(probe.updated_at, point)
    probe.slack = max(nearest - margin, patch)


@kernel
def _lay_soil(environment: Environment, face: Record, point: Vector, spacing: float) -> None:
    x, y, height = point
    east = _soil_height(environment, x + spacing, y, 0.0)
    north = _soil_height(environment, x, y + spacing, 0.0)
    normal = unit((height - east, height - north, spacing))
    store(face.normal, normal)
    face.offset, face.owner = dot(normal, point), SOIL


@kernel
def _nearest_face(obstacle: Record, planes: Floats, point: Vector) -> tuple[float, Vector]:
    """The height of a point over the face that it is farthest outside of, and that face's normal.

    The columns of an obstacle's matrix M are orthogonal, so M⁻¹ is Mᵀ with each row over its squared length.
    """
    M = obstacle.matrix
    sizes = (M[0] ** 2 + M[3] ** 2 + M[6] ** 2, M[1] ** 2 + M[4] ** 2 + M[7] ** 2, M[2] ** 2 + M[5] ** 2 + M[8] ** 2)
    turned = unrotate(M, subtract(point, vector(obstacle.position)))
    local = (turned[0] / sizes[0], turned[1] / sizes[1], turned[2] / sizes[2])
    highest, best = -math.inf, 0
    for face in range(len(planes)):
        over = planes[face, 0] * local[0] + planes[face, 1] * local[1] + planes[face, 2] * local[2] + planes[face, 3]
        if over > highest:
            highest, best = over, face
    normal = rotate(M, (planes[best, 0] / sizes[0], planes[best, 1] / sizes[1], planes[best, 2] / sizes[2]))
    return highest / length(normal), scale(1.0 / length(normal), normal)
