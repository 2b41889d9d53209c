"""Finds when the Earth stands before the Sun in the Moon's sky. No model of light takes that into account."""

import numpy as np

from grouser.support.arrays import Floats
from grouser.world.sun import Track


def eclipse_notes(track: Track, times: Floats) -> list[str]:
    if track.earth is None:
        return []
    apart = np.linalg.norm(track.sun - track.earth, axis=1)
    eclipsed = (apart < track.earth_radius) & (track.earth_radius > track.sun_radius)
    if not eclipsed.any():
        return []
    return [
        f"The Earth eclipses the Sun, first by {times[eclipsed][0] / 3600:,.1f} h. Eclipses are not modelled, so the "
        "Sun shines on through up to 4 h that would be dark"
    ]
