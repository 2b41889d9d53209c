"""Reads a model's joints, and arranges its links as trees.

An SDF link has a pose of its own, so a joint may be anywhere in its child, and a link may be the child of several.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from grouser.rovers.description import Coupling
from grouser.rovers.importing.raw_model import WHOLE_TURN, Body, Notes, RawJoint, RawModel, unique
from grouser.rovers.importing.sdf.elements import skip_defaults, text, value, values
from grouser.rovers.importing.sdf.frames import WORLD, Frames
from grouser.rovers.importing.unread import Node
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name

_TWO_HINGES = ("universal", "revolute2")
_KINDS: dict[str, Any] = dict.fromkeys(("revolute", "continuous", *_TWO_HINGES), "hinge")
_KINDS |= {"prismatic": "slide", "screw": "slide", "fixed": "fixed", "gearbox": "fixed"}
_KINDS |= dict.fromkeys(("ball", "floating", "planar"), "free")  # the last two are from an included URDF
_NO_LIMIT = 1e9  # SDF's default limits are ±1e16, or infinite


@dataclass(eq=False)
class Connection:
    """A joint between two links. An end that is None is the world."""

    name: str
    node: Node
    scope: str
    parent: str | None
    child: str | None

    @property
    def kind(self) -> str:
        return self.node.get("type").lower()


def connections(frames: Frames, notes: Notes) -> list[Connection]:
    found = []
    for name, (node, scope) in frames.joints.items():
        try:
            if (kind := node.get("type").lower()) not in _KINDS:
                raise InputError(unknown_name("type", kind, _KINDS))
            if not all(ends := [text(node, "parent"), text(node, "child")]):
                raise InputError("needs both a <parent> and a <child>")
            if any(_may_be_missing(end, scope, frames) for end in ends):
                notes.add("Joints to an include that was not found are left out", name)
                node.skip()
                continue
            parent, child = (
                None if end == WORLD and scope + end not in frames.entries else _link(end, scope, frames)
                for end in ends
            )
        except InputError as error:
            raise InputError(f"joint {name!r}: {error}") from None
        found.append(Connection(name, node, scope, parent, child))
    return found


def _may_be_missing(end: str, scope: str, frames: Frames) -> bool:
    """An include that was not found may have had any name, or have been merged."""
    try:
        return frames.is_missing(frames.full_name(end, scope))
    except InputError:
        return bool(frames.missing)


def _link(end: str, scope: str, frames: Frames) -> str | None:
    return frames.link_of(frames.full_name(end, scope))


def join_links(raw: RawModel, frames: Frames) -> None:
    """Give each body its parent and its joint, and put parents first. The canonical link's tree is the first."""
    joints, canonical = _without_loops(connections(frames, raw.notes), raw), frames.link_of("")
    parents = {joint.child: joint.parent for joint in reversed(joints)}
    while canonical in parents:
        canonical = parents[canonical]
    touching: dict[str | None, list[Connection]] = {}
    for joint in joints:
        for end in (joint.parent, joint.child):
            touching.setdefault(end, []).append(joint)
    ordered: dict[str, Body] = {}
    waiting = sorted(raw.bodies, key=lambda name: (name in parents, name != canonical))[::-1]  # the last is next
    reached: dict[str, Connection] = {}
    while waiting:
        if (name := waiting.pop()) in ordered:
            continue
        bodies = [raw.bodies[name]]
        if name in reached:
            try:
                bodies = _hang(bodies[0], reached[name], raw, frames)
            except InputError as error:
                raise InputError(f"joint {reached[name].name!r}: {error}") from None
        ordered |= {body.name: body for body in bodies}
        for joint in reversed(touching.get(name, [])):
            if (other := str(joint.child if joint.parent == name else joint.parent)) not in ordered:
                reached[other] = joint
                waiting.append(other)
    raw.bodies = ordered


def _without_loops(joints: list[Connection], raw: RawModel) -> list[Connection]:
    """A loop is cut where a link gets its second parent, as in a URDF."""
    children, seconds = set(), set()
    for joint in joints:
        seconds |= {joint} if joint.child in children else set()
        children |= {joint.child} if joint.parent and joint.kind != "gearbox" else set()
    trees, kept = DisjointSet(raw.bodies), []
    for joint in sorted(joints, key=seconds.__contains__):
        if joint.parent is None or joint.child is None:
            raw.notes.add("Joints to the world are left out", joint.name)
        elif joint.kind == "gearbox":
            raw.notes.add("Gearbox joints are left out (key: joints.NAME.follows)", joint.name)
        elif not trees.merge(joint.parent, joint.child):
            raw.notes.add("Joints that close a loop are left out", joint.name)
        else:
            kept.append(joint)
            continue
        joint.node.skip()
    return kept


