"""OBJ, STL, PLY and GLB files, as terrain or as objects to place."""

import io
import re
import struct
from pathlib import Path

import numpy as np
import trimesh

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.text import decode
from grouser.world.readers.companions import first_bytes, require_size
from grouser.world.readers.points import grid_from_points
from grouser.world.readers.stored import MESH_SUFFIXES, StoredGrid
from grouser.world.terrain.settings import TerrainSettings

MAX_BYTES = 256_000_000


def read_mesh_grid(path: Path, settings: TerrainSettings) -> StoredGrid:
    """glTF is in metres by its standard, but exporters disagree on its up axis, so that is found from the shape."""
    vertices, triangles = read_mesh(path)
    kind = path.suffix[1:].upper()
    unit = "m" if kind == "GLB" else None
    if not len(triangles):
        return grid_from_points(f"{kind} points", vertices, settings, unit)
    return grid_from_points(f"{kind} mesh", vertices, settings, unit, triangles=triangles)


def read_mesh(path: Path) -> tuple[Floats, Array]:
    """The vertices and triangles of all of a file's parts. A point cloud has no triangles."""
    kind = path.suffix.lower()
    if kind not in MESH_SUFFIXES:
        raise InputError(f"is not a mesh that Grouser reads; convert it to one of {', '.join(MESH_SUFFIXES)}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"is too large: the limit for a mesh is {MAX_BYTES / 1e6:g} MB; decimate or crop it")
    content = _whole_content(path, kind)
    try:
        # From memory, so that the materials and textures that the file names are not looked for.
        scene = trimesh.load_scene(io.BytesIO(content), kind[1:], process=False, skip_materials=True)
        parts = [(scene.graph[node][0], scene.geometry[scene.graph[node][1]]) for node in scene.graph.nodes_geometry]
        vertices, triangles = _joined(parts)
    except Exception as error:  # trimesh's parsers raise whatever they run into
        raise InputError(f"is damaged or cut short ({type(error).__name__}: {error}); export it again") from None
    if len(vertices) < 3 or (len(triangles) and not np.isfinite(vertices).all()):
        raise InputError("holds no surface, or has vertices that are not numbers; export it again")
    if kind == ".obj" and not len(triangles) and re.search(rb"^(vn|vt|usemtl|mtllib) ", content, re.M):
        raise InputError("has a mesh's vertices but no faces, so it is cut short; export or copy it again")
    return vertices, triangles


def _joined(parts: list[tuple[Floats, trimesh.Trimesh]]) -> tuple[Floats, Array]:
    vertices, triangles = [np.zeros((0, 3))], [np.zeros((0, 3), np.int64)]
    for X_WP, part in parts:
        triangles.append(np.reshape(getattr(part, "faces", triangles[0]), (-1, 3)) + sum(map(len, vertices)))
        vertices.append(trimesh.transform_points(part.vertices, X_WP))
    points, faces = np.concatenate(vertices), np.concatenate(triangles).astype(np.int64)
    if not len(faces):
        return points, faces
    used, renumbered = np.unique(faces, return_inverse=True)
    return points[used], renumbered.reshape(-1, 3)


def _whole_content(path: Path, kind: str) -> bytes:
    """The file's bytes, with text as UTF-8, checked for truncation, which trimesh would not always notice."""
    head = first_bytes(path)
    if kind == ".glb" and len(head) >= 12:
        require_size(path, struct.unpack_from("<I", head, 8)[0])
    if kind == ".stl" and not re.match(r"\s*solid[^\0]*facet", decode(head), re.I):
        require_size(path, 84 + 50 * int.from_bytes(head[80:84], "little"))
        return path.read_bytes()
    if kind == ".glb" or (kind == ".ply" and b"format binary" in head):
        return path.read_bytes()
    text = decode(path.read_bytes())
    header, _, body = text.partition("end_header") if kind == ".ply" else ("", "", "")
    promised = sum(map(int, re.findall(r"^element \w+ (\d+)", header, re.M)))
    unclosed = kind == ".stl" and "endsolid" not in text[-500:].lower()
    unfinished = kind == ".obj" and re.fullmatch(r"[vf]( +\S+){0,2}", text[-500:].strip().rpartition("\n")[2])
    if unclosed or unfinished or promised > body.rstrip().count("\n"):
        raise InputError("is cut short; export or copy it again")
    return text.encode()
