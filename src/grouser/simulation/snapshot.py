"""One frame of every camera, as files."""

import io
import json
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from grouser.render.labels import Label
from grouser.simulation.cameras import Cameras
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Array
from grouser.support.errors import InputError
from grouser.support.files import check_new, write_files

VERSION = 1  # of a camera's entry in cameras.json
_TAKEN = ("sun", "labels", "chase")  # names of other keys and files
_CHASE_SIZE = {"width": 1280, "height": 720}


def write_snapshot(
    simulation: Simulation, folder: Path, time: float, chase: bool, force: bool, rover: str | None = None
) -> tuple[list[Path], dict[str, Any]]:
    """Drive until `time` and take a rover's pictures. Returns the files, and what cameras.json holds."""
    entity = simulation.scene.rovers[rover] if rover else simulation.scene.first
    cameras = entity.cameras
    names = [name for name in cameras.calibrations if name not in cameras.depth_streams]
    for name in names:
        if name.lower() in _TAKEN or not re.fullmatch(r"\w[\w. -]{0,99}", name):
            raise InputError(f"{entity.member.key}.cameras: {name!r} cannot name a picture here; rename that camera")
    files = (
        [f"{name}.png" for name in names]
        + ["depth.npy", "labels.png", "truth.npz"] * bool(names)
        + ["chase.png"] * chase
    )
    paths = [folder / file for file in (*files, "cameras.json")]
    _check_free(paths, force)

    simulation.rover.sleep(time)
    contents = [_png(cameras.image(name)) for name in names]
    if names:
        np.save(depth := io.BytesIO(), cameras.measured_depth())
        truth, rest = cameras.truth(), io.BytesIO()
        np.savez_compressed(rest, **{key: getattr(truth, key) for key in ("depth", "normals", "classes", "instances")})
        contents += [depth.getvalue(), _png(truth.labels), rest.getvalue()]
    if chase:
        contents.append(_png(cameras.chase(**_CHASE_SIZE)))
    described = _describe(simulation, cameras, names)
    contents.append(json.dumps(described, indent=2).encode() + b"\n")
    write_files(dict(zip(paths, contents, strict=True)), replace=force)
    return paths, described


def _png(image: Array) -> bytes:
    Image.fromarray(image).save(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def _check_free(paths: list[Path], force: bool) -> None:
    for path in paths:
        if not os.path.lexists(path):
            check_new(path)
        elif not force:
            raise InputError(f"{path}: is already there, and is left as it is; give --out a new folder, or add --force")


def _describe(simulation: Simulation, cameras: Cameras, names: list[str]) -> dict[str, Any]:
    azimuth, elevation = map(math.degrees, simulation.scene.sun.angles(simulation.time))
    described: dict[str, Any] = {}
    for name in names:
        calibration = cameras.calibrations[name]
        described[name] = {
            "K": calibration.K.tolist(),
            "distortion": calibration.distortion.tolist(),
            "projection": calibration.projection,
            **dict(zip(("exposure_time", "gain"), cameras.exposure(name), strict=True)),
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
