"""The rover's cameras, as onboard software meets them."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from grouser import InputError
from grouser.render.labels import Label

STREAMS = ("left", "right", "color", "depth")


@pytest.fixture(scope="module")
def lru(simulate):
    def make(every=(("width", 320), ("height", 240)), **keys):
        cameras = {
            f"rover__cameras__{name}__{key}": value for name in STREAMS[:3] for key, value in dict(every).items()
        }
        return simulate(**{"rover__model": "lru"} | cameras | keys)

    return make


def world_points(calibration, X_WC, depth):
    columns, rows = np.meshgrid(np.arange(calibration.width), np.arange(calibration.height))
    rays = np.dstack([columns, rows, np.ones(rows.shape)]) @ np.linalg.inv(calibration.K).T
    return (rays * np.minimum(depth, 1e9)[..., None]) @ X_WC[:3, :3].T + X_WC[:3, 3]


def test_the_streams_are_triggered_together(lru):
    rover = lru().rover
    for sequence in range(3):
        frames = [rover.cameras[name].read() for name in STREAMS]
        assert {(frame.sequence, frame.time) for frame in frames} == {(sequence, sequence / 15)}
    assert [frame.image.shape for frame in frames] == [(240, 320), (240, 320), (240, 320, 3), (240, 320)]
    assert [frame.image.dtype for frame in frames] == [np.uint8] * 3 + [np.float32]


def test_a_frame_is_the_same_whatever_else_was_read_and_after_a_restore(lru):
    busy, idle = lru(terrain__source="generated"), lru(terrain__source="generated")
    for simulation in (busy, idle):
        simulation.rover.drive(0.3, 0.1)
    for _ in range(4):
        for name in reversed(STREAMS):
            busy.rover.cameras[name].read()
    state = busy.save_state()
    frames = []
    for simulation in (busy, idle, busy):
        simulation.rover.sleep(1.0 - simulation.time)
        frames.append([simulation.rover.cameras[name].read().image for name in STREAMS])
        busy.restore_state(state)
    for first, *others in zip(*frames, strict=True):
        assert all(np.array_equal(first, other) for other in others)


def test_a_delayed_frame_shows_the_moment_of_its_trigger(lru):
    prompt, late = lru(), lru(rover__cameras__left__delay=0.4)
    for simulation, wait in ((prompt, 1.0), (late, 1.4)):
        simulation.rover.drive(0.5, 0.3)
        simulation.rover.sleep(wait)
    ours, theirs = late.rover.cameras["left"].read(), prompt.rover.cameras["left"].read()
    assert ours.time == theirs.time == 1.0
    assert np.abs(ours.image.astype(int) - theirs.image).mean() < 0.1


def test_cameras_that_nobody_reads_load_nothing():
    program = (
        "import sys, grouser; grouser.Simulation(grouser.load_scenario('lru-yard')).rover.sleep(1);"
        "sys.exit(any(name.startswith(('grouser.render', 'cv2')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], timeout=300).returncode == 0


@pytest.mark.parametrize("sun", [(150, 18), (270, 16), (90, 10), (0, 80), (200, 1)], ids=str)
def test_plain_sgbm_matches_the_ground(lru, sun):
    """80 % of the ground at 2 to 5 m, with a median error under 0.3 px: across, down and up the Sun, high and polar.

    The long shadows of a polar Sun are too dark to match, and are left out.
    """
    simulation = lru({}, terrain__source="generated", world__sun={"azimuth_deg": sun[0], "elevation_deg": sun[1]})
    cameras = simulation.rover.cameras
    left, right, depth = (cameras[name].read().image[250:700] for name in ("left", "right", "depth"))
    baseline = np.linalg.norm(cameras["left"].calibration.X_BC - cameras["right"].calibration.X_BC)
    disparity = cv2.StereoSGBM.create(0, 64, 7, 8 * 49, 32 * 49, uniquenessRatio=10).compute(left, right) / 16
    ground = (depth > 2) & (depth < 5) & ((sun[1] > 5) | (cv2.blur(left, (15, 15)) > 40))
    assert ground.sum() > 150_000
    errors = abs(disparity - cameras["left"].calibration.K[0, 0] * baseline / depth)[ground]
    assert (errors < 1).mean() > 0.8
    assert np.median(errors) < 0.3


@pytest.mark.parametrize("distortion", [[], [-0.2, 0.05, 0.002, -0.001]])
def test_matched_depth_is_near_the_true_depth(lru, distortion):
    every = {"width": 646, "height": 482, "distortion": distortion}
    simulation = lru(every, terrain__source="generated", sensors__depth__source="stereo")
    matched, truth = simulation.rover.cameras["depth"].read().image, simulation.cameras.depth()
    errors = abs(matched[truth < 4] / truth[truth < 4] - 1)
    assert np.isfinite(errors).mean() > 0.85
    assert np.nanmedian(errors) < 0.015  # 0.2 px at 4 m
    assert np.isnan(matched[np.isinf(truth)]).mean() > 0.95


def test_distortion_is_opencvs(lru):
    """On a plane, each pixel's depth follows from its ray. That ray must project back onto the pixel."""
    lens = {"width": 320, "height": 240, "distortion": [-0.28, 0.07, 0.004, -0.003], "principal_point": [150, 130]}
    simulation = lru(lens | {"pitch_deg": 25})
    calibration, X_WC = simulation.rover.cameras["left"].calibration, simulation.cameras.pose("left")
    rays = np.dstack([*np.mgrid[-0.5:0.5:9j, -0.35:0.35:9j], np.ones((9, 9))]).reshape(-1, 3)
    pixels = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), calibration.K, calibration.distortion)[0]
    columns, rows = pixels.reshape(-1, 2).round().astype(int).T
    expected = -X_WC[2, 3] / (rays @ X_WC[2, :3])
    np.testing.assert_allclose(simulation.cameras.depth()[rows, columns], expected, rtol=0.012)  # one pixel's worth


