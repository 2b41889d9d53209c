"""`grouser rig drop` and `grouser calibrate tumbleweed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grouser.cli.common import (
    JsonOption,
    SetOption,
    given,
    note_unused,
    parse_overrides,
    print_json,
    print_note,
    print_table,
)
from grouser.cli.outputs import CsvOption, PlotOption, check_outputs, show_table, write_plot

if TYPE_CHECKING:
    from grouser.studies.tumbleweed.drop_rig import DropRig

RoverOption = Annotated[str | None, typer.Option(help="A Tumbleweed's TOML file.  [default: the bundled one]")]
SlopeOption = Annotated[float | None, typer.Option(help="The slope of the ramp, which rises toward +x.  [default: 10]")]
PlanetOption = Annotated[
    str | None, typer.Option(help="`mars`, `earth` or `moon`, which sets the gravity and the air.  [default: mars]")
]

_KEYS = {
    "rover": "rover.model",
    "slope_deg": "terrain.slope_deg",
    "planet": "world.planet",
    "height": "rover.launch.height",
    "damping": "rover.legs.damping",
    "friction": "rover.legs.friction",
    "rate": "telemetry.rate",
}
_PRINTED_ROWS = 20


def _rig(overrides: list[str] | None, **options: Any) -> "DropRig":
    """The rig, once the notes on its terrain and its wind have been printed."""
    from grouser.studies.tumbleweed.drop_rig import DropRig

    keys = {_KEYS.get(name, name): value for name, value in given(**options).items()}
    rig = DropRig(keys | parse_overrides(overrides))
    for note in rig.ground.notes + rig.wind.notes(rig.scenario.duration):
        print_note(note)
    return rig


def drop(
    context: typer.Context,
    rover: RoverOption = None,
    height: Annotated[
        float | None, typer.Option(help="The lowest tip's height above the ramp, in m.  [default: 2]")
    ] = None,
    slope_deg: SlopeOption = None,
    planet: PlanetOption = None,
    damping: Annotated[float | None, typer.Option(help="A leg's damping, in N s/m.  [default: the rover's]")] = None,
    friction: Annotated[
        float | None, typer.Option(help="A tip's friction coefficient.  [default: the rover's]")
    ] = None,
    duration: Annotated[float | None, typer.Option(help="The simulated time, in s.  [default: 8]")] = None,
    rate: Annotated[float | None, typer.Option(help="Samples a second.  [default: 50]")] = None,
    noise: Annotated[float, typer.Option(help="Add this RMS error to each coordinate of the track, in m.")] = 0.0,
    tip_mass: Annotated[
        list[float] | None,
        typer.Option(help="Instead of a track, compare massless legs with tips of this mass, in kg. May be repeated."),
    ] = None,
    overrides: SetOption = None,
    csv: CsvOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Drop a Tumbleweed on a ramp, and track its centre of mass.

    `--json` prints rows of `time`, `x`, `y`, `z`, `speed`, `leg_force` and `mechanical_energy`; or with `--tip-mass`,
    of `tip_mass`, `greatest_gap`, `cost` and `times_slower`.
    """
    from grouser.studies.tumbleweed.drop_rig import convergence_table, track_table

    check_outputs([csv], plot)
    if tip_mass:
        note_unused(context, "noise", when="with --tip-mass")
    ramp = {"rover": rover, "slope_deg": slope_deg, "planet": planet, "duration": duration, "rate": rate}
    test = _rig(overrides, height=height, damping=damping, friction=friction, **ramp)
    table = convergence_table(test, tip_mass) if tip_mass else track_table(test, noise)
    show_table(table, csv, plot, as_json, every=max(len(table.rows) // _PRINTED_ROWS, 1))
    if as_json:
        print_json(table.rows)


def tumbleweed(
    track: Annotated[
        Path,
        typer.Argument(
            help="A table of the centre of mass's `time`, `x`, `y` and `z` (up), from before the first bounce."
        ),
    ],
    rover: RoverOption = None,
    slope_deg: SlopeOption = None,
    planet: PlanetOption = None,
    overrides: SetOption = None,
    out: Annotated[Path | None, typer.Option(help="Write the fitted rover to this new TOML file.")] = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a Tumbleweed's leg damping and friction to a measured drop.

    `--json` prints `damping`, `friction`, their standard errors `damping_error` and `friction_error`, `misfit`,
    `noise`, `fitted_time` and `notes`.
    """
    from grouser.studies.tumbleweed.drop_fit import fit_drop
    from grouser.studies.tumbleweed.track import read_track
    from grouser.support.files import write_new

    check_outputs([out], plot)
    test = _rig(overrides, rover=rover, slope_deg=slope_deg, planet=planet)
    fit = fit_drop(test, read_track(track))
    rows = [
        ["damping", f"{fit.damping:.4g} ± {fit.damping_error:.2g} N s/m"],
        ["friction", f"{fit.friction:.4g} ± {fit.friction_error:.2g}{' s/m' if test.design.viscous else ''}"],
        [
            "misfit",
            f"{1e3 * fit.misfit:.1f} mm over {fit.fitted_time:.1f} s; the track's noise is {1e3 * fit.noise:.1f} mm",
        ],
    ]
    print_table(rows, to_stderr=as_json)
    for note in fit.notes:
        print_note(note)
    if out:
        write_new(out, test.rover_toml(damping=fit.damping, friction=fit.friction))
    if plot:
        write_plot(plot, fit.figure(f"{track.name}: damping {rows[0][1]}, friction {rows[1][1]}"))
    if as_json:
        print_json({key: value for key, value in vars(fit).items() if key not in ("track", "model")})
