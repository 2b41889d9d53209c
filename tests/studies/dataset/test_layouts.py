"""The field's own readers open each layout, and what they read is true to the pictures."""

import json
import os
from unittest import mock

import cv2
import numpy as np
import pykitti
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools import mask as masks
from pycocotools.coco import COCO
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

import grouser
from grouser.studies.dataset.layouts.coco import annotations

# pycocotools 2.0.11 hands NumPy 2 its masks in an old way.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")

#: A pair that needs rectifying: the lenses differ, and the right camera is turned and raised.
CROOKED = {
    "rover.cameras.left.distortion": [-0.2, 0.05, 0.002, -0.001],
    "rover.cameras.right.distortion": [-0.1],
    "rover.cameras.right.position": [0.005, -0.06, 0.004],
    "rover.cameras.right.yaw_deg": 2,
    "rover.cameras.right.roll_deg": -1.5,
    "rover.cameras.right.fov_deg": 64,
}
#: Whichever way the rover faces, it sees craters, and very likely a wall.
WIDE = {
    "rover.cameras.left.fov_deg": 130,
    "terrain.craters": {"density": 0.1, "max_diameter": 3},
    "objects.wall": {"shape": "box", "size": [0.2, 30, 1], "position": [-3, 0]},
}


@pytest.fixture(scope="module")
def evo(tmp_path_factory):
    with mock.patch.dict(os.environ, HOME=str(tmp_path_factory.mktemp("home"))):  # where it writes its settings
        from evo.tools import file_interface
    return file_interface


def moved(X_BA, points):
    return points @ X_BA[:3, :3].T + X_BA[:3, 3]


def reprojection_errors(first, second, depth, X_21, K, distortions=(None, None), second_K=None):
    """In pixels. The second picture is drawn back by the first's depth and the pose; a tracker finds what is left."""
    pixels = np.mgrid[: len(depth), : depth.shape[1]][::-1].reshape(2, -1).T.astype(float)
    rays = np.column_stack([cv2.undistortPoints(pixels[:, None], K, distortions[0])[:, 0], np.ones(len(pixels))])
    near = (depth > 0) & (depth < 12)
    points = moved(X_21, rays * np.where(near, depth, 1e3).reshape(-1, 1))
    places = cv2.projectPoints(points, np.zeros(3), np.zeros(3), K if second_K is None else second_K, distortions[1])[0]
    assert np.median(np.linalg.norm(places[:, 0] - pixels, axis=1)) > 2
    places = places.reshape(*depth.shape, 2).astype(np.float32)
    inside = near & ((places > 0) & (places < np.array(depth.shape[::-1]) - 1)).all(axis=2)
    mask = cv2.erode(inside.astype(np.uint8), np.ones((13, 13), np.uint8), borderValue=0)
    corners = cv2.goodFeaturesToTrack(first, 300, 0.01, 5, mask=mask)
    drawn_back = cv2.remap(second, places, None, cv2.INTER_LINEAR)
    # The tracker starts a pixel off, so that it cannot pass by staying where it is.
    keys = {"winSize": (11, 11), "maxLevel": 0, "flags": cv2.OPTFLOW_USE_INITIAL_FLOW}
    tracked = cv2.calcOpticalFlowPyrLK(first, drawn_back, corners, corners + np.float32([0.8, 0.6]), **keys)[0]
    assert len(corners) > 100
    return (tracked - corners)[:, 0]


def assert_lands(errors):
    """The spread is the tracker's own, in pictures this small. A wrong pose or lens would shift all the corners."""
    assert np.median(np.linalg.norm(errors, axis=1)) < 0.3 and abs(np.median(errors, axis=0)).max() < 0.1


def assert_round_trip(depths, X_21, K):
    """With no tracker: each pixel goes into the second frame by the first's depth, and back by the second's."""
    pixels = np.dstack([*np.mgrid[: len(depths[0]), : depths[0].shape[1]][::-1], np.ones(depths[0].shape)])
    pixels = pixels[np.isfinite(depths[0])]
    there = moved(X_21, pixels @ np.linalg.inv(K).T * depths[0][np.isfinite(depths[0])][:, None]) @ K.T
    there /= there[:, 2:]
    seen = ((there[:, :2] > 0) & (there[:, :2] < np.array(depths[1].shape[::-1]) - 1)).all(axis=1)
    inverse = map_coordinates(1 / depths[1], there[seen, 1::-1].T, order=1).clip(1e-6)
    back = moved(np.linalg.inv(X_21), there[seen] @ np.linalg.inv(K).T / inverse[:, None]) @ K.T
    errors = np.linalg.norm(back / back[:, 2:] - pixels[seen], axis=1)
    assert np.percentile(errors, 99) < 0.02 and (errors < 0.5).mean() > 0.999  # the rest are hidden in the second


