"""The recent telemetry that the page plots, and the track that it draws."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from grouser.console.board import Board

_SPAN, _SAMPLES = 60.0, 300  # s of the plots, and their rows
_LONGEST_TRACK = 1500


class Trail:
    def __init__(self, spacing: float) -> None:
        self._rows: deque[Sequence[float]] = deque(maxlen=_SAMPLES)
        self._track: list[tuple[float, ...]] = []
        self._spacing = spacing

    def add(self, time: float, position: Sequence[float], plotted: Sequence[float]) -> None:
        """A time before the newest means that the simulation has gone back to it."""
        while self._rows and self._rows[-1][0] > time:
            self._rows.pop()
        while self._track and self._track[-1][0] > time:
            self._track.pop()
        if not self._rows or time >= self._rows[-1][0] + 0.9 * _SPAN / _SAMPLES:
            self._rows.append((time, *plotted))
        if not self._track or math.dist(self._track[-1][1:], position[:2]) >= self._spacing:
            self._track.append((time, *position[:2]))
        if len(self._track) > _LONGEST_TRACK:  # the older half loses detail
            self._track[: _LONGEST_TRACK // 2] = self._track[: _LONGEST_TRACK // 2 : 2]

    def post_to(self, board: Board) -> None:
        """As float64. "plots" is the number of rows, and then each column, time first. "track" is [point, xy]."""
        board.post("plots", np.append(len(self._rows), np.transpose(self._rows)).astype("<f8").tobytes())
        board.post("track", np.array([point[1:] for point in self._track], "<f8").tobytes())
