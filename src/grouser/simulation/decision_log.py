"""Puts a run's requests and decisions into its journal, and follows each decision until it is known how it ended."""

import math
from dataclasses import dataclass, field
from typing import Any

from grouser.interface.guidance import Report, Request, Resolution, Status
from grouser.records.journal import Decision, Journal
from grouser.simulation.grasp_watch import GraspWatch
from grouser.simulation.rover_entity import RoverEntity
from grouser.support.settings import Point

_CLEAR = 1.5  # m; assumed: how far beyond an obstacle's far edge the rover has left it behind
_INCONCLUSIVE = ("completed", "timeout", "interrupted")
_NOBODY = "the pilot's default"


@dataclass
class _OpenDecision:
    decision: int | None
    choice: str
    made: float
    request: Request | None  # None for the choice of a route
    goal: Point | None = None  # of that route
    start: dict[str, float] | None = None  # the run's totals when the rover began to act on it
    span: float = math.inf  # how far the rover has to drive to be past
    grasp: GraspWatch | None = None
    worst: dict[str, float] = field(default_factory=lambda: {"worst_slip": 0.0, "worst_tilt_deg": 0.0})


class DecisionLog:
    """Outcomes are judged by the truth, as in a debrief. `label` goes before each text, to tell rovers apart."""

    def __init__(self, rover: RoverEntity, journal: Journal, label: str = "") -> None:
        self._rover, self._journal, self._label = rover, journal, label
        self._open: list[_OpenDecision] = []
        self._asked: Request | None = None

    def answer(self, request: Request, choice: str, detail: dict[str, Any], operator: str, note: str) -> int | None:
        now, picture = self._rover.engine.time, request.snapshot.content if request.snapshot else None
        question = request.kind, request.subject, self._label + request.text, request.measurements
        decision = self._journal.decide(Decision(now, *question, choice, detail, operator, note, picture))
        self._open.append(_OpenDecision(decision, choice, now, request))
        return decision

    def choose_route(self, decision: Decision, goal: Point) -> int | None:
        number = self._journal.decide(decision)
        for case in [case for case in self._open if not case.request]:
            self._conclude(case, "replaced")
        self._open.append(_OpenDecision(number, decision.choice, decision.time, None, goal, self._totals()))
        return number

    def listen(self, report: Report) -> None:
        if isinstance(report, Request):
            self._asked = report
            for case in [case for case in self._open if case.grasp and report.kind == "grasp"]:
                self._conclude(case, "missed")
            data = report.model_dump(mode="json", exclude={"snapshot"})
            self._journal.log(report.time, "request", self._label + report.text, data)
        elif isinstance(report, Resolution):
            self._resolve(report)
        elif isinstance(report, Status):
            for case in [case for case in self._open if case.start]:
                if outcome := self._follow(case, report):
                    self._conclude(case, outcome)

    def close_all(self, outcome: str) -> None:
        """The rover has met with a mishap, or the run has ended. A run that merely ends tells nothing."""
        for case in [case for case in self._open if case.start and outcome not in _INCONCLUSIVE]:
            if not (case.grasp and outcome == "reached"):
                self._conclude(case, self._verdict(case) if case.request and outcome == "reached" else outcome)

    def rewind(self) -> None:
        """The outcome of what was undone before it had one stays unknown."""
        self._open = [case for case in self._open if case.made < self._rover.engine.time]

    def _resolve(self, resolution: Resolution) -> None:
        if not resolution.answered and self._asked and self._asked.id == resolution.request:
            with self._journal.tolerant():
                self.answer(self._asked, resolution.choice, {}, _NOBODY, "")
        for case in list(self._open):
            if not case.request or case.request.id != resolution.request:
                continue
            case.start = self._totals()
            gap = math.dist(self._rover.truth.position[:2], case.request.position)
            case.span = gap + case.request.radius + _CLEAR if case.request.kind == "obstacle" else 0.9 * gap
            if case.choice == "restart":
                case.worst = dict(resolution.measurements)
                self._conclude(case, "converged" if resolution.measurements.get("converged") else "stalled")
            elif case.choice in ("new_goal", "refuse", "skip"):
                self._conclude(case, "left")
            elif case.choice == "look_again":
                self._conclude(case, "looked again")
            elif case.choice == "grasp":
                case.grasp = GraspWatch(self._rover)

    def _follow(self, case: _OpenDecision, status: Status) -> str | None:
        assert case.start
        truth = self._rover.truth
        wheels = truth.wheels.values()
        slip = sum(wheel.slip for wheel in wheels) / max(len(wheels), 1) if status.activity == "driving" else 0.0
        tilt = math.degrees(math.acos(math.cos(truth.roll) * math.cos(truth.pitch)))
        case.worst = {key: max(case.worst[key], now) for key, now in (("worst_slip", slip), ("worst_tilt_deg", tilt))}
        if self._rover.outcome:
            return self._rover.outcome
        if case.grasp:
            ended = {"stopped": "stopped", "arrived": "missed"}.get(status.activity)
            return case.grasp.outcome() or ("left" if status.mode == "manual" else ended)
        if case.goal:
            near = math.dist(truth.position[:2], case.goal) <= self._rover.onboard.mission.tolerance
            return "reached" if near and status.activity == "arrived" else None
        if status.activity in ("backing", "stopped"):
            return "backed out" if status.activity == "backing" else "stopped"
        past = self._totals()["distance"] - case.start["distance"] >= case.span
        return self._verdict(case) if past or status.activity == "arrived" else None

    def _verdict(self, case: _OpenDecision) -> str:
        return "collided" if case.start and self._totals()["collisions"] > case.start["collisions"] else "passed"

    def _conclude(self, case: _OpenDecision, outcome: str) -> None:
        self._open.remove(case)
        spent = {key: total - (case.start or {})[key] for key, total in self._totals().items()}
        self._journal.conclude(case.decision, outcome, case.worst if case.choice == "restart" else spent | case.worst)

    def _totals(self) -> dict[str, float]:
        distance, energy, _, collisions = self._rover.engine.totals
        return {"time": self._rover.engine.time, "distance": distance, "energy": energy, "collisions": collisions}
