"""Makes a shader's source, with the constants and the record layouts that the Python code has.

`$tracks.DUG_GRAIN` in a shader is that module's constant. Each field of a record is read by a function, such as
`light_sun()` for the uniform record's `light.sun`, or `shadow_origin(k)` for the k-th of a list of shadows.
"""

import importlib
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from grouser.render.gpu.batch import UNIFORM_BYTES

_INPUTS = f"""
@group(0) @binding(0) var<uniform> uniforms: array<vec4u, {UNIFORM_BYTES // 16}>;
@group(0) @binding(1) var<storage, read> lists: array<u32>;
fn uniform_word(at: i32) -> u32 {{ return uniforms[at >> 2][at & 3]; }}
"""
_COMMON = Path(__file__).parent / "shaders" / "common.wgsl"
#: The field of a uniform record that says where a list is: its first word, and its length.
LIST = ("i4", 2)


def narrowed(kind: np.dtype[Any]) -> np.dtype[Any]:
    """A record with every number as 4 bytes, which is all that shaders have."""
    if kind.names:
        return np.dtype([(name, narrowed(kind[name].base), kind[name].shape) for name in kind.names])
    return np.dtype("f4" if kind.kind == "f" else "i4")


def shader_source(
    files: list[Path], prefix: str, uniform: np.dtype[Any], lists: Mapping[str, tuple[str, np.dtype[Any]]]
) -> str:
    """`lists` has, for each field of the `uniform` record that is a LIST, its items' prefix and their type."""
    assert uniform.itemsize <= UNIFORM_BYTES
    lines = [_INPUTS, *_readers(prefix, uniform, 0, "", "uniform_word({})")]
    for field, (item, kind) in lists.items():
        word = f"lists[{prefix}_{field}().x + k * {kind.itemsize // 4} + {{}}]"
        lines += _readers(item, kind, 0, "k: i32", word)
    text = "\n".join(file.read_text(encoding="utf-8") for file in (_COMMON, *files))
    return "\n".join([*lines, re.sub(r"\$(\w+)\.(\w+(?:\.[A-Z]+)?)", _constant, text)])


def _readers(prefix: str, kind: np.dtype[Any], first: int, argument: str, word: str) -> Iterator[str]:
    """Nine numbers are a matrix, row after row. A field with two axes is read a row at a time."""
    for name, (field, offset, *_) in (kind.fields or {}).items():
        at = first + offset // 4
        if field.names:
            yield from _readers(name, field, at, argument, word)
            continue
        scalar, count = "f32" if field.base.kind == "f" else "i32", field.shape[-1] if field.shape else 1
        row, arguments = (f" + row * {count}", [argument, "row: i32"]) if len(field.shape) == 2 else ("", [argument])
        values = ", ".join(f"bitcast<{scalar}>({word.format(f'{at + index}{row}')})" for index in range(count))
        result = {1: scalar, 9: "mat3x3f"}.get(count, f"vec{count}<{scalar}>")
        value = f"transpose({result}({values}))" if count == 9 else f"{result}({values})"
        yield f"fn {prefix}_{name}({', '.join(filter(None, arguments))}) -> {result} {{ return {value}; }}"


def _constant(match: re.Match[str]) -> str:
    module, path = match.groups()
    package = "sensors" if module.startswith("camera_") else "support" if module == "pictures" else "render"
    value: Any = importlib.import_module(f"grouser.{package}.{module.replace('gpu_', 'gpu.')}")
    for name in path.split("."):
        value = getattr(value, name)
    return _literal(value)


def _literal(value: Any) -> str:
    if np.ndim(value):
        items = ", ".join(map(_literal, value))
        return f"array({items})" if np.ndim(value) == 2 else f"vec{len(value)}({items})"
    assert math.isfinite(value)
    return f"({int(value)})" if isinstance(value, int) else f"({float(value)!r})"
