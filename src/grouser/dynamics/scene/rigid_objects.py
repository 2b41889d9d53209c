"""An object's shape and mass properties, as the physics takes them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grouser.dynamics.hulls import box_points
from grouser.rovers.solids import moved_shapes
from grouser.support.arrays import Array, Floats, Record
from grouser.support.spheres import sphere_directions
from grouser.world.terrain.obstacles import BOX, CYLINDER, MAX_VERTICES, SPHERE, PlacedObject

_SKIN = 5e-4  # m. Solids in contact are then still apart, and a distance gives a cleaner normal than an overlap does.
_PROBE_SPACING = 0.3  # m
_FLAT = 0.999  # the cosine between two triangles' normals above which they are one face
#: Bekker's resistance to rolling, over the load, is this times √(z / D) for a soil with n = 1.
_ROLLING = 0.75
DEEPEST = 0.25  # of its height: the most that an object sinks


@dataclass(frozen=True, eq=False)
class RigidObject:
    """`placed` and `probes` are in the body's frame B, and O is the frame that the user gave. A mass of 0 is fixed."""

    placed: PlacedObject
    mass: float
    inertia: Floats  # the principal moments
    X_OB: Floats
    probes: Floats  # points that meet the soil; a sphere and a cylinder need none
    body: dict[str, Any] = field(default_factory=dict)  # further fields of its BODY record
    port: tuple[float, ...] = (0.0,) * 6  # where a dock latches, and the direction out of it there

    @property
    def reach(self) -> float:
        """All of it is within this distance of the origin of O."""
        return float(np.linalg.norm(np.vstack(self.placed.pieces), axis=1).max() + np.linalg.norm(self.X_OB[:3, 3]))


