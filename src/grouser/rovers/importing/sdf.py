"""Reads the links of a plain SDF model, in the pose that the file draws. Joints count only as frames."""

from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.importing.meshes import MeshLoader, joined
from grouser.rovers.importing.raw_model import MAX_LINKS, Body, Notes, RawModel
from grouser.rovers.importing.unread import Node, report_unread
from grouser.rovers.importing.values import parse_numbers, rotation_from_xyzw
from grouser.rovers.solids import rotation_from_rpy, vec3
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name

_MODEL = "__model__"


def read_sdf(root: Element, meshes: MeshLoader, notes: Notes) -> RawModel:
    """The model's own <pose> places it in a world, and is left out."""
    sdf = Node(root)
    sdf.get("version")
    models = sdf.findall("model")
    if len(models) != 1:
        raise InputError(f"has {len(models)} <model> in its <sdf>; give the model.sdf of one model, and not a world")
    model = RawModel(models[0].get("name") or "model", {}, notes)
    reader = _Reader(meshes, notes)
    reader.add_frames(models[0], "")
    if len(reader.frames) > 3 * MAX_LINKS:
        raise InputError(f"has over {MAX_LINKS} links, the limit; merge the parts that do not move")
    for name, (node, _) in reader.frames.items():
        if node.tag == "link":
            try:
                model.bodies[name] = reader.body(name)
            except InputError as error:
                raise InputError(f"link {name!r}: {error}") from None
    if not model.bodies:
        raise InputError("has no <link>; if it only includes another model, give that model's own file")
    report_unread(sdf, notes)
    return model


class _Reader:
    def __init__(self, meshes: MeshLoader, notes: Notes) -> None:
        self._meshes, self._notes = meshes, notes
        #: Each link, joint, frame and nested model by its full name, with the prefix of the names in its scope.
        self.frames: dict[str, tuple[Node, str]] = {}

    def add_frames(self, model: Node, scope: str) -> None:
        for node in model.findall("link", "model", "frame") + model.findall("joint"):
            name = scope + node.get("name")
            if node.tag == "joint":
                self._notes.add("Joints are frozen in the pose that the file draws", name)
                node.skip()
                self.frames.setdefault(name, (node, scope))  # before SDF 1.7, a joint may share a link's name
            elif self.frames.setdefault(name, (node, scope))[0] is not node:
                raise InputError(f"has two links or frames called {name!r}; rename one")
            elif node.tag == "model":
                self.add_frames(node, f"{name}::")

    def _frame(self, name: str, visited: tuple[str, ...] = ()) -> Floats:
        """X_MF, the pose in the outermost model of the frame with this full name."""
        name = name.removesuffix(_MODEL).removesuffix("::")
        if not name:
            return np.eye(4)
        if name not in self.frames:
            raise InputError(f"<pose relative_to>: {unknown_name('frame', name, self.frames)}")
        if name in visited:
            raise InputError(f"the pose of {name!r} is relative to itself; remove a relative_to")
        node, scope = self.frames[name]
        child = node.find("child") if node.tag == "joint" else None
        return self._pose(node, scope, child.text() if child else node.get("attached_to"), (*visited, name))

    def _pose(self, node: Node, scope: str, default_frame: str, visited: tuple[str, ...] = ()) -> Floats:
        """X_ME, the pose in the outermost model of an element."""
        X_FE, pose = np.eye(4), node.find("pose")
        if pose and pose.text():
            is_quaternion = pose.get("rotation_format") == "quat_xyzw"
            values = _values(node, "pose", (0,) * (7 if is_quaternion else 6))
            angles = np.radians(values[3:]) if pose.get("degrees").lower() in ("true", "1") else values[3:]
            rotation = rotation_from_xyzw(values[3:]) if is_quaternion else rotation_from_rpy(*angles)
            if rotation is None:
                raise InputError('the quaternion in <pose> is all zeros; no rotation is "0 0 0 1"')
            X_FE[:3, :3], X_FE[:3, 3] = rotation, values[:3]
        return self._frame(scope + ((pose.get("relative_to") if pose else "") or default_frame), visited) @ X_FE

    def body(self, name: str) -> Body:
        link, scope = self.frames[name]
        body, own = Body(name, origin=self._frame(name)[:3, 3]), name.removeprefix(scope)
        if inertial := link.find("inertial"):
            X_MI, moments = self._pose(inertial, scope, own), inertial.find("inertia")
            keys = (f"i{min(a, b)}{max(a, b)}" for a in "xyz" for b in "xyz")
            inertia = np.reshape([_values(moments, key, (0,)) for key in keys], (3, 3))
            body.mass, body.center = float(_values(inertial, "mass", (1,))[0]), X_MI[:3, 3]
            body.inertia = X_MI[:3, :3] @ inertia @ X_MI[:3, :3].T
        for element in link.findall("visual", "collision"):
            element.get("name")  # only a label
            X_MS, drawn = self._pose(element, scope, own), element.tag == "visual"
            placed = Shape("box", (0, 0, 0), vec3(X_MS[:3, 3]), X_MS[:3, :3], visible=drawn, collides=not drawn)
            geometry = element.find("geometry")
            for solid in geometry.findall("box", "cylinder", "capsule", "sphere", "mesh") if geometry else ():
                shapes = self._shapes(solid, placed, name)
                body.shapes, body.lacks_meshes = body.shapes + shapes, body.lacks_meshes or not shapes
        return body

    def _shapes(self, solid: Node, placed: Shape, link: str) -> list[Shape]:
        """A size that is left out is 1, as in SDF's specification."""
        if solid.tag == "mesh":
            uri = solid.find("uri")
            if uri is None:
                raise InputError("a <mesh> has no <uri>; add the name of its file")
            parts = self._meshes.pieces(uri.text(), vec3(_values(solid, "scale", (1, 1, 1))))
            return [part.as_shape(placed) for part in ([joined(parts)] if parts and placed.collides else parts)]
        if solid.tag == "box":
            return [replace(placed, size=vec3(abs(_values(solid, "size", (1, 1, 1)))))]
        radius = abs(_values(solid, "radius", (1,))[0])
        if solid.tag == "sphere":
            return [replace(placed, kind="sphere", size=(radius, 0, 0))]
        length = abs(_values(solid, "length", (1,))[0])
        if solid.tag == "capsule":
            length += 2 * radius
            self._notes.add("Each capsule is taken as the cylinder that holds it", link)
        return [replace(placed, kind="cylinder", size=(radius, length, 0))]


def _values(parent: Node | None, tag: str, default: tuple[float, ...]) -> Floats:
    """As many numbers from a child's text as `default` has."""
    child = parent.find(tag) if parent else None
    if child is None or not child.text():
        return np.array(default, float)
    if (values := parse_numbers(child.text(), len(default))) is None:
        wanted = "a finite number" if len(default) == 1 else f"{len(default)} finite numbers, with spaces between"
        raise InputError(f"<{tag}>{child.text()[:60]}</{tag}> must be {wanted}")
    return values
