"""Contact from the geometry, the data on board, and the ground station behind the link."""

import math
import tomllib
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from grouser import InputError, Simulation, load_scenario
from grouser.interface.guidance import Request, Status
from grouser.links.passes import PassSchedule
from grouser.records.telemetry import read_telemetry
from grouser.simulation.link.results import link_figures

LIGHT, AU = 299_792_458.0, 149_597_870_700.0
BATTERY = {"battery_wh": 1000}  # with which a parked rover takes long steps
LANDER = {"shape": "box", "size": [2, 2, 3], "position": [12, 0]}
CLOSEST_MARS = {"planet": "mars", "time": "2003-08-27T09:51:00Z", "latitude_deg": 0, "longitude_deg": 0}


def results(sim):
    return link_figures(sim.scene.first.radio, sim.time)


def changes(sim, seconds):
    """The times at which contact begins or ends while the rover waits."""
    radio, found = sim.scene.first.radio, []
    states = [radio.link.outage == ""]

    def look():
        if (radio.link.outage == "") != states[-1]:
            states.append(not states[-1])
            found.append(sim.time)

    sim.scene.housekeeping.afterwards.append(look)
    sim.rover.sleep(seconds)
    return found


def test_a_ridge_hides_a_relay_from_where_the_line_over_its_crest_comes_down(simulate, tmp_path):
    x = np.arange(-50, 50.5, 0.5)
    np.save(tmp_path / "ridge.npy", np.tile(np.maximum(3 - abs(x) / 2, 0), (41, 1)))
    terrain = {
        "source": str(tmp_path / "ridge.npy"),
        "cell_size": 0.5,
        "roughness": 0,
        "rocks": False,
        "craters": False,
    }
    radio = {"via": {"position": [-40, 0], "height": 6}, "antenna_height": 1}
    sim = simulate(terrain=terrain, radio=radio, rover__position=[28, 0], rover__heading_deg=180)
    crest = sim.ground_height(0, 0) - sim.ground_height(30, 0)
    sim.rover.drive(0.05)
    while sim.rover.devices["radio"].read().contact and sim.time < 60:
        pass
    # The line from 6 m up, over the crest, is 1 m up there. An update comes every 0.2 m, and the wheels sink 1 cm.
    assert sim.truth.position[0] == pytest.approx(40 * (crest - 1) / (6 - crest), abs=0.25)
    assert sim.scene.first.radio.link.outage == "the ground hides the relay at [-40, 0]"


def test_the_earth_rises_over_the_limb_when_the_ephemeris_says(simulate):
    world = {"time": "2027-03-14T00:00:00Z", "latitude_deg": 0, "longitude_deg": 90}
    sim = simulate(world=world, radio={"via": "earth", "mask_deg": 1}, rover__power=BATTERY, duration=1e7)
    days = np.arange(28) * 86_400.0
    clearance = lambda time: math.asin(sim.scene.sun.sky(time).earth[2]) - math.radians(1)  # noqa: E731
    crossed = np.flatnonzero(np.diff(np.sign([clearance(day) for day in days])))
    expected = [brentq(clearance, days[index], days[index + 1]) for index in crossed]
    assert len(expected) == 2
    # The level skyline dips by 0.01°, which the Earth passes in about ten minutes.
    assert changes(sim, days[-1]) == pytest.approx(expected, abs=1200)
    assert 1.18 < results(sim)["link_delay"] < 1.36  # from perigee to apogee


def test_the_earth_sets_on_mars_within_seconds_of_its_time(simulate):
    sim = simulate(world=CLOSEST_MARS, radio={"via": "earth", "mask_deg": 10}, rover__power=BATTERY, duration=1e6)
    times = changes(sim, 88_775)
    elevations = np.degrees(np.arcsin(sim.scene.sun.track(times).earth[:, 2]))
    assert elevations == pytest.approx([10, 10], abs=0.06)  # it moves 0.04° in the least step of 10 s


@pytest.mark.parametrize(
    ("time", "distance", "outage"),
    [("2003-08-27T09:51:00Z", 55_758_006e3, ""), ("2019-09-02T11:00:00Z", 2.675 * AU, "Mars is in solar conjunction")],
)
def test_the_delay_to_mars_follows_the_date_and_survives_a_round_trip(time, distance, outage):
    keys = {"terrain.source": "flat", "world": CLOSEST_MARS | {"time": time}, "duration": 0.1}
    scenario = load_scenario(None, keys | {"radio": {"preset": "mars", "passes": [[0, 600]]}})
    sim = Simulation(load_scenario(tomllib.loads(scenario.to_toml())))
    summary = sim.run(save=False)
    assert summary["link_delay"] == pytest.approx(distance / LIGHT, rel=1e-3)
    assert sim.scene.first.radio.link.outage == outage
    assert any("conjunction" in note for note in summary["notes"]) == bool(outage)


