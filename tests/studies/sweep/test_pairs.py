import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from grouser.studies.sweep import report
from grouser.studies.sweep.pairs import sign_test
from grouser.studies.sweep.plan import SweepPlan
from grouser.studies.sweep.store import ResultStore, RunResult


def results(tmp_path, study, summary_of, missing=()):
    """Of a study whose runs' summaries are made up from their keys and their seed."""
    (tmp_path / "study.toml").write_text(study + "\n[set]\ndrive.goal = [5, 0]\n")
    plan, store = SweepPlan(tmp_path / "study.toml"), ResultStore(tmp_path / "out", "")
    for run in set(range(plan.runs)) - set(missing):
        keys = {"seed": plan.scenario(run).seed} | plan.values(run)
        store.add(RunResult(run, keys, summary_of(keys)))
    summary = report.write_results(plan, store, tmp_path / "out")
    store.close()
    return summary


def test_the_test_is_the_exact_binomial_one():
    for wins, losses in itertools.product(range(1, 9), range(9)):
        assert sign_test(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    assert sign_test(0, 0) == 1 and sign_test(6, 0) == pytest.approx(2 / 2**6)


def test_figures_are_paired_by_seed_where_both_succeed(tmp_path):
    extra = np.random.default_rng(0).normal(2, 0.1, 11)

    def summary_of(keys):
        seed, is_other = keys["seed"], keys["drive.map"] == "truth"
        failed = seed in ((1, 2) if is_other else (2, 3, 4, 5))
        own = {"outcome": "stuck" if failed else "reached", "distance": 100.0 * seed + is_other * extra[seed]}
        return own | {"rovers": {"rover": {"parts": {"map": "truth"}} if is_other else {}}}

    summary = results(tmp_path, 'samples = 10\n[grid]\ndrive.map = ["bundled", "truth"]', summary_of, missing=[19])
    (one,) = summary["comparisons"]
    assert [one[key] for key in ("value", "against", "pairs", "wins", "losses", "ties")] == [
        *("truth", "bundled", 9, 3, 1, 5)
    ]
    assert one["p_value"] == pytest.approx(10 / 16) and one["both_succeed"] == 4
    expected = stats.ttest_1samp(extra[6:10], 0).confidence_interval()
    assert one["differences"]["distance"]["interval"] == pytest.approx(tuple(expected))
    page = Path(summary["report"]).read_text(encoding="utf-8")
    assert "Paired comparisons" in page and "map = truth (9 runs)" in page


def test_other_keys_are_not_pooled_and_a_repeated_seed_counts_once(tmp_path):
    study = "samples = 2\n[grid]\ndrive.speed = [0.1, 0.2]\nseed = [4, 5, 6]\nduration = [10, 30]"
    summary = results(tmp_path, study, lambda keys: {"outcome": "reached", "energy": math.prod(keys.values())})
    found = [
        (one["key"], one["with"], one["pairs"], round(one["differences"]["energy"]["mean"], 9))
        for one in summary["comparisons"]
    ]
    assert found == [
        ("drive.speed", {"duration": 10}, 3, 5),
        ("drive.speed", {"duration": 30}, 3, 15),
        ("duration", {"drive.speed": 0.1}, 3, 10),
        ("duration", {"drive.speed": 0.2}, 3, 20),
    ]
