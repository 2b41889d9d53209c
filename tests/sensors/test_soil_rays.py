"""Rays against moved soil, with `Ground.height` as the truth."""

import math

import numpy as np
import pytest

from grouser.sensors.soil_rays import cast_at_soil
from grouser.world.ground import Ground
from grouser.world.settings import WorldSettings
from grouser.world.terrain.rut_view import RutView
from grouser.world.terrain.ruts import Ruts
from grouser.world.terrain.settings import TerrainSettings


@pytest.fixture
def dug(pile_soil):
    """A cone on one lattice since 1 s, and a square pit with upright walls on another since 2 s."""

    def make(source):
        ground = Ground(WorldSettings(), TerrainSettings(source=source), 1)
        ground.ruts[:] = Ruts(0.025, 1.5), Ruts(0.02, 1.5)
        ground.ruts[0].log.memory = ground.ruts[1].log.memory = 10.0
        pile_soil(ground.ruts[0], lambda x, y: np.maximum(0.3 - 0.6 * np.hypot(x + 0.5, y), 0), 1.0)
        pile_soil(ground.ruts[1], lambda x, y: -0.4 * (np.maximum(abs(x - 0.4), abs(y)) < 0.49), 2.0)
        return ground

    return make


def cast(ground, origins, directions, time=math.inf, reach=20.0):
    origins, directions = np.array(np.broadcast_arrays(np.atleast_2d(origins), directions), float)
    distances = np.full(len(origins), reach)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    cast_at_soil(ground.surface, RutView(ground.ruts, time), origins, directions, distances)
    return distances


@pytest.mark.parametrize("reach", [20.0, 10_000.0])
def test_a_level_ray_meets_a_heap_and_a_pits_wall_once_they_are_there(dug, reach):
    ground = dug("flat")
    for origin, way, distance, made in [
        ((-10, 0, 0.15), (1, 0, 0), 9.25, 1.0),
        ((-0.5, 5, 0.15), (0, -1, 0), 4.75, 1.0),
        ((0.4, 0, -0.2), (0, 1, 0), 0.49, 2.0),
    ]:
        assert cast(ground, origin, way, made + 0.5, reach)[0] == pytest.approx(distance, abs=1e-4)
        assert cast(ground, origin, way, made - 0.5, reach)[0] == (reach if origin[2] > 0 else 0)
    assert cast(ground, (-10, 0, 0.31), (1, 0, 0), reach=reach)[0] == reach


@pytest.mark.parametrize("time", [1.5, math.inf])
def test_each_ray_ends_where_it_first_meets_the_ground(dug, time):
    ground, random = dug("generated"), np.random.default_rng(0)
    places, targets = random.uniform(-3, 3, (300, 2)), random.uniform(-1, 1, (300, 2))
    places[:20] = targets[:20] = targets[:20].round(1)  # straight down, some on the edges of tiles
    origins = np.column_stack([places, ground.height(*places.T, time) + random.uniform(0.02, 1, 300)])
    ways = np.column_stack([targets, ground.height(*targets.T, time)]) - origins
    distances = cast(ground, origins, ways, time)
    steps = np.linspace(0, 1, 200)[:, None] * distances / np.linalg.norm(ways, axis=1)
    x, y, z = (origins + steps[..., None] * ways).transpose(2, 0, 1)
    clearances = z - ground.height(x, y, time)
    assert abs(clearances[-1, distances < 20]).max() < 1e-4 and (distances < 20).mean() > 0.97
    assert clearances.min() > -0.002  # a ray may graze an edge between two of its shortest steps
