"""ROS 2 topics over Cyclone DDS. rosbags makes and reads the bytes, which is many times faster for an image."""

import contextlib
import functools
import os
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError

from grouser.links.ros import loopback
from grouser.links.ros.remapping import Remapping
from grouser.links.ros.transport import READER_DEPTH, Publisher, domain_id, is_latched, writer_depth
from grouser.links.ros.types import STORE, deserialize, message, serialize
from grouser.support.errors import GrouserError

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

_NODE_LIST, _NODE_LIST_TYPE = "ros_discovery_info", "rmw_dds_common/msg/ParticipantEntitiesInfo"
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


class Participant:
    """A `Transport`, in the domain ROS_DOMAIN_ID. With `network`, Cyclone's own defaults and CYCLONEDDS_URI apply."""

    controls = None

    def __init__(self, namespace: str = "", network: bool = False, arguments: Sequence[str] = ()) -> None:
        self._remapping = Remapping(namespace, arguments)
        self.name, self.namespace, self.domain = self._remapping.name, self._remapping.namespace, domain_id()
        self.route = "Grouser's own DDS, without services or parameters"
        settings = _ROOM_FOR_IMAGES if network else _THIS_MACHINE + _ROOM_FOR_IMAGES
        config = f"<CycloneDDS><Domain>{settings}{_FAST_DDS}</Domain></CycloneDDS>"
        if network and (theirs := os.environ.get("CYCLONEDDS_URI")):
            config += f",{theirs}"
        others = loopback.open_sockets()
        try:
            self._domain = Domain(self.domain, config)
            self._participant = DomainParticipant(self.domain, Qos(Policy.Userdata(b"enclave=/;")))
        except DDSException as error:
            raise GrouserError(f"ROS 2 domain {self.domain} cannot be joined: {error}; is the network up?") from None
        self.reach = "open to the network"
        if not network:
            self.reach = loopback.SEALED if loopback.seal(loopback.open_sockets() - others) else loopback.UNSEALED
        self._discovery = BuiltinDataReader(self._participant, BuiltinTopicDcpsPublication)
        self._publishers: dict[int, tuple[str, Publisher]] = {}
        self._node_list = _NodeList(self._participant, self.name, self.namespace)

    def resolve(self, topic: str, absolute: bool = False) -> str:
        return self._remapping.resolve(topic, absolute)

    def discover(self) -> bool:
        changed = False
        while samples := self._discovery.take(100):
            changed = True
            for sample in samples:
                info = sample.sample_info
                if info.instance_state != InstanceState.Alive:
                    self._publishers.pop(info.instance_handle, None)
                elif info.valid_data and sample.topic_name == _NODE_LIST:
                    self._node_list.meet(sample)
                elif info.valid_data and sample.topic_name.startswith("rt/"):
                    self._publishers[info.instance_handle] = sample.topic_name[2:], _publisher(sample)
        self._node_list.announce()
        return changed

    def publishers(self, topic: str, absolute: bool = False) -> list[Publisher]:
        wanted = self.resolve(topic, absolute)
        return [publisher for name, publisher in self._publishers.values() if name == wanted]

    def topics(self) -> set[str]:
        return {name for name, _ in self._publishers.values()}

    def writer(self, topic: str, typename: str, absolute: bool = False) -> "Writer":
        qos = _qos(typename, True, writer_depth(topic, typename), is_latched(topic))
        writer = DataWriter(self._participant, self._topic(topic, typename, absolute), qos)
        return Writer(self._node_list.add(writer))

    def reader(self, topic: str, typename: str, reliable: bool = False, latched: bool = False) -> "Reader":
        qos = _qos(typename, reliable, READER_DEPTH, latched)
        return Reader(self._node_list.add(DataReader(self._participant, self._topic(topic, typename), qos)), typename)

    def _topic(self, topic: str, typename: str, absolute: bool = False) -> Any:
        try:
            return Topic(self._participant, f"rt{self.resolve(topic, absolute)}", _idl_type(typename))
        except DDSException as error:
            raise GrouserError(f"DDS refuses it: {error}") from None

    def close(self) -> None:
        """Other nodes would otherwise count it as alive for ten more seconds. Cyclone has no other way to say so."""
        self._participant.__del__()


class _NodeList:
    """Tells ROS which node the participant's readers and writers belong to, as every ROS node does."""

    def __init__(self, participant: Any, name: str, namespace: str) -> None:
        self._gid, self._name, self._namespace = _gid(participant), name, namespace or "/"
        topic = Topic(participant, _NODE_LIST, _idl_type(_NODE_LIST_TYPE))
        self._writer = Writer(DataWriter(participant, topic, _qos(_NODE_LIST_TYPE, True, 1, True)))
        self._endpoints: dict[int, tuple[bool, Any]] = {}  # whether it reads, and its gid
        self._participant, self._is_due = participant.guid, True
        self._is_understood: bool | None = None

    def meet(self, publication: Any) -> None:
        """Nodes before Iron have longer gids and would misread the list. They are known by having no type hash."""
        if publication.participant_key != self._participant and self._is_understood is not False:
            user_data = publication.qos[Policy.Userdata]
            self._is_understood = bool(user_data and b"typehash=" in user_data.data)

    def add(self, endpoint: Any) -> Any:
        self._endpoints[id(endpoint)], self._is_due = (isinstance(endpoint, DataReader), _gid(endpoint)), True
        weakref.finalize(endpoint, self._remove, id(endpoint))
        return endpoint

    def _remove(self, key: int) -> None:
        del self._endpoints[key]
        self._is_due = True

    def announce(self) -> None:
        if self._is_due and self._is_understood:
            self._is_due, endpoints = False, list(self._endpoints.values())
            readers, writers = ([gid for reads, gid in endpoints if reads == wanted] for wanted in (True, False))
            node = message("rmw_dds_common/NodeEntitiesInfo", self._namespace, self._name, readers, writers)
            self._writer.write(message("rmw_dds_common/ParticipantEntitiesInfo", self._gid, [node]))


class Writer:
    def __init__(self, writer: Any) -> None:
        self._writer = writer

    @property
    def subscribed(self) -> bool:
        return self._writer.get_publication_matched_status().current_count > 0

    def write(self, message: Any) -> None:
        sample = object.__new__(self._writer.data_type)
        sample.cdr = bytes(serialize(message))
        try:
            self._writer.write(sample)
        except DDSException as error:
            if error.code != DDSException.DDS_RETCODE_TIMEOUT:
                raise GrouserError(f"a ROS 2 message cannot be sent: {error}") from None

    def close(self) -> None:
        del self._writer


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

    def close(self) -> None:
        del self._reader


def _gid(entity: Any) -> Any:
    return message("rmw_dds_common/Gid", np.frombuffer(entity.guid.bytes, np.uint8))


def _qos(typename: str, reliable: bool, depth: int, latched: bool) -> Any:
    return Qos(
        Policy.Reliability.Reliable(0) if reliable else Policy.Reliability.BestEffort,
        Policy.History.KeepLast(depth),
        Policy.Durability.TransientLocal if latched else Policy.Durability.Volatile,
        Policy.Userdata(f"typehash={STORE.hash_rihs01(typename)};".encode()),  # where nodes from Iron on look for it
        Policy.DataRepresentation(use_cdrv0_representation=True),
    )


def _publisher(sample: Any) -> Publisher:
    typename = sample.type_name.replace("::dds_::", "/").replace("::", "/").removesuffix("_")
    return Publisher(typename, Policy.Reliability.BestEffort not in sample.qos)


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
