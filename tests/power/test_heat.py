import csv
import math

import numpy as np
import pytest

import grouser
from grouser.world.soil_heat import CLIMATES, STEFAN_BOLTZMANN, surface_temperatures

NIGHT, NOON = {"elevation_deg": -30}, {"elevation_deg": 90}
ZERO = 273.15
RADIATOR = {"heat_capacity": 2000, "area": 0.2, "normal": [0, 0, 1], "emissivity": 0.9, "absorptivity": 0.2}
RADIATING = 0.2 * 0.9 * STEFAN_BOLTZMANN


def warmed(simulate, nodes, sun=NIGHT, power=(), **keys):
    return simulate(world__sun=sun, rover__power={"battery_wh": 1e5, **dict(power)}, rover__thermal=nodes, **keys)


def kelvin(simulation, node, after):
    simulation.rover.sleep(after)
    return getattr(simulation.rover.devices["power"].read(), f"{node}_temperature_c") + ZERO


@pytest.mark.parametrize("capacity", [50, 2000])
def test_a_node_that_faces_space_cools_by_the_cube_law(simulate, capacity):
    """C dT/dt = −ε σ A T⁴, so 1 / T³ grows by 3 ε σ A t / C."""
    simulation = warmed(simulate, {"plate": RADIATOR | {"heat_capacity": capacity}})
    for wait in (30, 970, 20_000):
        found = kelvin(simulation, "plate", wait)
        assert found == pytest.approx((293.15**-3 + 3 * RADIATING * simulation.time / capacity) ** (-1 / 3), abs=0.1)


def test_a_radiator_settles_where_it_sheds_the_sunlight_and_the_avionics_heat(simulate):
    box = {"heat_capacity": 500, "holds": "avionics", "conductance": {"plate": 0.5}}
    simulation = warmed(simulate, {"box": box, "plate": RADIATOR}, NOON, {"idle_w": 20})
    plate = kelvin(simulation, "plate", 100_000)
    assert plate == pytest.approx(((20 + 0.2 * 0.2 * 1360.8) / RADIATING) ** 0.25, abs=0.05)
    assert kelvin(simulation, "box", 1) - plate == pytest.approx(20 / 0.5, abs=0.01)


@pytest.mark.parametrize("conductance", [0.5, 1e5])
def test_two_nodes_meet_at_their_weighted_mean_with_the_time_constant_of_their_conductance(simulate, conductance):
    hot = {"heat_capacity": 100, "start_c": 80, "conductance": {"cold": conductance}}
    simulation = warmed(simulate, {"hot": hot, "cold": {"heat_capacity": 300, "start_c": 0}})
    assert kelvin(simulation, "hot", 150) - ZERO == pytest.approx(20 + 60 * math.exp(-150 * conductance / 75), abs=0.1)


def test_a_node_that_faces_the_ground_takes_its_temperature(simulate):
    simulation = warmed(simulate, {"belly": RADIATOR | {"normal": [0, 0, -1], "absorptivity": 0}}, NOON)
    assert kelvin(simulation, "belly", 20_000) == pytest.approx(
        (0.88 * 1360.8 / 0.95 / STEFAN_BOLTZMANN) ** 0.25, abs=0.2
    )


def test_a_thermostat_holds_its_temperature_with_what_the_node_radiates_up_to_the_heaters_power(simulate):
    needed = RADIATING * ZERO**4
    for watts, settled in ((2 * needed, ZERO), (needed / 2, ZERO * 0.5**0.25)):
        plate = RADIATOR | {"heater_w": watts, "thermostat_c": 0, "start_c": 0}
        simulation = warmed(simulate, {"plate": plate}, duration=50_000)
        summary = simulation.run(save=False)
        assert kelvin(simulation, "plate", 1) == pytest.approx(settled, abs=0.15)
        assert summary["heater_energy"] == pytest.approx(min(watts, needed) * 50_000, rel=2e-3)
        assert summary["energy_used"] == pytest.approx(summary["heater_energy"] + summary["energy"])


def test_motors_heat_their_node_with_what_they_draw_less_their_work(simulate):
    """The wheels' work is their torque less the gear's friction, times their speed."""
    simulation = warmed(simulate, {"hubs": {"heat_capacity": 10, "holds": "wheel_motors"}}, terrain__slope_deg=10)
    rover, heat = simulation.rover, 0.0
    rover.drive(0.2)
    while rover.time < 10:
        joints = rover.joints.read()
        for wheel in rover.description.wheels:
            friction = rover.description.joints[wheel.name].motor.friction
            heat += joints.power[wheel.name] - (joints.torque[wheel.name] - friction) * joints.speed[wheel.name]
    heat /= joints.sequence / joints.time
    assert 10 * (kelvin(simulation, "hubs", 0) - 293.15) == pytest.approx(heat, rel=0.05) and heat > 10


def test_cold_motors_lose_torque_and_then_stop(simulate):
    hubs = {"heat_capacity": 1e6, "holds": "pan", "limits_c": [-40, 80], "derating_c": 20}
    for start_c, share in ((0, 1), (-30, 0.625), (-41, 0)):
        simulation = warmed(simulate, {"hubs": hubs | {"start_c": start_c}})
        pan, rated = simulation.rover.motors["pan"], simulation.rover.description.joints["pan"].motor
        pan.set_torque(rated.max_torque)
        simulation.rover.sleep(0.021)
        assert pan.read().torque == pytest.approx(share * rated.max_torque, abs=0.006 * rated.max_torque)
    assert any("thermal.hubs left its limits" in note and "pan" in note for note in simulation.notes)


