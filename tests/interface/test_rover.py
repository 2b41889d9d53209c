import math

import numpy as np
import pytest

import grouser


@pytest.fixture
def rover(simulate):
    return simulate().rover


@pytest.mark.parametrize("bad", [math.nan, math.inf, "fast", None, [1, 2], 1e300, pytest.param(10**400, id="huge")])
def test_a_bad_number_is_refused_and_moves_nothing(rover, bad):
    for call in (rover.drive, rover.sleep, rover.motors["pan"].set_position, lambda value: rover.drive(0.1, value)):
        with pytest.raises(grouser.InputError, match="must be a finite number"):
            call(bad)
    rover.sleep(1)
    assert abs(rover.motors["front_left_wheel"].read().speed) < 0.01


def test_an_unknown_motor_names_the_nearest(rover):
    with pytest.raises(KeyError, match="did you mean 'pan'"):
        rover.motors["pann"]
    assert "pann" not in rover.motors
    assert rover.motors.get("pann") is None


def test_setpoints_are_held_to_the_limits(rover):
    rover.motors["tilt"].set_position(np.float32(9))
    rover.motors["front_left_wheel"].set_speed(-50)
    rover.sleep(3)
    assert rover.motors["tilt"].read().position == pytest.approx(math.radians(80), abs=0.01)
    assert rover.motors["front_left_wheel"].read().speed == pytest.approx(-4.0, abs=0.05)


def test_sleeps_add_up_without_drift(rover):
    for _ in range(300):
        rover.sleep(0.1)
    assert rover.time == pytest.approx(30, abs=1e-9)


def test_it_knows_its_start_and_the_sun(simulate):
    rover = simulate(rover__position=[3, 4], rover__heading_deg=90, world__sun={"azimuth_deg": 90}).rover
    assert rover.start_pose[:2, 3] == pytest.approx([3, 4])
    assert rover.start_pose[:3, 0] == pytest.approx([0, 1, 0], abs=0.01)
    assert rover.sun == pytest.approx([math.cos(math.radians(20)), 0, math.sin(math.radians(20))])
