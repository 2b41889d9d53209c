"""Lays dotted keys, such as those of `--set`, over a scenario's tables."""

import os
import re
from collections.abc import Mapping
from typing import Any

from grouser.support.errors import InputError
from grouser.support.settings import fold_key

#: The tables that a name can stand for, each with the key of that name.
_NAMED = {"soil": "base", "radio": "preset", "horizon": "source"}
_PART = re.compile(r'"([^"]*)"|([^.\[\]"]+)')


def apply_overrides(table: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """`table` with each key set. An item of a list is `terrain.place.0.diameter` or `terrain.place[0].diameter`."""
    keys = [(_parts(str(key)), plain_value(value), str(key)) for key, value in overrides.items()]
    for index, (parts, value, key) in enumerate(keys):
        table = _with(table, parts, value, key)
        if fold_key(parts[-1]) in _NAMED and isinstance(value, str):  # a soil's figures may be given before its name
            for earlier in keys[:index]:
                if list(map(fold_key, earlier[0][:-1]))[: len(parts)] == list(map(fold_key, parts)):
                    table = _with(table, *earlier)
    return table


def _parts(key: str) -> list[str]:
    parts = [quoted or bare.strip() for quoted, bare in _PART.findall(key)]
    if not 0 < len(parts) <= 20:
        raise InputError(f"--set {key:.60}: is no key; write one such as drive.speed")
    return parts


def _with(holder: Any, parts: list[str], value: Any, key: str) -> Any:
    if not parts:
        return value
    part, rest = parts[0], parts[1:]
    if isinstance(holder, list):
        if not part.isdecimal() or len(part) > 9 or int(part) >= len(holder):
            raise InputError(f"--set {key}: {part!r} is no place in a list of {len(holder)}; count from 0")
        return [_with(item, rest, value, key) if index == int(part) else item for index, item in enumerate(holder)]
    if not isinstance(holder, Mapping | bool | None):  # true and false stand for a table, as in rocks = true
        raise InputError(f"--set {key}: {part!r} would replace {holder!r:.60}, which is no table; set that as a whole")
    table = dict(holder) if isinstance(holder, Mapping) else {}
    name = part if part in table else next((known for known in table if fold_key(known) == fold_key(part)), part)
    inner = table.get(name)
    if rest and fold_key(name) in _NAMED and isinstance(inner, str):
        inner = {_NAMED[fold_key(name)]: inner}  # one figure of it is changed
    table[name] = _with(inner, rest, value, key)
    return {name: item for name, item in table.items() if item is not None}


def plain_value(value: Any) -> Any:
    """Paths, tuples and NumPy values, as TOML would give them."""
    if isinstance(value, Mapping):
        return {key: plain_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def typed_names(overrides: Any) -> set[str]:
    """The texts in the overrides. As file names, they are looked for in the working folder first."""
    value = plain_value(overrides)
    if isinstance(value, dict | list):
        return {name for item in (value.values() if isinstance(value, dict) else value) for name in typed_names(item)}
    return {value, value.rpartition(":")[0]} if isinstance(value, str) else set()
