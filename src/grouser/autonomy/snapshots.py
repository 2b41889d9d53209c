"""Draws the pilot's findings on its cameras' pictures."""

import base64
import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from grouser.autonomy.perception.craters import CraterFit
from grouser.autonomy.perception.farfield import PosedImage
from grouser.autonomy.perception.stereo import StereoView
from grouser.interface.guidance import Rock, Snapshot
from grouser.rovers.description import Vec3
from grouser.rovers.kinematics import moved
from grouser.rovers.settling import Heights
from grouser.support.arrays import Array, Floats

AMBER, RED = (40, 190, 255), (70, 70, 255)  # blue, green, red
_INK, _PAPER = (30, 30, 30), (255, 255, 255)
_WIDE, _WIDE_FOCAL = (1400, 280), 560.0  # px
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
            corner = (int(inside[:, 0].min()), int(inside[:, 1].max()) + 16)
            if ring.label:
                (width, height), _ = cv2.getTextSize(ring.label, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
                cv2.rectangle(picture, (corner[0] - 2, corner[1] - height - 1, width + 4, height + 5), _INK, cv2.FILLED)
                cv2.putText(picture, ring.label, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, _PAPER, 1, cv2.LINE_AA)
            shown += 1
    return picture, shown


def snapshot(
    picture: Array,
    findings: int,
    subject: Literal["craters", "rocks", "obstacle", "items", "grasp"],
    camera: str,
    time: float,
) -> Snapshot:
    jpeg = base64.b64encode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()).decode()
    return Snapshot(time=time, camera=camera, subject=subject, findings=findings, jpeg=jpeg)


def obstacle_snapshot(views: Sequence[tuple[StereoView, Floats]], disc: Floats, heights: Heights) -> Snapshot | None:
    """Draw the disc on the view that faces it most directly. Each view comes with X_WB."""
    if not views:
        return None
    centre = np.array([*disc[:2], heights(disc[:1], disc[1:2])[0]])
    poses = [X_WB @ view.X_BC for view, X_WB in views]
    best = int(np.argmax([(centre - X[:3, 3]) @ X[:3, 2] for X in poses]))
    view = views[best][0]
    return snapshot(*draw(view.left, view.K, poses[best], [Ring(centre, disc[2])]), "obstacle", view.camera, view.time)


def rock_snapshot(view: StereoView, X_WB: Floats, rocks: Sequence[Rock], heights: Heights, limit: float) -> Snapshot:
    """Draw the rocks on a view, in red if they are too tall to climb."""
    places = np.reshape([rock.position for rock in rocks], (-1, 2))
    rings = [
        Ring(
            np.array([*rock.position, z]),
            0.6 * rock.diameter,
            f"{rock.height:.2f} m",
            RED if rock.height > limit else AMBER,
        )
        for rock, z in zip(rocks, heights(*places.T), strict=True)
    ]
    return snapshot(*draw(view.left, view.K, X_WB @ view.X_BC, rings), "rocks", view.camera, view.time)


def box_snapshot(picture: Array, K: Floats, boxes: Sequence[tuple[Floats, Vec3]], camera: str, time: float) -> Snapshot:
    """Draw boxes' edges on a colour picture. Each box is its pose in the camera's frame, and its size."""
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
    for X_CO, size in boxes:
        points = moved(X_CO, corners * size)
        pixels = np.clip(points / np.maximum(points[:, 2:], 0.01) @ K[:2].T, -20_000, 20_000).round().astype(int)
        for one, other in itertools.combinations(range(8), 2):
            if (one ^ other).bit_count() == 1:
                cv2.line(picture, pixels[one].tolist(), pixels[other].tolist(), RED, 1, cv2.LINE_AA)
    return snapshot(picture, len(boxes), "grasp", camera, time)


def crater_snapshot(pictures: Sequence[PosedImage], craters: Sequence[CraterFit]) -> Snapshot:
    """The panorama as one level picture, in which each frame is brought to the same brightness."""
    middle = pictures[len(pictures) // 2]
    ahead = np.array([*middle.X_WC[:2, 2], 0]) / max(np.hypot(*middle.X_WC[:2, 2]), 1e-6)
    X_WC = middle.X_WC.copy()
    X_WC[:3, :3] = np.column_stack([np.cross(ahead, (0, 0, 1)), (0, 0, -1), ahead])
    K = np.array([[_WIDE_FOCAL, 0, _WIDE[0] / 2], [0, _WIDE_FOCAL, 0.1 * _WIDE[1]], [0, 0, 1]])
    wide = np.zeros(_WIDE[::-1], np.uint8)
    for picture in pictures:
        even = cv2.convertScaleAbs(
            cv2.blur(picture.image, (2, 2)), alpha=130 / max(np.percentile(picture.image[::8, ::8], 75), 1)
        )
        homography = K @ X_WC[:3, :3].T @ picture.X_WC[:3, :3] @ np.linalg.inv(picture.K)
        cv2.warpPerspective(even, homography, _WIDE, wide, borderMode=cv2.BORDER_TRANSPARENT)
    rings = [Ring(one.centre, one.diameter / 2, f"{one.diameter:.1f} m") for one in craters]
    return snapshot(*draw(wide, K, X_WC, rings), "craters", middle.camera, middle.time)
