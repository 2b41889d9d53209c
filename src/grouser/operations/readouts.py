"""The newest reading of each device other than a camera, made small enough to send and to show."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grouser.interface.backend import RunEnded
from grouser.interface.messages import Reading
from grouser.interface.rover import Rover
from grouser.links.connection import LinkError
from grouser.links.pipe import PipeError
from grouser.support.errors import GrouserError

#: By field: a number, a text, a short list, or a long array's `shape`, `min` and `max`.
Readout = dict[str, Any]

_MAX_NUMBERS, _MAX_LETTERS, _MAX_FIELDS = 6, 300, 40


def read_devices(rover: Rover) -> dict[str, Readout]:
    """Each device's readout, by its name. This never waits. A device that raises has only an `error`."""
    backend, readouts = rover.backend, {}
    for stream, info in backend.briefing.streams.items():
        if info.message != "Frame" and (newest := backend.call("newest", {"stream": stream})) >= 0:
            try:
                readouts[info.device] = _readout(backend.read(stream, newest - 1, 1)[-1])
            except (LinkError, PipeError, RunEnded):
                raise
            except GrouserError as error:
                readouts[info.device] = {"error": str(error)}
    return readouts


def _readout(message: Any) -> Readout:
    fields = message.fields if isinstance(message, Reading) else vars(message)
    kept = [(name, value) for name, value in fields.items() if name != "sequence"][:_MAX_FIELDS]
    return {name: _shortened(value) for name, value in kept} | {"time": message.time}


def _shortened(value: Any) -> Any:
    if isinstance(value, str):
        return value[:_MAX_LETTERS]
    array = np.asarray(list(value.values()) if isinstance(value, Mapping) else value)
    if array.size <= _MAX_NUMBERS:
        return array.ravel().tolist() if array.ndim else array.item()
    finite = array[np.isfinite(array)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (None, None)
    return {"shape": list(array.shape), "min": low, "max": high}
