"""The soil's fine relief, too small for wheels to feel, as two textures that are fixed to the world.

Each is a height field of clods, pebbles or small craters, lit from the Sun's azimuth at four elevations with its own
shadows. A pixel blends the two elevations nearest to the Sun's above its own slope. Because light is stored, and not
height, the mipmaps average correctly. The finer texture is laid in irregular cells, each from a random place in it,
and the coarser is warped, so that neither repeats.
"""

import functools
import math

import numpy as np

from grouser.render.lanes import (
    Lanes,
    bits,
    clip,
    fetch,
    floats,
    floor,
    greater,
    inlined,
    ints,
    magnitude,
    mix,
    reinterpret,
    scramble,
    sqrt,
)
from grouser.render.soilmaps import SIZE, Soilmap, grains, hummocks
from grouser.support.arrays import Array, Floats, Record, Records, record_type

#: One texture as a view sees it: (u, v) = `origin` + [[cos, sin], [−sin, cos]] · position, in texels. `key` numbers
#: the cell that `origin` is measured in.
LAYER = record_type(origin=("f4", 2), cos="f4", sin="f4", density="f4", key=("i4", 2))
ELEVATIONS = (0.045, 0.17, 0.48, 1.0)  # sines of the four that are stored
_TEXELS = (0.002, 0.0135)  # m
_TURNS = (0.4, 1.3)  # of each texture against the world, so that no axis shows
_MIPMAPS = 8
_ROW = SIZE + 8
_MEAN = 72.0  # the byte that stands for the mean brightness
_CELL = 256  # texels
_ANISOTROPY = 4.0
_SHADOW_STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 27, 33, 40, 48)


@functools.lru_cache(maxsize=2)
def lit_textures(azimuth: float) -> Array:
    """[layer, row, column, this row or the next]: a byte for each elevation, with the mipmaps one below another."""
    textures = np.zeros((2, 2 * SIZE, _ROW, 2), np.int32)
    for texture, soilmap, turn in zip(textures, (grains(), hummocks()), _TURNS, strict=True):
        light = _light(soilmap, math.pi / 2 - azimuth - turn)
        for level in range(_MIPMAPS + 1):
            size = SIZE >> level
            words = np.ascontiguousarray(np.moveaxis((light + 0.5).clip(0, 255).astype(np.uint8), 0, -1)).view("<i4")
            words = np.pad(words[..., 0], ((0, 1), (0, 1)), "wrap")
            mipmap = texture[2 * SIZE - 2 * size :][:size, : size + 1]
            mipmap[..., 0], mipmap[..., 1] = words[:-1], words[1:]
            light = light[:, ::2] + light[:, 1::2]
            light = 0.25 * (light[..., ::2] + light[..., 1::2])
    return textures


def _light(soilmap: Soilmap, bearing: float) -> Array:
    """[elevation, row, column]: brightness, for a Sun that is `bearing` anticlockwise from the texture's u."""
    margin, cos, sin = _SHADOW_STEPS[-1], math.cos(bearing), math.sin(bearing)
    padded = np.pad(soilmap.heights, margin, "wrap")

    def shifted(u: int, v: int) -> Array:
        return padded[margin + v :][:SIZE, margin + u :][:, :SIZE]

    slope = 0.5 * (cos * (shifted(1, 0) - shifted(-1, 0)) + sin * (shifted(0, 1) - shifted(0, -1)))
    horizon = np.full_like(slope, -9)
    for step in _SHADOW_STEPS:
        u, v = round(step * cos), round(step * sin)
        np.maximum(horizon, (shifted(u, v) - soilmap.heights) * (1 / math.hypot(u, v)), out=horizon)
    light = np.empty((len(ELEVATIONS), SIZE, SIZE), np.float32)
    for out, sine in zip(light, ELEVATIONS, strict=True):
        cosine = math.sqrt(1 - sine**2)
        facing = np.maximum(sine - slope * cosine, 0) / np.sqrt(1 + slope**2)
        facing *= ((sine - horizon * cosine) / (0.04 + 0.3 * sine) + 0.5).clip(0, 1)
        facing /= facing + 0.6  # the Lommel-Seeliger law at a middling angle of view
        out[:] = soilmap.albedo * (facing + 0.25 * facing.mean())  # the rest is scattered, or too fine to resolve
        out *= _MEAN / out.mean()
    return light


