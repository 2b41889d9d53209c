"""Random numbers as pure functions of a seed and a place, so that any part of the world can be made by itself."""

import math

import numpy as np

from grouser.support.jit import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mix(key: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser (Steele, Lea and Flood 2014)."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@kernel
def cell_key(salt: np.uint64, column: int, row: int) -> np.uint64:
    return mix(
        salt + np.uint64(column) * np.uint64(0xD1342543DE82EF95) + np.uint64(row) * np.uint64(0xAF251AF3B0F025B5)
    )


@kernel
def child_key(key: np.uint64, index: int) -> np.uint64:
    return mix(key + np.uint64(index + 1) * _GOLDEN)


@kernel
def fraction(key: np.uint64, part: int) -> float:
    """One of the three independent numbers in (0, 1) that a key holds, of 21 bits each."""
    return (np.int64((key >> np.uint64(21 * part)) & np.uint64(0x1FFFFF)) + 0.5) / 2097152.0


@kernel
def poisson(key: np.uint64, mean: float, chance_of_none: float) -> int:
    """A Poisson count by inversion. `chance_of_none` is exp(−mean)."""
    left = fraction(key, 0) - chance_of_none
    count, term = 0, chance_of_none
    while left > 0.0 and count < 64:
        count += 1
        term *= mean / count
        left -= term
    return count


def salt_for(seed: int, purpose: int, octave: int = 0) -> np.uint64:
    """An independent stream for each purpose and octave. NumPy keeps SeedSequence's output stable across versions."""
    return np.uint64(np.random.SeedSequence([seed, purpose, octave + 64]).generate_state(1, np.uint64)[0])


def octaves_between(smallest: float, largest: float) -> range:
    """The exponents e, largest first, of the size classes [2^e, 2^(e+1)) that meet [smallest, largest).

    The classes are fixed, so that changing a size limit adds or removes features and moves none.
    """
    return range(math.ceil(math.log2(largest)) - 1, math.floor(math.log2(smallest)) - 1, -1)
