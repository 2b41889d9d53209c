"""`serve.over_radio`: the radio link between a served rover and all its clients, over shared memory and ROS 2 alike."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from grouser.links.radio import RadioChannel, StoringChannel
from grouser.rovers.description import RoverDescription
from grouser.sensors.timing import Schedule
from grouser.simulation.housekeeping import Housekeeping
from grouser.simulation.link.pictures import frame_stride
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.serving.watchdog import MotorWatchdog
from grouser.support.errors import GrouserError

_MAX_IN_FLIGHT, _MAX_WAITING = 200_000, 10_000  # commands and calls
_ANSWERS_SHARE, _ANSWER_SIZE = 0.25, 64  # of the downlink; and bytes, assumed

#: These are answered at the clients' end.
GROUND_SERVICES = ("sun", "publish", "orders")

#: What a client's bad request may raise.
REQUEST_ERRORS = GrouserError, ArithmeticError, LookupError, TypeError, ValueError

Job = Callable[[], object]


def is_one_way(service: str, rover: RoverDescription) -> bool:
    """Whether a call needs no answer. A grip does, or its caller would take an older reading for its result."""
    if service.startswith("set/"):
        return service.removeprefix("set/") not in rover.grippers
    return service in ("follow", "stop_arm", "hibernate")


class Answer(NamedTuple):
    value: object = None
    error: Exception | None = None

    def result(self) -> object:
        if self.error:
            raise self.error
        return self.value


def attempt(job: Job) -> Answer:
    """A client's bad request is no reason to stop the simulator."""
    try:
        return Answer(job())
    except REQUEST_ERRORS as error:
        return Answer(error=error)


@dataclass(frozen=True)
class _Thinned(Schedule):
    """Only the samples whose sequence is a multiple of `stride` are sent."""

    stride: int = 1

    def is_lost(self, sequence: int) -> bool:
        return sequence % self.stride != 0 or super().is_lost(sequence)

    def latest(self, time: float) -> int:
        return next(iter(self.unread(time, -1, 1)), -1)

    def unread(self, time: float, after: int, most: int) -> Sequence[int]:
        return [one for one in super().unread(time, after, 10**6) if one % self.stride == 0][-most:]

    @property
    def spacing(self) -> float:
        return self.stride / self.rate


class RadioGate:
    """What clients send goes `up` as a job, which is done on board when it arrives.

    Sensors need no queue. A sample is a function of the remembered motion, so its stream is only given a later
    schedule, with a gap for each loss of signal.
    """

    def __init__(
        self, entity: RoverEntity, housekeeping: Housekeeping, watchdog: MotorWatchdog, report: Callable[[str], None]
    ) -> None:
        assert entity.radio
        self._radio, self._engine, self._streams = entity.radio, entity.engine, entity.backend.streams
        self._housekeeping, self._watchdog, self._report = housekeeping, watchdog, report
        self._uplink = RadioChannel[tuple[Hashable, Job]]()
        self._downlink = StoringChannel[Job](_ANSWERS_SHARE, _MAX_WAITING)
        self._waiting: dict[Hashable, Job] = {}
        self._has_signal, self._losses = True, list[tuple[float, float]]()
        calibrations, delay = entity.backend.briefing.calibrations, self._radio.link.delay
        stride = frame_stride(self._radio.settings, calibrations)
        #: Of the streams as clients get them.
        self.schedules: dict[str, Schedule] = {
            name: _Thinned(one.schedule.rate, one.schedule.delay + delay, stride=stride)
            if one.info.message == "Frame"
            else Schedule(one.schedule.rate, one.schedule.delay + delay)
            for name, one in self._streams.items()
        }
        self.update()

    def up(self, job: Job, size: int, key: Hashable = None) -> None:
        """Of the jobs with one `key` that wait for a signal, only the last is done."""
        if len(self._uplink) >= _MAX_IN_FLIGHT:
            self._uplink.withdraw()  # so that the newest command, which may be a stop, is never the one that is lost
        self._uplink.send(self._radio.link, self._engine.time, (job if key is None else key, job), size)
        self.update()

    def down(self, job: Job) -> None:
        """Do a job at the clients' end, once a short message has got there."""
        self._downlink.post(self._radio.link, self._engine.time, job, _ANSWER_SIZE)

    def ask(self, job: Job, size: int) -> list[Answer]:
        """The list gets the job's answer after the round trip."""
        answers: list[Answer] = []
        self.up(lambda: self.down(partial(answers.append, attempt(job))), size)
        return answers

    @property
    def next_event(self) -> float:
        """Time must stop there, for an `update`."""
        start, end = self._radio.link.dropout(now := self._engine.time)
        changes = self._housekeeping.state["due"], end if start <= now else start
        event = min(*changes, self._uplink.next_arrival, self._downlink.next_arrival)
        return float(max(event, now + self._engine.step))

    def update(self) -> None:
        now, link = self._engine.time, self._radio.link
        if link.in_contact(now) != self._has_signal:
            self._change_signal(now, link.outage or "a dropout")
        self._downlink.follow(link, now)
        while len(self._uplink) and self._engine.steps_until(self._uplink.next_arrival) <= 0:
            key, job = self._uplink.pop()
            self._waiting.pop(key, None)
            self._waiting[key] = job
            if len(self._waiting) > _MAX_WAITING:
                del self._waiting[next(iter(self._waiting))]
            self._do_waiting(now)
        self._do_waiting(now)
        while len(self._downlink) and self._engine.steps_until(self._downlink.next_arrival) <= 0:
            self._downlink.pop()()
        for name, schedule in self.schedules.items():
            own = self._streams[name].schedule
            schedule.gaps[:] = sorted(
                [*own.gaps, *((start - own.delay, end - own.delay) for start, end in self._losses)]
            )

    def _do_waiting(self, now: float) -> None:
        while self._waiting and self._radio.link.in_contact(now):
            self._waiting.pop(next(iter(self._waiting)))()

    def _change_signal(self, now: float, reason: str) -> None:
        self._has_signal, edge = not self._has_signal, now - self._engine.step / 2
        if self._has_signal:
            self._losses[-1] = self._losses[-1][0], edge
            self._watchdog.release()
            return
        self._losses = [*(one for one in self._losses if one[1] > now - self._engine.memory), (edge, math.inf)]
        if self._watchdog.hold():
            self._report(f"the signal is lost at {now:.2f} s ({reason}), and the rover stands until it returns")
