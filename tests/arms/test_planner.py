"""Kinematics and plans, on seeded random poses of the `lru-arm` and of arms with other joints."""

import functools
import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import grouser
from grouser.rovers.arms.chain import Chain, Target
from grouser.rovers.kinematics import Kinematics

from .rig import downward, pick_up, simulation

#: Each joint's axis, and the length of the link after it. A capital is a slide.
ARMS = {
    "three": [("z", 0.1), ("y", 0.4), ("y", 0.4)],
    "slides": [("z", 0.1), ("Z", 0.15), ("y", 0.3), ("Z", 0.2), ("y", 0.15)],
    "seven": [("z", 0.1), ("y", 0.2), ("z", 0.2), ("y", 0.2), ("z", 0.2), ("y", 0.1), ("z", 0.1)],
}


def urdf(joints):
    inertia = '<inertia ixx="0.003" iyy="0.003" izz="0.001" ixy="0" ixz="0" iyz="0"/>'
    text, before = f'<link name="l0"><inertial><mass value="0.5"/>{inertia}</inertial></link>', 0.05
    for index, (axis, length) in enumerate(joints, 1):
        kind, lower, upper = ("prismatic", 0, 0.25) if axis.isupper() else ("revolute", -2.4, 2.4)
        middle, rod = f'<origin xyz="0 0 {length / 2}"/>', f'<cylinder radius="0.02" length="{length - 0.05}"/>'
        text += f"""<link name="l{index}"><inertial>{middle}<mass value="0.4"/>{inertia}</inertial>
            <collision>{middle}<geometry>{rod}</geometry></collision></link>
            <joint name="j{index}" type="{kind}"><parent link="l{index - 1}"/><child link="l{index}"/>
            <origin xyz="0 0 {before}"/><axis xyz="0 {int(axis == "y")} {int(axis != "y")}"/>
            <limit lower="{lower}" upper="{upper}" effort="80" velocity="{0.3 if axis.isupper() else 1.5}"/></joint>"""
        before = length
    return f'<robot name="arm">{text}</robot>'


@pytest.fixture(scope="module")
def with_arm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arms")

    def make(name):
        if name == "lru-arm":
            return simulation(False)
        (folder / f"{name}.urdf").write_text(urdf(ARMS[name]))
        arms = {"boom": {"model": str(folder / f"{name}.urdf"), "position": [-0.4, 0, 0.35]}}
        return simulation(False, rover={"model": "lru", "arms": arms, "devices": {"hand": {"kind": "gripper"}}})

    return make


EVERY_ARM = pytest.mark.parametrize("name", ["lru-arm", *ARMS])


def random_positions(chain, seed):
    random = np.random.default_rng(seed)
    while True:
        yield chain.clipped(random.uniform(*chain.sampled))


@EVERY_ARM
def test_the_chain_agrees_with_the_rovers_kinematics_and_with_its_own_differences(with_arm, name):
    rover = with_arm(name).rover
    arm, kinematics = rover.arm.description, Kinematics(rover.description)
    chain = Chain(rover.description, arm)
    assert name == "lru-arm" or len(arm.joints) == len(ARMS[name])
    for q in itertools.islice(random_positions(chain, 0), 10):
        X_BT, linear, angular = chain.jacobian(q)
        assert np.allclose(X_BT, kinematics.motions(dict(zip(arm.joints, q, strict=True)))[arm.link] @ arm.X_BT)
        assert np.linalg.norm(X_BT[:3, 3] - chain.origin) < 1.001 * arm.reach
        for joint, change in enumerate(1e-6 * np.eye(len(q))):
            after, before = chain.pose(q + change), chain.pose(q - change)
            turn = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).as_rotvec()
            assert (after - before)[:3, 3] / 2e-6 == pytest.approx(linear[joint], abs=1e-7)
            assert turn / 2e-6 == pytest.approx(angular[joint], abs=1e-7)


@EVERY_ARM
def test_inverse_kinematics_finds_poses_that_the_arm_can_take(with_arm, name):
    rover = with_arm(name).rover
    chain = Chain(rover.description, rover.arm.description)
    for q in itertools.islice(random_positions(chain, 1), 15):
        target = Target.of(chain.pose(q))
        found = next(one for one in chain.attempts(target, chain.clipped(0 * q)) if target.is_met(chain.pose(one)))
        assert np.array_equal(found, chain.clipped(found))


