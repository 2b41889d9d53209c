"""What the pilot makes of rendered pictures, against what was placed in the world."""

import math

import numpy as np
import pytest

import grouser
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.planning.costs import crater_slope


def first_plan(placed, sun, **keys):
    scenario = {"terrain": {"source": "flat", "roughness": 0.01, "place": placed}, "world": {"sun": sun}}
    sim = grouser.Simulation(
        grouser.load_scenario(scenario, {"drive.mode": "autonomous", "drive.goal": [30, 0]} | keys)
    )
    while not sim.desk.plan:
        sim.rover.sleep(1)
    return sim.desk.plan


@pytest.mark.parametrize(("azimuth", "elevation"), [(90, 12), (180, 30), (270, 55)])
def test_craters_and_rocks_are_found_and_measured_under_any_sun(limits, azimuth, elevation):
    """A rock's top is rounded, and the map's cells are 5 cm."""
    craters = {(8, 3): 2.0, (13, -3): 3.5}
    placed = [{"kind": "crater", "position": place, "diameter": size} for place, size in craters.items()]
    placed += [{"kind": "rock", "position": [4, -1], "diameter": 0.6, "height": 0.3}]
    plan = first_plan(placed, {"azimuth_deg": azimuth, "elevation_deg": elevation})
    for place, size in craters.items():
        found = min(plan.craters, key=lambda crater: math.dist(crater.position, place))
        assert math.dist(found.position, place) < size / 3 and found.diameter == pytest.approx(size, rel=0.3)
    # Stereo's noise passes for small craters on bare ground, but none may be steep enough to turn the rover aside.
    false = [one for one in plan.craters if all(math.dist(one.position, place) > 2 for place in craters)]
    assert all(crater_slope(one.depth, one.diameter, limits) < limits.sure_slope for one in false)
    (rock,) = [rock for rock in plan.rocks if math.hypot(*rock.position) < 5]
    assert math.dist(rock.position, (4, -1)) < 0.25 and rock.height == pytest.approx(0.3, abs=0.06)


def test_a_distorted_pair_that_is_not_parallel_still_measures_the_ground(simulate):
    lens = {f"rover__cameras__{name}__distortion": [-0.15, 0.03] for name in ("left", "right")}
    sim = simulate(rover__cameras__right__yaw_deg=2, **lens)
    cameras = CameraRig(sim.rover, sim.truth.position[2])
    view = cameras.match(cameras.survey, cameras.read_pair(cameras.survey), sim.truth.joints)
    X_WC = sim.truth.pose @ view.X_BC
    heights = view.points(X_WC[:3, :3], 5.0)[2] + X_WC[2, 3]
    assert len(heights) > 50_000 and np.percentile(np.abs(heights), 99) < 0.025  # half a pixel of disparity at 5 m
