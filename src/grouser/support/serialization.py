"""Turns nested data into JSON values and back. No code is stored, and a reader builds only the classes it is given.

A dataclass, named tuple or settings table is written as its fields by name, under a "$" key that names its class.
There are two forms:

- A message is self-contained. Fields that a reader does not know are skipped, and missing ones take their defaults.
- A checkpoint is written when a dict of `arrays` is given, and its arrays go there. It keeps the types of NumPy's
  scalars, names each class with its module, and must have exactly the reader's fields, but for those that are
  marked `OPTIONAL`.
"""

import base64
import dataclasses
import functools
import sys
import typing
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

from grouser.support.arrays import Array

#: The metadata of a field that earlier checkpoints lack, and that then takes its default.
OPTIONAL = {"optional": True}
_TAG = "$"
_PLAIN = frozenset({type(None), bool, int, float, str})


def encode(value: Any, arrays: dict[str, Array] | None = None) -> Any:
    """The JSON value from which `decode` makes an equal one, bit for bit. A read-only array is shared, not copied."""
    kind: type = type(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, np.ndarray):
        if arrays is None:
            data = base64.b64encode(value.tobytes()).decode()
            return {_TAG: "array", "dtype": value.dtype.str, "shape": list(value.shape), "data": data}
        arrays[key := f"array_{len(arrays)}"] = value.copy(order="K") if value.flags.writeable else value
        return {_TAG: "array", "key": key, "writeable": bool(value.flags.writeable)}
    if isinstance(value, np.generic):
        return value.item() if arrays is None else {_TAG: "scalar", "dtype": value.dtype.str, "value": value.item()}
    if names := _field_names(kind):
        title = kind.__name__ if arrays is None else f"{kind.__module__}:{kind.__name__}"
        return {_TAG: title, **{name: encode(getattr(value, name), arrays) for name in names}}
    if isinstance(value, Mapping):
        if _TAG not in value and all(type(key) is str for key in value):
            return {key: item if type(item) in _PLAIN else encode(item, arrays) for key, item in value.items()}
        return {_TAG: "dict", "items": [[encode(key, arrays), encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        items = [encode(item, arrays) for item in value]
        return items if isinstance(value, list) else {_TAG: "tuple", "items": items}
    raise TypeError(f"a {kind.__name__} cannot be saved or sent to another process")


def decode(value: Any, classes: Mapping[str, type], arrays: dict[str, Array] | None = None) -> Any:
    """Raises ValueError for a class that is not among `classes`."""
    if isinstance(value, list):
        return [decode(item, classes, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: item if type(item) in _PLAIN else decode(item, classes, arrays) for key, item in value.items()}
    match fields.pop(_TAG, None):
        case None:
            return fields
        case "tuple":
            return tuple(fields["items"])
        case "dict":
            return dict(fields["items"])
        case "scalar":
            return np.dtype(fields["dtype"]).type(fields["value"])
        case "array" if arrays is None:
            return np.frombuffer(base64.b64decode(fields["data"]), fields["dtype"]).reshape(fields["shape"]).copy()
        case "array" if arrays is not None:
            array = arrays[fields["key"]].copy(order="K") if fields["writeable"] else arrays[fields["key"]]
            array.flags.writeable = fields["writeable"]
            return array
        case name:
            kind = classes.get(name)
            if kind is None or (arrays is not None and fields.keys() | _optional(kind) != set(_field_names(kind))):
                raise ValueError(f"it holds a {name!r:.80}, which this Grouser does not know")
            known = {key: fields[key] for key in _field_names(kind) if key in fields}
            # Settings were checked where they were read, and may name files that are not on this machine.
            return kind.model_construct(**known) if issubclass(kind, BaseModel) else kind(**known)


def message_classes(roots: Iterable[Any]) -> dict[str, type]:
    """For decoding messages: the data classes among `roots`, and all that their annotations lead to."""
    found: dict[str, type] = {}
    unseen = list(roots)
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


def checkpoint_classes(*packages: str) -> dict[str, type]:
    """For decoding checkpoints: the data classes that the imported modules of these packages define."""
    return {
        f"{name}:{kind.__name__}": kind
        for name, module in list(sys.modules.items())
        if name.startswith(tuple(f"{package}." for package in packages))
        for kind in vars(module).values()
        if isinstance(kind, type) and kind.__module__ == name and _field_names(kind)
    }


@functools.cache
def _field_names(kind: type) -> tuple[str, ...]:
    if dataclasses.is_dataclass(kind):
        return tuple(
            field.name for field in dataclasses.fields(kind) if field.init and field.metadata.get("serialised", True)
        )
    return tuple(kind.model_fields if issubclass(kind, BaseModel) else getattr(kind, "_fields", ()))


@functools.cache
def _optional(kind: type) -> set[str]:
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {field.name for field in fields if field.metadata.get("optional")}
