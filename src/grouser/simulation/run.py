"""One run of a simulation, from its start to its outcome: when it ends, its summary, and its folder."""

import contextlib
import functools
import math
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from grouser import __version__
from grouser.interface.backend import RunEnded
from grouser.records.folder import VERSION, RunFolder, create_run_folder
from grouser.records.journal import Journal
from grouser.records.telemetry import TelemetryWriter
from grouser.simulation.casebook import Casebook
from grouser.simulation.controller import describe, load_controller, run_controller
from grouser.support.errors import GrouserError, InputError

if TYPE_CHECKING:
    from grouser.simulation.simulation import Simulation

_FLUSH_PERIOD = 0.1  # s of wall time


class Run:
    """A context in which the simulation is recorded, and waiting raises RunEnded once there is an outcome.

    However the context is left, the run is kept. Ctrl-C ends it as `interrupted`, and goes no further.
    """

    def __init__(self, simulation: "Simulation", out: Path | None = None, save: bool = True) -> None:
        self.simulation, self._out, self._save = simulation, out, save
        self._engine = simulation._engine
        self.folder: RunFolder | None = None
        self.summary: dict[str, Any] = {}
        #: Further keys for the summary.
        self.extras: dict[str, Any] = {}
        self.journal = Journal()
        self.cases = Casebook(simulation, self.journal)
        self.driver: str = simulation.scenario.drive.mode
        #: Called with the simulated time, several times a second.
        self.on_progress: Callable[[float], None] | None = None
        self._files = contextlib.ExitStack()
        self._telemetry: TelemetryWriter | None = None
        self._began = self._flushed = time.perf_counter()
        self._start_time = simulation.time

    def __enter__(self) -> Self:
        simulation = self.simulation
        if self._save:
            with contextlib.ExitStack() as files:
                self._open_files(files)
                self._files = files.pop_all()
        simulation.desk.listeners.append(self.cases.listen)
        simulation._run, self._began = self, time.perf_counter()
        return self

    def _open_files(self, files: contextlib.ExitStack) -> None:
        simulation = self.simulation
        simulation.scenario.record.choose(simulation.rover.cameras)  # a mistake there must leave no folder
        facts = {"rover": simulation.rover.description.name, "planet": simulation._ground.planet.name}
        scenario = simulation.scenario.to_toml()
        enter = functools.partial(self.journal.begin, facts=facts | {"driver": self.driver}, scenario=scenario)
        files.callback(self.journal.close)
        try:
            self.folder = create_run_folder(self._out, simulation.scenario.name, scenario, enter)
        except GrouserError:
            self.journal.cancel()
            raise
        self._telemetry = TelemetryWriter(self.folder.telemetry, self._engine.columns)
        files.callback(self._telemetry.close)
        self._engine.on_rows = self._telemetry.write
        files.callback(setattr, self._engine, "on_rows", None)
        simulation._log.move_to(self.folder.commands)
        files.callback(simulation._log.move_to, None)
        self._engine.log_now()
        if simulation.scenario.record.enabled and not simulation._backend.recorder:
            files.enter_context(simulation.record(self.folder.recording))

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> bool:
        wall_time = time.perf_counter() - self._began
        self.simulation._run = None
        self.simulation.desk.listeners.remove(self.cases.listen)
        self.summary = self._summarise(self.outcome() if kind in (None, RunEnded) else "interrupted", wall_time)
        if self.folder:
            with self._files:
                self.cases.close_all(self.summary["outcome"])
                self.journal.end(self.summary)
                self.summary["notes"] += filter(None, [self.journal.fault])
                self.folder.write_summary(self.summary)
                self._engine.log_now()
            with contextlib.suppress(KeyboardInterrupt):  # a second Ctrl-C gives up the report alone
                self._write_report(self.folder)
        return kind in (RunEnded, KeyboardInterrupt)

    @property
    def steps_left(self) -> int:
        return self._engine.steps_until(self.simulation.scenario.duration)

    def is_over(self) -> bool:
        """Asked between stretches of steps, which makes it the place to write out what they have logged."""
        if time.perf_counter() - self._flushed > _FLUSH_PERIOD:
            self._flushed = time.perf_counter()
            self._engine.flush()
            if self.on_progress:
                self.on_progress(self._engine.time)
        driver = self.simulation._driver
        done = driver.arrived if driver else self.simulation._pilot and self.simulation.desk.finished
        fetched = self.simulation.yard and self.simulation.yard.done and not self.simulation.desk.attended
        return bool(self._engine.outcome or self.steps_left <= 0 or done or fetched)

    def rewind(self) -> None:
        self.cases.rewind()
        if self._telemetry:
            self._telemetry.rewind(self._engine.time)

    def outcome(self) -> str:
        simulation, status = self.simulation, self.simulation.desk.status
        if self._engine.outcome:
            return self._engine.outcome
        yard, driver, miss = simulation.yard, simulation._driver, self._miss()
        near = miss is not None and miss <= simulation.rover.mission.tolerance
        if (yard.done if yard else driver.arrived if driver else near) and not simulation._progress.missed():
            return "reached"
        if status and status.activity == "stopped":
            return "stopped"
        if miss is None and not yard:
            return "completed"
        return "timeout" if self.steps_left <= 0 else "completed"

    def _miss(self) -> float | None:
        """The true distance to the goal. A pilot's own goal counts only if the scenario and the operator gave none."""
        simulation, status = self.simulation, self.simulation.desk.status
        goal = simulation._progress.goal or (status.goal if status else None)
        return math.dist(simulation.truth.position[:2], goal) if goal else None

    def _reason(self, outcome: str) -> str | None:
        """Why the rover is stuck, or why a run that had a goal and met no mishap did not reach it."""
        simulation, status = self.simulation, self.simulation.desk.status
        if outcome not in ("completed", "timeout", "stopped"):
            return simulation.reason if outcome == "stuck" else None
        reasons = [status.reason if status and outcome == "stopped" else None, simulation._progress.missed()]
        miss, tolerance = self._miss(), simulation.rover.mission.tolerance
        if outcome != "stopped" and not simulation.yard and miss is not None and miss > tolerance:
            if status and status.activity == "arrived":
                reasons.append(f"the pilot believes that it has arrived, but is {miss:.1f} m from the goal")
            else:
                reasons.append(f"the rover ended {miss:.1f} m from the goal, and drive.tolerance is {tolerance:g} m")
        return "; ".join(filter(None, reasons)) or None

    def _summarise(self, outcome: str, wall_time: float) -> dict[str, Any]:
        simulation, totals = self.simulation, self._engine.totals
        return {
            "outcome": outcome,
            "sim_time": round(simulation.time, 9),
            "real_time_factor": (simulation.time - self._start_time) / wall_time,
            "distance": totals.distance,
            "start_position": simulation.rover.start_pose[:3, 3].tolist(),
            "final_position": simulation.truth.position.tolist(),
            "final_heading": simulation.truth.heading,
            **self._engine.figures(),
            "energy": totals.energy,
            "collisions": totals.collisions,
            **pilot_figures(simulation),
            **({"reason": reason} if (reason := self._reason(outcome)) or simulation.desk.status else {}),
            **(simulation.yard.figures() if simulation.yard else {}),
            **self.extras,
            "run_dir": str(self.folder.path) if self.folder else None,
            "id": self.journal.run,
            "driver": self.driver,
            "notes": simulation.notes,
            "version": VERSION,
            "grouser": __version__,
        }

    def _write_report(self, folder: RunFolder) -> None:
        from grouser.records.localisation import write_localisation
        from grouser.records.pilot_charts import pilot_pictures
        from grouser.records.report import Picture, as_jpeg, write_report

        simulation = self.simulation
        drive = simulation.scenario.drive
        route = drive.route if drive.destination else ()
        pictures = []
        if simulation.scenario.report.picture and self.summary["outcome"] not in ("diverged", "interrupted"):
            caption = "From a chase camera, where the run ended."
            pictures.append(Picture("The rover", caption, as_jpeg(simulation.cameras.chase())))
        name, ground = simulation.scenario.name, simulation._ground
        desk, items = simulation.desk, simulation.yard.origins if simulation.yard else None
        believed = [row[1:3] for row in desk.track]
        pictures += pilot_pictures(desk.first_plan, desk.plan, believed, desk.snapshots, ground.north_deg)
        pictures += write_localisation(folder, desk.track, desk.charts, ground, simulation.rover.mission.fetch, items)
        write_report(folder, name, self.summary, ground, self._engine.rover, route, pictures)


