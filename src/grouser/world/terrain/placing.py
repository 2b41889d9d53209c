"""Turns a scenario's placed rocks, boxes and meshes into solids that stand on the ground."""

import itertools
import math
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.solids import moved_shapes
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.text import decode
from grouser.world.terrain.obstacles import PlacedObject
from grouser.world.terrain.placed import PlacedSettings
from grouser.world.terrain.rocks import ROCK_SHAPES, rock_shapes
from grouser.world.terrain.surface import Surface, surface_height
from grouser.world.terrain.units import METRES, UpAxis

ONLY_OBJECTS = (".dae", ".gltf")  # formats of meshes that are not read as terrain
_PLAIN = Shape("mesh", color=(0.5, 0.5, 0.5), collides=False)
_LARGEST_WITHOUT_UNITS = 100.0  # a larger mesh is more likely a rock in millimetres than a hill in metres


class MeshSolid(NamedTuple):
    vertices: Floats
    triangles: Array
    pieces: list[Floats]  # convex
    visuals: tuple[Shape, ...]  # a mesh for each material, or none if the file has none


def place_objects(
    places: tuple[PlacedSettings, ...], surface: Surface, size: tuple[float, float], notes: list[str]
) -> list[PlacedObject]:
    """`size` is the map's. What is assumed, and any key that is not used, is added to `notes`."""
    objects, meshes = [], _Meshes(notes)
    for index, place in enumerate(places):
        name = place.name or f"{place.kind}-{index}"
        if (np.abs(place.position) > np.divide(size, 2)).any() and place.anchor != "origin":
            notes.append(f"terrain.place[{index}], {name}, is centred off the map, whose origin is at its centre.")
        if place.kind == "crater" and place.heading_deg:
            notes.append(f"terrain.place[{index}].heading_deg is not used, because a crater is round.")
        if place.kind == "rock" and place.diameter:
            stretch = [place.diameter, place.diameter, 2 * place.height if place.height else place.diameter]
            objects.append(
                PlacedObject(name, "rock", (_stand(rock_shapes()[index % ROCK_SHAPES] * stretch, place, surface),))
            )
        elif place.kind == "box" and place.size:
            objects.append(PlacedObject(name, "box", (_box(place, np.array(place.size), surface),), place.color))
        elif place.kind == "mesh":
            try:
                vertices, triangles, pieces, parts = meshes.of(place)
            except InputError as error:
                raise InputError(f"terrain.place[{index}].file: {place.file}: {error}") from None
            solids = tuple(_stand(piece, place, surface) for piece in pieces)
            mesh, visuals = (
                (_stand(vertices, place, surface), triangles),
                moved_shapes(parts, partial(_stand, place=place, surface=surface)),
            )
            objects.append(PlacedObject(name, "mesh", solids, place.color, mesh, visuals=visuals))
    return objects


class _Meshes:
    """Each file is read and cut up once, however often it is placed."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._made: dict[tuple[object, ...], MeshSolid] = {}

    def of(self, place: PlacedSettings) -> MeshSolid:
        key = place.file, place.units, place.scale, place.up, place.anchor
        if key not in self._made:
            path, on_base = Path(str(place.file)), place.anchor != "origin"
            self._made[key] = read_solid(path, place.units, place.scale, place.up, self._notes, on_base)
        return self._made[key]


def read_solid(
    path: Path, units: str | None, scale: float | None, up: UpAxis | None, notes: list[str], on_base: bool = False
) -> MeshSolid:
    """A mesh file in metres, about its origin or the middle of its base."""
    from grouser.rovers.importing.meshes import MeshLoader, joined, transformed
    from grouser.rovers.importing.packages import FileResolver
    from grouser.rovers.importing.raw_model import Notes
    from grouser.world.readers.meshes import read_mesh
    from grouser.world.terrain.convex_decomposition import convex_pieces

    kind, parts = path.suffix.lower(), []
    plain = None if kind in ONLY_OBJECTS else read_mesh(path)
    if not plain or kind == ".glb" or (kind == ".obj" and "mtllib" in decode(path.read_bytes())):
        found = Notes()
        parts = MeshLoader(FileResolver(path, {}, found), found, "z").pieces(str(path.absolute()))
        notes += [f"{path.name}: {line}." for line in found.lines()]
    if not (plain or parts):
        raise InputError("is damaged, holds no surface, or lacks a file that it names; export it again")
    vertices, triangles = plain or joined(parts)[:2]
    if not len(triangles):
        raise InputError("has points but no faces; export it as a mesh")
    y_is_up = kind in (".glb", ".gltf") or (kind == ".dae" and re.search(rb"<up_axis>\s*Y_UP", path.read_bytes()))
    up = up or ("y" if y_is_up else "z")
    matrix, anchor = to_metres_z_up(vertices, units, scale, up), np.zeros(3)
    vertices = vertices @ matrix.T
    if on_base:
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        anchor = np.array([*(low + high)[:2] / 2, low[2]])
    vertices = vertices - anchor
    visuals = [transformed(part, matrix, -anchor).as_shape(_PLAIN) for part in parts]
    pieces, misfit = convex_pieces(vertices, triangles)
    notes.append(describe_solid(path, vertices, up, len(pieces), misfit))
    return MeshSolid(vertices, triangles, pieces, tuple(visuals) if any(part.color for part in parts) else ())


def to_metres_z_up(points: Floats, units: str | None, scale: float | None, up: UpAxis) -> Floats:
    """The matrix that converts a file's points. One that is implausibly large must be given its units."""
    from grouser.world.readers.points import turn_upright

    if (size := np.ptp(points, axis=0).max()) > _LARGEST_WITHOUT_UNITS and not (units or scale):
        raise InputError(f'is {size:,.0f} units across; set its units to "mm", "cm" or "m"')
    return turn_upright(np.eye(3), up).T * METRES[units or "m"] * (scale or 1.0)


def describe_solid(path: Path, vertices: Floats, up: UpAxis, pieces: int, misfit: float) -> str:
    return (
        f"{path.name} is {' x '.join(f'{side:.3g}' for side in np.ptp(vertices, axis=0))} m with {up} up. It collides "
        f"as {pieces} convex piece{'s' * (pieces > 1)}, within about {misfit:.2g} m of its surface."
    )


def _stand(points: Floats, place: PlacedSettings, surface: Surface) -> Floats:
    """Turn an object's own points to its heading, and put its origin on the ground at its position."""
    cos, sin = math.cos(math.radians(place.heading_deg)), math.sin(math.radians(place.heading_deg))
    ground = 0.0 if place.anchor == "origin" else surface_height(surface, *place.position, 0.0)
    origin = [*place.position, ground + (place.lift or 0.0)]
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + origin


def _box(place: PlacedSettings, size: Floats, surface: Surface) -> Floats:
    """An upright box. Unless it is lifted, it goes on below the ground, so that no slope or rut opens a gap."""
    corners = _stand(np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (0, 1)))) * size, place, surface)
    if not place.lift:
        lowest = min(surface_height(surface, x, y, 0.0) for x, y, _ in corners)
        corners[::2, 2] = min(lowest, corners[0, 2]) - 0.2
    return corners
