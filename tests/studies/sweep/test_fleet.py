"""Sweeps of scenarios with several rovers, objects and plug-in devices."""

import csv
import pickle
import shutil
from pathlib import Path

import pytest

from grouser import InputError, run_sweep
from grouser.studies.sweep.inputs import InputBundle
from grouser.studies.sweep.plan import SweepPlan
from grouser.studies.sweep.worker import execute

ROOT = Path(__file__).parents[3]
STUDY = """
[set]
duration = 6
terrain.source = "flat"
rovers.lead.drive.speed = 0.1
rovers.max = { model = "lru", position = [0, 4], drive = { goal = [1.5, 4] } }
objects.crate = { shape = "box", size = 0.3, mass = 1, position = [3, -3] }
[grid]
rovers.max.drive.speed = [0.02, 0.3]
rovers.lead.position = [[0, 0], [1, 0]]
[require]
rovers.lead.final_position_x = { min = 1 }
rovers.max.collisions = { max = 0 }
"""
TETRAHEDRON = "v 0 0 0\nv .4 0 0\nv 0 .4 0\nv 0 0 .4\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "study.toml"


def rows_of(summary):
    with Path(summary["table"]).open() as file:
        return list(csv.DictReader(file))


def test_each_rover_has_columns_figures_and_a_rate_of_success(tmp_path):
    summary = run_sweep(write(tmp_path, {"study.toml": STUDY}), tmp_path / "out", workers=1)
    rows = rows_of(summary)
    assert [row["rovers.max.success"] for row in rows] == ["false", "false", "true", "true"]
    assert [row["success"] for row in rows] == ["false", "false", "false", "true"]  # the lead must start far enough on
    assert float(rows[0]["objects.crate.final_position_y"]) == pytest.approx(-3, abs=0.01)
    assert summary["rovers"]["max"]["outcomes"] == {"timeout": 2, "reached": 2}
    assert [one["success"]["rate"] for one in summary["rovers"].values()] == [1, 0.5]
    mean = sum(float(row["rovers.max.distance"]) for row in rows) / 4
    assert summary["figures"]["rovers.max.distance"]["mean"] == pytest.approx(mean)
    assert "rovers.max.distance" in Path(summary["report"]).read_text()


def test_one_rover_keeps_the_released_columns(tmp_path):
    summary = run_sweep(ROOT / "tests/formats/v1/study.toml", tmp_path, workers=1)
    released = (ROOT / "tests/formats/v1/sweep/results.csv").read_text().splitlines()[0]
    assert ",".join(rows_of(summary)[0]) == released


def test_a_later_rovers_mistake_is_found_before_any_run(tmp_path):
    with pytest.raises(InputError, match=r"rovers\.max: .*diameter"):
        SweepPlan(write(tmp_path, {"study.toml": STUDY}), {"rovers.max.diameter": 3})


def test_a_worker_without_the_disk_gets_devices_models_and_every_controller(tmp_path):
    sensor = (ROOT / "examples/range_finder.py").read_text()
    files = {
        "study.toml": """
            [set]
            duration = 1
            terrain.source = "flat"
            rovers.a.devices.front.kind = "sensors/near.py:RangeFinder"
            rovers.b = { model = "b/rover.toml", position = [0, 4], drive = { controller = "code/go.py:drive" } }
            objects.stone = { model = "models/stone.obj", mass = 3, position = [4, -3] }
            """,
        "sensors/near.py": sensor,
        "b/rover.toml": 'model = "lru"\ndevices.far.kind = "far.py:RangeFinder"',
        "b/far.py": sensor,
        "code/go.py": "def drive(rover):\n    rover.drive(rover.devices['far'].read().max_range / 100)",
        "models/stone.obj": TETRAHEDRON,
    }
    plan = SweepPlan(write(tmp_path / "home", files))
    scenario, bundle = plan.scenario(0).to_toml(), pickle.dumps(InputBundle(plan.inputs))
    shutil.rmtree(tmp_path / "home")
    summary = execute(scenario, pickle.loads(bundle))
    assert summary["outcome"] == "completed", summary
    assert summary["rovers"]["b"]["distance"] > 0.1
    assert "stone" in summary["objects"]


def test_a_named_tumbleweed_has_its_own_chart(tmp_path):
    study = """
        [set]
        duration = 1
        terrain.source = "flat"
        world.planet = "mars"
        rovers.lead.position = [0, 20]
        rovers.ball.model = "tumbleweed"
        [grid]
        rovers.ball.mass = [20, 30]
        """
    summary = run_sweep(write(tmp_path, {"study.toml": study}), tmp_path / "out", workers=1)
    light, heavy = (float(row["rovers.ball.starting_wind"]) for row in rows_of(summary))
    assert heavy / light == pytest.approx(1.5**0.5, rel=0.01)  # the drag must balance the weight
    assert "The wind that starts ball" in Path(summary["report"]).read_text()
