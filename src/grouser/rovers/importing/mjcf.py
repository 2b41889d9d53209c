"""Reads an MJCF file into a sketch. MuJoCo's own compiler applies its defaults, frames and units."""

import math
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import mujoco
import numpy as np

from grouser.rovers.description import Coupling, Shape
from grouser.rovers.importing.documents import as_tree, parse_xml
from grouser.rovers.importing.gazebo import add_camera
from grouser.rovers.importing.meshes import Meshes, albedo, joined
from grouser.rovers.importing.packages import Finder
from grouser.rovers.importing.sketch import MAX_LINKS, Body, Frame, Notes, Pivot, Sketch
from grouser.rovers.solids import vec3
from grouser.support.errors import InputError

_NO_MASS = 1e-9  # kg, and kg m²: given to a body that has none, so that MuJoCo accepts it
_MOST_INCLUDES = 200
_UNUSED = ("texture", "layer", "hfield", "skin", "sensor", "keyframe", "contact", "extension", "plugin", "deformable")
_NOT_FINITE = re.compile(r"(?<!\S)[+-]?(nan|inf)(?!\S)", re.IGNORECASE)
_GEOM, _JOINT = mujoco.mjtGeom, mujoco.mjtJoint


def read_mjcf(root: Element, finder: Finder, meshes: Meshes, notes: Notes) -> Sketch:
    _inline_includes(root, finder)
    _strip(root, finder)
    for element in root.iter():
        for key, text in element.items():
            if _NOT_FINITE.search(text) and key != "name":
                raise InputError(f'<{element.tag} {key}="{text[:60]}"> must be finite numbers')
    try:
        spec = mujoco.MjSpec.from_string(tostring(root, encoding="unicode"))
        lacking = _supply_meshes(spec, meshes)
        _admit_bad_inertias(spec)
        with warnings.catch_warnings(action="ignore"):  # of the massless bodies that are repaired later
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
    return sketch


def _inline_includes(root: Element, finder: Finder) -> None:
    for _ in range(_MOST_INCLUDES):
        parent = root if root.find("include") is not None else root.find(".//include/..")
        include = None if parent is None else parent.find("include")
        if parent is None or include is None:
            return
        path = finder.file(include.get("file", ""))
        if path is None:
            raise InputError(f"the included file {include.get('file')} is missing; put it beside the model")
        place = list(parent).index(include)
        parent[place : place + 1] = as_tree(parse_xml(path).documentElement)
    raise InputError(f"has over {_MOST_INCLUDES} includes, the limit; look for a file that includes itself")


def _strip(root: Element, finder: Finder) -> None:
    """Remove what is no part of the rover's mechanics, since it may need files or plug-ins that are not here."""
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in _UNUSED and "hfield" not in child.attrib]
        parent.attrib = {key: text for key, text in parent.items() if key != "texture" and "xmlns" not in key}
    for attached in root.findall("asset/model"):
        attached.set("file", str(finder.file(attached.get("file", "")) or attached.get("file")))


def _supply_meshes(spec: mujoco.MjSpec, meshes: Meshes) -> set[str]:
    """Hand MuJoCo each mesh as numbers. Returns the bodies that lose a geom, because its mesh cannot be read."""
    lacking = set()
    for mesh in list(spec.meshes):
        if not mesh.file:
            continue
        mesh.name = mesh.name or Path(mesh.file).stem
        if pieces := meshes.pieces(str(Path(spec.meshdir, mesh.file))):
            vertices, faces, _ = joined(pieces)
            mesh.file, mesh.content_type = "", ""
            mesh.uservert, mesh.userface = vertices.ravel(), faces.ravel()
            continue
        for geom in [geom for geom in spec.geoms if geom.meshname == mesh.name]:
            lacking.add(geom.parent.name)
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


def _body_name(model: mujoco.MjModel, index: int) -> str:
    return str(model.body(index).name or f"body_{index}")


def _joint_name(model: mujoco.MjModel, index: int) -> str:
    return str(model.joint(index).name or f"joint_{index}")


