"""The contract of a renderer: each test here that takes a picture runs on both."""

import functools
import math

import numpy as np
import pytest

from grouser.render.cpu import CpuRenderer
from grouser.render.gpu.renderer import GpuRenderer
from grouser.render.view import Pinhole, look_at
from grouser.support.settings import validate
from grouser.world.ground import Ground
from grouser.world.settings import WorldSettings
from grouser.world.sun import FixedSun
from grouser.world.terrain.settings import TerrainSettings


class Studio:
    """A ground under a Sun, with no rover."""

    def __init__(self, renderer_type, sun=(135, 20), planet="moon", seed=1, **terrain):
        self.ground = Ground(WorldSettings(planet=planet), validate(TerrainSettings, terrain, "test"), seed)
        self.renderer = renderer_type(self.ground)
        self.light(*sun)

    def light(self, azimuth_deg, elevation_deg):
        self.sun = FixedSun(math.radians(azimuth_deg), math.radians(elevation_deg)).direction(0)
        self.renderer.set_scene(self.sun)

    def shoot(self, eye, target, size=(400, 300), fov_deg=60):
        """Radiance, depth and labels. The heights of `eye` and `target` are above the ground under the eye."""
        lift = (0, 0, float(self.ground.height(*eye[:2])))
        self.pinhole = Pinhole.from_fov(*size, math.radians(fov_deg))
        self.X_WC = look_at(np.add(eye, lift), np.add(target, lift))
        rendering = self.renderer.render(self.pinhole, self.X_WC, depth=True, with_truth=True)
        return rendering.radiance[0, :, : size[0]].copy(), rendering.depth, rendering.truth.labels

    def rays(self):
        """[row, column, xyz]: the last shot's rays at depth 1."""
        columns, rows = np.meshgrid(np.arange(self.pinhole.width), np.arange(self.pinhole.height))
        return np.dstack([columns, rows, np.ones(rows.shape)]) @ (self.X_WC[:3, :3] @ np.linalg.inv(self.pinhole.K)).T

    def points(self, depth):
        return self.X_WC[:3, 3] + self.rays() * np.minimum(depth, 1e9)[..., None]


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def backend(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture(scope="session")
def studio(backend):
    return functools.partial(Studio, {"cpu": CpuRenderer, "gpu": GpuRenderer}[backend])


@pytest.fixture(scope="session")
def simulate(simulate, backend):
    return functools.partial(simulate, render__backend=backend)
