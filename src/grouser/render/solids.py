"""Rocks, placed objects and the rover's parts: from meshes at poses to the facets that a view sees."""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import inner, moved, scaled, transformed
from grouser.render.lanes import WIDTH, Lanes, Lanes3, bits, element, first_lane, load, ramp, store, where
from grouser.render.meshes import BLOCK, Library
from grouser.render.raster import BOTTOM, LEFT, SETUP, TOP, WEIGHTS, Band, fill_triangle, set_up
from grouser.render.view import from_eye, sees_capsule
from grouser.support.arrays import Array, Record, Records, record_type
from grouser.support.jit import inlined, kernel
from grouser.support.vectors import Vector, length, rotate, vector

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

#: Offsets into a facet's row of `Facets.attributes`, which is read four at a time. Its normal's x, y and z are each
#: a · column + b · row + c, to scale. Positions are from the eye.
NORMAL_X_AND_RED, NORMAL_Y_AND_GREEN, NORMAL_Z_AND_BLUE, ORIGIN_AND_STONE, SHADE_LABEL_AND_REACH, ATTRIBUTES = range(
    0, 24, 4
)
DISTANCE_PER_PIXEL = 0.65  # a rock vanishes at this fraction of the distance at which its radius is one pixel
_LEVEL_RADII = (4.5, 12.0, 32.0, 80.0)  # pixels, from which each further level is drawn


class Facets(NamedTuple):
    setups: Array  # float32 [facet, SETUP]
    rows: Array  # int32 [first or last, facet]: those of the picture that it may cover
    attributes: Array  # float32 [facet, ATTRIBUTES]
    scratch: Array  # the setups and then the normals of sixteen faces


def make_facets(count: int) -> Facets:
    setups, attributes = np.zeros((count, SETUP), np.float32), np.zeros((count, ATTRIBUTES), np.float32)
    return Facets(setups, np.zeros((2, count + WIDTH), np.int32), attributes, np.zeros((SETUP + 9, WIDTH), np.float32))


@inlined
def fade_scale(view: Record, solid: Record, offset: Vector) -> float:
    """The scale at which a solid is drawn. It falls from 1 to 0 at its range or at two pixels, so it does not pop."""
    farthest = min(solid.range, DISTANCE_PER_PIXEL * solid.reach * view.focal)
    return min(4.0 - 4.0 * length(offset) / farthest, 1.0) if solid.range < math.inf else 1.0


@kernel
def list_facets(views: Records, library: Library, solids: Records, chosen: Array, out: Facets, count: int) -> int:
    """Append the chosen solids' visible facets after the first `count`. Any that overflow are only counted."""
    view = views[0]
    for index in chosen:
        solid = solids[index]
        solid.facets[0] = count
        offset = from_eye(view, vector(solid.position))
        if solid.levels and sees_capsule(view, offset, offset, solid.reach):
            count = _add_solid(view, library, solid, offset, out, count)
        solid.facets[1] = count
    return count


@inlined
def _add_solid(view: Record, library: Library, solid: Record, offset: Vector, out: Facets, count: int) -> int:
    level, size = 0, max(fade_scale(view, solid, offset), 0.0)
    while level + 1 < solid.levels and solid.reach * view.focal > _LEVEL_RADII[level] * length(offset):
        level += 1
    mesh = library.meshes[solid.mesh + level]
    backs = solid.backs and length(offset) > solid.reach  # a camera inside its own housing sees out
    origin, window = rotate(view.project, offset), (0, view.width - 1, 0, view.height - 1)
    for at in range(mesh.first * BLOCK, (mesh.first + mesh.count) * BLOCK, BLOCK):
        corners = (
            moved(origin, transformed(view.project, _rotated(library, solid, at, 0)), size),
            moved(origin, transformed(view.project, _rotated(library, solid, at, 2)), size),
            moved(origin, transformed(view.project, _rotated(library, solid, at, 4)), size),
        )
        wanted, front = set_up(corners, window, backs, out.scratch)
        if wanted:
            _normal_planes(library, solid, at, where(front, 1.0, -1.0), out.scratch)
        while wanted:
            if count < len(out.setups):
                _store_facet(view, solid, first_lane(wanted), out, np.uint64(count))
            count, wanted = count + 1, wanted & (wanted - 1)
    return count


@inlined
def _rotated(library: Library, solid: Record, block: int, item: int) -> Lanes3:
    """A block's corners (items 0, 2 and 4) or their normals (1, 3 and 5), along the world's axes."""
    at, blocks = block + 3 * WIDTH * item, library.blocks
    return transformed(solid.matrix, (load(blocks, at), load(blocks, at + WIDTH), load(blocks, at + 2 * WIDTH)))


@inlined
def _normal_planes(library: Library, solid: Record, block: int, sign: Lanes, scratch: Array) -> None:
    """Write screen-space planes that interpolate the corners' normals, after the setups in `scratch`."""
    a, b, c = _rotated(library, solid, block, 1), _rotated(library, solid, block, 3), _rotated(library, solid, block, 5)
    for axis in range(3):
        corners = scaled((a[axis], b[axis], c[axis]), sign)
        across, down, offset = (
            _weighed(corners, scratch, 0),
            _weighed(corners, scratch, 1),
            _weighed(corners, scratch, 2),
        )
        offset -= across * load(scratch, LEFT * WIDTH) + down * load(scratch, TOP * WIDTH)
        for part, values in enumerate((across, down, offset)):
            store(scratch, (SETUP + 3 * axis + part) * WIDTH, values)


@inlined
def _weighed(corners: Lanes3, setups: Array, part: int) -> Lanes:
    at = (WEIGHTS + part) * WIDTH
    return inner(corners, (load(setups, at), load(setups, at + 3 * WIDTH), load(setups, at + 6 * WIDTH)))


@inlined
def _store_facet(view: Record, solid: Record, lane: int, out: Facets, facet: np.uint64) -> None:
    setup, attributes = out.setups[facet], out.attributes[facet]
    for i in range(SETUP):
        setup[i] = element(out.scratch, i * WIDTH + lane)
    out.rows[0, facet], out.rows[1, facet] = setup[TOP], setup[BOTTOM]
    for axis in range(3):
        for part in range(3):
            attributes[4 * axis + part] = element(out.scratch, (SETUP + 3 * axis + part) * WIDTH + lane)
        attributes[4 * axis + 3] = solid.color[axis]
        attributes[ORIGIN_AND_STONE + axis] = solid.position[axis] - view.eye[axis]
    attributes[ORIGIN_AND_STONE + 3] = solid.stone
    at = SHADE_LABEL_AND_REACH
    attributes[at], attributes[at + 1] = solid.shade_height - view.eye[2], solid.shade_distance
    attributes[at + 2], attributes[at + 3] = solid.label, solid.reach


@kernel
def draw_facets(band: Band, facets: Facets, count: int) -> None:
    for start in range(0, count, WIDTH):
        top, bottom = load(facets.rows, start), load(facets.rows, facets.rows.shape[1] + start)
        wanted = bits((top <= band.bottom) & (bottom >= band.top) & (ramp() < count - start))
        while wanted:
            index = start + first_lane(wanted)
            fill_triangle(band, facets.setups, index * SETUP, 1, -1 - index)
            wanted &= wanted - 1
