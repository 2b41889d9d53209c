"""Heaps and pits in pictures, against closed forms and `Ground.height`."""

import math

import numpy as np
import pytest

from grouser.render.labels import Label
from grouser.render.tracks import TrackCache
from grouser.world.terrain.ruts import Ruts

SLOPE = 0.65


def cone(height, east=0.0, north=0.0):
    """A pit, if `height` is negative."""
    return lambda x, y: np.sign(height) * np.maximum(abs(height) - SLOPE * np.hypot(x - east, y - north), 0)


@pytest.fixture
def yard(studio, pile_soil):
    def make(height, sun=(270, 10), **terrain):
        scene = studio(sun, **({"source": "flat"} | terrain))
        scene.ground.ruts[0] = Ruts(reach=2.0)
        scene.ground.ruts[0].log.memory = 10.0
        pile_soil(scene.ground.ruts[0], height)
        scene.renderer = type(scene.renderer)(scene.ground)
        scene.light(*sun)
        return scene

    return make


def from_above(scene, east, north, span):
    """The points that are seen, and which of them are in shadow. That is told from a frame's brightest tenth."""
    image, depth, _ = scene.shoot((east, north - 0.01, span), (east, north, 0), (480, 480), fov_deg=55)
    return scene.points(depth), image < 0.15 * np.percentile(image, 90)


def test_depth_normals_and_labels_follow_a_heap_and_a_pit(yard):
    scene = yard(lambda x, y: cone(0.4, 0, 0.7)(x, y) + cone(-0.4, 0, -0.7)(x, y))
    _, depth, labels = scene.shoot((-1.5, 0, 3), (0, 0, 0))
    x, y, z = scene.points(depth).transpose(2, 0, 1)
    errors = abs(z - scene.ground.height(x, y))
    # The mesh's diagonals are 9 cm long, and cut off an apex by up to half that times the slope.
    assert errors.max() < 0.03 and np.percentile(errors, 95) < 0.003
    assert (labels[z > 0.04] == Label.HEAP).all() and (labels[z < -0.04] == Label.RUT).all()
    assert (labels[np.hypot(x, abs(y) - 0.7) > 0.66] == Label.SOIL).all()
    normals = scene.renderer.render(scene.pinhole, scene.X_WC, 0, with_truth=True).truth.normals
    for side in (1, -1):
        flank = (side * z > 0.1) & (side * z < 0.3)
        outward = np.array([x, y - 0.7 * side])[:, flank]
        expected = side * SLOPE / math.hypot(1, SLOPE) * outward / np.hypot(*outward)
        assert abs(normals[:2, flank] - expected).max() < 0.03


def test_a_view_that_sees_only_a_heaps_top_or_a_pits_floor_has_them(yard):
    scene = yard(lambda x, y: cone(0.9, 0, 1.5)(x, y) + cone(-0.9, 0, -1.5)(x, y))
    assert scene.shoot((-3, 1.5, 0.7), (0, 1.5, 0.7), (64, 48), fov_deg=4)[1].min() == pytest.approx(2.57, abs=0.03)
    assert scene.shoot((0, -1.51, 0.1), (0, -1.5, 0), (64, 48), fov_deg=30)[1].max() < 0.15


@pytest.mark.parametrize(("azimuth", "elevation"), [(270, 15), (233, 6), (20, 3)])
def test_a_cones_shadow_is_a_triangle_as_long_as_its_height_over_the_suns_tangent(yard, azimuth, elevation):
    height = 0.4
    scene, length = yard(cone(height), (azimuth, elevation)), height / math.tan(math.radians(elevation))
    east, north = -scene.sun[:2] / np.hypot(*scene.sun[:2])
    points, dark = from_above(scene, east * length / 2, north * length / 2, length + 1.5)
    along, across = points[..., 0] * east + points[..., 1] * north, points[..., 1] * east - points[..., 0] * north
    half_angle = math.asin(height / SLOPE / length)
    inside = (length - along) * math.sin(half_angle) - abs(across) * math.cos(half_angle)
    # The edge is blurred by the Sun's width, which at 3° is a sixth of its elevation.
    blur = 0.015 + 0.0093 * length / SLOPE
    lee = along > height / SLOPE * math.sin(half_angle) + 0.02  # past where the shadow's edges leave the cone
    assert dark[lee & (inside > blur)].mean() > 0.999
    assert dark[(inside < -blur) & (inside > -0.3) & lee].mean() < 0.35  # the grain has shadows of its own
    if elevation == 15:
        assert along[dark & (abs(across) < 0.02) & (along < 1.1 * length)].max() == pytest.approx(length, rel=0.03)


