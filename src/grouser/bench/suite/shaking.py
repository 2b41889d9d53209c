"""The controller experiment of Bao et al.: does slowing with slope steady the chassis?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grouser.bench.measurement import Measurement
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation

#: Waypoints lead through two shallow craters, with level ground before and after.
COURSE = {
    "terrain": {"source": "flat", "roughness": 0.02},
    "drive": {"mode": "autonomous", "goal": [14, 0], "waypoints": [[4.5, 0], [9.5, 0]]},
}
CRATERS = [{"kind": "crater", "position": [x, 0], "diameter": 4.0, "depth": 0.32} for x in (4.5, 9.5)]
_LONGEST = 300.0  # s


class Vibration(NamedTuple):
    """The chassis's vibration, measured only while the rover is driving."""

    seconds: float
    heave: float  # RMS of the acceleration along the chassis's z, about its mean over a second
    rocking: float  # RMS of the roll and pitch rates
    worst_rocking: float  # their 99th percentile


def vibration(seed: int, speed: float, slow_on_slopes: bool) -> Vibration:
    keys = {"seed": seed, "terrain.place": CRATERS, "drive.speed": speed, "drive.slow_on_slopes": slow_on_slopes}
    simulation = Simulation(load_scenario(COURSE, keys))
    rover, heave, rocking = simulation.rover, [], []
    while not simulation.ground_station.finished and rover.time < _LONGEST:
        rover.sleep(1.0)
        samples, status = rover.imu.read_all(), simulation.ground_station.status
        if status and status.activity == "driving":
            heave.append(np.var([sample.acceleration[2] for sample in samples]))
            rocking += [np.hypot(*sample.angular_velocity[:2]) for sample in samples]
    spreads = np.sqrt([np.mean(heave), np.mean(np.square(rocking))]).tolist()
    return Vibration(len(heave), spreads[0], spreads[1], float(np.percentile(rocking, 99)))


def measure(quick: bool) -> Iterator[Measurement]:
    """Compare slowing on slopes with two constant speeds: its top speed, and the one that takes the same time."""
    seeds, speed = range(1, 2 if quick else 3), 0.3

    def mean(speed: float, slow_on_slopes: bool) -> Vibration:
        return Vibration(*np.mean([vibration(seed, speed, slow_on_slopes) for seed in seeds], axis=0))

    constant, slowing = mean(speed, False), mean(speed, True)
    as_slow = mean(speed * constant.seconds / slowing.seconds, False)
    results = {"constant speed": constant, "slowing with slope": slowing, "constant, same duration": as_slow}
    for name, result in results.items():
        steadier = constant if result is slowing else None
        note = f"{result.seconds:.0f} s of driving"
        yield Measurement(f"{name}: heave", 1e3 * result.heave, "mm/s²", at_most=steadier and 1e3 * steadier.heave)
        rocking, most = 1e3 * result.rocking, steadier and 1e3 * steadier.rocking
        yield Measurement(f"{name}: rocking", rocking, "mrad/s", at_most=most, note=note)
        yield Measurement(f"{name}: worst rocking", 1e3 * result.worst_rocking, "mrad/s")
