"""Workers, resuming, faults and refusals."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from typer.testing import CliRunner

from grouser import GrouserError, InputError
from grouser.cli.app import app
from grouser.studies.dataset.folder import DatasetFolder

TINY = {f"rover.cameras.{name}": {"width": 32, "height": 24, "rate": 5} for name in ("left", "right", "color")}


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def test_a_killed_export_of_two_workers_resumes_to_the_files_of_one(scenario, export, kitti, tmp_path):
    command = f"-m grouser dataset {scenario} --format kitti --frames 8 --workers 2 --out {tmp_path}"
    with subprocess.Popen([sys.executable, *command.split()]) as process:
        try:
            while not any(tmp_path.glob("sequences/00/frames/*")):
                assert process.poll() is None
                time.sleep(0.002)
        finally:
            process.kill()
    assert not json.loads((tmp_path / "manifest.json").read_text())["finished"]
    assert 0 < export(tmp_path, "kitti", 8)["resumed"] < 8
    assert contents(tmp_path) == contents(kitti)


def test_a_cluster_makes_again_just_what_is_missing(export, kitti, tmp_path):
    distributed = pytest.importorskip("distributed")
    shutil.copytree(kitti, out := tmp_path / "out")
    for name in ("image_1/000003.png", "velodyne/000007.bin", "imu.csv", "calib.txt"):
        (out / "sequences/00" / name).unlink()
    settings = {"n_workers": 1, "threads_per_worker": 1, "memory_limit": 0, "processes": False, "protocol": "tcp"}
    settings |= {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(scheduler_kwargs=scheduler, **settings) as cluster:
        assert export(out, "kitti", 8, scheduler=cluster.scheduler_address)["resumed"] == 6
    assert contents(out) == contents(kitti)


def test_faults_are_in_the_data_and_named(export, tmp_path):
    faults = [
        {"time": 0.1, "duration": 0.4, "target": "right", "kind": "dropout"},
        {"time": 0.7, "target": "top", "kind": "dropout"},
        {"time": 0.105, "duration": 0.1, "target": "imu", "kind": "dropout"},
    ]
    slow = {"rover.cameras.left.rolling_shutter": 0.01, "sensors.depth.noise": 0.1, "duration": 0.6}
    notes = "\n".join(export(tmp_path, "tum", 4, TINY | slow | {"faults": faults})["notes"])
    assert np.loadtxt(tmp_path / "groundtruth.txt")[:, 0].tolist() == [0, 0.6, 0.8, 1.0]
    assert [file.stat().st_size > 0 for file in sorted(tmp_path.glob("lidar_top/*"))] == [True, True, False, False]
    assert len(np.loadtxt(tmp_path / "imu.csv", delimiter=",")) == 101 - 10
    for named in ("2 triggers", "dropout of right", "top was off", "10 samples", "rolling", "true depth", "duration"):
        assert named in notes


def test_a_run_that_ends_early_gives_what_it_has_and_says_why(scenario, tmp_path):
    options = ["--format", "euroc", "--frames", "9", "--rate", "0.8", "--workers", "1", "--json", "--out", tmp_path]
    result = CliRunner().invoke(app, ["dataset", str(scenario), *map(str, options)])
    assert isinstance(result.exception, GrouserError) and not isinstance(result.exception, InputError)
    assert "only 3 of 9 frames: the run ended as completed at 3 s" in str(result.exception)
    assert json.loads(result.stdout)["frames"] == len(list(tmp_path.glob("mav0/cam0/data/*"))) == 3


@pytest.mark.parametrize(
    ("layout", "frames", "keys", "message"),
    [
        ("kitti", 9, {}, "begun with --frames = 8, where it is now 9"),
        ("tum", 8, {}, 'begun with --format = "kitti"'),
        ("kitti", 8, {"vary": {"soil": None}}, "begun with --vary world.soil = not given"),
        ("kitti", 8, {"overrides": {"world.sun.azimuth_deg": 3}}, r"world.sun.azimuth_deg = 170.0, where it is now 3"),
    ],
)
def test_resuming_with_other_options_is_refused_by_name(export, kitti, layout, frames, keys, message):
    before = contents(kitti)
    with pytest.raises(InputError, match=message):
        export(kitti, layout, frames, **keys)
    assert contents(kitti) == before


def test_a_folder_that_holds_something_else_or_is_in_use_is_refused(export, tmp_path):
    (tmp_path / "manifest.json").write_text("[]")
    with pytest.raises(InputError, match="not a dataset"):
        export(tmp_path, "tum", 1)
    with pytest.raises(InputError, match="is no folder"):
        export(tmp_path / "manifest.json", "tum", 1)
    assert contents(tmp_path) == {"manifest.json": b"[]"}
    held = DatasetFolder(tmp_path / "held", {})
    with pytest.raises(InputError, match="in use"):
        export(tmp_path / "held", "tum", 1)
    held.close()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--format kiti", "did you mean 'kitti'"),
        ("--frames 0", "--frames: must be from 1"),
        ("--sequences 3", "--sequences"),
        ("--rate nan", "--rate"),
        ("--scatter -1", "--scatter"),
        ("--scatter 30 --set terrain.size=40", "off the map"),
        ("--camera lft", "did you mean 'left'"),
        ("--rover scout", "--rover"),
        ("--workers 0", "--workers"),
        ("--vary moon", "takes sun, soil"),
        ("--vary world.soil.colour={uniform=[0,1]}", "world.soil.colour"),
        ("--vary sun --set world.time=2030-01-01", "places the Sun"),
        ("--vary soil --set world.soil=clay", "keep one"),
        ("--frames 1000000", "samples of the IMU"),
        ("--frames 1000000 --scatter 1 --set rover.cameras.left={width=4096,height=4096}", "GB free"),
        ("--workers 1 --set drive.mode=autonomous", "drive.goal: is missing"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(scenario, tmp_path, options, message):
    usual = f"dataset {scenario} --format tum --frames 2 --out {tmp_path / 'out'}"
    error = CliRunner().invoke(app, f"{usual} {options}".split()).exception
    assert isinstance(error, InputError) and message in str(error)
    assert not (tmp_path / "out").exists()
