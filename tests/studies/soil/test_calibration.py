import json
import math
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from grouser.cli.app import app
from grouser.studies.rigs.wheel import WheelRig, run_wheel, wheel_table
from grouser.studies.soil.calibration import calibrate, compare
from grouser.studies.soil.measurements import rms
from grouser.studies.soil.reading import Setup, read_series
from grouser.studies.soil.validation import read_study, refit_constants, score_series
from grouser.support.errors import GrouserError, InputError
from grouser.world.soil import SoftConstants, load_soil

NOMINAL = load_soil("lunar-nominal")
STUDY = Path(__file__).parents[3] / "docs" / "validation" / "measured-wheels.toml"


@pytest.fixture
def series_of(tmp_path):
    def series_of(heading, rows, **setup):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text("\n".join([heading, *(",".join(map(str, row)) for row in rows)]))
        return read_series(path, Setup(**setup))[0]

    return series_of


def estimates(result):
    return {estimate.figure: estimate for estimate in result.estimates}


def test_a_soil_fitted_to_the_rig_s_own_table_gives_that_table_back(tmp_path):
    rig = WheelRig(soil="grc-1", load=150, grouser_height=0.015)
    readings = [run_wheel(rig, slip) for slip in (0, 0.1, 0.2, 0.4, 0.6, 0.8)]
    (tmp_path / "rig.csv").write_bytes(wheel_table(rig, readings).csv())
    series = [read_series(tmp_path / "rig.csv", Setup())[0]]
    assert max(score.before for score in compare(series, rig.soil).scores) < 0.005
    result = calibrate(series, NOMINAL)
    between = run_wheel(rig.model_copy(update={"soil": result.fitted}), 0.3)
    assert between.drawbar_pull == pytest.approx(run_wheel(rig, 0.3).drawbar_pull, abs=0.005 * 150)
    assert estimates(result)["friction_angle_deg"].low < 33.7 < estimates(result)["friction_angle_deg"].high
    assert {"n", "kc", "side_wedge", "ploughing"} <= set(result.not_fixed)  # one load, one width, no skid


def plate_rows(widths):
    noise = np.random.default_rng(1).lognormal(0, 0.03, 100).tolist()
    depths = np.linspace(0.004, 0.05, 12)
    return [(b, (40e3 / b + 2e6) * z**1.2, z * noise.pop()) for b in widths for z in depths]


def test_plates_of_two_widths_fix_the_three_pressure_figures_and_no_others(series_of):
    result = calibrate([series_of("width,pressure,sinkage", plate_rows((0.03, 0.1)))], NOMINAL)
    for figure, truth in {"n": 1.2, "kc": 40e3, "kphi": 2e6}.items():
        estimate = estimates(result)[figure]
        assert estimate.low < truth < estimate.high and estimate.status == "fixed"
    assert result.not_fixed == ["cohesion", "friction_angle_deg", "shear_deformation_modulus"]
    assert result.fitted.friction_angle_deg == NOMINAL.friction_angle_deg


def test_one_plate_cannot_fix_kc(series_of):
    assert "kc" in calibrate([series_of("width,pressure,sinkage", plate_rows((0.05,)))], NOMINAL).not_fixed


def test_shear_curves_fix_the_shear_figures(series_of):
    rows = [
        (p, j, (900 + p * math.tan(math.radians(29))) * (1 - math.exp(-j / 0.008)))
        for p in (2e3, 8e3, 20e3)
        for j in (0.002, 0.005, 0.01, 0.02, 0.05)
    ]
    soil = calibrate([series_of("normal stress,shear displacement,shear stress", rows)], NOMINAL).fitted
    found = soil.cohesion, soil.friction_angle_deg, soil.shear_deformation_modulus
    assert found == pytest.approx((900, 29, 0.008), rel=0.05)  # the prior still pulls a little


def test_a_single_row_can_be_compared_but_not_fitted(series_of):
    series = [series_of("slip,pull", [(0.2, 8)], radius=0.1, width=0.1, load=50)]
    assert compare(series, NOMINAL).scores[0].rows == 1
    with pytest.raises(InputError, match="a single row"):
        calibrate(series, NOMINAL)


