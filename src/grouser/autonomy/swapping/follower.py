"""Asks a user's follower for a command, and holds it to what the pilot allows."""

import numpy as np

from grouser.autonomy.swapping.protocols import PlanarPose
from grouser.autonomy.swapping.user_part import UserPart
from grouser.support.arrays import Floats

_FIX = "return (speed, turn_rate), in m/s and in rad/s to the left"
_OUTER_WHEEL = 2.5  # times the allowed speed. The bundled follower's tightest correction needs as much.


class UserFollower:
    def __init__(self, part: UserPart) -> None:
        self._part = part

    def __call__(self, poses: Floats, pose: Floats, speed: float, arm: float) -> tuple[float, float]:
        """`poses` are those left of a segment, whose first move is forward. `arm` is the outermost wheel's radius in a
        turn on the spot. A command that is too fast is slowed with its curvature kept.
        """
        moves, headings = np.diff(poses[:, :2], axis=0), poses[:-1, 2]
        is_forward = moves[:, 0] * np.cos(headings) + moves[:, 1] * np.sin(headings) > 1e-6
        path = poses[: 1 + (len(moves) if is_forward.all() else is_forward.argmin())].copy()
        answer = self._part(path, PlanarPose(*pose.tolist()), speed)
        ahead, turn_rate = self._part.numbers(answer, lambda shape: shape == (2,), _FIX).tolist()
        if ahead < 0:
            raise self._part.refusal(f"a speed of {ahead:g} m/s", "its path leads forward, so return 0 or more")
        excess = max(ahead / speed, (ahead + abs(turn_rate) * arm) / (_OUTER_WHEEL * speed), 1.0)
        return ahead / excess, turn_rate / excess
