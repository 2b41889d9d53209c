"""Reads an MJCF file into a sketch. MuJoCo's own compiler applies its defaults, frames and units."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from grouser.rovers.description import Coupling, Shape
from grouser.rovers.importing.actuators import add_actuators, name_other_actuators
from grouser.rovers.importing.meshes import Meshes, albedo, joined
from grouser.rovers.importing.mjcf_files import ModelFiles
from grouser.rovers.importing.packages import Finder
from grouser.rovers.importing.sketch import MAX_LINKS, Body, Frame, Notes, Pivot, Sketch, unique
from grouser.rovers.importing.viewpoints import add_camera
from grouser.rovers.solids import vec3
from grouser.support.errors import InputError
from grouser.support.mujoco_library import mujoco

_NO_MASS = 1e-9  # kg, and kg m²: given to a body that has none, so that MuJoCo accepts it
_GEOM, _JOINT = mujoco.mjtGeom, mujoco.mjtJoint
_KINDS: dict[int, Any] = {int(_JOINT.mjJNT_HINGE): "hinge", int(_JOINT.mjJNT_SLIDE): "slide"}


def read_mjcf(root: Element, folder: Path, finder: Finder, meshes: Meshes, notes: Notes) -> Sketch:
    """`folder` holds the file that `root` is from."""
    files = ModelFiles(finder, notes)
    try:
        text = files.text(root, folder)
    except RecursionError:
        raise InputError("is nested too deeply; look for a file that includes itself") from None
    try:
        with _quietly():
            spec = mujoco.MjSpec.from_string(text, include=files.attached or None)
            _name_the_unnamed(spec)
            lacking = _supply_meshes(spec, meshes, notes)
            _admit_bad_inertias(spec)
            model = spec.compile()
    except ValueError as error:
        raise InputError(f"is not valid MJCF: {' '.join(str(error).split())[:300]}") from None
    if model.nbody > MAX_LINKS:
        raise InputError(f"has over {MAX_LINKS} bodies, the limit; merge the parts that do not move")
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_camlight(model, data)
    sketch = Sketch(root.get("model") or "rover", {}, notes)
    for index in range(1, model.nbody):
        _add_body(sketch, model, data, index, lacking)
    if not sketch.bodies:
        raise InputError("has no bodies; give the file that holds the rover's <worldbody>")
    _add_couplings(sketch, model)
    _add_cameras(sketch, model, data)
    _name_what_is_left_out(model, notes)
    return sketch


@contextmanager
def _quietly() -> Iterator[None]:
    """MuJoCo warns of what is repaired or named later, on the console and in a file in the working directory."""
    usual, quiet = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
    quiet.logto_console = quiet.logto_file = False
    quiet.set()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        usual.set()


def _name_the_unnamed(spec: mujoco.MjSpec) -> None:
    """Each gets the number that MuJoCo gives it, in the order of the tree."""
    bodies, waiting = [], [spec.worldbody]
    while waiting:
        bodies.append(waiting.pop())
        waiting += reversed(bodies[-1].bodies)
    for kind, elements in (("body", bodies), ("joint", [joint for body in bodies for joint in body.joints])):
        names = {element.name for element in elements}
        for index, element in enumerate(elements):
            if not element.name:
                element.name = unique(f"{kind}_{index}", names)


def _supply_meshes(spec: mujoco.MjSpec, meshes: Meshes, notes: Notes) -> set[str]:
    """Hand MuJoCo each mesh as numbers. Returns the bodies that lose a geom, because its mesh cannot be read."""
    lacking = set()
    for mesh in list(spec.meshes):
        if not mesh.file:
            continue
        if pieces := meshes.pieces(mesh.file):
            vertices, faces, _ = joined(pieces)
            mesh.file, mesh.content_type = "", ""
            mesh.uservert, mesh.userface = vertices.ravel(), faces.ravel()
            continue
        for geom in [geom for geom in spec.geoms if geom.meshname == mesh.name]:
            lacking.add(geom.parent.name)
            if geom.mass != 0 and geom.density and not geom.parent.explicitinertial:
                notes.add("Geoms whose mesh is left out add no mass (key: mass)", geom.parent.name)
            spec.delete(geom)
        spec.delete(mesh)
    return lacking


def _admit_bad_inertias(spec: mujoco.MjSpec) -> None:
    """Make them tiny instead, so that they are repaired and reported as a URDF's are."""
    spec.compiler.boundmass = max(spec.compiler.boundmass, _NO_MASS)
    spec.compiler.boundinertia = max(spec.compiler.boundinertia, _NO_MASS**1.5)
    spec.compiler.fusestatic = False
    for body in spec.bodies:
        moments = np.sort(body.inertia)
        if np.isfinite(body.fullinertia).all():
            moments = np.linalg.eigvalsh(body.fullinertia[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]])
        if body.explicitinertial and (moments[0] <= 0 or moments[0] + moments[1] < moments[2]):
            body.fullinertia[0], body.inertia = math.nan, np.zeros(3)


