"""An operator's page shows only what the radio link has delivered."""

import math

import numpy as np
import pytest

from grouser import Guidance, load_scenario
from grouser.console.controller import Sender
from grouser.console.guided import GuidedController

DELAY = 3.0
ROCK = {
    "terrain.place": [{"kind": "rock", "position": [3.5, y], "diameter": 0.5, "height": 0.18} for y in (-0.5, 0, 0.5)]
}
#: A scene that gives every topic something to say.
BUSY = {
    "terrain.source": "flat",
    "rover": {"model": "lru-arm", "position": [0, 0], "power": {"battery_wh": 100}},
    "rover.devices.top": {"kind": "lidar", "channels": 4, "samples": 90, "position": [0, 0, 0.8]},
    "rover.devices.lamp": {"kind": "lamp", "level": 0.5},
    "rovers.scout": {"model": "lru", "position": [0, 4], "drive": {"speed": 0.1}},
    "objects.crate": {"shape": "box", "size": 0.1, "mass": 1, "position": [2, -2]},
    "drive": {"mode": "autonomous", "goal": [9, 0]},
    "radio": {"delay": DELAY, "via": "always"},
}
INSTRUCTOR = Sender("Ida", "instructor", "rover")


def upset_everything(guidance, controller):
    simulation = guidance.session.simulation
    simulation.add_object("ball", shape="sphere", size=0.1, mass=1, position=[2, 1])
    simulation.remove_object("crate")
    simulation.inject_fault("front_left_wheel", "jam", rover="scout")
    controller.execute("set_sun", {"azimuth_deg": 10, "elevation_deg": -5}, INSTRUCTOR)
    controller.execute("note", {"text": "watch this"}, INSTRUCTOR)
    for target, kind in (("front_left_wheel", "jam"), ("left", "dust"), ("lamp", "dropout"), ("top", "freeze")):
        controller.execute("inject_fault", {"target": target, "kind": kind, "details": {}}, INSTRUCTOR)


def break_the_radio(guidance, controller):
    controller.execute("inject_fault", {"target": "radio", "kind": "dropout", "details": {}}, INSTRUCTOR)


def all_that_a_page_gets(happening):
    """At each half second from the happening on: every topic, and what the page can fetch of the world."""
    guidance = Guidance(load_scenario(None, BUSY), mode="autonomous", save=False)
    controller = GuidedController(guidance)
    guidance.watch(("left", "top"), rate=4)
    guidance.wait(8)
    happening(guidance, controller)
    screen, seen = controller.screen(), []
    for _ in range(round(2 * DELAY) + 5):
        controller.publish(full=True, to_all=True)
        fetched = {
            "/shapes": repr(screen.entities.object_shapes(0)),
            "/surroundings": repr(screen.landscape.surroundings(0, 0)),
        }
        seen.append(screen.topics.messages() | fetched | {"setup": ""})  # that has the controller's own id
        guidance.wait(0.5)
    return seen


def test_no_topic_tells_of_anything_before_the_link_does():
    calm, steps = all_that_a_page_gets(lambda *_: None), round(2 * DELAY)
    must_differ = {
        upset_everything: {
            "now",
            "objects",
            "/shapes",
            "others",
            "loose",
            "light",
            "outlook",
            "picture/left",
            "streams",
        },
        break_the_radio: {"now", "fleet"},
    }
    assert {"scan/top", "chart", "plots", "track", "log", "plan", "request", "soil", "schedule"} <= calm[-1].keys()
    for happening, topics in must_differ.items():
        upset = all_that_a_page_gets(happening)
        differing = [
            {key for key in one | other if one.get(key) != other.get(key)}
            for one, other in zip(calm, upset, strict=True)
        ]
        assert differing[:steps] == [set()] * steps
        assert topics <= differing[-1]
    assert "the cause is not known" in upset[-1]["now"]


def test_a_question_is_in_neither_the_log_nor_the_history_before_its_card(console, operate, client):
    def until_the_rover_asks(guidance):
        while not guidance.guided.entity.ground_station.request:
            guidance.wait(0.5)

    guidance, url = console(
        ROCK | {"drive.mode": "autonomous", "drive.goal": [8, 0], "radio.delay": 20},
        until_the_rover_asks,
        mode="autonomous",
    )
    page = operate(url)
    page.get_by_label("Pause (P)").click()
    page.get_by_role("tab", name="Log").click()
    assert not guidance.view.request and "A rock" in str(client(url.instructor).latest["log"])
    told = [page.request.get(url.replace("/?", f"/{path}&")).text() for path in ("run?id=1", "export.csv?table=events")]
    assert "A rock" not in str([page.locator("#side").inner_text(), *told])
    page.get_by_label("Speed of the simulation").select_option("25")
    page.get_by_label("Resume (P)").click()
    page.get_by_role("tabpanel", name="Log").get_by_text("A rock").wait_for()
    assert "Doubtful rock" in page.locator("#request").inner_text()


