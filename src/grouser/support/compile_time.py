"""Counts the time that this process waits for kernels to be compiled or loaded, and shows progress meanwhile."""

import contextlib
import gc
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event

_REPORT_PERIOD = 4.0  # s


class CompileClock(event.Listener):
    """Also pauses the garbage collector, which would walk the compiler's millions of objects again and again."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth, self._began, self._collecting = 0, 0.0, False

    def on_start(self, event: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._began, self._collecting = time.perf_counter(), gc.isenabled()
            gc.disable()

    def on_end(self, event: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self.seconds += time.perf_counter() - self._began
            if self._collecting:
                gc.enable()

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        """For other work that only a first start needs."""
        self.on_start(None)
        try:
            yield
        finally:
            self.on_end(None)


class CompileProgress(event.Listener):
    """Says why the first use is slow, and every few seconds how far it has come."""

    def __init__(self) -> None:
        #: Called once, when the first kernel turns out not to be in the cache.
        self.on_first: list[Callable[[], None]] = []
        self._began: float | None = None
        self._reported, self._count = 0.0, 0

    def on_start(self, event: Any) -> None:
        package, *rest = event.data["dispatcher"].py_func.__module__.split(".")
        if package != "grouser":
            return
        if self._began is None:
            self._began = self._reported = time.perf_counter()
            print(
                "Compiling the kernels for this kind of job, once. It takes a minute or so.",
                file=sys.stderr,
            )
            for callback in self.on_first:
                callback()
        self._count += 1
        if (now := time.perf_counter()) - self._reported > _REPORT_PERIOD:
            self._reported = now
            print(f"  {now - self._began:.0f} s: {self._count} functions, now in {rest[0]}", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


CLOCK, PROGRESS = CompileClock(), CompileProgress()
