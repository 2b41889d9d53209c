import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from grouser.rovers.kinematics import Kinematics, moved
from grouser.rovers.load import load_rover
from grouser.rovers.settings import RoverSettings
from grouser.rovers.steering import Steering

ROVERS = {name: load_rover(RoverSettings(model=name)) for name in ("rocker-bogie", "yutu", "lru")}


@pytest.mark.parametrize("name", ROVERS)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32 - 1))
def test_body_jacobian_agrees_with_finite_differences(name, seed):
    """Move the joints a little, and fit the rigid motion that keeps the rims' touching points most nearly still.

    The step of 1e-6 leaves an error of that order in the rate.
    """
    rover, random, step = ROVERS[name], np.random.default_rng(seed), 1e-6
    kinematics = Kinematics(rover)
    angles, rates = random.uniform(-0.4, 0.4, len(kinematics.joints)), random.normal(size=len(kinematics.joints))
    normals = random.normal((0, 0, 1), 0.2, (len(rover.wheels), 3))
    positions = dict(zip(kinematics.joints, angles, strict=True))
    before = kinematics.motions(positions)
    after = kinematics.motions(dict(zip(kinematics.joints, angles + step * rates, strict=True)))
    touching = kinematics.contacts(before, normals)
    motions = [after[wheel.link] @ np.linalg.inv(before[wheel.link]) for wheel in rover.wheels]
    carried = np.array([moved(X, point) for X, point in zip(motions, touching, strict=True)])

    def slip(twist):
        return ((Rotation.from_rotvec(step * twist[3:]).apply(carried) - touching) / step + twist[:3]).ravel()

    fitted = least_squares(slip, np.ones(6), diff_step=1e-2).x
    assert kinematics.body_jacobian(positions, normals) @ rates == pytest.approx(fitted, abs=1e-4)


@pytest.mark.parametrize(("speed", "turn_rate", "crab"), [(0.2, 0.0, 0.0), (0.2, 0.1, 0.0), (0, 0.3, 0), (0.2, 0, 0.7)])
def test_jacobian_undoes_the_steering_rule(speed, turn_rate, crab):
    """Where all wheels steer, none need slip, so the twist is exactly the one commanded."""
    kinematics = Kinematics(ROVERS["lru"])
    positions, speeds = Steering(ROVERS["lru"]).solve(speed, turn_rate, crab)
    twist = kinematics.body_jacobian(positions) @ [speeds.get(name, 0.0) for name in kinematics.joints]
    assert twist == pytest.approx([speed * np.cos(crab), speed * np.sin(crab), 0, 0, 0, turn_rate], abs=1e-9)
