"""A guided run: a recorded simulation with a radio link to its operator, its stepping, and its checkpoints."""

import copy
import functools
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Any

from grouser.autonomy.planning.orbital.forecast import Departure
from grouser.interface.guidance import Order, PilotMode, Request
from grouser.interface.messages import CRUISING_SPEED
from grouser.links.radio import RadioLink
from grouser.links.radio_settings import RadioSettings
from grouser.operations.checkpoints import Checkpoint, SpooledState
from grouser.operations.commands import Command
from grouser.operations.executive import OnboardExecutive
from grouser.operations.onboard_link import OnboardLink
from grouser.operations.previews import CameraPreviews
from grouser.operations.schedule import Scheduler, TaskSchedule
from grouser.operations.traffic import RadioTraffic
from grouser.operations.view import OperatorView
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
_CHECKPOINTS_KEPT = {"start": 1, "timer": 2, "request": 6, "operator": 20}  # by their cause
_SOLVER = "pilot.solver_iterations"


class GuidedRun(Run):
    """A run that only the operator ends. It continues past the scenario's duration, an arrival or a failure."""

    @property
    def steps_left(self) -> int:
        return 2**62

    def is_over(self) -> bool:
        super().is_over()
        return False

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> bool:
        """Ctrl-C is a normal way to end a guided run, so it does not replace an arrival or a failure as the outcome."""
        decided = kind is KeyboardInterrupt and self.outcome() != "completed"
        return super().__exit__(None if decided else kind, error, at)


