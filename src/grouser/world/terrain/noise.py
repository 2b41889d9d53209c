"""Roughness and hills: sums of gradient noise, each octave turned and shifted so that no grid shows."""

import math

import numpy as np

from grouser.support.arrays import Record, Records, record_type, records
from grouser.support.jit import kernel
from grouser.world.terrain.hashing import cell_key, fraction, salt_for
from grouser.world.terrain.settings import HillSettings

NOISE_OCTAVE = record_type(salt="u8", wavelength="f8", amplitude="f8", cos="f8", sin="f8", shift="f8")

# Amplitude grows as wavelength^H. Assumed, within the 0.5 to 0.95 that is reported for the Moon.
HURST_EXPONENT = 0.8
_ROUGH_WAVELENGTHS = (8.0, 4.0, 2.0, 1.0, 0.5, 0.25)
# Measured on two million samples: the RMS difference over 1 m of those octaves at amplitude wavelength^H, and the RMS
# of one octave at amplitude 1.
_UNIT_ROUGHNESS = 0.398
_UNIT_RMS = 0.111


def noise_octaves(seed: int, roughness: float, hills: HillSettings | None) -> Records:
    """The octaves, longest first, of hills and of an RMS height difference of `roughness` over 1 m."""
    waves = []
    if hills and hills.height:
        shares = np.array([1.0, 0.4, 0.16, 0.06])
        shares *= hills.height / (_UNIT_RMS * np.linalg.norm(shares))
        waves += [(100 + i, hills.wavelength / 2**i, share) for i, share in enumerate(shares)]
    if roughness:
        waves += [(i, w, roughness / _UNIT_ROUGHNESS * w**HURST_EXPONENT) for i, w in enumerate(_ROUGH_WAVELENGTHS)]
    rows = []
    for index, wavelength, amplitude in sorted(waves, key=lambda wave: -wave[1]):
        turn = 0.5 + 2.4 * index
        row = {"salt": salt_for(seed, 1, index), "wavelength": wavelength, "amplitude": amplitude}
        rows.append(row | {"cos": math.cos(turn), "sin": math.sin(turn), "shift": 0.37 + 0.618 * index})
    return records(NOISE_OCTAVE, rows)


@kernel
def noise_height(octave: Record, x: float, y: float) -> float:
    """One octave of gradient noise, on a lattice of `wavelength`, with two continuous derivatives."""
    u = (octave.cos * x + octave.sin * y) / octave.wavelength + octave.shift
    v = (octave.cos * y - octave.sin * x) / octave.wavelength + octave.shift
    column, row = math.floor(u), math.floor(v)
    u, v = u - column, v - row
    east, north = _fade(u), _fade(v)
    south_edge = (1 - east) * _ramp(octave.salt, column, row, u, v)
    south_edge += east * _ramp(octave.salt, column + 1, row, u - 1, v)
    north_edge = (1 - east) * _ramp(octave.salt, column, row + 1, u, v - 1)
    north_edge += east * _ramp(octave.salt, column + 1, row + 1, u - 1, v - 1)
    return octave.amplitude * (south_edge + north * (north_edge - south_edge))


@kernel
def _ramp(salt: np.uint64, column: int, row: int, u: float, v: float) -> float:
    """A lattice point's random plane. Its offset keeps the noise from being zero at every lattice point."""
    key = cell_key(salt, column, row)
    return (fraction(key, 0) - 0.5) * u + (fraction(key, 1) - 0.5) * v + 0.3 * (fraction(key, 2) - 0.5)


@kernel
def _fade(t: float) -> float:
    return t * t * t * (t * (6 * t - 15) + 10)
