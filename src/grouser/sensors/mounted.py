"""A device of a `devices` table on its rover: this declares its stream, service and columns, and guards its calls."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from grouser.dynamics.protocol import Dynamics
from grouser.interface.messages import Reading, StreamInfo
from grouser.interface.rover import finite
from grouser.rovers.solids import rotation_from_rpy
from grouser.sensors.device import Act, DeviceBase, DeviceError
from grouser.sensors.kinds.base import BuiltInDevice, Carrier
from grouser.sensors.kinds.gripper import GripperDevice
from grouser.sensors.kinds.lamp import Lamp
from grouser.sensors.plugin import Device, Trigger
from grouser.sensors.scene_view import SceneView
from grouser.sensors.timing import Schedule, generator
from grouser.support.arrays import Floats
from grouser.support.errors import GrouserError, InputError, unknown_name
from grouser.support.user_code import describe

_RESERVED = ("time", "sequence", "fields")


class MountedDevice(DeviceBase):
    """`key` says where its table is, for messages."""

    def __init__(
        self,
        name: str,
        device: Device,
        key: str,
        rover: str,
        engine: Dynamics,
        view: Callable[[float], SceneView],
        seed: int,
        act: Act,
    ) -> None:
        super().__init__()
        self._name, self.device, self._key, self._rover = name, device, key, rover
        self._engine, self._view, self._seed, self._act = engine, view, seed, act
        settings, links = device.settings, [link.name for link in engine.rover.links]
        link, offset = engine.rover.device_mounts.get(name, (settings.link or links[0], (0.0, 0.0, 0.0)))
        if isinstance(device, BuiltInDevice) and not settings.link and (own := device.default_link(engine.rover)):
            link, offset = own, (0.0, 0.0, 0.0)
        if link not in links:
            raise InputError(f"{key}.link: {unknown_name('link', link, links)}")
        self._link, self._X_LD = links.index(link), np.eye(4)
        self._X_LD[:3, :3] = rotation_from_rpy(*np.radians([settings.roll_deg, settings.pitch_deg, settings.yaw_deg]))
        self._X_LD[:3, 3] = np.add(offset, settings.position)
        if isinstance(device, BuiltInDevice):
            carrier = Carrier(engine, self._link, self._X_LD, name, lambda view: self._last_change(view)[0])
            device.attach(carrier, generator(seed, f"{name} calibration"))
        is_dock = isinstance(device, GripperDevice) and engine.rover.grippers[name].kind == "dock"
        if settings.noise and (is_dock or isinstance(device, Lamp)):
            kind = "dock" if is_dock else "lamp"
            engine.ground.notes.append(f"{key}.noise is not used, because a {kind}'s readings have no noise; remove it")
        self.schedule = Schedule(settings.rate, settings.delay)
        declared = {"link": links[self._link], "X_LD": self._X_LD, "parameters": tuple(device.parameters)}
        declared |= {"topic": settings.topic, "frame": settings.frame}
        self.info = StreamInfo(name, "Reading", ros_type=device.ros_type, **declared)  # type: ignore[arg-type]
        self.streams[f"device/{name}"] = self
        #: Gives a sample as its readers get it, with the device's faults.
        self.output: Callable[[int], Reading] = self.sample
        fields = [device.telemetry] if isinstance(device.telemetry, str) else device.telemetry
        self.columns = {f"{name}_{field}": field for field in fields}
        if device.parameters:
            # Each change is kept with its time for as long as a sample from before it can be read.
            self.state["changes"] = [[-1.0, dict(device.parameters)]]
            self.services[f"set/{name}"], self.actions[f"set/{name}"] = self._set, self._apply

    @contextlib.contextmanager
    def _guarded(self, time: float) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise DeviceError(
                f"{self._key}: {type(self.device).__name__} failed at {time:g} s: {describe(error)}"
            ) from error

    def pose(self, view: SceneView) -> Floats:
        return view.link_poses(self._rover)[self._link] @ self._X_LD

    def parameters(self, view: SceneView) -> Mapping[str, float]:
        return self._last_change(view)[1]

    def _last_change(self, view: SceneView) -> tuple[float, Mapping[str, float]]:
        changes = self.state.get("changes", [[-1.0, {}]])
        since, values = next((one for one in reversed(changes) if one[0] < view.cutoff - 1e-9), changes[0])
        return since, values

    def sample(self, sequence: int) -> Reading:
        return self.sample_at(self.schedule.trigger(sequence), sequence)

    def sample_at(self, time: float, sequence: int) -> Reading:
        """As if it were triggered at that recent time. `sequence` chooses its noise."""
        view = self._view(time)
        pose, parameters, random = self.pose(view), self.parameters(view), generator(self._seed, self._name, sequence)
        with self._guarded(time):
            fields = self.device.sample(view, Trigger(time, sequence, pose, self._rover, random, dict(parameters)))
            if not isinstance(fields, Mapping):
                raise GrouserError(f"sample must return a dict of fields, not {fields!r:.60}")
            return Reading({name: _field(name, value) for name, value in fields.items()}, time, sequence)

    def ros_message(self, reading: Reading, build: Callable[..., Any]) -> Any:
        """`build` takes the message's fields, and the `time` of its stamp."""
        device = self.device
        stamp = device.stamp(reading) if isinstance(device, BuiltInDevice) else reading.time
        with self._guarded(reading.time):
            return build(device.to_ros(dict(reading.fields)), time=stamp)

    def row(self, time: float) -> list[float]:
        if (sequence := self.schedule.newest(time)) < 0 or self.schedule.is_lost(sequence):
            return [math.nan] * len(self.columns)
        fields = self.output(sequence).fields
        with self._guarded(time):
            for field in self.columns.values():
                if not isinstance(fields.get(field), float | int):
                    raise GrouserError(f"its telemetry names {field!r}, which is not one number of its reading")
        return [float(fields[field]) for field in self.columns.values()]

    @property
    def setpoints(self) -> Mapping[str, float]:
        """Its parameters as they were last set."""
        return dict(self.state["changes"][-1][1])

    def _set(self, values: Mapping[str, Any]) -> None:
        self._act(f"set/{self._name}", self.checked(values))

    def checked(self, values: Mapping[str, Any]) -> dict[str, float]:
        for parameter in values.keys() - self.device.parameters.keys():
            raise InputError(f"device {self._name}: {unknown_name('parameter', parameter, self.device.parameters)}")
        checked = {parameter: finite(value, f"device {self._name}: {parameter}") for parameter, value in values.items()}
        for parameter, (low, high) in self.device.ranges.items():
            if not low <= (value := checked.get(parameter, low)) <= high:
                raise InputError(f"device {self._name}: {parameter} must be from {low:g} to {high:g}, not {value:g}")
        return checked

    def _apply(self, values: Mapping[str, Any]) -> None:
        changes, now = self.state["changes"], self._engine.time
        changes.append([now, changes[-1][1] | self.checked(values)])
        if isinstance(self.device, BuiltInDevice):
            self.device.obey(changes[-1][1])
        while changes[1][0] < now - self._engine.memory:
            del changes[0]


def _field(name: Any, value: Any) -> Any:
    """A value as every transport carries it."""
    if not isinstance(name, str) or not name.isidentifier() or name in _RESERVED:
        raise GrouserError(f"{name!r:.60} cannot name a field; use an identifier other than {', '.join(_RESERVED)}")
    if isinstance(value, str):
        return str(value)
    array = np.array(value)
    if array.dtype.kind not in "biuf":
        raise GrouserError(f"the field {name} must be a number, an array of numbers or text, not {value!r:.60}")
    return array if array.ndim else array.item()
