"""A Gymnasium environment over any scenario: `gymnasium.make("grouser.gym:Grouser-v0", scenario="lru-yard")`."""

import dataclasses
import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from grouser.interface.messages import camera_stream
from grouser.interface.rover import Stream, finite
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.scenario import Scenario, load_scenario, scenario_tables
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Array, Floats
from grouser.support.errors import GrouserError, InputError, unknown_name

try:
    import gymnasium
    from gymnasium import spaces
except ImportError as error:
    raise ImportError('grouser.gym needs Gymnasium; in Grouser\'s folder, run: pip install ".[gym]"') from error

__all__ = ["RoverEnv"]

Observation = dict[str, Array]
_LARGEST = 1e8  # of any observed number
#: By the class of a built-in stream's messages: its observations, from its device's name and a message.
_OBSERVATIONS: dict[str, Callable[[str, Any], dict[str, Any]]] = {
    "ImuReading": lambda name, imu: {name: [*imu.acceleration, *imu.angular_velocity]},
    "JointReading": lambda _, joints: {
        "joint_position": list(joints.position.values()),
        "joint_speed": list(joints.speed.values()),
    },
}


class RoverEnv(gymnasium.Env[Any, Array]):
    """One step holds an action for `period` simulated seconds. The agent drives the first rover.

    The reward is the metres gained toward the next waypoint or the goal, or without one away from the start. `reward`
    replaces that with a function of the simulation. With `truth=False` the observations are only what onboard software
    has: the rover's sensors, and the goal that it was told.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012
    simulation: Simulation

    def __init__(
        self,
        scenario: Scenario | str | os.PathLike[str] | Mapping[str, Any] | None = None,
        overrides: Mapping[str, Any] | None = None,
        *,
        period: float = 0.2,
        actions: Literal["drive", "motors"] = "drive",
        cameras: Sequence[str] = (),
        truth: bool = True,
        reward: Callable[[Simulation], float] | None = None,
        render_mode: str | None = None,
    ) -> None:
        if actions not in ("drive", "motors"):
            raise InputError(unknown_name("actions", actions, ("drive", "motors")))
        if finite(period, "period") <= 0:
            raise InputError(f"period must be above 0 seconds, not {period}")
        self._scenario = load_scenario(
            scenario_tables(scenario) if isinstance(scenario, Scenario) else scenario, overrides
        )
        self._period, self._actions, self._truth, self._reward = period, actions, truth, reward
        self._cameras = [cameras] if isinstance(cameras, str) else list(cameras)
        self.render_mode, self.metadata = render_mode, self.metadata | {"render_fps": 1 / period}
        self._start({})
        count = len(self._agent.onboard.motors) if actions == "motors" else self._agent.kind.action_size
        self.action_space = spaces.Box(-1.0, 1.0, (count,), np.float32)
        boxes: dict[str, Any] = {name: _space(value) for name, value in self._observe().items()}
        self.observation_space = spaces.Dict(boxes)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`seed` is the scenario's, and so lays out the ground; without it one is drawn. `options` are overrides."""
        super().reset(seed=seed)
        self._start({"seed": int(self.np_random.integers(2**31)) if seed is None else seed} | (options or {}))
        return self._observe(), self._info(None)

    def _start(self, overrides: dict[str, Any]) -> None:
        scenario = load_scenario(scenario_tables(self._scenario), overrides)
        self.simulation = Simulation(scenario.with_drive(scenario.drive.handed_over("external")))
        self._agent, self._shapes = self.simulation.scene.first, dict[str, tuple[int, ...]]()

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        simulation, given = self.simulation, np.asarray(action, float)
        if given.shape != self.action_space.shape or not np.isfinite(given).all():
            raise InputError(f"an action is finite numbers from -1 to 1 in the shape {self.action_space.shape}")
        rover, target, before = simulation.rover, self._target(), simulation.truth.position[:2]
        if self._actions == "drive":
            self._agent.kind.act(given.clip(-1, 1), rover, simulation.truth)
        else:
            self._set_motors(given.clip(-1, 1))
        try:
            rover.sleep(min(self._period, max(simulation.scenario.duration - rover.time, 0.0)))
            observation = self._observe()
        except GrouserError:
            if simulation.outcome != "diverged":
                raise
            assert isinstance(self.observation_space, spaces.Dict)
            blank = {name: np.zeros(space.shape or (), space.dtype) for name, space in self.observation_space.items()}
            return blank, 0.0, True, False, self._info("diverged")
        mission, here = rover.mission, simulation.truth.position[:2]
        near = mission.goal is not None and math.dist(here, mission.goal) <= mission.tolerance
        outcome = simulation.outcome or ("reached" if near and not self._agent.progress.missed() else None)
        truncated = not outcome and rover.time >= simulation.scenario.duration - 1e-9
        landmark = target or rover.start_pose[:2, 3]
        receded = math.dist(here, landmark) - math.dist(before, landmark)
        reward = float(self._reward(simulation)) if self._reward else -receded if target else receded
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

    def _target(self) -> Sequence[float] | None:
        """The first waypoint that has not been passed, or else the goal."""
        progress = self._agent.progress
        progress.update()
        return progress.next_waypoint or self.simulation.rover.mission.goal

    def _read(self, stream: str) -> Any:
        """It waits for one trigger at most. A sensor that gives nothing then reads as zeros."""
        rover, source = self.simulation.rover, self._agent.backend.streams[stream]
        reader, schedule = Stream[Any](rover, stream), source.schedule
        if not reader.ready():
            due = max(rover.last_read.get(stream, -1), schedule.newest(rover.time)) + 1
            rover.backend.wait_until(schedule.ready(due))
        if schedule.is_lost(newest := max(schedule.newest(rover.time), 0)):
            return _zeroed(source.sample(newest))
        return reader.read()

    def _observe(self) -> Observation:
        rover, truth = self.simulation.rover, self.simulation.truth
        seen: dict[str, Any] = {}
        for stream, info in rover.backend.briefing.streams.items():
            if info.message in _OBSERVATIONS:
                seen |= _OBSERVATIONS[info.message](info.device, self._read(stream))
        for mounted in self._agent.devices.values():
            if isinstance(mounted, MountedDevice) and not mounted.device.settings.optional:
                name = mounted.info.device
                for field, value in self._read(f"device/{name}").fields.items():
                    if not isinstance(value, str) and field not in mounted.device.ragged:
                        seen[f"{name}_{field}"] = np.atleast_1d(value)
        if self._truth:
            seen |= {"pose": [*truth.position, *truth.orientation], "twist": [*truth.velocity, *truth.angular_velocity]}
            if target := self._target():
                seen["goal"] = target - truth.position[:2]
        elif rover.mission.goal:
            X_WB = rover.start_pose
            seen |= {"goal": rover.mission.goal, "start": [*X_WB[:2, 3], math.atan2(X_WB[1, 0], X_WB[0, 0])]}
            if rover.mission.waypoints:
                seen["waypoints"] = rover.mission.waypoints
        seen |= {f"camera_{name}": self._read(camera_stream(rover.cameras[name].name)).image for name in self._cameras}
        for name, value in seen.items():
            if name not in ("goal", "waypoints") and self._shapes.setdefault(name, np.shape(value)) != np.shape(value):
                raise GrouserError(f"the observation {name} has changed its shape; have its device pad it to one size")
        return {name: _bounded(np.asarray(value)) for name, value in seen.items()}

    def _info(self, outcome: str | None) -> dict[str, Any]:
        simulation = self.simulation
        info: dict[str, Any] = {"time": simulation.time, "seed": simulation.scenario.seed, "outcome": outcome}
        if outcome:
            info |= {"reason": simulation.reason or self._agent.progress.missed(), "notes": simulation.notes}
        return info | self._agent.engine.totals._asdict()

    def render(self) -> Any:
        return self.simulation.cameras.chase(width=640, height=480) if self.render_mode == "rgb_array" else None


def _zeroed(value: Any) -> Any:
    """A message, or a part of one, with zeros of the same shapes."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(value, **_zeroed(vars(value)))
    if isinstance(value, dict):
        return {name: _zeroed(one) for name, one in value.items()}
    return value if isinstance(value, str) else np.zeros_like(value)


def _bounded(value: Array) -> Array:
    """Pictures as they are, and numbers as float32. Where depth is unknown, it is 0."""
    if value.dtype == np.uint8:
        return value.copy()
    return np.nan_to_num(value, nan=0.0, posinf=0.0).clip(-_LARGEST, _LARGEST).astype(np.float32)


def _space(value: Array) -> spaces.Box:
    low, high = (0, 255) if value.dtype == np.uint8 else (-_LARGEST, _LARGEST)
    return spaces.Box(low, high, value.shape, value.dtype.type)


gymnasium.register("Grouser-v0", entry_point="grouser.gym:RoverEnv")
