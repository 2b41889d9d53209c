"""Holds simulated time to the wall clock."""

import time
from collections.abc import Callable

LONGEST_CATCH_UP = 0.25  # s. A longer stall is written off, since a burst of time would look to a client like a jump.
_REPORT_PERIOD = 5.0  # s


class Pacer:
    def __init__(self, start: float, report: Callable[[str], None], wall: Callable[[], float] = time.monotonic) -> None:
        self._wall, self._report = wall, report
        self._origin = wall() - start
        #: All the seconds that were written off.
        self.lag = 0.0
        self._reported_lag, self._reported_at = 0.0, -_REPORT_PERIOD

    def target(self, now: float) -> float:
        """The simulated time that the wall clock calls for."""
        if (excess := -self.until(now) - LONGEST_CATCH_UP) > 0:
            self._origin += excess
            self.lag += excess
        if self.lag > self._reported_lag + 0.05 and now >= self._reported_at + _REPORT_PERIOD:
            self._reported_lag, self._reported_at = self.lag, now
            self._report(f"at {now:.1f} s the simulator lags the wall clock by {self.lag:.2f} s; --lockstep cannot lag")
        return self._wall() - self._origin

    def until(self, time: float) -> float:
        """Seconds of the wall clock until a simulated time is due."""
        return time + self._origin - self._wall()
