"""The shapes of a <visual> or a <collision>. A size that is left out has the default of SDF's specification."""

import functools
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.rovers.description import Shape, Vec3
from grouser.rovers.importing.materials import Material
from grouser.rovers.importing.meshes import MeshLoader, SubMesh, joined, transformed
from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.sdf import primitives
from grouser.rovers.importing.sdf.elements import skip_defaults, switch, text, value, values
from grouser.rovers.importing.sdf.looks import Looks
from grouser.rovers.importing.unread import Node
from grouser.rovers.solids import vec3
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.pictures import Texture

_SOLIDS = ("box", "cylinder", "capsule", "sphere", "ellipsoid", "cone", "plane", "mesh")


class Geometry:
    """Shapes of the same mesh at the same scale share their arrays."""

    def __init__(self, meshes: MeshLoader, notes: Notes) -> None:
        self._meshes, self._notes, self._looks = meshes, notes, Looks(notes)
        self._parts = functools.cache(self._read_mesh)

    def shapes(self, element: Node, X_TS: Floats, link: str) -> list[Shape] | None:
        """None if it names a mesh that cannot be read."""
        element.get("name")  # only a label
        element.skip_children("meta")
        skip_defaults(element, laser_retro=0, max_contacts=10, cast_shadows=1, transparency=0)
        drawn, geometry = element.tag == "visual", element.find("geometry")
        if geometry is None or (drawn and _is_invisible(element)):
            element.skip()
            return []
        geometry.skip_children("empty")
        solid = next((child for child in geometry.children if child.tag in _SOLIDS), None)
        if solid is None:
            return []
        solid.is_read, material = True, self._looks.of(element) if drawn else Material()
        look = Shape("box", (0, 0, 0), vec3(X_TS[:3, 3]), X_TS[:3, :3], visible=drawn, collides=not drawn)
        look = replace(look, color=material.color or look.color)
        if solid.tag == "mesh":
            parts = self._mesh(solid, material, drawn)
            return [part.as_shape(look) for part in parts] or None
        shape, mesh = self._primitive(solid, look, link)
        if not np.ptp(mesh.vertices, axis=0).any():
            self._notes.add("Shapes with no size are left out", link)
            return []
        if material.texture:
            return [mesh._replace(texture=material.texture).as_shape(look)]
        return [shape or mesh._replace(uv=None).as_shape(look)]

    def _primitive(self, solid: Node, look: Shape, link: str) -> tuple[Shape | None, SubMesh]:
        """The solid as one of Grouser's own, if it is one, and as a mesh."""
        if solid.tag == "box":
            size = abs(values(solid, "size", (1, 1, 1)))
            return replace(look, size=vec3(size)), primitives.cuboid(size)
        if solid.tag == "plane":
            if not (normal := values(solid, "normal", (0, 0, 1))).any():
                raise InputError("the <normal> of a <plane> is all zeros; a level one has 0 0 1")
            turn = Rotation.align_vectors([normal], [(0, 0, 1)])[0].as_matrix()
            return None, transformed(primitives.rectangle(abs(values(solid, "size", (1, 1)))), turn)
        if solid.tag == "ellipsoid":
            return None, primitives.ellipsoid(abs(values(solid, "radii", (1, 1, 1))))
        radius = abs(value(solid, "radius", 0.5 if solid.tag in ("capsule", "cone") else 1))
        if solid.tag == "sphere":
            return replace(look, kind="sphere", size=(radius, 0, 0)), primitives.ellipsoid(np.full(3, radius))
        length = abs(value(solid, "length", 1))
        if solid.tag == "cone":
            return None, primitives.frustum(radius, 0, length)
        if solid.tag == "capsule":
            length += 2 * radius
            self._notes.add("Each capsule is taken as the cylinder that holds it", link)
        return replace(look, kind="cylinder", size=(radius, length, 0)), primitives.frustum(radius, radius, length)

    def _mesh(self, mesh: Node, material: Material, drawn: bool) -> list[SubMesh]:
        """The visual's material replaces the mesh's own, but a plain colour does not hide a texture."""
        if not (uri := text(mesh, "uri")):
            raise InputError("a <mesh> has no <uri>; add the name of its file")
        submesh, scale = mesh.find("submesh"), vec3(values(mesh, "scale", (1, 1, 1)))
        part = text(submesh, "name").replace("__default__", "")
        parts = self._parts(uri, scale, material.texture, part, switch(submesh, "center") and bool(part), drawn)
        return [one._replace(color=material.color) if material.color and not one.texture else one for one in parts]

    def _read_mesh(
        self, uri: str, scale: Vec3, texture: Texture | None, part: str, is_centered: bool, drawn: bool
    ) -> list[SubMesh]:
        parts = self._meshes.pieces(uri, scale, texture, part)
        if parts and is_centered:
            points = joined(parts).vertices
            parts = [transformed(one, np.eye(3), -(points.min(axis=0) + points.max(axis=0)) / 2) for one in parts]
        return parts if drawn or not parts else [joined(parts)]


def _is_invisible(visual: Node) -> bool:
    """Any other transparency is left unread, and so is named."""
    given = next((child for child in visual.children if child.tag == "transparency"), None)
    if given is None or given.is_read:
        return False
    given.is_read = value(visual, "transparency", 0) >= 1
    return given.is_read
