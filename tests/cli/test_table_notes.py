"""What a table's reader leaves out reaches the user, whichever command reads the table."""

import json

import pytest
from typer.testing import CliRunner

from grouser.cli.app import app

NOTE = "table.csv: left out as titles or comments: line 1 ('Second try')"
GRID = "\n".join(",".join(f"0.0{(3 * row + 7 * column) % 5}" for column in range(12)) for row in range(12))
WIND = "time,speed,direction\n0,4,270\n10,5,280"
WHEEL = "slip,pull\n0.1,4\n0.3,9\n0.6,12"
STUDY = '[[series]]\nname = "bed"\nfile = "table.csv"\nsoil = "hit"\nradius = 0.1\nwidth = 0.1\nload = 50\n'


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ("inspect table.csv --set terrain.cell_size=2", GRID),
        ("run empty.toml --set terrain.source=table.csv --set terrain.cell_size=2 --set duration=0.1", GRID),
        ("run tumbleweed --set wind.file=table.csv --set duration=0.1", WIND),
        ("calibrate soil table.csv --no-fit --radius 0.1 --width 0.1 --load 50", WHEEL),
        ("calibrate model study.toml", WHEEL),
    ],
    ids=["inspect", "run on terrain", "run in wind", "calibrate soil", "calibrate model"],
)
def test_a_note_is_printed_and_is_in_the_json(tmp_path, line, rows):
    (tmp_path / "table.csv").write_text(f"Second try\n{rows}\n")
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "empty.toml").touch()
    assert NOTE in call(line).stderr
    assert NOTE in " ".join(json.loads(call(f"{line} --json").stdout)["notes"])


def test_the_drop_commands_print_the_notes_on_a_wind_and_a_track(tmp_path):
    (tmp_path / "table.csv").write_text(f"Second try\n{WIND}\n")
    assert NOTE in call("rig drop --duration 2 --noise 0.01 --set wind.file=table.csv --csv track.csv").stderr
    (tmp_path / "table.csv").write_text("Second try\n" + (tmp_path / "track.csv").read_text())
    fitted = call("calibrate tumbleweed table.csv --json")
    assert NOTE in fitted.stderr
    assert NOTE in json.loads(fitted.stdout)["notes"]
