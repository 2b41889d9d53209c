import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.sensors.timing import Schedule


@given(rate=st.floats(0.1, 2000), delay=st.floats(0, 10), sequence=st.integers(0, 10**5))
def test_a_sample_is_the_newest_from_the_moment_that_it_is_ready(rate, delay, sequence):
    schedule = Schedule(rate, delay)
    assert schedule.newest(schedule.ready(sequence)) == sequence
    assert schedule.newest(schedule.ready(sequence) - 1e-6) == sequence - 1


def test_a_read_waits_only_if_there_is_nothing_new(simulate):
    rover = simulate(sensors__imu={"rate": 20, "delay": 0.12}).rover
    first = rover.imu.read()
    assert (first.sequence, first.time, rover.time) == (0, 0, pytest.approx(0.12))
    rover.sleep(1)
    newest = rover.imu.read()
    assert (newest.sequence, newest.time, rover.time) == (20, 1, pytest.approx(1.12))
    assert (rover.imu.read().sequence, rover.time) == (21, pytest.approx(1.17))


def test_a_sample_is_the_same_whenever_it_is_read(simulate):
    eager, late = (simulate(drive__mode="constant", sensors__encoders={"rate": 30}).rover for _ in range(2))
    one_by_one = [eager.joints.read() for _ in range(46)]
    late.sleep(1.5)
    assert [reading.position for reading in late.joints.read_all()] == [reading.position for reading in one_by_one]


def test_encoders_read_every_joint_to_their_accuracy(simulate):
    sim = simulate(rover__model="lru", terrain__source="generated")
    sim.rover.drive(0.3, 0.2)
    sim.rover.motors["front_bogie"].set_position(0.1)
    sim.rover.sleep(3)
    errors = np.array([read - sim.truth.joints[name] for name, read in sim.rover.joints.read().position.items()])
    assert len(errors) == 12
    assert 1e-5 < abs(errors).max() < 1e-3
