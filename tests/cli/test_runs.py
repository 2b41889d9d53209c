import json
import sys

import pytest

from grouser import Simulation, load_scenario
from grouser.cli.app import main


@pytest.fixture
def grouser(monkeypatch, capsys):
    def call(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["grouser", "runs", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        printed = capsys.readouterr()
        assert exit_.value.code == status, printed.err
        return printed.err if status else json.loads(printed.out) if "--json" in arguments else printed.out

    return call


@pytest.fixture
def summaries(tmp_path, monkeypatch):
    monkeypatch.setattr("grouser.simulation.run_files.RunFiles.write_report", lambda *_: None)
    slow = Simulation(load_scenario(None, {"duration": 3, "name": "\x1b[31mslow"}))
    turning = Simulation(load_scenario(None, {"duration": 3, "drive.speed": 0.2, "drive.waypoints": [[2, 2]]}))
    turning.rover.sleep(0.5)
    turning.adjust({"physics.step": 0.008})
    return [slow.run(), turning.run(tmp_path / "mine")]


def test_every_saved_run_is_listed_and_shown(grouser, summaries):
    listed = grouser("list", "--json")
    for run, summary in zip(listed, summaries, strict=True):
        assert all(run[key] == summary[key] for key in ("id", "outcome", "run_dir", "distance"))
    assert "\x1b" not in grouser("list") + grouser("show", 1)
    assert [grouser("show", name, "--json")["id"] for name in ("1", "last", summaries[1]["run_dir"])] == [1, 2, 2]
    assert grouser("show", f"{summaries[1]['run_dir']}/../mine/", "--json")["id"] == 2
    assert "an id from 1 to 2" in grouser("show", 9, status=2)


def test_a_comparison_names_the_keys_that_differ(grouser, summaries):
    assert grouser("compare", 1, 2, "--json")["differences"]["drive.speed"] == [0.05, 0.2]
    assert "drive.speed" in grouser("compare", 1, 2)
    assert "two or more" in grouser("compare", 1, status=2)


def test_a_replay_takes_the_same_track_or_says_that_it_does_not(grouser, summaries, tmp_path):
    assert grouser("replay", 2, "--json")["final_position"] == summaries[1]["final_position"]
    (tmp_path / "mine/summary.json").unlink()  # as after a kill
    assert grouser("replay", 2, "--json")["identical"]
    scenario = tmp_path / "mine/scenario.toml"
    scenario.write_text(scenario.read_text().replace("seed = 1", "seed = 2"))
    assert "parts from run 2" in grouser("replay", 2, status=1)
    scenario.unlink()
    assert "is gone" in grouser("replay", 2, status=2)


def test_an_export_overwrites_nothing(grouser, summaries, tmp_path):
    assert len(grouser("export").splitlines()) == 3
    grouser("export", "--out", tmp_path / "tables")
    (tmp_path / "tables/runs.csv").unlink()
    assert "exists" in grouser("export", "--out", tmp_path / "tables", status=2)
    assert sorted(file.name for file in (tmp_path / "tables").iterdir()) == [
        "decisions.csv",
        "events.csv",
        "rovers.csv",
    ]
    assert "did you mean 'decisions'" in grouser("export", "--table", "decision", status=2)
