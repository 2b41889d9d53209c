import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from grouser import InputError
from grouser.studies.sweep.inputs import InputBundle
from grouser.studies.sweep.plan import SweepPlan
from grouser.studies.sweep.table import statistics, wilson


@pytest.fixture
def plan(tmp_path):
    def make(text, overrides=None):
        (tmp_path / "study.toml").write_text(text)
        return SweepPlan(tmp_path / "study.toml", overrides)

    return make


def test_every_point_of_a_grid_meets_every_seed_once(plan):
    study = plan('samples = 3\n[grid]\ndrive.speed = [0.1, 0.2]\n"duration" = { start = 0.1, stop = 0.3, step = 0.1 }')
    runs = [(s.drive.speed, s.duration, s.seed) for s in map(study.scenario, range(study.runs))]
    assert sorted(runs) == [(v, t, seed) for v in (0.1, 0.2) for t in (0.1, 0.2, 0.3) for seed in (1, 2, 3)]


def test_seeds_can_be_an_axis(plan):
    study = plan("[grid]\nseed = { start = 5, stop = 8 }")
    assert [study.scenario(run).seed for run in range(study.runs)] == [5, 6, 7, 8]


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        ("uniform = [2, 5]", stats.uniform(2, 3)),
        ("log_uniform = [1, 100]", stats.loguniform(1, 100)),
        ("normal = [5, 2], min = 3", stats.truncnorm(-1, np.inf, 5, 2)),
        ("weibull = [5.43, 2.66]", stats.weibull_min(2.66, scale=5.43)),
    ],
)
def test_draws_follow_their_law(plan, law, expected):
    study = plan(f"[random]\nduration = {{ {law} }}")
    assert stats.kstest([study.values(run)["duration"] for run in range(1000)], expected.cdf).pvalue > 0.01


def test_more_samples_and_more_keys_change_no_earlier_draw(plan):
    few = plan("samples = 3\n[random]\nduration = { uniform = [1, 2] }")
    many = plan("samples = 9\nsuccess = 'stuck'\n[random]\nduration = { uniform = [1, 2] }")
    wider = plan("[random]\ndrive.speed = { choice = [1, 2] }\nduration = { uniform = [1, 2] }")
    assert few.values(2)["duration"] == many.values(2)["duration"] == wider.values(2)["duration"]
    assert few.digest() == many.digest() != wider.digest()


def test_an_edit_to_an_input_file_makes_another_study(plan, tmp_path):
    digests = set()
    for body in ("pass", "rover.stop()"):
        (tmp_path / "mine.py").write_text(f"def drive(rover): {body}")
        digests.add(plan("scenario = 'moon-traverse'\n[set]\ndrive.controller = 'mine.py:drive'").digest())
    assert len(digests) == 2


@pytest.mark.parametrize(
    ("edited", "matters"),
    [("helpers.py", True), ("cart.grouser.toml", True), ("site.prj", True), ("site.png", False), ("site.toml", False)],
)
def test_so_does_an_edit_to_a_file_that_an_input_leads_to(plan, tmp_path, edited, matters):
    for name in ("cart.urdf.xacro", "cart.grouser.toml"):
        shutil.copy(Path(__file__).parents[2] / "formats" / "v1" / name, tmp_path)
    (tmp_path / "mine.py").write_text("from helpers import drive")
    (tmp_path / "site.asc").touch()
    study = plan(
        "[set]\ndrive.controller = 'mine.py:drive'\nrover.model = 'cart.urdf.xacro'\nterrain.source = 'site.asc'"
    )
    before = study.digest()
    with (tmp_path / edited).open("a") as file:
        file.write("# edited\n")
    assert (study.digest() != before) == matters


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid]\ndrive.sped = [1, 2]", "did you mean 'speed'"),
        ("[grid]\nduration = [1, 2, -3]", "duration = -3"),
        ("[grid]\nrover.joints.nose.damping = [1, 2]", "nose"),
        ("[grid]\nduration = 3", r"one value goes in \[set\]"),
        ("[grid]\nduration = []", "grid.duration"),
        ("[grid]\nseed = { start = 1, stop = 1e15 }", "over 1,000,000 values"),
        ("[grid]\nseed = { start = 5, stop = 1 }", "never lead"),
        ("samples = 2\n[grid]\nseed = { start = 1, stop = 1000 }\nduration = { start = 1, stop = 1000 }", "limit"),
        ("samples = 99\n[random]\nduration = { normal = [1, 1] }", "duration: must be greater than 0"),
        ("[random]\nduration = { uniform = [2, 1] }", "lower end first"),
        ("[random]\nduration = { unifrom = [1, 2] }", "needs a law"),
        ("[random]\nduration = { normal = [1, 1], min = 50 }", "outside min and max"),
        ("[set]\nseed = 1\n[grid]\nseed = [1, 2]", "twice"),
        ("success = 'reach'", "did you mean 'reached'"),
        ("scenario = 'moon-travers'", "did you mean 'moon-traverse'"),
        ("files = ['absent.txt']", "no file or folder"),
    ],
)
def test_a_bad_study_is_refused(plan, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        plan(text)
    assert "study.toml" in str(refusal.value)


@given(st.integers(1, 5000), st.floats(0, 1))
def test_the_interval_of_a_rate_is_wilsons(runs, share):
    successes = round(share * runs)
    expected = stats.binomtest(successes, runs).proportion_ci(method="wilson")
    assert wilson(successes, runs) == pytest.approx(tuple(expected), abs=1e-7)  # the normal point has seven figures


def test_the_interval_of_a_mean_is_students():
    values = np.array([1.0, 2.0, 4.0, np.nan, 8.0])
    expected = stats.ttest_1samp(values, 0, nan_policy="omit").confidence_interval()
    assert statistics(values)["interval"] == pytest.approx(tuple(expected))


def test_a_parcel_takes_what_its_files_lead_to_and_nothing_else(tmp_path):
    wanted = {
        "rover.toml": 'model = "ws/bot/urdf/bot.urdf.xacro"',
        "ws/bot/package.xml": "",
        "ws/bot/urdf/bot.urdf.xacro": '<mesh filename="package://wheels/meshes/${side}.stl"/>',
        "ws/bot/urdf/bot.grouser.toml": "",
        "ws/bot/meshes/body.dae": "",
        "ws/wheels/meshes/left.stl": "",
        "site.lbl": '^IMAGE = "RAW.IMG"',
        "SITE.PRJ": "",
        "RAW.IMG": "",
        "mine.py": "import math\nfrom helpers import turn",
        "helpers.py": "",
    }
    for name, text in (
        wanted | {"diary.txt": "", "other.py": "", "ws/bot/notes.md": "", "ws/bot/runs/1/map.ply": ""}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    bundle = InputBundle([tmp_path / "rover.toml", tmp_path / "site.lbl", tmp_path / "mine.py"])
    assert {name.partition(f"{tmp_path.name}/")[2] for name in bundle.contents} == set(wanted)
