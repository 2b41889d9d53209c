import numpy as np
import pytest

from grouser.dynamics.scene import loose_rocks
from grouser.dynamics.scene.rigid_objects import solid_properties
from grouser.world.terrain.rocks import rock_shapes

AREA = (-1, -2, 12, 2)


def cross(scene, loose, seed=1, **sizes):
    rocks = {"coverage": 0.25, "loose": loose, "max_diameter": 0.25} | sizes
    sim = scene(terrain={"source": "flat", "rocks": rocks}, seed=seed, drive={"speed": 0.3}, duration=30)
    before = {rock["key"]: rock for rock in sim.scene.ground.obstacles_in(AREA)}
    summary = sim.run(save=False)
    sim.rover.stop()
    sim.rover.sleep(5.0)
    after = sim.scene.ground.obstacles_in(AREA)
    assert sorted(after["key"]) == sorted(before)  # none is lost, and none is there twice
    return (
        sim,
        summary,
        after,
        np.array([np.linalg.norm(rock["position"] - before[rock["key"]]["position"]) for rock in after]),
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_wheels_move_light_rocks_which_then_stay_on_the_ground(scene, seed):
    sim, summary, rocks, moved = cross(scene, True, seed)
    assert summary["loosened_rocks"] >= (moved > 0.005).sum() >= 2 and moved.max() < 2
    assert (abs(rocks["position"][:, 2]) < 0.6 * rocks["diameter"]).all()
    behind = rocks["position"][:, 0] < sim.truth.position[0] - 1.5
    sim.rover.sleep(20.0)
    assert np.array_equal(sim.scene.ground.obstacles_in(AREA)["position"][behind], rocks["position"][behind])


def test_rocks_are_fixed_unless_the_scenario_says_otherwise(scene):
    _, summary, _, moved = cross(scene, False)
    assert not moved.any() and "loosened_rocks" not in summary


def test_a_boulder_holds(scene):
    """One of 0.8 m weighs 700 N on the Moon, and the whole rover 230 N."""
    _, summary, _, moved = cross(scene, True, min_diameter=0.8, max_diameter=1.5, coverage=0.4)
    assert summary["distance"] < 8 and moved.max() < 0.005


def test_the_threshold_takes_the_rock_shapes_mean_volume():
    assert np.mean([solid_properties([shape])[0] for shape in rock_shapes()]) == pytest.approx(
        loose_rocks._MEAN_VOLUME, rel=0.05
    )


def test_a_solids_mass_properties_are_a_boxs():
    corners = np.array(np.meshgrid([1, 2], [0, 2], [0, 3])).reshape(3, -1).T.astype(float)
    volume, center, inertia = solid_properties([corners])
    assert (volume, *center) == pytest.approx((6, 1.5, 1, 1.5))
    assert inertia == pytest.approx(np.diag([13, 10, 5]) / 12)
