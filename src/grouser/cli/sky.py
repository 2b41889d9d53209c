"""`grouser sky`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grouser.cli.common import (
    JsonOption,
    ScenarioArgument,
    SetOption,
    parse_overrides,
    print_json,
    print_note,
    print_table,
    printable,
)
from grouser.support.errors import InputError, unknown_name
from grouser.support.files import check_new, user_path, write_files

if TYPE_CHECKING:
    from grouser.simulation.scenario import Scenario
    from grouser.world.ground import Ground


def sky(
    scenario: ScenarioArgument,
    hours: Annotated[
        float | None,
        typer.Option(metavar="H", help="The span from `world.time`, up to ten years.  [default: a solar day]"),
    ] = None,
    step: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="The time between rows, for up to 600,000 rows.  "
            "[default: 3600 on the Moon, else 600; less for a short span]",
        ),
    ] = None,
    overrides: SetOption = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="X,Y", help="The observer's position, in m.  [default: the first rover's start]"),
    ] = None,
    at_deg: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="The observer's latitude and longitude, instead of `--at`.")
    ] = None,
    rover: Annotated[
        str | None, typer.Option(metavar="NAME", help="Observe from this rover's start, instead of `--at`.")
    ] = None,
    height: Annotated[
        float, typer.Option(metavar="METRES", help="The height above the ground, for the maps too.")
    ] = 1.0,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the rows of `--json` as CSV.")] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Draw the tracks against the skyline, and a timeline.")
    ] = None,
    maps: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Write `sunlit`, `longest_darkness` and `earth_visible`, each as GeoTIFF and PNG."
        ),
    ] = None,
    size: Annotated[
        float | None,
        typer.Option(
            metavar="METRES",
            help="Map a square with this side round the observer.  [default: the whole site, else 500]",
        ),
    ] = None,
    cell: Annotated[
        float | None,
        typer.Option(
            metavar="METRES",
            help="The maps' cell size, for up to 4.2 million cells.  [default: the file's, else 1/500 of the side]",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that already exist.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the Sun and the Earth against the skyline over time, and map a site's light.

    `--json` prints a row for each time, with `time`, `utc`, `sun_elevation_deg`, `sun_azimuth_deg` (clockwise from true
    north), `sun_skyline_deg`, `sunlit` (the fraction of the disc above the skyline) and `irradiance` (W/m² above the
    air). From the Moon or Mars, it has the same for the Earth in `earth_elevation_deg`, `earth_azimuth_deg`,
    `earth_skyline_deg` and `earth_share`, with `earth_visible` and `earth_distance`; elsewhere those are null.
    """
    if not 0 <= height <= 10_000:
        raise InputError(f"--height: must be from 0 to 10,000 m above the ground, not {height:g}")
    if plot and plot.suffix.lower() != ".png":
        raise InputError(f"--plot {plot}: the picture is a PNG; end its name in .png")
    if not maps and (size, cell) != (None, None):
        raise InputError("--size and --cell are for the maps; add --maps DIR, or leave them out")
    import numpy as np

    from grouser.simulation.scenario import load_scenario
    from grouser.studies.sky import site_maps
    from grouser.studies.sky.almanac import Almanac, choose_times
    from grouser.world.ground import Ground
    from grouser.world.sun import make_sun

    loaded = load_scenario(scenario, parse_overrides(overrides))
    ground = Ground(loaded.world, loaded.terrain, loaded.seed)
    sun, (x, y) = make_sun(loaded.world, ground), _place(loaded, ground, at, at_deg, rover)
    times, step = choose_times(ground.planet.name, loaded.world.time, hours, step)
    point = np.array([x, y, ground.undisturbed_height(x, y) + height])
    csv, plot, maps = (path and user_path(path) for path in (csv, plot, maps))
    cells = site_maps.choose_cells(ground, point, size, cell, len(times)) if maps else None
    wanted = [csv, plot, *(site_maps.map_paths(maps, sun.track(0.0).earth is not None) if maps else ())]
    for path in () if force else filter(None, wanted):
        check_new(path)

    almanac = Almanac(ground, sun, point, times, step, loaded.world.time)
    for note in [*ground.notes, *almanac.notes]:
        print_note(note)
    if loaded.radio.mask_deg:
        print_note(f"radio.mask_deg is not used here. A link needs the Earth {loaded.radio.mask_deg:g}° higher")
    name, files = printable(Path(loaded.name).name), dict[Path, str | bytes]()
    if csv:
        files[csv] = almanac.csv()
    if plot:
        from grouser.studies.sky.charts import sky_plot

        files[plot] = sky_plot(almanac, f"{name}: {height:g} m above x = {x:,.6g}, y = {y:,.6g}")
    if maps and cells:
        grid = site_maps.site_grid(ground, *cells, height)
        files |= site_maps.map_files(grid, almanac, maps, f"{name}: {height:g} m above the ground")
    if files:
        write_files(files, replace=force)
    if as_json:
        print_json(almanac.rows())
    else:
        print_table(*almanac.table()[::-1])
        print()
    print_table(almanac.summary(), to_stderr=as_json)
    if files:
        typer.echo(f"Wrote {', '.join(map(str, files))}", err=as_json)


def _place(
    scenario: "Scenario", ground: "Ground", at: str | None, at_deg: str | None, rover: str | None
) -> tuple[float, float]:
    from grouser.support.settings import validate
    from grouser.world.geodesy import GeodeticPoint, locate

    if sum(one is not None for one in (at, at_deg, rover)) > 1:
        raise InputError("give only one of --at, --at-deg and --rover")
    if rover is not None and rover not in scenario.fleet:
        raise InputError(f"--rover: {unknown_name('rover', rover, scenario.fleet)}")
    member = scenario.fleet[rover or next(iter(scenario.fleet))]
    key, (x, y) = f"{scenario.name}: {member.key}.position", member.rover.position[:2]
    if at is not None:
        key, (x, y) = "--at", _pair("--at", at, "120,-40")
    elif at_deg is not None:
        degrees = dict(zip(("latitude_deg", "longitude_deg"), _pair("--at-deg", at_deg, "-89.5,137"), strict=True))
        key, (x, y) = "--at-deg", locate(validate(GeodeticPoint, degrees, "--at-deg"), ground, "--at-deg")
    half_x, half_y = (ground.horizon.reach,) * 2 if ground.horizon else (min(side / 2, 1e7) for side in ground.size)
    if abs(x) > half_x or abs(y) > half_y:
        raise InputError(f"{key}: [{x:g}, {y:g}] is off the map, which ends at ±{half_x:g} and ±{half_y:g} m; move it")
    return x, y


def _pair(option: str, text: str, example: str) -> tuple[float, float]:
    try:
        first, second = map(float, text.strip("[]() ").split(","))
    except ValueError:
        first = second = math.nan
    if not math.isfinite(first + second):
        raise InputError(f"{option}: {text[:40]!r} is not two numbers; write {option} {example}")
    return first, second