def assert_kitti_reprojects(out, index):
    data = pykitti.odometry(str(out), "00")
    (left, right), K = map(np.array, data.get_gray(index)), data.calib.K_cam0
    depth = np.load(out / f"sequences/00/true_depth/{index:06d}.npy")
    X_21 = np.linalg.inv(data.poses[index + 1]) @ data.poses[index]
    assert_lands(reprojection_errors(left, np.array(data.get_cam0(index + 1)), depth, X_21, K))
    assert_round_trip([depth, np.load(out / f"sequences/00/true_depth/{index + 1:06d}.npy")], X_21, K)
    X_10 = data.calib.T_cam1_velo @ np.linalg.inv(data.calib.T_cam0_velo)
    assert_lands(reprojection_errors(left, right, depth, X_10, data.calib.K_cam1))


def assert_lidar_lands_on_the_depth(out, index):
    data = pykitti.odometry(str(out), "00")
    points = moved(data.calib.T_cam0_velo, data.get_velo(index)[:, :3])
    points = points[points[:, 2] > 1]
    pixels = (points @ data.calib.K_cam0.T / points[:, 2:])[:, :2].astype(np.float32)
    depth = np.load(out / f"sequences/00/true_depth/{index:06d}.npy")
    seen = ((pixels > 0) & (pixels < np.array(depth.shape[::-1]) - 1)).all(axis=1)
    errors = 1 / cv2.remap(1 / depth, pixels[seen][None], None, cv2.INTER_LINEAR)[0] - points[seen, 2]
    # The two see past rocks from different places. Undeskewed, a point would be 10 cm off.
    assert seen.sum() > 200 and np.percentile(abs(errors), 75) < 0.005


def test_pykitti_and_evo_read_kitti(kitti, evo):
    data = pykitti.odometry(str(kitti), "00")
    assert len(data) == len(data.poses) == len(data.cam1_files) == len(data.cam2_files) == len(data.velo_files) == 8
    assert [time.total_seconds() for time in data.timestamps] == pytest.approx(np.arange(8) / 3, abs=1e-6)
    assert data.calib.b_gray == pytest.approx(0.09) and data.calib.P_rect_10[0, 3] < 0
    assert data.poses[0] == pytest.approx(np.eye(4), abs=1e-9)
    assert np.ptp(np.array(data.get_cam2(0)).astype(int), axis=2).any()
    path = evo.read_kitti_poses_file(kitti / "poses/00.txt")
    assert path.check()[0] and 0.6 < path.path_length < 1.0
    world = evo.read_tum_trajectory_file(kitti / "sequences/00/groundtruth.txt").poses_se3
    assert np.linalg.inv(world[0]) @ world[7] == pytest.approx(data.poses[7], abs=1e-7)


@pytest.mark.parametrize("index", [2, 6])
def test_a_kitti_frame_reprojects_into_the_next_and_the_lidar_into_it(kitti, index):
    assert_kitti_reprojects(kitti, index)
    assert_lidar_lands_on_the_depth(kitti, index)


def test_the_pictures_are_those_that_the_rover_reads(kitti):
    root = kitti / "sequences/00"
    sim = grouser.Simulation(grouser.load_scenario(root / "scenario.toml"))
    sim.replay(root / "commands.jsonl", until=1.7)
    frame = sim.rover.cameras["right"].read()
    assert np.array_equal(frame.image, Image.open(root / f"image_1/{frame.sequence:06d}.png"))
    truth = sim.cameras.truth("left", frame.time)
    assert np.array_equal(truth.instances, np.load(root / "instances/000005.npz")["instances"])
    assert np.array_equal(truth.classes, Image.open(root / "classes/000005.png"))


