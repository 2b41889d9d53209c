"""The whole rover on the ground, against statics and conservation."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grouser.world.soil import SOIL_NAMES

CONTACTS = ["soft", "bekker", "point", "rigid"]


def weight(sim):
    return sim.rover.description.mass * sim.rover.gravity


def loads(sim):
    return np.array([wheel.load for wheel in sim.truth.wheels.values()])


def box(x, y, size, **more):
    return {"kind": "box", "position": [x, y], "size": list(size), **more}


@pytest.mark.parametrize("contact", CONTACTS)
@pytest.mark.parametrize("model", ["rocker-bogie", "yutu", "lru"])
def test_standing_wheels_share_the_weight(simulate, model, contact):
    sim = simulate(rover__model=model, rover__contact=contact)
    sim.rover.sleep(2)
    assert loads(sim).sum() == pytest.approx(weight(sim), rel=1e-3)
    assert loads(sim) == pytest.approx(loads(sim).mean(), rel=0.15)  # the mast and payload are off centre


@pytest.mark.parametrize("contact", ["soft", "bekker"])
@given(heading=st.floats(-180, 180), x=st.floats(-5000, 5000))
@settings(max_examples=6)
def test_driving_on_flat_ground_has_no_jolt_at_any_heading_or_seam(simulate, contact, heading, x):
    sim = simulate(rover__heading_deg=heading, rover__position=[x, -0.3], rover__contact=contact)
    sim.rover.drive(0.2)
    sim.rover.sleep(12)  # every wheel is now in the track of the one ahead
    totals = []
    for _ in range(1200):  # 3.6 m: several tiles, and a move of the rut window
        sim.rover.sleep(0.015)
        totals.append(sum(contact.force[2] for contact in sim.contacts))
    assert totals == pytest.approx([weight(sim)] * len(totals), rel=0.01)
    assert math.remainder(sim.truth.heading - math.radians(heading), math.tau) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("wheel", range(6))
def test_with_one_wheel_on_a_block_all_carry_load_and_the_rockers_are_opposite(simulate, wheel):
    x, y, _ = simulate().rover.description.wheels[wheel].center
    sim = simulate(terrain__place=[box(x, y, (0.25, 0.25, 0.1), name="block")])
    sim.rover.sleep(5)
    joints = sim.truth.joints
    assert loads(sim).min() > 0.5 * weight(sim) / 6
    assert abs(joints["left_rocker"]) > 0.02
    assert joints["left_rocker"] == pytest.approx(-joints["right_rocker"], abs=1e-4)
    (on_block,) = [contact for contact in sim.contacts if contact.bodies[1] == "block"]
    assert on_block.bodies[0] == sim.rover.description.wheels[wheel].link
    assert on_block.position[2] == pytest.approx(0.1, abs=0.003)
    assert np.sum([contact.force for contact in sim.contacts], axis=0) == pytest.approx([0, 0, weight(sim)], abs=1)


@pytest.mark.parametrize("contact", CONTACTS)
@pytest.mark.parametrize(("slope", "heading"), [(0, 0), (5, 180), (15, 0), (15, 90)])
def test_a_parked_rover_stays(simulate, contact, slope, heading):
    sim = simulate(terrain__slope_deg=slope, rover__heading_deg=heading, rover__contact=contact)
    settled = sim.truth.position
    sim.rover.sleep(600 if (slope, heading, contact) == (15, 0, "soft") else 60)
    assert np.linalg.norm(sim.truth.position - settled) < 1e-4


def test_parked_with_wheels_on_rocks_it_stays(simulate):
    sim = simulate(seed=2, terrain__slope_deg=5, terrain__rocks={"coverage": 0.15, "max_diameter": 0.2})
    sim.rover.drive(0.2)
    while sum("rock" in contact.bodies for contact in sim.contacts) < 3:
        sim.rover.sleep(0.2)
    sim.rover.stop()
    sim.rover.sleep(30)
    settled = sim.truth.position
    sim.rover.sleep(60)
    assert any("rock" in contact.bodies for contact in sim.contacts)
    assert np.linalg.norm(sim.truth.position - settled) < 1e-4


@pytest.mark.parametrize("contact", CONTACTS)
def test_it_does_not_hold_on_45_degrees(simulate, contact):
    sim = simulate(terrain__slope_deg=45, rover__contact=contact)
    sim.rover.sleep(20)
    assert sim.truth.position[0] < -1 or sim.outcome == "tipped"


def test_rigid_wheels_slide_as_coulomb_says(simulate):
    """Braked on a slope α, the rover gains speed at g (sin α − tan φ cos α)."""
    sim = simulate(terrain__slope_deg=30, rover__contact="rigid", world__soil={"friction_angle_deg": 20})
    sim.rover.sleep(2)
    before = np.linalg.norm(sim.truth.velocity)
    sim.rover.sleep(3)
    slope, friction = math.radians(30), math.tan(math.radians(20))
    expected = 1.62 * (math.sin(slope) - friction * math.cos(slope))
    assert (np.linalg.norm(sim.truth.velocity) - before) / 3 == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("contact", ["soft", "bekker"])
def test_slip_rises_with_slope_until_it_is_stuck(simulate, contact):
    keys = {"drive__mode": "constant", "drive__speed": 0.1, "duration": 70, "rover__contact": contact}
    runs = [simulate(terrain__slope_deg=slope, **keys).run(save=False) for slope in (0, 5, 10, 15, 33)]
    slips = [run["mean_slip"] for run in runs]
    assert slips == sorted(slips)
    assert [run["outcome"] for run in runs] == ["completed"] * 4 + ["stuck"]


@pytest.mark.parametrize("planet", ["moon", "mars", "earth"])
@pytest.mark.parametrize("soil", SOIL_NAMES)
def test_every_soil_is_stable_at_the_default_step(simulate, soil, planet):
    sim = simulate(world__soil=soil, world__planet=planet, terrain__ruts=False)
    sim.rover.drive(0.2, 0.05)
    sim.rover.sleep(8)
    totals = []
    for _ in range(20):
        sim.rover.sleep(0.005)
        totals.append(loads(sim).sum())
    sim.rover.stop()
    sim.rover.sleep(4)
    assert totals == pytest.approx([weight(sim)] * 20, rel=0.02)
    assert np.linalg.norm(sim.truth.velocity) < 1e-4
    assert sim.outcome is None


@pytest.mark.parametrize("change", [{"physics__step": 0.0025}, {"physics__rim_points": 24}])
@pytest.mark.parametrize("contact", ["soft", "bekker"])
def test_a_finer_step_or_rim_changes_little(simulate, contact, change):
    keys = {"drive__mode": "constant", "duration": 60, "terrain__slope_deg": 8, "rover__contact": contact}
    coarse, fine = (simulate(**keys, **more).run(save=False) for more in ({}, change))
    for key in ("distance", "mean_slip", "mean_sinkage", "energy"):
        assert coarse[key] == pytest.approx(fine[key], rel=0.02), key


def test_climbing_costs_more_than_the_height_that_it_gains(simulate):
    sim = simulate(terrain__slope_deg=10, drive__mode="constant", drive__speed=0.1, duration=60)
    run = sim.run(save=False)
    gained = weight(sim) * (run["final_position"][2] - run["start_position"][2])
    assert 0 < gained < run["energy"] < 10 * gained


def test_wheels_climb_a_rock(simulate):
    sim = simulate(terrain__place=[{"kind": "rock", "position": [1.3, 0.5], "diameter": 0.3, "height": 0.12}])
    sim.rover.drive(0.1)
    highest = 0
    for _ in range(60):
        sim.rover.sleep(0.5)
        highest = max(highest, sim.truth.links["front_left_wheel"][2, 3])
    assert highest > 0.15 + 0.08
    assert sim.truth.position[0] > 2.3


def test_a_wheel_that_spins_against_a_wall_does_not_chatter(simulate):
    """The wall is too smooth to lift the wheel, which would otherwise climb a little and drop, over and over."""
    sim = simulate(terrain__place=[box(1.3, 0, (0.6, 3, 0.28))], physics__rock_friction=0.4)
    sim.rover.drive(0.1)
    sim.rover.sleep(8)
    pressed = []
    for _ in range(400):
        sim.rover.sleep(0.005)
        pressed.append(sim.truth.wheels["front_left_wheel"].load)
    assert min(pressed) > 0
    assert abs(np.diff(pressed)).mean() < 0.1 * np.mean(pressed)  # losing touch on alternate steps would give over 1


def test_rigid_wheels_that_scrub_do_not_chatter(simulate):
    sim = simulate(rover__contact="rigid")
    sim.rover.drive(0.2, 0.05)  # only its front wheels steer
    sim.rover.sleep(5)
    for _ in range(100):
        sim.rover.sleep(0.005)
        assert loads(sim).sum() == pytest.approx(weight(sim), rel=0.01)
        assert max(wheel.sinkage for wheel in sim.truth.wheels.values()) < 1e-4


def test_the_belly_grounds(simulate):
    sim = simulate(terrain__place=[box(1.5, 0, (0.4, 0.3, 0.45), name="post")], drive__mode="constant", duration=90)
    run = sim.run(save=False)
    assert (run["outcome"], run["collisions"]) == ("stuck", 1)
    assert ("chassis", "post") in [contact.bodies for contact in sim.contacts]


def test_a_rover_on_a_steep_side_slope_tips(simulate):
    keys = {"world__soil": {"friction_angle_deg": 60}, "rover__contact": "rigid", "rover__heading_deg": 90}
    assert simulate(terrain__slope_deg=55, **keys).run(save=False)["outcome"] == "tipped"


@given(seed=st.integers(0, 2**32), model=st.sampled_from(["yutu", "lru"]), contact=st.sampled_from(CONTACTS))
@settings(max_examples=12)
def test_rough_ground_never_throws_the_rover(simulate, seed, model, contact):
    keys = {"terrain__source": "generated", "terrain__rocks__coverage": 0.05, "seed": seed}
    sim = simulate(rover__model=model, rover__contact=contact, **keys)
    sim.rover.drive(0.2, 0.02)
    for _ in range(150):
        sim.rover.sleep(0.2)
        x, y, z = sim.truth.position
        assert np.linalg.norm(sim.truth.velocity) < 1.0
        assert 0.1 < z - sim.ground_height(x, y) < 1.2
