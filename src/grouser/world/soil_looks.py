"""What each soil looks like beside its planet's usual one. All the figures are assumed."""

import functools
import math

from grouser.world.soil import Soil, load_soil

Look = tuple[tuple[float, float, float], float]  # a factor on red, green and blue; and on the contrast of the grain

_LOOKS: dict[str, Look] = {
    "lunar-nominal": ((1, 1, 1), 1),
    "lunar-lrv": ((0.88, 0.88, 0.89), 1.05),
    "grc-1": ((1.55, 1.48, 1.3), 0.85),  # a quartz sand
    "grc-3": ((1.35, 1.25, 1.05), 0.95),  # the same with silt
    "mars-m90": ((1.25, 1.12, 0.98), 0.8),  # a fine, wind-blown sand
    "mars-mojave": ((1.08, 0.88, 0.78), 1.1),  # crushed basalt
    "tohoku": ((0.78, 0.79, 0.82), 1),
    "toyoura": ((1.6, 1.45, 1.15), 0.75),  # a fine, even sand
    "hit": ((1.3, 1.18, 0.95), 0.9),
    "kls-1": ((0.68, 0.69, 0.73), 1.15),
    "cmu-sand": ((1.45, 1.4, 1.3), 0.85),
    "dry-sand": ((1.45, 1.33, 1.1), 0.8),
    "sandy-loam": ((0.72, 0.64, 0.55), 1.2),
    "clay": ((0.62, 0.5, 0.43), 0.7),
}


def soil_look(soil: Soil) -> Look:
    """A soil of the user's own looks like the named one that is nearest in its bearing and its strength."""

    def figures(one: Soil) -> tuple[float, ...]:
        pressure = max(one.kc / 0.2 + one.kphi, 1.0) * 0.02**one.n  # under a plate 0.2 m wide, 2 cm down
        return math.log(pressure), one.friction_angle_deg / 10, math.log(one.cohesion + 500)

    return _LOOKS[min(_LOOKS, key=lambda name: math.dist(figures(_named(name)), figures(soil)))]


_named = functools.cache(load_soil)
