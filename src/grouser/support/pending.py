"""An array that a device may still be working on."""

from collections.abc import Callable

from grouser.support.arrays import Array

#: A call waits for the array. Later calls give the same one.
Pending = Callable[[], Array]


def ready(array: Array) -> Pending:
    return lambda: array
