"""The order of frames, on a clock that the tests turn by hand."""

import math

import pytest

from grouser.interface.messages import Frame
from grouser.sensors.timing import Schedule
from grouser.simulation.serving.feeds import Feed, Feeds


def run_rig(cost, seconds=10.0, stall=0.0):
    """The sequences that a stereo pair delivers if each frame takes `cost` seconds, with one stall halfway."""
    now, got = 0.0, {"left": [], "right": []}
    feeds = Feeds(lambda _, sequence: Frame(None, sequence / 15, sequence), on_skip=lambda: None)
    for name, frames in got.items():
        feeds.all.append(Feed(name, Schedule(15), lambda frame, to=frames: to.append(frame.sequence), credit=math.inf))
    while now < seconds:
        now += cost if feeds.send_one(now) else 0.005
        if now > seconds / 2:
            now, stall = now + stall, 0.0
    return got["left"], got["right"]


def test_a_rig_that_keeps_up_loses_no_frame_to_a_brief_stall():
    left, right = run_rig(cost=0.025, stall=0.2)
    assert left[:148] == right[:148] == list(range(148))


@pytest.mark.parametrize("cost", [0.04, 0.1, 0.4])
def test_a_rig_that_cannot_keep_up_skips_whole_pairs_and_stays_near_the_clock(cost):
    left, right = run_rig(cost)
    assert left[: len(right)] == right
    assert len(right) >= 0.8 * 10 / (2 * cost)
    assert right[-1] / 15 > 10 - 0.4 - 4 * cost
