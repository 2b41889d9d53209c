"""Adds up the CPU time of each stage of making a frame."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._lock = threading.Lock()

    def start(self) -> Callable[[str], None]:
        """Returns a function that adds this thread's time since its last call, or since now, to a stage."""
        last = time.thread_time()

        def lap(stage: str) -> None:
            nonlocal last
            began, last = last, time.thread_time()
            with self._lock:
                self.seconds[stage] += last - began

        return lap

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        lap = self.start()
        yield
        lap(stage)
