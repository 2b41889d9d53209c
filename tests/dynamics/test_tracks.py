"""Whole rovers on the soft contact: their ruts, and turning on the spot."""

import numpy as np
import pytest

from grouser import Simulation, load_scenario


def drive(seconds, speed=0.0, turn_rate=0.0, **tables):
    simulation = Simulation(load_scenario({"terrain": {"source": "flat"}, "drive": {"mode": "external"}} | tables))
    simulation.rover.drive(speed, turn_rate)
    simulation.rover.sleep(seconds)
    return simulation


def test_wheels_leave_ruts_in_the_one_ground_and_those_behind_run_lower():
    simulation = drive(15, 0.2, rover={"model": "yutu"})
    front, middle, rear = [wheel.sinkage for wheel in simulation.truth.wheels.values()][:3]
    assert front < middle < rear
    between, in_rut, ahead = simulation.ground_height([1.5, 1.5, 5], [0, 0.5, 0.5])
    assert between == ahead == 0
    assert 0.6 * rear < -in_rut < rear  # some of the sinkage springs back


def test_ruts_save_energy_and_can_be_switched_off():
    rutted, fresh = (drive(15, 0.2, terrain={"source": "flat", "ruts": ruts}) for ruts in (True, False))
    assert fresh.ground_height(1.5, 0.5) == 0
    assert rutted.truth.power < 0.95 * fresh.truth.power


@pytest.mark.parametrize(
    ("mass", "radius", "planet", "steering"),
    [(1.5, 0.04, "earth", "skid"), (50, 0.12, "moon", "skid"), (1.5, 0.04, "moon", "all"), (900, 0.25, "mars", "all")],
)
def test_point_turns_go_on_and_only_skid_steering_digs_a_trench(mass, radius, planet, steering):
    """Skid steering a square rover loses at least half of the turn, by geometry alone. It ploughs a ring."""
    wheels = {"radius": radius, "width": 1.2 * radius, "grouser_height": 0.06 * radius, "grouser_count": 20}
    rover = {"layout": "two-rockers", "steering": steering, "mass": mass, "wheels": wheels}
    rover |= {"wheelbase": 6 * radius, "track": 6 * radius}
    simulation, rates = drive(30, turn_rate=0.3, rover=rover, world={"planet": planet}), []
    for _ in range(30):
        simulation.rover.sleep(0.5)
        rates.append(simulation.truth.angular_velocity[2] / 0.3)
    least, most, deepest = (0.2, 0.55, 1.0) if steering == "skid" else (0.8, 1.05, 0.2)
    assert least < np.mean(rates) < most
    assert max(wheel.sinkage for wheel in simulation.truth.wheels.values()) < deepest * radius
    assert np.hypot(*simulation.truth.position[:2]) < 2 * radius
