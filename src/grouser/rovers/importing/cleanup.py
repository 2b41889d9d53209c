"""Cleans a raw model into one tree of moving links, in metres, before anything is recognised in it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.draft import named
from grouser.rovers.importing.masses import repair_link
from grouser.rovers.importing.raw_model import Body, NamedFrame, RawJoint, RawModel
from grouser.rovers.ros_model import WORLD_FRAMES
from grouser.rovers.settings import RoverDesign
from grouser.rovers.solids import Mass, combined, outline, vec3
from grouser.support.errors import InputError

MAX_JOINTS, MAX_ARM_JOINTS = 200, 40
MILLIMETRE = 0.001
_LARGEST_ROVER = 30.0  # m between joints; a model that is larger is in millimetres
_LONGEST, _BROADEST = 6.0, 2.5  # times the span of the joints: no part of a rover is longer, or broader
_MIN_ROLLERS = 5
_SMALLEST_ARM = 0.3  # m: the joints of a boom may be close together, however long it is


def clean_up(raw: RawModel, design: RoverDesign) -> None:
    _keep_link_frames(raw)
    _override_joints(raw, design)
    _prune(raw, design.ignore or ())
    _drop_dummy_roots(raw)
    if sum(body.joint.kind == "hinge" for body in raw.jointed.values()) < 2 or not raw.span:
        raise InputError(
            "has no wheels, since it has no two hinges set apart; "
            'if the wheels are on fixed joints, free each with joints.NAME.role = "wheel"'
        )
    _make_metric(raw, design.scale)
    _repair_links(raw, raw.span)
    _fuse_fixed(raw)
    _root_at_chassis(raw)
    _fix_rollers(raw)
    _fuse_fixed(raw)
    if len(raw.bodies) > MAX_JOINTS:
        raise InputError(f"has over {MAX_JOINTS} moving joints, the limit; leave some out with ignore = [LINK, ...]")


def clean_up_arm(raw: RawModel, design: RoverDesign) -> None:
    """Clean up an arm that has a file of its own. Its root link stays its root."""
    _keep_link_frames(raw)
    _override_joints(raw, design)
    _prune(raw, design.ignore or ())
    if not any(body.joint.kind in ("hinge", "slide") for body in raw.jointed.values()):
        raise InputError('is no arm, since it has no joint that moves; free one with joints.NAME.role = "held"')
    _make_metric(raw, design.scale)
    _repair_links(raw, max(raw.span, _SMALLEST_ARM))
    _fuse_fixed(raw)
    if len(raw.bodies) > MAX_ARM_JOINTS:
        raise InputError(f"has over {MAX_ARM_JOINTS} moving joints, the limit; give a file that has only the arm")


def _repair_links(raw: RawModel, span: float) -> None:
    _drop_outsize_shapes(raw, span)
    for body in raw.bodies.values():
        repair_link(body, span, raw.notes)
        body.shapeless_mass = 0.0 if body.shapes else body.mass
        if body.lacks_meshes and not any(shape.visible for shape in body.shapes):
            body.shapes = [replace(shape, visible=True) for shape in body.shapes]
        if body.parent and body.joint.kind == "free":
            body.joint.kind = "fixed"
            raw.notes.add("Ball, planar and floating joints inside the rover are fixed", body.joint.name)


def _keep_link_frames(raw: RawModel) -> None:
    """Remember the file's own tree, which the repairs change."""
    for name, body in raw.bodies.items():
        rotation, position = raw.link_poses.get(name, (np.eye(3), body.origin))
        raw.links[name] = NamedFrame(name, position, rotation[:, 0], rotation[:, 2])
        raw.links[name].parent, raw.links[name].joint = body.parent, body.joint.name


