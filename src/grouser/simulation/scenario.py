"""Scenarios: what a run is made of, and how one is read, overridden and written."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import tomli_w
from pydantic import Field, ValidationInfo, field_validator, model_validator

from grouser.dynamics.settings import PhysicsSettings
from grouser.links.radio_settings import RadioSettings
from grouser.links.ros.settings import RosSettings
from grouser.rovers.load import on_mains
from grouser.rovers.settings import RoverSettings
from grouser.sensors.settings import SensorSettings
from grouser.simulation.deploy_settings import DeploySettings
from grouser.simulation.drive import DriveSettings
from grouser.simulation.faults.settings import Faults
from grouser.simulation.fetch_settings import FetchSettings
from grouser.simulation.misplaced import check_places
from grouser.simulation.names import EntityName, check_names
from grouser.simulation.object_settings import MAX_OBJECTS, ObjectSettings
from grouser.simulation.overrides import apply_overrides, typed_names
from grouser.simulation.record_settings import RecordSettings
from grouser.simulation.render_settings import RenderSettings
from grouser.simulation.require_settings import RequireSettings
from grouser.simulation.serving.settings import ServeSettings
from grouser.simulation.tasks import Tasks
from grouser.support.errors import InputError, unknown_name
from grouser.support.files import user_path
from grouser.support.settings import Settings, fold_key, validate
from grouser.support.tomlfile import read_toml
from grouser.world.settings import WorldSettings
from grouser.world.soil import DEFAULT_SOIL, bears_like_default
from grouser.world.terrain.settings import TerrainSettings
from grouser.world.wind import WindSettings

BUNDLED = Path(__file__).parent / "bundled"
VERSION = 1
FIRST_ROVER = "rover"
MAX_ROVERS = 16


class TelemetrySettings(Settings):
    """The run's time series, `telemetry.csv`."""

    rate: Annotated[float, Field(ge=0, le=10_000)] = 10.0
    """Rows per simulated second, at most one per step. 0 keeps only the first and last rows."""


class ReportSettings(Settings):
    """The run's `report.html`."""

    picture: bool = True
    """Include a chase-camera picture of the rover's final position. `false` saves the renderer's start-up time."""


class NamedRover(RoverSettings):
    """One of up to 16 rovers. Rover and object names have up to 48 letters, digits, `_`, `-`, `.` and spaces, and must
    be unique regardless of case.
    """

    drive: DriveSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """What drives this rover."""
    sensors: SensorSettings | None = None
    """Replaces the scenario's `[sensors]` for this rover."""


class FleetMember(NamedTuple):
    """One rover of a scenario, from either kind of table. The keys say where the tables are, for messages."""

    rover: RoverSettings
    drive: DriveSettings
    sensors: SensorSettings
    key: str = "rover"
    drive_key: str = "drive"


