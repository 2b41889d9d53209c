"""Reads a URDF's links and joints into a `RawModel`."""

import math
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

import numpy as np

from grouser.rovers.description import Coupling, Shape, Vec3
from grouser.rovers.importing.gazebo.extensions import read_extensions
from grouser.rovers.importing.meshes import MeshLoader, albedo, joined
from grouser.rovers.importing.raw_model import MAX_LINKS, WHOLE_TURN, Body, Notes, RawJoint, RawModel, unique
from grouser.rovers.importing.unread import Node, report_unread
from grouser.rovers.importing.values import INERTIA_KEYS, number, numbers, rotation_from_xyzw
from grouser.rovers.solids import rotation_from_rpy, vec3
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name

_KINDS: dict[str, Any] = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slide", "fixed": "fixed"}
_KINDS |= dict.fromkeys(("floating", "planar", "ball", "spherical"), "free")
_VERSIONS = ("1.0", "1.1")


def read_urdf(root: Element, meshes: MeshLoader, notes: Notes) -> RawModel:
    robot = Node(root)
    raw = _UrdfReader(robot, meshes, notes).read()
    report_unread(robot, notes)
    indent(root)
    raw.ros = replace(raw.ros, urdf=tostring(root, "unicode"))
    return raw


class _UrdfReader:
    def __init__(self, robot: Node, meshes: MeshLoader, notes: Notes) -> None:
        self._robot, self._meshes, self._notes = robot, meshes, notes
        self._raw = RawModel(robot.get("name") or "rover", {}, notes)
        self._version = robot.get("version") or _VERSIONS[0]
        if self._version not in _VERSIONS:
            notes.add(f"URDF version {self._version[:20]} is read as {_VERSIONS[-1]}")
        materials = [node for node in robot.walk() if node.tag == "material"]
        self._colors = {one.get("name"): color for one in materials if one.get("name") and (color := _rgba(one))}
        for material in materials:
            material.skip()

    def read(self) -> RawModel:
        raw, links = self._raw, _links(self._robot, self._notes)
        joints = _joints_by_child(self._robot, links, self._notes)
        for name in _parents_first(links, joints):
            try:
                body = self._body(name, links[name])
            except InputError as error:
                raise InputError(f"link {name!r}: {error}") from None
            R_ML, p_ML = np.eye(3), np.zeros(3)
            if joint := joints.get(name):
                body.parent = parent = _end(joint, "parent")
                try:
                    body.joint = self._joint(joint)
                    R_PC, p_PC = self._pose(joint, body.joint.name)
                except InputError as error:
                    raise InputError(f"joint {joint.get('name')!r}: {error}") from None
                R_MP, p_MP = raw.link_poses[parent]
                R_ML, p_ML = R_MP @ R_PC, p_MP + R_MP @ p_PC
            body.move(R_ML, p_ML)
            raw.bodies[name], raw.link_poses[name] = body, (R_ML, p_ML)
        read_extensions(self._robot, raw)
        return raw

    def _pose(self, element: Node, owner: str) -> tuple[Floats, Floats]:
        """Before URDF 1.1, ROS's parser ignores `quat_xyzw`. From 1.1 on, it refuses one beside `rpy`."""
        origin = element.find("origin")
        by_angles, position = rotation_from_rpy(*numbers(origin, "rpy", (0, 0, 0))), numbers(origin, "xyz", (0, 0, 0))
        if origin is None or not origin.get("quat_xyzw"):
            return by_angles, position
        rotation = rotation_from_xyzw(numbers(origin, "quat_xyzw", (0, 0, 0, 1)))
        if rotation is None:
            raise InputError('<origin quat_xyzw> is all zeros; no rotation is "0 0 0 1"')
        if origin.get("rpy") and not np.allclose(rotation, by_angles, atol=1e-3):
            if self._version != "1.0":
                raise InputError("<origin> has both rpy and quat_xyzw, and they differ; remove one")
            self._notes.add("Where rpy and quat_xyzw differ, rpy is used, as ROS does in URDF 1.0", owner)
        if origin.get("rpy"):
            return by_angles, position
        if self._version == "1.0":
            self._notes.add('quat_xyzw is used, though ROS ignores it without <robot version="1.1">', owner)
        return rotation, position

    def _joint(self, joint: Node) -> RawJoint:
        name, kind = joint.get("name"), joint.get("type").lower()
        if kind not in _KINDS:
            raise InputError(unknown_name("type", kind, _KINDS))
        axis = numbers(joint.find("axis"), "xyz", (1, 0, 0))
        if not axis.any():
            if _KINDS[kind] in ("hinge", "slide"):
                self._notes.add("Joints whose axis is zero are fixed", name)
            joint.skip_children("limit", "dynamics", "mimic")
            return RawJoint(name, "free" if _KINDS[kind] == "free" else "fixed")
        limit, dynamics, mimic = joint.find("limit"), joint.find("dynamics"), joint.find("mimic")
        if mimic is not None:
            ratio, offset = number(mimic, "multiplier", 1), number(mimic, "offset", 0)
            self._raw.couplings[name] = Coupling(name, mimic.get("joint"), ratio, offset)
        effort, speed = (number(limit, key, math.nan, lenient=True) for key in ("effort", "velocity"))
        stiffness, damping, friction = (
            self._magnitudes(dynamics, key, name)[0] for key in ("spring_stiffness", "damping", "friction")
        )
        return RawJoint(
            name,
            _KINDS[kind],
            axis / np.linalg.norm(axis),
            self._limits(limit, kind, name),
            effort=None if math.isnan(effort) else effort,
            speed=None if math.isnan(speed) else speed,
            stiffness=stiffness,
            damping=damping,
            friction=friction,
            spring_reference=number(dynamics, "spring_reference", 0),
        )

    def _limits(self, limit: Node | None, kind: str, name: str) -> tuple[float, float] | None:
        stated = [number(limit, key, 0, lenient=True) for key in ("lower", "upper")]
        lower, upper = sorted(stated)
        if kind == "continuous":
            if 0 < upper - lower < WHOLE_TURN:
                self._notes.add("Continuous joints have no lower or upper limit, as in ROS", name)
            return None
        if kind != "fixed":
            if lower == upper and kind in ("revolute", "prismatic"):
                self._notes.add("Limits that are missing or leave no travel are taken as no limits", name)
            elif math.isfinite(lower) != math.isfinite(upper):
                self._notes.add("Limits at one end only are taken as no limits (key: joints.NAME.limits)", name)
            elif stated[0] > stated[1]:
                self._notes.add("Lower limits above the upper ones are swapped with them", name)
        return (lower, upper) if math.isfinite(upper - lower) and lower < upper else None

    def _magnitudes(self, element: Node | None, key: str, owner: str, count: int = 1) -> list[float]:
        values = numbers(element, key, (0,) * count)
        if (values < 0).any():
            self._notes.add(f"A negative {key} is taken as positive", owner)
        return abs(values).tolist()

    def _body(self, name: str, link: Node) -> Body:
        """A link in its own frame."""
        body = Body(name)
        if inertial := link.find("inertial"):
            rotation, body.center = self._pose(inertial, name)
            body.mass = number(inertial.find("mass"), "value", 0, lenient=True)
            stated = inertial.find("inertia")
            moments = np.reshape([number(stated, key, 0, lenient=True) for key in INERTIA_KEYS], (3, 3))
            body.inertia = rotation @ moments @ rotation.T if np.isfinite(moments).all() else np.zeros((3, 3))
        for element in link.findall("visual", "collision"):
            element.get("name")  # only a label
            geometry = element.find("geometry")
            if geometry is None or not geometry.children:
                self._notes.add("Shapes with no geometry are left out", name)
                element.skip_children("origin")
                continue
            rotation, position = self._pose(element, name)
            drawn = element.tag == "visual"
            look = Shape("box", (0, 0, 0), vec3(position), rotation, visible=drawn, collides=not drawn)
            solid = geometry.children[0]
            shapes = self._shapes(solid, replace(look, color=self._color(element)), name)
            body.lacks_meshes |= solid.tag == "mesh" and not shapes
            body.shapes += shapes
        return body

    def _color(self, visual: Node) -> Vec3:
        material = visual.find("material")
        if material is None:
            return Shape.color
        return _rgba(material) or self._colors.get(material.get("name"), Shape.color)

    def _shapes(self, solid: Node, look: Shape, link: str) -> list[Shape]:
        """The shapes of a geometry's element, with the pose, colour and use of `look`."""
        if solid.tag not in ("mesh", "box", "sphere", "cylinder") and "radius" not in solid.attributes:
            return []
        solid.is_read = True
        if solid.tag == "mesh":
            count = len(solid.get("scale").split())  # other readers take one figure for all three, or skip a fourth
            scale = np.resize(numbers(solid, "scale", (1,) * (count if count in (1, 4) else 3)), 3)
            pieces = self._meshes.pieces(solid.get("filename"), vec3(scale))
            return [piece.as_shape(look) for piece in ([joined(pieces)] if pieces and look.collides else pieces)]
        if solid.tag == "box":
            shape = replace(look, size=vec3(self._magnitudes(solid, "size", link, 3)))
        elif solid.tag == "sphere":
            shape = replace(look, kind="sphere", size=(self._magnitudes(solid, "radius", link)[0], 0, 0))
        else:
            radius, length = (self._magnitudes(solid, key, link)[0] for key in ("radius", "length"))
            caps = 2 * radius if solid.tag == "capsule" else 0
            shape = replace(look, kind="cylinder", size=(radius, length + caps, 0))
            if solid.tag != "cylinder":
                self._notes.add(f"Each {solid.tag} is taken as the cylinder that holds it", link)
        if shape.size[0] or shape.size[2]:
            return [shape]
        self._notes.add("Shapes with no size are left out", link)
        return []


