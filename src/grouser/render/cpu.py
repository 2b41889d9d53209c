"""The renderer that draws on the processor."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from grouser.render import edges, lamps, raster, rovershadow, solids
from grouser.render.bands import BandDrawer, Job, Lighting, aligned
from grouser.render.lanes import WIDTH
from grouser.render.listing import Listing, SolidGroups
from grouser.render.regolith import lit_textures
from grouser.render.renderer import PixelTruth, Renderer, Rendering
from grouser.render.soil_terms import SoilInputs
from grouser.render.stage import Stage
from grouser.render.tiles import FINEST_TEXEL
from grouser.render.view import Pinhole
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Records
from grouser.support.workers import for_each_band
from grouser.world.ground import Ground
from grouser.world.terrain.ruts import Ruts

_LEAST_TEXEL = 4.0  # pixels that a texel of the ground must span, for every fifth pixel to be sample enough


class CpuRenderer(Renderer):
    def __init__(self, ground: Ground, rovers: Sequence[RoverDescription] = (), ruts: Ruts | None = None) -> None:
        super().__init__(ground, rovers, ruts)
        self._buffers: dict[str, Array] = {}
        self._drawer = functools.lru_cache(maxsize=48)(lambda worker, stride: BandDrawer(stride))
        self._facets, size = solids.make_facets(50_000), rovershadow.SIZE
        self._rover_maps = np.zeros((len(rovers) * size + 1, size), np.float32)  # one below another
        self._rover_ids = np.zeros((size + 1, size), np.int32)

    def render(
        self, pinhole: Pinhole, X_WC: Floats, channels: int = 1, depth: bool = False, with_truth: bool = False
    ) -> Rendering:
        views, size = self._lister.view(pinhole, X_WC), (pinhole.height, pinhole.width)
        lights = self._prepare_lights(views) if channels else None
        listing = self._lister.list_view(views, channels > 0, self._list_facets)
        marks = self._buffer("edges", 3, pinhole.height, pinhole.stride // WIDTH).view(np.int32)
        rendering = Rendering(
            self._buffer("radiance", channels, pinhole.height, pinhole.stride),
            marks[edges.SKY],
            np.empty(size, np.float32) if depth else None,
            PixelTruth(np.empty(size, np.uint8), np.empty(size, np.int32), np.empty((3, *size), np.float32))
            if with_truth
            else None,
        )
        with self.stopwatch("scene"):
            soil = self._soil(listing) if channels or with_truth else None
            lighting = None
            if lights:
                stage, least = self._stage(listing, *lights), self._least_sampled(listing)
                lighting = Lighting(stage, self._sun_axes, least, rendering.radiance, marks)
        pixels = (*rendering.truth,) if rendering.truth else None
        view = pinhole.width, pinhole.height, pinhole.near
        job = Job(*view, self._lister, listing, self._facets, soil, lighting, rendering.depth, pixels)

        def draw(worker: int, top: int, bottom: int) -> None:
            self._drawer(worker, pinhole.stride).draw(job, top, bottom, self.stopwatch)

        for_each_band(pinhole.width, pinhole.height, draw)
        if channels:
            with self.stopwatch("edges"):
                edges.smooth_edges(marks, rendering.radiance)
        return rendering

    def _list_facets(self, views: Records, groups: SolidGroups) -> int:
        count = 0
        for group, chosen in groups:
            count = solids.list_facets(views, self._lister.scenery.library, group, chosen, self._facets, count)
        if count <= len(self._facets.setups):
            return count
        self._facets = solids.make_facets(2 * count)
        return self._list_facets(views, groups)

    def _lamp_maps(self, count: int) -> Array:
        return self._buffer("lamps", count, lamps.MAP_SIZE, lamps.MAP_SIZE)

    def _draw_lamp_maps(self, beams: list[lamps.Beam]) -> None:
        for beam, inv_depth in zip(beams, self._lamp_maps(len(beams)), strict=True):
            np.divide(1, np.asarray(self.render(beam.pinhole, beam.X_WC, 0, depth=True).depth), out=inv_depth)

    def _draw_rover_map(self, index: int, views: Records, parts: Records) -> None:
        with self.stopwatch("solids"):
            size, count = rovershadow.SIZE, self._list_facets(views, [(parts, np.arange(len(parts)))])
            inv_depth = self._rover_maps[index * size : (index + 1) * size]
            raster.clear(band := raster.Band(inv_depth, self._rover_ids, inv_depth, size, 0, size - 1))
            solids.draw_facets(band, self._facets, count)

    def _soil(self, listing: Listing) -> SoilInputs:
        view, patches = listing.views[0], self._lister.patches
        looks = lit_textures(self._grain_azimuth), self._layers(view["eye"]), self._colors.seen_from(view)
        return SoilInputs(self._lister.tiles.texels, patches.maps, patches.tracked, listing.tracks, *looks)

    def _stage(self, listing: Listing, placed_lamps: Records, rover_shadows: Records) -> Stage:
        return Stage(
            listing.views,
            self._light,
            self._phases,
            self._bounce.seen_from(listing.views[0]["eye"]),
            rovershadow.RoverShadow(self._rover_maps, rover_shadows),
            self._lister.scenery.atlas,
            lamps.Lamps(placed_lamps, self._lamp_maps(len(placed_lamps))),
        )

    def _least_sampled(self, listing: Listing) -> float:
        """The inverse depth below which every pixel of the soil is sampled."""
        focal, reach = float(listing.views[0]["focal"]), float(listing.views[0]["reach"])
        texel = min(FINEST_TEXEL if focal < _LEAST_TEXEL * reach else math.inf, self._colors.texel)
        return _LEAST_TEXEL / (focal * texel)

    def _buffer(self, name: str, *shape: int) -> Array:
        """Memory that is kept from frame to frame."""
        if len(self._buffers.get(name, ())) < math.prod(shape) or name not in self._buffers:
            self._buffers[name] = aligned(math.prod(shape))
        return self._buffers[name][: math.prod(shape)].reshape(shape)
