"""A run's notes on its light: a Sun that is down, and one that is so low that an invented horizon decides it."""

import math

import numpy as np

from grouser.simulation.scene import Scene
from grouser.support.arrays import Array, Floats
from grouser.world.eclipses import eclipse_notes
from grouser.world.invented_horizon import invention_note, rests_on_invention
from grouser.world.skyline import angles_of

_PERIOD, _MOST_SAMPLES = 600.0, 500  # s between two looks at the Sun, unless that takes more than so many
_HEIGHT = 1.0  # m above the ground


def sun_notes(scene: Scene) -> list[str]:
    """The first half of the run is judged where the rovers started, and the second where they are."""
    ground, skyline, moves, now = scene.ground, scene.skyline, scene.scenario.world.time is not None, scene.physics.time
    times = np.linspace(0.0, now, min(math.ceil(now / _PERIOD) + 1, _MOST_SAMPLES) if moves else 1 + (now > 0))
    whole = scene.sun.track(times)
    elevations = angles_of(whole.sun)[1]
    clearances, invented = np.full(len(times), np.inf) if ground.horizon else elevations, np.zeros(len(times), bool)
    for rover in scene.rovers.values() if moves or ground.elevation or ground.horizon else ():
        for (x, y, *_), half in (
            (rover.member.rover.position, times <= now / 2),
            (rover.truth.position, times > now / 2),
        ):
            point, track = np.array([x, y, ground.undisturbed_height(x, y) + _HEIGHT]), scene.sun.track(times[half])
            invented[half] |= rests_on_invention(skyline, point, track)
            if ground.horizon:
                above = elevations[half] - skyline.elevation(point, angles_of(track.sun)[0])
                clearances[half] = np.minimum(clearances[half], above)
    notes = []
    if (is_down := clearances < 0).any():
        lowest = math.degrees(clearances.min())
        depth = f"as far as {-lowest:.1f} degrees under the skyline" if ground.horizon else ""
        notes.append(
            f"The Sun is below the horizon{_when(times, is_down)} "
            f"({depth or f'its elevation is as low as {lowest:.1f} degrees'}), so the cameras see little or no "
            f"sunlight (key: world.{'time' if moves else 'sun'})"
        )
    if invented.any():
        notes.append(invention_note(skyline, _when(times, invented)))
    return notes + (eclipse_notes(whole, times) if moves and not is_down.all() else [])


def _when(times: Floats, chosen: Array) -> str:
    return "" if chosen.all() else f" for part of the run, first by {times[chosen][0]:g} s"
