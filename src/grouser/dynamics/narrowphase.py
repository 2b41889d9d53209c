"""Distances between convex solids. Each is copied into a stand-in geom of a MuJoCo model, which measures them."""

import math
from typing import NamedTuple

import numpy as np

from grouser.dynamics.native import mj_geomDistance
from grouser.rovers.geoms import MAX_HULL_POINTS
from grouser.support.arrays import Array, Floats, Record, Records
from grouser.support.jit import kernel
from grouser.support.mujoco_library import mujoco
from grouser.support.spheres import sphere_directions
from grouser.support.vectors import (
    Vector,
    add,
    combine,
    cross,
    dot,
    length,
    rotate,
    rotation_matrix,
    scale,
    store,
    subtract,
    unit,
    vector,
)
from grouser.world.terrain.obstacles import HULL

_MESH = 7  # MuJoCo's geom type
_TILT = 0.004  # rad by which a solid is tilted, to find the corners of a face in contact
_SKEW = 0.6  # rad between the first tilt and the world's axes, along which edges often lie


class StandIns(NamedTuple):
    """Views of a model whose geom k is a mesh, and is mesh k."""

    model: int
    data: int
    geom_type: Array
    geom_size: Floats
    mesh_vertadr: Array
    mesh_vertnum: Array
    mesh_vert: Array
    geom_xpos: Floats
    geom_xmat: Floats
    ends: Floats  # six numbers for MuJoCo to write


def stand_ins(model: mujoco.MjModel, data: mujoco.MjData) -> StandIns:
    shapes = model.geom_type, model.geom_size, model.mesh_vertadr, model.mesh_vertnum, model.mesh_vert
    return StandIns(model._address, data._address, *shapes, data.geom_xpos, data.geom_xmat, np.zeros(6))


def release_stand_in(model: mujoco.MjModel, geom: int) -> None:
    """Its vertices are rewritten for each solid, so MuJoCo may use nothing that it derived from them."""
    model.mesh_graphadr[geom], model.mesh_polynum[geom], model.geom_rbound[geom] = -1, 0, 1e6


class Narrowphase:
    """A model that is only two stand-ins."""

    def __init__(self) -> None:
        spec = mujoco.MjSpec()
        spec.option.ccd_tolerance, spec.memory = 1e-8, 2**21
        for name in "ab":
            spec.add_mesh(name=name, uservert=sphere_directions(MAX_HULL_POINTS).ravel())
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        for geom in range(2):
            release_stand_in(self._model, geom)
        self.views = stand_ins(self._model, self._data)

    def gap(
        self, ours: tuple[Records, Floats], theirs: tuple[Records, Floats], limit: float
    ) -> tuple[float, int, Vector]:
        """The least gap between two sets of solids, or `limit`; which of theirs has it; and the normal from that."""
        return _least_gap(self.views, *ours, *theirs, limit)


@kernel(forceinline=True)
def load_solid(views: StandIns, geom: int, solid: Record, shapes: Floats) -> None:
    """A hull's matrix may stretch it, so that goes into its vertices."""
    store(views.geom_xpos[geom], vector(solid.position))
    if solid.kind == HULL:
        views.geom_type[geom], views.mesh_vertnum[geom], first = _MESH, shapes.shape[1], views.mesh_vertadr[geom]
        for vertex in range(shapes.shape[1]):
            store(views.mesh_vert[first + vertex], rotate(solid.matrix, vector(shapes[solid.shape, vertex])))
    else:
        views.geom_type[geom] = solid.kind
        store(views.geom_size[geom], vector(solid.size))
    for i in range(9):
        views.geom_xmat[geom, i] = solid.matrix[i] if solid.kind != HULL else 1.0 if i % 4 == 0 else 0.0


@kernel
def nearest_points(views: StandIns, limit: float) -> tuple[float, Vector, Vector]:
    """The distance between the two stand-ins, or `limit`, and the nearest point of each."""
    ends = views.ends
    distance = mj_geomDistance(views.model, views.data, 0, 1, limit, ends.ctypes.data)
    return distance, (ends[0], ends[1], ends[2]), (ends[3], ends[4], ends[5])


@kernel
def measure(
    views: StandIns, first: Record, first_shapes: Floats, second: Record, second_shapes: Floats, limit: float
) -> tuple[float, Vector, Vector]:
    """The gap between two solids' skins, or `limit` if it is more; a point of contact; and the normal to the second."""
    skins, nowhere = first.skin + second.skin, (0.0, 0.0, 0.0)
    if not length(subtract(vector(first.position), vector(second.position))) - first.reach - second.reach < limit:
        return limit, nowhere, nowhere
    load_solid(views, 0, first, first_shapes)
    load_solid(views, 1, second, second_shapes)
    distance, on_first, on_second = nearest_points(views, limit + skins)
    if distance >= limit + skins:
        return limit, nowhere, nowhere
    between = subtract(on_second, on_first)
    if length(between) < 1e-10:  # they meet exactly, which gives no direction
        return distance - skins, on_first, unit(subtract(vector(second.position), vector(first.position)))
    normal = scale(math.copysign(1.0, distance), unit(between))
    return distance - skins, combine(1.0, on_first, first.skin, normal), normal


@kernel
def corner_contact(
    views: StandIns, pivot: Vector, normal: Vector, gap: float, size: float, corner: int
) -> tuple[float, Vector]:
    """After `measure`: the distance at one of four corners of the faces in contact, and that corner.

    The second solid is drawn clear, and tilted a little about `pivot`, so that one corner becomes the nearest point.
    """
    first = unit(cross(normal, (0.0, 1.0, 0.0) if abs(normal[1]) < 0.7 else (1.0, 0.0, 0.0)))
    angle = _SKEW + 0.5 * math.pi * corner
    x, y, z = scale(math.sin(_TILT / 2), combine(math.cos(angle), first, math.sin(angle), cross(normal, first)))
    R, inverse = rotation_matrix((math.cos(_TILT / 2), x, y, z)), rotation_matrix((math.cos(_TILT / 2), -x, -y, -z))
    moved = combine(1.0, pivot, 2.5 * _TILT * size + max(-gap, 0.0), normal)
    position, M = vector(views.geom_xpos[1]), views.geom_xmat[1]
    rows = vector(M), vector(M[3:]), vector(M[6:])

    store(views.geom_xpos[1], add(moved, rotate(R, subtract(position, pivot))))
    for column in range(3):
        M[column], M[3 + column], M[6 + column] = rotate(R, (rows[0][column], rows[1][column], rows[2][column]))
    _, on_first, on_second = nearest_points(views, 1e3)
    store(views.geom_xpos[1], position)
    for row in range(3):
        store(M[3 * row :], rows[row])

    on_second = add(pivot, rotate(inverse, subtract(on_second, moved)))
    return dot(subtract(on_second, on_first), normal), on_first


@kernel
def _least_gap(
    views: StandIns, ours: Records, our_shapes: Floats, theirs: Records, their_shapes: Floats, limit: float
) -> tuple[float, int, Vector]:
    least, nearest, direction = limit, -1, (0.0, 0.0, 1.0)
    for index in range(len(theirs)):
        for solid in ours:
            gap, _, normal = measure(views, theirs[index], their_shapes, solid, our_shapes, max(least, 0.0))
            if gap < least and length(normal) > 0.0:
                least, nearest, direction = gap, index, normal
    return least, nearest, direction
