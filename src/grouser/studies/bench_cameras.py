"""The LRU's four streams at full size and rate while it drives on soft soil, against baselines."""

import contextlib
import json
import multiprocessing
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import numpy as np

from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.studies import timed_rig
from grouser.studies.bench import Measurement, peak_memory, versions
from grouser.studies.gpu_cameras import many_worlds, measure_gpu
from grouser.studies.opengl_baseline import time_opengl
from grouser.studies.timed_rig import PICTURES, read_triggers
from grouser.support.errors import GrouserError

_SCENARIO = "lru-yard"
_CHANGES = {"rover.contact": "soft", "terrain.rocks.coverage": 0.03}  # soft soil, so that there are ruts
_CASES = {
    "looking ahead": ({}, 0.0),
    "looking back at ruts": ({}, 3.0),
    "under a Sun 3° high": ({"world.sun.elevation_deg": 3}, 0.0),
}
_LAMP = {"kind": "lamp", "link": "head", "level": 1}
_LAMPS = {f"rover.devices.{name}": _LAMP | {"position": [0.02, y, 0.1]} for name, y in (("a", 0.15), ("b", -0.15))}
_TURN = 8  # triggers
_STAGES = {
    "scene": "posing the rover, and light from walls",
    "tiles": "choosing and making ground tiles",
    "solids": "listing rocks and rover",
    "rasterise": "rasterising",
    "shadows": "shadows of rocks and rover",
    "soil": "shading soil",
    "shade": "shading rocks and rover",
    "edges": "smoothing outlines",
    "develop": "exposure and noise",
}


def measure(quick: bool) -> Iterator[Measurement]:
    triggers = 15 if quick else 225
    simulation = Simulation(load_scenario(_SCENARIO, _CHANGES))
    read_triggers(simulation, 2)  # compiles, and makes the first tiles
    stages = simulation.cameras.renderer.stopwatch.seconds
    stages.clear()
    factor, frame = read_triggers(simulation, triggers)
    yield Measurement("LRU with physics and four streams", factor, "x real time", at_least=1.0)
    yield Measurement("CPU a 1292 x 964 frame, all included", frame, "ms")
    rest = frame
    for stage, name in _STAGES.items():
        cost = 1e3 * stages[stage] / (triggers * len(PICTURES))
        rest -= cost
        yield Measurement(f"  {name}", cost, "ms")
    yield Measurement("  physics, Python and threads", rest, "ms")

    simulation.rover.motors["pan"].set_position(3.0)
    simulation.rover.sleep(10.0)
    read_triggers(simulation, 2)
    yield Measurement(
        "The same, looking back at its ruts", read_triggers(simulation, triggers // 3)[0], "x real time", at_least=1.0
    )
    yield Measurement("Peak memory", peak_memory(), "MB", at_most=1500)
    yield from _compared(1 if quick else 6)
    yield from _against_opengl(frame, 3 if quick else 10)

    matching = Simulation(load_scenario(_SCENARIO, _CHANGES | {"sensors.depth.source": "stereo"}))
    read_triggers(matching, 2)
    yield Measurement("With depth by semi-global matching", read_triggers(matching, triggers // 5)[0], "x real time")
    yield from measure_gpu(_SCENARIO, _CHANGES, quick)
    yield from many_worlds(_SCENARIO, _CHANGES, "cpu", quick)


def _in_turns(rigs: list[tuple[dict[str, str], dict[str, Any], float]], rounds: int) -> list[float]:
    """The CPU milliseconds a picture of each rig: an environment, changes of the scenario, and the mast's pan."""
    with contextlib.ExitStack() as stack:
        processes, costs = [], np.zeros((1 + rounds, len(rigs)))
        for environment, changes, pan in rigs:
            command = [sys.executable, "-P", timed_rig.__file__, json.dumps([_CHANGES | changes, pan])]
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            processes.append(stack.enter_context(subprocess.Popen(command, env=environment, **pipes)))
        for row in costs:
            for index, process in enumerate(processes):
                print(_TURN, file=process.stdin, flush=True)
                if not (answer := process.stdout and process.stdout.readline()):
                    raise GrouserError("a rig of the benchmark has failed, as it says above")
                row[index] = float(answer)
    return costs[1:].mean(axis=0).tolist()  # the first round compiles


def _compared(rounds: int) -> Iterator[Measurement]:
    own, *others = versions()
    plain, lit = _in_turns([(own, {}, 0.0), (own, _LAMPS, 0.0)], rounds)
    yield Measurement("A frame with two lamps / without", lit / plain, at_most=1.4)
    for name, (changes, pan) in _CASES.items():
        if not others:
            yield Measurement(f"A frame / the baseline's, {name}", None, at_most=0.58, note="it needs --baseline")
            continue
        ours, theirs = _in_turns([(own, changes, pan), (others[0], changes, pan)], rounds)
        note = f"{ours:.1f} and {theirs:.1f} ms"
        yield Measurement(f"A frame / the baseline's, {name}", ours / theirs, at_most=0.58, note=note)


def _against_opengl(own: float, frames: int) -> Iterator[Measurement]:
    """In a process of its own, since a machine's OpenGL may end the one that loads it."""
    name = "Our frame over MuJoCo's OpenGL frame"
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            times, note = pool.submit(time_opengl, load_scenario(_SCENARIO, _CHANGES), frames).result()
    except BrokenProcessPool:
        times, note = [], "OpenGL ended its process"
    if not times:
        yield Measurement(name, None, at_most=0.2, note=note)
        return
    theirs = 1e3 * statistics.median(times)
    yield Measurement("CPU a frame in MuJoCo's OpenGL renderer", theirs, "ms", note=note)
    yield Measurement(name, own / theirs, at_most=0.2)
