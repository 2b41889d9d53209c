"""Served runs with a radio link: to the operator of software on board, or to software on the ground."""

import pytest

import grouser
from grouser.interface.guidance import Status

PASSES = {"passes": [[0, 4], [7, 100]], "delay": 1}


def test_software_on_board_drives_through_an_outage_and_its_reports_wait(serve):
    served = serve(radio=PASSES)
    with grouser.connect(served.name) as rover, grouser.watch(served.name) as watcher:
        rover.drive(0.2)
        rover.sleep(5)
        assert not rover.devices["radio"].read().contact and served.sim.truth.velocity[0] > 0.15
        rover.operator.publish(Status(time=5, mode="manual", activity="idle", position=(0, 0, 0), heading=0))
        rover.sleep(2.9)
        assert not watcher.calls() and served.sim.desk.status is None
        rover.sleep(0.2)
        (call,) = watcher.calls()
        assert (call.time, call.arguments["report"]["time"]) == (pytest.approx(8), 5)


def test_software_on_the_ground_acts_and_sees_late_and_not_at_all_without_a_signal(serve):
    served = serve(radio=PASSES, serve__over_radio=True, rover__devices__lamp__kind="lamp")
    truth, lamp = served.sim.truth, served.sim.scene.first.devices["device/lamp"]
    with grouser.connect(served.name) as rover:
        rover.drive(0.2)
        rover.sleep(0.99)
        assert abs(truth.velocity[0]) < 0.005
        rover.sleep(2)
        assert truth.velocity[0] > 0.15
        assert rover.time - rover.imu.read().time == pytest.approx(1, abs=0.02)
        assert rover.time - rover.cameras["left"].read().time == pytest.approx(1, abs=0.15)
        rover.sleep(5.5 - rover.time)
        assert abs(truth.velocity[0]) < 0.005 and rover.imu.read().time == pytest.approx(4, abs=0.02)
        rover.cameras["left"].read()
        rover.devices["lamp"].set(1)
        rover.sleep(1.2)
        assert lamp.setpoints["level"] == 0 and not rover.imu.ready()
        assert rover.cameras["left"].read().time == pytest.approx(7, abs=0.15)
        assert rover.imu.read_all()[0].time == pytest.approx(7, abs=0.02)
        assert lamp.setpoints["level"] == 1 and truth.velocity[0] > 0.15
    assert any("the signal is lost at 4.00 s" in line for line in served.log)


def test_a_frame_that_comes_late_is_the_one_that_was_taken(small_lru):
    rover = grouser.Simulation(small_lru(radio={"delay": 20}, serve__over_radio=True)).rover
    rover.drive(0.2, 0.5)
    rover.sleep(2)
    taken = rover.cameras["color"].read()
    rover.sleep(21)
    assert (rover.backend.sample("camera/color", taken.sequence).image == taken.image).all()


def test_a_client_that_leaves_has_its_motors_stopped_after_its_last_command_arrives(serve, eventually):
    served = serve(radio={"delay": 1}, serve__over_radio=True)
    with grouser.connect(served.name) as rover:
        rover.drive(0.2)
        rover.sleep(0.5)
    eventually(lambda: any("has left" in line for line in served.log))
    with grouser.connect(served.name) as rover:
        rover.sleep(3)
    assert served.sim.truth.position[0] > 0.05 and abs(served.sim.truth.velocity[0]) < 0.005


def test_frames_are_thinned_to_the_bandwidth_and_a_question_takes_a_round_trip(serve):
    served = serve(radio={"delay": 0.5, "bandwidth": 3e4}, serve__over_radio=True, rover__model="lru-arm")
    with grouser.connect(served.name) as rover:
        assert not rover.arm.moving
        assert rover.time == pytest.approx(1.1, abs=0.1)
        rover.arm.grip()
        assert rover.arm.read_gripper().opening < 0.005
        first, second = (rover.cameras["left"].read() for _ in range(2))
        pixels = sum(
            one.calibration.width * one.calibration.height * one.calibration.rate for one in rover.cameras.values()
        )
    assert second.sequence - first.sequence == pytest.approx(pixels / (0.6 * 3e4), abs=1)
    assert any("one frame in" in note for note in served.sim.notes)


def test_from_the_ground_a_rover_hibernates_for_a_day_and_is_heard_again_in_its_next_pass(serve):
    radio = {"passes": {"duration": 600, "period": 50_000}, "delay": 2}
    served = serve(radio=radio, serve__over_radio=True, rover__power={"battery_wh": 100})
    with grouser.connect(served.name) as rover:
        rover.hibernate(until=86_400)
        assert rover.time == pytest.approx(100_002, abs=0.01)


def test_in_real_time_too_commands_and_frames_are_late(serve):
    served = serve(lockstep=False, radio={"delay": 0.5}, serve__over_radio=True)
    with grouser.connect(served.name) as rover:
        frames = [(rover.cameras["left"].read().time, rover.time) for _ in range(5)]
        sent_at = rover.time
        rover.drive(0.2)
        rover.sleep(1)
        moved = next(entry for entry in served.sim.commands if entry.action == "motors")
    assert all(now - time >= 0.499 for time, now in frames)
    assert moved.step * served.sim.scene.physics.step >= sent_at + 0.499
