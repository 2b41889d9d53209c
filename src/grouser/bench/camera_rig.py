"""Times the LRU's four camera streams.

A comparison also runs this file as a script under an older version of Grouser, so it uses only what is released. It
then reads a number of triggers from each line of its input, and answers with the processor time that a picture took.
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
