"""What onboard software is told and what it orders. Units are SI, and times are the rover's clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from grouser.interface.orbital_map import OrbitalMap
from grouser.rovers.description import RoverDescription
from grouser.rovers.markers import MarkerSettings
from grouser.support.arrays import Array, Floats
from grouser.support.errors import unknown_name

Mode = Literal["torque", "speed", "position"]

IMU, JOINTS = "imu", "joints"  # the names of two streams
CRUISING_SPEED = 0.25  # m/s, for a mission that does not say
RESERVE = 0.2  # of the battery's charge, for a mission that does not say; assumed


class Command(NamedTuple):
    """An order to one motor's driver, which holds until the next. The setpoint is taken at the joint."""

    motor: str
    mode: Mode
    setpoint: float


@dataclass(frozen=True, eq=False)
class Frame:
    """A camera's message."""

    image: Array
    """`uint8` grey [row, column] or RGB [row, column, 3].

    Depth is `float32` metres along the optical axis, or along a fisheye's rays.
    """
    time: float
    """The time of the trigger."""
    sequence: int
    """The trigger's number. A gap means that this reader skipped frames."""


@dataclass(frozen=True, eq=False)
class ImuReading:
    """The IMU's message: means since the previous sample, at the origin of the chassis frame and along its axes."""

    acceleration: Floats
    """The specific force, which points up at rest."""
    angular_velocity: Floats
    """The angular velocity."""
    time: float
    """The time of the trigger."""
    sequence: int
    """The trigger's number."""


@dataclass(frozen=True, eq=False)
class JointReading:
    """The message of `rover.joints`. The measurements are dicts by joint name."""

    position: dict[str, float]
    """Every joint's position, passive ones included."""
    speed: dict[str, float]
    """Every joint's speed."""
    torque: dict[str, float]
    """Every motor's torque."""
    current: dict[str, float]
    """Every motor's current."""
    power: dict[str, float]
    """The electrical power that every motor draws."""
    time: float
    """The time of the trigger."""
    sequence: int
    """The trigger's number."""


@dataclass(frozen=True, eq=False)
class Reading:
    """The message of any other device."""

    fields: dict[str, Any]
    """The measurements by name. Each is also an attribute."""
    time: float
    """The time of the trigger."""
    sequence: int
    """The trigger's number."""

    def __getattr__(self, name: str) -> Any:
        fields = self.__dict__.get("fields", {})
        if name not in fields:
            raise AttributeError(unknown_name("field", name, fields))
        return fields[name]


@dataclass(frozen=True)
class MotorReading:
    position: float
    speed: float
    torque: float
    current: float
    power: float  # drawn from the supply
    time: float
    sequence: int


@dataclass(frozen=True, eq=False)
class Calibration:
    """A camera's intrinsics and mounting.

    The optical frame has z forward, x right and y down, and pixel centres are integers.
    """

    width: int
    """The width in pixels."""
    height: int
    """The height in pixels."""
    K: Floats
    """The 3 x 3 camera matrix."""
    distortion: Floats
    """OpenCV's k1, k2, p1, p2 and k3, or a fisheye's k1 to k4."""
    link: str
    """The link that carries the camera."""
    X_BC: Floats
    """The optical frame's pose in the chassis frame, with every joint at zero."""
    rate: float
    """The frame rate."""
    encoding: Literal["mono8", "rgb8", "32FC1"] = "mono8"
    """`mono8`, `rgb8`, or `32FC1` for depth."""
    right_of: str = ""
    """For a stereo pair's right camera, the left one's name."""
    projection: Literal["pinhole", "fisheye"] = "pinhole"


