"""A battery beside the other features: fleets, objects, requirements, recordings and the rigs."""

import numpy as np
import pytest

import grouser
from grouser.records.telemetry import read_telemetry
from grouser.rovers.load import load_rover

POWER = {"battery_wh": 100, "idle_w": 10, "sleep_w": 1}
CRATE = {"shape": "box", "size": 0.3, "mass": 2, "position": [2, -2]}


def test_a_scene_rests_only_while_every_rover_and_object_is_still(simulate):
    other = {"position": [0, 4], "drive": {"mode": "external"}}
    simulation = simulate(rover__power=POWER, rovers__other=other, objects__crate=CRATE)
    physics = simulation.scene.physics
    simulation.rovers["other"].drive(0.1)
    simulation.rover.hibernate(until=20)
    assert not physics.resting and simulation.entities["other"].position[0] == pytest.approx(2, abs=0.15)
    simulation.rovers["other"].stop()
    simulation.rover.sleep(5000)
    assert physics.resting
    simulation.move_object("crate", [2, -2, 3])
    simulation.rover.sleep(5000)
    assert physics.resting and simulation.entities["crate"].position[2] == pytest.approx(0.15, abs=0.03)


def test_another_rover_shades_a_panel(simulate):
    panel = {"area": 0.01, "normal": [1, 0, 0], "position": [0.8, 0, 0]}
    keys = {"world__sun": {"azimuth_deg": 90, "elevation_deg": 1}, "rover__power": POWER | {"panels": [panel]}}
    assert simulate(**keys).rover.devices["power"].read().generated > 3
    assert simulate(**keys, rovers__other={"position": [3, 0]}).rover.devices["power"].read().generated == 0


def test_requirements_are_judged_across_a_long_sleep(simulate):
    require = {"waypoints": [{"position": [1, 0], "tolerance": 0.2}, {"position": [2, 0], "tolerance": 0.2}]}
    simulation = simulate(rover__power=POWER, require=require | {"least_charge": {"min": 0.9}}, duration=100_000)
    for _ in range(2):
        simulation.rover.drive(0.25)
        simulation.rover.sleep(4.2)
        simulation.rover.hibernate(until=simulation.time + 40_000)
    checks = simulation.run(save=False)["requirements"]
    assert [check["met"] for check in checks] == [True, True, False]


def test_a_recording_leaves_out_a_sleep_and_plays_it_back(simulate, tmp_path):
    def mission(rover):
        rover.sleep(1)
        rover.hibernate(until=90_000)
        return rover.time, rover.devices["power"].read().charge

    simulation = simulate(rover__power=POWER)
    with simulation.record(tmp_path / "sleep.mcap", camera_rate=0):
        lived = mission(simulation.rover)
        simulation.rover.sleep(1)
    assert (tmp_path / "sleep.mcap").stat().st_size < 5e6
    with grouser.open_recording(tmp_path / "sleep.mcap") as played:
        assert mission(played) == pytest.approx(lived)


def test_cameras_and_lamps_are_off_in_a_sleep(simulate):
    simulation = simulate(rover__power=POWER, rover__devices__lamp={"kind": "lamp", "level": 1})
    rover = simulation.rover
    rover.hibernate(until=100, wait=False)
    rover.sleep(50)
    assert not rover.cameras["left"].ready() and not simulation.scene.view().lamps
    rover.sleep(52)
    assert rover.cameras["left"].ready() and simulation.scene.view().lamps


def test_a_rover_files_power_is_merged_under_the_scenarios_and_can_be_left_out(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'layout = "rocker-bogie"\n[power]\nbattery_wh = 50\nidle_w = 7\n[thermal.box]\nheat_capacity = 900\n'
    )
    scenario = grouser.load_scenario({"rover": {"model": str(tmp_path / "mine.toml"), "power": {"charge": 0.5}}})
    power = load_rover(scenario.rover).power
    assert (power.battery.capacity, power.battery.charge, power.idle, [*power.nodes]) == (180_000, 0.5, 7, ["box"])
    assert load_rover(scenario.alone().rover).power is None


def test_a_tumbleweed_takes_no_battery_and_a_device_cannot_take_the_monitors_name(simulate):
    with pytest.raises(grouser.InputError, match="power: is for a rover with wheels"):
        simulate(rover__model="tumbleweed", rover__power=POWER)
    with pytest.raises(grouser.InputError, match=r"rover\.devices\.power"):
        simulate(rover__power=POWER, rover__devices__power={"kind": "lamp"})


def test_a_condition_on_the_charge_is_met_on_time_in_a_long_step(simulate):
    fault = {"when": "charge < 0.77 and charge > 0.769", "target": "left", "kind": "dropout"}
    summary = simulate(rover__power=POWER, faults=[fault], duration=20_000).run(save=False)
    assert summary["faults"][0]["time"] == pytest.approx(0.23 * 100 * 3600 / 10, abs=3)


