"""Meshes as the page unpacks them."""

import base64
from typing import Any

import numpy as np

from grouser.render.meshes import shape_mesh
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats

MAX_FACES = 20_000  # of one object


def rover_meshes(rover: RoverDescription) -> list[dict[str, Any]]:
    """Each link, with its joint and one mesh in its own frame."""
    links = rover.links
    shown = sum(shape.visible for link in links for shape in link.shapes)
    meshes = []
    for link in links:
        parts = []
        for shape in (shape for shape in link.shapes if shape.visible):
            vertices, faces, _ = shape_mesh(shape, max(3 * MAX_FACES // shown, 1000))
            points = vertices[:, :3] @ shape.rotation.T + np.subtract(shape.position, link.origin)
            parts.append((points, faces, shape.color))
        joint = link.joint and {"name": link.joint.name, "axis": link.joint.axis, "kind": link.joint.kind}
        place = {"name": link.name, "parent": link.parent, "origin": link.origin, "joint": joint}
        meshes.append(place | {"mesh": merged_mesh(parts)})
    return meshes


def merged_mesh(parts: list[tuple[Floats, Array, Any]]) -> dict[str, str]:
    """Merge (points, faces, colour) meshes into one, with its arrays in base64."""
    starts = np.cumsum([0] + [len(points) for points, _, _ in parts])
    nothing = [np.zeros((0, 3))]
    vertices = np.vstack(nothing + [points for points, _, _ in parts])
    faces = np.vstack(nothing + [part[1] + start for part, start in zip(parts, starts, strict=False)])
    colors = np.vstack(nothing + [np.broadcast_to(color, points.shape) for points, _, color in parts])
    return {"points": packed(vertices, "<f4"), "faces": packed(faces, "<u4"), "colors": packed(colors, "<f4")}


def packed(array: Array, kind: str) -> str:
    return base64.b64encode(array.astype(kind).tobytes()).decode()
