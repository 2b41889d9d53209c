"""Checkpoints: saved states of a guided run that the operator can return to."""

import contextlib
import tempfile
import weakref
from dataclasses import dataclass, field, replace

import numpy as np

from grouser.operations.executive import ExecutiveState
from grouser.operations.traffic import RadioTraffic
from grouser.simulation.state import State

_LARGE = 2**18  # bytes. Most smaller arrays are shared with the pilot, and cost nothing to keep.


class SpooledState:
    """A saved state that keeps its large arrays (maps, ruts) in a temporary file, or in memory if the disk is full."""

    def __init__(self, state: State) -> None:
        self._state, self._spooled = state, []
        large = [name for name, array in state.arrays.items() if array.nbytes > _LARGE]
        with contextlib.suppress(OSError):
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for name in large:
                np.save(self._file, state.arrays[name])
            small = {name: array for name, array in state.arrays.items() if name not in large}
            self._state, self._spooled = replace(state, arrays=small), large

    def load(self) -> State:
        if not self._spooled:
            return self._state
        self._file.seek(0)
        return replace(self._state, arrays=self._state.arrays | {name: np.load(self._file) for name in self._spooled})


@dataclass(frozen=True, eq=False)
class Checkpoint:
    id: int
    name: str
    time: float
    cause: str  # "start", "timer", "request" or "operator"
    saved: tuple[SpooledState, list[tuple[RadioTraffic, ExecutiveState]], dict[str, int]] = field(repr=False)
