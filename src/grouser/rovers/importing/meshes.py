"""Reads the meshes that a model names, and decimates those that are too fine to draw."""

import io
import logging
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike

from grouser.rovers.description import Shape, Vec3
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.solids import vec3
from grouser.support.arrays import Array, Floats
from grouser.support.pictures import Texture, paint_albedo
from grouser.support.text import decode

MAX_BYTES = 200_000_000
_FORMATS = ("stl", "obj", "dae", "ply", "glb", "gltf", "off")
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # a quarter turn about x


class SubMesh(NamedTuple):
    """The triangles of a mesh file that have one material, or none."""

    vertices: Floats
    faces: Array
    color: Vec3 | None
    texture: Texture | None = None
    uv: Array | None = None  # [face, corner, u and v]

    def as_shape(self, look: Shape) -> Shape:
        """A mesh with the pose and use of `look`, and with its colour if it has none of its own."""
        color, surface = self.color or look.color, replace(look, texture=self.texture, uv=self.uv)
        return replace(surface, kind="mesh", vertices=self.vertices, faces=self.faces, color=color)


def albedo(screen_color: ArrayLike) -> Vec3:
    return vec3(paint_albedo(np.asarray(screen_color, float)[:3]))


class MeshLoader:
    """The mesh files of one model, each read once. `gltf_up` is the axis that the user says is up in glTF files."""

    def __init__(self, resolver: FileResolver, notes: Notes, gltf_up: Literal["y", "z"] | None) -> None:
        self._resolver, self._notes, self._gltf_up = resolver, notes, gltf_up
        self._read: dict[tuple[str, Texture | None, str], list[SubMesh]] = {}

    def pieces(
        self, name: str, scale: Vec3 = (1.0, 1.0, 1.0), texture: Texture | None = None, part: str = ""
    ) -> list[SubMesh]:
        """The mesh called `name`, scaled along its axes. One that is missing or unreadable has no pieces.

        A `texture` replaces the file's materials, and `part` chooses one of its objects by name.
        """
        if (key := (name, texture, part)) not in self._read:
            self._read[key] = self._load(*key)
        if scale == (1, 1, 1):
            return self._read[key]
        return [transformed(piece, np.diag(scale)) for piece in self._read[key]]

    def _load(self, name: str, texture: Texture | None, part: str) -> list[SubMesh]:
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
            pieces, is_whole = _read_pieces(path, self._notes, texture, part)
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


def transformed(piece: SubMesh, matrix: Floats, offset: Floats | float = 0.0) -> SubMesh:
    """A mirror image keeps its faces anticlockwise."""
    order = slice(None, None, -1 if np.linalg.det(matrix) < 0 else 1)
    uv = None if piece.uv is None else piece.uv[:, order]
    return piece._replace(vertices=piece.vertices @ matrix.T + offset, faces=piece.faces[:, order], uv=uv)


def _read_pieces(path: Path, notes: Notes, texture: Texture | None, part: str) -> tuple[list[SubMesh], bool]:
    """The pieces, and whether they are all of the file's triangles."""
    import trimesh

    from grouser.rovers.importing.materials import Material, MaterialReader

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    materials = MaterialReader(path, notes)
    materials.check_embedded()
    by_object: dict[str, Any] = {"split_objects": True, "group_material": False} if part else {}
    with warnings.catch_warnings(action="ignore"):  # Pillow's, of a huge picture
        if path.suffix.lower() == ".obj":
            text = io.BytesIO(decode(path.read_bytes()).encode())
            scene = trimesh.load_scene(text, "obj", resolver=materials, process=False, **by_object)
        else:
            scene = trimesh.load_scene(path, resolver=materials, process=False)
    by_material: dict[Material, list[SubMesh]] = {}
    is_whole = True
    for node in _nodes(scene, path, part, notes):
        pose, name = scene.graph[node]
        mesh = scene.geometry[name]
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces):
            if not np.isfinite(mesh.vertices).all():
                is_whole = False
                continue
            unit = trimesh.units.unit_conversion(str(mesh.units), "meters") if path.suffix.lower() == ".dae" else 1.0
            material, faces = materials.material(mesh, texture), np.asarray(mesh.faces)
            uv = np.asarray(mesh.visual.uv, np.float32)[faces] if material.texture else None  # type: ignore[union-attr]
            piece = SubMesh(np.asarray(mesh.vertices), faces, *material, uv)
            by_material.setdefault(material, []).append(transformed(piece, unit * pose[:3, :3], unit * pose[:3, 3]))
    return [_of_one_material(pieces) for pieces in by_material.values()], is_whole


