"""`grouser inspect`: what Grouser reads in a terrain, a rover or a scenario."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grouser.cli.common import JsonOption, SetOption, parse_overrides, print_json, print_note, print_table
from grouser.cli.inspect_rover import inspect_rover
from grouser.cli.inspect_scene import keep_out_zones, print_scene_facts, scene_facts
from grouser.cli.inspect_world import holds_rover, world_facts, world_rows
from grouser.support.errors import InputError, unknown_name
from grouser.support.files import user_path

if TYPE_CHECKING:
    from grouser.simulation.scenario import Scenario

FileArgument = Annotated[
    str, typer.Argument(help="An elevation file, a Gazebo world, a rover's file or a scenario; or a bundled name.")
]
PlotOption = Annotated[
    Path | None,
    typer.Option(
        metavar="PNG",
        help="Draw the terrain's relief and slope, with voids, rocks, rovers, routes, objects and keep-out zones."
        " It replaces an earlier plot, but no other file.",
    ),
]
WriteOption = Annotated[
    bool, typer.Option("--write", help="Write a rover model's file of overrides, `NAME.grouser.toml`, beside it.")
]


def inspect(
    file: FileArgument,
    plot: PlotOption = None,
    write: WriteOption = False,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what Grouser reads in a terrain, rover or scenario file, and what it assumes.

    For a terrain, `--json` prints `size` (null for ground with no edge, whose other figures are of the middle 100 m),
    the file's own `elevation_min` and `elevation_max`, `nodata_cells`, `planet`, `format`, `file_cells`, `cell_size`,
    the origin's `latitude_deg` and `longitude_deg`, `north_deg` (true north, clockwise from y), `slope_median_deg`,
    `slope_p95_deg` and `notes`. A Gazebo world adds `world`, and a scenario adds `rover`, `rovers` and `objects`.

    For a rover, it prints `name`, `kind`, `mass`, `wheelbase`, `track`, `wheels`, `differential`, `joints`, `arms`,
    `grippers`, `cameras`, `devices`, `topics` and `assumptions`.
    """
    kind, changes = _kind(file), parse_overrides(overrides)
    if plot and kind == "rover":
        raise InputError(f"--plot draws a terrain, and {file} is a rover; leave it out")
    if write and kind != "rover":
        raise InputError(f"--write is for a rover's model, and {file} is a {kind}; leave it out")
    if kind == "rover":
        inspect_rover(file, changes, as_json, write)
        return
    from grouser.simulation.scenario import load_scenario

    scenario = (
        load_scenario(file, changes) if kind == "scenario" else load_scenario(None, {"terrain.source": file, **changes})
    )
    entities = scene_facts(scenario) if kind == "scenario" else {}
    facts = _inspect_terrain(scenario, Path(file).name, plot, entities)
    _show(facts | entities | {"notes": [*facts["notes"], *entities.get("notes", ())]}, as_json)


def _kind(file: str) -> str:
    """Whether a name stands for a "terrain", a "rover" or a "scenario". Both of the last two are written in TOML."""
    from grouser.rovers.importing import is_model_file, is_model_folder, is_sdf_name
    from grouser.rovers.settings import RoverDesign, bundled_rovers
    from grouser.simulation.scenario import Scenario, bundled_scenarios
    from grouser.support.settings import fold_key
    from grouser.support.tomlfile import read_toml
    from grouser.world.terrain.settings import SYNTHETIC_SOURCES

    path = user_path(file)
    if os.path.isfile(path) and path.suffix.lower() == ".toml":
        keys = set(map(fold_key, read_toml(path)))
        is_rover = len(keys & RoverDesign.model_fields.keys()) > len(keys & Scenario.model_fields.keys())
        return "rover" if is_rover else "scenario"
    if is_model_folder(path) or (is_sdf_name(path.name) and os.path.isfile(path)):
        return "rover" if holds_rover(path) else "terrain"
    if os.path.isfile(path):
        return "rover" if is_model_file(path) else "terrain"
    if os.path.isfile(path / "scenario.toml"):
        return "scenario"
    named = {"rover": bundled_rovers(), "scenario": bundled_scenarios(), "terrain": SYNTHETIC_SOURCES}
    for kind, names in named.items():
        if fold_key(file) in map(fold_key, names):
            return kind
    if os.path.isdir(path):
        raise InputError(f"{file}: is a folder; name a file in it")
    nearby = sorted(os.listdir(path.parent))[:1000] if os.path.isdir(path.parent) else []
    hint = unknown_name("file", path.name, [*nearby, *(name for names in named.values() for name in names)]).partition(
        "; "
    )[2]
    raise InputError(f"{file}: there is no such file; {hint if hint.startswith('did') else 'check the path'}")


def _inspect_terrain(scenario: "Scenario", title: str, plot: Path | None, entities: dict[str, Any]) -> dict[str, Any]:
    from grouser.records.terrain_report import save_picture, terrain_facts
    from grouser.world.ground import Ground

    ground = Ground(scenario.world, scenario.terrain, scenario.seed, survey=True)
    if plot:
        routes = {name: [one["position"], *one["route"]] for name, one in entities.get("rovers", {}).items()}
        objects = {name: one["position"] for name, one in entities.get("objects", {}).items()}
        starts = {name: route[0] for name, route in routes.items()}
        save_picture(ground, title, plot, routes, objects, keep_out_zones(scenario, ground, starts | objects))
    return terrain_facts(ground) | world_facts(scenario, ground)


def _show(facts: dict[str, Any], as_json: bool) -> None:
    from grouser.records.terrain_report import terrain_rows

    for note in facts["notes"]:
        print_note(note)
    if as_json:
        print_json(facts)
        return
    print_table(terrain_rows(facts) + world_rows(facts))
    if "rover" in facts:
        print_scene_facts(facts)
