import json

import numpy as np
import pytest
from typer.testing import CliRunner

from grouser import InputError, load_scenario
from grouser.cli.app import app
from grouser.rovers.load import load_rover
from grouser.studies.tumbleweed.drop_fit import fit_drop
from grouser.studies.tumbleweed.drop_rig import DropRig, convergence_table
from grouser.studies.tumbleweed.track import Track, read_track

TILTED = {"duration": 4, "rover.launch.roll_deg": 10, "rover.launch.pitch_deg": 5}


@pytest.mark.parametrize("legs", [{}, {"friction_law": "viscous"}, {"friction": 0, "softening": 3}])
def test_point_masses_converge_on_the_massless_legs(legs):
    """The error is of the first order in the tip's mass: a tenth of the mass leaves under a third of the gap."""
    rows = convergence_table(DropRig(TILTED | {"rover.legs": legs}), [0.1, 0.01, 0.001]).rows
    heavy, middling, light, massless = (row["greatest_gap"] for row in rows)
    assert heavy > 3 * middling > 9 * light
    assert max(light, massless) < 0.005


def test_the_commands_recover_damping_and_friction_from_a_noisy_track(tmp_path):
    track, fitted = str(tmp_path / "track.csv"), tmp_path / "fitted.toml"
    drop = [
        "rig",
        "drop",
        "--damping",
        "50",
        "--friction",
        "0.45",
        "--noise",
        "0.01",
        "--duration",
        "5",
        "--csv",
        track,
    ]
    assert CliRunner().invoke(app, drop).exit_code == 0
    fit = json.loads(CliRunner().invoke(app, ["calibrate", "tumbleweed", track, "--out", str(fitted), "--json"]).stdout)
    assert (fit["damping"], fit["friction"]) == pytest.approx((50, 0.45), rel=0.05)
    assert fit["misfit"] == pytest.approx(0.01, rel=0.15)
    assert load_rover(load_scenario(None, {"rover.model": fitted}).rover).tumbleweed.damping == pytest.approx(
        50, rel=0.05
    )


def test_a_level_release_on_three_legs_leads_to_no_false_minimum(tmp_path):
    rig = DropRig({"terrain.slope_deg": 5})
    positions = rig.track(rig.times, damping=74.0, friction=0.32)
    positions += np.random.default_rng(4).normal(0, 0.01, positions.shape)
    fit = fit_drop(rig, Track(tmp_path, rig.times, positions))
    assert (fit.damping, fit.friction) == pytest.approx((74, 0.32), rel=0.05)


def test_a_release_that_is_not_as_stated_is_fitted(tmp_path):
    truth = DropRig(TILTED | {"rover.launch.roll_deg": 11.5, "rover.launch.velocity": [0.5, 1, 0], "duration": 2.5})
    positions = truth.track(truth.times, damping=50.0, friction=0.3)
    positions += np.random.default_rng(1).normal(0, 0.003, positions.shape)
    fit = fit_drop(DropRig(TILTED), Track(tmp_path, truth.times, positions))
    assert (fit.damping, fit.friction) == pytest.approx((50, 0.3), rel=0.05)


def test_a_small_article_on_earth_is_fitted_despite_a_hold_and_another_origin(tmp_path):
    keys = TILTED | {
        "world.planet": "earth",
        "rover.diameter": 1,
        "rover.mass": 2,
        "telemetry.rate": 120,
        "duration": 2,
    }
    truth = DropRig(keys | {"rover.launch.height": 0.7})
    times = np.arange(-40, 240) / 120
    positions = truth.track(truth.times, damping=12.0, friction=0.3)[np.maximum(np.arange(-40, 240), 0)]
    positions += np.random.default_rng(1).normal([5, 2, -1], 0.002, positions.shape)
    fit = fit_drop(DropRig(keys), Track(tmp_path, times, positions))
    assert (fit.damping, fit.friction) == pytest.approx((12, 0.3), rel=0.05)


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("t,x,z", "{0},0,1", "needs the columns"),
        ("t,x,y,z", "0,0,0,{0}", "line 3"),
        ("t,x,y,z", "{0},0,0,1", "no fall"),
    ],
)
def test_a_bad_track_is_refused(tmp_path, header, row, message):
    (tmp_path / "track.csv").write_text("\n".join([header, *map(row.format, range(30))]))
    with pytest.raises(InputError, match=message):
        fit_drop(DropRig({}), read_track(tmp_path / "track.csv"))


def test_noise_with_tip_masses_is_noted_as_unused():
    result = CliRunner().invoke(app, ["rig", "drop", "--duration=0.2", "--tip-mass=0.1", "--noise=0.01"])
    assert result.exit_code == 0 and "--noise is not used" in result.stderr
