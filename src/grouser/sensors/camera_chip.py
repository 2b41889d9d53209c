"""From radiance to a camera's 8-bit picture: the optics' blur, shot and read noise, and the response."""

import functools

import numpy as np

from grouser.render.lanemath import clip, scramble
from grouser.render.lanes import WIDTH, Lanes, ints, lane_of, load, ramp, rough_rsqrt, store, store_rgb
from grouser.render.stopwatch import Stopwatch
from grouser.rovers.cameras import CameraSettings
from grouser.support.arrays import Array, Record, Records, record_type
from grouser.support.jit import inlined, kernel, monomorphic
from grouser.support.workers import for_each_band

#: Light is in the picture's full scale: `exposure` for a radiance of 1. Its noise has the variance shot · light + read.
CHIP = record_type(exposure="f4", shot="f4", read="f4", linear="?", key="i4")
BLUR = 0.1  # the share of a pixel's light that falls on each neighbour, along each axis. Assumed.
TOE, SHOULDER = 0.004, 1.2  # of the response, which is a square root between them, as film's is
SCALE = 255 / ((1 + TOE) ** 0.5 - TOE**0.5)
_BAND_ROWS = 128
NORMALS = 1 << 15


@functools.cache
def noise_table() -> Array:
    """A row's noise is the sum of two stretches of these, each from a random place."""
    draws = np.random.default_rng(0).standard_normal(NORMALS + 4096 + WIDTH)
    return ((draws - draws.mean()) / (draws.std() * 2**0.5)).astype(np.float32)


def develop(
    radiance: Array, camera: CameraSettings, electrons: float, gain: float, key: int, stopwatch: Stopwatch
) -> Array:
    """`radiance` is [channel, row, column], with rows of whole lanes. A radiance of 1 gives so many `electrons`.

    `key` chooses the noise.
    """
    electron = gain / camera.full_well
    shot, read = (electron, (camera.read_noise * electron) ** 2) if camera.noise else (0, 0)
    chip = np.array([(electrons * electron, shot, read, camera.linear, key)], CHIP)
    image = np.empty((camera.height, camera.width * len(radiance)), np.uint8)
    radiance = np.ascontiguousarray(radiance, np.float32)

    def work(worker: int, top: int, bottom: int) -> None:
        with stopwatch("develop"):
            rows = np.empty((len(radiance), radiance.shape[2] + 2 * WIDTH), np.float32)
            _develop_rows(radiance, chip, noise_table(), top, bottom, rows, image)

    for_each_band(camera.width, camera.height, work, _BAND_ROWS)
    return image.reshape(camera.height, camera.width, 3) if len(radiance) == 3 else image


@monomorphic
@kernel
def _develop_rows(
    radiance: Array, chips: Records, normals: Array, top: int, bottom: int, rows: Array, out: Array
) -> None:
    (channels, height, stride), chip = radiance.shape, chips[0]
    width, length = out.shape[1] // channels, rows.shape[1]
    for y in range(top, bottom + 1):
        above, below = max(y - 1, 0) - y, min(y + 1, height - 1) - y
        for channel in range(channels):
            first, row = (channel * height + y) * stride, channel * length
            for x in range(0, stride, WIDTH):
                store(rows, row + x + 1, _blurred(radiance, first + x, above * stride, below * stride) * chip.exposure)
            rows[channel, 0], rows[channel, width + 1] = rows[channel, 1], rows[channel, width]
            starts = scramble(scramble(ramp() + first) ^ chip.key) & (NORMALS // 2 - 1)
            one, other = lane_of(starts, 0), NORMALS // 2 + lane_of(starts, 1)
            for x in range(0, stride, WIDTH):  # each result is stored behind what is still to be read
                normal = load(normals, one + x) + load(normals, other + x)
                store(rows, row + x, _noisy(chip, _blurred(rows, row + x + 1, -1, 1), normal))
        for start in range(0, width, WIDTH):
            x = min(start, width - WIDTH)
            if channels == 1:
                store(out, y * width + x, _respond(chip, load(rows, x)))
            else:
                red, green = _respond(chip, load(rows, x)), _respond(chip, load(rows, length + x))
                store_rgb(out, 3 * (y * width + x), red | green << 8 | _respond(chip, load(rows, 2 * length + x)) << 16)


@inlined
def _blurred(array: Array, at: int, before: int, after: int) -> Lanes:
    return (1 - 2 * BLUR) * load(array, at) + BLUR * (load(array, at + before) + load(array, at + after))


@inlined
def _noisy(chip: Record, light: Lanes, normal: Lanes) -> Lanes:
    variance = clip(light, 1e-9, 2.0) * chip.shot + (chip.read + 1e-20)
    return clip(light + normal * variance * rough_rsqrt(variance), 0.0, 1.0)


@inlined
def _respond(chip: Record, fill: Lanes) -> Lanes:
    if chip.linear:
        return ints(fill * 255.0 + 0.5)
    below = 1.0 + SHOULDER * fill
    above = fill * (1 + SHOULDER) + TOE * below
    return ints(above * rough_rsqrt(above * below) * SCALE + (0.5 - TOE**0.5 * SCALE))