def test_a_drive_waits_for_its_motors_to_be_warmed(simulate):
    hubs = {"heat_capacity": 100, "start_c": -60, "limits_c": [-40, 80], "heater_w": 20, "thermostat_c": 0}
    thermal = {"hubs": hubs | {"holds": "wheel_motors"}}
    drive = {"mode": "waypoints", "goal": [3, 0], "speed": 0.3}
    summary = simulate(rover__power=POWER, rover__thermal=thermal, drive=drive, duration=300).run(save=False)
    assert summary["outcome"] == "reached" and summary["sim_time"] == pytest.approx(100 * 25 / 20 + 8, abs=3)


def test_a_battery_that_a_few_seconds_of_driving_empty_is_not_overdrawn(simulate):
    drive = {"mode": "constant", "speed": 0.5}
    summary = simulate(rover__power={"battery_wh": 0.02}, drive=drive, terrain__slope_deg=10).run(save=False)
    assert summary["outcome"] == "battery_empty" and summary["energy_used"] == pytest.approx(72, rel=0.01)


def test_a_parked_rover_with_a_radio_alone_rests_too(simulate):
    simulation = simulate(radio__data_rate=10)
    simulation.rover.sleep(20)
    assert simulation.scene.physics.resting


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"power": POWER}, r"write it as \[rover.power\]"),
        ({"rover__faults": []}, r"write it as \[\[faults\]\]"),
        ({"faults": {"time": 1}}, "double brackets"),
        ({"rover__thermal": {"heat_capacity": 5}}, "each node needs a name"),
        ({"faults": [{"when": "charge < 0.3", "target": "left", "kind": "dropout"}]}, "needs a battery"),
        ({"rover__power": POWER, "faults": [{"when": "charge < 30", "target": "left", "kind": "dropout"}]}, "a share"),
        ({"rover__power": POWER, "require": {"least_charge": {"min": 20}}}, "a share"),
        ({"rover__power": POWER, "require": {"final_charge": {"max": 20}}}, "a share"),
        ({"rover__power": POWER | {"panels": [{"area": 0.1, "position": [0, 0, 0]}]}}, "panel1 is inside"),
    ],
)
def test_common_slips_are_answered_with_the_fix(simulate, keys, message):
    with pytest.raises(grouser.InputError, match=message):
        simulate(**keys)


def test_figures_in_the_wrong_unit_and_a_node_that_sheds_no_heat_get_notes(simulate):
    thermal = {"box": {"heat_capacity": 10, "holds": "avionics"}, "lid": {"heat_capacity": 9, "start_c": 293}}
    simulation = simulate(rover__power=POWER | {"panels": [{"area": 600}]}, rover__thermal=thermal, duration=1000)
    notes = " ".join(simulation.run(save=False)["notes"])
    assert "takes square metres" in notes and "take °C, not K" in notes and "thermal.box reached 1,020 °C" in notes


def test_thinning_keeps_the_rows_of_a_long_rest_between_two_drives(tmp_path):
    times = [*np.arange(0, 100, 0.1), *np.arange(1000, 10_000, 1000), *np.arange(10_000, 10_100, 0.1)]
    (tmp_path / "telemetry.csv").write_text("time,x\n" + "".join(f"{time:.6f},0\n" for time in times))
    kept = read_telemetry(tmp_path / "telemetry.csv", most=50)["time"]
    assert len(kept) < 62 and set(range(1000, 10_001, 1000)) <= set(kept) and (np.diff(kept) > 0).all()


def test_a_battery_and_a_radio_leave_gymnasiums_step_as_it_is_and_an_empty_one_ends_the_episode():
    import gymnasium

    overrides = {"terrain.source": "flat", "rover.power": {"battery_wh": 0.01, "idle_w": 36}, "radio.data_rate": 1000}
    env = gymnasium.make("grouser.gym:Grouser-v0", overrides=overrides)
    env.reset(seed=1)
    steps = [env.step(np.zeros(2, np.float32)) for _ in range(5)]
    assert [info["time"] for *_, info in steps] == pytest.approx([0.2, 0.4, 0.6, 0.8, 1.0])
    observation, _, terminated, _, info = steps[-1]
    assert terminated and info["outcome"] == "battery_empty" and "battery" in info["reason"]
    assert observation["power_charge"] == pytest.approx(0, abs=0.01)


def test_a_state_that_was_saved_at_rest_drives_on_in_a_scenario_without_the_radio(simulate):
    resting, plain = simulate(radio__data_rate=10), simulate()
    resting.rover.sleep(100)
    plain.restore_state(resting.save_state())
    plain.rover.drive(0.2)
    plain.rover.sleep(5)
    assert plain.truth.position[0] == pytest.approx(1, abs=0.1)
