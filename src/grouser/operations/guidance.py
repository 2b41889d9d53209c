"""The operator's API. The console calls these same methods, so a script can take a person's place."""

import math
import os
from collections import deque
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Annotated, Any, Self

from pydantic import Field

from grouser.autonomy.limits import Limits
from grouser.interface.guidance import Order, PilotMode, Request
from grouser.links.radio_settings import FIGURES, RadioSettings
from grouser.operations import wording
from grouser.operations.arguments import Name, Note, Seconds, checked
from grouser.operations.arm_guidance import ArmGuidance
from grouser.operations.checkpoints import Checkpoint
from grouser.operations.commands import Command, Hibernate, Hold, Pick, StopArms
from grouser.operations.prediction import PosePredictor
from grouser.operations.schedule import TaskSchedule, precedence_faults
from grouser.operations.session import GuidedSession
from grouser.operations.traversability import seen_from_orbit
from grouser.operations.view import LinkStatus, OperatorView, PredictedPose
from grouser.records.history import History, Row
from grouser.records.journal import Decision
from grouser.simulation.kind import Drive
from grouser.simulation.scenario import Scenario
from grouser.simulation.tasks import Tasks
from grouser.support.errors import GrouserError, InputError, unknown_name
from grouser.support.settings import Point, fold_key, validate

Rate = Annotated[float, Field(ge=-100, le=100)]
Angle = Annotated[float, Field(ge=-7, le=7)]
Points = Annotated[tuple[Point, ...], Field(min_length=1, max_length=1000)]

_DRIVEN = ("wheel", "leg")  # the roles of the joints that `drive` moves
_RECENT = 100  # events


