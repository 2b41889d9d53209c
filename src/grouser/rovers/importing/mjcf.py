"""Reads an MJCF file into a `RawModel`. MuJoCo's own compiler applies its defaults, frames and units."""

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
from grouser.rovers.importing.actuators import add_actuators, report_other_actuators
from grouser.rovers.importing.camera_mounts import add_camera
from grouser.rovers.importing.meshes import MeshLoader, albedo, joined
from grouser.rovers.importing.mjcf_files import ModelFiles
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import MAX_LINKS, Body, NamedFrame, Notes, RawJoint, RawModel, unique
from grouser.rovers.solids import vec3
from grouser.support.errors import InputError
from grouser.support.mujoco_library import mujoco

_NO_MASS = 1e-9  # kg, and kg m²: given to a body that has none, so that MuJoCo accepts it
_GEOM, _JOINT = mujoco.mjtGeom, mujoco.mjtJoint
_KINDS: dict[int, Any] = {int(_JOINT.mjJNT_HINGE): "hinge", int(_JOINT.mjJNT_SLIDE): "slide"}


def read_mjcf(
    root: Element, folder: Path, resolver: FileResolver, meshes: MeshLoader, notes: Notes, is_arm: bool = False
) -> RawModel:
    """`folder` holds the file that `root` is from. An arm keeps its joints to the world, which becomes its base."""
    files = ModelFiles(resolver, notes)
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
    raw = RawModel(root.get("model") or "rover", {}, notes)
    for index in range(1, model.nbody):
        _add_body(raw, model, data, index, lacking, is_arm)
    if not raw.bodies:
        raise InputError("has no bodies; give the file that holds the rover's <worldbody>")
    _add_couplings(raw, model)
    _add_cameras(raw, model, data)
    _report_unsupported(model, notes, is_arm)
    return raw


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence MuJoCo's warnings, on the console and in its log file. The import reports those problems itself."""
    usual, quiet = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
    quiet.logto_console = quiet.logto_file = False
    quiet.set()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        usual.set()


def _name_the_unnamed(spec: mujoco.MjSpec) -> None:
    """Name each unnamed body and joint by its MuJoCo index, which follows the order of the tree."""
    bodies, waiting = [], [spec.worldbody]
    while waiting:
        bodies.append(waiting.pop())
        waiting += reversed(bodies[-1].bodies)
    for kind, elements in (("body", bodies), ("joint", [joint for body in bodies for joint in body.joints])):
        names = {element.name for element in elements}
        for index, element in enumerate(elements):
            if not element.name:
                element.name = unique(f"{kind}_{index}", names)


def _supply_meshes(spec: mujoco.MjSpec, meshes: MeshLoader, notes: Notes) -> set[str]:
    """Hand MuJoCo each mesh as numbers. Returns the bodies that lose a geom, because its mesh cannot be read."""
    lacking = set()
    for mesh in list(spec.meshes):
        if not mesh.file:
            continue
        if pieces := meshes.pieces(mesh.file):
            vertices, faces = joined(pieces)[:2]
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
    """Make invalid inertias tiny so that MuJoCo compiles. They are then repaired and reported as a URDF's are."""
    spec.compiler.boundmass = max(spec.compiler.boundmass, _NO_MASS)
    spec.compiler.boundinertia = max(spec.compiler.boundinertia, _NO_MASS**1.5)
    spec.compiler.fusestatic = False
    for body in spec.bodies:
        moments = np.sort(body.inertia)
        if np.isfinite(body.fullinertia).all():
            moments = np.linalg.eigvalsh(body.fullinertia[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]])
        if body.explicitinertial and (moments[0] <= 0 or moments[0] + moments[1] < moments[2]):
            body.fullinertia[0], body.inertia = math.nan, np.zeros(3)


def _add_body(
    raw: RawModel, model: mujoco.MjModel, data: mujoco.MjData, index: int, lacking: set[str], is_arm: bool
) -> None:
    """A body with several joints becomes a chain, of which only the last link has mass."""
    name, above = model.body(index).name, model.body_parentid[index]
    parent = model.body(above).name if above else None
    joints = np.flatnonzero(model.jnt_bodyid == index).tolist() if above or is_arm else []
    if joints and not above:
        parent = raw.bodies.setdefault(model.body(0).name, Body(model.body(0).name)).name
    weld = f"{name}_weld"
    while mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_JOINT, weld) >= 0:
        weld += "_"
    body = Body(name, parent, RawJoint(weld), data.xpos[index].copy())
    for joint in joints:
        raw_joint = _joint(model, data, joint, raw.notes)
        link = name if joint == joints[-1] else f"{name}_on_{raw_joint.name}"
        body = Body(link, parent, raw_joint, data.xanchor[joint].copy(), center=data.xipos[index].copy())
        raw.bodies[link], parent = body, link
    raw.bodies[name], raw.link_poses[name] = body, (data.xmat[index].reshape(3, 3).copy(), data.xpos[index].copy())
    axes = data.ximat[index].reshape(3, 3)
    body.mass = float(model.body_mass[index]) if model.body_mass[index] > _NO_MASS else 0.0
    body.center, body.inertia = data.xipos[index].copy(), axes @ np.diag(model.body_inertia[index]) @ axes.T
    geoms = np.flatnonzero((model.geom_bodyid == index) & (model.geom_type != _GEOM.mjGEOM_PLANE))
    body.shapes, body.lacks_meshes = [_shape(model, data, geom) for geom in geoms.tolist()], name in lacking