class Scenario(Settings):
    """A validated description of a run: the world, the rovers and what drives them. Every key is optional.

    Get one from `load_scenario`, and pass it to `Simulation` or `Guidance`. Its attributes mirror the keys of the TOML
    file, as in `scenario.drive.speed`, with every path made absolute. A key that was left out holds its default, or
    None where the default depends on other input, such as the rover's model. With `rovers` and no `[rover]` table,
    `rover` and `drive` are those of the first rover.

    A scenario is immutable. To change one, load it again with overrides.
    """

    version: Annotated[int, Field(ge=1)] = VERSION
    """Version of the file format. Newer files are refused."""
    name: Annotated[str, Field(max_length=200)] = "scenario"
    """Names the run's folder and report. Default: the file's name."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    """Random seed for terrain detail, sensor noise and all other random draws."""
    duration: Annotated[float, Field(gt=0, le=1e9)] = 120.0
    """Simulated time limit in s."""
    physics: PhysicsSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """Time step and contact solver."""
    telemetry: TelemetrySettings = Field(default_factory=dict)  # type: ignore[assignment]
    """Logging rate."""
    world: WorldSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """Planet, soil and Sun."""
    terrain: TerrainSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """Shape of the ground."""
    rover: RoverSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """The rover. Alongside `rovers`, it comes first and is named `rover`."""
    sensors: SensorSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """IMU, encoders and depth stream."""
    render: RenderSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """Camera renderer."""
    wind: WindSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """Wind, for Tumbleweeds."""
    drive: DriveSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """What drives `[rover]`."""
    record: RecordSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """MCAP recording."""
    report: ReportSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """HTML report."""
    serve: ServeSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """Options of `grouser serve`."""
    ros: RosSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """ROS 2 frames."""
    radio: RadioSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """Radio link, or just a preset's name."""
    tasks: Tasks = ()
    """Work sites for an operator to schedule."""
    fetch: FetchSettings | None = None
    """A find-and-fetch mission."""
    deploy: DeploySettings | None = None
    """A deployment mission. It cannot be combined with `fetch`."""
    rovers: dict[EntityName, NamedRover] = Field(default_factory=dict)
    """Several rovers, by name."""
    objects: dict[EntityName, ObjectSettings] = Field(default_factory=dict)
    """Up to 1,000 rigid objects, by name."""
    require: RequireSettings | None = None
    """Pass criteria."""
    faults: Faults = ()
    """Failures during the run."""

    @field_validator("rovers", "objects", mode="before")
    @classmethod
    def _check_count(cls, tables: Any, info: ValidationInfo) -> Any:
        limit = MAX_ROVERS if info.field_name == "rovers" else MAX_OBJECTS
        if isinstance(tables, Mapping) and len(tables) > limit:
            raise ValueError(f"there are {len(tables):,}, and the limit is {limit:,}; remove some")
        return tables

    @model_validator(mode="wrap")
    @classmethod
    def _check_version(cls, table: Any, check: Any) -> Any:
        """Comes first, since a newer format's keys would otherwise be taken for mistakes."""
        version = table.get("version") if isinstance(table, Mapping) else None
        if isinstance(version, int) and version > VERSION:
            raise ValueError(f"version: is {version}, and this Grouser reads up to {VERSION}; upgrade Grouser")
        if isinstance(table, Mapping):
            check_places(table)
        return check(table)

    @model_validator(mode="after")
    def _check_entities(self) -> Self:
        if self.rovers and "rover" not in self.model_fields_set:
            if "drive" in self.model_fields_set:
                raise ValueError("drive: belongs to a [rover] table, and there is none; give each of [rovers] its own")
            first = next(iter(self.rovers.values()))
            self.__dict__.update(rover=first, drive=first.drive)
        elif len(self.rovers) == MAX_ROVERS:
            raise ValueError(f"rovers: with [rover] there are {MAX_ROVERS + 1} rovers; the limit is {MAX_ROVERS}")
        keys = [(FIRST_ROVER, "rover")] * self.has_rover_table + [(name, f"rovers.{name}") for name in self.rovers]
        keys += [(name, f"objects.{name}") for name in self.objects]
        placed = {place.name: f"terrain.place[{index}]" for index, place in enumerate(self.terrain.place) if place.name}
        check_names([*keys, *((name, key) for name, key in placed.items() if name in {*self.rovers, *self.objects})])
        if self.deploy and self.fetch:
            raise ValueError("deploy: a rover has one mission, and there is a [fetch] table too; remove one")
        if self.deploy:
            self.deploy.check(self.objects)
        self.radio.check([*(name for name, _ in keys), *placed], self.world.time)
        return self

    @property
    def has_rover_table(self) -> bool:
        """Internal: whether `rover` is a rover of its own, rather than the first of `rovers`."""
        return self.rover is not next(iter(self.rovers.values()), None)

    @property
    def fleet(self) -> dict[str, FleetMember]:
        """Internal: every rover by its name. That of the `[rover]` table comes first, and is named "rover"."""
        first = {FIRST_ROVER: FleetMember(self.rover, self.drive, self.sensors)} if self.has_rover_table else {}
        return first | {
            name: FleetMember(one, one.drive, one.sensors or self.sensors, f"rovers.{name}", f"rovers.{name}.drive")
            for name, one in self.rovers.items()
        }

    def with_drive(self, drive: DriveSettings, rover: str | None = None) -> Self:
        """Internal: the same scenario with another driver for one rover, by default the first."""
        name = rover or next(iter(self.fleet))
        if name not in self.rovers:
            return self.model_copy(update={"drive": drive})
        changed = self.rovers[name].model_copy(update={"drive": drive})
        mirrored = {"rover": changed, "drive": drive} if self.rover is self.rovers[name] else {}
        return self.model_copy(update={"rovers": self.rovers | {name: changed}} | mirrored)

    def alone(self, name: str | None = None) -> Self:
        """Internal: the same scenario with only one rover, by default its first, as the test rigs use it."""
        member = self.fleet[name or next(iter(self.fleet))]
        rover = RoverSettings.model_construct(**{key: getattr(member.rover, key) for key in RoverSettings.model_fields})
        sensors = member.sensors
        return self.model_copy(
            update={
                "rover": on_mains(rover),
                "sensors": sensors,
                "rovers": {},
                "objects": {},
                "require": None,
                "deploy": None,
                "faults": (),
            }
            | ({"radio": RadioSettings()} if self.radio.is_modelled else {})
        )

    def to_toml(self) -> str:
        """Return the scenario as TOML text, with its defaults and absolute paths written out.

        Saved in any folder, the text loads as the same scenario. It is what a run keeps as `scenario.toml`.
        """
        resolved = self.model_copy(update={"terrain": self.terrain.with_defaults()})
        return tomli_w.dumps(scenario_tables(resolved))


