"""The classes that pixels are labelled with."""

from enum import IntEnum


class Label(IntEnum):
    SKY = 0
    SOIL = 1
    ROCK = 2
    ROVER = 3
    OBJECT = 4  # placed by the scenario, and not a rock
    RUT = 5  # soil that has been lowered: a rut, a pit or a trench
    HEAP = 7  # soil that has been piled up. 6 is `CRATER`.


CRATER = 6  # a further class, only where it is asked for: soil, rut or heap inside a crater's rim
#: Instance IDs: 0 is the soil and the sky. Rovers count from 1 and objects from 100; the rest are hashes.
FIRST_OBJECT, FIRST_ROCK, FIRST_CRATER, HASHES = 100, 1 << 29, 1 << 30, 1 << 29
