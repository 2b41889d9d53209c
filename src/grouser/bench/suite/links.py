"""Shared memory: the LRU's whole camera rig into a second process in real time, and the lock-step round trip."""

import contextlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from grouser.bench.measurement import Measurement
from grouser.interface.messages import Frame
from grouser.interface.rover import Rover
from grouser.links.client import SharedMemoryBackend
from grouser.links.pipe import load_iceoryx
from grouser.support.errors import GrouserError

_WARM_UP = 2.0  # s in which the terrain in view is first lit, and the feeds start
_STARTING_TIME = 120.0  # s


def measure(quick: bool) -> Iterator[Measurement]:
    try:
        load_iceoryx()
    except GrouserError as error:
        yield Measurement("Shared memory", None, note=str(error))
        return
    yield from _round_trip(500 if quick else 5000)
    yield from _rig(5.0 if quick else 60.0)


def _round_trip(count: int) -> Iterator[Measurement]:
    def median_cycle(rover: Rover) -> float:
        cycles = []
        for index in range(count):
            began = time.perf_counter()
            rover.drive(0.1 + 0.1 * index / count)
            rover.imu.read()
            cycles.append(time.perf_counter() - began)
        return 1e3 * statistics.median(cycles)

    with _served(lockstep=True) as (backend, _):
        served = median_cycle(Rover(backend))
    note = "a new drive command, two steps and an IMU sample"
    yield Measurement("Lock-step round trip, median", served, "ms", at_most=0.5, note=note)
    yield Measurement("The same cycle in process", median_cycle(_simulation().rover), "ms")


def _rig(seconds: float) -> Iterator[Measurement]:
    """Each frame's checksum is taken where it is rendered, and again where it is read."""
    received: dict[tuple[str, int], int] = {}
    delays: list[float] = []
    with _served(lockstep=False) as (backend, results):
        rover = Rover(backend)
        rover.drive(0.1, 0.03)
        start = rover.time + _WARM_UP
        while rover.time < start + seconds + 0.5:
            for name, camera in rover.cameras.items():
                frame = camera.read()
                if start <= frame.time < start + seconds:
                    delays.append(backend.frame_delay)
                    received[name, frame.sequence] = _checksum(frame)
        due = sum(round(seconds * camera.calibration.rate) for camera in rover.cameras.values())
        rover.close()
        rendered, lag, cost = results.recv()
    torn = sum(checksum != rendered[key] for key, checksum in received.items())
    note = f"{', '.join(rover.cameras)} for {seconds:g} s"
    yield Measurement("LRU rig in a second process", len(received) / len(rover.cameras) / seconds, "Hz", note=note)
    yield Measurement("Frames lost", max(due - len(received), 0), at_most=0, note=f"of {due}")
    yield Measurement("Frames torn", torn, at_most=0)
    yield Measurement("From publish to read, median", 1e3 * statistics.median(delays), "ms", at_most=3.0)
    yield Measurement("From publish to read, 99th percentile", 1e3 * float(np.percentile(delays, 99)), "ms")
    yield Measurement("Lag behind the wall clock", lag, "s")
    note = "physics and transport included; two cores have 133 at 15 Hz"
    yield Measurement("The server's CPU for one set of frames", 1e3 * cost * len(rover.cameras), "ms", note=note)


def _checksum(frame: Frame) -> int:
    return int(frame.image.reshape(-1).view(np.uint64).sum())


def _simulation() -> Any:
    from grouser.simulation.scenario import load_scenario
    from grouser.simulation.serving.server import handed_over
    from grouser.simulation.simulation import Simulation

    return Simulation(handed_over(load_scenario("lru-yard", {"duration": None})))


@contextlib.contextmanager
def _served(lockstep: bool) -> Iterator[tuple[SharedMemoryBackend, Connection]]:
    context, name = multiprocessing.get_context("spawn"), f"bench-{os.getpid()}-{lockstep:d}"
    ours, theirs = context.Pipe()
    server = context.Process(target=_serve, args=(name, lockstep, theirs))
    server.start()
    theirs.close()
    try:
        with contextlib.closing(SharedMemoryBackend(name, "client", _STARTING_TIME)) as backend:
            yield backend, ours
        server.join(10)
    finally:
        server.kill()


def _serve(name: str, lockstep: bool, results: Connection) -> None:
    from grouser.links.discovery import Claim
    from grouser.simulation.run import Run
    from grouser.simulation.serving.server import Server

    checksums: dict[tuple[str, int], int] = {}
    spent: list[float] = []

    def sample(stream: str, sequence: int) -> Frame:
        frame = server.rovers["rover"].backend.sample(stream, sequence)
        checksums[stream.partition("/")[2], sequence] = _checksum(frame)
        spent.append(time.process_time())
        return frame

    with Claim(name) as claim:
        server = Server(Run(_simulation().scene, save=False), claim, lockstep=lockstep, report=lambda _: None)
        server.rovers["rover"].feeds.sample = sample
        lag = server.serve(once=True)["lag"]
    if settled := spent[len(spent) // 4 :]:
        results.send((checksums, lag, (settled[-1] - settled[0]) / max(len(settled) - 1, 1)))
