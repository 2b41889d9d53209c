"""Reads an object's shape and mass distribution from a mesh, URDF, xacro, MJCF or SDF file, as one rigid body."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import cast, get_args
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from grouser.rovers.description import Shape
from grouser.rovers.importing import MODEL_SUFFIXES
from grouser.rovers.importing.documents import read_document
from grouser.rovers.importing.masses import repair_link
from grouser.rovers.importing.meshes import MeshLoader, joined
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Body, Notes, RawModel, outlines
from grouser.rovers.importing.sdf.model import read_sdf
from grouser.rovers.importing.urdf import read_urdf
from grouser.rovers.solids import Mass, combined
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError, unknown_name
from grouser.world.readers.formats import MESH_SUFFIXES
from grouser.world.terrain.model_solids import pieces_of, surface_of, usable_shapes
from grouser.world.terrain.placing import ONLY_OBJECTS, describe_solid, read_solid, to_metres_z_up
from grouser.world.terrain.units import METRES, UpAxis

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
    shapes = [shape for body in bodies for shape in usable_shapes(body, model.notes)]
    if not shapes:
        causes = [line for line in model.notes.lines() if "left out" in line]
        raise InputError("\n".join(["has no shapes; give a link a box, cylinder, sphere or mesh", *causes]))
    colliding, visible = [shape for shape in shapes if shape.collides], [shape for shape in shapes if shape.visible]
    if not colliding:
        model.notes.add("It has no collision shapes, so it collides as it is drawn")
    span = float(np.linalg.norm(np.ptp(points := outlines(shapes), axis=0)))
    transform = to_metres_z_up(points, units, scale, up)
    pieces, misfit = pieces_of(colliding or shapes, transform)
    surfaces = [surface_of(shape, transform) for shape in visible or shapes]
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
        if root.tag == "sdf":  # Gazebo does not turn glTF meshes
            return read_sdf(root, path, {}, MeshLoader(finder, notes, "z"), notes)
        return read_urdf(root, meshes, notes)
    except RecursionError:
        raise InputError("is nested too deeply; give its links' poses in the model's frame") from None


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
