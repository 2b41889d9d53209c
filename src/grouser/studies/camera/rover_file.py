"""Writes a calibration as a rover file: the original rover, with its cameras overridden by the measured ones."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from grouser.rovers.cameras import CameraSettings
from grouser.rovers.description import RoverDescription
from grouser.rovers.load import load_rover
from grouser.rovers.settings import RoverSettings, bundled_rovers
from grouser.sensors.camera import calibrate
from grouser.studies.camera.fitting import CameraFit, Intrinsics
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import merge, validate

_LONGEST_SIDE = 4096  # px, of a simulated camera


def choose_cameras(rover: RoverDescription, name: str | None, paired: bool | None) -> list[str]:
    """The named camera (by default the first pair's left), and its right partner unless `paired` is False."""
    partners = {camera.right_of: right for right, camera in reversed(rover.cameras.items()) if camera.right_of}
    name = name or next((one for one in rover.cameras if one in partners), next(iter(rover.cameras), ""))
    if name not in rover.cameras:
        raise InputError(f"--camera: {unknown_name('camera', name, rover.cameras)}")
    if paired and name not in partners:
        raise InputError(f"--camera {name}: is not the left of a pair on {rover.name}; name one that is")
    for one in (name, partners.get(name, name)):
        if rover.cameras[one].projection == "fisheye":
            raise InputError(f"--camera: {one} is a fisheye, and only pinhole lenses are fitted; name another camera")
    return [name, partners[name]] if name in partners and paired is not False else [name]


def rover_file(fit: CameraFit, names: Sequence[str], rover: RoverSettings, path: Path) -> str:
    """The text for a file at `path`. What a description cannot hold is added to the fit's notes."""
    cameras = {name: _lens_keys(lens, name, fit.notes) for name, lens in zip(names, fit.lenses, strict=True)}
    if fit.X_LR is not None:
        cameras[names[1]] |= _place_keys(fit, names, rover)
    table = rover.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    if rover.model and rover.model not in bundled_rovers():
        table["model"] = Path(os.path.relpath(rover.model, path.absolute().parent)).as_posix()
    heading = f"# Cameras calibrated from {fit.views} views, with an error of {fit.error:.3f} px RMS.\n"
    return heading + tomli_w.dumps(merge({"version": 1} | table, {"cameras": cameras}))


def _lens_keys(lens: Intrinsics, name: str, notes: list[str]) -> dict[str, Any]:
    (width, height), shrink = lens.size, math.ceil(max(lens.size) / _LONGEST_SIDE)
    if shrink > 1:
        notes.append(f"{name} is written with {shrink} x {shrink} pixels binned, as a side is {_LONGEST_SIDE} at most")
    keys: dict[str, Any] = {"width": width // shrink, "height": height // shrink}
    keys["fov_deg"] = round(math.degrees(2 * math.atan(keys["width"] * shrink / 2 / lens.K[0, 0])), 4)
    keys["principal_point"] = np.round((lens.K[:2, 2] + 0.5) / shrink - 0.5, 3).tolist()
    keys["distortion"] = (np.round(lens.distortion, 6) + 0.0).tolist()
    if fault := validate(CameraSettings, keys, f"the fit of {name}").lens_fault():
        raise InputError(
            f"the fit of {name} is no lens ({fault.partition(';')[0]}); add views in the picture's corners"
        )
    return keys


def _place_keys(fit: CameraFit, names: Sequence[str], rover: RoverSettings) -> dict[str, Any]:
    """The left camera stays where it is. The right one's position is measured from its own mount."""
    assert fit.X_LR is not None
    table = rover.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    on_mount = merge(table, {"cameras": {names[1]: {"position": [0, 0, 0]}}})
    cameras = load_rover(validate(RoverSettings, on_mount, "--rover")).cameras
    X_BR = calibrate(cameras[names[0]]).X_BC @ fit.X_LR
    x, y, z = X_BR[:3, 2]
    return {
        "position": (np.round(X_BR[:3, 3] - cameras[names[1]].position, 6) + 0.0).tolist(),
        "roll_deg": round(math.degrees(math.atan2(-X_BR[2, 0], -X_BR[2, 1])), 4),
        "pitch_deg": round(math.degrees(math.atan2(-z, math.hypot(x, y))), 4),
        "yaw_deg": round(math.degrees(math.atan2(y, x)), 4),
    }
