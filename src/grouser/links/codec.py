"""Briefings and sensor messages as JSON, for the wire and for recordings.

A reader builds only the classes that the annotations of `interface.messages` lead to, so no document can run code.
"""

import functools
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from grouser.interface import messages
from grouser.interface.messages import Briefing
from grouser.support import serialization
from grouser.support.errors import InputError
from grouser.support.serialization import encode

VERSION = 1

decode = functools.partial(serialization.decode, classes=serialization.message_classes(vars(messages).values()))


def write_briefing(briefing: Briefing) -> str:
    return to_json({"version": VERSION, "briefing": encode(briefing)})


def read_briefing(text: str, origin: str) -> Briefing:
    try:
        document = json.loads(text)
        if document["version"] > VERSION:
            raise ValueError("a newer Grouser wrote it")
        briefing = decode(document["briefing"])
        if not isinstance(briefing, Briefing):
            raise ValueError("it is no briefing")
    except Exception as error:  # NumPy and each class that is built have errors of their own
        raise InputError(
            f"{origin}: the rover's description cannot be read ({error!s:.100}); upgrade Grouser"
        ) from None
    return briefing


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is no JSON value")


#: Compact JSON, in which NumPy's arrays and numbers are lists and numbers.
to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_plain).encode
