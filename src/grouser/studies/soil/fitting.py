"""Fits a soil's figures to measured series, and estimates how well the data constrain each one.

Each figure moves from its starting value by a factor, against a weak log-normal prior. So one that the data do not
constrain stays where it was, and the ratio of its posterior spread to its prior spread tells which those are.

Errors are measured in units of a good test's scatter (`measurements.py`). The intervals are Laplace's approximation to
the posterior, so they allow for scatter in the data but not for a bias in the rig or the model. Under a single load, n
and kphi trade against each other, and only the pressure that they give together (`PIVOT`) is well determined.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from grouser.studies.soil.measurements import PlateSeries, Series, ShearSeries, WheelSeries, rms
from grouser.support.arrays import Floats
from grouser.support.errors import GrouserError, InputError, unknown_name
from grouser.world.soil import FIGURE_NAMES, SoftConstants, Soil


@dataclass(frozen=True)
class Prior:
    """ln(figure + offset) has this standard deviation about its start, and the figure stays within the bounds."""

    spread: float
    least: float
    most: float
    offset: float = 0.0

    def value_at(self, start: float, deviation: float) -> float:
        value = (start + self.offset) * math.exp(self.spread * deviation) - self.offset
        return min(max(value, self.least), self.most)

    def deviation_bounds(self, start: float) -> tuple[float, float]:
        """The bounds as deviations, with the start strictly inside them."""
        low, high = (math.log((bound + self.offset) / (start + self.offset)) for bound in (self.least, self.most))
        return min(low / self.spread, -1e-3), max(high / self.spread, 1e-3)


# kphi and kc stand for the pressure at _PIVOT_DEPTH, and for the ratio of the narrowest plate's pressure to the
# widest's. Unlike the figures themselves, those are nearly independent of n.
PRIORS = {
    "n": Prior(0.25, 0.2, 2.5),
    "kc": Prior(0.5, 0.1, 10.0),
    "kphi": Prior(1.5, 10.0, 1e8),
    "cohesion": Prior(1.0, 0.0, 2e5, 200.0),
    "friction_angle_deg": Prior(0.15, 0.0, 55.0, 5.0),
    "shear_deformation_modulus": Prior(1.0, 1e-5, 0.25),
    "bearing": Prior(0.5, 0.1, 20.0),
    "rebound": Prior(0.5, 0.0, 0.6, 0.05),
    "shear_length": Prior(0.4, 0.001, 2.0),
    "shear_strength": Prior(0.15, 0.1, 2.0),
    "overburden": Prior(0.7, 0.0, 5.0, 0.02),
    "rim_friction": Prior(0.25, 0.1, 1.0),
    "grouser_reach": Prior(0.5, 0.0, 1.0, 0.5),
    "digging": Prior(1.0, 0.0, 20.0, 0.05),
    "grouser_digging": Prior(1.2, 0.0, 20.0, 0.05),
    "backflow": Prior(0.7, 0.001, 10.0),
    "refill": Prior(0.2, 0.0, 1.0, 0.3),
    "ploughing": Prior(1.0, 0.0, 20.0, 0.05),
    "renewal": Prior(0.7, 0.1, 50.0),
    "side_wedge": Prior(1.0, 0.0, 20.0, 0.1),
    "side_heap": Prior(1.0, 0.0, 20.0, 0.1),
    "front_heap": Prior(1.0, 0.0, 20.0, 0.1),
}
_MODULI = {"kc", "kphi"}
CONSTANT_NAMES = tuple(SoftConstants.model_fields)
PIVOT, _PIVOT_DEPTH = "pressure_at_15_mm", 0.015
_FIXED, _LOOSE = 0.4, 0.75  # posterior over prior spread: under the first a figure is fixed, over the second it is not
_MAX_INDEPENDENT = 20  # rows of one regime: the model's own error does not average out over more
_ROUNDS, _ROUND_STEPS = 12, 30


@dataclass(frozen=True)
class FigureEstimate:
    """`low` to `high` is a 90 % interval. `status` is "fixed", "weakly fixed", "not fixed" or "at its limit"."""

    figure: str
    start: float
    fitted: float
    low: float | None
    high: float | None
    status: str


def figures_of(soil: Soil) -> dict[str, float]:
    return {name: getattr(soil, name) for name in FIGURE_NAMES} | soil.soft.model_dump()


class SoilParameters:
    """Turns deviations from a starting soil, in units of each named figure's prior spread, into a soil."""

    def __init__(self, start: Soil, names: Sequence[str], widths: tuple[float, float] = (0.1, 0.1)) -> None:
        self.start, self.names, self.widths = start, list(names), widths
        self._starts = figures_of(start)
        if {"n", *_MODULI} & set(names):
            narrow, wide = map(start.modulus, widths)
            self._starts |= {"kc": narrow / wide, "kphi": wide * _PIVOT_DEPTH**start.n}

    def figures(self, soil: Soil) -> dict[str, float]:
        """A soil's figures, and the pressure that they give under the widest plate at the pivot's depth."""
        return {PIVOT: (soil.kc / self.widths[1] + soil.kphi) * _PIVOT_DEPTH**soil.n} | figures_of(soil)

    def bounds(self) -> Floats:
        return np.transpose([PRIORS[name].deviation_bounds(self._starts[name]) for name in self.names])

    def soil(self, deviations: Floats) -> Soil:
        pairs = zip(self.names, deviations.tolist(), strict=True)
        values = {name: PRIORS[name].value_at(self._starts[name], deviation) for name, deviation in pairs}
        soft = self.start.soft.model_copy(update={name: values.pop(name) for name in CONSTANT_NAMES if name in values})
        if _MODULI & set(values):
            values |= self._moduli(self._starts | values)
        return self.start.model_copy(update=values | {"soft": soft})

    def _moduli(self, values: dict[str, float]) -> dict[str, float]:
        (narrow, wide), modulus = self.widths, values["kphi"] / _PIVOT_DEPTH ** values["n"]
        if "kc" not in self.names:
            factor = modulus / self.start.modulus(wide)
            return {"kc": factor * self.start.kc, "kphi": factor * self.start.kphi}
        kc = min(modulus * (values["kc"] - 1) / (1 / narrow - 1 / wide), modulus * wide)
        return {"kc": kc, "kphi": max(modulus - kc / wide, 0.0)}


