import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser import InputError, load_scenario
from grouser.operations.ordering import best_order


@given(st.integers(1, 6), st.integers(0, 2**32))
def test_the_best_order_is_that_of_trying_every_one(count, seed):
    random = np.random.default_rng(seed)
    first, costs, rank = random.random(count), random.random((count, count)), random.permutation(count)
    after = [[j for j in range(count) if rank[j] < rank[i] and random.random() < 0.3] for i in range(count)]
    allowed = [
        order
        for order in itertools.permutations(range(count))
        if all(set(after[site]) <= set(order[:place]) for place, site in enumerate(order))
    ]
    cheapest = min(allowed, key=lambda order: first[order[0]] + costs[order[:-1], order[1:]].sum())
    assert tuple(best_order(first, costs, after)) == cheapest


def task(name, x, y=0, **more):
    return {"name": name, "position": [x, y], **more}


def test_precedence_overrules_distance_and_another_order_is_scored_against_the_best(guide):
    guidance = guide({"tasks": [task("far", 20), task("near", 5, after="middle", duration=60), task("middle", 10)]})
    best = guidance.propose_schedule()
    assert [one.name for one in best.tasks] in (["middle", "near", "far"], ["middle", "far", "near"])
    assert (best.length, best.excess) == pytest.approx((30, 0), rel=0.01)
    assert best.time == pytest.approx(60 + 30 / 0.25, rel=0.05)  # slip takes a little
    far, near, middle = guidance.scenario.tasks
    assert guidance.score_schedule([far, middle, near]).excess == pytest.approx(35 / 30 - 1, abs=0.02)
    assert guidance.score_schedule([near, middle, far]).faults == ("'near' must come after 'middle'.",)
    with pytest.raises(InputError, match="must come after"):
        guidance.carry_out([near, middle, far])


def test_a_leg_is_harder_for_a_detour_or_soft_soil_and_infeasible_into_a_wall(guide):
    soft = {"kphi": 60e3, "kc": 0}
    places = [
        {"kind": "box", "position": [5, 0], "size": [1, 8, 1]},
        {"kind": "box", "position": [0, -10], "size": [5, 5, 1]},
        {"kind": "soil", "position": [-10, 0], "diameter": 8, "soil": soft},
    ]
    guidance = guide({"terrain.place": places})
    sites = (0, 10), (10, 0), (-10, 0), (0, -10)
    clear, walled, boggy, buried = (guidance.score_schedule([task("site", *site)]).legs[0] for site in sites)
    assert (clear.grade, clear.obstacles, walled.obstacles) == ("easy", 0, 1)
    assert walled.length == pytest.approx(2 * math.hypot(4, 4.6) + 2, rel=0.06)  # round the corners, a half width off
    assert walled.difficulty > clear.difficulty < boggy.difficulty
    assert boggy.worst_sinkage > 3 * clear.worst_sinkage and boggy.energy > clear.energy
    assert not buried.feasible


def test_a_legs_slip_on_a_slope_is_the_simulated_rovers(guide):
    guidance = guide({"terrain.slope_deg": 12})
    (leg,) = guidance.score_schedule([task("top", 10)]).legs
    guidance.drive(0.25)
    wheels = guidance.wait(8).telemetry.wheels.values()
    assert leg.worst_slip == pytest.approx(np.mean([wheel.slip for wheel in wheels]), abs=0.03)


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([task("a", 1), task("a", 2)], "two tasks are named"),
        ([task("drill", 1), task("b", 2, after="dril")], "did you mean 'drill'"),
        ([task("a", 1, after="b"), task("b", 2, after="a")], "wait for each other"),
        ([task(str(index), index) for index in range(17)], "at most 16"),
    ],
)
def test_tasks_that_cannot_be_ordered_are_refused(tasks, message):
    with pytest.raises(InputError, match=message):
        load_scenario({"tasks": tasks})
