"""`grouser calibrate model`: scores the `soft` contact on many series at once, and refits its shared constants."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from grouser.studies.soil.fitting import CONSTANT_NAMES, SoilParameters, fit_soil, free_figures, minimise
from grouser.studies.soil.measurements import PULL, SIDE_FORCE, SINKAGE, SLIP, TORQUE, Series, WheelSeries, rms
from grouser.studies.soil.reading import Setup, read_series
from grouser.studies.soil.report import Grid, error_text
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.settings import Settings, validate
from grouser.support.tomlfile import read_toml
from grouser.world.soil import SoftConstants, Soil, SoilChoice

BUNDLED_STUDY = Path(__file__).with_name("bundled") / "study.toml"
#: Every refit starts from these round guesses, so a series that is left out has no influence on its result.
_FIRST_GUESS = dict.fromkeys(CONSTANT_NAMES, 1.0) | {"bearing": 2, "rebound": 0.2, "shear_length": 0.1, "renewal": 5}
_FIRST_GUESS |= {"rim_friction": 0.7, "grouser_reach": 0.5, "refill": 0.5, "backflow": 0.1}
_FIRST_GUESS |= {"overburden": 0.1, "digging": 0.3, "grouser_digging": 0.3}
#: A fit on Earth alone takes `rebound` to 0.3, and then lunar gravity gives no less pull at a slip of 0.2, against
#: what parabolic flights have shown.
_REFITTED = tuple(name for name in CONSTANT_NAMES if name != "rebound")
_PRIOR_WEIGHT = 0.15  # relative to the weight of one series
_COLUMNS = {  # key: whose errors, the quantity, and its heading
    "textbook_pull": ("textbook", PULL, "pull: bekker"),
    "pull": ("soft", PULL, "soft"),
    "left_out_pull": ("left out", PULL, "left out"),
    "side_force": ("soft", SIDE_FORCE, "side force"),
    "left_out_side_force": ("left out", SIDE_FORCE, "left out"),
    "torque": ("soft", TORQUE, "torque"),
    "sinkage": ("soft", SINKAGE, "sinkage"),
    "left_out_sinkage": ("left out", SINKAGE, "left out"),
    "slip": ("soft", SLIP, "slip"),
    "left_out_slip": ("left out", SLIP, "left out"),
    "half_pull": ("half", PULL, "other half: pull"),
    "half_sinkage": ("half", SINKAGE, "sinkage"),
}


class SeriesSettings(Setup):
    """One series of wheel or slope tests. The keys from `radius` to `stiffness` apply only where the file has no such
    column.
    """

    name: str
    """The series' label in the results."""
    file: str
    """The data file, in the folder given to the command, or else beside the study."""
    soil: SoilChoice
    """The published soil: a name, TOML file or table."""
    credit: str = ""
    """Who made the measurements, shown in the notes."""
    weight: Annotated[float, Field(ge=0, le=100)] = 1.0
    """Weight of the series in `--refit`, whatever its number of rows. 0 scores it without fitting to it."""
    fit_to: tuple[Literal["drawbar_pull", "side_force", "torque", "sinkage"], ...] | None = None
    """Quantities that count in `--refit`. Default: all measured."""


class ValidationStudy(Settings):
    """A study file for `grouser calibrate model`, which scores the `soft` contact model against measurements."""

    version: Literal[1] = 1
    """Version of the file format."""
    series: Annotated[tuple[SeriesSettings, ...], Field(min_length=1, max_length=50)]
    """The measured series."""


@dataclass(frozen=True)
class SeriesEntry:
    settings: SeriesSettings
    series: Series
    notes: Sequence[str] = ()  # on how its file was read

    def soil(self, constants: SoftConstants) -> Soil:
        return self.settings.soil.model_copy(update={"soft": constants})


def read_study(path: Path, folder: Path | None) -> list[SeriesEntry]:
    """The study's series, whose files lie in `folder` or else beside the study."""
    entries = []
    for settings in validate(ValidationStudy, read_toml(path), str(path), path.parent).series:
        series, notes = read_series((folder or path.parent) / settings.file, settings)
        if not isinstance(series, WheelSeries):
            raise InputError(f"{path}: {settings.file} holds no wheel or slope tests; use `calibrate soil` for it")
        settings.soil.modulus(series.setup["width"].min())
        entries.append(SeriesEntry(settings, series, [*notes, *filter(None, [settings.credit])]))
    return entries


def refit_constants(entries: Sequence[SeriesEntry]) -> SoftConstants | None:
    """The one set of constants that suits all the series best, each on its published soil. None if none has weight."""
    used = []
    for entry in entries:
        wanted = set(entry.settings.fit_to or entry.series.measured)
        wanted = wanted | {SLIP} if PULL in wanted else wanted
        measured = {name: values for name, values in entry.series.measured.items() if name in wanted}
        if entry.settings.weight and measured:
            used.append(replace(entry, series=replace(entry.series, measured=measured)))
    if not used:
        return None
    parameters = SoilParameters(used[0].soil(SoftConstants(**_FIRST_GUESS)), _REFITTED)

    def residuals(deviations: Floats) -> Floats:
        constants = parameters.soil(deviations).soft
        return np.concatenate(
            [
                entry.settings.weight / math.sqrt(len(entry.series)) * part
                for entry in used
                for part in entry.series.residuals(entry.soil(constants)).values()
            ]
        )

    return parameters.soil(minimise(residuals, parameters, _PRIOR_WEIGHT).x).soft


def score_series(entries: Sequence[SeriesEntry], refit: bool, by_series: bool = False) -> list[dict[str, Any]]:
    """RMS errors for each series. With `refit`, also two cross-validation errors: with constants fitted without its
    file (or only without itself, `by_series`), and with a soil fitted to half of its slips and tested on the rest.
    """

    @functools.cache
    def fitted_to(kept: tuple[int, ...]) -> SoftConstants | None:
        return refit_constants([entries[index] for index in kept])

    rows = []
    for entry in entries:
        series, soil = entry.series, entry.settings.soil
        errors = {"textbook": series.errors(soil, soft=False), "soft": series.errors(soil)}
        if refit:
            apart = [one is not entry if by_series else one.settings.file != entry.settings.file for one in entries]
            if constants := fitted_to(tuple(i for i, one in enumerate(entries) if apart[i] and one.settings.weight)):
                errors["left out"] = series.errors(entry.soil(constants))
            first, second = series.halves()
            if len(first) and len(second) and not series.setup["time"].any():
                errors["half"] = second.errors(fit_soil([first], soil, free_figures([first]))[0])
        row: dict[str, Any] = {"name": entry.settings.name, "rows": len(series)}
        for key, (whose, quantity, _) in _COLUMNS.items():
            found = errors.get(whose, {}).get(quantity)
            row[key] = None if found is None else rms(found)
        rows.append(row)
    return rows


def score_table(rows: list[dict[str, Any]]) -> Grid:
    shown = {key: column for key, column in _COLUMNS.items() if any(row[key] is not None for row in rows)}
    cells = [
        [row["name"], str(row["rows"]), *(error_text(quantity, row[key]) for key, (_, quantity, _) in shown.items())]
        for row in rows
    ]
    return cells, ["series", "rows", *(heading for _, _, heading in shown.values())]
