"""The steps of a fit to a drop's track: the first guesses, least squares, a longer stretch, and restarts.

`drop_fit.py` says why each is needed, and puts them together.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares, minimize_scalar

from grouser.rovers.tumbleweed.settings import Launch
from grouser.studies.tumbleweed.drop_rig import DropRig
from grouser.studies.tumbleweed.track import Track
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError

_DAMPING_RATIOS = (0.005, 2.0)  # the ends of the first scan
_FRICTIONS = np.geomspace(0.05, 1.5, 22)
_OTHER_ATTITUDES = 150  # tried when the stated one does not fit
_KEPT_FITS = 4
_RIVAL = 1.5  # the misfit, over the best, up to which another fit is kept
_GROWTH = 1.2  # of the stretch that is fitted
_ATTITUDE_SIGMA = math.radians(1.5)
#: If the misfit grows by the first factor, retry from nearby. Beyond the second, the model has lost the track.
RETRY_RATIO, MAX_RATIO = 1.05, 1.15
_RETRIES = 60
_RESTARTS, _RESTART_STEP = 3, 0.2  # to each side of the best fit, in the logarithm of the friction
#: Places in the vector of unknowns, which starts with the logarithms of the damping and the friction.
_HEIGHT, _VELOCITY, _ANGLES, _SPIN = 2, slice(3, 6), slice(6, 9), slice(9, 12)
ALL_UNKNOWNS, RELEASE_AS_STATED = np.arange(12), np.array([0, 1, _HEIGHT, _VELOCITY.stop - 1])


class TrackSolution(NamedTuple):
    misfit: float
    unknowns: Floats
    stated: Floats | None  # the prior mean of the unknowns
    errors: Floats


class TrackFitter:
    """Fits the unknowns whose indices are `free`, and holds the others fixed."""

    def __init__(self, rig: DropRig, track: Track, free: Array) -> None:
        self.rig, self.free, design = rig, free, rig.design
        roughness = np.abs(np.diff(track.positions, 3, axis=0))
        self.noise = max(float(np.median(roughness)) / 0.6745 / math.sqrt(20), 1e-4 * design.radius)
        self.track, first_bounce, self.stated = self._read_release(track)
        rows = len(self.track.times)
        #: The rows to the top of the first bounce, and half as many again.
        self.start = min(int(np.searchsorted(self.track.times, 2 * first_bounce)) + 1, rows)
        self.further = min(round(1.5 * self.start), rows)
        pace = math.sqrt(rig.ground.planet.gravity / design.radius)
        self.sigmas = np.repeat(
            [3.0, design.radius, pace * design.radius, _ATTITUDE_SIGMA, 0.02 * pace], [2, 1, 3, 3, 3]
        )

    def _read_release(self, track: Track) -> tuple[Track, float, Floats]:
        """The track from the release on, the time at the bottom of its first bounce, and a guess at the unknowns."""
        rig, slope = self.rig, math.radians(self.rig.scenario.terrain.slope_deg)
        over = track.positions @ (-math.sin(slope), 0.0, math.cos(slope))
        falling = int(np.argmax(over < over[0] - 10 * self.noise))
        released = (
            max(falling - 1 - int(np.argmax(over[:falling][::-1] > over[0] - 2 * self.noise)), 0) if falling else 0
        )
        times = track.times[released:] - track.times[released]
        positions, over = track.positions[released:], over[released:]
        rising = (over > np.minimum.accumulate(over) + 8 * self.noise) & (np.arange(len(over)) > falling - released)
        bottom = int(over[: np.argmax(rising) or None].argmin())
        if not falling or bottom < 5 or bottom > len(over) - 5:
            raise InputError(
                f"{track.path}: shows no fall and bounce; start it in the air, with z up, 5 rows before the ramp"
            )
        flight = slice(max(int(0.7 * bottom), 4))
        velocity = np.polyfit(times[flight], positions[flight], 2)[1]
        velocity[:2] = velocity[:2] if self.free is ALL_UNKNOWNS else rig.launch.velocity[:2]
        fall, rate = over[0] - over[bottom], math.sqrt(2 * rig.design.stiffness / rig.design.mass)
        height = max(fall - math.sqrt(2 * rig.ground.planet.gravity * fall) / rate, 0.2 * fall) / math.cos(slope)
        angles = np.radians([rig.launch.roll_deg, rig.launch.pitch_deg, rig.scenario.rover.heading_deg])
        stated = np.array([0, 0, height, *velocity, *angles, *rig.launch.angular_velocity])
        return Track(track.path, times, positions), float(times[bottom]), stated

    def model(self, unknowns: Floats, count: int, fitted: int | None = None) -> Floats:
        """The first `count` simulated positions, shifted to match the measured mean over the first `fitted`."""
        roll, pitch, heading = unknowns[_ANGLES]
        launch = Launch.model_construct(
            height=unknowns[_HEIGHT],
            velocity=tuple(unknowns[_VELOCITY]),
            angular_velocity=tuple(unknowns[_SPIN]),
            roll_deg=math.degrees(roll),
            pitch_deg=math.degrees(pitch),
        )
        damping, friction = np.exp(np.minimum(unknowns[:2], (math.log(20 * self.critical_damping), 3.0)))
        model = self.rig.track(self.track.times[:count], launch, heading, damping=damping, friction=friction)
        return model + (self.track.positions[:count] - model)[:fitted].mean(axis=0)

    @property
    def critical_damping(self) -> float:
        return 2 * math.sqrt(self.rig.design.stiffness * self.rig.design.mass)

    def misfit(self, unknowns: Floats, count: int) -> Floats:
        return (self.model(unknowns, count) - self.track.positions[:count]).ravel()

    def refine(self, unknowns: Floats, stated: Floats | None, count: int) -> TrackSolution:
        """Least squares on the first `count` rows. With nothing `stated`, the attitude is free."""
        weights = 1 / self.sigmas
        weights[_ANGLES] = 1.0 if stated is None else weights[_ANGLES]
        held = unknowns if stated is None else stated
        sigmas = np.diag(self.sigmas)[self.free]  # a row for each free unknown

        def residuals(change: Floats) -> Floats:
            trial = unknowns + change @ sigmas
            return np.concatenate([self.misfit(trial, count) / self.noise, (trial - held) * weights])

        def jacobian(change: Floats) -> Floats:
            here = residuals(change)
            return np.column_stack([(residuals(change + step) - here) / step.sum() for step in np.diag(steps)])

        steps, scales = np.repeat([[1e-3, 1e-4, 5e-3], [0.1, 0.05, 1]], [2, 4, 6], axis=1)[:, self.free]
        result = least_squares(residuals, np.zeros(len(sigmas)), jacobian, x_scale=scales, max_nfev=15, ftol=1e-3)
        misfit = self.noise * math.sqrt(np.mean(result.fun[:-12] ** 2))
        errors = np.sqrt(np.diag(np.linalg.inv(result.jac.T @ result.jac))) @ sigmas * max(misfit / self.noise, 1)
        return TrackSolution(misfit, unknowns + result.x @ sigmas, stated, errors)

    def guess(self, damping_ratio: float, friction: float, angles: Floats | None = None) -> Floats:
        unknowns = self.stated.copy()
        unknowns[:2] = np.log([damping_ratio * self.critical_damping, friction])
        unknowns[_ANGLES] = unknowns[_ANGLES] if angles is None else angles
        return unknowns

    def is_good_fit(self, fit: TrackSolution, count: int) -> bool:
        """Whether a fit to `count` rows is within the noise, and goes well past the first bounce."""
        return fit.misfit <= MAX_RATIO * self.noise and count >= min(2 * self.start, len(self.track.times))

    def first_fits(self) -> list[TrackSolution]:
        """Fit the release to the first bounce, and then scan damping and friction a little further."""
        count, further, guess = self.start, self.further, self.guess(0.15, 0.5)
        self.stated[_HEIGHT : _VELOCITY.stop] = self.refine(guess, guess, count).unknowns[_HEIGHT : _VELOCITY.stop]
        scanned = []
        for friction in _FRICTIONS:
            ratio = minimize_scalar(
                lambda ratio, friction: self.cost(self.guess(math.exp(ratio), friction), count),
                bounds=np.log(_DAMPING_RATIOS),
                args=(friction,),
                options={"xatol": 0.03},
            ).x
            scanned.append(self.guess(math.exp(ratio), friction))
        scanned.sort(key=lambda guess: self.cost(guess, further))
        return _best(self.refine(guess, guess, further) for guess in scanned[: 2 * _KEPT_FITS])

    def cost(self, unknowns: Floats, count: int) -> float:
        return float(np.square(self.misfit(unknowns, count)).sum())

    def fits_at_any_attitude(self, count: int) -> list[TrackSolution]:
        draws = np.random.default_rng(0).uniform(-1, 1, (_OTHER_ATTITUDES, 3))
        angles = np.column_stack([math.pi * draws[:, 0], np.arcsin(draws[:, 1]), math.pi * draws[:, 2]])
        guesses = [self.guess(0.15, (0.2, 0.5, 0.9)[index % 3], one) for index, one in enumerate(angles)]
        guesses.sort(key=lambda guess: self.cost(guess, count))
        return _best(self.refine(guess, None, count) for guess in guesses[: 4 * _KEPT_FITS])

    def extend(self, fits: list[TrackSolution], count: int) -> tuple[TrackSolution, int]:
        """Lengthen the fitted stretch until the track ends or the model loses it. Returns the fit and its row count."""
        while count < len(self.track.times):
            longer = min(math.ceil(_GROWTH * count), len(self.track.times))
            tried = _best(self.refine(fit.unknowns, fit.stated, longer) for fit in fits)
            expected = max(self.noise, fits[0].misfit)
            if tried[0].misfit > RETRY_RATIO * expected:
                nearby = fits[0].unknowns + 2 * fits[0].errors * np.random.default_rng(count).normal(
                    size=(_RETRIES, 12)
                )
                nearest = sorted(nearby, key=lambda unknowns: self.cost(unknowns, longer))[:3]
                tried = _best([*tried, *(self.refine(unknowns, fits[0].stated, longer) for unknowns in nearest)])
            if tried[0].misfit > MAX_RATIO * expected:
                break
            fits, count = tried, longer
        return fits[0], count

    def restart(self, fit: TrackSolution, count: int) -> TrackSolution:
        """Refit from other frictions. Another minimum that is as good, within 3 σ of χ², widens the errors."""
        fits = [fit]
        for direction in (1, -1):
            rival = fit
            for _ in range(_RESTARTS):
                unknowns = rival.unknowns.copy()
                unknowns[1] += direction * _RESTART_STEP
                ends = unknowns[0] - 0.4, unknowns[0] + 0.4
                unknowns[0] = minimize_scalar(
                    self._cost_at, bounds=ends, args=(unknowns, count), options={"xatol": 0.01}
                ).x
                if (rival := self.refine(unknowns, fit.stated, count)).misfit > _RIVAL * fit.misfit:
                    break
                fits.append(rival)
        best = min(fits, key=lambda one: one.misfit)
        alike = [one.unknowns for one in fits if 3 * count * (one.misfit**2 - best.misfit**2) < 9 * best.misfit**2]
        return best._replace(errors=np.maximum(best.errors, np.abs(alike - best.unknowns).max(axis=0)))

    def _cost_at(self, log_damping: float, unknowns: Floats, count: int) -> float:
        return self.cost(np.array([log_damping, *unknowns[1:]]), count)


def _best(fits: Iterable[TrackSolution]) -> list[TrackSolution]:
    """The best few that differ in their friction or their attitude. A tip that sticks and one that slides with more
    damping can make the same first bounce.
    """
    kept: list[TrackSolution] = []
    for fit in sorted(fits, key=lambda fit: fit.misfit):
        gaps = [np.abs(fit.unknowns - other.unknowns) for other in kept]
        if all(gap[1] > 0.2 or gap[_ANGLES].max() > 8 * _ATTITUDE_SIGMA for gap in gaps):
            kept.append(fit)
    return [fit for fit in kept[:_KEPT_FITS] if fit.misfit < _RIVAL * kept[0].misfit]
