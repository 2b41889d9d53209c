"""Reads a pilot from version 1 of a saved state, which has another encoding and other names. No code is run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grouser.support.arrays import Array

#: Today's name of each class that had another. A class is known by its name alone, except for `Sighting`.
_CLASSES = {
    "Duty": "PilotState",
    "Progress": "FetchState",
    "Scouting": "DetectorState",
    "Search": "SearchMap",
    "grouser.autonomy.fetching.scout:Sighting": "ItemDetection",
    "Belief": "SlamState",
    "Travel": "OdometryState",
    "Watch": "PerceptionState",
    "Look": "Pointing",
    "Picture": "PosedImage",
    "Journey": "NavigatorState",
    "Course": "Tracking",
    "Knowledge": "WorldModel",
    "NearMap": "LocalMap",
    "Atlas": "CoarseMap",
    "Sheet": "Submap",
    "grouser.autonomy.knowledge:Sighting": "CraterDetection",
    "Mark": "Zone",
    "Ledger": "Consumption",
    "Exchange": "OperatorLinkState",
    "Edition": "PublisherState",
}
#: Today's name of each field that had another, by today's class.
_FIELDS = {
    "FetchState": {"fruitless": "failed_drives"},
    "DetectorState": {"sightings": "detections"},
    "SlamState": {"travel": "odometry"},
    "InertialFilter": {"stretch": "scale_error"},
    "Patch": {"power": "focal_baseline"},
    "PerceptionState": {"last_glance": "last_view"},
    "NavigatorState": {"knowledge": "world", "course": "track", "set_off": "mast_ready"},
    "WorldModel": {"near": "local", "atlas": "coarse_map", "marks": "zones", "ledger": "spent"},
    "CoarseMap": {"sheets": "submaps"},
    "Zone": {"ruling": "kind"},
}
#: The modules that these classes were in, when some checkpoints of version 2 were written.
_FORMER_MODULES = {"NavigatorState": "grouser.autonomy.navigator", "Pointing": "grouser.autonomy.perception_pipeline"}


def with_former_names(classes: Mapping[str, type]) -> dict[str, type]:
    moved = (kind for kind in classes.values() if kind.__name__ in _FORMER_MODULES)
    return {**classes, **{f"{_FORMER_MODULES[kind.__name__]}:{kind.__name__}": kind for kind in moved}}


def decode_version_1(saved: Any, classes: Mapping[str, type], arrays: dict[str, Array]) -> Any:
    """The saved value in today's `classes`. Fields that it lacks take their defaults."""
    by_name = {kind.__name__: kind for kind in classes.values()}

    def class_of(path: str) -> Any:
        name = str(path).rpartition(":")[2]
        return by_name[_CLASSES.get(path) or _CLASSES.get(name, name)]

    def read(value: Any) -> Any:
        match value:
            case list():
                return [read(item) for item in value]
            case {"array": key, "writeable": writeable}:
                array = arrays[key].copy(order="K") if writeable else arrays[key]
                array.flags.writeable = writeable
                return array
            case {"scalar": number, "type": dtype}:
                return np.dtype(dtype).type(number)
            case {"tuple": items}:
                return tuple(read(items))
            case {"dict": items}:
                return dict(read(items))
            case {"class": path, "message": message}:
                return class_of(path).model_validate(message)
            case {"class": path, "fields": dict(fields)}:
                return _build(class_of(path), {name: read(item) for name, item in fields.items()})
        return value

    return read(saved)


def _build(kind: type, fields: dict[str, Any]) -> Any:
    renamed = _FIELDS.get(kind.__name__, {})
    if kind.__name__ == "Pointing" and fields["camera"] == "watch":
        fields["camera"] = "hazard"
    if kind.__name__ == "PerceptionState":
        fields["sought_deck"] = True  # no scenario of that version has a lander
    return kind(**{renamed.get(name, name): value for name, value in fields.items()})
