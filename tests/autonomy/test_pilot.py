"""The pilot in whole simulations, by its cameras alone."""

import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest

import grouser
from grouser.interface.guidance import BLOCKED, FREE, UNKNOWN, Request, Resolution

ROCK = {"kind": "rock", "position": [3.2, 0.1], "diameter": 0.8}
#: Between what the rocker-bogie is sure of, 0.15 m, and its limit, 0.22 m.
LEDGE = {"kind": "box", "position": [3, 0], "size": [0.3, 2.4, 0.175]}
LRU_SIZE = (("width", 646), ("height", 482))


def simulation(goal, *placed, **keys):
    scenario = {
        "duration": 300,
        "terrain": {"source": "flat", "place": list(placed)},
        "world": {"sun": {"azimuth_deg": 170, "elevation_deg": 35}},
        "drive": {"mode": "autonomous", "speed": 0.3, **({"goal": goal} if goal else {})},
    }
    return grouser.Simulation(grouser.load_scenario(scenario, {key.replace("__", "."): keys[key] for key in keys}))


def wait(sim, condition, longest=60):
    end = sim.time + longest
    while not (result := condition()):
        assert sim.time < end, sim.desk.status
        sim.rover.sleep(0.2)
    return result


def heard(sim, kind):
    reports = []
    sim.desk.listeners.append(lambda report: reports.append(report) if isinstance(report, kind) else None)
    return reports


def test_it_goes_round_a_rock_and_reports_what_it_saw():
    sim = simulation([6, 0], ROCK)
    summary = sim.run()
    assert (summary["outcome"], summary["collisions"]) == ("reached", 0)
    assert summary["position_error"] < 0.01 * summary["distance"]
    hazards = sim.desk.plan.hazards

    def around(x, y):
        column, row = (np.subtract((x, y), hazards.origin) / hazards.cell).astype(int)
        return set(hazards.cells[row - 1 : row + 2, column - 1 : column + 2].ravel())

    assert BLOCKED in around(3.0, 0.1) and around(4, 2) == {FREE} and around(-5, 0) == {UNKNOWN}
    cautious, *others = sim.desk.first_plan.candidates
    assert others and all(route.length > 6 for route in (cautious, *others))
    report = (Path(summary["run_dir"]) / "report.html").read_text()
    assert all(title in report for title in ("Perceived map and routes", "Rocks found", "Craters found"))


def test_a_restored_run_and_a_replay_go_on_exactly(tmp_path):
    sim = simulation([6, 0], ROCK)
    sim.rover.sleep(15.03)
    sim.save_state().save(tmp_path / "state.npz")
    sim.rover.sleep(14)
    restored = simulation([6, 0], ROCK)
    restored.restore_state(tmp_path / "state.npz")
    restored.rover.sleep(14)
    assert sim.truth.position[0] > 1
    assert np.array_equal(restored.truth.pose, sim.truth.pose)
    assert (restored.desk.status, restored.desk.plan) == (sim.desk.status, sim.desk.plan)
    replayed = simulation([6, 0], ROCK)
    replayed.replay(sim.commands, until=sim.time)
    assert np.array_equal(replayed.truth.pose, sim.truth.pose)


def test_crossing_when_asked_is_shorter_than_the_cautious_answer():
    sim = simulation([6, 0], LEDGE)
    start, resolutions = sim.save_state(), heard(sim, Resolution)
    alone = sim.run(save=False)
    assert resolutions and all((one.choice, one.answered) == ("go_round", False) for one in resolutions)

    sim.restore_state(start)
    sim.desk.attended = True
    request = wait(sim, lambda: sim.desk.request)
    assert request.subject == "rock" and request.snapshot.findings == 1
    assert request.measurements["height"] == pytest.approx(0.175, abs=0.035)  # stereo errs by 1 to 2 cm here
    standing = sim.truth.position
    sim.rover.sleep(5)
    assert sim.desk.request == request and math.dist(standing, sim.truth.position) < 1e-3
    with pytest.raises(grouser.InputError, match="choose from cross, go_round, new_goal"):
        sim.desk.answer("approve")
    while sim.desk.status.activity != "arrived":
        if wait(sim, lambda: sim.desk.request or sim.desk.status.activity == "arrived") is not True:
            sim.desk.answer("cross")
    sim.desk.attended = False
    guided = sim.run(save=False)
    assert (alone["outcome"], guided["outcome"], guided["collisions"]) == ("reached", "reached", 0)
    assert guided["distance"] < alone["distance"] - 0.5


