"""What a run's summary and its notes say of the oracle."""

import math
from typing import TYPE_CHECKING, Any

from grouser.simulation.rover_entity import RoverEntity

if TYPE_CHECKING:
    from grouser.simulation.oracle.oracle import Oracle

ORACLE_FIGURES = ("oracle_reachable", "oracle_length", "path_ratio")


def make_oracles(rovers: dict[str, RoverEntity], origin: str) -> dict[str, "Oracle"]:
    """For the rovers that ask for one and can have one. Without any, nothing more is imported."""
    judged = {name: rover for name, rover in rovers.items() if rover.member.drive.oracle and not _why_unused(rover)}
    if not judged:
        return {}
    from grouser.simulation.oracle.oracle import Oracle

    return {name: Oracle(rover, list(rovers.values()), origin) for name, rover in judged.items()}


def _why_unused(rover: RoverEntity) -> str | None:
    if not rover.kind.description.wheels:
        return "the rover has no wheels"
    return None if rover.member.drive.has_destination else "the rover has no goal to drive to"


def _why_no_ratio(rover: RoverEntity) -> str | None:
    if rover.task:
        return "the mission drives on after the goal"
    state = rover.progress.state
    is_changed = any(state[key] != given for key, given in state["given"].items())
    return "an order changed the route" if is_changed else None


def oracle_figures(oracle: "Oracle", rover: RoverEntity, outcome: str) -> dict[str, Any]:
    """The oracle's route ends at the tolerance, so the ratio leaves out how much nearer to the goal the rover went."""
    route, goal, ratio = oracle.verdict.route, oracle.targets[-1], None
    if route and route.length > 0 and outcome == "reached" and not _why_no_ratio(rover):
        nearer = math.dist(route.points[-1], goal) - math.dist(rover.truth.position[:2], goal)
        ratio = (rover.engine.totals.distance - nearer) / route.length
    return dict(zip(ORACLE_FIGURES, (route is not None, route and route.length, ratio), strict=True))


def oracle_notes(oracle: "Oracle | None", rover: RoverEntity) -> list[str]:
    """Notes can be read at any time, and never start the search."""
    key, notes = f"{rover.member.drive_key}.oracle", []
    if not oracle:
        return [f"{key} is not used, because {_why_unused(rover)}"] if rover.member.drive.oracle else []
    if reason := _why_no_ratio(rover):
        notes.append(f"The oracle judges only the scenario's route, and there is no path_ratio, because {reason}")
    if not oracle.has_searched:
        return notes
    route, cell, margin, is_open = oracle.verdict
    if cell > oracle.finest_cell:
        notes.append(
            f"The oracle's cells are {cell:.2f} m and not {oracle.finest_cell:.2f} m, because its map is so large; "
            f"it may misjudge small craters and narrow ways (key: {key})"
        )
    if is_open:
        missed = "a shorter route" if route else "a safe route"
        notes.append(f"The oracle looked {margin:.0f} m round the start and the goal; {missed} may lie farther out")
    return notes
