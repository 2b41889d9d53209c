"""Chooses how ROS 2 is reached: through the user's rclpy, or through Grouser's own DDS."""

from collections.abc import Sequence
from importlib.util import find_spec

from grouser.links.ros.transport import Transport
from grouser.support.errors import GrouserError

_PACKAGES = ("geometry_msgs", "nav_msgs", "rosgraph_msgs", "sensor_msgs", "std_msgs", "std_srvs", "tf2_msgs")


def join(via: str | None, namespace: str, network: bool, arguments: Sequence[str]) -> Transport:
    """`via` is "rclpy", "dds", or None for the first of them that will do."""
    why_not = "" if via == "dds" else _rclpy_fault()
    if via == "rclpy" and why_not:
        raise GrouserError(
            f"--ros2-via rclpy: {why_not}; source ROS 2 Jazzy or later, and run Grouser with the Python that it is for"
        )
    if via != "dds" and not why_not:
        from grouser.links.ros import rclpy_node

        # Without a flag, "this machine only" must be as firm as it is on Grouser's own DDS.
        if via or network or rclpy_node.can_be_sealed() or not find_spec("cyclonedds"):
            return rclpy_node.RclpyNode(namespace, network, arguments)
        why_not = f"{rclpy_node.middleware()} cannot be tied to this machine; --ros2-via rclpy uses it anyway"
    try:
        from grouser.links.ros.dds import Participant

        participant = Participant(namespace, network, arguments)
    except GrouserError as error:
        if why_not and find_spec("rclpy"):
            raise type(error)(f"{error}. ROS's own rclpy is not used, because {why_not}") from None
        raise
    participant.route += f", because {why_not}" if why_not else ""
    return participant


def _rclpy_fault() -> str:
    """Why rclpy cannot be used, or nothing."""
    try:
        from rclpy.subscription import Subscription
    except ImportError as error:
        return "rclpy is not installed" if error.name == "rclpy" else f"rclpy cannot be imported ({error!s:.300})"
    if not hasattr(Subscription, "get_publisher_count"):
        return "this rclpy is older than Jazzy's"
    missing = [package for package in _PACKAGES if not find_spec(package)]
    return f"this ROS lacks {', '.join(missing)}" if missing else ""
