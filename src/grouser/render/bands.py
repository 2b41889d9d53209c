"""Draws one band of a picture's rows, stage after stage."""

from typing import NamedTuple

import numpy as np

from grouser.render import (
    depth_tiles,
    edges,
    raster,
    relief_shadows,
    rovershadow,
    shadows,
    soil_shading,
    solid_shading,
    solids,
    spans,
    terrain,
    truth,
)
from grouser.render.lanes import WIDTH
from grouser.render.listing import Lister, Listing
from grouser.render.soil_terms import SoilInputs
from grouser.render.stage import Stage
from grouser.render.stone import stone_map
from grouser.render.stopwatch import Stopwatch
from grouser.support.arrays import Array
from grouser.support.workers import BAND_ROWS


class Lighting(NamedTuple):
    stage: Stage
    sun_axes: Array
    least_sampled: float  # the inverse depth below which every pixel of the soil is sampled
    radiance: Array
    edges: Array


class Job(NamedTuple):
    """One picture. What is None is not wanted."""

    width: int
    height: int
    near: float
    lister: Lister
    listing: Listing
    facets: solids.Facets
    soil: SoilInputs | None
    lighting: Lighting | None
    depth: Array | None
    truth: tuple[Array, Array, Array] | None


def aligned(*shape: int) -> Array:
    """float32 zeros that start on a cache line, with WIDTH more after them."""
    memory = np.zeros(np.prod(shape) + 2 * WIDTH, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)


class BandDrawer:
    """One thread's memory, for pictures whose rows are `stride` long."""

    def __init__(self, stride: int) -> None:
        inv_depth, ids, sunlight = (aligned(BAND_ROWS + 1, stride) for _ in range(3))
        self._planes = inv_depth, ids.view(np.int32), sunlight
        self._ground = aligned(inv_depth.size // 4), aligned(inv_depth.size // 4).view(np.int32)
        self._patch, self._blocks = aligned(terrain.SCRATCH), aligned(spans.BLOCK.itemsize // 4).view(spans.BLOCK)
        self._tiles = depth_tiles.make_depth_tiles(BAND_ROWS, stride)

    def draw(self, job: Job, top: int, bottom: int, stopwatch: Stopwatch) -> None:
        lister, listing, lighting, lap = job.lister, job.listing, job.lighting, stopwatch.start()
        band = raster.Band(*self._planes, job.width, top, bottom)
        lapping = raster.Band(*self._planes, job.width, top, min(bottom + 1, job.height - 1))  # for the last outlines
        raster.clear(lapping)
        terrain.draw_patches(lapping, listing.views, lister.tiles.mesh, listing.patches, listing.tracks, self._patch)
        if lighting:
            spans.sample_ground(band, lighting.least_sampled, *self._ground)
        solids.draw_facets(lapping._replace(near=job.near), job.facets, listing.facets)
        if job.depth is not None:
            truth.write_depth(band, job.depth)
        if job.soil and job.truth:
            truth.write_truth(band, listing.views, job.soil, job.facets, job.truth)
        lap("rasterise")
        if not (lighting and job.soil and listing.relief_shadows):
            return
        edges.find_edges(lapping, bottom, lighting.edges)
        lap("edges")
        depth_tiles.measure_tiles(band, self._tiles)
        shadows.draw_shadows(band, listing.views, lister.shadows, listing.shadows, lighting.sun_axes, self._tiles)
        rovershadow.draw_rover_shadows(band, listing.views, lighting.stage.rover, self._tiles)
        relief_shadows.draw_relief_shadows(band, listing.views, listing.relief_shadows, self._tiles)
        lap("shadows")
        soil_shading.shade_soil(band, self._ground, lighting.stage, job.soil, self._blocks, lighting.radiance)
        lap("soil")
        solid_shading.shade_solids(band, lighting.stage, job.facets, stone_map(), lighting.radiance)
        lap("shade")
