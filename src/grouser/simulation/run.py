"""One run of a scene, from its start to its outcome: when it ends, and its summary."""

import contextlib
import functools
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any, Self

from grouser import __version__
from grouser.autonomy.swapping.user_part import PartError
from grouser.interface.backend import RunEnded
from grouser.interface.timeouts import SensorTimeout
from grouser.records.folder import VERSION, RunFolder
from grouser.records.journal import Journal
from grouser.simulation.controller import Controller, load_controller, run_controller, run_in_turns
from grouser.simulation.decision_log import DecisionLog
from grouser.simulation.notes import run_notes
from grouser.simulation.oracle.results import oracle_figures
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.run_files import RunFiles
from grouser.simulation.scene import Scene
from grouser.simulation.scoring import fail_for_missed, has_finished, overall_results, rover_outcome, rover_results
from grouser.support.compile_time import CLOCK
from grouser.support.errors import GrouserError, InputError
from grouser.support.user_code import describe

_FLUSH_PERIOD = 0.1  # s of wall time


class Run:
    """A context in which the scene is recorded, and waiting raises RunEnded once there is an outcome.

    However the context is left, the run is kept. Ctrl-C ends it as `interrupted`, and goes no further.
    """

    def __init__(self, scene: Scene, out: Path | None = None, save: bool = True) -> None:
        self.scene, self._out, self._save = scene, out, save
        self.summary: dict[str, Any] = {}
        #: Further keys for the summary.
        self.extras: dict[str, Any] = {}
        self._render = scene.scenario.render.describe()
        self.journal = Journal()
        #: The decision logs, by rover: the first's, and that of any other that an operator guides.
        self.cases = {scene.first.name: DecisionLog(scene.first, self.journal)}
        self.driver: str = scene.scenario.drive.mode
        #: The run is over when all of these have finished.
        self.awaited = list(scene.rovers.values())
        #: Called with the simulated time, several times a second.
        self.on_progress: Callable[[float], None] | None = None
        self._files: RunFiles | None = None
        self._began, self._flushed = _running_time(), time.perf_counter()
        self._start_time = scene.physics.time

    @property
    def folder(self) -> RunFolder | None:
        return self._files.folder if self._files else None

    def __enter__(self) -> Self:
        self._files = RunFiles(self.scene, self._out, self.journal, self.driver) if self._save else None
        for name, cases in self.cases.items():
            self.scene.rovers[name].ground_station.listeners.append(cases.listen)
        self.scene.timeline.supervisor, self._began = self, _running_time()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> bool:
        wall_time = _running_time() - self._began
        self.scene.timeline.supervisor = None
        for name, cases in self.cases.items():
            self.scene.rovers[name].ground_station.listeners.remove(cases.listen)
        self.summary = self.summarise(kind not in (None, RunEnded), wall_time)
        if files := self._files:
            with contextlib.closing(files):
                for name, cases in self.cases.items():
                    cases.close_all(self.summary["rovers"][name]["outcome"])
                self.journal.end(self.summary)
                self.summary["notes"] += filter(None, [self.journal.fault])
                files.write_summary(self.summary)
            with contextlib.suppress(KeyboardInterrupt):  # a second Ctrl-C gives up the report alone
                files.write_report(self.summary)
        return kind in (RunEnded, KeyboardInterrupt)

    @property
    def steps_left(self) -> int:
        return self.scene.physics.steps_until(self.scene.scenario.duration)

    def is_over(self) -> bool:
        """The timeline calls this between batches of steps, so it also flushes the telemetry and reports progress."""
        physics = self.scene.physics
        if time.perf_counter() - self._flushed > _FLUSH_PERIOD:
            self._flushed = time.perf_counter()
            physics.flush()
            if self.on_progress:
                self.on_progress(physics.time)
        if self.steps_left <= 0 or physics.diverged or all(map(has_finished, self.awaited)):
            return True
        for rover in self.scene.rovers.values():  # the others go on, and one that cannot is parked
            if rover.engine.outcome in ("tipped", "out_of_bounds") and len(self.scene.rovers) > 1:
                rover.stop_own_driver()
                rover.onboard.stop()
        return False

    def rewind(self) -> None:
        self._began, self._start_time = _running_time(), self.scene.physics.time
        for cases in self.cases.values():
            cases.rewind()
        if self._files:
            self._files.rewind()

    def outcome(self) -> str:
        return str(overall_results(self.results(interrupted=False))["outcome"])

    def results(self, interrupted: bool) -> dict[str, dict[str, Any]]:
        shared = "interrupted" if interrupted else "diverged" if self.scene.physics.diverged else None
        return {
            name: rover_results(rover, shared or rover_outcome(rover, self.steps_left <= 0))
            for name, rover in self.scene.rovers.items()
        }

    def summarise(self, interrupted: bool, wall_time: float) -> dict[str, Any]:
        now, rovers = self.scene.physics.time, self.results(interrupted)
        for name, oracle in self.scene.oracles.items():
            rovers[name] |= oracle_figures(oracle, self.scene.rovers[name], rovers[name]["outcome"])
        faults = self.scene.faults
        for name, results in rovers.items() if faults.faults else ():
            results["faults"] = faults.results(name)
        summary = {
            **overall_results(rovers),
            **({"faults": faults.results()} if faults.faults else {}),
            "sim_time": round(now, 9),
            "real_time_factor": (now - self._start_time) / wall_time,
            **self.extras,
            "rovers": rovers,
            **self.scene.objects.results(),
            "run_dir": str(self.folder.path) if self.folder else None,
            "id": self.journal.run,
            "driver": self.driver,
            "render": self._render,
            "notes": run_notes(self.scene),
            "version": VERSION,
            "grouser": __version__,
        }
        if checks := self.scene.requirements.judge(summary):
            summary["requirements"] = [check._asdict() for check in checks]
            fail_for_missed(summary)
        return summary


