"""`grouser.connect`: the rover of a simulator that runs as another process."""

import contextlib
import math
import time
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from grouser.interface.backend import RunEnded
from grouser.interface.messages import Command, Frame
from grouser.interface.rover import Rover, finite
from grouser.links.codec import decode, read_briefing
from grouser.links.connection import Connection
from grouser.links.discovery import DEFAULT_NAME
from grouser.links.frame_sets import FrameSets
from grouser.links.pipe import FrameSample
from grouser.support.errors import GrouserError, InputError

_FRESH_PERIODS = 1.5  # a frame that has been queued for more periods than this may not be the newest


def connect(name: str = DEFAULT_NAME, *, timeout: float = 3.0, rover: str | None = None) -> Rover:
    """Return the `Rover` of `grouser serve --name NAME`.

    It waits `timeout` seconds for the name to appear, and then for the simulator to start. `rover` names one of
    several, by default the first.
    """
    return Rover(SharedMemoryBackend(name, "client", finite(timeout, "connect: the timeout"), rover))


@dataclass
class _FrameQueue:
    """One camera's frames that have been received but not yet read: at most two, oldest first."""

    period: float
    samples: list[FrameSample] = field(default_factory=list)
    seen: int = 0  # the number of the last sample received

    def drop(self, count: int) -> None:
        for _ in range(count):
            self.samples.pop(0).release()

    def choose(self, after: int, trigger: float | None) -> FrameSample | None:
        """Drop the frames up to sequence number `after`. Return the one triggered at `trigger`, or else the newest."""
        self.drop(sum(sample.sequence <= after for sample in self.samples))
        matching = [sample for sample in self.samples if sample.time == trigger]
        return (matching or self.samples)[-1] if self.samples else None


class SharedMemoryBackend:
    """The backend behind `connect`."""

    def __init__(self, name: str, role: str, timeout: float, rover: str | None = None) -> None:
        self.connection = Connection(name, role, timeout)
        self._role = role
        self._queues: dict[str, _FrameQueue] = {}
        self._disconnect = weakref.finalize(self, _disconnect, self.connection, self._queues)
        handshake = self.connection.request("brief", rover=rover)
        if rover not in (None, handshake.get("rover", "rover")):
            raise InputError(
                f"the simulator {name!r} has one rover, and no {rover!r}; upgrade the Grouser that serves it"
            )
        self.briefing = read_briefing(handshake["briefing"], f"the simulator {name!r}")
        self.lockstep: bool = handshake["lockstep"]
        for stream, info in self.briefing.streams.items():
            if info.message == "Frame":
                self._queues[stream] = _FrameQueue(1 / self.briefing.calibrations[info.device].rate)
        self._sets = FrameSets({stream: queue.period for stream, queue in self._queues.items()}, role == "client")
        self._unconfirmed = False
        #: Seconds from the server's publishing the last frame that was read until this process had its copy.
        self.frame_delay = math.nan

    def now(self) -> float:
        self.connection.feed_watchdog()
        return self.connection.clock.time

    def wait_until(self, time: float) -> None:
        self.connection.request("wait", until=time)

    def command(self, commands: Sequence[Command]) -> None:
        if self._role == "watcher":
            raise InputError("a watcher cannot command, as it only reads; use grouser.connect")
        self.connection.send("command", commands=commands)
        self._unconfirmed = True
        if not self.lockstep:
            self.connection.poll()

    def call(self, service: str, arguments: Mapping[str, Any]) -> Any:
        return self.connection.request("call", service=service, arguments=arguments)

    def read(self, stream: str, after: int, most: int) -> Sequence[Any]:
        if stream not in self._queues:
            return decode(self.connection.request("read", stream=stream, after=after, most=most))
        with self.connection.waiting:
            after, along = (after, None) if self.lockstep else self._sets.wanted(stream, after)
            frame = self._read_frame(stream, after, along)
            self._sets.add(stream, frame.sequence, frame.time, along)
        return [frame]

    def _read_frame(self, stream: str, after: int, along: float | None) -> Frame:
        """A real-time server pushes frames to a client that keeps up. Otherwise a frame is rendered on request."""
        connection, queue, began = self.connection, self._queues[stream], time.monotonic()
        self._collect(stream)
        stale = math.inf if self.lockstep else began - _FRESH_PERIODS * queue.period
        queue.drop(sum(sample.published < stale and sample.time != along for sample in queue.samples))
        if sample := queue.choose(after, along):
            frame = self._unpack(queue, sample)
            connection.send("took", stream=stream)
            connection.poll()
            return frame
        number = connection.send("frame", stream=stream, after=after, seen=queue.seen, along=along)

        def arrival() -> FrameSample | None:
            connection.reply_to(number)  # raises if the server replied with an error; a frame comes without a reply
            self._collect(stream)
            return queue.choose(after, along)

        return self._unpack(queue, connection.wait_for(arrival))

    def _collect(self, stream: str) -> None:
        queue = self._queues[stream]
        while sample := self.connection.pipe.receive_frame(stream):
            queue.samples.append(sample)
            queue.seen = sample.number
            queue.drop(len(queue.samples) - 2)

    def _unpack(self, queue: _FrameQueue, sample: FrameSample) -> Frame:
        frame = sample.copy_frame()
        queue.drop(sum(other.number <= sample.number for other in queue.samples))
        self.frame_delay = time.monotonic() - sample.published
        return frame

    def close(self) -> None:
        """Wait until the server has the last commands, and disconnect. It then stops any motors left moving."""
        try:
            if self._unconfirmed and self._disconnect.alive:
                with contextlib.suppress(GrouserError, RunEnded):
                    self.connection.request("confirm")
        finally:
            self._disconnect()


def _disconnect(connection: Connection, queues: dict[str, _FrameQueue]) -> None:
    for queue in queues.values():
        queue.drop(len(queue.samples))
    connection.close()