def _override_joints(raw: RawModel, design: RoverDesign) -> None:
    jointed = raw.jointed
    for name, override in (design.joints or {}).items():
        joint = named(jointed, name, "joint", "joints").joint
        if override.role == "fixed":
            joint.kind = "fixed"
        elif override.role:
            joint.role, joint.kind = override.role, "slide" if joint.kind == "slide" else "hinge"
        elif joint.kind == "fixed":
            raise InputError(f"joints.{name}: the model makes this joint fixed; give it a role to let it move")
        joint.stiffness = joint.stiffness if override.stiffness is None else override.stiffness


def _prune(raw: RawModel, ignore: tuple[str, ...]) -> None:
    """Keep the tree with the most hinges, less what the user leaves out."""
    ignored = {body.name for name in ignore for body in raw.subtree(named(raw.bodies, name, "link", "ignore"))}
    if len(ignored) == len(raw.bodies):
        raise InputError("ignore: leaves nothing of the rover, since a link is left out with all that it carries")
    raw.keep(body for body in raw.bodies.values() if body.name not in ignored)
    trees = [raw.subtree(body) for body in raw.bodies.values() if body.parent is None]
    rover = max(trees, key=lambda tree: sum(body.joint.kind == "hinge" for body in tree))
    for tree in trees:
        if tree is not rover:
            raw.notes.add("Links that are not joined to the rover are left out", tree[0].name)
    raw.keep(rover)


def _drop_dummy_roots(raw: RawModel) -> None:
    """Drop links such as `world` and `base_footprint`, and whatever joints tie the rover to them."""
    while raw.root.mass < 1e-3 and not raw.root.shapes and not raw.root.lacks_meshes:
        root = raw.root
        trees = [raw.subtree(child) for child in raw.children(root)]
        trees = [tree for tree in trees if any(b.mass > 0 or b.shapes or b.joint.kind != "fixed" for b in tree)]
        if len(trees) != 1:
            return
        raw.notes.add("Dummy root links are dropped, and the rover is free to move", root.name)
        child = trees[0][0]
        child.parent = None
        if root.name in WORLD_FRAMES or child.joint.kind != "fixed":  # it stays behind when the rover drives
            raw.links = {body.name: raw.links[body.name] for body in trees[0]}
            raw.links[child.name].parent = None
        dropped = {body.name: body for body in raw.bodies.values() if body not in trees[0]}
        for frame in raw.all_frames:
            frame.body = child.name if frame.body in dropped else frame.body
        raw.frames |= {name: NamedFrame(child.name, body.origin) for name, body in dropped.items()}
        raw.footprint = raw.footprint or raw.frames[root.name]
        raw.keep(trees[0])


def _make_metric(raw: RawModel, scale: float | None) -> None:
    if scale is None and raw.span > _LARGEST_ROVER:
        scale = MILLIMETRE
        raw.notes.add(f"The joints span {raw.span:.0f} units, which are taken as millimetres (key: scale)")
    if scale is None:
        return
    for body in raw.bodies.values():
        body.origin, body.center, body.inertia = scale * body.origin, scale * body.center, scale**2 * body.inertia
        body.shapes = [
            replace(_scaled(one, scale), position=vec3(scale * np.array(one.position))) for one in body.shapes
        ]
        if (joint := body.joint).kind == "slide":
            joint.limits = joint.limits and (scale * joint.limits[0], scale * joint.limits[1])
            joint.speed = joint.speed and scale * joint.speed
            joint.reference, joint.spring_reference = scale * joint.reference, scale * joint.spring_reference
    units = {name: scale if body.joint.kind == "slide" else 1.0 for name, body in raw.jointed.items()}
    for name, one in raw.couplings.items():
        ratio = one.ratio * (units[name] / units[one.leader])
        raw.couplings[name] = replace(one, ratio=ratio, offset=one.offset * units[name])
    for frame in raw.all_frames:
        frame.origin = scale * frame.origin
    raw.stated_radius = raw.stated_radius and scale * raw.stated_radius
    raw.ros = raw.ros if scale == 1 else replace(raw.ros, urdf="")


