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
    """A running scenario, with its rovers and the ground truth.

    The rovers start settled at time 0, and time advances only in `run` or while a rover waits. Outside `run`, neither
    the scenario's `duration` nor an `outcome` ends it. With several rovers, a member that concerns one rover refers to
    the first.

    The two optional plug-ins apply to the first rover. They are called in every step, which makes a run much slower.

    - `wheel_force` replaces the soil's forces. It takes the `WheelState` of each wheel in the ground and returns a
      `WheelForce`. It moves no soil, and must supply its own damping.
    - `collision_detector` takes each link's pose by name and returns up to 48 `ContactPoint` objects, which are solved
      together with Grouser's own contacts.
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
        """The `Scenario` that is simulated."""
        #: For Grouser's own packages.
        self.scene = Scene(scenario, wheel_force, collision_detector, self._assembler)
        first = self.scene.first
        self.rovers = Named("rover", {name: one.onboard for name, one in self.scene.rovers.items()})
        """Every `Rover`, by name."""
        self.entities = Entities(self.scene)
        """The `Truth` of each rover and the `ObjectTruth` of each object, by name."""
        self.rover = first.onboard
        """The `Rover` that onboard software controls."""
        self.truth = first.truth
        """The rover's `Truth`."""
        self.cameras = first.cameras
        """The `Cameras` that give ground truth and outside views."""
        self.ground_station = first.remote_station or first.ground_station
        """The `GroundStation` that talks to the pilot."""
        self.desk = self.ground_station
        """An older name for `ground_station`."""
        stations = {name: one.remote_station or one.ground_station for name, one in self.scene.rovers.items()}
        self.ground_stations = Named("rover", stations)
        """Every rover's `GroundStation`, by name."""
        self.yard = first.task
        """The `Yard` of a `[fetch]` or `[deploy]` mission, or `None`."""

    @property
    def time(self) -> float:
        """The simulated time."""
        return self.scene.physics.time

    @property
    def outcome(self) -> str | None:
        """`None`, or `stuck`, `tipped`, `out_of_bounds`, `battery_empty` or `diverged`.

        Only `stuck` clears again, once the rover has moved by a wheel's radius.
        """
        return "diverged" if self.scene.physics.diverged else self.scene.first.outcome

    @property
    def reason(self) -> str | None:
        """Why the rover is stuck or switched off, or `None`."""
        return self.scene.first.reason

    @property
    def notes(self) -> list[str]:
        """The run's notes so far: what was assumed, and where a model left its valid range."""
        return run_notes(self.scene)

    @property
    def contacts(self) -> list[Contact]:
        """The rover's contacts in the last step."""
        return self.scene.first.engine.contacts

    @property
    def commands(self) -> list[Entry]:
        """The command log so far, including adjustments, faults and changes to objects."""
        return list(self.scene.timeline.log)

    def cameras_of(self, rover: str) -> Cameras:
        """Return the `Cameras` of the named rover."""
        return Named("rover", self.scene.rovers)[rover].cameras

    def ground_height(self, x: Any, y: Any) -> Any:
        """Return the soil's height, with ruts and heaps but without rocks, for numbers or arrays."""
        return self.scene.ground.height(x, y)[()]

    def run(self, out: str | os.PathLike[str] | None = None, *, save: bool = True) -> dict[str, Any]:
        """Run the scenario as `grouser run` does, and return the summary as a dict.

        The run's folder is `out`, or a new one; `save=False` writes nothing.
        """
        return drive_to_the_end(Run(self.scene, Path(out) if out else None, save))

    @property
    def adjustable(self) -> dict[str, float]:
        """The keys that `adjust` accepts, with their current values."""
        return dict(self.scene.adjustments.values)

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Change soil parameters, `physics.step`, `physics.iterations` or the wind from now on, as in
        `{"world.soil.cohesion": 300}`.
        """
        self.scene.timeline.act("adjust", self.scene.adjustments.checked(changes))

    def add_object(self, name: str, **keys: Any) -> None:
        """Add an object, with the keys of an `[objects.NAME]` table."""
        settings = validate(ObjectSettings, plain_value(keys), "add_object").scattered(self.scenario.seed, name)
        self.scene.timeline.act(
            "add_object", {"name": name, "keys": settings.model_dump(mode="json", exclude_defaults=True)}
        )

    def move_object(self, name: str, position: Sequence[float], **keys: Any) -> None:
        """Move an object. The optional keys are `heading_deg`, `pitch_deg`, `roll_deg` and `velocity`."""
        placement = validate(Placement, plain_value(keys | {"position": position}), "move_object")
        self.scene.timeline.act(
            "move_object", {"name": name, "keys": placement.model_dump(mode="json", exclude_defaults=True)}
        )

    def remove_object(self, name: str) -> None:
        """Remove an object."""
        self.scene.timeline.act("remove_object", name)

    def inject_fault(self, target: str, kind: str, **keys: Any) -> None:
        """Add a fault, with the keys of a `[[faults]]` table. Without `time`, `distance` or `when`, it begins now."""
        table = plain_value(keys | {"target": target, "kind": kind})
        self.scene.faults.inject(validate(FaultSettings, table, "inject_fault"))

    def clear_fault(self, target: str | None = None, kind: str | None = None, *, rover: str | None = None) -> None:
        """End the active faults that match the arguments; by default, all of them."""
        self.scene.faults.clear(target, kind, rover)

    @property
    def faults(self) -> list[dict[str, Any]]:
        """The faults that have begun, as the summary lists them."""
        return self.scene.faults.results()

    def record(self, path: str | os.PathLike[str], **settings: Any) -> "Recorder":
        """Record to a new MCAP file, in a `with` block.

        `cameras`, `camera_rate` and `compression` override the `[record]` table.
        """
        from grouser.simulation.recorder import Recorder

        table = validate(RecordSettings, self.scenario.record.model_dump() | settings, "record")
        return Recorder(self.scene, user_path(path).absolute(), table)

    def save_state(self) -> State:
        """Save the physics, ruts, motors, sensors, faults, driver and command log.

        Your controller's variables are not saved.
        """
        return self.scene.save()

    def restore_state(self, state: State | str | os.PathLike[str]) -> None:
        """Restore a `State` or its file. A state from another seed, world, terrain, rover or step is refused."""
        self.scene.restore(state if isinstance(state, State) else State.load(state))

    def replay(self, commands: Iterable[Entry] | str | os.PathLike[str], until: float | None = None) -> None:
        """Replay `sim.commands` or a `commands.jsonl` file with the scenario's drivers switched off, and then wait
        until the time `until`.
        """
        for rover in self.scene.rovers.values():
            rover.stop_own_driver()
        self.scene.timeline.replay(commands, until)