class Guidance(ArmGuidance):
    """A guided run. Time moves only in `step` and the methods that wait, and the run lasts until `close`.

    Commands to the rover cross the scenario's radio link. Those to the simulation act at once. Each goes into the
    database under the name `operator`, unless `save` is False. The run's folder is `out`, or a new one.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        mode: PilotMode = "manual",
        operator: str = "operator",
        out: str | os.PathLike[str] | None = None,
        save: bool = True,
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError(f"Guidance needs a scenario, not {scenario!r:.60}; use grouser.load_scenario")
        #: For Grouser's own console. It is not part of the public API.
        self.session = session = GuidedSession(scenario, Path(out) if out else None, save)
        self.scenario, self.operator = scenario, operator
        self.description = session.simulation.rover.description
        #: The mode that was last ordered.
        self.mode = self._checked_mode(mode)
        #: The newest events, oldest first, as `History.events` gives them.
        self.events: deque[Row] = deque(maxlen=_RECENT)
        #: The run's results, once it is closed.
        self.summary: dict[str, Any] = {}
        self._kind, self._predictor = session.simulation.scene.first.kind, PosePredictor(self.description)
        session.run.journal.listeners.append(self.events.append)
        session.run.__enter__()
        session.executive.start(self.mode)
        session.exchange()
        session.checkpoint("Start", "start")

    # What the operator sees.

    @property
    def time(self) -> float:
        return self.session.simulation.time

    @property
    def view(self) -> OperatorView:
        return self.session.traffic.view

    @property
    def goal(self) -> Point | None:
        return self.session.traffic.goal

    @property
    def radio(self) -> RadioSettings:
        return self.session.traffic.radio.settings

    @property
    def link(self) -> LinkStatus:
        radio = self.session.traffic.radio
        contact = radio.in_contact(self.time)
        return LinkStatus(contact, "" if contact else radio.outage or "a dropout", radio.delay)

    @property
    def ghost(self) -> PredictedPose:
        """During an outage, it stays where the signal was lost."""
        traffic = self.session.traffic
        until = traffic.lost_at if traffic.radio.outage else self.time + traffic.radio.delay
        return self._predictor.predict(self.view, traffic.pending, until)

    @property
    def cameras(self) -> tuple[str, ...]:
        return self.session.previews.cameras

    @checked
    def watch(self, cameras: tuple[str, ...], rate: Annotated[float, Field(gt=0, le=1000)] = 10.0) -> None:
        """Have these cameras' pictures sent into `view.pictures`, `rate` a second if the link can carry them."""
        self.session.previews.watch(cameras, rate)
        self.session.exchange()

    @checked
    def watch_devices(self, rate: Annotated[float, Field(ge=0, le=1000)] = 4.0) -> None:
        """Have every device but the cameras read `rate` times a second, into `view.telemetry.readouts`. 0 ends it."""
        self.session.executive.readout_rate = rate

    def similar_cases(self, most: int = 3) -> list[Row]:
        """The past decisions that are most like the waiting request, with how each ended."""
        if not (request := self.view.request):
            return []
        setting = self.description.name, self.session.simulation.scene.ground.planet.name
        with History() as history:
            return history.similar(request.kind, request.subject, request.measurements, *setting, most)

    def seen_from_orbit(self) -> dict[str, float]:
        """The terrain model's `slope` and tallest rock `height` at the obstacle that the rover is asking about."""
        request, simulation = self.view.request, self.session.simulation
        if not request or request.kind != "obstacle":
            return {}
        limits = Limits.of(self.description, simulation.rover.gravity)
        return seen_from_orbit(simulation.scene.ground, limits, request.position, request.radius)

    # Time.

    @checked
    def wait(self, seconds: Seconds) -> OperatorView:
        self._open_session().advance(self.time + seconds)
        return self.view

    @checked
    def wait_for_request(self, timeout: Seconds = 3600.0) -> Request | None:
        """Wait until the rover asks something. None once it has arrived, stopped or lost its link for good."""
        session = self._open_session()
        session.advance(self.time + timeout, lambda: self.view.request or session.is_idle() or session.is_cut_off())
        return self.view.request

    @checked
    def step(self, steps: Annotated[int, Field(ge=1, le=10_000)] = 1) -> OperatorView:
        """Advance the physics by this many steps."""
        return self.wait(steps * self.session.simulation.scene.first.engine.step)

    # Driving.

    @checked
    def set_mode(self, mode: str) -> None:
        """Manual, supervised or autonomous. A change to manual stops the rover."""
        self.mode = self._checked_mode(mode)
        self._send(Order(mode=self.mode), "mode", f"Mode: {self.mode}", {"mode": self.mode})

    @checked
    def drive(self, speed: Rate = 0.0, turn_rate: Rate = 0.0, crab: Angle = 0.0) -> None:
        """Drive by hand, as `Rover.drive` does, until the next command. This takes over from the pilot."""
        drive = Drive(speed, turn_rate, crab)
        self._predictor.check(drive)
        if self.mode != "manual":
            self.set_mode("manual")
        self._send(drive, "command", self._kind.describe_drive(drive), drive._asdict())

    def stop(self) -> None:
        """Brake and stop the arms, in any mode. A gripper keeps its grip."""
        self.drive(*self._kind.manual_stop)
        if self.description.arms:
            self.session.send(StopArms())

    @checked
    def set_joints(self, angles: dict[str, Angle | None]) -> None:
        """Hold the steering, the mast or an arm at these angles. None lets a steering joint follow `drive` again."""
        movable = [name for name, joint in self.description.joints.items() if joint.motor and joint.role not in _DRIVEN]
        for name in angles.keys() - set(movable):
            raise InputError(f"set_joints: {unknown_name('joint', name, movable)}")
        if self.mode != "manual":
            self.set_mode("manual")
        self._send(Hold(angles), "command", wording.posing(angles), angles)

    @checked
    def hibernate(
        self,
        until: Annotated[float, Field(ge=0, le=1e9)] | None = None,
        charge: Annotated[float, Field(ge=0, le=1)] | None = None,
        sunrise: bool = False,
    ) -> None:
        """Have the rover sleep, as `Rover.hibernate` does. Later commands wait until it wakes."""
        if not (power := self._open_session().simulation.scene.first.power):
            raise InputError("hibernate: the rover has no battery; add a [rover.power] table")
        power.check_sleep(until, charge, sunrise)
        sleep = Hibernate(until, charge, sunrise)
        self._send(sleep, "command", "Hibernate", sleep._asdict())

    # Choosing.

    @checked
    def set_goal(self, goal: Point, waypoints: Annotated[tuple[Point, ...], Field(max_length=1000)] = ()) -> None:
        """Have the pilot plan a route to `goal` through the `waypoints`."""
        self._set_destination(goal, *waypoints)
        text = f"Goal {wording.place(goal)}" + (f", by {len(waypoints)} waypoints" if waypoints else "")
        self._send(Order(goal=goal, waypoints=waypoints), "goal", text, {"goal": goal, "waypoints": waypoints})

    @checked
    def choose_route(self, index: int, note: Note = "") -> None:
        """Pick one of `view.routes`."""
        plan = self.view.plan
        if not plan or not 0 <= index < len(plan.candidates):
            raise InputError(f"choose_route: there is no route {index}; view.routes has {len(self.view.routes)}")
        route = plan.candidates[index]
        figures = route.model_dump(include={"length", "time", "energy", "slip", "risk"})
        self._record_route_choice(route.name, figures, route.points, note)
        self._send(Pick(plan.time, index, route), "decision", f"Chose the route {route.name}, {route.length:.1f} m")

    @checked
    def follow_route(self, points: Points, note: Note = "") -> None:
        """Have the pilot keep near a route of the operator's own, whose last point is the goal."""
        self._set_destination(points[-1], *points)
        length = sum(map(math.dist, (self.view.telemetry.position[:2], *points), points))
        self._record_route_choice("drawn", {"length": length}, points, note)
        self._send(Order(route=points), "decision", f"Drew a route of {length:.1f} m")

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
        """Answer `view.request` with one of its options. When this returns, the decision is on the disk.

        "new_goal" takes a `goal`, and "restart" the `angles` for the solver. With `request`, only that id is answered.
        """
        session, asked, choice = self._open_session(), self.view.request, fold_key(choice)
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
        session.run.cases.answer(asked, choice, detail, self.operator, note)
        session.traffic.view = replace(self.view, request=None)
        self._send(order, "decision", f"Answered: {choice.replace('_', ' ')}", order.as_json())

    @checked
    def propose_schedule(self, tasks: Tasks | None = None) -> TaskSchedule:
        """The cheapest order of the tasks (by default the scenario's), from the rover's last known position."""
        return self.session.scheduling_job(self.scenario.tasks if tasks is None else tasks, propose=True)()

    @checked
    def score_schedule(self, tasks: Tasks) -> TaskSchedule:
        """Plan and cost the legs for the tasks in the given order."""
        return self.session.scheduling_job(tasks, propose=False)()

    @checked
    def carry_out(self, tasks: Tasks) -> None:
        """Have the pilot visit the tasks' sites in this order, and stay at each for its duration.

        With an orbital map, it keeps to the ways and the waits that `score_schedule` gives now.
        """
        if faults := precedence_faults(tasks):
            raise InputError(f"carry_out: {faults[0]} Change the order")
        if not tasks:
            raise InputError("carry_out: there are no tasks; add [[tasks]] to the scenario")
        self.session.require_pilot()
        assert self.session.scheduler
        agenda = self.session.scheduler.agenda(self.session.departure(), tasks)
        self._set_destination(tasks[-1].position, *(task.position for task in tasks))
        names = [task.name for task in tasks]
        self._send(agenda, "schedule", f"Schedule: {', '.join(names)}", [task.model_dump() for task in tasks])

    # Guiding the computation.

    @property
    def adjustable(self) -> dict[str, float]:
        """The keys that `adjust` takes, with their present values."""
        return self.session.adjustable()

    @checked
    def adjust(self, changes: dict[str, Any]) -> None:
        """Change soil figures, the step or a solver's iterations from now on: {"world.soil.cohesion": 300}."""
        before = self.adjustable
        self._open_session().adjust(changes)
        changed = {key: value for key, value in self.adjustable.items() if value != before[key]}
        if changed:
            text = "; ".join(f"{key}: {before[key]:g} to {value:g}" for key, value in changed.items())
            self._log("change", text, changed)

    @checked
    def set_radio(self, radio: RadioSettings) -> None:
        """Change the delay, the bandwidth and the dropouts to a preset's, or a table's. The geometry stays."""
        self._open_session().set_radio(radio)
        text = f"Radio: {radio.preset}, {self.link.delay:g} s each way"
        self._log("change", text, radio.model_dump(include=set(FIGURES)))

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """Oldest first. One is made automatically at the start, at each request and every minute."""
        return list(self.session.checkpoints)

    @checked
    def checkpoint(self, name: Name = "") -> Checkpoint:
        self._log("checkpoint", f"Checkpoint {name}".strip())
        return self._open_session().checkpoint(name or "Checkpoint", "operator")

    def go_back(self, checkpoint: Checkpoint | int) -> None:
        """Return the rover, the world and the link to a checkpoint, or to the one with that id."""
        found = [one for one in self.checkpoints if checkpoint in (one, one.id)]
        if not found:
            raise InputError("go_back: that checkpoint is no longer kept; choose one of `checkpoints`")
        left = self.time
        self._open_session().go_back(found[0])
        self.mode = self.session.ordered_mode()
        self._log("rewind", f"Went back from {left:.1f} s to: {found[0].name}", {"from": left})

    # The record.

    @checked
    def note(self, text: Note) -> None:
        self._log("note", text)

    def close(self) -> dict[str, Any]:
        """End the run, and return its summary."""
        self.__exit__(None, None, None)
        return self.summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        if not self.summary:
            self.session.run.__exit__(kind, error, at)
            self.summary = self.session.run.summary

    def _open_session(self) -> GuidedSession:
        if self.summary:
            raise GrouserError("the guided run is closed; make a new Guidance")
        return self.session

    def _log(self, kind: str, text: str, data: Any = None) -> None:
        self._open_session().run.journal.log(self.time, kind, text, data, self.operator)

    def _send(self, command: Command, kind: str, text: str, data: Any = None) -> None:
        self._open_session().send(command)
        self._log(kind, text, data)

    def _checked_mode(self, mode: str) -> PilotMode:
        checked_mode = validate(Order, {"mode": str(mode)}, "guidance").mode or "manual"
        if checked_mode != "manual":
            self.session.require_pilot()
        return checked_mode

    def _set_destination(self, goal: Point, *others: Point) -> None:
        self.session.require_pilot()
        east, north = (size / 2 for size in self.session.simulation.scene.ground.size)
        for x, y in (goal, *others):
            if abs(x) > east or abs(y) > north:
                raise InputError(f"{wording.place((x, y))} is off the map; keep within ±{east:g} m and ±{north:g} m")
        self.session.traffic.goal = goal

    def _record_route_choice(self, name: str, figures: dict[str, float], points: tuple[Point, ...], note: str) -> None:
        question = f"Which route to {wording.place(points[-1])}?"
        detail = {"points": points, "offered": [route.model_dump(exclude={"points"}) for route in self.view.routes]}
        decision = Decision(self.time, "route", "", question, figures, name, detail, self.operator, note)
        self._open_session().run.cases.choose_route(decision, points[-1])
