"""Names for the array types in signatures."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Array: TypeAlias = NDArray[Any]
#: One element of a structured array. Kernels read and write its fields as attributes.
Record: TypeAlias = Any
#: A structured array of records.
Records: TypeAlias = Any


def record_type(**fields: Any) -> np.dtype[Any]:
    """An aligned structured dtype. Each field is a type, or a (type, shape) pair."""
    return np.dtype([(name, *(kind if isinstance(kind, tuple) else (kind,))) for name, kind in fields.items()], True)


def records(kind: np.dtype[Any], rows: list[dict[str, Any]]) -> Records:
    """A structured array from one dict a row. Fields that a row leaves out are zero."""
    table = np.zeros(len(rows), kind)
    for index, row in enumerate(rows):
        for name, value in row.items():
            table[name][index] = value
    return table