def pilot_figures(simulation: "Simulation") -> dict[str, Any]:
    """For a run in which a pilot has reported, in process or from another."""
    if not simulation.desk.status:
        return {}
    fix = simulation.desk.track[-1]
    return {"position_error": math.dist(fix[1:3], fix[5:7])}


def drive_to_the_end(run: Run) -> dict[str, Any]:
    """The run ends when a controller returns. One that returns without having waited leaves its commands to hold."""
    simulation = run.simulation
    drive, began = simulation.scenario.drive, simulation.time
    controller = load_controller(drive.controller) if drive.controller and drive.mode == "external" else None
    if drive.mode == "autonomous" and not (drive.destination or simulation.yard or simulation.desk.in_use):
        raise InputError(f"{simulation.scenario.name}: drive.goal: is missing; add one, such as goal = [40, 35]")
    try:
        with run:
            if controller:
                run_controller(controller, simulation.rover)
            if simulation.time == began:
                simulation._advance(run.steps_left)
    except Exception as error:
        if not controller or not run.summary:
            raise
        kept = f"; the run so far is in {run.folder.path}" if run.folder else ""
        kind = InputError if isinstance(error, InputError) else GrouserError
        raise kind(f"drive.controller stopped at {simulation.time:g} s: {describe(error)}{kept}") from error
    return run.summary
