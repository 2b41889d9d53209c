"""Draws the pilot's findings on its cameras' pictures."""

import base64
from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from grouser.autonomy.perception.stereo import StereoView
from grouser.interface.guidance import Snapshot
from grouser.rovers.kinematics import moved
from grouser.rovers.settling import Heights
from grouser.support.arrays import Array, Floats

AMBER, RED = (40, 190, 255), (70, 70, 255)  # blue, green, red
_TURNS = np.linspace(0, 2 * np.pi, 40, endpoint=False)


class Ring(NamedTuple):
    """A level circle in the world."""

    centre: Floats
    radius: float
    label: str = ""
    color: tuple[int, int, int] = AMBER


def draw(image: Array, K: Floats, X_WC: Floats, rings: Sequence[Ring]) -> tuple[Array, int]:
    """A colour copy of a grey picture with the rings on it, and how many of them it shows."""
    picture, X_CW, shown = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), np.linalg.inv(X_WC), 0
    for ring in rings:
        circle = ring.radius * np.column_stack([np.cos(_TURNS), np.sin(_TURNS), 0 * _TURNS])
        points = moved(X_CW, ring.centre + circle)
        points = points[points[:, 2] > 0.1]
        pixels = np.round(np.clip((points / points[:, 2:]) @ K[:2].T, -20_000, 20_000)).astype(np.int32)
        inside = pixels[np.all((pixels >= 0) & (pixels < image.shape[::-1]), axis=1)]
        if len(inside) > len(_TURNS) // 4:
            cv2.polylines(picture, [pixels], len(pixels) == len(_TURNS), ring.color, 2, cv2.LINE_AA)
            corner = (int(inside[:, 0].min()), int(inside[:, 1].max()) + 14)
            cv2.putText(picture, ring.label, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, ring.color, 1, cv2.LINE_AA)
            shown += 1
    return picture, shown


def snapshot(
    picture: Array, findings: int, subject: Literal["craters", "rocks", "obstacle"], camera: str, time: float
) -> Snapshot:
    jpeg = base64.b64encode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()).decode()
    return Snapshot(time=time, camera=camera, subject=subject, findings=findings, jpeg=jpeg)


def obstacle_snapshot(views: Sequence[tuple[StereoView, Floats]], disc: Floats, heights: Heights) -> Snapshot | None:
    """Of the view that looks most nearly at the disc. Each view comes with X_WB."""
    if not views:
        return None
    centre = np.array([*disc[:2], heights(disc[:1], disc[1:2])[0]])
    poses = [X_WB @ view.X_BC for view, X_WB in views]
    best = int(np.argmax([(centre - X[:3, 3]) @ X[:3, 2] for X in poses]))
    view = views[best][0]
    return snapshot(*draw(view.left, view.K, poses[best], [Ring(centre, disc[2])]), "obstacle", view.camera, view.time)
