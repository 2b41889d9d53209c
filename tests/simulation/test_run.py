import csv
import json
import math

import numpy as np
import pytest

import grouser


def telemetry(folder):
    with (folder / "telemetry.csv").open() as file:
        rows = list(csv.DictReader(file))
    return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}


def controller(tmp_path, body):
    (tmp_path / "mine.py").write_text("def drive(rover):\n" + "".join(f"    {line}\n" for line in body))
    return f"{tmp_path / 'mine.py'}:drive"


def test_the_summary_agrees_with_the_telemetry(simulate, tmp_path):
    keys = {"drive__mode": "constant", "drive__speed": 0.2, "drive__turn_rate_deg": 3, "duration": 30.02}
    summary = simulate(name="<b>$x$ & co", **keys).run(tmp_path / "run")
    rows = telemetry(tmp_path / "run")
    assert summary == json.loads((tmp_path / "run" / "summary.json").read_text())
    assert rows["time"] == pytest.approx([*np.arange(301) / 10, 30.02])
    assert [rows[axis][-1] for axis in "xyz"] == pytest.approx(summary["final_position"], abs=1e-6)
    assert np.hypot(np.diff(rows["x"]), np.diff(rows["y"])).sum() == pytest.approx(summary["distance"], rel=1e-3)
    after_start = np.trapezoid(rows["power"][20:], rows["time"][20:])  # the start's surge falls between rows
    assert after_start == pytest.approx(summary["energy"] - rows["energy"][20], rel=0.005)
    assert {"front_left_wheel_slip", "rear_right_wheel_torque", "left_rocker_angle"} <= rows.keys()
    report = (tmp_path / "run" / "report.html").read_text()
    assert "<b>" not in report
    assert "http" not in report.replace("http-equiv", "").split("base64")[0]
    assert report.count("data:image") >= 2


def test_yutu_crosses_100_m_of_gale_crater(field_data, tmp_path):
    terrain = {"source": field_data / "terrain/mars_gale_1m/missionDEM.tif", "rocks": {"coverage": 0.01}}
    tables = {"duration": 900, "terrain": terrain, "rover": {"model": "yutu", "position": [-50, 0]}}
    scenario = grouser.load_scenario(tables, {"drive.waypoints": [[52, 0]], "drive.speed": 0.25})
    summary = grouser.Simulation(scenario).run(tmp_path / "run")
    assert summary["outcome"] == "reached"
    assert math.dist(summary["start_position"], summary["final_position"]) > 100
    assert -4473 < summary["final_position"][2] < -4437
    assert "Mars" in (tmp_path / "run" / "report.html").read_text()


@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        ({"terrain__size": 4, "drive__mode": "constant", "drive__speed": 0.3}, "out_of_bounds"),
        ({"drive__mode": "waypoints", "drive__waypoints": [[50, 0]], "duration": 5}, "timeout"),
        ({"drive__mode": "waypoints", "drive__waypoints": [[-2, 0], [-2, 0], [0, 2]], "drive__speed": 0.2}, "reached"),
        ({"duration": 2}, "completed"),
    ],
)
def test_outcomes(simulate, keys, outcome):
    assert simulate(**keys).run(save=False)["outcome"] == outcome


def test_divergence_is_an_outcome_with_the_run_saved(simulate, tmp_path):
    sim = simulate(wheel_force=lambda wheel: grouser.WheelForce(4000 * wheel.sinkage, torque=1e12 * wheel.time))
    assert sim.run(tmp_path / "run")["outcome"] == "diverged"
    assert all(np.isfinite(column).all() for column in telemetry(tmp_path / "run").values())
    with pytest.raises(grouser.GrouserError, match="diverged"):
        sim.rover.sleep(1)


@pytest.mark.parametrize(
    ("body", "time"),
    [
        (["rover.drive(0.2)", "rover.sleep(4)"], 4),
        (["rover.drive(0.2)"], 10),
        (["rover.drive(0.2)", "while True:", "    try: rover.sleep(3)", "    except Exception: pass"], 10),
    ],
)
def test_a_run_lasts_as_long_as_its_controller_or_its_duration(simulate, tmp_path, body, time):
    summary = simulate(drive__controller=controller(tmp_path, body), duration=10).run(save=False)
    assert (summary["outcome"], summary["sim_time"]) == ("completed", time)
    assert summary["distance"] == pytest.approx(0.2 * time, rel=0.15)


def test_a_controller_that_fails_leaves_its_run_and_its_line(simulate, tmp_path):
    sim = simulate(drive__controller=controller(tmp_path, ["rover.sleep(2)", "1 / 0"]))
    with pytest.raises(grouser.GrouserError, match=r"at 2 s: ZeroDivisionError.*mine\.py, line 3"):
        sim.run(tmp_path / "run")
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["outcome"] == "interrupted"


def test_a_folder_that_holds_a_run_is_left_alone(simulate, tmp_path):
    (tmp_path / "summary.json").write_text("precious")
    with pytest.raises(grouser.InputError, match="already holds"):
        simulate().run(tmp_path)
    assert (tmp_path / "summary.json").read_text() == "precious"
    assert not (tmp_path / "scenario.toml").exists()


def test_a_controller_is_sent_to_its_last_waypoint_and_told_by_how_far_it_missed(simulate, tmp_path):
    keys = {"drive__controller": controller(tmp_path, ["rover.sleep(0.1)"]), "drive__waypoints": [[1, 0], [3, 4]]}
    simulation = simulate(**keys)
    assert (simulation.rover.mission.waypoints, simulation.rover.mission.goal) == (((1, 0),), (3, 4))
    summary = simulation.run(save=False)
    assert summary["outcome"] == "completed" and "5.0 m from the goal" in summary["reason"]


@pytest.mark.parametrize(
    ("keys", "noted"),
    [
        ({"world__planet": "earth"}, True),
        ({"world__planet": "earth", "world__soil": "lunar-nominal"}, False),
        ({"world__planet": "earth", "rover__contact": "rigid"}, False),
        ({}, False),
    ],
)
def test_lunar_soil_on_another_planet_is_noted_unless_it_was_asked_for(simulate, keys, noted):
    notes = simulate(duration=0.1, **keys).run(save=False)["notes"]
    assert any("world.soil" in note for note in notes) == noted
