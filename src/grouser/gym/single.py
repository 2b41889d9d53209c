"""The environment of one world."""

import os
import warnings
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
    """A Gymnasium environment in which the agent drives a scenario's first rover.

    It needs the `gym` extra, is registered as `Grouser-v0`, and has Gymnasium's `action_space`, `observation_space` and
    `close`.

    - `scenario`, `overrides`: as for `load_scenario`.
    - `period`: the simulated seconds for which a step holds its action.
    - `actions`: what the numbers from −1 to 1 mean. `drive` is speed and turn rate, as fractions of the motors' limit;
      for a Tumbleweed, the lean along x and y and a brake that is on above 0.5. `motors` has one for each motor: a
      fraction of a wheel's top speed, or of another joint's travel.
    - `cameras`: the names of the cameras to observe.
    - `truth`: `False` observes only the sensors and the mission.
    - `reward`: a function of the `Simulation`, called after each step. The default is the metres gained toward the next
      waypoint or the goal, or without one, away from the start.
    - `render_mode`: `rgb_array` renders the rover from behind.
    - `height_scan`: `True` for 9 x 9 true heights round a wheeled rover, or an array [..., 2] of metres forward and
      left.
    - `randomize`: what to draw uniformly from each episode's seed, unless a reset overrides it. `world.soil` takes a
      list of soils. `world.soil.PARAMETER`, `terrain.slope_deg` (of `flat` terrain) and `mass_factor` (0.1 to 10, on
      each link's mass and inertia) take `[least, most]`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012
    simulation: Simulation
    """The current episode's simulation."""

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
        self.render_mode, self.metadata = checked_render_mode(render_mode), self.metadata | {"render_fps": 1 / period}
        self._start(self._task.scenario.seed, None)
        self.action_space, self.observation_space = self._episode.spaces()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode.

        `seed` becomes the scenario's seed, and is otherwise drawn. `options` override scenario keys for this episode,
        but must keep the rover, the cameras and the number of waypoints.
        """
        super().reset(seed=seed)
        self._start(int(self.np_random.integers(2**31)) if seed is None else seed, options)
        return self._episode.observe(), self._episode.first_info()

    def _start(self, seed: int, overrides: Mapping[str, Any] | None) -> None:
        self._episode = self._task.start(seed, overrides)
        self.simulation = self._episode.simulation

    def step(self, action: Array) -> Transition:
        """Apply an action.

        An episode terminates when the rover reaches its goal or `Simulation.outcome` is set, and is truncated at the
        scenario's `duration`. `info` has `outcome`, `time`, `seed`, `distance`, `energy`, `power` and `collisions`. The
        last has `notes` and `reason` too, and the first and last have any `randomized` values.
        """
        return self._episode.step(action, self.observation_space)

    def render(self) -> Any:
        """Return an RGB image, or `None` without a `render_mode`."""
        return self._episode.picture() if self.render_mode == "rgb_array" else None


def checked_render_mode(mode: str | None) -> str | None:
    if mode not in (None, "rgb_array"):
        warnings.warn(f"render_mode {mode!r} renders nothing; the only one is 'rgb_array'", stacklevel=3)
    return mode
