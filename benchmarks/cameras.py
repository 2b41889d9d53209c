"""The cost of a frame beside another version's, with lamps, and beside MuJoCo's OpenGL renderer."""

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

from benchmarks.support.opengl import time_opengl
from benchmarks.support.versions import versions
from grouser.bench import camera_rig
from grouser.bench.measurement import Measurement
from grouser.bench.suite.cameras import CHANGES, SCENARIO
from grouser.simulation.scenario import load_scenario
from grouser.support.errors import GrouserError

_CASES = {
    "looking ahead": ({}, 0.0),
    "looking back at ruts": ({}, 3.0),
    "under a Sun 3° high": ({"world.sun.elevation_deg": 3}, 0.0),
}
_LAMP = {"kind": "lamp", "link": "head", "level": 1}
_LAMPS = {f"rover.devices.{name}": _LAMP | {"position": [0.02, y, 0.1]} for name, y in (("a", 0.15), ("b", -0.15))}
_TURN = 8  # triggers


def measure(quick: bool) -> Iterator[Measurement]:
    (own, *others), rounds = versions(), 1 if quick else 6
    plain, lit = _in_turns([(own, {}, 0.0), (own, _LAMPS, 0.0)], rounds)
    yield Measurement("A frame with two lamps / without", lit / plain, at_most=1.4)
    for name, (changes, pan) in _CASES.items():
        if not others:
            yield Measurement(f"A frame / the baseline's, {name}", None, at_most=0.58, note="it needs --baseline")
            continue
        ours, theirs = _in_turns([(own, changes, pan), (others[0], changes, pan)], rounds)
        note = f"{ours:.1f} and {theirs:.1f} ms"
        yield Measurement(f"A frame / the baseline's, {name}", ours / theirs, at_most=0.58, note=note)
    yield from _against_opengl(plain, 3 if quick else 10)


def _in_turns(rigs: list[tuple[dict[str, str], dict[str, Any], float]], rounds: int) -> list[float]:
    """The CPU milliseconds a picture of each rig: an environment, changes of the scenario, and the mast's pan."""
    with contextlib.ExitStack() as stack:
        processes, costs = [], np.zeros((1 + rounds, len(rigs)))
        for environment, changes, pan in rigs:
            command = [sys.executable, "-P", camera_rig.__file__, json.dumps([CHANGES | changes, pan])]
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            processes.append(stack.enter_context(subprocess.Popen(command, env=environment, **pipes)))
        for row in costs:
            for index, process in enumerate(processes):
                print(_TURN, file=process.stdin, flush=True)
                if not (answer := process.stdout and process.stdout.readline()):
                    raise GrouserError("a rig of the benchmark has failed, as it says above")
                row[index] = float(answer)
    return costs[1:].mean(axis=0).tolist()  # the first round compiles


def _against_opengl(own: float, frames: int) -> Iterator[Measurement]:
    """In a process of its own, since a machine's OpenGL may end the one that loads it."""
    name = "Our frame over MuJoCo's OpenGL frame"
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            times, note = pool.submit(time_opengl, load_scenario(SCENARIO, CHANGES), frames).result()
    except BrokenProcessPool:
        times, note = [], "OpenGL ended its process"
    if not times:
        yield Measurement(name, None, at_most=0.2, note=note)
        return
    theirs = 1e3 * statistics.median(times)
    yield Measurement("CPU a frame in MuJoCo's OpenGL renderer", theirs, "ms", note=note)
    yield Measurement(name, own / theirs, at_most=0.2)
