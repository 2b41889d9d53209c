"""What each camera publishes about itself, the depth stream included. Nothing here needs the renderer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from grouser.interface.messages import Calibration
from grouser.rovers.cameras import R_BODY_OPTICAL, CameraSettings
from grouser.rovers.description import RoverDescription
from grouser.rovers.solids import rotation_from_rpy
from grouser.sensors.camera_depth import DepthStream
from grouser.support.errors import InputError

_LEAST_PARALLEL = 0.9  # the cosine between a pair's axes, and between its baseline and the left camera's x


def calibrate(camera: CameraSettings) -> Calibration:
    X_BC = np.eye(4)
    X_BC[:3, :3] = rotation_from_rpy(*np.radians([camera.roll_deg, camera.pitch_deg, camera.yaw_deg])) @ R_BODY_OPTICAL
    X_BC[:3, 3] = camera.position
    K = np.array([[camera.focal, 0, camera.center[0]], [0, camera.focal, camera.center[1]], [0, 0, 1]])
    encoding: Literal["mono8", "rgb8"] = "rgb8" if camera.color else "mono8"
    lens = camera.width, camera.height, K, camera.coefficients
    return Calibration(*lens, camera.link, X_BC, camera.rate, encoding, camera.right_of, camera.projection)


def stereo_partner(rover: RoverDescription, left: str) -> str:
    """The right camera that depth is matched with."""
    right = next((name for name, camera in rover.cameras.items() if camera.right_of == left), None)
    fix = 'or set sensors.depth.source = "render"'
    if right is None:
        raise InputError(f'sensors.depth.source: "stereo" needs a camera with right_of = "{left}"; add one, {fix}')
    ours, theirs = rover.cameras[left], rover.cameras[right]
    if (ours.link, ours.rate) != (theirs.link, theirs.rate):
        raise InputError(f"rover.cameras.{right}: matching needs the same link and rate as {left}; change it, {fix}")
    X_LR = np.linalg.inv(calibrate(ours).X_BC) @ calibrate(theirs).X_BC
    if X_LR[2, 2] < _LEAST_PARALLEL or X_LR[0, 3] <= _LEAST_PARALLEL * np.linalg.norm(X_LR[:3, 3]):
        raise InputError(f"rover.cameras.{right}: must be to the right of {left} and look the same way, {fix}")
    return right


def calibrations(rover: RoverDescription, depth_streams: Mapping[str, DepthStream]) -> dict[str, Calibration]:
    """Those of every camera, and of the depth streams."""
    found = {name: calibrate(camera) for name, camera in rover.cameras.items()}
    for name, stream in depth_streams.items():
        found[name] = replace(found[stream.camera], encoding="32FC1", right_of="", rate=stream.schedule.rate)
    return found
