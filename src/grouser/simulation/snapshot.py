"""One frame of every camera, as files."""

import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from grouser.render.labels import Label
from grouser.sensors.camera import DEPTH
from grouser.support.errors import InputError

if TYPE_CHECKING:
    from grouser.simulation.simulation import Simulation

VERSION = 1  # of a camera's entry in cameras.json
_TAKEN = ("sun", "labels", "chase")  # names of other keys and files
_CHASE_SIZE = {"width": 1280, "height": 720}


def write_snapshot(
    simulation: "Simulation", folder: Path, time: float, chase: bool, force: bool
) -> tuple[list[Path], dict[str, Any]]:
    """Drive until `time` and take the pictures. Returns the files, and what cameras.json holds."""
    cameras = simulation.cameras
    names = [name for name in cameras.calibrations if name != DEPTH]
    for name in names:
        if name.lower() in _TAKEN or not re.fullmatch(r"\w[\w. -]{0,99}", name):
            raise InputError(f"rover.cameras: {name!r} cannot name a picture here; rename that camera")
    files = [f"{name}.png" for name in names] + ["depth.npy", "labels.png"] * bool(names) + ["chase.png"] * chase
    paths = [folder / file for file in (*files, "cameras.json")]
    _claim(folder, paths, force)

    simulation.rover.sleep(time)
    for name in names:
        Image.fromarray(cameras.image(name)).save(folder / f"{name}.png")
    if names:
        np.save(folder / "depth.npy", cameras.measured_depth())
        Image.fromarray(cameras.labels()).save(folder / "labels.png")
    if chase:
        Image.fromarray(cameras.chase(**_CHASE_SIZE)).save(folder / "chase.png")
    described = _describe(simulation, names)
    paths[-1].write_text(json.dumps(described, indent=2) + "\n", encoding="utf-8")
    return paths, described


def _claim(folder: Path, paths: list[Path], force: bool) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made a folder: {error.strerror}; give --out another") from None
    for path in paths:
        if path.exists() and not force:
            raise InputError(f"{path}: is already there, and is left as it is; give --out a new folder, or add --force")


def _describe(simulation: "Simulation", names: list[str]) -> dict[str, Any]:
    cameras = simulation.cameras
    azimuth, elevation = map(math.degrees, simulation._sun.angles(simulation.time))
    described: dict[str, Any] = {}
    for name in names:
        calibration = cameras.calibrations[name]
        described[name] = {
            "K": calibration.K.tolist(),
            "distortion": calibration.distortion.tolist(),
            "pose": cameras.pose(name).tolist(),
            "width": calibration.width,
            "height": calibration.height,
            "time": round(simulation.time, 9),
            "version": VERSION,
        }
    if cameras.main:
        described[cameras.main]["labels"] = {label.name.lower(): label.value for label in Label}
    sun = {"azimuth_deg": round(azimuth, 9), "elevation_deg": round(elevation, 9)}
    return described | {"sun": sun}
