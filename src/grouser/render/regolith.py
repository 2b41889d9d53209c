"""The soil's fine relief, too small for wheels to feel, as two textures that are fixed to the world.

Each is a height field of clods, pebbles or small craters, lit from the Sun's azimuth at four elevations with its own
shadows. A pixel blends the two elevations nearest to the Sun's above its own slope. Because light is stored, and not
height, the mipmaps average correctly. The finer texture is laid in irregular cells, each from a random place in it,
and the coarser is warped, so that neither repeats.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np

from grouser.render.lanemath import clip, mix_halves, wave
from grouser.render.lanes import (
    WIDTH,
    Lanes,
    fabs,
    fenced,
    fetch_two,
    floats,
    floor,
    ints,
    load,
    low_byte_repeated,
    minimum,
    scale_halves,
    store,
)
from grouser.render.soilmaps import GRAINS, HUMMOCKS, SoilTexture, grains, hummocks
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined
from grouser.support.vectors import clamp

#: One texture as a view sees it: (u, v) = `origin` + [[cos, sin], [−sin, cos]] · position, in texels. `key` numbers
#: the cell that `origin` is measured in.
LAYER = record_type(origin=("f4", 2), cos="f4", sin="f4", contrast="f4", key=("i4", 2))
#: Sixteen bilinear reads of a texture, at (`u`, `v`) in 256ths of a texel. `weight` times their light is added to the
#: lanes at `target`. Taps are listed first and read in a short loop, in which the waits for memory overlap.
TAP = record_type(
    address=("i4", WIDTH), u=("i4", WIDTH), v=("i4", WIDTH), step=("i4", WIDTH), weight=("f4", 8), target=("i4", 8)
)
MAX_TAPS = 3  # for one read of a texture
FINE, COARSE = 0, 1
ELEVATIONS = (0.045, 0.17, 0.48, 1.0)  # sines of the four that are stored
TEXELS = (0.002, 0.0135)  # m
_TURNS = (0.4, 1.3)  # of each texture against the world, so that no axis shows
SIZES = (GRAINS, HUMMOCKS)  # texels; the finer is read everywhere, and must stay in the cache
_MIPMAPS = 8
LAST_LEVELS = (3.5, 7.9)  # the mipmaps at which each texture has faded out
_ROWS = tuple(size + 16 for size in SIZES)  # their lengths in memory
_PLANE_BITS = (20, 22)  # the log2 of the words from one pair of elevations to the next
_STARTS = (0, 3 << _PLANE_BITS[FINE])
MEAN = 72.0  # the byte that stands for the mean brightness
CELL = 256  # texels
_SHADOW_STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 27, 33, 40, 48)


def lit_mipmaps(layer: int, azimuth: float) -> Iterator[Array]:
    """A layer's brightness as uint8 [elevation, row, column], from the finest mipmap to the coarsest."""
    light = _light((grains, hummocks)[layer](), math.pi / 2 - azimuth - _TURNS[layer])
    for _ in range(_MIPMAPS + 1):
        yield light.clip(0, 255).astype(np.uint8)
        light = light[:, ::2] + light[:, 1::2]
        light = 0.25 * (light[..., ::2] + light[..., 1::2])


@functools.lru_cache(maxsize=2)
def lit_textures(azimuth: float) -> Array:
    """For each layer, int32 [pair of elevations, row, column], with the mipmaps one below another.

    A word has the bytes of two elevations for its own row, and then for the next. So two words hold all of a tap.
    """
    textures = np.zeros(_STARTS[COARSE] + (3 << _PLANE_BITS[COARSE]), np.int32)
    for layer in (FINE, COARSE):
        words = textures[_STARTS[layer] :][: 3 << _PLANE_BITS[layer]].reshape(3, -1)
        planes = words[:, : 2 * SIZES[layer] * _ROWS[layer]].view(np.uint8).reshape(3, -1, _ROWS[layer], 2, 2)
        for light in lit_mipmaps(layer, azimuth):
            size, values = light.shape[1], np.pad(light, ((0, 0), (0, 1), (0, 1)), "wrap")
            mipmap = planes[:, planes.shape[1] - 2 * size :][:, :size, : size + 1]
            for row, higher in np.ndindex(2, 2):
                mipmap[..., row, higher] = values[higher : higher + 3, row : row + size]
    return textures


