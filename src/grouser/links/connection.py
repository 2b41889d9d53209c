"""A client's side of a pipe: getting in, asking, and noticing when the server has gone."""

import contextlib
import itertools
import os
import selectors
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from grouser import __version__
from grouser.interface.backend import RunEnded
from grouser.links.pipe import ICEORYX_VERSION, PROTOCOL, Line, Pipe, PipeError, load_iceoryx
from grouser.links.rendezvous import Address, Clock, remove_pipe, served_names
from grouser.support.errors import GrouserError, InputError, unknown_name

T = TypeVar("T")

_NAP = 0.1  # s between looks at the server's pulse
_FEEDING_PERIOD = 0.05  # s
_FROZEN_AFTER = 10.0  # s without a pulse


class LinkError(GrouserError, ConnectionError):
    """There is no simulator of that name, or it has gone."""


class Connection:
    def __init__(self, name: str, role: str, timeout: float) -> None:
        load_iceoryx()
        address = Address(name)
        self.name = name
        self._line = _find(address, timeout)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._line.socket, selectors.EVENT_READ)
        self._welcome: dict[str, Any] | None = None
        self._farewell: dict[str, Any] | None = None
        self._pipe: Pipe | None = None
        self._numbers = itertools.count()
        self._sent_at = 0.0
        self._sending = threading.RLock()
        #: Held by whoever waits for an answer.
        self.waiting = threading.RLock()
        try:
            self.clock = Clock.of(address)
            versions = {"protocol": PROTOCOL, "grouser": __version__, "iceoryx2": ICEORYX_VERSION}
            self._line.say(**versions, role=role, process=os.getpid())
            self._pipe = Pipe(Path(self.wait_for(lambda: self._welcome)["pipe"]), serving=False)
        except BaseException as error:
            self.close()
            if isinstance(error, FileNotFoundError | PipeError):
                raise LinkError(f"the simulator {name!r} stopped while this client was connecting: {error}") from None
            raise

    @property
    def pipe(self) -> Pipe:
        if not self._pipe:
            raise self._parting()
        return self._pipe

    def tell(self, operation: str, **fields: Any) -> int:
        """Send without waiting for an answer. Returns the number that an answer would bear."""
        with self._sending:
            message = {"do": operation, "number": next(self._numbers), **fields}
            if not self.pipe.send(message):
                self.wait_for(lambda: self.pipe.send(message) or None, nap=0.001, listen=False)
            self._sent_at = time.monotonic()
            if not self._line.ring():
                self.wait_for(lambda: None)
            return message["number"]

    def ask(self, operation: str, **fields: Any) -> Any:
        with self.waiting:
            number = self.tell(operation, **fields)
            reply = self.wait_for(lambda: self.answer_to(number))
            self._listen()  # for a warning that was sent before the answer
            return reply["answer"]

    def answer_to(self, number: int) -> dict[str, Any] | None:
        """Answers to earlier questions, which Ctrl-C cut short, are dropped."""
        while reply := self.pipe.receive():
            if reply["number"] == number:
                if "error" in reply:
                    raise (InputError if reply["bad_input"] else GrouserError)(reply["error"])
                return reply
        return None

    def feed(self) -> None:
        """Show the watchdog that this client lives, in a call that needs no message."""
        if not self._pipe or time.monotonic() - self._sent_at > _FEEDING_PERIOD:
            self.tell("feed")
            self.hear()

    def hear(self) -> None:
        """Take in warnings and old bells, unless another thread is waiting for a bell."""
        if self.waiting.acquire(blocking=False):
            try:
                self._listen()
            finally:
                self.waiting.release()

    def wait_for(self, find: Callable[[], T | None], nap: float = _NAP, listen: bool = True) -> T:
        """Wait until `find` gives something. It is tried after every bell."""
        pulse, stillness = self.clock.pulse, 0.0
        while (found := find()) is None:
            if not self._line.open:
                self.close()
                raise self._parting()
            if not listen:
                time.sleep(nap)
                self.hear()
            elif self._selector.select(nap):
                self._listen()
                continue
            # Counted in naps, so that time for which this process was itself suspended is not blamed on the server.
            pulse, stillness = self.clock.pulse, stillness + nap if self.clock.pulse == pulse else 0.0
            if stillness > _FROZEN_AFTER:
                raise LinkError(
                    f"the simulator {self.name!r} has been frozen for {_FROZEN_AFTER:g} s; is it suspended?"
                )
        return found

    def _listen(self) -> None:
        for note in self._line.listen():
            if "pipe" in note:
                self._welcome = note
            elif "farewell" in note:
                self._farewell = note
            elif "warning" in note:
                warnings.warn(f"simulator {self.name!r}: {note['warning']}", RuntimeWarning, stacklevel=1)

    def _parting(self) -> BaseException:
        if not self._farewell:
            cause = "this connection is closed" if self._line.open else "it was killed, or crashed"
            if not self._welcome:
                cause = "it ended before it was ready, and its own output says why"
            return LinkError(f"lost the simulator {self.name!r}: {cause}; connect again")
        kind = RunEnded if self._farewell.get("finished") else LinkError
        return kind(f"the simulator {self.name!r} {self._farewell['farewell']}")

    def close(self) -> None:
        self._selector.close()
        self._line.socket.close()
        pipe, self._pipe = self._pipe, None
        if pipe:
            pipe.close()
        if self._welcome and not self._line.open:
            with contextlib.suppress(OSError):
                remove_pipe(Path(self._welcome["pipe"]))


def _find(address: Address, timeout: float) -> Line:
    deadline = time.monotonic() + timeout
    while not (connection := address.knock()):
        if not time.monotonic() < deadline:
            others = served_names()
            problem = unknown_name("simulator", address.name, others) if others else "no simulator is being served"
            raise LinkError(f"{problem}\nStart one with: grouser serve SCENARIO --name {address.name}")
        time.sleep(0.05)
    return Line(connection)
