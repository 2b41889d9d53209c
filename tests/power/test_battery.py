import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grouser
from grouser.records.telemetry import read_telemetry

OVERHEAD = {"elevation_deg": 90}
PANEL = {"area": 100 / 1360.8, "efficiency": 1}  # 100 W under that Sun
DRIVING = {"drive__mode": "constant", "drive__speed": 0.2}
EQUATOR = {"time": "2027-01-10T00:00:00Z", "latitude_deg": 0, "longitude_deg": 0}  # five days before sunrise


def unbalanced(summary, power):
    stored = (summary["final_charge"] - power.get("charge", 1)) * power["battery_wh"] * 3600
    flows = summary["energy_generated"] - summary["energy_used"] - summary["energy_spilled"] - summary["energy_lost"]
    return abs(stored - flows) / max(summary["energy_generated"], summary["energy_used"], 1e-9)


@pytest.mark.parametrize("min_charge", [0, 0.25])
def test_a_battery_lasts_its_energy_over_its_load(simulate, min_charge):
    power = {"battery_wh": 100, "charge": 0.8, "idle_w": 20, "min_charge": min_charge}
    summary = simulate(rover__power=power, duration=1e6).run(save=False)
    assert summary["outcome"] == "battery_empty" and not summary["success"] and "battery" in summary["reason"]
    lasts = ((0.8 - min_charge) * 100 * 3600 - summary["energy"]) / 20
    assert summary["sim_time"] == pytest.approx(lasts, abs=0.02)
    assert summary["final_charge"] == pytest.approx(min_charge, abs=1e-6)


def test_an_empty_battery_stops_a_driving_rover_and_it_is_not_called_stuck(simulate):
    simulation = simulate(rover__power={"battery_wh": 0.1, "idle_w": 20}, **DRIVING)
    simulation.rover.sleep(18)
    assert simulation.outcome == "battery_empty"
    there = simulation.truth.position
    simulation.rover.drive(0.3)
    simulation.rover.sleep(60)
    assert simulation.outcome == "battery_empty" and math.dist(there, simulation.truth.position) < 0.002


def test_a_rover_wakes_when_charged_and_drives_on_as_it_was_told(simulate):
    power = {"battery_wh": 1, "charge": 0.1, "idle_w": 150, "panels": [PANEL], "wake_charge": 0.5}
    simulation = simulate(rover__power=power, world__sun=OVERHEAD, duration=40, **DRIVING)
    summary = simulation.run(save=False)
    assert summary["time_asleep"] == pytest.approx(0.5 * 3600 / 95, abs=1.0)
    assert summary["outcome"] == "completed" and any("stopped to charge" in note for note in summary["notes"])
    assert summary["distance"] == pytest.approx(0.2 * (40 - summary["time_asleep"]), rel=0.08)
    assert unbalanced(summary, power) < 1e-9


def test_charging_obeys_the_efficiency_the_limit_and_the_capacity(simulate):
    power = {"battery_wh": 100, "charge": 0.1, "panels": [PANEL], "charge_efficiency": 0.8, "max_charge_w": 50}
    simulation = simulate(rover__power=power, world__sun=OVERHEAD, duration=4 * 3600)
    simulation.rover.sleep(3600)
    assert simulation.rover.devices["power"].read().charge == pytest.approx(0.1 + 0.8 * 50 / 100, abs=1e-6)
    summary = simulation.run(save=False)
    assert summary["final_charge"] == pytest.approx(1)
    assert summary["energy_spilled"] / 3600 == pytest.approx(400 - 90 / 0.8, rel=1e-3)


def test_the_voltage_sags_by_the_current_through_the_resistance(simulate):
    simulation = simulate(rover__power={"battery_wh": 1e5, "charge": 0.5, "idle_w": 52, "resistance": 1, "voltage": 28})
    summary = simulation.run(save=False)
    assert simulation.rover.devices["power"].read().voltage == pytest.approx(26, abs=1e-3)  # 2 A
    assert summary["energy_lost"] == pytest.approx(4 * summary["sim_time"], rel=1e-3)


