"""How well the pilot finds craters and rocks from one stop."""

from collections.abc import Iterator

from grouser.bench.measurement import Measurement
from grouser.bench.perception_trials import Trial, rough_traverse, trials

FIRST_SEED = 6001  # the pilot was developed on other seeds
_SEEDS = 20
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
    seeds = range(FIRST_SEED, FIRST_SEED + (2 if quick else _SEEDS))
    yield from figures([list(trials(rough_traverse(seed, {}))) for seed in seeds], targets=not quick)


def figures(results: list[list[Trial]], condition: str = "", targets: bool = False) -> Iterator[Measurement]:
    """Each figure as a percentage, over the pooled trials of several seeds."""
    for figure, least in _TARGETS.items():
        outcomes = [success for of_seed in results for name, success in of_seed if name == figure]
        name = f"{condition}: {figure.lower()}" if condition else figure
        share = 100 * sum(outcomes) / len(outcomes) if outcomes else None
        yield Measurement(name, share, "%", least if targets else None, note=f"{sum(outcomes)} of {len(outcomes)}")
