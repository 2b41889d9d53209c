import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.autonomy.localisation.inertial import InertialFilter
from grouser.autonomy.localisation.poses import between, rotation, turn_of
from grouser.interface.messages import ImuReading
from grouser.rovers.solids import rigid

GRAVITY = 1.62
turns = st.tuples(*3 * [st.floats(-0.8, 0.8)]).map(np.array)


def cycles(seconds, acceleration, rate, noise=(0.0, 0.0)):
    """Samples at 100 Hz, twenty at a time. The noise is the accelerometer's and the gyro's, per √Hz."""
    errors = 10 * np.repeat(noise, 3) * np.random.default_rng(1).standard_normal((round(100 * seconds), 6))
    samples = [ImuReading(acceleration + e[:3], rate + e[3:], (k + 1) / 100, k + 1) for k, e in enumerate(errors)]
    return [samples[first : first + 20] for first in range(0, len(samples), 20)]


def started():
    inertial = InertialFilter.at(np.eye(4), GRAVITY)
    inertial.time, inertial.sequence = 0.0, 0
    return inertial


@given(turns, turns)
def test_half_way_between_two_poses_is_as_far_from_each(first, turn):
    X, Y = rigid(rotation(first), first), rigid(rotation(turn) @ rotation(first), turn)
    assert turn_of(between(X, Y, 0.5)[:3, :3] @ X[:3, :3].T) == pytest.approx(turn / 2, abs=1e-12)


def test_a_steady_turn_is_integrated_to_its_circle():
    """The midpoint rule errs by (ω Δt)² / 12 of the way, which is under 1e-5 m here."""
    speed, rate, inertial = 0.5, 0.25, started()
    inertial.velocity = np.array([speed, 0.0, 0.0])
    for imu in cycles(10, np.array([0, speed * rate, GRAVITY]), np.array([0, 0, rate])):
        inertial.propagate(imu, np.zeros(3))
    assert inertial.X_OB[:3, 3] == pytest.approx(speed / rate * np.array([np.sin(2.5), 1 - np.cos(2.5), 0]), abs=1e-5)


@pytest.mark.parametrize("noise", [(3e-4, 4e-5), (6e-3, 8e-4)])
def test_a_standing_rover_learns_its_imu(noise):
    """The mean of white noise over 20 s errs by its density over √20 s; 4 of those are allowed."""
    gyro, accelerometer, inertial = np.array([2e-3, -1e-3, 4e-3]), np.array([0.03, -0.02, 0.05]), started()
    for imu in cycles(20, accelerometer + np.array([0, 0, GRAVITY]), gyro, noise):
        inertial.stand(inertial.propagate(imu, None))
    assert inertial.biases[:3] == pytest.approx(gyro, abs=4 * noise[1] / 20**0.5)
    assert inertial.noise == pytest.approx(noise[::-1], rel=0.4)
    assert np.linalg.norm(inertial.X_OB[:3, 3]) < 0.01


def test_wheels_that_spin_in_place_do_not_move_the_estimate():
    inertial, imu = started(), cycles(10, np.array([0, 0, GRAVITY]), np.zeros(3), (3e-4, 4e-5))
    for samples in imu[:30]:
        inertial.stand(inertial.propagate(samples, None))
    for samples in imu[30:]:
        inertial.roll(inertial.propagate(samples, np.zeros(3)), np.array([0.25, 0, 0]), 0.25)
    assert abs(inertial.X_OB[0, 3]) < 0.03  # of the wheels' 1 m
    assert inertial.slip == pytest.approx(1 - np.exp(-2), abs=0.1)  # it is learnt over 0.15 / 0.3 = 0.5 m


def test_missing_samples_widen_the_doubt_and_repeated_ones_are_ignored():
    whole, gapped, imu = started(), started(), cycles(2, np.array([0, 0, GRAVITY]), np.zeros(3))
    for index, samples in enumerate(imu):
        whole.propagate(samples, np.zeros(3))
        if index not in (4, 5, 6):
            gapped.propagate(samples, np.zeros(3))
    assert gapped.covariance[5, 5] - whole.covariance[5, 5] == pytest.approx((0.05 * 0.6) ** 2, rel=0.01)
    assert whole.propagate(imu[-1], np.zeros(3)) is None


def test_a_long_gap_at_rest_moves_nothing():
    """As when a pilot in another process is held up. One noisy sample stretched over the 12 s would give 0.2 m."""
    inertial, imu = started(), cycles(20, np.array([0, 0, GRAVITY]), np.zeros(3), (3e-4, 4e-5))
    for samples in imu[:15] + imu[75:]:
        inertial.stand(inertial.propagate(samples, None))
    assert np.linalg.norm(inertial.X_OB[:3, 3]) < 0.005
    assert np.linalg.norm(turn_of(inertial.X_OB[:3, :3])) < 5e-4
