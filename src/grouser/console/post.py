"""What stands behind the page: a loop that takes the operator's commands, and keeps the board up to date."""

import queue
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from grouser.console.board import Board
from grouser.console.landscape import Landscape
from grouser.support.errors import GrouserError, InputError, unknown_name

FRAME = 0.04  # s of wall time between updates of the page
SLOW_UPDATES = 6  # frames between the updates of plots, track and log
PICTURE_RATE = 12.5  # a second of wall time


class Post(ABC):
    """`run` is the only method that touches the simulation. Other threads `submit` to it."""

    landscape: Landscape
    #: What the viewer in control can do, by name.
    commands: dict[str, Callable[..., Any]]

    def __init__(self) -> None:
        self.board = Board()
        #: The cameras that any viewer is looking at.
        self.cameras: tuple[str, ...] = ()
        self.ended = False
        self._inbox: queue.SimpleQueue[tuple[str, dict[str, Any], str, Future[Any]]] = queue.SimpleQueue()

    def submit(self, command: str, arguments: dict[str, Any], operator: str) -> "Future[Any]":
        reply: Future[Any] = Future()
        self._inbox.put((command, arguments, operator, reply))
        return reply

    def run(self) -> None:
        """Until `ended`. A command does not wait for the next update."""
        due = time.monotonic()
        while not self.ended:
            self._take_commands(due)
            due = time.monotonic() + FRAME
            self.update(due)

    def end(self, reason: str) -> None:
        """Tell the pages, unless they have been told."""
        if not self.ended:
            self.board.post("ended", reason)
        self.ended = True

    @abstractmethod
    def update(self, deadline: float) -> None:
        """Bring the board up to date, by that wall time if it can be done."""

    def obey(self, command: str, arguments: dict[str, Any], operator: str) -> Any:
        if command not in self.commands:
            raise InputError(unknown_name("command", command[:60], self.commands))
        return self.commands[command](**arguments)

    def _take_commands(self, until: float) -> None:
        """Those that are waiting, and those that come before `until`. A flood of them does not stop the clock."""
        waiting = self._inbox.qsize()
        while (left := until - time.monotonic()) > 0 or waiting > 0:
            waiting -= 1
            try:
                command, arguments, operator, reply = self._inbox.get(timeout=max(left, 0))
            except queue.Empty:
                return
            if reply.set_running_or_notify_cancel():
                try:
                    reply.set_result(self.obey(command, arguments, operator))
                except GrouserError as error:
                    reply.set_exception(error)
