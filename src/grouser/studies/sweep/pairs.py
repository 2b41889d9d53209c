"""Compares each value of a grid's key with the first, on runs that share their seed, their draws and all other keys."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import bdtr

from grouser.studies.sweep.table import SweepTable, statistics
from grouser.support.arrays import Array

COMPARED = ("distance", "sim_time", "energy", "path_ratio")


def sign_test(wins: int, losses: int) -> float:
    """The chance of so uneven a split if neither side is better: McNemar's exact test, two-sided."""
    return min(2 * float(bdtr(min(wins, losses), wins + losses, 0.5)), 1.0) if wins != losses else 1.0


def comparisons(table: SweepTable, most_points: int) -> Iterator[dict[str, Any]]:
    """Each combination of the other keys has its own, since pooled pairs would share their seeds."""
    study = table.plan.study
    grid = study.grid_without_seed
    sizes = [len(axis) for axis in grid.values()]
    if not grid or np.prod(sizes) > most_points:
        return
    trials = table.numbers["run"].astype(np.int64) // study.points
    is_fresh = np.ones(len(trials), bool)
    for seed in study.grid.keys() - grid.keys():
        is_fresh = (trials == 0) | bool(study.random)  # without draws, a further sample repeats the first
        trials = trials * len(study.grid[seed]) + table.places(seed)
    points = np.ravel_multi_index([table.places(key) for key in grid], sizes)

    def rows_at(places: tuple[int, ...]) -> Array:
        return np.flatnonzero(is_fresh & (points == np.ravel_multi_index(places, sizes)))

    for index, key in enumerate(grid):
        for places in (places for places in np.ndindex(*sizes) if places[index]):
            ours, theirs = rows_at(places), rows_at((*places[:index], 0, *places[index + 1 :]))
            _, one, other = np.intersect1d(trials[ours], trials[theirs], return_indices=True)
            if len(one) > 1:
                values = {name: axis[place] for (name, axis), place in zip(grid.items(), places, strict=True)}
                names = {"key": key, "value": values.pop(key), "against": grid[key][0], "with": values}
                yield names | _differences(table, ours[one], theirs[other])


def _differences(table: SweepTable, ours: Array, theirs: Array) -> dict[str, Any]:
    """Figures are compared only where both runs succeed, since one that fails early is short and cheap."""
    we, they = table.successes[ours], table.successes[theirs]
    wins, losses, both = int((we & ~they).sum()), int((they & ~we).sum()), we & they
    columns = {key: table.numbers[key] for key in COMPARED if key in table.numbers}
    return {
        "pairs": len(ours),
        "wins": wins,
        "losses": losses,
        "ties": len(ours) - wins - losses,
        "p_value": sign_test(wins, losses),
        "both_succeed": int(both.sum()),
        "differences": {key: statistics(one[ours[both]] - one[theirs[both]]) for key, one in columns.items()},
    }
