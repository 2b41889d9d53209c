"""The pilot's memory over a long drive across the ground of moon-traverse."""

import json
from collections.abc import Iterator

from grouser.bench.measurement import Measurement, peak_memory
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Array

_MARKS, _QUICK_MARKS = (500, 2000), (50, 100)  # m from the start
_SAMPLED = 30  # m before a mark over which the state is averaged, since each stereo view that it holds takes 2 MB


def measure(quick: bool) -> Iterator[Measurement]:
    marks = _QUICK_MARKS if quick else _MARKS
    simulation = Simulation(load_scenario("moon-traverse", {"drive.goal": [marks[-1] + 20, 0], "duration": 30_000}))
    sizes, peaks = [], []
    for mark in marks:
        samples = []
        for east in range(mark - _SAMPLED, mark + 1):
            if failure := _drive_to(simulation, east):
                yield Measurement(f"The pilot's state after {mark} m", None, note=failure)
                return
            samples.append(_state_size(simulation))
        sizes.append(sum(samples) / len(samples))
        peaks.append(peak_memory())
        yield Measurement(f"The pilot's state after {mark} m", sizes[-1], "MB")
        yield Measurement(f"The process's peak memory after {mark} m", peaks[-1], "MB")
    aim, (first, last) = None if quick else 1.1, peaks
    yield Measurement("The pilot's state, the last / the first", sizes[1] / sizes[0], at_most=aim)
    yield Measurement("The peak memory, the last / the first", last / first if first and last else None, at_most=aim)


def _drive_to(simulation: Simulation, east: float) -> str:
    """Returns why the rover did not get there, if it did not."""
    while simulation.truth.position[0] < east:
        simulation.rover.sleep(5.0)
        status = simulation.ground_station.status
        if simulation.outcome or (status and status.activity == "stopped"):
            reason = simulation.outcome or (status and status.reason)
            return f"it stopped after {simulation.truth.position[0]:.0f} m: {reason}"
        if simulation.time > simulation.scenario.duration:
            return "it ran out of time"
    return ""


def _state_size(simulation: Simulation) -> float:
    """In MB, as it would be saved without compression."""
    pilot, arrays = simulation.scene.first.pilot, dict[str, Array]()
    assert pilot
    return (len(json.dumps(pilot.save(arrays))) + sum(array.nbytes for array in arrays.values())) / 1e6
