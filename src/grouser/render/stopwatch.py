"""Adds up the CPU time of each stage of making a frame, for the benchmarks."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable


class Stopwatch:
    """It stands still until `run` is called, since reading a thread's clock takes a system call."""

    def __init__(self) -> None:
        self._clock: Callable[[], float] = float
        self._seconds: dict[str, float] = defaultdict(float)
        self._lock = threading.Lock()

    def run(self) -> dict[str, float]:
        """Start timing. Returns the seconds of each stage, which go on growing."""
        self._clock = time.thread_time
        return self._seconds

    def start(self) -> Callable[[str], None]:
        """Returns a function that adds this thread's time since its last call, or since now, to a stage."""
        last = self._clock()

        def lap(stage: str) -> None:
            nonlocal last
            began, last = last, self._clock()
            if last:
                with self._lock:
                    self._seconds[stage] += last - began

        return lap

    def __call__(self, stage: str) -> "_Stage":
        return _Stage(self, stage)


class _Stage:
    """Times a `with` block. It is a class because a frame has many, and `contextmanager` is slow."""

    def __init__(self, stopwatch: Stopwatch, name: str) -> None:
        self._stopwatch, self._name = stopwatch, name

    def __enter__(self) -> None:
        self._lap = self._stopwatch.start()

    def __exit__(self, *_: object) -> None:
        self._lap(self._name)
