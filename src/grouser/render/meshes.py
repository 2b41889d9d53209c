"""Triangle meshes for all that is not ground: rocks at five levels of detail, boxes, cylinders and files' meshes.

A rock is drawn as the convex hull that wheels touch, with its surface displaced by a few percent of its width.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from grouser.render.lanes import WIDTH
from grouser.rovers.description import Shape
from grouser.support.arrays import Array, Floats, Records, record_type

#: A mesh is a range of the library's blocks.
MESH = record_type(first="i8", count="i8")
BLOCK = 3 * 6 * WIDTH  # numbers
ROCK_LEVELS = 5  # of 20, 80, 320, 1280 and 5120 faces
_ROUGHEST = 0.075  # of its half width, by which a rock is drawn off its hull
_SEGMENTS = 24
_CREASE = 0.8  # the cosine between two faces' normals below which the edge between them is drawn sharp


class Mesh(NamedTuple):
    vertices: Floats  # position, then normal
    faces: Array  # anticlockwise from outside
    uv: Array | None = None  # [face, corner, u and v]


class Library(NamedTuple):
    meshes: Records  # MESH
    blocks: Array  # float32 [block, corner, position then normal, WIDTH]: sixteen faces each
    uv: Array  # float32 [block, face, corner, u and v]


def make_library(meshes: list[tuple[Array, Array]]) -> Library:
    """Pack meshes, each as `in_blocks` returns it, into one array."""
    blocks, uv = zip(*meshes, strict=True)
    counts = np.array([len(one) for one in blocks])
    ranges = np.array(list(zip(np.cumsum(counts) - counts, counts, strict=True)), MESH)
    places = np.zeros((counts.sum(), WIDTH, 3, 2), np.float32)  # it takes memory only where it is written
    for first, own in zip(ranges["first"], uv, strict=True):
        places[first : first + len(own)] = own
    return Library(ranges, np.concatenate(blocks), places)


def in_blocks(mesh: Mesh) -> tuple[Array, Array]:
    count = -(-len(mesh.faces) // WIDTH) * WIDTH  # the spare faces have no area
    corners, uv = np.zeros((count, 3, 6), np.float32), np.zeros((count * (mesh.uv is not None), 3, 2), np.float32)
    corners[: len(mesh.faces)] = mesh.vertices[mesh.faces]
    if mesh.uv is not None:
        uv[: len(mesh.faces)] = mesh.uv
    return np.ascontiguousarray(corners.reshape(-1, WIDTH, 3, 6).transpose(0, 2, 3, 1)), uv.reshape(-1, WIDTH, 3, 2)


@functools.cache
def _sphere(level: int) -> tuple[Floats, Array]:
    """An icosahedron with each face split in four, `level` times."""
    if level == 0:
        golden = (1 + 5**0.5) / 2
        points = np.array([np.roll((0, a, b * golden), turn) for a in (-1, 1) for b in (-1, 1) for turn in range(3)])
        return points / np.hypot(1, golden), hull(points)[0]
    points, faces = _sphere(level - 1)
    sides = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1).reshape(-1, 2), axis=1)
    edges, middles = np.unique(sides, axis=0, return_inverse=True)
    (a, b, c), (ab, bc, ca) = faces.T, (middles.reshape(-1, 3) + len(points)).T
    split = np.hstack([(a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)]).T
    return np.vstack([points, _unit(points[edges].sum(axis=1))]), split


def hull(points: Floats) -> tuple[Array, Floats]:
    """The faces of a convex hull, and their planes (n, d), with n · p + d ≤ 0 inside."""
    from scipy.spatial import ConvexHull

    found = ConvexHull(points, qhull_options="QJ" if np.linalg.matrix_rank(points - points[0]) < 3 else None)
    faces = found.simplices.copy()
    inward = (_face_normals(points, faces) * found.equations[:, :3]).sum(axis=1) < 0
    faces[inward] = faces[inward, ::-1]
    return faces, found.equations


def rock_family(points: Floats, variant: int, levels: int = ROCK_LEVELS) -> list[Mesh]:
    """The convex hull that wheels touch, chipped and worn by up to 5 % of its width.

    Each variant has its own mix of chips, rounding and strata.
    """
    middle, half = points.mean(axis=0), np.ptp(points, axis=0) / 2
    planes = hull((points - middle) / half)[1]
    directions, faces = _sphere(levels - 1)
    random = np.random.default_rng(variant)
    wear, strata = random.uniform(size=2) ** (1.5, 4)
    gauges = np.maximum(np.unique(planes[:, :3] / -planes[:, 3:], axis=0) @ directions.T, 0)
    sharp = 1 / gauges.max(axis=0)
    rounded = sharp * ((gauges * sharp) ** 14).sum(axis=0) ** (-1 / 14)
    radii = sharp + 0.8 * wear * (rounded * (sharp.mean() / rounded.mean()) - sharp)
    surface = directions * radii[:, None]
    layers = surface @ _unit(random.normal((0, 0, 3))) * random.uniform(1.8, 3)
    radii += 0.05 * strata * (np.minimum(4 * (layers % 1), 1) - layers % 1 - 0.375)
    for count, depth in np.array([(14, 0.18), (60, 0.27), (260, 0.3)]) * (1, 1 - 0.65 * wear):
        # Conchoidal chips: the distance to the nearest of some random points makes hollows with sharp ridges between.
        centers = _unit(random.normal(size=(int(count), 3))).astype(np.float32)
        nearest = np.sqrt(2.0001 - 2 * (centers @ directions.T.astype(np.float32)).max(axis=0))
        radii = radii + depth * (nearest - nearest.mean()) * 0.68
    waves = random.normal(size=(3, 12)) * np.geomspace(3, 14, 12)
    radii += 0.007 * np.sin(surface @ waves + random.uniform(0, 7, 12)) @ np.geomspace(1.5, 0.6, 12) - 0.01
    radii = sharp + _ROUGHEST * np.tanh((radii - sharp) / _ROUGHEST)
    surface = middle + half * directions * radii[:, None]
    normals = np.zeros_like(surface)
    for axis, values in enumerate(_face_normals(surface, faces).T):
        normals[:, axis] = np.bincount(faces.ravel(), np.repeat(values, 3))
    vertices = np.hstack([surface, _unit(normals)])
    return [Mesh(vertices[: len(_sphere(level)[0])], _sphere(level)[1]) for level in range(levels)]


def shape_mesh(shape: Shape, most_faces: int) -> Mesh:
    """A rover's shape in its own frame."""
    radius, length, _ = shape.size
    if shape.vertices is not None and shape.faces is not None:
        points, faces, kept = _merged(shape.vertices, shape.faces, most_faces)
        return creased(points, faces)._replace(uv=None if shape.uv is None else shape.uv[kept])
    if shape.vertices is not None:
        return convex_mesh(shape.vertices)
    if shape.kind == "sphere":
        points, faces = _sphere(2)
        return Mesh(np.hstack([radius * points, points]), faces)
    if shape.kind == "cylinder":
        angles = np.linspace(0, 2 * np.pi, _SEGMENTS, endpoint=False)
        ring = [(radius * np.cos(a), radius * np.sin(a), end * length) for a in angles for end in (-0.5, 0.5)]
        return convex_mesh(np.array(ring))
    return convex_mesh(np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * shape.size)


