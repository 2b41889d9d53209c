"""Guidance of an arm: by hand over the link, and by orders to the pilot."""

import math
from pathlib import Path

import numpy as np
import pytest

from grouser import History, InputError
from grouser.interface.guidance import Order, Request, Resolution
from grouser.simulation.repeat import repeat_run
from grouser.studies.scripted_operator import operate

ARM = {"rover.model": "lru-arm", "rover.position": [0, 0]}
BOX = {"shape": "box", "size": 0.08, "mass": 1.0, "position": [-0.8, 0]}
CLOSE = 1.5e-3  # m: a few times the tolerance of the inverse kinematics


def tool(guidance):
    return np.array(guidance.view.telemetry.arm.position)


def sent_orders(guidance):
    return [sent.command for _, sent in guidance.guided.traffic.pending if isinstance(sent.command, Order)]


def test_a_box_is_lifted_by_hand_over_a_delayed_link_and_the_run_replays(guide):
    guidance = guide(
        ARM | {"objects.box": BOX, "objects.far": BOX | {"position": [3, 0]}, "radio.delay": 1.0}, mode="autonomous"
    )
    start, box = tool(guidance), guidance.session.simulation.entities["box"]
    low = box.position[2]
    over = box.position - guidance.view.telemetry.position - start
    guidance.jog((over[0], over[1], 0))
    guidance.jog((0, 0, over[2] + 0.01))
    guidance.grip()
    guidance.jog((0, 0, 0.15))
    assert guidance.mode == "manual"
    assert guidance.wait(1.9).telemetry.arm.position == pytest.approx(start, abs=CLOSE)
    assert guidance.wait(0.6).telemetry.arm.waiting == 3
    before = guidance.checkpoint()
    arm = guidance.wait_for_arm()
    assert (arm.holding, arm.refusal, arm.opening) == (True, None, pytest.approx(0.08, abs=0.003))
    assert box.position[2] == pytest.approx(low + 0.15, abs=0.01)
    assert math.hypot(*arm.wrist_force) > 1.62  # the box's weight, and the hand's
    with pytest.raises(InputError, match="holds something other than 'far'"):
        guidance.pick_up("far")

    guidance.go_back(before)
    assert guidance.wait_for_arm().position == arm.position
    guidance.release()
    guidance.stow()
    arm = guidance.wait_for_arm()
    assert (arm.holding, arm.position) == (False, pytest.approx(start, abs=CLOSE))
    assert [event["text"] for event in guidance.events][-2:] == ["Let go", "Stow"]
    assert repeat_run(Path(guidance.close()["run_dir"]))["identical"]


def test_jogs_that_come_faster_than_the_arm_moves_add_up(guide):
    guidance = guide(ARM, save=False)
    start = tool(guidance)
    for shift in [(-0.01, 0, 0)] * 20 + [(0, 0.002, 0), (0, 0, 0.002)] * 8:
        guidance.jog(shift)
        guidance.wait(0.05)
    for _ in range(3):
        guidance.jog(turn=(0, 0.1, 0))
    arm = guidance.wait_for_arm()
    assert arm.position - start == pytest.approx((-0.2, 0.016, 0.016), abs=CLOSE)
    assert arm.direction == pytest.approx((-math.sin(0.3), 0, -math.cos(0.3)), abs=0.01)
    assert guidance.time < 12  # one by one, they would take over 15 s


def test_a_refusal_comes_down_the_link_and_drops_what_was_sent_before_it_was_known(guide):
    guidance = guide(ARM | {"radio.delay": 1.0}, save=False)
    start = tool(guidance)
    guidance.jog((-1.5, 0, 0))
    guidance.grip()
    assert guidance.wait(1.5).telemetry.arm.refusal is None
    guidance.jog((-0.1, 0, 0))
    arm = guidance.wait_for_arm()
    assert arm.refusal.text.startswith("Jog 150 cm back was refused: the arm cannot reach")
    assert (arm.refusal.dropped, arm.opening) == (2, pytest.approx(0.16, abs=0.002))
    assert arm.position == pytest.approx(start, abs=CLOSE)
    assert [event["text"] for event in guidance.events if event["kind"] == "refusal"] == [arm.refusal.text]

    for _ in range(8):  # it makes as many of them as it can
        guidance.jog((-0.2, 0, 0))
    arm = guidance.wait_for_arm()
    assert arm.refusal.text.startswith("Jog 20 cm back")
    assert start[0] - arm.position[0] == pytest.approx(0.2 * (7 - arm.refusal.dropped), abs=CLOSE)
    assert arm.refusal.dropped < 7


def test_an_arm_that_is_blocked_says_so(guide):
    wall = {"shape": "box", "size": [0.2, 1, 1], "position": [-1.0, 0]}
    guidance = guide(ARM | {"objects.wall": wall, "world.planet": "earth"}, save=False)
    guidance.jog((-0.55, 0, 0))
    guidance.stow()
    refusal = guidance.wait_for_arm().refusal
    assert refusal.text.startswith("The arm has stopped: ")
    assert refusal.dropped == 1


def test_stop_holds_the_arm_and_forgets_its_commands(guide):
    guidance = guide(ARM, save=False)
    guidance.jog((-0.3, 0, 0))
    guidance.jog((0, 0.1, 0))
    assert guidance.wait(1.5).telemetry.arm.moving
    guidance.stop()
    stopped = tool(guidance)
    arm = guidance.wait(2).telemetry.arm
    assert (arm.moving, arm.position) == (False, pytest.approx(stopped, abs=0.005))


