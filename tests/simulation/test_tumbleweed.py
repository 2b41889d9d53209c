"""A Tumbleweed as a rover like any other, and the control of its legs."""

import json
import math

import numpy as np
import pytest

from grouser import InputError, LegControl, Simulation, load_scenario
from grouser.links.codec import decode, encode
from grouser.rovers.load import load_rover
from grouser.rovers.report import rover_facts

GUSTY = {"wind.gusts": 0.3, "terrain.rocks.coverage": 0.07}


def tumbleweed(keys=()):
    return Simulation(load_scenario("tumbleweed", dict(keys)))


def bearing(simulation):
    return math.degrees(math.atan2(*simulation.truth.position[1::-1]))


def test_its_run_has_the_folder_and_the_keys_of_any_other(tmp_path):
    summary = tumbleweed({"duration": 60, "terrain.size": 200}).run(tmp_path / "run")
    assert summary["outcome"] == "out_of_bounds"
    assert {"distance", "mean_slip", "mean_sinkage", "energy", "collisions", "final_position"} <= set(summary)
    assert summary["starting_wind"] == pytest.approx(7.83, abs=0.01)
    assert {"report.html", "telemetry.csv", "commands.jsonl"} <= {file.name for file in (tmp_path / "run").iterdir()}


def test_a_restored_state_and_a_replayed_log_repeat_exactly(tmp_path):
    first = tumbleweed(GUSTY)
    LegControl(first.rover).steer(0.4, 15)
    first.adjust({"wind.speed": 18})
    first.rover.sleep(3.3)
    first.save_state().save(tmp_path / "state.npz")
    first.rover.sleep(300)

    restored, replayed = tumbleweed(GUSTY), tumbleweed(GUSTY)
    restored.restore_state(tmp_path / "state.npz")
    for _ in range(3):
        restored.rover.sleep(100)
    replayed.replay(first.commands, until=first.time)
    for other in (restored, replayed):
        assert (other.truth.pose == first.truth.pose).all()
        assert other.rover.joints.read().position == replayed.rover.backend.streams["joints"].sample(31_830).position


def test_a_leg_follows_its_motor_at_its_speed_and_draws_power_under_load():
    simulation = tumbleweed({"terrain.source": "flat", "wind.speed": 0, "rover.legs.friction": 0})
    rover, height = simulation.rover, simulation.truth.position[2]
    rover.motors["leg_31"].set_position(-9)
    rover.sleep(1)
    assert rover.motors["leg_31"].read().position == pytest.approx(-0.6, abs=2e-3)  # the encoder's bias is 0.2 mm
    for name in ("leg_00", "leg_01", "leg_02"):
        rover.motors[name].set_speed(0.02)
    rover.sleep(10)
    assert simulation.truth.joints["leg_31"] == pytest.approx(-1.5)
    lifted = 20 * 3.71 * (simulation.truth.position[2] - height)
    assert lifted == pytest.approx(20 * 3.71 * 0.2 * 0.9226, rel=0.01)
    assert simulation.scene.first.engine.totals.energy == pytest.approx(
        lifted / 0.5, rel=0.01
    )  # the motors' efficiency


def test_its_legs_stop_it_in_the_wind_and_let_it_go():
    simulation = tumbleweed()
    rover, truth = simulation.rover, simulation.truth
    rover.sleep(40)
    rolling = truth.position
    rover.stop()
    rover.sleep(60)
    stopped = truth.position
    assert not truth.velocity.any()
    assert math.dist(rolling, stopped) < 80
    rover.drive(1.0)
    rover.sleep(30)
    assert math.dist(stopped, truth.position) > 100


def test_leaning_starts_it_in_calm_air():
    simulation = tumbleweed({"wind.speed": 0, "terrain.source": "flat"})
    LegControl(simulation.rover).lean(math.radians(120), 20)
    assert math.hypot(*simulation.truth.position[:2]) > 30
    assert bearing(simulation) == pytest.approx(120, abs=8)


@pytest.mark.parametrize("heading", [25, -25])
def test_it_steers_across_the_wind(heading):
    simulation = tumbleweed()
    LegControl(simulation.rover).steer(math.radians(heading), 60)
    assert bearing(simulation) == pytest.approx(heading, abs=7)  # the controller is proportional


def test_it_is_steered_to_a_goal_off_the_wind():
    assert tumbleweed({"drive.goal": [400, 120], "drive.tolerance": 15}).run(save=False)["outcome"] == "reached"


def test_an_adjustment_leaves_the_direction_of_a_measured_wind(tmp_path):
    (file := tmp_path / "wind.csv").write_text("time,speed\n0,20\n100,20\n")
    plain, adjusted = (tumbleweed({"wind.file": file, "wind.from_deg": 180, "terrain.source": "flat"}) for _ in "ab")
    adjusted.adjust({})
    for one in (plain, adjusted):
        one.rover.sleep(20)
    assert plain.truth.position[1] > 1
    assert adjusted.truth.position == pytest.approx(plain.truth.position)


def test_one_sol_of_insight_wind(field_data):
    keys = {"wind.file": field_data / "wind/wind_insight_sol0039.csv", "duration": 88_775, "telemetry.rate": 0}
    summary = tumbleweed(keys | {"terrain.source": "flat"}).run(save=False)
    assert summary["outcome"] == "completed"
    assert 4.86 < summary["mean_wind"] < 7  # the stronger boom is above the mean of both
    assert summary["displacement"] > 1000


@pytest.mark.parametrize(
    ("legs", "count"),
    [
        ({"layout": "dodecahedron"}, 12),
        ({"layout": "icosahedron"}, 20),
        ({"count": 60}, 60),
        ({"directions": [[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]}, 8),
    ],
)
def test_every_layout_stands_where_its_geometry_says(legs, count):
    simulation = tumbleweed({"rover.legs": legs, "terrain.source": "flat", "wind.speed": 0})
    facts = rover_facts(simulation.rover.description)["tumbleweed"]
    simulation.rover.sleep(20)
    assert facts["legs"] == len(simulation.rover.motors) == count
    assert simulation.truth.position == pytest.approx([0, 0, facts["rest_height"]], abs=0.02)  # it sags by 5 mm


def test_its_description_crosses_the_wire():
    rover = load_rover(load_scenario("tumbleweed").rover)
    sent = decode(json.loads(json.dumps(encode(rover))))
    assert np.array_equal(sent.tumbleweed.directions, rover.tumbleweed.directions)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rover.wheels.radius": 0.2}, "wheels: is for a rover with wheels"),
        ({"rover.model": "yutu", "rover.diameter": 3}, "diameter: is for model"),
        ({"rover.model": "yutu", "rover.launch.height": 3}, "rover.launch"),
        ({"rover.legs.stifness": 1}, "did you mean 'stiffness'"),
        ({"rover.legs.tip_mass": 5}, "tip_mass"),
        ({"rover.core_diameter": 5}, "core_diameter"),
        ({"rover.inertia": 500}, "hollow ball"),
        ({"rover.legs.directions": [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]]}, "one side"),
        ({"rover.legs.directions": [[1, 0, 0], [0, 1, 0], [0, 0, 0], [1, 1, 0]]}, "none zero"),
    ],
)
def test_a_bad_design_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        tumbleweed(keys)
