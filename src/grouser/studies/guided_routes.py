"""The experiment of Bao et al.: the same worlds, driven by the pilot alone and with an operator who answers it."""

import math
import multiprocessing
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from grouser.operations.guidance import Guidance
from grouser.operations.view import Telemetry
from grouser.rovers.settling import Settler
from grouser.simulation.scenario import Scenario, load_scenario
from grouser.simulation.simulation import Simulation
from grouser.studies.scripted_operator import operate, present_angles
from grouser.support.errors import InputError, InputWarning
from grouser.support.settings import fold_key

_APPROACH = 5.0  # m from the start to the crater's rim, and from its far rim to the goal
_MOVED = 0.1  # m that the rover must move for its new pose to be settled


class DriveResult(NamedTuple):
    outcome: str
    distance: float
    energy: float
    collisions: int

    @property
    def failed(self) -> bool:
        return self.outcome != "reached" or self.collisions > 0


@dataclass(frozen=True)
class RunPair:
    seed: int
    alone: DriveResult
    guided: DriveResult
    crossings: int  # that the operator allowed
    iterations: list[tuple[int, int]]  # the settling solver's at poses along the way: from level, and from a guess


def crater_in_the_way(seed: int, overrides: Mapping[str, Any]) -> Scenario:
    """The paper's case on generated ground. The seed also draws the crater and the Sun; some craters are too steep."""
    random = np.random.default_rng(seed)
    diameter, depth_ratio, aside = random.uniform((8, 0.06, -0.1), (12, 0.11, 0.1)).tolist()
    crater = {"position": [_APPROACH + diameter / 2, aside * diameter], "diameter": diameter}
    table = {
        "name": "crater-in-the-way",
        "seed": seed,
        "duration": 600,
        "world": {"sun": {"azimuth_deg": random.uniform(0, 360), "elevation_deg": random.uniform(20, 60)}},
        "terrain": {
            "craters": {"max_diameter": 3},
            "place": [{"kind": "crater", "depth": depth_ratio * diameter, **crater}],
        },
        "drive": {"mode": "autonomous", "goal": [diameter + 2 * _APPROACH, 0]},
    }
    return load_scenario(table, overrides)


def run_pairs(
    source: str | None, overrides: Mapping[str, Any], seeds: Sequence[int], workers: int
) -> Iterator[RunPair]:
    """In the order of the seeds. With no `source`, the worlds are those of `crater_in_the_way`."""
    if "seed" in map(fold_key, overrides):
        note = "--set seed is not used, because each world has its own seed; give the first as --first-seed"
        warnings.warn(note, InputWarning, stacklevel=2)
        overrides = {key: value for key, value in overrides.items() if fold_key(key) != "seed"}
    scenarios = [
        load_scenario(source, {**overrides, "seed": seed}) if source else crater_in_the_way(seed, overrides)
        for seed in seeds
    ]
    if scenarios[0].drive.mode != "autonomous" or not scenarios[0].drive.has_destination:
        raise InputError(
            f'{source or "--set"}: the experiment needs drive.mode = "autonomous" and a drive.goal; set them'
        )
    if workers == 1:
        yield from map(run_pair, scenarios)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _use_one_thread) as pool:
        yield from pool.map(run_pair, scenarios)


def _use_one_thread() -> None:
    os.environ["GROUSER_THREADS"] = "1"


def run_pair(scenario: Scenario) -> RunPair:
    simulation = Simulation(scenario)
    alone = simulation.run(save=False)
    with Guidance(scenario, mode="autonomous", operator="script", save=False) as guidance:
        track = list(operate(guidance, scenario.duration))
    crossings = sum(event["kind"] == "decision" and event["data"]["choice"] == "cross" for event in guidance.events)
    return RunPair(
        scenario.seed, _result(alone), _result(guidance.summary), crossings, list(_iterations(simulation, track))
    )


def _result(summary: dict[str, Any]) -> DriveResult:
    return DriveResult(*(summary[key] for key in DriveResult._fields))


def _iterations(simulation: Simulation, track: Sequence[Telemetry]) -> Iterator[tuple[int, int]]:
    """Each pose is settled on the terrain model twice. The guess is what the console showed a second before."""
    settler = Settler(simulation.rover.description, simulation.rover.gravity)
    heights = simulation.scene.ground.undisturbed_height
    for before, now in pairwise(track):
        if math.dist(before.position, now.position) > _MOVED:
            place, shown = (*now.position[:2], now.heading), present_angles(before)
            cold = settler.settle(heights, place)
            yield cold.iterations, settler.settle(heights, place, {name: shown[name] for name in cold.guess}).iterations


def summarise(pairs: Sequence[RunPair]) -> dict[str, Any]:
    """Distance and energy are compared over the seeds on which neither failed, as paired differences."""
    both = [pair for pair in pairs if not (pair.alone.failed or pair.guided.failed)]
    summary: dict[str, Any] = {
        "seeds": len(pairs),
        "failures": {
            "alone": sum(pair.alone.failed for pair in pairs),
            "guided": sum(pair.guided.failed for pair in pairs),
        },
        "compared": len(both),
    }
    for figure in ("distance", "energy"):
        values = [(getattr(pair.alone, figure), getattr(pair.guided, figure)) for pair in both]
        summary[figure] = _compared(values)
    return summary | {"iterations": _compared([counts for pair in pairs for counts in pair.iterations], paired=False)}


def _compared(values: Sequence[tuple[float, float]], paired: bool = True) -> dict[str, float | None] | None:
    """The means, the share that guidance saves, and the half-width of its 95 % interval by Student's t."""
    from scipy.stats import t

    if not values:
        return None
    alone, guided = np.transpose(values).astype(float)
    margin = None
    if paired and len(values) > 1:
        margin = float(
            t.ppf(0.975, len(values) - 1) * np.std(alone - guided, ddof=1) / math.sqrt(len(values)) / alone.mean()
        )
    means = {"alone": float(alone.mean()), "guided": float(guided.mean())}
    return means | {"saved": 1 - means["guided"] / means["alone"], "margin": margin, "count": len(values)}
