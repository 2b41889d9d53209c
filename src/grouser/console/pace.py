"""Ties the simulated clock to the wall clock."""

from collections import deque

_MOST_BEHIND = 2.0  # s of wall time that are made up for; a longer stall is let go
_WINDOW = 50  # updates over which the attained speed is taken


class Pace:
    """Simulated time should pass `speed` times as fast as wall time. Wall times are given, so that it can be tested."""

    def __init__(self) -> None:
        self.speed, self.paused = 1.0, False
        self._marks: deque[tuple[float, float]] = deque(maxlen=_WINDOW)
        self._target = 0.0

    def restart(self) -> None:
        """Forget what is owed, after a change of speed or a jump in time."""
        self._marks.clear()

    def target(self, wall: float, simulated: float) -> float:
        """The simulated time that it should be now."""
        if self.paused or not self._marks:
            self._target = simulated
        else:
            passed = self.speed * (wall - self._marks[-1][0])
            self._target = min(self._target + passed, simulated + self.speed * _MOST_BEHIND)
        self._marks.append((wall, simulated))
        return self._target

    @property
    def attained(self) -> float:
        if len(self._marks) < _WINDOW // 5:
            return self.speed
        (wall, simulated), (wall_now, simulated_now) = self._marks[0], self._marks[-1]
        return (simulated_now - simulated) / max(wall_now - wall, 1e-9)
