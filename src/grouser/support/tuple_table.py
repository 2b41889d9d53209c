"""Tables of named tuples, through which one kernel reaches any number of them with `load_tuple`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grouser.support.arrays import Array
from grouser.support.jit import kernel, store_tuple, tuple_size


@kernel
def _size(value: Any) -> int:
    return tuple_size(value)


@kernel
def _store(row: Array, value: Any) -> None:
    store_tuple(row, value)


def tuple_table(values: Sequence[Any]) -> Array:
    """One row for each of some named tuples of one type. The caller keeps them alive."""
    table = np.zeros((len(values), _size(values[0]) if values else 0), np.uint8)
    for row, value in zip(table, values, strict=True):
        _store(row, value)
    return table
