"""SDF's simple solids as meshes about their own origins, with texture coordinates as Gazebo lays them."""

import numpy as np

from grouser.rovers.importing.meshes import SubMesh
from grouser.support.arrays import Floats

_SEGMENTS = 32
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
_HALVES = np.array([(0, 1, 2), (0, 2, 3)])
_X, _Y, _Z = np.eye(3)
#: The directions of a picture's right and top on each face of a box.
_BOX_FACES = ((_Y, _Z), (-_Y, _Z), (-_X, _Z), (_X, _Z), (-_Y, _X), (-_Y, -_X))


def rectangle(size: Floats) -> SubMesh:
    """It faces along z."""
    corners = np.column_stack([(_SQUARE - 0.5) * size, np.zeros(4)])
    return SubMesh(corners, _HALVES, None, uv=_SQUARE[_HALVES])


def cuboid(size: Floats) -> SubMesh:
    """Each face has the whole picture."""
    corners = [(_SQUARE - 0.5) @ (right, top) + np.cross(right, top) / 2 for right, top in _BOX_FACES]
    faces = np.vstack([_HALVES + 4 * index for index in range(6)])
    return SubMesh(np.vstack(corners) * size, faces, None, uv=np.tile(_SQUARE[_HALVES], (6, 1, 1)))


def ellipsoid(radii: Floats) -> SubMesh:
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, _SEGMENTS // 2 + 1)
    ball = _revolved(np.cos(latitudes).round(12), np.sin(latitudes), np.linspace(0, 1, len(latitudes)))
    return ball._replace(vertices=ball.vertices * radii)


def frustum(bottom_radius: float, top_radius: float, length: float) -> SubMesh:
    """A cylinder or a cone along z."""
    ends = np.array([0.0, 0, 1, 1])
    return _revolved(np.array([0, bottom_radius, top_radius, 0]), length * (ends - 0.5), ends)


def _revolved(radii: Floats, heights: Floats, v: Floats) -> SubMesh:
    """A profile, from the bottom up, turned about z. The picture goes round it once."""
    u, rows = np.meshgrid(np.linspace(0, 1, _SEGMENTS + 1), np.arange(len(radii)))
    angles = 2 * np.pi * (u % 1)
    points = np.dstack([radii[rows] * np.cos(angles), radii[rows] * np.sin(angles), heights[rows]]).reshape(-1, 3)
    index = np.arange(u.size).reshape(u.shape)
    quads = np.dstack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]])
    faces = quads[..., _HALVES].reshape(-1, 3)
    faces = faces[(points[faces] != points[np.roll(faces, 1, axis=1)]).any(axis=2).all(axis=1)]
    return SubMesh(points, faces, None, uv=np.dstack([u, v[rows]]).reshape(-1, 2).astype(np.float32)[faces])
