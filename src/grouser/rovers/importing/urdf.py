"""Reads a URDF's links, joints and Gazebo cameras into a sketch."""

import math
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from grouser.rovers.description import Coupling, Shape, Vec3
from grouser.rovers.importing.gazebo import read_extensions
from grouser.rovers.importing.meshes import Meshes, albedo, joined
from grouser.rovers.importing.sketch import MAX_LINKS, Body, Notes, Pivot, Sketch
from grouser.rovers.importing.values import number, numbers
from grouser.rovers.solids import rotation_from_rpy, vec3
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name

_KINDS: dict[str, Any] = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slide", "fixed": "fixed"}
_KINDS |= dict.fromkeys(("floating", "planar", "ball", "spherical"), "free")
_INERTIA = [f"i{min(a, b)}{max(a, b)}" for a in "xyz" for b in "xyz"]


def read_urdf(robot: Element, meshes: Meshes, notes: Notes) -> Sketch:
    links = _links(robot, notes)
    joints = _joints_by_child(robot, links, notes)
    colors = {
        material.get("name"): albedo(numbers(color, "rgba", (1.0,) * 4, lenient=True))
        for material in robot.iter("material")
        if material.get("name") and (color := material.find("color")) is not None
    }
    sketch = Sketch(robot.get("name") or "rover", {}, notes)
    rotations: dict[str, Floats] = {}
    for name in _parents_first(links, joints):
        joint = joints.get(name)
        try:
            body = _body(name, links[name], colors, meshes)
        except InputError as error:
            raise InputError(f"link {name!r}: {error}") from None
        rotations[name], origin = np.eye(3), np.zeros(3)
        if joint is not None:
            body.parent = parent = _end(joint, "parent")
            try:
                body.pivot = _pivot(joint, sketch)
                R_PC, p_PC = _pose(joint)
            except InputError as error:
                raise InputError(f"joint {joint.get('name')!r}: {error}") from None
            rotations[name], origin = rotations[parent] @ R_PC, sketch.bodies[parent].origin + rotations[parent] @ p_PC
        body.move(rotations[name], origin)
        sketch.bodies[name] = body
    read_extensions(robot, sketch, rotations)
    return sketch


def _links(robot: Element, notes: Notes) -> dict[str, Element]:
    links: dict[str, Element] = {}
    for link in robot.findall("link"):
        name = link.get("name", "").strip()
        if not name:
            raise InputError('a <link> has no name; add name="..."')
        if links.setdefault(name, link) is not link:
            notes.add("Of two links with one name, the first is kept", name)
    if not links:
        raise InputError("has no links; if it only defines macros, give the file that calls them")
    if max(len(links), len(robot.findall("joint"))) > MAX_LINKS:
        raise InputError(f"has over {MAX_LINKS} links or joints, the limit; merge the parts that do not move")
    return links


def _end(joint: Element, tag: str) -> str:
    end = joint.find(tag)
    if end is None or not end.get("link", "").strip():
        raise InputError(f'joint {joint.get("name")!r}: has no {tag}; add <{tag} link="..."/>')
    return end.attrib["link"].strip()


def _joints_by_child(robot: Element, links: dict[str, Element], notes: Notes) -> dict[str, Element]:
    """The joints of a tree, with unique names. Links that they name are added to `links` if need be."""
    joints: dict[str, Element] = {}
    names = {""}
    for joint in robot.findall("joint"):
        name, parent, child = joint.get("name", "").strip(), _end(joint, "parent"), _end(joint, "child")
        above = parent
        while above != child and above in joints:
            above = _end(joints[above], "parent")
        if child in joints or above == child:
            notes.add("Joints that close a loop are left out", name)
            continue
        for link in (parent, child):
            if link not in links:
                links[link] = Element("link")
                notes.add("Links that are named but never defined are taken as empty", link)
        if name in names:
            name = f"{name or 'joint'}_{child}"
            notes.add("Joints with no name of their own are renamed", name)
        names.add(name)
        joint.set("name", name)
        joints[child] = joint
    return joints


def _parents_first(links: dict[str, Element], joints: dict[str, Element]) -> list[str]:
    children: dict[str, list[str]] = {}
    for child, joint in joints.items():
        children.setdefault(_end(joint, "parent"), []).append(child)
    order, waiting = [], [name for name in reversed(links) if name not in joints]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(children.get(order[-1], []))
    return order


def _pose(element: Element) -> tuple[Floats, Floats]:
    origin = element.find("origin")
    return rotation_from_rpy(*numbers(origin, "rpy", (0, 0, 0))), numbers(origin, "xyz", (0, 0, 0))