def test_avionics_that_overheat_stop_the_rover_until_they_have_cooled(simulate):
    box = {"heat_capacity": 100, "holds": "avionics", "limits_c": [-20, 30], "conductance": {"sink": 0.5}}
    nodes = {"box": box, "sink": {"heat_capacity": 1e9}}
    simulation = warmed(simulate, nodes, power={"idle_w": 50}, drive__mode="constant", drive__speed=0.2, duration=40)
    summary = simulation.run(save=False)
    heats_in = -200 * math.log(1 - 10 / 100)
    assert summary["distance"] == pytest.approx(0.2 * heats_in, abs=0.5)
    assert (
        summary["outcome"] == "shut_down"
        and not summary["success"]
        and "thermal.box is outside its limits" in summary["reason"]
    )
    assert -1 < summary["least_thermal_margin"] < 0
    simulation.rover.wait_until_awake()
    assert kelvin(simulation, "box", 0) - ZERO == pytest.approx(25, abs=0.5)


def test_a_frozen_battery_is_thawed_by_the_panels_before_it_charges(simulate):
    pack = {"heat_capacity": 1000, "holds": "battery", "start_c": -50, "limits_c": [0, 40]}
    power = {"battery_wh": 100, "charge": 0.5, "panels": [{"area": 10 / 1360.8, "efficiency": 1}]}
    simulation = warmed(simulate, {"pack": pack | {"heater_w": 30, "thermostat_c": 10}}, NOON, power)
    simulation.rover.wait_until_awake()
    assert simulation.time == pytest.approx(1000 * 55 / 10, abs=6)
    assert simulation.rover.devices["power"].read().charge == pytest.approx(0.5, abs=1e-3)


def test_a_small_wave_of_heat_moves_the_surface_as_the_thermal_inertia_says():
    """The amplitude is F / |4 ε σ T³ + I √(i ω)|."""
    climate = CLIMATES["mars"]
    phase, flux = np.arange(8 * 360) * math.tau / 360, 100.0
    found = surface_temperatures(climate, flux + 2 * np.sin(phase), climate.day / 360)[-360:]
    mean = found.mean()
    heat = -3.6125 + 2.7431 * mean + 2.3616e-3 * mean**2 - 1.2340e-5 * mean**3 + 8.9093e-9 * mean**4
    admittance = 4 * 0.95 * STEFAN_BOLTZMANN * mean**3 + np.sqrt(0.063 * 1500 * heat * 1j * math.tau / climate.day)
    assert np.ptp(found) / 2 == pytest.approx(2 / abs(admittance), rel=0.03)


def test_the_lunar_night_is_within_5_k_of_diviners(simulate, field_data):
    rows = np.array(list(csv.reader((field_data / "environment/moon_night_temperature_diviner.csv").open()))[1:], float)
    for latitude in (0, 30, 60):
        world = {"time": "2027-03-25T00:00:00Z", "latitude_deg": latitude, "longitude_deg": 0}
        scene = simulate(world=world, rover__power={"battery_wh": 1}, rover__thermal={"box": RADIATOR}).scene
        day, ground = CLIMATES["moon"].day, scene.first.power.budget.surroundings.ground_temperature
        times = np.linspace(0, day, 3000)
        noon = times[scene.sun.track(times).sun[:, 2].argmax()]
        hours, measured = rows[rows[:, 0] == latitude, 1:].T
        found = [ground.at(0, 0, noon + day * hour / 24)[0] for hour in hours]
        assert found == pytest.approx(measured, abs=5)
        if latitude == 0:
            assert ground.at(0, 0, noon)[0] == pytest.approx(385, abs=5)


def test_a_polar_craters_floor_is_colder_than_the_plain_and_as_warm_as_a_bowl_predicts(simulate):
    """Ingersoll et al. (1992): the shadow gets f G sin e, where f = 4 d² / (1 + 4 d²) for a depth of d diameters."""
    crater = {"kind": "crater", "position": [200, 0], "diameter": 100, "depth": 20}
    scene = warmed(simulate, {"box": RADIATOR}, {"elevation_deg": 3}, terrain__place=[crater]).scene
    ground = scene.first.power.budget.surroundings.ground_temperature
    bowl = (0.88 * 0.16 / 1.16 * 1360.8 * math.sin(math.radians(3)) / 0.95 / STEFAN_BOLTZMANN) ** 0.25
    assert ground.at(200, 0, 0)[0] == pytest.approx(bowl, rel=0.1) and ground.at(0, 0, 0)[0] > bowl + 15


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"area": 1}, "thermal.box.heat_capacity: is missing"),
        ({"heat_capacity": 9, "holds": "batery"}, "thermal.box.holds: unknown part 'batery'; did you mean 'battery'"),
        ({"heat_capacity": 9, "conductance": {"lid": 1}}, "thermal.box.conductance: unknown node 'lid'"),
        ({"heat_capacity": 9, "heater_w": 5}, "thermal.box.thermostat_c: is missing"),
        ({"heat_capacity": 9, "limits_c": [40, 0]}, "thermal.box.limits_c"),
        ({"heat_capacity": 9, "emissivity": 0.5}, "thermal.box.area: is missing"),
    ],
)
def test_a_bad_node_is_refused_by_name(simulate, node, message):
    with pytest.raises(grouser.InputError, match=message):
        warmed(simulate, {"box": node})


def test_nodes_need_a_battery(simulate):
    with pytest.raises(grouser.InputError, match="add a power table"):
        simulate(rover__thermal={"box": RADIATOR})
