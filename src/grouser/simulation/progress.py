"""The rover's true progress along the route that it was given, by which a run is judged."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from grouser.interface.messages import Mission
from grouser.sensors.device import DeviceBase
from grouser.simulation.truth import Truth

#: Seconds between two looks at the rover's position. Its path is taken to be straight in between.
PERIOD = 0.2


class RouteProgress(DeviceBase):
    """A waypoint is passed when the rover comes within the tolerance of it, after passing those before it.

    Only an operator's order changes the route. What the onboard software reports does not.
    """

    def __init__(self, mission: Mission, truth: Truth) -> None:
        super().__init__()
        self._truth, self._tolerance = truth, mission.tolerance
        # A rover that fetches items goes to its goal first, and ends at the base.
        on_the_way = (mission.goal,) if (mission.fetch or mission.deploy) and mission.goal else ()
        self._given: dict[str, Any] = {
            "goal": mission.goal and list(mission.goal),
            "waypoints": [*map(list, (*mission.waypoints, *on_the_way))],
        }
        self.resume()

    def resume(self) -> None:
        """Go on from a restored state. If it was saved on another route, this one begins where the rover is."""
        if self.state.get("given") != self._given:
            self.state |= {"given": self._given, "goal": self._given["goal"]}
            self._begin(self._given["waypoints"])

    @property
    def goal(self) -> Sequence[float] | None:
        goal: Sequence[float] | None = self.state["goal"]
        return goal

    @property
    def waypoints_left(self) -> int:
        return int(len(self.state["waypoints"]) - self.state["passed"])

    @property
    def next_waypoint(self) -> Sequence[float] | None:
        return self.state["waypoints"][self.state["passed"]] if self.waypoints_left else None

    def update(self) -> None:
        """Pass every waypoint that the rover has come near enough since the last update."""
        if not self.waypoints_left:
            return
        state, here = self.state, self._truth.position[:2].tolist()
        start, end = complex(*state["last_position"]), complex(*here)
        while waypoint := self.next_waypoint:
            gap, start = _approach(start, end, complex(*waypoint), self._tolerance)
            if gap > self._tolerance:
                state["nearest"] = min(gap, state["nearest"] or gap)
                break
            state["passed"], state["nearest"] = state["passed"] + 1, None
        state["last_position"] = here

    def obey(self, order: Mapping[str, Any]) -> None:
        """Take up an operator's order, in its JSON form. A new goal, route or list of waypoints drops the old list."""
        if changes_route(order):
            kept = None if order.get("cancel") else self.goal
            self.state["goal"] = order.get("goal") or order.get("route", [kept])[-1]
            self._begin(order.get("waypoints", ()))

    def missed(self) -> str | None:
        """A sentence that names the first waypoint that has not been passed."""
        self.update()
        if not (waypoint := self.next_waypoint):
            return None
        passed, nearest = self.state["passed"], self.state["nearest"]
        since = "after passing the one before it, " if passed else ""
        return (
            f"waypoint {passed + 1}, at [{waypoint[0]:g}, {waypoint[1]:g}], was missed: {since}the rover came no "
            f"nearer than {nearest:.2f} m, and drive.tolerance is {self._tolerance:g} m"
        )

    def _begin(self, waypoints: Sequence[Sequence[float]]) -> None:
        here = self._truth.position[:2].tolist()
        self.state |= {"waypoints": list(waypoints), "passed": 0, "nearest": None, "last_position": here}


def changes_route(order: Mapping[str, Any]) -> bool:
    return bool(order.keys() & {"goal", "route", "waypoints", "cancel"})


def _approach(start: complex, end: complex, point: complex, radius: float) -> tuple[float, complex]:
    """How near a straight path comes to a point, and where it first comes within `radius`, if it does."""
    length = abs(end - start)
    direction = (end - start) / length if length else 1.0
    offset = (point - start) / direction  # along the path, and across it
    gap = abs(offset - min(max(offset.real, 0.0), length))
    entry = offset.real - math.sqrt(max(radius**2 - offset.imag**2, 0.0))
    return gap, start + direction * min(max(entry, 0.0), length)