def test_kitti_rectifies_a_crooked_pair(export, tmp_path):
    summary = export(tmp_path, "kitti", 4, CROOKED)
    assert any("rectified" in note for note in summary["notes"]) and any("color" in note for note in summary["notes"])
    assert_kitti_reprojects(tmp_path, 2)
    assert_lidar_lands_on_the_depth(tmp_path, 3)
    for image in map(np.array, pykitti.odometry(str(tmp_path), "00").get_gray(3)):
        assert (image[-1] > 0).mean() > 0.9 and (image[100:, [0, -1]] > 0).mean() > 0.9  # no empty border


def test_euroc_keeps_its_lenses_and_its_imu_integrates_to_its_poses(export, tmp_path, evo):
    biased = {"sensors.imu": {"gyro_bias": 0.01, "accelerometer_bias": 0.05, "gyro_noise": 0, "accelerometer_noise": 0}}
    export(tmp_path, "euroc", 6, CROOKED | biased)
    root = tmp_path / "mav0"
    truth = evo.read_euroc_csv_trajectory(root / "state_groundtruth_estimate0/data.csv")
    assert truth.check()[0]
    stamps = np.loadtxt(root / "state_groundtruth_estimate0/data.csv", np.int64, delimiter=",", usecols=0).tolist()
    frames = np.loadtxt(root / "cam0/data.csv", str, delimiter=",", skiprows=1)
    assert sorted(file.name for file in (root / "cam1/data").iterdir()) == list(frames[:, 1]) and len(frames) == 6
    left, right = (yaml.safe_load((root / f"cam{slot}/sensor.yaml").read_text()) for slot in (0, 1))
    X_SL, X_SR = (np.reshape(one["T_BS"]["data"], (4, 4)) for one in (left, right))
    K, right_K = (
        np.array([[f, 0, x], [0, g, y], [0, 0, 1]]) for f, g, x, y in (left["intrinsics"], right["intrinsics"])
    )
    lens, right_lens = (np.array(one["distortion_coefficients"]) for one in (left, right))
    assert lens.tolist() == CROOKED["rover.cameras.left.distortion"]
    first, second, beside = (
        cv2.imread(str(root / f"cam{slot}/data/{frames[index, 1]}"), 0) for slot, index in ((0, 4), (0, 5), (1, 4))
    )
    depth = np.load(tmp_path / f"true_depth/{frames[4, 0]}.npy")
    X_W1, X_W2 = (truth.poses_se3[stamps.index(int(frames[index, 0]))] @ X_SL for index in (4, 5))
    assert_lands(reprojection_errors(first, second, depth, np.linalg.inv(X_W2) @ X_W1, K, (lens, lens)))
    assert_lands(reprojection_errors(first, beside, depth, np.linalg.inv(X_SR) @ X_SL, K, (lens, right_lens), right_K))

    imu = yaml.safe_load((root / "imu0/sensor.yaml").read_text())
    start = np.loadtxt(root / "state_groundtruth_estimate0/data.csv", delimiter=",", max_rows=1, skiprows=1)
    position, velocity, R_WS = start[1:4], start[8:11], Rotation.from_quat(start[4:8], scalar_first=True)
    samples, period = np.loadtxt(root / "imu0/data.csv", delimiter=",")[1:], 1 / imu["rate_hz"]
    for sample in samples[:, 1:] - start[11:]:
        half = Rotation.from_rotvec(sample[:3] * period / 2)
        gained = ((R_WS * half).apply(sample[3:]) - (0, 0, imu["gravity_magnitude"])) * period
        position, velocity, R_WS = position + (velocity + gained / 2) * period, velocity + gained, R_WS * half * half
    assert samples[-1, 0] >= float(frames[-1, 0]) and truth.path_length > 0.4
    assert position == pytest.approx(
        truth.positions_xyz[-1], abs=0.002
    )  # the physics' Euler step leads by half of 5 ms
    assert (R_WS.inv() * Rotation.from_matrix(truth.poses_se3[-1][:3, :3])).magnitude() < 1e-4