def test_the_ghost_is_steady_and_a_stop_is_shown_in_flight_until_the_rover_confirms_it(console, operate, latest):
    ghosts = []

    def drive_a_while(guidance):
        guidance.wait(30)
        for _ in range(30):
            guidance.wait(0.5)
            ghosts.append(guidance.estimated_ghost.position)

    keys = {"drive.mode": "autonomous", "drive.goal": [50, 0], "radio.delay": 15}
    guidance, url = console(keys, drive_a_while, mode="autonomous")
    assert max(map(math.dist, ghosts, ghosts[1:])) < 0.4  # the rover drives 0.13 m between two
    page = operate(url)
    page.get_by_label("Pause (P)").click()
    page.keyboard.press("Space")
    flight, modes = page.get_by_label("Commands in flight"), page.get_by_role("group", name="Mode")
    flight.get_by_text("Stop").wait_for()
    assert flight.inner_text().count("in 15 s") == 2
    assert modes.locator("[aria-pressed=true]").inner_text() == "Autonomous"
    assert modes.locator(".coming").inner_text() == "Manual"
    now = latest(page, "now")
    page.get_by_label("Speed of the simulation").select_option("25")
    page.get_by_label("Resume (P)").click()
    modes.get_by_role("button", name="Manual", pressed=True).wait_for()
    flight.get_by_text("Stop").wait_for(state="hidden")
    start, predicted = now["rover"]["position"][:2], now["ghost"]["position"]
    stood = guidance.view.telemetry.position[:2]
    assert math.dist(start, stood) > 5 and math.dist(predicted, stood) < 0.3 * math.dist(start, stood)


def test_the_operator_has_the_estimate_and_the_orbital_map_and_the_instructor_the_truth(
    console, operate, visit, latest
):
    def drive_with_a_false_gyro(guidance):
        guidance.inject_fault("imu", "bias", bias={"angular_velocity": [0, 0, 0.1]})
        guidance.drive(0.25)
        guidance.wait(6)

    rocks = [{"kind": "rock", "position": [x, 5], "diameter": size} for x, size in ((-3, 0.8), (3, 2.5))]
    guidance, url = console({"terrain.place": rocks}, drive_with_a_false_gyro)
    operator, instructor = operate(url), visit(url.instructor)
    operator.get_by_label("Pause (P)").click()
    instructor.get_by_label("Resume (P)").wait_for()
    operator.locator("#map").get_by_text("Rover's estimate · orbital map, 1 m cells").wait_for()
    instructor.locator("#map").get_by_text("Truth", exact=True).wait_for()
    believed, true, telemetry = (
        latest(operator, "now")["rover"],
        latest(instructor, "now")["rover"],
        guidance.view.telemetry,
    )
    assert believed["position"] == list(telemetry.status.position) == list(telemetry.estimate.position)
    assert true["position"] == pytest.approx(telemetry.position, abs=0.02)
    assert abs(believed["heading"] - true["heading"]) > 0.02
    assert believed["wheels"][0].keys() == {"torque"} and "sinkage" in true["wheels"][0]
    solids = [
        page.evaluate("async () => (await (await fetch('/surroundings?x=0&y=0')).json()).solids.points.length")
        for page in (operator, instructor)
    ]
    assert solids[0] == pytest.approx(solids[1] / 2, rel=0.3)  # the map has the large rock alone


def test_an_object_is_known_where_the_rover_last_came_near_it():
    crate = {"shape": "box", "size": 0.3, "position": [20, 0]}
    guidance = Guidance(load_scenario(None, {"terrain.source": "flat", "objects.crate": crate}), save=False)
    for place, known in (([25, 5], [20, 0]), ([6, 2], [6, 2]), ([30, 0], [])):
        guidance.session.simulation.move_object("crate", place)
        assert np.ravel(guidance.wait(0.2).sighted.objects[:, 1:3]) == pytest.approx(known, abs=0.05)
