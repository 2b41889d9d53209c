import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import grouser
from grouser.cli.app import app
from grouser.rovers.load import load_rover
from grouser.sensors.camera import calibrate as calibration_of
from grouser.studies.camera.board import in_matching_order
from grouser.studies.camera.fitting import CameraFit, Intrinsics
from grouser.studies.camera.pictures import pair_up
from grouser.studies.camera.rover_file import rover_file
from grouser.support.errors import InputError, InputWarning

#: Unlike the LRU's own in every figure, so that nothing can be recovered by copying.
TRUE = {"width": 640, "height": 480, "fov_deg": 70, "distortion": [-0.15, 0.04], "principal_point": [325, 235]}
FOCAL = 320 / math.tan(math.radians(35))


def calibrate(*arguments):
    result = CliRunner().invoke(app, ["calibrate", "camera", "--json", *map(str, arguments)], catch_exceptions=False)
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    """A folder of rendered pairs, and the summary of their calibration."""
    folder = tmp_path_factory.mktemp("calibration")
    keys = [f"rover.cameras.{name}.{key}={value}" for name in ("left", "right") for key, value in TRUE.items()]
    keys += ["rover.cameras.right.position=[0, -0.075, 0]", "rover.cameras.right.yaw_deg=1.5"]
    options = ["--rover", "lru", "--views", 14, "--save-views", folder / "views", "--out", folder / "rendered.toml"]
    return folder / "views", calibrate(*options, *(f"--set={key}" for key in keys))


def test_rendered_views_give_the_focal_length_and_baseline_within_half_a_percent(taken):
    summary = taken[1]
    assert [lens["focal"] for lens in summary["cameras"].values()] == pytest.approx([FOCAL, FOCAL], rel=0.005)
    assert summary["baseline"] == pytest.approx(0.12, rel=0.005)


def test_pictures_become_a_rover_that_has_the_cameras_that_took_them(taken, tmp_path):
    views, out = taken[0], tmp_path / "mine.toml"
    calibrate(views / "left*", "--right", views / "right*", "--square", taken[1]["square"], "--rover=lru", "--out", out)
    left, right, _ = load_rover(grouser.load_scenario(None, {"rover.model": str(out)}).rover).cameras.values()
    assert (left.width, left.focal) == (640, pytest.approx(FOCAL, rel=0.005))
    assert left.center == pytest.approx((325, 235), abs=2.5)  # 3 standard deviations, which is also 0.3° of yaw
    assert left.distortion[0] == pytest.approx(-0.15, abs=0.01)
    assert np.subtract(right.position, left.position) == pytest.approx([0, -0.12, 0], abs=0.002)
    assert right.yaw_deg == pytest.approx(1.5, abs=0.3)


def test_one_camera_from_mixed_formats_with_a_view_that_lacks_the_board(taken, tmp_path):
    for index, file in enumerate(sorted(taken[0].glob("left*"))):
        image = Image.open(file)
        if index % 2:
            image.convert("RGB").save(tmp_path / f"Foto {index} é.JPG", quality=95)
        else:
            Image.fromarray(np.array(image).astype(np.uint16) * 16).save(tmp_path / f"{index}.tif")
    Image.new("L", (640, 480), 90).save(tmp_path / "wall.png")
    (tmp_path / "notes.txt").write_text("not a picture")
    summary = calibrate(tmp_path, "--camera", "panorama", "--out", tmp_path / "one.toml")
    assert summary["cameras"]["panorama"]["focal"] == pytest.approx(FOCAL, rel=0.005)
    assert (summary["views"], summary["baseline"]) == (14, None) and "wall.png" in summary["notes"][0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("left-0[1-5]* --board 10x7", "try --board 9x6"),
        ("left* --board nine", "--board 9x6"),
        ("left* --right right*", "--square"),
        ("left* --square 25", "in metres"),
        ("right-0* --right left-0* --square 0.05", "exchange the two"),
        ("left* --right . --square 0.05", "both cameras"),
        ("nowhere", "has no pictures"),
        ("left* --camera lfet", "left"),
        ("left* --out ../rendered.toml", "exists"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(taken, monkeypatch, arguments, words):
    monkeypatch.chdir(taken[0])
    with pytest.raises(InputError, match=words):
        calibrate(*arguments.split())
    assert not list(taken[0].glob("*.toml"))


def test_one_pose_repeated_and_a_broken_file_are_refused(taken, tmp_path):
    for index in range(5):
        shutil.copy(taken[0] / "left-01.png", tmp_path / f"{index}.png")
    with pytest.raises(InputError, match="tilt"):
        calibrate(tmp_path, "--out", tmp_path / "same.toml")
    (tmp_path / "0.png").write_bytes((tmp_path / "1.png").read_bytes()[:500])
    with pytest.raises(InputError, match=r"0\.png: cannot be read"):
        calibrate(tmp_path, "--out", tmp_path / "same.toml")


def test_pairs_go_by_their_numbers_when_one_is_missing():
    lefts, rights = [Path(f"cam0_{n}.png") for n in (1, 2, 3)], [Path(f"cam1_{n:02}.png") for n in (1, 3)]
    with pytest.warns(InputWarning, match=r"cam0_2\.png"):
        assert pair_up(lefts, rights) == [(lefts[0], rights[0]), (lefts[2], rights[1])]


@pytest.mark.parametrize("turns", range(4))
def test_a_square_board_counted_from_any_corner_is_put_in_order(turns):
    grid = 30.0 * np.dstack(np.indices((5, 5)))
    assert (in_matching_order(np.rot90(grid - 40, turns), grid) == grid - 40).all()


def test_views_and_a_seed_with_the_users_pictures_are_noted_as_unused(taken, tmp_path):
    options = [str(taken[0] / "left*"), "--views=5", "--seed=2", "--out", str(tmp_path / "mine.toml")]
    result = CliRunner().invoke(app, ["calibrate", "camera", *options])
    assert result.exit_code == 0
    assert "--views is not used" in result.stderr and "--seed is not used" in result.stderr


def test_the_right_cameras_roll_is_written(tmp_path):
    def rover(keys):
        return grouser.load_scenario(None, {"rover.model": "lru"} | keys).rover

    cameras = load_rover(rover({"rover.cameras.right.roll_deg": 1.5})).cameras
    left, right = calibration_of(cameras["left"]), calibration_of(cameras["right"])
    lenses = [Intrinsics((one.width, one.height), one.K, np.zeros(5), 0.0) for one in (left, right)]
    fit, out = CameraFit(lenses, np.linalg.inv(left.X_BC) @ right.X_BC, 0.0, 4), tmp_path / "rolled.toml"
    out.write_text(rover_file(fit, ["left", "right"], rover({}), out))
    assert load_rover(rover({"rover.model": str(out)})).cameras["right"].roll_deg == pytest.approx(1.5)
