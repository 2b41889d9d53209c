"""A recorded simulation with a radio link between the rover and its operator: its clock, and going back."""

import copy
import functools
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Any

from grouser.interface.guidance import Order, PilotMode, Request
from grouser.interface.messages import CRUISING_SPEED
from grouser.links.radio import Radio
from grouser.operations.aboard import Aboard
from grouser.operations.checkpoints import Checkpoint, ShelvedState
from grouser.operations.commands import Command
from grouser.operations.schedule import Schedule, Scheduler
from grouser.operations.traffic import Traffic
from grouser.operations.view import View
from grouser.operations.viewfinder import Viewfinder
from grouser.records.database import connect, database_path
from grouser.rovers.load import load_rover
from grouser.simulation.run import Run
from grouser.simulation.scenario import Scenario
from grouser.simulation.simulation import Simulation
from grouser.simulation.tasks import Task
from grouser.support.errors import GrouserError, InputError
from grouser.support.settings import validate

TELEMETRY_PERIOD = 0.05  # s
_CHECKPOINT_PERIOD = 60.0  # s
_KEPT = {"start": 1, "timer": 2, "request": 6, "operator": 20}  # checkpoints, by what made them
_SOLVER = "pilot.solver_iterations"


class GuidedRun(Run):
    """Only the operator ends it: neither the scenario's duration, nor an arrival, nor a mishap does."""

    @property
    def steps_left(self) -> int:
        return 2**62

    def is_over(self) -> bool:
        super().is_over()
        return False

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> bool:
        """Ctrl-C is a usual way to end, so it does not hide an arrival or a mishap."""
        decided = kind is KeyboardInterrupt and self.outcome() != "completed"
        return super().__exit__(None if decided else kind, error, at)


