import shutil
import tempfile
import threading

import pytest

import grouser
from grouser.autonomy.pilot import Pilot
from grouser.console.watched import WatchedController
from grouser.links.discovery import Claim
from grouser.simulation.run import Run
from grouser.simulation.serving.server import Server, handed_over


@pytest.fixture
def served(monkeypatch):
    pytest.importorskip("iceoryx2")
    folder = tempfile.mkdtemp(prefix="grouser-", dir="/tmp")  # pytest's own folders are too deep for a socket
    monkeypatch.setenv("GROUSER_RUNTIME", folder)
    scenario = grouser.load_scenario(None, {"terrain.source": "flat", "drive.mode": "autonomous", "drive.goal": [3, 0]})
    server = Server(
        Run(grouser.Simulation(handed_over(scenario)).scene, save=False), Claim("lab"), lockstep=True, report=print
    )
    thread = threading.Thread(target=server.serve)
    thread.start()
    yield "lab"
    server.stop()
    thread.join()
    shutil.rmtree(folder)


def test_a_served_simulator_shows_its_streams_and_the_pilots_growing_map(served, serve, visit, until):
    with grouser.watch(served, timeout=60) as watcher, grouser.connect(served, timeout=60) as rover:
        controller = WatchedController(served, watcher)
        page = visit(serve(controller))
        page.get_by_role("cell", name="camera/hazard_left").wait_for()
        pilot, areas = Pilot(rover), set()
        while len(areas) < 2:
            assert rover.time < 100
            for _ in range(10):
                pilot.update()
                rover.sleep(pilot.period)
            areas |= {page.evaluate("async () => (await import('/feed.js')).latest.chart?.area ?? 0")} - {0}
        until(lambda: "frames/s" in page.locator("#frame-rate").inner_text())
        assert page.get_by_role("button", name="Stop").count() == 0
        controller.end("The test is over.")
        page.get_by_text("The run has ended").wait_for()