def primitive(name: str, shape: str, size: Sequence[float], mass: float, friction: float, color: Any) -> RigidObject:
    """A uniform box, sphere or cylinder along z, which fills a box of that size."""
    half, probes = np.divide(size, 2), np.zeros((0, 3))
    if shape == "box":
        points = surface = np.array(list(itertools.product((-1, 1), repeat=3))) * half
        kind, own, spread, probes = BOX, half, half**2 / 3, box_points(half, _PROBE_SPACING)
    elif shape == "cylinder":
        points, surface = (_rings(count) * half for count in (MAX_VERTICES // 2, 48))
        kind, own, spread = CYLINDER, np.array([half[0], half[2], half[2]]), half**2 / (4, 4, 3)
    else:
        points, surface = (sphere_directions(count) * half for count in (MAX_VERTICES, 600))
        kind, own, spread = SPHERE, half, half**2 / 5
    reach = np.linalg.norm(surface, axis=1).max()
    fields = {
        "kind": kind,
        "size": own - _SKIN,
        "skin": _SKIN,
        "friction": friction,
        "position": np.zeros(3),
        "reach": reach,
    }
    mesh = None if shape == "box" else (surface, _hull_triangles(surface))
    placed = PlacedObject(name, shape, (points,), color, mesh, fields)
    return RigidObject(placed, mass, mass * (spread.sum() - spread), np.eye(4), probes)


def _rings(count: int) -> Floats:
    turns = np.linspace(0, math.tau, count, endpoint=False)
    return np.array([(math.cos(turn), math.sin(turn), end) for turn in turns for end in (-1, 1)])


def _hull_triangles(points: Floats) -> Array:
    """Anticlockwise from outside, for points round the origin."""
    from scipy.spatial import ConvexHull

    triangles = ConvexHull(points).simplices
    return np.where(np.linalg.det(points[triangles])[:, None] > 0, triangles, triangles[:, ::-1])


def surface_grid(pieces: Sequence[Floats], spacing: float) -> Floats:
    """Points on the edges and faces of some convex solids, about `spacing` apart."""
    from scipy.spatial import ConvexHull

    edges, faces = [], []
    for points in pieces:
        for a, b, c in points[ConvexHull(points, qhull_options="QJ").simplices]:
            count = math.ceil(max(math.dist(a, b), math.dist(b, c), math.dist(c, a)) / spacing)
            i, j = np.triu_indices(count + 1)
            grid = a + np.outer(j / count, b - a) + np.outer(i / count, c - b)
            on_edge = (i == 0) | (i == j) | (j == count)
            edges.append(grid[on_edge])
            faces.append(grid[~on_edge])
    # One point is kept in each cube of that size: a corner if it has one, or else a point of an edge.
    points = np.vstack([*pieces, *edges, *faces])
    return points[np.sort(np.unique(np.floor(points / spacing + 0.5), axis=0, return_index=True)[1])]


def from_pieces(
    placed: PlacedObject, mass: float, friction: float, center: Floats, inertia_per_kg: Floats
) -> RigidObject:
    """An object whose pieces and mesh are given in the user's frame."""
    moments, X_OB = principal_frame(center, inertia_per_kg)
    pieces = tuple((points - center) @ X_OB[:3, :3] for points in placed.pieces)
    mesh = placed.mesh and ((placed.mesh[0] - center) @ X_OB[:3, :3], placed.mesh[1])
    visuals = moved_shapes(placed.visuals, lambda points: (points - center) @ X_OB[:3, :3])
    fields = {"skin": _SKIN, "friction": friction}
    moved = PlacedObject(placed.name, placed.kind, pieces, placed.color, mesh, fields, visuals)
    return RigidObject(moved, mass, mass * moments, X_OB, np.unique(np.vstack(pieces).round(6), axis=0))


def principal_frame(center: Floats, inertia: Floats) -> tuple[Floats, Floats]:
    """The principal moments, and the pose of the frame that they are about."""
    moments, axes = np.linalg.eigh(inertia)
    X_OB = np.eye(4)
    X_OB[:3, :3], X_OB[:3, 3] = axes * np.sign(np.linalg.det(axes)), center
    return np.maximum(moments, 1e-3 * moments.max()), X_OB


def solid_properties(pieces: Sequence[Floats]) -> tuple[float, Floats, Floats]:
    """The volume of some convex solids, their centre of mass, and their inertia about it for each kilogram."""
    corners = np.vstack(
        [points.mean(axis=0) + (own := points - points.mean(axis=0))[_hull_triangles(own)] for points in pieces]
    )
    volumes, sums = np.linalg.det(corners) / 6, corners.sum(axis=1)  # of tetrahedra from the origin
    center = volumes @ sums / 4 / volumes.sum()
    second = np.einsum("t,tci,tcj->ij", volumes, corners, corners) + np.einsum("t,ti,tj->ij", volumes, sums, sums)
    spread = second / 20 / volumes.sum() - np.outer(center, center)
    return float(volumes.sum()), center, np.trace(spread) * np.eye(3) - spread


def rest_in_soil(solid: RigidObject, up_B: Floats, soil: Record, gravity: float) -> tuple[float, float]:
    """How deep an object sinks on the face that is nearest to down, and the arm of its resistance to rolling.

    By Bekker, a flat base of area A and width b sinks by (W / (A k))^(1/n) with k = kc / b + kφ, and a ball of diameter
    D by ((n + 1) W / (π D k))^(1/(n + 1)). A lying cylinder sinks as a wheel. Any other solid takes the lesser of the
    first two, and a rock the second.
    """
    points, kind, n = np.vstack(solid.placed.pieces), solid.placed.fields.get("kind"), soil["n"]
    is_round = kind == SPHERE or solid.placed.kind == "loose rock" or (kind == CYLINDER and abs(up_B[2]) < 0.7)
    area = 0.0
    if not is_round:
        up_B, area = _base(points, up_B)
    width, height = np.ptp(points @ np.linalg.svd(up_B[None])[2][1:].T, axis=0).min(), np.ptp(points @ up_B)
    weight, modulus, rolls = (
        solid.mass * gravity,
        max(soil["kc"] / width + soil["kphi"], 1.0),
        kind in (SPHERE, CYLINDER),
    )
    diameter, length = 2 * solid.placed.fields["size"][:2] if rolls else (width, 0.0)
    if kind == CYLINDER:
        sinkage = (3 * weight / ((3 - n) * modulus * length * math.sqrt(diameter))) ** (2 / (2 * n + 1))
    else:
        sinkage = ((n + 1) * weight / (math.pi * diameter * modulus)) ** (1 / (n + 1))
    arm = _ROLLING * math.sqrt(min(sinkage / diameter, DEEPEST)) * diameter / 2 if rolls else 0.0
    return min(sinkage, (weight / (area * modulus)) ** (1 / n) if area else math.inf, DEEPEST * height), arm


def _base(points: Floats, up: Floats) -> tuple[Floats, float]:
    """The inward normal and the area of the convex hull's face that is nearest to down."""
    from scipy.spatial import ConvexHull

    hull = ConvexHull(points)
    normals = hull.equations[:, :3]
    down = normals[np.argmin(normals @ up)]
    a, b, c = points[hull.simplices[normals @ down > _FLAT]].transpose(1, 0, 2)
    return -down, float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)
