import numpy as np
import pytest

from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.matching import locate
from grouser.autonomy.localisation.patches import patch_of
from grouser.autonomy.localisation.poses import turn_of
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.rovers.solids import rigid


def look(simulation):
    """The hazard pair's patch, and the true X_WB."""
    rover, X_WB = simulation.rover, simulation.truth.pose
    cameras = CameraRig(rover, Limits.of(rover.description, rover.gravity).height)
    view = cameras.match(cameras.hazard, cameras.read_pair(cameras.hazard), simulation.truth.joints)
    return patch_of(view, rigid(X_WB[:3, :3], np.zeros(3)) @ view.X_BC, X_WB[:3, :3], 0.02), X_WB


def move(simulation, speed, turn_rate, seconds):
    simulation.rover.drive(speed, turn_rate)
    simulation.rover.sleep(seconds)
    return look(simulation)


@pytest.mark.parametrize(
    ("azimuth_deg", "speed", "turn_rate"),
    [(270, 0.25, 0.0), (90, 0.25, 0.0), (250, 0.0, 0.25)],
    ids=["over its own long shadow", "into the Sun", "on the spot"],
)
def test_motion_is_found_from_a_guess_of_standing_still(simulate, azimuth_deg, speed, turn_rate):
    """A guess of no travel is where the rover's own shadow would hold the match. A texel is 2 cm.

    Ground that is metres away hardly tells a side step from a turn. The covariance has to say so: the filter, which
    knows the turn from the gyro, takes out the part of the shift that goes with it.
    """
    simulation = simulate(world__sun={"azimuth_deg": azimuth_deg, "elevation_deg": 12}, terrain__roughness=0.01)
    (a, X_WA), (b, X_WB) = move(simulation, 0, 0, 0.2), move(simulation, speed, turn_rate, 3.0)
    X_AB = np.linalg.inv(X_WA) @ X_WB
    found = locate(a, b, rigid(X_AB[:3, :3], np.zeros(3)), 1.0, 1.0)
    shift, turn = found.X_AB[:3, 3] - X_AB[:3, 3], turn_of(found.X_AB[:3, :3] @ X_AB[:3, :3].T)
    given_the_turn = shift - found.covariance[:3, 3:] @ np.linalg.solve(found.covariance[3:, 3:], turn)
    assert abs(given_the_turn).max() < 0.005
    assert (abs(shift) < np.maximum(0.015, np.sqrt(np.diag(found.covariance)[:3]))).all()
    assert np.linalg.norm(turn) < 0.01


def test_other_ground_is_never_matched(simulate):
    simulation = simulate(terrain__roughness=0.01)
    first, _ = move(simulation, 0, 0, 0.2)
    move(simulation, 0.5, 0, 10)
    for _ in range(4):
        assert locate(first, move(simulation, 0.5, 0, 2)[0], np.eye(4), 0.0, 2.0) is None
