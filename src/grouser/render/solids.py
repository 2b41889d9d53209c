"""Rocks, placed objects and the rover's parts: from meshes at poses to the facets that a view sees."""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import fetch_alike, inner, moved, normalized, scaled, transformed
from grouser.render.lanes import (
    WIDTH,
    Lanes,
    Lanes3,
    bits,
    element,
    first_lane,
    ints,
    lane_of,
    load,
    ramp,
    store,
    where,
)
from grouser.render.meshes import BLOCK, Library
from grouser.render.raster import BOTTOM, LEFT, SETUP, SETUP_AND_WEIGHTS, TOP, WEIGHTS, Band, fill_triangle, set_up
from grouser.render.view import from_eye, sees_capsule
from grouser.support.arrays import Array, Record, Records, record_type
from grouser.support.jit import inlined, kernel, monomorphic
from grouser.support.vectors import Vector, length, rotate, vector

#: The mesh `mesh`, or one of the `levels` that follow it, at position + matrix · vertex. All of it is within `reach`
#: of `position`. It is dropped beyond `range`. `backs` draws both sides of its faces. `stone` gives it the texture of
#: rock, from that place in the map. The terrain's shadow reaches up to `shade_height`, from `shade_distance` away.
#: `facets` are those that it has in the view being drawn. `texture` is one more than its place in the atlas, or 0.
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
    instance="i4",
    texture="i4",
    backs="?",
    shade_height="f8",
    shade_distance="f8",
    facets=("i4", 2),
)

#: A facet's row of `Facets.normals`: for each of its normal's x, y and z, the (a, b, c) of a · column + b · row + c, to
#: scale; and then the index of its solid's row of `Facets.solids`, which is that of the solid's first facet.
NORMALS = 12
#: Offsets into a row of `Facets.solids`, which is read four at a time. Positions are from the eye.
COLOR_AND_STONE, ORIGIN_AND_REACH, SHADE_LABEL_AND_TEXTURE, SOLID_ROW = range(0, 16, 4)
DISTANCE_PER_PIXEL = 0.65  # a rock vanishes at this fraction of the distance at which its radius is one pixel
_LEVEL_RADII = (6.5, 16.0, 34.0, 90.0)  # pixels, from which each further level is drawn


class Facets(NamedTuple):
    setups: Array  # float32 [facet, SETUP]
    rows: Array  # int32 [first or last, facet]: those of the picture that it may cover
    normals: Array  # float32 [facet, NORMALS]
    #: float32 [facet, u or v, 4], with a texture: the coordinate is d + depth · (a · column + b · row + c)
    mappings: Array
    solids: Array  # float32 [facet, SOLID_ROW]
    instances: Array  # int32 [facet], in the same rows
    scratch: Array  # the setups and then the normals of sixteen faces


def make_facets(count: int) -> Facets:
    setups, normals, mappings, solids = (np.zeros((count, size), np.float32) for size in (SETUP, NORMALS, 8, SOLID_ROW))
    rows, scratch = np.zeros((2, count + WIDTH), np.int32), np.zeros((SETUP_AND_WEIGHTS + 9, WIDTH), np.float32)
    return Facets(setups, rows, normals, mappings, solids, np.zeros(count + 1, np.int32), scratch)


@inlined
def fade_scale(view: Record, solid: Record, offset: Vector) -> float:
    """The scale at which a solid is drawn. It falls from 1 to 0 at its range or at two pixels, so it does not pop."""
    farthest = min(solid.range, DISTANCE_PER_PIXEL * solid.reach * view.focal)
    return min(4.0 - 4.0 * length(offset) / farthest, 1.0) if solid.range < math.inf else 1.0


@monomorphic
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
        if solid.facets[0] < min(count, len(out.setups)):
            _describe(view, solid, offset, out)
    return count


@inlined
def choose_mesh(view: Record, solid: Record, offset: Vector) -> tuple[int, float, bool]:
    """The mesh that a solid is drawn with, its scale, and whether the backs of its faces are drawn too."""
    level = 0
    while level + 1 < solid.levels and solid.reach * view.focal > _LEVEL_RADII[level] * length(offset):
        level += 1
    backs = solid.backs and length(offset) > solid.reach  # a camera inside its own housing sees out
    return solid.mesh + level, max(fade_scale(view, solid, offset), 0.0), backs


