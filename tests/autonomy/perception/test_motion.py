import numpy as np
import pytest

import grouser
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.motion import find_clusters, sampled, velocities


@pytest.mark.parametrize(("heading_deg", "speed"), [(90, 0.1), (180, 0.5), (-30, 0.3)])
def test_a_rover_has_its_velocity_and_a_rock_has_none_while_the_camera_drives(heading_deg, speed):
    """In 0.4 s even the slowest moves by several pixels, and the search resolves a fraction of one."""
    other = {"model": "lru", "position": [5.5, -0.9], "heading_deg": heading_deg}
    terrain = {"source": "flat", "place": [{"kind": "rock", "position": [5, 1.1], "diameter": 1.0}]}
    rovers = {name: keys | {"drive": {"mode": "external"}} for name, keys in (("own", {}), ("other", other))}
    sim = grouser.Simulation(grouser.load_scenario({"terrain": terrain, "rovers": rovers}))
    cameras = CameraRig(sim.rover, sim.truth.position[2])
    sim.rover.drive(0.2)
    sim.rovers["other"].drive(speed)
    sim.rover.sleep(1.6)
    view = cameras.match(cameras.survey, cameras.read_pair(cameras.survey), sim.truth.joints)
    X_WC, start = sim.truth.pose @ view.X_BC, sim.entities["other"].position
    sim.rover.sleep(0.4)
    later = cameras.survey.rectify(0, sim.rover.cameras["left"].read().image)
    rover, rock = sorted(find_clusters(view, X_WC), key=lambda one: one.disc[1])
    moving, still = velocities(view, X_WC, [rover, rock], later, sim.truth.pose @ view.X_BC, 0.4)
    assert rover.disc[:2] == pytest.approx(start[:2], abs=0.3)  # only its near side is seen
    assert moving == pytest.approx((sim.entities["other"].position - start)[:2] / 0.4, abs=0.04)
    assert not np.any(still)


def test_a_payload_in_view_is_masked_as_a_part_of_the_rover():
    """It is too near for the matcher's range. Unmasked, its edges give hundreds of false points above the ground."""
    rover = {"model": "lru", "cameras": {name: {"width": 646, "height": 484} for name in ("left", "right")}}
    load = {"shape": "box", "size": [0.2, 0.25, 0.25], "mass": 1, "position": [-0.22, 0]}
    scenario = {"terrain": {"source": "flat"}, "rover": rover, "drive": {"mode": "external"}, "objects": {"load": load}}
    sim = grouser.Simulation(grouser.load_scenario(scenario))
    cameras = CameraRig(sim.rover, sim.truth.position[2])
    cameras.aim("left", 3.1, 0.45)
    sim.rover.sleep(4)
    view = cameras.match(cameras.survey, cameras.read_pair(cameras.survey), sim.truth.joints)
    X_WC = sim.truth.pose @ view.X_BC
    heights = sampled(view, X_WC, 1, 5.0)[1][:, 2]
    assert len(heights) > 10_000 and np.abs(heights).max() < 0.12
    u, v, w = view.K @ np.linalg.inv(X_WC)[:3] @ (*np.add(sim.entities["load"].position, (0, 0, 0.1)), 1)
    assert view.own[round(v / w), round(u / w)]
