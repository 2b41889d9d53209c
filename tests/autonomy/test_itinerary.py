"""The pilot and schedules with an orbital map and a battery, in whole simulations."""

import dataclasses

import numpy as np
import pytest

import grouser
from grouser.autonomy.consumption import Consumption
from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.orbital.forecast import Departure
from grouser.autonomy.planning.orbital.legs import Site
from grouser.autonomy.planning.orbital.planner import OrbitalPlanner
from grouser.links.codec import read_briefing, write_briefing
from grouser.simulation.notes import run_notes

#: The Sun is ahead, so the panels get nothing until the rover turns. They then give 25 W, and the work takes 48.
SORTIE = {
    "duration": 20_000,
    "terrain.source": "flat",
    "world.sun": {"azimuth_deg": 90, "elevation_deg": 70},
    "rover.model": "polar-scout",
    "rover.power": {"battery_wh": 20, "charge": 0.3},
    "drive": {"mode": "autonomous", "waypoints": [[1.5, 0]], "stays": [1200], "goal": [1.5, 1.5], "tolerance": 0.6},
    "drive.orbital_map": True,
}


def scenario(**keys):
    return grouser.load_scenario(None, SORTIE | {key.replace("__", "."): value for key, value in keys.items()})


def ending(summary):
    return [summary[key] for key in ("outcome", "sim_time", "final_position", "final_charge", "energy_used")]


def test_it_charges_before_its_work_as_foretold_and_a_state_saved_in_its_sleep_ends_the_same(tmp_path):
    sim = grouser.Simulation(scenario(report__picture=False))
    sim.rover.sleep(300)
    assert sim.desk.status.activity == "waiting" and not sim.scene.first.is_awake
    state, summary = sim.save_state(), sim.run(tmp_path / "run")
    assert (summary["outcome"], summary["plans"]) == ("reached", 1) and summary["position_error"] < 0.05
    assert summary["time_asleep"] == pytest.approx(summary["forecast_wait"], rel=0.05) and summary["time_asleep"] > 600
    assert summary["energy_used"] == pytest.approx(summary["forecast_energy"], rel=0.05)
    assert summary["least_charge"] == pytest.approx(summary["forecast_least_charge"], abs=0.04)
    assert 'alt="Plan"' in (tmp_path / "run" / "report.html").read_text()

    restored = grouser.Simulation(scenario())
    restored.restore_state(state)
    assert ending(restored.run(save=False)) == ending(summary)
    replayed = grouser.Simulation(scenario(drive__mode="external"))
    replayed.replay(tmp_path / "run" / "commands.jsonl", until=sim.time)
    assert replayed.truth.position.tolist() == summary["final_position"]
    assert replayed.scene.first.power.charge == sim.scene.first.power.charge


def test_without_the_wait_the_battery_runs_out_and_with_no_plan_the_pilot_says_why():
    assert grouser.Simulation(scenario(drive__wait_for_sun=False)).run(save=False)["outcome"] == "battery_empty"
    summary = grouser.Simulation(scenario(drive__stays=[7200])).run(save=False)
    assert summary["outcome"] == "stopped" and "the reserve of 20% as far as waypoint 1" in summary["reason"]


def test_it_plans_again_when_a_panel_gives_less_than_foretold():
    faults = [{"time": 100, "target": name, "kind": "lost", "loss": 0.2} for name in ("left_panel", "right_panel")]
    sim = grouser.Simulation(scenario(faults=faults))
    sim.rover.sleep(2500)
    first, last = sim.desk.forecasts
    assert last.arrival > first.arrival + 100 and sim.scene.first.power.charge > 0.15


def test_it_lights_its_lamps_only_in_the_dark_and_goes_on_after_an_empty_battery():
    """The battery is empty after a few seconds of driving, and the panels then fill it again."""
    plain = {"drive": {"mode": "autonomous", "goal": [2.5, 0], "tolerance": 0.6}, "drive__orbital_map": False}
    night = grouser.Simulation(scenario(**plain, world__sun__elevation_deg=-10))
    night.rover.sleep(3)
    assert night.rover.devices["left_lamp"].read().level == 1
    power = {"battery_wh": 1, "charge": 0.15, "wake_charge": 0.9}
    day = grouser.Simulation(scenario(**plain, rover__power=power, world__sun__azimuth_deg=180))
    summary = day.run(save=False)
    assert summary["outcome"] == "reached" and summary["time_asleep"] > 60 and summary["position_error"] < 0.05
    assert not any(entry.data["level"] for entry in day.scene.timeline.log if "lamp" in entry.action)


