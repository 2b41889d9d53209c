"""The steps from a model file to a draft rover.

Wheels, steering and suspension are recognised by their geometry, not their names. Joints keep the file's names, signs
and zeros, so a controller written for the model can command them as it does in ROS. Every repair is listed under the
rover's assumptions.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from grouser.rovers.arms.limbs import find_limbs
from grouser.rovers.description import Joint, Link, RoverDescription, Wheel
from grouser.rovers.draft import Draft, Mount, centered, named
from grouser.rovers.finishing import joint_overrides
from grouser.rovers.importing.camera_mounts import frame_mounts, frame_rotations, mounts, stated_cameras
from grouser.rovers.importing.cleanup import clean_up
from grouser.rovers.importing.controllers import read_controllers
from grouser.rovers.importing.couplings import apply_couplings
from grouser.rovers.importing.declared import ros_model, settle_devices
from grouser.rovers.importing.documents import read_document
from grouser.rovers.importing.masses import distribute_mass
from grouser.rovers.importing.meshes import MeshLoader
from grouser.rovers.importing.motors import report_unused_figures, stated_motors
from grouser.rovers.importing.names import replace_control_characters
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Body, Notes, RawModel
from grouser.rovers.importing.references import move_to_zero
from grouser.rovers.importing.roles import find_mast, find_steering, hold_arms, hold_remaining_joints, report_odd_wheels
from grouser.rovers.importing.shapes import repair_shapes
from grouser.rovers.importing.suspension import SuspensionAnalysis, limit_travel
from grouser.rovers.importing.urdf import read_urdf
from grouser.rovers.importing.wheels import find_wheels
from grouser.rovers.settings import RoverDesign
from grouser.rovers.solids import vec3
from grouser.support.errors import InputError


def import_model(path: Path, design: RoverDesign) -> Draft:
    """The rover in a URDF, xacro, SDF or MJCF file. Whatever `design` states overrides the importer's guesses."""
    notes = Notes()
    try:
        raw = read_raw_model(path, design, notes)
        read_controllers(raw, design.controllers, FileResolver(path, design.packages or {}, notes))
        return _recognise(raw, design)
    except InputError as error:
        missing = [line for line in notes.lines() if line.startswith(("Missing includes", "Each <include>"))]
        missing = [line for line in missing if line not in str(error)]
        raise InputError("\n".join([str(error).removeprefix(f"{path}: "), *missing])) from None


def read_raw_model(path: Path, design: RoverDesign, notes: Notes, is_arm: bool = False) -> RawModel:
    resolver = FileResolver(path, design.packages or {}, notes)
    root = read_document(path, design.args or {}, resolver, notes)
    if root.tag == "sdf":
        from grouser.rovers.importing.sdf.model import read_sdf

        # Gazebo does not turn glTF meshes.
        return read_sdf(root, path, design.packages or {}, MeshLoader(resolver, notes, design.gltf_up or "z"), notes)
    meshes = MeshLoader(resolver, notes, design.gltf_up)
    if root.tag == "mujoco":
        from grouser.rovers.importing.mjcf import read_mjcf

        return read_mjcf(root, path.resolve().parent, resolver, meshes, notes, is_arm)
    if root.tag != "robot":
        raise InputError(
            f"begins with <{root.tag}>, which is not read; give a URDF or xacro (<robot>), <sdf> or MJCF (<mujoco>)"
        )
    replace_control_characters(root, notes)
    return read_urdf(root, meshes, notes)


def _recognise(raw: RawModel, design: RoverDesign) -> Draft:
    clean_up(raw, design)
    wheels = find_steering(raw, find_wheels(raw, design))

    own = joint_overrides(design, raw.jointed)
    pinned = apply_couplings(raw, own)
    SuspensionAnalysis(raw, wheels, pinned).classify(design.differential)
    limit_travel(raw, design, own)
    tips = _own_tips(raw, design)
    hold_arms(raw, wheels, tips.values())
    head = find_mast(raw)
    hold_remaining_joints(raw, wheels)
    report_odd_wheels(raw, wheels, {name for name, one in own.items() if one.role})

    drawn = as_draft(raw, wheels)
    arms = [drawn.rover.carried_by(arm.chain[0].name) for arm in find_limbs(drawn, tips).arms.values()]
    repair_shapes(raw, wheels, {link.name for links in arms for link in links})
    distribute_mass(raw, wheels, design.mass)
    wheels = move_to_zero(raw, wheels)
    report_unused_figures(raw, design, own)
    settle_devices(raw, design.cameras or {})
    draft, raw_joints = as_draft(raw, wheels), {name: body.joint for name, body in raw.jointed.items()}
    rover, motors = stated_motors(draft, raw_joints, design, raw.notes, tips)
    rover = replace(rover, ros=ros_model(raw), assumptions=raw.notes.lines())
    return centered(replace(draft, rover=rover, mounts=mounts(raw, wheels, head), motors=motors))


def _own_tips(raw: RawModel, design: RoverDesign) -> dict[str, str]:
    """The links that the user names as the ends of the model's own arms."""
    links = {name: name for name in (*raw.bodies, *raw.frames)}
    own = {name: arm.tip for name, arm in (design.arms or {}).items() if not arm.model}
    return {name: named(links, tip, "link", f"arms.{name}.tip") for name, tip in own.items() if tip}


def as_draft(raw: RawModel, wheels: list[Wheel]) -> Draft:
    """The model at this step of the import, with only the mounts that its file names."""
    rover = RoverDescription(
        raw.name, tuple(map(_as_link, raw.bodies.values())), (*wheels,), (*raw.couplings.values(),)
    )
    places = frame_mounts(raw) | {raw.root.name: Mount(raw.root.name, vec3(raw.root.origin))}
    return Draft(rover, places, cameras=stated_cameras(raw), rotations=frame_rotations(raw))


def _as_link(body: Body) -> Link:
    raw_joint, joint = body.joint, None
    if body.parent is not None:
        assert raw_joint.role
        joint = Joint(
            raw_joint.name,
            raw_joint.role,
            vec3(np.round(raw_joint.axis, 12) + 0.0),
            "slide" if raw_joint.kind == "slide" else "hinge",
            raw_joint.limits,
            raw_joint.stiffness if raw_joint.role == "suspension" else 0.0,
            raw_joint.damping,
            raw_joint.start,
            spring_reference=raw_joint.spring_reference if raw_joint.role == "suspension" else 0.0,
            armature=raw_joint.armature,
        )
    origin, center = vec3(body.origin), vec3(body.center)
    return Link(body.name, body.parent, origin, joint, float(body.mass), center, body.inertia, tuple(body.shapes))