def width_range(series: Sequence[Series]) -> tuple[float, float]:
    widths = np.concatenate([one.setup["width"] for one in series if not isinstance(one, ShearSeries)] or [[0.1]])
    return float(widths.min()), float(widths.max())


def free_figures(series: Sequence[Series], asked: Sequence[str] = ()) -> list[str]:
    """The figures to fit: those `asked` for, or all that these kinds of test bear on and can tell apart."""
    narrow, wide = width_range(series)
    for name in asked:
        if name not in PRIORS:
            raise InputError(f"--fit: {unknown_name('figure', name, PRIORS)}")
        if name == "kc" and (wide < 1.2 * narrow or "kphi" not in asked):
            raise InputError("--fit: kc can be fitted only together with kphi, and from tests at two widths or more")
    wheels, plates = (any(isinstance(one, kind) for one in series) for kind in (WheelSeries, PlateSeries))
    shears = [one for one in series if isinstance(one, ShearSeries)]
    shear_curves = any(np.isfinite(one.setup["displacement"]).any() for one in shears)
    bears = dict.fromkeys(CONSTANT_NAMES, wheels) | {
        "n": wheels or plates,
        "kphi": wheels or plates,
        "kc": wide >= 1.2 * narrow,
        "cohesion": wheels or bool(shears),
        "friction_angle_deg": wheels or bool(shears),
        "shear_deformation_modulus": wheels or shear_curves,
        "bearing": wheels and plates,  # a wheel alone cannot tell it from kphi
        "shear_strength": wheels and bool(shears),  # nor this from the friction angle
        "renewal": any(isinstance(one, WheelSeries) and one.setup["time"].any() for one in series),
    }
    return [name for name in PRIORS if (name in asked if asked else bears[name])]