def test_a_delay_that_is_given_holds_and_a_note_names_lights_time(simulate):
    sim = simulate(world=CLOSEST_MARS, radio={"via": "always", "delay": 5})
    assert results(sim)["link_delay"] == 5
    assert any("light takes 186 s" in note for note in sim.notes)


def test_passes_begin_and_end_to_the_step_while_the_rover_rests(simulate):
    passes = [["2003-08-27T10:00:00Z", 61.5], {"start": 1000, "duration": 100, "period": 7001}]
    sim = simulate(world=CLOSEST_MARS, radio={"passes": passes}, rover__power=BATTERY, duration=1e5)
    assert changes(sim, 10_000) == pytest.approx([540, 601.5, 1000, 1100, 8001, 8101], abs=0.006)
    assert results(sim)["link_share"] == pytest.approx(261.5 / 10_000, rel=1e-4)
    assert results(sim)["longest_outage"] == pytest.approx(6901, abs=0.01)


@given(st.floats(0, 500), st.floats(1, 50), st.floats(1, 100), st.floats(0, 1000))
def test_a_schedule_keeps_its_state_until_the_change_that_it_names(start, duration, gap, time):
    table = {"start": start, "duration": duration, "period": duration + gap}
    schedule = PassSchedule(load_scenario({"radio": {"passes": table}}).radio.passes, None)
    under_way, change = schedule.at(time)
    assert change > time
    assert schedule.at((time + change) / 2 - 1e-6)[0] == under_way or change - time < 1e-5
    assert schedule.at(change)[0] != under_way


def test_data_waits_overflows_and_drains_and_the_books_balance(tmp_path, monkeypatch):
    monkeypatch.setattr("grouser.simulation.run_files.RunFiles.write_report", lambda *_: None)
    radio = {"passes": [{"start": 10, "duration": 3, "bandwidth": 3000}], "data_rate": 1000, "storage": 8000}
    scenario = load_scenario(None, {"terrain.source": "flat", "duration": 15, "radio": radio})
    summary = Simulation(scenario).run(tmp_path / "run")
    books = [summary[f"data_{key}"] for key in ("made", "sent", "waiting", "lost")]
    assert books == pytest.approx([15_000, 9000, 4000, 2000])
    assert any("full at 8 s" in note for note in summary["notes"])
    rows = read_telemetry(tmp_path / "run" / "telemetry.csv")
    expected = np.interp(rows["time"], [0, 8, 10, 13, 15], [0, 8000, 8000, 2000, 4000])
    assert rows["data_waiting"] == pytest.approx(expected, abs=0.1)
    assert (rows["link"] == ((rows["time"] > 9.999) & (rows["time"] < 12.999))).all()


def test_sleep_ends_contact_and_data_but_is_no_outage(simulate):
    sim = simulate(radio={"via": "always", "data_rate": 10}, rover__power=BATTERY | {"radio_w": 36}, duration=1e4)
    sim.rover.sleep(100)
    sim.rover.hibernate(until=1000)
    figures = results(sim)
    assert [figures[key] for key in ("link_share", "sight_share", "longest_outage")] == pytest.approx([0.1, 1, 0])
    assert figures["data_sent"] == pytest.approx(1000)
    assert sim.scene.first.power.charge == pytest.approx(1 - 1 / 1000, abs=1e-5)  # 36 W for 100 s


def test_a_fault_of_the_radio_is_an_outage_that_the_rover_can_read(simulate):
    sim = simulate(radio={"via": "always"}, faults=[{"time": 1.2, "target": "radio", "kind": "dropout", "duration": 1}])
    assert [sim.rover.devices["radio"].read().contact for _ in range(6)] == [True] * 3 + [False] * 2 + [True]
    assert [results(sim)[key] for key in ("sight_share", "longest_outage")] == pytest.approx([1, 1])


def test_a_relay_needs_range_and_the_earth_and_to_be_there(simulate):
    def outage(earth_deg=30, **way):
        world = {"earth": {"elevation_deg": earth_deg}}
        sim = simulate(world=world, objects={"lander": LANDER}, radio={"via": {"name": "lander", **way}})
        return sim, sim.scene.first.radio.link.outage

    assert outage(range=12)[1] == "lander is out of range"  # its top is 2 m above the rover's antenna
    assert outage(-5)[1] == "from lander, the Earth is below the skyline"
    sim, none = outage(-5, needs_earth=False, range=12.3)
    sim.remove_object("lander")
    assert (none, sim.scene.first.radio.link.outage) == ("", "lander is gone")


