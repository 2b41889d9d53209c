"""`grouser rig`: test rigs for a wheel or a whole rover."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grouser.cli.common import JsonOption, print_json, print_note, print_table

if TYPE_CHECKING:
    from grouser.studies.sheets import Sheet

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Test a wheel or a rover on a rig.")

CsvOption = Annotated[Path | None, typer.Option("--csv", help="Write the table to this new CSV file.")]
PlotOption = Annotated[Path | None, typer.Option("--plot", help="Draw the result in this new PNG, SVG or PDF file.")]
SoilOption = Annotated[str | None, typer.Option(help="A soil's name, or a soil file.  [default: lunar-nominal]")]
ContactOption = Annotated[str | None, typer.Option(help="soft, bekker, point or rigid.  [default: soft]")]
GrouserCountOption = Annotated[
    int | None, typer.Option(help="How many grousers.  [default: 20, if they have a height]")
]

_SLIPS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def given(**options: Any) -> dict[str, Any]:
    """The options that were given."""
    return {name: value for name, value in options.items() if value is not None}


def show_sheet(sheet: "Sheet", csv: Path | None, plot: Path | None, as_json: bool) -> None:
    """Print a rig's table, on stderr if stdout is for JSON, and write the files that were asked for."""
    from grouser.studies.sheets import figure_bytes, write_new

    typer.echo(sheet.title, err=as_json)
    print_table(sheet.cells(), sheet.header, to_stderr=as_json)
    if csv:
        write_new(csv, sheet.csv())
    if plot:
        write_new(plot, figure_bytes(sheet.figure(), plot))


@app.command()
def wheel(
    radius: Annotated[float, typer.Option(help="Of the rim, without grousers, in m.")] = 0.15,
    width: Annotated[float, typer.Option(help="In m.")] = 0.15,
    load: Annotated[float, typer.Option(help="The vertical load, in N.")] = 37.8,
    soil: SoilOption = None,
    contact: ContactOption = None,
    grouser_height: Annotated[float, typer.Option(help="In m.")] = 0.0,
    grouser_count: GrouserCountOption = None,
    slip_angle_deg: Annotated[float, typer.Option(help="How far the wheel points to the left of its travel.")] = 0.0,
    slip: Annotated[
        list[float] | None, typer.Option(help="From -1 (locked) to 1 (spinning). May be repeated.  [default: 0 to 0.9]")
    ] = None,
    planet: Annotated[str, typer.Option(help="earth, moon or mars: sets the soil's weight, not the load.")] = "earth",
    passes: Annotated[int, typer.Option(help="Run this often along one track, and measure the last pass.")] = 1,
    step: Annotated[float | None, typer.Option(help="The time step, in s.  [default: a scenario's]")] = None,
    rim_points: Annotated[int | None, typer.Option(help="Of the stress integral.  [default: a scenario's]")] = None,
    csv: CsvOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pull, side force, torque and sinkage of one wheel at each slip."""
    from dataclasses import asdict

    from grouser.studies.sheets import check_outputs
    from grouser.studies.wheel_rig import WheelRig, run_wheel, wheel_notes, wheel_sheet
    from grouser.support.settings import validate

    check_outputs([csv], plot)
    table = given(radius=radius, width=width, grouser_height=grouser_height, grouser_count=grouser_count, load=load)
    table |= given(soil=soil, planet=planet, contact=contact, slip_angle_deg=slip_angle_deg, passes=passes)
    rig = validate(WheelRig, table | {"physics": given(step=step, rim_points=rim_points)}, "rig wheel")
    readings = [run_wheel(rig, value) for value in slip or _SLIPS]
    show_sheet(wheel_sheet(rig, readings), csv, plot, as_json)
    for note in wheel_notes(rig, readings):
        print_note(note)
    if as_json:
        print_json([asdict(reading) for reading in readings])
