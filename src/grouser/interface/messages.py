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
RESERVE = 0.2  # of the battery, likewise; assumed


class Command(NamedTuple):
    """An order to one motor's driver, which holds until the next. The setpoint is taken at the joint."""

    motor: str
    mode: Mode
    setpoint: float


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture: uint8 grey [row, column] or RGB [row, column, 3], or float32 metres for depth."""

    image: Array
    time: float  # of the trigger
    sequence: int  # counts triggers, so a gap is a frame that this reader skipped


@dataclass(frozen=True, eq=False)
class ImuReading:
    """Means since the sample before, at the chassis's centre of mass and along its axes."""

    acceleration: Floats  # specific force: at rest, the planet's gravity upward
    angular_velocity: Floats
    time: float
    sequence: int


@dataclass(frozen=True, eq=False)
class JointReading:
    """Every joint's encoder, passive ones too, and every motor driver's read-outs, by name."""

    position: dict[str, float]
    speed: dict[str, float]
    torque: dict[str, float]
    current: dict[str, float]
    power: dict[str, float]
    time: float
    sequence: int


@dataclass(frozen=True, eq=False)
class Reading:
    """A message of a device of your own. Each of its `fields` is also an attribute."""

    fields: dict[str, Any]
    time: float  # of the trigger
    sequence: int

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
    """A camera's geometry. Its optical frame C has z forward, x right and y down, and pixel centres are whole."""

    width: int
    height: int
    K: Floats
    distortion: Floats  # OpenCV's k1, k2, p1, p2, k3; or its fisheye model's k1 to k4
    link: str  # the link that carries it
    X_BC: Floats  # its pose in the chassis frame, with every joint at zero
    rate: float
    encoding: Literal["mono8", "rgb8", "32FC1"] = "mono8"
    right_of: str = ""  # the left camera of the stereo pair that it completes
    projection: Literal["pinhole", "fisheye"] = "pinhole"


@dataclass(frozen=True)
class Item:
    """What an object that is to be moved looks like."""

    name: str
    color: tuple[float, float, float]  # linear albedo
    size: tuple[float, float, float]  # its two widths, and its height
    shape: Literal["box", "cylinder", "sphere"] = "box"
    marker: MarkerSettings | None = None  # on its top, and perhaps on its sides
    port: tuple[float, float, float] | None = (
        None  # from its middle; by default a dock latches to the middle of its top
    )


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
    """What the rover is sent to do."""

    goal: tuple[float, float] | None = None
    tolerance: float = 1.0  # how near the goal counts as there
    waypoints: tuple[tuple[float, float], ...] = ()  # to pass on the way
    speed: float = CRUISING_SPEED  # on level ground
    slow_on_slopes: bool = True
    fetch: Fetch | None = None
    deploy: Deploy | None = None
    stays: tuple[float, ...] = ()  # seconds of work at each of the first waypoints
    orbital_map: OrbitalMap | None = None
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
    """All that onboard software knows before it starts."""

    description: RoverDescription
    start_pose: Floats  # X_WB, 4 x 4
    gravity: float
    calibrations: dict[str, Calibration] = field(default_factory=dict)
    mission: Mission = Mission()
    streams: dict[str, StreamInfo] = field(default_factory=dict)  # left empty, they are the `standard_streams`

    def __post_init__(self) -> None:
        if not self.streams:
            object.__setattr__(self, "streams", standard_streams(self.calibrations))
