"""Approximate convex decomposition of a mesh, for collisions. Only its surface is used, so it need not be watertight.

Each connected part starts as one piece. The piece whose hull strays farthest from its triangles is cut in two along an
axis, and so on until all fit or there are too many.
"""

import heapq
import itertools
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, KDTree
from trimesh.intersections import slice_faces_plane

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.spheres import sphere_directions
from grouser.world.terrain.obstacles import MAX_VERTICES

MAX_CUTS = 128
_MAX_PARTS = 500  # a mesh in more parts than this is cut up as a whole
_TOLERANCE = 0.03  # of a part's size,
_TOLERANCE_LIMITS = 0.01, 0.04  # within these, in metres: a wheel does not care how large the whole is
_SKIN = 0.001  # m by which a flat piece is thickened to each side
_SURFACE_SAMPLES, _HULL_SAMPLES = 1500, 150
_DIRECTIONS = np.vstack([sphere_directions(120), [d for d in itertools.product((-1, 0, 1), repeat=3) if any(d)]])


@dataclass(order=True)
class _Piece:
    rank: float  # minus the misfit over the tolerance, so that a heap gives the worst first
    tolerance: float = field(compare=False)
    corners: Floats = field(compare=False)  # [triangle, corner, xyz]
    cuts: tuple[tuple[int, float], ...] = field(compare=False)  # the axis and place of each cut that made it
    points: Floats = field(compare=False)
    worst: Floats = field(compare=False)  # where the misfit is


def convex_pieces(vertices: Floats, triangles: Array, most_cuts: int = MAX_CUTS) -> tuple[list[Floats], float]:
    """The points of each piece, at most MAX_VERTICES, and about how far the worst piece is from the surface."""
    triangles, heap = triangles[np.ptp(vertices[triangles], axis=1).any(axis=1)], []  # a point has no hull
    if not len(triangles):
        raise InputError("has a mesh whose faces have no size; check its scale, or export it again")
    for corners in _parts(vertices, triangles):
        tolerance = np.clip(_TOLERANCE * np.ptp(corners, axis=(0, 1)).max(), *_TOLERANCE_LIMITS)
        heap.append(_piece(corners, (), tolerance))
    heapq.heapify(heap)
    for _ in range(most_cuts):
        if heap[0].rank >= -1:
            break
        for half in _halves(heapq.heappop(heap)):
            heapq.heappush(heap, half)
    return [piece.points for piece in heap], max(-piece.rank * piece.tolerance for piece in heap)


def _parts(vertices: Floats, triangles: Array) -> list[Floats]:
    """The mesh's connected components. Coincident vertices are joined, as STL files and texture seams repeat them."""
    joined = np.unique(np.round(vertices, 5), axis=0, return_inverse=True)[1].ravel()[triangles]
    edges = coo_array(
        (np.ones(joined.size), (joined.ravel(), np.roll(joined, 1, axis=1).ravel())), (len(vertices),) * 2
    )
    labels = connected_components(edges, directed=False)[1][joined[:, 0]]
    parts = np.unique(labels)
    return (
        [vertices[triangles[labels == part]] for part in parts] if len(parts) <= _MAX_PARTS else [vertices[triangles]]
    )


def _piece(corners: Floats, cuts: tuple[tuple[int, float], ...], tolerance: float) -> _Piece:
    """Make a piece. Its misfit is how far the surface lies below the hull, or the hull from any surface."""
    hull = _few_point_hull(corners)
    surface = _samples(corners, _SURFACE_SAMPLES)
    depths = np.abs((surface @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1))
    places, misfits = [surface], [depths]
    # Skip the faces underneath and those that a cut made: it does no harm that they cover no surface.
    faces = hull.points[hull.simplices[hull.equations[:, 2] > -0.7]]
    for axis, place in cuts:
        faces = faces[np.abs(faces[:, :, axis] - place).max(axis=1) > tolerance / 2]
    if len(faces):
        spans, tree = _samples(faces, _HULL_SAMPLES), KDTree(surface, balanced_tree=False)
        spacing = np.sqrt(_areas(corners).sum() / _SURFACE_SAMPLES)
        places.append(spans)
        misfits.append(tree.query(spans)[0] - 1.5 * spacing)
    misfit = np.concatenate(misfits)
    worst = np.concatenate(places)[misfit.argmax()]
    return _Piece(-misfit.max() / tolerance, tolerance, corners, cuts, hull.points[hull.vertices], worst)


