"""The soil's fine relief, too small for wheels to feel, as two textures that are fixed to the world.

Each is a height field of clods, pebbles or small craters, lit from the Sun's azimuth at four elevations with its own
shadows. A pixel blends the two elevations nearest to the Sun's above its own slope. Because light is stored, and not
height, the mipmaps average correctly. The finer texture is laid in irregular cells, each from a random place in it,
and the coarser is warped, so that neither repeats.
"""

import functools
import math

import numpy as np

from grouser.render.lanemath import clip, mix_halves, wave
from grouser.render.lanes import WIDTH, Lanes, bits, fabs, fetch_two, floats, floor, ints, load, scale_halves, store
from grouser.render.soilmaps import GRAINS, HUMMOCKS, SoilTexture, grains, hummocks
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined, subroutine

#: One texture as a view sees it: (u, v) = `origin` + [[cos, sin], [−sin, cos]] · position, in texels. `key` numbers
#: the cell that `origin` is measured in.
LAYER = record_type(origin=("f4", 2), cos="f4", sin="f4", contrast="f4", key=("i4", 2))
#: Sixteen bilinear reads of a texture. `weight` times their light is added to the lanes at `target`. Listing taps,
#: reading them all and filtering them all are three short loops, in which the waits for memory overlap.
TAP = record_type(
    address=("i4", WIDTH),
    u=("i4", WIDTH),
    v=("i4", WIDTH),
    step=("i4", WIDTH),
    weight=("f4", WIDTH),
    west=("i4", WIDTH),
    east=("i4", WIDTH),
    target=("i4", WIDTH),
)
MAX_TAPS = 3  # for one read of a texture
FINE, COARSE = 0, 1
ELEVATIONS = (0.045, 0.17, 0.48, 1.0)  # sines of the four that are stored
TEXELS = (0.002, 0.0135)  # m
_TURNS = (0.4, 1.3)  # of each texture against the world, so that no axis shows
_SIZES = (GRAINS, HUMMOCKS)  # texels; the finer is read everywhere, and must stay in the cache
_MIPMAPS = 8
_LAST_LEVELS = (3.5, 7.9)  # the mipmaps at which each texture has faded out
_ROWS = tuple(size + 16 for size in _SIZES)  # their lengths in memory
_PLANES = tuple(2 * size * row for size, row in zip(_SIZES, _ROWS, strict=True))
_STARTS = (0, 3 * _PLANES[FINE])
_MEAN = 72.0  # the byte that stands for the mean brightness
_CELL = 256  # texels
_SHADOW_STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 27, 33, 40, 48)


@functools.lru_cache(maxsize=2)
def lit_textures(azimuth: float) -> Array:
    """For each layer, int32 [pair of elevations, row, column], with the mipmaps one below another.

    A word has the bytes of two elevations for its own row, and then for the next. So two words hold all of a tap.
    """
    textures = np.zeros(3 * sum(_PLANES), np.int32)
    for layer, soilmap in enumerate((grains(), hummocks())):
        planes = textures[_STARTS[layer] :][: 3 * _PLANES[layer]].reshape(3, -1, _ROWS[layer])
        light = _light(soilmap, math.pi / 2 - azimuth - _TURNS[layer])
        for level in range(_MIPMAPS + 1):
            size = len(soilmap.heights) >> level
            values = np.pad(light.clip(0, 255).astype(np.int32), ((0, 0), (0, 1), (0, 1)), "wrap")
            pairs = values[:-1] | values[1:] << 8
            planes[:, planes.shape[1] - 2 * size :][:, :size, : size + 1] = pairs[:, :-1] | pairs[:, 1:] << 16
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
    for layer, texel, turn in zip(layers, TEXELS, _TURNS, strict=True):
        cos, sin = math.cos(turn) / texel, math.sin(turn) / texel
        u, v = cos * eye[0] + sin * eye[1], cos * eye[1] - sin * eye[0]
        period = 64 * _SIZES[1]  # of the warp
        layer["origin"], layer["cos"], layer["sin"] = (u % period, v % period), cos, sin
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
def layer_strength(layers: Records, index: int, level: Lanes) -> Lanes:
    """Relief stands up from the ground, so distance takes less of its contrast than of a flat picture's."""
    level = clip(level, 0.0, _MIPMAPS)
    return layers[index].contrast * (1.0 + 0.22 * level) * clip(_LAST_LEVELS[index] - level, 0.0, 1.0)


