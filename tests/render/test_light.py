"""Shadows against their closed forms, and the soil's photometry."""

import math

import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from grouser.render.labels import Label


@pytest.mark.parametrize(("azimuth_deg", "elevation_deg"), [(135, 45), (290, 20), (10, 5), (77, 1)])
def test_a_posts_shadow_has_the_right_direction_and_length(studio, azimuth_deg, elevation_deg):
    """It ends height / tan(elevation) from the post's far side, where half of the Sun's disc is hidden."""
    post = {"kind": "box", "position": [0, 0], "size": [0.8, 0.4, 0.6], "heading_deg": -azimuth_deg}
    bare, scene = (studio((azimuth_deg, elevation_deg), source="flat", place=place) for place in ([], [post]))
    away = -scene.sun[:2] / np.linalg.norm(scene.sun[:2])
    length = 0.6 / math.tan(math.radians(elevation_deg))
    shot = (*(0.6 * length * away), 1.5 * length + 1), (*(0.6 * length * away + 1e-3), 0), (1000, 1000)
    radiance, depth, labels = scene.shoot(*shot)
    points, lost = scene.points(depth)[..., :2], 1 - radiance / bare.shoot(*shot)[0]
    along, aside = points @ away - 0.2, points @ (-away[1], away[0])
    line = (labels == Label.SOIL) & (along > 0) & (abs(aside) < max(0.06, length / 500))
    edges = np.linspace(0, 1.4 * length, 201)
    profile = np.histogram(along[line], edges, weights=lost[line])[0] / np.histogram(along[line], edges)[0]
    assert edges[1] * (profile > 0.5 * profile[20]).sum() == pytest.approx(length, rel=0.03)
    dark = (labels == Label.SOIL) & (lost > 0.5)
    assert abs(math.degrees(aside[dark].mean() / along[dark].mean())) < 1


@pytest.mark.parametrize("elevation_deg", [1, 8])
def test_terrain_casts_the_shadows_that_a_ray_to_the_sun_finds(studio, elevation_deg):
    """Away from a shadow's edge, which is known to a texel (12 cm at this range) and is 0.5° wide."""
    scene = studio((250, elevation_deg), rocks=False, craters={"density": 0.012 * elevation_deg, "max_diameter": 8})
    radiance, depth, _ = scene.shoot((0, 0, 8), (5, 0, 0), (800, 600), 90)
    chosen = np.random.default_rng(0).choice(np.flatnonzero(depth < 16), 2500)
    seen = uniform_filter(radiance, 3).ravel()[chosen]  # over the grains' own shadows
    around = 0.125 * np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
    points = scene.points(depth).reshape(-1, 1, 3)[chosen] + around
    points[..., 2] = scene.ground.undisturbed_height(points[..., 0], points[..., 1])
    distances = np.geomspace(0.1, 200, 80)
    x, y, z = np.moveaxis(points[:, :, None] + distances[:, None] * scene.sun, -1, 0)
    clearance = np.degrees(((z - scene.ground.undisturbed_height(x, y)) / distances).min(axis=-1))
    lit, dark = seen[(clearance > 0.25).all(axis=1)], seen[(clearance < -0.5).all(axis=1)]
    assert min(len(lit), len(dark)) > 40
    between = 2 * np.median(dark)
    assert np.median(lit) > 10 * np.median(dark)
    assert (lit > between).mean() > 0.93
    assert (dark < between).mean() > 0.93


def test_the_soil_surges_at_opposition(studio):
    """Hapke's B₀ = 2 and h = 0.06 make it over 1.5 times as bright at zero phase as at 10°."""
    scene = studio((270, 40), source="flat")
    radiance, _, _ = scene.shoot((0, 0, 2), np.array((0, 0, 2)) - scene.sun)
    rays = scene.rays()
    phase = np.degrees(np.arccos(np.minimum(-rays @ scene.sun / np.linalg.norm(rays, axis=2), 1)))
    rings = [radiance[(phase >= a) & (phase < a + 1)].mean() for a in (0, 3, 10, 20)]
    assert rings == sorted(rings, reverse=True)
    assert rings[0] > 1.5 * rings[2]


def test_the_lunar_sky_is_black_and_the_martian_one_glows_toward_the_sun(studio):
    level = (0, 0, 1), (1, 0, 1)
    assert not studio(source="flat").shoot(*level)[0][:145].any()
    toward, away = (studio((azimuth, 20), "mars", source="flat").shoot(*level)[0][:145] for azimuth in (90, 270))
    assert toward.mean() > 1.5 * away.mean() > 0.05


def test_the_glow_round_the_sun_has_no_rings(studio):
    row = studio((90, 20), "mars", source="flat").shoot((0, 0, 1), (1, 0, 1.364))[0][150]
    assert np.abs(np.diff(row)).max() < 0.008 * row.max()  # it halves over some 200 pixels


def test_texture_is_fixed_to_the_world_and_does_not_repeat(studio):
    scene = studio(source="flat")
    pixel = 2 * math.tan(math.radians(20)) / 400

    def grain(x):
        return scene.shoot((x, 0, 1), (x, 0, 0), (400, 400), 40)[0]

    def likeness(a, b):
        return np.corrcoef(np.diff(a).ravel(), np.diff(b).ravel())[0, 1]

    assert likeness(grain(0)[:, 40:], grain(40 * pixel)[:, :-40]) > 0.98
    for period in (512 * 0.002, 1024 * 0.0135):
        moved = scene.shoot((x := period * math.cos(0.4), y := period * math.sin(0.4), 1), (x, y, 0), (400, 400), 40)
        assert abs(likeness(grain(0), moved[0])) < 0.1


def test_distant_texture_does_not_shimmer(studio):
    """A small picture is nearly the mean of a large one's pixels; with aliasing it would be as noisy as they are."""
    scene = studio(source="flat")
    shot = (0, 0, 0.9), (6, 0, 0)
    small, large = scene.shoot(*shot, (320, 120), 20)[0], scene.shoot(*shot, (1280, 480), 20)[0]
    means = large.reshape(120, 4, 320, 4).mean(axis=(1, 3))
    assert np.corrcoef(np.diff(small, axis=0).ravel(), np.diff(means, axis=0).ravel())[0, 1] > 0.7
