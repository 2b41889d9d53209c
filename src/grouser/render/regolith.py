"""The soil's fine relief, too small for wheels to feel, as two textures that are fixed to the world.

Each is a height field of clods, pebbles or small craters, lit from the Sun's azimuth at four elevations with its own
shadows. A pixel blends the two elevations nearest to the Sun's above its own slope. Because light is stored, and not
height, the mipmaps average correctly. The finer texture is laid in irregular cells, each from a random place in it,
and the coarser is warped, so that neither repeats.
"""

import functools
import math

import numpy as np

from grouser.render.lanemath import clip, mix, scramble, wave
from grouser.render.lanes import Lanes, bits, fabs, fetch, floats, floor, ints, maximum, prefetch, reinterpret, sqrt
from grouser.render.soilmaps import GRAINS, HUMMOCKS, SoilTexture, grains, hummocks
from grouser.render.spans import get, get2, put
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined

#: One texture as a view sees it: (u, v) = `origin` + [[cos, sin], [−sin, cos]] · position, in texels. `key` numbers
#: the cell that `origin` is measured in.
LAYER = record_type(origin=("f4", 2), cos="f4", sin="f4", density="f4", contrast="f4", key=("i4", 2))
ELEVATIONS = (0.045, 0.17, 0.48, 1.0)  # sines of the four that are stored
_TEXELS = (0.002, 0.0135)  # m
_TURNS = (0.4, 1.3)  # of each texture against the world, so that no axis shows
_SIZES = (GRAINS, HUMMOCKS)  # texels; the finer is read everywhere, and must stay in the cache
_MIPMAPS = 8
_LAST_LEVELS = (3.5, 7.9)  # the mipmaps at which each texture has faded out
_ROW, _ROWS = max(_SIZES) + 8, 2 * max(_SIZES)
_MEAN = 72.0  # the byte that stands for the mean brightness
_CELL = 256  # texels
_FILTERED_LENGTH = 0.7  # of a footprint; interpolation blurs over the rest
_ANISOTROPY = 2.25
_SHADOW_STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 27, 33, 40, 48)


@functools.lru_cache(maxsize=2)
def lit_textures(azimuth: float) -> Array:
    """[layer, row, column, this row or the next]: a byte for each elevation, with the mipmaps one below another."""
    textures = np.zeros((2, _ROWS, _ROW, 2), np.int32)
    for texture, soilmap, turn in zip(textures, (grains(), hummocks()), _TURNS, strict=True):
        light = _light(soilmap, math.pi / 2 - azimuth - turn)
        for level in range(_MIPMAPS + 1):
            size = len(soilmap.heights) >> level
            words = np.ascontiguousarray(np.moveaxis((light + 0.5).clip(0, 255).astype(np.uint8), 0, -1)).view("<i4")
            words = np.pad(words[..., 0], ((0, 1), (0, 1)), "wrap")
            mipmap = texture[_ROWS - 2 * size :][:size, : size + 1]
            mipmap[..., 0], mipmap[..., 1] = words[:-1], words[1:]
            light = light[:, ::2] + light[:, 1::2]
            light = 0.25 * (light[..., ::2] + light[..., 1::2])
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
        out *= _MEAN / out.mean()
    return light


