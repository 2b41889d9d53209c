"""The inputs of the shading kernels."""

from typing import NamedTuple

from grouser.render.atlas import Atlas
from grouser.render.bounce import Bounce
from grouser.render.lamps import Lamps
from grouser.render.lanemath import inner
from grouser.render.lanes import Lanes, Lanes3
from grouser.render.rovershadow import RoverShadow
from grouser.support.arrays import Array, Records
from grouser.support.jit import inlined
from grouser.support.pictures import LUMINANCE


class Stage(NamedTuple):
    """A view, and its light."""

    views: Records
    light: Records  # one LIGHT
    phases: Array
    bounce: Bounce
    rover: RoverShadow
    atlas: Atlas
    lamps: Lamps


@inlined
def channel_of(color: Lanes3, channel: int, channels: int) -> Lanes:
    if channels == 1:
        return inner(color, LUMINANCE)
    return color[channel]
