"""The other rovers, the objects and the devices' readings, as a page gets and draws them."""

import base64
import json
import zlib

import numpy as np
import pytest

from grouser import Guidance, Simulation, load_scenario
from grouser.console.guided import GuidedController

MARKUP = "<img src=x onerror=\"throw 'ran'\">"
DEVICE = f"""
import numpy as np
import grouser

class Probe(grouser.Device):
    def sample(self, view, trigger):
        return {{"east": trigger.pose[0, 3], "cloud": np.arange(300.0).reshape(100, 3), "says": {MARKUP!r}}}

class Broken(grouser.Device):
    def sample(self, view, trigger):
        raise ValueError("no way")
"""
SCENE = {
    "rovers.scout": {"model": "lru", "position": [0, 3], "drive": {"speed": 0.3}},
    "objects.crate": {"shape": "box", "size": 0.4, "mass": 2, "position": [3, -2]},
}


@pytest.fixture
def devices(tmp_path):
    (tmp_path / "mine.py").write_text(DEVICE)
    return {f"rover.devices.{kind.lower()}.kind": f"{tmp_path / 'mine.py'}:{kind}" for kind in ("Probe", "Broken")}


def guide(keys, **options):
    guidance = Guidance(
        load_scenario(None, {"terrain.source": "flat", "rover.position": [0, 0]} | keys), save=False, **options
    )
    return guidance, guidance.session.simulation, GuidedController(guidance)


def shown(controller):
    """The middle of each object that a page would draw, by name."""
    controller.publish(full=True, to_all=True)
    rows = np.frombuffer(controller.screen().topics.messages()["objects"].partition(b"\n")[2]).reshape(-1, 8)
    shapes = controller.screen().entities.object_shapes(0)
    return {shapes[int(row[0])]["name"]: row[1:4] + shapes[int(row[0])]["center"] for row in rows}


def solids(controller):
    return controller.screen().landscape.surroundings(0, 0)["solids"]["faces"]


def topic(controller, name):
    return json.loads(controller.screen().topics.messages()[name].partition("\n")[2])


def test_rovers_and_objects_arrive_with_the_radios_delay():
    guidance, simulation, controller = guide(SCENE | {"radio.delay": 1.0})
    guidance.wait(2)
    then = simulation.entities["scout"].position
    simulation.add_object("ball", shape="sphere", size=0.3, position=[-3, 0])
    simulation.remove_object("crate")
    guidance.wait(0.9)
    assert list(shown(controller)) == ["crate"]
    guidance.wait(0.2)
    assert list(shown(controller)) == ["ball"]
    assert shown(controller)["ball"] == pytest.approx(simulation.entities["ball"].position, abs=0.01)
    (scout,) = topic(controller, "others")
    assert scout["position"] == pytest.approx(then, abs=0.04)  # two periods of the telemetry
    assert simulation.entities["scout"].position[0] > then[0] + 0.25


def shown_soil(controller):
    """The x, y and depth of each node of the moved soil that a page would draw."""
    controller.publish(full=True, to_all=True)
    soil = topic(controller, "soil")
    depths = soil["unit"] * np.frombuffer(zlib.decompress(base64.b64decode(soil["packed"])), "<i2")
    rows, columns = np.divmod(np.arange(len(depths)), soil["nodes"])
    return soil["west"] + soil["cell"] * columns, soil["south"] + soil["cell"] * rows, depths


def test_moved_soil_arrives_with_the_radios_delay_and_goes_with_a_return(pile_soil):
    guidance, simulation, controller = guide({"radio.delay": 1.0})
    guidance.wait(1.5)
    guidance.checkpoint("before")
    ground = simulation.scene.ground
    pile_soil(ground.ruts[0], lambda x, y: np.maximum(0.2 - 0.6 * np.hypot(x - 1, y + 1), 0), simulation.time)
    guidance.wait(0.9)
    assert shown_soil(controller)[2].min() > -0.01
    guidance.wait(0.6)
    x, y, depths = shown_soil(controller)
    assert depths.min() < -0.19
    assert -depths == pytest.approx(ground.height(x, y), abs=0.0005)  # the step in which depths are sent
    guidance.go_back(guidance.checkpoints[-1])
    assert shown_soil(controller)[2].min() > -0.01


