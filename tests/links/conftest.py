import itertools
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import grouser
from grouser.links.discovery import Claim, remove_pipe
from grouser.simulation.run import Run
from grouser.simulation.serving.server import Server, handed_over

SMALL_LRU = {"terrain.source": "flat", "rover.model": "lru", "drive.mode": "external"} | {
    f"rover.cameras.{camera}.{side}": size
    for camera in ("left", "right", "color")
    for side, size in (("width", 64), ("height", 48))
}


@pytest.fixture(autouse=True)
def runtime(monkeypatch):
    """A folder of names that no other test shares. Pytest's own are too deep for a socket."""
    folder = Path(tempfile.mkdtemp(prefix="grouser-", dir="/tmp"))
    monkeypatch.setenv("GROUSER_RUNTIME", str(folder))
    yield folder
    for pipe in folder.glob("*.pipes/*"):
        remove_pipe(pipe)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def small_lru():
    """Makes the scenario of an LRU with tiny cameras on flat ground, with any further keys."""
    return lambda **keys: grouser.load_scenario(None, SMALL_LRU | {k.replace("__", "."): v for k, v in keys.items()})


@pytest.fixture(scope="session")
def small_lru_flags():
    return [word for key, value in SMALL_LRU.items() for word in ("--set", f"{key}={value}")]


@pytest.fixture
def serve(small_lru):
    """Starts a server in a thread, where the test can see its truth and count its renderings."""
    pytest.importorskip("iceoryx2")
    running, numbers = [], itertools.count()

    def start(lockstep=True, name=None, **keys):
        simulation, name = grouser.Simulation(handed_over(small_lru(**keys))), name or f"sim{next(numbers)}"
        served = SimpleNamespace(name=name, sim=simulation, log=[], rendered=[], run=Run(simulation.scene, save=False))
        sample = simulation.scene.first.backend.sample

        def counted(stream, sequence):
            if stream.startswith("camera/"):
                served.rendered.append((stream.removeprefix("camera/"), sequence))
            return sample(stream, sequence)

        simulation.scene.first.backend.sample = counted
        server = Server(served.run, Claim(name), lockstep=lockstep, report=served.log.append)
        thread = threading.Thread(target=server.serve, daemon=True)

        def stop():
            server.stop()
            thread.join(60)

        served.stop, served.server = stop, server
        running.append(served)
        thread.start()
        return served

    yield start
    for served in running:
        served.stop()


@pytest.fixture
def spawn():
    """Starts Python with these arguments, and kills it when the test is over."""
    started = []

    def start(*arguments, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], **pipes | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def eventually():
    """Waits for something that another thread or process brings about."""

    def wait(condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never came about"
            time.sleep(0.01)
        return found

    return wait
