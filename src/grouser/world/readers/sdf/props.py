"""Makes solids of a world's links: fixed ones in the world's frame, and loose ones in their own."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.importing.masses import repair_link
from grouser.rovers.importing.meshes import joined
from grouser.rovers.importing.raw_model import Body, Notes
from grouser.rovers.solids import Mass, combined, moved_shapes
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.terrain.convex_decomposition import MAX_CUTS
from grouser.world.terrain.model_solids import pieces_of, surface_of, usable_shapes
from grouser.world.terrain.obstacles import PlacedObject

_LOOSE_FIT = 0.1  # m from the surface, beyond which a mesh's convex pieces are named
_CUTS = 2000  # that a world's meshes share, by their sizes: each piece slows the physics and every picture
_MASSES = 1e-3, 1e6  # kg, as for an object's key `mass`


class LooseModel(NamedTuple):
    """`placed` and `mass` are in the model's own frame M."""

    placed: PlacedObject
    mass: Mass
    X_WM: Floats


class Props:
    """A mesh is cut into convex pieces once, however often the world has it. `shapes` are all that will be given."""

    def __init__(self, shapes: Iterable[Shape], notes: Notes) -> None:
        self._notes = notes
        self._all_sizes = sum(_size(one.vertices) for one in shapes if one.collides and one.vertices is not None)
        self._cut: dict[int, tuple[Floats | None, list[Floats], float]] = {}  # by the vertices, which it keeps alive

    def fixed(self, name: str, bodies: list[Body]) -> PlacedObject | None:
        """None if it has no shapes. What only has visuals is drawn, and nothing collides with it."""
        shapes = [shape for body in bodies for shape in usable_shapes(body, self._notes)]
        if not shapes:
            return None
        if not (visible := [shape for shape in shapes if shape.visible]):
            self._notes.add("What collides and has no visual is drawn as it collides", name)
        try:
            pieces = [piece for shape in shapes if shape.collides for piece in self._pieces(shape, name)]
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        surfaces = [surface_of(shape, np.eye(3)) for shape in visible or shapes]
        visuals = tuple(surface.as_shape(Shape("mesh")) for surface in surfaces)
        return PlacedObject(name, "mesh", tuple(pieces), None, joined(surfaces)[:2], visuals=visuals)

    def _pieces(self, shape: Shape, name: str) -> list[Floats]:
        if shape.vertices is None:
            return pieces_of([shape], np.eye(3))[0]
        if id(shape.vertices) not in self._cut:
            size = _size(shape.vertices)
            cuts = min(int(_CUTS * size / max(self._all_sizes, size, 1e-9)), MAX_CUTS)
            at_origin = replace(shape, position=(0, 0, 0), rotation=np.eye(3))
            self._cut[id(shape.vertices)] = shape.vertices, *pieces_of([at_origin], np.eye(3), cuts)
        _, pieces, misfit = self._cut[id(shape.vertices)]
        if misfit > _LOOSE_FIT:
            text = "Meshes collide as convex pieces, which for some are far from the surface (key: terrain.ground)"
            self._notes.add(text, f"{name} (by up to {misfit:.2g} m)")
        return [points @ shape.rotation.T + shape.position for points in pieces]

    def loose(self, placed: PlacedObject, bodies: list[Body], X_WM: Floats) -> LooseModel | None:
        """`placed` is the same model in the world's frame. None if it has no usable mass."""
        assert placed.mesh
        span = float(np.linalg.norm(np.ptp(placed.mesh[0], axis=0)))
        for body in bodies:
            repair_link(body, span, self._notes)
        if not _MASSES[0] <= sum(body.mass for body in bodies) <= _MASSES[1]:
            return None
        mass, center, inertia = combined([Mass(body.mass, body.center, body.inertia) for body in bodies])
        R_WM = X_WM[:3, :3]

        def local(points: Floats) -> Floats:
            return (points - X_WM[:3, 3]) @ R_WM

        own = replace(
            placed,
            pieces=tuple(map(local, placed.pieces)),
            mesh=(local(placed.mesh[0]), placed.mesh[1]),
            visuals=moved_shapes(placed.visuals, local),
        )
        return LooseModel(own, Mass(mass, local(center), R_WM.T @ inertia @ R_WM), X_WM)


def _size(points: Floats) -> float:
    return float(np.ptp(points, axis=0).max())
