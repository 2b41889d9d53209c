"""The surface of a rock: pits and grain, from noise in space, which needs no map and never repeats."""

from grouser.render.lanemath import clip
from grouser.render.lanes import Lanes, bits, floats, floor, ints
from grouser.support.jit import inlined, subroutine

_FREQUENCIES = tuple(4.1 * 2.3**octave for octave in range(7))  # cells a metre


@subroutine
def stone_texture(point: tuple[Lanes, Lanes, Lanes], width: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The pits and grain of a rock, as octaves of value noise in its own space: the value, then the three slopes.

    An octave fades out before it is as fine as a pixel, which is `width` across.
    """
    value = east = north = up = floats(0.0)
    x, y, z = point
    for octave in range(7):
        frequency = _FREQUENCIES[octave]
        strength = clip(2.2 - (2.8 * frequency) * width, 0.0, 1.0)
        if not bits(strength > 0.0):
            break
        strength *= 0.55 + 0.15 * octave  # the mesh has the coarser relief
        # The lattice is turned, so that it lines up with no face.
        u, v, w = 0.8 * y + 0.6 * z, 0.36 * y - 0.8 * x - 0.48 * z, 0.64 * z - 0.6 * x - 0.48 * y
        noise, du, dv, dw = _value_noise(u * frequency, v * frequency, w * frequency, octave)
        value += strength * noise
        east += strength * (-0.8 * dv - 0.6 * dw)
        north += strength * (0.8 * du + 0.36 * dv - 0.48 * dw)
        up += strength * (0.6 * du - 0.48 * dv + 0.64 * dw)
    return value, east, north, up


@inlined
def _value_noise(u: Lanes, v: Lanes, w: Lanes, salt: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Noise between ±0.5, and its gradient."""
    u, v, w = u + 0.37 * salt, v + 0.61 * salt, w + 0.23 * salt
    i, j, k = floor(u), floor(v), floor(w)
    home = ints(i) * 0x1B873593 + ints(j) * 0x2545F491 + ints(k) * 0x632BE5AB + salt
    value = du = dv = dw = floats(0.0)
    for corner in range(8):
        a, b, c = corner & 1, corner >> 1 & 1, corner >> 2
        key = home + (a * 0x1B873593 + b * 0x2545F491 + c * 0x632BE5AB)
        height = ((key ^ (key >> 15)) * 0x85EBCA6B) * 2.0**-32
        (p, dp), (q, dq), (r, dr) = _weight(u - i, a), _weight(v - j, b), _weight(w - k, c)
        value += height * p * q * r
        du, dv, dw = du + height * dp * q * r, dv + height * p * dq * r, dw + height * p * q * dr
    return value, du, dv, dw


@inlined
def _weight(t: Lanes, far: int) -> tuple[Lanes, Lanes]:
    """The smooth weight of the near or the far lattice point, and its derivative."""
    weight, slope = t * t * (3.0 - 2.0 * t), 6.0 * t * (1.0 - t)
    return (weight, slope) if far else (1.0 - weight, 0.0 - slope)