def _hang(body: Body, joint: Connection, raw: RawModel, frames: Frames) -> list[Body]:
    """`body` on its joint. A joint with two axes puts another body, which has no mass, before it."""
    is_reversed = body.name == joint.parent
    X_MJ = frames.pose_of(joint.node, joint.scope, frames.full_name(text(joint.node, "child"), joint.scope))
    joints = [_read_axis(joint, "axis", joint.name, X_MJ, raw, frames)]
    bodies = [body]
    if joint.kind in _TWO_HINGES:
        joints.append(_read_axis(joint, "axis2", _second_axis(joint.name, frames), X_MJ, raw, frames))
        bodies.insert(0, Body(unique(f"{joint.name}_cross", raw.bodies), origin=X_MJ[:3, 3], center=X_MJ[:3, 3]))
        raw.notes.add("Joints with two axes are taken as two hinges", *(one.name for one in joints))
    if joint.kind == "screw":
        raw.notes.add("Screw joints slide and do not turn", joint.name)
    if is_reversed:  # each joint's position keeps its sign
        joints = [replace(one, axis=-one.axis) for one in reversed(joints)]
    parent = joint.child if is_reversed else joint.parent
    for one, own in zip(bodies, joints, strict=True):
        one.parent, one.joint, parent = parent, own, one.name
        if own.kind == "hinge":  # the link's own origin will do, if it is on the axis
            is_on_axis = np.linalg.norm(np.cross(one.origin - X_MJ[:3, 3], own.axis)) < 1e-9
            one.origin = one.origin if is_on_axis else X_MJ[:3, 3]
    return bodies


def _second_axis(joint: str, frames: Frames) -> str:
    return unique(f"{joint}_2", frames.joints)


def _read_axis(joint: Connection, tag: str, name: str, X_MJ: Floats, raw: RawModel, frames: Frames) -> RawJoint:
    kind = _KINDS[joint.kind]
    if kind in ("fixed", "free"):
        joint.node.skip_children("axis", "axis2")
        return RawJoint(name, kind)
    axis = joint.node.find(tag)
    limit, dynamics, xyz = (axis.find(part) if axis else None for part in ("limit", "dynamics", "xyz"))
    skip_defaults(axis, initial_position=0)
    skip_defaults(limit, stiffness=1e8, dissipation=1)
    direction, frame = values(axis, "xyz", (0, 0, 1)), xyz.get("expressed_in") if xyz else ""
    direction = (frames.pose(frames.full_name(frame, joint.scope)) if frame else X_MJ)[:3, :3] @ direction
    lower, upper = value(limit, "lower", -math.inf, lenient=True), value(limit, "upper", math.inf, lenient=True)
    if not direction.any() or (lower == upper and joint.kind != "continuous"):
        raw.notes.add("Joints whose axis is zero, or whose limits leave no travel, are fixed", name)
        joint.node.skip_children(tag)
        return RawJoint(name, "fixed")
    if mimic := axis and axis.find("mimic"):
        leader, ratio = joint.scope + mimic.get("joint"), value(mimic, "multiplier", 1)
        leader = _second_axis(leader, frames) if mimic.get("axis") == "axis2" else leader
        offset = value(mimic, "offset", 0) - ratio * value(mimic, "reference", 0)
        raw.couplings[name] = Coupling(name, leader, ratio, offset)
    effort, speed = (value(limit, key, -1, lenient=True) for key in ("effort", "velocity"))
    stiffness, damping, friction = (value(dynamics, key, 0) for key in ("spring_stiffness", "damping", "friction"))
    if min(stiffness, damping, friction) < 0:
        raw.notes.add("A negative spring_stiffness, damping or friction is taken as positive", name)
    return RawJoint(
        name,
        kind,
        direction / np.linalg.norm(direction),
        _limits(lower, upper, joint.kind, name, raw.notes),
        effort=effort if 0 <= effort < math.inf else None,
        speed=speed if 0 <= speed < math.inf else None,
        stiffness=abs(stiffness),
        damping=abs(damping),
        friction=abs(friction),
        spring_reference=value(dynamics, "spring_reference", 0),
    )


def _limits(lower: float, upper: float, kind: str, name: str, notes: Notes) -> tuple[float, float] | None:
    ends = [abs(end) < _NO_LIMIT for end in (lower, upper)]
    if kind == "continuous":
        if 0 < upper - lower < WHOLE_TURN:
            notes.add("Continuous joints have no lower or upper limit, as in ROS", name)
        return None
    if any(ends) and not all(ends):
        notes.add("Limits at one end only are taken as no limits (key: joints.NAME.limits)", name)
    elif all(ends) and lower > upper:
        notes.add("Lower limits above the upper ones are swapped with them", name)
    return (min(lower, upper), max(lower, upper)) if all(ends) else None