def _outermost(corners: Floats) -> Floats:
    """The points that reach farthest in some direction, thickened if they lie in one plane."""
    points = corners.reshape(-1, 3)
    rounded = (points / np.maximum(np.ptp(points, axis=0), _SKIN)).T.copy()
    groups = np.array_split(_DIRECTIONS, 1 + len(points) // 20_000)
    points = points[
        np.unique(
            np.concatenate([np.einsum("dx,xp->dp", group, rounded).argmax(axis=1) for group in groups if len(group)])
        )
    ]
    for axis in np.linalg.eigh(np.cov(points.T))[1].T:
        if np.ptp(points @ axis) < _SKIN:
            points = np.vstack([points - _SKIN * axis, points + _SKIN * axis])
    return points


def _few_point_hull(corners: Floats) -> ConvexHull:
    """From a tetrahedron, add the points that are farthest outside its faces, until there are enough."""
    points = _outermost(corners)
    if len((hull := ConvexHull(points, qhull_options="QJ")).vertices) <= MAX_VERTICES:
        return hull
    kept = [int(points[:, 2].argmax())]
    rest = points - points[kept[0]]
    for _ in range(3):
        kept.append(int(np.linalg.norm(rest, axis=1).argmax()))
        rest = rest - np.outer(rest @ rest[kept[-1]], rest[kept[-1]]) / (rest[kept[-1]] @ rest[kept[-1]])
    while len((hull := ConvexHull(points[kept], qhull_options="QJ")).points) < MAX_VERTICES:
        outside = points @ hull.equations[:, :3].T + hull.equations[:, 3]
        reach = outside.max(axis=0)
        faces = np.argsort(-reach, kind="stable")[: np.count_nonzero(reach > max(1e-6, reach.max() / 2))]
        if not len(faces):
            break
        farthest = list(dict.fromkeys(outside.argmax(axis=0)[faces].tolist()))
        kept += farthest[: 1 + (MAX_VERTICES - len(kept)) // 3]
    return hull


def _halves(piece: _Piece) -> list[_Piece]:
    """Cut a piece in two. Of cuts through the worst point or across the longest side, take the least hull volume."""
    low, high = piece.corners.min(axis=(0, 1)), piece.corners.max(axis=(0, 1))
    longest, inset = int((high - low).argmax()), 0.1 * (high - low)
    cuts = [(longest, float((low + high)[longest] / 2))]
    places = np.clip(piece.worst, low + inset, high - inset)
    cuts += [(axis, float(places[axis])) for axis in range(3) if high[axis] - low[axis] > piece.tolerance]
    tried = [(cut, [half for side in (1, -1) if len(half := _clip(piece.corners, *cut, side))]) for cut in cuts]
    cut, halves = min(
        tried, key=lambda trial: sum(ConvexHull(_outermost(half), qhull_options="QJ").volume for half in trial[1])
    )
    return [_piece(half, (*piece.cuts, cut), piece.tolerance) for half in halves]


def _clip(corners: Floats, axis: int, place: float, side: int) -> Floats:
    normal, triangles = np.eye(3)[axis], np.arange(3 * len(corners)).reshape(-1, 3)
    vertices, kept, _ = slice_faces_plane(corners.reshape(-1, 3), triangles, side * normal, place * normal)
    return vertices[kept]


def _areas(corners: Floats) -> Floats:
    return np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2


def _samples(corners: Floats, count: int) -> Floats:
    """Points spread evenly by area, the same each time: an additive sequence on the plastic number."""
    total, index = np.cumsum(_areas(corners)), np.arange(count) + 0.5
    chosen = np.searchsorted(total, index / count * total[-1])
    weights = np.outer(index, (0.7548776662, 0.5698402910)) % 1
    weights = np.where(weights.sum(axis=1, keepdims=True) > 1, 1 - weights, weights)
    return corners[chosen, 0] + np.einsum("sc,scx->sx", weights, corners[chosen, 1:] - corners[chosen, :1])