def _add_body(sketch: Sketch, model: mujoco.MjModel, data: mujoco.MjData, index: int, lacking: set[str]) -> None:
    """A body with several joints becomes a chain, of which only the last link has mass."""
    name, above = model.body(index).name, model.body_parentid[index]
    parent = model.body(above).name if above else None
    joints = np.flatnonzero(model.jnt_bodyid == index).tolist() if above else []
    weld = f"{name}_weld"
    while mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_JOINT, weld) >= 0:
        weld += "_"
    body = Body(name, parent, Pivot(weld), data.xpos[index].copy())
    for joint in joints:
        pivot = _pivot(model, data, joint, sketch.notes)
        link = name if joint == joints[-1] else f"{name}_on_{pivot.name}"
        body = Body(link, parent, pivot, data.xanchor[joint].copy(), center=data.xipos[index].copy())
        sketch.bodies[link], parent = body, link
    sketch.bodies[name] = body
    axes = data.ximat[index].reshape(3, 3)
    body.mass = float(model.body_mass[index]) if model.body_mass[index] > _NO_MASS else 0.0
    body.center, body.inertia = data.xipos[index].copy(), axes @ np.diag(model.body_inertia[index]) @ axes.T
    geoms = np.flatnonzero((model.geom_bodyid == index) & (model.geom_type != _GEOM.mjGEOM_PLANE))
    body.shapes, body.lacks_meshes = [_shape(model, data, geom) for geom in geoms.tolist()], name in lacking


def _pivot(model: mujoco.MjModel, data: mujoco.MjData, joint: int, notes: Notes) -> Pivot:
    """The joint, measured from the pose in the file."""
    pivot = Pivot(model.joint(joint).name, _KINDS.get(int(model.jnt_type[joint]), "free"), data.xaxis[joint].copy())
    if pivot.kind == "free":
        return pivot
    dof, coordinate = model.jnt_dofadr[joint], model.jnt_qposadr[joint]
    pivot.reference = float(model.qpos0[coordinate])
    if model.jnt_limited[joint]:
        lower, upper = (model.jnt_range[joint] - pivot.reference).tolist()
        pivot.limits = (lower, upper)
    pivot.stiffness, pivot.damping = float(model.jnt_stiffness[joint]), float(model.dof_damping[dof])
    pivot.friction, pivot.armature = float(model.dof_frictionloss[dof]), float(model.dof_armature[dof])
    if pivot.stiffness:
        pivot.spring_reference = float(model.qpos_spring[coordinate]) - pivot.reference
    add_actuators(pivot, model, joint, notes)
    for key in ("stiffness", "damping", "friction", "armature"):
        if getattr(pivot, key) < 0:
            setattr(pivot, key, 0.0)
            notes.add(f"A negative {key} is left out", pivot.name)
    return pivot


def _shape(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> Shape:
    kind, size, material = _GEOM(int(model.geom_type[geom])), model.geom_size[geom], model.geom_matid[geom]
    rgba = model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom]
    shape = Shape(
        "box",
        vec3(2 * size),
        vec3(data.geom_xpos[geom]),
        data.geom_xmat[geom].reshape(3, 3).copy(),
        color=albedo(rgba),
        visible=bool(model.geom_group[geom] < 3 and rgba[3] > 0),  # what MuJoCo's viewer shows
        collides=bool(model.geom_contype[geom] or model.geom_conaffinity[geom]),
    )
    if kind == _GEOM.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]].astype(np.int64)
        return replace(shape, kind="mesh", size=(0, 0, 0), vertices=vertices, faces=faces)
    if kind == _GEOM.mjGEOM_ELLIPSOID:
        from trimesh.creation import icosphere

        ball = icosphere(2)
        return replace(shape, kind="mesh", size=(0, 0, 0), vertices=ball.vertices * size, faces=np.array(ball.faces))
    if kind in (_GEOM.mjGEOM_CYLINDER, _GEOM.mjGEOM_CAPSULE):
        caps = size[0] if kind == _GEOM.mjGEOM_CAPSULE else 0
        return replace(shape, kind="cylinder", size=vec3((size[0], 2 * (size[1] + caps), 0)))
    return replace(shape, kind="sphere", size=vec3((size[0], 0, 0))) if kind == _GEOM.mjGEOM_SPHERE else shape


