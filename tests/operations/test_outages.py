"""Guided runs whose link follows the geometry and the rover's power."""

from dataclasses import replace

import pytest

from grouser import InputError, load_scenario
from grouser.links.radio import RadioLink
from grouser.operations.traffic import RadioTraffic
from grouser.operations.view import JpegImage

TINY = {f"rover.cameras.{name}.{side}": 64 for name in ("left", "right", "color") for side in ("width", "height")}
MARS = {"planet": "mars", "time": "2003-08-27T09:51:00Z", "latitude_deg": 0, "longitude_deg": 0}


def test_a_drive_stands_through_an_outage_and_commands_and_pictures_wait(guide):
    guidance = guide(TINY | {"rover.model": "lru", "radio": {"passes": [[0, 3], [16, 99]], "delay": 1}}, save=False)
    truth = guidance.session.simulation.truth
    guidance.watch(["left"], rate=1)
    guidance.drive(0.2)
    guidance.wait(6)
    assert guidance.link == (False, "the next pass is at 16 s", 1)
    assert guidance.view.telemetry.time == pytest.approx(2.95) and abs(truth.velocity[0]) < 0.005
    guidance.drive(-0.2)
    checkpoint = guidance.checkpoint()

    def finish():
        guidance.wait(10.9)
        assert guidance.view.telemetry.time < 3 and truth.velocity[0] < -0.15
        assert guidance.session.simulation.scene.first.radio.totals()["made"] > 0
        return guidance.wait(0.1).telemetry.drive.speed, truth.position.tolist()

    first = finish()
    guidance.go_back(checkpoint)
    assert not guidance.link.contact
    assert finish() == first and first[0] == -0.2
    summary = guidance.close()
    assert summary["data_sent"] == pytest.approx(summary["data_made"])


def test_as_many_pictures_as_fit_wait_on_board_and_come_in_order(guide):
    link = RadioLink(load_scenario({"radio": {"bandwidth": 8000 / 0.6}}).radio, 1)  # a picture a second
    traffic, seen = RadioTraffic(replace(link, outage="hidden"), guide(save=False).view.telemetry, 1.0), []
    for now in range(100):
        traffic.offer_pictures(now, lambda now=now: {"left": JpegImage(now, bytes(1000))}, 28_000 - traffic.stored)
    traffic.follow(link, 100)
    for now in range(101, 105):
        traffic.receive(now)
        seen.append(traffic.view.pictures["left"].time)
    assert (seen, traffic.stored) == ([0, 10, 20, 20], 24_000)


def test_a_request_waits_on_board_and_waiting_ends_when_the_last_pass_is_over(guide):
    keys = {"drive.goal": [6, 0], "radio": {"passes": [[0, 1], [15, 1]], "delay": 1}}
    guidance = guide(keys, mode="supervised", save=False)
    request = guidance.wait_for_request()
    assert 1 < request.time < 15 and guidance.time == pytest.approx(16, abs=0.06)
    guidance.answer("approve")
    assert guidance.wait_for_request() is None
    assert guidance.time < 18 and guidance.link.reason == "the last pass is over"


def test_changing_the_link_keeps_its_geometry_and_the_dates_delay(guide):
    guidance = guide({"world": MARS, "radio": {"passes": [[5, 5]]}}, save=False)
    guidance.set_radio("moon")
    assert guidance.link == (False, "the next pass is at 5 s", 1.28)
    guidance.set_radio("mars")
    assert guidance.link.delay == pytest.approx(186, abs=0.1) and guidance.radio.bandwidth == 256e3
    with pytest.raises(InputError, match="set_radio: via cannot change"):
        guidance.set_radio({"via": "always"})


@pytest.mark.parametrize("radio", [{}, {"via": "always"}])
def test_a_sleeping_rover_obeys_nothing_and_takes_long_steps(guide, radio, monkeypatch):
    guidance = guide({"rover.power.battery_wh": 100, "radio": radio}, save=False)
    session, exchanges = guidance.session, []
    exchange = guidance.guided.exchange
    monkeypatch.setattr(guidance.guided, "exchange", lambda: exchanges.append(exchange()))
    guidance.drive(0.1)
    guidance.hibernate(until=86_400)
    guidance.drive(0.2)
    view = guidance.wait(86_399)
    assert guidance.link.reason == "the rover hibernates" and view.telemetry.time == 0
    assert session.simulation.scene.first.engine.totals.distance < 0.01
    assert len(exchanges) < 300  # one for each ten minutes, after the rover has come to rest
    assert guidance.wait(3).telemetry.speed == pytest.approx(0.2, abs=0.03)


def test_waiting_ends_when_the_battery_is_empty_for_good(guide):
    keys = {"rover.power": {"battery_wh": 0.05, "idle_w": 100}, "drive.goal": [6, 0]}
    guidance = guide(keys, mode="autonomous", save=False)
    assert guidance.wait_for_request() is None
    assert guidance.time < 5 and guidance.link.reason == "the battery is empty"
