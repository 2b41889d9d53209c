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
    """The keys that every `[rover.devices.NAME]` table has."""

    kind: str
    link: str = ""  # the link that carries it; the chassis by default
    position: Triple = (0.0, 0.0, 0.0)  # from that link's origin, along the chassis's axes
    pitch_deg: float = 0.0  # below the horizontal
    yaw_deg: float = 0.0  # to the left
    roll_deg: float = 0.0  # clockwise, as seen from behind
    rate: Rate = 10.0
    delay: Delay = 0.0
    noise: Annotated[float, Field(ge=0)] = 0.0  # its meaning is the device's own
    topic: Annotated[str, Field(max_length=200)] = ""  # a ROS topic that it is published on, beside devices/NAME
    frame: Annotated[str, Field(max_length=200)] = ""  # the frame that its ROS messages name
    enabled: bool = True
    optional: bool = False  # where it cannot work, it is left out with a note and not refused


class Trigger(NamedTuple):
    """One sample of a device."""

    time: float
    sequence: int
    pose: Floats  # the device's own, 4 x 4 in the world, with x forward and z up
    rover: str  # the name of the rover that carries it
    random: np.random.Generator  # depends only on the seed, the device's name and the sequence number
    parameters: Mapping[str, float]


class Device:
    """Subclass this, and write `sample`."""

    #: Subclass it too, to add keys.
    Settings: ClassVar[type[DeviceSettings]] = DeviceSettings
    #: The ROS 2 message that a reading is published as. Without one, its numbers go into a Float64MultiArray.
    ros_type: str = ""
    #: The fields of a reading that become columns of telemetry.csv. Each must be one number.
    telemetry: ClassVar[tuple[str, ...]] = ()
    #: The fields whose length changes from one reading to the next. Gymnasium's observations leave them out.
    ragged: ClassVar[tuple[str, ...]] = ()
    #: Numbers that onboard software can `set`, with their first values.
    parameters: Mapping[str, float] = {}
    #: The least and the most that some of those may be set to.
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {}

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        """A reading's fields: numbers, arrays or text.

        It may be called late, more than once or never, so it must depend on nothing but its arguments and `settings`.
        """
        raise NotImplementedError("a device needs a method sample(self, view, trigger)")

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        """The fields of the `ros_type` message, with a dict for a nested one. Grouser fills in the header."""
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