def test_a_rover_relays_for_another_only_while_it_is_awake(simulate):
    sim = simulate(rovers={"scout": {"position": [5, 0], "power": BATTERY}}, rover={}, radio={"via": "scout"})
    assert sim.rover.devices["radio"].read().contact and sim.rovers["scout"].devices["radio"].read().contact
    sim.rovers["scout"].hibernate(until=3, wait=False)
    assert sim.scene.first.radio.link.outage == "the radio of scout is off"
    sim.rover.sleep(3)
    assert sim.scene.first.radio.link.outage == ""


def status(time):
    return Status(time=time, mode="manual", activity="idle", position=(0, 0, 0), heading=0)


def talk(sim, until):
    """A pilot that reports every second. Gives the times at which it finds orders."""
    found = []
    while sim.time < until - 1e-6:
        sim.rover.operator.publish(status(sim.time))
        found += [round(sim.time) for _ in sim.rover.operator.collect().orders]
        sim.rover.sleep(1)
    return found


def test_orders_and_reports_cross_the_link_and_repeat_after_a_restore_and_in_a_replay(simulate):
    radio = {"passes": [[0, 3], [8, 10]], "delay": 1.5, "data_rate": 100}
    sim = simulate(radio=radio)
    talk(sim, 4)
    sim.desk.order(goal=(5, 0))
    asked = {"kind": "approval", "text": "May I?", "options": ("approve",), "default": "approve", "position": (1, 0)}
    sim.rover.operator.publish(Request(id=1, time=4, **asked))
    talk(sim, 7)
    assert (sim.desk.status.time, sim.desk.request) == (pytest.approx(2), None)
    assert results(sim)["data_waiting"] > 400 + 8 * 100
    state = sim.save_state()

    def finish(sim):
        found = talk(sim, 10)
        return found, sim.desk.status, sim.desk.request.text, results(sim)

    first = finish(sim)
    assert first[0] == [8] and first[1].time == pytest.approx(8)
    restored, replayed = simulate(radio=radio), simulate(radio=radio)
    restored.restore_state(state)
    replayed.replay(sim.commands, until=sim.time)
    assert finish(restored) == first
    assert results(replayed) == first[3]


def test_a_state_without_a_radio_starts_its_books_when_it_is_restored(simulate):
    plain, sim = simulate(), simulate(radio={"data_rate": 10})
    plain.rover.sleep(1)
    sim.rover.sleep(3)
    sim.restore_state(plain.save_state())
    sim.rover.sleep(3)
    assert (results(sim)["data_made"], results(sim)["link_share"]) == pytest.approx((30, 1))


def test_a_radio_changes_no_motion_and_a_table_without_ways_is_named_as_unused(simulate):
    sims = simulate(radio="moon"), simulate(radio={"preset": "moon", "passes": [[1, 1]], "mask_deg": 3})
    for sim in sims:
        sim.rover.drive(0.2, 0.1)
        sim.rover.sleep(3)
    assert (sims[0].truth.pose == sims[1].truth.pose).all()
    assert "radio" not in sims[0].rover.devices and 'add radio.via = "always"' in sims[0].notes[-1]
    assert any(note.startswith("radio.mask_deg is not used") for note in sims[1].notes)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"radio__via": "landr", "objects__lander": LANDER}, "radio.via: unknown relay 'landr'; did you mean 'lander'"),
        ({"radio__via": "earth"}, 'radio.via: "earth" needs .* add world.time or world.earth'),
        ({"radio__via": "earth", "world__planet": "earth"}, "on the Earth, name a relay"),
        ({"radio__passes": [[0, 50], [20, 5]]}, r"radio.passes\[1\]: overlaps passes\[0\]"),
        ({"radio__passes": {"duration": 50, "period": 20}}, r"radio.passes\[0\]: passes of 50 s overlap"),
        ({"radio__passes": [[-1, 50]]}, r"radio.passes\[0\].start: must be from 0"),
        ({"radio__passes": [[1, -50]]}, r"radio.passes\[0\].duration: must be greater"),
        ({"radio__passes": [[datetime(2027, 1, 1, tzinfo=UTC), 50]]}, "a start as a date needs world.time"),
        ({"radio__via": "always", "rover__devices__radio__kind": "lamp"}, "rover.devices.radio: .* rename"),
        ({"radio__delay": 1300, "serve__over_radio": True}, "serve.over_radio: .* 1,300 s"),
    ],
)
def test_a_link_that_cannot_be_is_refused_by_name(simulate, keys, message):
    with pytest.raises(InputError, match=message):
        simulate(**keys)
