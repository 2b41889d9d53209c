"""When a rover is stuck, why, and when it is so no longer."""

import pytest

WALL = {"kind": "box", "position": [1.5, 0], "size": [0.4, 4, 2], "name": "wall"}
POST = {"kind": "box", "position": [1.5, 0], "size": [0.4, 0.3, 0.45], "name": "post"}  # it meets the chassis
DRIVING = {"drive__mode": "constant", "drive__speed": 0.1, "duration": 200}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"terrain__slope_deg": 33}, "the wheels slip"),
        ({"terrain__slope_deg": 10, "rover__motors__wheel__max_torque": 0.8}, "motors have stalled"),
        ({"terrain__place": [POST]}, "an obstacle (post)"),
        ({"terrain__place": [WALL], "rover__motors__wheel__max_torque": 1.5}, "an obstacle (wall)"),
    ],
)
def test_the_reason_names_the_cause(simulate, keys, cause):
    summary = simulate(**DRIVING, **keys).run(save=False)
    assert summary["outcome"] == "stuck"
    assert cause in summary["reason"]


@pytest.mark.parametrize("seconds", [5, 100])
def test_stuck_after_sets_how_long_the_rover_may_struggle(simulate, seconds):
    """It never gains ground on this slope, so the count starts at once."""
    summary = simulate(**DRIVING, terrain__slope_deg=33, drive__stuck_after=seconds).run(save=False)
    assert (summary["outcome"], summary["sim_time"]) == ("stuck", pytest.approx(seconds, abs=1))


def test_a_rover_that_drives_clear_is_no_longer_stuck(simulate):
    sim = simulate(terrain__place=[POST], rover__contact="rigid")
    sim.rover.drive(0.1)
    sim.rover.sleep(60)
    assert sim.outcome == "stuck"
    sim.rover.stop()
    sim.rover.sleep(40)
    assert sim.outcome == "stuck"  # waiting frees nothing
    sim.rover.drive(-0.1)
    sim.rover.sleep(10)
    assert (sim.outcome, sim.reason) == (None, None)
    sim.rover.drive(0.1)
    sim.rover.sleep(60)
    assert sim.outcome == "stuck"


@pytest.mark.parametrize(("command", "value"), [("set_position", 100.0), ("set_torque", 2.0)])
def test_motors_stall_under_any_kind_of_command(simulate, command, value):
    sim = simulate(terrain__slope_deg=10, rover__motors__wheel__max_torque=1.0)
    for wheel in sim.rover.description.wheels:
        getattr(sim.rover.motors[wheel.name], command)(value)
    sim.rover.sleep(60)
    assert sim.outcome == "stuck" and "motors have stalled" in sim.reason


def test_wheels_that_hold_their_position_on_a_slope_are_not_stuck(simulate):
    sim = simulate(terrain__slope_deg=10)
    for wheel in sim.rover.description.wheels:
        sim.rover.motors[wheel.name].set_position(0.0)
    sim.rover.sleep(60)
    assert sim.outcome is None
