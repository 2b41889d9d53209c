"""A few threads that share out the bands of a picture. Kernels release the interpreter's lock."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from grouser.support.cores import usable_cores

BAND_ROWS = 48  # so that a band's buffers stay in one core's cache
_MAX_THREADS = 8
_PIXELS_A_THREAD = 100_000  # for fewer pixels, waking another thread takes longer than the work


def thread_count() -> int:
    """`GROUSER_THREADS`, or else the cores that this process may use."""
    asked = os.environ.get("GROUSER_THREADS", "")
    return max(1, min(int(asked) if asked.isdecimal() else usable_cores(), _MAX_THREADS))


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MAX_THREADS - 1, "grouser-render")


def for_each_band(width: int, height: int, work: Callable[[int, int, int], None], rows: int = BAND_ROWS) -> None:
    """Call `work(worker, top, bottom)` for each band of rows. No two calls at once have the same worker.

    Bands go from the bottom up. The last ones are mostly sky and cheap, so the threads finish at about the same time.
    """
    tops = reversed(range(0, height, rows))

    def drain(worker: int) -> None:
        for top in tops:
            work(worker, top, min(top + rows, height) - 1)

    count = min(thread_count(), 1 + width * height // _PIXELS_A_THREAD)
    others = [_pool(os.getpid()).submit(drain, worker) for worker in range(1, count)]
    try:
        drain(0)
    finally:
        for other in others:
            if not other.cancel():
                other.result()
