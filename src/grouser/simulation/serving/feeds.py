"""Which picture is taken next, and for whom. A camera that nobody wants is never rendered."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from grouser.interface.messages import Frame
from grouser.sensors.timing import Schedule

_LONGEST_BACKLOG = 0.3  # s. Frames that are further behind the clock are skipped.
_ROUNDING = 1e-7  # s, which is more than the clock may stop short of a time that was waited for
_LONGEST_WAIT = 1.5  # s, within which the motion at a trigger is still remembered


@dataclass(eq=False)
class Feed:
    """One camera's frames on their way to one reader."""

    stream: str
    schedule: Schedule
    deliver: Callable[[Frame], None]
    next: int = 0  # the sequence that the reader is to get
    credit: float = 0  # how many more frames it is to get

    def is_due(self, now: float) -> bool:
        """Whether the next frame is ready. Frames that were lost in an outage are skipped first."""
        while self.credit > 0 and self.schedule.is_lost(self.next) and self.next <= self.schedule.newest(now):
            self.next += 1
        if self.schedule.is_lost(self.next):
            return False
        return self.credit > 0 and self.schedule.ready(self.next) <= now + _ROUNDING


class Feeds:
    """Frames are made in the order of their triggers, each once for all its readers.

    So the cameras of a rig stay in step, and when rendering cannot keep up they skip the same triggers.
    Without `on_skip` they never skip.
    """

    def __init__(self, sample: Callable[[str, int], Frame], on_skip: Callable[[], None] | None) -> None:
        self.sample, self._on_skip = sample, on_skip
        self.all: list[Feed] = []
        self._latest: dict[str, Frame] = {}
        #: Seconds of the wall clock that each stream's last frame took.
        self.costs: dict[str, float] = {}

    def any_due(self, now: float) -> bool:
        return any(feed.is_due(now) for feed in self.all)

    def midway(self, now: float) -> bool:
        """Whether a trigger has given some of its frames, and has more to give."""
        return any(feed.is_due(now) and self._has_begun(feed) for feed in self.all)

    def _has_begun(self, feed: Feed) -> bool:
        return any(frame.time == _trigger(feed) for frame in self._latest.values())

    def send_one(self, now: float) -> bool:
        """Make and deliver the oldest frame that is due. Returns whether there was one."""
        due = [feed for feed in self.all if feed.is_due(now)]
        if not due:
            return False
        if self._on_skip and self._should_skip(min(due, key=_trigger), now):
            self._on_skip()
            for feed in due:
                feed.next = max(feed.next, feed.schedule.latest(now))
        first = min(due, key=_trigger)
        frame = self._frame(first.stream, first.next)
        for feed in due:
            if feed.stream == first.stream and feed.next == frame.sequence:
                feed.next, feed.credit = feed.next + 1, feed.credit - 1
                feed.deliver(frame)
        return True

    def _should_skip(self, oldest: Feed, now: float) -> bool:
        """A rig finishes a trigger that it has begun, however late, so that no stereo pair is left with one half."""
        patience = _LONGEST_WAIT if self._has_begun(oldest) else _LONGEST_BACKLOG
        return oldest.schedule.newest(now - patience) >= oldest.next

    def _frame(self, stream: str, sequence: int) -> Frame:
        if stream not in self._latest or self._latest[stream].sequence != sequence:
            began = time.monotonic()
            self._latest[stream] = self.sample(stream, sequence)
            self.costs[stream] = time.monotonic() - began
        return self._latest[stream]


def _trigger(feed: Feed) -> float:
    return feed.schedule.trigger(feed.next)
