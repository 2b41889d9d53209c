"""The pictures on meshes, markers and the ground, with their mipmaps in one array, and how the shader reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import clip, mix
from grouser.render.lanes import Lanes, fetch, fetch_two, floats, floor, ints, where
from grouser.support.arrays import Array
from grouser.support.jit import subroutine
from grouser.support.pictures import Texture

MIPMAPS = 14


class Atlas(NamedTuple):
    """Each mipmap has a border of one texel."""

    texels: Array  # int32: four bytes, which are the square roots of red, green, blue and cover
    mipmaps: Array  # int32 [texture, level, 4]: the index of its first texel, its width and its height


def make_atlas(textures: Sequence[Texture]) -> Atlas:
    blocks, mipmaps, first = [np.zeros(0, np.int32)], np.zeros((max(len(textures), 1), MIPMAPS, 4), np.int32), 0
    for index, texture in enumerate(textures):
        texels = texture.texels
        for level in range(MIPMAPS):
            border = np.pad(texels, ((1, 1), (1, 1), (0, 0)), "wrap" if texture.repeats else "edge")
            blocks.append(np.ascontiguousarray(border).view("<i4").ravel())
            mipmaps[index, level, :3], first = (first, *texels.shape[1::-1]), first + len(blocks[-1])
            texels = _halved(texels)
    return Atlas(np.concatenate([*blocks, np.zeros(8, np.int32)]), mipmaps)


def _halved(texels: Array) -> Array:
    import cv2

    size = [max(side // 2, 1) for side in texels.shape[1::-1]]
    means = cv2.resize(np.square(texels, dtype=np.uint16), size, interpolation=cv2.INTER_AREA)
    return (np.sqrt(means, dtype=np.float32) + 0.5).astype(np.uint8)


@subroutine
def texture_sizes(atlas: Atlas, texture: Lanes) -> tuple[Lanes, Lanes]:
    _, width, height, _ = fetch(atlas.mipmaps, 4 * MIPMAPS * texture)
    return width, height


@subroutine
def read_atlas(atlas: Atlas, texture: Lanes, u: Lanes, v: Lanes, level: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Red, green, blue and cover, trilinearly. A texture spans (u, v) from 0 to 1, from its lower left corner."""
    level, u, v = clip(level, 0.0, MIPMAPS - 1.001), clip(u - floor(u), 0.0, 1.0), clip(v - floor(v), 0.0, 1.0)
    finer = ints(level)
    red = green = blue = cover = floats(0.0)
    for row in range(4):  # the two rows of texels in each of two mipmaps
        first, width, height, _ = fetch(atlas.mipmaps, 4 * (texture * MIPMAPS + finer + (row >> 1)))
        x, y = u * width + 0.5, (1.0 - v) * height + 0.5
        left, right = fetch_two(atlas.texels, first + (ints(y) + (row & 1)) * (width + 2) + ints(x))
        weight = _share(level - finer, row >> 1) * _share(y - ints(y), row & 1) * (1 / 255**2)
        across = x - ints(x)
        red += weight * _channel(left, right, 0, across)
        green += weight * _channel(left, right, 8, across)
        blue += weight * _channel(left, right, 16, across)
        cover += weight * _channel(left, right, 24, across)
    return red, green, blue, cover


@subroutine
def _share(fraction: Lanes, far: int) -> Lanes:
    return where(ints(far) > 0, fraction, 1.0 - fraction)


@subroutine
def _channel(left: Lanes, right: Lanes, shift: int, across: Lanes) -> Lanes:
    a, b = floats((left >> shift) & 0xFF), floats((right >> shift) & 0xFF)
    return mix(a * a, b * b, across)
