"""The Gymnasium vector environment on one core and on two, beside the bare physics and the single environment."""

import gc
import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from grouser.bench.measurement import Measurement
from grouser.bench.suite.dynamics import DRIVE
from grouser.dynamics.engine import Engine
from grouser.dynamics.loop import advance
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.cores import usable_cores
from grouser.support.jit import undispatched

_WORLDS, _PERIOD, _ACTION = 16, 0.2, np.array([0.5, 0.02])
_ROUND = 25  # steps that each contender takes in its turn
_LIDAR = {"kind": "lidar", "channels": 8, "samples": 90, "range": [0.3, 10], "position": [0, 0, 1]}
_RANDOMIZE: dict[str, Any] = {"mass_factor": [0.8, 1.2], "world.soil.friction_angle_deg": [30, 40]}

#: Takes one round in all its worlds, and returns the seconds that count.
Contender = Callable[[], float]


def measure(quick: bool) -> Iterator[Measurement]:
    if not importlib.util.find_spec("gymnasium"):
        yield Measurement("vector environment", None, note='it needs Gymnasium: pip install ".[gym]"')
        return
    contenders = {"bare": _bare(), "one": _vector(1), "two": _vector(2), "scan": _vector(1, height_scan=True)}
    contenders |= {
        "lidar": _vector(1, {"rover.devices.lidar": _LIDAR}),
        "single": _single(),
        "whole": _bare(counts_upkeep=True),
    }
    rounds = [{name: take() for name, take in contenders.items()} for _ in range(3 if quick else 9)][1:]

    def rate(name: str) -> float:
        return _WORLDS * _ROUND * len(rounds) / sum(one[name] for one in rounds)

    unit, worlds = "steps a second", f"{_WORLDS} worlds with craters, rocks and ruts; a step is {_PERIOD:g} s"
    yield Measurement("bare physics", rate("bare"), unit, note=f"the compiled loop alone, in {worlds}")
    yield Measurement("bare physics, with the ruts' upkeep", rate("whole"), unit, note="as every simulation has it")
    yield Measurement("single environment", rate("single"), unit)
    yield Measurement("one thread", rate("one"), unit, note="the same worlds and commands")
    yield Measurement("one thread: share of the bare physics", 100 * rate("one") / rate("bare"), "%", at_least=80)
    if usable_cores() > 1:
        yield Measurement("two threads", rate("two") / rate("one"), "x one thread", at_least=1.7)
    else:
        yield Measurement("two threads", None, note="there is one core")
    yield Measurement("one thread, with a height scan", rate("scan"), unit, note="9 x 9 points")
    yield Measurement("one thread, with a lidar", rate("lidar"), unit, note="8 x 90 rays to 10 m")
    contenders.clear()
    yield from _resets(8 if quick else 40)


def _bare(counts_upkeep: bool = False) -> Contender:
    """It has no actions, sensors or rewards. The upkeep is Python's, which moves the window of ruts and its log."""
    engines = []
    for seed in range(_WORLDS):
        simulation = Simulation(load_scenario(None, DRIVE | {"seed": seed}))
        simulation.scene.first.kind.act(_ACTION, simulation.rover, simulation.truth)
        engines.append(cast(Engine, simulation.scene.first.engine))

    def take() -> float:
        seconds, loop = 0.0, undispatched(advance)
        for engine in engines:
            end = engine.steps + round(_ROUND * _PERIOD / engine.step)
            while engine.steps < end and engine.outcome != "diverged":
                steps, began = end - engine.steps, time.perf_counter()
                loop(engine.step_data, engine.ground.obstacles, steps, True, True)
                seconds += time.perf_counter() - began
                seconds += _timed(engine.service) * counts_upkeep
        return seconds

    return take


def _vector(threads: int, overrides: dict[str, Any] | None = None, **options: Any) -> Contender:
    from grouser.gym import RoverVectorEnv

    envs = RoverVectorEnv(_WORLDS, threads=threads, overrides=DRIVE | (overrides or {}), period=_PERIOD, **options)
    envs.reset(seed=0)
    actions = np.tile(_ACTION, (_WORLDS, 1))
    return lambda: _timed(lambda: [envs.step(actions) for _ in range(_ROUND)])


def _single() -> Contender:
    from grouser.gym import RoverEnv

    envs = [RoverEnv(None, DRIVE | {"seed": seed}, period=_PERIOD) for seed in range(_WORLDS)]
    return lambda: _timed(lambda: [env.step(_ACTION) for env in envs for _ in range(_ROUND)])


def _resets(count: int) -> Iterator[Measurement]:
    """Each is to a new seed, soil and mass, after a drive that has left ruts."""
    from grouser.gym import RoverEnv, RoverVectorEnv

    vector, quick = RoverVectorEnv(1, overrides=DRIVE, randomize=_RANDOMIZE), []
    vector.reset(seed=0)
    gc.collect()  # what the other contenders have left
    for _ in range(count):
        for _ in range(_ROUND):
            vector.step(_ACTION[None])
        quick.append(1000 * _timed(vector.reset))
    single = RoverEnv(None, DRIVE, randomize=_RANDOMIZE)
    slow = [1000 * _timed(single.reset) for _ in range(count // 4)]
    note = f"the mean of {count}, each with a new ground, soil and mass; the longest took {max(quick):.0f} ms"
    yield Measurement("a reset", statistics.mean(quick), "ms", at_most=20, note=note)
    yield Measurement("a reset of the single environment", statistics.mean(slow), "ms")


def _timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
