"""Holds simulated time to the wall clock."""

import math
import time
from collections import deque
from collections.abc import Callable

LONGEST_CATCH_UP = 0.25  # s. A longer stall is written off, since a burst of time would look to a client like a jump.
_REPORT_PERIOD = 5.0  # s
_WINDOW = 50  # calls of `target` over which the attained speed is measured


class Pacer:
    """Simulated time should pass `speed` times as fast as wall time, from the first call of `target`."""

    def __init__(
        self,
        report: Callable[[str], None] | None = None,
        longest_catch_up: float = LONGEST_CATCH_UP,
        wall: Callable[[], float] = time.monotonic,
    ) -> None:
        self._report, self._longest_catch_up, self._wall = report, longest_catch_up, wall
        self.speed, self.paused = 1.0, False
        #: All the simulated seconds that were written off.
        self.lag = 0.0
        self._samples: deque[tuple[float, float]] = deque(maxlen=_WINDOW)  # wall time and simulated time
        self._target, self._reported_lag, self._reported_at = 0.0, 0.0, -math.inf

    def restart(self) -> None:
        """Forget the time that is owed, after a change of speed or a jump in time."""
        self._samples.clear()
        self._reported_at = -math.inf

    def target(self, now: float) -> float:
        """The simulated time that the wall clock calls for, when the simulation has reached `now`."""
        wall = self._wall()
        due = now if self.paused or not self._samples else self._target + self.speed * (wall - self._samples[-1][0])
        self._target = min(due, now + self.speed * self._longest_catch_up)
        self.lag += due - self._target
        self._samples.append((wall, now))
        if self._report and self.lag > self._reported_lag + 0.05 and now >= self._reported_at + _REPORT_PERIOD:
            self._reported_lag, self._reported_at = self.lag, now
            self._report(f"at {now:.1f} s the simulator lags the wall clock by {self.lag:.2f} s; --lockstep cannot lag")
        return self._target

    def until(self, time: float) -> float:
        """Seconds of the wall clock until a simulated time is due. Before any call of `target`, it is due now."""
        if not self._samples:
            return 0.0
        return (time - self._target) / self.speed - (self._wall() - self._samples[-1][0])

    @property
    def attained(self) -> float:
        """The speed at which simulated time has lately passed."""
        if len(self._samples) < _WINDOW // 5:
            return self.speed
        (wall, simulated), (wall_now, simulated_now) = self._samples[0], self._samples[-1]
        return (simulated_now - simulated) / max(wall_now - wall, 1e-9)
