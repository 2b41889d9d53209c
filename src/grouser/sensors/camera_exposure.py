"""Exposure as a time and a gain, and the meter that chooses them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grouser.rovers.cameras import CameraSettings
from grouser.support.arrays import Array

PHOTONS_A_LUMEN = 4.09e15  # a second, at 555 nm
METERED = 48  # samples along each side of the picture
BRIGHT_PERCENTILE = 95
MEAN_FILL, BRIGHT_FILL = 0.11, 0.6  # of a pixel, by the mean of the scene and by that percentile
_LINEAR_GAIN = 2.0  # a linear response has no steps to spare in the shadows
DARKEST = 1e6  # the most that the meter asks for
_SHORTEST = 1e-5  # s
_LAG_STEPS = 4  # readings of the meter within a lag


class Exposure(NamedTuple):
    time: float  # s
    gain: float


def electron_rate(camera: CameraSettings, lux: float) -> float:
    """Electrons a second in a pixel that sees white paper under `lux`. The chip gets E / (4 N²) of it."""
    area = (camera.pixel_size_um * 1e-6) ** 2
    return lux / (4 * camera.f_number**2) * area * PHOTONS_A_LUMEN * camera.quantum_efficiency


def is_automatic(camera: CameraSettings) -> bool:
    return not (camera.exposure or camera.exposure_time)


def meter(radiance: Array, width: int) -> float:
    """The `exposure` that brings the mean to a middle grey, unless that would burn out over 5 %. Black is ignored."""
    row_step, column_step = math.ceil(radiance.shape[1] / METERED), math.ceil(width / METERED)
    samples = radiance[len(radiance) // 2, ::row_step, :width:column_step]
    lit = np.sort(samples[samples > 0])
    if not lit.size:
        return DARKEST
    bright = lit[lit.size * BRIGHT_PERCENTILE // 100]
    return float(min(MEAN_FILL / np.minimum(lit, bright).mean(), BRIGHT_FILL / bright, DARKEST))


def lagging(reading: Callable[[float], float], time: float, lag: float) -> float:
    """The geometric mean of the readings over the last `lag` seconds. They are on a lattice, so frames share them."""
    step = lag / _LAG_STEPS
    times = step * np.arange(math.floor((time - lag) / step) + 1, math.ceil(time / step - 1e-6))
    weights = np.maximum((time - times) * (lag - time + times), 1e-12)
    return math.exp(np.average([math.log(reading(max(at, 0.0))) for at in times.tolist()], weights=weights))


class ExposureRule(NamedTuple):
    """The time is lengthened first, up to its limit, and then the gain is raised. Equal limits fix either."""

    seconds: float  # that a metered exposure of 1 takes without gain
    shortest: float
    longest: float
    least_gain: float
    most_gain: float

    @classmethod
    def fixed(cls, exposure: Exposure) -> "ExposureRule":
        return cls(0.0, exposure.time, exposure.time, exposure.gain, exposure.gain)

    def choose(self, metered: float) -> Exposure:
        wanted = self.seconds * metered
        time = min(max(wanted / self.least_gain, self.shortest), self.longest)
        return Exposure(time, min(max(wanted / time, self.least_gain), self.most_gain))


def exposure_rule(camera: CameraSettings, sunlight: float) -> ExposureRule:
    filling = camera.full_well / electron_rate(camera, sunlight)  # s in which sunlit white paper fills a pixel
    if not is_automatic(camera):
        return ExposureRule.fixed(
            Exposure(camera.exposure_time or filling * (camera.exposure or 1.0), camera.gain or 1.0)
        )
    times = _SHORTEST, min(camera.max_exposure_time, 1 / camera.rate)
    gains = camera.gain or 1.0, camera.gain or camera.max_gain
    return ExposureRule(filling * (_LINEAR_GAIN if camera.linear else 1), *times, *gains)
