import math

import numpy as np
import pytest

from grouser.studies.soil.reading import Setup, read_series
from grouser.support.errors import InputError

WHEEL = {"radius": 0.1, "width": 0.08, "load": 50}


@pytest.fixture
def read(tmp_path):
    def read(text, **setup):
        (tmp_path / "tests.csv").write_text(text, encoding="utf-8")
        return read_series(tmp_path / "tests.csv", Setup(**setup))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "slip,drawbar_N,sinkage_m\n0.1,5,0.004\n0.4,12.5,0.009",
        "Bed 2, March\n\nSlip (%);Drawbar pull (N);Sinkage (mm)\n10;5,0;4\n40;12,5;9",
        "Slip ratio s [-]\tF_x [kN]\tz [cm]\n0.1\t0.005\t0.4\n0.4\t0.0125\t0.9",
        "slip,DP/W,sinkage in mm\n10,0.1,4\n40,0.25,9",
        "run,slip,pull,pull sd,sinkage\n,%,N,N,mm\nA,10,5,1,4\nB,40,12.5,1,9",
        "run,slip,pull,sinkage\n1,10%,5,4 mm\n2,40%,12.5,0.9 cm",
        "SlipRatio,DrawbarPull / N,Sinkage / mm\n0.1,5,-4\n0.4,12.5,-9",
        "rim speed [mm/s],carriage speed [cm/s],pull [lbf],sinkage [in]\n50,4.5,1.12404,0.15748\n50,3,2.8101,0.35433",
    ],
)
def test_one_test_is_read_the_same_however_a_lab_wrote_it(read, text):
    series, _ = read(text, **WHEEL)
    assert series.abscissa == pytest.approx([0.1, 0.4])
    assert series.measured["drawbar_pull"] == pytest.approx([0.1, 0.25], rel=1e-4)
    assert series.measured["sinkage"] == pytest.approx([0.004, 0.009], rel=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.1,5\n0.4,12", "no row of headings"),
        ("speed,pull\n0.1,5\n0.4,12", "needs slip"),
        ("slip,current\n0.1,5\n0.4,12", "needs drawbar_pull"),
        ("slip,pull\n0.1,5\n0.2,8\n30,10\n40,12", "line 4, column slip: mixed units: 30 here and 0.1 on line 2"),
        ("slip [%],pull\n0.1,5\n0.2,8\n30,10\n40,12", "mixed units"),
        ("slip [%],pull\n0.1,5\n0.2,8", "if these are fractions"),
        ("slip,pull,sinkage [mm]\n0.1,5,0.004\n0.2,8,6\n0.3,9,7", "line 3, column sinkage .mm.: mixed units"),
        ("slip,pull,sinkage\n0.1,5,4\n0.2,8,6", r"put the unit in the heading, as in \[mm\]"),
        ("slip,pull,sinkage\n0.1,5,4 mm\n0.2,8,6", "line 3, column sinkage: has no unit"),
        ("slip,pull [mm]\n0.1,5\n0.2,8", "'mm' is no unit of force"),
        ("slip,pull [kN]\n0.1,5\n0.2,8", "times the load"),
        ("slip,pull,Fx\n0.1,5,5\n0.2,8,8", "--column 'drawbar_pull=Fx'"),
        ("slip,pull,torque\n0.1,5,1\n0.2,oops,1\n0.3,9,1", "line 3, column pull: 'oops' is not a number"),
        ("slip,pull\n0.1,5\n0.2,inf", "infinite"),
        ("slope,slip\n5,0.1\n10,0.3\n90,0.5", "90 deg is outside"),
        ("pressure,sinkage [mm]\n5,2\n10,5", "looks like kPa"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, **WHEEL)


def test_a_missing_set_up_names_its_options(read):
    with pytest.raises(InputError, match="--radius VALUE --width VALUE --mass VALUE"):
        read("slope,slip\n5,0.1\n10,0.3")


def test_columns_can_be_named_and_rows_chosen(read):
    series, notes = read(
        "s,F1,T\n-0.2,-9,20\n0.2,8,21\n,9,21", columns={"drawbar_pull": "f1"}, where=["slip>=0"], **WHEEL
    )
    assert series.measured["drawbar_pull"] == pytest.approx([0.16])
    assert "tests.csv: columns not used: T" in notes


def test_a_set_up_on_the_first_row_holds_for_all_and_a_column_can_be_ignored(read):
    text = "Wheel diameter (cm),mass (kg),slip rate,pull,torque (V)\n20,5,0.1,4,1\n,,0.3,8,2"
    series, _ = read(text, width=0.1, columns={"torque": ""})
    assert series.setup[["radius", "load"]].tolist() == [pytest.approx((0.1, 49.05))] * 2
    assert list(series.measured) == ["drawbar_pull"]


def test_slip_is_taken_along_the_heading_where_the_speeds_are_given(read):
    series, _ = read("slip angle,slip,rim speed,carriage speed,pull\n60,0,0.01,0.01,1\n0,0.5,0.02,0.01,4", **WHEEL)
    assert series.abscissa == pytest.approx([0.5, 0.5])
    assert series.regimes.tolist() == ["slip angle", "driving"]


def test_a_slope_becomes_a_pull_and_a_share_of_the_weight(read):
    series, _ = read("slope [%],slip\n10,0.1\n30,0.4", radius=0.1, width=0.1, mass=60, wheels=6)
    assert series.measured["drawbar_pull"] == pytest.approx([0.1, 0.3])
    assert series.setup["load"] == pytest.approx(98.1 / np.hypot(1, [0.1, 0.3]))


def test_a_round_plate_s_load_becomes_a_pressure(read):
    series, _ = read("plate diameter [mm],load [kN],sinkage [mm]\n100,0,0\n100,0.1,5\n100,0.2,9")
    assert series.abscissa == pytest.approx(np.array([100, 200]) / (math.pi * 0.05**2))
    assert series.setup["width"] == pytest.approx([0.05, 0.05])


@pytest.mark.parametrize(
    "text",
    [
        "run,slip,load,pull\n1,0.05,40,1.4\n2,0.2,40,6\nMean,0.125,40,3.7\nStd dev,0.1,0,3.3",
        "run,slip,load,pull\n#1,0.05,40,1.4\nB,0.2,40,6",
        'slip,"Load\n(kN)",pull\n0.05,0.04,1.4\n0.2,0.04,6',
        '"Slip\n(%)";"Load\n(N)";"Drawbar\npull\n(N)"\n5;40;1,4\n20;40;6',
        'slip,load,pull,note\n0.05,40,1.4,"bed raked,\n2 passes"\n0.2,40,6,',
        "load,slip,pull\n40 N,5%,1.4 N\n40 N,20%,6 N",
        "load;slip;pull\n40 N;5 %;1,4 N\n0,04 kN;20 %;6 N",
        "load slip pull\n40N 5% 1.4N\n40N 20% 6N",
        "load,slip,pull\n40 newtons,5 percent,1.4 newtons\n40 newtons,20 percent,6 newtons",
        "load (N),slip (%),pull (N)\n40 N,5%,1.4 N\n40,20,6",
        "run,slip,load,pull\nA,,,\nB,0.05,40,1.4\nC,0.2,40,6",
        "run,slip,load,pull,torque,sinkage\nA,0.1,,,,\nB,0.05,40,1.4,1,0.01\nC,0.2,40,6,1,0.01",
        "run,slip,load,pull (kN)\nA,-,-,-\nB,0.05,40,0.0014\nC,0.2,40,0.006",
    ],
)
def test_the_runs_alone_are_read_from_a_lab_s_sheet(read, text):
    series, _ = read(text, radius=0.1, width=0.08)
    assert series.abscissa == pytest.approx([0.05, 0.2])
    assert series.setup["load"] == pytest.approx([40, 40])
    assert series.measured["drawbar_pull"] == pytest.approx([0.035, 0.15])


@pytest.mark.parametrize("label", ["Gemiddelde", "All", ""])
def test_a_mean_under_any_label_has_a_note(read, label):
    runs = "run,slip,pull\nA,0.1,4\nB,0.2,8\nC,0.3,9\nD,0.4,10\n"
    note = "tests.csv: line 6 is the mean of the rows above it; if it is a summary, remove it"
    assert note in read(f"{runs}{label},0.25,7.8", **WHEEL)[1]
    assert note not in read(f"{runs}{label},0.25,8.6", **WHEEL)[1]
