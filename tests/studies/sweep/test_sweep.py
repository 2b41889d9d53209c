"""Whole sweeps, in real processes. Each run's controller writes its start in a diary, so that a repeat shows."""

import contextlib
import csv
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import psutil
import pytest
from typer.testing import CliRunner

from grouser import InputError, run_sweep
from grouser.cli.app import app
from grouser.studies.sweep.plan import SweepPlan
from grouser.studies.sweep.store import ResultStore, RunResult

CONTROLLER = """
import os, time
from pathlib import Path

def drive(rover):
    run, folder = round(rover.start_pose[0, 3]), Path({folder!r})
    with (folder / "diary").open("a") as diary:
        print(run, os.getpid(), file=diary)
    with_fault = folder / f"die-{{run}}"
    if with_fault.exists():
        with_fault.unlink()
        os._exit(9)
    while (folder / f"hang-{{run}}").exists():
        time.sleep(0.05)
    if (folder / f"raise-{{run}}").exists():
        raise ValueError("=<b>no way</b>")
    if (folder / f"diverge-{{run}}").exists():
        rover.backend.motors._engine.data.qvel[:] = float("nan")
    rover.drive(0.1)
"""
STUDY = """
[set]
duration = 1
terrain.source = "flat"
drive.controller = "mine.py:drive"
[grid]
rover.position = [[0, 0], [1, 0], [2, 0], [3, 0], [4, 0], [5, 0]]
[random]
rover.mass = { uniform = [100, 140] }
"""


def write_study(folder):
    (folder / "inputs").mkdir()
    (folder / "inputs/mine.py").write_text(CONTROLLER.format(folder=str(folder)))
    (folder / "inputs/study.toml").write_text(STUDY)
    return folder / "inputs/study.toml"


def starts(folder):
    diary = folder / "diary"
    return [tuple(map(int, line.split())) for line in diary.read_text().splitlines()] if diary.exists() else []


def rows(summary):
    with open(summary["table"], newline="") as file:
        return [row | {"real_time_factor": None} for row in csv.DictReader(file)]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    return run_sweep(write_study(folder), folder / "out", workers=1)


def test_the_table_has_every_key_of_a_summary(undisturbed):
    table = rows(undisturbed)
    assert [row["run"] for row in table] == list("012345")
    assert {"seed", "rover.mass", "outcome", "success", "distance", "final_position_z", "energy"} <= set(table[0])
    assert undisturbed["success"]["rate"] == 1
    assert [point["success"]["runs"] for point in undisturbed["points"]] == [1] * 6


def test_a_killed_worker_and_a_killed_sweep_lose_and_repeat_no_finished_run(tmp_path, undisturbed):
    study = write_study(tmp_path)
    for fault in ("die-1", "hang-3"):
        (tmp_path / fault).touch()
    command = [sys.executable, "-m", "grouser", "sweep", study, "--out", tmp_path / "out", "--workers", "1", "--json"]
    with subprocess.Popen(command) as sweep:
        try:
            wait_for(lambda: 3 in dict(starts(tmp_path)))
            worker = psutil.Process(dict(starts(tmp_path))[3])
            with pytest.raises(InputError, match="in use"):
                run_sweep(study, tmp_path / "out")
        finally:
            sweep.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        wait_for(lambda: worker.status() == psutil.STATUS_ZOMBIE)
    (tmp_path / "hang-3").unlink()
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert summary["resumed"] == 3
    assert Counter(run for run, _ in starts(tmp_path)) == {0: 1, 1: 2, 2: 1, 3: 2, 4: 1, 5: 1}
    assert rows(summary) == rows(undisturbed)


def test_a_failing_run_is_a_row_and_can_be_retried(tmp_path, undisturbed):
    study = write_study(tmp_path)
    (tmp_path / "raise-2").touch()
    summary = run_sweep(study, workers=1)
    assert summary["outcomes"] == {"completed": 5, "failed": 1}
    assert "&lt;b&gt;no way" in Path(summary["report"]).read_text()
    (tmp_path / "raise-2").unlink()
    assert rows(run_sweep(study, workers=1, retry=True)) == rows(undisturbed)

    study.write_text(STUDY + "[require]\nfinal_position_x = { min = 3.5 }")
    assert run_sweep(study)["success"]["successes"] == 2
    assert len(starts(tmp_path)) == 7


def test_one_diverging_run_leaves_the_others_alone(tmp_path, undisturbed):
    (tmp_path / "diverge-1").touch()
    table = rows(run_sweep(write_study(tmp_path), workers=1))
    assert table.pop(1)["outcome"] == "diverged"
    assert table == [row for row in rows(undisturbed) if row["run"] != "1"]


