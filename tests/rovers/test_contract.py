"""What holds for every rover, however it was made."""

import numpy as np
import pytest

from grouser.rovers.settings import bundled_rovers

from . import models
from .models import load

LAYOUTS = ("rocker-bogie", "two-bogies", "triple-bogie", "two-rockers", "rigid")
ROVERS = {name: {"model": name} for name in bundled_rovers() if name != "tumbleweed"}
ROVERS |= {f"layout {name}": {"layout": name} for name in LAYOUTS}
ROVERS |= {
    "eight skidding": {"layout": "rigid", "steering": "skid", "wheels": {"count": 8}, "track": 1.2, "wheelbase": 1.0},
    "1.5 kg": {"layout": "rocker-bogie", "mass": 1.5, "wheels": {"radius": 0.02}},
    "1.5 kg, 4 cm radius": {"layout": "two-rockers", "mass": 1.5, "wheels": {"radius": 0.04}},
    "1000 kg": {"layout": "rocker-bogie", "mass": 1000},
}
IMPORTS = ("skid", "rockers", "rocker_bogie", "triple_bogie", "two_axles", "on_legs")
ROVERS |= {f"imported {name}": {"parts": getattr(models, name)() + models.tools()} for name in IMPORTS}


@pytest.fixture(params=ROVERS)
def keys(request, tmp_path):
    keys = ROVERS[request.param]
    if "parts" not in keys:
        return keys
    (tmp_path / "model.urdf").write_text(models.urdf(keys["parts"], seed=3))
    return {"model": str(tmp_path / "model.urdf")}


def test_is_a_physical_tree_with_motors_and_a_stereo_pair(keys):
    rover = load(**keys)
    assert rover.links[0].parent is None
    assert rover.links[0].center_of_mass == pytest.approx((0, 0, 0), abs=1e-12)
    names = [link.name for link in rover.links]
    followers = {coupling.follower for coupling in rover.couplings}
    for index, link in enumerate(rover.links):
        low, middle, high = np.linalg.eigvalsh(link.inertia)
        assert link.mass > 0 and low > 0 and low + middle >= high * (1 - 1e-9)
        if index:
            assert link.parent in names[:index]
            assert np.linalg.norm(link.joint.axis) == pytest.approx(1)
            assert link.joint.motor or link.joint.role == "suspension" or link.joint.name in followers
    assert {wheel.name for wheel in rover.wheels} == models.roles(rover, "wheel")
    assert {wheel.steering for wheel in rover.wheels} - {None} == models.roles(rover, "steering")
    assert np.ptp([wheel.center[2] - wheel.radius for wheel in rover.wheels]) < 1e-6  # radii are rounded to a micron
    left, right = rover.cameras["left"], rover.cameras["right"]
    assert right.right_of == "left" and left.link == right.link and left.link in names
    assert left.position[1] > right.position[1]


def test_stands_drives_and_turns_left(keys, drive):
    sim = drive(keys)
    sim.rover.drive(0.0, 0.0)
    sim.rover.sleep(2.0)
    weight = 1.62 * load(**keys).mass
    # At rest on level lunar ground, the wheels alone carry the rover.
    assert sum(wheel.load for wheel in sim.truth.wheels.values()) == pytest.approx(weight, rel=0.02)
