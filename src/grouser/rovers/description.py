"""A rover as the rest of Grouser sees it, whatever file it came from.

Every position and direction is given in the chassis frame B with all joints at zero. B has x forward, y left and z
up, and its origin is the chassis's centre of mass. Each link's frame is parallel to B at that pose and has its origin
at the link's joint. Links that are fixed to each other are one link.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np

from grouser.rovers.cameras import CameraSettings
from grouser.rovers.kind_tables import KindFigures, KindName
from grouser.rovers.power.figures import PowerSystem
from grouser.rovers.ros_model import RosModel
from grouser.support.arrays import Array, Floats
from grouser.support.pictures import Texture
from grouser.support.settings import fold_key

Vec3 = tuple[float, float, float]
Role = Literal["wheel", "steering", "suspension", "mast", "held"]
Contact = Literal["soft", "bekker", "point", "rigid"]


@dataclass(frozen=True, eq=False)
class Shape:
    """A solid that is drawn, collides, or both.

    `size` is a box's full lengths, a cylinder's (radius, length, 0) with its axis along its own z, or a sphere's
    (radius, 0, 0). A mesh has `vertices` in its own frame and triangular `faces`, and collides as its convex hull.
    """

    kind: Literal["box", "cylinder", "sphere", "mesh"]
    size: Vec3 = (0.0, 0.0, 0.0)
    position: Vec3 = (0.0, 0.0, 0.0)
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    vertices: Floats | None = None
    faces: Array | None = None
    color: Vec3 = (0.6, 0.6, 0.6)  # linear albedo
    visible: bool = True
    collides: bool = True
    #: A mesh's picture, of which `color` is then the mean, and its places [face, corner, u and v]. They are not sent.
    texture: Texture | None = field(default=None, metadata={"serialised": False})
    uv: Array | None = field(default=None, metadata={"serialised": False})


@dataclass(frozen=True)
class Motor:
    """A geared DC motor, with every figure taken at the joint: N m and rad/s, or N and m/s for a slide."""

    max_torque: float  # the driver's current limit
    max_speed: float  # the driver's speed limit, up to which the full torque is there
    rotor_inertia: float = 0.0  # the rotor's own, times the gear ratio squared
    friction: float = 0.0  # dry friction of motor and gear
    voltage: float = 28.0
    speed_gains: tuple[float, float, float] | None = None  # P, I, D; derived from the inertia when None
    position_gains: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Joint:
    """`rover.description.joints[NAME]`. It lies at its link's origin."""

    name: str
    role: Role
    """`wheel`, `steering`, `mast`, `suspension` (passive, perhaps sprung) or `held` (such as an arm's, which its motor
    holds until commanded).
    """
    axis: Vec3
    """The unit axis. A wheel whose axis is −y rolls forward at a negative speed."""
    kind: Literal["hinge", "slide"] = "hinge"
    limits: tuple[float, float] | None = None
    """The lower and upper position, or `None`."""
    stiffness: float = 0.0
    damping: float = 0.0
    start: float = 0.0  # its position when a run begins
    motor: Motor | None = None
    """Its motor, which has the joint's name, or `None`. A suspension joint's motor turns the far end of the spring."""
    spring_reference: float = 0.0  # the position at which its spring is relaxed, unless a motor turns the spring
    armature: float = 0.0  # inertia added to a joint with no motor; a motor has its `rotor_inertia` instead


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid body. `inertia` is 3 x 3, about `center_of_mass`."""

    name: str
    parent: str | None
    origin: Vec3
    joint: Joint | None
    mass: float
    center_of_mass: Vec3
    inertia: Floats
    shapes: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Wheel:
    """An item of `rover.description.wheels`. It touches the world as a cylinder, whatever its link's shapes are."""

    name: str
    """The name of its joint and its motor."""
    link: str
    center: Vec3
    """The position of its hub."""
    radius: float
    """The rim's radius, without grousers."""
    width: float
    """The rim's width."""
    steering: str | None = None
    """The name of the joint that steers it, or `None`."""
    grouser_height: float = 0.0
    grouser_count: int = 0
    stiffness: float | None = None  # radial, in N/m; a rigid wheel has none


@dataclass(frozen=True)
class Coupling:
    """follower = ratio x leader + offset, between two joints: a differential, or a URDF mimic."""

    follower: str
    leader: str
    ratio: float
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Arm:
    """A chain of driven joints. Its tool frame T has x pointing out of the tool."""

    joints: tuple[str, ...]
    link: str  # the last, which carries the tool
    X_BT: Floats
    reach: float  # the farthest that the tool gets from the first joint
    gripper: str = ""


