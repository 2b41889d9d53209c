"""Casts rays against the seeded rocks and convex solids."""

import math
from typing import NamedTuple

import numpy as np

from grouser.rovers.description import RoverDescription
from grouser.rovers.solids import outline
from grouser.support.arrays import Array, Floats, Record, Records, records
from grouser.support.jit import kernel
from grouser.support.spheres import sphere_directions
from grouser.support.vectors import Vector, combine, dot, subtract, vector
from grouser.world.terrain.obstacles import (
    CYLINDER,
    MAX_VERTICES,
    OBSTACLE,
    SPHERE,
    Obstacles,
    hull_planes,
    list_obstacles,
)
from grouser.world.terrain.surface import Surface, surface_height

_ROCK_STRETCH = 1.0  # m of a ray near the ground for which rocks are listed at once


class RoverSolids(NamedTuple):
    """A rover's wheels and shapes, as rays meet them: each in its link's frame, and a mesh as its convex hull."""

    solids: Records  # OBSTACLE, with the link as the `owner`. A hull's `size` is half that of the box round it.
    planes: Floats


def rover_solids(rover: RoverDescription) -> RoverSolids:
    wheels, rows, planes = {wheel.link: wheel for wheel in rover.wheels}, [], list[Floats]()
    for index, link in enumerate(rover.links):
        if (wheel := wheels.get(link.name)) and link.joint:
            across = np.linalg.svd([link.joint.axis])[2]  # the axle, and two directions square to it
            radius, half = wheel.radius + wheel.grouser_height, wheel.width / 2
            row = {"position": np.subtract(wheel.center, link.origin), "matrix": across[::-1].T.ravel(), "owner": index}
            rows.append(row | {"kind": CYLINDER, "size": (radius, half, 0), "reach": math.hypot(radius, half)})
            continue
        for shape in (shape for shape in link.shapes if shape.visible):
            row = {
                "position": np.subtract(shape.position, link.origin),
                "matrix": shape.rotation.ravel(),
                "owner": index,
            }
            points = (outline(shape) - shape.position) @ shape.rotation
            row["reach"] = np.linalg.norm(points, axis=1).max()
            if shape.kind in ("sphere", "cylinder") and shape.vertices is None:
                row |= {
                    "kind": SPHERE if shape.kind == "sphere" else CYLINDER,
                    "size": np.multiply(shape.size, (1, 0.5, 0)),
                }
            elif len(points) > 3:
                if len(points) > MAX_VERTICES:
                    scaled = points / np.maximum(np.ptp(points, axis=0), 1e-4)
                    points = points[(scaled @ sphere_directions(MAX_VERTICES).T).argmax(axis=0)]  # the outermost
                row["shape"], row["size"] = len(planes), abs(points).max(axis=0)
                planes.append(hull_planes(points))
            else:
                continue
            rows.append(row)
    return RoverSolids(records(OBSTACLE, rows), np.reshape(planes, (-1, 2 * MAX_VERTICES - 4, 4)))


@kernel(forceinline=True)
def _clearance(surface: Surface, origin: Vector, direction: Vector, distance: float) -> float:
    x, y, z = combine(1.0, origin, distance, direction)
    return z - surface_height(surface, x, y, 0.0)


@kernel
def cast_at_rocks(
    surface: Surface,
    seeded: Obstacles,
    planes: Floats,
    origins: Floats,
    directions: Floats,
    distances: Floats,
    found: Records,
) -> None:
    """Shorten each of `distances` to where its ray meets a rock.

    A rock is less high than wide, so those smaller than a ray's height are not listed.
    """
    for ray in range(len(distances)):
        origin, direction, near = vector(origins[ray]), vector(directions[ray]), 0.0
        while near < distances[ray]:
            clearance = _clearance(surface, origin, direction, near)
            far = min(near + max(_ROCK_STRETCH, 0.25 * clearance), distances[ray])
            lowest = min(
                clearance,
                _clearance(surface, origin, direction, (near + far) / 2),
                _clearance(surface, origin, direction, far),
            )
            (x0, y0, _), (x1, y1, _) = combine(1.0, origin, near, direction), combine(1.0, origin, far, direction)
            area = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
            for rock in found[: list_obstacles(surface, seeded, area, 0.8 * lowest - 0.1, found)]:
                distances[ray] = min(distances[ray], meet_solid(rock, planes, origin, direction)[0])
            near = far


