"""Reduces each of a rover's shapes to a few points, with which the ground is probed."""

import itertools
import math

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco
from grouser.support.spheres import sphere_directions

_MOST_ALONG_AN_EDGE = 7


def probe_points(model: mujoco.MjModel, geom: int, spacing: float) -> Floats:
    """Points on a geom's surface, in its own frame, about `spacing` apart where it has broad faces."""
    kind, size = model.geom_type[geom], model.geom_size[geom]
    if kind == mujoco.mjtGeom.mjGEOM_MESH:
        mesh, vertices = model.geom_dataid[geom], mesh_vertices(model, geom)
        faces = vertices[model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]]
        broad = faces[np.ptp(faces, axis=1).max(axis=1) > 2 * spacing]
        middles = np.concatenate([broad.mean(axis=1), (broad + np.roll(broad, 1, axis=1)).reshape(-1, 3) / 2])
        points = np.concatenate([vertices, middles])
        return points[np.sort(np.unique(np.round(2 * points / spacing), axis=0, return_index=True)[1])]
    if kind == mujoco.mjtGeom.mjGEOM_BOX:
        return box_points(size, spacing)
    if kind == mujoco.mjtGeom.mjGEOM_CYLINDER:
        turns = np.linspace(0, 2 * math.pi, 8 if size[0] > spacing / 4 else 4, endpoint=False)
        return np.array(
            [(size[0] * math.cos(t), size[0] * math.sin(t), z) for z in _along(size[1], spacing) for t in turns]
        )
    return size[0] * sphere_directions(24)


def corner_points(model: mujoco.MjModel, geom: int) -> Floats:
    """Points in a geom's own frame whose convex hull is the geom, or close to it."""
    kind, size = model.geom_type[geom], model.geom_size[geom]
    if kind == mujoco.mjtGeom.mjGEOM_MESH:
        return mesh_vertices(model, geom)
    if kind == mujoco.mjtGeom.mjGEOM_BOX:
        return box_points(size, 2 * size.max())
    if kind == mujoco.mjtGeom.mjGEOM_CYLINDER:
        turns = np.linspace(0, 2 * math.pi, 12, endpoint=False)
        return np.array([(size[0] * math.cos(t), size[0] * math.sin(t), z) for z in (-size[1], size[1]) for t in turns])
    return size[0] * sphere_directions(24)


def mesh_vertices(model: mujoco.MjModel, geom: int) -> Floats:
    mesh = model.geom_dataid[geom]
    return model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)


def box_points(half_size: Floats, spacing: float) -> Floats:
    """A grid on the faces of a box."""
    grid = np.array(list(itertools.product(*(_along(half, spacing) for half in half_size))))
    return grid[np.isclose(abs(grid), half_size).any(axis=1)]


def _along(half_length: float, spacing: float) -> Floats:
    return np.linspace(-half_length, half_length, min(math.ceil(2 * half_length / spacing) + 1, _MOST_ALONG_AN_EDGE))
