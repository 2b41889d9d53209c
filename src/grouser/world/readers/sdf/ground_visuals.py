"""Finds the visuals that show the ground. They are painted on the soil, and are not drawn as objects over it."""

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.importing.meshes import SubMesh
from grouser.rovers.importing.sdf.links import Part
from grouser.support.arrays import Floats
from grouser.world.readers.sdf.ground_choice import GroundChoice, Patch
from grouser.world.readers.sdf.sheets import Sheet
from grouser.world.terrain.model_solids import surface_of

_PROBES = 200  # along each side
_LEAST_SHARE = 0.05  # of a piece of the ground, that one of its visuals shows
_ON_PLANE = 0.02  # m


def take_visuals(ground: GroundChoice, parts: list[Part]) -> list[SubMesh]:
    """Remove those shapes from `parts`, and return the ones that have a look as meshes in the world's frame."""
    meshes, taken = [], {piece.part for piece in ground.pieces}
    for model in dict.fromkeys(_model(part) for part in taken):
        own = [Sheet(part) for part in parts if part.shapes and _model(part) == model]
        solids = [sheet for sheet in own if sheet.part.collides and sheet.part not in taken]
        pieces = [piece for piece in ground.pieces if _model(piece.part) == model]
        for visual in (sheet for sheet in own if not sheet.part.collides):
            is_of_solid = any(np.allclose(visual.bounds, solid.bounds, atol=0.01) for solid in solids)
            if not is_of_solid and any(_shows(visual, piece) for piece in pieces):
                surfaces = {shape: surface_of(shape, np.eye(3)) for shape in visual.part.shapes}
                visual.part.shapes = [shape for shape, mesh in surfaces.items() if _stands_on(mesh, ground)]
                meshes += [mesh for shape, mesh in surfaces.items() if shape not in visual.part.shapes]
    return sorted((mesh for mesh in meshes if mesh.color != Shape.color), key=lambda mesh: mesh.vertices[:, 2].max())


def _model(part: Part) -> str:
    return part.link.partition("::")[0]


def _shows(visual: Sheet, piece: Patch) -> bool:
    """Whether most of a visual's top lies on a piece of the ground."""
    if not visual.size.all():
        return False
    if piece.part.kind == "plane" and abs(visual.bounds[1, 2] - piece.bounds[:, 2]).max() < _ON_PLANE:
        return True  # whatever their sizes, as a level plane has no end
    if visual.size.prod() < _LEAST_SHARE * piece.size.prod():
        return False
    x, y = np.linspace(visual.bounds[0, :2], visual.bounds[1, :2], _PROBES).T
    top = visual.heights_on(x, y)
    near = np.count_nonzero(abs(top - piece.heights_on(x, y)) < _slack(piece.bounds[:, 2]))
    area = near / top.size * visual.size.prod()
    return bool(near > np.isfinite(top).sum() / 2 and area > _LEAST_SHARE * piece.size.prod())


def _slack(heights: Floats) -> float:
    """How far a visual may be from the ground, whose collision mesh is often coarser."""
    return 0.1 + 0.03 * float(np.nanmax(heights) - np.nanmin(heights))


def _stands_on(mesh: SubMesh, ground: GroundChoice) -> bool:
    """Whether half of one material of the ground's visual is above it, as trees that do not collide are."""
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0) + 1e-3
    heights = ground.heights_on(*np.linspace(low[:2], high[:2], _PROBES).T)
    if np.isnan(heights).all():
        return True
    columns, rows = np.round((_PROBES - 1) * (mesh.vertices - low) / (high - low))[:, :2].astype(int).T
    return bool(np.mean(mesh.vertices[:, 2] - heights[rows, columns] > _slack(heights)) >= 0.5)
