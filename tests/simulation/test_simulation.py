"""Runs repeat exactly: from the seed, from a saved state and from the command log."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grouser

ROUGH = {"terrain__source": "generated", "terrain__rocks__coverage": 0.04, "rover__model": "yutu"}
MOVES = st.lists(st.tuples(st.floats(-0.4, 0.4), st.floats(-0.3, 0.3), st.floats(0, 6)), min_size=1, max_size=5)


def perform(sim, moves):
    for speed, turn_rate, seconds in moves:
        sim.rover.drive(speed, turn_rate)
        sim.rover.sleep(seconds)
    return [sim.time, *sim.truth.pose.ravel(), *sim.truth.velocity, *sim.rover.imu.read().acceleration]


@given(before=MOVES, after=MOVES, detour=MOVES)
@settings(max_examples=6)
def test_a_restored_state_goes_on_exactly(simulate, tmp_path_factory, before, after, detour):
    sim, file = simulate(**ROUGH), tmp_path_factory.mktemp("state") / "state.npz"
    perform(sim, before)
    state = sim.save_state()
    state.save(file)
    first = perform(sim, after)
    perform(sim, detour)
    sim.restore_state(state)
    assert perform(sim, after) == first
    other = simulate(**ROUGH)
    other.restore_state(file)
    assert perform(other, after) == first
    assert other.commands == sim.commands


def test_a_state_holds_ruts_that_have_left_the_window(simulate):
    sim = simulate()
    perform(sim, [(0.4, 0, 40)])
    state, first = sim.save_state(), perform(sim, [(-0.4, 0, 40)])
    other = simulate()
    other.restore_state(state)
    assert perform(other, [(-0.4, 0, 40)]) == first


def test_how_time_is_cut_up_does_not_matter(simulate):
    keys = ROUGH | {"drive__mode": "waypoints", "drive__waypoints": [[3, 1], [3, 5]], "drive__speed": 0.3}
    whole, pieces = simulate(**keys), simulate(**keys)
    whole.rover.sleep(21)
    for _ in range(600):
        pieces.rover.sleep(0.035)
    assert np.array_equal(whole.truth.pose, pieces.truth.pose)


def test_a_stored_run_replays_exactly(simulate, tmp_path):
    keys = {"drive__mode": "waypoints", "drive__waypoints": [[4, 1], [2, 5]], "drive__speed": 0.3}
    summary = simulate(**ROUGH, **keys).run(tmp_path / "run")
    again = grouser.Simulation(grouser.load_scenario(tmp_path / "run"))
    again.replay(tmp_path / "run" / "commands.jsonl", until=summary["sim_time"])
    assert summary["outcome"] == "reached"
    assert again.truth.position.tolist() == summary["final_position"]


def test_adjustments_take_effect_and_are_replayed_and_restored(simulate):
    sim = simulate()
    perform(sim, [(0.2, 0, 5.005)])
    firm, state = sim.truth.wheels["front_left_wheel"].sinkage, sim.save_state()
    sim.adjust({"world.soil.kphi": 200e3, "physics.step": 0.002})
    assert sim.time == state.time
    end = perform(sim, [(0.2, 0.01, 5)])
    assert (sim.time, sim.truth.wheels["front_left_wheel"].sinkage > 2 * firm) == (pytest.approx(10.005), True)

    again = simulate()
    again.replay(sim.commands, until=sim.time)
    assert np.array_equal(again.truth.pose, sim.truth.pose)

    sim.restore_state(state)
    assert sim.adjustable["physics.step"] == 0.005
    sim.adjust({"world.soil.kphi": 200e3, "physics.step": 0.002})
    assert perform(sim, [(0.2, 0.01, 5)]) == end


@pytest.mark.parametrize("changes", [{"world.soil.cohesion": 0.2}, {"physics.stp": 0.01}, {"physics.step": -1}])
def test_a_bad_adjustment_changes_nothing(simulate, changes):
    sim = simulate()
    before = sim.adjustable
    with pytest.raises(grouser.InputError):
        sim.adjust(changes)
    assert (sim.adjustable, sim.commands) == (before, [])


def test_a_foreign_or_damaged_state_is_refused(simulate, tmp_path):
    state = simulate().save_state()
    with pytest.raises(grouser.InputError, match="another seed"):
        simulate(seed=2).restore_state(state)
    state.save(tmp_path / "state")
    (tmp_path / "state").write_bytes((tmp_path / "state").read_bytes()[:2000])
    with pytest.raises(grouser.InputError, match="not a whole saved state"):
        simulate().restore_state(tmp_path / "state")


def test_a_start_off_the_map_is_refused(simulate):
    with pytest.raises(grouser.InputError, match=r"rover\.position: \[30, 0\] is off the map; keep x within ±10 m"):
        simulate(terrain__size=20, rover__position=[30, 0])