def test_an_operator_supervises_guides_the_solver_and_takes_over():
    sim = simulation(None, terrain__roughness=0.03)
    desk, resolutions = sim.desk, heard(sim, Resolution)
    desk.attended = True
    desk.order(goal=(5, 0), mode="supervised", solver_iterations=1)
    stall = wait(sim, lambda: desk.request)
    assert stall.kind == "solver" and stall.measurements["residual"] > 1e-3
    desk.answer("restart", angles={"left_bogie": 0.01}, solver_iterations=30)
    approval = wait(sim, lambda: desk.request)
    assert resolutions[-1].measurements["converged"] == 1
    assert approval.kind == "approval" and approval.measurements["length"] == pytest.approx(2, abs=0.15)
    desk.answer("approve")
    assert wait(sim, lambda: desk.request).kind == "approval"
    assert math.dist(sim.truth.position[:2], approval.position) < 0.15

    desk.order(mode="manual")
    sim.rover.sleep(0.4)
    commanded = len(sim.commands)
    sim.rover.drive(-0.2)
    sim.rover.sleep(3)
    assert len(sim.commands) == commanded + 1 and desk.request is None
    assert math.dist(desk.status.position, sim.truth.position) < 0.1

    desk.order(mode="autonomous", route=[(3, 1.5), (5, 1.5), (6, 0)])
    wait(sim, lambda: desk.status.activity == "arrived", 120)
    assert max(row[6] for row in desk.track) > 0.9 and math.dist(sim.truth.position[:2], (6, 0)) < 0.5


def test_a_blocked_goal_ends_in_a_safe_stop():
    summary = simulation([4.5, 0], {"kind": "box", "position": [4.5, 0], "size": [2.4, 2.4, 0.6]}).run(save=False)
    assert (summary["outcome"], summary["collisions"]) == ("stopped", 0)
    assert "blocked" in summary["reason"]


def test_looking_at_its_own_deck_is_no_fault_of_the_cameras():
    """It turns about into its own long shadow, and looks for ground that its body hides."""
    sim = grouser.Simulation(
        grouser.load_scenario(None, {"seed": 56, "drive.mode": "autonomous", "drive.goal": [-30, 25], "duration": 60})
    )
    assert sim.run(save=False)["outcome"] == "timeout"


def test_it_backs_out_of_ground_that_gives_no_grip():
    soil = {"base": "lunar-nominal", "friction_angle_deg": 3, "cohesion": 0}
    sim = simulation([8, 0], {"kind": "soil", "position": [4, 0], "size": [3, 2], "soil": soil}, terrain__slope_deg=6)
    wait(sim, lambda: sim.desk.status and sim.desk.status.activity == "backing")
    farthest = sim.truth.position[0]
    assert "slips" in sim.desk.status.reason
    wait(sim, lambda: sim.desk.status.activity != "backing")
    assert sim.truth.position[0] < farthest - 0.5


class Faulty:
    """A stream whose pictures turn one shade from a moment on."""

    def __init__(self, source, since, shade):
        self.source, self.since, self.shade, self.schedule = source, since, shade, source.schedule

    def sample(self, sequence):
        message = self.source.sample(sequence)
        spoilt = message.time > self.since
        return dataclasses.replace(message, image=np.full_like(message.image, self.shade)) if spoilt else message


