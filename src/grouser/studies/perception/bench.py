"""`grouser bench perception`."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from grouser.studies.bench import TERRAINS, Measurement
from grouser.studies.perception.conditions import CONDITIONS, Condition, on_map, standard
from grouser.studies.perception.scoring import Trial, trials

FIRST_SEED = 6001  # the pilot was developed on other seeds
_SEEDS, _FEW_SEEDS = 20, 4  # of the standard ground, and of each other condition
#: Each figure, and the least percentage that it should have on the standard ground.
_TARGETS = {
    "Recall on hazardous craters": 80,
    "Precision on craters": 80,
    "Precision on hazardous craters": 75,
    "Hazardous craters reported as hazardous": None,
    "Recall on unclimbable rocks": 95,
    "Precision on rocks": None,
}


def measure(quick: bool) -> Iterator[Measurement]:
    maps = {f"On {file}": on_map(Path(file)) for file in json.loads(os.environ.get(TERRAINS, "[]"))}
    seeds = range(FIRST_SEED, FIRST_SEED + (2 if quick else _SEEDS))
    few = seeds[: 1 if quick else _FEW_SEEDS]
    results = _run(standard, seeds)
    yield from figures(results, targets=not quick)
    yield from figures(results[: len(few)], "Standard ground, on the seeds of the rest")
    for name, condition in (CONDITIONS | maps).items():
        yield from figures(_run(condition, few), name)
    if not maps:
        yield Measurement("On real elevation maps", None, note="give one or more with --terrain FILE")


def _run(condition: Condition, seeds: Iterable[int]) -> list[list[Trial]]:
    with tempfile.TemporaryDirectory() as folder:
        return [list(trials(*condition(seed, Path(folder)))) for seed in seeds]


def figures(results: list[list[Trial]], condition: str = "", targets: bool = False) -> Iterator[Measurement]:
    """Of the trials of some seeds, taken together."""
    for figure, least in _TARGETS.items():
        outcomes = [success for of_seed in results for name, success in of_seed if name == figure]
        name = f"{condition}: {figure.lower()}" if condition else figure
        share = 100 * sum(outcomes) / len(outcomes) if outcomes else None
        yield Measurement(name, share, "%", least if targets else None, note=f"{sum(outcomes)} of {len(outcomes)}")
