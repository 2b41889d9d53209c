"""Keeps the cameras that a real-time client reads in turn on one trigger."""

import math
import time

_SAME_TRIGGER_WINDOW = 0.02  # s: cameras that are read in such quick succession give frames of one trigger


class FrameSets:
    """A set is the frames that a client reads before it comes back to one of their cameras.

    A client that is held up within a set gets the rest of it from a later trigger. The cameras that it read first must
    then skip that trigger, or they would be one frame behind the others in every later set. A watcher
    does not skip, since it must not wait for a frame once it has been told that one is ready.
    """

    def __init__(self, periods: dict[str, float], may_skip: bool) -> None:
        self._periods, self._may_skip = periods, may_skip
        self._trigger, self._returned_at = math.nan, -math.inf  # of the last frame; the second is on the wall clock
        self._present: set[str] = set()
        self._previous: set[str] = set()
        self._skipped: dict[str, int] = {}

    def wanted(self, stream: str, after: int) -> tuple[int, float | None]:
        """The sequence that a camera's next frame must be above, and the trigger that it should have, if any."""
        after = max(after, self._skipped.get(stream, after))
        if time.monotonic() - self._returned_at >= _SAME_TRIGGER_WINDOW:
            return after, None
        return max(after, math.floor(self._trigger / self._periods[stream] + 1e-6) - 1), self._trigger

    def add(self, stream: str, sequence: int, trigger: float, along: float | None) -> None:
        """Take in a frame that has been read. `along` is the trigger that was wanted for it."""
        is_expected = stream in self._previous or along is not None
        if stream in self._present or not is_expected:
            self._previous, self._present = self._present, set()
        elif self._may_skip and trigger > self._trigger:
            self._skipped |= {one: sequence for one in self._present if self._periods[one] == self._periods[stream]}
        self._present.add(stream)
        self._trigger, self._returned_at = trigger, time.monotonic()
