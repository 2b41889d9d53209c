"""What an arm's planner is told about the world, in the chassis frame, and how it refuses a move."""

from dataclasses import dataclass
from typing import NamedTuple

from grouser.rovers.description import Vec3
from grouser.support.arrays import Floats
from grouser.support.errors import InputError


class Unreachable(InputError):
    """An arm cannot make a move. The message says why."""


class Box(NamedTuple):
    pose: Floats  # 4 x 4, of its middle
    size: Vec3


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What an arm's moves avoid beside the rover itself."""

    #: Points [point, xyz] on the ground and on whatever stands on it. Away from them, it is the plane under the wheels.
    ground: Floats | None = None
    boxes: tuple[Box, ...] = ()
    load: Box | None = None  # what the gripper holds, in the tool's frame