def visit(sim, poses, count):
    """Move to so many of the poses. Nothing is touched on the way, and each is met to the planner's 0.5 mm and the
    controller's 0.3 mrad a joint. Returns how many were refused.
    """
    arm, refused = sim.rover.arm, 0
    while count:
        try:
            arm.move_to(X_BT := next(poses))
        except grouser.Unreachable as error:
            assert "would hit" in str(error) or "no way there" in str(error)
            refused += 1
            continue
        count -= 1
        assert arm.pose[:3, 3] == pytest.approx(X_BT[:3, 3], abs=1.5e-3) and arm.pose == pytest.approx(X_BT, abs=0.01)
        assert sim.scene.first.engine.totals.collisions == 0
    return refused


@EVERY_ARM
def test_moves_touch_neither_the_rover_nor_the_ground(with_arm, name):
    sim = with_arm(name)
    chain = sim.rover.arm.planner().chain
    poses = (X for X in map(chain.pose, random_positions(chain, 2)) if X[2, 3] < 0.6)
    visit(sim, poses, 6)


def test_moves_keep_the_arm_and_its_load_off_the_boxes_and_the_ground_points_that_they_are_told_of():
    """One post is given as a box, and the other by points on its top. The tool goes to and fro between them."""
    post = {"shape": "box", "size": [0.3, 0.08, 0.5]}
    objects = {"box": {"shape": "box", "size": 0.1, "mass": 1.5, "position": [-0.95, 0]}}
    objects |= {"left": post | {"position": [-0.95, 0.3]}, "right": post | {"position": [-0.95, -0.3]}}
    sim = simulation(objects=objects)
    X_BL, X_BR = (np.linalg.inv(sim.truth.pose) @ sim.entities[name].pose for name in ("left", "right"))
    top = [X_BR[:3, 3] + (x, y, 0.25) for x in np.linspace(-0.15, 0.15, 11) for y in (-0.04, 0, 0.04)]
    arm, around = sim.rover.arm, functools.partial(grouser.Surroundings, top, [grouser.Box(X_BL, post["size"])])
    arm.surroundings = around()
    arm.move_to(downward((-0.95, 0, 0)))
    pick_up(sim)
    X_TO = np.linalg.inv(sim.truth.pose @ arm.pose) @ sim.entities["box"].pose
    arm.surroundings = around(grouser.Box(X_TO, (0.1, 0.1, 0.1)))
    for y in (0.55, -0.55, 0.0):
        arm.move_to(downward((-0.9, y, -0.1)), wait=False)
        while arm.moving:
            sim.rover.sleep(0.05)
            assert not any({"left", "right"} & {*one.bodies} for one in sim.contacts)
    for y, other in ((0.3, "box 1 of its surroundings"), (-0.3, "the ground")):
        with pytest.raises(grouser.Unreachable, match=f"would hit {other}"):
            arm.move_to(downward((-0.95, y, 0.2)))


@EVERY_ARM
def test_a_straight_move_keeps_to_its_line(with_arm, name):
    sim = with_arm(name)
    arm, start, end = sim.rover.arm, np.array([-0.95, -0.15, 0.5]), np.array([-0.9, 0.15, 0.45])
    arm.move_to(start)
    arm.move_to(end, straight=True, wait=False)
    while arm.moving:
        sim.rover.sleep(0.05)
        assert np.linalg.norm(np.cross(arm.pose[:3, 3] - start, end - start)) / np.linalg.norm(end - start) < 3e-3
    arm.jog((0, 0, 0.03))
    assert not arm.fault and arm.pose[:3, 3] == pytest.approx(end + np.array([0, 0, 0.03]), abs=2e-3) and sim.time < 12


@pytest.fixture(scope="module")
def idle():
    return simulation(False)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda arm: arm.move_to([3, 0, 0]), r"^the arm cannot reach \(3.000, 0.000, 0.000\): it is 3.3\d m from"),
        (lambda arm: arm.move_to([0, 0, 0]), "would hit chassis"),
        (lambda arm: arm.move_to([-0.9, 0, -0.4], [0, 0, -1]), "would hit the ground"),
        (lambda arm: arm.move_to([-1.4, 0, 0.3], [1, 0, 0]), r"the nearest that the tool comes is \d+ mm"),
        (lambda arm: arm.move_to([0, 0, 0.09], straight=True), "of the straight line, "),
        (lambda arm: arm.move_joints({"arm_elbow": 3}), "arm_elbow goes from -2.75 to 2.75 rad, and not to 3"),
        (lambda arm: arm.move_joints({"arm_shoulder": 2, "arm_elbow": 1}), "cannot take those positions: .* would hit"),
    ],
)
def test_a_refusal_gives_its_reason_and_moves_nothing(idle, call, reason):
    with pytest.raises(grouser.Unreachable, match=reason):
        call(idle.rover.arm)
    assert not idle.commands