@inlined
def list_taps(
    layers: Records,
    index: int,
    ray: tuple[Lanes, Lanes],
    depth: Lanes,
    filtering: tuple[Lanes, Lanes, Lanes, Lanes],
    target: int,
    taps: Records,
    count: int,
) -> int:
    """Append the taps that read a layer at `ray` · `depth`: two along the footprint, and one in a coarser mipmap.

    `filtering` has the mipmap level, how far the two are to each side in depth, the elevation's step and the strength.
    """
    layer, (level, spread, step, strength) = layers[index], filtering
    along, across = layer.cos * ray[0] + layer.sin * ray[1], layer.cos * ray[1] - layer.sin * ray[0]
    u, v = along * depth + layer.origin[0], across * depth + layer.origin[1]
    u, v = _warp(u, v) if index == COARSE else _scatter(layer, u, v)
    level, pair = clip(level, 0.0, _MIPMAPS - 0.01), ints(clip(step, 0.0, 2.99) * 256.0)
    finer, plane = ints(level), _STARTS[index] + (pair >> 8) * _PLANES[index]
    coarser = clip(3.0 * (level - finer) - 2.0, 0.0, 1.0)  # a narrow blend, so that most pixels skip the coarser
    weight = strength * (1 / (256 * _MEAN))
    if bits(coarser > 0.0):
        _put_tap(taps[count], index, (u, v), finer + 1, (plane, pair), weight * coarser, target)
        count, weight = count + 1, weight - weight * coarser
    if bits(spread > 0.0):
        du, dv, weight = along * spread, across * spread, 0.5 * weight
        _put_tap(taps[count], index, (u - du, v - dv), finer, (plane, pair), weight, target)
        count, u, v = count + 1, u + du, v + dv
    _put_tap(taps[count], index, (u, v), finer, (plane, pair), weight, target)
    return count + 1


@inlined
def _put_tap(
    tap: Record, layer: int, place: tuple[Lanes, Lanes], level: Lanes, at: tuple[Lanes, Lanes], weight: Lanes, to: int
) -> None:
    """Positions are in 256ths of a texel."""
    u, v = (ints(place[0] * 256.0) >> level) - 128, (ints(place[1] * 256.0) >> level) - 128
    last = (_SIZES[layer] - 1) >> level
    row = 2 * (_SIZES[layer] - 1 - last) + ((v >> 8) & last)
    store(tap.address, 0, at[0] + row * _ROWS[layer] + ((u >> 8) & last))
    store(tap.u, 0, u)
    store(tap.v, 0, v)
    store(tap.step, 0, at[1])
    store(tap.weight, 0, weight)
    tap.target[0] = to


@subroutine
def take_taps(textures: Array, taps: Records, count: int, out: Array) -> None:
    for index in range(count):
        west, east = fetch_two(textures, load(taps[index].address, 0))
        store(taps[index].west, 0, west)
        store(taps[index].east, 0, east)
    for index in range(count):
        tap = taps[index]
        west, east, eastward = load(tap.west, 0), load(tap.east, 0), _fraction(tap.u)
        # A byte is used as the top of a 16-bit number. The byte below it adds less than one level.
        lower, higher = mix_halves(west << 8, east << 8, eastward), mix_halves(west, east, eastward)
        rows = scale_halves(mix_halves(lower, higher, _fraction(tap.step)), _fraction(tap.v) ^ 0xFFFF)
        light = floats((rows & 0xFFFF) + ((rows >> 16) & 0xFFFF))
        store(out, tap.target[0], load(out, tap.target[0]) + light * load(tap.weight, 0))


@inlined
def _fraction(fixed: Array) -> Lanes:
    """The low byte, as a 16-bit fraction in both halves."""
    return (load(fixed, 0) & 0xFF) * 0x01010101


@inlined
def _scatter(layer: Record, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes]:
    column = ints(floor(u * (1 / _CELL) + _zigzag(v * (1.5 / _CELL)))) + layer.key[0]
    row = ints(floor(v * (1 / _CELL) + _zigzag(u * (1.25 / _CELL)))) + layer.key[1]
    key = column * 0x2545F491 + row * 0x632BE5AB
    key = (key ^ (key >> 15)) * 0x85EBCA6B
    return u + ((key >> 23) & (_SIZES[FINE] - 1)), v + ((key >> 12) & (_SIZES[FINE] - 1))


@inlined
def _zigzag(turns: Lanes) -> Lanes:
    return 0.7 * fabs(turns - floor(turns) - 0.5)


@inlined
def _warp(u: Lanes, v: Lanes) -> tuple[Lanes, Lanes]:
    size = _SIZES[COARSE]
    return u + 0.25 * size * wave(v * (7 / 64 / size)), v + 0.25 * size * wave(u * (9 / 64 / size))
