"""`[require]`: a run passes or fails by the truth."""

import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

import grouser
from grouser.cli.app import app
from grouser.studies.sweep.plan import SweepPlan
from grouser.support.planar import polygon_distances

BOX = {"shape": "box", "size": 0.3}
#: The LRU drives 4 m along x.
STRAIGHT = {"duration": 8, "terrain": {"source": "flat"}, "rover": {"model": "lru"}, "drive": {"speed": 0.5}}


def simulation(require, **tables):
    return grouser.Simulation(grouser.load_scenario(STRAIGHT | tables | {"require": require}))


def judged(require, **tables):
    summary = simulation(require, **tables).run(save=False)
    assert summary["success"] == all(one["met"] for one in summary["requirements"])
    return summary["requirements"]


def met(checks):
    return [one["met"] for one in checks]


def test_any_figure_takes_bounds():
    require = {"collisions": {"max": 0}, "Time": {"max": 7}, "final_position_x": {"min": 3, "max": 5}}
    summary = simulation(require | {"position_error": {"max": 1}}).run(save=False)
    assert met(summary["requirements"]) == [True, False, True, False]  # a run with no pilot has no position error
    assert [one["measured"] for one in summary["requirements"]] == [0, 8, summary["final_position"][0], None]
    assert (summary["outcome"], summary["success"], summary["rovers"]["rover"]["success"]) == (
        "completed",
        False,
        False,
    )
    assert "Time (≤ 7: 8)" in summary["reason"]


def test_waypoints_count_only_in_their_order():
    near, far = {"position": [1, 0.2], "tolerance": 0.3}, {"position": [3, -0.1], "tolerance": 0.3}
    in_order, backwards = judged({"waypoints": [near, far]}), judged({"waypoints": [far, near, [4, 0]]})
    assert met(in_order) == [True, True] and met(backwards) == [True, False, False]
    assert [one["measured"] for one in in_order] == pytest.approx([0.2, 0.1], abs=0.005)
    entry = 3 - math.sqrt(0.3**2 - 0.1**2)
    assert backwards[1]["measured"] == pytest.approx(math.hypot(entry - 1, 0.2), abs=0.01)


def test_a_place_may_be_an_object_or_a_latitude_and_longitude():
    east = math.degrees(3 / 6_378_137)  # 3 m along the equator
    waypoints = ["post", {"latitude_deg": 0, "longitude_deg": 10 + east, "tolerance": 0.05}]
    world = {"planet": "earth", "latitude_deg": 0, "longitude_deg": 10}
    checks = judged({"waypoints": waypoints}, world=world, objects={"post": BOX | {"position": [1, 0.9]}})
    assert met(checks) == [True, True] and checks[0]["measured"] == pytest.approx(0.9, abs=0.005)


@pytest.mark.parametrize(("pause", "creep", "passes"), [(3.0, 0, True), (1.5, 0, False), (3.0, 0.03, False)])
def test_a_hold_needs_one_unbroken_stand(pause, creep, passes):
    sim = simulation({"waypoints": [{"position": [1, 0], "hold": 2}]}, drive={"mode": "external"}, duration=0.1)
    for speed, seconds in [(0.5, 1), (creep, pause), (0.5, 1), (creep, pause), (0.5, 3)]:
        sim.rover.drive(speed)
        sim.rover.sleep(seconds)
    assert sim.run(save=False)["success"] == passes


def test_nothing_slips_between_two_looks_or_two_steps():
    """The wall is a fiftieth of a step's travel thick, and the rest are a few millimetres to either side."""
    wall = {"polygon": [[2.11, -1], [2.11005, -1], [2.11005, 1], [2.11, 1]]}
    circles = [{"position": [1.13, 1], "radius": radius} for radius in (0.995, 1.005)]
    wedge = {"polygon": [[3.1, 0.5], [4, 2], [2, 2]]}
    checks = judged({"keep_out": [wall, *circles, wedge, wedge | {"radius": 0.6}]})
    assert met(checks) == [False, True, False, True, False]
    assert [one["measured"] for one in checks] == pytest.approx([0, 0.005, -0.005, 0.5, -0.1], abs=0.003)


def test_a_hollow_polygon_has_an_inside_and_an_outside():
    cup = np.array([0, 3, 3 + 3j, 2 + 3j, 2 + 1j, 1 + 1j, 1 + 3j, 3j])
    for corners in (cup, cup[::-1]):
        found = [polygon_distances(np.array([point, point]), corners)[0] for point in (1.5 + 2j, 0.25 + 1j, -2 + 1j)]
        assert found == pytest.approx([0.5, -0.25, 2])


def test_a_moving_object_is_taken_where_it_was_at_each_step():
    zone = {"keep_out": [{"object": "crate", "radius": 1.5}]}
    sim = simulation(zone, drive={"speed": 0}, objects={"crate": BOX | {"position": [5, 0]}})
    for wait, place in [(0.6, [0, 1.25]), (0.05, [-5, 0])]:
        sim.rover.sleep(wait)
        sim.move_object("crate", place)
    (check,) = sim.run(save=False)["requirements"]
    assert not check["met"] and check["measured"] == pytest.approx(-0.25, abs=0.01)


def test_objects_must_end_in_their_places():
    objects = {name: BOX | {"position": [index, 3]} for index, name in enumerate(["a", "b", "gone"])}
    wanted = {"a": {"object": "b", "tolerance": 1.1}, "b": {"position": [1, 4], "tolerance": 0.5}}
    wanted["gone"] = {"position": [2, 3], "tolerance": 1, "final_position_z": {"max": 9}}
    sim = simulation({"objects": wanted}, objects=objects, duration=0.1)
    sim.remove_object("gone")
    checks = sim.run(save=False)["requirements"]
    assert met(checks) == [True, False, False, False]
    assert [one["measured"] for one in checks] == [pytest.approx(1), pytest.approx(1), None, None]


