"""Starts Grouser and Nav2: `ros2 launch examples/ros2/nav2.launch.py`. Nav2 itself has not been run with it.

There is no localiser: `map` is `odom`, and drifts with it. Nav2 sends Twist on cmd_vel in Jazzy and TwistStamped in
Kilted, and Grouser takes either.
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import SetEnvironmentVariable, Shutdown
from launch_ros.actions import Node

HERE = Path(__file__).resolve().parent
SIM_TIME = {"use_sim_time": True}
SERVERS = {
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
}


def generate_launch_description():
    simulator = Node(
        executable="grouser",
        arguments=["serve", str(HERE / "lru-lidar.toml"), "--ros2"],
        output="screen",
        on_exit=Shutdown(),
    )
    localiser = Node(
        package="tf2_ros",
        executable="static_transform_publisher",
        arguments=["--frame-id", "map", "--child-frame-id", "odom"],
    )
    # They have no `name`, which would rename their costmaps' nodes too.
    servers = [
        Node(package=package, executable=name, parameters=[str(HERE / "nav2_params.yaml"), SIM_TIME], output="screen")
        for name, package in SERVERS.items()
    ]
    manager = Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        parameters=[{"autostart": True, "node_names": list(SERVERS)}, SIM_TIME],
        output="screen",
    )
    this_machine = SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    return LaunchDescription([this_machine, simulator, localiser, *servers, manager])
