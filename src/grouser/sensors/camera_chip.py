"""From radiance to a camera's 8-bit picture: exposure, the optics' blur, shot and read noise, and the response."""

import math

import numpy as np

from grouser.render.lanemath import clip, scramble
from grouser.render.lanes import WIDTH, Lanes, floats, ints, load, maximum, ramp, sqrt, store
from grouser.render.stopwatch import Stopwatch
from grouser.render.workers import for_each_band
from grouser.rovers.cameras import CameraSettings
from grouser.support.arrays import Array, Record, Records, record_type
from grouser.support.jit import inlined, kernel

#: Light is in full wells: `exposure` of them for a radiance of 1. Its noise has the variance shot · light + read.
CHIP = record_type(exposure="f4", shot="f4", read="f4", linear="?", key="i4")
LONGEST_EXPOSURE = 2000.0  # that the automatic setting chooses
_MEAN_FILL, _BRIGHT_FILL = 0.11, 0.6  # of a pixel, by the mean of the scene and by its 95th percentile
_LINEAR_GAIN = 2.0  # a linear response has no steps to spare in the shadows
_BLUR = 0.1  # the share of a pixel's light that falls on each neighbour, along each axis. Assumed.
_TOE, _SHOULDER = 0.004, 1.2  # of the response, which is a square root between them, as film's is
_METERED = 48  # samples along each side of the picture


def metered_exposure(radiance: Array, width: int) -> float:
    """Brings the scene's mean to a middle grey, unless that would burn out over 5 % of it. A black sky is ignored."""
    samples = radiance[
        len(radiance) // 2, :: math.ceil(radiance.shape[1] / _METERED), : width : math.ceil(width / _METERED)
    ]
    lit = np.sort(samples[samples > 0])
    if not lit.size:
        return LONGEST_EXPOSURE
    bright = lit[int(0.95 * lit.size)]
    return float(min(_MEAN_FILL / np.minimum(lit, bright).mean(), _BRIGHT_FILL / bright, LONGEST_EXPOSURE))


def develop(radiance: Array, camera: CameraSettings, key: int, stopwatch: Stopwatch) -> Array:
    """`radiance` is [channel, row, column], with rows of whole lanes. `key` chooses the noise."""
    exposure = camera.exposure or metered_exposure(radiance, camera.width) * (_LINEAR_GAIN if camera.linear else 1)
    shot, read = (1 / camera.full_well, (camera.read_noise / camera.full_well) ** 2) if camera.noise else (0, 0)
    chip = np.array([(exposure, shot, read, camera.linear, key)], CHIP)
    image = np.empty((camera.height, camera.width * len(radiance)), np.uint8)

    def work(worker: int, top: int, bottom: int) -> None:
        with stopwatch("develop"):
            row, values = np.empty(radiance.shape[2] + 2, np.float32), np.empty(radiance.shape[::2], np.uint8)
            _develop_rows(radiance, chip, top, bottom, row, values, image)

    for_each_band(camera.width, camera.height, work)
    return image.reshape(camera.height, camera.width, 3) if len(radiance) == 3 else image


@kernel
def _develop_rows(
    radiance: Array, chips: Records, top: int, bottom: int, row: Array, values: Array, out: Array
) -> None:
    channels, height, stride = radiance.shape
    width = out.shape[1] // channels
    for y in range(top, bottom + 1):
        above, below = max(y - 1, 0) - y, min(y + 1, height - 1) - y
        for channel in range(channels):
            first = (channel * height + y) * stride
            for x in range(0, stride, WIDTH):
                store(row, x + 1, _blurred(radiance, first + x, above * stride, below * stride))
            row[0], row[width + 1] = row[1], row[width]
            for x in range(0, stride, WIDTH):
                store(values, channel * stride + x, _respond(chips[0], _blurred(row, x + 1, -1, 1), first + x))
        line = out[y]
        if channels == 1:
            for x in range(width):
                line[x] = values[0, x]
        else:
            for x in range(width):
                line[3 * x], line[3 * x + 1], line[3 * x + 2] = values[0, x], values[1, x], values[2, x]


@inlined
def _blurred(array: Array, at: int, before: int, after: int) -> Lanes:
    return (1 - 2 * _BLUR) * load(array, at) + _BLUR * (load(array, at + before) + load(array, at + after))


@inlined
def _respond(chip: Record, radiance: Lanes, pixel: int) -> Lanes:
    light = maximum(radiance * chip.exposure, 0.0)
    # The sum of a hash's four bytes is near enough to normal, and has a standard deviation of 147.8.
    noise = scramble((ramp() + pixel) * 0x2545F491 ^ chip.key)
    noise = (noise & 0xFF00FF) + ((noise >> 8) & 0xFF00FF)
    normal = (floats((noise & 0xFFFF) + (noise >> 16)) - 510.0) * (1 / 147.8)
    fill = clip(light + normal * sqrt(light * chip.shot + chip.read), 0.0, 1.0)
    if not chip.linear:
        curved = sqrt(fill * (1 + _SHOULDER) / (1.0 + _SHOULDER * fill) + _TOE)
        fill = (curved - _TOE**0.5) * (1 / ((1 + _TOE) ** 0.5 - _TOE**0.5))
    return ints(fill * 255.0 + 0.5)