def convex_mesh(points: Floats) -> Mesh:
    return creased(points, hull(points)[0] if np.ptp(points) > 0 else np.zeros((0, 3), int))


def creased(points: Floats, faces: Array) -> Mesh:
    """Smooth shading with creases: a corner's normal averages only the faces at its vertex that are like its own."""
    own = np.repeat(_unit(_face_normals(points, faces)), 3, axis=0)
    vertex = faces.ravel()
    normals, left = own.copy(), np.arange(len(own))
    for _ in range(4):  # each round gathers, at every vertex, the corners that are like one that is left
        leader = np.zeros_like(points, dtype=float)
        leader[vertex[left]] = own[left]
        like = (own[left] * leader[vertex[left]]).sum(axis=1) > _CREASE
        total = np.zeros_like(leader)
        np.add.at(total, vertex[left[like]], own[left[like]])
        normals[left[like]] = _unit(total[vertex[left[like]]])
        left = left[~like]
    vertices, corners = np.unique(np.hstack([points[vertex], normals]), axis=0, return_inverse=True)
    return Mesh(vertices, corners.reshape(-1, 3))


def simplified(points: Floats, faces: Array, most_faces: int) -> tuple[Floats, Array]:
    return _merged(points, faces, most_faces)[:2]


def _merged(points: Floats, faces: Array, most_faces: int) -> tuple[Floats, Array, Array]:
    """Merge the vertices in each cell of ever coarser grids, until few enough faces are left. Also says which."""
    cell = np.ptp(points, axis=0).max() / 1024
    merged, kept, whole = points, faces, np.ones(len(faces), bool)
    while len(kept) > most_faces:
        keys = ((points - points.min(axis=0)) // cell).astype(np.int64) @ (1, 2**11, 2**22)
        _, homes, counts = np.unique(keys, return_inverse=True, return_counts=True)
        merged = np.column_stack([np.bincount(homes, axis) for axis in points.T]) / counts[:, None]
        kept = homes[faces]
        whole = (kept != np.roll(kept, 1, axis=1)).all(axis=1)
        kept = kept[whole]
        cell *= 1.5
    return merged, kept, whole


def _face_normals(points: Floats, faces: Array) -> Floats:
    a, b, c = points[faces.T]
    return np.cross(b - a, c - a)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
