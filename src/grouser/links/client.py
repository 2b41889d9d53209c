"""`grouser.connect`: the rover of a simulator that runs as another process."""

import contextlib
import math
import time
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from grouser.interface.backend import RunEnded, camera_stream
from grouser.interface.messages import Command, Frame
from grouser.interface.rover import Rover, finite
from grouser.links.codec import decode, read_briefing
from grouser.links.connection import Connection
from grouser.links.pipe import Parcel
from grouser.links.rendezvous import DEFAULT_NAME
from grouser.support.errors import GrouserError, InputError

_FRESH_PERIODS = 1.5  # a frame that has lain longer may not be the newest
_ONE_LOOK = 0.02  # s: cameras that are read in such quick succession give frames of one trigger


def connect(name: str = DEFAULT_NAME, *, timeout: float = 3.0) -> Rover:
    """The rover of `grouser serve --name NAME`. Waits up to `timeout` seconds for a server of that name to appear,
    and then for as long as that server takes to start.
    """
    return Rover(SharedMemory(name, "client", finite(timeout, "connect: the timeout")))


@dataclass
class _Inbox:
    """The frames of one camera that have come and are not yet read: at most two, oldest first."""

    period: float
    parcels: list[Parcel] = field(default_factory=list)
    seen: int = 0  # the number of the last parcel that came

    def drop(self, count: int) -> None:
        for _ in range(count):
            self.parcels.pop(0).release()

    def choose(self, after: int, along: float | None) -> Parcel | None:
        """The frame that was triggered at the time `along`, or else the newest."""
        self.drop(sum(parcel.sequence <= after for parcel in self.parcels))
        mates = [parcel for parcel in self.parcels if parcel.time == along]
        return (mates or self.parcels)[-1] if self.parcels else None


class SharedMemory:
    """The backend behind `connect`."""

    def __init__(self, name: str, role: str, timeout: float) -> None:
        self.connection = Connection(name, role, timeout)
        self._role = role
        self._inboxes: dict[str, _Inbox] = {}
        self._hang_up = weakref.finalize(self, _hang_up, self.connection, self._inboxes)
        greeting = self.connection.ask("brief")
        self.briefing = read_briefing(greeting["briefing"], f"the simulator {name!r}")
        self.lockstep: bool = greeting["lockstep"]
        self._inboxes |= {camera_stream(key): _Inbox(1 / one.rate) for key, one in self.briefing.calibrations.items()}
        self._last_frame = (math.nan, -math.inf)  # its trigger, and when it was handed over
        self._unconfirmed = False
        #: Seconds from the server's publishing the last frame that was read until this process had its copy.
        self.frame_delay = math.nan

    def now(self) -> float:
        self.connection.feed()
        return self.connection.clock.time

    def wait_until(self, time: float) -> None:
        self.connection.ask("wait", until=time)

    def command(self, commands: Sequence[Command]) -> None:
        if self._role == "watcher":
            raise InputError("a watcher cannot command, as it only reads; use grouser.connect")
        self.connection.tell("command", commands=commands)
        self._unconfirmed = True
        if not self.lockstep:
            self.connection.hear()

    def call(self, service: str, arguments: Mapping[str, Any]) -> Any:
        return self.connection.ask("call", service=service, arguments=arguments)

    def read(self, stream: str, after: int, most: int) -> Sequence[Any]:
        if stream not in self._inboxes:
            return decode(self.connection.ask("read", stream=stream, after=after, most=most))
        with self.connection.waiting:
            return [self._read_frame(stream, after)]

    def _read_frame(self, stream: str, after: int) -> Frame:
        """A paced server sends ahead to a client that keeps up. Otherwise a frame is made only when it is asked for."""
        connection, inbox, began = self.connection, self._inboxes[stream], time.monotonic()
        trigger, handed_over = self._last_frame
        along = trigger if not self.lockstep and began - handed_over < _ONE_LOOK else None
        if along is not None:
            after = max(after, math.floor(along / inbox.period + 1e-6) - 1)
        self._collect(stream)
        stale = math.inf if self.lockstep else began - _FRESH_PERIODS * inbox.period
        inbox.drop(sum(parcel.published < stale and parcel.time != along for parcel in inbox.parcels))
        if parcel := inbox.choose(after, along):
            frame = self._unpack(inbox, parcel)
            connection.tell("took", stream=stream)
            connection.hear()
            return frame
        number = connection.tell("frame", stream=stream, after=after, seen=inbox.seen, along=along)

        def arrival() -> Parcel | None:
            connection.answer_to(number)  # only an error is answered in words
            self._collect(stream)
            return inbox.choose(after, along)

        return self._unpack(inbox, connection.wait_for(arrival))

    def _collect(self, stream: str) -> None:
        inbox = self._inboxes[stream]
        while parcel := self.connection.pipe.receive_frame(stream):
            inbox.parcels.append(parcel)
            inbox.seen = parcel.number
            inbox.drop(len(inbox.parcels) - 2)

    def _unpack(self, inbox: _Inbox, parcel: Parcel) -> Frame:
        frame = parcel.unpack()
        inbox.drop(sum(other.number <= parcel.number for other in inbox.parcels))
        self._last_frame = frame.time, time.monotonic()
        self.frame_delay = self._last_frame[1] - parcel.published
        return frame

    def close(self) -> None:
        """The server takes in the last commands, and then stops whatever this client left moving."""
        try:
            if self._unconfirmed and self._hang_up.alive:
                with contextlib.suppress(GrouserError, RunEnded):
                    self.connection.ask("confirm")
        finally:
            self._hang_up()


def _hang_up(connection: Connection, inboxes: dict[str, _Inbox]) -> None:
    for inbox in inboxes.values():
        inbox.drop(len(inbox.parcels))
    connection.close()
