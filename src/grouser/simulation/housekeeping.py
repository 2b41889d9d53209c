"""The slow clock, which updates power, heat and the link, and lets a parked scene come to rest.

While anything moves, the models are updated every PERIOD. When nothing is commanded and nothing moves, the mechanics
stop and time jumps from one update to the next. The jumps grow with the time since the last action, and shorten as an
event, such as an empty battery, comes near. Any action starts the mechanics again.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from grouser.simulation.timeline import Alarm, Timeline
from grouser.world.skyline import Skyline
from grouser.world.sun import Sun

PERIOD = 5.0  # s between updates while anything moves
#: The longest steps. The Sun moves 0.25° in the first on the Moon, and 1.25° in the second elsewhere.
_LUNAR_STEP, _STEP = 1800.0, 300.0
_GROWTH = 0.25  # a step is at most this share of the time since the last action, so that telemetry shows its effect
_STILL, _CREEPING = 2e-5, 2e-3  # m or rad in a period
_CREEPING_PERIODS = 5  # with no command, after which creep counts as rest
_FREQUENT = ("motors", "order")  # actions that change no load but the motors', which the engines count


class SlowModel(Protocol):
    def update(self) -> None:
        """Go on from the last update to the present."""

    def patience(self) -> float:
        """The most seconds that may pass until the next update."""


class Housekeeping:
    """The times of updates do not depend on how callers wait, so a replay has the same ones."""

    def __init__(self, timeline: Timeline, planet: str, end: float) -> None:
        self._timeline, self._physics, self._end = timeline, timeline.physics, end
        self._longest = _LUNAR_STEP if planet == "moon" else _STEP
        self.models: list[SlowModel] = []
        #: Called after every model has been updated.
        self.afterwards: list[Callable[[], object]] = []
        #: Called at each update while the scene is at rest, in place of periodic tasks that are not wanted then.
        self.while_resting: list[Callable[[], object]] = []
        #: Each gives the most seconds that a step at rest may take.
        self.step_limits: list[Callable[[], float]] = []
        self.state: dict[str, Any] = {}

    def start(self) -> None:
        """Call this once all the models are there. A scene with none has no updates, and never rests."""
        if self.models:
            self.state |= {"due": 0.0, "acted_at": 0.0, "looked_at": 0.0, "calm": 0, "positions": []}
            self._timeline.alarms.insert(0, Alarm(lambda: self.state["due"], self.catch_up))
            self._timeline.after_action = self._after_action

    def catch_up(self) -> None:
        """Update every model now. Only an alarm or a logged action may call this."""
        if not self.state:
            return
        physics, was_resting = self._physics, self._physics.resting
        for model in self.models:
            model.update()
        for job in (*self.afterwards, *(self.while_resting if was_resting else ())):
            job()
        for engine in physics.engines.values():  # the models remember little, so their rows are written now
            if engine.on_rows:
                engine.log_now() if was_resting else engine.flush()
        if not physics.resting and self._has_come_to_rest():
            for job in self.while_resting:
                job()
            physics.rest()
        self._schedule()

    def wake(self) -> None:
        """Something may move, so the mechanics run again."""
        self._physics.wake()
        self.state["calm"] = -1

    def _after_action(self, action: str) -> None:
        was_resting, self.state["acted_at"] = self._physics.resting, self._physics.time
        if was_resting or action.rpartition("/")[2] not in _FREQUENT:
            self.catch_up()
        self.wake()
        if was_resting:
            self._schedule()

    def _has_come_to_rest(self) -> bool:
        state, now = self.state, self._physics.time
        if now < state["looked_at"] + PERIOD - 1e-6:
            return False
        if not self._physics.is_idle() or self._timeline.has_busy_servos():
            state |= {"calm": 0, "looked_at": now, "positions": []}
            return False
        positions, before = self._physics.positions(), state["positions"]
        moved = np.abs(positions - before).max() if len(positions) == len(before) else math.inf
        calm = state["calm"] + 1 if moved < _CREEPING else 0
        state |= {"calm": calm, "looked_at": now, "positions": positions.tolist()}
        return bool(state["calm"] >= (1 if moved < _STILL else _CREEPING_PERIODS))

    def _schedule(self) -> None:
        physics, now = self._physics, self._physics.time
        wait = min(PERIOD + _GROWTH * (now - self.state["acted_at"]), self._longest) if physics.resting else PERIOD
        patiences = [*(model.patience for model in self.models), *(self.step_limits if physics.resting else ())]
        wait = min(wait, *(patience() for patience in patiences))
        if physics.resting and now < self._end - physics.step:
            wait = min(wait, self._end - now)
        self.state["due"] = now + max(wait, physics.step)


class Environment(NamedTuple):
    """What a rover's slow models need of its scene."""

    sun: Sun
    skyline: Skyline
    housekeeping: Housekeeping
    shining: Callable[[], Sun]  # the Sun that shines now: `sun`, unless an instructor has moved it
