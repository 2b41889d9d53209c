"""Adds up the CPU time of each stage of making a frame."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._lock = threading.Lock()

    def add(self, stage: str, seconds: float) -> None:
        with self._lock:
            self.seconds[stage] += seconds

    def start(self) -> Callable[[str], None]:
        """Returns a function that adds this thread's time since its last call, or since now, to a stage."""
        last = time.thread_time()

        def lap(stage: str) -> None:
            nonlocal last
            began, last = last, time.thread_time()
            self.add(stage, last - began)

        return lap

    def __call__(self, stage: str) -> "_Stage":
        return _Stage(self, stage)


class _Stage:
    """Times a `with` block. It is a class because a frame has many, and `contextmanager` is slow."""

    def __init__(self, stopwatch: Stopwatch, name: str) -> None:
        self._stopwatch, self._name = stopwatch, name

    def __enter__(self) -> None:
        self._began = time.thread_time()

    def __exit__(self, *_: object) -> None:
        self._stopwatch.add(self._name, time.thread_time() - self._began)
