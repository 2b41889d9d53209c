import json
import math

import pytest
from typer.testing import CliRunner

from grouser import load_scenario
from grouser.cli.app import app
from grouser.studies.rigs.escape import EscapeTest, run_escapes
from grouser.studies.rigs.rover import RoverRig
from grouser.support.errors import InputError


def escapes(overrides, **test):
    table = {"rover.model": "yutu", "drive.speed": 0.2, "physics.step": 0.02}
    return run_escapes(RoverRig(load_scenario(None, table | overrides)), EscapeTest(**test))


def call(line):
    return CliRunner().invoke(app, ["rig", "escape", *line.split()], catch_exceptions=False)


def test_two_minutes_of_spinning_on_a_slope_cost_more_to_undo_than_ten_seconds():
    result = escapes({}, slope_deg=29, spin=(10, 120), manoeuvre=("back",))
    (brief, [easy]), (long, [hard]) = result.trials
    assert long.sinkage > 2 * brief.sinkage
    assert easy.freed and hard.freed
    assert hard.wheel_travel > easy.wheel_travel and hard.energy > 2 * easy.energy


def test_nothing_frees_a_rover_that_has_dug_down_to_its_belly_in_loose_sand():
    result = escapes({"world.soil": "toyoura", "rover.steering": "all"}, spin=(300,), max_travel=5)
    [(embedding, attempts)] = result.trials
    assert embedding.belly_bears and embedding.sinkage > 0.15  # past the axles
    assert [attempt.verdict for attempt in attempts] == ["trapped"] * 4
    assert all(attempt.wheel_travel == pytest.approx(5, abs=0.01) for attempt in attempts)
    assert "nothing that was tried frees it" in result.findings()[-1]


def test_a_trial_does_not_depend_on_those_before_it():
    alone = escapes({}, spin=(6,), manoeuvre=("back",))
    among_others = escapes({}, spin=(6, 3), manoeuvre=("wiggle", "back"))
    assert among_others.trials[1][0] == alone.trials[0][0]
    assert among_others.trials[1][1][1] == alone.trials[0][1][0]


def test_a_light_load_slips_the_wheels_as_the_slope_of_the_same_pull_does():
    """The slope also takes 2 % of the weight off the wheels, and the pull acts at another height."""
    [(towing, _)] = escapes({}, spin=(15,), load_share=math.tan(math.radians(12)), manoeuvre=("crab",)).trials
    climb = escapes({}, spin=(15,), slope_deg=12, manoeuvre=("crab",))
    assert towing.slip == pytest.approx(climb.trials[0][0].slip, abs=0.03)
    assert "not embedded" in climb.findings()[-1]


def test_the_command_reports_what_the_steering_cannot_do_and_writes_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "--set rover.steering=skid --set physics.step=0.02 --speed 0.2 --spin 2 --csv out.csv --plot out.svg --json"
    result = json.loads(call(line).stdout)
    assert [one["verdict"] for one in result["readings"]] == ["freed", "freed", "cannot crab", "cannot steer"]
    assert result["cheapest"][0]["manoeuvre"] in ("back", "forward")
    assert result["load"] == pytest.approx(140 * 1.62, rel=0.01)
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 5 and (tmp_path / "out.svg").stat().st_size


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--load 10 --load-share 1", "not both"),
        ("--manoeuvre dance", "wiggle"),
        ("--spin 1e6", "3600"),
        ("--max-travel 1", r"over the 1\.50 m"),
        ("--max-travel 1000 --speed 0.01", "the limit is"),
        ("--set rover.contact=bekker", "soft contact"),
    ],
)
def test_bad_input_is_refused(line, message):
    with pytest.raises(InputError, match=message):
        call(line)
