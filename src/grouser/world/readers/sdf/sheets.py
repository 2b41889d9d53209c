"""A mesh, a box or a plane as a possible piece of the ground: its top, seen from above."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grouser.rovers.importing.meshes import SubMesh, joined
from grouser.rovers.importing.sdf.links import Part
from grouser.support.arrays import Floats
from grouser.world.readers.triangles import top_surface
from grouser.world.terrain.model_solids import surface_of

_MIN_CELLS, _MAX_CELLS = 1000, 2000  # along the longer side
_FINEST = 0.02  # m


@dataclass(eq=False)
class Sheet:
    part: Part

    @cached_property
    def mesh(self) -> SubMesh:
        """In the world's frame."""
        return joined([surface_of(shape, np.eye(3)) for shape in self.part.shapes])

    @cached_property
    def bounds(self) -> Floats:
        """[low and high, x y and z]."""
        return np.array([self.mesh.vertices.min(axis=0), self.mesh.vertices.max(axis=0)])

    @property
    def size(self) -> Floats:
        return np.ptp(self.bounds[:, :2], axis=0)

    @property
    def cell(self) -> Floats:
        """Half the spacing of its vertices, within limits."""
        spacing, longest = np.sqrt(self.size.prod() / len(self.mesh.vertices)) / 2, self.size.max()
        return np.full(2, max(np.clip(spacing, longest / _MAX_CELLS, longest / _MIN_CELLS), _FINEST))

    def heights_on(self, x: Floats, y: Floats) -> Floats:
        """z [row, column] on the even grid that `x` and `y` span, and NaN where there is no triangle."""
        return top_surface(in_cells(self.mesh.vertices, x, y), self.mesh.faces, (len(y), len(x)))


def in_cells(points: Floats, x: Floats, y: Floats) -> Floats:
    """The world's points, with x and y counted in the cells whose centres `x` and `y` are."""
    return (points - (x[0], y[0], 0)) / (x[1] - x[0], y[1] - y[0], 1) + (0.5, 0.5, 0)
