"""The console's controller for the debrief of a finished run. The run is simulated again to the time that is shown."""

import math
import time
from pathlib import Path
from typing import Annotated

from pydantic import Field

from grouser.console.controller import Commands, ConsoleController, Sender
from grouser.console.debrief_screen import DebriefScreen
from grouser.console.replay import Replay
from grouser.operations.arguments import checked
from grouser.records.history import History, Row
from grouser.support.errors import GrouserError, InputError


def finished_run(history: History, name: int | str) -> Row:
    if (run := history.run(name))["outcome"] == "running":
        raise InputError(f"run {run['id']} is still going on; open its debrief once it has ended")
    return run


class DebriefController(ConsoleController):
    """All viewers see the same time of the run, and any of them can change it."""

    opens_debriefs = True

    def __init__(self, name: int | str) -> None:
        super().__init__()
        with History() as history:
            run = finished_run(history, name)
            run |= {"events": history.events(run["id"]), "decisions": history.decisions(run["id"])}
        self._replay = Replay(Path(run["run_dir"]))
        scene = self._replay.simulation.scene
        self._screens = {name: DebriefScreen(scene, name, run, self.id) for name in scene.rovers}
        self.screens, self.open_commands = {"operator": dict(self._screens)}, {"operator": ("seek", "pace", "open_run")}
        self._end = max(screen.end for screen in self._screens.values())
        self._target, self._speed, self._is_paused, self._clock = 0.0, 1.0, True, time.monotonic()
        self._fault = ""
        self.update(math.inf)

    def commands(self, sender: Sender) -> Commands:
        return {**super().commands(sender), "seek": self.seek, "pace": self.pace, "open_run": self.open_run}

    @checked
    def seek(self, time: float) -> None:
        self._target, self._fault = min(max(time, 0.0), self._end), ""

    @checked
    def pace(self, speed: Annotated[float, Field(ge=0.01, le=1000)] | None = None, paused: bool | None = None) -> None:
        self._speed, self._is_paused = speed or self._speed, self._is_paused if paused is None else paused
        if paused is False and self._target >= self._end:
            self._target = 0.0

    @checked
    def open_run(self, run: int) -> None:
        with History() as history:
            Replay.check(Path(finished_run(history, run)["run_dir"]))
        self.next_debrief = run
        self.end(f"The debrief of run {run} is being opened.")

    def update(self, deadline: float) -> None:
        now, simulation = time.monotonic(), self._replay.simulation
        if not self._is_paused and abs(simulation.time - self._target) < 1.0:
            self._target = min(self._target + self._speed * min(now - self._clock, 0.5), self._end)
            self._is_paused = self._target >= self._end
        self._clock = now
        try:
            is_there = bool(self._fault) or self._replay.seek(self._target, deadline + 0.1)
        except GrouserError as error:
            self._fault = f"The run cannot be simulated beyond this time: {error}"
            self._is_paused = is_there = True
        pace = {"speed": self._speed, "paused": self._is_paused, "attained": self._speed}
        for screen in self._screens.values():
            if screen.viewers or deadline == math.inf:
                screen.publish({"pace": pace, "target": self._target, "fault": self._fault}, is_there)
