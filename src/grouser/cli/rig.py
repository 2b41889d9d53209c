"""`grouser rig`: test rigs for a wheel or a whole rover."""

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
)
from grouser.cli.outputs import CsvOption, PlotOption, check_outputs, show_table

if TYPE_CHECKING:
    from grouser.studies.rigs.escape import EscapeResult
    from grouser.studies.rigs.odometry import OdometryResult
    from grouser.studies.rigs.rover import RoverRig
    from grouser.studies.rigs.slope import SlopeResult
    from grouser.studies.rigs.step import StepResult

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Test a wheel or a rover on a rig.")

SoilOption = Annotated[
    str | None, typer.Option(help="A soil's name or file.  [default: the scenario's, else lunar-nominal]")
]
ContactOption = Annotated[
    str | None,
    typer.Option(help="The contact model: `soft`, `bekker`, `point` or `rigid`.  [default: the rover's, else soft]"),
]
GrouserCountOption = Annotated[
    int | None, typer.Option(help="The number of grousers.  [default: 20, if they have a height]")
]

StiffnessOption = Annotated[
    float | None, typer.Option(help="A flexible wheel's radial stiffness, in N/m.  [default: rigid]")
]
SlipRadiusOption = Annotated[
    str | None,
    typer.Option(
        help="The radius that slip refers to: `rim`, the grousers' `middle` or `tips`, or a number in m.  "
        "[default: rim]"
    ),
]

_Scenario = Annotated[
    str | None, typer.Argument(help="A scenario whose rover, world and physics are used. The rig supplies the ground.")
]
_Rover = Annotated[
    str | None,
    typer.Option(help="A bundled rover's name, or a rover's file.  [default: the scenario's, else rocker-bogie]"),
]
_Planet = Annotated[str | None, typer.Option(help="`moon`, `mars` or `earth`.  [default: the scenario's, else moon]")]
_Speed = Annotated[
    float | None,
    typer.Option(help="The commanded speed, in m/s.  [default: the scenario's, else 2/3 of a wheel's radius a second]"),
]

