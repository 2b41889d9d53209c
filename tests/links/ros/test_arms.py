"""An arm's topics, through a bridge whose transport is in memory."""

import numpy as np
import pytest

from grouser.links.ros.types import header, message, quaternion, stamp
from grouser.rovers.ros_model import CommandTopic

from .listening import chained, edges

BOX = {"shape": "box", "size": 0.1, "mass": 1.5, "position": [-0.95, 0]}
DOWN = (0, 0.5**0.5, 0, -(0.5**0.5))


def trajectory(joints, *points):
    none = np.zeros(0)
    knots = [
        message("trajectory_msgs/JointTrajectoryPoint", np.array(positions, float), none, none, none, duration(time))
        for time, *positions in points
    ]
    return message("trajectory_msgs/JointTrajectory", header(0), joints, knots)


def duration(time):
    return message("builtin_interfaces/Duration", stamp(time).sec, stamp(time).nanosec)


def pose(position, turn=DOWN, frame=""):
    place = message("geometry_msgs/Pose", message("geometry_msgs/Point", *position), quaternion(turn))
    return message("geometry_msgs/PoseStamped", header(0, frame), place)


def wait(served, seconds):
    yield
    end = served.server.step(seconds)
    while not served.server.has_reached(end):
        yield


def answers(served, topic, order):
    """Sends an order, and returns the statuses up to the end of its move."""
    heard = served.node.heard["/arms/arm/status"]
    heard.clear()
    served.node.send(f"/arms/arm/{topic}", order)
    while not heard or heard[-1].data == "moving":
        yield from wait(served, 0.1)
    return [one.data for one in heard]


def test_a_node_picks_up_a_box_and_is_told_why_a_move_is_refused(serve_to, small_lru):
    def script(served):
        node, arm = served.node, served.sim.rover.arm
        assert [one.data for one in node.heard["/arms/arm/status"]] == ["done"]
        for order in (pose((-0.95, 0, -0.15)), pose((0.12, 0, 0), (1, 0, 0, 0), "arm_tool")):
            assert (yield from answers(served, "target_pose", order)) == ["moving", "done"]
        assert arm.pose[:3, 3] == pytest.approx((-0.95, 0, -0.27), abs=3e-3) and arm.pose[2, 0] < -0.999
        for _ in range(10):
            node.send("/arms/arm/grip", message("std_msgs/Float64", 1.0))
            yield from wait(served, 0.1)
        assert node.heard["/devices/gripper"][-1].data == pytest.approx([0.1, 1, 0], abs=2e-3)
        order = trajectory(["arm_shoulder"], (2, arm.positions["arm_shoulder"] - 0.3))
        assert (yield from answers(served, "joint_trajectory", order)) == ["moving", "done"]
        assert served.sim.entities["box"].position[2] > 0.15

        X_FT = chained(edges(node.heard["/tf"][-1], node.heard["/tf_static"][-1]), "base_link", "arm_tool")
        assert arm.pose == pytest.approx(X_FT, abs=1e-3)

        node.set({"devices.gripper.grip": 0})
        assert (yield from answers(served, "target_pose", pose((-1, 0.3, 0.3), (0, 0, 0, 0)))) == ["moving", "done"]
        assert served.sim.entities["box"].position[2] < 0.1
        for topic, order, answer in (
            ("target_pose", pose((3, 0, 0)), "refused: the arm cannot reach (3.000"),
            ("target_pose", pose((-1, 0, 0), frame="map"), "refused: unknown frame 'map'"),
            ("target_pose", pose((np.nan, 0, 0)), "must be finite"),
            ("joint_trajectory", trajectory(["pan"], (1, 0)), "unknown joint 'pan'"),
            ("joint_trajectory", trajectory(["arm_turret"], (0.1, 2)), "stopped: arm_turret fell"),
            ("joint_trajectory", trajectory([]), "stopped: "),
        ):
            assert answer in (yield from answers(served, topic, order))[-1]
        assert any("arms/arm/target_pose is ignored: the arm cannot reach" in line for line in served.said)

    serve_to(script, small_lru(rover__model="lru-arm", objects__box=BOX))


def test_a_models_own_trajectory_topic_moves_an_arm_as_closely_and_is_never_broken_off(serve_to, small_lru):
    """A position loop alone would lag by a tenth of a second, which is 0.05 rad here."""

    def script(served):
        model, joints = served.sim.rover.description.ros, ["arm_turret", "pan"]
        object.__setattr__(model, "commands", (CommandTopic("/servos", "trajectory", joints=tuple(joints)),))
        yield from served.node.call("reset")
        yield  # in which it subscribes
        for points, expected in ((((2, 1.0, 0.4),), (0.5, 1.0, 1.0)), (((0.01, -1.0, 0.4),), (None, None, None, -1.0))):
            served.node.send("/servos", trajectory(joints, *points))
            for position in expected:
                yield from wait(served, 1)
                assert position is None or served.sim.truth.joints["arm_turret"] == pytest.approx(position, abs=2e-3)
            assert served.sim.truth.joints["pan"] == pytest.approx(0.4, abs=0.01)

    serve_to(script, small_lru(rover__model="lru-arm"))
