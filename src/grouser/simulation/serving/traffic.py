"""What watchers are told of the traffic: how fast each stream is read, and the services that were called."""

import itertools
import time
from collections import defaultdict, deque
from typing import Any

_WINDOW = 2.0  # s, over which rates are taken
_CALLS_KEPT = 8  # of each kind
_KINDS_KEPT = 64


class TrafficMonitor:
    def __init__(self) -> None:
        self._newest: dict[str, int] = {}
        self._deliveries: dict[str, deque[tuple[float, int]]] = defaultdict(deque)
        self._calls: dict[tuple[str, ...], deque[tuple[Any, ...]]] = {}
        self._numbers = itertools.count(1)

    def delivered(self, stream: str, sequence: int, count: int = 1) -> None:
        """`count` messages, of which the last is `sequence`. One that several readers get counts once."""
        if (new := min(count, sequence - self._newest.get(stream, -1))) > 0:
            self._newest[stream] = sequence
            self._recent(stream).append((time.monotonic(), new))

    def rate(self, stream: str) -> float:
        return sum(count for _, count in self._recent(stream)) / _WINDOW

    def _recent(self, stream: str) -> deque[tuple[float, int]]:
        deliveries, oldest = self._deliveries[stream], time.monotonic() - _WINDOW
        while deliveries and deliveries[0][0] < oldest:
            deliveries.popleft()
        return deliveries

    def called(self, now: float, service: str, arguments: dict[str, Any], answer: Any) -> None:
        """A kind is a service with its arguments that are text. So frequent calls do not push out rare ones."""
        kind = service, *(value for value in arguments.values() if isinstance(value, str))
        self._calls[kind] = self._calls.pop(kind, deque(maxlen=_CALLS_KEPT))
        self._calls[kind].append((next(self._numbers), now, service, arguments, answer))
        if len(self._calls) > _KINDS_KEPT:
            del self._calls[next(iter(self._calls))]

    def calls(self, after: int) -> list[tuple[Any, ...]]:
        return sorted(call for calls in self._calls.values() for call in calls if call[0] > after)
