"""Fits OpenCV's lens model to a board's corners (Zhang 2000), and a pair's pose to the views that both saw."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np

from grouser.studies.camera.board import Chessboard, in_matching_order
from grouser.studies.camera.pictures import BoardView
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError

_MIN_VIEWS = 4
_OUTLIER_FACTOR = 3.0  # a view is left out if its error exceeds this many times the median view's ...
_OUTLIER_FLOOR = 0.5  # ... and also exceeds this many pixels
_MAX_ERROR = 5.0  # px RMS, of a fit that is refused
_MIN_TURN = math.radians(8)  # between the board's attitudes, without which the focal length is not determined
_MAX_FOCAL_UNCERTAINTY = 0.005
_SIGNIFICANT = 3.0  # standard deviations, for k3 to be kept


class Intrinsics(NamedTuple):
    size: tuple[int, int]
    K: Array
    distortion: Array
    focal_deviation: float  # px


@dataclass
class CameraFit:
    lenses: list[Intrinsics]
    X_LR: Floats | None  # the right camera's optical frame in the left's
    error: float  # px RMS
    views: int
    notes: list[str] = field(default_factory=list)

    @property
    def baseline(self) -> float | None:
        return None if self.X_LR is None else float(np.linalg.norm(self.X_LR[:3, 3]))

    def summary(self, names: Sequence[str]) -> dict[str, Any]:
        cameras = {
            name: {
                "width": lens.size[0],
                "height": lens.size[1],
                "focal": lens.K[0, 0],
                "focal_deviation": lens.focal_deviation,
                "K": lens.K.tolist(),
                "distortion": lens.distortion.tolist(),
            }
            for name, lens in zip(names, self.lenses, strict=True)
        }
        pair = {"baseline": self.baseline, "right_pose": None if self.X_LR is None else self.X_LR.tolist()}
        return {"cameras": cameras, **pair, "reprojection_error": self.error, "views": self.views, "notes": self.notes}


def calibrate_cameras(views: Iterable[BoardView], board: Chessboard) -> CameraFit:
    """Views that do not show the whole board, or that disagree with the rest, are left out with a note."""
    found, sizes, notes = _find_corners(views, board)
    while True:
        fit, errors = _fit(list(found.values()), sizes, board)
        if errors.max() <= max(_OUTLIER_FACTOR * np.median(errors), _OUTLIER_FLOOR) or len(found) <= _MIN_VIEWS:
            break
        del found[name := list(found)[errors.argmax()]]
        notes.append(f"{name} is left out, as its corners miss the fit by {errors.max():.1f} px")
    if fit.error > _MAX_ERROR:
        raise InputError(
            f"the views disagree by {fit.error:.0f} px; see that the board is flat, that the zoom did not change, "
            "and that each pair was taken at one moment"
        )
    if fit.X_LR is not None and fit.X_LR[0, 3] < -0.5 * np.linalg.norm(fit.X_LR[:3, 3]):
        raise InputError("--right: these pictures were taken from the left of the others; exchange the two")
    for lens in fit.lenses:
        if (spread := lens.focal_deviation / lens.K[0, 0]) > _MAX_FOCAL_UNCERTAINTY:
            notes.append(f"a focal length is uncertain by {spread:.1%}; add near views with the board tilted by 30°")
    fit.notes = notes
    return fit


def _find_corners(
    views: Iterable[BoardView], board: Chessboard
) -> tuple[dict[str, list[Array]], list[tuple[int, int]], list[str]]:
    found: dict[str, list[Array]] = {}
    sizes: list[tuple[int, int]] = []
    missed: list[str] = []
    hint = "give --board its inner corners, and keep all of it in view"
    for view in views:
        shapes = [(image.shape[1], image.shape[0]) for image in view.images]
        if shapes != (sizes := sizes or shapes):
            raise InputError(f"{view.name}: is not of the size of the pictures before it; use one camera and one size")
        corners = [grid for image in view.images if (grid := board.find(image)) is not None]
        if len(corners) == len(view.images):
            found[view.name] = [in_matching_order(grid, corners[0]) for grid in corners]
            continue
        missed.append(view.name)
        fewer = board._replace(columns=board.columns - 1, rows=board.rows - 1)
        if len(missed) <= 2 and min(fewer[:2]) > 2 and fewer.find(view.images[0]) is not None:
            hint = f"--board counts inner corners and not squares, so try --board {fewer.columns}x{fewer.rows}"
    if len(found) < _MIN_VIEWS:
        raise InputError(
            f"a board of {board.columns}x{board.rows} shows in {len(found)} of {len(found) + len(missed)} views, and "
            f"{_MIN_VIEWS} are needed; {hint}"
        )
    return found, sizes, [f"{name} is left out, as the whole board was not found" for name in missed]


def _fit(views: list[list[Array]], sizes: list[tuple[int, int]], board: Chessboard) -> tuple[CameraFit, Floats]:
    """Fit one camera or a pair. Returns the fit, and each view's reprojection error."""
    points = [board.points.astype(np.float32)] * len(views)
    pixels = [[np.ascontiguousarray(view[side]).reshape(-1, 2) for view in views] for side in range(len(sizes))]
    try:
        alone = [_fit_lens(points, seen, size) for seen, size in zip(pixels, sizes, strict=True)]
        lenses, errors, X_LR = [lens for lens, _ in alone], np.max([misses for _, misses in alone], axis=0), None
        if len(lenses) == 2:
            lenses, X_LR, errors = _fit_pair(points, pixels, lenses)
    except cv2.error as error:
        raise InputError(f"the views fit no lens ({error.err}); take more, with the board tilted each way") from None
    return CameraFit(lenses, X_LR, float(np.sqrt(np.mean(errors**2))), len(views)), errors