_SCENARIO_KEYS = {
    "rover": "rover.model",
    "soil": "world.soil",
    "planet": "world.planet",
    "contact": "rover.contact",
    "speed": "drive.speed",
}
_SLIPS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@app.command()
def wheel(
    radius: Annotated[
        float, typer.Option(help="The rim's radius without grousers, in m. Sinkage refers to this rim.")
    ] = 0.15,
    width: Annotated[float, typer.Option(help="The wheel's width, in m.")] = 0.15,
    load: Annotated[float, typer.Option(help="The vertical load, in N.")] = 37.8,
    soil: SoilOption = None,
    contact: ContactOption = None,
    grouser_height: Annotated[
        float, typer.Option(help="The grousers' height, in m. Only the `soft` and `rigid` contacts use grousers.")
    ] = 0.0,
    grouser_count: GrouserCountOption = None,
    slip_angle_deg: Annotated[float, typer.Option(help="How far the wheel points to the left of its travel.")] = 0.0,
    slip: Annotated[
        list[float] | None,
        typer.Option(
            help="The slip along the wheel's heading, from -1 (locked) to 1 (spinning). At 1, a `soft` wheel keeps "
            "digging and is read after 14 turns. May be repeated.  [default: 0 to 0.9]"
        ),
    ] = None,
    planet: Annotated[
        str,
        typer.Option(
            help="`earth`, `moon` or `mars`. It sets the soil's weight and scales its parameters, but not the load."
        ),
    ] = "earth",
    passes: Annotated[
        int, typer.Option(help="Make this many passes in one track, up to 20, and measure the last.")
    ] = 1,
    step: Annotated[float | None, typer.Option(help="The time step, in s.  [default: 0.005]")] = None,
    rim_points: Annotated[
        int | None, typer.Option(help="The number of points in the stress integral.  [default: 12]")
    ] = None,
    stiffness: StiffnessOption = None,
    slip_radius: SlipRadiusOption = None,
    csv: CsvOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure one wheel's drawbar pull, side force, torque and sinkage at each slip.

    Forces are in the wheel's frame, with side force positive to the left. `--json` prints a list of `slip`,
    `drawbar_pull`, `side_force`, `torque` and `sinkage`. The CSV file also holds the set-up, so that `calibrate soil`
    can read it.
    """
    from dataclasses import asdict

    from grouser.studies.rigs.wheel import WheelRig, run_wheel, wheel_notes, wheel_table
    from grouser.support.settings import validate

    check_outputs([csv], plot)
    table = given(radius=radius, width=width, grouser_height=grouser_height, grouser_count=grouser_count, load=load)
    table |= given(soil=soil, planet=planet, contact=contact, slip_angle_deg=slip_angle_deg, passes=passes)
    table |= given(stiffness=stiffness, slip_radius=slip_radius)
    rig = validate(WheelRig, table | {"physics": given(step=step, rim_points=rim_points)}, "rig wheel")
    readings = [run_wheel(rig, value) for value in slip or _SLIPS]
    show_table(wheel_table(rig, readings), csv, plot, as_json)
    for note in wheel_notes(rig, readings):
        print_note(note)
    if as_json:
        print_json([asdict(reading) for reading in readings])


@app.command()
def slope(
    scenario: _Scenario = None,
    rover: _Rover = None,
    soil: SoilOption = None,
    planet: _Planet = None,
    contact: ContactOption = None,
    speed: _Speed = None,
    slope_deg: Annotated[
        list[float] | None,
        typer.Option(help="Test this slope, from -60 (downhill) to 60. May be repeated.  [default: find the steepest]"),
    ] = None,
    direction: Annotated[str, typer.Option(help="`uphill`, `across` or `both`.")] = "both",
    max_slip: Annotated[float, typer.Option(help="The greatest mean wheel slip that passes.")] = 0.8,
    max_drift_deg: Annotated[
        float, typer.Option(help="The greatest angle between course and heading that passes.")
    ] = 30.0,
    assignments: SetOption = None,
    csv: CsvOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure a rover's slip and power on slopes, and find the steepest that it manages uphill and across.

    `--json` prints `steepest_deg` for each direction that was searched, `max_slip`, `max_drift_deg`, `readings` and
    `notes`.
    """
    from grouser.studies.rigs.slope import SlopeTest, run_slopes
    from grouser.support.settings import validate

    check_outputs([csv], plot)
    table = given(slope_deg=slope_deg, direction=direction, max_slip=max_slip, max_drift_deg=max_drift_deg)
    test = validate(SlopeTest, table, "rig slope")
    rig = _rover_rig(scenario, assignments, rover=rover, soil=soil, planet=planet, contact=contact, speed=speed)
    _show_result(run_slopes(rig, test), rig.notes, csv, plot, as_json)


@app.command()
def step(
    scenario: _Scenario = None,
    rover: _Rover = None,
    soil: SoilOption = None,
    planet: _Planet = None,
    contact: ContactOption = None,
    speed: _Speed = None,
    height: Annotated[
        list[float] | None,
        typer.Option(help="Test a step of this height, in m. May be repeated.  [default: find the highest]"),
    ] = None,
    sides: Annotated[
        str,
        typer.Option(help="Which wheels meet the step: `both` sides, `one` (the left), or `each` of those in turn."),
    ] = "each",
    assignments: SetOption = None,
    csv: CsvOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the highest square step of rock that a rover climbs from level soil.

    `--json` prints `highest`, `readings` and `notes`.
    """
    from grouser.studies.rigs.step import StepTest, run_steps
    from grouser.support.settings import validate

    check_outputs([csv], plot)
    test = validate(StepTest, given(height=height, sides=sides), "rig step")
    rig = _rover_rig(scenario, assignments, rover=rover, soil=soil, planet=planet, contact=contact, speed=speed)
    _show_result(run_steps(rig, test), rig.notes, csv, plot, as_json)


@app.command()
def escape(
    scenario: _Scenario = None,
    rover: _Rover = None,
    soil: SoilOption = None,
    planet: _Planet = None,
    speed: _Speed = None,
    spin: Annotated[
        list[float] | None,
        typer.Option(help="The seconds of digging in, from 1 to 3,600. May be repeated.  [default: 10, 120, 1200]"),
    ] = None,
    slope_deg: Annotated[
        float | None,
        typer.Option(
            help="Dig in by driving up this slope, of up to 45. It stays for the manoeuvres.  [default: level]"
        ),
    ] = None,
    load: Annotated[float | None, typer.Option(help="Dig in against this drawbar load, in N.")] = None,
    load_share: Annotated[
        float | None,
        typer.Option(
            help="The drawbar load as a fraction of the weight, instead of `--load`.  [default: 1, or 0 on a slope]"
        ),
    ] = None,
    manoeuvre: Annotated[
        list[str] | None, typer.Option(help="`back`, `forward`, `crab` or `wiggle`. May be repeated.  [default: all]")
    ] = None,
    max_travel: Annotated[
        float | None,
        typer.Option(
            help="Give up a manoeuvre after this wheel travel, up to 1,000 m.  [default: 10 times the way out]"
        ),
    ] = None,
    assignments: SetOption = None,
    csv: CsvOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Embed a rover in the soil, and find which manoeuvres free it, and at what cost.

    `--json` prints `slope_deg`, `load`, `way_out` (the progress that counts as freed), `max_travel`, the `cheapest`
    manoeuvre for each spin, `readings` (which add `slip`, `belly_bears` and `freed` to the table) and `notes`.
    """
    from grouser.studies.rigs.escape import EscapeTest, run_escapes
    from grouser.support.settings import validate

    check_outputs([csv], plot)
    table = given(spin=spin, slope_deg=slope_deg, load=load, load_share=load_share)
    test = validate(EscapeTest, table | given(manoeuvre=manoeuvre, max_travel=max_travel), "rig escape")
    rig = _rover_rig(scenario, assignments, rover=rover, soil=soil, planet=planet, speed=speed)
    _show_result(run_escapes(rig, test), rig.notes, csv, plot, as_json)


@app.command()
def odometry(
    context: typer.Context,
    scenario: _Scenario = None,
    rover: _Rover = None,
    soil: SoilOption = None,
    planet: _Planet = None,
    speed: _Speed = None,
    course: Annotated[str, typer.Option(help="`loop` (a square) or `slope`.")] = "loop",
    length: Annotated[
        float | None,
        typer.Option(help="The course's length, from 1 to 2,000 m.  [default: 60 for a loop, 10 for a slope]"),
    ] = None,
    slope_deg: Annotated[
        float | None, typer.Option(help="The slope of `--course slope`, up to 40.  [default: 15]")
    ] = None,
    runs: Annotated[
        int, typer.Option(help="The number of runs. Each has the next seed, and its own Sun from 10° to 60° high.")
    ] = 1,
    assignments: SetOption = None,
    csv: CsvOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the errors of wheel odometry and of the bundled localiser, round a loop or up a slope.

    `--json` prints `runs`, `notes`, and the `median` and `worst` of `error_per_distance`, `error_per_wheels` and
    `closed_per_open`.
    """
    from grouser.studies.rigs.odometry import OdometryTest, run_odometry
    from grouser.support.settings import validate

    check_outputs([csv], plot)
    test = validate(OdometryTest, given(course=course, length=length, slope_deg=slope_deg, runs=runs), "rig odometry")
    if test.course == "loop":
        note_unused(context, "slope_deg", when="on a loop; add --course slope")
    rig = _rover_rig(scenario, assignments, rover=rover, soil=soil, planet=planet, speed=speed)
    _show_result(run_odometry(rig, test), rig.notes, csv, plot, as_json)


def _rover_rig(scenario: str | None, assignments: list[str] | None, **options: Any) -> "RoverRig":
    from grouser.simulation.scenario import load_scenario
    from grouser.studies.rigs.rover import RoverRig

    overrides = {_SCENARIO_KEYS[name]: value for name, value in given(**options).items()}
    return RoverRig(load_scenario(scenario, overrides | parse_overrides(assignments)))


def _show_result(
    result: "SlopeResult | StepResult | EscapeResult | OdometryResult",
    notes: list[str],
    csv: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    show_table(result.table(), csv, plot, as_json)
    for line in result.findings():
        typer.echo(line, err=as_json)
    for note in notes:
        print_note(note)
    if as_json:
        print_json(result.summary() | {"notes": notes})