class Session:
    def __init__(self, scenario: Scenario, out: Path | None, save: bool) -> None:
        if save:
            connect(database_path()).close()  # decisions must be kept, so a database that cannot do so is refused
        #: Whether the rover has what the bundled pilot needs.
        self.piloted = _can_be_piloted(scenario)
        self.simulation = simulation = Simulation(_for_guidance(scenario, self.piloted))
        self.aboard = Aboard(simulation, self.piloted)
        self.traffic = Traffic(Radio(scenario.radio, scenario.seed), View(self.aboard.telemetry()))
        self.viewfinder = Viewfinder(simulation)
        self.checkpoints: list[Checkpoint] = []
        self.run = GuidedRun(simulation, out, save)
        self.run.driver, self.traffic.goal = "guided", simulation.rover.mission.goal
        self.scheduler = Scheduler(simulation) if self.piloted else None
        self._made = 0
        self._logged_mishap: str | None = None
        simulation.desk.attended = True
        simulation.desk.listeners.append(lambda report: self.traffic.report(simulation.time, report))

    def send(self, command: Command) -> None:
        self.traffic.command(self.simulation.time, command)
        self.exchange()

    def advance(self, until: float, interrupt: Callable[[], object] = bool) -> None:
        """Simulate up to the time `until`, or until `interrupt` is true."""
        simulation = self.simulation
        while simulation._engine.steps_until(until) > 0 and not interrupt():
            tick = (math.floor(simulation.time / TELEMETRY_PERIOD + 1e-6) + 1) * TELEMETRY_PERIOD
            steps = simulation._engine.steps_until(min(until, tick, self.traffic.uplink.next_arrival))
            asked = self.traffic.view.request
            try:
                simulation._advance(max(steps, 1))
            except GrouserError:
                self._note_mishap()
                raise
            self._note_mishap()
            self.exchange()
            self._keep_checkpoints(asked)

    def exchange(self) -> None:
        """Hand over, at both ends, what is due."""
        now, traffic = self.simulation.time, self.traffic
        if self.simulation.outcome == "diverged":
            return
        for sent in traffic.uplink.receive(now):
            self.aboard.obey(sent)
        self.aboard.keep_watch(traffic.radio.in_contact(now))
        traffic.offer_telemetry(now, self.aboard.telemetry)
        if self.viewfinder.is_due():
            traffic.offer_pictures(now, self.viewfinder.take)
        traffic.receive(now)

    def need_pilot(self) -> None:
        if not self.piloted:
            name = self.simulation.rover.description.name
            raise InputError(f"rover {name} can only be driven by hand: the pilot needs wheels and a stereo pair")

    def ordered_mode(self) -> PilotMode:
        """The rover's mode once it has had the commands that are on their way."""
        orders = [sent.command for _, sent in self.traffic.uplink.in_flight if isinstance(sent.command, Order)]
        return next((order.mode for order in reversed(orders) if order.mode), self.aboard.duties.mode)

    def has_come_to_rest(self) -> bool:
        """Whether the operator can see that nothing more will happen without a new command."""
        view = self.traffic.view
        telemetry, status = view.telemetry, view.telemetry.status
        informed = status and not self.traffic.pending and status.time > telemetry.obeyed_at
        finished = view.activity == "stopped" or (view.activity in ("arrived", "idle") and not telemetry.agenda)
        return bool(telemetry.outcome or (informed and finished))

    def adjustable(self) -> dict[str, float]:
        status, ordered = self.traffic.view.telemetry.status, self.traffic.solver_iterations
        return self.simulation.adjustable | ({_SOLVER: ordered or status.solver_iterations} if status else {})

    def adjust(self, changes: dict[str, Any]) -> None:
        """The settling solver is on board, so its limit goes by radio."""
        order = validate(Order, {"solver_iterations": changes.get(_SOLVER)}, "adjust")
        if physical := {key: value for key, value in changes.items() if key != _SOLVER}:
            self.simulation.adjust(physical)
        if order.solver_iterations:
            self.need_pilot()
            self.traffic.solver_iterations = order.solver_iterations
            self.send(order)

    def scheduling(self, tasks: tuple[Task, ...], propose: bool) -> Callable[[], Schedule]:
        """The work of making a schedule as things stand now. It takes a while, and may be done in another thread."""
        self.need_pilot()
        assert self.scheduler
        start = self.traffic.view.telemetry.position[:2]
        return functools.partial(self.scheduler.schedule, start, tasks, self.simulation.adjustable, propose)

    def checkpoint(self, name: str, cause: str) -> Checkpoint:
        links = copy.deepcopy(self.traffic), copy.deepcopy(self.aboard.duties)
        saved = ShelvedState(self.simulation.save_state()), *links, self.run.journal.mark()
        self._made += 1
        self.checkpoints.append(Checkpoint(self._made, name, self.simulation.time, cause, saved))
        for old in [one for one in self.checkpoints if one.cause == cause][: -_KEPT[cause]]:
            self.checkpoints.remove(old)
        return self.checkpoints[-1]

    def go_back(self, checkpoint: Checkpoint) -> None:
        """Later checkpoints belong to the future that is given up, and go with it."""
        state, traffic, duties, mark = checkpoint._saved
        self.simulation.restore_state(state.fetch())
        self.traffic, self.aboard.duties = copy.deepcopy(traffic), copy.deepcopy(duties)
        self.run.journal.undo(mark)
        self.viewfinder.hurry()
        del self.checkpoints[self.checkpoints.index(checkpoint) + 1 :]

    def _keep_checkpoints(self, asked_before: Request | None) -> None:
        request = self.traffic.view.request
        if request and request is not asked_before and request.kind != "approval":
            self.checkpoint(f"Asked about the {request.subject or request.kind}", "request")
        elif self.simulation.time >= self.checkpoints[-1].time + _CHECKPOINT_PERIOD and not self.simulation.outcome:
            self.checkpoint("Automatic", "timer")

    def _note_mishap(self) -> None:
        simulation, view = self.simulation, self.traffic.view
        if simulation.outcome and simulation.outcome != self._logged_mishap:
            why = f", because {simulation.reason}" if simulation.reason else ""
            self.run.journal.log(simulation.time, "mishap", simulation.outcome.replace("_", " ").capitalize() + why)
            self.run.cases.close_all(simulation.outcome)
        self._logged_mishap = simulation.outcome
        if simulation.outcome == "diverged":  # there is nothing more to report, and no more time for it to travel
            self.traffic.view = replace(view, telemetry=replace(view.telemetry, outcome="diverged"))


def _can_be_piloted(scenario: Scenario) -> bool:
    rover = load_rover(scenario.rover)
    return bool(rover.wheels) and any(camera.right_of for camera in rover.cameras.values())


def _for_guidance(scenario: Scenario, piloted: bool) -> Scenario:
    """The operator and the pilot take the place of the scenario's own driver. Its goal and waypoints are kept."""
    drive = scenario.drive.handed_over("autonomous" if piloted else "external")
    if scenario.drive.mode == "constant" or drive.speed <= 0:
        drive = drive.model_copy(update={"speed": CRUISING_SPEED})
    return scenario.model_copy(update={"drive": drive})
