"""Safe stops, and the detection of stalled sensor streams."""

from dataclasses import dataclass, field

_TIMEOUT = 2.0  # s, or this many of a stream's periods if that is longer
_FIRST_TIMEOUT = 12.0  # s for a stream's first message, whose delay is not known

BLOCKED = "the way to the goal is blocked"  # with which the reason for such a safe stop begins


class SafeStop(Exception):
    """The pilot cannot go on safely. The message is the reason."""


class CameraFailure(SafeStop):
    """The pilot may be able to go on with other cameras."""

    def __init__(self, reason: str, camera: str, frozen: bool = False) -> None:
        super().__init__(reason)
        self.camera, self.frozen = camera, frozen


@dataclass
class StreamMonitor:
    newest: dict[str, float] = field(default_factory=dict)  # the time on each stream's last message
    missed: dict[str, float] = field(default_factory=dict)  # since when each stream has been overdue

    def expect(self, stream: str, stamp: float | None, period: float, now: float) -> float:
        """Record the stamp of an expected message, or None if none came. Returns the seconds since it was due."""
        if stamp is not None and stamp > self.newest.get(stream, -1.0):
            self.newest[stream] = stamp
            self.missed.pop(stream, None)
            return 0.0
        silence = now - self.missed.setdefault(stream, now)
        if silence > max(_TIMEOUT * max(period, 1.0), 0.0 if stream in self.newest else _FIRST_TIMEOUT):
            reason, camera = f"the stream of {stream} has stalled: nothing new for {silence:.1f} s", "camera "
            raise CameraFailure(reason, stream[len(camera) :]) if stream.startswith(camera) else SafeStop(reason)
        return silence
