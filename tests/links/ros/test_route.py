"""Which transport is chosen. The two are replaced, so that nothing joins a domain."""

import sys
from types import SimpleNamespace

import pytest

import grouser.links.ros
from grouser.links.ros import route
from grouser.support.errors import GrouserError


@pytest.fixture
def join(monkeypatch):
    def join(via=None, network=False, middleware="rmw_fastrtps_cpp", missing=(), is_old=False):
        subscription = SimpleNamespace(Subscription=type("S", (), {} if is_old else {"get_publisher_count": 0}))
        node = SimpleNamespace(
            RclpyNode=lambda *_: SimpleNamespace(route="rclpy"),
            can_be_sealed=lambda: "fastrtps" in middleware,
            middleware=lambda: middleware,
        )
        dds = SimpleNamespace(Participant=lambda *_: SimpleNamespace(route="dds"))
        monkeypatch.setitem(sys.modules, "rclpy.subscription", None if "rclpy" in missing else subscription)
        monkeypatch.setitem(sys.modules, "grouser.links.ros.dds", dds)
        monkeypatch.setattr(grouser.links.ros, "rclpy_node", node, raising=False)
        monkeypatch.setattr(route, "find_spec", lambda name: name not in missing)
        return route.join(via, "", network, []).route

    return join


def test_rclpy_is_preferred_and_a_flag_forces_either(join):
    assert (join(), join("rclpy"), join("dds")) == ("rclpy", "rclpy", "dds")


@pytest.mark.parametrize(
    ("ros", "reason"),
    [({"missing": ["rclpy"]}, "rclpy"), ({"missing": ["tf2_msgs"]}, "lacks tf2_msgs"), ({"is_old": True}, "older")],
)
def test_without_a_usable_ros_it_says_why(join, ros, reason):
    assert join(**ros).startswith("dds, because") and reason in join(**ros)
    with pytest.raises(GrouserError, match=f"--ros2-via rclpy: .*{reason}"):
        join("rclpy", **ros)


def test_a_middleware_that_cannot_be_tied_to_loopback_is_not_chosen_over_one_that_can(join):
    zenoh = {"middleware": "rmw_zenoh_cpp"}
    assert join(**zenoh).startswith("dds, because rmw_zenoh_cpp cannot be tied to this machine")
    assert {join("rclpy", **zenoh), join(network=True, **zenoh), join(missing=["cyclonedds"], **zenoh)} == {"rclpy"}
