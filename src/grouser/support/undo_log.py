"""A log of recent changes with the values that they replaced, from which an earlier instant can be seen again."""

from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Records, record_type, records

#: Kernels stamp each entry's `end` with `time`: the instant by which the change is complete.
CURSOR = record_type(count="i8", time="f8")
CAPACITY = 2**14  # entries that kernels can write; they return to Python when half of that is used
_ROUNDING = 1e-9  # s


class UndoBuffer(NamedTuple):
    cursor: Records  # one CURSOR
    entries: Records


class UndoLog:
    """Entries have a field `end`, and are kept in its order for `memory` seconds."""

    def __init__(self, kind: np.dtype) -> None:
        self.buffer = UndoBuffer(records(CURSOR, [{}]), np.zeros(CAPACITY, kind))
        self.memory = 0.0
        #: Entries up to this time may have been dropped.
        self.dropped_until = -np.inf
        self._kept = self.buffer.entries[:0].copy()

    def drain(self, more: Records = None) -> None:
        """Empty the kernels' buffer, and add `more` entries after its own."""
        cursor = self.buffer.cursor[0]
        if cursor["count"] or more is not None:
            kept = np.concatenate(
                [self._kept, self.buffer.entries[: cursor["count"]], *([] if more is None else [more])]
            )
            self.dropped_until = max(self.dropped_until, kept["end"].max(initial=-np.inf) - self.memory - 1.0)
            self._kept, cursor["count"] = kept[kept["end"] > self.dropped_until], 0

    def since(self, time: float) -> Records:
        """The changes that were not complete at `time`, oldest first."""
        recent = self.buffer.entries[: self.buffer.cursor[0]["count"]]
        return np.concatenate([part[part["end"] > time + _ROUNDING] for part in (self._kept, recent)])

    def restore(self, saved: Records = None) -> None:
        self._kept = self._kept[:0] if saved is None else saved.copy()
        self.buffer.cursor["count"], self.dropped_until = 0, -np.inf
