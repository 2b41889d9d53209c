"""Forks a process that works until it is killed, for each line "JOB SEED FOLDER" of its input.

That process prints its id, and then a line for each thing that Grouser has acknowledged. Forking spares each one the
loading of the kernels.
"""

import contextlib
import itertools
import os
import random
import sys
import tempfile
import traceback
from pathlib import Path

import grouser
from grouser.simulation.run import Run

SMALL = {"width": 128, "height": 128}
SCENE = {
    "duration": 1e6,
    "terrain": {"source": "flat", "roughness": 0.01},
    "rover": {"power": {"battery_wh": 500}, "cameras": dict.fromkeys(["left", "right", "panorama"], SMALL)},
    "objects": {"crate": {"shape": "box", "size": 0.2, "mass": 2, "position": [1.5, 3]}},
    "faults": [{"time": 1, "duration": 2, "target": "pan", "kind": "weak"}],
}


def say(*words):
    os.write(1, f"{' '.join(map(str, words))}\n".encode())


def controlled(seed, folder, rounds):
    """Two rovers under a controller, which records its run and saves states."""
    scout = {"model": "lru", "position": [0, 3], "drive": {"speed": 0.3}}
    keys = {"seed": seed, "drive.mode": "external", "rovers.scout": scout, "record": {"enabled": True, "cameras": []}}
    simulation, draw = grouser.Simulation(grouser.load_scenario(SCENE, keys)), random.Random(seed)
    yield
    with Run(simulation.scene, folder / "run"):
        for index in rounds:
            simulation.rover.drive(draw.uniform(0.1, 0.3), draw.uniform(-0.1, 0.1))
            yield "commands", len(simulation.commands)
            simulation.rover.sleep(0.3)
            yield "time", simulation.time
            if index % 5 == 1:
                simulation.save_state().save(folder / f"state-{index}.npz")
                yield "state", f"state-{index}.npz"


def guided(seed, folder, rounds):
    """An operator who answers the pilot's requests, and writes notes."""
    scenario = grouser.load_scenario(SCENE, {"seed": seed, "drive": {"mode": "autonomous", "goal": [50, 0]}})
    with grouser.Guidance(scenario, mode="supervised", out=folder / "run") as guidance:
        request = guidance.wait_for_request()
        yield
        question = guidance.checkpoint("asked")
        for index in rounds:
            guidance.answer("approve" if request.kind == "approval" else request.default, note=f"answer-{index}")
            yield "decision", f"answer-{index}"
            guidance.wait(0.6)
            guidance.note(f"note-{index}")
            yield "note", f"note-{index}"
            guidance.go_back(question)


if __name__ == "__main__":
    os.environ["GROUSER_THREADS"] = "1"  # threads do not survive a fork
    jobs = {"controlled": controlled, "guided": guided}
    for job in jobs.values():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["GROUSER_RUNS"] = scratch
            steps = job(0, Path(scratch), itertools.count())
            list(itertools.islice(steps, 6))
            with contextlib.suppress(RuntimeError):
                steps.close()
    for line in sys.stdin:
        name, seed, folder = line.rstrip("\n").split(" ", 2)
        if not (child := os.fork()):
            os.environ["GROUSER_RUNS"] = folder
            try:
                for acknowledged in jobs[name](int(seed), Path(folder), itertools.count()):
                    say(*acknowledged or ("started", os.getpid()))
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        say("ended", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
