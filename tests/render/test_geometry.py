"""What is drawn is where the ground says that it is."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from grouser.render.labels import Label
from grouser.world.terrain.obstacles import obstacle_points


def cast(ground, eye, rays, farthest=12.0):
    """The depth at which each ray first meets the soil or a rock's hull, by marching and by clipping to planes."""
    depths = np.arange(0.3, farthest, 0.04)
    points = eye + rays[:, None] * depths[:, None]
    under = points[..., 2] < ground.height(points[..., 0], points[..., 1])
    far = depths[under.argmax(axis=1)]
    near = far - 0.04
    for _ in range(10):
        x, y, z = (eye + rays * (middle := (near + far) / 2)[:, None]).T
        below = z < ground.height(x, y)
        near, far = np.where(below, near, middle), np.where(below, middle, far)
    hits = np.where(under.any(axis=1), far, np.inf)
    area = (*(eye[:2] - farthest), *(eye[:2] + farthest))
    for rock in obstacle_points(ground.obstacles, ground.obstacles_in(area)):
        planes = ConvexHull(rock - eye).equations
        rates = rays @ planes[:, :3].T
        crossings = -planes[:, 3] / rates
        enters, leaves = (
            np.where(rates < 0, crossings, 0).max(axis=1),
            np.where(rates > 0, crossings, np.inf).min(axis=1),
        )
        hits = np.where(enters < leaves, np.minimum(hits, enters), hits)
    return hits


@pytest.mark.parametrize(
    ("terrain", "place", "size"),
    [
        ({}, (0, 0), (1292, 964)),
        ({"seed": 5, "roughness": 0.03, "craters": {"density": 0.1}, "hills": True}, (-70.3, 41), (320, 240)),
        ({"source": "flat", "slope_deg": 20, "rocks": True}, (3e5, -2e5), (640, 480)),
    ],
)
def test_depth_agrees_with_a_ray_cast(studio, terrain, place, size):
    """To 1 cm or 0.5 % at the 95th percentile out to 10 m, with the rays spread evenly over range too."""
    scene = studio(**terrain)
    _, depth, _ = scene.shoot((*place, 0.9), (place[0] + 1, place[1] + 3, 0), size)
    random = np.random.default_rng(0)
    chosen = [random.choice(np.flatnonzero((depth > d) & (depth < d + 2)), 200) for d in (1, 3, 5, 7.9)]
    chosen = np.concatenate(chosen)
    truth = cast(scene.ground, scene.X_WC[:3, 3], scene.rays().reshape(-1, 3)[chosen])
    assert np.percentile(abs(depth.ravel()[chosen] - truth) / np.maximum(0.01, 0.005 * depth.ravel()[chosen]), 95) < 1


@pytest.mark.parametrize(("height", "fov_deg"), [(0.2, 120), (1.5, 15), (40, 60)])
def test_levels_of_detail_leave_no_crack(studio, height, fov_deg):
    """A crack would show the sky, or far ground, through near ground. On a height field, depth grows up each column."""
    scene = studio(roughness=0.05, hills=True, rocks=False)
    for bearing in (0.0, 0.8, 3.7):
        target = (7 + 100 * np.cos(bearing), 3 + 100 * np.sin(bearing), height)
        _, depth, _ = scene.shoot((7, 3, height), target, (801, 601), fov_deg)
        assert np.isfinite(depth[-1]).all()
        assert (depth[:-1] >= 0.999 * depth[1:]).all()


def test_the_ground_reaches_the_horizon(studio):
    _, depth, labels = studio(source="flat").shoot((0, 0, 1.5), (1, 0, 1.5))
    assert (labels[:150] == Label.SKY).all()
    assert (labels[150:] == Label.SOIL).all()
    assert np.array_equal(np.isinf(depth), labels == Label.SKY)


def test_labels_name_what_was_placed(studio):
    box = {"kind": "box", "position": [4, 1], "size": [0.5, 0.5, 1]}
    scene = studio(source="flat", place=[box, {"kind": "rock", "position": [4, -1], "diameter": 0.8}])
    _, depth, labels = scene.shoot((0, 0, 1), (4, 0, 0))
    points = scene.points(depth)
    assert (abs(points[labels == Label.OBJECT] - (4, 1, 0.5)).max(axis=0) <= (0.251, 0.251, 0.501)).all()
    # A rock is drawn within 5 % of its width from the hull that wheels touch.
    planes = ConvexHull(scene.ground.objects[1].pieces[0]).equations
    outside = (points[labels == Label.ROCK] @ planes[:, :3].T + planes[:, 3]).max(axis=1)
    assert len(outside) > 500
    assert abs(outside).max() < 0.05 * 0.8


def test_a_picture_depends_on_neither_threads_nor_earlier_pictures(studio, monkeypatch):
    shot = ((2, 1, 1), (6, 3, 0), (700, 500))
    monkeypatch.setenv("GROUSER_THREADS", "1")
    fresh = studio(rocks={"coverage": 0.05}).shoot(*shot)
    monkeypatch.setenv("GROUSER_THREADS", "4")
    used = studio(sun=(20, 3), rocks={"coverage": 0.05})
    used.shoot(*shot)
    used.light(135, 20)
    for step in range(5):  # enough new ground to push the first tiles out of the cache
        used.shoot((3000.0 * step, 0, 1), (0, 50, 0), fov_deg=140)
    for ours, theirs in zip(fresh, used.shoot(*shot), strict=True):
        assert np.array_equal(ours, theirs)
