"""Reads an object's shape and mass distribution from a mesh, URDF, xacro, MJCF or SDF file, as one rigid body."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast, get_args
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from grouser.rovers.description import Shape
from grouser.rovers.importing import MODEL_SUFFIXES
from grouser.rovers.importing.documents import read_document
from grouser.rovers.importing.masses import repair_link
from grouser.rovers.importing.meshes import MeshLoader, SubMesh, decimated, joined
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Body, Notes, RawModel, outlines
from grouser.rovers.importing.sdf import read_sdf
from grouser.rovers.importing.urdf import read_urdf
from grouser.rovers.solids import Mass, combined, outline
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.spheres import sphere_directions
from grouser.world.readers.formats import MESH_SUFFIXES
from grouser.world.terrain.convex_decomposition import convex_pieces
from grouser.world.terrain.obstacles import MAX_VERTICES
from grouser.world.terrain.placing import ONLY_OBJECTS, describe_solid, read_solid, to_metres_z_up
from grouser.world.terrain.units import METRES, UpAxis

_MOST_FACES = 100_000  # of a model's collision meshes together; finer ones take a minute to decompose
_THINNEST = 0.002  # m, to which a flat box or cylinder is thickened
_ROVER_KEYS = re.compile(r" \(keys?: [^)]*\)")  # the readers' hints at keys that only a rover has


@dataclass(frozen=True, eq=False)
class ObjectModel:
    """In metres with z up, about the file's own origin."""

    pieces: tuple[Floats, ...]  # the points of each convex solid that it collides as, at most MAX_VERTICES
    mesh: tuple[Floats, Array]  # vertices and triangles to draw
    center_of_mass: Floats
    inertia_per_kg: Floats  # 3 x 3, about the centre of mass
    visuals: tuple[Shape, ...] = ()  # a mesh for each material


def read_object_model(
    path: Path, units: str | None, scale: float | None, up: str | None, notes: list[str]
) -> ObjectModel:
    """What is assumed, and what the file says that is not used, is added to `notes`."""
    try:
        for key, value, choices in (("units", units, METRES), ("up", up, get_args(UpAxis))):
            if value is not None and value not in choices:
                raise InputError(unknown_name(key, value, choices))
        if scale is not None and not 0 < scale < math.inf:
            raise InputError(f"scale must be above 0, not {scale}")
        if not path.is_file():
            raise InputError("is not a file; give a mesh, or a model's URDF, xacro, MJCF or SDF file")
        if path.suffix.lower() in (*MESH_SUFFIXES, *ONLY_OBJECTS):
            vertices, triangles, pieces, visuals = read_solid(path, units, scale, cast(UpAxis | None, up), notes)
            return ObjectModel(tuple(pieces), (vertices, triangles), *_per_kg(_uniform(pieces)), visuals)
        if path.suffix.lower() not in (*MODEL_SUFFIXES, ".xml"):
            suffixes = ", ".join((*MESH_SUFFIXES, *ONLY_OBJECTS, *MODEL_SUFFIXES, ".xml"))
            raise InputError(f"is not a mesh or a model that Grouser reads; convert it to one of {suffixes}")
        return _from_model(path, units, scale, cast(UpAxis, up or "z"), notes)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def _from_model(path: Path, units: str | None, scale: float | None, up: UpAxis, notes: list[str]) -> ObjectModel:
    model = _read_links(path)
    bodies = list(model.bodies.values())
    shapes = [shape for body in bodies for shape in _usable_shapes(body, model.notes)]
    if not shapes:
        causes = [line for line in model.notes.lines() if "left out" in line]
        raise InputError("\n".join(["has no shapes; give a link a box, cylinder, sphere or mesh", *causes]))
    colliding, visible = [shape for shape in shapes if shape.collides], [shape for shape in shapes if shape.visible]
    if not colliding:
        model.notes.add("It has no collision shapes, so it collides as it is drawn")
    span = float(np.linalg.norm(np.ptp(points := outlines(shapes), axis=0)))
    transform = to_metres_z_up(points, units, scale, up)
    pieces, misfit = _pieces(colliding or shapes, transform)
    surfaces = [_surface(shape, transform) for shape in visible or shapes]
    vertices, triangles = joined(surfaces)[:2]
    mass = _stated_mass(bodies, span, transform, model.notes) or _uniform(pieces)

    if joints := [name for name, body in model.jointed.items() if body.joint.kind != "fixed"]:
        model.notes.add("Joints are frozen in the pose that the file draws", *joints)
    if model.cameras:
        model.notes.add("Cameras are left out", *model.cameras)
    notes.append(describe_solid(path, vertices, up, len(pieces), misfit))
    notes += [f"{path.name}: {_ROVER_KEYS.sub('', line)}." for line in model.notes.lines()]
    return ObjectModel(
        tuple(pieces), (vertices, triangles), *_per_kg(mass), tuple(one.as_shape(Shape("mesh")) for one in surfaces)
    )


