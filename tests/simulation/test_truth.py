"""The truth at the time of a frame, which is older than the present by the camera's delay."""

import numpy as np
import pytest

import grouser

CAMERA = {"width": 96, "height": 64, "rate": 5, "delay": 0.3}
ROCK = {"kind": "rock", "position": [4, 1.5], "diameter": 1}


@pytest.fixture(scope="module")
def moments(simulate):
    """A turning rover's truth as it was read at 2 s, and the simulation once the frame of that time has arrived."""
    sim = simulate(
        terrain__ruts=False, terrain__place=[ROCK], rover__cameras__left=CAMERA, rover__cameras__right=CAMERA
    )
    sim.rover.drive(0.2, 0.2)
    sim.rover.sleep(2)
    small = {"width": 64, "height": 48}
    calls = {
        "pose": lambda **time: sim.cameras.pose("left", **time),
        "depth": lambda **time: sim.cameras.depth("left", **time),
        "labels": lambda **time: sim.cameras.labels("left", **time),
        "image": lambda **time: sim.cameras.image("left", **time),
        "measured_depth": sim.cameras.measured_depth,
        "view": lambda **time: sim.cameras.view((2, 2, 1), (0, 0, 0), **time, **small),
        "chase": lambda **time: sim.cameras.chase(**time, **small),
    }
    then = {name: call() for name, call in calls.items()} | {"X_WB": sim.truth.pose, "joints": sim.truth.joints}
    sim.rover.sleep(0.4)
    then["frame"] = sim.rover.cameras["left"].read()
    return sim, calls, then


@pytest.mark.parametrize("name", ["pose", "depth", "labels", "image", "measured_depth", "view", "chase"])
def test_a_call_with_a_frame_s_time_gives_what_it_gave_then(moments, name):
    _, calls, then = moments
    frame = then["frame"]
    assert frame.time == pytest.approx(2)
    np.testing.assert_allclose(calls[name](time=frame.time), then[name], atol=1e-9)
    assert not np.array_equal(calls[name](), then[name])


def test_the_rover_s_own_truth_has_a_past_too(moments):
    sim, _, then = moments
    assert sim.truth.at(2).pose == pytest.approx(then["X_WB"], abs=1e-12)
    assert sim.truth.at(2).joints == pytest.approx(then["joints"], abs=1e-12)


@pytest.mark.parametrize("time", [-30, 9, float("nan"), "now"])
def test_a_time_that_is_not_kept_is_refused(moments, time):
    for call in (moments[0].truth.at, lambda time: moments[0].cameras.pose("left", time)):
        with pytest.raises(grouser.InputError, match="recent frame"):
            call(time)
