"""Conduction in a column of soil whose surface absorbs sunlight and radiates: ρ c ∂T/∂t = ∂/∂z (k ∂T/∂z)."""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.jit import kernel

STEFAN_BOLTZMANN = 5.670374419e-8  # W/m²/K⁴
_LAYERS, _GROWTH, _TOP_LAYER = 14, 1.4, 0.03  # the first is so thick, in skin depths; together they are 8 deep
_SCALE_HEIGHT = 0.06  # m, over which the soil goes from its figures at the surface to those at depth


class Climate(NamedTuple):
    day: float  # s from noon to noon
    albedo: tuple[float, float, float]  # A0 + a (i / 45°)³ + b (i / 90°)⁸ at the angle of incidence i
    emissivity: float
    conductivity: tuple[float, float]  # W/m/K, at the surface and at depth
    radiative: float  # k grows by this times (T / 350 K)³, as grains radiate to each other
    density: tuple[float, float]
    heat_flow: float  # W/m² from the interior
    sky: float  # K
    convection: float  # W/m²/K, between a rover and the air
    air: float  # K, where the air is dense enough to hold the ground near its own temperature; else 0


#: The Moon's figures are those of Hayne et al. (2017). The others are assumed: thermal inertias of 250 and 600.
CLIMATES = {
    "moon": Climate(
        2_551_443.0, (0.12, 0.06, 0.25), 0.95, (7.4e-4, 3.4e-3), 2.7, (1100.0, 1800.0), 0.018, 2.7, 0.0, 0.0
    ),
    "mars": Climate(88_775.2, (0.25, 0.0, 0.0), 0.95, (0.063, 0.063), 0.0, (1500.0, 1500.0), 0.02, 160.0, 1.0, 0.0),
    "earth": Climate(86_400.0, (0.3, 0.0, 0.0), 0.95, (0.3, 0.3), 0.0, (1600.0, 1600.0), 0.07, 265.0, 10.0, 288.0),
}


def albedo(climate: Climate, cosine: Floats) -> Floats:
    """For sunlight at the cosine of an angle of incidence."""
    angle, (normal, a, b) = np.arccos(cosine.clip(0, 1)), climate.albedo
    return np.asarray(normal + a * (angle / (math.pi / 4)) ** 3 + b * (angle / (math.pi / 2)) ** 8)


def surface_temperatures(climate: Climate, absorbed: Floats, step: float) -> Floats:
    """The surface's temperature at each of a series of absorbed fluxes, in W/m² and `step` seconds apart.

    The column starts near its mean temperature, so the first few days only serve to settle it.
    """
    skin = math.sqrt(climate.conductivity[1] / (climate.density[1] * 600.0) * climate.day / math.pi)
    thickness = _TOP_LAYER * skin * _GROWTH ** np.arange(_LAYERS)
    deep = 1 - np.exp((thickness / 2 - thickness.cumsum()) / _SCALE_HEIGHT)
    conductivity, density = (top + (bottom - top) * deep for top, bottom in (climate.conductivity, climate.density))
    radiating = climate.emissivity * STEFAN_BOLTZMANN
    incoming = absorbed + radiating * climate.sky**4
    balanced = ((incoming + climate.heat_flow) / radiating) ** 0.25  # of soil that stores no heat
    mean = climate.air or (balanced.mean() + 3 * np.mean(balanced**4) ** 0.25 * 0.95) / 4
    column = np.full(_LAYERS, balanced[0] if np.ptp(balanced) < 1e-6 and not climate.air else mean)
    surface = np.empty(len(absorbed))
    _conduct(
        climate, np.array([thickness, conductivity, density]), incoming, step, column, np.empty((3, _LAYERS)), surface
    )
    return surface


@kernel
def _conduct(
    climate: Climate, layers: Floats, incoming: Floats, step: float, column: Floats, scratch: Floats, surface: Floats
) -> None:
    """Implicit Euler, by the Thomas algorithm. Sweeping upward leaves each layer as T = offset + share x T above it,
    so the surface's balance is one equation, which Newton's method solves.
    """
    thickness, conductivity, density = layers[0], layers[1], layers[2]
    resistance, offset, share = scratch[0], scratch[1], scratch[2]
    radiating, exchange = climate.emissivity * STEFAN_BOLTZMANN, climate.convection * (climate.air > 0.0)
    top, last = column[0], len(column) - 1
    for index in range(len(incoming)):
        for i in range(last + 1):  # of half the layer
            resistance[i] = 0.5 * thickness[i] / (conductivity[i] * (1 + climate.radiative * (column[i] / 350.0) ** 3))
        for i in range(last, -1, -1):
            storage = density[i] * _specific_heat(column[i]) * thickness[i] / step
            above = 1 / (resistance[i] + (resistance[i - 1] if i else 0.0))
            diagonal, source = storage + above, storage * column[i] + climate.heat_flow * (i == last)
            if i < last:
                below = 1 / (resistance[i] + resistance[i + 1])
                diagonal, source = diagonal + below * (1 - share[i + 1]), source + below * offset[i + 1]
            offset[i], share[i] = source / diagonal, above / diagonal
        gain = incoming[index] + offset[0] / resistance[0] + exchange * climate.air
        loss = (1 - share[0]) / resistance[0] + exchange
        top = min((gain / radiating) ** 0.25, gain / loss)  # above the root, from where Newton's method falls to it
        for _ in range(5):
            top -= (radiating * top**4 + loss * top - gain) / (4 * radiating * top**3 + loss)
        surface[index] = above_it = top
        for i in range(last + 1):
            column[i] = above_it = offset[i] + share[i] * above_it


@kernel(forceinline=True)
def _specific_heat(kelvin: float) -> float:
    """In J/kg/K: the fit to Apollo's samples that Hayne et al. (2017) give."""
    t = max(kelvin, 10.0)
    return -3.6125 + t * (2.7431 + t * (2.3616e-3 + t * (-1.2340e-5 + t * 8.9093e-9)))
