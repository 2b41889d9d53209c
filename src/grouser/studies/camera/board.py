"""The chessboard, and finding its corners in a picture."""

import re
from typing import NamedTuple, Self

import cv2
import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError

_SEARCH_SIDE = 1400  # px; a larger picture is searched at this size, and its corners are refined at its own
_REFINING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-3)


class Chessboard(NamedTuple):
    """Counted in inner corners, where four squares meet."""

    columns: int
    rows: int
    square: float  # m

    @classmethod
    def parse(cls, text: str, square: float) -> Self:
        counts = re.fullmatch(r"\s*([0-9]{1,2})\s*[x×*,]\s*([0-9]{1,2})\s*", text.lower())
        if not counts or not all(3 <= int(count) <= 40 for count in counts.groups()):
            raise InputError(f"--board {text[:40]}: write the inner corners each way, from 3 to 40, as in --board 9x6")
        if not 1e-3 <= square <= 2:
            raise InputError(f"--square {square:g}: give a square's side in metres, from 0.001 to 2, as in 0.025")
        return cls(int(counts[1]), int(counts[2]), square)

    @property
    def points(self) -> Floats:
        """The corners [corner, xyz], row by row, about the board's middle."""
        y, x = np.indices((self.rows, self.columns)).reshape(2, -1)
        return self.square * np.column_stack([x - x.mean(), y - y.mean(), 0 * x])

    def find(self, image: Array) -> Array | None:
        """The corners [row, column, uv] in a grey picture, or None unless all of them show."""
        scale, size = min(_SEARCH_SIDE / max(image.shape), 1.0), (self.columns, self.rows)
        small = cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA)
        quick = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
        found, corners = cv2.findChessboardCorners(small, size, flags=quick)
        if not found:
            found, corners = cv2.findChessboardCornersSB(small, size, flags=cv2.CALIB_CB_NORMALIZE_IMAGE)
        if not found:
            return None
        grid = ((corners + 0.5) / scale - 0.5).astype(np.float32).reshape(self.rows, self.columns, 2)
        closest = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
        half = int(np.clip(0.45 * closest, 2, 20 / scale))
        return cv2.cornerSubPix(image, grid.reshape(-1, 1, 2), (half, half), (-1, -1), _REFINING).reshape(grid.shape)


def in_matching_order(corners: Array, other: Array) -> Array:
    """Reorder `corners`, which may be numbered from any corner, to match `other` from the pair's other camera."""
    turns = [np.rot90(grid, count) for grid in (corners, corners[::-1]) for count in range(4)]
    return min((turn for turn in turns if turn.shape == other.shape), key=lambda turn: (turn - other).var((0, 1)).sum())
