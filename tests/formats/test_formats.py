"""Every later version opens, whole, what version 1 of each format wrote. `make.py` wrote the samples."""

import contextlib
import csv
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

import grouser
from grouser.records.commands import read_commands
from grouser.records.telemetry import read_telemetry
from grouser.simulation.repeat import repeat_run
from grouser.studies.sweep.plan import SweepPlan
from grouser.studies.sweep.store import ResultStore


@pytest.fixture
def v1(tmp_path):
    """A copy, since opening a database may bring it up to date."""
    return Path(shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1"))


def rover_of(model):
    return grouser.load_rover(grouser.load_scenario(None, {"rover.model": model}).rover)


def test_a_scenario(v1):
    scenario = grouser.load_scenario(v1 / "scenario.toml")
    assert (scenario.duration, scenario.drive.speed, scenario.world.sun.azimuth_deg) == (120, 0.05, 135)


def test_a_rover_file_and_a_sidecar(v1):
    lru, cart = rover_of(v1 / "rover.toml"), rover_of(v1 / "cart.urdf.xacro")
    assert (lru.mass, len(lru.wheels), lru.cameras["left"].width) == (pytest.approx(30), 4, 1292)
    assert (cart.mass, len(cart.wheels)) == (pytest.approx(20), 4)  # only the sidecar has the mass


def test_a_camera_calibration(v1):
    fitted, true = rover_of(v1 / "cameras.toml").cameras["left"], rover_of("rocker-bogie").cameras["left"]
    assert fitted.fov_deg != true.fov_deg
    assert fitted.fov_deg == pytest.approx(true.fov_deg, rel=0.01)  # the fit's error


def test_a_soil_file(v1):
    soil = grouser.load_scenario(None, {"world.soil": v1 / "soil.toml"}).world.soil
    assert (soil.n, soil.friction_angle_deg) == pytest.approx((1.1, 28), rel=0.02)  # dry-sand, fitted to itself


def test_a_run_folder_replays(v1):
    summary = json.loads((v1 / "run" / "summary.json").read_text())
    assert {entry.action for entry in read_commands(v1 / "run" / "commands.jsonl")} >= {"motors", "adjust"}
    assert read_telemetry(v1 / "run" / "telemetry.csv")["time"][-1] == summary["sim_time"] == 1
    # Another machine, or a better model, may shift the track, but by far less than a command that was lost.
    assert repeat_run(v1 / "run")["deviation"] < 0.2 * summary["distance"]


def test_a_database(v1):
    with grouser.History(v1 / "runs.sqlite") as history:
        assert [run["outcome"] for run in history.runs()] == ["completed", "interrupted"]
        assert history.run(1)["run_dir"] == str(v1 / "run")
        assert "a note" in [event["text"] for event in history.events(1)]
        (case,) = history.similar("obstacle", "rock", {"height": 0.18}, "lru", "moon")
        assert (case["choice"], case["outcome"], case["likeness"]) == ("cross", "passed", 1)


def test_a_recording(v1):
    with grouser.open_recording(v1 / "run") as rover:
        assert rover.description.mass == pytest.approx(30)
        assert [rover.cameras[name].read().image.shape for name in ("left", "color")] == [(16, 16), (16, 16, 3)]
        rover.sleep(1 - rover.time)
        assert rover.imu.read_all()[-1].acceleration[2] == pytest.approx(1.62, rel=0.2)  # it jolts as it drives
        assert rover.joints.read_all()[-1].time == pytest.approx(1)
        with pytest.raises(grouser.RunEnded):
            rover.sleep(1)


def test_a_study_and_its_sweep(v1):
    plan = SweepPlan(v1 / "study.toml")
    with contextlib.closing(sqlite3.connect(v1 / "sweep" / "results.sqlite")) as database:
        (digest,) = database.execute("SELECT digest FROM study").fetchone()
    with contextlib.closing(ResultStore(v1 / "sweep", digest)) as store:
        results = list(store.results(plan.runs))
    with (v1 / "sweep" / "results.csv").open() as file:
        distances = [float(row["distance"]) for row in csv.DictReader(file)]
    assert [result.summary["distance"] for result in results] == pytest.approx(distances, rel=1e-5)
    assert [result.keys for result in results] == [{"seed": 1 + run // 2} | plan.values(run) for run in range(4)]


def test_version_2_of_a_recording_and_of_a_saved_state():
    folder = Path(__file__).parent / "v2" / "fleet"
    for name, y in (("a", 0), ("b", 3)):
        with grouser.open_recording(folder, rover=name) as rover:
            rover.sleep(0.5)
            assert rover.start_pose[1, 3] == pytest.approx(y, abs=0.01) and len(rover.joints.read_all()) == 6
    summary = json.loads((folder / "summary.json").read_text())
    simulation = grouser.Simulation(grouser.load_scenario(folder))
    simulation.restore_state(folder / "state.npz")
    for name, results in (summary["rovers"] | summary["objects"]).items():
        assert simulation.entities[name].position == pytest.approx(results["final_position"])
    assert repeat_run(folder)["deviation"] < 0.2 * summary["distance"]  # as for version 1


def test_version_2_of_a_soil_file():
    soil = grouser.load_scenario(None, {"world.soil": Path(__file__).parent / "v2" / "soil.toml"}).world.soil
    assert (soil.gravity, soil.soft.digging, soil.soft.front_heap) == (9.81, 0.141, 0.948)
