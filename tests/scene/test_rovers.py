"""Several rovers in one scene."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest

import grouser
from grouser.simulation.repeat import repeat_run

SMALL = {"cameras": {name: {"width": 160, "height": 120} for name in ("left", "right")}}


def momentum(sim, name):
    """Of all its links, from their motion over one step."""
    links, history = sim.rovers[name].description.links, sim.scene.rovers[name].engine.history
    levers = np.array([(*np.subtract(link.center_of_mass, link.origin), 1) for link in links])
    before, now = (
        np.einsum("lij,lj->li", history.link_poses(history.at(sim.time - age)), levers) for age in (0.005, 0)
    )
    return np.array([link.mass for link in links]) @ (now - before)[:, :3] / 0.005


def test_two_rovers_keep_their_momentum_when_they_collide(scene):
    """They meet in flight, where the ground takes none of it."""
    sim = scene(rovers={"a": {"model": "yutu"}, "b": {"model": "lru", "position": [2.2, 0.2], "heading_deg": 160}})
    for name, speed in (("a", 1.0), ("b", -0.6)):
        data = sim.scene.rovers[name].engine.data
        data.qpos[2], data.qvel[0] = 5.0, speed
    sim.rover.sleep(0.1)
    before = {name: momentum(sim, name) for name in "ab"}
    sim.rover.sleep(1.4)
    change = {name: (momentum(sim, name) - before[name])[:2] for name in "ab"}
    assert np.linalg.norm(change["a"]) > 15
    assert change["a"] == pytest.approx(
        -change["b"], abs=0.01 * np.linalg.norm(change["a"])
    )  # Euler's error as they spin
    assert [sim.scene.rovers[name].engine.totals.collisions for name in "ab"] == [1, 1]


def test_a_tumbleweed_and_a_crate_keep_their_momentum(scene):
    thrown = {"model": "tumbleweed", "launch": {"height": 20, "velocity": [4, 0, 0]}}
    crate = {"shape": "box", "size": 1.0, "mass": 30.0, "position": [5, 0, 23]}
    sim = scene(rover=thrown, objects={"crate": crate})
    sim.rover.sleep(1.5)
    ours, theirs = sim.truth.velocity[0], sim.entities["crate"].velocity[0]
    assert theirs > 1.0
    assert sim.rover.description.mass * ours + 30.0 * theirs == pytest.approx(sim.rover.description.mass * 4, rel=1e-6)


def test_a_tumbleweed_is_blown_against_a_rover_and_that_replays(scene):
    rovers = {"ball": {"model": "tumbleweed", "diameter": 2, "mass": 2}, "cart": {"position": [6, 0]}}
    sim, again = (
        scene(world={"planet": "mars"}, wind={"speed": 25, "from_deg": 270}, rovers=rovers, duration=12) for _ in "ab"
    )
    summary = sim.run(save=False)
    assert summary["rovers"]["cart"]["collisions"] > 0 and summary["rovers"]["ball"]["collisions"] > 0
    for _ in range(120):
        again.rovers["cart"].sleep(0.1)
    assert np.array_equal(again.entities["ball"].pose, sim.entities["ball"].pose)


def test_a_rover_that_pushes_another_is_held_by_it(scene):
    rovers = {"a": {"model": "lru", "drive": {"speed": 0.2, "stuck_after": 4}}, "b": {"position": [2, 0]}}
    summary = scene(rovers=rovers, duration=40).run(save=False)
    a, b = summary["rovers"].values()
    assert a["collisions"] > 0 and b["collisions"] > 0 and b["final_position"][0] - a["final_position"][0] > 0.6


@pytest.mark.parametrize("other", ["lru", "tumbleweed"])
def test_a_rover_a_kilometre_from_another_moves_exactly_as_alone(scene, other):
    own = {"model": "yutu", "drive": {"speed": 0.3, "turn_rate_deg": 2}}
    far = {"model": other, "position": [1000, 0], "drive": {"speed": 0.3}}
    alone, beside = (
        scene(terrain={"rocks": {"coverage": 0.05}}, rovers=rovers)
        for rovers in ({"own": own}, {"far": far, "own": own})
    )
    for sim in (alone, beside):
        sim.rovers["own"].sleep(30.0)
    assert np.array_equal(alone.entities["own"].pose, beside.entities["own"].pose)
    assert alone.entities["own"].position[0] > 3


@pytest.mark.parametrize("gap", [2.0, 12.0])
def test_a_rover_drives_more_easily_in_anothers_ruts(scene, gap):
    """Their lattices differ. At 2 m the ruts are made inside the follower's window, and at 12 m before it comes."""

    def follower(offset):
        lead = {"position": [gap, offset], "wheels": {"width": 0.12}, "mass": 400, "drive": {"speed": 0.3}}
        sim = scene(rovers={"lead": lead, "follower": {"drive": {"speed": 0.3}}})
        sim.rover.sleep((gap + 2) / 0.28)
        entity = sim.scene.rovers["follower"]
        height, spent = entity.truth.position[2], entity.engine.totals.energy
        sim.rover.sleep(3.0)
        return height, entity.engine.totals.energy - spent

    (low, easy), (high, hard) = follower(0.0), follower(3.0)
    assert low < high - 0.003 and easy != pytest.approx(hard, rel=0.01)


