"""The public face of a scene."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grouser.dynamics.contacts import Contact
from grouser.dynamics.plugins import CollisionDetector, WheelForceLaw
from grouser.interface.rover import Named
from grouser.records.commands import Entry
from grouser.simulation.assembly import Assembler
from grouser.simulation.cameras import Cameras
from grouser.simulation.faults.settings import FaultSettings
from grouser.simulation.notes import run_notes
from grouser.simulation.object_settings import ObjectSettings, Placement
from grouser.simulation.object_truth import Entities
from grouser.simulation.overrides import plain_value
from grouser.simulation.record_settings import RecordSettings
from grouser.simulation.run import Run, drive_to_the_end
from grouser.simulation.scenario import Scenario
from grouser.simulation.scene import Scene
from grouser.simulation.state import State
from grouser.support.errors import InputError
from grouser.support.files import user_path
from grouser.support.settings import validate

if TYPE_CHECKING:
    from grouser.simulation.recorder import Recorder


class Simulation:
    """The rovers stand settled at time 0. Time moves when one of them waits, or under `run`.

    `wheel_force` replaces the soil's contact model. `collision_detector` adds its contacts to Grouser's own. Both are
    for the first rover, as are `rover`, `truth`, `cameras`, `desk`, `outcome` and `contacts`.
    """

    _assembler: Assembler | None = None

    def __init__(
        self,
        scenario: Scenario,
        *,
        wheel_force: WheelForceLaw | None = None,
        collision_detector: CollisionDetector | None = None,
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError(f"a Simulation needs a scenario, not {scenario!r:.60}; use grouser.load_scenario")
        self.scenario = scenario
        #: For Grouser's own packages.
        self.scene = Scene(scenario, wheel_force, collision_detector, self._assembler)
        first = self.scene.first
        self.rovers = Named("rover", {name: one.onboard for name, one in self.scene.rovers.items()})
        #: The truth of each rover and each object.
        self.entities = Entities(self.scene)
        self.rover, self.truth = first.onboard, first.truth
        #: True depth and labels, and views from outside. The rover's own pictures are `rover.cameras`.
        self.cameras = first.cameras
        #: Where a pilot's reports and requests arrive, and where orders for it are given.
        self.ground_station = self.desk = first.remote_station or first.ground_station
        stations = {name: one.remote_station or one.ground_station for name, one in self.scene.rovers.items()}
        self.ground_stations = Named("rover", stations)
        #: Where the items of a `[fetch]` or `[deploy]` mission truly are, and its score.
        self.yard = first.task

    @property
    def time(self) -> float:
        return self.scene.physics.time

    @property
    def outcome(self) -> str | None:
        """None, until the rover is `stuck`, `tipped`, `out_of_bounds` or `battery_empty`, or has `diverged`.

        A stuck rover that drives clear has None again. The other outcomes are final.
        """
        return "diverged" if self.scene.physics.diverged else self.scene.first.outcome

    @property
    def reason(self) -> str | None:
        """Why the rover is `stuck`, while it is: stalled motors, slip or an obstacle. Or why it is off."""
        return self.scene.first.reason

    @property
    def notes(self) -> list[str]:
        """The summary's notes so far: what was assumed in the files, and where the run has left a model's range."""
        return run_notes(self.scene)

    @property
    def contacts(self) -> list[Contact]:
        """Every place where the rover touched something in the last step."""
        return self.scene.first.engine.contacts

    @property
    def commands(self) -> list[Entry]:
        """All that has been commanded so far, for `replay`."""
        return list(self.scene.timeline.log)

    def cameras_of(self, rover: str) -> Cameras:
        """As `cameras`, for any rover."""
        return Named("rover", self.scene.rovers)[rover].cameras

    def ground_height(self, x: Any, y: Any) -> Any:
        """The height of the soil at (x, y), with its ruts but not the rocks on it. Arrays give an array."""
        return self.scene.ground.height(x, y)[()]

    def run(self, out: str | os.PathLike[str] | None = None, *, save: bool = True) -> dict[str, Any]:
        """Drive as the scenario says until the run has an outcome, and return its summary.

        The run's folder is `out`, or a new one among the runs. With `save=False` nothing is written.
        """
        return drive_to_the_end(Run(self.scene, Path(out) if out else None, save))

    @property
    def adjustable(self) -> dict[str, float]:
        """The keys that `adjust` takes, with their present values."""
        return dict(self.scene.adjustments.values)

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Change soil figures, the step or the solver's iterations from now on: {"world.soil.cohesion": 300}."""
        self.scene.timeline.act("adjust", self.scene.adjustments.checked(changes))

    def add_object(self, name: str, **keys: Any) -> None:
        """Add an object, with the keys of an `[objects.NAME]` table."""
        settings = validate(ObjectSettings, plain_value(keys), "add_object").scattered(self.scenario.seed, name)
        self.scene.timeline.act(
            "add_object", {"name": name, "keys": settings.model_dump(mode="json", exclude_defaults=True)}
        )

    def move_object(self, name: str, position: Sequence[float], **keys: Any) -> None:
        """Put an object elsewhere. The further keys are `heading_deg`, `pitch_deg`, `roll_deg` and `velocity`."""
        placement = validate(Placement, plain_value(keys | {"position": position}), "move_object")
        self.scene.timeline.act(
            "move_object", {"name": name, "keys": placement.model_dump(mode="json", exclude_defaults=True)}
        )

    def remove_object(self, name: str) -> None:
        self.scene.timeline.act("remove_object", name)

    def inject_fault(self, target: str, kind: str, **keys: Any) -> None:
        """Add a fault, with the keys of a `[[faults]]` table. With no `time`, `distance` or `when`, it begins now."""
        table = plain_value(keys | {"target": target, "kind": kind})
        self.scene.faults.inject(validate(FaultSettings, table, "inject_fault"))

    def clear_fault(self, target: str | None = None, kind: str | None = None, *, rover: str | None = None) -> None:
        """End the faults that last now and match what is given. With no arguments, that is all of them."""
        self.scene.faults.clear(target, kind, rover)

    @property
    def faults(self) -> list[dict[str, Any]]:
        """Those that have begun so far, as a summary lists them."""
        return self.scene.faults.results()

    def record(self, path: str | os.PathLike[str], **settings: Any) -> "Recorder":
        """Record to a new MCAP file: `with sim.record("drive.mcap"):`. Keywords override the `[record]` table."""
        from grouser.simulation.recorder import Recorder

        table = validate(RecordSettings, self.scenario.record.model_dump() | settings, "record")
        return Recorder(self.scene, user_path(path).absolute(), table)

    def save_state(self) -> State:
        return self.scene.save()

    def restore_state(self, state: State | str | os.PathLike[str]) -> None:
        """Go to a state, or a state's file, that a simulation of the same scenario saved."""
        self.scene.restore(state if isinstance(state, State) else State.load(state))

    def replay(self, commands: Iterable[Entry] | str | os.PathLike[str], until: float | None = None) -> None:
        """Do again what a command log, or a run's commands.jsonl, says; and then wait until the time `until`.

        The scenario's own drivers are switched off, since their commands are in the log.
        """
        for rover in self.scene.rovers.values():
            rover.stop_own_driver()
        self.scene.timeline.replay(commands, until)
