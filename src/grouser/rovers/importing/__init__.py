"""Reads rovers from URDF, xacro and MJCF files. `model` has the steps in their order."""

import re
from pathlib import Path

from grouser.support.text import decode

MODEL_SUFFIXES = (".urdf", ".xacro", ".mjcf", ".sdf")


def is_model_file(path: Path) -> bool:
    """Whether a file claims to hold a robot, by its name or, if that only says XML, by its root element."""
    if path.suffix.lower() != ".xml" or not path.is_file():
        return path.suffix.lower() in MODEL_SUFFIXES
    with path.open("rb") as file:
        return bool(re.search(r"<(robot|mujoco|sdf)[\s/>]", decode(file.read(1 << 16))))


def sidecar_of(model: Path) -> Path:
    """The file of overrides that belongs to a model: rover.grouser.toml for rover.urdf.xacro."""
    name = model
    while name.suffix.lower() in (*MODEL_SUFFIXES, ".xml"):
        name = name.with_suffix("")
    return name.with_name(f"{name.name}.grouser.toml")
