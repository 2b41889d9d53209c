"""Estimated and true trajectories, and their files in the format of the TUM RGB-D benchmark."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.support.arrays import Floats


class Trajectory(NamedTuple):
    times: Floats
    positions: Floats
    attitudes: Rotation  # R_WB

    @classmethod
    def pair(cls, track: Sequence[Sequence[float]]) -> tuple[Self, Self]:
        """The estimate and the truth, from a `GroundStation.track`."""
        rows = np.array(track)
        rows = rows[np.append(np.diff(rows[:, 0]) > 0, True)]
        estimate, truth = (
            cls(
                rows[:, 0], rows[:, first : first + 3], Rotation.from_euler("ZYX", rows[:, [first + 3, tilt, tilt + 1]])
            )
            for first, tilt in ((1, 9), (5, 11))
        )
        return estimate, truth

    def revised(self, revisions: Sequence[Sequence[float]]) -> "Trajectory":
        """The trajectory with the loop-closure corrections in a chart's `revisions` applied."""
        table = np.array(revisions)
        moves = table[np.maximum(np.searchsorted(table[:, 0], self.times + 1e-6) - 1, 0)]
        turns = Rotation.from_rotvec(moves[:, 4:])
        return Trajectory(self.times, turns.apply(self.positions) + moves[:, 1:4], turns * self.attitudes)

    def tum(self) -> str:
        rows = np.column_stack([self.times, self.positions, self.attitudes.as_quat()])
        lines = ("{:.4f} {:z.5f} {:z.5f} {:z.5f} {:z.8f} {:z.8f} {:z.8f} {:z.8f}\n".format(*row) for row in rows)
        return "# timestamp tx ty tz qx qy qz qw\n" + "".join(lines)