def test_a_tumbleweeds_report_has_its_map_and_its_starting_wind(tmp_path):
    study = "scenario = 'tumbleweed'\n[set]\nduration = 30\n[grid]\nrover.mass = [10, 40]\nwind.speed = [3, 15]"
    (tmp_path / "study.toml").write_text(study + "\n[require]\ndisplacement = { min = 6 }")
    summary = run_sweep(tmp_path / "study.toml", workers=1)
    assert [point["success"]["rate"] for point in summary["points"]] == [0, 1, 0, 1]
    report = Path(summary["report"]).read_text()
    assert "Where the runs end" in report
    assert "The wind that starts it" in report


def test_another_studys_results_are_left_alone(tmp_path, undisturbed):
    with pytest.raises(InputError, match="another study"):
        run_sweep(write_study(tmp_path), undisturbed["sweep_dir"], overrides={"duration": 2})
    assert len(rows(undisturbed)) == 6


def test_the_terminal_says_why_runs_failed(tmp_path):
    """The results are already stored, so nothing is run. The date inside a table has no JSON type of its own."""
    summaries = [
        {"outcome": "completed", "energy": 1.0},
        {"outcome": "completed", "energy": 7.5},
        {"outcome": "tipped", "energy": 1.0},
        {"outcome": "failed", "error": "ValueError: no way"},
        *({"outcome": "stuck", "energy": 1.0, "reason": f"wheel2 sank by {depth} m"} for depth in (0.1, 0.25)),
        {"outcome": "stuck", "energy": 1.0, "reason": "wheel3 sank by 0.1 m"},
    ]
    grid = "world = [{ time = 2027-01-01, latitude_deg = 0, longitude_deg = 0 }]"
    (study := tmp_path / "study.toml").write_text(f"samples = 7\n[grid]\n{grid}\n[require]\nenergy = {{ max = 5 }}")
    plan = SweepPlan(study)
    with contextlib.closing(ResultStore(tmp_path / "out", plan.digest())) as store:
        for run, summary in enumerate(summaries):
            store.add(RunResult(run, plan.values(run), summary))
    command = ["sweep", str(study), "--out", str(tmp_path / "out")]
    with mock.patch("grouser.cli.sweep.on_stop"):
        plain, as_json = (CliRunner().invoke(app, command + more, catch_exceptions=False) for more in ([], ["--json"]))
    assert [" ".join(line.split()) for line in plain.stdout.splitlines()[-7:-2]] == [
        "2 stuck 4 wheel2 sank by 0.1 m",
        "1 completed 1 energy is 7.5, and must be ≤ 5",
        "1 tipped 2 a success needs the outcome completed",
        "1 failed 3 ValueError: no way",
        "1 stuck 6 wheel3 sank by 0.1 m",
    ]
    assert [one["first_run"] for one in json.loads(as_json.stdout)["failures"]] == [4, 1, 2, 3, 6]
    assert "no way" in as_json.stderr
    assert "wheel3 sank" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_damaged_store_is_refused(tmp_path):
    (tmp_path / "results.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="damaged"):
        ResultStore(tmp_path, "")


def test_a_cluster_gives_the_same_table_without_the_files_and_despite_a_death(tmp_path, undisturbed):
    distributed = pytest.importorskip("distributed")
    study = write_study(tmp_path)
    (tmp_path / "die-4").touch()
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **local) as cluster:
        summary = run_sweep(
            study,
            tmp_path / "out",
            scheduler=cluster.scheduler_address,
            on_progress=lambda _: (study.parent / "mine.py").write_text("raise SystemExit"),  # workers have copies
        )
    assert rows(summary) == rows(undisturbed)
    assert Counter(run for run, _ in starts(tmp_path)) == {0: 1, 1: 1, 2: 1, 3: 1, 4: 2, 5: 1}


def test_without_dask_the_install_command_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'pip install ".\[dask\]"'):
        run_sweep(write_study(tmp_path), scheduler="tcp://127.0.0.1:1")


def test_the_runs_notes_are_counted_by_kind(tmp_path):
    study = '[set]\nduration = 0.2\nterrain.source = "flat"\n[grid]\nworld.sun.elevation_deg = [30, -5, -12.5]'
    (tmp_path / "study.toml").write_text(study)
    summary = run_sweep(tmp_path / "study.toml", tmp_path / "out", workers=1)
    (note,) = summary["notes"]
    assert (note["runs"], note["first_run"]) == (2, 1) and "below the horizon" in note["note"]
    assert "below the horizon" in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/results.csv").read_bytes().startswith(b"run,")  # ASCII, so no byte-order mark
