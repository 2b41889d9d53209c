import pytest

from grouser.links.ros.remapping import Remapping
from grouser.links.ros.transport import is_latched, writer_depth
from grouser.support.errors import InputError


def remapping(line, namespace=""):
    return Remapping(namespace, ["--ros-args", *line.split()])


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("-p use_sim_time:=true --log-level info", "/one/imu"),
        ("-r imu:=imu/data", "/one/imu/data"),
        ("-r /imu:=other", "/one/imu"),
        ("--remap /one/imu:=/other", "/other"),
        ("-r imu:=first -r imu:=second -r first:=third", "/one/first"),
        ("-r imu:=~/imu -r __ns:=/two -r __node:=sim", "/two/sim/imu"),
        ("-r __ns:=/", "/imu"),
        ("-r __node:=sim -r grouser:imu:=old -r sim:imu:=new", "/one/new"),
        ("-r rosservice://imu:=service -r rostopic://imu:=topic", "/one/topic"),
    ],
)
def test_rules_are_applied_as_ros_applies_them(line, name):
    assert remapping(line, "one").resolve("/imu") == name


def test_an_absolute_topic_is_matched_by_its_absolute_name():
    rules = remapping("-r /tf:=tf -r clock:=other", "one")
    assert (rules.resolve("/tf", absolute=True), rules.resolve("/clock", absolute=True)) == ("/one/tf", "/clock")


@pytest.mark.parametrize("line", ["-r imu", "-r", "-r __ns:=one", "-r __node:=a/b", "-r imu:=1a", "-r imu:=/"])
def test_a_bad_rule_is_refused(line):
    with pytest.raises(InputError, match="is no remapping rule; write FROM:=TO"):
        remapping(line)


@pytest.mark.parametrize("line", ["-p real_time_factor:=2", "--params-file sim.yaml"])
def test_parameters_are_refused_and_not_passed_over(line):
    with pytest.raises(InputError, match="use --ros2-via rclpy"):
        remapping(line)


def test_descriptions_are_latched_under_any_prefix_and_bulky_messages_have_short_queues():
    assert all(map(is_latched, ["/tf_static", "/scout/robot_description"])) and not is_latched("/tf_static/status")
    depths = [writer_depth("/a", f"sensor_msgs/msg/{name}") for name in ("Image", "PointCloud2", "Imu")]
    assert depths == [2, 2, 100]
