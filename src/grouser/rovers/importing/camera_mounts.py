"""Places for cameras on an imported rover, and the cameras that its file gives."""

import math
from typing import Any

import numpy as np
from pydantic import ValidationError

from grouser.rovers.cameras import WIDEST_PINHOLE_DEG, CameraSettings
from grouser.rovers.description import Wheel
from grouser.rovers.draft import STEREO_MOUNT, Mount
from grouser.rovers.importing.raw_model import Body, NamedFrame, RawModel, outlines, unique
from grouser.rovers.solids import angles_of, vec3
from grouser.support.arrays import Floats

_HEIGHT_PER_SPAN = 0.6  # assumed for a camera post, after the bundled rovers' masts
_GAP_PER_SPAN = 0.02
_LARGEST_COEFFICIENT = 10


def add_camera(raw: RawModel, name: str, frame: NamedFrame, **figures: Any) -> str:
    """Add a camera to the model. Returns the name that it gets, or "" if it is left out."""
    distortion = figures.pop("distortion", ())
    try:
        frame.camera = CameraSettings.model_validate(figures)
    except ValidationError:
        frame.camera = None
    if not frame.camera or (frame.camera.projection == "pinhole" and frame.camera.fov_deg > WIDEST_PINHOLE_DEG):
        raw.notes.add("Cameras whose size, rate or field of view is out of range are left out", name)
        return ""
    if frame.camera.principal_point and frame.camera.lens_fault():
        frame.camera = frame.camera.model_copy(update={"principal_point": None})
        raw.notes.add("Principal points that make no lens are moved to the middle of the picture", name)
    distorted = frame.camera.model_copy(update={"distortion": distortion})
    if distortion and (max(map(abs, distortion)) > _LARGEST_COEFFICIENT or distorted.lens_fault()):
        text = "Distortion that is too large or folds the picture over is left out (key: cameras.NAME.distortion)"
        raw.notes.add(text, name)
    elif distortion:
        frame.camera = distorted
    name = unique("depth_camera" if name == "depth" else name, raw.cameras)  # that is the depth stream's name
    raw.cameras[name] = frame
    return name


def mounts(raw: RawModel, wheels: list[Wheel], head: Body | None) -> dict[str, Mount]:
    """Every link that the file names, and "nose" and "head" unless it has links of those names."""
    chassis, gap = raw.root, _GAP_PER_SPAN * raw.span
    points, hubs = chassis.points(), np.array([wheel.center for wheel in wheels])
    front, middle = points[:, 0].max() + gap, float(hubs[:, 1].mean())
    nose = Mount(chassis.name, vec3((front, middle, points[np.argmax(points[:, 0]), 2])))
    if head is not None:
        face = np.vstack([head.points(), head.origin])
        stereo_mount = Mount(head.name, vec3((face[:, 0].max() + gap, *(face.min(axis=0) + face.max(axis=0))[1:] / 2)))
    else:
        everything = outlines(shape for body in raw.bodies.values() for shape in body.shapes)
        in_the_way = everything[everything[:, 0] > front, 2].max(initial=-math.inf) + 5 * gap
        post = hubs[:, 2].min() - wheels[0].radius + _HEIGHT_PER_SPAN * raw.span
        stereo_mount = Mount(chassis.name, vec3((front, middle, max(points[:, 2].max(), in_the_way, post))))
    places = {name: mount for name, mount in (("nose", nose), ("head", stereo_mount)) if name not in raw.bodies}
    return places | frame_mounts(raw) | {STEREO_MOUNT: stereo_mount}


def frame_mounts(raw: RawModel) -> dict[str, Mount]:
    """The file's links, cameras and devices."""
    places = {name: Mount(name, vec3(body.origin)) for name, body in raw.bodies.items() if body.parent}
    for prefix, frames in (("", raw.frames), ("camera:", raw.cameras), ("sensor:", raw.devices)):
        places |= {prefix + name: Mount(frame.body, vec3(frame.origin)) for name, frame in frames.items()}
    return places


def frame_rotations(raw: RawModel) -> dict[str, Floats]:
    return {name: frame.rotation for name, frame in raw.links.items()}


def stated_cameras(raw: RawModel) -> dict[str, CameraSettings]:
    """The cameras that the file declares. A camera's `link` is the mount "camera:NAME"."""
    cameras = {}
    for name, frame in raw.cameras.items():
        assert frame.camera
        cameras[name] = frame.camera.model_copy(update=angles_of(frame.rotation) | {"link": f"camera:{name}"})
    if {"left", "right"} <= cameras.keys():
        cameras["right"] = cameras["right"].model_copy(update={"right_of": "left"})
    return cameras
