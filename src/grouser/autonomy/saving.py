"""Turns a pilot's state into JSON values and arrays, and back. No code is stored, and none is run on the way back."""

import dataclasses
import sys
from typing import Any

import numpy as np
from pydantic import BaseModel

from grouser.support.arrays import Array
from grouser.support.errors import InputError

_HOMES = ("grouser.autonomy.", "grouser.interface.")


def pack(value: Any, arrays: dict[str, Array], prefix: str = "pilot") -> Any:
    """The JSON form of a value, whose arrays go into `arrays`. One that is read-only is shared instead of copied."""
    if isinstance(value, np.ndarray):
        name = f"{prefix}_{len(arrays)}"
        arrays[name] = value.copy(order="K") if value.flags.writeable else value
        return {"array": name, "writeable": bool(value.flags.writeable)}
    if isinstance(value, np.generic):
        return {"scalar": value.item(), "type": value.dtype.name}
    kind = f"{type(value).__module__}:{type(value).__name__}"
    if isinstance(value, BaseModel):
        return {"class": kind, "message": value.model_dump(mode="json")}
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value)]
        return {"class": kind, "fields": {name: pack(getattr(value, name), arrays, prefix) for name in names}}
    if isinstance(value, dict):
        return {"dict": [[pack(part, arrays, prefix) for part in item] for item in value.items()]}
    if isinstance(value, list | tuple):
        items = [pack(item, arrays, prefix) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(f"a {kind} cannot be saved with the pilot's state")


def unpack(packed: Any, arrays: dict[str, Array]) -> Any:
    match packed:
        case list():
            return [unpack(item, arrays) for item in packed]
        case {"array": name, "writeable": writeable}:
            array = arrays[name].copy(order="K") if writeable else arrays[name]
            array.flags.writeable = writeable
            return array
        case {"scalar": number, "type": kind}:
            return np.dtype(kind).type(number)
        case {"tuple": items}:
            return tuple(unpack(items, arrays))
        case {"dict": items}:
            return dict(unpack(items, arrays))
        case {"class": kind, "message": message}:
            return _own_class(kind).model_validate(message)
        case {"class": kind, "fields": fields}:
            return _own_class(kind)(**{name: unpack(item, arrays) for name, item in fields.items()})
    return packed


def _own_class(name: str) -> Any:
    module, _, title = name.partition(":")
    kind = getattr(sys.modules.get(module), title, None) if module.startswith(_HOMES) else None
    is_data = dataclasses.is_dataclass(kind) or hasattr(kind, "_fields") or hasattr(kind, "model_validate")
    if not is_data or getattr(kind, "__module__", "") != module:
        raise InputError(
            f"the saved pilot holds a {name[:80]}, which this Grouser lacks; use the version that saved it"
        )
    return kind