def test_the_voltage_bounds_a_motors_speed(simulate):
    """With no load a motor turns at 1.25 times its rated speed on its rated 28 V, and in proportion on less."""
    simulation = simulate(rover__power={"battery_wh": 1e5, "charge": 0.5, "voltage": 14})
    pan = simulation.rover.motors["pan"]
    rated = simulation.rover.description.joints["pan"].motor.max_speed
    pan.set_speed(rated)
    simulation.rover.sleep(1)
    assert pan.read().speed == pytest.approx(0.5 * 1.25 * rated, rel=0.02)
    assert any("sets the top speed" in note for note in simulation.notes)


def test_lamps_devices_and_the_radio_draw_while_they_are_on(simulate):
    power = {"battery_wh": 100, "idle_w": 10, "sleep_w": 2, "radio_w": 5, "loads_w": {"LEFT": 3}}
    simulation = simulate(rover__power=power, rover__devices__lamp={"kind": "lamp", "lumens": 2000}, duration=1000)
    rover = simulation.rover
    rover.sleep(100.5)
    rover.devices["lamp"].set(0.5)
    rover.sleep(199.5)
    rover.hibernate(until=900)
    assert rover.time == pytest.approx(900)
    summary = simulation.run(save=False)
    assert summary["energy_used"] - summary["energy"] == pytest.approx(18 * 400 + 10 * 299.5 + 2 * 600, rel=1e-6)


def test_a_rover_hibernates_until_sunrise_and_until_a_charge(simulate):
    power = {"battery_wh": 2000, "charge": 0.5, "sleep_w": 1, "panels": [{"area": 1, "normal": [1, 0, 0]}]}
    simulation = simulate(world=EQUATOR, rover__power=power)
    simulation.rover.hibernate(sunrise=True)
    assert 3 * 86_400 < simulation.time < 7 * 86_400
    assert math.degrees(simulation.rover.sun[2]) == pytest.approx(0.04, abs=0.06)  # it rises 0.08° in a long step
    simulation.rover.hibernate(charge=0.9)
    assert simulation.rover.devices["power"].read().charge == pytest.approx(0.9, abs=2e-3)
    simulation.rover.drive(0.2)
    simulation.rover.sleep(5)
    assert simulation.truth.position[0] == pytest.approx(1, abs=0.1) and simulation.outcome is None


def test_a_parked_month_has_one_row_a_long_step_and_a_report_with_its_timeline(simulate, tmp_path):
    power = {"battery_wh": 5000, "idle_w": 5, "panels": [PANEL]}
    month = 2_551_443
    simulation = simulate(world=EQUATOR, rover__power=power, duration=month, report__picture=False)
    summary = simulation.run(tmp_path / "run")
    rows = read_telemetry(tmp_path / "run/telemetry.csv", 10**6)
    assert len(rows["time"]) < month / 1800 + 200 and rows["time"][-1] == pytest.approx(month)
    # Over a day at the equator a level panel gets 1 / π of the noon's light, 3.3 % over the mean in January.
    assert summary["energy_generated"] == pytest.approx(100 * 1.031 * month / math.pi, rel=0.01)
    assert summary["sunlit_share"] == pytest.approx(0.5, abs=0.005)
    assert summary["least_charge"] == pytest.approx(rows["charge"].min(), abs=1e-3)
    assert unbalanced(summary, power) < 1e-9
    assert "<h2>Timeline</h2>" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize(("model", "contact"), [("rocker-bogie", "soft"), ("lru-arm", "soft"), ("lru", "rigid")])
def test_a_rover_on_a_slope_comes_to_rest_and_drives_away_again(simulate, model, contact):
    keys = {"rover__model": model, "rover__contact": contact, "terrain__slope_deg": 10}
    simulation = simulate(rover__power={"battery_wh": 1e4}, **keys)
    simulation.rover.sleep(60)
    assert simulation.scene.physics.resting
    simulation.rover.sleep(86_400)
    simulation.rover.drive(0.1)
    simulation.rover.sleep(35)
    assert simulation.truth.position[0] > 2 and simulation.outcome is None


