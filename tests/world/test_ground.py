import numpy as np
import pytest

from grouser.support.errors import InputError
from grouser.world.terrain.obstacles import obstacle_points


def test_generator_1_keeps_the_world_of_a_saved_seed(ground_of):
    """If this fails, users' saved runs would change: leave generator 1 as it is, and add a generator 2."""
    ground = ground_of(seed=2024, generator=1, hills=True)
    craters, rocks = ground.craters_in((-40, -40, 40, 40)), ground.obstacles_in((-10, -10, 10, 10))
    assert (len(craters), len(rocks)) == (894, 313)
    heights = ground.height([0, 12.3, -70_000], [0, -4.5, 123_456])
    pinned = [
        (heights, [4.486213011, 4.288761716, -3.17688463]),
        (ground.height(craters["x"] + 0.4 * craters["diameter"], craters["y"]).mean(), 4.788305484),
        (craters[0].tolist(), [-30.100021362, 4.72996521, 18.477829313, 1.798972133]),
        (obstacle_points(ground.obstacles, rocks).mean(axis=(0, 1)), [0.489655012, 0.327154352, 4.559093813]),
        (obstacle_points(ground.obstacles, rocks)[0, 5], [6.166287416, -10.01395516, 4.131646056]),
    ]
    for found, expected in pinned:
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)  # the figures' own rounding


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"source": "generatd"}, "did you mean 'generated'"),
        ({"generator": 2}, "generator: must be less than or equal to 1"),
        ({"slope_deg": 5}, 'for source = "flat" only'),
        ({"cell_size": 2}, "for an elevation file only"),
        ({"size": -3}, "size.*greater than 0"),
        ({"roughness": float("nan")}, "roughness: must be"),
        ({"craters": {"min_diameter": 40}}, "under max_diameter"),
        ({"source": __file__, "center": [0, 0], "center_deg": [0, 0]}, "only one of"),
    ],
)
def test_bad_settings_name_the_cause(keys, cause, ground_of):
    with pytest.raises(InputError, match=cause):
        ground_of(**keys)


def test_the_planet_is_the_scenario_s_then_the_file_s_then_the_moon(raster, hill, ground_of):
    mars, bare = raster(hill, crs="IAU_2015:49910"), raster(hill, "bare.tif")
    grounds = ground_of(mars, "earth"), ground_of(mars), ground_of(bare)
    assert [ground.planet.gravity for ground in grounds] == [9.81, 3.71, 1.62]
    assert "Moon is assumed" in grounds[2].notes[-1]


@pytest.mark.parametrize(("heading_deg", "is_noted"), [(30, True), (0, False)])
def test_a_turned_crater_is_noted_as_round(ground_of, heading_deg, is_noted):
    ground = ground_of(
        "flat", place=[{"kind": "crater", "position": [5, 0], "diameter": 2, "heading_deg": heading_deg}]
    )
    assert any("terrain.place[0].heading_deg is not used" in note for note in ground.notes) == is_noted