def _fit_lens(points: list[Array], pixels: list[Array], size: tuple[int, int]) -> tuple[Intrinsics, Array]:
    """Fit one camera with square pixels, as a rover's description assumes. k3 is kept only if significant."""
    for restraint in (0, cv2.CALIB_FIX_K3):
        _, K, distortion, turns, _, deviations, _, errors = cv2.calibrateCameraExtended(
            points, pixels, size, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_ASPECT_RATIO | restraint
        )
        if abs(distortion.ravel()[4]) > _SIGNIFICANT * deviations.ravel()[8]:
            break
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    if not np.abs(normals @ normals.T).min() < math.cos(_MIN_TURN):
        raise InputError("the board faces the same way in every view, which hides the focal length; tilt it by 30°")
    return Intrinsics(size, np.array(K), distortion.ravel()[:5], float(deviations.ravel()[:2].max())), errors.ravel()


def _fit_pair(
    points: list[Array], pixels: list[list[Array]], lenses: list[Intrinsics]
) -> tuple[list[Intrinsics], Array, Array]:
    flags = cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_FIX_ASPECT_RATIO
    flags |= 0 if any(lens.distortion[4] for lens in lenses) else cv2.CALIB_FIX_K3
    (_, K_L, d_L, _), (_, K_R, d_R, _) = lenses
    guesses = K_L.copy(), d_L.copy(), K_R.copy(), d_R.copy()
    _, K_L, d_L, K_R, d_R, R_RL, p_RL, *_, errors = cv2.stereoCalibrateExtended(
        points, pixels[0], pixels[1], *guesses, lenses[0].size, np.eye(3), np.zeros(3), flags=flags
    )
    X_RL = np.eye(4)
    X_RL[:3, :3], X_RL[:3, 3] = R_RL, p_RL.ravel()
    refined = zip(lenses, (K_L, K_R), (d_L, d_R), strict=True)
    lenses = [lens._replace(K=K, distortion=distortion.ravel()[:5]) for lens, K, distortion in refined]
    return lenses, np.linalg.inv(X_RL), np.sqrt(np.mean(errors.reshape(-1, 2) ** 2, axis=1))
