import pytest

from grouser import InputError
from grouser.interface.guidance import Request
from grouser.studies.guided_routes import DriveResult, RunPair, crater_in_the_way, run_pairs, summarise
from grouser.studies.scripted_operator import is_worth_crossing
from grouser.support.errors import InputWarning


def test_savings_are_paired_over_the_seeds_on_which_neither_failed():
    def pair(alone, guided, collisions=0):
        return RunPair(
            1, DriveResult("reached", alone, 100, 0), DriveResult("reached", guided, 100, collisions), 1, [(4, 3)]
        )

    summary = summarise([pair(20, 19), pair(20, 17), pair(20, 1, collisions=1)])
    assert summary["failures"] == {"alone": 0, "guided": 1}
    # The differences are 1 and 3: a mean of 2 with a standard error of 1, and t = 12.706 for one degree of freedom.
    assert (summary["distance"]["saved"], summary["distance"]["margin"]) == pytest.approx((0.1, 12.706 / 20), rel=1e-4)
    assert (summary["energy"]["saved"], summary["iterations"]["saved"]) == (0, 0.25)


def test_the_operator_crosses_a_gentle_crater_and_not_a_steep_one():
    fields = {"id": 1, "time": 0, "text": "", "options": (), "default": "go_round", "position": (0, 0)}
    request = Request(kind="obstacle", subject="crater", measurements={"slope": 0.4, "slope_limit": 0.35}, **fields)
    assert [is_worth_crossing(request, {"slope": slope}) for slope in (0.15, 0.36)] == [True, False]


def test_each_seed_has_its_own_crater_and_both_drivers_reach_the_goal():
    assert crater_in_the_way(1, {}) == crater_in_the_way(1, {})
    assert crater_in_the_way(1, {}).terrain.place != crater_in_the_way(2, {}).terrain.place
    (pair,) = run_pairs(None, {"drive.goal": [2.5, 0]}, [1], workers=1)
    assert not (pair.alone.failed or pair.guided.failed)
    assert pair.iterations
    with pytest.raises(InputError, match="autonomous"):
        next(run_pairs("tumbleweed", {}, [1], workers=1))


@pytest.mark.parametrize("source", [None, "moon-traverse"])
def test_one_seed_for_all_the_worlds_is_named_and_not_used(source, monkeypatch):
    monkeypatch.setattr("grouser.studies.guided_routes.run_pair", lambda scenario: scenario.seed)
    with pytest.warns(InputWarning, match="--first-seed"):
        assert list(run_pairs(source, {"seed": 7}, [1, 2], 1)) == [1, 2]
