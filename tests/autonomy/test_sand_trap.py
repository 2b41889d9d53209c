"""The `sand-trap` scenario, whose sand lies within 2 m of (5.5, 0)."""

import math

import grouser

NEAR_THE_SAND = {"rover.position": [1.8, 0], "physics.step": 0.01}


def simulation(changes):
    return grouser.Simulation(grouser.load_scenario("sand-trap", NEAR_THE_SAND | changes))


def deepest(sim):
    return max(wheel.sinkage for wheel in sim.truth.wheels.values())


def test_driven_straight_on_the_rover_sinks_past_its_axles_and_cannot_back_out():
    sim = simulation({"drive.mode": "constant"})
    summary = sim.run(save=False)
    assert summary["outcome"] == "stuck" and deepest(sim) > 0.15
    sim.rover.drive(-0.2)
    sim.rover.sleep(30)  # it rolls to the back of its own pits
    held_at = sim.truth.position[:2]
    sim.rover.sleep(30)
    assert math.dist(sim.truth.position[:2], held_at) < 0.05  # of 6 m that the wheels rolled
    assert math.dist(held_at, (5.5, 0)) < 2 and deepest(sim) > 0.15


def test_the_pilot_backs_out_early_and_turns_aside():
    sim = simulation({})
    sinkages, reasons = [], set()
    while abs(sim.truth.position[1]) < 1.5:
        assert sim.time < 120, sim.desk.status
        sim.rover.sleep(0.4)
        sinkages.append(deepest(sim))
        reasons.add(sim.desk.status.reason)
    assert "the rover slips in soft ground" in reasons
    assert max(sinkages) < 0.75 * 0.15  # of a wheel's radius
    assert math.dist(sim.truth.position[:2], (5.5, 0)) > 2 and sinkages[-1] < 0.05


def test_a_pilot_that_starts_in_the_sand_stops_before_it_has_dug_in():
    sim = simulation({"rover.position": [5, 0]})
    summary = sim.run(save=False)
    assert summary["outcome"] == "stopped" and "slips in soft ground, and cannot back out" in summary["reason"]
    assert deepest(sim) < 0.15
