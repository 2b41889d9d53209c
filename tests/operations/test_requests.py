"""Guidance with the bundled pilot at the other end."""

import math
from pathlib import Path

import pytest

from grouser import GrouserError, History, Simulation, load_scenario
from grouser.simulation.repeat import repeat_run

#: A row of rocks that the wheels can just climb.
ROCKS = [{"kind": "rock", "position": [3.0, y], "diameter": 0.5, "height": 0.18} for y in (-0.5, 0, 0.5)]
BARRED = {"terrain.source": "flat", "terrain.place": ROCKS, "drive.mode": "autonomous", "drive.goal": [7, 0]}


def test_a_second_try_is_advised_by_the_first_and_the_run_replays(guide):
    guidance = guide(BARRED | {"radio.delay": 2}, mode="autonomous")
    request = guidance.wait_for_request()
    assert (request.subject, guidance.similar_cases()) == ("rock", [])
    assert guidance.time >= request.time + 2
    assert guidance.seen_from_orbit()["height"] == pytest.approx(request.measurements["height"], abs=0.04)
    asked = guidance.checkpoints[-1]
    guidance.answer("cross", note="first try")
    while guidance.wait_for_request():
        guidance.answer("cross")
    assert guidance.view.activity == "arrived"

    guidance.go_back(asked)
    assert guidance.view.request == request
    case = guidance.similar_cases()[0]
    assert (case["note"], case["outcome"], case["undone"], case["likeness"]) == ("first try", "passed", True, 1)
    guidance.answer("new_goal", goal=(0, -4))
    guidance.wait(12)
    assert guidance.view.telemetry.status.goal == (0, -4)
    assert repeat_run(Path(guidance.close()["run_dir"]))["identical"]


def test_a_request_that_nobody_answers_is_kept_with_its_default(monkeypatch):
    monkeypatch.setattr("grouser.simulation.run_files.RunFiles.write_report", lambda *_: None)
    Simulation(load_scenario(None, BARRED | {"duration": 14})).run()
    with History() as history:
        decision = history.decisions(1)[0]
        assert (decision["choice"], decision["operator"]) == ("go_round", "the pilot's default")
        assert history.picture(decision["id"]).startswith(b"\xff\xd8")


def test_supervised_driving_asks_before_each_two_metres_and_a_hand_takes_over(guide):
    guidance = guide({"drive.goal": [9, 0], "drive.speed": 0.3}, mode="supervised")
    assert guidance.wait_for_request().kind == "approval"
    assert guidance.wait(5).telemetry.distance < 0.05
    guidance.answer("approve")
    assert guidance.wait_for_request().kind == "approval"
    assert guidance.view.telemetry.distance == pytest.approx(2, abs=0.2)
    guidance.answer("approve")
    while guidance.wait(0.5).telemetry.speed < 0.1:
        assert guidance.time < 60
    guidance.drive(-0.2)
    assert guidance.wait(3).telemetry.speed == pytest.approx(0.2, abs=0.02)


def test_a_schedule_is_carried_out_with_its_stays(guide):
    tasks = [{"name": "a", "position": [2, 0], "duration": 7}, {"name": "b", "position": [4, 0]}]
    guidance = guide(mode="autonomous")
    guidance.carry_out(tasks)
    while guidance.wait(0.5).activity != "arrived":
        assert guidance.time < 60
    assert guidance.wait(6).telemetry.done == ()
    assert guidance.wait_for_request() is None
    assert guidance.view.telemetry.done == ("a", "b")
    assert math.dist(guidance.view.telemetry.position[:2], (4, 0)) < 1
    assert guidance.close()["outcome"] == "reached"


def test_a_divergence_is_reported_and_a_checkpoint_leads_out_of_it(guide):
    guidance = guide()
    guidance.session.simulation.scene.first.engine.data.qvel[0] = math.inf
    with pytest.raises(GrouserError, match="diverged"):
        guidance.wait(1)
    assert guidance.view.activity == "diverged"
    guidance.go_back(guidance.checkpoints[0])
    assert guidance.wait(1).telemetry.outcome is None
