"""The recent telemetry that the page plots, and the track that it draws."""

import itertools
import math
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from grouser.console.topic_cache import TopicCache

_SPAN, _SAMPLES = 60.0, 300  # s of the plots, and their rows
_MAX_TRACK_POINTS = 1500


class TelemetryBuffer:
    def __init__(self, spacing: float) -> None:
        self._rows: deque[Sequence[float]] = deque(maxlen=_SAMPLES)
        self._track: list[tuple[float, ...]] = []
        self._spacing = spacing
        self._lines: dict[str, int] = {}

    def add(self, time: float, position: Sequence[float], plotted: Mapping[str, Sequence[float]]) -> None:
        """Add a sample. If `time` is earlier than the newest, the run was rewound and the later samples are dropped."""
        self._lines = {figure: len(values) for figure, values in plotted.items()}
        while self._rows and self._rows[-1][0] > time:
            self._rows.pop()
        while self._track and self._track[-1][0] > time:
            self._track.pop()
        if not self._rows or time >= self._rows[-1][0] + 0.9 * _SPAN / _SAMPLES:
            self._rows.append((time, *itertools.chain(*plotted.values())))
        if not self._track or math.dist(self._track[-1][1:], position[:2]) >= self._spacing:
            self._track.append((time, *position[:2]))
        if len(self._track) > _MAX_TRACK_POINTS:  # the older half loses detail
            self._track[: _MAX_TRACK_POINTS // 2] = self._track[: _MAX_TRACK_POINTS // 2 : 2]

    def publish_to(self, topics: TopicCache) -> None:
        """Publish float64 arrays. "plots" is the row count and then each column, time first. "track" is [point, xy].

        "plotted" has each plot's figure and how many columns it takes.
        """
        topics.publish("plotted", list(self._lines.items()))
        topics.publish("plots", np.append(len(self._rows), np.transpose(self._rows)).astype("<f8").tobytes())
        topics.publish("track", np.array([point[1:] for point in self._track], "<f8").tobytes())
