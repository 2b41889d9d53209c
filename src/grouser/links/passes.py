"""The scheduled passes of a `[radio]` table, as times in the run."""

import bisect
import math
from collections.abc import Sequence
from datetime import datetime

from grouser.links.radio_settings import Pass

_ROUNDING = 1e-6  # s, by which the clock may stop short of a time


class PassSchedule:
    def __init__(self, passes: Sequence[Pass], epoch: datetime | None) -> None:
        timed = sorted(((one.begins(epoch), one) for one in passes), key=lambda pair: pair[0])
        self._periodic = [pair for pair in timed if pair[1].period]
        self._single = [pair for pair in timed if not pair[1].period]
        self._ends = [start + one.duration for start, one in self._single]

    def at(self, time: float) -> tuple[list[Pass], float]:
        """The passes that are under way, and when the next one begins or ends."""
        time += _ROUNDING
        index = bisect.bisect_right(self._ends, time)
        coming = self._single[index : index + 1]  # of each kind, the first that is not over
        for start, one in self._periodic:
            assert one.period
            coming.append(
                (start + max(math.floor((time - start - one.duration) / one.period) + 1, 0) * one.period, one)
            )
        changes = (start if start > time else start + one.duration for start, one in coming)
        return [one for start, one in coming if start <= time], min(changes, default=math.inf)
