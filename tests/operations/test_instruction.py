"""Several guided rovers, and what an instructor does to a run."""

import pytest

from grouser import InputError
from grouser.simulation.repeat import repeat_run

PAIR = {"rovers.lead": {"model": "rocker-bogie"}, "rovers.scout": {"model": "lru", "position": [0, 4]}}


def test_each_rover_takes_the_commands_of_its_own_operator(guide):
    first = guide(PAIR, rovers=["lead", "scout"], save=False)
    scout = first.of("scout", operator="second")
    scout.drive(0.2)
    first.wait(5)
    assert scout.view.telemetry.distance > 0.7 and first.view.telemetry.distance < 0.05
    assert [event["operator"] for event in scout.events] == ["second"] and not first.events


def test_a_rover_that_is_not_guided_is_named(guide):
    with pytest.raises(InputError, match="scout"):
        guide(PAIR, save=False).of("scout")


def test_going_back_gives_the_sun_back(guide):
    guidance = guide({"rover.model": "polar-scout"}, save=False)
    lit, mark = guidance.wait(1).telemetry.power, guidance.checkpoint()
    before = guidance.wait(30).telemetry.charge
    guidance.go_back(mark)
    guidance.set_sun(0, -10)
    assert guidance.wait(30).telemetry.charge < before
    guidance.go_back(mark)
    assert (guidance.view.telemetry.power, guidance.wait(30).telemetry.charge) == (lit, before)


def test_a_run_with_an_instructors_changes_replays_exactly(guide, tmp_path):
    guidance = guide({"rover.model": "polar-scout"}, out=tmp_path / "run")
    guidance.drive(0.1)
    guidance.wait(2)
    guidance.set_sun(0, -10)
    guidance.inject_fault("front_left_wheel", "jam")
    guidance.wait(2)
    guidance.clear_fault()
    guidance.wait(2)
    guidance.close()
    assert repeat_run(tmp_path / "run")["identical"]


def test_an_adjustment_that_is_refused_changes_nothing(guide):
    guidance = guide({"rover.model": "tumbleweed"})
    before = guidance.adjustable
    with pytest.raises(InputError, match="only be driven by hand"):
        guidance.adjust({"wind.speed": before["wind.speed"] + 1, "pilot.solver_iterations": 5})
    assert guidance.adjustable == before
