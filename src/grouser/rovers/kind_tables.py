"""The registry of the data that kinds of rover without wheels declare. Their behaviour is registered in `kinds`.

Each class inherits one table from each kind, and is a base of the general class that its docstring names.
"""

from dataclasses import dataclass
from typing import Literal

from grouser.rovers.tumbleweed.figures import TumbleweedFigures
from grouser.rovers.tumbleweed.settings import TumbleweedDesign, TumbleweedStart

#: A kind's name is also the `layout` that chooses it, and the field of a description that holds its figures.
KindName = Literal["tumbleweed"]


class KindDesign(TumbleweedDesign):
    """Keys of a rover's file, in `RoverDesign`."""


class KindStart(TumbleweedStart):
    """Keys that only a scenario can give a rover, in `RoverSettings`."""


@dataclass(frozen=True, eq=False)
class KindFigures(TumbleweedFigures):
    """Fields of `RoverDescription`. Each is None in a rover of another kind."""
