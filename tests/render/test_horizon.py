import math

import numpy as np
import pytest

from grouser.render.sky import draw_sky, sunlight_at
from grouser.world.skyline import Skyline
from grouser.world.sun import Sky

SUN = 0.00465  # rad
RIDGE, HEIGHT = 30_000.0, 2000.0  # m to the east, and high


@pytest.fixture(scope="module")
def valley(studio, tmp_path_factory):
    """The ridge is narrower than the texels that are drawn so far away, and rises to the north."""
    path, axis = tmp_path_factory.mktemp("horizon") / "wide.npy", 200.0 * np.arange(-200, 201)
    np.save(path, np.maximum(HEIGHT + 0.05 * axis[::-1, None] - abs(axis - RIDGE), 0))
    box = {"kind": "box", "position": [0, 0], "size": [2, 2, 2]}
    return studio(source="flat", place=[box], horizon={"source": str(path), "cell_size": 200})


def skyline_deg(valley):
    return math.degrees(Skyline(valley.ground).elevation((0, 0, 0), math.pi / 2))


def test_a_far_ridge_shades_the_ground_as_the_skyline_does(valley):
    """From 4 km up, across the penumbra. Pictures ramp evenly through it, which is within 0.06 of a disc's segment."""
    elevation_deg = round(skyline_deg(valley), 1)
    valley.light(90, elevation_deg)
    shaded, depth, _ = valley.shoot((0, 0, 4000), (0, 1, 0), (160, 16), 110)
    points = valley.points(depth)[8]
    shares = Skyline(valley.ground).visible(points, valley.sun, SUN)
    assert shares.min() == 0 and shares.max() == 1
    valley.light(270, elevation_deg)  # from the open side, which the mirrored picture sees at the same phase angles
    open_sky = valley.shoot((0, 0, 4000), (0, 1, 0), (160, 16), 110)[0][:, ::-1]
    near = abs(points[:, 0]) < 5000
    assert (shaded[8] / open_sky[8])[near] == pytest.approx(shares[near], abs=0.2)
    assert shaded[8][shares == 0].max() < 0.03 * open_sky[8].mean()


def test_the_sun_sets_gradually_on_the_ground_on_a_box_and_in_the_lens(valley):
    seen = []
    for above_deg in (0.4, 0.0, -0.4):
        valley.light(90, skyline_deg(valley) + above_deg)
        radiance, _, labels = valley.shoot((6, 0, 1.5), (0, 0, 0.5), (64, 48))
        ground, box = radiance[-8:].mean(), radiance[labels == labels[20, 32]].mean()
        eye = np.array([6, 0, 1.5])
        valley.shoot(eye, eye + valley.sun, (64, 64), 1.5)
        rendering = valley.renderer.render(valley.pinhole, valley.X_WC)
        draw_sky(rendering, valley.pinhole, valley.X_WC, Sky(valley.sun, None, np.eye(3)), valley.ground, 1e9)
        seen.append([ground, box, rendering.radiance.sum(), sunlight_at(valley.renderer, eye, valley.sun, 1)[0]])
    _, half, none = np.divide(seen, seen[0])
    assert half == pytest.approx(0.5, abs=0.13)  # a picture's Sun moves in steps of a tenth of its width
    assert none == pytest.approx(0, abs=0.01)


def test_ground_is_drawn_beyond_a_hundred_kilometres(studio, tmp_path):
    axis = 2000.0 * np.arange(-100, 101)
    np.save(tmp_path / "wide.npy", 9000 * np.exp(-(((axis - 150_000) / 20_000) ** 2)) * np.ones((201, 1)))
    plain = studio((270, 30), source="flat", horizon={"source": str(tmp_path / "wide.npy"), "cell_size": 2000})
    radiance, depth, _ = plain.shoot((0, 0, 2), (1, 0, 2), (16, 200), 0.32)
    top = np.isfinite(depth[:, 8]).argmax()
    assert depth[top, 8] > 130_000 and radiance[top + 2, 8] > 0.01
    skyline = Skyline(plain.ground).elevation((0, 0, 2), math.pi / 2)
    assert math.atan(plain.rays()[top, 8, 2]) == pytest.approx(skyline, abs=math.radians(0.05))
