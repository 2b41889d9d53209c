import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.rovers.load import load_rover
from grouser.rovers.settings import RoverSettings
from grouser.rovers.steering import Steering
from grouser.support.errors import InputError

YUTU, LRU = (load_rover(RoverSettings(model=name)) for name in ("yutu", "lru"))


@given(speed=st.floats(-0.2, 0.2), turn_rate=st.floats(-0.2, 0.2), crab=st.floats(-3, 3))
def test_steered_wheels_roll_along_a_rigid_motion(speed, turn_rate, crab):
    steering = Steering(LRU)
    angles, spins = steering.solve(speed, turn_rate, crab)
    for wheel in LRU.wheels:
        x, y = np.subtract(wheel.center[:2], steering.turning_point)
        angle, rolling = angles.get(wheel.steering, 0.0), spins[wheel.name] * wheel.radius
        wanted = speed * math.cos(crab) - turn_rate * y, speed * math.sin(crab) + turn_rate * x
        assert (rolling * math.cos(angle), rolling * math.sin(angle)) == pytest.approx(wanted, abs=1e-9)


def test_ackermann_angles_meet_at_one_centre():
    angles, _ = Steering(YUTU).solve(0.2, 0.1)
    outer, inner = angles["front_right_steering"], angles["front_left_steering"]
    assert 1 / math.tan(outer) - 1 / math.tan(inner) == pytest.approx(1.0 / 0.6)  # track over half the wheelbase
    assert angles["rear_left_steering"] == pytest.approx(-inner)


def test_too_fast_a_command_keeps_its_path():
    slow, fast = Steering(YUTU).solve(0.1, 0.05), Steering(YUTU).solve(10, 5)
    assert fast[0] == pytest.approx(slow[0])
    assert max(fast[1].values()) == pytest.approx(4.0)
    assert np.ptp([fast[1][name] / spin for name, spin in slow[1].items()]) < 1e-9


def test_a_rover_with_fixed_wheels_cannot_crab():
    with pytest.raises(InputError, match="not all of its wheels steer"):
        Steering(YUTU).solve(0.1, 0, crab=0.3)


@pytest.mark.parametrize(
    ("keys", "command", "lowest"),
    [
        ({"rover__model": "yutu"}, {"speed": 0.2, "turn_rate": 0.1}, 0.85),
        ({"rover__model": "yutu"}, {"speed": -0.2, "turn_rate": 0.1}, 0.85),
        ({"rover__model": "yutu"}, {"turn_rate": -0.1}, 0.85),
        ({"rover__model": "lru"}, {"turn_rate": 0.1}, 0.95),
        ({"rover__model": "rocker-bogie"}, {"speed": 0.2, "turn_rate": 0.1}, 0.7),  # the bogies' wheels scrub
        ({"rover__model": "rocker-bogie"}, {"turn_rate": 0.1}, 0.6),
        ({"rover__model": "yutu"}, {"speed": 0.1, "turn_rate": 0.1, "skid": True}, 0.25),
    ],
)
def test_the_rover_turns_as_commanded_less_its_slip(simulate, keys, command, lowest):
    sim = simulate(**keys)
    sim.rover.drive(**command)
    sim.rover.sleep(3)
    before = sim.truth.heading
    sim.rover.sleep(10)
    assert lowest < (sim.truth.heading - before) / (10 * command["turn_rate"]) < 1.05
    if "speed" not in command:
        assert np.linalg.norm(sim.truth.position[:2]) < 0.5


def test_crabbing_moves_sideways_without_turning(simulate):
    sim = simulate(rover__model="lru")
    sim.rover.drive(0.2, crab=math.radians(60))
    sim.rover.sleep(10)
    assert math.atan2(*sim.truth.velocity[1::-1]) == pytest.approx(math.radians(60), abs=0.02)
    assert abs(sim.truth.heading) < 0.02
