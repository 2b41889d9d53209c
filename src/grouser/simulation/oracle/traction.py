"""The steepest climb that a soil bears under a rover, from the steady running of its wheels."""

import math
from collections.abc import Sequence

import numpy as np

from grouser.dynamics.steady import TRIAL, steady_running
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, records
from grouser.world.soil import Soil
from grouser.world.terrain.placed import PlacedSettings

MAX_SLIP = 0.6
FIRM = 1.0  # the traction of rigid ground: 45°, which is beyond any rover's own limit
_SLIPS = np.linspace(0.15, MAX_SLIP, 4)  # in loose soil, the pull is greatest at a low slip
_SLOPES = np.tan(np.radians(np.arange(0, 36, 2.5)))
_RIM_SPEED = 0.3  # radii a second, as on the wheel rig


def steepest_climb(rover: RoverDescription, soil: Soil, gravity: float) -> float:
    """The tangent of the slope on which the wheels, equally loaded, slip by MAX_SLIP. It is negative if they slip by
    more on level ground.
    """
    if rover.contact not in ("soft", "bekker"):
        return FIRM
    count = len(rover.wheels)
    shared = {"mass_share": rover.mass / count, "in_line": max(count // 2, 1)}
    wheels = [
        {name: getattr(wheel, name) for name in ("radius", "width", "grouser_height", "grouser_count")}
        | {"compliance": 1 / wheel.stiffness if wheel.stiffness else 0.0, **shared}
        for wheel in rover.wheels
    ]
    kinds, counts = np.unique(records(TRIAL, wheels), return_counts=True)
    trials = np.tile(kinds, (len(_SLOPES), len(_SLIPS), 1))
    trials["slope"] = _SLOPES[:, None, None]
    trials["load"] = rover.mass * gravity / count / np.hypot(1, trials["slope"])
    trials["rim_speed"] = _RIM_SPEED * trials["radius"]
    trials["forward"] = trials["rim_speed"] * (1 - _SLIPS[:, None])
    pulls = steady_running(trials.ravel(), soil, gravity, rover.contact == "soft")[:, 0].reshape(trials.shape)
    spare = np.average(pulls / trials["load"], axis=2, weights=counts).max(axis=1) - _SLOPES
    if spare[0] <= 0:
        return float(spare[0])
    return float(np.interp(0.0, -np.minimum.accumulate(spare), _SLOPES))


def traction_map(
    rover: RoverDescription, soil: Soil, patches: Sequence[PlacedSettings], gravity: float, x: Floats, y: Floats
) -> Array:
    """[y, x] `steepest_climb` at each node of a grid. Where patches overlap, the last one lies on top."""
    climbs = {soil: steepest_climb(rover, soil, gravity)}
    traction = np.full((len(y), len(x)), climbs[soil], np.float32)
    for patch in patches:
        (east, north), own = patch.position, patch.soil or soil
        length, width = patch.size or (patch.diameter or 0.0,) * 2
        reach = math.hypot(length, width) / 2
        columns = slice(*np.searchsorted(x, (east - reach, east + reach)))
        rows = slice(*np.searchsorted(y, (north - reach, north + reach)))
        offsets = (x[columns] - east + 1j * (y[rows, None] - north)) * np.exp(-1j * math.radians(patch.heading_deg))
        along, across = abs(offsets.real) / (length / 2), abs(offsets.imag) / (width / 2)
        inside = (np.maximum(along, across) if patch.size else np.hypot(along, across)) <= 1
        if inside.any():
            if own not in climbs:
                climbs[own] = steepest_climb(rover, own, gravity)
            traction[rows, columns][inside] = climbs[own]
    return traction
