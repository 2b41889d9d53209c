"""Reads an arm from a file of its own, and mounts it on a draft rover."""

import math
from dataclasses import replace

import numpy as np

from grouser.rovers.arms.finding import longest_chain
from grouser.rovers.arms.settings import ArmDesign
from grouser.rovers.description import RoverDescription
from grouser.rovers.draft import Draft, Mount, centered, loaded, named
from grouser.rovers.importing.cleanup import clean_up_arm
from grouser.rovers.importing.masses import distribute_arm_mass
from grouser.rovers.importing.model import as_link, read_raw_model
from grouser.rovers.importing.motors import stated_motors
from grouser.rovers.importing.raw_model import Notes, RawModel
from grouser.rovers.importing.references import move_to_zero
from grouser.rovers.settings import RoverDesign
from grouser.rovers.solids import rotation_from_rpy, vec3
from grouser.support.errors import InputError


def read_arm(name: str, arm: ArmDesign, design: RoverDesign) -> RawModel:
    try:
        raw = read_raw_model(arm.file, design, Notes())
        clean_up_arm(raw, arm.scale, design)
        distribute_arm_mass(raw, arm.mass, f"arms.{name}.mass")
    except InputError as error:
        raise InputError(f"arms.{name}.model: {arm.model}: {str(error).removeprefix(f'{arm.file}: ')}") from None
    for body in raw.jointed.values():
        body.joint.role = "held"
    move_to_zero(raw, [])
    return raw


def mount_arm(draft: Draft, name: str, raw: RawModel, arm: ArmDesign, design: RoverDesign) -> tuple[Draft, ArmDesign]:
    """The file's root becomes a part of the link that carries it. Also returns the design with its `tip` set."""
    mount, root = named(draft.mounts, arm.link or "chassis", "link", f"arms.{name}.link"), raw.root
    rotation = rotation_from_rpy(*map(math.radians, arm.rotation_deg or (0, 0, 0)))
    raw.move(list(raw.bodies.values()), rotation, np.add(mount.position, arm.position or 0.0))
    for taken in raw.jointed.keys() & draft.rover.joints.keys():
        raise InputError(f"arms.{name}.model: the rover has a joint {taken!r} already; rename it in one of the files")
    names = {one: f"{name}_{one}" if one in draft.mounts else one for one in (*raw.bodies, *raw.frames)}
    hosts = names | {root.name: mount.link}
    links = [
        replace(as_link(body), name=names[body.name], parent=hosts[body.parent or ""]) for body in raw.jointed.values()
    ]
    draft = loaded(draft, mount.link, root.shapes, root.mass, (root.center, root.inertia))
    alone = RoverDescription(name, (replace(as_link(root), name=mount.link), *links), (), (*raw.couplings.values(),))
    own = design.model_copy(update={"joints": own_joints(design, raw)})
    alone, motors = stated_motors(alone, {one: body.joint for one, body in raw.jointed.items()}, own, raw.notes)
    if raw.cameras or raw.devices:
        raw.notes.add("Its file's sensors are left out (keys: cameras, devices)", *raw.cameras, *raw.devices)
    rover = replace(
        draft.rover,
        links=(*draft.rover.links, *alone.links[1:]),
        couplings=(*draft.rover.couplings, *alone.couplings),
        assumptions=(*draft.rover.assumptions, *(f"Arm {name}: {line}" for line in raw.notes.lines())),
    )
    mounts = {names[one]: Mount(hosts[frame.body], vec3(frame.origin)) for one, frame in raw.frames.items()}
    mounts |= {names[one]: Mount(hosts[one], vec3(body.origin)) for one, body in raw.bodies.items()}
    draft = centered(replace(draft, rover=rover, mounts=draft.mounts | mounts, motors=draft.motors | motors))
    chains = [longest_chain(alone, link) for link in links if link.parent == mount.link]
    return draft, arm.model_copy(update={"tip": names.get(arm.tip or "", arm.tip or max(chains, key=len)[-1].name)})


def own_joints(design: RoverDesign, raw: RawModel) -> dict:
    """The design's `[joints]` tables that are for this file's joints."""
    names = {one.casefold() for one in (*raw.jointed, *(frame.joint for frame in raw.links.values()))}
    return {one: table for one, table in (design.joints or {}).items() if one.casefold() in names}
