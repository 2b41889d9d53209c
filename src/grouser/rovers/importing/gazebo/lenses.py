"""A Gazebo <camera>'s picture, lens and noise, as the keys of a Grouser camera. The defaults are Gazebo's."""

import math
from typing import Any

import numpy as np

from grouser.rovers.importing.gazebo.tags import TagReader, content
from grouser.rovers.importing.unread import Node
from grouser.rovers.importing.values import FALSE

_FORMATS = ("", "L8", "L_INT8", "R8G8B8", "RGB_INT8", "B8G8R8", "BGR_INT8")  # 8 bits of grey or of each colour
#: A wide lens's radius is c f(θ/c). These are the f and c of Gazebo's named lenses.
_FISHEYES = {
    "stereographic": ("tan", 2.0),
    "equidistant": ("id", 1.0),
    "equisolid_angle": ("sin", 2.0),
    "orthographic": ("sin", 1.0),
}
#: f(θ) over θ, as a series in θ², which is OpenCV's k1 to k4.
_SERIES = {
    "tan": (1 / 3, 2 / 15, 17 / 315, 62 / 2835),
    "id": (0.0, 0.0, 0.0, 0.0),
    "sin": (-1 / 6, 1 / 120, -1 / 5040, 1 / 362880),
}
_LEAST_DIVISOR = {"tan": 1.5, "id": 1e-9, "sin": 1.0}  # of θ; under it, the series is far off at wide angles
#: The noise of mid-grey at a gain of 1, as a share of white, times the root of the full well. It follows from shot
#: noise and the slope of the chip's tone curve.
_GREY_NOISE = 0.59


def picture_keys(reader: TagReader, camera: Node, kind: str, is_depth: bool) -> dict[str, Any]:
    """`kind` is the sensor's type."""
    width = round(reader.value(camera.find("image", "width"), 320))
    height = round(reader.value(camera.find("image", "height"), 240))
    fov = reader.value(camera.find("horizontal_fov"), 1.047)
    pixels = content(camera.find("image", "format")).upper()
    if pixels not in _FORMATS and not is_depth:
        reader.note(f"Pictures of format {pixels[:20]} are taken as 8-bit grey or RGB")
    keys: dict[str, Any] = {"width": width, "height": height, "color": not pixels.startswith("L")}
    if kind == "wideanglecamera" and (fisheye := _fisheye(reader, camera, fov)):
        return keys | fisheye
    return keys | _pinhole(reader, camera, width, height, fov) | _distortion(reader, camera.find("distortion"))


def noise_keys(reader: TagReader, noise: float) -> dict[str, Any]:
    """A chip whose pictures have this noise, as a share of white."""
    if not noise:
        return {"noise": False}
    noise = reader.clamped("noise", noise, _GREY_NOISE / 3000, _GREY_NOISE / 3.2)
    return {"full_well": (_GREY_NOISE / noise) ** 2, "read_noise": 0.0}


def _pinhole(reader: TagReader, camera: Node, width: int, height: int, fov: float) -> dict[str, Any]:
    """Intrinsics override the field of view, and count pixels from the image's edge."""
    lens: dict[str, Any] = {}
    if intrinsics := camera.find("lens", "intrinsics"):
        if (focal := reader.value(intrinsics.find("fx"), 0)) > 0:
            fov = 2 * math.atan(width / 2 / focal)
        x, y = reader.value(intrinsics.find("cx"), width / 2), reader.value(intrinsics.find("cy"), height / 2)
        lens["principal_point"] = (x - 0.5, y - 0.5)
        for tag, used in (("fy", focal), ("s", 0.0)):
            if element := intrinsics.find(tag):
                element.is_read = math.isclose(reader.value(element, used), used, rel_tol=1e-3)
    return lens | {"fov_deg": math.degrees(fov)}


def _distortion(reader: TagReader, distortion: Node | None) -> dict[str, Any]:
    """Gazebo puts these coefficients into camera_info, but its own picture does not follow them.

    Classic applies them to the picture's size instead of the focal length and then crops, and gz-sim's default renderer
    ignores them. Here the picture follows the camera_info, so that rectifying it gives Gazebo's undistorted picture.
    """
    if distortion is None:
        return {}
    coefficients = tuple(reader.value(distortion.find(tag), 0) for tag in ("k1", "k2", "p1", "p2", "k3"))
    if center := distortion.find("center"):
        place = reader.values(center, 2)
        center.is_read = place is None or not any(coefficients) or np.allclose(place, 0.5)
    if not any(coefficients):
        return {}
    reader.note("Pictures follow the distortion in their camera_info, which Gazebo's own do not")
    return {"distortion": coefficients}


def _fisheye(reader: TagReader, camera: Node, fov: float) -> dict[str, Any] | None:
    lens = camera.find("lens")
    projection = content(lens and lens.find("type")) or "stereographic"
    if not (curve := _FISHEYES.get(projection) or (lens and projection == "custom" and _custom_curve(reader, lens))):
        if projection != "gnomonical":
            reader.note("Wide-angle lenses of a custom function are taken as pinholes")
        return None
    if lens:
        lens.skip_children("env_texture_size")
        if scaling := lens.find("scale_to_hfov"):
            scaling.is_read = content(scaling).lower() not in FALSE
    function, divisor = curve
    series = tuple(term / divisor ** (2 * power) for power, term in enumerate(_SERIES[function], 1))
    span = fov * np.polyval([*series[::-1], 1], (fov / 2) ** 2)  # the width over the focal length
    return {"projection": "fisheye", "fov_deg": math.degrees(span), "distortion": series if any(series) else ()}


def _custom_curve(reader: TagReader, lens: Node) -> tuple[str, float] | None:
    """Its <fun> and <c2>, if a fisheye can follow them. Scaling to the field of view cancels <c1> and <f>."""
    if (custom := lens.find("custom_function")) is None:
        return None
    function, divisor = content(custom.find("fun")) or "tan", reader.value(custom.find("c2"), 1)
    custom.skip_children("c1", "f")
    fits = divisor >= _LEAST_DIVISOR.get(function, math.inf) and not reader.value(custom.find("c3"), 0)
    return (function, divisor) if fits else None
