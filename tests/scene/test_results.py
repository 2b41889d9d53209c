"""What a run of several rovers and objects leaves: its tables, report and files, and its place among past runs."""

import csv
import io
import json
import re
import shutil
import sqlite3
import sys
from pathlib import Path

import numpy as np
import pytest

import grouser
from grouser.cli.app import main
from grouser.records.telemetry import read_telemetry
from grouser.simulation.repeat import repeat_run

ROOT = Path(__file__).parents[2]
FLEET = f"""
duration = 3
terrain.source = "flat"
report.picture = false
[rovers.lead]
drive = {{ speed = 0.2 }}
[rovers.scout]
model = "lru"
position = [0, 4]
drive = {{ speed = 0.1 }}
devices.front = {{ kind = "{(ROOT / "examples/range_finder.py").as_posix()}:RangeFinder" }}
[objects.crate]
shape = "box"
size = [0.3, 0.2, 0.4]
mass = 2
position = [3, -2]
"""


@pytest.fixture
def command(monkeypatch, capsys):
    def call(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["grouser", *map(str, arguments)])
        monkeypatch.setattr("grouser.cli.run.on_stop", lambda: None)
        with pytest.raises(SystemExit) as exit_:
            main()
        printed = capsys.readouterr()
        assert exit_.value.code == status, printed.err
        return printed.err if status else json.loads(printed.out) if "--json" in arguments else printed.out

    return call


@pytest.fixture
def fleet(tmp_path):
    (tmp_path / "fleet.toml").write_text(FLEET)
    return tmp_path / "fleet.toml"


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("grouser.simulation.run_files.RunFiles.write_report", lambda *_: None)


