"""What a URDF's <gazebo> tags add to it: cameras, springs and the wheels' radius."""

import math
from xml.etree.ElementTree import Element

import numpy as np
from pydantic import ValidationError

from grouser.rovers.cameras import CameraSettings
from grouser.rovers.importing.sketch import Frame, Sketch
from grouser.rovers.solids import rotation_from_rpy
from grouser.support.arrays import Floats

_CAMERA_TYPES = ("camera", "multicamera", "depth", "depth_camera", "rgbd", "rgbd_camera", "wideanglecamera")
_RADIUS_TAGS = {"wheel_radius": 1.0, "wheelRadius": 1.0, "wheel_diameter": 0.5, "wheelDiameter": 0.5}


def read_extensions(robot: Element, sketch: Sketch, rotations: dict[str, Floats]) -> None:
    """`rotations` holds each link's orientation in the model's frame."""
    jointed = sketch.jointed
    for tag in robot.findall("gazebo"):
        reference = tag.get("reference", "")
        if reference in jointed:
            jointed[reference].pivot.stiffness = abs(_value(tag, "springStiffness", jointed[reference].pivot.stiffness))
        for name, share in _RADIUS_TAGS.items():
            sketch.stated_radius = sketch.stated_radius or share * _value(tag, f"plugin/{name}", 0) or None
        for sensor in tag.findall("sensor"):
            if reference in sketch.bodies and sensor.get("type") in _CAMERA_TYPES:
                _add_cameras(sensor, sketch, reference, rotations[reference])


def _add_cameras(sensor: Element, sketch: Sketch, link: str, R_ML: Floats) -> None:
    """A Gazebo camera C looks along its x. It is posed in its sensor S, which is posed in the link L."""
    R_LS, p_LS = _pose(sensor)
    cameras = sensor.findall("camera")
    for camera in cameras:
        name = (camera if len(cameras) > 1 else sensor).get("name") or link
        name = f"{link}_{name}" if name in sketch.cameras else name
        R_SC, p_SC = _pose(camera)
        origin = sketch.bodies[link].origin + R_ML @ (p_LS + R_LS @ p_SC)
        add_camera(
            sketch,
            name,
            Frame(link, origin, (R_ML @ R_LS @ R_SC)[:, 0]),
            width=round(_value(camera, "image/width", 320)),  # the defaults are Gazebo's
            height=round(_value(camera, "image/height", 240)),
            fov_deg=math.degrees(_value(camera, "horizontal_fov", 1.047)),
            rate=_value(sensor, "update_rate", 0) or CameraSettings().rate,
            color=not camera.findtext("image/format", "").strip().upper().startswith("L"),
        )


def add_camera(sketch: Sketch, name: str, frame: Frame, **figures: float) -> None:
    try:
        frame.camera = CameraSettings.model_validate(figures)
        sketch.cameras[name] = frame
    except ValidationError:
        sketch.notes.add("Cameras whose size, rate or field of view is out of range are left out", name)


def _values(element: Element, path: str) -> list[float]:
    """Gazebo's own tags are no part of the rover's mechanics, so one that cannot be read counts as absent."""
    found = element.find(path)
    try:
        values = [] if found is None else [float(word) for word in found.get("value", found.text or "").split()]
    except ValueError:
        return []
    return values if np.isfinite(values).all() else []


def _value(element: Element, path: str, default: float) -> float:
    return next(iter(_values(element, path)), default)


def _pose(element: Element) -> tuple[Floats, Floats]:
    pose = _values(element, "pose")
    return (rotation_from_rpy(*pose[3:]), np.array(pose[:3])) if len(pose) == 6 else (np.eye(3), np.zeros(3))
