"""The server's side of one connection: the handshake, the client's requests, and its camera frames."""

import contextlib
import math
import secrets
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from grouser import __version__
from grouser.interface.messages import Command, Frame
from grouser.interface.rover import MOST_KEPT
from grouser.interface.timeouts import SensorTimeout
from grouser.links.codec import encode, write_briefing
from grouser.links.discovery import Claim, remove_pipe
from grouser.links.pipe import ICEORYX_VERSION, PROTOCOL, ControlSocket, Pipe, PipeError
from grouser.sensors.timing import Schedule
from grouser.sensors.waiting import Wait
from grouser.simulation.scenario import Scenario
from grouser.simulation.serving.feeds import Feed
from grouser.simulation.serving.radio_gate import GROUND_SERVICES, REQUEST_ERRORS, attempt, is_one_way
from grouser.simulation.serving.served_rover import ServedRover
from grouser.support.errors import GrouserError, InputError, unknown_name

_FRAMES_AHEAD = 3  # frames that are rendered in advance for a client that keeps up
_KEEPING_UP = 2.5  # the most camera periods between two reads of a client that keeps up
_WATCHERS_SHARE = 0.2  # the share of wall time that rendering for a watcher may take
_READ_ONLY_SERVICES = ("sun", "newest", "arm")
_COMMAND_SIZE = 8  # bytes on the radio link, for each motor
_LATER = object()  # the answer of a request that is answered later, or never


@dataclass
class _PendingRequest:
    """A request that waits for a simulated time."""

    number: int
    until: float
    finish: Callable[[], Any]
    not_before: float = 0.0  # on the wall clock


@dataclass
class _FrameChannel:
    feed: Feed
    sent: int = 0  # frames
    sequence: int = -1  # of the last frame that was sent
    read_at: float = -math.inf
    read_number: int = 0  # `sent` at the last read


class Host(Protocol):
    """What a session needs of its server."""

    claim: Claim
    lockstep: bool
    rovers: dict[str, ServedRover]
    scenario: Scenario
    report: Callable[[str], None]

    def has_reached(self, time: float) -> bool: ...

    def status(self, rover: ServedRover, known_shapes: int | None) -> dict[str, Any]: ...