@pytest.fixture(scope="module")
def under_way():
    sim = simulation([30, 0])
    wait(sim, lambda: sim.truth.position[0] > 0.5)
    return sim, sim.save_state()


@pytest.mark.parametrize(
    ("stream", "fault", "reason"),
    [
        ("camera/hazard_left", 0, "camera hazard_left is black"),
        ("camera/right", 255, "camera right is blinded"),
        ("camera/left", 120, "show nothing that stereo can match"),
        ("camera/panorama", 0, "camera panorama is black"),
        ("imu", {"kind": "dropout"}, "the stream of the IMU has stalled"),
        ("encoders", {"kind": "dropout"}, "the stream of the encoders has stalled"),
        ("imu", {"kind": "freeze"}, "the IMU is frozen"),
        ("encoders", {"kind": "freeze"}, "frozen"),
        ("imu", {"kind": "bias", "bias": {"angular_velocity": [0, 0, 0.01]}}, "the gyro's bias has jumped"),
    ],
)
def test_a_failed_sensor_ends_in_a_safe_stop(under_way, monkeypatch, stream, fault, reason):
    sim, state = under_way
    sim.restore_state(state)
    streams = sim.rover.backend.streams
    if isinstance(fault, dict):
        sim.inject_fault(stream, **fault)
    else:
        monkeypatch.setitem(streams, stream, Faulty(streams[stream], sim.time, fault))
    summary = sim.run(save=False)
    assert summary["outcome"] == "stopped" and reason in summary["reason"]
    sim.rover.sleep(1)
    farthest = 12.5 if stream == "camera/panorama" else 4.5  # on the move, that camera is read only every 8 to 11 m
    assert np.linalg.norm(sim.truth.velocity) < 1e-3 and sim.truth.position[0] < farthest


def test_it_goes_on_without_a_dead_pair_and_a_jammed_wheel_and_so_does_a_restored_state(under_way):
    sim, state = under_way
    sim.restore_state(state)
    sim.desk.order(goal=(3.5, 0))
    sim.inject_fault("right", "dropout")
    sim.inject_fault("rear_left_wheel", "jam")
    wait(sim, lambda: len(sim.desk.status.findings) == 2 and sim.truth.position[0] > 2.6)
    assert "limping: rear_left_wheel is jammed, and camera right is dead" in sim.desk.status.reason
    limping, summary = sim.save_state(), sim.run(save=False)
    assert summary["outcome"] == "reached" and summary["position_error"] < 0.1
    assert sum("The pilot reports that at" in note for note in summary["notes"]) == 2
    sim.restore_state(state)
    sim.restore_state(limping)
    assert sim.run(save=False)["final_position"] == summary["final_position"]


def test_without_a_pair_it_stands_at_once_and_stops_for_good_after_a_while(under_way):
    sim, state = under_way
    sim.restore_state(state)
    sim.inject_fault("hazard_left", "freeze")
    sim.inject_fault("left", "dropout")
    wait(sim, lambda: "waiting for a camera" in sim.desk.status.reason)
    summary = sim.run(save=False)
    assert summary["outcome"] == "stopped" and "no other stereo pair" in summary["reason"]
    assert summary["final_position"][0] < 2.2  # the end of the segment that it had seen


def test_it_drives_a_rover_of_another_kind_on_mars():
    small = {f"rover__cameras__{name}__{key}": size for name in ("left", "right", "color") for key, size in LRU_SIZE}
    sim = simulation(
        [4.5, 0], ROCK | {"position": [2.4, 0], "diameter": 0.5}, rover__model="lru", world__planet="mars", **small
    )
    summary = sim.run(save=False)
    assert (summary["outcome"], summary["collisions"]) == ("reached", 0)


def test_it_needs_a_goal_and_asks_nothing_of_open_ground():
    with pytest.raises(grouser.InputError, match=r"drive\.goal: is missing"):
        simulation(None).run(save=False)
    sim = simulation([-2, 1])
    requests = heard(sim, Request)
    assert sim.run(save=False)["outcome"] == "reached" and not requests
