"""What the shaders read, and where they write."""

from typing import NamedTuple

from grouser.render.atlas import Atlas
from grouser.render.bounce import Bounce
from grouser.render.lanemath import inner
from grouser.render.lanes import Lanes, Lanes3, fenced, floats, load, store, where
from grouser.render.rovershadow import RoverShadow
from grouser.support.arrays import Array, Records
from grouser.support.jit import inlined
from grouser.support.pictures import LUMINANCE

NORMAL, LUNAR, ALBEDO, SURFACE_PLANES = 0, 3, 4, 7  # the planes of `Targets.surfaces`


class Stage(NamedTuple):
    """A view, and its light."""

    views: Records
    light: Records  # one LIGHT
    phases: Array
    bounce: Bounce
    rover: RoverShadow
    atlas: Atlas


class Targets(NamedTuple):
    radiance: Array  # float32 [channel, row, column] of the whole picture, with one channel or three
    #: float32 [plane, row, column] of the band: what lamps need to know of each pixel. Without lamps it is empty.
    surfaces: Array


@inlined
def channel_of(color: Lanes3, channel: int, channels: int) -> Lanes:
    if channels == 1:
        return inner(color, LUMINANCE)
    return color[channel]


@inlined
def store_where(mask: Lanes, planes: Array, plane: int, at: int, values: Lanes) -> None:
    at += plane * planes.shape[1] * planes.shape[2]
    store(planes, at, fenced(where(mask, floats(values), load(planes, at))))
