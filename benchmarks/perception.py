"""The pilot's perception on ground and with cameras that it was not built for."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.support.conditions import CONDITIONS, Condition, on_map, standard
from grouser.bench.measurement import Measurement
from grouser.bench.perception_trials import Trial, trials
from grouser.bench.runner import TERRAINS
from grouser.bench.suite.perception import FIRST_SEED, figures


def measure(quick: bool) -> Iterator[Measurement]:
    maps = {f"On {file}": on_map(Path(file)) for file in json.loads(os.environ.get(TERRAINS, "[]"))}
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if quick else 4))
    for name, condition in ({"Standard ground, on the seeds of the rest": standard} | CONDITIONS | maps).items():
        yield from figures(_run(condition, seeds), name)
    if not maps:
        yield Measurement("On real elevation maps", None, note="give one or more with --terrain FILE")


def _run(condition: Condition, seeds: Iterable[int]) -> list[list[Trial]]:
    with tempfile.TemporaryDirectory() as folder:
        return [list(trials(*condition(seed, Path(folder)))) for seed in seeds]
