"""Reads the physics of a state that an earlier version saved, whose arrays have other names and fewer fields."""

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
#: Fields that describe the rover and are no state. Where a state lacks them, they are the present rover's.
_FIGURES = ("end_friction", "compliance")
_SOIL_FIGURES = ("n", "kc", "kphi", "cohesion", "friction", "shear_modulus", "unit_weight", "passive")


def upgraded(saved: dict[str, Array], current: dict[str, Array]) -> dict[str, Array]:
    """`saved` in the layout of `current`. Fields that it lacks start at zero."""
    patches = saved.get("patches")
    before_moving_soil = patches is not None and "loosening" in (patches.dtype.names or ())
    if "touches" not in saved and not before_moving_soil:
        return saved
    saved = {_ARRAYS.get(name, name): array for name, array in saved.items()}
    for name, array in current.items():
        if name in saved and (old := saved[name]).dtype.names and array.dtype.names:
            saved[name] = np.zeros(old.shape, array.dtype)
            for field in old.dtype.names:
                if _FIELDS.get(field, field) in array.dtype.names:
                    saved[name][_FIELDS.get(field, field)] = old[field]
    if patches is not None and before_moving_soil:
        _add_moving_soil(saved, current, patches["loosening"])
    return saved


def _add_moving_soil(saved: dict[str, Array], current: dict[str, Array], loosening: Array) -> None:
    """A wheel at a depth z in soil that was loosened to D pressed as it does in a pit of z D / (z + D)."""
    if any(saved[name].shape != current[name].shape for name in ("wheels", "soils")):
        return  # it is another rover's, and will be refused
    depths = saved["wrenches"]["depth"]
    saved["patches"]["pit"] = depths * loosening / (depths + loosening + 1e-30)
    for field in _FIGURES:
        saved["wheels"][field] = current["wheels"][field]
    soils = current["soils"].copy()
    for field in _SOIL_FIGURES:
        soils[field] = saved["soils"][field]
    saved["soils"] = soils
