"""`grouser rig` and `grouser calibrate soil`, called in process."""

import json

import pytest
from typer.testing import CliRunner

from grouser.cli.app import app
from grouser.support.errors import InputError
from grouser.world.soil import load_soil


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_the_wheel_rig_s_csv_calibrates_a_soil_that_the_rig_takes_back(tmp_path):
    made = json.loads(call("rig wheel --soil hit --load 80 --csv bed.csv --plot bed.png --json").stdout)
    assert set(made[0]) == {"slip", "drawbar_pull", "side_force", "torque", "sinkage"}
    fit = json.loads(call("calibrate soil bed.csv --plot fit.svg --json").stdout)
    assert load_soil(fit["soil_file"]).model_dump() == fit["soil"]
    assert all(error["after"] < error["before"] for error in fit["errors"])
    again = json.loads(call("rig wheel --soil bed-soil.toml --load 80 --slip 0.2 --json").stdout)
    assert again[0] == pytest.approx(made[3], rel=0.03)
    assert (tmp_path / "bed.png").read_bytes().startswith(b"\x89PNG")
    assert "</svg>" in (tmp_path / "fit.svg").read_text()


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "bed.csv").write_text(tests := "slip,pull\n0.1,4\n0.3,9\n0.6,12")
    (tmp_path / "bed-soil.toml").write_text("mine")
    calibrate = "calibrate soil bed.csv --radius 0.1 --width 0.1 --load 50"
    for line in ("rig wheel --csv bed.csv", f"{calibrate} --out bed-soil.toml"):
        with pytest.raises(InputError, match="exists already"):
            call(line)
    assert "RMS error" in call(f"{calibrate} --no-fit").stdout
    assert len(list(tmp_path.glob("*.toml"))) == 1
    assert "Wrote bed-soil-2.toml" in call(calibrate).stdout
    assert [(tmp_path / name).read_text() for name in ("bed.csv", "bed-soil.toml")] == [tests, "mine"]


@pytest.mark.parametrize(
    ("line", "verdict"),
    [("slope --slope-deg 5 --direction uphill", "passes"), ("step --height 0.05 --sides both", "climbs")],
)
def test_rover_rigs_give_json_a_csv_file_and_a_plot(tmp_path, line, verdict):
    result = json.loads(call(f"rig {line} --rover yutu --planet mars --csv out.csv --plot out.png --json").stdout)
    assert [reading["verdict"] for reading in result["readings"]] == [verdict]
    assert (tmp_path / "out.csv").read_text().splitlines()[1].endswith(verdict)
    assert (tmp_path / "out.png").stat().st_size > 5000


@pytest.mark.parametrize("rig", ["slope --slope-deg 0 --direction uphill", "step --height 0.01 --sides both"])
def test_a_rover_rig_says_when_it_leaves_the_soil_model_s_range(rig):
    done = call(f"rig {rig} --soil toyoura --planet earth --set rover.mass=1000 --json")
    assert "sank past its axle" in done.stderr
    assert "sank past its axle" in json.loads(done.stdout)["notes"][0]


def test_the_wheel_rig_says_when_it_leaves_the_soil_model_s_range():
    assert "slip angle over 60" in call("rig wheel --slip 0.2 --slip-angle-deg 75").stderr
    assert not call("rig wheel --slip 0.2 --slip-angle-deg 15").stderr
