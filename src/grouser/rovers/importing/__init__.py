"""Reads rovers from URDF, xacro, SDF and MJCF files. `model` has the steps in their order."""

import os
import re
from pathlib import Path

from pydantic import ValidationInfo

from grouser.support.errors import InputError
from grouser.support.settings import existing_file, locate
from grouser.support.text import decode

MODEL_SUFFIXES = (".urdf", ".xacro", ".mjcf", ".sdf")


def is_model_file(path: Path) -> bool:
    """Whether a file claims to hold a robot, by its name or, if that only says XML, by its root element."""
    if path.suffix.lower() != ".xml" or not path.is_file():
        return path.suffix.lower() in MODEL_SUFFIXES
    with path.open("rb") as file:
        return bool(re.search(r"<(robot|mujoco|sdf)[\s/>]", decode(file.read(1 << 16))))


def existing_model(name: str, info: ValidationInfo) -> str:
    """The file that a scenario's key names, which may be by a Gazebo model's folder."""
    if not is_model_folder(folder := locate(name, info)):
        return existing_file(name, info)
    from grouser.rovers.importing.sdf.resources import model_file

    try:
        return str(model_file(folder))
    except InputError as error:
        raise ValueError(str(error)) from None


def package_folders(packages: dict[str, str] | None, info: ValidationInfo) -> dict[str, str] | None:
    """The folders of a `packages` table."""
    folders = {name: locate(folder, info) for name, folder in (packages or {}).items()}
    for name, folder in folders.items():
        if not folder.is_dir():
            raise ValueError(f"there is no folder {folder} for the package {name!r}; check the path")
    return {name: str(folder) for name, folder in folders.items()} or None


def is_sdf_name(name: str) -> bool:
    return name.lower().removesuffix(".xacro").endswith((".sdf", ".world"))


def is_model_folder(path: Path) -> bool:
    return any(os.path.isfile(path / name) for name in ("model.config", "manifest.xml", "model.sdf"))


def sidecar_of(model: Path) -> Path:
    """The file of overrides that belongs to a model: rover.grouser.toml for rover.urdf.xacro."""
    name = model
    while name.suffix.lower() in (*MODEL_SUFFIXES, ".xml"):
        name = name.with_suffix("")
    return name.with_name(f"{name.name}.grouser.toml")
