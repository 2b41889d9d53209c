"""Reads an arm from a file of its own, and mounts it on a draft rover."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from grouser.rovers.added_frames import AddedFrame, with_frame
from grouser.rovers.arms.branches import driven_joints, points_of
from grouser.rovers.arms.limbs import LinkTree
from grouser.rovers.arms.settings import ArmDesign
from grouser.rovers.draft import Draft, Mount, centered, loaded, named, with_note
from grouser.rovers.finishing import joint_overrides
from grouser.rovers.importing.arm_names import ArmNames, rename
from grouser.rovers.importing.cleanup import clean_up_arm
from grouser.rovers.importing.controllers import read_controllers
from grouser.rovers.importing.couplings import apply_couplings, choose_leaders
from grouser.rovers.importing.declared import ros_model, settle_devices
from grouser.rovers.importing.masses import distribute_arm_mass
from grouser.rovers.importing.model import as_draft, read_raw_model
from grouser.rovers.importing.motors import report_unused_figures, stated_motors
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Notes, RawModel
from grouser.rovers.importing.references import move_to_zero
from grouser.rovers.importing.shapes import repair_arm_shapes
from grouser.rovers.ros_model import RosModel
from grouser.rovers.settings import RoverDesign
from grouser.rovers.solids import rotation_from_rpy, vec3
from grouser.support.arrays import Floats
from grouser.support.errors import InputError


@contextmanager
def _naming_the_file(name: str, arm: ArmDesign) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        text = str(error).removeprefix(f"{arm.file}: ")
        if text.startswith(("joints", "arms.")):
            raise
        raise InputError(f"arms.{name}.model: {arm.model}: {text}") from None


def read_arm(name: str, arm: ArmDesign, design: RoverDesign) -> RawModel:
    """Read an arm's file, with its own `args` and `packages` merged over the rover's."""
    packages, notes = (design.packages or {}) | (arm.packages or {}), Notes()
    own = {"args": (design.args or {}) | (arm.args or {}), "packages": packages, "gltf_up": arm.gltf_up}
    with _naming_the_file(name, arm):
        raw = read_raw_model(arm.file, design.model_copy(update=own), notes, is_arm=True)
        read_controllers(raw, None, FileResolver(arm.file, packages, notes))
    return raw


def mount_arm(
    draft: Draft, name: str, raw: RawModel, names: ArmNames, arm: ArmDesign, design: RoverDesign
) -> tuple[Draft, str]:
    """The file's root becomes a part of the link that carries it. Also returns the arm's tip.

    `design` has only the `[joints]` tables of this arm.
    """
    twin = _twin_of_root(draft, raw)
    rename(raw, names)
    with _naming_the_file(name, arm):
        _repair(raw, name, names, arm, design)
    mount, rotation, position = _place(draft, name, arm, twin, raw.notes)
    raw.move(list(raw.bodies.values()), rotation, position)
    settle_devices(raw, (*draft.cameras, *draft.rover.ros.devices, *(design.cameras or {})))
    alone = as_draft(raw, [])
    tip = names.link(arm.tip) if arm.tip else _tip(alone)
    named(alone.mounts, tip, "link", f"arms.{name}.tip")
    joints = {one: body.joint for one, body in raw.jointed.items()}
    rover, motors = stated_motors(alone, joints, design, raw.notes, {name: tip})
    draft = _joined(draft, mount.link, replace(alone, rover=replace(rover, ros=ros_model(raw)), motors=motors))
    for line in raw.notes.lines():
        draft = with_note(draft, f"Arm {name}", line)
    return centered(draft), tip


def _twin_of_root(draft: Draft, raw: RawModel) -> str:
    """The rover's link for which the file's root stands, by having its name and no shapes. Its mass counts once."""
    root, frame = raw.root, draft.rover.ros.frames.get(raw.root.name)
    if frame is None or isinstance(frame, AddedFrame) or root.shapes or root.lacks_meshes:
        return ""
    if root.mass:
        raw.notes.add(f"Its root is taken to be the rover's link, so its {root.mass:g} kg are not added", root.name)
    root.mass, root.inertia = 0.0, np.zeros((3, 3))
    return root.name


def _repair(raw: RawModel, name: str, names: ArmNames, arm: ArmDesign, design: RoverDesign) -> None:
    for joint, table in (design.joints or {}).items():
        if table.role not in (None, "held", "fixed") or table.wheel:
            key = "wheel" if table.wheel else "role"
            raise InputError(f'joints.{joint}.{key}: the joint is a part of arm {name}, so it is "held" or "fixed"')
    ignored = [
        named({one: one for one in raw.bodies}, names.link(one), "link", f"arms.{name}.ignore")
        for one in arm.ignore or ()
    ]
    clean_up_arm(raw, design.model_copy(update={"scale": arm.scale, "ignore": tuple(ignored)}))
    own = joint_overrides(design, raw.jointed)
    pinned = apply_couplings(raw, own)
    for body in raw.jointed.values():
        body.joint.role = "held"
    choose_leaders(raw, [], pinned)
    repair_arm_shapes(raw)
    distribute_arm_mass(raw, arm.mass, f"arms.{name}.mass")
    move_to_zero(raw, [])
    report_unused_figures(raw, design, own)


def _place(draft: Draft, name: str, arm: ArmDesign, twin: str, notes: Notes) -> tuple[Mount, Floats, Floats]:
    """What it is mounted on, and the rotation and the position of its file's frame."""
    rotation = rotation_from_rpy(*map(math.radians, arm.rotation_deg or (0, 0, 0)))
    if twin and not (arm.link or arm.position):
        X_BF = draft.rover.ros.frames[twin].X_BF
        return draft.mounts[twin], X_BF[:3, :3] @ rotation, X_BF[:3, 3]
    mount = named(draft.mounts, arm.link or "chassis", "link", f"arms.{name}.link")
    position = np.add(mount.position, arm.position or 0.0)
    if not (arm.link or arm.position):
        position[2] = points_of(draft.rover.links[:1])[:, 2].max(initial=position[2])
        notes.add(f"It stands on top of the chassis, over the centre of mass (key: arms.{name}.position)")
    return mount, rotation, position


