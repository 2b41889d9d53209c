"""Light from sunlit walls, from the Earth and from the sky, against integrals of what the renderer itself shows."""

import math

import numpy as np
import pytest

from grouser.render.labels import Label
from grouser.render.lighting import earthshine, make_light
from grouser.support.pictures import LUMINANCE
from grouser.world.planets import PLANETS

WHITE = {"kind": "box", "position": [0, 0], "size": [0.3, 0.3, 0.05], "color": [1, 1, 1]}


def on_the_card(scene):
    """A white card's radiance is its irradiance."""
    radiance, _, labels = scene.shoot((0, 0, 1), (0, 0, 0), (32, 32), 5)
    assert (labels == Label.OBJECT).all()
    return radiance.mean()


@pytest.mark.parametrize(("diameter", "elevation_deg"), [(30, 4), (400, 8)])
def test_a_craters_floor_gets_the_light_of_its_sunlit_wall(studio, diameter, elevation_deg):
    """E / π = ∫ L cos θ dω / π over the walls. The grids are coarse, and the walls' texture darkens them a little."""
    crater = {"kind": "crater", "position": [0, 0], "diameter": diameter, "depth": 0.2 * diameter}
    scene, total = studio((100, elevation_deg), source="flat", place=[crater, WHITE]), 0.0
    for target in ((1, 0, 0.1), (-1, 0, 0.1), (0, 1, 0.1), (0, -1, 0.1)):
        radiance, rays = scene.shoot((0, 0, 0.1), target, (200, 200), 90)[0], scene.rays()
        total += (radiance * np.maximum(rays[..., 2], 0) / (rays**2).sum(axis=2) ** 2).sum() / scene.pinhole.focal**2
    assert on_the_card(scene) == pytest.approx(total / math.pi, rel=0.2)


def test_night_on_a_plain_has_only_starlight(studio):
    assert on_the_card(studio((100, -10), source="flat", place=[WHITE])) < 1e-8


@pytest.mark.parametrize("sun_elevation_deg", [-2, -30])
def test_earthshine_follows_the_earths_phase(studio, sun_elevation_deg):
    """Whether it is the key light or not. The full Earth gives p ρ² of sunlight, which is 13 lux."""
    scene, earth = studio((270, sun_elevation_deg), source="flat", place=[WHITE]), np.array([0.8, 0, 0.6])
    scene.renderer.set_scene(scene.sun, earth=earth)
    assert on_the_card(scene) == pytest.approx(0.6 * earthshine(scene.sun, earth), rel=0.03)
    assert 133_000 * earthshine(-earth, earth) == pytest.approx(13.5, rel=0.01)
    assert earthshine(np.array([0, 1, 0]), earth) == pytest.approx(earthshine(-earth, earth) / math.pi)


def test_dust_dims_the_sun_by_beers_law_and_gives_less_back_as_skylight():
    sun, lights = np.array([0.6, 0, 0.8]), []
    for depth in (0.1, 0.5, 2.0, 8.0):
        (light,) = make_light(PLANETS["mars"], depth, (0.2, 0.2, 0.2), sun, np.ones(3))
        assert light["sunlight"] == pytest.approx([math.exp(-depth / 0.8)] * 3, rel=1e-3)
        lights.append((0.8 * light["sunlight"] + light["skylight"]) @ LUMINANCE)
        assert light["diffuse"] > depth / (depth + 1.5)
    assert lights == sorted(lights, reverse=True) and lights[0] < 0.8