def _joint(model: mujoco.MjModel, data: mujoco.MjData, joint: int, notes: Notes) -> RawJoint:
    """The joint, measured from the pose in the file."""
    kind = _KINDS.get(int(model.jnt_type[joint]), "free")
    raw_joint = RawJoint(model.joint(joint).name, kind, data.xaxis[joint].copy())
    if raw_joint.kind == "free":
        return raw_joint
    dof, coordinate = model.jnt_dofadr[joint], model.jnt_qposadr[joint]
    raw_joint.reference = float(model.qpos0[coordinate])
    if model.jnt_limited[joint]:
        lower, upper = (model.jnt_range[joint] - raw_joint.reference).tolist()
        raw_joint.limits = (lower, upper)
    raw_joint.stiffness, raw_joint.damping = float(model.jnt_stiffness[joint]), float(model.dof_damping[dof])
    raw_joint.friction, raw_joint.armature = float(model.dof_frictionloss[dof]), float(model.dof_armature[dof])
    if raw_joint.stiffness:
        raw_joint.spring_reference = float(model.qpos_spring[coordinate]) - raw_joint.reference
    add_actuators(raw_joint, model, joint, notes)
    for key in ("stiffness", "damping", "friction", "armature"):
        if getattr(raw_joint, key) < 0:
            setattr(raw_joint, key, 0.0)
            notes.add(f"A negative {key} is left out", raw_joint.name)
    return raw_joint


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


def _add_couplings(raw: RawModel, model: mujoco.MjModel) -> None:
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
            raw.notes.add("Equalities other than a ratio between two joints are left out", name)
            continue
        follower, leader = model.joint(first).name, model.joint(second).name
        if any(curve):
            raw.notes.add("Equalities keep only the constant and linear terms of their polycoef", follower)
        if follower in raw.couplings and ratio:  # an equality holds both ways, and a joint follows only one other
            follower, leader, ratio, offset = leader, follower, 1 / ratio, -offset / ratio
        if follower in raw.couplings:
            raw.notes.add("Equalities between joints that both follow others are left out", name)
        else:
            raw.couplings[follower] = Coupling(follower, leader, ratio, offset)


def _add_cameras(raw: RawModel, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """A MuJoCo camera looks along its -z with y up. It states its vertical field of view, or else its sensor's size."""
    for index in range(model.ncam):
        name, body = model.camera(index).name or f"camera_{index}", model.cam_bodyid[index]
        is_pinhole = model.cam_projection[index] == mujoco.mjtProjection.mjPROJ_PERSPECTIVE
        if not (body and model.cam_mode[index] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED):
            raw.notes.add("Cameras that are not fixed to a body are left out", name)
            continue
        if not is_pinhole:
            raw.notes.add("Orthographic and fisheye cameras are taken as pinhole cameras", name)
        width, height = model.cam_resolution[index].tolist()
        if min(width, height) <= 1:
            width, height = 640, 480
            raw.notes.add("Cameras with no resolution get 640 x 480 (keys: cameras.NAME.width, height)", name)
        half_width = math.tan(math.radians(model.cam_fovy[index]) / 2) * width / height
        if model.cam_sensorsize[index].all() and model.cam_intrinsic[index, 0]:
            by_sensor = float(model.cam_sensorsize[index, 0] / model.cam_intrinsic[index, 0]) / 2
            if not math.isclose(by_sensor, half_width, rel_tol=1e-3):
                half_width = by_sensor
                raw.notes.add("Cameras get square pixels, with their horizontal focal length", name)
        _, up, back = data.cam_xmat[index].reshape(3, 3).T.copy()
        frame = NamedFrame(model.body(body).name, data.cam_xpos[index].copy(), -back, up)
        fov_deg = math.degrees(2 * math.atan(half_width))
        add_camera(raw, name, frame, width=width, height=height, fov_deg=fov_deg, color=True)


def _report_unsupported(model: mujoco.MjModel, notes: Notes, is_arm: bool) -> None:
    """Note the unsupported features that show only in the compiled model, once defaults and frames are applied."""
    report_other_actuators(model, notes)
    for joint in range(model.njnt):
        name, dof = model.joint(joint).name, model.jnt_dofadr[joint]
        drags = model.dof_damping[dof], model.dof_frictionloss[dof], model.dof_armature[dof], model.jnt_stiffness[joint]
        is_free = model.jnt_type[joint] == _JOINT.mjJNT_FREE and not any(drags)
        if not model.body_parentid[model.jnt_bodyid[joint]] and not (is_free or is_arm):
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
