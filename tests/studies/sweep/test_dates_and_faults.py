"""Sweeps over start dates and over faults."""

import csv

import pytest

from grouser import InputError, run_sweep
from grouser.studies.sweep.plan import SweepPlan
from grouser.studies.sweep.report import write_results
from grouser.studies.sweep.store import ResultStore, RunResult


def _plan(folder, text):
    (folder / "study.toml").write_text(text)
    return SweepPlan(folder / "study.toml")


@pytest.mark.parametrize(
    ("axis", "last", "count"),
    [
        ("{ start = 2027-01-30, stop = 2027-02-02 }", "2027-02-02T00:00:00Z", 4),
        ('{ start = 2027-01-30T02:00:00+02:00, stop = "2027-01-31 05:00", step = "12 h" }', "2027-01-31T00:00:00Z", 3),
        ("{ start = 2027-01-30, stop = 2027-01-31, count = 5 }", "2027-01-31T00:00:00Z", 5),
        ("[2027-01-30, 2027-03-01T06:00:00]", "2027-03-01T06:00:00Z", 2),
    ],
)
def test_dates_come_as_a_span_or_a_list(tmp_path, axis, last, count):
    plan = _plan(tmp_path, f"[grid]\nworld.time = {axis}")
    assert (plan.runs, plan.values(0), plan.values(count - 1)) == (
        count,
        {"world.time": "2027-01-30T00:00:00Z"},
        {"world.time": last},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("world.time = { start = 2027-01-01, stop = 2027-02-01, step = 1 }", "a bare number is in seconds"),
        ('world.time = { start = 2027-01-01, stop = 2027-02-01, step = "a week" }', "is no length of time"),
        ('world.time = { start = 2027-01-01, stop = 2037-01-01, step = "1 min" }', "has over 10,000 dates"),
        ("world.time = { start = 2027-01-01, stop = 2026-01-01 }", "the stop is before the start"),
        ('world.time = { start = "soon", stop = 2026-01-01 }', "'soon' is not a date"),
        (
            'faults.0.target = ["front_left_wheel", "front_left_weel"]\n[set]\nfaults = [{ kind = "jam" }]',
            r"faults\[0\].target: unknown part 'front_left_weel'; did you mean",
        ),
    ],
)
def test_a_bad_span_or_fault_is_refused_before_any_run(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        _plan(tmp_path, f"[grid]\n{text}")


def test_a_window_is_a_stretch_of_dates_at_which_every_run_succeeds(tmp_path):
    days = [5, 1, 2, 3, 4, 6]
    dates = ", ".join(f"2027-01-0{day}" for day in days)
    plan = _plan(tmp_path, f"samples = 2\n[grid]\nworld.time = [{dates}]\ndrive.speed = [0.1, 0.2]")
    store = ResultStore(tmp_path / "out", plan.digest())
    for run in range(plan.runs):
        keys = plan.values(run)
        day, is_second_sample = int(keys["world.time"][9]), run >= plan.runs // 2
        fails = keys["drive.speed"] == 0.1 or day == 1 or (day == 4 and is_second_sample)
        store.add(RunResult(run, keys, {"outcome": "battery_empty" if fails else "completed", "least_charge": day / 9}))
    windows = write_results(plan, store, tmp_path / "out")["windows"]
    store.close()
    assert windows == [
        {
            "keys": {"drive.speed": 0.2},
            "first": f"2027-01-0{a}T00:00:00Z",
            "last": f"2027-01-0{b}T00:00:00Z",
            "dates": 2,
        }
        for a, b in ((2, 3), (5, 6))
    ]
    page = (tmp_path / "out/report.html").read_text()
    assert "<td>2027-01-05T00:00:00Z</td><td>2027-01-06T00:00:00Z</td>" in page and 'alt="Start dates"' in page


def test_a_sweep_over_dates_and_lists_of_faults_is_stored_exported_and_resumed(tmp_path):
    (tmp_path / "study.toml").write_text("""
        [set]
        duration = 4
        terrain.source = "flat"
        world = { latitude_deg = 0, longitude_deg = 0 }
        drive.speed = 0.2
        [grid]
        world.time = { start = 2027-01-20, stop = 2027-01-21 }
        faults = [[], [{ time = 1, target = "front_left_wheel", kind = "jam" }]]
        [require]
        energy = { max = 100 }""")
    first, again = (run_sweep(tmp_path / "study.toml", tmp_path / "out", workers=1) for _ in range(2))
    assert again == first | {"resumed": 4}
    assert [(one["keys"], one["dates"]) for one in first["windows"]] == [({"faults": []}, 2)]
    with (tmp_path / "out/results.csv").open() as file:
        rows = [(row["world.time"], row["first_fault_time"]) for row in csv.DictReader(file)]
    assert rows == [(f"2027-01-{day}T00:00:00Z", time) for day in (20, 21) for time in ("", "1.0")]
    assert "<td>front_left_wheel jam (time 1)</td>" in (tmp_path / "out/report.html").read_text()
