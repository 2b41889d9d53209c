"""The rover as onboard software sees it. The same class serves in process, over shared memory and on hardware."""

import contextlib
import functools
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from grouser.interface.arm import Arm, ArmBlocked
from grouser.interface.backend import Backend
from grouser.interface.messages import (
    IMU,
    JOINTS,
    Calibration,
    Command,
    Frame,
    ImuReading,
    JointReading,
    Mode,
    MotorReading,
    Reading,
    StreamInfo,
    camera_stream,
)
from grouser.interface.operator import Operator
from grouser.interface.points import depth_points
from grouser.rovers.arms import working_arm
from grouser.rovers.arms.surroundings import Unreachable
from grouser.rovers.steering import Steering
from grouser.support.arrays import Array, Floats
from grouser.support.closing import Closing
from grouser.support.errors import InputError, unknown_name

T = TypeVar("T")

MOST_KEPT = 1000  # messages that one `read_all` can return
_LATE = 10.0  # s by which a time to wake may have passed, before it is taken for a duration
_LARGEST = 1e9  # of any number in a command


class UnknownName(InputError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


class Named(Mapping[str, T]):
    """A dict that answers an unknown name with the nearest that exists."""

    def __init__(self, kind: str, items: dict[str, T]) -> None:
        self._kind, self._items = kind, items

    def __getitem__(self, name: str) -> T:
        if name not in self._items:
            raise UnknownName(unknown_name(self._kind, name, self._items))
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return f"<{self._kind}s {', '.join(self._items)}>"


class Stream(Generic[T]):
    """One reader of a sensor's messages."""

    def __init__(self, rover: "Rover", stream: str, reader: str = "") -> None:
        self._rover, self._stream, self._reader = rover, stream, reader or stream

    def read(self) -> T:
        """Return the newest unread message, and wait only if there is none.

        After 10 s without one, it raises `SensorTimeout`.
        """
        return self._take(1)[0]

    def ready(self) -> bool:
        """Return whether there is an unread message."""
        newest = self._rover.backend.call("newest", {"stream": self._stream})
        return bool(newest > self._rover.last_read.get(self._reader, -1))

    def _take(self, most: int) -> list[T]:
        last_read = self._rover.last_read
        messages = list(self._rover.backend.read(self._stream, last_read.get(self._reader, -1), most))
        last_read[self._reader] = messages[-1].sequence
        return messages


class Sensor(Stream[T]):
    """`rover.imu` and `rover.joints`: a reader of one sensor's messages."""

    def read_all(self) -> list[T]:
        """Return all unread messages of the last 2 s, oldest first. It waits as `read` does."""
        return self._take(MOST_KEPT)


class DeviceReader(Sensor[Reading]):
    """`rover.devices[NAME]`: a `Sensor` whose messages are `Reading` objects."""

    def __init__(self, rover: "Rover", stream: str, info: StreamInfo) -> None:
        super().__init__(rover, stream)
        self.name, self.parameters = info.device, info.parameters

    def set(self, *values: float, **named: float) -> None:
        """Change the device's parameters, in order or by name, for the samples triggered from now on."""
        if not self.parameters or len(values) > len(self.parameters):
            raise InputError(f"device {self.name}: its parameters are: {', '.join(self.parameters) or 'none'}")
        given = dict(zip(self.parameters, values, strict=False)) | named
        checked = {name: finite(value, f"device {self.name}: {name}") for name, value in given.items()}
        self._rover.backend.call(f"set/{self.name}", {"values": checked})


class Camera(Stream[Frame]):
    """`rover.cameras[NAME]`. It has a `Sensor`'s `read` and `ready`, and its messages are `Frame` objects."""

    def __init__(self, rover: "Rover", name: str, calibration: Calibration) -> None:
        super().__init__(rover, camera_stream(name))
        self.name = name
        self.calibration = calibration
        """The camera's `Calibration`."""

    def points(self, frame: Frame) -> Array:
        """Convert a depth frame to points [row, column, xyz] in the optical frame, with NaN where there is no depth."""
        return depth_points(self.calibration, frame.image)


class MotorHandle:
    """`rover.motors[NAME]`: a servo driver.

    Values are at the joint, in rad, rad/s and N m; or in m, m/s and N for a slide. Setpoints are clamped to the motor's
    and the joint's limits.
    """

    def __init__(self, rover: "Rover", name: str) -> None:
        self.name = name
        self._rover = rover
        self._encoders: Stream[JointReading] = Stream(rover, JOINTS, f"motor/{name}")

    def set_position(self, position: float) -> None:
        """Command a position."""
        self._set("position", position)

    def set_speed(self, speed: float) -> None:
        """Command a speed."""
        self._set("speed", speed)

    def set_torque(self, torque: float) -> None:
        """Command a torque."""
        self._set("torque", torque)

    def _set(self, mode: Mode, setpoint: float) -> None:
        self._rover.backend.command([Command(self.name, mode, finite(setpoint, f"motor {self.name}: the {mode}"))])

    def read(self) -> MotorReading:
        """Return this motor's `position`, `speed`, `torque`, `current`, `power`, `time` and `sequence` from the newest
        unread `JointReading`. It waits if there is none.
        """
        joints, name = self._encoders.read(), self.name
        read_outs = (joints.position, joints.speed, joints.torque, joints.current, joints.power)
        position, speed, torque, current, power = (by_name[name] for by_name in read_outs)
        return MotorReading(position, speed, torque, current, power, joints.time, joints.sequence)


class Rover(Closing):
    """All that onboard software sees: motors, sensors, a clock and a mission.

    It comes from `sim.rover`, `connect` or `open_recording`, or wraps your own `Backend`. A command holds until the
    next one.
    """

    def __init__(self, backend: Backend) -> None:
        briefing = backend.briefing
        self.backend = backend
        self.last_read: dict[str, int] = {}
        self.description = briefing.description
        """The `RoverDescription`."""
        self.start_pose = briefing.start_pose.copy()
        """The chassis's pose in the world at the start. Tracking it from there is your code's job."""
        self.gravity = briefing.gravity
        """The gravitational acceleration."""
        self.mission = briefing.mission
        """The `Mission`."""
        motors = [name for name, joint in self.description.joints.items() if joint.motor]
        self.motors = Named("motor", {name: MotorHandle(self, name) for name in motors})
        """A `MotorHandle` for each motor, by name."""
        self.cameras = Named("camera", {name: Camera(self, name, one) for name, one in briefing.calibrations.items()})
        """A `Camera` for each camera and depth stream, by name."""
        self.imu: Sensor[ImuReading] = Sensor(self, IMU)
        """The IMU."""
        self.joints: Sensor[JointReading] = Sensor(self, JOINTS)
        """The encoders and motor drivers."""
        readers: dict[str, Stream[Any]] = {
            info.device: DeviceReader(self, stream, info) if info.message == "Reading" else Sensor(self, stream)
            for stream, info in briefing.streams.items()
        }
        self.devices = Named("device", readers | dict(self.cameras))
        """Every reader by name: `imu`, `encoders`, the cameras, and a `DeviceReader` for each other device."""
        self.arms = Named("arm", {name: Arm(backend, name) for name in self.description.arms})
        """Every `Arm`, by name."""
        self.operator = Operator(backend)
        """The `Operator`, which is the link to the ground station."""
        self._picked_at = 0.0

    @functools.cached_property
    def _steering(self) -> Steering:
        return Steering(self.description)

    @property
    def time(self) -> float:
        """The time since the start, on the rover's clock."""
        return self.backend.now()

    @property
    def arm(self) -> Arm:
        """The first of `arms`."""
        if not self.arms:
            raise InputError(f'rover {self.description.name} has no arm; mount one with [arms.NAME], or use "lru-arm"')
        return next(iter(self.arms.values()))

    @property
    def sun(self) -> Floats:
        """The unit vector toward the Sun, in the world."""
        return np.array(self.backend.call("sun", {}))

    def sleep(self, seconds: float) -> None:
        """Wait on the rover's clock."""
        if finite(seconds, "sleep: the time") < 0:
            raise InputError(f"sleep: the time must be zero or more seconds, not {seconds}")
        self.backend.wait_until(self.backend.now() + seconds)

    def hibernate(
        self, until: float | None = None, charge: float | None = None, sunrise: bool = False, *, wait: bool = True
    ) -> None:
        """Park and sleep on low power until the clock time `until`, a `charge` (0 to 1) or the next `sunrise`,
        whichever comes first. It needs a battery, and lasts at most 400 days without `until`. `wait=False` returns at
        once.
        """
        if not self.description.power:
            raise InputError("hibernate: the rover has no battery; add a [rover.power] table, or call sleep")
        until, charge = (None if one is None else finite(one, "hibernate: until or charge") for one in (until, charge))
        if wait and until is not None and until < self.time - _LATE:
            raise InputError(f"hibernate: until is a time on the clock, which is at {self.time:g} s; add rover.time")
        self.stop()
        self.backend.call("hibernate", {"until": until, "charge": charge, "sunrise": bool(sunrise)})
        if wait:
            self.wait_until_awake()

    def wait_until_awake(self) -> None:
        """Wait until a hibernation or a shutdown ends, or the battery is permanently empty."""
        while self.description.power and (time := self.backend.call("next_wake", {})) is not None:
            self.backend.wait_until(time)

    def drive(self, speed: float = 0.0, turn_rate: float = 0.0, *, crab: float = 0.0, skid: bool = False) -> None:
        """Steer and drive for a speed and a turn rate, positive to the left.

        The speed is that of the point midway between the unsteered wheels. `crab` is the angle from the heading to the
        direction of travel, and needs all wheels steered. `skid` keeps the wheels straight, as a rover without steering
        always does. A command too fast for the motors is slowed along the same path, and nothing corrects for slip. Any
        motion makes a stopped Tumbleweed round again.
        """
        motion = finite(speed, "drive: the speed"), finite(turn_rate, "drive: the turn rate"), finite(crab, "crab")
        self.backend.command(drive_commands(self._steering, *motion, skid))

    def stop(self) -> None:
        """Brake the wheels, and leave the steering as it is. A Tumbleweed retracts all but four legs."""
        self.drive(0.0, 0.0)

    def pick(self, item: str) -> bool:
        """Pick up a `[fetch]` item, and return whether that worked.

        The rover must stand still with the item in reach. A rover with a gripper only closes it.
        """
        self._check_item("pick", item)
        if arm := working_arm(self.description):
            self.arms[arm].grip()
            self._picked_at = float(self.arms[arm].pose[2, 3])
        return bool(self.backend.call("pick", {"item": item}))

    def place(self, item: str, forward: float, left: float = 0.0) -> bool:
        """Set a carried item down at this offset from the chassis, and return whether that worked.

        The rover must stand still, with the spot in reach and not under it. A gripper lets go at the height at which it
        picked.
        """
        where = {"forward": finite(forward, "place: forward"), "left": finite(left, "place: left")}
        self._check_item("place", item)
        if not working_arm(self.description):
            return bool(self.backend.call("place", {"item": item, **where}))
        arm, is_held = self.arms[working_arm(self.description)], self.backend.call("pick", {"item": item})
        try:
            for above in (0.15 * arm.reach, 0.0) if is_held else ():
                place = (*where.values(), self._picked_at + above)
                arm.move_to(place, (0, 0, -1), straight=not above, touching=not above)
        except (Unreachable, ArmBlocked):
            return False
        if is_held:
            arm.release()
        return bool(is_held)

    def _check_item(self, service: str, name: str) -> None:
        if not self.mission.fetch:
            raise InputError(f"{service}: the mission has no items; add a [fetch] table to the scenario")
        if name not in (names := [item.name for item in self.mission.fetch.items]):
            raise InputError(f"{service}: {unknown_name('item', name, names)}")

    def close(self) -> None:
        """Release the rover, as the end of a `with` block does."""
        self.backend.close()


def drive_commands(steering: Steering, speed: float, turn_rate: float, crab: float, skid: bool) -> list[Command]:
    positions, speeds = steering.solve(speed, turn_rate, crab, skid)
    commands = [Command(name, "position", position) for name, position in positions.items()]
    return commands + [Command(name, "speed", spin) for name, spin in speeds.items()]


def finite(value: Any, what: str) -> float:
    """`value` as a float that is safe to hand to a motor."""
    if type(value) is float and abs(value) <= _LARGEST:
        return value
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    with contextlib.suppress(OverflowError):  # an integer may be too large for a float
        if isinstance(value, numbers.Real) and abs(float(value)) <= _LARGEST:
            return float(value)
    raise InputError(f"{what} must be a finite number within ±{_LARGEST:g}, not {value!r:.60}")
