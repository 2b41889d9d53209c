"""A binary heap for the searches' kernels."""

from typing import NamedTuple, Self

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.jit import kernel


class Heap(NamedTuple):
    keys: Floats
    items: Array
    size: Array  # of one element

    @classmethod
    def empty(cls, room: int) -> Self:
        return cls(np.empty(room), np.empty(room, np.int64), np.zeros(1, np.int64))


@kernel
def push(heap: Heap, key: float, item: int) -> None:
    keys, items, place = heap.keys, heap.items, heap.size[0]
    heap.size[0] += 1
    while place > 0 and keys[(place - 1) // 2] > key:
        parent = (place - 1) // 2
        keys[place], items[place], place = keys[parent], items[parent], parent
    keys[place], items[place] = key, item


@kernel
def pop(heap: Heap) -> tuple[float, int]:
    """The least key, and its item."""
    keys, items = heap.keys, heap.items
    heap.size[0] -= 1
    last, least, place = heap.size[0], (keys[0], items[0]), 0
    while 2 * place + 1 < last:
        child = 2 * place + 1
        child += keys[child + 1] < keys[child]
        if keys[child] >= keys[last]:
            break
        keys[place], items[place], place = keys[child], items[child], child
    keys[place], items[place] = keys[last], items[last]
    return least