def _add_body(sketch: Sketch, model: mujoco.MjModel, data: mujoco.MjData, index: int, lacking: set[str]) -> None:
    """A body with several joints becomes a chain, of which only the last link has mass."""
    name, above = _body_name(model, index), model.body_parentid[index]
    parent = _body_name(model, above) if above else None
    joints = np.flatnonzero(model.jnt_bodyid == index).tolist() if above else []
    body = Body(name, parent, Pivot(f"{name}_weld"), data.xpos[index].copy())
    for joint in joints:
        link = name if joint == joints[-1] else f"{name}_on_{_joint_name(model, joint)}"
        body = Body(
            link, parent, _pivot(model, data, joint), data.xanchor[joint].copy(), center=data.xipos[index].copy()
        )
        sketch.bodies[link], parent = body, link
    sketch.bodies[name] = body
    axes = data.ximat[index].reshape(3, 3)
    body.mass = float(model.body_mass[index]) if model.body_mass[index] > _NO_MASS else 0.0
    body.center, body.inertia = data.xipos[index].copy(), axes @ np.diag(model.body_inertia[index]) @ axes.T
    geoms = np.flatnonzero((model.geom_bodyid == index) & (model.geom_type != _GEOM.mjGEOM_PLANE))
    body.shapes, body.lacks_meshes = [_shape(model, data, geom) for geom in geoms.tolist()], name in lacking


def _pivot(model: mujoco.MjModel, data: mujoco.MjData, joint: int) -> Pivot:
    """The joint, measured from the pose in the file."""
    kinds: dict[int, Any] = {int(_JOINT.mjJNT_HINGE): "hinge", int(_JOINT.mjJNT_SLIDE): "slide"}
    lower, upper = model.jnt_range[joint] - model.qpos0[model.jnt_qposadr[joint]]
    dof = model.jnt_dofadr[joint]
    return Pivot(
        _joint_name(model, joint),
        kinds.get(int(model.jnt_type[joint]), "free"),
        data.xaxis[joint].copy(),
        (float(lower), float(upper)) if model.jnt_limited[joint] else None,
        effort=_effort(model, joint),
        stiffness=float(model.jnt_stiffness[joint]),
        damping=float(model.dof_damping[dof]),
        friction=float(model.dof_frictionloss[dof]),
    )


def _effort(model: mujoco.MjModel, joint: int) -> float | None:
    """The most torque that the joint's actuators can give, if anything limits it."""
    limits = [abs(model.jnt_actfrcrange[joint]).max()] if model.jnt_actfrclimited[joint] else []
    on_joint = (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT) & (model.actuator_trnid[:, 0] == joint)
    for actuator in (model.actuator(index) for index in np.flatnonzero(on_joint)):
        if actuator.forcelimited.any():
            limits.append(abs(actuator.forcerange * actuator.gear[0]).max())
        elif actuator.ctrllimited.any() and not actuator.biastype.any():  # a plain <motor>
            limits.append(abs(actuator.ctrlrange * actuator.gainprm[0] * actuator.gear[0]).max())
    return float(min(limits)) if limits else None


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
        offset, ratio = model.eq_data[index, :2]
        if kind == mujoco.mjtEq.mjEQ_TENDON and second < 0 and model.tendon_num[first] == 2:
            wraps = model.tendon_adr[first] + np.arange(2)
            if (model.wrap_type[wraps] == mujoco.mjtWrap.mjWRAP_JOINT).all() and model.wrap_prm[wraps].all():
                (first, second), (weight, other) = model.wrap_objid[wraps], model.wrap_prm[wraps]
                kind, offset, ratio = mujoco.mjtEq.mjEQ_JOINT, offset / weight, -other / weight
        if kind == mujoco.mjtEq.mjEQ_JOINT and second >= 0:
            follower, leader = _joint_name(model, first), _joint_name(model, second)
            sketch.couplings[follower] = Coupling(follower, leader, float(ratio), float(offset))
        else:
            name = model.equality(index).name or f"equality {index}"
            sketch.notes.add("Equalities other than a ratio between two joints are left out", name)


def _add_cameras(sketch: Sketch, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """A MuJoCo camera looks along its -z, and states its vertical field of view."""
    for index in np.flatnonzero((model.cam_bodyid > 0) & (model.cam_mode == mujoco.mjtCamLight.mjCAMLIGHT_FIXED)):
        width, height = model.cam_resolution[index].tolist() if model.cam_resolution[index].min() > 1 else (640, 480)
        fov = 2 * math.atan(math.tan(math.radians(model.cam_fovy[index]) / 2) * width / height)
        ahead = -data.cam_xmat[index].reshape(3, 3)[:, 2]
        frame = Frame(_body_name(model, model.cam_bodyid[index]), data.cam_xpos[index].copy(), ahead)
        name = model.camera(index).name or f"camera_{index}"
        add_camera(sketch, name, frame, width=width, height=height, fov_deg=math.degrees(fov), color=True)
