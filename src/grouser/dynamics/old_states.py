"""Reads the physics of a state that the first release saved, whose arrays have other names and fewer fields."""

import numpy as np

from grouser.support.arrays import Array

_ARRAYS = {"feet": "wrenches", "touches": "contacts", "tally": "metrics"}
_FIELDS = {
    "touch_count": "contact_count",
    "foreign_count": "plug_in_count",
    "strayed": "left_window",
    "touches": "contacts",
    "surveyed": "updated_at",
    "pace": "substep_rate",
}


def upgraded(saved: dict[str, Array], current: dict[str, Array]) -> dict[str, Array]:
    """`saved` in the layout of `current`. Fields that it lacks start at zero."""
    if "touches" not in saved:
        return saved
    saved = {_ARRAYS.get(name, name): array for name, array in saved.items()}
    for name, array in current.items():
        if name in saved and (old := saved[name]).dtype.names and array.dtype.names:
            saved[name] = np.zeros(old.shape, array.dtype)
            for field in old.dtype.names:
                if _FIELDS.get(field, field) in array.dtype.names:
                    saved[name][_FIELDS.get(field, field)] = old[field]
    return saved
