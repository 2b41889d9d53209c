"""Other versions of MuJoCo in the same folder, and the pins that keep private interfaces still."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import mujoco
import pytest

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
FOLDER = Path(mujoco.__file__).parent


def grouser_with(packages, *arguments):
    paths = os.pathsep.join(filter(None, [str(packages), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "grouser", *arguments]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True)


@pytest.mark.parametrize(
    "source",
    [
        "raise OSError('libmujoco.so.3.3.7: cannot open shared object file')",  # version 3 was installed first
        "def mj_versionString(): return '3.3.7'",  # or second
    ],
)
def test_a_clash_with_mujoco_3_is_explained(tmp_path, source):
    (tmp_path / "mujoco.py").write_text(source)
    (tmp_path / "mujoco-3.3.7.dist-info").mkdir()
    (tmp_path / "mujoco-3.3.7.dist-info/METADATA").write_text("Name: mujoco\nVersion: 3.3.7\n")
    result = grouser_with(tmp_path, "run", "lru-yard", "--set", "duration=1")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "mujoco 3.3.7 is installed too" in result.stderr and "pip uninstall -y mujoco" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the names are Linux's")
def test_the_library_is_chosen_by_its_version(tmp_path):
    (package := tmp_path / "mujoco").mkdir()
    for version in range(20):  # so many that one of them is listed first, in any order of a folder
        (package / f"libmujoco.so.3.{version}.0").write_text("not this one")
    for file in FOLDER.iterdir():
        (package / file.name).symlink_to(file)
    result = grouser_with(tmp_path, "run", "lru-yard", "--set", "duration=1", "--set", "report.picture=false")
    assert result.returncode == 0, result.stderr


def test_the_version_that_is_checked_is_the_one_that_is_installed():
    from grouser.support.mujoco_library import SERIES

    assert any(one.startswith(f"mujoco-core>={SERIES},<") for one in PROJECT["dependencies"])


@pytest.mark.parametrize("package", ["numba", "mujoco-core", "xacro"])
def test_a_package_whose_private_parts_are_used_is_capped(package):
    assert any(one.startswith(package) and ",<" in one for one in PROJECT["dependencies"])
