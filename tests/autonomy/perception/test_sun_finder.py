import math

import numpy as np
import pytest

import grouser
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.sun_finder import find_sun


def sighting(planet, elevation):
    """A picture with the Sun 7° off its middle, the lens, and the Sun's true direction in the camera's frame."""
    keys = {"world.planet": planet, "world.sun": {"azimuth_deg": 70, "elevation_deg": elevation}}
    sim = grouser.Simulation(grouser.load_scenario(None, keys | {"drive.mode": "external"}))
    rover, rig = sim.rover, CameraRig(sim.rover, 0.4)
    rig.aim("left", math.radians(27), -math.radians(elevation))
    rover.sleep(2.5)
    camera = rover.cameras["left"]
    X_WC = sim.truth.pose @ rig.camera_pose("left", rover.joints.read().position)
    return camera.read().image, camera.calibration, rover.sun @ X_WC[:3, :3]


@pytest.mark.parametrize(("planet", "elevation"), [("moon", 5), ("moon", 55), ("mars", 30)])
def test_the_sun_is_found_to_a_milliradian_from_a_guess_that_is_two_degrees_off(planet, elevation):
    image, lens, true = sighting(planet, elevation)
    guess = np.add(true, (0.035, 0, 0))
    assert np.linalg.norm(find_sun(image, lens, guess / np.linalg.norm(guess)) - true) < 1e-3


def test_a_spot_that_is_elsewhere_or_not_round_is_not_the_sun():
    image, lens, true = sighting("moon", 30)
    assert find_sun(image, lens, true * (-1, 1, 1)) is None
    half_hidden, column = image.copy(), round((lens.K @ true)[0] / true[2])
    half_hidden[:, column:] = 0
    assert find_sun(half_hidden, lens, true) is None
    assert find_sun(np.full_like(image, 255), lens, true) is None
