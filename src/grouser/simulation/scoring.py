"""Judges each rover by the truth: whether it has finished, its outcome, the reason for that, and its figures."""

import math
from collections.abc import Iterable
from typing import Any

from grouser.records.summary import missed_requirements
from grouser.simulation.link.results import link_figures
from grouser.simulation.plan_results import plan_figures
from grouser.simulation.power.results import power_figures, why_stopped
from grouser.simulation.rover_entity import RoverEntity

#: A run with several rovers has the first of these outcomes that any of them has.
_PRECEDENCE = (
    "interrupted",
    "diverged",
    "tipped",
    "out_of_bounds",
    "battery_empty",
    "shut_down",
    "stuck",
    "stopped",
    "timeout",
    "reached",
    "completed",
)


def has_finished(rover: RoverEntity) -> bool:
    """Whether it has met a mishap, or its driver has nothing more to do."""
    done = rover.driver.arrived if rover.driver else rover.pilot and rover.ground_station.finished
    fetched = rover.task and rover.task.done and not rover.ground_station.attended
    return bool(rover.outcome or done or fetched)


def rover_outcome(rover: RoverEntity, timed_out: bool) -> str:
    if outcome := rover.outcome:
        return outcome
    task, driver, miss, status = rover.task, rover.driver, _goal_distance(rover), rover.ground_station.status
    near = miss is not None and miss <= rover.onboard.mission.tolerance
    if (task.done if task else driver.arrived if driver else near) and not rover.progress.missed():
        return "reached"
    if rover.power and rover.power.is_off:
        return "battery_empty" if rover.power.state["empty"] else "shut_down"
    if rover.gave_up or (status and status.activity == "stopped"):
        return "stopped"
    return "timeout" if timed_out and (miss is not None or task) else "completed"


def overall_outcome(outcomes: Iterable[str]) -> str:
    return min(outcomes, key=_PRECEDENCE.index)


def _goal_distance(rover: RoverEntity) -> float | None:
    """The true distance to the goal. A pilot's own goal counts only if the scenario and the operator gave none."""
    status = rover.ground_station.status
    goal = rover.progress.goal or (status.goal if status else None)
    return math.dist(rover.truth.position[:2], goal) if goal else None


def _reason(rover: RoverEntity, outcome: str) -> str | None:
    """Why the rover is stuck, or why one that had a goal and met no mishap did not reach it."""
    if outcome not in ("completed", "timeout", "stopped", "battery_empty", "shut_down"):
        return rover.engine.reason if outcome == "stuck" else None
    status = rover.ground_station.status
    reasons = [status.reason if status and outcome == "stopped" else None, rover.gave_up, why_stopped(rover.power)]
    reasons.append(rover.progress.missed())
    reasons.append(rover.task.shortfall() if rover.task and outcome != "stopped" else None)
    miss, tolerance = _goal_distance(rover), rover.onboard.mission.tolerance
    if outcome != "stopped" and not rover.task and miss is not None and miss > tolerance:
        if status and status.activity == "arrived":
            reasons.append(f"the pilot believes that it has arrived, but is {miss:.1f} m from the goal")
        else:
            reasons.append(f"the rover ended {miss:.1f} m from the goal, and drive.tolerance is {tolerance:g} m")
    return "; ".join(filter(None, reasons)) or None


def rover_results(rover: RoverEntity, outcome: str) -> dict[str, Any]:
    """One rover's keys of a run's summary."""
    totals, reason, track = rover.engine.totals, _reason(rover, outcome), rover.ground_station.track
    undone = reason or (rover.task and not rover.task.done)
    return {
        "outcome": outcome,
        "success": outcome == "reached" or (outcome == "completed" and not undone),
        "distance": totals.distance,
        "start_position": rover.onboard.start_pose[:3, 3].tolist(),
        "final_position": rover.truth.position.tolist(),
        "final_heading": rover.truth.heading,
        **rover.engine.figures(),
        "energy": totals.energy,
        **(power_figures(rover.power) if rover.power else {}),
        **(link_figures(rover.radio, rover.engine.time) if rover.radio else {}),
        **plan_figures(rover),
        **rover.swaps.figures(),
        "collisions": totals.collisions,
        **({"position_error": math.dist(track[-1][1:3], track[-1][5:7])} if track else {}),
        **({"reason": reason} if reason or track else {}),
        **(rover.task.figures() if rover.task else {}),
    }


def overall_results(rovers: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The first rover's figures, with the outcome, the success and the reasons of all."""
    results = dict(next(iter(rovers.values())))
    if len(rovers) > 1:
        failed = {name: one for name, one in rovers.items() if not one["success"]}
        results["outcome"] = overall_outcome(one["outcome"] for one in (failed or rovers).values())
        results["success"] = not failed
        results["reason"] = (
            "; ".join(f"{name}: {one.get('reason') or one['outcome']}" for name, one in failed.items()) or None
        )
    return results


def fail(summary: dict[str, Any], reason: str, first: bool = False) -> None:
    """Make a run a failure for one more reason, which may come `first`. A lone rover's results are the run's."""
    rovers = list(summary["rovers"].values())
    for results in (summary, *rovers) if len(rovers) == 1 else (summary,):
        _add_failure(results, reason, first)


def fail_for_missed(summary: dict[str, Any]) -> None:
    """A missed requirement fails the run, and the rover that it applies to."""
    if missed := missed_requirements(summary):
        fail(summary, missed)
    for name, results in summary["rovers"].items() if len(summary["rovers"]) > 1 else ():
        if missed := missed_requirements(summary, name):
            _add_failure(results, missed)


def _add_failure(results: dict[str, Any], reason: str, first: bool = False) -> None:
    reasons = [reason, results.get("reason")] if first else [results.get("reason"), reason]
    results |= {"success": False, "reason": "; ".join(filter(None, reasons))}
