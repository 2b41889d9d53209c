"""The client's end of a pipe: the handshake, requests and replies, and detecting that the server has gone."""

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
from grouser.interface.timeouts import SensorTimeout
from grouser.links.discovery import ServerAddress, SharedClock, remove_pipe, served_names
from grouser.links.pipe import ICEORYX_VERSION, PROTOCOL, ControlSocket, Pipe, PipeError, load_iceoryx
from grouser.support.errors import GrouserError, InputError, unknown_name

T = TypeVar("T")

_POLL_PERIOD = 0.1  # s between checks of the server's heartbeat
_KEEPALIVE_PERIOD = 0.05  # s
_FROZEN_AFTER = 10.0  # s without a heartbeat


class LinkError(GrouserError, ConnectionError):
    """A `GrouserError` and `ConnectionError`: a served simulator cannot be reached, has gone, or speaks another
    protocol version.
    """


class Connection:
    def __init__(self, name: str, role: str, timeout: float) -> None:
        load_iceoryx()
        address = ServerAddress(name)
        self.name = name
        self._control = _connect_to(address, timeout)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._control.socket, selectors.EVENT_READ)
        self._handshake: dict[str, Any] | None = None
        self._disconnect: dict[str, Any] | None = None
        self._pipe: Pipe | None = None
        self._numbers = itertools.count()
        self._sent_at = 0.0
        self._sending = threading.RLock()
        #: Held by whoever waits for an answer.
        self.waiting = threading.RLock()
        try:
            self.clock = SharedClock.of(address)
            versions = {"protocol": PROTOCOL, "grouser": __version__, "iceoryx2": ICEORYX_VERSION}
            self._control.send(**versions, role=role, process=os.getpid())
            self._pipe = Pipe(Path(self.wait_for(lambda: self._handshake)["pipe"]), serving=False)
        except BaseException as error:
            self.close()
            if isinstance(error, FileNotFoundError | PipeError):
                raise LinkError(f"the simulator {name!r} stopped while this client was connecting: {error}") from None
            raise

    @property
    def pipe(self) -> Pipe:
        if not self._pipe:
            raise self._disconnect_error()
        return self._pipe

    def send(self, operation: str, **fields: Any) -> int:
        """Send a request without waiting for its reply. Returns the request's number, which the reply will carry."""
        with self._sending:
            message = {"do": operation, "number": next(self._numbers), **fields}
            if not self.pipe.send(message):
                self.wait_for(lambda: self.pipe.send(message) or None, period=0.001, wake_on_notify=False)
            self._sent_at = time.monotonic()
            if not self._control.notify():
                self.wait_for(lambda: None)
            return message["number"]

    def request(self, operation: str, **fields: Any) -> Any:
        with self.waiting:
            number = self.send(operation, **fields)
            reply = self.wait_for(lambda: self.reply_to(number))
            self._read_control()  # for a warning that was sent before the answer
            return reply["answer"]

    def reply_to(self, number: int) -> dict[str, Any] | None:
        """The reply to that request, if it has come. Replies to earlier ones, which Ctrl-C interrupted, are dropped."""
        while reply := self.pipe.receive():
            if reply["number"] == number:
                if "error" in reply:
                    kind = SensorTimeout if reply.get("timed_out") else GrouserError
                    raise (InputError if reply["bad_input"] else kind)(reply["error"])
                return reply
        return None

    def feed_watchdog(self) -> None:
        """Tell the server's watchdog that this client is alive. Calls that send no message of their own use it."""
        if not self._pipe or time.monotonic() - self._sent_at > _KEEPALIVE_PERIOD:
            self.send("feed")
            self.poll()

    def poll(self) -> None:
        """Read pending warnings and notifications, unless another thread is waiting for a notification."""
        if self.waiting.acquire(blocking=False):
            try:
                self._read_control()
            finally:
                self.waiting.release()

    def wait_for(self, find: Callable[[], T | None], period: float = _POLL_PERIOD, wake_on_notify: bool = True) -> T:
        """Block until `find` returns something other than None. It is called again after every notification."""
        heartbeat, silence = self.clock.heartbeat, 0.0
        while (found := find()) is None:
            if not self._control.open:
                self.close()
                raise self._disconnect_error()
            if not wake_on_notify:
                time.sleep(period)
                self.poll()
            elif self._is_notified_within(period):
                self._read_control()
                continue
            # Counted in poll periods, so that time for which this process was suspended is not blamed on the server.
            heartbeat, silence = self.clock.heartbeat, silence + period if self.clock.heartbeat == heartbeat else 0.0
            if silence > _FROZEN_AFTER:
                raise LinkError(
                    f"the simulator {self.name!r} has been frozen for {_FROZEN_AFTER:g} s; is it suspended?"
                )
        return found

    def _is_notified_within(self, period: float) -> bool:
        try:
            return bool(self._selector.select(period))
        except ValueError:  # another thread has closed the connection
            raise self._disconnect_error() from None

    def _read_control(self) -> None:
        for message in self._control.receive():
            if "pipe" in message:
                self._handshake = message
            elif "farewell" in message:
                self._disconnect = message
            elif "warning" in message:
                warnings.warn(f"simulator {self.name!r}: {message['warning']}", RuntimeWarning, stacklevel=1)

    def _disconnect_error(self) -> BaseException:
        if not self._disconnect:
            cause = "this connection is closed" if self._control.open else "it was killed, or crashed"
            if not self._handshake:
                cause = "it ended before it was ready, and its own output says why"
            return LinkError(f"lost the simulator {self.name!r}: {cause}; connect again")
        kind = RunEnded if self._disconnect.get("finished") else LinkError
        return kind(f"the simulator {self.name!r} {self._disconnect['farewell']}")

    def close(self) -> None:
        self._selector.close()
        self._control.socket.close()
        pipe, self._pipe = self._pipe, None
        if pipe:
            pipe.close()
        if self._handshake and not self._control.open:
            with contextlib.suppress(OSError):
                remove_pipe(Path(self._handshake["pipe"]))


def _connect_to(address: ServerAddress, timeout: float) -> ControlSocket:
    deadline = time.monotonic() + timeout
    while not (connection := address.connect()):
        if not time.monotonic() < deadline:
            others = served_names()
            problem = unknown_name("simulator", address.name, others) if others else "no simulator is being served"
            raise LinkError(f"{problem}\nStart one with: grouser serve SCENARIO --name {address.name}")
        time.sleep(0.05)
    return ControlSocket(connection)
