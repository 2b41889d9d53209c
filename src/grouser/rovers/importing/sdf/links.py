"""Reads a <link>: its shapes and its mass, in the frame of the outermost model or of the world."""

from dataclasses import dataclass

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.importing.raw_model import Body, Notes
from grouser.rovers.importing.sdf.elements import skip_defaults, value
from grouser.rovers.importing.sdf.frames import Frames
from grouser.rovers.importing.sdf.geometry import Geometry
from grouser.rovers.importing.unread import Node
from grouser.rovers.importing.values import INERTIA_KEYS, TRUE
from grouser.rovers.solids import combined, solid
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_DENSITY = 1000.0  # kg/m³, SDF's default


@dataclass(eq=False)
class Part:
    """A <visual> or a <collision>."""

    link: str
    element: Node
    pose: Floats
    shapes: list[Shape]
    lacks_mesh: bool

    @property
    def name(self) -> str:
        return f"{self.link}::{self.element.get('name') or self.element.tag}"

    @property
    def collides(self) -> bool:
        return self.element.tag == "collision"

    @property
    def kind(self) -> str:
        """The tag of its geometry, such as "box"."""
        geometries = (child for child in self.element.children if child.tag == "geometry")
        return next((solid.tag for geometry in geometries for solid in geometry.children), "")


def read_parts(link: str, frames: Frames, geometry: Geometry) -> list[Part]:
    (node, scope), parts = frames.entries[link], []
    frames.pose(link)
    skip_defaults(node, gravity=1, self_collide=0, kinematic=0, enable_wind=0, must_be_base_link=0)
    try:
        for element in node.findall("visual", "collision"):
            shapes = geometry.shapes(element, pose := frames.pose_of(element, scope, link), link)
            parts.append(Part(link, element, pose, shapes or [], shapes is None))
    except InputError as error:
        raise InputError(f"link {link!r}: {error}") from None
    return parts


def read_body(link: str, parts: list[Part], frames: Frames, notes: Notes) -> Body:
    """A link that has no <inertial> is given no mass."""
    (node, scope), origin = frames.entries[link], frames.pose(link)[:3, 3]
    body = Body(link, origin=origin, center=origin, shapes=[shape for part in parts for shape in part.shapes])
    body.lacks_meshes = any(part.lacks_mesh for part in parts)
    if (inertial := node.find("inertial")) is None:
        return body
    try:
        if inertial.get("auto").lower() in TRUE:
            _weigh_collisions(body, inertial, parts, notes)
            return body
        X_TI, moments = frames.pose_of(inertial, scope, link), inertial.find("inertia")
        inertia = np.reshape([value(moments, key, 0, lenient=True) for key in INERTIA_KEYS], (3, 3))
        body.mass, body.center = value(inertial, "mass", 1, lenient=True), X_TI[:3, 3]
    except InputError as error:
        raise InputError(f"link {link!r}: {error}") from None
    if np.isfinite(inertia).all():
        body.inertia = X_TI[:3, :3] @ inertia @ X_TI[:3, :3].T
    return body


def _weigh_collisions(body: Body, inertial: Node, parts: list[Part], notes: Notes) -> None:
    """<inertial auto="true">. A <mass> there scales the result."""
    masses = []
    for part in (part for part in parts if part.collides):
        density = value(part.element, "density", value(inertial, "density", _DENSITY))
        masses += [one for shape in part.shapes if (one := solid(shape, density)).mass > 0]
        if any(shape.kind == "mesh" for shape in part.shapes):
            notes.add("Automatic inertias take a mesh, cone or ellipsoid as the box that holds it", body.name)
    if masses:
        mass, body.center, inertia = combined(masses)
        body.mass = value(inertial, "mass", mass)
        body.inertia = inertia * body.mass / mass
