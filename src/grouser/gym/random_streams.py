"""The numbers of `sensors.timing.generator` in a kernel: SeedSequence and PCG64, under Numba's distributions."""

import zlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload
from numba.np.random import distributions, generator_core

from grouser.support.arrays import Array, Record, record_type
from grouser.support.jit import kernel

_intrinsic: Callable[[Any], Any] = intrinsic  # its functions are called without their first argument
_overload: Any = overload
_WORD = 2**32 - 1
# The constants of NumPy's bit_generator.pyx and pcg64.h.
_INIT_A, _MULT_A, _INIT_B, _MULT_B = 0x43B0D7E5, 0x931E8875, 0x8B51F9DD, 0x58F38DED
_MIX_LEFT, _MIX_RIGHT = 0xCA01F9DD, 0x4973F715
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645

STREAM = record_type(
    key=("i8", 4),  # the seed's and the sensor's words of 32 bits
    key_length="i8",
    pool=("i8", 4),
    state=("u8", 2),  # high and low
    increment=("u8", 2),
    spare="i8",  # the half of 64 bits that has not been used, or −1
)
_STREAM_TYPE = numba.from_dtype(STREAM)
#: Each takes a STREAM, and gives what a `Generator` would.
normal: Callable[[Record], float] = distributions.random_standard_normal
normal_float32: Callable[[Record], float] = distributions.random_standard_normal_f
uniform_float32: Callable[[Record], float] = generator_core.next_float


def make_stream(seed: int, sensor: str) -> Array:
    """One STREAM. The seed is under 2⁶⁴."""
    key = [seed & _WORD, *([seed >> 32] if seed >> 32 else []), zlib.crc32(sensor.encode())]
    stream = np.zeros(1, STREAM)
    stream["key"][0, : len(key)], stream["key_length"] = key, len(key)
    return stream


@kernel
def restart(stream: Record, index: int) -> None:
    """Go to the start of `generator(seed, sensor, index)`, for an index under 2³²."""
    pool, factor = stream.pool, _INIT_A
    for place in range(4):
        pool[place], factor = _hashed(index if place == stream.key_length else stream.key[place], factor, _MULT_A)
    for source in range(4):
        for target in range(4):
            if source != target:
                word, factor = _hashed(pool[source], factor, _MULT_A)
                mixed = (_MIX_LEFT * pool[target] - _MIX_RIGHT * word) & _WORD
                pool[target] = mixed ^ mixed >> 16
    high, factor = _two_words(pool[0], pool[1], _INIT_B)
    low, factor = _two_words(pool[2], pool[3], factor)
    sequence_high, factor = _two_words(pool[0], pool[1], factor)
    sequence_low, factor = _two_words(pool[2], pool[3], factor)
    one = np.uint64(1)
    stream.increment[0] = sequence_high << one | sequence_low >> np.uint64(63)
    stream.increment[1] = sequence_low << one | one
    stream.state[1] = stream.increment[1] + low
    stream.state[0] = stream.increment[0] + high + np.uint64(stream.state[1] < low)
    stream.spare = -1
    _next_64_bits(stream)


@kernel
def _hashed(word: int, factor: int, multiplier: int) -> tuple[int, int]:
    """The hash of a word, and the next factor."""
    following = (factor * multiplier) & _WORD
    word = ((word ^ factor) * following) & _WORD
    return word ^ word >> 16, following


@kernel
def _two_words(first: int, second: int, factor: int) -> tuple[np.uint64, int]:
    low, factor = _hashed(first, factor, _MULT_B)
    high, factor = _hashed(second, factor, _MULT_B)
    return np.uint64(high << 32 | low), factor


@_intrinsic
def _stepped(_: Any, high: Any, low: Any, added_high: Any, added_low: Any) -> Any:
    """The multiplier times a number of 128 bits, plus another."""
    wide, half = ir.IntType(128), ir.IntType(64)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = (builder.zext(value, wide) for value in values)
        state, added = builder.or_(builder.shl(a, wide(64)), b), builder.or_(builder.shl(c, wide(64)), d)
        state = builder.add(builder.mul(state, wide(_MULTIPLIER)), added)
        halves = builder.trunc(builder.lshr(state, wide(64)), half), builder.trunc(state, half)
        return context.make_tuple(builder, signature.return_type, halves)

    return numba.types.UniTuple(numba.uint64, 2)(high, low, added_high, added_low), generate


@kernel(forceinline=True)
def _next_64_bits(stream: Record) -> np.uint64:
    high, low = _stepped(stream.state[0], stream.state[1], stream.increment[0], stream.increment[1])
    stream.state[0], stream.state[1] = high, low
    bits, turn = high ^ low, high >> np.uint64(58)
    rotated: np.uint64 = bits >> turn | bits << ((np.uint64(64) - turn) & np.uint64(63))
    return rotated


@kernel(forceinline=True)
def _next_32_bits(stream: Record) -> np.uint32:
    if stream.spare >= 0:
        spare, stream.spare = stream.spare, -1
        return np.uint32(spare)
    bits = _next_64_bits(stream)
    stream.spare = bits >> np.uint64(32)
    return np.uint32(bits)


@kernel(forceinline=True)
def _next_double(stream: Record) -> float:
    return float(_next_64_bits(stream) >> np.uint64(11)) / 2.0**53


def _offer(stub: Any, function: Any) -> None:
    """Let Numba's distributions draw from a STREAM."""
    _overload(stub)(lambda bitgen: (lambda bitgen: function(bitgen)) if bitgen == _STREAM_TYPE else None)


_offer(generator_core.next_uint64, _next_64_bits)
_offer(generator_core.next_uint32, _next_32_bits)
_offer(generator_core.next_double, _next_double)