def place_layers(eye: Floats, seed: int, cratered: bool) -> Records:
    """Ground that has no craters of its own is given only faint ones."""
    layers = np.zeros(2, LAYER)
    layers["contrast"] = 1.0, 1.0 if cratered else 0.45
    for layer, texel, turn in zip(layers, _TEXELS, _TURNS, strict=True):
        cos, sin = math.cos(turn) / texel, math.sin(turn) / texel
        u, v = cos * eye[0] + sin * eye[1], cos * eye[1] - sin * eye[0]
        period = 64 * _SIZES[1]  # of the warp
        layer["origin"], layer["cos"], layer["sin"], layer["density"] = (u % period, v % period), cos, sin, 1 / texel
        layer["key"] = [(int(at // period) * (period // _CELL) + seed % 9973 * 7919) % 2**30 for at in (u, v)]
    return layers


@inlined
def elevation_step(sine: Lanes) -> Lanes:
    """The fractional index, among the stored elevations, of a Sun at that sine above the local slope."""
    step = floats(0.0)
    for i in range(len(ELEVATIONS) - 1):
        step += clip((sine - ELEVATIONS[i]) * (1 / (ELEVATIONS[i + 1] - ELEVATIONS[i])), 0.0, 0.9999)
    return step


@inlined
def prepare_samples(textures: Array, layers: Records, index: int, span: Record) -> None:
    """Compute the texture coordinates and mipmap levels for the span's pixels, and prefetch those texels."""
    layer, blur = layers[index], get2(span.blur)
    length = sqrt(blur[0] * blur[0] + blur[1] * blur[1]) * (_FILTERED_LENGTH * layer.density)
    level = clip(_log2(maximum(get(span.width) * layer.density, length * (1 / _ANISOTROPY))), 0.0, _MIPMAPS - 0.01)
    # Relief stands up from the ground, so distance takes less of its contrast than of a flat picture's.
    strength = layer.contrast * (1.0 + 0.22 * level) * clip(_LAST_LEVELS[index] - level, 0.0, 1.0)
    put(span.strength, strength)
    if not bits(strength > 0.0):
        return
    u, v = _turned(layer, get2(span.point))
    u, v = u + layer.origin[0], v + layer.origin[1]
    u, v = _warp(u, v) if index else _scatter(layer, u, v)
    spread = (0.25 * _FILTERED_LENGTH) * clip(length - 1.6, 0.0, 1.0)  # one sample spans about that many texels
    apart = _turned(layer, (blur[0] * spread, blur[1] * spread))
    put(span.texel, u, v)
    put(span.apart, apart[0], apart[1])
    put(span.level, level)
    if bits(level < 2.0):
        prefetch(textures, _address(index, u + apart[0], v + apart[1], ints(level))[0])


@inlined
def take_samples(textures: Array, index: int, span: Record) -> None:
    """Multiply the span's grain by a texture's brightness over its mean."""
    strength = get(span.strength)
    if bits(strength > 0.0):
        light = _filtered(textures, index, get2(span.texel), get2(span.apart), get(span.level), get(span.step))
        put(span.grain, get(span.grain) * maximum(mix(1.0, light * (1 / _MEAN), strength), 0.1))


@inlined
def _turned(layer: Record, a: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    return layer.cos * a[0] + layer.sin * a[1], layer.cos * a[1] - layer.sin * a[0]


@inlined
def _log2(a: Lanes) -> Lanes:
    """A fast piecewise-linear log2, exact at powers of two."""
    return floats(reinterpret(a)) * 2.0**-23 - 127.0


@inlined
def _scatter(layer: Record, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes]:
    column = ints(floor(u * (1 / _CELL) + 0.17 * wave(v * (1.5 / _CELL)))) + layer.key[0]
    row = ints(floor(v * (1 / _CELL) + 0.17 * wave(u * (1.25 / _CELL)))) + layer.key[1]
    key = scramble(column * 0x2545F491 + row)
    return u + (key & (_SIZES[0] - 1)), v + ((key >> 16) & (_SIZES[0] - 1))


@inlined
def _warp(u: Lanes, v: Lanes) -> tuple[Lanes, Lanes]:
    size = _SIZES[1]
    return u + 0.25 * size * wave(v * (7 / 64 / size)), v + 0.25 * size * wave(u * (9 / 64 / size))


@inlined
def _filtered(
    textures: Array, layer: int, at: tuple[Lanes, Lanes], apart: tuple[Lanes, Lanes], level: Lanes, step: Lanes
) -> Lanes:
    """Two samples along the footprint in the finer of two mipmaps, and one in the coarser."""
    finer = ints(level)
    light = _sample(textures, layer, at[0] + apart[0], at[1] + apart[1], finer, step)
    if bits(fabs(apart[0]) + fabs(apart[1]) > 0.0):
        light = 0.5 * (light + _sample(textures, layer, at[0] - apart[0], at[1] - apart[1], finer, step))
    share = clip(3.0 * (level - finer) - 2.0, 0.0, 1.0)  # a narrow blend, so that most pixels skip the coarser
    if bits(share > 0.0):
        light = mix(light, _sample(textures, layer, at[0], at[1], finer + 1, step), share)
    return light


@inlined
def _address(layer: int, u: Lanes, v: Lanes, level: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The index of the four texels round (u, v) in a mipmap, and how far past the first of them that point is."""
    shrink, size = reinterpret((127 - level) << 23), _SIZES[layer] >> level
    u, v = u * shrink - 0.5, v * shrink - 0.5
    column, row = floor(u), floor(v)
    first_row = (layer + 1) * _ROWS - 2 * size
    return 2 * ((first_row + (ints(row) & (size - 1))) * _ROW + (ints(column) & (size - 1))), u - column, v - row


@inlined
def _sample(textures: Array, layer: int, u: Lanes, v: Lanes, level: Lanes, step: Lanes) -> Lanes:
    """Bilinear in place, and linear between the elevations."""
    at, east, north = _address(layer, u, v, level)
    words = fetch(textures, at)
    west_edge = mix(_between(words[0], step), _between(words[1], step), north)
    east_edge = mix(_between(words[2], step), _between(words[3], step), north)
    return mix(west_edge, east_edge, east)


@inlined
def _between(word: Lanes, step: Lanes) -> Lanes:
    lower = ints(step)
    word, share = word >> (lower << 3), step - lower
    return (word & 0xFF) * (1.0 - share) + (word & 0xFF00) * (share * (1 / 256))
