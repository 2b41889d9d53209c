"""The requirements on a rover's path: waypoints in order, and zones to keep out of."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grouser.simulation.targets import Places, Stretch, Target
from grouser.support.arrays import Floats

STILL_SPEED = 0.01  # m/s over the ground, under which a rover stands still


class Check(NamedTuple):
    """A requirement with its result: an item of the summary's `requirements`."""

    name: str  # its key in [require]
    rover: str | None
    met: bool
    measured: float | None
    required: str
    found: str


class Waypoint(NamedTuple):
    name: str
    target: Target
    tolerance: float
    hold: float


class Zone(NamedTuple):
    name: str
    target: Target
    radius: float


class PathChecks:
    """`follow` is given the whole of one rover's path, a stretch at a time."""

    def __init__(self, rover: str, waypoints: Sequence[Waypoint], zones: Sequence[Zone], places: Places) -> None:
        self.rover, self.waypoints, self.zones, self._places = rover, waypoints, zones, places
        self.state = self.initial_state()

    def initial_state(self) -> dict[str, Any]:
        """JSON values."""
        return {
            "passed_at": [],
            "nearest": [None] * len(self.waypoints),  # from when each was due until the one after it was passed
            "held": 0.0,  # seconds for which it has now stood at the next waypoint
            "longest_held": 0.0,
            "clearances": [None] * len(self.zones),
            "entered_at": [None] * len(self.zones),
        }

    @property
    def waypoints_left(self) -> int:
        return len(self.waypoints) - len(self.state["passed_at"])

    def follow(self, stretch: Stretch) -> None:
        for index, zone in enumerate(self.zones):
            clearances = self._places.distances(zone.target, stretch) - zone.radius
            _lower(self.state["clearances"], index, clearances)
            if self.state["entered_at"][index] is None and (inside := clearances <= 0).any():
                self.state["entered_at"][index] = float(stretch.times[1 + inside.argmax()])
        if self.waypoints:
            self._pass_waypoints(stretch)

    def _pass_waypoints(self, stretch: Stretch) -> None:
        state, passed_at = self.state, self.state["passed_at"]
        while True:
            due, step = len(passed_at), None
            gaps = {
                index: self._places.distances(self.waypoints[index].target, stretch)
                for index in range(max(due - 1, 0), min(due + 1, len(self.waypoints)))
            }
            if due in gaps:
                step = self._passing_step(self.waypoints[due], gaps[due], stretch)
            for index, distances in gaps.items():
                _lower(state["nearest"], index, distances if step is None else distances[: step + 1])
            if step is None:
                return
            passed_at.append(float(stretch.times[step + 1]))
            state["held"] = state["longest_held"] = 0.0
            stretch = Stretch(stretch.times[step:], stretch.path[step:])

    def _passing_step(self, waypoint: Waypoint, gaps: Floats, stretch: Stretch) -> int | None:
        there, state = gaps <= waypoint.tolerance, self.state
        if not waypoint.hold:
            return int(there.argmax()) if there.any() else None
        durations = np.diff(stretch.times)
        standing = there & (abs(np.diff(stretch.path)) <= STILL_SPEED * durations)
        for step, (stands, duration) in enumerate(zip(standing.tolist(), durations.tolist(), strict=True)):
            state["held"] = state["held"] + duration if stands else 0.0
            state["longest_held"] = max(state["longest_held"], state["held"])
            if state["held"] > waypoint.hold - 1e-9:
                return step
        return None

    def checks(self) -> list[Check]:
        return [*map(self._waypoint_check, range(len(self.waypoints))), *map(self._zone_check, range(len(self.zones)))]

    def _waypoint_check(self, index: int) -> Check:
        (name, target, tolerance, hold), passed_at = self.waypoints[index], self.state["passed_at"]
        nearest = self.state["nearest"][index]
        required = f"{f'stand for {hold:g} s' if hold else 'come'} within {tolerance:g} m of {target.label}"
        if index < len(passed_at):
            found = f"passed at {passed_at[index]:.1f} s; nearest {nearest:.2f} m"
        elif index > len(passed_at):
            found = "the waypoint before it was missed"
        elif nearest is None:
            found = "the object was not in the scene"
        elif nearest > tolerance:
            found = f"came no nearer than {nearest:.2f} m" + " after the waypoint before it" * (index > 0)
        else:
            found = f"came within {nearest:.2f} m, but stood still for only {self.state['longest_held']:.1f} s"
        return Check(name, self.rover, index < len(passed_at), nearest, required, found)

    def _zone_check(self, index: int) -> Check:
        (name, target, radius), entered_at = self.zones[index], self.state["entered_at"][index]
        clearance = self.state["clearances"][index]
        if entered_at is not None:
            found = f"entered at {entered_at:.1f} s, and went {abs(clearance):.2f} m in"
        else:
            found = "the object was not in the scene" if clearance is None else f"kept {clearance:.2f} m clear"
        required = f"keep {f'{radius:g} m from' if radius else 'out of'} {target.label}"
        return Check(name, self.rover, entered_at is None, clearance, required, found)


def _lower(least: list[float | None], index: int, values: Floats) -> None:
    old, new = least[index], float(values.min())
    if math.isfinite(new) and (old is None or new < old):
        least[index] = new
