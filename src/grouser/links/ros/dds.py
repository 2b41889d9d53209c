"""ROS 2 topics over Cyclone DDS. rosbags makes and reads the bytes, which is many times faster for an image."""

import contextlib
import functools
import os
import re
import socket
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError

from grouser.links.ros.types import STORE, deserialize, serialize
from grouser.support.errors import GrouserError, InputError

try:
    from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication
    from cyclonedds.core import DDSException, InstanceState, Policy, Qos
    from cyclonedds.domain import Domain, DomainParticipant
    from cyclonedds.idl import make_idl_struct
    from cyclonedds.idl import types as idl
    from cyclonedds.pub import DataWriter
    from cyclonedds.sub import DataReader
    from cyclonedds.topic import Topic
except ImportError as error:
    raise GrouserError(f'--ros2 needs the ros2 extra ({error}); in a clone of Grouser, pip install ".[ros2]"') from None

_LAST_DOMAIN = 232
_THIS_MACHINE = """
  <General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces><AllowMulticast>false</AllowMulticast>
    <MaxMessageSize>65500B</MaxMessageSize><FragmentSize>32000B</FragmentSize></General>
  <Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>100</MaxAutoParticipantIndex>
    <SPDPInterval>1s</SPDPInterval><Peers><Peer address="127.0.0.1" PruneDelay="inf"/></Peers></Discovery>
"""
_ROOM_FOR_IMAGES = """
  <Internal><SocketReceiveBufferSize max="4MiB"/><SocketSendBufferSize max="4MiB"/>
    <Watermarks><WhcHigh>100MB</WhcHigh><WhcHighInit>100MB</WhcHighInit></Watermarks></Internal>
"""
# Cyclone rejects the type objects of Fast DDS 3 (ROS 2 Kilted and later). For that vendor, whose id is 1.15, topics are
# therefore matched by their type's name alone, as ROS itself matches them. Without key hashes, Fast DDS never learns
# that a publisher or a subscription has been removed.
_FAST_DDS = """
  <Compatibility><IgnoreTypeInformation>1.15</IgnoreTypeInformation></Compatibility>
  <Internal><GenerateKeyhash>true</GenerateKeyhash></Internal>
"""


class Publisher(NamedTuple):
    """A publisher in the domain, as discovery describes it."""

    typename: str
    reliable: bool
    #: The `rank` that Grouser gave it. That of any other program is 0.
    rank: int


class Participant:
    """Joins the domain ROS_DOMAIN_ID. With `network`, Cyclone's own defaults and CYCLONEDDS_URI apply.

    A topic's name, such as "/clock", is taken under the namespace unless a method is told that it is `absolute`.
    """

    def __init__(self, namespace: str = "", network: bool = False) -> None:
        self.namespace = "".join(f"/{part}" for part in namespace.split("/") if part)
        if not re.fullmatch(r"(/[A-Za-z_]\w*)*", self.namespace, re.ASCII):
            raise InputError(f"--ros2-namespace: {namespace!r:.60} is no ROS name; use letters, digits and '_'")
        self.domain = _domain()
        settings = _ROOM_FOR_IMAGES if network else _THIS_MACHINE + _ROOM_FOR_IMAGES
        config = f"<CycloneDDS><Domain>{settings}{_FAST_DDS}</Domain></CycloneDDS>"
        if network and (theirs := os.environ.get("CYCLONEDDS_URI")):
            config += f",{theirs}"
        others = _descriptors()
        try:
            self._domain = Domain(self.domain, config)
            self._participant = DomainParticipant(self.domain)
        except DDSException as error:
            raise GrouserError(f"ROS 2 domain {self.domain} cannot be joined: {error}; is the network up?") from None
        #: Who can join in, in words.
        self.reach = "open to the network" if network else "for this machine only"
        if not network and not _seal(_descriptors() - others):
            self.reach = "announced to this machine only; a firewall must close their UDP ports to others"
        self._discovery = BuiltinDataReader(self._participant, BuiltinTopicDcpsPublication)
        self._publishers: dict[int, tuple[str, Publisher]] = {}

    def discover(self) -> bool:
        """Bring `publishers` up to date, and say whether any has come or gone."""
        changed = False
        while samples := self._discovery.take(100):
            changed = True
            for sample in samples:
                info = sample.sample_info
                if info.instance_state != InstanceState.Alive:
                    self._publishers.pop(info.instance_handle, None)
                elif info.valid_data:
                    self._publishers[info.instance_handle] = sample.topic_name, _publisher(sample)
        return changed

    def publishers(self, topic: str, absolute: bool = False) -> list[Publisher]:
        wanted = self._dds_name(topic, absolute)
        return [publisher for name, publisher in self._publishers.values() if name == wanted]

    def writer(
        self, topic: str, typename: str, depth: int = 10, latched: bool = False, absolute: bool = False, rank: int = 0
    ) -> "Writer":
        """A `rank` is announced to other participants, which can settle by it who is to publish a topic."""
        durability = Policy.Durability.TransientLocal if latched else Policy.Durability.Volatile
        qos = _qos(typename, Policy.Reliability.Reliable(0), Policy.History.KeepLast(depth), durability, rank=rank)
        return Writer(DataWriter(self._participant, self._topic(topic, typename, absolute), qos))

    def reader(self, topic: str, typename: str, reliable: bool = False, latched: bool = False) -> "Reader":
        """One that is not `reliable` hears every kind of publisher."""
        reliability = Policy.Reliability.Reliable(0) if reliable else Policy.Reliability.BestEffort
        durability = Policy.Durability.TransientLocal if latched else Policy.Durability.Volatile
        qos = _qos(typename, reliability, Policy.History.KeepLast(1000), durability)
        return Reader(DataReader(self._participant, self._topic(topic, typename), qos), typename)

    def _topic(self, topic: str, typename: str, absolute: bool = False) -> Any:
        return Topic(self._participant, self._dds_name(topic, absolute), _idl_type(typename))

    def _dds_name(self, topic: str, absolute: bool) -> str:
        return f"rt{'' if absolute else self.namespace}{topic}"


