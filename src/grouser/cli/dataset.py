"""`grouser dataset`."""

from pathlib import Path
from typing import Annotated

import typer

from grouser.cli.common import (
    JsonOption,
    ScenarioArgument,
    SetOption,
    on_stop,
    parse_overrides,
    print_json,
    print_note,
)
from grouser.cli.progress import progress_bar
from grouser.support.errors import GrouserError
from grouser.support.files import user_path


def dataset(
    scenario: ScenarioArgument,
    layout: Annotated[str, typer.Option("--format", metavar="kitti|euroc|tum|coco", help="The files' layout.")],
    frames: Annotated[
        int, typer.Option(metavar="N", help="The number of frames in all sequences together, up to a million.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The dataset's folder.")],
    overrides: SetOption = None,
    rate: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="Frames a second from time 0, from 0.001 to 120.  [default: the camera's]"),
    ] = None,
    scatter: Annotated[
        float | None,
        typer.Option(
            metavar="METRES",
            help="Instead of driving, place the rover for each frame within this radius of its start, on any heading.",
        ),
    ] = None,
    sequences: Annotated[
        int,
        typer.Option(
            metavar="K", help="The number of sequences. Sequence k has the scenario's seed + k, and so its own ground."
        ),
    ] = 1,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="sun|soil|KEY=LAW",
            help="Draw this for each sequence: `sun` (any azimuth, 3° to 60° high), `soil` (any named one), or a key"
            " with a sweep's distribution. May be repeated.",
        ),
    ] = None,
    camera: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The left camera, which the ground truth is for. Its stereo partner is exported too.  "
            "[default: the depth stream's; KITTI and EuRoC prefer one with a partner]",
        ),
    ] = None,
    rover: Annotated[
        str | None, typer.Option(metavar="NAME", help="The rover whose sensors are exported.  [default: the first]")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="The number of local processes.  [default: one per core]")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this running Dask cluster, which needs no shared disk.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Export images, lidar and IMU with ground truth, in a public dataset's layout. The same command resumes.

    `--json` prints `frames`, `sequences`, `shortfalls`, `notes`, `format`, `resumed` and `dataset_dir`.
    """
    from grouser.studies.dataset.options import Options

    laws = {one.strip().lower(): None for one in vary or () if not all(one.partition("=")[:2])}
    laws |= parse_overrides([one for one in vary or () if all(one.partition("=")[:2])])
    options = Options(layout.lower(), frames, sequences, rate, scatter, laws, camera, rover)
    options.check()

    from grouser.studies.dataset.export import export_dataset
    from grouser.studies.dataset.plan import DatasetPlan

    plan = DatasetPlan(scenario, parse_overrides(overrides), options)
    if laws and sequences == 1:
        print_note("--vary draws once for each sequence, and there is one; raise --sequences for more draws")
    on_stop()
    try:
        with progress_bar("frames") as on_progress:
            summary = export_dataset(plan, user_path(out), workers, scheduler, on_progress)
    except KeyboardInterrupt:
        raise GrouserError("interrupted; run the same command again to resume") from None
    if summary["resumed"]:
        print_note(f"{summary['resumed']:,} frames were already in {out}, and were not made again")
    for note in summary["notes"]:
        print_note(note)
    if as_json:
        print_json(summary)
    else:
        print(f"{out} holds {summary['frames']:,} frames in the {summary['format']} layout")
    if shortfalls := summary["shortfalls"]:
        more = f" (and {len(shortfalls) - 1:,} more, in manifest.json)" * (len(shortfalls) > 1)
        raise GrouserError(
            f"the dataset can be used, but has only {summary['frames']:,} of {frames:,} frames: {shortfalls[0]}{more}. "
            "For more, raise --rate or --sequences, or lengthen the drive"
        )