@dataclass(frozen=True, eq=False)
class Gripper:
    """Its tool frame T is between the fingers' tips, which close along its y; or where a dock holds a port."""

    kind: Literal["fingers", "dock"]
    link: str
    X_BT: Floats
    force: float  # with which each finger presses, or a dock holds
    pads: tuple[str, ...] = ()  # the links that touch what it holds
    travel: dict[str, tuple[float, float]] = field(default_factory=dict)  # each finger motor's position: closed, open
    opening: float = 0.0  # the widest gap between the fingers
    depth: float = 0.0  # from T back to the palm
    overhang: float = 0.0  # of the fingers beyond T
    friction: float = 0.0
    capture: float = 0.0  # the offset and the angle within which a dock latches
    capture_angle: float = 0.0


@dataclass(frozen=True)
class Tray:
    """A level tray on the chassis."""

    center: Vec3  # of its floor
    size: tuple[float, float]  # inside the rim
    rim: float
    hold: float = 0.0  # N with which its floor clings to whatever stands on it, as hook-and-loop tape does


@dataclass(frozen=True, eq=False)
class RoverDescription(KindFigures):
    """`rover.description`, or the result of `load_rover`: a rover's model.

    Its geometry is in the chassis frame, with every joint at zero.
    """

    name: str
    links: tuple[Link, ...]  # the chassis first, and each parent before its children
    wheels: tuple[Wheel, ...]
    """The wheels."""
    couplings: tuple[Coupling, ...] = ()
    cameras: dict[str, CameraSettings] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    contact: Contact = "soft"  # how its wheels meet the soil
    devices: dict[str, dict[str, Any]] = field(default_factory=dict)  # the model's tables and the user's, by name
    #: For each of those: the link that carries it, and where in that link the place that its table names is.
    device_mounts: dict[str, tuple[str, Vec3]] = field(default_factory=dict)
    ros: RosModel = field(default_factory=RosModel, metadata={"serialised": False})  # only the simulator needs it
    arms: dict[str, Arm] = field(default_factory=dict)
    grippers: dict[str, Gripper] = field(default_factory=dict)  # by the names of their devices
    carrier: Tray | None = None
    power: PowerSystem | None = None

    @property
    def kind(self) -> str:
        return next((name for name in get_args(KindName) if getattr(self, name)), "wheeled")

    @property
    def mass(self) -> float:
        return sum(link.mass for link in self.links)

    @property
    def joints(self) -> dict[str, Joint]:
        """The joints by name, in the order of their links."""
        return {link.joint.name: link.joint for link in self.links if link.joint}

    @property
    def starts(self) -> dict[str, float]:
        """Internal: the joints' positions when a run begins."""
        starts = {name: joint.start for name, joint in self.joints.items()}
        for coupling in self.couplings:
            starts[coupling.follower] = coupling.ratio * starts[coupling.leader] + coupling.offset
        return starts

    def carried_by(self, link: str) -> list[Link]:
        """Internal: the named link and all that hang from it."""
        names = {link}
        for other in self.links:
            if other.parent in names:
                names.add(other.name)
        return [other for other in self.links if other.name in names]

    @property
    def arm_links(self) -> set[str]:
        """Internal: the links that the arms' joints move."""
        joints = {joint for arm in self.arms.values() for joint in arm.joints}
        firsts = [link.name for link in self.links if link.joint and link.joint.name in joints]
        return {other.name for first in firsts for other in self.carried_by(first)}

    @property
    def differential(self) -> bool:
        """Internal: whether two suspension joints, each with wheels of its own to balance, are coupled."""
        rims = {wheel.link for wheel in self.wheels}
        loads = {
            link.joint.name: rims & {other.name for other in self.carried_by(link.name)}
            for link in self.links
            if link.joint and link.joint.role == "suspension"
        }
        pairs = [(loads.get(one.follower, set()), loads.get(one.leader, set())) for one in self.couplings]
        return any(min(len(first), len(second)) > 1 and not first & second for first, second in pairs)


def with_assumptions(rover: RoverDescription, *lines: str) -> RoverDescription:
    """The rover with more lines under its `assumptions`."""
    return replace(rover, assumptions=(*rover.assumptions, *lines))


def enabled_devices(rover: RoverDescription) -> dict[str, dict[str, Any]]:
    """The tables of the devices that are not switched off with `enabled = false`."""
    return {name: table for name, table in rover.devices.items() if table.get("enabled") is not False}


def devices_of_kind(rover: RoverDescription, kind: str) -> dict[str, dict[str, Any]]:
    """The tables of the enabled devices of a built-in kind, however they spell it."""
    return {name: table for name, table in enabled_devices(rover).items() if fold_key(str(table.get("kind"))) == kind}