@inlined
def _add_solid(view: Record, library: Library, solid: Record, offset: Vector, out: Facets, count: int) -> int:
    index, size, backs = choose_mesh(view, solid, offset)
    mesh = library.meshes[index]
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
                _store_facet(solid, first_lane(wanted), out, np.uint64(count))
                if solid.texture:
                    _map_facet(library.uv[at // BLOCK, first_lane(wanted)], first_lane(wanted), out, count)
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
            store(scratch, (SETUP_AND_WEIGHTS + 3 * axis + part) * WIDTH, values)


@inlined
def _weighed(corners: Lanes3, setups: Array, part: int) -> Lanes:
    at = (WEIGHTS + part) * WIDTH
    return inner(corners, (load(setups, at), load(setups, at + 3 * WIDTH), load(setups, at + 6 * WIDTH)))


@inlined
def _store_facet(solid: Record, lane: int, out: Facets, facet: np.uint64) -> None:
    setup, normals = out.setups[facet], out.normals[facet]
    for i in range(SETUP):
        setup[i] = element(out.scratch, i * WIDTH + lane)
    out.rows[0, facet], out.rows[1, facet] = setup[TOP], setup[BOTTOM]
    for axis in range(3):
        for part in range(3):
            normals[4 * axis + part] = element(out.scratch, (SETUP_AND_WEIGHTS + 3 * axis + part) * WIDTH + lane)
    normals[3] = solid.facets[0]


@inlined
def _map_facet(uv: Array, lane: int, out: Facets, facet: int) -> None:
    """Coordinates are measured from the first corner's, which keeps a small facet precise."""
    setup = out.scratch[:, lane]
    for axis in range(2):
        row = out.mappings[facet, 4 * axis :]
        for part in range(3):
            row[part] = (uv[1, axis] - uv[0, axis]) * setup[WEIGHTS + 3 + part]
            row[part] += (uv[2, axis] - uv[0, axis]) * setup[WEIGHTS + 6 + part]
        row[2], row[3] = row[2] - row[0] * setup[LEFT] - row[1] * setup[TOP], uv[0, axis]


@inlined
def _describe(view: Record, solid: Record, offset: Vector, out: Facets) -> None:
    row, at = out.solids[solid.facets[0]], SHADE_LABEL_AND_TEXTURE
    for axis in range(3):
        row[COLOR_AND_STONE + axis], row[ORIGIN_AND_REACH + axis] = solid.color[axis], offset[axis]
    row[COLOR_AND_STONE + 3], row[ORIGIN_AND_REACH + 3] = solid.stone, solid.reach
    row[at], row[at + 1] = solid.shade_height - view.eye[2], solid.shade_distance
    row[at + 2], row[at + 3] = solid.label, solid.texture
    out.instances[solid.facets[0]] = solid.instance


@inlined
def facets_at(ids: Lanes) -> Lanes:
    """The facet that each pixel shows. One that shows none gets that of another, so the lanes are more often alike."""
    return -1 - where(ids < 0, ids, lane_of(ids, first_lane(bits(ids < 0))))


@inlined
def facet_normals(facets: Facets, facet: Lanes, x: Lanes, y: Lanes) -> tuple[Lanes3, Lanes]:
    """The unit normal at each pixel, and the row of its solid."""
    at = facet * NORMALS
    east, north = fetch_alike(facets.normals, at), fetch_alike(facets.normals, at + 4)
    up = fetch_alike(facets.normals, at + 8)
    return normalized((inner(east, (x, y, 1.0)), inner(north, (x, y, 1.0)), inner(up, (x, y, 1.0)))), ints(east[3])


@monomorphic
@kernel
def draw_facets(band: Band, facets: Facets, count: int) -> None:
    for start in range(0, count, WIDTH):
        top, bottom = load(facets.rows, start), load(facets.rows, facets.rows.shape[1] + start)
        wanted = bits((top <= band.bottom) & (bottom >= band.top) & (ramp() < count - start))
        while wanted:
            index = start + first_lane(wanted)
            fill_triangle(band, facets.setups, index * SETUP, 1, -1 - index)
            wanted &= wanted - 1
