"""ROS 2 through the user's own rclpy. Messages pass as CDR bytes, so that rclpy never converts an image."""

import contextlib
import importlib.metadata
import math
import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import rclpy.node
from rclpy.exceptions import InvalidNamespaceException, InvalidTopicNameException, NoTypeSupportImportedException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier as middleware
from rosbags.serde import SerdeError

from grouser.links.ros import loopback
from grouser.links.ros.rclpy_controls import Polled, RclpyControls
from grouser.links.ros.transport import (
    NODE_NAME,
    READER_DEPTH,
    Publisher,
    checked_namespace,
    domain_id,
    is_latched,
    writer_depth,
)
from grouser.links.ros.types import STORE, deserialize, serialize
from grouser.support.errors import GrouserError, InputError

_RANGE, _PEERS = "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_STATIC_PEERS"
_KILTED = 9  # its rclpy's major version
_DISCOVERY_PERIOD = 0.05  # s of the wall clock
_RCLError = rclpy_implementation.RCLError


def can_be_sealed() -> bool:
    """Fast DDS reaches the other nodes of its machine through loopback and shared memory. Others may not."""
    return bool(middleware().startswith("rmw_fastrtps"))


class RclpyNode:
    """A `Transport`. With `network`, ROS's own settings say who can join in."""

    def __init__(self, namespace: str, network: bool, arguments: Sequence[str]) -> None:
        self.domain, self._network, self._is_sealed = domain_id(), network, can_be_sealed()
        self._nodes: list[Any] = []
        try:
            self._node = self._join(
                NODE_NAME,
                checked_namespace(namespace),
                arguments,
                automatically_declare_parameters_from_overrides=True,
                parameter_overrides=[Parameter("use_sim_time", value=False)],
            )
        except rclpy_implementation.UnknownROSArgsError as error:
            raise InputError(f"--ros-args: ROS does not know {error}; end its arguments with --") from None
        except (RuntimeError, ValueError, InvalidNamespaceException) as error:
            if arguments:
                raise InputError(f"--ros-args: the node cannot start with them: {_reason(error)}") from None
            raise GrouserError(f"the ROS 2 node cannot start: {_reason(error)}") from None
        self.name, self.namespace = self._node.get_name(), self._node.get_namespace().rstrip("/")
        self.route, self.reach = f"rclpy and {middleware()}", self._reach()
        self.controls = RclpyControls(self._node)
        self._publishers: dict[str, list[Publisher]] = {}
        self._topics: set[str] | None = None
        self._discovered_at = -math.inf

    def _join(self, name: str, namespace: str, arguments: Sequence[str], **options: Any) -> Any:
        """A node in a context of its own, which leaves the process's signals alone."""
        context, others = rclpy.Context(), loopback.open_sockets()
        with _environment(_fast_dds_profile() | ({} if self._network else {_RANGE: "LOCALHOST", _PEERS: ""})):
            context.init([NODE_NAME, *arguments])
            self._nodes.append(rclpy.node.Node(name, context=context, namespace=namespace, **options))
        if self._is_sealed and not self._network:
            self._is_sealed = loopback.seal(loopback.open_sockets() - others)
        return self._nodes[-1]

    def _reach(self) -> str:
        if self._network:
            limit = os.environ.get(_RANGE, "SUBNET")
            return "open to the network" + (f" as far as {_RANGE}={limit} allows" if limit != "SUBNET" else "")
        if self._is_sealed:
            return loopback.SEALED
        return f"with {_RANGE}=LOCALHOST; whether other machines can join in is up to the middleware and a firewall"

    def resolve(self, topic: str, absolute: bool = False) -> str:
        return str(self._node.resolve_topic_name(_name(topic, absolute)))

    def discover(self) -> bool:
        """rclpy does not report changes in the graph, so this repeats the earlier queries and compares the answers."""
        if (now := time.monotonic()) < self._discovered_at + _DISCOVERY_PERIOD:
            return False
        before, self._discovered_at = (self._publishers, self._topics), now
        self._publishers = {name: self._find_publishers(name) for name in self._publishers}
        self._topics = None if self._topics is None else self._find_topics()
        return before != (self._publishers, self._topics)

    def publishers(self, topic: str, absolute: bool = False) -> list[Publisher]:
        if (name := _name(topic, absolute)) not in self._publishers:
            self._publishers[name] = self._find_publishers(name)
        return self._publishers[name]

    def topics(self) -> set[str]:
        if self._topics is None:
            self._topics = self._find_topics()
        return self._topics

    def _find_publishers(self, name: str) -> list[Publisher]:
        with _explained():
            found = self._node.get_publishers_info_by_topic(name)
        best_effort = ReliabilityPolicy.BEST_EFFORT
        return sorted(Publisher(one.topic_type, one.qos_profile.reliability != best_effort) for one in found)

    def _find_topics(self) -> set[str]:
        return {name for name, _ in self._node.get_topic_names_and_types()}

    def writer(self, topic: str, typename: str, absolute: bool = False) -> "Writer":
        durability = DurabilityPolicy.TRANSIENT_LOCAL if is_latched(topic) else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=writer_depth(topic, typename), durability=durability)
        with _explained():
            return Writer(self._node, self._node.create_publisher(_ros_type(typename), _name(topic, absolute), qos))

    def reader(self, topic: str, typename: str, reliable: bool = False) -> "Reader":
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        kind, qos = _ros_type(typename), QoSProfile(depth=READER_DEPTH, reliability=reliability)
        with _explained():
            node = self._node_for(self.resolve(topic), kind)
            name = _name(topic, False) if node is self._node else self.resolve(topic)
            return Reader(node, node.create_subscription(kind, name, print, qos, callback_group=Polled()), typename)

    def _node_for(self, name: str, kind: type) -> Any:
        """A context can use a topic in only one type. A second type is heard by a hidden node in another."""
        for node in self._nodes:
            if all(one.msg_type is kind for one in node.subscriptions if one.topic_name == name):
                return node
        hidden = f"_{self.name}_{len(self._nodes)}"
        return self._join(hidden, self.namespace, [], enable_rosout=False, start_parameter_services=False)

    def close(self) -> None:
        self.controls.close()
        while self._nodes:
            node = self._nodes.pop()
            node.destroy_node()
            node.context.shutdown()


