import math
from dataclasses import replace

import numpy as np
import pytest

import grouser
from grouser.rovers.load import load_rover
from grouser.rovers.settings import RoverSettings
from grouser.rovers.settling import Settler


def settler(model="rocker-bogie", **keys):
    return Settler(load_rover(grouser.load_scenario({"rover": {"model": model, **keys}}).rover), 1.62)


def block(x0, y0, height, half=0.2):
    return lambda x, y: np.where((abs(x - x0) < half) & (abs(y - y0) < half), height, 0.0)


@pytest.mark.parametrize("model", ["rocker-bogie", "lru"])
@pytest.mark.parametrize("heading", [0.0, 1.0, 2.5])
def test_on_a_plane_the_rover_takes_its_tilt(model, heading):
    """The rims are sampled every 15 degrees, which errs by 1 mm; the LRU's springs lean by under a degree."""
    rest = settler(model).settle(lambda x, y: 3 + math.tan(0.25) * x, (1.0, 2.0, heading))
    assert rest.converged and not rest.lifted
    assert rest.tilt == pytest.approx(0.25, abs=0.015)
    assert max(map(abs, rest.angles.values())) < 0.015


def test_clearance_is_the_belly_less_the_rock_beneath_it():
    assert settler().settle(block(0, 0, 0.12), (0, 0, 0)).clearance == pytest.approx(0.3 - 0.12, abs=1e-3)


def test_angles_match_the_physics_with_one_wheel_on_a_block():
    """The dynamics settle the same rover by another method. 0.01 rad is 6 mm at a wheel, the scale of contact give."""
    box = {"kind": "box", "position": [0.6, 0.5], "size": [0.5, 0.5, 0.15]}
    scenario = {"terrain": {"source": "flat", "place": [box]}, "rover": {"contact": "rigid"}, "drive": {"speed": 0}}
    truth = grouser.Simulation(grouser.load_scenario(scenario)).truth
    rest = settler().settle(block(0.6, 0.5, 0.15, 0.25), (*truth.position[:2], truth.heading))
    assert abs(truth.joints["left_rocker"]) > 0.05
    assert (rest.roll, rest.pitch) == pytest.approx((truth.roll, truth.pitch), abs=0.01)
    assert rest.angles == pytest.approx({name: truth.joints[name] for name in rest.angles}, abs=0.01)


def test_a_wheel_hangs_when_the_suspension_runs_out():
    rest = settler("lru").settle(block(0.42, 0.315, -0.9), (0, 0, 0))
    assert "front_left_wheel" in rest.lifted or not rest.converged


def test_it_reports_a_stall_and_a_guess_saves_iterations():
    ground, solver = block(0.0, 0.5, 0.25), settler()
    stalled = solver.settle(ground, (0, 0, 0), iterations=2)
    assert not stalled.converged and stalled.iterations == 2 and stalled.residual > 1e-3
    cold = solver.settle(ground, (0, 0, 0))
    warm = solver.settle(ground, (0, 0, 0), cold.guess, iterations=2)
    assert cold.converged and warm.converged and warm.iterations < cold.iterations


def test_an_unknown_angle_names_the_nearest():
    with pytest.raises(grouser.InputError, match="did you mean 'left_bogie'"):
        Settler(load_rover(RoverSettings()), 1.62).settle(block(0, 0, 0), (0, 0, 0), {"left_bogey": 0.1})


def test_a_result_is_a_guess_even_with_a_held_joint_that_follows_another():
    """The joint that mimics a finger in a team's model has no start of its own."""
    rover = load_rover(RoverSettings(model="lru-arm"))
    links = [
        replace(one, joint=replace(one.joint, start=0.0)) if one.name == "gripper_right" else one for one in rover.links
    ]
    own = Settler(replace(rover, links=tuple(links)), 1.62)
    rest = own.settle(lambda x, y: 0 * x, (0, 0, 0))
    assert own.settle(lambda x, y: 0 * x, (0.1, 0, 0), rest.guess).converged
