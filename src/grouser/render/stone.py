"""The surface of a rock: a square of crags, cracks and pits that wraps, laid on along the world's axes.

Its figures are assumed, and were chosen by eye beside Apollo 17's photographs of boulders.
"""

import functools
from collections.abc import Iterator

import numpy as np

from grouser.render.lanemath import clip, log2, mix_halves
from grouser.render.lanes import Lanes, Lanes3, bits, fabs, fetch_two, floats, ints, low_byte_repeated, maximum, where
from grouser.render.soilmaps import band_noise, random_spot, spot_sizes
from grouser.support.arrays import Array
from grouser.support.jit import inlined, subroutine

SIZE, _ROW, MIPMAPS = 512, 520, 7
UNIT = 64.0  # a byte is 128 plus this times the value
FINEST = 0.0012  # m: the least width of a texel
TEXELS_A_RADIUS = 260.0
DETAIL = 6.3  # how much finer the second layer is, which is for close views


def stone_mipmaps() -> Iterator[Array]:
    """uint8 [row, column, two slopes, a tone and a cavity], from the finest mipmap to the coarsest."""
    random = np.random.default_rng(13)
    crags = 1.5 * band_noise(random, SIZE, 2.5, 130, 0.85) - 2.0 * abs(band_noise(random, SIZE, 22, 110, 0.7))
    ledges = 0.5 * band_noise(random, SIZE, 7, 140, 0.8)
    crags += 2.2 * (np.floor(1.5 * ledges) + np.clip(6 * (1.5 * ledges % 1), 0, 1)) - 3.0 * ledges
    cracks = np.exp(-((band_noise(random, SIZE, 18, 260, 1.0) / 0.035) ** 2))
    crags -= 2.5 * cracks * np.clip(band_noise(random, SIZE, 60, 200, 0.0), 0, 1)
    tone = 0.4 * band_noise(random, SIZE, 3, 100, 0.1)
    for radius in spot_sizes(random, 420, 1.4, 5.0):
        window, rho = random_spot(random, SIZE, radius, 1.2, 0.35)
        dome = np.sqrt(np.maximum(1 - rho**2, 0))
        if random.uniform() < 0.5:  # a pit, or else a clast
            crags[window] -= 0.4 * radius * dome
        else:
            crags[window] += 0.35 * radius * dome
            tone[window] += random.uniform(-0.9, 1.3) * (dome > 0)
    slopes = [0.5 * (np.roll(crags, -1, axis) - np.roll(crags, 1, axis)) for axis in (1, 0)]
    frequencies = np.fft.fftfreq(SIZE)[:, None] ** 2 + np.fft.rfftfreq(SIZE) ** 2
    cavity = np.fft.irfft2(np.fft.rfft2(crags) * np.expm1(-900 * frequencies))
    values = np.stack([*slopes, tone, 0.4 * cavity / cavity.std()], axis=-1, dtype=np.float32)
    for level in range(MIPMAPS + 1):
        yield (128 + UNIT * values).clip(0, 255).astype(np.uint8)
        values = values.reshape(SIZE >> level + 1, 2, SIZE >> level + 1, 2, 4).mean(axis=(1, 3))


@functools.cache
def stone_map() -> Array:
    """int32 [row, column]: the mipmaps one below another, with a texel in each word."""
    words = np.zeros((2 * SIZE + MIPMAPS + 1, _ROW), np.int32)
    for level, mipmap in enumerate(stone_mipmaps()):
        size, texels = len(mipmap), np.pad(mipmap, ((0, 1), (0, 1), (0, 0)), "wrap")
        words[2 * (SIZE - size) + level :][: size + 1, : size + 1] = texels.view("<i4")[..., 0]
    return words


@inlined
def stone_relief(
    stones: Array, local: Lanes3, normal: Lanes3, rock: tuple[Lanes, Lanes], width: Lanes
) -> tuple[Lanes3, Lanes, Lanes]:
    """The slopes along the world's axes, the tone and the cavity, for pixels that are `width` across.

    `rock` is its place in the map, and its radius. The relief is in proportion to the radius.
    """
    upright = fabs(normal[2]) < maximum(fabs(normal[0]), fabs(normal[1]))
    eastward = upright & (fabs(normal[0]) > fabs(normal[1]))
    density = 1.0 / maximum(rock[1] * (1 / TEXELS_A_RADIUS), FINEST)
    u, v = where(eastward, local[1], local[0]) * density, where(upright, local[2], local[1]) * density
    u, v, level = u + 37.0 * rock[0], v + 91.0 * rock[0], log2(width * density) + 0.5
    along, across, tone, cavity = _read(stones, u, v, level)
    share = clip(0.9 - 0.6 * level, 0.0, 0.8)
    if bits(share > 0.0):
        fine = _read(stones, u * DETAIL, v * DETAIL, level + 2.66)
        along, across, tone = along + share * fine[0], across + share * fine[1], tone + share * fine[2]
    east, north = where(eastward, 0.0, along), where(eastward, along, where(upright, 0.0, across))
    return (east, north, where(upright, across, 0.0)), tone, cavity


@subroutine
def _read(stones: Array, u: Lanes, v: Lanes, level: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    mipmap = ints(clip(level, 0.0, MIPMAPS))
    u, v, last = (ints(u * 256.0) >> mipmap) - 128, (ints(v * 256.0) >> mipmap) - 128, (SIZE - 1) >> mipmap
    at = (2 * (SIZE - 1 - last) + mipmap + ((v >> 8) & last)) * _ROW + ((u >> 8) & last)
    (a, b), (c, d) = fetch_two(stones, at), fetch_two(stones, at + _ROW)
    east, north = low_byte_repeated(u), low_byte_repeated(v)
    even = mix_halves(mix_halves(a << 8, b << 8, east), mix_halves(c << 8, d << 8, east), north)
    odd = mix_halves(mix_halves(a, b, east), mix_halves(c, d, east), north)
    return _value(even), _value(odd), _value(even >> 16), _value(odd >> 16)


@inlined
def _value(half: Lanes) -> Lanes:
    return floats(half & 0xFFFF) * (1 / (256 * UNIT)) - 128 / UNIT
