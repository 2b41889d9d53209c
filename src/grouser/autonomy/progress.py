"""Notices that the rover is getting no nearer to its goal, although each plan finds a way on."""

import math

from grouser.autonomy.limits import Limits
from grouser.autonomy.navigator_state import NavigatorState
from grouser.autonomy.planning.segment import SEGMENT
from grouser.autonomy.safety import BLOCKED, SafeStop
from grouser.support.arrays import Floats

_MAX_RETURNS = 8  # stops near one place
_LONGEST_DETOUR = 150.0  # m of the wheels' travel that bring it no nearer to its goal


def count_stop(state: NavigatorState, here: Floats, rolled: float, limits: Limits) -> None:
    """Record a place at which the rover plans. `rolled` is the wheels' total travel.

    Raises SafeStop if the rover keeps coming back to this place, or has driven far without gaining on the goal.
    """
    stops = state.stops = [*state.stops[-200:], here]
    scale = limits.scale  # a small rover plans more often
    if sum(math.dist(stop, here) < 0.6 * scale * SEGMENT for stop in stops) > _MAX_RETURNS / scale:
        raise SafeStop(f"{BLOCKED}: every way on has led back to this place")
    assert state.goal
    to_go = math.dist(here, state.goal.place)
    if not state.nearest or to_go < state.nearest[0] - limits.reach:
        state.nearest = to_go, rolled
    elif (in_vain := rolled - state.nearest[1]) > _LONGEST_DETOUR:
        raise SafeStop(f"{BLOCKED}: the wheels have rolled {in_vain:.0f} m in search of a way round")
