"""Lenses and shutters against their geometry, and the truth of a frame."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.interface.lenses import pixel_rays
from grouser.render.labels import CRATER, Label
from grouser.rovers.cameras import CameraSettings
from grouser.sensors.camera import calibrate

BEHIND = {"world__sun": {"azimuth_deg": 270, "elevation_deg": 10}}
EYE = {"link": "chassis", "position": [0.6, 0, 1.5], "width": 240, "height": 160, "fov_deg": 30, "linear": True}
EYE |= {"noise": False, "exposure_time": 0.001}
WALL = {"shape": "box", "size": [0.02, 3, 5], "position": [4, 1.5], "color": [1, 1, 1]}  # its edge is straight ahead


def edge(row):
    """The middle of a step from white to black, and the length of the box that has blurred it."""
    weights = -np.diff(row.astype(float))
    middle = np.average(np.arange(len(weights)), weights=weights)
    return middle, math.sqrt(12 * np.average((np.arange(len(weights)) - middle) ** 2, weights=weights))


@pytest.mark.parametrize("time", [0.02, 0.06])
def test_a_pan_blurs_by_its_rate_times_the_exposure(simulate, time):
    camera = EYE | {"link": "head", "position": [0, 0, 1], "pitch_deg": -20, "motion_blur": True}
    camera |= {"exposure_time": time, "f_number": 8 * math.sqrt(time / 0.0012)}
    sim = simulate(**BEHIND, rover__model="lru", objects__wall=WALL, rover__cameras__eye=camera)
    sharp = edge(sim.cameras.image("eye")[80])[1]
    sim.rover.motors["pan"].set_position(-0.5)
    sim.rover.sleep(3)
    sim.rover.motors["pan"].set_speed(0.5)
    sim.rover.sleep(1)
    X_WC = [sim.cameras.pose("eye", sim.time - ago) for ago in (time, 0)]
    (x0, _, z0, _), (x1, _, z1, _) = (np.linalg.inv(X) @ (3.99, 0, X[2, 3], 1) for X in X_WC)
    pixels = abs(x1 / z1 - x0 / z0) * sim.cameras.calibrations["eye"].K[0, 0]
    assert pixels == pytest.approx(0.5 * time * 448, rel=0.15)  # the camera is a little off the axis of the pan
    assert math.sqrt(edge(sim.cameras.image("eye")[80])[1] ** 2 - sharp**2) == pytest.approx(pixels, rel=0.06)


def test_a_rolling_shutter_slants_a_passing_edge(simulate):
    """The camera stands still, and a box flies by at 4 m/s. Its first row is read 50 ms before its last."""
    flying = WALL | {"size": [0.02, 3, 8], "position": [4, 1.9, 4.1], "mass": 1, "velocity": [0, -4, 0]}
    camera = EYE | {"position": [0.6, 0, 2.5], "rolling_shutter": 0.05}
    sim = simulate(**BEHIND, objects__wall=flying, rover__cameras__eye=camera)
    sim.rover.sleep(0.1)
    image, depth = sim.cameras.image("eye"), sim.cameras.depth("eye")[20, 20]
    assert edge(image[70])[0] - edge(image[5])[0] == pytest.approx(4 * 0.05 * 65 / 159 * 448 / depth, rel=0.06)


def test_defocus_is_a_thin_lenss(simulate):
    """A disc of diameter c spreads an edge as a box of √3 c / 2 would."""
    lens = {"focus_distance": 0.5, "f_number": 2, "pixel_size_um": 40, "exposure_time": 7e-7 * 2}
    sim = simulate(
        **BEHIND,
        objects__wall=WALL | {"color": [0.3] * 3},
        objects__black=WALL | {"position": [4, -1.5], "color": [0, 0, 0]},
        rover__cameras__eye=EYE,
        rover__cameras__soft=EYE | lens,
    )
    diameter = 448**2 * 40e-6 / 2 * (1 / 0.5 - 1 / sim.cameras.depth("eye")[40, 20])
    soft, sharp = (edge(sim.cameras.image(name)[40])[1] for name in ("soft", "eye"))
    assert math.sqrt(soft**2 - sharp**2) == pytest.approx(3**0.5 / 2 * diameter, rel=0.06)


def test_vignetting_and_dust_take_their_shares(simulate):
    wall = WALL | {"size": [0.02, 9, 9], "position": [4, 0]}
    cameras = {
        "rover__cameras__plain": EYE,
        "rover__cameras__dim": EYE | {"vignetting": 0.5},
        "rover__cameras__dusty": EYE | {"dust": 0.3},
    }
    sim = simulate(**BEHIND, objects__wall=wall, **cameras)
    dim, dusty = (sim.cameras.image(name) / sim.cameras.image("plain") for name in ("dim", "dusty"))
    assert (dim[80, 120], dim[0, 0]) == pytest.approx((1, 0.5), abs=0.015)
    assert (
        dusty.mean() == pytest.approx(1 - 0.3 * 0.6, abs=0.02) and dusty.std() > 0.04
    )  # two fifths are scattered back


def test_a_rolled_camera_sees_the_horizon_tilt(simulate):
    sim = simulate(rover__cameras__eye=EYE | {"roll_deg": 20, "height": 240})
    horizon = np.isinf(sim.cameras.depth("eye")).sum(axis=0)
    assert np.polyfit(np.arange(240), horizon, 1)[0] == pytest.approx(-math.tan(math.radians(20)), abs=0.01)


@given(st.floats(-0.03, 0.05), st.floats(-0.003, 0.003), st.floats(60, 170))
def test_a_fisheyes_rays_project_back_as_in_opencv(k1, k2, fov_deg):
    lens = calibrate(CameraSettings(projection="fisheye", fov_deg=fov_deg, distortion=(k1, k2), width=400, height=300))
    pixels = np.array([(200.0, 150), (330, 140), (100, 60), (210, 280)])
    back = cv2.fisheye.projectPoints(
        pixel_rays(lens, *pixels.T)[None], np.zeros(3), np.zeros(3), lens.K, lens.distortion
    )[0]
    np.testing.assert_allclose(back[0], pixels, atol=0.01)


def test_a_fisheye_sees_behind_itself_without_seams(simulate):
    camera = EYE | {"projection": "fisheye", "fov_deg": 190, "width": 300, "height": 300, "position": [3, 0, 1]}
    sim = simulate(rover__cameras__eye=camera | {"pitch_deg": 30, "exposure_time": 0.02})
    truth, lens = sim.cameras.truth("eye"), sim.cameras.calibrations["eye"]
    rays = pixel_rays(lens, *np.meshgrid(np.arange(300), np.arange(300)))
    down, inside = -rays @ truth.pose[2, :3], rays[..., 2] > math.cos(math.radians(94.8))
    ground = inside & (down > 0.3) & (truth.labels != Label.ROVER)
    assert (ground & (rays[..., 2] < -0.05)).sum() > 100
    np.testing.assert_allclose(truth.depth[ground], truth.pose[2, 3] / down[ground], rtol=0.025)
    image = sim.cameras.image("eye")
    assert image[ground].min() > 0 and image[0, 0] == 0 and np.isinf(truth.depth[-1, -1])


def test_a_pair_of_fisheyes_is_matched(simulate):
    lens = {"projection": "fisheye", "fov_deg": 150, "width": 800, "height": 600}
    keys = {"rover__cameras__left": lens, "rover__cameras__right": lens, "sensors__depth__source": "stereo"}
    sim = simulate(terrain__source="generated", **keys)
    matched, truth = sim.cameras.measured_depth()[200:500, 250:550], sim.cameras.depth()[200:500, 250:550]
    errors = abs(matched[truth < 3] / truth[truth < 3] - 1)
    assert np.isfinite(errors).mean() > 0.6 and np.nanmedian(errors) < 0.02


def test_the_truth_of_a_late_frame_is_that_of_its_trigger(simulate):
    crater = {"kind": "crater", "position": [5, 1], "diameter": 2}
    camera = EYE | {"pitch_deg": 20, "fov_deg": 60, "delay": 0.5}
    box = {"shape": "box", "size": 0.5, "position": [4, -1]}
    sim = simulate(
        terrain__place=[crater], terrain__rocks={"coverage": 0.05}, objects__crate=box, rover__cameras__eye=camera
    )
    sim.rover.drive(0.2)
    sim.rover.sleep(1.0)
    then = sim.cameras.truth("eye")
    sim.rover.sleep(0.2)
    sim.remove_object("crate")
    sim.rover.sleep(0.3)
    frame = sim.rover.cameras["eye"].read()
    truth = sim.cameras.truth("eye", frame.time)
    for key in ("pose", "depth", "normals", "labels", "classes", "instances"):
        np.testing.assert_allclose(getattr(truth, key), getattr(then, key), atol=1e-5)

    rays = pixel_rays(sim.cameras.calibrations["eye"], *np.meshgrid(np.arange(240), np.arange(160)))
    points = truth.pose[:3, 3] + (rays * np.minimum(truth.depth, 1e6)[..., None]) @ truth.pose[:3, :3].T
    soil = truth.labels == Label.SOIL
    assert np.array_equal(truth.classes == CRATER, soil & (np.hypot(points[..., 0] - 5, points[..., 1] - 1) < 1))
    assert np.array_equal(truth.labels, sim.cameras.labels("eye", frame.time)) and truth.labels.max() <= 5
    assert {truth.names[number] for number in np.unique(truth.instances[truth.labels == Label.OBJECT])} == {"crate"}
    assert (
        len(np.unique(truth.instances[truth.classes == CRATER])) == 1
        and not truth.instances[truth.classes == Label.SOIL].any()
    )

    rocks, later = (set(one.instances[one.labels == Label.ROCK]) for one in (truth, sim.cameras.truth("eye")))
    assert len(rocks) > 20 and len(rocks & later) > 0.7 * len(rocks)
    from_depth = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    cosines = (from_depth * truth.normals).sum(axis=2) / np.linalg.norm(from_depth, axis=2)
    for label in (CRATER, Label.OBJECT):
        assert np.median(cosines[truth.classes == label]) > 0.998


def test_a_picture_does_not_depend_on_the_number_of_threads(simulate, monkeypatch):
    lamp = {"kind": "lamp", "link": "head", "level": 1, "lumens": 1e5}
    pictures = []
    for threads in ("1", "3"):
        monkeypatch.setenv("GROUSER_THREADS", threads)
        sim = simulate(terrain__source="generated", rover__model="lru", rover__devices__lamp=lamp)
        pictures.append(sim.cameras.image("color"))
    assert np.array_equal(*pictures)


def test_a_camera_sees_through_solids_before_its_near_plane(simulate):
    cover = {"cover": {"size": [0.01, 0.3, 0.3], "position": [0.65, 0, 2.5]}}
    eye = EYE | {"position": [0.6, 0, 2.5]}
    wall = WALL | {"size": [0.02, 9, 9], "position": [4, 0]}
    cameras = {"rover__cameras__covered": eye, "rover__cameras__clear": eye | {"near": 0.1}}
    sim = simulate(**BEHIND, objects__wall=wall, rover__parts=cover, **cameras)
    assert sim.cameras.depth("covered").max() < 0.1
    assert sim.cameras.depth("clear").min() > 3
