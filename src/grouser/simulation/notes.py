"""The notes of a run's summary: what was assumed, what was asked for in vain, and where a model left its range."""

import math
from typing import TYPE_CHECKING

import numpy as np

from grouser.rovers.steering import Steering

if TYPE_CHECKING:
    from grouser.simulation.simulation import Simulation

#: The `[drive]` keys that only some modes use, with those modes.
_MODES_THAT_USE = {
    "controller": ("external",),
    "goal": ("waypoints", "autonomous", "external"),
    "waypoints": ("waypoints", "autonomous", "external"),
    "turn_rate_deg": ("constant",),
    "crab_deg": ("constant",),
    "skid": ("constant", "waypoints"),
}
_SUN_PERIOD, _MOST_SUN_SAMPLES = 600.0, 500  # s between two looks at the Sun, unless that takes more than so many


def scenario_notes(simulation: "Simulation") -> list[str]:
    """The notes that are known before the run starts."""
    world, drive, description = simulation.scenario.world, simulation.scenario.drive, simulation.rover.description
    notes = [*simulation._ground.notes, *description.assumptions]
    for key, modes in _MODES_THAT_USE.items():
        if getattr(drive, key) and drive.mode not in modes:
            wanted = " or ".join(f'"{mode}"' for mode in modes)
            unused = "run" if key == "controller" else "used"
            notes.append(f'drive.{key} is not {unused}, because drive.mode is "{drive.mode}" and not {wanted}')
    if world.sun and world.time:
        notes.append("world.sun is not used, because world.time places the Sun; remove one of them")
    if world.latitude_deg is not None and not world.time:
        notes.append("world.latitude_deg and world.longitude_deg are not used, because world.time is not given")
    planet = simulation._ground.planet.name
    if planet != "moon" and world.has_default_soil and description.wheels and description.contact != "rigid":
        notes.append(f"No soil is named, so {planet.title()} gets lunar regolith (keys: world.soil, rover.contact)")
    top_speed = Steering(description).top_speed
    if description.wheels and drive.mode in ("constant", "waypoints") and abs(drive.speed) > 1.001 * top_speed:
        notes.append(f"drive.speed is held to {top_speed:.3g} m/s; rover.motors.wheel.max_speed raises that")
    return notes


def run_notes(simulation: "Simulation") -> list[str]:
    """All the notes, up to the present time."""
    return [*scenario_notes(simulation), *_sun_notes(simulation), *simulation._engine.validity_notes()]


def _sun_notes(simulation: "Simulation") -> list[str]:
    moves = simulation.scenario.world.time is not None
    count = min(math.ceil(simulation.time / _SUN_PERIOD) + 1, _MOST_SUN_SAMPLES) if moves else 1
    times = np.linspace(0.0, simulation.time, count)
    elevations = np.degrees([simulation._sun.angles(time)[1] for time in times])
    if elevations.min() >= 0:
        return []
    when = "" if elevations.max() < 0 else f" for part of the run, first by {times[elevations < 0][0]:g} s"
    return [
        f"The Sun is below the horizon{when} (its elevation is as low as {elevations.min():.1f} degrees), so the "
        f"cameras see little or no sunlight (key: world.{'time' if moves else 'sun'})"
    ]