class Writer:
    def __init__(self, node: Any, publisher: Any) -> None:
        self._node, self._publisher = node, publisher

    @property
    def subscribed(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def write(self, message: Any) -> None:
        try:
            self._publisher.publish(bytes(serialize(message)))
        except _RCLError as error:
            raise GrouserError(f"a ROS 2 message cannot be sent: {_reason(error)}") from None

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)


class Reader:
    def __init__(self, node: Any, subscription: Any, typename: str) -> None:
        self._node, self._subscription, self._typename = node, subscription, typename

    @property
    def publishers(self) -> int:
        return int(self._subscription.get_publisher_count())

    def take(self) -> list[Any]:
        messages, handle = [], self._subscription.handle
        with handle:
            for _ in range(READER_DEPTH):
                if (taken := handle.take_message(self._subscription.msg_type, True)) is None:
                    break
                with contextlib.suppress(SerdeError):
                    messages.append(deserialize(taken[0], self._typename))
        return messages

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)


def _fast_dds_profile() -> dict[str, str]:
    """The variables that name Grouser's profile to Fast DDS 2 and 3, unless the user has one."""
    names = ["FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"]
    is_configured = any(map(os.environ.get, (*names, "FASTDDS_BUILTIN_TRANSPORTS")))
    if is_configured or any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        return {}
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        if int(importlib.metadata.version("rclpy").partition(".")[0]) >= _KILTED:
            names = names[1:]  # the first would draw a warning
    return dict.fromkeys(names, str(Path(__file__).with_name("fastdds.xml")))


@contextlib.contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """ROS reads them as the node starts. A stack that Grouser starts later must not inherit them."""
    theirs = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(theirs)


def _name(topic: str, absolute: bool) -> str:
    return topic if absolute else topic[1:]


def _ros_type(typename: str) -> Any:
    """Grouser writes Jazzy's fields, which a release with others would misread."""
    package, _, name = typename.split("/")
    try:
        kind = getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError):
        raise GrouserError(f"this ROS lacks the type {typename}; install {package}") from None
    fields = [field for field, _ in STORE.fielddefs[typename][1] if field != "structure_needs_at_least_one_member"]
    if list(kind.get_fields_and_field_types()) != fields:
        raise GrouserError(f"this ROS gives {typename} other fields than Jazzy does")
    return kind


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (_RCLError, InvalidTopicNameException, NoTypeSupportImportedException, ValueError) as error:
        raise GrouserError(f"rclpy refuses it: {_reason(error)}") from None


def _reason(error: Exception) -> str:
    """rcl's message, without the places in its source."""
    return " ".join(re.sub(r",? at \S+:\d+", "", str(error)).split())
