"""A device of the user's own, and the view of the world that it gets."""

import csv
import math
import sys
from pathlib import Path

import numpy as np
import pytest

import grouser
from grouser.render.labels import Label

EXAMPLE = Path(__file__).parents[2] / "examples" / "range_finder.toml"
PROBE = """
import grouser

class Probe(grouser.Device):
    parameters = {"gain": 1.0}
    telemetry = ("height",)

    def sample(self, view, trigger):
        if trigger.time > self.settings.noise > 0:
            return 1 / 0
        height = trigger.parameters["gain"] * view.pose("ball")[2, 3]
        return {"height": height, "place": trigger.pose[:3, 3], "seen": view.objects[0]}
"""
BALL = {"ball": {"shape": "sphere", "size": 0.2, "mass": 1, "position": [3, 0, 50]}}


@pytest.fixture
def probe(tmp_path):
    (tmp_path / "probe.py").write_text(PROBE)
    return lambda **keys: {"devices": {"probe": {"kind": f"{tmp_path}/probe.py:Probe"} | keys}}


def test_the_example_is_short_and_reads_the_wall_in_process_from_a_recording_and_in_telemetry(tmp_path):
    assert len(EXAMPLE.with_suffix(".py").read_text().splitlines()) < 60
    overrides = {"duration": 3, "record.enabled": True, "record.camera_rate": 0, "report.picture": False}
    sim = grouser.Simulation(grouser.load_scenario(EXAMPLE, overrides))
    folder = Path(sim.run()["run_dir"])
    live = sim.rover.devices["front"].read_all()
    for reading in live:
        assert reading.range == pytest.approx(3.9 - 0.6 - sim.truth.at(reading.time).position[0], abs=0.025)
    with grouser.open_recording(folder) as recorded:
        recorded.sleep(3.0)
        assert [one.fields for one in recorded.devices["front"].read_all()] == [one.fields for one in live]
    with (folder / "telemetry.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["front_range"]) == pytest.approx(live[-1].range, abs=1e-4)


def test_the_example_is_observed_in_gymnasium():
    gymnasium = pytest.importorskip("gymnasium")
    env = gymnasium.make("grouser.gym:Grouser-v0", scenario=EXAMPLE)
    first, _ = env.reset(seed=1)
    for _ in range(10):
        last = env.step(np.array([0.5, 0.0], np.float32))[0]
    assert last in env.observation_space and first["front_range"][0] - last["front_range"][0] > 0.1


def test_a_late_reading_has_the_world_and_the_parameters_of_its_trigger(scene, probe):
    sim = scene(rover=probe(delay=1.0, position=[0.1, 0, 0.5]), objects=BALL)
    device = sim.rover.devices["probe"]
    sim.rover.sleep(0.5)
    state = sim.save_state()
    device.set(2.0)
    sim.rover.sleep(1.5)
    sim.remove_object("ball")
    readings = device.read_all()
    expected = [(1 + (one.time > 0.5)) * (50 - 0.81 * one.time * (one.time + 0.005)) for one in readings]
    assert len(readings) == 11 and [one.height for one in readings] == pytest.approx(expected, abs=1e-6)
    assert (
        readings[-1].place == pytest.approx(np.add(sim.truth.position, (0.1, 0, 0.5)), abs=0.01)
        and readings[-1].seen == "ball"
    )
    assert sim.commands[0].action == "set/probe"
    sim.restore_state(state)
    sim.rover.sleep(1.5)
    assert device.read().height < 50
    with pytest.raises(grouser.InputError, match="did you mean 'gain'"):
        device.set(gian=1)


def test_a_device_that_raises_is_named_with_its_line(scene, probe):
    sim = scene(rover=probe(noise=1.0), objects=BALL, report={"picture": False})
    with pytest.raises(
        grouser.GrouserError, match=r"rover.devices.probe: Probe failed at 1.1 s: ZeroDivisionError.*probe.py, line"
    ):
        sim.run()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rat": 3}, "rover.devices.probe: unknown key 'rat'; did you mean 'rate'"),
        ({"link": "chasis"}, "did you mean 'chassis'"),
        ({"kind": "lidra"}, "unknown kind 'lidra'"),
        ({"kind": "math:sin"}, "unknown subclass of grouser.Device 'sin'"),
        ({"kind": "nowhere.py:Probe"}, "there is no file"),
    ],
)
def test_a_wrong_table_is_refused(scene, probe, keys, message):
    with pytest.raises(grouser.InputError, match=message):
        scene(rover=probe(**keys))


