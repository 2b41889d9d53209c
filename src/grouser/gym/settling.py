"""`Engine._settle`, compiled, for quick resets."""

import math
from typing import NamedTuple

from grouser.dynamics.loop import StepData
from grouser.support.arrays import Floats
from grouser.support.jit import kernel
from grouser.support.linking import call_at
from grouser.world.terrain.obstacles import Obstacles


class Settling(NamedTuple):
    advance: int  # the addresses of that kernel and of `surface_heights`
    surface_heights: int
    chunk: int  # steps between two looks
    most_chunks: int
    sliding: float  # m/s at which a rover that is not pinned is given up
    still: float  # the speed of any coordinate under which it is calm
    places: Floats  # room for the x, y and height of two points


@kernel
def settle(step_data: StepData, obstacles: Obstacles, settling: Settling, x: float, y: float) -> bool:
    qpos, qvel, calm = step_data.body.qpos, step_data.body.qvel, 0
    east, north, heights = settling.places[0], settling.places[1], settling.places[2]
    for _ in range(settling.most_chunks):
        call_at(settling.advance, (step_data, obstacles, settling.chunk, True, True))
        if not step_data.control[0].pinned and math.hypot(qvel[0], qvel[1]) > settling.sliding:
            return False
        east[0], north[0], east[1], north[1] = qpos[0], qpos[1], x, y
        call_at(settling.surface_heights, (step_data.terrain.surface, east, north, 0.0, heights))
        qpos[0], qpos[1], qpos[2], calm = x, y, qpos[2] + heights[1] - heights[0], calm + 1
        for speed in qvel:
            calm = calm if abs(speed) < settling.still else 0
        if calm == 3:
            return True
    return False
