"""A log of recent changes with the values that they replaced, from which an earlier instant can be seen again."""

from collections import deque
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Records, record_type, records

#: Kernels stamp each entry's `end` with `time`: the instant by which the change is complete.
CURSOR = record_type(count="i8", time="f8")
CAPACITY = 2**14  # the least room that kernels have for entries; they return to Python when half of that is used
_ROUNDING = 1e-9  # s


class UndoBuffer(NamedTuple):
    cursor: Records  # one CURSOR
    entries: Records


class UndoLog:
    """Entries have a field `end`, and are kept in its order for `memory` seconds."""

    def __init__(self, kind: np.dtype, capacity: int = CAPACITY) -> None:
        self.buffer = UndoBuffer(records(CURSOR, [{}]), np.zeros(capacity, kind))
        self.memory = 0.0
        #: Entries up to this time may have been dropped.
        self.dropped_until = -np.inf
        # Batches are kept as plain bytes, which NumPy copies many times faster than records.
        self._bytes = np.dtype((np.void, kind.itemsize))
        self._batches: deque[Records] = deque()

    def drain(self, more: Records = None) -> None:
        """Empty the kernels' buffer, and add `more` entries after its own."""
        cursor, kind = self.buffer.cursor[0], self.buffer.entries.dtype
        for batch in (self.buffer.entries[: cursor["count"]], more):
            if batch is not None and len(batch):
                self._batches.append(batch.view(self._bytes).copy().view(kind))
                self.dropped_until = max(self.dropped_until, batch["end"][-1] - self.memory - 1.0)
        cursor["count"] = 0
        while self._batches and self._batches[0]["end"][-1] <= self.dropped_until:
            self._batches.popleft()

    def since(self, time: float) -> Records:
        """The changes that were not complete at `time`, oldest first."""
        recent, time = self.buffer.entries[: self.buffer.cursor[0]["count"]], max(time + _ROUNDING, self.dropped_until)
        batches = [*(batch for batch in self._batches if batch["end"][-1] > time), recent]
        parts = [batch.view(self._bytes)[batch["end"] > time] for batch in batches]
        return np.concatenate(parts).view(recent.dtype)

    def restore(self, saved: Records = None) -> None:
        self._batches = deque([saved.copy()] if saved is not None and len(saved) else [])
        self.buffer.cursor["count"], self.dropped_until = 0, -np.inf