def test_noise_follows_the_photon_transfer_curve(lru):
    """In a linear picture, variance = signal / full well + (read noise / full well)², plus that of rounding."""
    camera = lru({"width": 320, "height": 240, "linear": True, "exposure": 10, "full_well": 2000, "read_noise": 20})
    first, second = (camera.rover.cameras["left"].read().image[100:] / 255 for _ in range(2))
    expected = first.mean() / 2000 + (20 / 2000) ** 2 + 1 / 12 / 255**2
    assert np.var(first - second) / 2 == pytest.approx(expected, rel=0.05)


def test_exposure_is_fixed_or_follows_the_light(lru):
    def brightness(elevation_deg, exposure):
        every = {"width": 64, "height": 48, "linear": True, "exposure": exposure}
        return lru(every, world__sun={"elevation_deg": elevation_deg}).cameras.image("left")[20:].mean()

    assert brightness(30, 6) == pytest.approx(2 * brightness(30, 3), rel=0.02)
    assert brightness(30, 6) > 2 * brightness(5, 6)
    assert brightness(30, "auto") == pytest.approx(brightness(5, "auto"), rel=0.15)


def test_wheels_are_drawn_on_the_ground_and_leave_ruts_with_grouser_marks(lru):
    above = {
        "link": "chassis",
        "position": [-1.2, 0, 1.2],
        "pitch_deg": 90,
        "width": 800,
        "height": 800,
        "noise": False,
    }
    beside = {"link": "chassis", "position": [0, 1.5, -0.28], "yaw_deg": -90, "width": 800, "height": 200}
    simulation = lru(rover__contact="soft", rover__cameras__above=above, rover__cameras__beside=beside)
    simulation.rover.drive(0.3, 0.0)
    simulation.rover.sleep(10.0)  # until the heaps that the wheels threw up as they started are out of view
    cameras = simulation.cameras

    def seen(name):
        return world_points(cameras.calibrations[name], cameras.pose(name), cameras.depth(name)), cameras.labels(name)

    points, labels = seen("beside")
    assert abs(points[labels == Label.ROVER][:, 2].min()) < 0.004  # two pixels

    points, labels = seen("above")
    x, y, z = points[labels == Label.RUT].T
    assert np.percentile(abs(abs(y) - 0.315), 99) < 0.08  # under the wheels, which are 0.1 wide
    truth = simulation.ground_height(x, y)
    assert z.mean() == pytest.approx(truth.mean(), rel=0.3)
    column = (labels[100:] == Label.RUT).all(axis=0).nonzero()[0][15]
    track, along = cameras.image("above")[300:700, column].astype(float), points[300:700, column, 0]
    spacing = np.ptp(along) / (1 + abs(np.fft.rfft(track)[1:]).argmax())
    assert spacing == pytest.approx(2 * np.pi * 0.125 / 20, rel=0.15)  # twenty grousers, and little slip


def test_the_rover_casts_a_shadow_that_ends_with_its_mast(lru):
    simulation = lru(
        {"width": 640, "height": 480, "noise": False}, world__sun={"azimuth_deg": 270, "elevation_deg": 15}
    )
    cameras = simulation.cameras
    image, X_WC = cameras.image("left"), cameras.pose("left")
    points = world_points(cameras.calibrations["left"], X_WC, cameras.depth())
    dark = points[(cv2.medianBlur(image, 5) < 0.4 * np.median(image)) & (points[..., 2] < 0.01) & (points[..., 0] < 50)]
    assert dark[:, 0].max() - X_WC[0, 3] == pytest.approx((X_WC[2, 3] + 0.04) / np.tan(np.radians(15)), rel=0.04)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("rover__cameras__left__width", 100_000, "width.*4096"),
        ("rover__cameras__left__rate", 1e4, "rate.*120"),
        ("rover__cameras__left__rate", 0, "rate.*0.02"),
        ("rover__cameras__left__fov_deg", 179, "fov_deg.*150"),
        ("rover__cameras__left__distortion", [-3], "left.distortion: folds"),
        ("rover__cameras__left__principal_point", [-9, 0], "principal_point: must lie in the picture"),
        ("sensors__depth__camera", "lft", "did you mean 'left'"),
        ("sensors__depth", {"source": "stereo", "camera": "color"}, 'right_of = "color"'),
    ],
)
def test_an_absurd_camera_is_refused_with_its_limit(lru, key, value, message):
    with pytest.raises(InputError, match=message):
        lru(**{key: value})
