"""The server's side of one connection: it lets a client in, and does what it asks."""

import contextlib
import math
import secrets
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from grouser import __version__
from grouser.interface.messages import Command, Frame
from grouser.interface.rover import MOST_KEPT
from grouser.links.codec import encode, write_briefing
from grouser.links.discovery import remove_pipe
from grouser.links.pipe import ICEORYX_VERSION, PROTOCOL, ControlSocket, Pipe, PipeError
from grouser.sensors.timing import Schedule
from grouser.simulation.serving.feeds import Feed
from grouser.support.errors import GrouserError, InputError, unknown_name

if TYPE_CHECKING:
    from grouser.simulation.serving.server import Server

_FRAMES_AHEAD = 3  # that are made for a client that keeps up, before it asks
_KEEPING_UP = 2.5  # camera periods between two reads
_WATCHERS_SHARE = 0.2  # of the wall clock, that a watcher's frames may take
_HARMLESS_SERVICES = ("sun", "newest")
_LATER = object()  # the answer of a request that is answered later, or never


@dataclass
class _Pending:
    """A request that waits for a simulated time."""

    number: int
    until: float
    finish: Callable[[], Any]
    not_before: float = 0.0  # on the wall clock


@dataclass
class _Lane:
    feed: Feed
    sent: int = 0  # frames
    read_at: float = -math.inf
    read_number: int = 0  # `sent` at the last read