def scenario_tables(scenario: Scenario) -> dict[str, Any]:
    """The tables that `load_scenario` makes this scenario from. They keep whether the default soil was chosen."""
    unused = set() if scenario.has_rover_table else {"rover", "drive"}
    unused |= {key for key in ("rovers", "objects", "faults") if not getattr(scenario, key)}
    unused |= {"render"} if scenario.render.backend == "cpu" else set()
    tables = scenario.model_dump(mode="json", exclude_none=True, exclude=unused)
    if not scenario.world.has_default_soil and bears_like_default(scenario.world.soil):
        tables["world"]["soil"]["base"] = DEFAULT_SOIL
    return tables


def bundled_scenarios() -> dict[str, Path]:
    return {file.stem: file for file in sorted(BUNDLED.glob("*.toml"))}


def find_scenario(source: str | os.PathLike[str]) -> Path:
    """The file that a path, a run folder or a bundled name stands for."""
    path = user_path(source)
    candidates = [path, Path(f"{path}.toml"), BUNDLED / f"{fold_key(path.name).replace('_', '-')}.toml"]
    if len(path.parts) > 1:
        candidates.pop()
    for candidate in (*candidates, path / "scenario.toml"):
        if os.path.isfile(candidate):  # unlike Path.is_file, it says no to a name that is too long
            return candidate
    nearby = [str(file) for file in path.parent.glob("*.toml")][:1000]
    raise InputError(f"{unknown_name('scenario', str(source), [*bundled_scenarios(), *nearby])} (no such file)")


def load_scenario(
    source: str | os.PathLike[str] | Mapping[str, Any] | None = None, overrides: Mapping[str, Any] | None = None
) -> Scenario:
    """Read and validate a scenario.

    For example, `load_scenario("moon-traverse", {"drive.speed": 0.2, "world.soil": "grc-1"})`.

    Keys and choices may be in any letter case. Paths in a file are relative to that file, and paths in a dict to the
    working folder. A path in `overrides` is looked for in the working folder first.

    Args:
        source: A TOML file (`.toml` may be left off), a bundled scenario's name, a run's folder, or a dict with the
            same tables as a file. None gives the default scenario, in which the rocker-bogie drives straight ahead
            over generated lunar ground.
        overrides: Values to change, by dotted key, as with `--set`. A number selects an item of a list, as in
            `"terrain.place.0.diameter"`. A value of None removes the key.

    Returns:
        The scenario, ready for `Simulation`.

    Raises:
        InputError: A file is missing or unreadable, or a key or value is invalid. The message names the key, and
            suggests the nearest match for an unknown name.
    """
    if source is None or isinstance(source, Mapping):
        table, origin, folder = apply_overrides({}, source or {}), "scenario", Path()
    else:
        path = find_scenario(source)
        table, origin, folder = read_toml(path), str(source), path.parent
        if "name" not in map(fold_key, table):
            table["name"] = path.stem[:200]
    table = apply_overrides(table, overrides or {})
    return validate(Scenario, table, origin, folder, typed_names(overrides or {}))