def test_data_that_no_soil_explains_fail_with_the_likely_cause(series_of):
    series = series_of("slip,pull", [(0, 10), (0.2, -10), (0.4, -25), (0.6, -40)], radius=0.1, width=0.1, load=50)
    with pytest.raises(GrouserError, match=r"fit failed.*check its sign"):
        calibrate([series], NOMINAL)


@pytest.fixture(scope="module")
def entries(field_data):
    return {entry.settings.name: entry for entry in read_study(STUDY, field_data / "wheels")}


def test_one_set_of_constants_predicts_the_measured_pull(entries):
    scores = {row["name"]: row for row in score_series(list(entries.values()), refit=False)}
    at_rim = read_series(entries["Ding"].series.path, Setup())[0].errors(load_soil("hit"), soft=False)
    assert rms(at_rim["drawbar_pull"]) == pytest.approx(0.079, abs=0.001)  # as an independent code finds
    for name in ("Ding", "Ishigami", "CMU, driving", "Rashid", "Scarab, slopes", "El Dorado, slopes"):
        assert scores[name]["pull"] < 0.05
    assert max(scores[name]["pull"] for name in ("CMU, skid", "CMU, 15 to 60 degrees")) < 0.15
    assert scores["CMU, 15 to 60 degrees"]["side_force"] < 0.15 and scores["CMU, 75 and 90 degrees"]["side_force"] < 0.5
    assert scores["Scarecrow, slopes"]["slip"] < 0.15
    # KLS-1's published figures are not those of its bed, and mislead both models alike.
    assert all(row["pull"] < row["textbook_pull"] for name, row in scores.items() if row["pull"] and name != "KLS-1")


def test_the_default_constants_are_the_fitted_ones(entries):
    fitted = refit_constants(list(entries.values()))
    assert fitted.model_dump() == pytest.approx(SoftConstants().model_dump(), rel=0.04)  # they are rounded


@pytest.mark.parametrize("name", ["Ding", "Ishigami", "CMU, driving", "Rashid"])
def test_half_of_the_slips_predict_the_other_half(entries, name):
    result = calibrate([entries[name].series], entries[name].settings.soil, hold_out=True)
    held_out = {score.quantity: score.after for score in result.scores if score.held_out}
    assert held_out["drawbar_pull"] < 0.03
    assert held_out.get("sinkage", 0) < 0.2


def test_the_bundled_series_need_no_field_data_and_name_their_source():
    result = json.loads(CliRunner().invoke(app, ["calibrate", "model", "--json"]).stdout)
    assert len(result["series"]) == 3 and all(row["pull"] < min(0.1, row["textbook_pull"]) for row in result["series"])
    assert any("Catherine Pavlov" in note for note in result["notes"])


def test_a_fitted_soil_says_where_its_tests_were_made(series_of):
    series = series_of("width,pressure,sinkage", plate_rows((0.05,)))
    assert calibrate([series], NOMINAL, gravity=3.71).fitted.gravity == 3.71


def test_rows_are_chosen_by_a_label_and_a_dig_in_approaches_steady_running(series_of):
    rows = [(site, time, 0.04, 0.01, 0.02) for site in ("Dunes", "yard") for time in (1, 10, 1000)]
    setup = {"radius": 0.1, "width": 0.1, "load": 50}
    digging = series_of("Site,digging time,rim speed,carriage speed,sinkage", rows, where=["site=dunes"], **setup)
    early, later, last = digging.predict(NOMINAL)["sinkage"]
    (steady,) = series_of("slip,sinkage", [(0.75, 0.02)], **setup).predict(NOMINAL)["sinkage"]
    assert early < later < last == pytest.approx(steady, rel=0.01)


@pytest.mark.parametrize("options", [[], ["--leave-out=file"]])
def test_leave_out_without_a_refit_is_noted_as_unused(options):
    result = CliRunner().invoke(app, ["calibrate", "model", *options])
    assert result.exit_code == 0
    assert ("--leave-out is not used" in result.stderr) == bool(options)
