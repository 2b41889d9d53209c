"""Frames as `sensor_msgs/Image` and `PointCloud2`, and calibrations as `sensor_msgs/CameraInfo`."""

from typing import Any

import numpy as np

from grouser.interface.messages import Calibration, Frame
from grouser.interface.points import depth_points
from grouser.links.ros.types import header, message
from grouser.support.arrays import Array, Floats

_FLOAT32 = 7  # as a PointField's datatype


def image_message(frame: Frame, calibration: Calibration, optical_frame: str) -> Any:
    height, width = frame.image.shape[:2]
    data = np.ascontiguousarray(frame.image).reshape(-1).view(np.uint8)
    fields = height, width, calibration.encoding, 0, len(data) // height, data
    return message("sensor_msgs/Image", header(frame.time, optical_frame), *fields)


def points_message(depth: Frame, calibration: Calibration, frame: str, X_FC: Floats, colors: Array | None) -> Any:
    """An organised cloud in the frame F, with NaN where there is no depth. `colors` is RGB [row, column, 3]."""
    (height, width), names = depth.image.shape, ["x", "y", "z"] + ["rgb"] * (colors is not None)
    planes = np.moveaxis(depth_points(calibration, depth.image), 2, 0)
    if not np.allclose(X_FC, np.eye(4), rtol=0, atol=1e-9):
        X = X_FC.astype(np.float32)
        planes = np.einsum("ij,jrc->irc", X[:3, :3], planes) + X[:3, 3, None, None]
    cloud = np.zeros((height, width, len(names)), np.float32)
    for axis, plane in enumerate(planes):
        cloud[..., axis] = plane
    data, step = cloud.view(np.uint8), 4 * len(names)
    for channel in range(3) if colors is not None else ():
        data[..., 14 - channel] = np.asarray(colors)[..., channel]  # PCL packs them as blue, green and red
    fields = [message("sensor_msgs/PointField", name, 4 * index, _FLOAT32, 1) for index, name in enumerate(names)]
    layout = height, width, fields, False, step, step * width
    return message("sensor_msgs/PointCloud2", header(depth.time, frame), *layout, data.reshape(-1), False)


def pixels_of(image: Any) -> Array:
    shape = (image.height, image.width, 3) if image.encoding == "rgb8" else (image.height, image.width)
    return image.data.view("<f4" if image.encoding == "32FC1" else np.uint8).reshape(shape).copy()


def camera_info(time: float, calibration: Calibration, optical_frame: str, R: Floats, P: Floats) -> Any:
    return message(
        "sensor_msgs/CameraInfo",
        header=header(time, optical_frame),
        height=calibration.height,
        width=calibration.width,
        distortion_model="equidistant" if calibration.projection == "fisheye" else "plumb_bob",
        d=np.ravel(calibration.distortion).astype(float),
        k=np.ravel(calibration.K).astype(float),
        r=np.ravel(R),
        p=np.ravel(P),
        binning_x=0,
        binning_y=0,
        roi=message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
    )


def rectifications(calibrations: dict[str, Calibration]) -> dict[str, tuple[Floats, Floats]]:
    """Each camera's R and P. For the right camera of a pair, P[0, 3] = −fx x baseline."""
    found = {name: (np.eye(3), np.c_[one.K, np.zeros(3)]) for name, one in calibrations.items()}
    for name, right in calibrations.items():
        if not (left := calibrations.get(right.right_of)):
            continue
        X_RL = np.linalg.inv(right.X_BC) @ left.X_BC
        if np.allclose(X_RL[:3, :3], np.eye(3)) and np.allclose(X_RL[1:3, 3], 0) and np.allclose(left.K, right.K):
            found[name][1][0, 3] = right.K[0, 0] * X_RL[0, 3]
        else:
            found[right.right_of], found[name] = _rectify(left, right, X_RL)
    return found


def _rectify(left: Calibration, right: Calibration, X_RL: Floats) -> list[tuple[Floats, Floats]]:
    import cv2

    from grouser.interface.lenses import as_pinhole

    lenses = (
        *as_pinhole(left, left.K, (left.width, left.height)),
        *as_pinhole(right, right.K, (right.width, right.height)),
    )
    R1, R2, P1, P2, *_ = cv2.stereoRectify(*lenses, (left.width, left.height), X_RL[:3, :3], X_RL[:3, 3:], alpha=0)
    return [(np.array(R1, float), np.array(P1, float)), (np.array(R2, float), np.array(P2, float))]