def _nodes(scene: Any, path: Path, part: str, notes: Notes) -> list[str]:
    """The nodes of a trimesh scene that hold the object called `part`, or all of them."""
    nodes = sorted(scene.graph.nodes_geometry, key=str)
    if not part:
        return nodes
    names = {part}
    if path.suffix.lower() == ".dae":  # trimesh names a part by its geometry's id, and Gazebo by its node's name
        for element in ElementTree.parse(path).iter():
            if part in (element.get("name"), element.get("id")):
                names |= {element.get("id", part)} | {one.get("url", "")[1:] for one in element.iter()} - {""}
    called = re.compile(f"({'|'.join(map(re.escape, names))})(_[0-9]+)?")  # trimesh numbers an object's materials
    chosen = [node for node in nodes if called.fullmatch(str(node)) or called.fullmatch(scene.graph[node][1])]
    exact = [node for node in chosen if part in (node, scene.graph[node][1])]
    if not chosen:
        notes.add("Submeshes that are not found are taken as their whole meshes", f"{part} in {path.name}")
    return exact or chosen or nodes


def _of_one_material(pieces: list[SubMesh]) -> SubMesh:
    vertices, faces = _welded(joined(pieces))[:2]
    uv = np.concatenate([piece.uv for piece in pieces if piece.uv is not None]) if pieces[0].texture else None
    return pieces[0]._replace(vertices=vertices, faces=faces, uv=uv)


def _welded(piece: SubMesh) -> SubMesh:
    """Merge duplicate vertices, which STL repeats for every face, by sorting on one skewed coordinate."""
    x, y, z = piece.vertices.T
    _, first, index = np.unique(x + np.pi * y + np.e * z, return_index=True, return_inverse=True)
    return SubMesh(piece.vertices[first], index[piece.faces], piece.color)


def joined(pieces: list[SubMesh]) -> SubMesh:
    if len(pieces) == 1:
        return SubMesh(pieces[0].vertices, pieces[0].faces, None)
    starts = np.cumsum([0] + [len(piece.vertices) for piece in pieces[:-1]])
    faces = np.vstack([piece.faces + start for piece, start in zip(pieces, starts, strict=True)])
    return SubMesh(np.vstack([piece.vertices for piece in pieces]), faces, None)


def decimated(shape: Shape, most_faces: int) -> Shape:
    """A mesh with at most `most_faces`, made by merging the vertices in each cell of ever coarser grids."""
    vertices, faces = shape.vertices, shape.faces
    if vertices is None or faces is None:
        return shape
    cell, kept = np.ptp(vertices, axis=0).max() / np.sqrt(most_faces), np.arange(len(faces))
    while len(faces) > most_faces and cell > 0:
        place = np.round((vertices - vertices.min(axis=0)) / cell).astype(np.int64)
        _, cluster, counts = np.unique(place @ (1 << 40, 1 << 20, 1), return_inverse=True, return_counts=True)
        vertices = np.column_stack([np.bincount(cluster, along) for along in vertices.T]) / counts[:, None]
        faces = cluster[faces]
        whole = np.flatnonzero((faces != np.roll(faces, 1, axis=1)).all(axis=1))
        first = np.unique(np.sort(faces[whole], axis=1) @ (1 << 42, 1 << 21, 1), return_index=True)[1]
        faces, kept = faces[whole[np.sort(first)]], kept[whole[np.sort(first)]]
        cell *= 1.25
    return replace(shape, vertices=vertices, faces=faces, uv=None if shape.uv is None else shape.uv[kept])
