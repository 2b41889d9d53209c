"""An arm over shared memory, from a recording, and under Gymnasium."""

import numpy as np
import pytest

import grouser

BOX = {"shape": "box", "size": 0.1, "mass": 1.5, "position": [-0.95, 0]}
ARM = {"rover__model": "lru-arm", "objects__box": BOX}
GRASP, DOWN = np.array([-0.95, 0, -0.27]), (0, 0, -1)


def use_all_of(arm):
    """Returns what it saw."""
    with pytest.raises(grouser.Unreachable, match="the arm cannot reach"):
        arm.move_to([3, 0, 0])
    with pytest.raises(grouser.InputError, match="beyond its travel"):
        arm.follow([1], [[9]], joints=["arm_elbow"])
    with pytest.raises(grouser.ArmBlocked, match="too fast"):
        arm.follow([0.05], [[1]], joints=["arm_turret"])
    seen = [arm.fault]
    arm.move_to(GRASP + np.array([0, 0, 0.12]), DOWN)
    arm.move_to(GRASP, DOWN, straight=True, touching=True)
    assert arm.grip(30) and arm.read_gripper().opening == pytest.approx(0.1, abs=0.003)
    arm.jog((0, 0, 0.1))
    assert arm.holding and arm.pose[:3, 3] == pytest.approx(GRASP + np.array([0, 0, 0.1]), abs=2e-3)
    arm.release()
    arm.move_joints({"arm_turret": 0.5}, wait=False)
    assert arm.moving and not arm.holding
    arm.stop()
    assert not arm.moving
    return [*seen, arm.positions]


@pytest.mark.parametrize("lockstep", [True, False])
def test_a_client_has_the_whole_arm(serve, lockstep):
    served = serve(lockstep, **ARM)
    if not lockstep:
        served.server.speed = 6
    with grouser.connect(served.name) as rover:
        use_all_of(rover.arm)


def test_a_client_that_leaves_stops_its_move_and_keeps_its_grip(serve, eventually):
    served = serve(**ARM)
    with grouser.connect(served.name) as rover:
        rover.arm.grip()
        times = np.linspace(0.01, 20, 10_000)  # the most that it takes
        rover.arm.follow(
            times, np.add(list(rover.arm.positions.values()), np.outer(times, [0.1, 0, 0, 0, 0, 0])), wait=False
        )
        rover.sleep(2)
    eventually(lambda: any("its motors are stopped" in line for line in served.log))
    with grouser.connect(served.name) as rover:
        rover.sleep(2)
        assert not rover.arm.moving and "has left" in rover.arm.fault and rover.arm.read_gripper().opening < 0.003
        assert rover.arm.positions["arm_turret"] == pytest.approx(0.2, abs=0.01)


def test_a_recording_answers_an_arms_calls_as_they_were_answered(small_lru, tmp_path):
    sim = grouser.Simulation(small_lru(**ARM))
    with sim.record(tmp_path / "arm.mcap"):
        seen = use_all_of(sim.rover.arm)
    with grouser.open_recording(tmp_path / "arm.mcap") as rover:
        assert use_all_of(rover.arm) == seen and rover.time == pytest.approx(sim.time)


@pytest.mark.parametrize("actions", ["drive", "motors"])
def test_gymnasium_takes_a_rover_with_an_arm(small_lru, actions):
    pytest.importorskip("gymnasium")
    from grouser.gym import RoverEnv

    env = RoverEnv(small_lru(**ARM), actions=actions)
    env.action_space.seed(0)
    for _ in range(10):
        assert env.step(env.action_space.sample())[0] in env.observation_space
