"""Everything rigid that lies on the ground, as convex solids: seeded rocks, and what a scenario places."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from grouser.rovers.description import Shape
from grouser.support.arrays import Array, Floats, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import add, rotate, rotation_matrix, store, vector
from grouser.world.terrain.hashing import cell_key, child_key, fraction, poisson
from grouser.world.terrain.rocks import ROCK_REACH, lay_rock, rock_diameter
from grouser.world.terrain.surface import Surface

#: The convex hull of position + matrix · shapes[shape]. All of it is within `reach` of `position`. `owner` is the
#: index of the object that it is a part of, or −1 for a seeded rock. If its `kind` is a primitive, the hull only
#: approximates it: `matrix` is then a rotation, and `size` has MuJoCo's half sizes, less the `skin` that rounds it.
#: A `friction` of zero stands for physics.rock_friction.
OBSTACLE = record_type(
    position=("f8", 3),
    matrix=("f8", 9),
    diameter="f8",
    reach="f8",
    shape="i8",
    owner="i8",
    key="u8",
    kind="i8",
    size=("f8", 3),
    skin="f8",
    friction="f8",
    mobility="i8",
)
HULL, SPHERE, CYLINDER, BOX = 0, 2, 5, 6  # the primitives have the numbers of MuJoCo's geom types
FIXED, ASLEEP, AWAKE = range(3)  # an object's mobility
MAX_VERTICES = 32  # of one convex solid


class Obstacles(NamedTuple):
    rock_octaves: Records
    placed: Records  # OBSTACLE
    shapes: Floats  # [shape, MAX_VERTICES, xyz]: the rock shapes, then the placed ones, padded by repeating points
    clearings: Floats  # [disc, x y and radius]: where rovers and objects start, which seeded rocks keep out of
    displaced: Array  # the sorted keys of the seeded rocks that have become objects


@dataclass(frozen=True, eq=False)
class PlacedObject:
    """A rock, box or mesh, in its own frame. That of an object of `[[terrain.place]]` is the world's."""

    name: str
    kind: str
    pieces: tuple[Floats, ...]  # the points of each convex solid that it collides as
    color: tuple[float, float, float] | None = None
    mesh: tuple[Floats, Array] | None = None  # vertices and triangles to draw; without them, the pieces are drawn
    fields: dict[str, Any] = field(default_factory=dict)  # of its pieces' OBSTACLE records, beyond what the points give
    visuals: tuple[Shape, ...] = ()  # the mesh again, as one mesh for each of its file's materials
    decals: tuple[Shape, ...] = ()  # meshes that are drawn on it


@kernel
def list_obstacles(
    surface: Surface, obstacles: Obstacles, area: tuple[float, float, float, float], smallest: float, out: Records
) -> int:
    """Count the obstacles that may reach into `area` (west, south, east, north), and write as many as fit into `out`.

    The placed ones come first, then seeded rocks of at least `smallest` across, the largest size class first.
    """
    count = 0
    for placed in obstacles.placed:
        if _reaches(area, placed.position[0], placed.position[1], placed.reach):
            if count < len(out):
                out[count] = placed
            count += 1
    west, south, east, north = area
    for octave in obstacles.rock_octaves:
        if 2 * octave.diameter <= smallest:
            break
        margin, cell = 2 * ROCK_REACH * octave.diameter, octave.cell
        for row in range(math.floor((south - margin) / cell), math.floor((north + margin) / cell) + 1):
            for column in range(math.floor((west - margin) / cell), math.floor((east + margin) / cell) + 1):
                home = cell_key(octave.salt, column, row)
                for index in range(poisson(home, octave.mean_count, octave.chance_of_none)):
                    key = child_key(home, index)
                    x, y = (column + fraction(key, 0)) * cell, (row + fraction(key, 1)) * cell
                    diameter = rock_diameter(octave, key)
                    reach = ROCK_REACH * diameter
                    if diameter == 0.0 or diameter < smallest or not _reaches(area, x, y, reach):
                        continue
                    if _is_cleared(obstacles.clearings, x, y, reach) or is_listed(obstacles.displaced, key):
                        continue
                    if count < len(out):
                        lay_rock(surface, x, y, diameter, key, out[count])
                    count += 1
    return count


@kernel
def _is_cleared(clearings: Floats, x: float, y: float, reach: float) -> bool:
    for disc in range(len(clearings)):
        east, north, limit = x - clearings[disc, 0], y - clearings[disc, 1], clearings[disc, 2] + reach
        if abs(east) < limit and abs(north) < limit and math.hypot(east, north) < limit:
            return True
    return False


@kernel
def is_listed(keys: Array, key: np.uint64) -> bool:
    place = np.searchsorted(keys, key) if len(keys) else 0
    return bool(place < len(keys) and keys[place] == key)


@kernel
def _reaches(area: tuple[float, float, float, float], x: float, y: float, reach: float) -> bool:
    return area[0] - reach <= x <= area[2] + reach and area[1] - reach <= y <= area[3] + reach


@kernel
def pose_pieces(pieces: Records, pose: Floats, out: Records) -> None:
    """Put an object's pieces at its pose: a position and a quaternion. An infinite position means that it is absent."""
    R = rotation_matrix((pose[3], pose[4], pose[5], pose[6]))
    for index in range(len(pieces)):
        piece, M = pieces[index], pieces[index].matrix
        store(out[index].position, add(vector(pose), rotate(R, vector(piece.position))))
        for column in range(3):
            x, y, z = rotate(R, (M[column], M[3 + column], M[6 + column]))
            out[index].matrix[column], out[index].matrix[3 + column], out[index].matrix[6 + column] = x, y, z


def hull_planes(points: Floats) -> Floats:
    """[face, (a, b)] with a·p + b ≤ 0 inside the points' convex hull, padded by repeating the faces."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        planes = ConvexHull(points).equations
    except QhullError:  # the points lie in a plane
        planes = ConvexHull(points, qhull_options="QJ").equations
    distinct = np.sort(np.unique(planes[:, :3] + 0.0, axis=0, return_index=True)[1])  # a face may be several triangles
    return np.resize(planes[distinct], (2 * MAX_VERTICES - 4, 4))


def obstacle_points(obstacles: Obstacles, found: Records) -> Floats:
    """The world positions [obstacle, point, xyz] whose convex hulls the obstacles are."""
    matrices = found["matrix"].reshape(-1, 3, 3)
    return found["position"][:, None] + np.einsum("oij,opj->opi", matrices, obstacles.shapes[found["shape"]])
