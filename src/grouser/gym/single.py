"""The environment of one world."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import gymnasium
from numpy.typing import ArrayLike

from grouser.gym.episode import Observation, Transition
from grouser.gym.task import Task
from grouser.simulation.scenario import Scenario
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Array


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
        height_scan: ArrayLike | bool | None = None,
        randomize: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        self._task = Task(scenario, overrides, period, actions, cameras, truth, reward, height_scan, randomize)
        self.render_mode, self.metadata = render_mode, self.metadata | {"render_fps": 1 / period}
        self._start(self._task.scenario.seed, None)
        self.action_space, self.observation_space = self._episode.spaces()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`seed` is the scenario's, and so lays out the ground; without it one is drawn. `options` are overrides."""
        super().reset(seed=seed)
        self._start(int(self.np_random.integers(2**31)) if seed is None else seed, options)
        return self._episode.observe(), self._episode.first_info()

    def _start(self, seed: int, overrides: Mapping[str, Any] | None) -> None:
        self._episode = self._task.start(seed, overrides)
        self.simulation = self._episode.simulation

    def step(self, action: Array) -> Transition:
        return self._episode.step(action, self.observation_space)

    def render(self) -> Any:
        return self._episode.picture() if self.render_mode == "rgb_array" else None