def _light(soilmap: SoilTexture, bearing: float) -> Array:
    """[elevation, row, column]: brightness, for a Sun that is `bearing` anticlockwise from the texture's u."""
    margin, cos, sin = _SHADOW_STEPS[-1], math.cos(bearing), math.sin(bearing)
    padded = np.pad(soilmap.heights, margin, "wrap")

    def shifted(u: int, v: int) -> Array:
        return padded[margin + v :, margin + u :][: len(soilmap.heights), : len(soilmap.heights)]

    slope = 0.5 * (cos * (shifted(1, 0) - shifted(-1, 0)) + sin * (shifted(0, 1) - shifted(0, -1)))
    horizon = np.full_like(slope, -9)
    for step in _SHADOW_STEPS:
        u, v = round(step * cos), round(step * sin)
        np.maximum(horizon, (shifted(u, v) - soilmap.heights) * (1 / math.hypot(u, v)), out=horizon)
    light = np.empty((len(ELEVATIONS), *slope.shape), np.float32)
    for out, sine in zip(light, ELEVATIONS, strict=True):
        cosine = math.sqrt(1 - sine**2)
        facing = np.maximum(sine - slope * cosine, 0) / np.sqrt(1 + slope**2)
        facing *= ((sine - horizon * cosine) / (0.04 + 0.2 * sine) + 0.5).clip(0, 1)
        facing /= facing + 0.8  # the Lommel-Seeliger law at a middling angle of view
        out[:] = soilmap.albedo * (facing + 0.15 * facing.mean())  # the rest is scattered, or too fine to resolve
        out *= MEAN / out.mean()
    return light