def test_the_terminal_and_the_report_have_each_rover_and_object(command, fleet, tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr("grouser.records.report.for_page", lambda figure: figures.append(figure) or b"")
    printed = command("run", fleet, "--out", tmp_path / "out")
    rovers, page = json.loads((tmp_path / "out/summary.json").read_text())["rovers"], tmp_path / "out/report.html"
    for name, results in rovers.items():
        assert re.search(rf"{name} +completed +{results['distance']:.2f} m", printed)
        assert f"{results['distance']:.2f} m" in page.read_text().partition(f'"rover">{name}<')[2]
    assert re.search(r"crate +3.00, -2.00, 0.20 m", printed)
    assert not re.search("^Distance", printed, re.MULTILINE)  # the first rover's figures are not the run's

    overview, _, lead_plots, _, scout_plots = figures
    ends = {tuple(line.get_xydata()[-1].round(3)) for line in overview.axes[0].lines if len(line.get_xydata()) > 2}
    assert ends == {tuple(np.round(results["final_position"][:2], 3)) for results in rovers.values()}
    assert "crate" in [text.get_text() for text in overview.axes[0].texts]
    assert [plots.axes[-1].get_title("left") for plots in (lead_plots, scout_plots)] == ["Power (W)", "front_range"]


def test_each_pilot_keeps_its_own_track_and_map(scene, tmp_path):
    rovers = {
        name: {"model": "lru", "position": [0, y], "drive": {"mode": "autonomous", "goal": [3, y]}}
        for name, y in (("a", 0), ("b.2", 30))
    }
    scene(rovers=rovers, duration=12, report={"picture": False}).run(tmp_path)
    for suffix, y in (("", 0), ("-b.2", 30)):
        assert np.loadtxt(tmp_path / f"truth{suffix}.tum", ndmin=2)[-1, 2] == pytest.approx(y, abs=0.5)
        cloud = (tmp_path / f"map{suffix}.ply").read_bytes()
        assert len(cloud) > 1000
    assert (tmp_path / "map.tif").read_bytes() != (tmp_path / "map-b.2.tif").read_bytes()
    assert (tmp_path / "report.html").read_text().count("<h3>Global map</h3>") == 2


def test_past_runs_give_each_rover_and_those_of_the_first_release_still_show(command, fleet, runs_folder, no_report):
    shutil.copytree(ROOT / "tests/formats/v1/run", runs_folder / "old")
    (old,) = command("runs", "list", "--json")
    scout = command("run", fleet, "--json")["rovers"]["scout"]
    assert re.search(rf"scout +completed +{scout['distance']:.2f} m", command("runs", "show"))
    assert re.search(rf"Distance +{old['distance']:.2f} m", command("runs", "show", 1))
    compared = command("runs", "compare", 1, 2)
    assert re.search(rf"scout: Distance +- +{scout['distance']:.2f} m", compared)
    assert re.search(rf"rover: Distance +{old['distance']:.2f} m +-", compared)

    rows = list(csv.DictReader(io.StringIO(command("runs", "export", "--table", "rovers"))))
    assert [(row["run"], row["name"]) for row in rows] == [("1", "rover"), ("2", "lead"), ("2", "scout")]
    assert [float(rows[index]["distance"]) for index in (0, 2)] == [old["distance"], scout["distance"]]
    assert float(rows[2]["final_position_y"]) == scout["final_position"][1]

    with sqlite3.connect(runs_folder / "runs.sqlite") as database:
        database.execute("DELETE FROM runs")
    database.close()
    assert "rocker-bogie, lru" in [run["rover"] for run in command("runs", "list", "--json")]


def test_a_replay_checks_every_track_and_where_the_objects_end(command, fleet, tmp_path, no_report):
    simulation, out = grouser.Simulation(grouser.load_scenario(fleet)), tmp_path / "out"
    simulation.add_object("ball", shape="sphere", size=0.3, mass=1, position=[-3, 0], velocity=[-1, 0, 0])
    summary = simulation.run(out)
    result = command("runs", "replay", "--json")
    assert result["identical"]
    assert result["rovers"]["scout"]["distance"] == summary["rovers"]["scout"]["distance"]
    assert result["objects"]["ball"]["final_position"] == summary["objects"]["ball"]["final_position"]

    track = out / "telemetry-scout.csv"
    original, y = track.read_text(), read_telemetry(track)["y"][10]
    track.write_text(original.replace(f",{y:.6f},", f",{y + 0.25:.6f},", 1))
    assert "'scout' by 0.25 m" in command("runs", "replay", status=1)
    track.write_text(original)

    summary["objects"]["crate"]["final_position"][0] += 0.5
    del summary["objects"]["ball"]
    (out / "summary.json").write_text(json.dumps(summary))
    assert repeat_run(out)["deviation"] == pytest.approx(0.5)
    assert "'crate' by 0.5 m, 'ball' is in only one" in command("runs", "replay", status=1)
    track.unlink()
    assert "telemetry-scout.csv: is gone" in command("runs", "replay", status=2)


def test_inspect_lists_every_rover_and_object(command, fleet):
    facts = command("inspect", fleet, "--json")
    assert facts["rover"]["name"] == facts["rovers"]["lead"]["name"] == "rocker-bogie"
    scout, crate = facts["rovers"]["scout"], facts["objects"]["crate"]
    assert (scout["name"], scout["position"], scout["devices"]) == ("lru", [0, 4], ["front"])
    assert (crate["size"], crate["mass"]) == ([0.3, 0.2, 0.4], 2)
    printed = command("inspect", fleet)
    assert "scout (lru)" in printed
    assert re.search(r"crate +box +0.3 x 0.2 x 0.4 m +2 kg +3, -2 m", printed)


def test_render_takes_a_named_rovers_cameras(command, fleet, tmp_path):
    cameras = command("render", fleet, "--rover", "scout", "--out", tmp_path / "out", "--json")
    assert cameras["color"]["pose"][1][3] == pytest.approx(4, abs=0.3)
    assert "did you mean 'scout'" in command("render", fleet, "--rover", "scuot", "--out", tmp_path / "no", status=2)
