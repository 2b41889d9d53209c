import errno

import numpy as np
import pytest

from grouser.operations.checkpoints import SpooledState
from grouser.simulation.state import State


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("failing", [None, "tempfile.TemporaryFile", "numpy.save"])
def test_a_spooled_state_comes_back_whole_each_time_even_from_a_full_disk(monkeypatch, failing):
    if failing:
        monkeypatch.setattr(failing, no_space)
    random = np.random.default_rng(1)
    arrays = {"small": np.arange(3), "map": random.random((300, 400)).T, "ruts": random.integers(9, size=10**6)}
    shelved = SpooledState(State(2.0, "world", arrays, {}, b""))
    for _ in range(2):
        np.testing.assert_equal(shelved.load().arrays, arrays)
    assert (shelved.load().arrays["ruts"] is arrays["ruts"]) == bool(failing)
