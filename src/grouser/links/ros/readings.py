"""A device's readings as ROS messages of the type that it declares."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from grouser.interface.messages import Reading, StreamInfo
from grouser.links.codec import decode, encode, to_json
from grouser.links.ros.types import STORE, header, message
from grouser.support.errors import InputError, unknown_name

_NUMBERS = "std_msgs/msg/Float64MultiArray"
_DTYPES = {"byte": "uint8", "char": "uint8"}


def ros_type_of(stream: StreamInfo) -> str:
    kind = stream.ros_type.replace("/msg/", "/").replace("/", "/msg/") or _NUMBERS
    if kind not in STORE.fielddefs:
        raise InputError(f"device {stream.device}: {unknown_name('ros_type', kind, STORE.fielddefs)}"[:300])
    return kind


def typed_message(stream: StreamInfo, fields: Mapping[str, Any], time: float, frame: str) -> Any:
    """Fields are matched by name, and those of the message that are not given are zero."""
    kind = ros_type_of(stream)
    if not stream.ros_type:
        numbers = [np.ravel(value) for value in fields.values() if not isinstance(value, str)]
        fields = {"data": np.concatenate([np.zeros(0), *numbers])}
    names = [name for name, _ in STORE.fielddefs[kind][1]]
    if not fields.keys() & set(names):
        raise InputError(f"{kind} has none of the reading's fields; name them {', '.join(names)}, or write to_ros")
    return _filled(kind, {**fields, "header": header(time, frame)})


def _filled(kind: str, fields: Any) -> Any:
    """`fields` is a dict, a sequence in the message's order, or a message already."""
    definitions = STORE.fielddefs[kind][1]
    if hasattr(fields, "__msgtype__"):
        return fields
    if not isinstance(fields, Mapping):
        fields = dict(zip((name for name, _ in definitions), fields, strict=True))
    return STORE.types[kind](**{name: _value(node, detail, fields.get(name)) for name, (node, detail) in definitions})


def _value(node: Nodetype, detail: Any, given: Any) -> Any:
    if node == Nodetype.NAME:
        return _filled(detail, {} if given is None else given)
    if node == Nodetype.BASE:
        base = detail[0]
        return str(given or "") if base == "string" else np.array(given or 0, _DTYPES.get(base, base)).item()
    (element, inner), length = detail
    items = [None] * (length if node == Nodetype.ARRAY else 0) if given is None else given
    if element == Nodetype.NAME or inner[0] == "string":
        return [_value(element, inner, item) for item in items]
    numbers = np.array([0] * len(items) if given is None else items, _DTYPES.get(inner[0], inner[0])).ravel()
    return numbers.reshape(length) if node == Nodetype.ARRAY else numbers


def exact_message(reading: Reading) -> Any:
    """For recordings, since the declared type may round a field or leave it out."""
    return message("std_msgs/String", to_json(encode(reading.fields)))


def exact_reading(text: Any, time: float, sequence: int) -> Reading:
    return Reading(decode(json.loads(text.data)), time, sequence)
