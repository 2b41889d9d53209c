"""Safe stops, and the watch for streams that have stalled."""

from dataclasses import dataclass, field

_SILENCE = 2.0  # s, or this many of a stream's periods if that is longer
_FIRST_SILENCE = 12.0  # s for a stream's first message, whose delay is not known


class SafeStop(Exception):
    """The pilot cannot go on safely. The message is the reason."""


@dataclass
class Watchdog:
    newest: dict[str, float] = field(default_factory=dict)  # the time on each stream's last message
    missed: dict[str, float] = field(default_factory=dict)  # since when one has been wanted in vain

    def expect(self, stream: str, stamp: float | None, period: float, now: float) -> float:
        """Note the time on a message that was wanted, or None if none came. Returns how long the silence has been."""
        if stamp is not None and stamp > self.newest.get(stream, -1.0):
            self.newest[stream] = stamp
            self.missed.pop(stream, None)
            return 0.0
        silence = now - self.missed.setdefault(stream, now)
        if silence > max(_SILENCE * max(period, 1.0), 0.0 if stream in self.newest else _FIRST_SILENCE):
            raise SafeStop(f"the stream of {stream} has stalled: nothing new for {silence:.1f} s")
        return silence