def minimise(residuals: Callable[[Floats], Floats], parameters: SoilParameters, prior_weight: float = 1.0) -> Any:
    """The maximum a posteriori deviations, by least squares with a soft-L1 loss whose scale is 3 scatters."""

    def with_prior(deviations: Floats) -> Floats:
        errors = residuals(deviations)
        return np.concatenate([errors * np.sqrt(2 / (1 + np.sqrt(1 + (errors / 3) ** 2))), prior_weight * deviations])

    def jacobian(deviations: Floats) -> Floats:
        return _jacobian(with_prior, deviations, bounds[1])

    # The model is not smooth, which can stall a search. So restart it, until a round gains under 1 %.
    bounds, deviations, cost = parameters.bounds(), np.zeros(len(parameters.names)), math.inf
    for _ in range(_ROUNDS):
        result = least_squares(with_prior, deviations, jacobian, bounds, ftol=1e-5, max_nfev=_ROUND_STEPS)
        if result.success or result.cost > 0.99 * cost:
            return result
        deviations, cost = result.x, result.cost
    raise GrouserError(f"the fit has not converged in {_ROUNDS * _ROUND_STEPS} steps; free fewer figures with --fit")


def _jacobian(function: Callable[[Floats], Floats], point: Floats, ceiling: Floats) -> Floats:
    """Finite differences, with a step well above the solver's noise. Near an upper bound the step is negative."""
    here, steps = function(point), np.where(point + 4e-3 < ceiling, 2e-3, -2e-3)
    return np.transpose([(function(point + shift) - here) / shift.sum() for shift in np.diag(steps)])


def _best_fit(series: Sequence[Series], parameters: SoilParameters) -> Any:
    """Fit twice. A quantity that the first fit cannot follow, such as a torque with the rig's own friction in it,
    counts for less in the second.
    """
    groups = [one.rows(one.regimes == regime) for one in series for regime in np.unique(one.regimes)]

    def parts(deviations: Floats) -> list[Floats]:
        soil = parameters.soil(deviations)
        return [part for group in groups for part in group.residuals(soil).values()]

    sizes = [len(part) for part in parts(np.zeros(len(parameters.names)))]
    crowding = np.repeat(np.sqrt(np.maximum(np.divide(sizes, _MAX_INDEPENDENT), 1)), sizes)
    first = minimise(lambda deviations: np.concatenate(parts(deviations)) / crowding, parameters)
    misfit = np.repeat([max(rms(part) or 0.0, 1.0) for part in parts(first.x)], sizes)
    return minimise(lambda deviations: np.concatenate(parts(deviations)) / (crowding * misfit), parameters)


def fit_soil(series: Sequence[Series], start: Soil, names: Sequence[str]) -> tuple[Soil, list[FigureEstimate]]:
    """The soil that best explains all the series, and an estimate for each of its figures."""
    parameters = SoilParameters(start, names, width_range(series))
    result = _best_fit(series, parameters)
    soil, covariance = parameters.soil(result.x), _covariance(result.jac[: -len(names)], result.fun[: -len(names)])
    draws = np.random.default_rng(0).multivariate_normal(result.x, covariance, 1000, method="cholesky")
    samples = [parameters.figures(parameters.soil(draw)) for draw in draws]
    spreads = dict(zip(names, np.sqrt(covariance.diagonal()), strict=True))
    starts, estimates = parameters.figures(start), []
    if "kphi" in spreads:
        spreads[PIVOT], spreads["kphi"] = spreads["kphi"], max(spreads["kphi"], spreads.get("n", 0.0))
    for name, fitted in parameters.figures(soil).items():
        if name in spreads:
            low, high = np.percentile([sample[name] for sample in samples], (5, 95)).tolist()
            status = "fixed" if spreads[name] < _FIXED else "weakly fixed" if spreads[name] < _LOOSE else "not fixed"
            if name in names and fitted > 0.995 * PRIORS[name].most and name not in _MODULI:
                status = "at its limit"
            estimates.append(FigureEstimate(name, starts[name], fitted, low, high, status))
        elif name in FIGURE_NAMES:
            estimates.append(FigureEstimate(name, starts[name], fitted, None, None, "not fixed"))
    return soil, estimates


def _covariance(jacobian: Floats, residuals: Floats) -> Floats:
    """Laplace's approximation. Where the fit leaves more than the expected scatter, the data count for less."""
    information, prior = jacobian.T @ jacobian, np.eye(jacobian.shape[1])
    used = np.trace(np.linalg.solve(information + prior, information))  # the effective number of parameters
    variance = max(float(residuals @ residuals) / max(len(residuals) - float(used), 1.0), 1.0)
    return np.linalg.inv(information / variance + prior).astype(float)
