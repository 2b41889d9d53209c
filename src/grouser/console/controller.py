"""The loop behind the page: it executes the operator's commands, and keeps the topic cache up to date."""

import queue
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from grouser.console.entities import EntityFeed
from grouser.console.landscape import Landscape
from grouser.console.topic_cache import TopicCache
from grouser.support.errors import GrouserError, InputError, unknown_name

UPDATE_PERIOD = 0.04  # s of wall time between updates of the page
SLOW_UPDATE_INTERVAL = 6  # the plots, track and log are published at every sixth update
READOUT_RATE = 4.0  # readings of each device per second of wall time
PICTURE_RATE = 12.5  # pictures per second of wall time


class ConsoleController(ABC):
    """Only the thread in `run` touches the simulation. Other threads `submit` commands to it."""

    landscape: Landscape
    entities: EntityFeed
    #: What the viewer in control can do, by name.
    commands: dict[str, Callable[..., Any]]

    def __init__(self) -> None:
        self.topics = TopicCache()
        #: The cameras that any viewer is looking at.
        self.cameras: tuple[str, ...] = ()
        self.ended = False
        self._command_queue: queue.SimpleQueue[tuple[str, dict[str, Any], str, Future[Any]]] = queue.SimpleQueue()

    def submit(self, command: str, arguments: dict[str, Any], operator: str) -> "Future[Any]":
        reply: Future[Any] = Future()
        self._command_queue.put((command, arguments, operator, reply))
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
            self.topics.publish("ended", reason)
        self.ended = True

    @abstractmethod
    def update(self, deadline: float) -> None:
        """Bring the topics up to date, and try to finish by the wall time `deadline`."""

    def execute(self, command: str, arguments: dict[str, Any], operator: str) -> Any:
        if command not in self.commands:
            raise InputError(unknown_name("command", command[:60], self.commands))
        return self.commands[command](**arguments)

    def _process_commands(self, until: float) -> None:
        """Execute the queued commands and any that arrive before `until`. A flood of them cannot starve the updates."""
        waiting = self._command_queue.qsize()
        while (left := until - time.monotonic()) > 0 or waiting > 0:
            waiting -= 1
            try:
                command, arguments, operator, reply = self._command_queue.get(timeout=max(left, 0))
            except queue.Empty:
                return
            if reply.set_running_or_notify_cancel():
                try:
                    reply.set_result(self.execute(command, arguments, operator))
                except GrouserError as error:
                    reply.set_exception(error)