def _add_couplings(sketch: Sketch, model: mujoco.MjModel) -> None:
    for index in np.flatnonzero(model.eq_active0):
        kind, first, second = model.eq_type[index], model.eq_obj1id[index], model.eq_obj2id[index]
        name = model.equality(index).name or f"equality {index}"
        offset, ratio, *curve = model.eq_data[index, :5].tolist()
        if kind == mujoco.mjtEq.mjEQ_TENDON and second < 0 and model.tendon_num[first] == 2:
            wraps = model.tendon_adr[first] + np.arange(2)
            if (model.wrap_type[wraps] == mujoco.mjtWrap.mjWRAP_JOINT).all() and model.wrap_prm[wraps].all():
                (first, second), (weight, other) = model.wrap_objid[wraps], model.wrap_prm[wraps].tolist()
                kind, offset, ratio, curve = mujoco.mjtEq.mjEQ_JOINT, offset / weight, -other / weight, []
        if kind != mujoco.mjtEq.mjEQ_JOINT or second < 0:
            sketch.notes.add("Equalities other than a ratio between two joints are left out", name)
            continue
        follower, leader = model.joint(first).name, model.joint(second).name
        if any(curve):
            sketch.notes.add("Equalities keep only the constant and linear terms of their polycoef", follower)
        if follower in sketch.couplings and ratio:  # an equality holds both ways, and a joint follows only one other
            follower, leader, ratio, offset = leader, follower, 1 / ratio, -offset / ratio
        if follower in sketch.couplings:
            sketch.notes.add("Equalities between joints that both follow others are left out", name)
        else:
            sketch.couplings[follower] = Coupling(follower, leader, ratio, offset)


def _add_cameras(sketch: Sketch, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """A MuJoCo camera looks along its -z with y up. It states its vertical field of view, or else its sensor's size."""
    for index in range(model.ncam):
        name, body = model.camera(index).name or f"camera_{index}", model.cam_bodyid[index]
        is_pinhole = model.cam_projection[index] == mujoco.mjtProjection.mjPROJ_PERSPECTIVE
        if not (body and model.cam_mode[index] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED):
            sketch.notes.add("Cameras that are not fixed to a body are left out", name)
            continue
        if not is_pinhole:
            sketch.notes.add("Orthographic and fisheye cameras are taken as pinhole cameras", name)
        width, height = model.cam_resolution[index].tolist()
        if min(width, height) <= 1:
            width, height = 640, 480
            sketch.notes.add("Cameras with no resolution get 640 x 480 (keys: cameras.NAME.width, height)", name)
        half_width = math.tan(math.radians(model.cam_fovy[index]) / 2) * width / height
        if model.cam_sensorsize[index].all() and model.cam_intrinsic[index, 0]:
            by_sensor = float(model.cam_sensorsize[index, 0] / model.cam_intrinsic[index, 0]) / 2
            if not math.isclose(by_sensor, half_width, rel_tol=1e-3):
                half_width = by_sensor
                sketch.notes.add("Cameras get square pixels, with their horizontal focal length", name)
        _, up, back = data.cam_xmat[index].reshape(3, 3).T.copy()
        frame = Frame(model.body(body).name, data.cam_xpos[index].copy(), -back, up)
        fov_deg = math.degrees(2 * math.atan(half_width))
        add_camera(sketch, name, frame, width=width, height=height, fov_deg=fov_deg, color=True)


def _name_what_is_left_out(model: mujoco.MjModel, notes: Notes) -> None:
    """What only the compiled model shows, since defaults and frames have their say in it."""
    name_other_actuators(model, notes)
    for joint in range(model.njnt):
        name, dof = model.joint(joint).name, model.jnt_dofadr[joint]
        drags = model.dof_damping[dof], model.dof_frictionloss[dof], model.dof_armature[dof], model.jnt_stiffness[joint]
        is_free = model.jnt_type[joint] == _JOINT.mjJNT_FREE and not any(drags)
        if not model.body_parentid[model.jnt_bodyid[joint]] and not is_free:
            notes.add("Joints to the world are dropped with their figures, and the rover is free to move", name)
        actuators = model.actuator_trnid[:, 0] == joint
        curves = model.jnt_stiffnesspoly[joint], model.dof_dampingpoly[dof], model.actuator_dampingpoly[actuators]
        if any(curve.any() for curve in curves):
            notes.add("Stiffness and damping keep only their linear terms", name)
    for geom in range(model.ngeom):
        kind, body = model.geom_type[geom], model.geom_bodyid[geom]
        if not body and kind != _GEOM.mjGEOM_PLANE:
            notes.add("Geoms of the world are scenery, and are left out", model.geom(geom).name or f"geom {geom}")
        elif body and kind == _GEOM.mjGEOM_PLANE:
            notes.add("Planes on bodies are left out", model.body(body).name)
        elif kind == _GEOM.mjGEOM_CAPSULE:
            notes.add("Each capsule is taken as the cylinder that holds it", model.body(body).name)