def _tip(alone: Draft) -> str:
    """The last link of the longest chain that has fingers, or else of the longest chain."""
    limbs = LinkTree(alone).limbs()
    return max(limbs, key=lambda limb: (bool(limb.hand), len(driven_joints(alone.rover, limb.chain)))).chain[-1].name


def _joined(draft: Draft, host: str, arm: Draft) -> Draft:
    base, *links = arm.rover.links
    hosts = {link.name: link.name for link in links} | {base.name: host}
    draft = loaded(draft, host, base.shapes, base.mass, (np.array(base.center_of_mass), base.inertia))
    for name, frame in arm.rover.ros.frames.items():
        shapes = base.shapes if name == base.name else ()
        draft = with_frame(draft, name, frame.parent or host, hosts[frame.link], frame.X_BF, shapes, frame.joint)
    rover = replace(
        draft.rover,
        links=(*draft.rover.links, *(replace(link, parent=hosts[link.parent or ""]) for link in links)),
        couplings=(*draft.rover.couplings, *arm.rover.couplings),
        ros=_with_topics(draft.rover.ros, arm.rover.ros),
    )
    return Draft(
        rover,
        draft.mounts | {name: Mount(hosts[link], vec3(position)) for name, (link, position) in arm.mounts.items()},
        draft.motors | arm.motors,
        draft.cameras | arm.cameras,
        draft.rotations | arm.rotations,
        draft.mounted | {link.name for link in links if link.parent == base.name},
    )


def _with_topics(rover: RosModel, arm: RosModel) -> RosModel:
    """The rover's, with the arm's sensors and the commands to its joints."""
    return replace(
        rover,
        topics=(*rover.topics, *(pair for pair in arm.topics if "/" in pair[0])),
        commands=(*rover.commands, *(command for command in arm.commands if command.joints)),
        camera_frames=rover.camera_frames | arm.camera_frames,
        depth_sensors=rover.depth_sensors | arm.depth_sensors,
        devices=rover.devices | arm.devices,
    )
