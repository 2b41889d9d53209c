"""The classes that pixels are labelled with."""

from enum import IntEnum


class Label(IntEnum):
    SKY = 0
    SOIL = 1
    ROCK = 2
    ROVER = 3
    OBJECT = 4  # placed by the scenario, and not a rock
    RUT = 5