def test_a_full_battery_of_the_motors_own_voltage_changes_no_motion(simulate):
    plain, powered = simulate(**DRIVING), simulate(rover__power={"battery_wh": 1e4, "charge": 0.5}, **DRIVING)
    for simulation in (plain, powered):
        simulation.rover.sleep(5)
    assert powered.truth.position == pytest.approx(plain.truth.position, abs=1e-9)


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_any_day_balances_its_books_and_repeats_in_a_replay_and_from_a_saved_state(simulate, seed):
    random = np.random.default_rng(seed)
    power = {"battery_wh": random.uniform(2, 60), "charge": random.uniform(0.2, 1), "idle_w": random.uniform(1, 60)}
    power |= {"wake_charge": 0.4, "resistance": random.uniform(0, 0.3), "wing_efficiency": 0.3}
    box = {"heat_capacity": 3000, "area": 0.2, "heater_w": 8, "thermostat_c": 5, "limits_c": [-20, 45]}
    thermal = {"box": box | {"holds": ["avionics", "battery", "wheel_motors"]}}
    world = {"planet": "mars", "time": "2027-03-01T00:00:00Z", "latitude_deg": 10, "longitude_deg": seed % 360}
    keys = {"world": world, "rover__power": power, "rover__thermal": thermal, "duration": 60_000}
    simulation = simulate(**keys)
    rover = simulation.rover
    for leg in range(4):
        rover.drive(0.2, random.uniform(-0.1, 0.1))
        rover.sleep(random.uniform(1, 4))
        rover.hibernate(until=rover.time + 9000, wait=False) if random.random() < 0.5 else rover.stop()
        rover.sleep(random.uniform(10, 12_000))
        if leg == 1:
            state = simulation.save_state()
    summary = simulation.run(save=False)
    ledger = simulation.scene.first.power.budget.present()
    assert unbalanced(summary, power) < 1e-3
    assert 3000 * (ledger["temperature"][0] - 293.15) == pytest.approx(
        ledger["heat_gained"] - ledger["heat_shed"], abs=1e-3
    )

    replayed, restored = simulate(**keys), simulate(**keys)
    restored.restore_state(state)
    replayed.replay(simulation.commands, simulation.time)
    restored.replay(simulation.commands[len(restored.commands) :], simulation.time)
    for other in (replayed, restored):
        assert other.scene.first.power.budget.present().tobytes() == ledger.tobytes()
        assert other.truth.position.tolist() == simulation.truth.position.tolist()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"battery_wh": -5}, r"power.battery_wh: must be greater than 0"),
        ({"battery_wh": None, "idle_w": 5}, r"power.battery_wh: is missing"),
        ({"charge": 80}, r"power.charge: is 80; give a share from 0 to 1, such as 0.8"),
        ({"min_charge": 0.3, "wake_charge": 0.2}, r"power.wake_charge: must be above min_charge"),
        ({"resistance": 50, "idle_w": 20}, r"power.resistance: behind 50 ohms"),
        ({"charge_efficiency": 0}, r"power.charge_efficiency"),
        ({"loads_w": {"lidr": 3}}, r"power.loads_w: unknown camera or device 'lidr'"),
        ({"panels": [{"efficiency": 0.3}]}, r"power.panels\[0\].area: is missing"),
        ({"panels": [{"area": 1, "normal": [0, 0, 0]}]}, r"normal: points nowhere"),
        ({"panels": [{"area": 1, "link": "mats"}]}, r"power.panels\[0\].link: unknown link 'mats'"),
        ({"panels": [{"area": 1, "size": [0.5, 0.5]}]}, r"do not fit its size"),
    ],
)
def test_an_impossible_power_system_is_refused_by_name(simulate, keys, message):
    table = {key: value for key, value in ({"battery_wh": 100} | keys).items() if value is not None}
    with pytest.raises(grouser.InputError, match=message):
        simulate(rover__power=table)


def test_a_sleep_that_could_not_end_is_refused(simulate):
    with pytest.raises(grouser.InputError, match="has no battery"):
        simulate().rover.hibernate(until=5)
    rover = simulate(rover__power={"battery_wh": 1}).rover
    for keys, message in (({}, "nothing would wake"), ({"sunrise": True}, "never rises"), ({"charge": 80}, "0 to 1")):
        with pytest.raises(grouser.InputError, match=message):
            rover.hibernate(**keys)