def test_an_arm_of_three_joints_says_how_far_off_it_would_point(with_arm):
    with pytest.raises(grouser.Unreachable, match=r"^arm boom cannot reach .* is .*° off"):
        with_arm("three").rover.arm.move_to([-0.9, 0, 0.5], [0, 1, 0])


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda arm: arm.move_to("there"), "finite numbers"),
        (lambda arm: arm.move_to([0, np.nan, 0]), "finite numbers"),
        (lambda arm: arm.move_to([1, 2]), "give a 4 x 4 pose"),
        (lambda arm: arm.move_to(np.ones((4, 4))), "is no rotation"),
        (lambda arm: arm.move_to([-1, 0, 0], [0, 0, 0]), "the direction is zero"),
        (lambda arm: arm.move_to([-1, 0, 0], speed="2"), "from 0.01 to 1"),
        (lambda arm: arm.move_to([-1, 0, 0], speed=None), "a finite number"),
        (lambda arm: arm.jog(0.1), "3 finite numbers"),
        (lambda arm: arm.move_joints([0] * 6), "by name"),
        (lambda arm: arm.move_joints({"arm_elbw": 1}), "did you mean 'arm_elbow'"),
        (lambda arm: arm.move_joints({"arm_elbow": None}), "arm_elbow must be a finite number"),
        (lambda arm: arm.follow([1], [[0]]), "needs 6 positions"),
        (lambda arm: arm.follow([], []), "needs 6 positions"),
        (lambda arm: arm.follow(1, 2), "list of numbers"),
        (lambda arm: arm.follow(None, None), "list of numbers"),
        (lambda arm: arm.follow([2, 1], [[0] * 6] * 2), "must rise"),
        (lambda arm: arm.follow([1], [[0]], joints="arm_elbow"), "list of names"),
        (lambda arm: arm.follow([1], [[0]], joints=["pan"]), "unknown joint 'pan'"),
        (lambda arm: arm.follow([1], [[0, 1]], joints=["arm_elbow"] * 2), "twice"),
        (lambda arm: arm.follow([1], [[9]], joints=["arm_elbow"]), "beyond its travel"),
        (lambda arm: arm.grip(0), "above 0 and at most"),
        (lambda arm: arm.grip("hard"), "a finite number"),
        (lambda _: grouser.Surroundings(np.zeros((4, 2))), "rows of x, y and z"),
        (lambda _: grouser.Surroundings(boxes=[(np.eye(4), (1, 1, 1))]), "must be a grouser.Box"),
        (lambda _: grouser.Surroundings(boxes=grouser.Box(np.eye(4), (1, 1, 1))), "a list of"),
        (lambda _: grouser.Surroundings(load=grouser.Box([0, 0, 0], (1, 1, 1))), "the pose of load"),
        (lambda _: grouser.Surroundings(load=grouser.Box(np.eye(4), 1)), "three lengths"),
    ],
)
def test_a_bad_argument_is_answered_with_advice(idle, call, advice):
    with pytest.raises(grouser.InputError, match=advice):
        call(idle.rover.arm)
    assert not idle.commands


@pytest.mark.parametrize("after", [0.0, 0.505])
def test_a_motors_own_command_breaks_off_a_move_and_a_grip_does_not(after):
    rover = simulation(False).rover
    rover.arm.move_to([-1, 0.4, 0.3], wait=False)
    rover.devices["gripper"].set(grip=1)
    rover.sleep(after)
    assert rover.arm.moving
    rover.motors["arm_turret"].set_position(0.3)
    with pytest.raises(grouser.ArmBlocked, match="arm_turret was given a command of its own"):
        rover.arm.wait()
    before = rover.arm.positions
    rover.sleep(2)
    assert rover.arm.positions == pytest.approx(before | {"arm_turret": 0.3}, abs=0.01)


def test_a_stopped_arm_stays_where_it_is_and_a_new_move_replaces_the_last():
    rover = simulation(False).rover
    arm = rover.arm
    arm.move_to([-1, 0.4, 0.3], wait=False)
    rover.sleep(1)
    arm.stop()
    before = arm.positions
    rover.sleep(1)
    assert not arm.moving and not arm.fault and arm.positions == pytest.approx(before, abs=0.01)
    arm.move_to([-1, 0.4, 0.3], wait=False)
    rover.sleep(0.5)
    arm.move_to([-1, -0.4, 0.3])
    assert arm.pose[:3, 3] == pytest.approx([-1, -0.4, 0.3], abs=2e-3)


def test_the_manuals_example_picks_up_its_box(capsys):
    page = (Path(__file__).parents[2] / "docs" / "how-to" / "arms.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names := {})
    assert names["sim"].entities["box"].position[2] > 0.2 and "would hit chassis" in capsys.readouterr().out
