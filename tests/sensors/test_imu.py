import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

PERFECT = {"accelerometer_noise": 0, "accelerometer_bias": 0, "gyro_noise": 0, "gyro_bias": 0}


@pytest.mark.parametrize(("planet", "gravity"), [("moon", 1.62), ("mars", 3.71), ("earth", 9.81)])
@pytest.mark.parametrize("slope", [0, 15])
def test_at_rest_it_reads_gravity(simulate, planet, gravity, slope):
    sim = simulate(rover__model="lru", world__planet=planet, terrain__slope_deg=slope)
    sim.rover.sleep(3)
    mean = np.mean([sim.rover.imu.read().acceleration for _ in range(50)], axis=0)
    assert mean == pytest.approx(sim.truth.pose[2, :3] * gravity, abs=0.008)  # four times the bias's spread
    assert math.degrees(math.atan2(mean[0], mean[2])) == pytest.approx(slope, abs=1)


def test_a_perfect_one_integrates_to_the_true_motion(simulate):
    sim = simulate(terrain__source="generated", sensors__imu=PERFECT)
    attitude, velocity = Rotation.from_matrix(sim.truth.pose[:3, :3]), np.zeros(3)
    sim.rover.imu.read()
    sim.rover.drive(0.3, 0.1)
    for _ in range(10):
        sim.rover.sleep(1)
        for reading in sim.rover.imu.read_all():
            half_turn = Rotation.from_rotvec(0.005 * reading.angular_velocity)
            velocity += 0.01 * ((attitude * half_turn).apply(reading.acceleration) - (0, 0, 1.62))
            attitude = attitude * half_turn * half_turn
    assert attitude.as_matrix() == pytest.approx(sim.truth.pose[:3, :3], abs=1e-9)
    assert velocity == pytest.approx(sim.truth.velocity, abs=1e-6)


def test_noise_has_the_stated_density_and_the_bias_follows_the_seed(simulate):
    means = []
    for seed in (1, 2):
        sim = simulate(seed=seed, sensors__imu={"rate": 50, "gyro_noise": 1e-3, "gyro_bias": 0.01})
        rates = np.array([sim.rover.imu.read().angular_velocity for _ in range(1000)])
        assert rates.std(axis=0) == pytest.approx(1e-3 * math.sqrt(50), rel=0.08)  # 3.5 standard errors
        means.append(rates.mean(axis=0))
    assert np.linalg.norm(means[0] - means[1]) > 0.003


@pytest.mark.parametrize("rate", [100, 70])
def test_a_sample_is_the_same_alone_and_among_others(simulate, rate):
    sim = simulate(terrain__source="generated", sensors__imu={"rate": rate})
    sim.rover.drive(0.3, 0.2)
    sim.rover.sleep(1.5)
    for reading in sim.rover.imu.read_all():
        alone = sim.rover.backend.sample("imu", reading.sequence)
        assert np.array_equal(alone.acceleration, reading.acceleration) and alone.time == reading.time
        assert np.array_equal(alone.angular_velocity, reading.angular_velocity)
