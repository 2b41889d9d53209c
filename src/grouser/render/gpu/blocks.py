"""Lists the blocks of faces that the device has to draw in a view. Their corners stay on the device."""

import numpy as np

from grouser.render.lanes import WIDTH
from grouser.render.listing import SolidGroups
from grouser.render.meshes import Library
from grouser.render.solids import choose_mesh
from grouser.render.view import from_eye, sees_capsule
from grouser.support.arrays import Array, Record, Records, record_type
from grouser.support.jit import inlined, kernel, monomorphic
from grouser.support.vectors import Vector, rotate, vector

#: A SOLID in one view. `offset` is its position from the eye, and `origin` that place as the view projects it.
DRAWN_SOLID = record_type(
    offset=("f4", 3),
    origin=("f4", 3),
    matrix=("f4", 9),
    scale="f4",
    reach="f4",
    color=("f4", 3),
    stone="f4",
    shade_height="f4",
    shade_distance="f4",
    label="i4",
    instance="i4",
    texture="i4",
)
#: Sixteen faces of a drawn solid. A mesh whose backs are drawn is listed again, `flipped`.
DRAWN_BLOCK = record_type(solid="i4", block="i4", flipped="i4")


class BlockList:
    """The next view overwrites `solids` and `blocks`."""

    def __init__(self) -> None:
        self._solids, self._blocks = np.zeros(256, DRAWN_SOLID), np.zeros(1024, DRAWN_BLOCK)
        self.solids, self.blocks = self._solids[:0], self._blocks[:0]

    def fill(self, views: Records, library: Library, groups: SolidGroups) -> int:
        """Returns the number of facets."""
        if (most := sum(len(chosen) for _, chosen in groups)) > len(self._solids):
            self._solids = np.zeros(2 * most, DRAWN_SOLID)
        counts = np.zeros(2, np.int64)
        for solids, chosen in groups:
            _list_blocks(views, library.meshes, solids, chosen, self._solids, self._blocks, counts)
        if counts[1] > len(self._blocks):
            self._blocks = np.zeros(2 * counts[1], DRAWN_BLOCK)
            return self.fill(views, library, groups)
        self.solids, self.blocks = self._solids[: counts[0]], self._blocks[: counts[1]]
        return WIDTH * len(self.blocks)


@monomorphic
@kernel
def _list_blocks(
    views: Records, meshes: Records, solids: Records, chosen: Array, drawn: Records, blocks: Records, counts: Array
) -> None:
    """Append to the first `counts` of `drawn` and of `blocks`. Blocks that overflow are only counted."""
    view = views[0]
    for index in chosen:
        solid = solids[index]
        solid.facets[0] = WIDTH * counts[1]
        offset = from_eye(view, vector(solid.position))
        if solid.levels and sees_capsule(view, offset, offset, solid.reach):
            number, scale, backs = choose_mesh(view, solid, offset)
            _describe(view, solid, offset, scale, drawn[counts[0]])
            mesh = meshes[number]
            for flipped in range(1 + backs):
                for block in range(mesh.first, mesh.first + mesh.count):
                    if counts[1] < len(blocks):
                        listed = blocks[counts[1]]
                        listed.solid, listed.block, listed.flipped = counts[0], block, flipped
                    counts[1] += 1
            counts[0] += 1
        solid.facets[1] = WIDTH * counts[1]


@inlined
def _describe(view: Record, solid: Record, offset: Vector, scale: float, out: Record) -> None:
    origin = rotate(view.project, offset)
    for axis in range(3):
        out.offset[axis], out.origin[axis], out.color[axis] = offset[axis], origin[axis], solid.color[axis]
    for index in range(9):
        out.matrix[index] = solid.matrix[index]
    out.scale, out.reach, out.stone = scale, solid.reach, solid.stone
    out.shade_height, out.shade_distance = solid.shade_height - view.eye[2], solid.shade_distance
    out.label, out.instance, out.texture = solid.label, solid.instance, solid.texture
