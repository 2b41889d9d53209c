"""`grouser bench`."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grouser.cli.common import JsonOption, print_json, print_table
from grouser.support.errors import InputError, unknown_name

if TYPE_CHECKING:
    from grouser.bench.measurement import Measurement


def bench(
    names: Annotated[list[str] | None, typer.Argument(help="The benchmarks to run; by default, dynamics.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Run every benchmark, which takes many minutes.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Shorter runs, with rougher figures.")] = False,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="In a clone: another version's sources, to compare with."),
    ] = None,
    terrain: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="In a clone: a map or scenario for `perception`. May be repeated."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure speed and memory beside their baselines. Run nothing else meanwhile."""
    from grouser.bench.runner import BASELINE, TERRAINS, benchmark_names, describe_machine, is_in_a_clone, run_benchmark

    known = benchmark_names()
    chosen = known if everything else [name.lower() for name in names or known[:1]]
    for name in chosen:
        if name not in known:
            raise InputError(unknown_name("benchmark", name, known))
    if (baseline or terrain) and not is_in_a_clone():
        raise InputError("--baseline and --terrain need the folder benchmarks; in a clone, run pip install -e .")
    if baseline:
        if not (baseline / "src" / "grouser").is_dir():
            raise InputError(f"--baseline: {baseline} has no src/grouser; give a folder of Grouser's sources")
        os.environ[BASELINE] = str((baseline / "src").resolve())
    if terrain:
        if "perception" not in chosen:
            raise InputError("--terrain is for the benchmark `perception`; name that, or leave it out")
        os.environ[TERRAINS] = json.dumps(list(map(str, terrain)))
    typer.echo(describe_machine(), err=as_json)
    results = {}
    for name in chosen:
        typer.echo(f"\n{name}", err=as_json)
        measurements = run_benchmark(name, quick)
        print_table([_row(measurement) for measurement in measurements], to_stderr=as_json)
        results[name] = [asdict(measurement) | {"met": measurement.met} for measurement in measurements]
    if others := [name for name in known if name not in chosen]:
        typer.echo(f"\nOther benchmarks: {', '.join(others)}", err=as_json)
    if as_json:
        print_json({"machine": describe_machine(), "benchmarks": results})


def _row(one: "Measurement") -> list[str]:
    value = "not measured" if one.value is None else f"{float(f'{one.value:.3g}'):,.10g} {one.unit}"
    bounds = [
        f"{word} {bound:,g}"
        for word, bound in (("at least", one.at_least), ("at most", one.at_most))
        if bound is not None
    ]
    verdict = {True: ": met", False: ": MISSED", None: ""}[one.met]
    return [one.name, value, " and ".join(bounds) + verdict, one.note]
