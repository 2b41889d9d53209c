"""One episode in Python: what an action does, what is observed, and how a step is judged."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from grouser.gym.height_scan import HeightScan
from grouser.gym.readings import LARGEST
from grouser.interface.messages import camera_stream
from grouser.interface.rover import Stream
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.link.transceiver import RadioMonitor
from grouser.simulation.power.monitor import PowerMonitor
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Array, Floats
from grouser.support.errors import GrouserError, InputError

Observation = dict[str, Array]
Transition = tuple[Observation, float, bool, bool, dict[str, Any]]
#: By the class of a built-in stream's messages: its observations, from its device's name and a message.
_OBSERVATIONS: dict[str, Callable[[str, Any], dict[str, Any]]] = {
    "ImuReading": lambda name, imu: {name: [*imu.acceleration, *imu.angular_velocity]},
    "JointReading": lambda _, joints: {
        "joint_position": list(joints.position.values()),
        "joint_speed": list(joints.speed.values()),
    },
}


class Rules(NamedTuple):
    """Those arguments of an environment that hold for all its episodes."""

    period: float
    actions: str
    cameras: list[str]
    truth: bool
    reward: Callable[[Simulation], float] | None
    height_scan: Floats | bool


class Episode:
    """One simulation, as an environment steps it. `drawn` has the values that were randomised for it."""

    def __init__(self, simulation: Simulation, rules: Rules, drawn: Mapping[str, Any]) -> None:
        self.simulation, self.rules, self.agent = simulation, rules, simulation.scene.first
        self.height_scan = None if rules.height_scan is False else HeightScan(rules.height_scan, self.agent.engine)
        #: The devices that are observed.
        self.devices = [
            one
            for one in self.agent.devices.values()
            if isinstance(one, MountedDevice) and not one.device.settings.optional
        ]
        self.action_size = len(self.agent.onboard.motors) if rules.actions == "motors" else self.agent.kind.action_size
        #: The period, as a whole number of the physics' steps.
        self.step_seconds = math.ceil(rules.period / self.agent.engine.step - 1e-6) * self.agent.engine.step
        self._drawn, self._shapes = drawn, dict[str, tuple[int, ...]]()

    def spaces(self) -> tuple[spaces.Box, spaces.Dict]:
        """The action space and the observation space."""
        boxes: dict[str, Any] = {name: _space(value) for name, value in self.observe().items()}
        return spaces.Box(-1.0, 1.0, (self.action_size,), np.float32), spaces.Dict(boxes)

    def step(self, action: Array, space: Space[Any]) -> Transition:
        simulation, given = self.simulation, checked_actions(action, (self.action_size,))
        rover, target, before = simulation.rover, self.target(), simulation.truth.position[:2]
        if self.rules.actions == "drive":
            self.agent.kind.act(given, rover, simulation.truth)
        else:
            self._set_motors(given)
        try:
            rover.sleep(min(self.rules.period, max(simulation.scenario.duration - rover.time, 0.0)))
        except GrouserError:
            if simulation.outcome != "diverged":
                raise
        return self.judge(before, target, space)

    def judge(self, before: Floats, target: Sequence[float] | None, space: Space[Any]) -> Transition:
        """End a step that began at the place `before`, toward that `target`."""
        simulation, rover = self.simulation, self.simulation.rover
        try:
            observation = {} if simulation.outcome == "diverged" else self.observe()
        except GrouserError:
            if simulation.outcome != "diverged":
                raise
        if simulation.outcome == "diverged":
            assert isinstance(space, spaces.Dict)
            blank = {name: np.zeros(one.shape or (), one.dtype) for name, one in space.items()}
            return blank, 0.0, True, False, self._info("diverged")
        mission, here = rover.mission, simulation.truth.position[:2]
        near = mission.goal is not None and math.dist(here, mission.goal) <= mission.tolerance
        outcome = simulation.outcome or ("reached" if near and not self.agent.progress.missed() else None)
        truncated = not outcome and rover.time >= simulation.scenario.duration - 1e-9
        landmark = target or rover.start_pose[:2, 3]
        receded = math.dist(here, landmark) - math.dist(before, landmark)
        reward = float(self.rules.reward(simulation)) if self.rules.reward else -receded if target else receded
        ending = ("timeout" if mission.goal else "completed") if truncated else outcome
        return observation, reward, outcome is not None, truncated, self._info(ending)

    def _set_motors(self, action: Floats) -> None:
        """A share of a wheel's top speed, or of any other joint's travel to that side of its start."""
        rover = self.simulation.rover
        joints = rover.description.joints
        for (name, motor), share in zip(rover.motors.items(), action.tolist(), strict=True):
            joint = joints[name]
            if joint.motor and joint.role == "wheel":
                motor.set_speed(share * joint.motor.max_speed)
            else:
                lower, upper = joint.limits or (joint.start - math.pi, joint.start + math.pi)
                motor.set_position(joint.start + share * (upper - joint.start if share > 0 else joint.start - lower))

    def target(self) -> Sequence[float] | None:
        """The first waypoint that has not been passed, or else the goal."""
        progress = self.agent.progress
        progress.update()
        return progress.next_waypoint or self.simulation.rover.mission.goal

    def _read(self, stream: str) -> Any:
        """Read a sensor, and wait for one trigger at most. A sensor that gives nothing then reads as zeros."""
        rover, source = self.simulation.rover, self.agent.backend.streams[stream]
        reader, schedule = Stream[Any](rover, stream), source.schedule
        if not reader.ready():
            due = max(rover.last_read.get(stream, -1), schedule.newest(rover.time)) + 1
            rover.backend.wait_until(schedule.ready(due))
        if schedule.is_lost(newest := max(schedule.newest(rover.time), 0)):
            return _zeroed(source.sample(newest))
        return reader.read()

    def _newest(self, stream: str) -> Any:
        """The newest reading, without a wait. The battery's and the radio's monitors are too slow to wait for."""
        backend = self.agent.backend
        schedule = backend.streams[stream].schedule
        reading = backend.sample(stream, newest := max(schedule.newest(backend.now()), 0))
        return _zeroed(reading) if schedule.is_lost(newest) else reading

    def observe(self) -> Observation:
        rover, truth = self.simulation.rover, self.simulation.truth
        seen: dict[str, Any] = {}
        for stream, info in rover.backend.briefing.streams.items():
            if info.message in _OBSERVATIONS:
                seen |= _OBSERVATIONS[info.message](info.device, self._read(stream))
        seen |= self._read_devices(self.devices)
        if self.rules.truth:
            seen |= {"pose": [*truth.position, *truth.orientation], "twist": [*truth.velocity, *truth.angular_velocity]}
            if target := self.target():
                seen["goal"] = target - truth.position[:2]
        elif rover.mission.goal:
            X_WB = rover.start_pose
            seen |= {"goal": rover.mission.goal, "start": [*X_WB[:2, 3], math.atan2(X_WB[1, 0], X_WB[0, 0])]}
            if rover.mission.waypoints:
                seen["waypoints"] = rover.mission.waypoints
        if self.height_scan:
            seen["height_scan"] = self.height_scan.read()
        return self._as_arrays(seen | self._read_cameras())

    def observe_devices(self, devices: Sequence[MountedDevice]) -> Observation:
        """The part of the observation that comes from those devices and from the cameras."""
        return self._as_arrays(self._read_devices(devices) | self._read_cameras())

    def _read_devices(self, devices: Sequence[MountedDevice]) -> dict[str, Any]:
        seen = {}
        for mounted in devices:
            name = mounted.info.device
            read = self._newest if isinstance(mounted.device, PowerMonitor | RadioMonitor) else self._read
            for field, value in read(f"device/{name}").fields.items():
                if not isinstance(value, str) and field not in mounted.device.ragged:
                    seen[f"{name}_{field}"] = np.atleast_1d(value)
        return seen

    def start_cameras(self) -> None:
        """Have a GPU draw the newest frames together with those of other cameras and worlds."""
        cameras, scene = self.agent.cameras, self.simulation.scene
        for name in self.rules.cameras if scene.scenario.render.backend == "gpu" else ():
            camera = self.simulation.rover.cameras[name]  # which refuses an unknown name
            schedule = cameras.streams[camera_stream(camera.name)].schedule
            if name not in cameras.depth_streams and (sequence := schedule.latest(scene.physics.time)) >= 0:
                cameras.start(name, scene.view(schedule.trigger(sequence)), sequence)

    def _read_cameras(self) -> dict[str, Any]:
        self.start_cameras()
        cameras = self.simulation.rover.cameras
        return {f"camera_{name}": self._read(camera_stream(cameras[name].name)).image for name in self.rules.cameras}

    def _as_arrays(self, seen: Mapping[str, Any]) -> Observation:
        for name, value in seen.items():
            if name not in ("goal", "waypoints") and self._shapes.setdefault(name, np.shape(value)) != np.shape(value):
                raise GrouserError(f"the observation {name} has changed its shape; have its device pad it to one size")
        return {name: bounded(np.asarray(value)) for name, value in seen.items()}

    def first_info(self) -> dict[str, Any]:
        return self._info(None) | self._drawn_info()

    def _drawn_info(self) -> dict[str, Any]:
        return {"randomized": dict(self._drawn)} if self._drawn else {}

    def _info(self, outcome: str | None) -> dict[str, Any]:
        simulation = self.simulation
        info: dict[str, Any] = {"time": simulation.time, "seed": simulation.scenario.seed, "outcome": outcome}
        if outcome:
            info |= {"reason": simulation.reason or self.agent.progress.missed(), "notes": simulation.notes}
            info |= self._drawn_info()
        return info | self.agent.engine.totals._asdict()

    def picture(self) -> Array:
        return self.simulation.cameras.chase(width=640, height=480)


def checked_actions(actions: Any, shape: tuple[int, ...]) -> Floats:
    try:
        given = np.asarray(actions, float)
    except (TypeError, ValueError):
        given = np.zeros(0)
    if given.shape != shape or not np.isfinite(given).all():
        raise InputError(f"an action is finite numbers from -1 to 1 in the shape {shape}")
    return given.clip(-1, 1)


def _zeroed(value: Any) -> Any:
    """A message, or a part of one, with zeros of the same shapes."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(value, **_zeroed(vars(value)))
    if isinstance(value, dict):
        return {name: _zeroed(one) for name, one in value.items()}
    return value if isinstance(value, str) else np.zeros_like(value)


def bounded(value: Array) -> Array:
    """Pictures as they are, and numbers as float32. A depth or a range that is unknown is 0."""
    if value.dtype == np.uint8:
        return value.copy()
    return np.where(np.isfinite(value), value, 0.0).clip(-LARGEST, LARGEST).astype(np.float32)


def _space(value: Array) -> spaces.Box:
    low, high = (0, 255) if value.dtype == np.uint8 else (-LARGEST, LARGEST)
    return spaces.Box(low, high, value.shape, value.dtype.type)
