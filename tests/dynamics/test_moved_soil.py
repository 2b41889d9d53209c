"""Whole rovers that move soil: conservation, the angle of repose, embedding, gravity and convergence."""

import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grouser import Simulation, load_scenario
from grouser.dynamics.assembly import ruts_for
from grouser.studies.rigs.wheel import WheelRig, run_wheel
from grouser.support.mujoco_library import mujoco

from .soil_loads import carried_soil

GENTLE = {"terrain.craters.density": 0, "terrain.roughness": 0.01}
WALL = {"terrain.place": [{"kind": "box", "position": [1.1, 0], "size": [0.5, 3, 1]}], "physics.rock_friction": 0.05}


def start(keys=()):
    keys = {"terrain.source": "flat", "rover.model": "yutu", "drive.mode": "external", "duration": 1e5} | dict(keys)
    return Simulation(load_scenario(None, keys))


def drive(simulation, seconds, *command, **options):
    simulation.rover.drive(*command, **options)
    simulation.rover.sleep(seconds)
    return simulation


def sinkage(simulation):
    return np.mean([wheel.sinkage for wheel in simulation.truth.wheels.values()])


def free_slopes(simulation, half_size):
    """The gradient in the middle of each cell near the origin, apart from those under a wheel or at its side."""
    ruts = simulation.scene.ground.ruts[0]
    nodes = ruts.cell * np.arange(-round(half_size / ruts.cell), round(half_size / ruts.cell))
    heights = simulation.ground_height(nodes, nodes[:, None])
    east, north = np.diff(heights[1:] + heights[:-1], axis=1), np.diff(heights[:, 1:] + heights[:, :-1], axis=0)
    index = np.round(nodes / ruts.cell).astype(int) % len(ruts.window.ruts)
    held = ruts.window.ruts["holder"][np.ix_(index, index)] > 0
    held = held[1:, 1:] | held[1:, :-1] | held[:-1, 1:] | held[:-1, :-1]
    return (np.hypot(east, north) / (2 * ruts.cell))[~held]


def test_soil_is_conserved_over_a_kilometre_of_turns_and_spins():
    simulation = start({"rover.steering": "skid", "terrain.source": "generated", "terrain.rocks.coverage": 0} | GENTLE)
    while simulation.scene.first.engine.totals.distance < 1000:
        drive(drive(simulation, 200, 0.55, 0.004), 10, 0, 0.4)
        simulation.rover.motors["middle_left_wheel"].set_speed(4)
        simulation.rover.sleep(5)
        assert simulation.outcome is None
    hollows, heaps, compacted = simulation.scene.ground.ruts[0].volumes()
    assert heaps > 0.1 * hollows and compacted > 0.1 * hollows
    assert heaps + compacted == pytest.approx(hollows, rel=1e-5)  # the nodes are 32-bit


@settings(max_examples=6)
@given(
    st.sampled_from(["lunar-nominal", "dry-sand", "toyoura"]),
    st.floats(0, 15),
    st.floats(-180, 180),
    st.lists(st.tuples(st.floats(-0.1, 0.1), st.floats(-0.5, 0.5)), min_size=1, max_size=2),
)
def test_soil_is_conserved_and_no_heap_is_steeper_than_its_angle_of_repose(soil, slope_deg, heading_deg, commands):
    keys = {"world.soil": soil, "terrain.slope_deg": slope_deg, "rover.heading_deg": heading_deg}
    simulation = start(keys | {"rover.steering": "skid"})
    for command in commands:
        drive(simulation, 3, *command)
    drive(simulation, 0.5, 0)
    simulation.rover.motors["front_left_wheel"].set_speed(4)
    simulation.rover.sleep(15)
    drive(simulation, 2, 0)
    hollows, heaps, compacted = simulation.scene.ground.ruts[0].volumes()
    assert heaps + compacted + carried_soil(simulation) == pytest.approx(hollows, rel=1e-5)
    assert free_slopes(simulation, 1.6).max() <= math.tan(math.radians(simulation.scenario.world.soil.repose_deg))


def test_a_spinning_wheel_digs_a_pit_that_slumps_when_it_has_left():
    simulation = drive(start(WALL), 60, 0.2)
    x, y = simulation.truth.position[0] - 0.6, 0.5  # the rear left wheel
    pit, behind, ahead = simulation.ground_height([x, x - 0.2, x + 0.3], y)
    assert -pit == pytest.approx(simulation.truth.wheels["rear_left_wheel"].sinkage, rel=0.1) and -pit > 0.08
    assert behind > 0.04 > ahead - 0.1
    drive(drive(simulation, 20, -0.2), 2, 0)
    assert simulation.ground_height(x + 1.2, y) > 0.7 * pit  # under the front wheel, which no other has crossed
    assert 0.9 < free_slopes(simulation, 1.2).max() / math.tan(math.radians(35)) <= 1


def test_wheels_dig_past_their_axles_until_the_belly_bears_and_then_the_rover_stays():
    simulation, weight, depths, first_metres = start(WALL), 140 * 1.62, [], []
    for seconds in (5, 25, 500):
        depths.append(sinkage(drive(simulation, seconds, 0.4)))
        state, here = simulation.save_state(), simulation.truth.position[0]
        first_metres.append(here - drive(simulation, 1, -0.2).truth.position[0])
        simulation.restore_state(state)
    assert depths == sorted(depths) and depths[-1] > 1.4 * 0.15
    assert first_metres == sorted(first_metres, reverse=True) and first_metres[1] < 0.5 * 0.2
    assert sum(wheel.load for wheel in simulation.truth.wheels.values()) < 0.4 * weight
    on_body = [one.force[2] for one in simulation.contacts if "wheel" not in one.bodies[0]]
    assert sum(on_body) > 0.7 * weight
    assert here - drive(simulation, 40, -0.2).truth.position[0] < 0.1
    assert any("past its axle" in note for note in simulation.notes)


