"""A scenario brought to life."""

import contextlib
import copy
import dataclasses
import hashlib
import math
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grouser.dynamics.contacts import Contact
from grouser.dynamics.plugins import CollisionDetector, WheelForceLaw
from grouser.interface.backend import IMU, JOINTS, RunEnded
from grouser.interface.messages import Briefing
from grouser.interface.rover import Rover
from grouser.records.commands import CommandLog, Entry, read_commands
from grouser.rovers.load import load_rover
from grouser.sensors.encoders import Encoders
from grouser.sensors.imu import Imu
from grouser.sensors.timing import Source
from grouser.simulation.adjustments import Adjustments
from grouser.simulation.assembly import make_engine, make_ground
from grouser.simulation.cameras import Cameras
from grouser.simulation.desk import Desk
from grouser.simulation.notes import run_notes
from grouser.simulation.onboard import InProcess
from grouser.simulation.progress import PERIOD, RouteProgress
from grouser.simulation.record_settings import RecordSettings
from grouser.simulation.run import Run, drive_to_the_end
from grouser.simulation.sailing import Sailor
from grouser.simulation.scenario import Scenario
from grouser.simulation.state import State
from grouser.simulation.truth import Truth
from grouser.simulation.waypoints import WaypointDriver
from grouser.simulation.yard import Yard
from grouser.support.errors import GrouserError, InputError, unknown_name
from grouser.support.files import user_path
from grouser.support.settings import validate
from grouser.world.sun import make_sun

if TYPE_CHECKING:
    from grouser.autonomy.pilot import Pilot
    from grouser.simulation.recorder import Recorder

_LONGEST_STRETCH = 2000  # steps without a return to Python, which is where Ctrl-C is noticed