def _rgba(material: Node) -> Vec3 | None:
    color = material.find("color")
    return albedo(numbers(color, "rgba", (1.0,) * 4, lenient=True)) if color else None


def _links(robot: Node, notes: Notes) -> dict[str, Node]:
    links: dict[str, Node] = {}
    for link in robot.findall("link"):
        name = link.get("name")
        if not name:
            raise InputError('a <link> has no name; add name="..."')
        if links.setdefault(name, link) is not link:
            notes.add("Of two links with one name, the first is kept", name)
            link.skip()
    if not links:
        raise InputError("has no links; if it only defines macros, give the file that calls them")
    if max(len(links), len(robot.findall("joint"))) > MAX_LINKS:
        raise InputError(f"has over {MAX_LINKS} links or joints, the limit; merge the parts that do not move")
    return links


def _end(joint: Node, tag: str) -> str:
    end = joint.find(tag)
    if end is None or not end.get("link"):
        raise InputError(f'joint {joint.get("name")!r}: has no {tag}; add <{tag} link="..."/>')
    return end.get("link")


def _joints_by_child(robot: Node, links: dict[str, Node], notes: Notes) -> dict[str, Node]:
    """The joints of a tree, with unique names. Links that they name are added to `links` if need be."""
    joints: dict[str, Node] = {}
    parents: dict[str, str] = {}
    names = {""}
    for joint in robot.findall("joint"):
        name, parent, child = joint.get("name"), _end(joint, "parent"), _end(joint, "child")
        above = parent
        while above != child and above in parents:
            above = parents[above]
        if child in joints or above == child:
            notes.add("Joints that close a loop are left out", name)
            joint.skip()
            continue
        for link in (parent, child):
            if link not in links:
                links[link] = Node(Element("link"))
                notes.add("Links that are named but never defined are taken as empty", link)
        if name in names:
            name = unique(f"{name or 'joint'}_{child}", names)
            notes.add("Joints with no name of their own are renamed", name)
        names.add(name)
        joint.attributes["name"] = name
        joints[child], parents[child] = joint, parent
    return joints


def _parents_first(links: dict[str, Node], joints: dict[str, Node]) -> list[str]:
    children: dict[str, list[str]] = {}
    for child, joint in joints.items():
        children.setdefault(_end(joint, "parent"), []).append(child)
    order, waiting = [], [name for name in reversed(links) if name not in joints]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(children.get(order[-1], []))
    return order
