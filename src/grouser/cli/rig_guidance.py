"""`grouser rig guidance`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from grouser.cli.common import JsonOption, SetOption, parse_overrides, print_json, print_table
from grouser.support.cores import usable_cores

if TYPE_CHECKING:
    from grouser.studies.guided_routes import DriveResult

_FIGURES = {
    "distance": ("Distance", "{:.2f} m"),
    "energy": ("Energy", "{:,.0f} J"),
    "iterations": ("Solver iterations", "{:.2f}"),
}


def guidance(
    scenario: Annotated[
        str | None, typer.Argument(help="An autonomous scenario.  [default: generated ground with a crater in the way]")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=10_000, help="The number of worlds, up to 10,000.")] = 20,
    first_seed: Annotated[int, typer.Option(min=0, max=2**62, help="The seed of the first world.")] = 101,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="The number of processes, up to 256.  [default: one per core]")
    ] = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Drive the same worlds by the pilot alone, and with a scripted operator who answers its requests.

    `--json` prints `seeds`, `failures`, `compared` (the seeds on which neither failed), `distance`, `energy`, the
    solver's `iterations` and `runs`.
    """
    from grouser.studies.guided_routes import run_pairs, summarise

    pairs, chosen = [], range(first_seed, first_seed + seeds)
    for pair in run_pairs(scenario, parse_overrides(overrides), chosen, min(workers or usable_cores(), seeds)):
        pairs.append(pair)
        results = f"alone {_brief(pair.alone)}; guided {_brief(pair.guided)}, crossings {pair.crossings}"
        print(f"Seed {pair.seed}: {results}", file=sys.stderr, flush=True)
    summary = summarise(pairs)
    if as_json:
        runs = [{"seed": pair.seed, "alone": pair.alone._asdict(), "guided": pair.guided._asdict()} for pair in pairs]
        print_json(summary | {"runs": runs})
        return
    rows = [[f"Failures in {seeds}", *map(str, summary["failures"].values()), "", ""]]
    rows += [_row(label, form, summary[key]) for key, (label, form) in _FIGURES.items() if summary[key]]
    print_table(rows, ["", "Alone", "Guided", "Saved (95 % interval)", "Cases"])


def _brief(result: "DriveResult") -> str:
    outcome = f"{result.outcome} with a collision" if result.collisions else result.outcome
    return f"{outcome}, {result.distance:.1f} m, {result.energy:,.0f} J"


def _row(label: str, form: str, figure: dict[str, Any]) -> list[str]:
    saved = f"{100 * figure['saved']:.1f}" + (f" ± {100 * figure['margin']:.1f}" if figure["margin"] else "")
    return [label, form.format(figure["alone"]), form.format(figure["guided"]), f"{saved} %", str(figure["count"])]