class Session:
    def __init__(self, server: "Server", connection: socket.socket) -> None:
        self._server, self._backend = server, server.backend
        self.line = ControlSocket(connection)
        self._folder = server.claim.address.pipes / secrets.token_hex(4)
        self._pipe: Pipe | None = None
        self._outbox: deque[dict[str, Any]] = deque(maxlen=4)
        self._lanes: dict[str, _Lane] = {}
        self._number = 0  # of the request in hand
        self._rested_at = 0.0
        self.role, self.process = "", 0
        self.pending: _Pending | None = None
        #: Whether it has ever commanded a motor. In lock-step, time waits for such clients.
        self.drives = False
        self.heard_at = self._backend.now()

    def __str__(self) -> str:
        return f"{self.role} {self.process}"

    def attend(self) -> None:
        """Deal with all that has come."""
        for note in self.line.receive():
            if not self._pipe:
                self._admit(note)
        with self._hanging_up_on_failure():
            while self._pipe and (request := self._pipe.receive()):
                self.heard_at, self._number = self._backend.now(), request["number"]
                self._answer(self._number, partial(self._handle, request))
                self.resume()
            self._flush()

    def resume(self) -> None:
        """Finish the pending request, if its time has come."""
        pending = self.pending
        if pending and self._server.has_reached(pending.until) and pending.not_before <= time.monotonic():
            self.pending, self.heard_at = None, self._backend.now()
            with self._hanging_up_on_failure():
                self._answer(pending.number, pending.finish)

    def dismiss(self, farewell: str, finished: bool = False) -> None:
        self.line.send(farewell=farewell, finished=finished)
        self.line.open = False

    def close(self) -> None:
        self.line.socket.close()
        for lane in self._lanes.values():
            self._server.feeds.all.remove(lane.feed)
        if self._pipe:
            self._pipe.close()
        remove_pipe(self._folder)

    @contextlib.contextmanager
    def _hanging_up_on_failure(self) -> Iterator[None]:
        """One client's broken pipe is no reason to stop the simulator."""
        try:
            yield
        except (GrouserError, OSError, KeyError, TypeError) as error:
            self.dismiss(f"hung up: {error}")

    def _admit(self, greeting: dict[str, Any]) -> None:
        if greeting.get("protocol") != PROTOCOL or greeting.get("role") not in ("client", "watcher"):
            theirs = f"{greeting.get('protocol')!s:.20} (Grouser {greeting.get('grouser')!s:.20})"
            refusal = f"speaks protocol {PROTOCOL} (Grouser {__version__}), and this client speaks {theirs}"
            self.dismiss(f"{refusal}; install the same Grouser on both sides")
            self._server.report(f"refused a client of protocol {theirs}")
            return
        ours = ICEORYX_VERSION
        if (theirs := f"{greeting.get('iceoryx2', ours)!s:.20}") != ours:
            refusal = f"has iceoryx2 {ours}, which cannot share memory with this client's {theirs}"
            self.dismiss(f"{refusal}; for the client, run: pip install iceoryx2=={ours}")
            self._server.report(f"refused a client with iceoryx2 {theirs}, since this server has {ours}")
            return
        with self._hanging_up_on_failure():
            self._folder.mkdir(parents=True)
            self._pipe = Pipe(self._folder, serving=True)
            self.role, self.process = greeting["role"], hash(greeting["process"])
            self.line.send(pipe=str(self._folder))
            self._server.report(f"{self} has connected")

    def _answer(self, number: int, work: Callable[[], Any]) -> None:
        try:
            if (answer := work()) is not _LATER:
                self._send({"number": number, "answer": answer})
        except PipeError:
            raise
        except (GrouserError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            text = str(error) if isinstance(error, GrouserError) else f"{type(error).__name__}: {error}"
            self._send({"number": number, "error": text, "bad_input": isinstance(error, InputError)})

    def _send(self, reply: dict[str, Any]) -> None:
        self._outbox.append(reply)
        self._flush()

    def _flush(self) -> None:
        while self._outbox and self._pipe:
            reply = self._outbox.popleft()
            if not self._pipe.send(reply):
                self._outbox.appendleft(reply)
                return
            self.line.notify()

    def _handle(self, request: dict[str, Any]) -> Any:
        server, watching = self._server, self.role == "watcher"
        match request:
            case {"do": "command", "commands": commands}:
                self._command(commands)
            case {"do": "wait", "until": until}:
                self.pending = _Pending(self._number, _a_time(until), lambda: None)
            case {"do": "read", "stream": stream, "after": after, "most": most}:
                until = _a_time(self._schedule(stream).ready(after + 1))
                self.pending = _Pending(self._number, until, partial(self._read, stream, after, most))
            case {"do": "frame", "stream": stream, "after": after, "seen": seen, "along": along}:
                self._want_frame(stream, after, seen, along)
            case {"do": "took", "stream": stream}:
                self._note_read(self._lanes[stream])
            case {"do": "call", "service": service, "arguments": arguments}:
                return self._call(service, arguments)
            case {"do": "brief"}:
                return {"briefing": write_briefing(self._backend.briefing), "lockstep": server.lockstep}
            case {"do": "confirm"}:
                return None
            case {"do": "status"} if watching:
                return encode(server.status())
            case {"do": "calls", "after": after} if watching:
                return server.traffic.calls(after)
            case {"do": "scenario"} if watching:
                return server.simulation.scenario.to_toml()
            case _ if request.get("do") != "feed":
                raise InputError(f"a {self.role} cannot ask for {request.get('do')!r:.40}")
        return _LATER

    def _command(self, rows: list[Any]) -> None:
        """A command is not answered, so a bad one is met with a warning."""
        try:
            if self.role == "watcher":
                raise InputError("a watcher only reads")
            self._server.watchdog.command(self, [Command(*row) for row in rows])
            self.drives = True
        except (InputError, TypeError) as error:
            self.line.send(warning=f"a command was refused: {error}")

    def _call(self, service: str, arguments: dict[str, Any]) -> Any:
        if service in _HARMLESS_SERVICES:
            return self._backend.call(service, arguments)
        if self.role == "watcher":
            raise InputError(f"a watcher cannot call {service!r:.40}, as it only reads; use grouser.connect")
        answer = self._backend.call(service, arguments)
        self._server.traffic.called(self._backend.now(), service, arguments, answer)
        return answer

    def _schedule(self, stream: str) -> Schedule:
        if stream not in self._server.schedules:
            raise InputError(unknown_name("stream", stream, self._server.schedules))
        return self._server.schedules[stream]

    def _read(self, stream: str, after: int, most: int) -> Any:
        messages = self._backend.read(stream, after, min(most, MOST_KEPT))
        if self.role == "client":
            self._server.traffic.delivered(stream, messages[-1].sequence, len(messages))
        return encode(messages)

    def _want_frame(self, stream: str, after: int, seen: int, along: float | None) -> None:
        schedule = self._schedule(stream)
        if stream not in self._lanes:
            self._lanes[stream] = _Lane(Feed(stream, schedule, partial(self._deliver, stream)))
            self._server.feeds.all.append(self._lanes[stream].feed)
        lane = self._lanes[stream]
        on_its_way = lane.sent > seen and lane.feed.next > after + 1
        if lane.feed.credit == 0 and not on_its_way:
            finish = partial(self._open_feed, lane, after, along)
            self.pending = _Pending(self._number, _a_time(schedule.ready(after + 1)), finish, self._rested_at)
            return
        self._note_read(lane)
        if not on_its_way:
            lane.feed.next, lane.feed.credit = max(lane.feed.next, after + 1), max(lane.feed.credit, 1)
            self.pending = _Pending(self._number, schedule.ready(lane.feed.next), lambda: _LATER)

    def _open_feed(self, lane: _Lane, after: int, along: float | None) -> object:
        feed, now = lane.feed, self._backend.now()
        newest = max(feed.schedule.newest(now), after + 1)
        mate = newest if along is None else round(along * feed.schedule.rate)
        self._note_read(lane)
        feed.next = mate if after < mate < newest and feed.schedule.trigger(mate) == along else newest
        feed.credit = max(feed.credit, 1)
        return _LATER

    def _note_read(self, lane: _Lane) -> None:
        """Frames are made ahead for as long as a paced client reads nearly all of them."""
        now, feed = self._backend.now(), lane.feed
        soon = now - lane.read_at <= _KEEPING_UP / feed.schedule.rate
        none_wasted = feed.credit > 0 and lane.sent - lane.read_number <= 2
        ahead = (soon or none_wasted) and self.role == "client" and not self._server.lockstep
        if ahead and feed.credit == 0:
            feed.next = max(feed.next, feed.schedule.newest(now))
        feed.credit = _FRAMES_AHEAD if ahead else 0
        lane.read_at, lane.read_number = now, lane.sent

    def _deliver(self, stream: str, frame: Frame) -> None:
        assert self._pipe
        lane = self._lanes[stream]
        lane.sent += 1
        with self._hanging_up_on_failure():
            self._pipe.send_frame(stream, lane.sent, frame)
            self.line.notify()
        if self.role == "watcher":
            self._rested_at = time.monotonic() + self._server.feeds.costs[stream] * (1 / _WATCHERS_SHARE - 1)
        else:
            self._server.traffic.delivered(stream, frame.sequence)


def _a_time(value: Any) -> float:
    if not math.isfinite(value):
        raise InputError(f"a time must be finite, not {value}")
    return float(value)
