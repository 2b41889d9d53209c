"""What faults do to a rover's samples. Every transport takes its samples from here.

A distortion holds for the samples that are triggered while it lasts, whenever those are read.
"""

import copy
import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from grouser.interface.messages import Reading
from grouser.sensors.device import DeviceError
from grouser.sensors.timing import Source

_STAMPS = ("time", "sequence")


class Distortion(NamedTuple):
    """One of `held`, `bias` and `dust` is given."""

    stream: str
    start: float
    end: float
    joint: str = ""  # of the encoders, the only one that it touches
    held: Any = None  # the message that a frozen sensor repeats
    bias: Mapping[str, Any] | None = None  # by field
    dust: float = 0.0  # the share of the light that it takes from a camera
    radial: bool = False  # whether `points` move along their rays with the `ranges`, as a lidar's do


class Distortions:
    def __init__(self, streams: Mapping[str, Source]) -> None:
        self._streams = streams
        #: The recent ones, in the order in which they began.
        self.all: list[Distortion] = []

    def sample(self, stream: str, sequence: int) -> Any:
        source = self._streams[stream]
        if not self.all:
            return source.sample(sequence)
        time = source.schedule.trigger(sequence)
        frozen = next((one.held for one in self._at(stream, time) if one.held and not one.joint), None)
        message = dataclasses.replace(frozen, time=time, sequence=sequence) if frozen else source.sample(sequence)
        return self.apply(stream, message, time)

    def samples(self, stream: str, sequences: Sequence[int]) -> list[Any]:
        """A source that has a method `samples` makes them all at once."""
        at_once = None if self.all else getattr(self._streams[stream], "samples", None)
        return at_once(sequences) if at_once else [self.sample(stream, sequence) for sequence in sequences]

    def apply(self, stream: str, message: Any, time: float) -> Any:
        """Apply the faults that held at a recent time to a fault-free message. An infinite time is the present."""
        for one in self._at(stream, time):
            fields = fields_of(message)
            if one.held:
                held = copy.deepcopy(fields_of(one.held))
                fields = _of_one_joint(fields, held, one.joint) if one.joint else held
            elif one.bias:
                fields = _with_bias(fields, one)
            changes = {"fields": fields} if isinstance(message, Reading) else fields
            message = dataclasses.replace(message, **changes)
        return message

    def dust(self, stream: str, time: float) -> float:
        return 1 - math.prod(1 - one.dust for one in self._at(stream, time))

    def _at(self, stream: str, time: float) -> list[Distortion]:
        return [one for one in self.all if one.stream == stream and one.start < time <= one.end]


def fields_of(message: Any) -> dict[str, Any]:
    """What a message of any class has measured."""
    fields = message.fields if isinstance(message, Reading) else vars(message)
    return {name: value for name, value in fields.items() if name not in _STAMPS}


def _of_one_joint(fields: dict[str, Any], changed: dict[str, Any], joint: str) -> dict[str, Any]:
    return {name: one | ({joint: changed[name][joint]} if joint in one else {}) for name, one in fields.items()}


def _with_bias(fields: dict[str, Any], distortion: Distortion) -> dict[str, Any]:
    bias = distortion.bias or {}
    try:
        biased = {name: _shifted(value, bias[name]) if name in bias else value for name, value in fields.items()}
    except (ValueError, TypeError):
        raise DeviceError(f"{distortion.stream}: a reading no longer fits its fault's bias; give one number") from None
    if distortion.radial and "ranges" in bias:
        points = biased["points"]
        biased["points"] = points * (1 + np.float32(bias["ranges"]) / np.linalg.norm(points, axis=1, keepdims=True))
    return _of_one_joint(fields, biased, distortion.joint) if distortion.joint else biased


def _shifted(value: Any, bias: Any) -> Any:
    """It keeps its type, so whole numbers are rounded, and saturate."""
    if isinstance(value, dict):
        return {name: one + bias for name, one in value.items()}
    array = np.asarray(value)
    shifted = array + np.asarray(bias, float)
    if array.dtype.kind in "iu":
        shifted = np.rint(shifted).clip(np.iinfo(array.dtype).min, np.iinfo(array.dtype).max)
    shifted = shifted.astype(array.dtype).reshape(array.shape)
    return shifted if isinstance(value, np.ndarray) else shifted.item()