def place_layers(eye: Floats, seed: int) -> Records:
    layers = np.zeros(2, LAYER)
    for layer, texel, turn in zip(layers, _TEXELS, _TURNS, strict=True):
        cos, sin = math.cos(turn) / texel, math.sin(turn) / texel
        u, v = cos * eye[0] + sin * eye[1], cos * eye[1] - sin * eye[0]
        period = 64 * SIZE  # of the warp
        layer["origin"], layer["cos"], layer["sin"], layer["density"] = (u % period, v % period), cos, sin, 1 / texel
        layer["key"] = [(int(at // period) * (period // _CELL) + seed % 9973 * 7919) % 2**30 for at in (u, v)]
    return layers


@inlined
def soil_brightness(
    textures: Array, layers: Records, at: tuple[Lanes, Lanes], width: Lanes, blur: tuple[Lanes, Lanes], sine: Lanes
) -> Lanes:
    """The soil's brightness over its mean at points given from the eye, with the Sun at that sine above the slope.

    A pixel's footprint is `width` across, and `blur` along.
    """
    step = floats(0.0)
    for i in range(len(ELEVATIONS) - 1):
        step += clip((sine - ELEVATIONS[i]) * (1 / (ELEVATIONS[i + 1] - ELEVATIONS[i])), 0.0, 0.9999)
    size = greater(width, sqrt(blur[0] * blur[0] + blur[1] * blur[1]) * (1 / _ANISOTROPY))
    brightness = floats(1.0)
    for index in range(2):
        layer = layers[index]
        level = _log2(greater(size * layer.density, 1.0))
        strength = clip((4.5 + 2 * index) - level, 0.0, 1.0)
        if bits(strength > 0.0):
            u, v = _turned(layer, at)
            u, v = u + layer.origin[0], v + layer.origin[1]
            u, v = _warp(u, v) if index else _scatter(layer, u, v)
            light = _filtered(textures, index, (u, v), _turned(layer, blur), clip(level, 0.0, _MIPMAPS - 1), step)
            brightness *= mix(1.0, light * (1 / _MEAN), strength)
    return brightness


@inlined
def _turned(layer: Record, a: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    return layer.cos * a[0] + layer.sin * a[1], layer.cos * a[1] - layer.sin * a[0]


@inlined
def _log2(a: Lanes) -> Lanes:
    """Exact at powers of two, and straight between them."""
    return floats(reinterpret(a)) * 2.0**-23 - 127.0


@inlined
def _wave(turns: Lanes) -> Lanes:
    """A smooth wave between ±1."""
    turn = turns - floor(turns + 0.5)
    return turn * (8.0 - 16.0 * magnitude(turn))


@inlined
def _scatter(layer: Record, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes]:
    column = ints(floor(u * (1 / _CELL) + 0.17 * _wave(v * (1.5 / _CELL)))) + layer.key[0]
    row = ints(floor(v * (1 / _CELL) + 0.17 * _wave(u * (1.25 / _CELL)))) + layer.key[1]
    key = scramble(column * 0x2545F491 + row)
    return u + (key & (SIZE - 1)), v + ((key >> 16) & (SIZE - 1))


@inlined
def _warp(u: Lanes, v: Lanes) -> tuple[Lanes, Lanes]:
    return u + 0.25 * SIZE * _wave(v * (7 / 64 / SIZE)), v + 0.25 * SIZE * _wave(u * (9 / 64 / SIZE))


@inlined
def _filtered(
    textures: Array, layer: int, at: tuple[Lanes, Lanes], blur: tuple[Lanes, Lanes], level: Lanes, step: Lanes
) -> Lanes:
    """Up to three samples along the footprint in the finer of two mipmaps, and two in the coarser."""
    finer = ints(level)
    length = sqrt(blur[0] * blur[0] + blur[1] * blur[1])
    spread = clip(length - 1.0, 0.0, 1.0)  # the samples draw together as the footprint shrinks to a texel
    if not bits(spread > 0.0):
        return _sample(textures, layer, at[0], at[1], finer, step)
    total, share = floats(0.0), level - finer
    for tap in range(5 if bits(share > 0.0) else 3):
        coarse = tap >= 3
        along = spread * ((tap - 3.5) / 2 if coarse else (tap - 1) / 3)
        light = _sample(textures, layer, at[0] + along * blur[0], at[1] + along * blur[1], finer + int(coarse), step)
        total += light * (share * 0.5 if coarse else (1.0 - share) * (1 / 3))
    return total


@inlined
def _sample(textures: Array, layer: int, u: Lanes, v: Lanes, level: Lanes, step: Lanes) -> Lanes:
    """Bilinear in place, and linear between the elevations."""
    shrink, size = reinterpret((127 - level) << 23), SIZE >> level
    u, v = u * shrink - 0.5, v * shrink - 0.5
    column, row = floor(u), floor(v)
    first_row = (layer + 1) * 2 * SIZE - 2 * size
    words = fetch(textures, 2 * ((first_row + (ints(row) & (size - 1))) * _ROW + (ints(column) & (size - 1))))
    west = mix(_between(words[0], step), _between(words[1], step), v - row)
    east = mix(_between(words[2], step), _between(words[3], step), v - row)
    return mix(west, east, u - column)


@inlined
def _between(word: Lanes, step: Lanes) -> Lanes:
    lower = ints(step)
    word, share = word >> (lower << 3), step - lower
    return (word & 0xFF) * (1.0 - share) + (word & 0xFF00) * (share * (1 / 256))
