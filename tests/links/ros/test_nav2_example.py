"""The topics, types and frames that examples/ros2 gives Nav2 are those that Grouser has. Nav2 itself is not run."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ruamel.yaml import YAML

import grouser
from grouser.links.ros.types import header, message, vector

EXAMPLE = Path(__file__).parents[3] / "examples" / "ros2"


@pytest.fixture
def launched(monkeypatch):
    """The arguments of each node of the launch file, by its executable."""
    monkeypatch.setitem(sys.modules, "launch", SimpleNamespace(LaunchDescription=list))
    monkeypatch.setitem(sys.modules, "launch.actions", SimpleNamespace(SetEnvironmentVariable=slice, Shutdown=object))
    monkeypatch.setitem(sys.modules, "launch_ros.actions", SimpleNamespace(Node=dict))
    actions = runpy.run_path(str(EXAMPLE / "nav2.launch.py"))["generate_launch_description"]()
    return {one["executable"]: one for one in actions if isinstance(one, dict)}


def tables(table):
    yield table
    for value in table.values():
        if isinstance(value, dict):
            yield from tables(value)


def test_nav2_is_given_what_grouser_publishes(launched, serve_to):
    command, scenario, flag = launched["grouser"]["arguments"]
    servers = launched["lifecycle_manager"]["parameters"][0]["node_names"]
    (parameters,) = {launched[name]["parameters"][0] for name in servers}
    parameters = YAML(typ="safe").load(Path(parameters))
    _, parent, _, child = launched["static_transform_publisher"]["arguments"]
    assert (command, flag) == ("serve", "--ros2")
    assert parameters.keys() == {*servers, "local_costmap", "global_costmap"}
    assert all({"use_sim_time": True} in launched[name]["parameters"] for name in servers)
    pairs = [pair for table in tables(parameters) for pair in table.items()]
    frames = {value for key, value in pairs if key.endswith("_frame")}
    bases = {value for key, value in pairs if key == "robot_base_frame"}
    odometries = {value for key, value in pairs if key == "odom_topic"}
    sources = [table for table in tables(parameters) if "data_type" in table]
    assert frames and odometries and len(sources) == 2

    def script(one):
        node, twist = one.node, message("geometry_msgs/Twist", vector((0.4, 0, 0)), vector((0, 0, 0)))
        node.set({"step_duration": 0.4})
        for command in (twist, message("geometry_msgs/TwistStamped", header(0), twist)):  # Jazzy's, and Kilted's
            node.send("/cmd_vel", command)
            yield from [None] * 2
            yield from node.call("step")
        assert one.sim.truth.velocity[0] == pytest.approx(0.4, abs=0.05) and node.heard["/clock"]

        transforms = node.heard["/tf"][-1].transforms + node.heard["/tf_static"][-1].transforms
        parents = {edge.child_frame_id: edge.header.frame_id for edge in transforms}
        assert child not in parents, "a frame has one parent"
        parents[child] = parent
        for topic in odometries:
            assert node.types[topic] == "nav_msgs/msg/Odometry"
            assert (node.heard[topic][-1].header.frame_id, {node.heard[topic][-1].child_frame_id}) == (child, bases)
        for source in sources:
            assert node.types[source["topic"]] == f"sensor_msgs/msg/{source['data_type']}"
            scan = node.heard[source["topic"]][-1]
            frames.add(scan.header.frame_id)
            assert np.isposinf(scan.ranges).any() and source["raytrace_max_range"] < scan.range_max
            assert np.nanmin(scan.ranges) == pytest.approx(4.43 - one.sim.truth.position[0], abs=0.1), "only the wall"
        for frame in frames:
            while frame != parent:
                frame = parents[frame]

    small = {f"rover.cameras.{name}.{side}": 64 for name in ("left", "right") for side in ("width", "height")}
    serve_to(script, grouser.load_scenario(scenario, small))