def test_the_page_raises_its_ground_into_a_heap(console, visit, until, pile_soil):
    def prepare(guidance):
        ruts = guidance.session.simulation.scene.ground.ruts[0]
        pile_soil(ruts, lambda x, y: np.maximum(0.2 - 0.6 * np.hypot(x - 1, y + 1), 0))

    page = visit(console({"rover.position": [0, 0]}, prepare)[1].instructor)
    until(lambda: page.evaluate("async () => Boolean((await import('/feed.js')).latest.soil)"))
    height, top, holes = page.evaluate("""async () => {
        const [{ latest }, { Terrain }] = await Promise.all([import('/feed.js'), import('/scene/terrain.js')]);
        const terrain = new Terrain([1, 1, 1], latest.setup.rover.radius, () => {});
        await Promise.all([terrain.follow([0, 0]), terrain.setSoil(latest.soil)]);
        const [coarse, fine] = [terrain.soil.geometry, terrain.moved.geometry];
        fine.computeBoundingBox();
        return [terrain.height(1, -1), fine.boundingBox.max.z, coarse.index.count - coarse.drawRange.count];
    }""")
    assert (height, top) == pytest.approx((0.2, 0.2), abs=0.012)  # the apex lies between nodes
    assert holes > 0


def test_an_object_that_takes_an_undone_ones_place_has_its_own_shape():
    guidance, simulation, controller = guide(SCENE)
    for name in ("first", "second"):
        guidance.go_back(guidance.checkpoints[0])
        simulation.add_object(name, shape="box", size=0.3, position=[-3, 0])
        guidance.wait(0.1)
        assert list(shown(controller)) == ["crate", name]


def test_a_loosened_rock_leaves_the_ground_and_is_drawn_as_an_object():
    guidance, simulation, controller = guide({"terrain.rocks": {"coverage": 0.05, "loose": True}}, map_resolution=0.1)
    rocks = simulation.scene.ground.obstacles_in((-6, -6, 6, 6), 0.25)
    rock = rocks[np.argmin(np.hypot(*rocks["position"][:, :2].T))]
    before = solids(controller)
    simulation.scene.objects.loosen(rock)
    assert solids(controller) == before  # no telemetry has told of it yet
    guidance.wait(0.1)
    assert shown(controller)[""] == pytest.approx(rock["position"], abs=rock["diameter"] / 2)
    assert solids(controller) != before
    guidance.go_back(guidance.checkpoints[0])
    assert not shown(controller)
    assert (solids(controller), topic(controller, "ground")) == (
        before,
        2,
    )


def test_an_item_is_shown_where_it_lies_until_it_is_picked_up():
    item = {"name": "cup", "color": [0, 0, 1], "size": [0.1, 0.1, 0.2], "position": [1.2, 0]}
    rock = {"kind": "rock", "position": [4, 4], "diameter": 1}
    guidance, simulation, controller = guide({"fetch": {"items": [item], "reach": 2}, "terrain.place": [rock]})
    assert list(shown(controller)) == ["cup"]
    assert shown(controller)["cup"][:2] == pytest.approx([1.2, 0], abs=0.02)
    assert simulation.rover.pick("cup")
    guidance.wait(0.1)
    assert not shown(controller)


def test_every_device_is_read_out_and_one_that_raises_says_so(devices):
    guidance, _, _ = guide(devices | {"rover.position": [7, 0]})
    readouts = guidance.wait(0.5).telemetry.readouts
    assert readouts["probe"]["east"] == pytest.approx(7, abs=0.05)
    assert readouts["probe"]["cloud"] == {"shape": [100, 3], "min": 0, "max": 299}
    assert readouts["imu"]["acceleration"][2] == pytest.approx(1.62, abs=0.1)
    assert "no way" in readouts["broken"]["error"]
    guidance.watch_devices(0)
    assert not guidance.wait(0.1).telemetry.readouts


def test_the_page_draws_them_and_shows_a_plug_ins_reading_as_text(console, visit, until, devices):
    _, url = console(SCENE | devices)
    page = visit(url, scene=True)
    page.get_by_role("tab", name="Streams").click()
    probe = page.get_by_role("table", name="probe")
    assert MARKUP in probe.inner_text()
    assert "0.000 to 299.000" in probe.inner_text()
    outline = until(
        lambda: page.evaluate("""async () => {
            const [{ latest }, { footprint }] = await Promise.all([import('/feed.js'), import('/objects.js')]);
            return latest.bodies.flatMap((body) => footprint(body).outlines[0]);
        }""")
    )
    assert (*np.min(outline, axis=0), *np.max(outline, axis=0)) == pytest.approx((2.8, -2.2, 3.2, -1.8), abs=0.01)
    assert page.request.get(url.replace("/?", "/rover?name=scout&")).json()[0]["mesh"]["points"]
    assert page.request.get(url.replace("/?", "/rover?name=nobody&")).status == 400


def test_the_history_has_each_rovers_results(console, visit):
    scenario = load_scenario(None, {"terrain.source": "flat", "duration": 2, "drive.speed": 0.1, "rover": {}} | SCENE)
    _, url = console()
    summary = Simulation(scenario).run()
    page = visit(url.replace("/?", "/history?"))
    row = page.locator("#rovers tr", has_text="scout")
    assert f"{summary['rovers']['scout']['distance']:.1f} m" in row.inner_text()