def _pivot(joint: Element, sketch: Sketch) -> Pivot:
    name, kind = joint.attrib["name"], joint.get("type", "").strip().lower()
    if kind not in _KINDS:
        raise InputError(unknown_name("type", kind, _KINDS))
    axis = numbers(joint.find("axis"), "xyz", (1, 0, 0))
    if not axis.any():
        if _KINDS[kind] in ("hinge", "slide"):
            sketch.notes.add("Joints whose axis is zero are fixed", name)
        return Pivot(name, "free" if _KINDS[kind] == "free" else "fixed")
    limit, dynamics, mimic = joint.find("limit"), joint.find("dynamics"), joint.find("mimic")
    if mimic is not None:
        leader = mimic.get("joint", "").strip()
        sketch.couplings[name] = Coupling(name, leader, number(mimic, "multiplier", 1), number(mimic, "offset", 0))
    lower, upper = sorted(number(limit, key, 0, lenient=True) for key in ("lower", "upper"))
    is_limited = kind != "continuous" and math.isfinite(upper - lower) and lower < upper
    if kind in ("revolute", "prismatic") and lower == upper:
        sketch.notes.add("Limits that are missing or leave no travel are taken as no limits", name)
    effort, speed = (number(limit, key, math.nan, lenient=True) for key in ("effort", "velocity"))
    return Pivot(
        name,
        _KINDS[kind],
        axis / np.linalg.norm(axis),
        (lower, upper) if is_limited else None,
        effort=None if math.isnan(effort) else effort,
        speed=None if math.isnan(speed) else speed,
        stiffness=abs(number(dynamics, "spring_stiffness", 0)),
        damping=abs(number(dynamics, "damping", 0)),
        friction=abs(number(dynamics, "friction", 0)),
    )


def _body(name: str, link: Element, colors: dict[str | None, Vec3], meshes: Meshes) -> Body:
    """A link in its own frame."""
    body = Body(name)
    if (inertial := link.find("inertial")) is not None:
        rotation, body.center = _pose(inertial)
        body.mass = number(inertial.find("mass"), "value", 0, lenient=True)
        moments = np.reshape([number(inertial.find("inertia"), key, 0, lenient=True) for key in _INERTIA], (3, 3))
        body.inertia = rotation @ moments @ rotation.T if np.isfinite(moments).all() else np.zeros((3, 3))
    for element in link:
        if element.tag in ("visual", "collision") and (geometry := element.find("geometry/*")) is not None:
            rotation, position = _pose(element)
            drawn = element.tag == "visual"
            look = Shape("box", (0, 0, 0), vec3(position), rotation, visible=drawn, collides=not drawn)
            shapes = _shapes(geometry, replace(look, color=_color(element, colors)), meshes)
            body.lacks_meshes |= geometry.tag == "mesh" and not shapes
            body.shapes += shapes
    return body


def _color(visual: Element, colors: dict[str | None, Vec3]) -> Vec3:
    material, color = visual.find("material"), visual.find("material/color")
    if color is not None:
        return albedo(numbers(color, "rgba", (1.0,) * 4, lenient=True))
    return Shape.color if material is None else colors.get(material.get("name"), Shape.color)


def _shapes(geometry: Element, look: Shape, meshes: Meshes) -> list[Shape]:
    """The solids of a geometry, with the pose, colour and use of `look`."""
    if geometry.tag == "mesh":
        count = len(geometry.get("scale", "").split())  # other readers take one figure for all three, or skip a fourth
        scale = np.resize(numbers(geometry, "scale", (1,) * (count if count in (1, 4) else 3)), 3)
        pieces = meshes.pieces(geometry.get("filename", ""), vec3(scale))
        return [
            replace(look, kind="mesh", vertices=vertices, faces=faces, color=color or look.color)
            for vertices, faces, color in ([joined(pieces)] if pieces and look.collides else pieces)
        ]
    radius, length = (abs(number(geometry, key, 0)) for key in ("radius", "length"))
    if geometry.tag == "box":
        shape = replace(look, size=vec3(abs(numbers(geometry, "size", (0, 0, 0)))))
    elif geometry.tag == "sphere":
        shape = replace(look, kind="sphere", size=(radius, 0, 0))
    else:
        caps = 2 * radius if geometry.tag == "capsule" else 0
        shape = replace(look, kind="cylinder", size=(radius, length + caps, 0))
    return [shape] if shape.size[0] or shape.size[2] else []