def _running_time() -> float:
    """The wall clock, less the time that went into compiling."""
    return time.perf_counter() - CLOCK.seconds


def drive_to_the_end(run: Run) -> dict[str, Any]:
    """Let the scenario's own drivers drive. A parked rover does not keep the run going, unless all are parked."""
    scene, jobs, modules = run.scene, [], dict[str, ModuleType]()
    failed: list[str] = []  # the keys of the controllers that raised
    for rover in scene.rovers.values():
        drive, key, rover.gave_up = rover.member.drive, rover.member.drive_key, ""
        if drive.controller and drive.mode == "external":
            controller = load_controller(drive.controller, f"{key}.controller", modules)
            jobs.append(functools.partial(_control, run, rover, controller, failed))
        if drive.mode == "autonomous" and not (drive.destination or rover.task or rover.ground_station.in_use):
            raise InputError(f"{scene.scenario.name}: {key}.goal: is missing; add one, such as goal = [40, 35]")
        rover.swaps.load()
    run.awaited = [rover for rover in run.awaited if not rover.is_parked] or run.awaited
    try:
        with run:
            run_in_turns(scene.timeline, jobs)
            scene.timeline.advance(run.steps_left)
    except Exception as error:
        if not (failed or isinstance(error, PartError)) or not run.summary:
            raise
        kept = f"; the run so far is in {run.folder.path}" if run.folder else ""
        if isinstance(error, PartError):
            raise PartError(f"{error}{kept}") from error.__cause__
        kind = InputError if isinstance(error, InputError) else GrouserError
        raise kind(f"{failed[0]} stopped at {scene.physics.time:g} s: {describe(error)}{kept}") from error
    return run.summary


def _control(run: Run, rover: RoverEntity, controller: Controller, failed: list[str]) -> None:
    """A rover has finished when its controller returns. If that never waited, its commands hold instead.

    One that lets a dead sensor's timeout end it has lost its mission, and is no error of the simulation's.
    """
    began = rover.engine.time
    try:
        run_controller(controller, rover.onboard)
    except SensorTimeout as error:
        rover.gave_up = f"{rover.member.drive_key}.controller stopped at {rover.engine.time:g} s: {error}"
    except Exception:
        failed.append(f"{rover.member.drive_key}.controller")
        raise
    if rover.engine.time > began:
        run.awaited.remove(rover)
        if not run.is_over():
            rover.onboard.stop()