def test_a_state_that_is_saved_while_soil_slumps_goes_on_exactly(tmp_path):
    simulation = drive(drive(start(WALL), 100, 0.4), 0.6, -0.4)
    while not simulation.scene.ground.ruts[0].window.activity[0]["unsettled_count"]:
        simulation.rover.sleep(0.005)
    simulation.save_state().save(tmp_path / "state.npz")
    copy = start(WALL)
    copy.restore_state(tmp_path / "state.npz")
    simulation.rover.sleep(8)
    for _ in range(16):
        copy.rover.sleep(0.5)
    x, y = np.meshgrid(np.linspace(-2, 1, 200), np.linspace(-1, 1, 100))
    assert (copy.truth.pose == simulation.truth.pose).all()
    assert (copy.ground_height(x, y) == simulation.ground_height(x, y)).all()


def test_without_ruts_a_wheel_still_sinks_with_slip_and_bekker_s_does_not():
    unmarked, textbook = (
        drive(start(WALL | keys), 30, 0.2) for keys in ({"terrain.ruts": False}, {"rover.contact": "bekker"})
    )
    assert sinkage(unmarked) > 0.05 > 0.015 > sinkage(textbook)
    assert unmarked.scene.ground.ruts[0].volumes() == textbook.scene.ground.ruts[0].volumes() == (0, 0, 0)


def climb(keys):
    """Slip and sinkage, once the rear wheels run in steady tracks."""
    simulation, samples = drive(start({"terrain.slope_deg": 10} | keys), 30, 0.1), []
    for _ in range(20):
        simulation.rover.sleep(0.3)
        samples.append([(wheel.slip, wheel.sinkage) for wheel in simulation.truth.wheels.values()])
    return np.mean(samples, axis=(0, 1))


def test_one_mass_sinks_and_slips_alike_in_any_gravity():
    sand = {"base": "dry-sand", "kc": 0, "cohesion": 0}
    earth, mars, moon = (climb({"world.soil": sand, "world.planet": planet}) for planet in ("earth", "mars", "moon"))
    assert earth[0] > 0.2
    assert mars == pytest.approx(earth, rel=0.03) and moon == pytest.approx(earth, rel=0.03)


def test_at_one_load_a_wheel_sinks_more_and_pulls_less_on_the_moon_if_its_soil_says_where_it_was_measured():
    def reading(planet, **keys):
        return run_wheel(WheelRig(planet=planet, load=160, grouser_height=0.01, **keys), 0.3)

    earth, moon = (reading(planet, soil="grc-1") for planet in ("earth", "moon"))
    assert moon.drawbar_pull < 0.9 * earth.drawbar_pull and moon.sinkage > 1.5 * earth.sinkage
    for keys in ({"soil": "lunar-nominal"}, {"soil": "grc-1", "contact": "bekker"}):
        assert reading("moon", **keys).sinkage == pytest.approx(reading("earth", **keys).sinkage, rel=1e-3)


def test_halving_the_step_or_the_cell_moves_a_climb_by_under_five_per_cent(monkeypatch):
    usual = climb({})
    assert climb({"physics.step": 0.0025}) == pytest.approx(usual, rel=0.05)
    monkeypatch.setattr("grouser.simulation.wheeled.ruts_for", functools.partial(ruts_for, fineness=2))
    assert climb({}) == pytest.approx(usual, rel=0.05)


@pytest.mark.parametrize("slip", [-0.7, 0.1, 0.5])
def test_halving_the_cell_moves_a_second_pass_by_under_five_per_cent(slip):
    usual, fine = (run_wheel(WheelRig(grouser_height=0.015, passes=2), slip, fineness) for fineness in (1, 2))
    assert (fine.drawbar_pull, fine.sinkage) == pytest.approx((usual.drawbar_pull, usual.sinkage), rel=0.05)


@settings(max_examples=5)
@given(st.floats(5, 100), st.floats(0.1, 0.4), st.sampled_from(["moon", "earth"]))
def test_a_dug_in_rover_that_coasts_gains_no_energy(seconds, speed, planet):
    simulation = drive(start(WALL | {"world.planet": planet}), seconds, 0.4)
    drive(simulation, 1, -speed)
    for name, motor in simulation.rover.motors.items():
        if name.endswith("wheel"):
            motor.set_torque(0)
    engine, energies = simulation.scene.first.engine, []
    for _ in range(200):
        data = mujoco.MjData(engine.model)
        data.qpos[:], data.qvel[:] = engine.data.qpos, engine.data.qvel
        mujoco.mj_forward(engine.model, data)
        mujoco.mj_energyPos(engine.model, data)
        mujoco.mj_energyVel(engine.model, data)
        energies.append(data.energy.sum())
        simulation.rover.sleep(0.025)
    stored = 140 * simulation.rover.gravity * 0.002  # what the soil's springs can give back
    assert (energies - np.minimum.accumulate(energies)).max() < stored