def test_rovers_see_and_shadow_each_other(scene):
    sun = {"sun": {"azimuth_deg": 90, "elevation_deg": 15}}
    camera = {"width": 200, "height": 150, "noise": False, "exposure": 4.0}

    def look(position):
        sim = scene(world=sun, rovers={"a": SMALL, "b": {"model": "yutu", "position": position}})
        return sim.cameras_of("a").labels(), sim.cameras.view((0, -0.01, 3), (0, 0, 0), **camera).astype(int).sum(
            axis=2
        )

    (near, shaded), (far, lit) = look([2.2, 0]), look([0, 30])
    assert (near == 3).mean() > (far == 3).mean() + 0.05
    assert (shaded < 0.6 * lit).mean() > 0.02 and (shaded > lit + 10).mean() < 1e-3


def test_a_frame_that_is_read_late_is_the_one_of_its_trigger(scene):
    """Meanwhile wheels make ruts in view, a ball rolls, rocks are kicked, and objects are moved, added and removed."""

    def frames(delay):
        cameras = {name: one | {"delay": delay, "rate": 3} for name, one in SMALL["cameras"].items()}
        lead = {"model": "yutu", "position": [2.5, 0], "heading_deg": 20, "drive": {"speed": 0.3}}
        objects = {
            "ball": {"shape": "sphere", "size": 0.3, "mass": 1, "position": [4, -1.5, 0.5], "velocity": [0, 0.8, 0]},
            "crate": {"shape": "box", "size": 0.3, "mass": 1, "position": [3, -0.9]},
        }
        terrain = {"source": "flat", "rocks": {"coverage": 0.3, "max_diameter": 0.15, "loose": True}}
        sim = scene(
            terrain=terrain, rovers={"a": {"cameras": cameras, "drive": {"speed": 0.1}}, "b": lead}, objects=objects
        )
        commands = {
            20: lambda: sim.move_object("crate", [2.5, -1.0]),
            30: lambda: sim.add_object("post", shape="cylinder", size=[0.1, 0.6], position=[2.0, -0.5]),
            45: lambda: sim.remove_object("crate"),
        }
        taken = {}
        for tick in range(90):
            commands.get(tick, list)()
            for name in ("left", "depth"):
                if sim.rover.cameras[name].ready():
                    frame = sim.rover.cameras[name].read()
                    taken[name, frame.sequence] = frame.image
            sim.rover.sleep(0.1)
        assert len(sim.scene.ground.obstacles.displaced)
        return taken

    prompt, late = frames(0.0), frames(1.7)
    assert len(late) > 40 and not np.array_equal(late["depth", 6], late["depth", 7])
    assert [key for key in late if not np.array_equal(late[key], prompt[key])] == []


def test_each_rover_has_its_own_driver_and_results(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def brief(rover):\n    rover.drive(0.2)\n    rover.sleep(2)\n"
        "def steady(rover):\n    while rover.time < 6:\n        rover.drive(0.1)\n        rover.joints.read()\n"
    )
    rovers = {
        "brief": {"drive": {"controller": f"{tmp_path}/mine.py:brief"}},
        "steady": {"position": [0, 4], "drive": {"controller": f"{tmp_path}/mine.py:steady"}},
        "Wanderer 2": {"model": "lru", "position": [0, 8], "drive": {"goal": [3, 8], "speed": 0.3}},
        "parked": {"position": [0, -4], "drive": {"speed": 0}},
    }
    scenario = grouser.load_scenario(
        {
            "terrain": {"source": "flat"},
            "rovers": rovers,
            "report": {"picture": False},
            "record": {"enabled": True, "camera_rate": 0},
        }
    )
    summary = grouser.Simulation(scenario).run()
    folder, results = Path(summary["run_dir"]), summary["rovers"]
    assert (summary["outcome"], summary["success"]) == ("reached", True) and 8 < summary["sim_time"] < 15
    assert [one["outcome"] for one in results.values()] == ["completed", "completed", "reached", "completed"]
    assert [one["distance"] for one in results.values()] == pytest.approx([0.4, 0.6, 2.9, 0], abs=0.1)
    assert json.loads((folder / "summary.json").read_text())["rovers"] == results
    with (folder / "telemetry-Wanderer 2.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["x"]) == pytest.approx(
            results["Wanderer 2"]["final_position"][0], abs=1e-5
        )
    assert grouser.load_scenario(folder) == scenario.model_copy(update={"terrain": scenario.terrain.with_defaults()})
    assert repeat_run(folder)["identical"]
    with grouser.open_recording(folder, rover="steady") as recorded:
        recorded.sleep(3.0)
        assert recorded.start_pose[1, 3] == pytest.approx(4) and max(recorded.joints.read().speed.values()) > 0.3
    with pytest.raises(grouser.InputError, match="did you mean 'steady'"):
        grouser.open_recording(folder, rover="stedy")


def test_one_rovers_mishap_fails_the_run_and_does_not_stop_the_others(scene):
    rovers = {"lost": {"position": [9, 0], "drive": {"speed": 0.3}}, "good": {"drive": {"goal": [5, 0], "speed": 0.3}}}
    summary = scene(terrain={"source": "flat", "size": 20}, rovers=rovers).run(save=False)
    assert (summary["outcome"], summary["success"], summary["reason"]) == (
        "out_of_bounds",
        False,
        "lost: out_of_bounds",
    )
    assert summary["rovers"]["good"]["outcome"] == "reached" and summary["rovers"]["lost"]["final_position"][0] < 10.2


def test_a_rover_table_can_have_company_and_each_has_noise_of_its_own(scene):
    sim = scene(rover={"model": "lru"}, rovers={"twin": {"model": "lru", "position": [0, 5]}})
    assert list(sim.rovers) == ["rover", "twin"] and sim.rovers["rover"] is sim.rover
    assert math.dist(*(rover.imu.read().angular_velocity for rover in sim.rovers.values())) > 1e-5