def test_a_schedule_has_its_waits_and_is_carried_out_by_them():
    tasks = [{"name": "drill", "position": [1.5, 0], "duration": 30}]
    keys = {"tasks": tasks, "drive": {"orbital_map": True}, "rover__power": {"battery_wh": 2, "charge": 0.3}}
    with grouser.Guidance(scenario(**keys), mode="autonomous", save=False) as guidance:
        (leg,) = (schedule := guidance.propose_schedule()).legs
        assert schedule.wait == leg.wait > 30 and leg.least_charge > 0.19 and not schedule.faults
        assert leg.total_energy == pytest.approx(2 * leg.wait + 48 * (leg.arrival + 30 - leg.wait), rel=0.15)
        endless = [schedule.tasks[0].model_copy(update={"duration": 3600.0})]
        assert "does not close" in guidance.score_schedule(endless).faults[0]
        with pytest.raises(grouser.InputError, match="does not close"):
            guidance.carry_out(endless)
        guidance.carry_out(schedule.tasks)
        guidance.wait_for_request(600)
        assert guidance.view.telemetry.done == ("drill",) and guidance.time > leg.waits[-1][1] + 30
        assert guidance.view.telemetry.charge > 0.1


def test_the_map_has_no_fine_relief_and_reaches_another_process_whole():
    craters = [{"kind": "crater", "position": [x, 0], "diameter": size} for x, size in ((-20, 20), (25, 6))]
    rough = {"terrain__roughness": 0.2, "terrain__place": craters, "drive__orbital_map": {"resolution": 5}}
    briefing = grouser.Simulation(scenario(**rough, drive__mode="external")).rover.backend.briefing
    orbital = read_briefing(write_briefing(briefing), "test").mission.orbital_map
    x = orbital.origin[0] + orbital.cell * np.arange(orbital.heights.shape[1])
    assert orbital.heights[:, x < 0].min() < -1.5 and not orbital.heights[:, x > 0].any()
    sent = briefing.mission.orbital_map.sky.panel_skylines.elevations
    assert np.array_equal(orbital.sky.panel_skylines.elevations, sent) and np.degrees(sent.max()) > 5


def test_polar_sortie_closes_only_by_waiting():
    rover = grouser.Simulation(grouser.load_scenario("polar-sortie", {"drive.mode": "external"})).rover
    mission, limits, start = rover.mission, Limits.of(rover.description, rover.gravity), Departure(0.0, (0.0, 0.0))
    sites = list(map(Site, "abcd", (*mission.waypoints, mission.goal), (*mission.stays, 0.0)))
    least = []
    for wait in (True, False):
        planner = OrbitalPlanner(rover.description, limits, dataclasses.replace(mission, wait_for_sun=wait))
        stops = planner.plan(start, sites, Consumption(), mission.reserve)
        least.append(planner.forecast(start, stops, Consumption()).charges.min())
    assert least[0] > 0.19 and least[1] < 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"drive__stays": [1, 2]}, "stays needs a time for each waypoint before the goal, which is 1"),
        ({"drive__reserve": 20}, "drive.reserve.*0.2 for 20 %"),
        ({"drive__orbital_map": {"resolution": 0.1}}, "drive.orbital_map.resolution: makes .* the limit is 100,000"),
        ({"drive__earth_in_sight": True}, "drive.earth_in_sight: the Earth has no place"),
    ],
)
def test_bad_keys_are_refused_by_name(keys, message):
    with pytest.raises(grouser.InputError, match=message):
        grouser.Simulation(scenario(**keys))


def test_keys_that_have_no_effect_are_named():
    notes = run_notes(grouser.Simulation(scenario(drive__orbital_map=False, drive__reserve=0.1)).scene)
    assert "drive.reserve is not used, because there is no drive.orbital_map" in notes
