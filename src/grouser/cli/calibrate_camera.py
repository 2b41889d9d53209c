"""`grouser calibrate camera`."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grouser.cli.common import (
    JsonOption,
    SetOption,
    note_unused,
    parse_overrides,
    print_json,
    print_note,
    print_table,
)
from grouser.cli.outputs import check_outputs
from grouser.support.errors import InputError
from grouser.support.files import unused_name, write_new

if TYPE_CHECKING:
    from grouser.studies.camera.pictures import BoardView

_Texts = list[str] | None


def camera(
    context: typer.Context,
    pictures: Annotated[
        _Texts, typer.Argument(help="Files, a folder or a quoted pattern.  [default: render the rover's own cameras]")
    ] = None,
    right: Annotated[
        _Texts, typer.Option(metavar="PICTURES", help="The pictures of a stereo pair's right camera.")
    ] = None,
    board: Annotated[
        str, typer.Option(help="The chessboard's inner corners each way, which is one fewer than its squares.")
    ] = "9x6",
    square: Annotated[
        float | None,
        typer.Option(help="A square's side, in m. `--right` needs it, since it sets the baseline's scale."),
    ] = None,
    rover: Annotated[
        str, typer.Option(help="The rover that has the cameras: a bundled name or a file.")
    ] = "rocker-bogie",
    name: Annotated[
        str | None, typer.Option("--camera", help="The camera to calibrate.  [default: the first pair's left]")
    ] = None,
    views: Annotated[int, typer.Option(min=4, max=300, help="The number of views to render, from 4 to 300.")] = 24,
    seed: Annotated[int, typer.Option(min=0, max=2**62, help="The seed of the rendered poses, Sun and noise.")] = 1,
    save_views: Annotated[Path | None, typer.Option(help="Keep the rendered pictures in this new folder.")] = None,
    assignments: SetOption = None,
    out: Annotated[
        Path | None, typer.Option(help="The new rover file.  [default: ROVER-cameras.toml, numbered if that exists]")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a camera's lens, and a pair's baseline, to views of a chessboard, and write a rover's file.

    It reads up to 300 pictures of up to 64 million pixels: PNG, JPEG, TIFF, BMP, PGM, PPM or WebP, grey or colour, of 8
    or 16 bits. `--json` prints `cameras` (each with `width`, `height`, `focal`, `focal_deviation`, `K` and
    `distortion`), `baseline`, `right_pose` (in the left optical frame), `reprojection_error`, `views`, `notes`,
    `square` and `rover_file`; and for rendered views, `truth`.
    """
    from grouser.rovers.load import load_rover
    from grouser.simulation.scenario import load_scenario
    from grouser.studies.camera.board import Chessboard
    from grouser.studies.camera.fitting import calibrate_cameras
    from grouser.studies.camera.pictures import list_pictures, pair_up, read_views
    from grouser.studies.camera.rover_file import choose_cameras, rover_file

    if right and not (pictures and square):
        raise InputError(
            "--right: also needs the left camera's pictures, and --square, which sets the baseline's scale"
        )
    if pictures and save_views:
        raise InputError("--save-views: is for rendered views; leave it out when you give your own pictures")
    if pictures:
        note_unused(context, "views", "seed", when="with your own pictures")
    out = out or unused_name(f"{Path(rover).stem}-cameras", ".toml")
    if out.suffix.lower() != ".toml":
        raise InputError(f"{out}: a rover's file must have a name that ends in .toml")
    check_outputs([out, save_views], None)
    settings = load_scenario(None, {"rover.model": rover} | parse_overrides(assignments)).rover
    description = load_rover(settings)
    names = choose_cameras(description, name, bool(right) if pictures else None)
    described = [description.cameras[one] for one in names]
    target = Chessboard.parse(board, 0.025 if square is None else square)
    if pictures:
        lefts = list_pictures(pictures)
        taken = read_views(pair_up(lefts, list_pictures(right)) if right else [(file,) for file in lefts])
    else:
        from grouser.studies.camera.synthetic_views import render_views, square_for

        target = target._replace(square=square or square_for(described, target.columns))
        taken = _saving(render_views(described, target, views, seed), names, save_views)
    fit = calibrate_cameras(taken, target)
    write_new(out, rover_file(fit, names, settings, out))
    summary = fit.summary(names) | {"square": target.square, "rover_file": str(out)}
    if not pictures:
        baseline = math.dist(described[0].position, described[-1].position) or None
        summary["truth"] = {"focal": [one.focal for one in described], "baseline": baseline}
    _show(summary, as_json)


def _saving(views: Iterable["BoardView"], names: list[str], folder: Path | None) -> Iterator["BoardView"]:
    import cv2

    for view in views:
        for side, image in zip(("left", "right"), view.images, strict=False):
            if folder:
                stem = f"{side}-{view.name}" if len(names) > 1 else view.name
                write_new(folder / f"{stem}.png", cv2.imencode(".png", image)[1].tobytes())
        yield view


def _show(summary: dict[str, Any], as_json: bool) -> None:
    truth, rows = summary.get("truth"), []

    def against(found: float, true: float) -> str:
        return f", {found / true - 1:+.3%} from the true {true:.5g}"

    for index, (name, lens) in enumerate(summary["cameras"].items()):
        miss = against(lens["focal"], truth["focal"][index]) if truth else ""
        rows.append([f"{name}: focal length", f"{lens['focal']:.2f} ± {lens['focal_deviation']:.2f} px{miss}"])
        rows.append([f"{name}: principal point", f"{lens['K'][0][2]:.2f}, {lens['K'][1][2]:.2f} px"])
        rows.append([f"{name}: distortion", ", ".join(f"{value:z.4f}" for value in lens["distortion"])])
    if baseline := summary["baseline"]:
        rows.append(["Baseline", f"{baseline:.5f} m{against(baseline, truth['baseline']) if truth else ''}"])
    rows.append(["Reprojection error", f"{summary['reprojection_error']:.3f} px RMS, over {summary['views']} views"])
    print_table(rows, to_stderr=as_json)
    for note in summary["notes"]:
        print_note(note)
    typer.echo(f"Wrote {summary['rover_file']}. Give it as rover.model.", err=as_json)
    if as_json:
        print_json(summary)
