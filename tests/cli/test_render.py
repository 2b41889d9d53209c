import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from grouser import InputError
from grouser.cli.app import app


def render(*arguments):
    return CliRunner().invoke(app, ["render", "lru-yard", *map(str, arguments)], catch_exceptions=False)


def test_render_writes_every_camera_with_a_calibration_that_fits_its_depth(tmp_path):
    printed = render("--out", tmp_path, "--set", "terrain.source=flat", "--set", "terrain.craters=false",
                     "--set", "terrain.hills=false", "--json")  # fmt: skip
    cameras = json.loads((tmp_path / "cameras.json").read_text())
    assert json.loads(printed.stdout) == cameras
    assert cameras["sun"] == {"azimuth_deg": 150, "elevation_deg": 18}
    modes = {name: Image.open(tmp_path / f"{name}.png").mode for name in ("left", "right", "color", "labels")}
    assert modes == {"left": "L", "right": "L", "color": "RGB", "labels": "L"}

    depth, labels = np.load(tmp_path / "depth.npy"), np.array(Image.open(tmp_path / "labels.png"))
    rows, columns = np.nonzero((labels == cameras["left"]["labels"]["soil"]) & (depth < 50))
    points = np.linalg.inv(cameras["left"]["K"]) @ [columns, rows, np.ones(len(rows))] * depth[rows, columns]
    X_WC = np.array(cameras["left"]["pose"])
    assert abs(X_WC[2, :3] @ points + X_WC[2, 3]).max() < 1e-3


def test_render_overwrites_nothing_unless_forced(tmp_path):
    (tmp_path / "right.png").write_text("mine")
    with pytest.raises(InputError, match=r"right\.png.*--force"):
        render("--out", tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["right.png"]
    assert (tmp_path / "right.png").read_text() == "mine"
