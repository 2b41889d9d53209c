"""A moment of a guided run, to go back to."""

import contextlib
import tempfile
import weakref
from dataclasses import dataclass, field, replace

import numpy as np

from grouser.operations.aboard import Duties
from grouser.operations.traffic import Traffic
from grouser.simulation.state import State

_LARGE = 2**18  # bytes. Most smaller arrays are shared with the pilot, and cost nothing to keep.


class ShelvedState:
    """A state whose maps and ruts wait in a temporary file, or in memory if the disk is full."""

    def __init__(self, state: State) -> None:
        self._state, self._shelved = state, []
        large = [name for name, array in state.arrays.items() if array.nbytes > _LARGE]
        with contextlib.suppress(OSError):
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for name in large:
                np.save(self._file, state.arrays[name])
            small = {name: array for name, array in state.arrays.items() if name not in large}
            self._state, self._shelved = replace(state, arrays=small), large

    def fetch(self) -> State:
        if not self._shelved:
            return self._state
        self._file.seek(0)
        return replace(self._state, arrays=self._state.arrays | {name: np.load(self._file) for name in self._shelved})


@dataclass(frozen=True, eq=False)
class Checkpoint:
    id: int
    name: str
    time: float
    cause: str  # "start", "timer", "request" or "operator"
    _saved: tuple[ShelvedState, Traffic, Duties, dict[str, int]] = field(repr=False)
