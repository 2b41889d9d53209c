import shutil
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

import grouser
from grouser.autonomy.pilot import Pilot
from grouser.console.watched import WatchedController
from grouser.links.discovery import Claim
from grouser.simulation.run import Run
from grouser.simulation.serving.server import Server, handed_over


@pytest.fixture
def served(monkeypatch, request):
    pytest.importorskip("iceoryx2")
    folder = tempfile.mkdtemp(prefix="grouser-", dir="/tmp")  # pytest's own folders are too deep for a socket
    monkeypatch.setenv("GROUSER_RUNTIME", folder)
    keys = getattr(request, "param", {"drive.mode": "autonomous", "drive.goal": [3, 0]})
    scenario = grouser.load_scenario(None, {"terrain.source": "flat"} | keys)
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


def test_a_pilot_that_has_quit_is_not_shown_as_driving(served, serve, visit):
    with grouser.watch(served, timeout=60) as watcher:
        controller = WatchedController(served, watcher)
        page = visit(serve(controller))
        with grouser.connect(served, timeout=60) as rover:
            pilot = Pilot(rover)
            while pilot.update().activity != "driving":
                rover.sleep(pilot.period)
            page.locator("#activity", has_text="Driving").wait_for()
        page.locator("#activity", has_text="Standing").wait_for()
        controller.end("The test is over.")


@pytest.mark.parametrize(
    "served",
    [{"rover.model": "tumbleweed", "wind": {"speed": 15, "from_deg": 270}, "world.planet": "earth"}],
    indirect=True,
)
def test_a_tumbleweeds_bearing_is_the_way_that_it_rolls(served, serve, visit):
    with grouser.watch(served, timeout=60) as watcher, grouser.connect(served, timeout=60) as rover:
        controller = WatchedController(served, watcher)
        page = visit(serve(controller))
        for _ in range(4):
            rover.sleep(3)
            page.locator("#clock", has_text=f"00:{rover.time:02.0f}").wait_for()
            assert int(page.locator(".hud div", has_text="Bearing").locator("dd").inner_text()[:3]) == pytest.approx(
                90, abs=25
            )
        controller.end("The test is over.")


RANGE_FINDER = f"{Path(__file__).parents[2] / 'examples/range_finder.py'}:RangeFinder"
FLEET = {
    "rovers.lead.devices.front": {"kind": RANGE_FINDER, "position": [0.6, 0, 0]},
    "rovers.scout": {"model": "lru", "position": [0, 3], "drive": {"speed": 0.3}},
    "objects.wall": {"shape": "box", "size": [0.2, 3, 2], "position": [4, 0]},
    "objects.ball": {"shape": "sphere", "size": 0.3, "mass": 1, "position": [0, -3], "velocity": [1, 0, 0]},
}


@pytest.mark.parametrize("served", [FLEET], indirect=True)
def test_a_served_scenes_other_rovers_objects_and_devices_are_shown(served, serve, client, until):
    with grouser.watch(served, timeout=60) as watcher, grouser.connect(served, timeout=60) as rover:
        assert watcher.status().scene is None
        controller = WatchedController(served, watcher)
        viewer = client(serve(controller))
        rover.sleep(3)
        until(lambda: viewer.read()["others"][0]["position"][0] > 0.6)
        rows = np.frombuffer(viewer.latest[b"objects"]).reshape(-1, 8)
        names = [shape["name"] for shape in controller.entities.object_shapes(0)]
        places = {names[int(row[0])]: row[1] for row in rows}
        assert places["wall"] == 4
        assert places["ball"] > 0.3
        assert until(lambda: viewer.read().get("soil"))["nodes"] > 0
        (front,) = [one for one in viewer.latest["streams"]["streams"] if one["device"] == "front"]
        assert dict(front["readout"])["range"] == pytest.approx(3.3, abs=0.05)
        controller.end("The test is over.")
