import math
from pathlib import Path

import cv2
import numpy as np
import pytest

from grouser import GrouserError, History, InputError
from grouser.simulation.repeat import repeat_run


def test_manual_driving_sets_speed_turn_rate_steering_and_mast(guide):
    guidance = guide({"duration": 1, "drive.speed": 0.3})
    assert guidance.wait(2).telemetry.distance < 1e-3  # the scenario's own driver and duration have no say
    guidance.drive(0.2, 0.1)
    guidance.set_joints({"pan": 0.5})
    telemetry = guidance.wait(5).telemetry
    assert (telemetry.time, telemetry.joints["pan"]) == pytest.approx((7, 0.5), abs=0.01)
    assert 0.8 < telemetry.distance < 1.0 and 0.25 < telemetry.heading < 0.5  # slip takes a part of each

    steering = guidance.description.wheels[0].steering
    guidance.set_joints({steering: -0.3})
    guidance.drive(0.1)
    assert guidance.wait(2).telemetry.joints[steering] == pytest.approx(-0.3, abs=0.02)
    guidance.set_joints({steering: None})
    assert guidance.wait(2).telemetry.joints[steering] == pytest.approx(0, abs=0.02)
    assert guidance.step(3).telemetry.time == pytest.approx(11.015)


def test_a_guided_run_with_changes_delay_and_a_second_try_replays_to_the_same_track(guide):
    guidance = guide({"terrain.source": "generated", "radio": "moon"}, operator="Ada")
    guidance.drive(0.3, 0.05)
    guidance.wait(3)
    guidance.adjust({"world.soil.cohesion": 300, "physics.step": 0.008})
    guidance.drive(0.2, -0.1)
    fork = guidance.checkpoint("fork")
    first = guidance.wait(4).telemetry.position
    guidance.adjust({"world.soil.friction_angle_deg": 20})
    guidance.go_back(fork)
    assert guidance.adjustable["world.soil.friction_angle_deg"] == 35
    assert guidance.wait(4).telemetry.position == first  # the command that was in flight came back too
    guidance.go_back(fork.id)
    guidance.drive(-0.2)
    guidance.wait(3)
    summary = guidance.close()

    repeated = repeat_run(Path(summary["run_dir"]))
    assert repeated["identical"] and repeated["final_position"] == summary["final_position"]
    with History() as history:
        assert history.run("last")["driver"] == "guided"
        changes = [(e["data"], e["operator"], e["undone"]) for e in history.events(1) if e["kind"] == "change"]
    assert changes == [
        ({"world.soil.cohesion": 300, "physics.step": 0.008}, "Ada", False),
        ({"world.soil.friction_angle_deg": 20}, "Ada", True),
    ]
    with pytest.raises(GrouserError, match="closed"):
        guidance.wait(1)


def test_the_operator_sees_a_command_take_effect_one_round_trip_later(guide):
    guidance = guide({"radio.delay": 3})
    guidance.drive(0.2)
    assert guidance.wait(5.95).telemetry.distance < 1e-3
    telemetry = guidance.wait(1.05).telemetry
    assert telemetry.time == pytest.approx(4)
    assert 0.15 < telemetry.distance < 0.2


@pytest.mark.parametrize("speed", [0.25, 5.0])
def test_the_ghost_stands_where_the_rover_will(guide, speed):
    guidance = guide({"radio.delay": 4, "rover.model": "lru"})
    guidance.drive(speed, 0.4 * speed)
    guidance.wait(3)
    guidance.stop()
    ghost = guidance.ghost
    telemetry = guidance.wait(12).telemetry
    # What is left is slip, and the time that the steering and the wheels take to respond.
    assert math.dist(ghost.position, telemetry.position[:2]) < 0.15 * telemetry.distance
    assert ghost.heading == pytest.approx(telemetry.heading, rel=0.2)
    assert guidance.ghost.position == pytest.approx(telemetry.position[:2])


def test_a_manual_drive_waits_out_dropouts(guide):
    distances = []
    for dropouts in (0, 0.5):
        guidance = guide({"radio": {"dropouts": dropouts, "dropout_length": 5}})
        guidance.drive(0.2)
        guidance.wait(20)
        distances.append(guidance.close()["distance"])
    assert distances[1] / distances[0] == pytest.approx(0.5, abs=0.03)  # each start and stop takes a moment


def test_pictures_are_as_late_and_as_few_as_the_link_makes_them(guide):
    guidance = guide({"rover.model": "lru", "radio": {"delay": 1, "bandwidth": 5e5}})
    guidance.watch(["color", "depth"])
    assert not guidance.wait(0.9).pictures
    views = [guidance.wait(0.1) for _ in range(30)]
    pictures = {picture for view in views for picture in view.pictures.values()}
    assert 0 < 8 * sum(len(picture.jpeg) for picture in pictures) <= 5e5 * 3
    assert views[-1].pictures["color"].time == views[-1].pictures["depth"].time < guidance.time - 1
    assert cv2.imdecode(np.frombuffer(views[-1].pictures["color"].jpeg, np.uint8), 1).shape == (382, 512, 3)


def test_bad_commands_are_refused_by_name_and_change_nothing(guide):
    guidance = guide({"terrain.size": 20})
    refusals = {
        "speed: must be a finite number": lambda: guidance.drive(math.nan),
        "cannot crab": lambda: guidance.drive(0.1, crab=0.3),
        "did you mean 'pan'": lambda: guidance.set_joints({"pann": 1}),
        "did you mean 'supervised'": lambda: guidance.set_mode("supervise"),
        "off the map": lambda: guidance.set_goal((50, 0)),
        "no route 7": lambda: guidance.choose_route(7),
        "no such request": lambda: guidance.answer("cross"),
        "looks like kPa": lambda: guidance.adjust({"world.soil.cohesion": 0.2}),
        "no longer kept": lambda: guidance.go_back(99),
        "did you mean 'left'": lambda: guidance.watch(["lft"]),
        "it takes speed": lambda: guidance.drive(velocity=1),
    }
    for message, command in refusals.items():
        with pytest.raises(InputError, match=message):
            command()
    assert not guidance.events
