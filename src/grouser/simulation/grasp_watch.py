"""Follows one grasp by the true state, until it is known how it ended."""

import math
from typing import cast

from grouser.dynamics.engine import Engine
from grouser.simulation.rover_entity import RoverEntity

_MOVED = 0.05  # m; assumed: how far an object has to come with the gripper to count as lifted
_LOST = 0.5  # s without it in a closed gripper, after which it has been dropped


class GraspWatch:
    def __init__(self, rover: RoverEntity) -> None:
        self._engine = cast(Engine, rover.engine)
        self._taken_from: list[float] | None = None
        self._has_closed = self._lifted = False
        self._held_at = math.inf

    def outcome(self) -> str | None:
        """Call it at each of the pilot's cycles. It ends as "carried", "dropped" or "missed"."""
        engine = self._engine
        closed = [grip for grip in engine.step_data.grips.states if grip["closed"]]
        if not closed:
            return ("carried" if self._lifted else "missed") if self._has_closed else None
        grip, self._has_closed = closed[0], True
        if grip["body"] >= 0:
            position = engine.ground.objects.poses[grip["body"], :3].tolist()
            self._taken_from, self._held_at = self._taken_from or position, engine.time
            self._lifted |= math.dist(position, self._taken_from) > _MOVED
        elif engine.time > self._held_at + _LOST:
            return "dropped"
        return None
