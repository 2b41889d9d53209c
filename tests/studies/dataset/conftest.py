from pathlib import Path

import pytest

from grouser.studies.dataset.export import export_dataset
from grouser.studies.dataset.options import Options
from grouser.studies.dataset.plan import DatasetPlan

#: The mast pans as the rover drives a curve, so the cameras move against the chassis and its lidar.
CONTROLLER = """
def drive(rover):
    rover.drive(0.4, 0.15)
    for step in range(1, 31):
        rover.motors["pan"].set_position(0.01 * step)
        rover.sleep(0.1)
"""
SCENARIO = """
seed = 3
world.sun = { azimuth_deg = 170, elevation_deg = 30 }
drive.controller = "mine.py:drive"
objects.crate = { shape = "box", size = 0.4, position = [4, 1] }
[terrain]
source = "flat"
rocks = { coverage = 0.03, min_diameter = 0.1 }
place = [{ kind = "crater", position = [4, -0.7], diameter = 1.6, depth = 0.25 }]
[rover]
model = "lru"
cameras.left = { width = 256, height = 192, rate = 3 }
cameras.right = { width = 256, height = 192, rate = 3 }
cameras.color = { width = 256, height = 192 }
devices.top = { kind = "lidar", position = [0.2, 0.1, 0.9], yaw_deg = 20, channels = 12, samples = 240, rate = 2, \
vertical_fov_deg = [-35, -8] }
"""


@pytest.fixture(scope="session")
def scenario(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("scenario")
    (folder / "mine.py").write_text(CONTROLLER)
    (folder / "yard.toml").write_text(SCENARIO)
    return folder / "yard.toml"


@pytest.fixture(scope="session")
def export(scenario):
    """Exports in this process, and returns the summary."""

    def run(out, layout, frames, overrides=None, scheduler=None, **options):
        plan = DatasetPlan(str(scenario), overrides or {}, Options(layout, frames, **options))
        return export_dataset(plan, out, None if scheduler else 1, scheduler)

    return run


@pytest.fixture(scope="session")
def kitti(export, tmp_path_factory) -> Path:
    export(out := tmp_path_factory.mktemp("kitti"), "kitti", 8)
    return out
