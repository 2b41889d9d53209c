"""The soil that a plate or a bucket carries. It has weight, and falls out when the carrier tilts."""

import math

from grouser.dynamics.slumping import heap_along
from grouser.support.arrays import Record
from grouser.support.jit import kernel
from grouser.support.vectors import add, clamp, rotate, vector
from grouser.world.terrain.rut_window import NOBODY, RutWindow

_FULL_COS = math.cos(math.radians(45))  # a bucket whose opening is tilted by less than this holds all that it can
_POURING_TIME = 0.3  # s; assumed
_BATCH = 0.2  # cubic cells of soil that fall before they are put on the lattice


@kernel(forceinline=True)
def room_for_soil(carrier: Record, repose: float) -> float:
    """The volume that a carrier holds as it is now tilted."""
    upward = rotate(carrier.rotation, vector(carrier.opening))[2]
    if carrier.is_bucket:
        return carrier.capacity * clamp(upward / _FULL_COS, 0.0, 1.0)
    return carrier.capacity * max(repose - math.sqrt(max(1.0 - upward * upward, 0.0)) / max(abs(upward), 1e-9), 0.0)


@kernel
def pour(window: RutWindow, carrier: Record, repose: float, step: float) -> None:
    """Let out what a carrier cannot hold, on the ground under its lip."""
    excess = max(carrier.load - room_for_soil(carrier, repose), 0.0)
    poured = min(excess, max(excess * step / (step + _POURING_TIME), 1e-3 * window.cell**3))
    carrier.load, carrier.falling = carrier.load - poured, carrier.falling + poured
    if carrier.falling > _BATCH * window.cell**3 or (carrier.falling > 0.0 and poured == excess):
        x, y, z = rotate(carrier.rotation, vector(carrier.opening))
        # Soil leaves a bucket by its opening, and a plate by its lower edge.
        reach = 0.5 * carrier.breadth * (1.0 if carrier.is_bucket else math.copysign(1.0, z))
        level = max(math.hypot(x, y), 1e-9)
        east, north = reach * x / level, reach * y / level
        middle = add(vector(carrier.position), rotate(carrier.rotation, vector(carrier.load_center)))
        heap_along(window, (middle[0] + east, middle[1] + north), (-north, east), carrier.falling, NOBODY)
        carrier.falling = 0.0
