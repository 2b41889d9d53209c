"""Arithmetic on lanes, and on three-vectors of them. A plain number or array may stand for either."""

from typing import Any

from grouser.render.lanes import (
    Lanes,
    Lanes3,
    bits,
    element,
    fabs,
    fetch,
    fetch_two,
    floats,
    floor,
    ints,
    lane_of,
    maximum,
    minimum,
    reinterpret,
    scale_halves,
    sqrt,
)
from grouser.support.arrays import Array
from grouser.support.jit import inlined


@inlined
def clip(a: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """NaN becomes `low`, so that the result is safe to index with."""
    return minimum(maximum(a, low), high)


@inlined
def lesser(a: Any, b: Any) -> Any:
    """`min` of plain numbers as one instruction, which gives `b` for NaN."""
    return a if a < b else b


@inlined
def greater(a: Any, b: Any) -> Any:
    return a if a > b else b


@inlined
def mix(a: Lanes, b: Lanes, share: Lanes) -> Lanes:
    return a + share * (b - a)


@inlined
def inner(a: Any, b: Any) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def scaled(a: Any, factor: Lanes) -> Lanes3:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def moved(a: Any, direction: Any, distance: Lanes) -> Lanes3:
    return a[0] + direction[0] * distance, a[1] + direction[1] * distance, a[2] + direction[2] * distance


@inlined
def product(a: Any, b: Any) -> Lanes3:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def blended(a: Any, b: Any, share: Lanes) -> Lanes3:
    return mix(a[0], b[0], share), mix(a[1], b[1], share), mix(a[2], b[2], share)


@inlined
def log2(a: Lanes) -> Lanes:
    """A fast piecewise-linear log2, exact at powers of two."""
    return floats(reinterpret(a)) * 2.0**-23 - 127.0


@inlined
def bilinear(table: Array, row_length: int, first: Lanes, u: Lanes, v: Lanes) -> Lanes:
    """Interpolate in a grid of floats that starts at the index `first`. (u, v) must be inside it."""
    column, row = ints(u), ints(v)
    at = first + row * row_length + column
    low, high = fetch_two(table, at), fetch_two(table, at + row_length)
    return mix(mix(low[0], low[1], u - column), mix(high[0], high[1], u - column), v - row)


@inlined
def mix_halves(a: Lanes, b: Lanes, share: Lanes) -> Lanes:
    """`mix` for ints that each hold two 16-bit fractions."""
    return scale_halves(a, share ^ -1) + scale_halves(b, share)


@inlined
def transformed(matrix: Any, a: Any) -> Lanes3:
    """The product with a matrix of nine numbers, row after row."""
    return (
        matrix[0] * a[0] + matrix[1] * a[1] + matrix[2] * a[2],
        matrix[3] * a[0] + matrix[4] * a[1] + matrix[5] * a[2],
        matrix[6] * a[0] + matrix[7] * a[1] + matrix[8] * a[2],
    )


@inlined
def normalized(a: Lanes3) -> Lanes3:
    return scaled(a, 1.0 / sqrt(maximum(inner(a, a), 1e-30)))


@inlined
def scramble(key: Lanes) -> Lanes:
    """A 32-bit hash of each lane: shifts and multiplications, with the constants of MurmurHash3's finaliser."""
    key = (key ^ ((key >> 16) & 0xFFFF)) * 0x85EBCA6B
    key = (key ^ ((key >> 13) & 0x7FFFF)) * 0xC2B2AE35
    return key ^ ((key >> 16) & 0xFFFF)


@inlined
def crossed(a: Lanes3, b: Lanes3) -> Lanes3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def wave(turns: Lanes) -> Lanes:
    """Two parabolas, within 0.06 of sin(2π turns)."""
    turn = turns - floor(turns + 0.5)
    return turn * (8.0 - 16.0 * fabs(turn))


@inlined
def fetch_alike(table: Array, starts: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """`fetch` from float32, with a fast path for when every lane has the same index."""
    at = lane_of(starts, 0)
    if bits(starts == at) != 0xFFFF:
        return fetch(table, starts)
    a, b, c, d = element(table, at), element(table, at + 1), element(table, at + 2), element(table, at + 3)
    return floats(a), floats(b), floats(c), floats(d)
