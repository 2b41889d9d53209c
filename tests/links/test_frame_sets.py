"""Cameras that are read in turn, on a clock that the tests turn by hand."""

import math
import random
from types import SimpleNamespace

import pytest

from grouser.links import frame_sets

RATE = 15


@pytest.fixture
def reader(monkeypatch):
    """Makes a client's `read(camera, pause)`, whose server has each frame as soon as it is triggered."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(frame_sets, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def make(may_skip=True):
        sets, last = frame_sets.FrameSets(dict.fromkeys("abcd", 1 / RATE), may_skip), dict.fromkeys("abcd", -1)

        def read(camera, pause=0.001):
            clock.now += pause
            after, along = sets.wanted(camera, last[camera])
            is_along = along is not None and round(along * RATE) > after
            last[camera] = round(along * RATE) if is_along else max(after + 1, math.floor(clock.now * RATE))
            clock.now = max(clock.now, last[camera] / RATE)
            sets.add(camera, last[camera], last[camera] / RATE, along)
            return last[camera]

        return read

    return make


@pytest.mark.parametrize("seed", range(20))
def test_only_a_set_in_which_the_client_is_held_up_can_be_split(reader, seed):
    read, draw = reader(), random.Random(seed)
    for turn in range(200):
        pauses = [draw.uniform(0.03, 0.5) if turn and draw.random() < 0.1 else 0.001 for _ in "abcd"]
        sequences = {read(camera, pause) for camera, pause in zip("abcd", pauses, strict=True)}
        assert len(sequences) == 1 or max(pauses[1:]) > 0.02


def test_after_a_pause_the_cameras_may_be_read_in_another_order(reader):
    read = reader()
    for order in ("a", "bca", "abc", "cba", "db"):
        for pause in (1.0, 0.001, 0.001):
            assert len({read(order[0], pause), *map(read, order[1:])}) == 1


def test_a_watcher_skips_no_frame(reader):
    read = reader(may_skip=False)
    assert [read("a"), read("b"), read("a"), read("b", 0.1), read("a")] == [0, 0, 1, 2, 2]
