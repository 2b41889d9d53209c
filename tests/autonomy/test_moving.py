"""The pilot among things that move, by its cameras alone."""

import math

import numpy as np
import pytest

import grouser
from grouser.autonomy.moving import ObstacleTracker
from grouser.interface.guidance import BLOCKED, FREE

BINNED = {"lru": {name: {"width": 646, "height": 482} for name in ("left", "right", "color")}, "rocker-bogie": {}}
AHEAD, BEHIND = np.array([(0.0, 0), (3.5, 0)]), np.array([(0.0, 0), (-4, 0)])


def scene(model, goal, other=None, **objects):
    pilot = {"model": model, "cameras": BINNED[model], "drive": {"mode": "autonomous", "goal": goal}}
    rovers = {"pilot": pilot} | ({"other": other | {"drive": {"mode": "external"}}} if other else {})
    terrain = {"source": "flat", "roughness": 0.01}
    return grouser.Simulation(grouser.load_scenario({"terrain": terrain, "rovers": rovers, "objects": objects}))


def drive(sim, until=lambda: False, longest=150):
    """Each status of the first pilot with its rover's true position, until it arrives or stops."""
    log = []
    while not (log and log[-1][0].activity in ("arrived", "stopped")) and not until():
        assert sim.time < longest, sim.ground_station.status
        sim.rover.sleep(0.2)
        log.append((sim.ground_station.status, sim.truth.position))
    return log


def collisions(sim):
    return sum(rover.engine.totals.collisions for rover in sim.scene.rovers.values())


def hazards_round(sim, x, y):
    hazards = sim.ground_station.plan.hazards
    column, row = (np.subtract((x, y), hazards.origin) / hazards.cell).astype(int)
    return set(hazards.cells[row - 2 : row + 3, column - 2 : column + 3].ravel())


def tracking(place, velocity):
    tracker = ObstacleTracker()
    for time in (-1.0, 0.0):
        disc = np.array([*np.add(place, np.multiply(time, velocity)), 0.6])
        tracker.update([(disc, np.array(velocity, float))], time, lambda _: True)
    return tracker


@pytest.mark.parametrize(
    ("place", "velocity", "choice"),
    [
        ((3, 5), (0, -0.3), "wait"),
        ((3, 5), (0, 0.3), "go"),
        ((3, 0), (0.05, 0), "wait"),
        ((3, 0), (0.4, 0), "go"),
        ((0.8, -5), (0, 0.5), "back"),
        ((9, 3), (0, -0.3), "go"),
    ],
    ids=["crossing", "has crossed", "slow ahead", "fast ahead", "heading for it", "crossing far ahead"],
)
def test_it_gives_way_only_to_what_would_come_near(place, velocity, choice):
    assert tracking(place, velocity).choose(0.0, AHEAD, 2.0, BEHIND, 0.25, 0.7, False)[0] == choice


def test_a_track_is_kept_through_a_short_stop_and_dropped_after_a_long_one():
    tracker = tracking((3, 0), (0.2, 0))
    tracker.update([(np.array([3.0, 0, 0.6]), np.zeros(2)), (np.array([3.0, 4, 0.5]), np.zeros(2))], 5, lambda _: True)
    tracker.forget(10.0, np.zeros(2))
    (stopped,) = tracker.obstacles
    assert stopped.place(20.0).tolist() == [3, 0]
    tracker.forget(22.0, np.zeros(2))
    assert not tracker.obstacles


@pytest.mark.parametrize(
    ("model", "other", "speed", "side", "meeting"),
    [("rocker-bogie", "lru", 0.5, -1, 33), ("lru", "rocker-bogie", 0.15, 1, 30)],
)
def test_it_lets_a_rover_cross_and_then_goes_straight_on(model, other, speed, side, meeting):
    """The other rover is timed to be where the pilot would be, had it not stopped."""
    sim = scene(model, [6, 0], {"model": other, "position": [4, side * speed * meeting], "heading_deg": -90 * side})
    sim.rovers["other"].drive(speed)
    log = drive(sim)
    assert log[-1][0].activity == "arrived" and collisions(sim) == 0
    assert any(status.reason == "waiting for a moving obstacle" for status, _ in log)
    assert next(place[0] for status, place in log if status.time > meeting) < 2.8
    assert max(abs(place[1]) for _, place in log) < 0.6  # no trail of the other is left in the map to go round


def test_it_waits_behind_a_slow_rover_and_goes_round_once_that_stays():
    """The other fills much of the view, and has moved by over a metre: the estimate must not have followed it."""
    sim = scene("lru", [7.5, 0], {"model": "rocker-bogie", "position": [2.2, 0]})
    sim.rovers["other"].drive(0.1)
    log = drive(sim, lambda: sim.time > 10)
    saved = sim.save_state()
    assert log[-1][0].reason == "waiting for a moving obstacle" and sim.truth.position[0] < 0.1
    expected = drive(sim, lambda: sim.time > 13)[-1][0]
    sim.restore_state(saved)
    assert drive(sim, lambda: sim.time > 13)[-1][0] == expected
    sim.rovers["other"].stop()
    log += drive(sim)
    assert log[-1][0].activity == "arrived" and collisions(sim) == 0
    assert max(abs(place[1]) for _, place in log) > 1.2
    # A status is a cycle old, in which the rover drives 5 cm.
    assert max(math.dist(status.position, place) for status, place in log) < 0.05 + 0.03


def test_a_box_that_is_taken_away_is_cleared_and_one_that_is_put_down_is_seen():
    sim = scene("rocker-bogie", [9, 0], box={"shape": "box", "size": [0.6, 0.8, 0.6], "position": [5.5, 0]})
    drive(sim, lambda: sim.ground_station.plan)
    assert BLOCKED in hazards_round(sim, 5.3, 0) and hazards_round(sim, 3.2, 0) == {FREE}
    sim.move_object("box", [3.4, 0])
    first = sim.ground_station.plan.time
    drive(sim, lambda: sim.ground_station.plan.time > first)
    assert BLOCKED in hazards_round(sim, 3.2, 0)
    assert drive(sim)[-1][0].activity == "arrived" and collisions(sim) == 0
    assert hazards_round(sim, 5.3, 0) == {FREE}
