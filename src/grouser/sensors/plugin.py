"""The base class of users' own devices, and how a scenario's `kind` finds one."""

import inspect
from collections.abc import Mapping
from importlib import metadata
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from grouser.sensors.scene_view import SceneView
from grouser.sensors.settings import Delay, Rate
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import Settings, Triple, fold_key, validate
from grouser.support.user_code import describe, import_source

ENTRY_POINTS = "grouser_devices"
_CLASSES = {
    "force_torque": "ForceTorque",
    "gnss": "Gnss",
    "gripper": "GripperDevice",
    "imu": "LinkImu",
    "lamp": "Lamp",
    "lidar": "Lidar",
    "magnetometer": "Magnetometer",
    "sun_sensor": "SunSensor",
}
_BUILT_IN = {kind: f"grouser.sensors.kinds.{kind}:{name}" for kind, name in _CLASSES.items()}


class DeviceSettings(Settings):
    """Keys that every kind of device takes, in addition to its own below. A table named after a model file's sensor
    changes that sensor. A device's own x is forward and z up. All default errors are assumed.
    """

    kind: str
    """A built-in kind, or your own class as `FILE.py:Class`, `module:Class` or an entry point in the group
    `grouser_devices`.
    """
    link: str = ""
    """Parent link. Default: `"chassis"`."""
    position: Triple = (0.0, 0.0, 0.0)
    """Position in m from the link's origin."""
    pitch_deg: float = 0.0
    """Angle below the horizontal."""
    yaw_deg: float = 0.0
    """Angle to the left."""
    roll_deg: float = 0.0
    """Clockwise roll, seen from behind."""
    rate: Rate = 10.0
    """Sample rate in Hz."""
    delay: Delay = 0.0
    """Latency in s from a sample's trigger until it can be read."""
    noise: Annotated[float, Field(ge=0)] = 0.0
    """Noise level, usually a standard deviation. Each kind defines it."""
    topic: Annotated[str, Field(max_length=200)] = ""
    """A ROS topic for it, in addition to `devices/NAME`."""
    frame: Annotated[str, Field(max_length=200)] = ""
    """Overrides the `frame_id` of its ROS messages."""
    enabled: bool = True
    """`false` removes the device, even one from a model file."""
    optional: bool = False
    """Where it cannot work, leave it out with a note instead of an error. Gymnasium does not observe optional devices.
    Default: `false`; `true` for a model file's.
    """


class Trigger(NamedTuple):
    """One sample of a device."""

    time: float
    sequence: int
    pose: Floats  # the device's own, 4 x 4 in the world, with x forward and z up
    rover: str  # the name of the rover that carries it
    random: np.random.Generator  # depends only on the seed, the device's name and the sequence number
    parameters: Mapping[str, float]