def test_tum_has_pinhole_pictures_and_depth_in_fifths_of_a_millimetre(export, tmp_path, evo):
    fisheye = {"rover.cameras.color": {"width": 256, "height": 192, "projection": "fisheye", "fov_deg": 80}}
    summary = export(tmp_path, "tum", 4, fisheye, camera="color", rate=4)
    assert any("no right pictures" in note for note in summary["notes"])
    truth = evo.read_tum_trajectory_file(tmp_path / "groundtruth.txt")
    colors, depths = (np.loadtxt(tmp_path / name, str, skiprows=3) for name in ("rgb.txt", "depth.txt"))
    assert truth.check()[0] and truth.timestamps.tolist() == colors[:, 0].astype(float).tolist() == [0, 0.25, 0.5, 0.75]
    depth = cv2.imread(str(tmp_path / depths[2, 1]), cv2.IMREAD_UNCHANGED)
    exact = np.load(sorted((tmp_path / "true_depth").iterdir())[2])
    assert depth.dtype == np.uint16 and (np.isfinite(exact) & (exact > 13.2)).any()
    assert abs(depth / 5000 - np.where(exact < 13.1071, exact, 0)).max() < 1.01e-4
    f, g, x, y = np.loadtxt(tmp_path / "calibration.txt")
    first, second = (cv2.imread(str(tmp_path / colors[index, 1]), 0) for index in (2, 3))
    X_21 = np.linalg.inv(truth.poses_se3[3]) @ truth.poses_se3[2]
    assert_lands(reprojection_errors(first, second, depth / 5000, X_21, np.array([[f, 0, x], [0, g, y], [0, 0, 1]])))


def test_pycocotools_reads_scattered_views_of_varied_worlds(export, tmp_path):
    summary = export(tmp_path, "coco", 3, sequences=2, scatter=1.5, vary={"sun": None, "soil": None}, overrides=WIDE)
    assert summary["frames"] == 3 and any("no IMU" in note for note in summary["notes"])
    coco, seen, headings = COCO(tmp_path / "annotations/instances.json"), set(), set()
    assert [(one["sequence"], one["frame"]) for one in coco.imgs.values()] == [(0, 0), (0, 1), (1, 0)]
    for image in coco.imgs.values():
        root, stem = tmp_path / f"sequences/{image['sequence']:02d}", f"{image['frame']:06d}"
        picture = Image.open(tmp_path / "images" / image["file_name"])
        assert (picture.mode, picture.size) == ("RGB", (image["width"], image["height"]))
        instances, classes = (
            np.load(root / f"instances/{stem}.npz")["instances"],
            Image.open(root / f"classes/{stem}.png"),
        )
        found = coco.loadAnns(coco.getAnnIds(imgIds=image["id"]))
        assert {one["instance"] for one in found} == set(np.unique(instances)) - {0}
        for one in found:
            mask, category = coco.annToMask(one) > 0, coco.cats[one["category_id"]]["name"]
            assert np.array_equal(mask, instances == one["instance"])
            assert set(np.array(classes)[mask]) == {{"rock": 2, "rover": 3, "object": 4, "crater": 6}[category]}
            seen.add(one.get("name", category))
        headings.add(round(json.loads((root / f"frames/{stem}.json").read_text())["chassis_pose"][0][0], 3))
    assert seen >= {"rock", "crater", "wall"} and len(headings) == 3
    values = [json.loads((tmp_path / f"sequences/0{k}/sequence.json").read_text())["values"] for k in (0, 1)]
    assert [one["seed"] for one in values] == [3, 4]
    for k, one in enumerate(values):
        sun = json.loads((tmp_path / f"sequences/0{k}/frames/000000.json").read_text())["sun"]
        assert np.degrees(np.arcsin(sun[2])) == pytest.approx(one["world.sun.elevation_deg"])
    assert values[0]["world.sun.azimuth_deg"] != values[1]["world.sun.azimuth_deg"]


@given(arrays(np.int32, st.tuples(st.integers(1, 40), st.integers(1, 40)), elements=st.integers(0, 3)))
def test_annotations_are_those_that_pycocotools_makes(instances):
    found = annotations(instances, np.full(instances.shape, 2), {})
    assert [one["instance"] for one in found] == sorted(set(instances.ravel()) - {0})
    for one in found:
        encoded = masks.encode(np.asfortranarray(instances == one["instance"], np.uint8))
        assert one["segmentation"] == {"size": encoded["size"], "counts": encoded["counts"].decode()}
        assert (one["area"], one["bbox"]) == (masks.area(encoded), masks.toBbox(encoded).tolist())
