"""The loop behind the pages: it executes their commands, and keeps their screens up to date."""

import queue
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, Literal, NamedTuple

from grouser.console.screen import Screen
from grouser.records.history import History
from grouser.support.errors import GrouserError, InputError, unknown_name

UPDATE_PERIOD = 0.04  # s of wall time between updates of the page
SLOW_UPDATE_INTERVAL = 6  # the plots, track and log are published at every sixth update
READOUT_RATE = 4.0  # readings of each device per second of wall time
PICTURE_RATE = 12.5  # pictures per second of wall time

Seat = Literal["operator", "instructor"]
Commands = Mapping[str, Callable[..., Any]]


class Sender(NamedTuple):
    name: str
    seat: Seat
    rover: str


class ConsoleController(ABC):
    """Only the thread in `run` touches the simulation. Other threads `submit` commands to it."""

    #: Whether a page may replace this controller with the debrief of any finished run.
    opens_debriefs = False

    def __init__(self) -> None:
        #: By seat, and then by rover.
        self.screens: dict[Seat, dict[str, Screen]] = {}
        #: By seat: the commands that a viewer may give without having control.
        self.open_commands: dict[Seat, tuple[str, ...]] = {}
        #: A page that reconnects and finds another id reloads itself.
        self.id = secrets.token_hex(4)
        self.ended = False
        #: The run whose debrief is to follow at the same address.
        self.next_debrief: int | None = None
        self._command_queue: queue.SimpleQueue[tuple[str, dict[str, Any], Sender, Future[Any]]] = queue.SimpleQueue()

    def screen(self, seat: Seat = "operator", rover: str | None = None) -> Screen:
        """By default the first rover's. Where there is no instructor's seat, that address shows the operator's."""
        screens = self.screens.get(seat) or self.screens["operator"]
        if rover and rover not in screens:
            raise InputError(unknown_name("rover", rover[:60], screens))
        return screens[rover or next(iter(screens))]

    def history(self, seat: Seat) -> History:
        return History()

    def submit(self, command: str, arguments: dict[str, Any], sender: Sender) -> "Future[Any]":
        reply: Future[Any] = Future()
        self._command_queue.put((command, arguments, sender, reply))
        return reply

    def run(self) -> None:
        """Loop until `ended`. A command is executed as soon as it arrives, without waiting for the next update."""
        due = time.monotonic()
        while not self.ended:
            self._process_commands(due)
            due = time.monotonic() + UPDATE_PERIOD
            self.update(due)

    def end(self, reason: str) -> None:
        """Stop the loop, and publish the reason to the pages if it is the first one given."""
        if not self.ended:
            self.publish_to_all("ended", {"text": reason, "goes_on": self.next_debrief is not None})
        self.ended = True

    def publish_to_all(self, topic: str, value: Any) -> None:
        for screens in self.screens.values():
            for screen in screens.values():
                screen.topics.publish(topic, value)

    @abstractmethod
    def update(self, deadline: float) -> None:
        """Bring the topics up to date, and try to finish by the wall time `deadline`."""

    def commands(self, sender: Sender) -> Commands:
        """What that viewer can do, by name. `let_go` is sent for one that loses control."""
        return {"let_go": lambda **_: None}

    def execute(self, command: str, arguments: dict[str, Any], sender: Sender) -> None:
        if command not in (commands := self.commands(sender)):
            raise InputError(unknown_name("command", command[:60], commands))
        commands[command](**arguments)

    def _process_commands(self, until: float) -> None:
        """Execute the queued commands and any that arrive before `until`. A flood of them cannot starve the updates."""
        waiting = self._command_queue.qsize()
        while (left := until - time.monotonic()) > 0 or waiting > 0:
            waiting -= 1
            try:
                command, arguments, sender, reply = self._command_queue.get(timeout=max(left, 0))
            except queue.Empty:
                return
            if reply.set_running_or_notify_cancel():
                try:
                    self.execute(command, arguments, sender)
                    reply.set_result(None)
                except GrouserError as error:
                    reply.set_exception(error)
