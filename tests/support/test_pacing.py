"""The pacer, on a wall clock that the tests turn by hand."""

import pytest

from grouser.support.pacing import LONGEST_CATCH_UP, Pacer


def test_a_short_stall_is_caught_up_and_a_long_one_is_reported_as_lag():
    wall, reports = [100.0], []
    pacer = Pacer(reports.append, wall=lambda: wall[0])
    assert pacer.target(0.0) == 0
    wall[0] += 0.2
    assert pacer.until(0.5) == pytest.approx(0.3)
    assert (pacer.target(0.0), pacer.lag, reports) == (pytest.approx(0.2), 0, [])
    wall[0] += 3
    assert pacer.target(0.2) == pytest.approx(0.2 + LONGEST_CATCH_UP)
    assert pacer.lag == pytest.approx(3 - LONGEST_CATCH_UP)
    assert "lags the wall clock by 2.75 s" in reports[0]


def test_speed_scales_the_pace_and_the_catching_up_and_a_pause_owes_nothing():
    pacer = Pacer(longest_catch_up=2.0, wall=iter([10, 11, 12, 99, 100]).__next__)
    pacer.speed = 5
    assert [pacer.target(now) for now in (0, 0, 4, 10)] == [0, 5, 10, 20]
    pacer.paused = True
    assert pacer.target(12) == 12