@dataclass(frozen=True)
class Item:
    """What an object that is to be moved looks like."""

    name: str
    color: tuple[float, float, float]  # linear albedo
    size: tuple[float, float, float]  # its two widths, and its height
    shape: Literal["box", "cylinder", "sphere"] = "box"
    marker: MarkerSettings | None = None  # on its top, and perhaps on its sides
    # Where a dock latches, from its middle. By default that is the middle of its top.
    port: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Fetch:
    """Items that lie somewhere in a yard, and are to be set down within `base_radius` of the base."""

    items: tuple[Item, ...]
    yard: tuple[float, float, float, float]  # west, south, east and north
    base: tuple[float, float]
    base_radius: float
    reach: float  # of the arm, from the chassis's centre of mass to an item's middle


@dataclass(frozen=True)
class Deploy:
    """Items that stand somewhere on a store, such as a lander. Each is to be set down level at its site."""

    items: tuple[Item, ...]
    sites: tuple[tuple[float, float], ...]
    tolerance: float
    max_tilt: float
    store: tuple[float, float]
    store_radius: float


@dataclass(frozen=True)
class Mission:
    """`rover.mission`: what the scenario asks of the rover."""

    goal: tuple[float, float] | None = None
    """The goal (x, y), or `None`."""
    tolerance: float = 1.0
    """The distance within which the goal is reached."""
    waypoints: tuple[tuple[float, float], ...] = ()
    """The points to pass before the goal, in order."""
    speed: float = CRUISING_SPEED
    """The cruising speed on level ground."""
    slow_on_slopes: bool = True
    fetch: Fetch | None = None
    """The `[fetch]` mission, with `items`, `base`, `base_radius`, the arm's `reach` and the `yard` (west, south, east,
    north). An item has a `name`, `color` and `size`, but no position.
    """
    deploy: Deploy | None = None
    """The `[deploy]` mission, with `items`, `sites`, `tolerance`, `max_tilt`, `store` and `store_radius`."""
    stays: tuple[float, ...] = ()
    """The seconds of work at each waypoint."""
    orbital_map: OrbitalMap | None = None
    """The map from `drive.orbital_map`, or `None`."""
    wait_for_sun: bool = True  # if not, a plan on that map is the quickest way, at once, whatever the charge
    reserve: float = RESERVE  # the charge below which a plan does not go
    earth_in_sight: bool = False  # whether a plan drives only with the Earth in sight


@dataclass(frozen=True, eq=False)
class StreamInfo:
    """What a device declares about one of its streams. Every transport works from this, and not from the name."""

    device: str
    message: Literal["Frame", "ImuReading", "JointReading", "Reading"]  # the class of its messages
    variances: tuple[float, ...] = ()  # of an IMU's angular velocity and acceleration
    # For a `Reading`.
    ros_type: str = ""
    link: str = ""  # the link that carries the device
    X_LD: Floats | None = None  # its pose in that link
    parameters: tuple[str, ...] = ()  # what can be set
    topic: str = ""  # a further ROS topic for its messages
    frame: str = ""  # the ROS frame that they name, if not the device's own name


def standard_streams(cameras: Iterable[str]) -> dict[str, StreamInfo]:
    """The streams of a backend that declares none: the IMU, the encoders and the cameras."""
    streams = {IMU: StreamInfo("imu", "ImuReading"), JOINTS: StreamInfo("encoders", "JointReading")}
    return streams | {camera_stream(name): StreamInfo(name, "Frame") for name in cameras}


def camera_stream(name: str) -> str:
    return f"camera/{name}"


@dataclass(frozen=True, eq=False)
class Briefing:
    """What a `Backend` tells its `Rover` at the start."""

    description: RoverDescription
    """The rover's model."""
    start_pose: Floats
    """The chassis's pose in the world."""
    gravity: float
    """The gravitational acceleration."""
    calibrations: dict[str, Calibration] = field(default_factory=dict)
    """Each camera's calibration, by name."""
    mission: Mission = Mission()
    """The mission."""
    streams: dict[str, StreamInfo] = field(default_factory=dict)  # left empty, they are the `standard_streams`

    def __post_init__(self) -> None:
        if not self.streams:
            object.__setattr__(self, "streams", standard_streams(self.calibrations))
