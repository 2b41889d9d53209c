"""Finds the craters in the far field: a search by shade and height says where to look, and a fit measures them."""

import math
from typing import NamedTuple

import numpy as np

from grouser.autonomy.perception.crater_search import candidates
from grouser.autonomy.perception.crater_shape import fit_shapes
from grouser.autonomy.perception.farfield import FarField
from grouser.support.arrays import Floats

#: The mean and standard deviation of depth over diameter, about those of the age classes in NASA SLS-SPEC-159.
_USUAL_RATIO, _RATIO_SPREAD = 0.075, 0.045
# These, and the constants of the search and the fit, were chosen on seeds 2001 to 2033 of `grouser bench perception`.
_LEAST_RATIO = 0.04
_LEAST_DIAMETER = 1.0  # m
_LEAST_EVIDENCE = 5.5  # a depth in its standard deviations, plus `_SEARCH` times the search's score
_SEARCH = 10.0
_CURVING = 2.0  # times a large crater's floor, for a small one inside it to count


class CraterFit(NamedTuple):
    centre: Floats  # x, y and the height of the rim
    diameter: float
    depth: float
    score: float  # the share of the variance that a bowl explains


def find_craters(field: FarField) -> list[CraterFit]:
    """The surest first.

    The best of many noisy fits is too deep, so each depth is the posterior mean: it is drawn toward the usual depth by
    as much as it is uncertain.
    """
    if not (found := candidates(field)):
        return []
    shapes = fit_shapes(field.points, np.array([c.centre for c in found]), np.array([c.diameter for c in found]))
    evidence = shapes.ratios / shapes.errors + _SEARCH * np.array([c.score for c in found])
    sure = (evidence > _LEAST_EVIDENCE) & (shapes.ratios > _LEAST_RATIO) & (shapes.diameters > _LEAST_DIAMETER)
    ratios = _USUAL_RATIO + (shapes.ratios - _USUAL_RATIO) / (1 + (shapes.errors / _RATIO_SPREAD) ** 2)
    kept: list[CraterFit] = []
    for index in sorted(np.flatnonzero(sure), key=lambda index: -evidence[index]):
        diameter = float(shapes.diameters[index])
        crater = CraterFit(shapes.centres[index], diameter, float(ratios[index]) * diameter, found[index].score)
        if not any(_explains(surer, crater) for surer in kept):
            kept.append(crater)
    return kept


def _explains(surer: CraterFit, other: CraterFit) -> bool:
    """A small crater may truly lie inside a large one, if it is far more curved than that one's floor."""
    small, large = sorted((surer, other), key=lambda one: one.diameter)
    if math.dist(small.centre[:2], large.centre[:2]) > 0.4 * large.diameter:
        return False
    curving = (small.depth / small.diameter**2) / (large.depth / large.diameter**2)
    return large.diameter < 1.6 * small.diameter or (small is other and curving < _CURVING)
