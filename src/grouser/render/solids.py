"""Rocks, placed objects and the rover's parts: from meshes at poses to the facets that a view sees."""

from typing import NamedTuple

import numpy as np

from grouser.render.lanes import inlined
from grouser.render.meshes import Library
from grouser.render.raster import Band, corner_weights, faces_eye, fill_triangle, is_empty, pixel_box
from grouser.render.view import from_eye, sees_capsule
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, length, rotate, subtract, vector

#: The mesh `mesh`, or one of the `levels` that follow it, at position + matrix · vertex. All of it is within `reach`
#: of `position`. It is dropped beyond `range`. `backs` draws both sides of its faces. `stone` gives it the texture of
#: rock, from that place in the noise. The terrain's shadow reaches up to `shade_height`, from `shade_distance` away.
#: `facets` are those that it has in the view being drawn.
SOLID = record_type(
    position=("f8", 3),
    reach="f8",
    range="f8",
    matrix=("f8", 9),
    mesh="i4",
    levels="i4",
    color=("f4", 3),
    stone="f4",
    label="i4",
    backs="?",
    shade_height="f8",
    shade_distance="f8",
    facets=("i4", 2),
)
FACET = record_type(corners=("f8", (3, 3)), box=("i4", 4))

#: Where things are in a facet's row of `Facets.looks`, which is read four at a time. Its normal's x, y and z are each
#: a · column + b · row + c, to scale. Positions are from the eye.
NORMAL_X_AND_RED, NORMAL_Y_AND_GREEN, NORMAL_Z_AND_BLUE, ORIGIN_AND_STONE, SHADE_AND_LABEL, LOOKS = 0, 4, 8, 12, 16, 20
_LEVEL_RADII = (3.0, 9.0, 28.0, 80.0)  # pixels, from which each further level is drawn


class Facets(NamedTuple):
    facets: Records  # FACET
    looks: Array  # float32 [facet, LOOKS]
    corners: Floats  # scratch: one mesh's vertices in the picture


def make_facets(count: int, library: Library) -> Facets:
    corners = np.zeros((library.meshes["vertex_count"].max(), 3))
    return Facets(np.zeros(count, FACET), np.zeros((count, LOOKS), np.float32), corners)


@inlined
def prominence(view: Record, solid: Record, offset: Vector) -> float:
    """1 for a solid in full view, falling to 0 at its range or a pixel's width: it shrinks away, and does not pop."""
    farthest = min(solid.range, 1.2 * solid.reach * view.focal)
    return min(4.0 - 4.0 * length(offset) / farthest, 1.0) if solid.range < np.inf else 1.0


@kernel
def list_facets(views: Records, library: Library, solids: Records, out: Facets, count: int) -> int:
    """Add the visible facets of solids to the `count` that there are. Those that do not fit are only counted."""
    view = views[0]
    for solid in solids:
        solid.facets[0] = count
        offset = from_eye(view, vector(solid.position))
        if solid.levels and sees_capsule(view, offset, offset, solid.reach):
            size = prominence(view, solid, offset)
            if size > 0.0:
                count = _add_solid(view, library, solid, size, out, count)
        solid.facets[1] = count
    return count


@inlined
def _add_solid(view: Record, library: Library, solid: Record, size: float, out: Facets, count: int) -> int:
    offset = from_eye(view, vector(solid.position))
    level = 0
    while level + 1 < solid.levels and solid.reach * view.focal > _LEVEL_RADII[level] * length(offset):
        level += 1
    mesh = library.meshes[solid.mesh + level]
    vertices = library.vertices[mesh.first_vertex :]
    for i in range(mesh.vertex_count):
        point = rotate(solid.matrix, (size * vertices[i, 0], size * vertices[i, 1], size * vertices[i, 2]))
        out.corners[i, 0], out.corners[i, 1], out.corners[i, 2] = rotate(view.project, add(offset, point))
    backs = solid.backs and length(offset) > solid.reach  # a camera inside its own housing sees out
    window = (0, view.width - 1, 0, view.height - 1)
    for face in library.faces[mesh.first_face : mesh.first_face + mesh.face_count]:
        corners = vector(out.corners[face[0]]), vector(out.corners[face[1]]), vector(out.corners[face[2]])
        front = faces_eye(*corners)
        if not (front or backs):
            continue
        box = pixel_box(corners[0], corners[1], corners[2], window)
        if is_empty(box):
            continue
        if count < len(out.facets):
            facet, looks = out.facets[count], out.looks[count]
            facet.box[0], facet.box[1], facet.box[2], facet.box[3] = box
            _describe(view, solid, looks)
            weights = corner_weights(*corners)
            for corner in range(3):
                vertex = vertices[face[corner]]
                normal = rotate(solid.matrix, (vertex[3], vertex[4], vertex[5]))
                for i in range(3):
                    facet.corners[corner, i] = corners[corner][i]
                    for axis in range(3):
                        looks[4 * axis + i] += (normal[axis] if front else -normal[axis]) * weights[corner][i]
        count += 1
    return count


@inlined
def _describe(view: Record, solid: Record, looks: Array) -> None:
    offset = subtract(vector(solid.position), vector(view.eye))
    for axis in range(3):
        looks[4 * axis], looks[4 * axis + 1], looks[4 * axis + 2] = 0.0, 0.0, 0.0
        looks[4 * axis + 3] = solid.color[axis]
        looks[ORIGIN_AND_STONE + axis] = offset[axis]
    looks[ORIGIN_AND_STONE + 3] = solid.stone
    looks[SHADE_AND_LABEL], looks[SHADE_AND_LABEL + 1] = solid.shade_height - view.eye[2], solid.shade_distance
    looks[SHADE_AND_LABEL + 2] = solid.label


@kernel
def draw_facets(band: Band, facets: Records) -> None:
    for index in range(len(facets)):
        facet = facets[index]
        top, bottom = max(facet.box[2], band.top), min(facet.box[3], band.bottom)
        if top <= bottom:
            a, b, c = vector(facet.corners[0]), vector(facet.corners[1]), vector(facet.corners[2])
            fill_triangle(band, a, b, c, (facet.box[0], facet.box[1], top, bottom), -1 - index)