def test_pick_up_describes_the_object_in_the_pilots_own_frame(guide):
    marked = BOX | {"size": [0.12, 0.1, 0.08], "position": [3, 1], "heading_deg": 30, "color": [0.8, 0.6, 0.1]}
    marked["marker"] = {"id": 7, "size": 0.06, "top": True}
    can = {"shape": "cylinder", "size": [0.06, 0.2], "mass": 1, "position": [3, -1], "pitch_deg": 90}
    guidance = guide(ARM | {"objects.box": marked, "objects.can": can, "radio.delay": 0.2}, save=False)
    guidance.wait(0.6)
    # A pilot that believes itself 10 m to the east, and facing north.
    status = guidance.view.telemetry.status
    wrong = status.model_copy(update={"position": (10, 0, status.position[2]), "heading": math.pi / 2})
    guidance.guided.entity.stop_own_driver()
    guidance.guided.entity.onboard.operator.publish(wrong)
    guidance.wait(0.4)
    guidance.session.simulation.move_object("box", position=[5, 5])  # which the operator has not seen
    guidance.pick_up("box")
    (order,) = sent_orders(guidance)
    box = order.pick_up
    assert (box.name, box.size, box.shape, box.color) == ("box", (0.12, 0.1, 0.08), "box", (0.8, 0.6, 0.1))
    assert (*box.position, box.heading) == pytest.approx((9, 3, 0.04, math.radians(120)), abs=0.02)
    assert (box.marker.id, box.marker.size, order.mode) == (7, 0.06, "autonomous")
    guidance.pick_up("can")
    lying = sent_orders(guidance)[-1].pick_up
    assert (lying.shape, lying.marker, lying.size) == ("box", None, pytest.approx((0.06, 0.2, 0.06)))


def test_the_pilot_asks_about_a_box_that_it_cannot_make_out_and_then_stows_it(guide):
    guidance = guide(ARM | {"objects.box": BOX | {"position": [-0.95, 0]}, "radio.delay": 0.5})
    guidance.pick_up("box")  # it is as grey as the ground
    request = guidance.wait_for_request(60)
    assert (request.kind, request.subject, request.snapshot.subject) == ("grasp", "box", "grasp")
    assert guidance.checkpoints[-1].name == "Asked about the box"
    assert "handling" in {telemetry.status.activity for telemetry in operate(guidance, 120)}
    assert guidance.view.activity == "arrived"
    carrier, box = guidance.description.carrier, guidance.session.simulation.entities["box"]
    offset = box.position - guidance.view.telemetry.position - carrier.center
    assert np.all(abs(offset) < (*np.divide(carrier.size, 2), 0.05))
    with History() as history:
        assert [(one["choice"], one["outcome"]) for one in history.decisions(1)] == [("grasp", "carried")]


def test_what_cannot_be_done_is_refused_at_once(guide):
    objects = {"objects.post": BOX | {"mass": None}, "objects.crate": BOX | {"size": 0.3, "position": [3, 0]}}
    guidance = guide(ARM | objects, mode="autonomous", save=False)
    docking = guide(ARM | objects | {"rover.devices.gripper.type": "dock"}, save=False)
    for command, reason in (
        (lambda: guidance.pick_up("post"), "'post' is fixed"),
        (lambda: guidance.pick_up("crate"), "0.3 m wide, and the fingers open to 0.16 m"),
        (lambda: guidance.pick_up("crat"), "did you mean 'crate'"),
        (lambda: docking.pick_up("crate"), "has no port"),
        (lambda: guidance.grip(1e4), "at most the gripper's 59 N"),
        (lambda: guidance.jog(), "give a shift or a turn"),
        (lambda: guidance.jog((0, math.nan, 0)), "jog: shift"),
        (lambda: guidance.stow(arm="left"), "unknown arm 'left'"),
        (lambda: guide(save=False).pick_up("crate"), "has no arm"),
    ):
        with pytest.raises(InputError, match=reason):
            command()
    assert (guidance.mode, guidance.guided.traffic.pending) == ("autonomous", [])


def test_a_decision_about_a_grasp_is_followed_until_it_is_known_how_it_ended(guide):
    guidance = guide(ARM | {"objects.box": BOX})
    simulation, cases = guidance.session.simulation, guidance.guided.cases
    arm, status = simulation.rover.arm, guidance.wait(0.3).telemetry.status
    simulation.scene.first.pilot = None  # the test takes its place
    handling = status.model_copy(update={"mode": "autonomous", "activity": "handling"})

    def decide(choice, *moves):
        options = {"options": ("grasp", "look_again", "skip"), "default": "skip", "measurements": {"offset": 0.02}}
        request = Request(id=1, kind="grasp", time=0, text="Grasp?", position=(0, 0), subject="box", **options)
        cases.answer(request, choice, {}, "test", "")
        cases.listen(Resolution(request=1, time=0, choice=choice, answered=True))
        for move in moves:
            move()
            cases.listen(handling)

    over = simulation.entities["box"].position - simulation.truth.position - arm.pose[:3, 3]
    lift, lower = (lambda: arm.jog((0, 0, 0.08))), (lambda: arm.jog((0, 0, -0.08)))
    decide("skip")
    decide("look_again")
    decide("grasp", arm.grip, arm.release)
    arm.jog((over[0], over[1], 0))
    arm.jog((0, 0, over[2] + 0.01))
    decide("grasp", arm.grip, lift, lower, arm.release)
    decide("grasp", arm.grip, lift, lambda: arm.grip(0.2), lambda: guidance.wait(2))
    with History() as history:
        outcomes = [decision["outcome"] for decision in history.decisions(1)]
        assert outcomes == ["left", "looked again", "missed", "carried", "dropped"]
        assert len(history.similar("grasp", "another box", {"offset": 0.02}, "lru-arm", "moon")) == 3
