"""Finds when it is invented ground, or the lack of any, that decides whether the Sun shines on a place.

Ground beyond a file's edge is made up. The light is in doubt when the Sun clears the mapped ground, but is lower than
the invented skyline or than a mountain at the map's edge would be, up to 10°. That mountain is 2 km high, or as high as
the horizon map's highest point. On generated ground, any Sun under 10° is in doubt.
"""

import math

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.world.skyline import Skyline, angles_of
from grouser.world.sun import Track

# All assumed. A real skyline is seldom over 10° high or 2° low, and that of the invented ground seldom over 45°.
_HIGHEST_REAL, _LOWEST_REAL, _HIGHEST_INVENTED = map(math.radians, (10, 2, 45))
_UNKNOWN_RELIEF, _LEAST_RELIEF = 2000.0, 200.0  # m above a place: without a horizon map, and at least with one
_AZIMUTH_STEP = math.radians(1)
_EDGE_SAMPLES = 200


def rests_on_invention(skyline: Skyline, point: Floats, track: Track) -> Array:
    """For each time: whether the Sun clears the mapped ground, but is so low that what lies beyond could hide it."""
    ground, (azimuth, elevation) = skyline.ground, angles_of(track.sun)
    bottom, top = elevation - track.sun_radius, elevation + track.sun_radius
    if not (ground.elevation or ground.horizon):
        is_seeded = bool(len(ground.surface.noise) or len(ground.surface.craters))  # a plain plane is meant as it is
        return (bottom < _HIGHEST_REAL) & (top > -_LOWEST_REAL) & is_seeded
    doubtful = (bottom < _HIGHEST_INVENTED) & (top > -_HIGHEST_REAL)
    if not doubtful.any():
        return doubtful
    steps, which = np.unique(np.round(azimuth[doubtful] / _AZIMUTH_STEP), return_inverse=True)
    azimuths = steps * _AZIMUTH_STEP
    edge = _mapped_distance(skyline, point, azimuths)
    mapped, whole = skyline.elevation(point, azimuths, edge), skyline.elevation(point, azimuths)
    relief = max(float(ground.horizon.heights.max()) - point[2], _LEAST_RELIEF) if ground.horizon else _UNKNOWN_RELIEF
    unknown = np.minimum(np.arctan(relief / edge - edge / (2 * ground.planet.radius)), _HIGHEST_REAL)
    low, high = np.maximum(mapped, np.minimum(whole, 0) - _LOWEST_REAL), np.maximum(unknown, whole)
    doubtful[doubtful] = (top[doubtful] > low[which]) & (bottom[doubtful] < high[which]) & (high > low + 1e-3)[which]
    return doubtful


def _mapped_distance(skyline: Skyline, point: Floats, azimuths: Floats) -> Floats:
    """How far the site and the horizon map reach along each azimuth, less up to 6 %."""
    distances = np.geomspace(1.0, skyline.reach, _EDGE_SAMPLES)
    x, y = point[0] + np.outer(np.sin(azimuths), distances), point[1] + np.outer(np.cos(azimuths), distances)
    return np.where(skyline.is_mapped(x, y), distances, 1.0).max(axis=1)


def invention_note(skyline: Skyline, when: str) -> str:
    """`when` is empty, or begins with a space."""
    ground = skyline.ground
    if ground.horizon:
        why, fix = f"ground beyond the horizon map, {ground.horizon.name},", "a map can reach up to 200 km"
    elif ground.elevation:
        why, fix = "ground beyond the file's edge", "a wider map as terrain.horizon gives the real one"
    else:
        why, fix = "the site's real relief", "a map as terrain.horizon gives the real one"
    return f"An invented horizon decides the light{when}, as the Sun is so low that {why} could hide it; {fix}"
