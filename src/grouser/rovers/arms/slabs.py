"""Cuts a hollow or hooked finger into convex slabs. As one convex hull, it would fill the room that it closes on."""

from dataclasses import replace

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.solids import outline
from grouser.support.arrays import Floats

_SLABS = 4
_CONVEX = 0.85  # a mesh whose slabs fill more of its hull is left whole


def in_slabs(shape: Shape, direction: Floats) -> list[Shape]:
    """The shape as it is drawn, and the slabs across a direction that collide in its place; or only the shape."""
    from scipy.spatial import ConvexHull, QhullError

    if shape.faces is None or not shape.collides:
        return [shape]
    points = outline(shape)
    heights = points @ direction
    edges = shape.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    levels = np.linspace(heights.min(), heights.max(), _SLABS + 1)
    cuts = []
    for level in levels:
        first, second = edges[(heights[edges[:, 0]] - level) * (heights[edges[:, 1]] - level) < 0].T
        shares = (level - heights[first]) / (heights[second] - heights[first])
        cuts.append(points[first] + shares[:, None] * (points[second] - points[first]))
    inside = [points[(levels[index] <= heights) & (heights <= levels[index + 1])] for index in range(_SLABS)]
    try:
        hulls = [ConvexHull(np.vstack([own, *cuts[index : index + 2]])) for index, own in enumerate(inside)]
        if sum(hull.volume for hull in hulls) > _CONVEX * ConvexHull(points).volume:
            return [shape]
    except (QhullError, ValueError):  # a sheet, or a mesh in pieces that leaves a slab empty
        return [shape]
    slabs = [
        Shape("mesh", vertices=hull.points[hull.vertices], faces=np.searchsorted(hull.vertices, hull.simplices))
        for hull in hulls
    ]
    return [replace(shape, collides=False)] * shape.visible + [replace(slab, visible=False) for slab in slabs]
