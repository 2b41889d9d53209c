"""A robot model as its file gives it, before any repair, and the notes on the repairs that are made.

Every position and direction is in one frame for the whole model, in the pose that the file draws, and joints are
measured from that pose. The steps of an import change a `RawModel` in place.
"""

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from grouser.rovers.cameras import CameraSettings
from grouser.rovers.description import Coupling, Role, Shape
from grouser.rovers.ros_model import CommandTopic, RosModel
from grouser.rovers.solids import outline, vec3
from grouser.support.arrays import Floats

Pose = tuple[Floats, Floats]  # a rotation and a position

MAX_LINKS = 2000
OTHER_SENSORS = "Sensors that cannot be imported are left out"
WHOLE_TURN = 6.2  # rad: limits of ±3.14 are commonly meant as none
CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NAMES_SHOWN, _NAMES_SHOWN_IN_FULL = 4, 30


class Notes:
    """The assumptions made so far. Repairs of one kind share a line, which ends with the names that it concerns."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}
        self._in_full: set[str] = set()

    def add(self, text: str, *names: str, in_full: bool = False) -> None:
        """Record an assumption about `names`. A long list is shortened, but much less so with `in_full`."""
        self._names.setdefault(text, {}).update(dict.fromkeys(names))
        if in_full:
            self._in_full.add(text)

    def lines(self) -> tuple[str, ...]:
        lines = []
        for text, names in self._names.items():
            shown = _NAMES_SHOWN_IN_FULL if text in self._in_full else _NAMES_SHOWN
            lines.append(CONTROL_CHARACTERS.sub(" ", f"{text}: {listing(list(names), shown)}" if names else text))
        return tuple(lines)


def listing(names: list[str], shown: int) -> str:
    if len(names) <= shown + 2:
        return ", ".join(names)
    return f"{', '.join(names[:shown])} and {len(names) - shown} more"


def unique(name: str, taken: Container[str]) -> str:
    """`name`, with a number after it if it is taken."""
    found, count = name, 1
    while found in taken:
        count += 1
        found = f"{name}_{count}"
    return found


@dataclass(eq=False)
class RawJoint:
    """A joint. A "free" one has several degrees of freedom. A figure that the file leaves out is None."""

    name: str
    kind: Literal["hinge", "slide", "fixed", "free"] = "fixed"
    axis: Floats = field(default_factory=lambda: np.array([1.0, 0.0, 0.0]))
    limits: tuple[float, float] | None = None
    effort: float | None = None
    speed: float | None = None
    stiffness: float = 0.0
    damping: float = 0.0
    friction: float = 0.0
    role: Role | None = None
    start: float = 0.0
    spring_reference: float = 0.0
    armature: float = 0.0
    reference: float = 0.0  # the position that the file gives to the pose that it draws
    is_actuated: bool = False  # the file gives it an actuator


@dataclass(eq=False)
class Body:
    """A link, with the joint at its `origin` that carries it."""

    name: str
    parent: str | None = None
    joint: RawJoint = field(default_factory=lambda: RawJoint(""))
    origin: Floats = field(default_factory=lambda: np.zeros(3))
    mass: float = 0.0
    center: Floats = field(default_factory=lambda: np.zeros(3))
    inertia: Floats = field(default_factory=lambda: np.zeros((3, 3)))
    shapes: list[Shape] = field(default_factory=list)
    lacks_meshes: bool = False
    shapeless_mass: float = 0.0  # of the links merged into it that have no shapes
    is_estimated: bool = False  # its inertia was computed, and is not the file's

    def points(self) -> Floats:
        """Points whose convex hull holds its shapes."""
        return outlines(self.shapes)

    def move(self, rotation: Floats, shift: Floats) -> None:
        """p ↦ rotation p + shift."""
        self.origin, self.center = rotation @ self.origin + shift, rotation @ self.center + shift
        self.joint.axis = rotation @ self.joint.axis
        self.inertia = rotation @ self.inertia @ rotation.T
        self.shapes = [
            replace(shape, position=vec3(rotation @ shape.position + shift), rotation=rotation @ shape.rotation)
            for shape in self.shapes
        ]


def outlines(shapes: Iterable[Shape]) -> Floats:
    return np.vstack([np.zeros((0, 3)), *map(outline, shapes)])


@dataclass(eq=False)
class NamedFrame:
    """A frame that the file names, such as a link that was merged into another, or a camera facing `ahead`."""

    body: str
    origin: Floats
    ahead: Floats = field(default_factory=lambda: np.array([1.0, 0.0, 0.0]))
    up: Floats = field(default_factory=lambda: np.array([0.0, 0.0, 1.0]))  # of a camera's picture
    camera: CameraSettings | None = None
    device: dict[str, Any] = field(default_factory=dict)  # a device's table, without its pose
    parent: str | None = None  # of a link, in the file's own tree
    joint: str = ""  # between the two

    @property
    def rotation(self) -> Floats:
        return np.column_stack([self.ahead, np.cross(self.up, self.ahead), self.up])


class ControllerFile(NamedTuple):
    """The YAML files of a ros2_control plug-in. `topic` takes a name and a `node`, and gives the full name."""

    names: list[str]
    namespace: str
    topic: Callable[..., str]


@dataclass(eq=False)
class RawModel:
    """`bodies` lists each parent before its children. `couplings` are by follower."""

    name: str
    bodies: dict[str, Body]
    notes: Notes
    couplings: dict[str, Coupling] = field(default_factory=dict)
    frames: dict[str, NamedFrame] = field(default_factory=dict)
    cameras: dict[str, NamedFrame] = field(default_factory=dict)
    stated_radius: float | None = None  # the wheel radius that a drive plug-in is told
    footprint: NamedFrame | None = None  # the dummy root link, which by convention is on the ground
    #: Each link's own frame, as a reader states it. One that is left out is at the body's origin, and not turned.
    link_poses: dict[str, Pose] = field(default_factory=dict)
    links: dict[str, NamedFrame] = field(default_factory=dict)  # those frames, once the repairs have begun
    devices: dict[str, NamedFrame] = field(default_factory=dict)
    ros: RosModel = field(default_factory=RosModel)
    controller_files: list[ControllerFile] = field(default_factory=list)
    has_control_tags: bool = False  # <ros2_control>

    def add_topics(self, *pairs: tuple[str, str]) -> None:
        """Sources and their topics. An empty topic is passed over."""
        self.ros = replace(self.ros, topics=(*self.ros.topics, *(pair for pair in pairs if pair[1])))

    def add_commands(self, *commands: CommandTopic) -> None:
        self.ros = replace(self.ros, commands=(*self.ros.commands, *(one for one in commands if one.topic)))

    @property
    def all_frames(self) -> list[NamedFrame]:
        return [frame for table in (self.frames, self.cameras, self.devices, self.links) for frame in table.values()]

    @property
    def root(self) -> Body:
        return next(iter(self.bodies.values()))

    @property
    def jointed(self) -> dict[str, Body]:
        """Every body but the root, by the name of its joint."""
        return {body.joint.name: body for body in self.bodies.values() if body.parent is not None}

    @property
    def span(self) -> float:
        """The diagonal of the box that holds the moving joints: the one size of a model that needs no mesh."""
        origins = [body.origin for body in self.jointed.values() if body.joint.kind in ("hinge", "slide")]
        return float(np.linalg.norm(np.ptp(origins, axis=0))) if origins else 0.0

    def children(self, body: Body) -> list[Body]:
        return [other for other in self.bodies.values() if other.parent == body.name]

    def subtree(self, body: Body) -> list[Body]:
        """`body` and all that hang from it."""
        found = {body.name: body}
        for other in self.bodies.values():
            if other.parent in found:
                found[other.name] = other
        return list(found.values())

    def ancestors(self, body: Body) -> list[Body]:
        """The bodies between `body` and the root, nearest first."""
        chain = []
        while body.parent is not None:
            body = self.bodies[body.parent]
            chain.append(body)
        return chain[:-1]

    def move(self, bodies: Iterable[Body], rotation: Floats, shift: Floats) -> None:
        """Move some bodies, and the frames on them."""
        names = set()
        for body in bodies:
            body.move(rotation, shift)
            names.add(body.name)
        for frame in self.all_frames:
            if frame.body in names:
                frame.origin, frame.ahead = rotation @ frame.origin + shift, rotation @ frame.ahead
                frame.up = rotation @ frame.up

    def keep(self, bodies: Iterable[Body]) -> None:
        """Forget all the other bodies, with their frames and couplings."""
        self.bodies = {body.name: body for body in bodies}
        moving = {name for name, body in self.jointed.items() if body.joint.kind in ("hinge", "slide")}
        for name, coupling in self.couplings.items():
            if name in moving and coupling.leader not in moving:
                self.notes.add("Mimics of a joint that is fixed or does not exist are ignored", name)
        self.couplings = {name: one for name, one in self.couplings.items() if {name, one.leader} <= moving}
        self.frames, self.cameras, self.devices, self.links = (
            {name: frame for name, frame in table.items() if frame.body in self.bodies}
            for table in (self.frames, self.cameras, self.devices, self.links)
        )
