"""The environment of many worlds, which threads step in compiled code."""

import dataclasses
import functools
import inspect
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any, cast

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space, create_empty_array
from gymnasium.wrappers import TimeLimit

from grouser.gym.batch import Worlds, hindrance
from grouser.gym.episode import Observation, checked_actions
from grouser.gym.loop import ENDED, ENDING, MOVING, OBSERVED, WAITING
from grouser.gym.reuse import ReusingAssembler, dismantle
from grouser.gym.single import RoverEnv, checked_render_mode
from grouser.gym.task import Task
from grouser.sensors.kinds.base import BuiltInDevice
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Array
from grouser.support.cores import usable_cores
from grouser.support.errors import InputError, unknown_name

MAX_WORLDS = 1024
_FIGURES = ("time", "distance", "energy", "power", "collisions")
_MASKS = [f"_{name}" for name in (*_FIGURES, "seed", "outcome")]


class NotNative(InputError):
    """The scenario has something that the compiled loop does not step."""

    def __init__(self, reason: str) -> None:
        super().__init__(f'RoverVectorEnv cannot step {reason}; use vectorization_mode="async" or "sync"')
        self.reason = reason


@dataclasses.dataclass
class _Result:
    """What Python has added to one world's step."""

    observation: Observation
    info: dict[str, Any] = dataclasses.field(default_factory=dict)
    terminated: bool = False
    truncated: bool = False


