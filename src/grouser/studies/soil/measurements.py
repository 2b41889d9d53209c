"""Measured tests of each kind, and what a soil predicts for them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from grouser.dynamics.steady import slip_for_pull, steady_running
from grouser.support.arrays import Array, Floats, Records
from grouser.world.soil import Soil

PULL, SIDE_FORCE, TORQUE, SINKAGE, SHEAR = "drawbar_pull", "side_force", "torque", "sinkage", "shear_stress"
SLIP = "slip"  # of a rover straight up a slope


@dataclass(frozen=True)
class Quantity:
    """`scatter` is the RMS error expected of a good test and a good model. A fit divides residuals by it."""

    label: str
    scatter: float
    max_error: float  # RMS error, in scatters, beyond which a fit has failed
    relative: bool = False


QUANTITIES = {
    PULL: Quantity("pull / load", 0.015, 7),
    SIDE_FORCE: Quantity("side force / load", 0.02, 12),
    TORQUE: Quantity("torque / (load x radius)", 0.04, 12),
    SINKAGE: Quantity("sinkage", 0.12, 6, relative=True),
    SLIP: Quantity("slip", 0.06, 12),
    SHEAR: Quantity("shear stress", 0.05, 6, relative=True),
}
_RELATIVE_FLOOR = 0.05  # of the largest reading: smaller ones are judged as if they were this large


@dataclass(frozen=True, eq=False)
class Series(ABC):
    """The rows of one file. A reading that was not taken is NaN."""

    abscissa_name: ClassVar[str] = "pressure [Pa]"

    path: Path
    setup: Records
    measured: dict[str, Floats]
    abscissa: Floats  # what was varied: slip, or pressure
    regimes: Array  # the name of the group in which each row's error is reported
    scatter_scale: Floats  # each row's expected scatter over the usual one. That of sinkage grows only as the root.

    @abstractmethod
    def predict(self, soil: Soil, soft: bool = True) -> dict[str, Floats]:
        """The model's value for each of `measured`."""

    def __len__(self) -> int:
        return len(self.setup)

    def rows(self, kept: Array) -> Self:
        measured = {name: values[kept] for name, values in self.measured.items() if not np.isnan(values[kept]).all()}
        each_row = {name: getattr(self, name)[kept] for name in ("setup", "abscissa", "regimes", "scatter_scale")}
        return replace(self, measured=measured, **each_row)

    def halves(self) -> tuple[Self, Self]:
        """Split into two series that take alternate values of the abscissa. The first has the lowest."""
        values = np.unique(self.abscissa)
        fresh = np.diff(values, prepend=-math.inf) > 0.025 * np.ptp(values)  # repeats of one setting stay together
        levels = np.cumsum(fresh) if fresh.sum() > 3 else np.arange(1, len(values) + 1)
        odd = levels[np.searchsorted(values, self.abscissa)] % 2 == 1
        return self.rows(odd), self.rows(~odd)

    def errors(self, soil: Soil, soft: bool = True) -> dict[str, Floats]:
        """Predicted minus measured. For a relative quantity, that is divided by the measurement."""
        predicted, errors = self.predict(soil, soft), {}
        for name, measured in self.measured.items():
            scale = np.maximum(measured, _RELATIVE_FLOOR * np.nanmax(measured)) if QUANTITIES[name].relative else 1.0
            errors[name] = (predicted[name] - measured) / scale
        return errors

    def residuals(self, soil: Soil) -> dict[str, Floats]:
        """Every reading's error, in units of its expected scatter. Relative errors count as logarithms."""
        parts = {}
        for name, errors in self.errors(soil).items():
            quantity = QUANTITIES[name]
            errors = np.log1p(np.maximum(errors, -1 + 1e-9)) if quantity.relative else errors
            scale = (
                np.minimum(self.scatter_scale, np.sqrt(self.scatter_scale)) if quantity.relative else self.scatter_scale
            )
            parts[name] = (errors / (quantity.scatter * scale))[~np.isnan(self.measured[name])]
        return parts


@dataclass(frozen=True, eq=False)
class WheelSeries(Series):
    """Single wheels or whole rovers on slopes, with a `steady.TRIAL` for each row. Forces are shares of the load."""

    abscissa_name: ClassVar[str] = "slip"

    gravity: float

    def predict(self, soil: Soil, soft: bool = True) -> dict[str, Floats]:
        pull, side, torque, sinkage = steady_running(self.setup, soil, self.gravity, soft).T
        load, radius = self.setup["load"], self.setup["radius"]
        found = {PULL: pull / load, SIDE_FORCE: side / load, TORQUE: torque / (load * radius), SINKAGE: sinkage}
        if SLIP in self.measured:
            uphill, found[SLIP] = ~np.isnan(self.measured[SLIP]), np.full(len(self), math.nan)
            found[SLIP][uphill] = slip_for_pull(
                self.setup[uphill], self.measured[PULL][uphill], soil, self.gravity, soft
            )
        return found


class PlateSeries(Series):
    """p = (kc / b + kφ) zⁿ, where b is a plate's smaller side, or a round one's radius."""

    def predict(self, soil: Soil, soft: bool = True) -> dict[str, Floats]:
        return {SINKAGE: (self.abscissa / (soil.kc / self.setup["width"] + soil.kphi)) ** (1 / soil.n)}


class ShearSeries(Series):
    """τ = (c + p tan φ)(1 − exp(−j / K)). Without a displacement j, the readings are strengths."""

    def predict(self, soil: Soil, soft: bool = True) -> dict[str, Floats]:
        strength = soil.cohesion + self.abscissa * math.tan(math.radians(soil.friction_angle_deg))
        return {SHEAR: -strength * np.expm1(-self.setup["displacement"] / soil.shear_deformation_modulus)}


def rms(errors: Floats) -> float | None:
    """Root mean square of those that are not NaN."""
    taken = errors[~np.isnan(errors)]
    return math.sqrt(np.mean(taken**2)) if taken.size else None
