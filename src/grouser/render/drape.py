"""The colour of the soil from place to place: the world's soil, patches of others, and a user's orthoimage."""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.atlas import Atlas, read_atlas
from grouser.render.lanemath import blended, clip, log2, mix
from grouser.render.lanes import Lanes, Lanes3, bits, fabs, floats, ints, maximum, sqrt, where
from grouser.render.photometry import APPEARANCES
from grouser.rovers.description import Vec3
from grouser.support.arrays import Floats, Record, Records, record_type, records
from grouser.support.jit import inlined, subroutine
from grouser.world.ground import Ground
from grouser.world.soil import Soil
from grouser.world.soil_looks import soil_look

#: A soil's colour and the contrast of its grain, in a disc or a rectangle whose `center` is given from the eye.
AREA = record_type(color=("f4", 3), contrast="f4", center=("f8", 2), axis=("f4", 2), half_size=("f4", 2), round="?")
FEATHER = 0.06  # m, over which a patch's edge fades


class Drape(NamedTuple):
    areas: Records  # the soil that lies everywhere, and then the patches in view
    #: The orthoimage's u and v at the eye, its u and v a metre, and its texels a metre. It is empty without one.
    image: Floats


class GroundColors:
    """The orthoimage is the first texture of the atlas."""

    def __init__(self, ground: Ground) -> None:
        self._planet, self._image = APPEARANCES[ground.planet.name].soil, ground.orthoimage
        rows = [self._look(ground.soil)]
        for patch in ground.soil_patches:
            heading, size = math.radians(patch.heading_deg), patch.size or (patch.diameter or 0.0,) * 2
            place = {"center": patch.position, "axis": (math.cos(heading), math.sin(heading))}
            shape = {"half_size": np.divide(size, 2), "round": patch.size is None}
            rows.append(self._look(patch.soil or ground.soil) | place | shape)
        self._areas = records(AREA, rows)
        self.soil: Vec3 = tuple(self._areas[0]["color"].tolist())
        #: The width of the orthoimage's texels.
        self.texel = self._image.texel if self._image else math.inf
        self.textures = [self._image.texture(self.soil)] if self._image else []

    def _look(self, soil: Soil) -> dict[str, object]:
        tint, contrast = soil_look(soil)
        return {"color": soil.color or np.multiply(self._planet, tint), "contrast": contrast}

    def seen_from(self, view: Record) -> Drape:
        areas, image = self._areas, np.zeros(0)
        if len(areas) > 1:
            areas = areas.copy()
            areas["center"] -= view["eye"][:2]
            reach = np.hypot(*areas["half_size"].T)
            seen = np.hypot(*areas["center"].T) < 2 * reach * view["focal"]
            areas = areas[seen | (np.arange(len(areas)) == 0)]
        if self._image:
            size = np.array(self._image.size)
            image = np.array([*(view["eye"][:2] / size + 0.5), *1 / size, 1 / self.texel])
        return Drape(areas, image)


@inlined
def soil_albedo(drape: Drape, atlas: Atlas, point: Lanes3, width: Lanes) -> tuple[Lanes3, Lanes]:
    """The soil's albedo and the contrast of its grain, for pixels that are `width` across."""
    base = drape.areas[0]
    color, contrast = (floats(base.color[0]), floats(base.color[1]), floats(base.color[2])), floats(base.contrast)
    if len(drape.image):
        color = _under_image(drape.image, atlas, point, width, color)
    for index in range(1, len(drape.areas)):
        area = drape.areas[index]
        east, north = point[0] - area.center[0], point[1] - area.center[1]
        along, across = (
            fabs(east * area.axis[0] + north * area.axis[1]),
            fabs(north * area.axis[0] - east * area.axis[1]),
        )
        if area.round:
            outside = sqrt(along * along + across * across) - area.half_size[0]
        else:
            outside = maximum(along - area.half_size[0], across - area.half_size[1])
        share = clip(0.5 - outside / (FEATHER + width), 0.0, 1.0)
        color, contrast = blended(color, area.color, share), mix(contrast, area.contrast, share)
    return color, contrast


@subroutine
def _under_image(image: Floats, atlas: Atlas, point: Lanes3, width: Lanes, color: Lanes3) -> Lanes3:
    u, v = image[0] + point[0] * image[2], image[1] + point[1] * image[3]
    inside = (u > 0.0) & (u < 1.0) & (v > 0.0) & (v < 1.0)
    if not bits(inside):
        return color
    red, green, blue, cover = read_atlas(atlas, ints(0), u, v, log2(width * image[4]))
    return blended(color, (red, green, blue), where(inside, cover, 0.0))
