"""Reads the meshes that a model names, and decimates those that are too fine to draw."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grouser.rovers.description import Shape, Vec3
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.solids import vec3
from grouser.support.arrays import Array, Floats

MAX_BYTES = 200_000_000
_FORMATS = ("stl", "obj", "dae", "ply", "glb", "gltf", "off")
_GAMMA = 2.2
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # a quarter turn about x


class SubMesh(NamedTuple):
    """The triangles of a mesh file that have one colour, or none."""

    vertices: Floats
    faces: Array
    color: Vec3 | None


def albedo(screen_color: ArrayLike) -> Vec3:
    """Convert a display colour to a linear albedo, kept away from pure black and white as real paint is."""
    return vec3(0.03 + 0.75 * np.clip(np.asarray(screen_color, float)[:3], 0, 1) ** _GAMMA)


class MeshLoader:
    """The mesh files of one model, each read once. `gltf_up` is the axis that the user says is up in glTF files."""

    def __init__(self, resolver: FileResolver, notes: Notes, gltf_up: Literal["y", "z"] | None) -> None:
        self._resolver, self._notes, self._gltf_up = resolver, notes, gltf_up
        self._read: dict[str, list[SubMesh]] = {}

    def pieces(self, name: str, scale: Vec3 = (1.0, 1.0, 1.0)) -> list[SubMesh]:
        """The mesh called `name`, scaled along its axes. One that is missing or unreadable has no pieces."""
        if name not in self._read:
            self._read[name] = self._load(name)
        if scale == (1, 1, 1):
            return self._read[name]
        mirrored = np.prod(scale) < 0
        return [
            SubMesh(vertices * np.asarray(scale), faces[:, ::-1] if mirrored else faces, color)
            for vertices, faces, color in self._read[name]
        ]

    def _load(self, name: str) -> list[SubMesh]:
        path = self._resolver.file(name)
        if path is None:
            self._notes.add("Missing meshes are left out", name.replace("\\", "/").rpartition("/")[2])
            return []
        if path.stat().st_size > MAX_BYTES:
            self._notes.add(f"Meshes over {MAX_BYTES / 1e6:g} MB are left out", path.name)
            return []
        kind = path.suffix[1:].lower()
        if kind not in _FORMATS:
            self._notes.add("Meshes that are not STL, OBJ, COLLADA, PLY, glTF or OFF are left out", path.name)
            return []
        try:
            pieces, is_whole = _read_pieces(path)
        except Exception:  # trimesh's readers fail in every way on a damaged file
            pieces = []
        if not pieces:
            self._notes.add("Meshes that are empty, damaged or Git LFS pointers are left out", path.name)
            return []
        if not is_whole:
            self._notes.add("Parts of meshes whose vertices are not finite are left out", path.name)
        if kind not in ("glb", "gltf") or self._gltf_up == "z":
            return pieces
        if self._gltf_up is None:
            self._notes.add("glTF meshes are turned from y up to z up, as RViz turns them (key: gltf_up)", path.name)
        return [piece._replace(vertices=piece.vertices @ _Y_UP_TO_Z_UP.T) for piece in pieces]


def _read_pieces(path: Path) -> tuple[list[SubMesh], bool]:
    """The pieces, and whether they are all of the file's triangles."""
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    scene = trimesh.load_scene(path, process=False, skip_materials=path.suffix.lower() == ".obj")
    by_color: dict[Vec3 | None, list[SubMesh]] = {}
    is_whole = True
    for node in sorted(scene.graph.nodes_geometry, key=str):
        pose, name = scene.graph[node]
        mesh = scene.geometry[name]
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces):
            if not np.isfinite(mesh.vertices).all():
                is_whole = False
                continue
            unit = trimesh.units.unit_conversion(str(mesh.units), "meters") if path.suffix.lower() == ".dae" else 1.0
            vertices = unit * trimesh.transform_points(mesh.vertices, pose)
            faces = np.asarray(mesh.faces)[:, :: -1 if np.linalg.det(pose) < 0 else 1]
            by_color.setdefault(_color(mesh), []).append(SubMesh(vertices, faces, None))
    return [_welded(joined(pieces))._replace(color=color) for color, pieces in by_color.items()], is_whole


def _welded(piece: SubMesh) -> SubMesh:
    """Merge duplicate vertices, which STL repeats for every face, by sorting on one skewed coordinate."""
    x, y, z = piece.vertices.T
    _, first, index = np.unique(x + np.pi * y + np.e * z, return_index=True, return_inverse=True)
    return SubMesh(piece.vertices[first], index[piece.faces], piece.color)


def _color(mesh: Any) -> Vec3 | None:
    factor = getattr(getattr(mesh.visual, "material", None), "baseColorFactor", None)
    return None if factor is None else albedo(np.asarray(factor) / 255)


def joined(pieces: list[SubMesh]) -> SubMesh:
    if len(pieces) == 1:
        return pieces[0]._replace(color=None)
    starts = np.cumsum([0] + [len(piece.vertices) for piece in pieces[:-1]])
    faces = np.vstack([piece.faces + start for piece, start in zip(pieces, starts, strict=True)])
    return SubMesh(np.vstack([piece.vertices for piece in pieces]), faces, None)


def decimated(shape: Shape, most_faces: int) -> Shape:
    """A mesh with at most `most_faces`, made by merging the vertices in each cell of ever coarser grids."""
    vertices, faces = shape.vertices, shape.faces
    if vertices is None or faces is None:
        return shape
    cell = np.ptp(vertices, axis=0).max() / np.sqrt(most_faces)
    while len(faces) > most_faces and cell > 0:
        place = np.round((vertices - vertices.min(axis=0)) / cell).astype(np.int64)
        _, cluster, counts = np.unique(place @ (1 << 40, 1 << 20, 1), return_inverse=True, return_counts=True)
        vertices = np.column_stack([np.bincount(cluster, along) for along in vertices.T]) / counts[:, None]
        faces = cluster[faces]
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        first = np.unique(np.sort(faces, axis=1) @ (1 << 42, 1 << 21, 1), return_index=True)[1]
        faces = faces[np.sort(first)]
        cell *= 1.25
    return replace(shape, vertices=vertices, faces=faces)
