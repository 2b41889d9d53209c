"""Reads the LRU's four streams whenever it is asked to, and answers with the processor time that a picture took.

It is run as a script, under this version of Grouser or an older one, and so uses only what is released.
"""

import json
import sys
import time

import grouser

PICTURES = ("left", "right", "color")


def read_triggers(simulation: grouser.Simulation, triggers: int) -> tuple[float, float]:
    """Read every frame of every stream. Returns the real-time factor, and the CPU milliseconds a picture."""
    cameras = [simulation.rover.cameras[name] for name in (*PICTURES, "depth")]
    for camera in cameras:
        camera.read()
    simulated, wall, cpu = simulation.time, time.perf_counter(), time.process_time()
    for _ in range(triggers):
        for camera in cameras:
            camera.read()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return (simulation.time - simulated) / wall, 1e3 * cpu / (triggers * len(PICTURES))


def _serve(changes: dict[str, object], pan: float) -> None:
    simulation = grouser.Simulation(grouser.load_scenario("lru-yard", changes))
    simulation.rover.motors["pan"].set_position(pan)
    simulation.rover.sleep(20.0 if pan else 0.0)
    for line in sys.stdin:
        print(read_triggers(simulation, int(line))[1], flush=True)


if __name__ == "__main__":
    _serve(*json.loads(sys.argv[1]))
