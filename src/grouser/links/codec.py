"""Briefings and sensor messages as JSON, for the wire and for recordings.

Nothing here lists a message's fields. A dataclass, named tuple or settings table travels as its fields by name, under
a "$" key that names its class. A reader builds only the classes that `interface.messages` can reach through its
annotations, so no document can run code. Fields that a reader does not know are skipped, and those that a writer did
not know take their defaults.
"""

import base64
import dataclasses
import functools
import json
import typing
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

from grouser.interface import messages
from grouser.interface.messages import Briefing
from grouser.support.errors import InputError

VERSION = 1
_TAG = "$"
_PLAIN = frozenset({type(None), bool, int, float, str})


def encode(value: Any) -> Any:
    """The JSON value from which `decode` makes an equal one, bit for bit."""
    kind: type = type(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.tobytes()).decode()
        return {_TAG: "array", "dtype": value.dtype.str, "shape": list(value.shape), "data": data}
    if isinstance(value, np.generic):
        return value.item()
    if names := _field_names(kind):
        return {_TAG: kind.__name__, **{name: encode(getattr(value, name)) for name in names}}
    if isinstance(value, Mapping):
        if _TAG not in value and all(type(key) is str for key in value):
            return {key: item if type(item) in _PLAIN else encode(item) for key, item in value.items()}
        return {_TAG: "dict", "items": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        items = [encode(item) for item in value]
        return items if isinstance(value, list) else {_TAG: "tuple", "items": items}
    raise TypeError(f"a {kind.__name__} cannot be sent to another process")


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get(_TAG) == "array":
        return np.frombuffer(base64.b64decode(value["data"]), value["dtype"]).reshape(value["shape"]).copy()
    fields = {key: item if type(item) in _PLAIN else decode(item) for key, item in value.items()}
    match fields.pop(_TAG, None):
        case None:
            return fields
        case "tuple":
            return tuple(fields["items"])
        case "dict":
            return dict(fields["items"])
        case name:
            return _build(name, fields)


def _build(name: str, fields: dict[str, Any]) -> Any:
    if name not in _classes():
        raise ValueError(f"it holds a {name!r:.60}, which this Grouser does not know")
    kind = _classes()[name]
    known = {key: fields[key] for key in _field_names(kind) if key in fields}
    # Settings were checked where they were read, and may name files that are not on this machine.
    return kind.model_construct(**known) if issubclass(kind, BaseModel) else kind(**known)


@functools.cache
def _field_names(kind: type) -> tuple[str, ...]:
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind) if field.init)
    return tuple(kind.model_fields if issubclass(kind, BaseModel) else getattr(kind, "_fields", ()))


@functools.cache
def _classes() -> dict[str, type]:
    found: dict[str, type] = {}
    unseen = list(vars(messages).values())
    while unseen:
        hint = unseen.pop()
        unseen += typing.get_args(hint)
        if isinstance(hint, type) and hint not in found.values() and _field_names(hint):
            if found.setdefault(hint.__name__, hint) is not hint:
                raise TypeError(f"two kinds of message are both called {hint.__name__}; rename one")
            if issubclass(hint, BaseModel):
                unseen += [field.annotation for field in hint.model_fields.values()]
            else:
                unseen += typing.get_type_hints(hint).values()
    return found


def write_briefing(briefing: Briefing) -> str:
    return to_json({"version": VERSION, "briefing": encode(briefing)})


def read_briefing(text: str, origin: str) -> Briefing:
    try:
        document = json.loads(text)
        if document["version"] > VERSION:
            raise ValueError("a newer Grouser wrote it")
        briefing = decode(document["briefing"])
        if not isinstance(briefing, Briefing):
            raise ValueError("it is no briefing")
    except Exception as error:  # NumPy and each class that is built have errors of their own
        raise InputError(
            f"{origin}: the rover's description cannot be read ({error!s:.100}); upgrade Grouser"
        ) from None
    return briefing


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is no JSON value")


#: Compact JSON, in which NumPy's arrays and numbers are lists and numbers.
to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_plain).encode
