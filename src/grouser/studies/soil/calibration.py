"""`grouser calibrate soil`: a soil's errors on measured series, before and after a fit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from grouser.studies.soil.fitting import CONSTANT_NAMES, FigureEstimate, figures_of, fit_soil, free_figures, width_range
from grouser.studies.soil.measurements import PULL, QUANTITIES, Series, rms
from grouser.support.errors import GrouserError, InputError
from grouser.world.planets import PLANETS
from grouser.world.soil import FIGURE_NAMES, Soil

_EARTH = PLANETS["earth"].gravity
MIN_SETTINGS = 2
_NOT_FITTED = {"density", "repose_angle_deg", "gravity"}


@dataclass(frozen=True)
class Score:
    """The RMS error of one quantity over one regime of one file. `after` is None where nothing was fitted."""

    file: str
    regime: str
    quantity: str
    rows: int
    before: float
    after: float | None
    held_out: bool


@dataclass(frozen=True)
class SoilCalibration:
    series: Sequence[Series]
    start: Soil
    fitted: Soil | None
    estimates: list[FigureEstimate]
    scores: list[Score]
    soft: bool = True  # else the textbook's contact was compared

    @property
    def not_fixed(self) -> list[str]:
        return [estimate.figure for estimate in self.estimates if estimate.status == "not fixed"]

    def summary(self) -> dict[str, Any]:
        return {
            "soil": (self.fitted or self.start).model_dump(),
            "errors": [asdict(score) for score in self.scores],
            "figures": [asdict(estimate) for estimate in self.estimates],
            "not_fixed": self.not_fixed,
        }


def compare(series: Sequence[Series], soil: Soil, soft: bool = True) -> SoilCalibration:
    soil.modulus(width_range(series)[0])
    scores = [score for one in series for score in _scores(one, soil, soft=soft)]
    return SoilCalibration(series, soil, None, [], scores, soft)


def calibrate(
    series: Sequence[Series], start: Soil, asked: Sequence[str] = (), hold_out: bool = False, gravity: float = _EARTH
) -> SoilCalibration:
    """Fit `start` to the series. With `hold_out`, every other slip or pressure is kept back to test the fit.

    The fitted soil says that it was measured at `gravity`, that of the tests.
    """
    start = start.at_gravity(gravity).model_copy(update={"gravity": gravity})
    settings = sum(len(set(zip(one.abscissa.tolist(), one.setup.tolist(), strict=True))) for one in series)
    if settings < (fewest := MIN_SETTINGS + 2 * hold_out):
        found = "a single row" if sum(map(len, series)) == 1 else f"too few distinct rows ({settings})"
        raise InputError(
            f"{series[0].path}: has {found}, and a fit needs {fewest} or more at different slips, loads or pressures; "
            "add rows, or use --no-fit to compare"
        )
    start.modulus(width_range(series)[0])
    used, kept_back = zip(*(one.halves() for one in series), strict=True) if hold_out else (series, ())
    soil, estimates = fit_soil(used, start, free_figures(used, asked))
    for one in used:
        _check_fit(one, soil, bool(asked))
    soil = _rounded(soil, series[0])
    scores = [score for one in used for score in _scores(one, start, soil)]
    scores += [score for one in kept_back for score in _scores(one, start, soil, held_out=True)]
    return SoilCalibration(series, start, soil, estimates, scores)


def _scores(
    one: Series, start: Soil, fitted: Soil | None = None, soft: bool = True, held_out: bool = False
) -> list[Score]:
    before, after = one.errors(start, soft), one.errors(fitted) if fitted else None
    scores = []
    for regime in sorted(set(one.regimes.tolist())):
        for name, measured in one.measured.items():
            rows = (one.regimes == regime) & ~np.isnan(measured)
            if (error := rms(before[name][rows])) is not None:
                left = rms(after[name][rows]) if after else None
                scores.append(Score(one.path.name, regime, name, int(rows.sum()), error, left, held_out))
    return scores


def _check_fit(one: Series, soil: Soil, restricted: bool) -> None:
    for name, residuals in one.residuals(soil).items():
        if not np.mean(residuals**2) < QUANTITIES[name].max_error ** 2:
            quantity, errors = QUANTITIES[name], one.errors(soil)[name]
            taken = ~np.isnan(one.measured[name])
            falling = name == PULL and np.cov(one.abscissa[taken], one.measured[name][taken], ddof=0)[0, 1] < 0
            worst = one.abscissa[np.nanargmax(abs(errors / one.scatter_scale))]
            hint = "Pull falls as slip rises: check its sign" if falling else "Check the units, the set-up and that row"
            raise GrouserError(
                f"{one.path}: the fit failed, and no soil file is written: the best soil still misses "
                f"{quantity.label} by {rms(errors):.2g} RMS, most of all at {one.abscissa_name} {worst:g}. {hint}"
                + (", or free more figures with --fit" if restricted else "")
            )


def _rounded(soil: Soil, one: Series) -> Soil:
    """Round to the digits that are written. A tiny kc or cohesion would look like a unit error, so it becomes zero."""
    figures = {name: float(f"{value:.5g}") for name, value in figures_of(soil).items()}
    figures |= {name: 0.0 for name, least in (("kc", 30), ("cohesion", 10)) if abs(figures[name]) < least}
    table = {name: figures[name] for name in FIGURE_NAMES} | soil.model_dump(include=_NOT_FITTED)
    try:
        return Soil.model_validate(table | {"soft": {name: figures[name] for name in CONSTANT_NAMES}})
    except ValidationError:
        raise GrouserError(
            f"{one.path}: the fit failed, and no soil file is written: it leads to no real soil (n {soil.n:.3g}, kphi "
            f"{soil.kphi:.3g}, friction angle {soil.friction_angle_deg:.3g} deg). Check the units of load and sinkage"
        ) from None
