import math

import numpy as np
import pytest

import grouser
from grouser.render.labels import Label
from grouser.support.errors import InputError

RED = [0.8, 0.05, 0.05]


@pytest.fixture
def yard(simulate):
    """An LRU at the origin, with a tall post in its path."""

    def make(x=2.5, y=0.0):
        items = [{"name": "post", "color": RED, "size": [0.2, 0.2, 0.6], "position": [x, y]}]
        return simulate(rover__model="lru", rover__cameras={"left": {"width": 160, "height": 120}}, fetch__items=items)

    return make


def drive(simulation, distance):
    simulation.rover.drive(math.copysign(0.5, distance))
    simulation.rover.sleep(abs(distance) / 0.5)
    simulation.rover.stop()
    simulation.rover.sleep(1.5)


@pytest.mark.parametrize(("side", "picked"), [(1.18, True), (1.21, False)])
def test_picking_succeeds_only_within_the_true_reach(yard, side, picked):
    simulation = yard(0.0, side)
    assert simulation.rover.pick("post") is picked
    assert simulation.yard.figures()["missed_picks"] == (not picked)


def test_nothing_is_picked_on_the_move(yard):
    simulation = yard(0.5, 0.8)
    simulation.rover.drive(0.3)
    simulation.rover.sleep(1.0)
    assert not simulation.rover.pick("post")


def test_a_picked_item_is_neither_seen_nor_touched_until_the_state_goes_back(yard):
    simulation = yard()
    drive(simulation, 1.5)
    before = simulation.save_state()
    assert (simulation.cameras.labels() == Label.OBJECT).any()
    assert simulation.rover.pick("post")
    assert not (simulation.cameras.labels() == Label.OBJECT).any()
    assert simulation.cameras.image("left").any()
    drive(simulation, 1.5)
    assert simulation.scene.first.engine.totals.collisions == 0 and simulation.truth.position[0] > 2.8
    simulation.restore_state(before)
    assert (simulation.cameras.labels() == Label.OBJECT).any()
    drive(simulation, 1.5)
    assert simulation.scene.first.engine.totals.collisions > 0


def test_a_delivery_is_scored_and_replayed(yard):
    simulation, again = yard(), yard()
    rover = simulation.rover
    assert not rover.place("post", 0.0, 0.8)  # it is not carried
    drive(simulation, 1.5)
    assert rover.pick("post")
    assert not rover.place("post", 0.2) and not rover.place("post", 0.0, 1.5)  # under the rover, and out of reach
    assert rover.place("post", 0.0, 0.8) and simulation.yard.figures()["score"] == 30  # short of the base
    assert rover.pick("post")
    drive(simulation, -1.5)
    assert rover.place("post", 0.0, 0.8) and simulation.yard.done
    assert simulation.yard.figures()["score"] == pytest.approx(100 - 20 * simulation.time / 120, abs=0.05)
    again.replay(simulation.commands, simulation.time)
    assert again.yard.positions == simulation.yard.positions and again.yard.figures() == simulation.yard.figures()


def test_the_seed_lays_the_items_out_and_the_rover_is_not_told_where():
    first, same, other = (grouser.Simulation(grouser.load_scenario("spacebot", {"seed": seed})) for seed in (3, 3, 4))
    assert first.yard.positions == same.yard.positions != other.yard.positions
    assert first.rover.mission == other.rover.mission
    places = np.array([*first.yard.positions.values(), *other.yard.positions.values()])
    assert (np.abs(places[:, :2]) < (10, 7)).all() and (np.hypot(*(places[:, :2] - (-7, -4)).T) > 4).all()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"fetch__yard": [[0, 0], [1, 50]]}, "two opposite corners"),
        ({"fetch__items": 2 * [{"name": "a", "color": RED}]}, "rename one"),
        ({"fetch__items": [{"name": "a", "color": RED, "position": [50, 0]}]}, "outside the yard"),
        ({"fetch__reach": 1, "terrain__slope_deg": 14}, "no level ground"),
        ({"fetch__reach": 1, "terrain__size": [8, 8]}, "off the map"),
        ({"fetch__reach": 1, "rover__model": "tumbleweed"}, "rovers with wheels"),
    ],
)
def test_a_yard_that_cannot_be_is_refused(simulate, keys, words):
    with pytest.raises(InputError, match=words):
        simulate(**keys)


def test_the_arm_names_what_there_is_to_pick(simulate, yard):
    with pytest.raises(InputError, match="post"):
        yard().rover.pick("pots")
    with pytest.raises(InputError, match=r"\[fetch\]"):
        simulate().rover.pick("post")