def test_a_kind_is_found_by_its_entry_point(scene, tmp_path, monkeypatch):
    (tmp_path / "my_probes.py").write_text(PROBE)
    (info := tmp_path / "my_probes-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-probes\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[grouser_devices]\nprobe = my_probes:Probe\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    sim = scene(rover={"devices": {"mine": {"kind": "probe"}}}, objects=BALL)
    assert sim.rover.devices["mine"].read().height == 50


def test_rays_meet_what_a_camera_sees(scene):
    """The renderer is written apart from the rays. It chips the rocks, and draws wheels and balls with facets."""
    camera = {"width": 160, "height": 120, "fov_deg": 70}
    objects = {
        "box": {"shape": "box", "size": [0.5, 0.3, 0.4], "position": [3, -1], "heading_deg": 30, "mass": 1},
        "ball": {"shape": "sphere", "size": 0.5, "position": [2.5, 0.2]},
        "drum": {"shape": "cylinder", "size": [0.4, 0.6], "position": [3.5, -0.2], "roll_deg": 90},
    }
    rovers = {
        "a": {"cameras": {"left": camera, "right": camera}},
        "b": {"model": "yutu", "position": [3, 1.5], "drive": {"speed": 0.2}},
    }
    sim = scene(terrain={"rocks": {"coverage": 0.1}, "craters": False}, rovers=rovers, objects=objects)
    sim.rover.sleep(6.0)
    X_WC, K = sim.cameras.pose("left"), sim.rover.cameras["left"].calibration.K
    rays = (
        np.dstack([*np.meshgrid(np.arange(160), np.arange(120)), np.ones((120, 160))]).reshape(-1, 3)
        @ np.linalg.inv(K).T
    )
    hits = sim.scene.view().cast_rays(X_WC[:3, 3], rays @ X_WC[:3, :3].T, 30.0)
    depth, labels = sim.cameras.depth("left").ravel(), sim.cameras.labels("left").ravel()
    labels[np.isin(labels, (Label.RUT, Label.HEAP))] = Label.SOIL
    ray_depth = hits.distance / np.linalg.norm(rays, axis=1)
    for label, tolerance in ((Label.SOIL, 0.01), (Label.ROCK, 0.03), (Label.OBJECT, 0.003), (Label.ROVER, 0.01)):
        seen = (labels == label) & (depth < 8)
        assert seen.sum() > 100 and (hits.label[seen] == label).mean() > 0.85
        assert np.median(abs(ray_depth[seen] - depth[seen])) < tolerance
    assert {"b", "box", "ball", "drum"} <= set(hits.name)


def test_a_ray_reaches_the_floor_of_a_rut_only_after_it_is_made(scene):
    sim = scene(world={"planet": "earth"}, drive={"speed": 0.3})
    sim.rover.sleep(6.0)
    wheel = min(sim.rover.description.wheels, key=lambda wheel: -wheel.center[0])
    x, y = sim.truth.position[0] + wheel.center[0] - 0.35, wheel.center[1]
    now, earlier = (sim.scene.view(time) for time in (None, 4.2))
    assert now.height(x, y) < -0.005 and earlier.height(x, y) == 0
    for view in (now, earlier):
        hit = view.cast_rays((x, y, 0.002), (0, 0, -1), 5.0)
        assert hit.distance[0] == pytest.approx(0.002 - view.height(x, y), abs=1e-4)
    assert math.isinf(now.cast_rays((9, 9, 1), (0, 0, 1), 100).distance[0])


def test_a_device_is_mounted_on_the_places_that_a_camera_can_be(scene, probe):
    place = {"link": "head", "position": [0.05, 0, 0.1]}
    sim = scene(rover=probe(**place) | {"cameras": {"beside": place}}, objects=BALL)
    assert sim.rover.devices["probe"].read().place == pytest.approx(sim.cameras.pose("beside")[:3, 3])