def _scaled(shape: Shape, scale: float) -> Shape:
    vertices = None if shape.vertices is None else scale * shape.vertices
    return replace(shape, size=vec3(scale * np.array(shape.size)), vertices=vertices)


def _drop_outsize_shapes(raw: RawModel, span: float) -> None:
    """A mesh that is far too large is in millimetres. Any other such shape is scenery."""
    largest = span * np.array([_BROADEST, _LONGEST])
    for body in raw.bodies.values():
        kept = []
        for shape in body.shapes:
            extent = np.sort(np.ptp(outline(shape), axis=0))[1:]
            if (extent <= largest).all():
                kept.append(shape)
            elif shape.kind == "mesh" and (extent * MILLIMETRE <= largest).all():
                kept.append(_scaled(shape, MILLIMETRE))
                raw.notes.add("Meshes far larger than the rover are taken to be in millimetres", body.name)
            else:
                raw.notes.add("Shapes far larger than the rover are taken for scenery and left out", body.name)
        body.shapes = kept


def _fuse_fixed(raw: RawModel) -> None:
    """Merge each link on a fixed joint into its parent. Its name lives on as a frame."""
    home: dict[str | None, Body] = {}
    for body in raw.bodies.values():
        if body.parent is None or body.joint.kind != "fixed":
            home[body.name] = body
            body.parent = body.parent and home[body.parent].name
            continue
        whole = home[body.name] = home[body.parent]
        if body.mass:
            both = [Mass(part.mass, part.center, part.inertia) for part in (whole, body)]
            whole.mass, whole.center, whole.inertia = combined(both)
        whole.shapes += body.shapes
        whole.shapeless_mass += body.shapeless_mass
        whole.lacks_meshes |= body.lacks_meshes
        raw.frames[body.name] = NamedFrame(whole.name, body.origin)
    for frame in raw.all_frames:
        frame.body = home[frame.body].name
    raw.keep(dict.fromkeys(home.values()))


def _root_at_chassis(raw: RawModel) -> None:
    """Re-root the tree at the chassis: by far the heaviest link, with most leaves. CAD exporters pick any root."""
    *lighter, chassis = sorted(raw.bodies.values(), key=lambda body: body.mass)
    beyond, parents = raw.subtree(chassis), {body.parent for body in raw.bodies.values()}
    ends = [body in beyond for body in raw.bodies.values() if body.name not in parents]
    if chassis is raw.root or chassis.mass <= 1.5 * lighter[-1].mass or sum(ends) < max(len(ends) / 2, 2):
        return
    raw.notes.add("The heaviest link is taken as the chassis, though it is not the file's root", chassis.name)
    path = [chassis, *raw.ancestors(chassis), raw.root]
    for child, parent in reversed(list(pairwise(path))):
        parent.parent, parent.origin = child.name, child.origin
        parent.joint = replace(child.joint, axis=-child.joint.axis)  # so that the joint's position keeps its sign
    chassis.parent, chassis.joint = None, RawJoint("")
    raw.keep(dict.fromkeys([*path, *raw.bodies.values()]))


def _fix_rollers(raw: RawModel) -> None:
    """Fix the rollers of a mecanum or omni wheel, which show as a ring of leaf hinges round a hinge."""
    for hub in raw.jointed.values():
        rollers = raw.children(hub)
        if len(rollers) < _MIN_ROLLERS or len(raw.subtree(hub)) > len(rollers) + 1:
            continue
        reach = np.linalg.norm(np.cross([roller.origin - hub.origin for roller in rollers], hub.joint.axis), axis=1)
        if np.ptp(reach) < 0.1 * reach.max() and not any(roller.joint.role for roller in rollers):
            raw.notes.add("Wheels with rollers are taken as plain wheels", hub.joint.name)
            for roller in rollers:
                roller.joint.kind = "fixed"
