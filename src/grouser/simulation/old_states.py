"""Rebuilds what version 1 of a saved state lacks: which of its waypoints the rover has passed."""

from collections.abc import Iterable

from grouser.records.commands import Entry
from grouser.simulation.progress import changes_route
from grouser.simulation.rover_entity import RoverEntity

_PILOT_NOTE = (
    "The state was saved by Grouser 0.1.0. The pilot has its mission, its pose estimate and its maps from it. Its "
    "tracking of moving obstacles begins anew, and it may drive on otherwise than that version would have"
)
_ROUTE_NOTE = (
    "The state was saved by Grouser 0.1.0, which did not judge waypoints. Those that the driver had left behind count "
    "as passed ({passed} of {count})"
)


def rebuild_route(rover: RoverEntity, log: Iterable[Entry]) -> list[str]:
    """Call it once all else is restored. Returns notes for the run's summary."""
    progress, station = rover.progress, rover.ground_station
    for entry in log:
        if entry.action == "order":
            progress.obey(entry.data)
    waypoints = [(x, y) for x, y in progress.state["waypoints"]]
    passed = 0
    if rover.driver:
        passed = rover.driver.state["leg"] - 1
    elif (status := station.status) and not any(map(changes_route, station.state["orders"])):
        ahead = [*status.waypoints, status.goal] if rover.task else status.waypoints  # a fetch begins at the goal
        passed = len(waypoints) - sum(place in waypoints for place in ahead)
    progress.state["passed"] = passed = min(max(passed, 0), len(waypoints))
    notes = [_ROUTE_NOTE.format(passed=passed, count=len(waypoints))] if waypoints else []
    if rover.pilot:
        rover.pilot.keep_to(waypoints)
        notes.append(_PILOT_NOTE)
    return notes
