import math

import numpy as np
import pytest

import grouser
from grouser.links.ros.readings import typed_message
from grouser.links.ros.types import deserialize, serialize

ROCKY = {"terrain__source": "generated", "terrain__rocks": {"coverage": 0.06}}
IN_SOIL = {"rover__model": "lru", "rover__contact": "soft"}
MAST = {"kind": "lidar", "position": [0, 0, 1.3], "channels": 16, "samples": 360, "grazing_deg": 0}


def with_lidar(simulate, lidar=(), **keys):
    return simulate(rover__devices={"lidar": MAST | dict(lidar)}, **keys)


def mounted(sim):
    return sim.scene.first.devices["device/lidar"]


def pose(sim, time):
    return mounted(sim).pose(sim.scene.view(time))


def directions(channels, samples, fov=(-15, 15)):
    """[channel, sample, xyz]"""
    e, a = np.meshgrid(
        np.radians(np.linspace(*fov, channels)), np.linspace(-math.pi, math.pi, samples, endpoint=False), indexing="ij"
    )
    return np.stack([np.cos(e) * np.cos(a), np.cos(e) * np.sin(a), np.sin(e)], axis=-1)


def in_world(points, X_WD):
    return points @ X_WD[:3, :3].T + X_WD[:3, 3]


def ros_message(sim, reading):
    device = mounted(sim)
    built = device.ros_message(reading, lambda fields, time: typed_message(device.info, fields, time, "lidar"))
    return deserialize(serialize(built), built.__msgtype__)


def test_ranges_to_a_sloping_plane_and_their_intensities_are_the_closed_forms(simulate):
    sim = with_lidar(simulate, {"range": [0.3, 100], "pitch_deg": 4, "roll_deg": -3}, terrain__slope_deg=8)
    scan = sim.rover.devices["lidar"].read()
    X_WD, normal = pose(sim, scan.time), np.array([-math.sin(math.radians(8)), 0, math.cos(math.radians(8))])
    cosines = -directions(16, 360) @ X_WD[:3, :3].T @ normal
    expected = np.where(cosines > 0, X_WD[:3, 3] @ normal / cosines, np.inf)
    expected[expected > 100] = np.inf
    assert np.isfinite(expected).mean() > 0.4
    np.testing.assert_allclose(scan.ranges, expected, atol=1e-3)  # heights are kept as float32
    np.testing.assert_allclose(scan.intensity, 0.112 * cosines.T[np.isfinite(expected.T)], atol=1e-5)
    np.testing.assert_allclose(in_world(scan.points, X_WD) @ normal, 0, atol=1e-4)


