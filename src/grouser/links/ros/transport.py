"""What Grouser needs of a connection to ROS 2. `dds.py` and `rclpy_node.py` each provide it."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from grouser.support.errors import InputError

NODE_NAME = "grouser"
READER_DEPTH = 1000
_LAST_DOMAIN = 232
_BULKY = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/PointCloud2")

#: Answers one call of a service, with its success and a message.
Reply = Callable[[bool, str], None]


class Publisher(NamedTuple):
    """A publisher in the domain, as discovery describes it."""

    typename: str
    reliable: bool


class Writer(Protocol):
    @property
    def subscribed(self) -> bool: ...

    def write(self, message: Any) -> None:
        """Never waits for a subscriber: one that is too slow loses messages."""

    def close(self) -> None: ...


class Reader(Protocol):
    @property
    def publishers(self) -> int: ...

    def take(self) -> list[Any]: ...

    def close(self) -> None: ...


class Parameters(Protocol):
    """Numbers that can be changed while the node runs."""

    def values(self) -> dict[str, float]: ...

    def check(self, changes: Mapping[str, Any]) -> None:
        """Raises InputError, with the reason, unless all of them can be applied."""

    def apply(self, changes: Mapping[str, Any]) -> None: ...


class Controls(Protocol):
    """A node's services and parameters. Their callbacks run inside `attend`."""

    def offer(self, service: str, on_call: Callable[[Reply], None]) -> None:
        """A `std_srvs/Trigger` under the node's name. The reply may be made later."""

    def declare(self, parameters: Parameters) -> list[str]:
        """Apply the values that the command line gives, and return the names among them that are unknown."""

    def refresh(self) -> None:
        """Show at once the values of parameters that something else has changed."""

    def attend(self) -> None: ...


class Transport(Protocol):
    """A topic's name, such as "/clock", is taken under the namespace unless a method is told that it is `absolute`.

    Messages are those of `types.py`. A reader or a writer that cannot be made raises GrouserError.
    """

    domain: int
    name: str
    #: Empty, or with a leading slash.
    namespace: str
    #: In words, what carries the messages, and who can join in.
    route: str
    reach: str

    @property
    def controls(self) -> Controls | None: ...

    def resolve(self, topic: str, absolute: bool = False) -> str:
        """The full name, after remapping."""

    def discover(self) -> bool:
        """Bring `publishers` and `topics` up to date, and say whether either may have changed."""

    def publishers(self, topic: str, absolute: bool = False) -> list[Publisher]:
        """This node's own are among them."""

    def topics(self) -> set[str]:
        """The full names of the domain's topics: at least all that have a publisher."""

    def writer(self, topic: str, typename: str, absolute: bool = False) -> Writer:
        """It is reliable, and follows `is_latched` and `writer_depth`."""

    def reader(self, topic: str, typename: str, reliable: bool = False) -> Reader:
        """One that is not `reliable` hears every kind of publisher."""

    def close(self) -> None: ...


def is_latched(topic: str) -> bool:
    return topic.endswith(("tf_static", "robot_description"))


def writer_depth(topic: str, typename: str) -> int:
    """How many messages are kept for a reliable subscriber that has missed a part, or that joins a latched topic."""
    return 1 if is_latched(topic) else 2 if typename in _BULKY else 100


def domain_id() -> int:
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not text.isdecimal() or int(text) > _LAST_DOMAIN:
        raise InputError(f"ROS_DOMAIN_ID must be a whole number from 0 to {_LAST_DOMAIN}, not {text!r:.40}")
    return int(text)


def checked_namespace(text: str) -> str:
    namespace = "".join(f"/{part}" for part in text.split("/") if part)
    if not re.fullmatch(r"(/[A-Za-z_]\w*)*", namespace, re.ASCII):
        raise InputError(f"--ros2-namespace: {text!r:.60} is no ROS name; use letters, digits and '_'")
    return namespace
