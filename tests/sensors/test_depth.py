"""A depth stream's noise, range, rate and points, and the noise of a model's pictures."""

import numpy as np
import pytest

import grouser

from ..rovers.importing.test_sensors import model, sensor, tags

SMALL = {f"rover__cameras__{name}__{side}": 96 for name in ("left", "right") for side in ("width", "height")}


def test_depth_has_its_own_rate_delay_range_and_noise(simulate):
    keys = {"rate": 4, "delay": 0.1, "range": [3, 12], "noise": 0.01, "quadratic_noise": 0.002}
    simulation = simulate(sensors__depth=keys, **SMALL)
    camera = simulation.rover.cameras["depth"]
    frame = [camera.read() for _ in range(3)][-1]
    assert (camera.calibration.rate, frame.time, simulation.time) == (4, 0.5, pytest.approx(0.6))
    depth, truth = frame.image, simulation.cameras.depth(time=frame.time)
    assert depth.dtype == np.float32 and np.array_equal(depth, simulation.cameras.measured_depth(frame.time))
    assert set(depth[truth < 2.8]) == {-np.inf} and set(depth[truth > 14]) == {np.inf}
    within = (truth > 3.3) & (truth < 10)
    errors = (depth[within] - truth[within]) / (0.01 + 0.002 * truth[within] ** 2)
    assert len(errors) > 2000 and (errors.mean(), errors.std()) == pytest.approx((0, 1), abs=0.07)  # 3 sigma


@pytest.mark.parametrize("lens", [{}, {"rover__cameras__left__projection": "fisheye"}], ids=["pinhole", "fisheye"])
def test_points_lie_on_the_ground(simulate, lens):
    simulation = simulate(**SMALL, **lens)
    camera, X_WC = simulation.rover.cameras["depth"], simulation.cameras.pose("depth")
    points = camera.points(frame := camera.read())
    assert points.shape == (96, 96, 3) and np.array_equal(np.isnan(points[..., 0]), np.isinf(frame.image))
    near = points[frame.image < 6]
    assert np.median(abs(near @ X_WC[2, :3] + X_WC[2, 3])) < (0.01 if lens else 1e-3)  # a fisheye's is resampled
    with pytest.raises(grouser.InputError, match="needs a frame of this depth camera"):
        camera.points(simulation.rover.cameras["left"].read())


def test_a_range_must_not_be_empty(simulate):
    with pytest.raises(grouser.InputError, match=r"sensors\.depth\.range: must be \[nearest, farthest\]"):
        simulate(sensors__depth__range=[5, 1])


def test_a_models_picture_has_the_noise_of_its_file(simulate, tmp_path):
    lens = tags(image=tags(width=96, height=64), noise=tags(type="gaussian", stddev=0.02))
    (tmp_path / "a.urdf").write_text(model(sensor("camera", camera=lens, pose="0.5 0 0 0 1 0")))
    noisy, clean = (
        simulate(rover__model=str(tmp_path / "a.urdf"), rover__cameras__unit__noise=noise).cameras.image("unit")
        for noise in (True, False)
    )
    assert np.std(noisy / 255 - clean / 255) == pytest.approx(0.02, rel=0.15)  # it varies a little with brightness
