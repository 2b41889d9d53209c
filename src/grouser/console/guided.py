"""The console's controller for a guided run: it drives a `Guidance` at the pace of the wall clock."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from pydantic import Field

from grouser.console.controller import (
    PICTURE_RATE,
    READOUT_RATE,
    SLOW_UPDATE_INTERVAL,
    Commands,
    ConsoleController,
    Seat,
    Sender,
)
from grouser.console.instructor_screen import InstructorScreen
from grouser.console.live_history import INSTRUCTOR, LiveHistory
from grouser.console.operator_screen import OperatorScreen
from grouser.console.rover_commands import RoverCommands
from grouser.operations.arguments import Name, checked
from grouser.operations.guidance import Guidance
from grouser.operations.guided_rover import TELEMETRY_PERIOD
from grouser.records.history import History
from grouser.simulation.scene_poses import SOIL_RATE
from grouser.support.errors import GrouserError, InputError
from grouser.support.pacing import Pacer

_TUNING = ("adjust", "set_radio", "pace", "step", "checkpoint", "go_back", "end_run")  # which the instructor can lock
_INSTRUCTING = ("inject_fault", "clear_fault", "set_sun", "lock")
_STOPS = ("stop", "stop_all")
_BEHIND, _FEWEST_PICTURES = 0.5, 4.0  # s of lag beyond which pictures are slowed, and their rate then in Hz
_FREQUENT = ("drive", "set_joints", "jog")
_METHOD = re.compile(r"^(?:[a-z]+_[a-z_]+|scenario|adjust|hibernate|jog|grip|release|stow|drive|answer|note): ", re.M)


class GuidedController(ConsoleController):
    def __init__(self, guidance: Guidance) -> None:
        super().__init__()
        self._guidance, self._session = guidance, guidance.session
        if not self._session.map.resolution:
            self._session.map.set_resolution(self._session.map.usual_resolution)
        self._pace = Pacer(longest_catch_up=2.0)
        self._frames, self._fault, self._is_locked, self._returns = 0, "", False, 0
        planner = ThreadPoolExecutor(1, "forecasts")
        self._rovers = {name: RoverCommands(guidance.of(name), planner) for name in guidance.rovers}
        self._operators = {name: OperatorScreen(one.guidance, self.id) for name, one in self._rovers.items()}
        self._instructors = {name: InstructorScreen(one.guidance, self.id) for name, one in self._rovers.items()}
        self.screens = {"operator": dict(self._operators), "instructor": dict(self._instructors)}
        self.open_commands = {"operator": _STOPS, "instructor": (*_STOPS, *_TUNING, *_INSTRUCTING, "note")}
        self._warm_up()
        self.publish(full=True, to_all=True)

    def _warm_up(self) -> None:
        """Compile and load what the first second needs, so that the page does not open frozen."""
        for guidance in (one.guidance for one in self._rovers.values()):
            guidance.watch_devices(READOUT_RATE)
            guidance.guided.executive.poses.soil_rate = SOIL_RATE
            guidance.watch(guidance.cameras[:1])
            guidance.guided.previews.has_time = self._command_queue.empty
        self._guidance.step()

    def history(self, seat: Seat) -> History:
        return History() if seat == "instructor" or self.ended else LiveHistory(self._session.run.journal.run)

    def commands(self, sender: Sender) -> Commands:
        rover, is_instructor = self._rovers[sender.rover], sender.seat == "instructor"
        guidance = rover.guidance
        guidance.is_covert = is_instructor
        guidance.operator = sender.name + INSTRUCTOR * is_instructor
        self._acting = guidance
        own = self.stop_all, self.pace, self.step, self.checkpoint, self.go_back, self.adjust, self.end_run, self.lock
        commands = rover.commands | {method.__name__: method for method in own}
        commands |= {name: getattr(guidance, name) for name in ("set_radio", "note", "clear_fault", "set_sun")}
        commands["inject_fault"] = self.inject_fault
        return commands if is_instructor else {name: one for name, one in commands.items() if name not in _INSTRUCTING}

    def execute(self, command: str, arguments: dict[str, Any], sender: Sender) -> None:
        if self._is_locked and sender.seat == "operator" and command in _TUNING:
            raise InputError("The instructor has locked the simulation's controls.")
        try:
            super().execute(command, arguments, sender)
        except InputError as error:
            raise InputError(_plain_words(str(error))) from None
        self.publish(full=command not in _FREQUENT)

    def update(self, deadline: float) -> None:
        guidance, pace = self._guidance, self._pace
        target = pace.target(guidance.time)
        speed = max(pace.attained, min(pace.speed, 1.0))
        is_behind = pace.speed <= 1 and target - guidance.time > _BEHIND
        picture_rate = _FEWEST_PICTURES if is_behind else PICTURE_RATE
        for name, rover in self._rovers.items():
            rover.check_dead_man()
            rover.guidance.watch_devices(min(READOUT_RATE / speed, 1000))
            rover.guidance.guided.executive.poses.soil_rate = SOIL_RATE / speed
            rover.guidance.watch(self._operators[name].looked_at, min(picture_rate / speed, 1000))
        try:
            while (owed := target - guidance.time) > 1e-6 and self._command_queue.empty():
                guidance.wait(min(owed, TELEMETRY_PERIOD * max(pace.speed / 5, 1.0)))
                if time.monotonic() > deadline:
                    break
        except GrouserError as error:
            self._fault, pace.paused = str(error), True
        self._frames += 1
        self.publish(full=self._frames % SLOW_UPDATE_INTERVAL == 0)

    def publish(self, full: bool, to_all: bool = False) -> None:
        """A screen that nobody looks at is brought up to date only with the slow topics."""
        pace = self._pace
        shared = {
            "pace": {"speed": pace.speed, "paused": pace.paused, "attained": round(pace.attained, 2)},
            "fault": self._fault or self._session.run.journal.fault,
            "returns": self._returns,
        }
        for name, rover in self._rovers.items():
            schedule = rover.tasks.describe() if full else None
            for screen in (self._operators[name], self._instructors[name]):
                if screen.viewers or to_all or (full and screen is self._operators[name]):
                    screen.publish(shared, full)
                    if full:
                        screen.publish_settings(self._is_locked)
                        screen.topics.publish("schedule", schedule)
                elif full:
                    screen.follow()

    # The commands that concern the whole simulation.

    @checked
    def stop_all(self) -> None:
        for rover in self._rovers.values():
            rover.guidance.operator = self._acting.operator
            rover.stop()

    @checked
    def pace(self, speed: Annotated[float, Field(ge=0.01, le=1000)] | None = None, paused: bool | None = None) -> None:
        self._pace.speed = speed or self._pace.speed
        self._pace.paused = self._pace.paused if paused is None else paused
        self._pace.restart()

    @checked
    def step(self) -> None:
        self.pace(paused=True)
        self._guidance.step()

    @checked
    def checkpoint(self, name: Name = "") -> None:
        self._acting.checkpoint(name)

    @checked
    def go_back(self, checkpoint: int) -> None:
        self._acting.go_back(checkpoint)
        self._fault, self._returns = "", self._returns + 1
        self._pace.restart()
        for rover in self._rovers.values():
            rover.after_going_back()

    @checked
    def adjust(self, changes: dict[str, Any]) -> None:
        self._acting.adjust(changes)
        for rover in self._rovers.values():
            rover.follow_changes()

    @checked
    def inject_fault(self, target: Name, kind: Name, details: dict[str, Any]) -> None:
        if reserved := details.keys() & {"self", "target", "kind"}:
            raise InputError(f"details: must not have {', '.join(sorted(reserved))}")
        self._acting.inject_fault(target, kind, **details)

    @checked
    def lock(self, is_locked: bool) -> None:
        self._is_locked = is_locked

    @checked
    def end_run(self, debrief: bool = False) -> None:
        run = self._session.run.journal.run
        self.next_debrief = run if debrief else None
        kept = f"It is kept as run {run}: grouser runs debrief {run} opens it again." if run else "It is not kept."
        self.end("Its report is being written, and its debrief will then open here." if self.next_debrief else kept)


def _plain_words(message: str) -> str:
    """A message of the Python API, without the name of its method."""
    text = _METHOD.sub("", message, count=1)
    return text[:1].upper() + text[1:] if text != message else text
