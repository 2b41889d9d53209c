import numpy as np
import pytest

from grouser.render.height_grid import grid_heights
from grouser.render.scenery import Scenery
from grouser.world.ground import Ground
from grouser.world.settings import WorldSettings
from grouser.world.terrain.settings import TerrainSettings

ROUGH = {
    "source": "generated",
    "hills": {"height": 8, "wavelength": 300},
    "craters": {"density": 0.079, "max_diameter": 60},
    "rocks": {"coverage": 0.05},
    "place": [{"kind": "crater", "position": [1, 2], "diameter": 7}],
}


def rough_ground(seed):
    return Ground(WorldSettings(), TerrainSettings.model_validate(ROUGH), seed)


@pytest.mark.parametrize("seed", range(4))
def test_a_grid_has_the_very_heights_of_its_points(seed):
    ground, random, out = rough_ground(seed), np.random.default_rng(seed), np.zeros((2, 40, 40))
    for spacing in (1 / 32, 1 / 4, 2.0, 64.0):
        x, y = (spacing * (random.uniform(-40, 0) + np.arange(count)) for count in random.integers(1, 41, 2))
        grid_heights(ground.surface, x, y, 2 * spacing, out)
        assert np.array_equal(out[0, : len(y), : len(x)], ground.undisturbed_height(x, y[:, None], 2 * spacing))


def test_each_rock_in_range_is_listed_once_whatever_was_listed_before():
    ground, eye = rough_ground(0), np.array([23.0, -11.0, 1.0])
    travelled = Scenery(ground, (), ())
    travelled.around(np.zeros(3))
    for index, (one, fresh) in enumerate(zip(travelled.around(eye), Scenery(ground, (), ()).around(eye), strict=True)):
        assert np.array_equal(one.solids, fresh.solids)
        reach = one.solids["range"].max(initial=0)
        expected = ground.rocks_in((*eye[:2] - reach, *eye[:2] + reach), index)["position"]
        near = [places[np.hypot(*(places - eye).T[:2]) < reach] for places in (one.solids["position"], expected)]
        assert sorted(near[0].tolist()) == sorted(near[1].tolist())
