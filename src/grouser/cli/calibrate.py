"""`grouser calibrate`: fit a model's figures to measurements."""

from pathlib import Path
from typing import Annotated

import typer

from grouser.cli.calibrate_camera import camera
from grouser.cli.common import JsonOption, given, note_unused, print_json, print_note, print_table
from grouser.cli.outputs import PlotOption, check_outputs, write_plot
from grouser.cli.rig import GrouserCountOption, SlipRadiusOption, SoilOption, StiffnessOption
from grouser.support.errors import InputError
from grouser.support.files import unused_name, write_new

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Fit a model's parameters to measurements.")
app.command()(camera)

_Texts = list[str] | None


@app.command()
def soil(
    data: Annotated[list[Path], typer.Argument(help="CSV files of wheel, slope, plate or shear tests on one soil.")],
    soil: SoilOption = None,
    out: Annotated[
        Path | None, typer.Option(help="The new soil file.  [default: DATA-soil.toml, numbered if that exists]")
    ] = None,
    no_fit: Annotated[bool, typer.Option("--no-fit", help="Only compare `--soil` with the data.")] = False,
    fit: Annotated[
        _Texts,
        typer.Option(
            metavar="FIGURE", help="Fit only these parameters, as in `kphi,friction_angle_deg`. May be repeated."
        ),
    ] = None,
    hold_out: Annotated[
        bool,
        typer.Option(
            "--hold-out",
            help="Fit to every other slip or pressure, and also report the error on the rest. The written soil has "
            "seen only that half.",
        ),
    ] = False,
    contact: Annotated[str, typer.Option(help="With `--no-fit`, the model to compare: `soft` or `bekker`.")] = "soft",
    radius: Annotated[float | None, typer.Option(help="The radius of the rim or the round plate, in m.")] = None,
    width: Annotated[float | None, typer.Option(help="The width of the wheel or the plate, in m.")] = None,
    load: Annotated[float | None, typer.Option(help="The wheel's load, in N.")] = None,
    grouser_height: Annotated[float | None, typer.Option(help="The grousers' height, in m.")] = None,
    grouser_count: GrouserCountOption = None,
    stiffness: StiffnessOption = None,
    slip_radius: SlipRadiusOption = None,
    mass: Annotated[float | None, typer.Option(help="The rover's mass in slope tests, in kg.")] = None,
    wheels: Annotated[int | None, typer.Option(help="The number of that rover's wheels.  [default: 4]")] = None,
    planet: Annotated[
        str, typer.Option(help="Where the tests were made. The soil file records it, and is scaled for other planets.")
    ] = "earth",
    where: Annotated[
        _Texts,
        typer.Option(
            metavar="TEST",
            help="Use only rows that pass a test, such as `'slip>=0'` or `site=dunes`, in SI units and degrees. May "
            "be repeated.",
        ),
    ] = None,
    column: Annotated[
        _Texts,
        typer.Option(
            metavar="QUANTITY=HEADING",
            help="Say which column holds a quantity; `torque=` ignores torque. May be repeated.",
        ),
    ] = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a soil to your tests, and write a soil file.

    The fit starts from `--soil`, so give the most similar bundled soil. The options from `--radius` to `--wheels` give
    the set-up where a file has no column for it. `--json` prints `soil`, `soil_file`, `errors`, `figures`, `not_fixed`
    and `notes`.
    """
    from grouser.studies.soil import calibration, report
    from grouser.studies.soil.reading import Setup, read_series
    from grouser.support.settings import validate
    from grouser.world.planets import PLANETS
    from grouser.world.soil import DEFAULT_SOIL, load_soil

    if no_fit and (out or fit or hold_out):
        raise InputError("--no-fit fits and writes no soil, so it goes with none of --out, --fit and --hold-out")
    if contact != "soft" and not (no_fit and contact == "bekker"):
        raise InputError(f"--contact {contact}: a fit is for the soft contact; --no-fit can also compare bekker")
    out = None if no_fit else out or unused_name(f"{data[0].stem}-soil", ".toml")
    if out and out.suffix.lower() != ".toml":
        raise InputError(f"{out}: a soil file's name must end in .toml")
    check_outputs([out], plot)
    table = given(radius=radius, width=width, load=load, grouser_height=grouser_height, grouser_count=grouser_count)
    table |= given(mass=mass, wheels=wheels, planet=planet, where=where, columns=_headings(column or []))
    table |= given(stiffness=stiffness, slip_radius=slip_radius)
    setup, start, series = validate(Setup, table, "calibrate soil"), load_soil(soil or DEFAULT_SOIL), []
    notes: list[str] = []
    for path in data:
        one, on_file = read_series(path, setup)
        series.append(one)
        notes += on_file
    if soil is None:
        notes.append(f"the {'soil' if no_fit else 'starting soil'} is {DEFAULT_SOIL}; --soil names another")
    for note in notes:
        print_note(note)

    if no_fit:
        result = calibration.compare(series, start, contact == "soft")
    else:
        asked = ",".join(fit).split(",") if fit else ()
        result = calibration.calibrate(series, start, asked, hold_out, PLANETS[setup.planet].gravity)
    print_table(*report.error_table(result), to_stderr=as_json)
    if out:
        write_new(out, report.soil_file(result))
        typer.echo(err=as_json)
        print_table(*report.figure_table(result), to_stderr=as_json)
        typer.echo(f"\n{report.advice(result)}\nWrote {out}. Give it as --soil, or as world.soil.", err=as_json)
    if plot:
        write_plot(plot, report.comparison_figure(result))
    if as_json:
        print_json(result.summary() | {"soil_file": out and str(out), "notes": notes})


def _headings(assignments: list[str]) -> dict[str, str]:
    for assignment in assignments:
        if "=" not in assignment:
            raise InputError(f"--column {assignment}: write QUANTITY=HEADING, as in --column 'drawbar_pull=F1 [N]'")
    return {role.strip(): heading for role, _, heading in (text.partition("=") for text in assignments)}


@app.command()
def model(
    context: typer.Context,
    study: Annotated[
        Path | None, typer.Argument(help="A TOML file of measured series and their soils.  [default: a bundled one]")
    ] = None,
    folder: Annotated[
        Path | None, typer.Argument(help="The folder of the series' files.  [default: the study's]")
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Fit the shared constants again, and cross-validate them.")
    ] = False,
    leave_out: Annotated[
        str, typer.Option(help="With `--refit`, what is left out in turn: each `file` or each `series`.")
    ] = "file",
    as_json: JsonOption = False,
) -> None:
    """Score the soft contact model on many measured series, with one set of constants for all.

    `--json` prints `series`, the refitted `constants` and `notes`.
    """
    from grouser.studies.soil.validation import BUNDLED_STUDY, read_study, refit_constants, score_series, score_table
    from grouser.world.soil import SoftConstants

    if leave_out not in ("file", "series"):
        raise InputError(f"--leave-out {leave_out}: write file or series")
    if not refit:
        note_unused(context, "leave_out", when="without --refit")
    entries = read_study(study or BUNDLED_STUDY, folder)
    notes = list(dict.fromkeys(note for entry in entries for note in entry.notes))
    for note in notes:
        print_note(note)
    rows = score_series(entries, refit, by_series=leave_out == "series")
    print_table(*score_table(rows), to_stderr=as_json)
    constants = refit_constants(entries) if refit else None
    if constants:
        typer.echo(err=as_json)
        cells = [[name, f"{value:g}", f"{getattr(constants, name):.3f}"] for name, value in SoftConstants()]
        print_table(cells, ["constant", "default", "refitted"], to_stderr=as_json)
    if as_json:
        print_json({"series": rows, "constants": constants and constants.model_dump(), "notes": notes})