def place_layers(eye: Floats, seed: int, cratered: bool) -> Records:
    """Ground that has no craters of its own is given only faint ones."""
    (east, north), layers = eye[:2].tolist(), []
    for texel, turn, contrast in zip(TEXELS, _TURNS, (1.0, 1.0 if cratered else 0.45), strict=True):
        cos, sin = math.cos(turn) / texel, math.sin(turn) / texel
        u, v = cos * east + sin * north, cos * north - sin * east
        period = 64 * SIZES[1]  # of the warp
        key = [(int(at // period) * (period // CELL) + seed % 9973 * 7919) % 2**30 for at in (u, v)]
        layers.append(((u % period, v % period), cos, sin, contrast, key))
    return np.array(layers, LAYER)


@inlined
def elevation_step(sine: Lanes) -> Lanes:
    """The fractional index, among the stored elevations, of a Sun at that sine above the local slope."""
    step = floats(0.0)
    for i in range(len(ELEVATIONS) - 1):
        step += clip((sine - ELEVATIONS[i]) * (1 / (ELEVATIONS[i + 1] - ELEVATIONS[i])), 0.0, 0.9999)
    return step


@inlined
def layer_strength(layer: Record, index: int, level: float) -> float:
    """Relief stands up from the ground, so distance takes less of its contrast than of a flat picture's."""
    return layer.contrast * (1.0 + 0.22 * max(level, 0.0)) * clamp(LAST_LEVELS[index] - level, 0.0, 1.0)


@inlined
def texel_at(layer: Record, east: Lanes, north: Lanes) -> tuple[Lanes, Lanes]:
    """Where points that are given from the eye are in a layer, before its `offset`."""
    u = layer.origin[0] + layer.cos * east + layer.sin * north
    v = layer.origin[1] + layer.cos * north - layer.sin * east
    return u, v


@inlined
def offset(layer: Record, index: int, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes]:
    """What is added to a place in a layer, so that it does not repeat: a warp, or a random shift for each cell."""
    if index == COARSE:
        size = SIZES[COARSE]
        return 0.25 * size * wave(v * (7 / 64 / size)), 0.25 * size * wave(u * (9 / 64 / size))
    column = ints(floor(u * (1 / CELL) + _zigzag(v * (1.5 / CELL)))) + layer.key[0]
    row = ints(floor(v * (1 / CELL) + _zigzag(u * (1.25 / CELL)))) + layer.key[1]
    key = column * 0x2545F491 + row * 0x632BE5AB
    key = (key ^ (key >> 15)) * 0x85EBCA6B
    return floats((key >> 23) & (SIZES[FINE] - 1)), floats((key >> 12) & (SIZES[FINE] - 1))


@inlined
def list_taps(
    index: int,
    place: tuple[Lanes, Lanes],
    step: Lanes,
    filtering: tuple[float, float, float, float],
    target: int,
    taps: Records,
    count: int,
) -> int:
    """Append the taps that read a layer: two along the pixels' footprint, and one in the next coarser mipmap.

    `filtering` has the mipmap level, the u and v by which the two are to each side, and the layer's strength.
    """
    level, du, dv, strength = filtering
    u, v, pair = ints(place[0] * 256.0), ints(place[1] * 256.0), ints(minimum(step * 256.0, 767.0))
    plane, finer = (pair >> 8) << _PLANE_BITS[index], int(max(level, 0.0))
    coarser = clamp(5.0 * (level - finer) - 4.0, 0.0, 1.0)  # a narrow blend, so that most spans skip the coarser
    weight, apart = strength * (1 / (256 * MEAN)), du != 0.0 or dv != 0.0
    for tap in range(int(not apart), 2 + (coarser > 0.0)):
        side, mipmap = (2 * tap - 1) * 256.0 * (tap < 2), finer + (tap == 2)
        half, last, out = 128 << mipmap, (SIZES[index] - 1) >> mipmap, taps[count]
        column, row = (u + (int(side * du) - half)) >> mipmap, (v + (int(side * dv) - half)) >> mipmap
        first, rows = _STARTS[index] + 2 * (SIZES[index] - 1 - last) * _ROWS[index], row & (last << 8)
        # The row's length is a power of two and 16 more, which two shifts multiply by.
        store(out.address, 0, plane + first + fenced(rows << (index + 1)) + (rows >> 4) + ((column >> 8) & last))
        store(out.u, 0, column)
        store(out.v, 0, row)
        store(out.step, 0, pair)
        out.weight[0], out.target[0] = weight * (coarser if tap == 2 else (1.0 - coarser) / (1 + apart)), target
        count += 1
    return count


@inlined
def take_taps(textures: Array, taps: Records, count: int, out: Array) -> None:
    for index in range(count):  # the light at the two elevations takes the place of `address` and `u`
        west, east = fetch_two(textures, taps[index].address)
        eastward = low_byte_repeated(load(taps[index].u, 0))
        # A byte is used as the top of a 16-bit number. The byte below it adds less than one level.
        store(taps[index].address, 0, mix_halves(west << 8, east << 8, eastward))
        store(taps[index].u, 0, mix_halves(west, east, eastward))
    for index in range(count):
        tap = taps[index]
        rows = mix_halves(load(tap.address, 0), load(tap.u, 0), low_byte_repeated(load(tap.step, 0)))
        rows = scale_halves(rows, low_byte_repeated(load(tap.v, 0)) ^ 0xFFFF)
        light = floats((rows & 0xFFFF) + ((rows >> 16) & 0xFFFF))
        store(out, tap.target[0], load(out, tap.target[0]) + light * tap.weight[0])


@inlined
def _zigzag(turns: Lanes) -> Lanes:
    return 0.7 * fabs(turns - floor(turns) - 0.5)
