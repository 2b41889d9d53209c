"""Two square patches of fine relief that wrap at their edges. Their figures are assumed, and chosen by eye."""

import functools
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array

GRAINS, HUMMOCKS = 512, 1024  # texels along a side


class SoilTexture(NamedTuple):
    heights: Array  # float32, in texels
    albedo: Array  # float32, about 1


@functools.cache
def grains() -> SoilTexture:
    """Dust, clods and pebbles, for texels of 2 mm."""
    random = np.random.default_rng(11)
    rough = band_noise(random, GRAINS, 2.5, 12, 1.0)
    patchy = band_noise(random, GRAINS, 40, 150, 0.0)
    heights = 0.13 * rough + 0.35 * band_noise(random, GRAINS, 10, 70, 0.9)
    clods = np.maximum(band_noise(random, GRAINS, 4, 16, 0.3) + 0.25 * patchy - 1.5, 0)
    heights += 1.1 * clods
    albedo = 1 + 0.11 * band_noise(random, GRAINS, 2, 50, 0.0) + 0.12 * clods
    for radius in spot_sizes(random, 240, 1.8, 8.0):
        window, rho = random_spot(random, GRAINS, radius, 1.5, 0.3)
        dome = np.sqrt(np.maximum(1 - rho**2 + 0.2 * rough[window], 0)) * (rho < 1.3)
        heights[window] += random.uniform(0.4, 0.9) * radius * dome
        albedo[window] *= 1 + random.uniform(-0.15, 0.75) * np.minimum(3 * dome, 1)
    return SoilTexture(heights, albedo)


@functools.cache
def hummocks() -> SoilTexture:
    """Soft lumps and the smallest craters, for texels of 13.5 mm."""
    random = np.random.default_rng(12)
    heights = 0.55 * band_noise(random, HUMMOCKS, 5, 160, 0.95)
    albedo = 1 + 0.065 * band_noise(random, HUMMOCKS, 3, 120, 0.0)
    for radius in spot_sizes(random, 1700, 2.8, 18.0):
        window, rho = random_spot(random, HUMMOCKS, radius, 2.0, 0.08)
        youth = random.uniform() ** 3
        bowl = 0.45 * np.exp(-2.2 * rho**2) * rho**2 * 2.2 - np.exp(-2.6 * rho**2) * (1 - 0.9 * rho**2)
        heights[window] += (0.1 + 0.32 * youth) * radius * bowl * (rho < 2)
        albedo[window] *= 1 + 0.15 * youth * np.exp(-1.2 * rho**2)
    return SoilTexture(heights, albedo)


def band_noise(random: np.random.Generator, size: int, shortest: float, longest: float, hurst: float) -> Array:
    """Noise of RMS 1 between two wavelengths, whose amplitude an octave grows as wavelength^hurst."""
    along, across = np.fft.fftfreq(size).astype(np.float32), np.fft.rfftfreq(size).astype(np.float32)
    squared = along[:, None] ** 2 + across**2
    gain = np.exp(-squared * shortest**2) * squared / (squared + longest**-2) ** (1.5 + hurst / 2)
    spectrum = (random.random((*squared.shape, 2), np.float32) - 0.5).view(np.complex64)[..., 0]
    noise = np.fft.irfft2(spectrum * gain)
    return noise / noise.std()


def spot_sizes(random: np.random.Generator, count: int, smallest: float, largest: float) -> list[float]:
    """Radii with N(≥ r) ∝ 1 / r²."""
    return (random.uniform(largest**-2, smallest**-2, count) ** -0.5).tolist()


def random_spot(
    random: np.random.Generator, size: int, radius: float, reach: float, oval: float
) -> tuple[tuple[Array, Array], Array]:
    """The texels round a random place, and their distances from it in the radii of a random ellipse."""
    u, v = random.uniform(0, size, 2)
    offsets = np.arange(-int(reach * radius) - 1, int(reach * radius) + 2)
    east, north = (offsets - u % 1) / radius, (offsets[:, None] - v % 1) / radius
    stretch, shear = random.uniform(-oval, oval, 2)
    rho = np.hypot((1 + stretch) * east + shear * north, (1 - stretch) * north + shear * east)
    return ((offsets[:, None] + int(v)) % size, (offsets + int(u)) % size), rho