class GuidedSession:
    def __init__(self, scenario: Scenario, out: Path | None, save: bool) -> None:
        if save:
            connect(database_path()).close()  # decisions must be kept, so a database that cannot do so is refused
        #: Whether the rover has what the bundled pilot needs.
        self.piloted = _can_be_piloted(scenario)
        self.simulation = simulation = Simulation(_for_guidance(scenario, self.piloted))
        for rover in simulation.scene.rovers.values():
            rover.swaps.load()
        self.executive = OnboardExecutive(simulation, self.piloted)
        self.link = OnboardLink(simulation.scene)
        self.traffic = RadioTraffic(
            self.link.now(RadioLink(scenario.radio, scenario.seed)), OperatorView(self.executive.telemetry())
        )
        self.previews = CameraPreviews(simulation)
        self.checkpoints: list[Checkpoint] = []
        self.run = GuidedRun(simulation.scene, out, save)
        self.run.driver, self.traffic.goal = "guided", simulation.rover.mission.goal
        self.scheduler = Scheduler(simulation) if self.piloted else None
        self._checkpoint_count = 0
        self._logged_failure: str | None = None
        station = simulation.scene.first.ground_station
        station.attended = simulation.scene.is_guided = True
        station.listeners.append(lambda report: self.traffic.report(simulation.time, report))

    def send(self, command: Command) -> None:
        self.traffic.command(self.simulation.time, command)
        self.exchange()

    def advance(self, until: float, interrupt: Callable[[], object] = bool) -> None:
        """Simulate up to the time `until`, or until `interrupt` is true."""
        simulation = self.simulation
        while simulation.scene.first.engine.steps_until(until) > 0 and not interrupt():
            steps = simulation.scene.first.engine.steps_until(min(until, self._next_exchange()))
            asked = self.traffic.view.request
            try:
                simulation.scene.timeline.advance(max(steps, 1))
            except GrouserError:
                self._log_failure()
                raise
            self._log_failure()
            self.exchange()
            self._auto_checkpoint(asked)

    def _next_exchange(self) -> float:
        """While the rover can neither hear nor act, nothing is due but the arrivals and its next chance to wake."""
        scene, traffic = self.simulation.scene, self.traffic
        tick = (math.floor(scene.physics.time / TELEMETRY_PERIOD + 1e-6) + 1) * TELEMETRY_PERIOD
        if not traffic.radio.outage:
            return min(tick, traffic.uplink.next_arrival)
        is_quiet = scene.physics.resting and self.executive.is_idle() and not self.previews.is_on
        if scene.first.is_awake and not is_quiet:
            return tick
        return max(tick, min(traffic.next_arrival, scene.housekeeping.state.get("due", tick)))

    def exchange(self) -> None:
        """Deliver the messages that have arrived at either end of the link, and send telemetry and pictures if due."""
        now, traffic = self.simulation.time, self.traffic
        if self.simulation.outcome == "diverged":
            return
        traffic.follow(self.link.now(traffic.radio), now)
        while not traffic.radio.outage and traffic.uplink.has_arrival(now):
            self.executive.execute(traffic.uplink.pop())
            traffic.follow(self.link.now(traffic.radio), now)  # the command may have put the rover to sleep
        if self.simulation.scene.first.is_awake:
            self.executive.update(traffic.radio.in_contact(now))
            traffic.offer_telemetry(now, self.executive.telemetry)
            if self.previews.is_due():
                traffic.offer_pictures(now, self.previews.capture, self.link.room - traffic.stored)
        else:
            self.executive.forget_drive()
        stored, traffic.stored = traffic.stored, 0.0
        self.link.store(stored)
        before = traffic.view.telemetry.arms
        traffic.receive(now)
        for name, arm in traffic.view.telemetry.arms.items():
            if arm.refusal and arm.refusals > before[name].refusals:
                self.run.journal.log(now, "refusal", arm.refusal.text, {"arm": name})

    def set_radio(self, settings: RadioSettings) -> None:
        self.traffic.follow(self.link.tuned(self.traffic.radio, settings), self.simulation.time)
        self.exchange()

    def is_cut_off(self) -> bool:
        """Whether nothing can ever reach the operator again, so that waiting is of no use."""
        traffic = self.traffic
        if not traffic.radio.outage or traffic.next_arrival < math.inf:
            return False
        return self.link.is_lost_for_good(self.executive.is_idle())

    def require_pilot(self) -> None:
        if not self.piloted:
            name = self.simulation.rover.description.name
            raise InputError(
                f"rover {name} can only be driven by hand: the pilot needs wheels, and a stereo pair or a lidar"
            )

    def ordered_mode(self) -> PilotMode:
        """The mode that the rover will be in once the commands in flight have arrived."""
        orders = [sent.command for sent in self.traffic.uplink.messages if isinstance(sent.command, Order)]
        return next((order.mode for order in reversed(orders) if order.mode), self.executive.state.mode)

    def is_idle(self) -> bool:
        """Whether the operator can see that nothing more will happen without a new command."""
        view = self.traffic.view
        telemetry, status = view.telemetry, view.telemetry.status
        informed = status and not self.traffic.pending and status.time > telemetry.obeyed_at
        finished = view.activity == "stopped" or (view.activity in ("arrived", "idle") and not telemetry.agenda)
        return bool(telemetry.outcome or (informed and finished and self.are_arms_at_rest()))

    def are_arms_at_rest(self) -> bool:
        """Whether the operator can see that the arms have done all that they were told."""
        return not self.traffic.pending and not any(arm.moving for arm in self.traffic.view.telemetry.arms.values())

    def adjustable(self) -> dict[str, float]:
        status, ordered = self.traffic.view.telemetry.status, self.traffic.solver_iterations
        return self.simulation.adjustable | ({_SOLVER: ordered or status.solver_iterations} if status else {})

    def adjust(self, changes: dict[str, Any]) -> None:
        """Physical parameters change at once. The settling solver is on board, so its iteration limit goes by radio."""
        order = validate(Order, {"solver_iterations": changes.get(_SOLVER)}, "adjust")
        if physical := {key: value for key, value in changes.items() if key != _SOLVER}:
            self.simulation.adjust(physical)
        if order.solver_iterations:
            self.require_pilot()
            self.traffic.solver_iterations = order.solver_iterations
            self.send(order)

    def scheduling_job(self, tasks: tuple[Task, ...], propose: bool) -> Callable[[], TaskSchedule]:
        """A function that makes a schedule from the present state. It is slow, and may be called in another thread."""
        self.require_pilot()
        assert self.scheduler
        return functools.partial(self.scheduler.schedule, self.departure(), tasks, self.simulation.adjustable, propose)

    def departure(self) -> Departure:
        """The rover as the operator last knew it, at the time when a command that is sent now reaches it."""
        telemetry, time = self.traffic.view.telemetry, self.simulation.time + self.traffic.radio.delay
        charge = 1.0 if telemetry.charge is None else telemetry.charge
        return Departure(time, telemetry.position[:2], charge, telemetry.temperatures)

    def checkpoint(self, name: str, cause: str) -> Checkpoint:
        links = copy.deepcopy(self.traffic), copy.deepcopy(self.executive.state)
        saved = SpooledState(self.simulation.save_state()), *links, self.run.journal.mark()
        self._checkpoint_count += 1
        self.checkpoints.append(Checkpoint(self._checkpoint_count, name, self.simulation.time, cause, saved))
        for old in [one for one in self.checkpoints if one.cause == cause][: -_CHECKPOINTS_KEPT[cause]]:
            self.checkpoints.remove(old)
        return self.checkpoints[-1]

    def go_back(self, checkpoint: Checkpoint) -> None:
        """Restore a checkpoint, and discard those that were made after it."""
        state, traffic, executive_state, mark = checkpoint.saved
        self.simulation.restore_state(state.load())
        self.traffic, self.executive.state = copy.deepcopy(traffic), copy.deepcopy(executive_state)
        self.run.journal.undo(mark)
        self.previews.make_due()
        del self.checkpoints[self.checkpoints.index(checkpoint) + 1 :]

    def _auto_checkpoint(self, asked_before: Request | None) -> None:
        request = self.traffic.view.request
        if request and request is not asked_before and request.kind != "approval":
            self.checkpoint(f"Asked about the {request.subject or request.kind}", "request")
        elif self.traffic.radio.outage:
            return  # the earlier ones are kept, as they lead back to a rover that can be reached
        elif self.simulation.time >= self.checkpoints[-1].time + _CHECKPOINT_PERIOD and not self.simulation.outcome:
            self.checkpoint("Automatic", "timer")

    def _log_failure(self) -> None:
        simulation, view = self.simulation, self.traffic.view
        if simulation.outcome and simulation.outcome != self._logged_failure:
            why = f", because {simulation.reason}" if simulation.reason else ""
            self.run.journal.log(simulation.time, "mishap", simulation.outcome.replace("_", " ").capitalize() + why)
            self.run.cases.close_all(simulation.outcome)
        self._logged_failure = simulation.outcome
        if simulation.outcome == "diverged":  # time has stopped, so no telemetry could arrive: tell the view directly
            self.traffic.view = replace(view, telemetry=replace(view.telemetry, outcome="diverged"))


def _can_be_piloted(scenario: Scenario) -> bool:
    rover = load_rover(scenario.rover)
    has_lidar = any(table.get("kind") == "lidar" and table.get("enabled", True) for table in rover.devices.values())
    return bool(rover.wheels) and (has_lidar or any(camera.right_of for camera in rover.cameras.values()))


def _for_guidance(scenario: Scenario, piloted: bool) -> Scenario:
    """The operator and the pilot take the place of the scenario's own driver. Its goal and waypoints are kept."""
    drive = scenario.drive.handed_over("autonomous" if piloted else "external")
    if scenario.drive.mode == "constant" or drive.speed <= 0:
        drive = drive.model_copy(update={"speed": CRUISING_SPEED})
    return scenario.with_drive(drive)