def _usable_shapes(body: Body, notes: Notes) -> list[Shape]:
    """Where a link has lost its visual or its collision mesh, its other shapes serve for both."""
    shapes = [shape for shape in body.shapes if shape.kind == "mesh" or max(shape.size) > 0]
    has_both = any(shape.visible for shape in shapes) and any(shape.collides for shape in shapes)
    if not shapes or has_both or not body.lacks_meshes:
        return shapes
    notes.add("Links that lack a mesh are drawn and collide as their remaining shapes", body.name)
    return [replace(shape, visible=True, collides=True) for shape in shapes]


def _read_links(path: Path) -> RawModel:
    notes = Notes()
    finder = FileResolver(path, {}, notes)
    root, meshes = read_document(path, {}, finder, notes), MeshLoader(finder, notes, None)
    if root.tag == "mujoco":
        from grouser.rovers.importing.mjcf import read_mjcf

        for world in root.findall("worldbody"):  # the reader takes the world's own geoms for scenery
            if geoms := [geom for geom in world.findall("geom") if geom.get("type") != "plane"]:
                world[:] = [*(child for child in world if child not in geoms), body := Element("body")]
                body.extend(geoms)
        return read_mjcf(root, path.resolve().parent, finder, meshes, notes)
    if root.tag not in ("robot", "sdf"):
        raise InputError(f"begins with <{root.tag}>, which is not read; give a URDF (<robot>), <mujoco> or <sdf>")
    try:
        return (read_urdf if root.tag == "robot" else read_sdf)(root, meshes, notes)
    except RecursionError:
        raise InputError("is nested too deeply; give its links' poses in the model's frame") from None


def _pieces(shapes: list[Shape], transform: Floats) -> tuple[list[Floats], float]:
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
        surfaces = [_surface(decimated(shape, max(round(share * count), 2000)), transform) for shape, count in meshes]
        parts, worst = convex_pieces(*joined(surfaces)[:2])
        pieces, misfit = pieces + parts, max(misfit, worst)
    return pieces, misfit


def _surface(shape: Shape, transform: Floats) -> SubMesh:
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


def _stated_mass(bodies: list[Body], span: float, transform: Floats, notes: Notes) -> Mass | None:
    """The links' inertials together, with those that cannot be true repaired as a rover's are."""
    for body in bodies:
        repair_link(body, span, notes)
    if not (masses := [Mass(body.mass, body.center, body.inertia) for body in bodies if body.mass]):
        return None
    mass, center, inertia = combined(masses)
    notes.add(f"Its mass of {mass:.4g} kg is not used, only how it is distributed; the object's key `mass` sets it")
    return Mass(mass, transform @ center, transform @ inertia @ transform.T)


def _uniform(pieces: list[Floats]) -> Mass:
    """The pieces at one density. Where they overlap, each counts."""
    hulls = [trimesh.convex.convex_hull(points) for points in pieces]
    return combined([Mass(hull.volume, hull.center_mass, hull.moment_inertia) for hull in hulls])


def _per_kg(mass: Mass) -> tuple[Floats, Floats]:
    return mass.center, mass.inertia / mass.mass
