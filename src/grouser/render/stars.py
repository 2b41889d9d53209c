"""The stars: the brightest where they are, and the rest at random in the right numbers."""

import functools

import numpy as np

from grouser.support.arrays import Floats

_SUN_MAGNITUDE = -26.74  # from the Earth
_FAINTEST, _COUNT = 6.5, 9000
_GROWTH = 0.52  # of the logarithm of the number of stars, for each magnitude

# Right ascension and declination in degrees at J2000, and visual magnitude. A pair that the eye sees as one is summed.
_BRIGHTEST = {
    "Sirius": (101.29, -16.72, -1.46),
    "Canopus": (95.99, -52.70, -0.72),
    "Rigil Kentaurus": (219.90, -60.84, -0.27),
    "Arcturus": (213.92, 19.18, -0.04),
    "Vega": (279.23, 38.78, 0.03),
    "Capella": (79.17, 46.00, 0.08),
    "Rigel": (78.63, -8.20, 0.12),
    "Procyon": (114.83, 5.22, 0.38),
    "Achernar": (24.43, -57.24, 0.46),
    "Betelgeuse": (88.79, 7.41, 0.50),
    "Hadar": (210.96, -60.37, 0.61),
    "Altair": (297.70, 8.87, 0.77),
    "Acrux": (186.65, -63.10, 0.77),
    "Aldebaran": (68.98, 16.51, 0.85),
    "Antares": (247.35, -26.43, 0.96),
    "Spica": (201.30, -11.16, 0.98),
    "Pollux": (116.33, 28.03, 1.14),
    "Fomalhaut": (344.41, -29.62, 1.16),
    "Deneb": (310.36, 45.28, 1.25),
    "Mimosa": (191.93, -59.69, 1.25),
    "Regulus": (152.09, 11.97, 1.35),
}


@functools.cache
def catalogue() -> tuple[Floats, Floats]:
    """Unit vectors in the celestial frame, and each star's light over the Sun's at the Earth, the brightest first."""
    ascension, declination, magnitudes = np.transpose(list(_BRIGHTEST.values()))
    a, d = np.radians([ascension, declination])
    ways = np.column_stack([np.cos(d) * np.cos(a), np.cos(d) * np.sin(a), np.sin(d)])
    others = np.random.default_rng(1).normal(size=(_COUNT - len(ways), 3))
    fainter = _FAINTEST + np.log10(np.arange(len(ways) + 1, _COUNT + 1) / _COUNT) / _GROWTH
    ways = np.vstack([ways, others / np.linalg.norm(others, axis=1, keepdims=True)])
    return ways, 10 ** (-0.4 * (np.concatenate([magnitudes, fainter]) - _SUN_MAGNITUDE))
