"""The console's latency and frame rate with two rovers and three viewers, and whether its memory stays flat.

The viewers are plain websocket clients. Without a GPU, three browsers would measure their own software rendering.
"""

import contextlib
import gc
import itertools
import json
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from grouser.bench.measurement import Measurement, resident_memory
from grouser.console.guided import GuidedController
from grouser.console.server import WebServer, listen
from grouser.operations.guidance import Guidance
from grouser.simulation.scenario import load_scenario

_SCENARIO = "moon-traverse"
#: A second rover that crosses the same ground by its own pilot, unless it is driven by hand.
_SCOUT = {"rovers.scout": {"model": "lru", "position": [0, -5], "drive": {"mode": "autonomous", "goal": [40, 20]}}}
#: Each viewer's seat, rover and camera.
_VIEWERS = (("operator", "rover", "left"), ("operator", "scout", "left"), ("instructor", "rover", "depth"))
#: A circuit without rocks that the rover cannot climb, since nobody steers round them.
_CIRCUIT = {"terrain.rocks.max_diameter": 0.25, "terrain.craters.max_diameter": 2}
_KEY_PERIOD = 0.23  # s; not a multiple of the console's update period, so that keys arrive at every phase of it


class _Viewer(threading.Thread):
    def __init__(self, socket: Any, camera: str) -> None:
        super().__init__(daemon=True)
        self._socket, self.pictures = socket, 0
        self.send("look", cameras=[camera])
        self.start()

    def send(self, command: str, **arguments: Any) -> None:
        self._socket.send(json.dumps({"do": command, "with": arguments}))

    def run(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            for message in self._socket:
                if isinstance(message, bytes):
                    self.pictures += message.startswith(b"picture/")
                elif message.startswith("end\n"):
                    self.send("next")


def measure(quick: bool) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GROUSER_RUNS"] = folder  # a benchmark has a process of its own
        with _console({}) as (guidance, viewers):
            yield from _while_piloted(guidance, viewers, seconds=10 if quick else 60)
        with _console(_CIRCUIT) as (guidance, viewers):
            for has_pilot in (True, False):
                yield from _while_driven(guidance, viewers, has_pilot, seconds=10 if quick else 60)
            yield from _memory(guidance, viewers, minutes=2 if quick else 30)


@contextlib.contextmanager
def _console(overrides: dict[str, Any]) -> Iterator[tuple[Guidance, list[_Viewer]]]:
    with contextlib.ExitStack() as stack:
        scenario = load_scenario(_SCENARIO, _SCOUT | overrides)
        guidance = stack.enter_context(Guidance(scenario, mode="autonomous", rovers=list(scenario.fleet)))
        controller = GuidedController(guidance)
        for _, rover, camera in _VIEWERS:
            guidance.of(rover).watch((camera,))
        guidance.wait(15)  # the pilot's kernels are loaded
        server = stack.enter_context(WebServer({seat: stack.enter_context(listen(0)) for seat in controller.screens}))
        server.show(controller)
        loop = threading.Thread(target=controller.run)
        loop.start()
        stack.callback(loop.join)
        stack.callback(controller.end, "The benchmark is over.")
        addresses: dict[str, str] = {
            seat: url.replace("http", "ws", 1).replace("/?", "/socket?") for seat, url in server.urls.items()
        }
        viewers = [
            _Viewer(stack.enter_context(connect(f"{addresses[seat]}&rover={rover}", proxy=None, max_size=None)), camera)
            for seat, rover, camera in _VIEWERS
        ]
        yield guidance, viewers


@contextlib.contextmanager
def _rates(guidance: Guidance, viewers: list[_Viewer], case: str, results: list[Measurement]) -> Iterator[None]:
    def clocks() -> Any:
        return np.array([time.perf_counter(), time.process_time(), guidance.time, *(one.pictures for one in viewers)])

    before = clocks()
    yield
    wall, processor, simulated, *pictures = (clocks() - before).tolist()
    results += [
        Measurement(f"{case}: speed", simulated / wall, "x real time", at_least=0.99, note="two rovers, three viewers"),
        Measurement(f"{case}: camera", min(pictures[:2]) / wall, "frames/s", at_least=10, note="the slower operator's"),
        Measurement(f"{case}: load", processor / wall, "cores"),
    ]


def _while_piloted(guidance: Guidance, viewers: list[_Viewer], seconds: float) -> list[Measurement]:
    results: list[Measurement] = []
    with _rates(guidance, viewers, "autonomous", results):
        for _ in range(round(seconds / _KEY_PERIOD)):
            time.sleep(_KEY_PERIOD)
            _answer(guidance, viewers)
    return results


def _answer(guidance: Guidance, viewers: list[_Viewer]) -> None:
    for viewer, rover in zip(viewers, guidance.session.rovers.values(), strict=False):
        if request := rover.traffic.view.request:
            viewer.send("answer", choice=request.default)


def _while_driven(guidance: Guidance, viewers: list[_Viewer], has_pilot: bool, seconds: float) -> list[Measurement]:
    """A delay runs from the sending of a key's message to the moment at which the motors have their commands.

    The second rover is driven by its pilot, or else by hand too.
    """
    case = "beside a pilot" if has_pilot else "both by hand"
    results: list[Measurement] = []
    delays, actions, moved = [], guidance.session.simulation.scene.timeline.actions, threading.Event()
    set_motors, arrivals = actions["motors"], [0.0]

    def timed(commands: Any) -> None:
        set_motors(commands)
        arrivals[0] = time.perf_counter()
        moved.set()

    viewers[0].send("stop" if has_pilot else "stop_all")
    time.sleep(1)
    actions["motors"] = timed
    with _rates(guidance, viewers, case, results):
        for speed in itertools.islice(itertools.cycle((0.2, 0.25)), round(seconds / _KEY_PERIOD)):
            moved.clear()
            sent = time.perf_counter()
            viewers[0].send("drive", speed=speed, turn_rate=0.02)
            moved.wait(10)
            if has_pilot:
                _answer(guidance, viewers)
            else:
                viewers[1].send("drive", speed=speed, turn_rate=-0.02)
            delays.append(1e3 * (arrivals[0] - sent if moved.is_set() else 10))
            time.sleep(max(sent + _KEY_PERIOD - time.perf_counter(), 0))
    actions["motors"], late = set_motors, sum(delay > 100 for delay in delays)
    return [
        *results,
        Measurement(f"{case}: key to motors, median", statistics.median(delays), "ms", at_most=100),
        Measurement(f"{case}: worst", max(delays), "ms", at_most=100, note=f"{late} of {len(delays)} were late"),
    ]


def _memory(guidance: Guidance, viewers: list[_Viewer], minutes: float) -> Iterator[Measurement]:
    """Simulated minutes of driving, at five times real time if the machine can. Caches fill in the first third."""
    viewers[0].send("pace", speed=5)
    start, sizes = guidance.time, []
    for share in (1 / 3, 1):
        while guidance.time < start + 60 * minutes * share:
            viewers[0].send("drive", speed=0.25, turn_rate=0.002 + 0.001 * (time.perf_counter() % 2 // 1))
            time.sleep(_KEY_PERIOD)
        gc.collect()
        sizes.append(resident_memory())
    first, last = sizes
    yield Measurement(f"memory after {minutes:g} min", last, "MB", note="simulated minutes")
    yield Measurement("its growth in the last two thirds", 100 * (last / first - 1), "%", at_most=5)
