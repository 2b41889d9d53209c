"""`grouser serve --ros2` over real DDS, in a network namespace that holds only loopback, with multicast off."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("cyclonedds")
pytest.importorskip("iceoryx2")
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c"]
ISOLATED += ['ip link set lo up multicast off && exec "$@"', "sh"]


@pytest.fixture
def isolated():
    """Runs a command in a namespace of its own, where all that it starts ends with it."""
    try:
        subprocess.run([*ISOLATED, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        pytest.skip(f"no network namespace can be made here: {getattr(error, 'stderr', error)}")

    def run(*command, **variables):
        environment = os.environ | variables
        return subprocess.run([*ISOLATED, *command], capture_output=True, text=True, timeout=240, env=environment)

    return run


@pytest.fixture
def node(isolated, small_lru_flags):
    """Runs a function of node.py, and gives what it saw and what the server said."""

    def run(function, *flags):
        script = Path(__file__).with_name("node.py")
        done = isolated(sys.executable, script, function, *small_lru_flags, *flags, ROS_DOMAIN_ID="17")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), done.stderr

    return run


def test_a_node_steps_and_drives_the_rover(node):
    seen, said = node("drive")

    assert seen["speed before the timeout"] > 0.2
    assert abs(seen["speed after it"]) < 0.01
    assert seen["pan speed"] == pytest.approx(0.2, abs=0.01)
    assert abs(seen["pan speed without a publisher"]) < 0.01
    assert "linear.x must be a finite number" in said
    assert "unknown motor 'pann'; did you mean 'pan'" in said

    assert seen["clock"] == pytest.approx(2.98)
    assert np.diff(seen["/imu"]) == pytest.approx(0.01)
    assert seen["/camera/left/image_raw"][-44:] == seen["/camera/right/image_raw"][-44:]
    assert seen["/camera/left/image_raw"][-44:] == pytest.approx(np.arange(1, 45) / 15)
    assert len(seen["/camera/color/camera_info"]) >= 44 and seen["color frames"] == 0
    assert "left_optical_frame" in seen["static frames"]

    assert "domain 17, for this machine only" in said
    assert set(seen["devices"]) == {"lo"}


def test_cmd_vel_takes_both_twist_types_and_a_wrong_type_is_named(node):
    seen, said = node("change_types")
    assert seen["stamped speed"] > 0.2 and seen["plain speed"] < -0.2
    assert not seen["wrong type is subscribed"]
    assert "joint_commands is not heard, because its type is 'std_msgs/msg/Float64'" in said


def test_a_namespaced_simulator_has_the_absolute_clock_and_transforms_while_nobody_else_has(node):
    seen, said = node("share_the_clock")
    assert {"base_link", "left_optical_frame"} <= set(seen["frames"])
    assert seen["times beside a second simulator"] == [1]
    assert "-r /clock:=/rover2/clock" in said
    assert seen["time after another clock has left"] == 1


@pytest.mark.parametrize(
    ("flags", "domain", "fault"),
    [([], "many", "ROS_DOMAIN_ID must be"), (["--ros2-namespace", "a b"], "0", "no ROS name")],
)
def test_bad_ros_settings_are_named(isolated, flags, domain, fault):
    done = isolated(sys.executable, "-m", "grouser", "serve", "lru-yard", "--ros2", *flags, ROS_DOMAIN_ID=domain)
    assert (done.returncode, fault in done.stderr) == (2, True)


def test_each_rover_has_a_namespace_and_a_users_device_a_topic(node):
    finder = f"{Path(__file__).parents[3]}/examples/range_finder.py:RangeFinder"
    keys = {
        "rovers.scout": f'{{ position = [0, 6], devices.front = {{ kind = "{finder}", position = [0.6, 0, 0] }} }}',
        "objects.wall": '{ shape = "box", size = [0.2, 3, 2], position = [4, 6] }',
        "drive.mode": "external",
    }
    seen, said = node("fleet", *(word for key, value in keys.items() for word in ("--set", f"{key}={value}")))

    assert abs(seen["x"]["rover"]) < 0.02 and seen["x"]["scout"] >= 0.5
    assert seen["range"] == [pytest.approx(3.3 - seen["x"]["scout"], abs=0.1), 20, "front"]
    assert "front" in seen["frames"] and "under /rover1/rover, /rover1/scout" in said


NODE_LIST = """
import sys
from grouser.links.ros import dds
ours, kind = dds.Participant("one"), dds._NODE_LIST_TYPE
kept, closed = ours.writer("/imu", "sensor_msgs/msg/Imu"), ours.reader("/step", "std_msgs/msg/Float64")
closed.close()
node = dds.DomainParticipant(0)
topic = dds.Topic(node, "ros_discovery_info", dds._idl_type(kind))
qos = dds._qos(kind, True, 10, True)
writer = dds.DataWriter(node, topic, qos if sys.argv[1] == "hashed" else None)
reader = dds.Reader(dds.DataReader(node, topic, qos), kind)
ours.discover()
for one in (one for sent in reader.take() for one in sent.node_entities_info_seq):
    writers = [bytes(gid.data) == kept._writer.guid.bytes for gid in one.writer_gid_seq]
    print(one.node_namespace, one.node_name, len(one.reader_gid_seq), *writers)
"""


@pytest.mark.parametrize(("peer", "entry"), [("hashed", "/one grouser 0 True"), ("as before Iron", "")])
def test_the_node_list_has_the_open_endpoints_and_is_kept_from_nodes_that_would_misread_it(isolated, peer, entry):
    done = isolated(sys.executable, "-c", NODE_LIST, peer, ROS_DOMAIN_ID="0")
    assert (done.returncode, done.stdout.strip()) == (0, entry), done.stderr