class ClientSession:
    def __init__(self, server: Host, connection: socket.socket) -> None:
        self._server = server
        #: The first rover, unless the client asks for another as it is briefed.
        self.rover = next(iter(server.rovers.values()))
        self.control = ControlSocket(connection)
        self._folder = server.claim.address.pipes / secrets.token_hex(4)
        self._pipe: Pipe | None = None
        self._outbox: deque[dict[str, Any]] = deque(maxlen=4)
        self._channels: dict[str, _FrameChannel] = {}
        self._number = 0  # of the request in hand
        self._next_frame_at = 0.0  # on the wall clock; it holds a watcher to its share
        self.role, self.process = "", 0
        self.pending: _PendingRequest | None = None
        #: Whether it has ever commanded a motor. In lock-step, time waits for such clients.
        self.drives = False
        self.calls = 0
        self.heard_at = self.rover.backend.now()

    def __str__(self) -> str:
        return f"{self.role} {self.process}"

    def attend(self) -> None:
        """Handle the handshake and every request that has arrived."""
        for note in self.control.receive():
            if not self._pipe:
                self._accept(note)
        with self._disconnecting_on_failure():
            while self._pipe and (request := self._pipe.receive()):
                self.heard_at, self._number = self.rover.backend.now(), request["number"]
                self.calls += 1
                self._answer(self._number, partial(self._handle, request))
                self.resume()
            self._flush()

    def resume(self) -> None:
        """Finish the pending request, if its time has come."""
        pending = self.pending
        if pending and self._server.has_reached(pending.until) and pending.not_before <= time.monotonic():
            self.pending, self.heard_at = None, self.rover.backend.now()
            with self._disconnecting_on_failure():
                self._answer(pending.number, pending.finish)

    def disconnect(self, reason: str, finished: bool = False) -> None:
        self.control.send(farewell=reason, finished=finished)
        self.control.open = False

    def close(self) -> None:
        self.control.socket.close()
        for channel in self._channels.values():
            self.rover.feeds.all.remove(channel.feed)
        if self._pipe:
            self._pipe.close()
        remove_pipe(self._folder)

    @contextlib.contextmanager
    def _disconnecting_on_failure(self) -> Iterator[None]:
        """One client's broken pipe is no reason to stop the simulator."""
        try:
            yield
        except (GrouserError, OSError, KeyError, TypeError) as error:
            self.disconnect(f"hung up: {error}")

    def _accept(self, handshake: dict[str, Any]) -> None:
        if handshake.get("protocol") != PROTOCOL or handshake.get("role") not in ("client", "watcher"):
            theirs = f"{handshake.get('protocol')!s:.20} (Grouser {handshake.get('grouser')!s:.20})"
            refusal = f"speaks protocol {PROTOCOL} (Grouser {__version__}), and this client speaks {theirs}"
            self.disconnect(f"{refusal}; install the same Grouser on both sides")
            self._server.report(f"refused a client of protocol {theirs}")
            return
        ours = ICEORYX_VERSION
        if (theirs := f"{handshake.get('iceoryx2', ours)!s:.20}") != ours:
            refusal = f"has iceoryx2 {ours}, which cannot share memory with this client's {theirs}"
            self.disconnect(f"{refusal}; for the client, run: pip install iceoryx2=={ours}")
            self._server.report(f"refused a client with iceoryx2 {theirs}, since this server has {ours}")
            return
        with self._disconnecting_on_failure():
            self._folder.mkdir(parents=True)
            self._pipe = Pipe(self._folder, serving=True)
            self.role, self.process = handshake["role"], hash(handshake["process"])
            self.control.send(pipe=str(self._folder))
            self._server.report(f"{self} has connected")

    def _answer(self, number: int, work: Callable[[], Any]) -> None:
        try:
            if (answer := work()) is not _LATER:
                self._send({"number": number, "answer": answer})
        except PipeError:
            raise
        except REQUEST_ERRORS as error:
            text = str(error) if isinstance(error, GrouserError) else f"{type(error).__name__}: {error}"
            kinds = {"bad_input": isinstance(error, InputError), "timed_out": isinstance(error, SensorTimeout)}
            self._send({"number": number, "error": text, **kinds})

    def _send(self, reply: dict[str, Any]) -> None:
        self._outbox.append(reply)
        self._flush()

    def _flush(self) -> None:
        while self._outbox and self._pipe:
            reply = self._outbox.popleft()
            if not self._pipe.send(reply):
                self._outbox.appendleft(reply)
                return
            self.control.notify()

    def _handle(self, request: dict[str, Any]) -> Any:
        server, watching = self._server, self.role == "watcher"
        match request:
            case {"do": "command", "commands": commands}:
                self._command(commands)
            case {"do": "wait", "until": until}:
                self.pending = _PendingRequest(self._number, _finite_time(until), lambda: None)
            case {"do": "read", "stream": stream, "after": after, "most": most}:
                self._await_message(stream, after, partial(self._read, stream, most))
            case {"do": "frame", "stream": stream, "after": after, "seen": seen, "along": along}:
                self._want_frame(stream, after, seen, along)
            case {"do": "took", "stream": stream}:
                self._note_read(self._channels[stream])
            case {"do": "call", "service": service, "arguments": arguments}:
                return self._call(service, arguments)
            case {"do": "brief"}:
                return self._brief(request.get("rover"))
            case {"do": "confirm"}:
                return None
            case {"do": "status"} if watching:
                return encode(server.status(self.rover, request.get("known_shapes")))
            case {"do": "calls", "after": after} if watching:
                return self.rover.traffic.calls(after)
            case {"do": "scenario"} if watching:
                return server.scenario.to_toml()
            case _ if request.get("do") != "feed":
                raise InputError(f"a {self.role} cannot ask for {request.get('do')!r:.40}")
        return _LATER

    def _brief(self, name: str | None) -> dict[str, Any]:
        rovers = self._server.rovers
        if name is not None and name not in rovers:
            raise InputError(unknown_name("rover", name, rovers))
        self.rover = rovers[name] if name else self.rover
        briefing = write_briefing(self.rover.backend.briefing)
        return {"briefing": briefing, "lockstep": self._server.lockstep, "rover": self.rover.entity.name}

    def _command(self, rows: list[Any]) -> None:
        def apply() -> None:
            if self.role == "watcher":
                raise InputError("a watcher only reads")
            self.rover.watchdog.command(self, [Command(*row) for row in rows])
            self.drives = True

        self.drives |= self._is_remote
        key = (self, *(str(row[0]) for row in rows)) if self._is_remote else None
        self.rover.send_up(partial(self._run_or_warn, apply), _COMMAND_SIZE * len(rows), key)

    def _run_or_warn(self, job: Callable[[], Any]) -> None:
        """Commands get no reply, so a refused one is reported to the client as a warning."""
        if error := attempt(job).error:
            self.control.send(warning=f"a command was refused: {error}")

    @property
    def _is_remote(self) -> bool:
        return bool(self.rover.gate) and self.role == "client"

    def _call(self, service: str, arguments: dict[str, Any]) -> Any:
        if self.role == "watcher" and service not in _READ_ONLY_SERVICES:
            raise InputError(f"a watcher cannot call {service!r:.40}, as it only reads; use grouser.connect")
        job, gate = partial(self._serve, service, arguments), self.rover.gate
        if not (gate and self._is_remote) or service in GROUND_SERVICES or service not in self.rover.backend.services:
            return job()
        if service == "newest":
            return self._schedule(arguments["stream"]).latest(self.rover.backend.now())
        size = len(repr(arguments))
        if is_one_way(service, self.rover.backend.briefing.description):
            self.drives |= service == "follow"
            key = (service, *arguments["values"]) if "values" in arguments else None
            return gate.up(partial(self._run_or_warn, job), size, key)
        answers, number = gate.ask(job, size), self._number

        def poll() -> Any:
            if answers:
                return answers[0].result()
            self.pending = _PendingRequest(number, gate.next_event, poll)
            return _LATER

        return poll()

    def _serve(self, service: str, arguments: dict[str, Any]) -> Any:
        if service in _READ_ONLY_SERVICES:
            return self.rover.backend.call(service, arguments)
        if service == "publish":  # the client is a pilot, and a rover has only one
            self.rover.entity.stop_own_driver()
        if service == "follow":
            self.rover.watchdog.follow(self, arguments)
            answer, self.drives = None, True
        else:
            answer = self.rover.backend.call(service, arguments)
        self.rover.note_call(service, arguments, answer)
        return answer

    def _schedule(self, stream: str) -> Schedule:
        schedules = self.rover.schedules if self.role == "client" else self.rover.own_schedules
        if stream not in schedules:
            raise InputError(unknown_name("stream", stream, schedules))
        return schedules[stream]

    def _await_message(self, stream: str, after: int, finish: Callable[[int], Any], not_before: float = 0.0) -> None:
        """Call `finish` once there is a message above `after`, with the last sequence that was had or lost."""
        wait, number = Wait(stream, self._schedule(stream), after, self.rover.backend.now()), self._number

        def poll() -> Any:
            if wait.is_over(self.rover.backend.now()):
                return finish(wait.after)
            self.pending = _PendingRequest(number, wait.until, poll)
            return _LATER

        self.pending = _PendingRequest(number, _finite_time(wait.until), poll, not_before)

    def _read(self, stream: str, most: int, after: int) -> Any:
        unread = self._schedule(stream).unread(self.rover.backend.now(), after, min(most, MOST_KEPT))
        messages = [self.rover.backend.sample(stream, sequence) for sequence in unread or [after + 1]]
        if self.role == "client":
            self.rover.traffic.delivered(stream, messages[-1].sequence, len(messages))
        return encode(messages)

    def _want_frame(self, stream: str, after: int, seen: int, along: float | None) -> None:
        schedule = self._schedule(stream)
        if stream not in self._channels:
            self._channels[stream] = _FrameChannel(Feed(stream, schedule, partial(self._deliver, stream)))
            self.rover.feeds.all.append(self._channels[stream].feed)
        channel = self._channels[stream]
        on_its_way = channel.sent > seen and channel.sequence > after
        if channel.feed.credit == 0 and not on_its_way:
            self._await_message(stream, after, partial(self._open_feed, channel, along), self._next_frame_at)
            return
        self._note_read(channel)
        if not on_its_way:
            channel.feed.next, channel.feed.credit = max(channel.feed.next, after + 1), max(channel.feed.credit, 1)
            self._await_message(stream, channel.feed.next - 1, lambda _: _LATER)

    def _open_feed(self, channel: _FrameChannel, along: float | None, after: int) -> object:
        feed, now = channel.feed, self.rover.backend.now()
        newest = max(feed.schedule.latest(now), after + 1)
        matching = newest if along is None else round(along * feed.schedule.rate)
        self._note_read(channel)
        feed.next = matching if after < matching < newest and feed.schedule.trigger(matching) == along else newest
        feed.credit = max(feed.credit, 1)
        return _LATER

    def _note_read(self, channel: _FrameChannel) -> None:
        """Frames are made ahead for as long as a paced client reads nearly all of them."""
        now, feed = self.rover.backend.now(), channel.feed
        soon = now - channel.read_at <= _KEEPING_UP / feed.schedule.rate
        none_wasted = feed.credit > 0 and channel.sent - channel.read_number <= 2
        ahead = (soon or none_wasted) and self.role == "client" and not self._server.lockstep
        if ahead and feed.credit == 0:
            feed.next = max(feed.next, feed.schedule.newest(now))
        feed.credit = _FRAMES_AHEAD if ahead else 0
        channel.read_at, channel.read_number = now, channel.sent

    def _deliver(self, stream: str, frame: Frame) -> None:
        assert self._pipe
        channel = self._channels[stream]
        channel.sent, channel.sequence = channel.sent + 1, frame.sequence
        with self._disconnecting_on_failure():
            self._pipe.send_frame(stream, channel.sent, frame)
            self.control.notify()
        if self.role == "watcher":
            self._next_frame_at = time.monotonic() + self.rover.feeds.costs[stream] * (1 / _WATCHERS_SHARE - 1)
        else:
            self.rover.traffic.delivered(stream, frame.sequence)


def _finite_time(value: Any) -> float:
    if not math.isfinite(value):
        raise InputError(f"a time must be finite, not {value}")
    return float(value)