@kernel
def cast_at_solids(
    solids: Records, planes: Floats, origins: Floats, directions: Floats, distances: Floats, hit: Array
) -> None:
    """As `cast_at_rocks`, and `hit` gets the index of the solid that shortens a ray, or −1."""
    for ray in range(len(distances)):
        hit[ray] = -1
        for index in range(len(solids)):
            distance = meet_solid(solids[index], planes, vector(origins[ray]), vector(directions[ray]))[0]
            if distance < distances[ray]:
                distances[ray], hit[ray] = distance, index


@kernel(forceinline=True)
def meet_solid(solid: Record, planes: Floats, origin: Vector, direction: Vector) -> tuple[float, float]:
    """Where a ray enters a solid, or infinity; and the cosine between the ray and the normal there.

    A ray that starts inside sees out, as a sensor does from its housing.
    """
    offset = subtract(origin, vector(solid.position))
    if not dot(offset, offset) - min(dot(offset, direction), 0.0) ** 2 < solid.reach**2:
        return math.inf, 0.0
    if solid.kind in (SPHERE, CYLINDER):
        return _meet_round(solid, _local(solid.matrix, offset), _local(solid.matrix, direction))
    return _meet_hull(solid.matrix, planes[solid.shape], offset, direction)


@kernel
def _meet_round(solid: Record, start: Vector, way: Vector) -> tuple[float, float]:
    round_z, radius = 1.0 if solid.kind == SPHERE else 0.0, solid.size[0] + solid.skin
    p, d = (start[0], start[1], round_z * start[2]), (way[0], way[1], round_z * way[2])
    a, b, c = max(dot(d, d), 1e-30), dot(p, d), dot(p, p) - radius**2
    if b * b < a * c:
        return math.inf, 0.0
    root = math.sqrt(b * b - a * c)
    enter, leave = (-b - root) / a, (-b + root) / a
    for end in (-1.0, 1.0):
        if solid.kind == CYLINDER:
            enter, leave = _clip(enter, leave, end * start[2] - solid.size[1] - solid.skin, end * way[2])
    return enter if 1e-6 < enter <= leave else math.inf, root / radius if enter == (-b - root) / a else abs(way[2])


@kernel
def _meet_hull(M: Floats, planes: Floats, offset: Vector, direction: Vector) -> tuple[float, float]:
    start, way, enter, leave, face = _local(M, offset), _local(M, direction), -math.inf, math.inf, 0
    for index in range(len(planes)):
        normal = planes[index, 0], planes[index, 1], planes[index, 2]
        if index and normal == (planes[0, 0], planes[0, 1], planes[0, 2]):  # the padding begins
            break
        before = enter
        enter, leave = _clip(enter, leave, dot(normal, start) + planes[index, 3], dot(normal, way))
        if enter > leave or leave < 0.0:
            return math.inf, 0.0
        face = index if enter > before else face
    normal = planes[face, 0], planes[face, 1], planes[face, 2]
    stretched = 0.0  # |M⁻ᵀ n|²
    for axis in range(3):
        stretched += normal[axis] ** 2 / (M[axis] ** 2 + M[3 + axis] ** 2 + M[6 + axis] ** 2)
    return enter if enter > 1e-6 else math.inf, -dot(normal, way) / math.sqrt(stretched)


@kernel(forceinline=True)
def _clip(enter: float, leave: float, height: float, rate: float) -> tuple[float, float]:
    """Keep the part of a ray that is below a plane, from a `height` above it that grows at `rate`."""
    if rate == 0.0:
        return (math.inf, leave) if height > 0.0 else (enter, leave)
    return (max(enter, -height / rate), leave) if rate < 0.0 else (enter, min(leave, -height / rate))


@kernel(forceinline=True)
def _local(M: Floats, a: Vector) -> Vector:
    """M⁻¹ a, for a matrix whose columns are orthogonal."""
    x, y, z = (M[0], M[3], M[6]), (M[1], M[4], M[7]), (M[2], M[5], M[8])
    return dot(x, a) / dot(x, x), dot(y, a) / dot(y, y), dot(z, a) / dot(z, z)
