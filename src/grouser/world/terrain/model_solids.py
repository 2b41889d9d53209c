"""Turns the shapes of a model's links into convex pieces that collide and meshes that are drawn."""

from dataclasses import replace

import numpy as np
import trimesh

from grouser.rovers.description import Shape
from grouser.rovers.importing.meshes import SubMesh, decimated, joined
from grouser.rovers.importing.raw_model import Body, Notes
from grouser.rovers.solids import outline
from grouser.support.arrays import Floats
from grouser.support.spheres import sphere_directions
from grouser.world.terrain.convex_decomposition import MAX_CUTS, convex_pieces
from grouser.world.terrain.obstacles import MAX_VERTICES

_MOST_FACES = 100_000  # of a model's collision meshes together; finer ones take a minute to decompose
_THINNEST = 0.002  # m, to which a flat box or cylinder is thickened


def usable_shapes(body: Body, notes: Notes) -> list[Shape]:
    """Where a link has lost its visual or its collision mesh, its other shapes serve for both."""
    shapes = [shape for shape in body.shapes if shape.kind == "mesh" or max(shape.size) > 0]
    has_both = any(shape.visible for shape in shapes) and any(shape.collides for shape in shapes)
    if not shapes or has_both or not body.lacks_meshes:
        return shapes
    notes.add("Links that lack a mesh are drawn and collide as their remaining shapes", body.name)
    return [replace(shape, visible=True, collides=True) for shape in shapes]


def pieces_of(shapes: list[Shape], transform: Floats, most_cuts: int = MAX_CUTS) -> tuple[list[Floats], float]:
    """A box is exact, a cylinder has 16 sides and a sphere 32 points. Also gives the worst piece's misfit."""
    pieces, misfit, scale = [], 0.0, float(np.linalg.norm(transform[0]))
    for shape in shapes:
        if shape.kind == "mesh":
            continue
        shape = replace(shape, size=tuple(np.maximum(shape.size, _THINNEST / scale)))
        if shape.kind == "sphere":
            points, sag = shape.size[0] * sphere_directions(MAX_VERTICES) + shape.position, 0.12
        else:
            points, sag = (outline(shape), 0.0) if shape.kind == "box" else (outline(shape)[::2], 0.02)
        pieces.append(points @ transform.T)
        misfit = max(misfit, sag * shape.size[0] * scale)  # the faces sag by this share of the radius
    if meshes := [(shape, len(shape.faces)) for shape in shapes if shape.faces is not None]:
        share = _MOST_FACES / sum(count for _, count in meshes)
        surfaces = [surface_of(decimated(shape, max(round(share * count), 2000)), transform) for shape, count in meshes]
        parts, worst = convex_pieces(*joined(surfaces)[:2], most_cuts)
        pieces, misfit = pieces + parts, max(misfit, worst)
    return pieces, misfit


def surface_of(shape: Shape, transform: Floats) -> SubMesh:
    if shape.vertices is not None and shape.faces is not None:
        vertices, faces = shape.vertices, shape.faces
    else:
        if shape.kind == "box":
            solid = trimesh.creation.box(shape.size)
        elif shape.kind == "cylinder":
            solid = trimesh.creation.cylinder(shape.size[0], max(shape.size[1], 1e-3 * shape.size[0]))
        else:
            solid = trimesh.creation.icosphere(2, shape.size[0])
        vertices, faces = np.array(solid.vertices), np.array(solid.faces)
    points = (vertices @ shape.rotation.T + shape.position) @ transform.T
    return SubMesh(points, faces, shape.color, shape.texture, shape.uv)
