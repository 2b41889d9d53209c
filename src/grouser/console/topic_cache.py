"""The newest message on each topic, passed from the simulation's thread to the viewers."""

import json
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np


class TopicCache:
    """Keeps only the latest message of each topic, so a slow viewer skips messages and delays nobody else.

    On the wire a message is its topic, a newline, and then JSON or bytes.
    """

    def __init__(self) -> None:
        self._messages: dict[str, str | bytes] = {}
        self._lock = threading.Lock()
        self.on_change: Callable[[], object] = bool

    def publish(self, topic: str, value: Any) -> None:
        message = f"{topic}\n".encode() + value if isinstance(value, bytes) else encode(topic, value)
        with self._lock:
            if self._messages.get(topic) == message:
                return
            self._messages[topic] = message
        self.on_change()

    def messages(self) -> dict[str, str | bytes]:
        with self._lock:
            return dict(self._messages)


def encode(topic: str, value: Any) -> str:
    return f"{topic}\n{json.dumps(jsonable(value), separators=(',', ':'))}"


def jsonable(value: Any) -> Any:
    """`value` as JSON values. A number that is not finite becomes null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, np.ndarray):
        return np.nan_to_num(value, posinf=0, neginf=0).round(4).tolist()
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return value