class Simulation:
    """The rover stands settled at time 0. Time moves when `rover` waits, or under `run`.

    `wheel_force` replaces the soil's contact model. `collision_detector` adds its contacts to Grouser's own.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        wheel_force: WheelForceLaw | None = None,
        collision_detector: CollisionDetector | None = None,
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError(f"a Simulation needs a scenario, not {scenario!r:.60}; use grouser.load_scenario")
        description = load_rover(scenario.rover)
        self.scenario = scenario
        self._ground = make_ground(scenario, description)
        self._sun = make_sun(scenario.world, self._ground)
        self._engine = engine = make_engine(scenario, description, self._ground, wheel_force, collision_detector)
        self.truth = Truth(engine)
        #: True depth and labels, and views from outside. The rover's own pictures are `rover.cameras`.
        self.cameras = Cameras(engine, self._sun, scenario.sensors.depth, scenario.seed)
        self._log = CommandLog()
        self._run: Run | None = None

        # The parts of a simulation plug into these.
        #: Whatever changes the physics from outside, by name. `_act` logs each, so that it can be replayed.
        self._actions: dict[str, Callable[[Any], None]] = {}
        #: The rover's streams, and the services that it can call.
        self._sources: dict[str, Source] = {
            IMU: Imu(scenario.sensors.imu, engine.past, self._ground.planet.gravity, scenario.seed),
            JOINTS: Encoders(scenario.sensors.encoders, engine.past, scenario.seed),
            **self.cameras.sources(),
        }
        self._services: dict[str, Callable[..., Any]] = {"sun": lambda: self._sun.direction(self.time).tolist()}
        self._services["newest"] = lambda stream: self._sources[stream].schedule.newest(self.time)
        #: Each is called before a step, once in its period of so many seconds.
        self._tasks: list[tuple[float, Callable[[], object]]] = []
        #: Dicts of JSON values that are saved and restored with the state.
        self._notes: dict[str, dict[str, Any]] = {}

        mission = scenario.drive.mission
        #: Where the items of a `[fetch]` mission truly are, and its score.
        self.yard = Yard(self, scenario.fetch) if scenario.fetch else None
        if scenario.fetch:
            mission = dataclasses.replace(mission, fetch=scenario.fetch.briefing(scenario.rover.position))
        self._backend = InProcess(
            self,
            Briefing(description, self.truth.pose, self._ground.planet.gravity, self.cameras.calibrations, mission),
        )
        self.rover = Rover(self._backend)
        self._notes["last_read"] = self.rover.last_read
        self._adjustments = Adjustments(scenario, engine)
        self._actions["adjust"], self._notes["adjustments"] = self._adjustments.apply, self._adjustments.values
        self._progress = RouteProgress(mission, self.truth)
        self._notes["progress"] = self._progress.state
        #: Where a pilot's reports and requests arrive, and where orders for it are given.
        self.desk = Desk(self)
        self._driver: WaypointDriver | Sailor | None = None
        self._pilot: Pilot | None = None
        self._start_driving()

    def _start_driving(self) -> None:
        drive = self.scenario.drive
        if drive.mode == "waypoints":
            driver = Sailor if self.rover.description.tumbleweed else WaypointDriver
            self._driver = driver(drive, self.rover, self.truth)
            # The route's progress is judged at each place where the driver may decide to turn for the next waypoint.
            self._tasks += [(self._driver.period, self._progress.update), (self._driver.period, self._driver.update)]
            self._notes["waypoints"] = self._driver.state
        elif drive.mode == "autonomous":
            from grouser.autonomy.pilot import Pilot

            self._pilot = Pilot(Rover(self._backend))
            self._tasks.append((self._pilot.period, self._pilot.update))
        elif drive.mode == "constant" and self.rover.description.wheels:
            turn_rate, crab = math.radians(drive.turn_rate_deg), math.radians(drive.crab_deg)
            try:
                self.rover.drive(drive.speed, turn_rate, crab=crab, skid=drive.skid)
            except InputError as error:
                raise InputError(f"{self.scenario.name}: drive.crab_deg: {error}") from None

    @property
    def time(self) -> float:
        return self._engine.time

    @property
    def outcome(self) -> str | None:
        """None, until the rover is `stuck`, `tipped` or `out_of_bounds`, or the physics has `diverged`.

        A stuck rover that drives clear has None again. The other outcomes are final.
        """
        return self._engine.outcome

    @property
    def reason(self) -> str | None:
        """Why the rover is `stuck`, while it is: stalled motors, slip or an obstacle."""
        return self._engine.reason

    @property
    def notes(self) -> list[str]:
        """The summary's notes so far: what was assumed in the files, and where the run has left a model's range."""
        return run_notes(self)

    @property
    def contacts(self) -> list[Contact]:
        """Every place where the rover touched something in the last step."""
        return self._engine.contacts

    @property
    def commands(self) -> list[Entry]:
        """All that has been commanded so far, for `replay`."""
        return list(self._log)

    def ground_height(self, x: Any, y: Any) -> Any:
        """The height of the soil at (x, y), with its ruts but not the rocks on it. Arrays give an array."""
        return self._ground.height(x, y)[()]

    def run(self, out: str | os.PathLike[str] | None = None, *, save: bool = True) -> dict[str, Any]:
        """Drive as the scenario says until the run has an outcome, and return its summary.

        The run's folder is `out`, or a new one among the runs. With `save=False` nothing is written.
        """
        return drive_to_the_end(Run(self, Path(out) if out else None, save))

    @property
    def adjustable(self) -> dict[str, float]:
        """The keys that `adjust` takes, with their present values."""
        return dict(self._adjustments.values)

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Change soil figures, the step or the solver's iterations from now on: {"world.soil.cohesion": 300}."""
        self._act("adjust", self._adjustments.checked(changes))

    def record(self, path: str | os.PathLike[str], **settings: Any) -> "Recorder":
        """Record to a new MCAP file: `with sim.record("drive.mcap"):`. Keywords override the `[record]` table."""
        from grouser.simulation.recorder import Recorder

        table = validate(RecordSettings, self.scenario.record.model_dump() | settings, "record")
        return Recorder(self, user_path(path).absolute(), table)

    def save_state(self) -> State:
        arrays, notes = self._engine.save(), copy.deepcopy(self._notes)
        if self._pilot:
            notes["pilot"] = self._pilot.save(arrays)
        return State(self.time, self._digest(), arrays, notes, self._log.save())

    def restore_state(self, state: State | str | os.PathLike[str]) -> None:
        """Go to a state, or a state's file, that a simulation of the same scenario saved."""
        state = state if isinstance(state, State) else State.load(state)
        if state.world != self._digest():
            raise InputError("the state was saved with another seed, world, terrain, rover or step; use its scenario")
        if self._pilot:
            if "pilot" not in state.notes:
                raise InputError('the state was saved without a pilot; save it with drive.mode = "autonomous"')
            self._pilot.restore(state.notes["pilot"], state.arrays)
        with self._backend.recorder.across_a_jump() if self._backend.recorder else contextlib.nullcontext():
            self._engine.restore(state.arrays)
        self._log.restore(state.commands)
        self._progress.state.clear()
        for name, notes in self._notes.items():
            if name in state.notes:
                notes.clear()
                notes.update(copy.deepcopy(state.notes[name]))
        self._progress.resume()
        if self.yard:
            self.yard.arrange()
        if self._run:
            self._run.rewind()

    def replay(self, commands: Iterable[Entry] | str | os.PathLike[str], until: float | None = None) -> None:
        """Do again what a command log, or a run's commands.jsonl, says; and then wait until the time `until`.

        The scenario's own driver is switched off, since its commands are in the log.
        """
        drivers = [driver.update for driver in (self._driver, self._pilot) if driver]
        self._tasks = [task for task in self._tasks if task[1] not in drivers]
        self._driver = self._pilot = None
        for entry in read_commands(Path(commands)) if isinstance(commands, str | os.PathLike) else commands:
            if entry.action not in self._actions:
                raise InputError(f"the command log has an {unknown_name('action', entry.action, self._actions)}")
            if until is not None and entry.step - self._engine.steps > self._engine.steps_until(until):
                break
            if entry.step >= self._engine.steps:
                self._advance(entry.step - self._engine.steps)
                try:
                    self._act(entry.action, entry.data)
                except (ValueError, TypeError, LookupError, OverflowError) as error:
                    raise InputError(
                        f"the command log's {entry.action!r} at step {entry.step} does not fit this scenario "
                        f"({error!r:.200}); replay it with the scenario.toml beside it"
                    ) from None
        if until is not None:
            self._backend.wait_until(until)

    def _digest(self) -> str:
        physical = self.scenario.model_dump(
            mode="json", include={"seed", "physics", "world", "terrain", "rover", "wind", "fetch"}
        )
        return hashlib.sha256(repr(_without_folders(physical)).encode()).hexdigest()

    def _act(self, action: str, data: Any) -> None:
        self._actions[action](data)
        self._log.append(Entry(self._engine.steps, action, data))

    def _advance(self, steps: int) -> None:
        """Under `run`, this raises RunEnded as soon as the run is over."""
        engine = self._engine
        end = engine.steps + steps
        while True:
            if self._run and self._run.is_over():
                raise RunEnded
            if engine.outcome == "diverged":
                raise GrouserError(f"the simulation diverged at {self.time:.3f} s; try a smaller physics.step")
            if (now := engine.steps) >= end:
                return
            stop = min(end, now + _LONGEST_STRETCH, now + self._run.steps_left if self._run else end)
            for seconds, task in self._due_tasks():
                period = max(round(seconds / engine.step), 1)
                if now % period == 0:
                    task()
                stop = min(stop, now + period - now % period)
            engine.advance(stop - now)

    def _due_tasks(self) -> list[tuple[float, Callable[[], object]]]:
        """Following the route costs a return to Python, so it is done only while there are waypoints to pass."""
        return [(PERIOD, self._progress.update), *self._tasks] if self._progress.waypoints_left else self._tasks


def _without_folders(value: Any) -> Any:
    """A state stays good when its scenario's files move, and when a later version adds keys that are unset."""
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in sorted(value.items()) if item is not None}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    return os.path.basename(value) if isinstance(value, str) else value
