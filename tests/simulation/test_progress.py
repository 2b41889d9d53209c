"""A run is `reached` only when its waypoints were passed in order."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import grouser


def controlled(simulate, tmp_path, body, **keys):
    (tmp_path / "mine.py").write_text("def drive(rover):\n" + "".join(f"    {line}\n" for line in body))
    return simulate(drive__controller=f"{tmp_path / 'mine.py'}:drive", **keys).run(save=False)


def test_a_controller_that_sleeps_at_the_goal_has_missed_the_waypoint(simulate, tmp_path):
    summary = controlled(simulate, tmp_path, ["rover.sleep(5)"], drive__waypoints=[[250, 0]], drive__goal=[0, 0])
    assert summary["outcome"] == "completed"
    assert "waypoint 1, at [250, 0], was missed" in summary["reason"]


@pytest.mark.parametrize(
    ("waypoints", "missed"),
    [([[2, 0], [4, 0]], None), ([[4, 0], [2, 0]], "waypoint 2, at [2, 0]"), ([[2, 0], [3, 1], [4, 2]], "waypoint 2")],
)
def test_waypoints_count_only_in_their_order(simulate, tmp_path, waypoints, missed):
    body = ["rover.drive(0.25)", "rover.sleep(25)"]
    summary = controlled(simulate, tmp_path, body, drive__waypoints=waypoints, drive__goal=[6, 0], drive__tolerance=0.5)
    assert (summary["outcome"] == "reached") == (missed is None)
    assert missed is None or summary["reason"].startswith(missed)


def test_a_waypoint_that_is_passed_between_two_looks_counts(simulate, tmp_path):
    """The rover moves 6 cm between looks, and the waypoints are 2 cm across."""
    route = [[1 + 0.017 * index, 0] for index in range(4)]
    sim = simulate(drive__waypoints=route, drive__goal=[9, 0], drive__tolerance=0.01)
    sim.rover.drive(0.3)
    sim.rover.sleep(6)
    assert sim.scene.first.progress.missed() is None


def test_going_back_to_a_saved_state_takes_back_the_waypoints_passed_since(simulate):
    sim = simulate(drive__waypoints=[[2, 0]], drive__goal=[0, 0], duration=12)
    start = sim.save_state()
    sim.rover.drive(0.3)
    sim.rover.sleep(8)
    sim.restore_state(start)
    assert "waypoint 1" in sim.run(save=False)["reason"]


def test_a_state_from_another_route_is_judged_by_this_scenario_s(simulate):
    state = simulate(drive__waypoints=[[9, 0]], drive__goal=[20, 0]).save_state()
    sim = simulate(drive__goal=[0, 0], duration=1)
    sim.restore_state(state)
    assert sim.run(save=False)["outcome"] == "reached"


def test_a_pilot_cannot_earn_a_pass_by_reporting_another_goal(simulate, tmp_path):
    body = [
        "from grouser.interface.guidance import Status",
        "status = Status(time=0, mode='autonomous', activity='arrived', position=(0, 0, 0), heading=0, goal=(0, 0))",
        "rover.operator.publish(status)",
        "rover.sleep(1)",
    ]
    summary = controlled(simulate, tmp_path, body, drive__goal=[30, 0])
    assert summary["outcome"] == "completed"
    assert "30.0 m from the goal" in summary["reason"]


@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(-3, 3)), min_size=2, max_size=4), st.sampled_from([0.1, 1.0]))
def test_the_test_driver_comes_within_the_tolerance_of_every_waypoint(simulate, route, tolerance):
    sim = simulate(drive__mode="waypoints", drive__waypoints=route, drive__speed=0.3, drive__tolerance=tolerance)
    left = list(route)
    while left and sim.time < 300:
        sim.rover.sleep(0.05)
        while left and math.dist(sim.truth.position[:2], left[0]) < tolerance + 0.01:  # 15 mm between these looks
            left.pop(0)
    assert not left
    assert sim.scene.first.progress.missed() is None or sim.run(save=False)["outcome"] == "reached"


def test_a_tumbleweed_that_is_blown_past_a_waypoint_has_missed_it():
    keys = {"drive.mode": "waypoints", "drive.waypoints": [[20, 60]], "drive.goal": [150, 0], "drive.tolerance": 15}
    summary = grouser.Simulation(grouser.load_scenario("tumbleweed", keys | {"duration": 200})).run(save=False)
    assert summary["outcome"] != "reached"
    assert "waypoint 1" in summary["reason"]


def test_a_controller_that_exits_with_success_is_still_judged(simulate, tmp_path):
    (tmp_path / "mine.py").write_text("import sys\ndef drive(rover):\n    rover.sleep(1)\n    sys.exit(0)")
    summary = simulate(drive__controller=f"{tmp_path / 'mine.py'}:drive", drive__goal=[50, 0]).run(save=False)
    assert summary["outcome"] == "completed" and "50.0 m from the goal" in summary["reason"]


def test_a_controller_s_file_that_exits_as_it_is_imported_is_refused(simulate, tmp_path):
    (tmp_path / "mine.py").write_text("import sys\nsys.exit(0)")
    with pytest.raises(ValueError, match="cannot be imported: SystemExit"):
        simulate(drive__controller=f"{tmp_path / 'mine.py'}:drive").run(save=False)