class Device:
    """The base class of your own sensors. Subclass it and implement `sample`.

    Mount it with a `[rover.devices.NAME]` table whose `kind` is `FILE.py:Class`, `module:Class` or the name of an
    entry point in the group `grouser_devices`. Its readings are then at `rover.devices[NAME]` in process, over shared
    memory and in recordings, on the ROS 2 topic `devices/NAME`, and in Gymnasium's observations as `NAME_FIELD`.
    Clients need none of your code. A device runs with your permissions, like any program.
    """

    Settings: ClassVar[type[DeviceSettings]] = DeviceSettings
    """The pydantic model of the device's table. To add keys, nest a subclass of `grouser.Device.Settings` with this
    name. The meaning of the inherited key `noise`, which is 0 by default, is up to your class.
    """
    ros_type: str = ""
    """The ROS 2 message type of a reading, such as `"sensor_msgs/msg/Range"`. Fields are matched by name, or mapped by
    `to_ros`. Without a type, all the numbers of a reading are published as one `Float64MultiArray`.
    """
    telemetry: ClassVar[tuple[str, ...]] = ()
    """The fields that become the columns `NAME_FIELD` of `telemetry.csv`. Each must be a single number."""
    ragged: ClassVar[tuple[str, ...]] = ()
    """The fields whose length varies between readings. Gymnasium's observations leave them out, and need every other
    array to keep its shape.
    """
    parameters: Mapping[str, float] = {}
    """Initial values of the numbers that onboard software can change, as in `rover.devices[NAME].set(gain=2)`. Each
    change goes into the command log. In `sample`, read the current values from `trigger.parameters`.
    """
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """The allowed `(min, max)` of any of the `parameters`, by name."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings
        """The validated keys of the device's table, as an instance of `Settings`."""

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        """Compute one reading.

        It runs only when a reading is needed, which may be late, more than once or never. So the result must depend
        only on the arguments and `self.settings`. An exception ends the run, with a message that names the device
        and your line.

        `trigger` describes the sample:

        - `time`, `sequence`: its time in s, and its number.
        - `pose`: the device's 4 x 4 pose in the world, with x forward and z up.
        - `rover`: the name of the rover that carries the device.
        - `random`: a NumPy generator that depends only on the seed, the device's name and `sequence`.
        - `parameters`: the values of `parameters` at that time.

        `view` is the read-only world at that time, including moved soil and moving objects:

        - `rovers`, `objects`: the names of those present. `pose(name)` gives the 4 x 4 pose of each.
        - `height(x, y)`: the soil's height in m, for numbers or arrays.
        - `sun`: the unit vector toward the Sun.
        - `lights`: the lights, each with a `name` and a `direction` toward it. A lit lamp also has `position` and
          `candela`.
        - `cast_rays(origins, directions, max_range)`: for each ray, the `distance` in m (infinite without a hit), the
          `label` as in a camera's label image, and the `name` of the rover or object hit.

        Rays hit the soil (ruts, pits and heaps are labelled as soil), rocks, objects and rovers, including the
        device's own. They treat a rover's mesh as its convex hull, and pass out of any solid that they start in. One
        call takes up to a million rays, out to 10 km. On rocky ground it costs a few milliseconds, plus about 0.1 ms
        for each ray of 40 m.

        Returns:
            The reading's fields by name: numbers, arrays or text. They become the attributes of a `Reading`.
        """
        raise NotImplementedError("a device needs a method sample(self, view, trigger)")

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        """Map a reading's fields to those of the `ros_type` message. Override it if they differ in name or nesting.

        Args:
            fields: What `sample` returned.

        Returns:
            The message's fields by name, with a dict for each nested message. Grouser fills in the header.
        """
        return fields


def load_device(table: Mapping[str, Any], key: str) -> Device:
    kind = _find_class(table.get("kind"), key)
    if not (inspect.isclass(kind.Settings) and issubclass(kind.Settings, DeviceSettings)):
        raise InputError(f"{key}: {kind.__name__}.Settings must be a subclass of grouser.Device.Settings")
    try:
        settings = validate(kind.Settings, table, key)
        device = kind(settings)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{key}: {kind.__name__} cannot be made: {describe(error)}") from error
    device.settings = settings
    return device


def _find_class(kind: str | None, key: str) -> type[Device]:
    if kind in _BUILT_IN:  # the search of installed packages takes milliseconds
        kind = _BUILT_IN[kind]
    elif kind and ":" not in kind:
        installed = {point.name: point.value for point in metadata.entry_points(group=ENTRY_POINTS)} | _BUILT_IN
        kind = kind if kind in installed or fold_key(kind) not in _BUILT_IN else fold_key(kind)
        if kind not in installed:
            known = unknown_name("kind", kind, installed)
            raise InputError(f'{key}.kind: {known}; a device of your own is written "mine.py:Class"')
        kind = installed[kind]
    if not kind:
        raise InputError(f'{key}.kind: is missing; add one, such as kind = "mine.py:RangeFinder"')
    source, _, name = kind.rpartition(":")
    members = vars(import_source(source, f"{key}.kind"))
    classes = {title: one for title, one in members.items() if inspect.isclass(one) and issubclass(one, Device)}
    if name not in classes:
        raise InputError(f"{key}.kind: {source}: {unknown_name('subclass of grouser.Device', name, classes)}")
    return classes[name]
