"""The URDF of a rover's `robot_description`: its own file, or one that is written from its frames."""

import warnings
from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element, SubElement, fromstring, indent, tostring

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.links.ros.frames import Frames
from grouser.links.ros.tokens import claim
from grouser.links.ros.transforms import JointBetween, joint_between
from grouser.rovers.added_frames import AddedFrame
from grouser.rovers.description import Link, RoverDescription, Shape
from grouser.rovers.ros_model import LinkFrame
from grouser.support.arrays import Array, Floats

_ON_AXIS = 1e-9  # m


def robot_description(rover: RoverDescription, frames: Frames) -> str:
    """A URDF file is kept as it is, but for the arms, grippers and carrier that have been added to its rover."""
    if not rover.ros.urdf:
        writer = _Writer(rover, Element("robot", name=rover.name), frames.links)
        return writer.text(frames.links, {frames.frame_of(link.name): link for link in rover.links})
    if added := [name for name, frame in rover.ros.frames.items() if isinstance(frame, AddedFrame)]:
        writer = _Writer(rover, fromstring(rover.ros.urdf), rover.ros.frames)
        return writer.text(added, {link.name: link for link in rover.links if link.name in added})
    return rover.ros.urdf


class _Writer:
    def __init__(self, rover: RoverDescription, robot: Element, frames: Mapping[str, LinkFrame]) -> None:
        self._rover, self._frames, self._robot = rover, frames, robot
        self._links, self._joints = set(frames), {*rover.joints, *(one.get("name", "") for one in robot.iter("joint"))}
        self._materials: dict[tuple[float, ...], str] = {}

    def text(self, names: Iterable[str], bodies: Mapping[str, Link]) -> str:
        """With these frames as links. `bodies` are those that get the mass and the shapes of a link of the rover."""
        filled = {link.name for link in bodies.values()}
        for name in names:
            element, frame = SubElement(self._robot, "link", name=name), self._frames[name]
            if name in bodies:
                self._fill(element, bodies[name], np.linalg.inv(frame.X_BF))
            elif isinstance(frame, AddedFrame) and frame.link not in filled:
                self._add_shapes(element, [_box(one) if one.kind == "mesh" else one for one in frame.shapes], np.eye(4))
            if frame.parent is not None:
                parent = self._frames[frame.parent]
                X_PC = np.linalg.inv(parent.X_BF) @ frame.X_BF
                if between := joint_between(self._rover, parent, frame):
                    self._add_moving(between, frame.parent, name, X_PC)
                else:
                    self._add_joint(claim(frame.joint or f"{name}_joint", self._joints), frame.parent, name, X_PC)
        indent(self._robot)
        return tostring(self._robot, "unicode")

    def _add_joint(self, name: str, parent: str, child: str, X_PC: Floats, kind: str = "fixed") -> Element:
        element = SubElement(self._robot, "joint", name=name, type=kind)
        SubElement(element, "parent", link=parent)
        SubElement(element, "child", link=child)
        _add_origin(element, X_PC)
        return element

    def _add_moving(self, between: JointBetween, parent: str, child: str, X_PC: Floats) -> None:
        """URDF puts a link's origin on its joint's axis, so one that lies off it hangs from a further link."""
        (joint, axis, point), X_PJ, moved = between, X_PC.copy(), child
        if joint.kind == "hinge" and np.linalg.norm(np.cross(axis, X_PC[:3, 3] - point)) > _ON_AXIS:
            X_PJ[:3, 3], moved = point, claim(f"{joint.name}_axis", self._links)
            SubElement(self._robot, "link", name=moved)
            self._add_joint(claim(f"{child}_offset", self._joints), moved, child, np.linalg.inv(X_PJ) @ X_PC)
        kind = "prismatic" if joint.kind == "slide" else "revolute" if joint.limits else "continuous"
        element = self._add_joint(joint.name, parent, moved, X_PJ, kind)
        SubElement(element, "axis", xyz=_words(axis @ X_PJ[:3, :3]))
        figures = {"effort": joint.motor.max_torque, "velocity": joint.motor.max_speed} if joint.motor else {}
        if kind != "continuous":
            figures |= dict(zip(("lower", "upper"), joint.limits or (-1e3, 1e3), strict=True))
        SubElement(
            element, "limit", {key: _words([one]) for key, one in ({"effort": 0, "velocity": 0} | figures).items()}
        )

    def _fill(self, element: Element, link: Link, X_FB: Array) -> None:
        inertial = SubElement(element, "inertial")
        _add_origin(inertial, X_FB @ _pose(np.eye(3), link.center_of_mass))
        SubElement(inertial, "mass", value=_words([link.mass]))
        moments = {f"i{'xyz'[a]}{'xyz'[b]}": _words([link.inertia[a, b]]) for a in range(3) for b in range(a, 3)}
        SubElement(inertial, "inertia", moments)
        self._add_shapes(element, self._shapes(link), X_FB)

    def _add_shapes(self, element: Element, shapes: Iterable[Shape], X_FB: Array) -> None:
        for shape in shapes:
            for tag in ("visual",) * shape.visible + ("collision",) * shape.collides:
                part = SubElement(element, tag)
                _add_origin(part, X_FB @ _pose(shape.rotation, shape.position))
                _add_solid(SubElement(part, "geometry"), shape)
                if tag == "visual":
                    name = self._materials.setdefault(shape.color, f"color_{len(self._materials)}")
                    display = np.power(np.clip(shape.color, 0, 1), 1 / 2.2)
                    SubElement(SubElement(part, "material", name=name), "color", rgba=_words([*display, 1]))

    def _shapes(self, link: Link) -> list[Shape]:
        """A mesh has no file to point to. A wheel's becomes its cylinder, and any other the box that holds it."""
        solids, meshes = ([one for one in link.shapes if (one.kind == "mesh") == is_mesh] for is_mesh in (False, True))
        wheel = next((one for one in self._rover.wheels if one.link == link.name), None)
        if wheel and link.joint and meshes:
            rotation = Rotation.align_vectors(link.joint.axis, (0, 0, 1))[0].as_matrix()
            size = wheel.radius, wheel.width, 0.0
            return [*solids, Shape("cylinder", size, wheel.center, rotation, color=meshes[0].color)]
        return solids + [_box(mesh) for mesh in meshes]


def _box(mesh: Shape) -> Shape:
    assert mesh.vertices is not None
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    position = mesh.position + mesh.rotation @ (low + high) / 2
    return Shape("box", tuple(high - low), position, mesh.rotation, None, None, mesh.color, mesh.visible, mesh.collides)


def _add_solid(geometry: Element, shape: Shape) -> None:
    first, second = _words(shape.size[:1]), _words(shape.size[1:2])
    sizes = {"box": {"size": _words(shape.size)}, "cylinder": {"radius": first, "length": second}}
    SubElement(geometry, shape.kind, sizes.get(shape.kind, {"radius": first}))


def _pose(rotation: Floats, position: Iterable[float]) -> Floats:
    return np.vstack([np.column_stack([rotation, list(position)]), (0, 0, 0, 1)])


def _add_origin(element: Element, X: Floats) -> None:
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock, any of the equal answers will do
        angles = Rotation.from_matrix(X[:3, :3]).as_euler("xyz")
    SubElement(element, "origin", xyz=_words(X[:3, 3]), rpy=_words(angles))


def _words(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 12) + 0.0:.10g}" for value in values)