class Writer:
    def __init__(self, writer: Any) -> None:
        self._writer = writer

    @property
    def subscribed(self) -> bool:
        return self._writer.get_publication_matched_status().current_count > 0

    def write(self, message: Any) -> None:
        """Never waits for a subscriber: one that is too slow loses messages."""
        sample = object.__new__(self._writer.data_type)
        sample.cdr = bytes(serialize(message))
        try:
            self._writer.write(sample)
        except DDSException as error:
            if error.code != DDSException.DDS_RETCODE_TIMEOUT:
                raise GrouserError(f"a ROS 2 message cannot be sent: {error}") from None


class Reader:
    def __init__(self, reader: Any, typename: str) -> None:
        self._reader, self._typename = reader, typename

    @property
    def publishers(self) -> int:
        return self._reader.get_subscription_matched_status().current_count

    def take(self) -> list[Any]:
        messages = []
        for sample in self._reader.take(100):
            with contextlib.suppress(SerdeError):
                if sample.sample_info.valid_data:
                    messages.append(deserialize(sample.cdr, self._typename))
        return messages


def _domain() -> int:
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not text.isdecimal() or int(text) > _LAST_DOMAIN:
        raise InputError(f"ROS_DOMAIN_ID must be a whole number from 0 to {_LAST_DOMAIN}, not {text!r:.40}")
    return int(text)


def _qos(typename: str, *policies: Any, rank: int = 0) -> Any:
    """Nodes from Iron on look for the type's hash in the user data, and pass over its other keys."""
    user_data = f"typehash={STORE.hash_rihs01(typename)};" + (f"grouserrank={rank};" if rank else "")
    return Qos(*policies, Policy.Userdata(user_data.encode()), Policy.DataRepresentation(use_cdrv0_representation=True))


def _publisher(sample: Any) -> Publisher:
    typename = sample.type_name.replace("::dds_::", "/").replace("::", "/").removesuffix("_")
    user_data = sample.qos[Policy.Userdata]
    rank = user_data and re.search(rb"grouserrank=(\d{1,30});", user_data.data)
    return Publisher(typename, Policy.Reliability.BestEffort not in sample.qos, int(rank[1]) if rank else 0)


@functools.cache
def _idl_type(typename: str) -> Any:
    """A type that describes itself to DDS as ROS does, and whose samples hold nothing but their CDR bytes."""
    package, _, name = typename.split("/")
    fields = {field: _idl_field(*description) for field, description in STORE.fielddefs[typename][1]}
    kind: Any = make_idl_struct(f"{name}_", f"{package}::msg::dds_::{name}_", fields)

    def from_bytes(data: bytes) -> Any:
        sample = object.__new__(kind)
        sample.cdr = data
        return sample

    kind.serialize, kind.deserialize = lambda sample, **_: sample.cdr, staticmethod(from_bytes)
    return kind


def _idl_field(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return _idl_type(detail)
    if node == Nodetype.BASE:
        return {"string": str, "bool": bool}.get(detail[0]) or getattr(idl, detail[0])
    element, length = _idl_field(*detail[0]), detail[1]
    return idl.array[element, length] if node == Nodetype.ARRAY else idl.sequence[element]  # type: ignore[misc]


def _descriptors() -> set[int]:
    """Those of this process's sockets, on Linux."""
    return {int(path.name) for path in Path("/proc/self/fd").glob("*") if path.is_socket()}


def _seal(descriptors: set[int]) -> bool:
    """Cyclone listens on every interface even when it is told to use loopback. This ties its sockets to that one."""
    try:
        for descriptor in descriptors:
            with socket.socket(fileno=os.dup(descriptor)) as borrowed:
                if borrowed.family in (socket.AF_INET, socket.AF_INET6):
                    borrowed.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    except OSError:
        return False
    return bool(descriptors)
