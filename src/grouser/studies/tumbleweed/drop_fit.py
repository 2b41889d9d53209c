"""Fits a Tumbleweed's leg damping and friction to the track of its centre of mass in a drop test.

Each bounce multiplies a small error, so a fit to the whole track at once has countless false minima. This one scans the
first bounces for guesses, and then takes in more of the track for as long as the model can follow it. The release is
first taken to be just as the user states, but for its height and its time. If the track says otherwise, the release is
fitted too, held near that. The track's origin is always free.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from grouser.studies.result_table import panel_figure
from grouser.studies.tumbleweed.drop_rig import DropRig
from grouser.studies.tumbleweed.track import Track
from grouser.studies.tumbleweed.track_fitter import (
    ALL_UNKNOWNS,
    MAX_RATIO,
    RELEASE_AS_STATED,
    RETRY_RATIO,
    TrackFitter,
    TrackSolution,
)
from grouser.support.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CHI2_LIMIT = 26.0  # the 99.9 % point of χ² with 8 degrees of freedom: one for each further unknown of the release


@dataclass(frozen=True, eq=False)
class DropFit:
    damping: float
    friction: float
    damping_error: float  # standard errors
    friction_error: float
    misfit: float  # RMS of each coordinate, over the stretch that was fitted
    noise: float  # the track's measurement noise, estimated from its third differences
    fitted_time: float
    notes: list[str]
    track: Track
    model: Floats

    def figure(self, title: str) -> "Figure":
        figure, panels = panel_figure(title, 3)
        for axis, panel in enumerate(panels):
            panel.plot(self.track.times, self.track.positions[:, axis], ".", ms=3, color="0.45", label="measured")
            panel.plot(self.track.times, self.model[:, axis], color="C3", linewidth=1.2, label="model")
            panel.axvspan(self.fitted_time, self.track.times[-1], color="0.9", zorder=0)
            panel.set(xlabel="time [s]", ylabel=f"{'xyz'[axis]} [m]")
        panels[2].legend()
        return figure


def _fit_as_stated(fitter: TrackFitter, strict: TrackFitter) -> tuple[TrackSolution, int] | None:
    """The fit with the release as stated, if freeing the release does no better. It has the errors of the free fit.

    When several legs land together, a tiny tilt changes their order, so a free fit has many local minima nearby.
    """
    fit, count = strict.extend(strict.first_fits(), strict.further)
    if not fitter.is_good_fit(fit, count):
        return None
    fit = strict.restart(fit, count)
    freed = fitter.refine(fit.unknowns, fit.stated, count)
    gain = 3 * count * ((fit.misfit / freed.misfit) ** 2 - 1)
    return (fit._replace(errors=np.maximum(fit.errors, freed.errors)), count) if gain < _CHI2_LIMIT else None


def _fit_with_release(fitter: TrackFitter, notes: list[str]) -> tuple[TrackSolution, int]:
    fit, count = fitter.extend(fitter.first_fits(), fitter.further)
    if not fitter.is_good_fit(fit, count):
        other, other_count = fitter.extend(fitter.fits_at_any_attitude(fitter.start), fitter.start)
        if other.misfit < RETRY_RATIO * fit.misfit and other.misfit / other_count < 0.7 * fit.misfit / count:
            fit, count = other, other_count
            notes.append("The track does not fit the stated attitude at release, so that was searched for")
    return fitter.restart(fit, count), count


def fit_drop(rig: DropRig, track: Track) -> DropFit:
    fitter, notes = TrackFitter(rig, track, ALL_UNKNOWNS), list(track.notes)
    times = fitter.track.times
    fit, count = _fit_as_stated(fitter, TrackFitter(rig, track, RELEASE_AS_STATED)) or _fit_with_release(fitter, notes)
    values = np.exp(fit.unknowns[:2])
    if count < len(times):
        notes.append(f"The model follows the first {times[count - 1]:.1f} s of {times[-1]:.1f}; the rest was not used")
    if fit.misfit > MAX_RATIO * fitter.noise:
        notes.append("The misfit is above the noise, so the errors are too small: check the rover, slope and planet")
    for name, error in zip(("damping", "friction"), fit.errors, strict=False):
        if error > 0.05:
            notes.append(f"This track says little about the {name}; drop from higher, or throw it sideways")
    model = fitter.model(fit.unknowns, len(times), count)
    (damping, friction), (damping_error, friction_error) = values.tolist(), (values * fit.errors[:2]).tolist()
    quality = fit.misfit, fitter.noise, float(times[count - 1])
    return DropFit(damping, friction, damping_error, friction_error, *quality, notes, fitter.track, model)
