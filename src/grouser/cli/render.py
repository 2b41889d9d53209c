"""`grouser render`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from grouser.cli.common import JsonOption, ScenarioArgument, SetOption, parse_overrides, print_json, print_note
from grouser.support.errors import InputError, unknown_name
from grouser.support.files import user_path


def render(
    scenario: ScenarioArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the pictures.")],
    overrides: SetOption = None,
    time: Annotated[float, typer.Option(metavar="SECONDS", help="Drive for this long first, up to 86,400 s.")] = 0.0,
    chase: Annotated[bool, typer.Option("--chase", help="Add `chase.png`, a view of the rover from outside.")] = False,
    rover: Annotated[
        str | None, typer.Option(metavar="NAME", help="The rover whose cameras are rendered.  [default: the first]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that already exist.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write one frame of every camera of a rover, with depth, labels and calibrations.

    `--json` prints what `cameras.json` holds.
    """
    if not (math.isfinite(time) and 0 <= time <= 86_400):
        raise InputError(f"--time: must be from 0 to 86400 seconds, not {time:g}")
    from grouser.simulation.scenario import load_scenario

    loaded = load_scenario(scenario, parse_overrides(overrides))
    if rover is not None and rover not in loaded.fleet:
        raise InputError(f"--rover: {unknown_name('rover', rover, loaded.fleet)}")

    from grouser.simulation.simulation import Simulation
    from grouser.simulation.snapshot import write_snapshot
    from grouser.simulation.warm_up import compile_renderer_alongside

    compile_renderer_alongside()
    simulation = Simulation(loaded)
    files, cameras = write_snapshot(simulation, user_path(out), time, chase, force, rover)
    if not simulation.scene.view().is_sun_up(simulation.entities[rover or simulation.scene.first.name].position):
        print_note("the Sun is below the horizon, so the pictures are dark")
    if as_json:
        print_json(cameras)
    else:
        print(f"Wrote {', '.join(file.name for file in files)} in {out}")