def test_a_pits_wall_shades_its_floor(yard):
    scene = yard(lambda x, y: -0.3 * (np.maximum(abs(x), abs(y)) < 0.99), (270, 15))
    points, dark = from_above(scene, 0, 0, 2.5)
    floor = (abs(points[..., :2]) < 0.9).all(axis=-1)
    assert 1 + 1.8 * (dark[floor].mean() - 0.5) == pytest.approx(0.3 / math.tan(math.radians(15)), rel=0.03)


def test_a_heap_shades_a_solid_behind_it(yard):
    box = {"kind": "box", "position": [1.5, 0], "size": [0.2, 1, 0.5]}
    scene = yard(lambda x, y: np.maximum(0.4 - SLOPE * abs(x), 0), (270, 8), place=[box])
    image, depth, labels = scene.shoot((0.7, 0, 0.3), (1.4, 0, 0.25))
    heights, face = scene.points(depth)[..., 2], labels == Label.OBJECT
    lit = face & (image > 0.5 * image[face].max())
    assert heights[lit].min() == pytest.approx(0.4 - 1.4 * math.tan(math.radians(8)), abs=0.01)


def test_loose_soil_is_rough_and_a_little_dark_and_buries_grouser_marks(yard):
    def shot(raised, loose, mark):
        scene = yard(lambda x, y: np.full(x.shape, raised), (270, 40))
        ruts = scene.ground.ruts[0]
        for tile in ruts.tiles_in_window():
            nodes = ruts.tile(tile)
            nodes["loose"], nodes["mark"], nodes["wave_x"] = loose, mark, 2 * math.pi / ruts.cell
            ruts.write_tile(tile, nodes, 0.0)
        return scene.shoot((0, -0.01, 1), (0, 0, 0), (160, 160), fov_deg=30)[0]

    plain, heap, track = shot(0.0, 0.0, 0.0), shot(0.02, 0.02, 0.0), shot(-0.02, 0.0, 0.0)
    assert track.mean() < heap.mean() < 0.95 * plain.mean()
    assert heap.std() / heap.mean() > plain.std() / plain.mean() > track.std() / track.mean()
    assert np.array_equal(shot(0.02, 0.02, 0.004), heap) and not np.array_equal(shot(-0.02, 0.0, 0.004), track)


def test_a_picture_of_an_earlier_time_is_the_one_that_was_taken_then(yard, pile_soil):
    scene = yard(cone(0.3), source="generated")

    def shot(time):
        scene.renderer.set_scene(scene.sun, time=time)
        return scene.shoot((1, -3, 2), (1, 0, 0), (160, 120))[0]

    first = shot(1.0)
    pile_soil(scene.ground.ruts[0], cone(0.2, 0.3, 0.2), time=2.0)
    second = shot(3.0)
    assert not np.array_equal(first, second)
    assert np.array_equal(shot(1.0), first)
    scene.renderer = type(scene.renderer)(scene.ground)
    assert np.array_equal(shot(3.0), second)


def test_a_table_of_tracks_that_has_followed_the_eye_is_the_same_as_a_new_one(simulate):
    sim = simulate(drive__mode="constant", drive__speed=0.4, duration=30)
    followed, layers = TrackCache(sim.scene.ground.ruts), sim.scene.ground.ruts
    for eye in ((0, 0), (7, 7), (-33, 0), (5, -7), (200, 0), (0, 0)):
        sim.rover.sleep(3)
        new = TrackCache(layers)
        for cache in (followed, new):
            cache.set_time(sim.time)
        ours, theirs = (cache.around(np.array(eye, float)) for cache in (followed, new))
        assert np.array_equal(np.sign(ours.table), np.sign(theirs.table)) and theirs.table.any() == (eye[0] < 200)
        assert np.array_equal(ours.pages[ours.table[ours.table > 0]], theirs.pages[theirs.table[theirs.table > 0]])
        assert all(
            np.array_equal(getattr(ours, name), getattr(theirs, name)) for name in ("depths", "deepest", "tallest")
        )