class RoverVectorEnv(VectorEnv[Any, Any, Any]):
    """Up to 1,024 worlds that each behave as a `RoverEnv` with the same `options`, stepped in compiled code. It is
    registered as `GrouserVector-v0`.

    - `threads`: by default `GROUSER_THREADS`, or every usable core. It does not change the results.
    - `autoreset_mode`: `NextStep`, `SameStep` or `Disabled`.
    - `max_episode_steps`: truncates an episode before its `duration`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.num_envs, self._mode = _count(num_envs, "num_envs", MAX_WORLDS), _autoreset_mode(autoreset_mode)
        asked = os.environ.get("GROUSER_THREADS", "")
        default = max(int(asked), 1) if asked.isdecimal() else usable_cores()
        self.threads = min(default if threads is None else _count(threads, "threads", MAX_WORLDS), num_envs)
        most_steps = None if max_episode_steps is None else _count(max_episode_steps, "max_episode_steps", 2**62)
        for name in options.keys() - (known := inspect.signature(Task).parameters).keys():
            own = "threads", "autoreset_mode", "max_episode_steps", "render_mode"
            raise InputError(unknown_name("option", name, [*known, *own]))
        self._task, assembler = Task(**options), ReusingAssembler()
        self._first = first = self._task.start(self._task.scenario.seed, None, assembler)
        if reason := hindrance(first):
            raise NotNative(reason)
        self.render_mode, fps = checked_render_mode(render_mode), 1 / first.rules.period
        self.metadata = RoverEnv.metadata | {"render_fps": fps, "autoreset_mode": self._mode}
        self.single_action_space, self.single_observation_space = first.spaces()
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._observations = cast(Observation, create_empty_array(self.single_observation_space, num_envs))
        self._assemblers, self._episodes = [assembler.twin() for _ in range(num_envs)], [first] * num_envs
        self._worlds = Worlds(first, num_envs, render_mode is not None, most_steps)
        self._observations |= self._worlds.views(self._observations)
        self._randoms = [seeding.np_random()[0] for _ in range(num_envs)]
        self._seeds, self._is_ready = np.zeros(num_envs, int), False
        self._results: dict[int, _Result] = {}
        # Users' code runs in the caller's thread, in the worlds' order. So do cameras, which have threads of their own.
        mounted = [one.device for one in first.agent.devices.values() if isinstance(one, MountedDevice)]
        own_devices = not all(isinstance(one, BuiltInDevice) for one in mounted)
        self._in_order = bool(first.rules.reward or first.rules.cameras or own_devices)

    @property
    def simulations(self) -> list[Simulation]:
        """Each world's simulation, which is valid until that world's next reset."""
        return [episode.simulation for episode in self._episodes]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Reset the worlds.

        World k gets `seed` + k, or its own seed from a list. `options` are overrides, and may have a `reset_mask`.
        """
        seeds, overrides = self._seed_list(seed), dict(options or {})
        mask = np.asarray(overrides.pop("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset: reset_mask must be an array of {self.num_envs} booleans")
        if not (self._is_ready or mask.all()):
            raise ResetNeeded("reset all the worlds before resetting some")
        if isinstance(seed, int):
            super().reset(seed=seed)
        self._is_ready, self._results, waiting = False, {}, iter(np.flatnonzero(mask).tolist())

        def work() -> None:
            for index in waiting:
                self._results[index] = self._restart(index, seeds[index], overrides)

        self._share(work, 1 if self._in_order or overrides else self.threads)
        self._is_ready = True
        return self._gather({})

    def _seed_list(self, seed: Any) -> list[int | None]:
        if seed is None or isinstance(seed, Integral):
            seed = [None if seed is None else int(seed) + index for index in range(self.num_envs)]
        is_list = isinstance(seed, Sequence | np.ndarray) and len(seed) == self.num_envs
        if not (is_list and all(one is None or (isinstance(one, Integral) and 0 <= int(one) < 2**63) for one in seed)):
            raise InputError(
                f"reset: seed must be a whole number from 0 and under 2⁶³, or a list of {self.num_envs} such"
            )
        return [None if one is None else int(one) for one in seed]

    def _restart(self, index: int, seed: int | None = None, overrides: Mapping[str, Any] | None = None) -> _Result:
        if seed is None:
            seed = int(self._randoms[index].integers(2**31))
        else:
            self._randoms[index] = seeding.np_random(seed)[0]
        episode = self._task.start(seed, overrides, self._assemblers[index])
        if overrides and (reason := hindrance(episode)):
            raise NotNative(reason)
        observation = episode.observe()
        shapes = {name: one.shape[1:] for name, one in self._observations.items()}
        is_alike = {name: one.shape for name, one in observation.items()} == shapes
        if not is_alike or (episode.action_size,) != self.single_action_space.shape:
            raise InputError("reset: the options change the actions or the observations; make another environment")
        if self._episodes[index] is not self._first:
            dismantle(self._episodes[index].simulation.scene)
        self._episodes[index], self._seeds[index] = episode, episode.simulation.scenario.seed
        self._worlds.attach(index, episode)
        return _Result(observation, episode.first_info())

    def step(self, actions: Array) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        """Apply one action in each world."""
        given, jobs = checked_actions(actions, self.action_space.shape or ()), self._worlds.jobs
        if not self._is_ready:
            raise ResetNeeded("call reset before step, and after a step or a reset that has failed")
        if self._mode == AutoresetMode.DISABLED and (jobs["stage"] == ENDED).any():
            raise ResetNeeded('an episode has ended; call reset(options={"reset_mask": terminated | truncated})')
        self._is_ready, self._results = False, {}
        self._worlds.begin(given)
        self._share(self._work, self.threads)
        attended = np.flatnonzero(jobs["stage"] >= OBSERVED).tolist() if self._in_order else []
        for index in attended:
            if jobs["stage"][index] != ENDED:
                self._episodes[index].start_cameras()
        for index in attended:
            self._attend(index)
        jobs["stage"][jobs["stage"] != ENDED] = WAITING
        infos = {name: jobs[name].copy() for name in _FIGURES}
        infos |= {"seed": self._seeds.copy(), "outcome": np.full(self.num_envs, None)}
        masks = np.ones((len(_MASKS), self.num_envs), bool)
        observations, infos = self._gather(infos | dict(zip(_MASKS, masks, strict=True)))
        terminated, truncated = np.zeros((2, self.num_envs), bool)
        for index, result in self._results.items():
            terminated[index], truncated[index] = result.terminated, result.truncated
        self._is_ready = True
        return observations, jobs["reward"].copy(), terminated, truncated, infos

    def _work(self) -> None:
        worlds, resumed = self._worlds, -1
        while (index := worlds.run(resumed)) >= 0:
            resumed = -1
            if worlds.jobs["stage"][index] == MOVING:
                worlds.service(resumed := index)
            elif not self._in_order:
                self._attend(index)

    def _attend(self, index: int) -> None:
        """Do Python's part of a world's step."""
        job, episode = self._worlds.jobs[index], self._episodes[index]
        if job["stage"] == ENDED:
            job["reward"], self._results[index] = 0.0, self._restart(index)
            return
        devices = self._worlds.hand_over(index)
        if job["stage"] == ENDING:
            target = job["landmark"].tolist() if job["has_goal"] else None
            seen, job["reward"], *ends, info = episode.judge(job["before"], target, self.single_observation_space)
            result = _Result(seen, info, ends[0], bool(ends[1] or job["steps_left"] == 0))
        else:
            result = _Result(episode.observe_devices(devices))
            if job["pause"] and episode.rules.truth and (following := episode.target()):
                result.observation["goal"] = following - episode.simulation.truth.position[:2]
            if episode.rules.reward:
                job["reward"] = float(episode.rules.reward(episode.simulation))
        self._results[index] = result
        if not (result.terminated or result.truncated):
            self._worlds.aim(index)
        elif self._mode == AutoresetMode.SAME_STEP:
            final, start = {"final_obs": result.observation, "final_info": result.info}, self._restart(index)
            result.observation, result.info = start.observation, final | start.info
        else:
            job["stage"] = ENDED

    def _gather(self, infos: dict[str, Any]) -> tuple[Observation, dict[str, Any]]:
        for index, result in sorted(self._results.items()):
            for name, value in result.observation.items():
                self._observations[name][index] = value
            infos = self._add_info(infos, result.info, index)
        return {name: values.copy() for name, values in self._observations.items()}, infos

    def _share(self, work: Callable[[], None], threads: int) -> None:
        others = [_pool(os.getpid()).submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            for other in others:
                other.exception()  # waits for it
        for other in others:
            other.result()

    def render(self) -> tuple[Any, ...] | None:
        """Return an RGB image of each world, or `None` without a `render_mode`."""
        return tuple(episode.picture() for episode in self._episodes) if self.render_mode == "rgb_array" else None


def make_vector_env(num_envs: int = 1, **options: Any) -> VectorEnv[Any, Any, Any]:
    """What `gymnasium.make_vec` calls: a `RoverVectorEnv`, or with a warning Gymnasium's own loop over `RoverEnv`s."""
    options.pop("disable_env_checker", None)  # neither has a checker
    try:
        return RoverVectorEnv(num_envs, **options)
    except NotNative as error:
        warnings.warn(
            f"The compiled vector environment cannot step {error.reason}, so the worlds take turns on one core. "
            'vectorization_mode="async" gives each a process.',
            stacklevel=3,
        )
    mode, most_steps = options.pop("autoreset_mode", AutoresetMode.NEXT_STEP), options.pop("max_episode_steps", None)
    options.pop("threads", None)

    def make() -> Any:
        return TimeLimit(RoverEnv(**options), most_steps) if most_steps else RoverEnv(**options)

    return SyncVectorEnv([make] * num_envs, autoreset_mode=_autoreset_mode(mode))


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Each process has its own pool, since threads do not survive a fork. Threads start as they are needed."""
    return ThreadPoolExecutor(MAX_WORLDS, "grouser-worlds")


def _count(value: Any, name: str, most: int) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r:.60}")
    return int(value)


def _autoreset_mode(given: Any) -> AutoresetMode:
    try:
        return AutoresetMode(given)
    except ValueError:
        raise InputError(unknown_name("autoreset_mode", str(given), [one.value for one in AutoresetMode])) from None