def test_what_names_no_rover_holds_for_each():
    rovers = {"b": {"model": "tumbleweed", "position": [0, 30]}}
    require = {"final_position_y": {"max": 1}, "keep_out": [{"position": [0, 28], "radius": 3}]}
    require["rovers"] = {"rover": {"waypoints": [[0.5, 0]], "distance": {"min": 0.1}}}
    summary = simulation(require, rovers=rovers, duration=0.6).run(save=False)
    assert {(one["name"], one["rover"]): one["met"] for one in summary["requirements"]} == {
        **{(name, rover): rover != "b" for name in ("final_position_y", "keep_out[0]") for rover in ("rover", "b")},
        **{(f"rovers.rover.{name}", "rover"): True for name in ("waypoints[0]", "distance")},
    }
    assert [one["success"] for one in (summary, *summary["rovers"].values())] == [False, True, False]


def test_a_saved_state_keeps_what_was_passed_and_what_was_entered(tmp_path):
    require = {"waypoints": [{"position": [x, 0], "tolerance": 0.1} for x in (0.5, 3)]}
    require["keep_out"] = [{"position": [1.05, 0], "radius": 0.02}]
    sim = simulation(require)
    start = sim.save_state()
    sim.rover.sleep(2.3)
    sim.save_state().save(tmp_path / "state")
    whole = sim.run(save=False)["requirements"]
    restored, other = simulation(require), simulation({"keep_out": require["keep_out"]})
    for one in (restored, other):
        one.restore_state(tmp_path / "state")
    assert met(whole) == [True, True, False] and restored.run(save=False)["requirements"] == whole
    assert any("judged only from 2.3 s on" in note for note in other.run(save=False)["notes"])
    sim.restore_state(start)
    sim.rover.stop()
    assert met(sim.run(save=False)["requirements"]) == [False, False, True]


def test_the_rover_is_not_told_and_moves_as_it_would_without():
    plain, required = simulation(None), simulation({"waypoints": [[3, 0]]})
    assert required.rover.mission == plain.rover.mission
    assert required.run(save=False)["final_position"] == plain.run(save=False)["final_position"]


@pytest.mark.parametrize(
    ("require", "message"),
    [
        ({"colisions": {"max": 0}}, "unknown figure 'colisions'; did you mean 'collisions'"),
        ({"collisions": 0}, "collisions = { max = 0 }"),
        ({"collisions": {}}, "require.collisions: needs a min, a max or both"),
        ({"collisions": {"most": 0}}, "unknown key 'most'"),
        ({"distance": {"min": 2, "max": 1}}, "min is above max"),
        ({"waypionts": [[1, 2]]}, "did you mean 'waypoints'"),
        ({"waypoints": [{"tolerance": 2}]}, "require.waypoints[0]: needs a place"),
        ({"waypoints": ["post"]}, "require.waypoints[0].object: unknown object 'post'"),
        ({"waypoints": [{"latitude_deg": 1, "longitude_deg": 2}]}, "world.latitude_deg"),
        ({"keep_out": [{"position": [1, 2]}]}, "or a radius"),
        ({"keep_out": [{"polygon": [[0, 0], [1, 1], [1, 0], [0, 1]]}]}, "edges cross"),
        ({"objects": {"crate": {"position": [1, 2]}}}, "needs both a tolerance"),
        ({"rovers": {"scout": {"collisions": {"max": 0}}}}, "unknown rover 'scout'"),
    ],
)
def test_a_mistake_is_refused_before_the_run(require, message):
    with pytest.raises(grouser.InputError) as refusal:
        simulation(require)
    assert message in str(refusal.value)


SCENARIO = """
duration = 2
terrain.source = "flat"
drive.speed = 0.3
report.picture = false
objects.crate = { shape = "box", size = 0.3, position = [0, 3] }
[require]
collisions = { max = 0 }
waypoints = [[0.5, 0], { object = "crate", tolerance = 4 }]
keep_out = [{ polygon = [[0.4, -1], [2, -1], [2, 1], [0.4, 1]] }]
objects.crate = { position = [0, 3], tolerance = 0.1 }
"""


def test_expect_fails_on_a_missed_requirement_and_the_run_keeps_them_all(tmp_path):
    (file := tmp_path / "site.toml").write_text(SCENARIO)
    done = CliRunner().invoke(app, ["run", str(file), "--expect", "completed", "--out", str(tmp_path / "run")])
    assert type(done.exception) is grouser.GrouserError and "keep_out[0]" in str(done.exception)
    for text in (done.stdout, (tmp_path / "run" / "report.html").read_text()):
        assert text.count("MISSED") == 1 and "come within 4 m of crate" in text
    assert met(json.loads((tmp_path / "run" / "summary.json").read_text())["requirements"]).count(True) == 4
    assert grouser.load_scenario(tmp_path / "run").require == grouser.load_scenario(file).require


def test_a_sweep_holds_its_runs_to_the_scenarios_requirements_and_to_its_own(tmp_path):
    (tmp_path / "site.toml").write_text(SCENARIO)
    study = 'scenario = "site.toml"\n[grid]\ndrive.speed = [0.02, 0.1, 0.3]\n[require]\ndistance = { min = 0.1 }'
    (tmp_path / "study.toml").write_text(study)
    summary = grouser.run_sweep(tmp_path / "study.toml", tmp_path / "out", workers=1)
    assert [point["success"]["rate"] for point in summary["points"]] == [0, 1, 0]
    assert SweepPlan(tmp_path / "study.toml").first.require.figures.keys() == {"collisions"}
