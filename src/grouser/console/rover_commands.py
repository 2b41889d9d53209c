"""What a page can tell one rover. Most of it goes straight to `Guidance`."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from grouser.console.task_list import TaskList
from grouser.operations.arguments import Angle, Rate, checked
from grouser.operations.energy_forecast import EnergyForecaster
from grouser.operations.guidance import Guidance
from grouser.simulation.kind import Drive
from grouser.support.errors import InputError

DEAD_MAN = 1.5  # s of wall time for which a manual drive lasts, unless the page repeats it
_HELD = 0.5  # s of wall time within which another command of a held key or a stick goes into the same row of the log
_FORWARDED = (
    *("set_mode", "set_goal", "choose_route", "follow_route", "hibernate"),
    *("jog", "grip", "release", "stow", "pick_up"),
)


class RoverCommands:
    def __init__(self, guidance: Guidance, planner: Executor) -> None:
        self.guidance, self._planner, rover = guidance, planner, guidance.guided
        is_first = rover.name == guidance.rovers[0]
        self.tasks = TaskList(guidance, guidance.scenario.tasks if is_first and rover.piloted else (), planner)
        own = self.drive, self.let_go, self.stop, self.set_joints, self.set_lamp, self.answer
        self.commands: dict[str, Callable[..., Any]] = {name: getattr(guidance, name) for name in _FORWARDED}
        self.commands |= {method.__name__: method for method in own} | self.tasks.commands
        self._drive, self._drive_expires = Drive(), math.inf
        self._answered: int | None = None
        self._held: tuple[object, object, float] | None = None  # what is held, its row of the log, and when
        if rover.piloted:
            self._measuring: Future[Any] | None = None
            self._forecaster = guidance.session.map.forecaster(rover.entity)
            self._forecaster.measure()
            rover.route_forecaster = self._measured_forecaster

    def _measured_forecaster(self) -> EnergyForecaster:
        """After a change of soil, the old forecaster is used until the new one has been measured in the background."""
        wanted = self.guidance.session.map.forecaster(self.guidance.guided.entity)
        if wanted.is_measured:
            self._forecaster = wanted
        elif not self._measuring or self._measuring.done():
            self._measuring = self._planner.submit(wanted.measure)
        return self._forecaster

    def follow_changes(self) -> None:
        """Update the forecasts and the schedule after the soil or the time has changed."""
        if self.guidance.guided.piloted:
            self._measured_forecaster()
            self.tasks.plan_again()

    def check_dead_man(self) -> None:
        if time.monotonic() > self._drive_expires:
            self.let_go()

    def after_going_back(self) -> None:
        """Stop any manual drive that was in effect when the checkpoint was made."""
        traffic = self.guidance.guided.traffic
        drives = [sent.command for _, sent in traffic.pending if isinstance(sent.command, Drive)]
        self._drive, self._answered = [traffic.view.telemetry.drive, *drives][-1], None
        self.let_go()
        self.follow_changes()

    @checked
    def drive(self, speed: Rate = 0.0, turn_rate: Rate = 0.0, crab: Rate = 0.0) -> None:
        drive = Drive(speed, turn_rate, crab)
        if drive == Drive():
            self.let_go()
            return
        if drive != self._drive or self.guidance.mode != "manual":
            self._while_held("drive", lambda: self.guidance.drive(*drive))
        self._drive, self._drive_expires = drive, time.monotonic() + DEAD_MAN

    @checked
    def let_go(self) -> None:
        """Stop a manual drive, as when a key is released. If the pilot is driving, it carries on."""
        if self._drive != Drive() and self.guidance.mode == "manual":
            self.guidance.drive()
        self._drive, self._drive_expires = Drive(), math.inf

    @checked
    def stop(self) -> None:
        self._drive = Drive()
        self.guidance.stop()

    @checked
    def set_joints(self, angles: dict[str, Angle | None]) -> None:
        self._while_held(set(angles), lambda: self.guidance.set_joints(angles))

    @checked
    def set_lamp(self, name: str, level: float) -> None:
        self._while_held(("lamp", name), lambda: self.guidance.set_lamp(name, level))

    def answer(self, /, request: Any = None, **details: Any) -> None:
        """A second answer to the same request, as from a double click, does nothing."""
        asked = self.guidance.view.request
        if asked and request in (None, asked.id):
            self.guidance.answer(request=request, **details)
            self._answered = asked.id
        elif request is None or request != self._answered:
            raise InputError("The rover no longer waits for that answer.")

    def _while_held(self, what: object, send: Callable[[], None]) -> None:
        guided, journal = self.guidance.guided, self.guidance.session.run.journal
        held, newest = self._held, journal.recent[-1] if journal.recent else None
        guided.continues = bool(held and held[0] == what and held[1] is newest and time.monotonic() < held[2] + _HELD)
        try:
            send()
        finally:
            guided.continues = False
        self._held = what, journal.recent[-1], time.monotonic()