@pytest.mark.parametrize("shape", ["sphere", "cylinder", "box"])
def test_ranges_to_solids_are_the_closed_forms(simulate, shape):
    thing = {"shape": shape, "size": [2, 2, 2], "position": [6, 1, 1.7]}
    sim = with_lidar(simulate, {"samples": 720}, objects={"thing": thing})
    scan = sim.rover.devices["lidar"].read()
    points = in_world(scan.points, pose(sim, scan.time))
    points = points[points[:, 2] > 0.01] - sim.entities["thing"].position
    size = {
        "sphere": np.linalg.norm(points, axis=1),
        "cylinder": np.maximum(np.hypot(*points[:, :2].T), abs(points[:, 2])),
        "box": abs(points).max(axis=1),
    }
    assert len(points) > 200
    np.testing.assert_allclose(size[shape], 1, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_sweep_is_the_exact_rays_over_craters_rocks_ruts_and_the_rover(simulate, seed):
    pitch, turn_rate = np.random.default_rng(seed).uniform([-10, -0.1], [30, 0.1]).tolist()
    lidar = {"skew": False, "pitch_deg": pitch, "vertical_fov_deg": [-75, 5], "channels": 24, "samples": 120}
    sim = with_lidar(simulate, lidar | {"range": [0, 30]}, seed=seed, **IN_SOIL, **ROCKY)
    sim.rover.devices["lidar"].read()
    sim.rover.drive(0.4, turn_rate)
    sim.rover.sleep(4)
    scan = sim.rover.devices["lidar"].read()
    X_WD, ways = pose(sim, scan.time), directions(24, 120, (-75, 5)).reshape(-1, 3)
    exact = sim.scene.view(scan.time).cast_rays(X_WD[:3, 3], ways @ X_WD[:3, :3].T, 30)
    assert {1, 2, 3} <= set(exact.label.tolist())
    # A ray that skims a crest may pass it in one and not in the other.
    agree = np.isclose(scan.ranges.ravel(), exact.distance, atol=0.005, rtol=0)
    assert agree[exact.distance < 14].mean() > 0.995
    assert agree[np.isinf(exact.distance)].mean() > 0.99
    # Farther off the rays graze the ground, and so an error in its height counts many times over in their ranges.
    x, y, z = (X_WD[:3, 3] + scan.ranges.reshape(-1, 1) * (ways @ X_WD[:3, :3].T))[exact.label == 1].T
    assert (
        np.percentile(abs(z - sim.scene.view(scan.time).height(*np.nan_to_num([x, y], posinf=0, neginf=0))), 99.5)
        < 0.002
    )


def test_points_lie_in_the_ruts_as_they_were_at_the_trigger(simulate):
    lidar = {"vertical_fov_deg": [-70, -20], "channels": 32, "samples": 720, "skew": False, "delay": 1.5}
    sim = with_lidar(simulate, lidar, rover__mass=150, **IN_SOIL)
    sim.rover.drive(0.5)
    for _ in range(3):
        sim.rover.sleep(2)
        scan = sim.rover.devices["lidar"].read()
    view = sim.scene.view(scan.time)
    x, y, z = in_world(scan.points, pose(sim, scan.time)).T
    on_soil = z < 0.02
    assert (z < -0.004).sum() > 100
    assert np.percentile(abs(z - view.height(x, y))[on_soil], 99.5) < 2e-4
    assert (abs(z - sim.scene.view().height(x, y))[on_soil] > 0.004).sum() > 20


def test_a_sweep_does_not_depend_on_which_others_were_read_or_on_a_restore(simulate):
    def drive(sim, seconds, reading):
        for _ in range(seconds):
            sim.rover.sleep(1)
            if reading:
                sim.rover.devices["lidar"].read()
        sim.rover.sleep(0.1)
        return sim.rover.devices["lidar"].read().ranges

    lidar = {"noise": 0.02, "vertical_fov_deg": [-60, 0], "range": [0.1, 12]}
    busy, idle = (with_lidar(simulate, lidar, terrain__source="generated", **IN_SOIL) for _ in range(2))
    for sim in (busy, idle):
        sim.rover.drive(0.6, 0.05)
    np.testing.assert_array_equal(drive(busy, 9, True), drive(idle, 9, False))
    state = busy.save_state()
    later = drive(busy, 2, True)
    busy.restore_state(state)
    np.testing.assert_array_equal(drive(busy, 2, False), later)


def test_motion_skews_a_sweep_and_each_points_time_undoes_it(simulate):
    wall = {"shape": "box", "size": [1, 30, 4], "position": [8.5, 0, 2]}
    lidar = {"channels": 1, "rate": 2, "horizontal_fov_deg": [0, 360]}
    sim = with_lidar(simulate, lidar, rover__model="lru", objects={"wall": wall})
    sim.rover.drive(0.8, 0.2)
    sim.rover.sleep(2)
    scan = sim.rover.devices["lidar"].read()
    assert np.ptp(in_world(scan.points, pose(sim, scan.time))[:, 0]) > 0.3
    straightened = [in_world(p, pose(sim, scan.time + t)) for p, t in zip(scan.points, scan.time_offset, strict=True)]
    np.testing.assert_allclose(np.array(straightened)[:, 0], 8, atol=2e-3)


def test_a_slow_sweep_follows_a_rover_that_goes_far_during_it(simulate):
    sim = with_lidar(simulate, {"rate": 0.2, "channels": 2, "samples": 90}, rover__model="lru", terrain__roughness=0.02)
    sim.rover.drive(0.8)
    sim.rover.sleep(5)
    scan = sim.rover.devices["lidar"].read()
    start = sim.rover.start_pose[:3, 3]
    assert np.linalg.norm(sim.truth.position - start) > 3
    x, y, z = np.transpose(
        [in_world(p, pose(sim, scan.time + t)) for p, t in zip(scan.points, scan.time_offset, strict=True)]
    )
    assert len(z) == 90
    np.testing.assert_allclose(z, sim.scene.view().height(x, y), atol=5e-3)


def test_noise_resolution_and_dropouts_are_as_stated(simulate):
    lidar = {"channels": 2, "samples": 4000, "vertical_fov_deg": [-20, -4], "grazing_deg": 10, "range": [0.1, 60]}
    exact, noisy, coarse = (
        with_lidar(simulate, lidar | change).rover.devices["lidar"].read().ranges
        for change in ({"grazing_deg": 0}, {"noise": 0.03}, {"resolution": 0.25})
    )
    assert np.std(noisy[0] - exact[0]) == pytest.approx(0.03, rel=0.05)
    lost = 1 - math.sin(math.radians(4)) / math.sin(math.radians(10))
    assert np.isnan(noisy).mean(axis=1) == pytest.approx([0, lost], abs=0.03)
    np.testing.assert_allclose(coarse[0], np.round(exact[0] / 0.25) * 0.25)


def test_ranges_agree_with_the_depth_camera(simulate):
    place = {"link": "chassis", "position": [0.8, 0, 0.6], "pitch_deg": 30}
    lidar = {"horizontal_fov_deg": [-25, 25], "samples": 100, "channels": 40} | place
    sim = with_lidar(simulate, lidar, rover__cameras={"eye": place}, sensors__depth={"camera": "eye"}, **ROCKY)
    camera, points = sim.rover.cameras["depth"], sim.rover.devices["lidar"].read().points
    depth, K = camera.read().image, camera.calibration.K
    u, v = K[0, 2] - K[0, 0] * points[:, 1] / points[:, 0], K[1, 2] - K[1, 1] * points[:, 2] / points[:, 0]
    from scipy.ndimage import map_coordinates

    errors = (map_coordinates(depth, [v, u], order=1) / points[:, 0] - 1) * np.linalg.norm(points, axis=1)
    assert len(errors) == 4000
    assert np.percentile(abs(errors), 95) < 0.01  # the rest straddle a rock's outline


def test_one_channel_is_a_laser_scan_stamped_at_its_first_ray(simulate):
    post = {"shape": "box", "size": [0.2, 1, 4], "position": [0, 3.5, 2]}
    lidar = {"channels": 1, "samples": 181, "horizontal_fov_deg": [-90, 90], "range": [0.2, 10]}
    sim = with_lidar(simulate, lidar, objects={"post": post})
    sim.rover.sleep(1)
    scan = ros_message(sim, sim.rover.devices["lidar"].read())
    assert scan.__msgtype__ == "sensor_msgs/msg/LaserScan"
    assert (scan.angle_min, scan.angle_increment) == pytest.approx((-math.pi / 2, math.radians(1)))
    assert scan.ranges[-1] == pytest.approx(3, abs=0.01) and scan.ranges[0] == math.inf
    assert ((scan.intensities > 0) == np.isfinite(scan.ranges)).all()
    first_ray = scan.header.stamp.sec + 1e-9 * scan.header.stamp.nanosec
    assert first_ray + 180 * scan.time_increment == pytest.approx(1)
    assert 181 * scan.time_increment == pytest.approx(0.05)  # half a turn takes half the period


def test_several_channels_are_a_point_cloud_with_ring_time_and_intensity(simulate):
    sim = with_lidar(simulate)
    sim.rover.sleep(1)
    cloud = ros_message(sim, reading := sim.rover.devices["lidar"].read())
    formats = [{4: "<u2", 7: "<f4"}[field.datatype] for field in cloud.fields]
    layout = {"names": [field.name for field in cloud.fields], "offsets": [field.offset for field in cloud.fields]}
    points = cloud.data.view(layout | {"formats": formats, "itemsize": cloud.point_step})
    assert len(points) == cloud.width > 1000
    np.testing.assert_array_equal(np.c_[points["x"], points["y"], points["z"]], reading.points)
    elevations = np.degrees(np.arcsin(points["z"] / np.linalg.norm(reading.points, axis=1)))
    np.testing.assert_allclose(elevations, -15 + 2.0 * points["ring"], atol=1e-3)
    np.testing.assert_allclose(0.9 + 0.1 / 360 + points["time"], 1 + reading.time_offset, atol=1e-6)
    np.testing.assert_array_equal(points["intensity"], reading.intensity)


def test_gymnasium_observes_the_ranges_which_keep_their_shape():
    from grouser.gym import RoverEnv

    env = RoverEnv(grouser.load_scenario({"rover": {"devices": {"lidar": MAST | {"grazing_deg": 10}}}}))
    env.reset(seed=1)
    for _ in range(3):
        seen = env.step(np.array([1.0, 0.0]))[0]
    assert seen["lidar_ranges"].shape == (16, 360) and "lidar_points" not in seen


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"range": [5, 1]}, r"range: must be \[least, most\]"),
        ({"channels": 256, "samples": 16384}, "channels times samples"),
        ({"horizontal_fov_deg": [-360, 360]}, "more than a turn"),
        ({"output": "scan"}, "one channel"),
        ({"range": [0, 5000]}, r"range\[1\]"),
    ],
)
def test_an_impossible_lidar_is_refused_by_its_key(simulate, keys, message):
    with pytest.raises(grouser.InputError, match=f"rover.devices.lidar: .*{message}"):
        with_lidar(simulate, keys)
