"""Sunlight under the air, and on a panel. The simulator and the planners share these laws, which take arrays."""

import numpy as np
from numpy.typing import ArrayLike

from grouser.rovers.power.figures import Panel
from grouser.support.arrays import Floats

_DAY = 86_400.0  # s
_LOWEST_SUN = 0.025  # the sine of the elevation at which the path through the air is longest, 40 times the vertical


def daylight(irradiance: ArrayLike, up: ArrayLike, optical_depth: float) -> tuple[Floats, Floats]:
    """The beam on a surface that faces the Sun, and the sky's light on level ground, in W/m².

    `irradiance` is G above the air, and `up` the sine μ of the Sun's elevation. The beam is G exp(−τ / μ). The total
    on level ground is G μ T, where T has the two exponentials of a two-stream model. Its six constants are fitted to
    the table that Appelbaum and Flood (1990) give for Mars's dust.
    """
    above, up = np.asarray(irradiance, float), np.maximum(up, 0.0)
    if not optical_depth:
        return above + 0.0 * up, 0.0 * above * up
    beam = np.exp(-optical_depth / np.maximum(up, _LOWEST_SUN))
    scattered = 0.275 + up * (0.484 + 0.400 * up)
    total = scattered * np.exp(-0.252 * optical_depth) + (1 - scattered) * np.exp(-0.539 * optical_depth / (up + 0.047))
    return above * beam, above * up * np.maximum(total - beam, 0.0)


def turned_to_sun(normal: Floats, axis: Floats, sun: Floats) -> Floats:
    """A panel's normal, after it has turned about an axis to face the Sun as well as it can. Vectors are [..., 3]."""
    tilt = np.sum(normal * axis, axis=-1, keepdims=True)
    across = sun - np.sum(sun * axis, axis=-1, keepdims=True) * axis
    length = np.linalg.norm(across, axis=-1, keepdims=True)
    turned = tilt * axis + np.sqrt(np.maximum(1 - tilt**2, 0.0)) * across / np.maximum(length, 1e-12)
    return np.where(length > 1e-9, turned, normal)


def panel_rating(panel: Panel, time: ArrayLike) -> Floats:
    """The watts that a panel gives for each W/m² on its face, under the dust that it has by a time of the run."""
    clear = (1 - panel.dust) * (1 - panel.dust_per_day) ** (np.asarray(time) / _DAY)
    return np.asarray(panel.area * panel.efficiency * clear)


def irradiance_on(normal: Floats, sun: Floats, beam: Floats | float, sky: Floats | float) -> Floats:
    """On a surface, from the beam that reaches it and from a sky that is equally bright all over."""
    return np.asarray(beam * np.maximum(np.sum(normal * sun, axis=-1), 0.0) + sky * (1 + normal[..., 2]) / 2)
