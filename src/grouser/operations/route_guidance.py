"""The methods of `Guidance` that give goals, choose routes and schedules, and answer the rover's requests."""

import math
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from grouser.autonomy.limits import Limits
from grouser.interface.guidance import Order
from grouser.operations import wording
from grouser.operations.arguments import Angle, Note, checked
from grouser.operations.commands import Pick
from grouser.operations.guidance_base import GuidanceBase
from grouser.operations.schedule import TaskSchedule, precedence_faults
from grouser.operations.traversability import seen_from_orbit
from grouser.records.history import History, Row
from grouser.records.journal import Decision
from grouser.simulation.tasks import Tasks
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import Point, fold_key, validate

Points = Annotated[tuple[Point, ...], Field(min_length=1, max_length=1000)]


class RouteGuidance(GuidanceBase):
    @property
    def goal(self) -> Point | None:
        return self.guided.traffic.goal

    def similar_cases(self, most: int = 3) -> list[Row]:
        """Return the past decisions most like the waiting request, with their outcomes."""
        if not (request := self.view.request):
            return []
        setting = self.description.name, self.session.scene.ground.planet.name
        with History() as history:
            return history.similar(request.kind, request.subject, request.measurements, *setting, most)

    def seen_from_orbit(self) -> dict[str, float]:
        """Return the terrain model's 90th-percentile `slope` and tallest rock `height` at the request's obstacle."""
        request = self.view.request
        if not request or request.kind != "obstacle":
            return {}
        limits = Limits.of(self.description, self.guided.entity.onboard.gravity)
        return seen_from_orbit(self.session.map.ground, limits, request.position, request.radius)

    @checked
    def set_goal(self, goal: Point, waypoints: Annotated[tuple[Point, ...], Field(max_length=1000)] = ()) -> None:
        """Give the pilot a goal and waypoints. It plans and drives unless the mode is manual."""
        self._set_destination(goal, *waypoints)
        text = f"Goal {wording.place(goal)}" + (f", by {len(waypoints)} waypoints" if waypoints else "")
        self._send(Order(goal=goal, waypoints=waypoints), "goal", text, {"goal": goal, "waypoints": waypoints})

    @checked
    def choose_route(self, index: int, note: Note = "", *, plan: float | None = None) -> None:
        """Choose one of `view.routes`, or of the recent plan whose `time` is `plan`.

        It raises `InputError` if the goal has changed since. Repeating a choice does nothing.
        """
        traffic = self.guided.traffic
        offered = self.view.plan if plan is None else next((one for one in traffic.plans if one.time == plan), None)
        if plan is not None and not offered:
            raise InputError("choose_route: those routes are out of date; choose among the newest")
        if not offered or not 0 <= index < len(offered.candidates):
            count = len(offered.candidates) if offered else 0
            raise InputError(f"choose_route: there is no route {index}; the plan has {count}")
        if not traffic.is_current(offered):
            raise InputError("choose_route: those routes lead to an earlier goal; wait for the routes to the new one")
        route = offered.candidates[index]
        if traffic.picked == (offered.destination, route.name):
            return
        figures = route.model_dump(include={"length", "time", "energy", "slip", "risk"})
        self._record_route_choice(route.name, figures, route.points, note)
        text = f"Chose the route {route.name}, {route.length:.1f} m"
        self._send(Pick(offered.destination, offered.time, index, route), "decision", text)

    @checked
    def follow_route(self, points: Points, note: Note = "") -> None:
        """Have the pilot keep near this line to its last point, while still avoiding obstacles."""
        self._set_destination(points[-1], *points)
        length = sum(map(math.dist, (self.view.pose.position[:2], *points), points))
        self._record_route_choice("drawn", {"length": length}, points, note)
        self._send(Order(route=points), "decision", f"Drew a route of {length:.1f} m", {"goal": points[-1]})

    @checked
    def answer(
        self,
        choice: str,
        *,
        goal: Point | None = None,
        angles: dict[str, Angle] | None = None,
        note: Note = "",
        request: int | None = None,
    ) -> None:
        """Answer `view.request`, and store the decision with the `note` before returning.

        `new_goal` needs `goal`, and `restart` takes `angles`. With `request`, only the request with that `id` is
        answered.
        """
        self._open_session()
        asked, choice = self.view.request, fold_key(choice)
        if not asked or request not in (None, asked.id):
            raise InputError("answer: no such request is waiting; wait_for_request waits for the next")
        if choice not in asked.options:
            raise InputError(f"answer: {unknown_name('choice', choice, asked.options)}")
        for joint in (angles or {}).keys() - asked.angles.keys():
            raise InputError(f"answer: angles: {unknown_name('joint', joint, asked.angles)}")
        detail = {key: value for key, value in (("goal", goal), ("angles", angles)) if value}
        order = validate(Order, {"request": asked.id, "choice": choice, **detail}, "answer")
        if goal:
            self._set_destination(goal)
        self.guided.cases.answer(asked, choice, detail, self.operator, note)
        approved = asked.route if choice == "approve" else ()
        self.guided.traffic.view = replace(self.view, request=None, approved=approved)
        self._send(order, "decision", f"Answered: {choice.replace('_', ' ')}", order.as_json())

    @checked
    def propose_schedule(self, tasks: Tasks | None = None) -> TaskSchedule:
        """Return the cheapest order of up to 16 tasks, by default the scenario's.

        A task is a dict with the keys of `[[tasks]]`.
        """
        tasks = self.session.scene.scenario.tasks if tasks is None else tasks
        return self.guided.scheduling_job(tasks, propose=True)()

    @checked
    def score_schedule(self, tasks: Tasks) -> TaskSchedule:
        """Return the schedule for the tasks in the given order."""
        return self.guided.scheduling_job(tasks, propose=False)()

    @checked
    def carry_out(self, tasks: Tasks, *, skip_done: bool = False) -> None:
        """Have the pilot visit the tasks in this order, and stay at each for its duration.

        `skip_done` leaves out those whose names it has done.
        """
        if faults := precedence_faults(tasks):
            raise InputError(f"carry_out: {faults[0]} Change the order")
        if not (tasks or skip_done):
            raise InputError("carry_out: there are no tasks; add [[tasks]] to the scenario")
        self.guided.require_pilot()
        assert self.guided.scheduler
        agenda = self.guided.scheduler.agenda(self.guided.departure(), tasks)._replace(skips_done=skip_done)
        if tasks:
            self._set_destination(tasks[-1].position, *(task.position for task in tasks))
        else:
            self.guided.traffic.goal = None
        names = ", ".join(task.name for task in tasks) or "no tasks"
        self._send(agenda, "schedule", f"Schedule: {names}", [task.model_dump() for task in tasks])

    def _set_destination(self, goal: Point, *others: Point) -> None:
        self.guided.require_pilot()
        east, north = (size / 2 for size in self.session.scene.ground.size)
        for x, y in (goal, *others):
            if abs(x) > east or abs(y) > north:
                raise InputError(f"{wording.place((x, y))} is off the map; keep within ±{east:g} m and ±{north:g} m")
        self.guided.traffic.goal = goal

    def _record_route_choice(self, name: str, figures: dict[str, float], points: tuple[Point, ...], note: str) -> None:
        self._open_session()
        question = f"{self.guided.label}Which route to {wording.place(points[-1])}?"
        detail = {"points": points, "offered": [route.model_dump(exclude={"points"}) for route in self.view.routes]}
        decision = Decision(self.time, "route", "", question, figures, name, detail, self.operator, note)
        self.guided.cases.choose_route(decision, points[-1])
