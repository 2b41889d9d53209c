"""Joint positions over time."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.errors import InputError, unknown_name

MOST_POINTS = 10_000
_LARGEST = 1e9


class JointTrajectory:
    """Lines between the points, or cubics if they have velocities, as ROS's joint_trajectory_controller has them.

    `times` are on the rover's clock. `start` holds the position at `now` of each joint that may be named, from which
    the trajectory leads to its first point.
    """

    def __init__(
        self,
        joints: Sequence[str],
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None,
        now: float,
        start: Mapping[str, float],
    ) -> None:
        self.joints, self._is_cubic = list(joints), velocities is not None
        for joint in self.joints:
            if joint not in start:
                raise InputError(unknown_name("joint", joint, start))
            if self.joints.count(joint) > 1:
                raise InputError(f"it names {joint} twice")
        try:
            moments, places = np.array(times, float).reshape(-1), np.array(positions, float)
            knots = np.stack([places, np.zeros_like(places) if velocities is None else np.array(velocities, float)], 1)
        except (ValueError, TypeError):
            moments, knots = np.zeros(1), np.zeros(0)
        if knots.shape != (len(moments), 2, len(self.joints)):
            each = "positions and velocities" if self._is_cubic else "positions"
            raise InputError(f"each point needs {len(self.joints)} {each}, one for each name, and a time")
        if not 0 < len(moments) <= MOST_POINTS:
            raise InputError(f"it has {len(moments):,} points; give 1 to {MOST_POINTS:,}")
        if not ((abs(knots) < _LARGEST).all() and (abs(moments) < _LARGEST).all()):
            raise InputError("its times, positions and velocities must be finite numbers")
        if (np.diff(moments) <= 0).any():
            raise InputError("its times (time_from_start) must rise from point to point")
        if moments[0] > now:
            at_rest = [[start[one] for one in self.joints], np.zeros(len(self.joints))]
            moments, knots = np.array([now, *moments]), np.array([at_rest, *knots])
        self._times, self._knots, self.end = moments, knots, float(moments[-1])

    def at(self, time: float) -> dict[str, float]:
        index = max(int(np.searchsorted(self._times, time, "right")), 1)
        if index == len(self._times):
            return dict(zip(self.joints, self._knots[-1, 0].tolist(), strict=True))
        (first, leaving), (last, arriving) = self._knots[index - 1 : index + 1]
        span = self._times[index] - self._times[index - 1]
        s = (time - self._times[index - 1]) / span
        positions = first + s * (last - first)
        if self._is_cubic:
            positions += (
                s * (1 - s) * ((1 - s) * (span * leaving - last + first) - s * (span * arriving - last + first))
            )
        return dict(zip(self.joints, positions.tolist(), strict=True))
