"""Simulated time: it steps the physics, runs the periodic tasks, and logs whatever changes the scene from outside."""

import itertools
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from grouser.dynamics.scene.physics import Physics
from grouser.interface.backend import RunEnded
from grouser.records.commands import CommandLog, Entry, read_commands
from grouser.support.errors import GrouserError, InputError, unknown_name

_LONGEST_STRETCH = 2000  # steps without a return to Python, which is where Ctrl-C is noticed


class PeriodicTask(NamedTuple):
    """`run` is called before a step, once in `period` seconds, while `is_wanted`."""

    period: float
    run: Callable[[], object]
    is_wanted: Callable[[], object] = lambda: True
    at_rest: bool = True  # whether it also runs while the mechanics rest, which keeps the clock from jumping


class Alarm(NamedTuple):
    """`run` is called as soon as the clock is at or past the time that `due` gives, and must then move that on.

    That is before any task or command of the instant, so a replay meets it as the run did.
    """

    due: Callable[[], float]
    run: Callable[[], object]


class Supervisor(Protocol):
    """The run in progress, which decides when time ends."""

    @property
    def steps_left(self) -> int: ...

    def is_over(self) -> bool: ...

    def rewind(self) -> None:
        """Called while a saved state is restored, once the physics has its time."""


class Timeline:
    def __init__(self, physics: Physics) -> None:
        self.physics = physics
        self.log = CommandLog()
        self.actions: dict[str, Callable[[Any], object]] = {}
        #: By action: whether an entry of a log has been done here already, so that a replay passes over it.
        self.has_happened: dict[str, Callable[[Any], bool]] = {}
        self.tasks: list[PeriodicTask] = []
        #: These come after the `tasks` of an instant, so that they meet its commands in a replay as in the run.
        self.servos: list[PeriodicTask] = []
        self.alarms: list[Alarm] = []
        self.after_action: Callable[[str], None] = lambda action: None
        self.supervisor: Supervisor | None = None
        #: How onboard software waits for a number of steps. Several controllers replace it, to take turns.
        self.wait: Callable[[int], None] = self.advance

    def act(self, action: str, data: Any) -> None:
        self.actions[action](data)
        self.log.append(Entry(self.physics.steps, action, data))
        self.after_action(action)

    def has_busy_servos(self) -> bool:
        return any(servo.is_wanted() for servo in self.servos)

    def advance(self, steps: int) -> None:
        """Under a supervisor, this raises RunEnded as soon as the run is over."""
        physics, run = self.physics, self.supervisor
        end = physics.steps + steps
        while True:
            if run and run.is_over():
                raise RunEnded
            if physics.diverged:
                raise GrouserError(f"the simulation diverged at {physics.time:.3f} s; try a smaller physics.step")
            if (now := physics.steps) >= end:
                return
            stop = min(end, end if physics.resting else now + _LONGEST_STRETCH, now + run.steps_left if run else end)
            wanted = [task for task in self.tasks if (task.at_rest or not physics.resting) and task.is_wanted()]
            for task in itertools.chain(wanted, (servo for servo in self.servos if servo.is_wanted())):
                period = max(round(task.period / physics.step), 1)
                if now % period == 0:
                    task.run()
                stop = min(stop, now + period - now % period)
            if (alarm := min((alarm.due() for alarm in self.alarms), default=math.inf)) < math.inf:
                stop = min(stop, now + max(physics.steps_until(alarm), 1))
            physics.advance(stop - now)
            self.run_alarms()

    def run_alarms(self) -> None:
        for alarm in self.alarms:
            if (due := alarm.due()) < math.inf and self.physics.steps_until(due) <= 0 and not self.physics.diverged:
                alarm.run()

    def replay(self, commands: Iterable[Entry] | str | os.PathLike[str], until: float | None) -> None:
        physics = self.physics
        for entry in read_commands(Path(commands)) if isinstance(commands, str | os.PathLike) else commands:
            if entry.action not in self.actions:
                raise InputError(f"the command log has an {unknown_name('action', entry.action, self.actions)}")
            if until is not None and entry.step - physics.steps > physics.steps_until(until):
                break
            if entry.step >= physics.steps:
                self.advance(entry.step - physics.steps)
                try:
                    if not (entry.action in self.has_happened and self.has_happened[entry.action](entry.data)):
                        self.act(entry.action, entry.data)
                except (ValueError, TypeError, LookupError, OverflowError) as error:
                    raise InputError(
                        f"the command log's {entry.action!r} at step {entry.step} does not fit this scenario "
                        f"({error!r:.200}); replay it with the scenario.toml beside it"
                    ) from None
        if until is not None:
            self.advance(physics.steps_until(until))
