"""Draws the world from a camera's pose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from grouser.render.edges import find_edges, smooth_edges
from grouser.render.lanes import WIDTH
from grouser.render.photometry import make_lighting
from grouser.render.raster import Band, clear
from grouser.render.regolith import lit_textures, place_layers
from grouser.render.rovershadow import RoverShadowMaps
from grouser.render.scenery import Scenery
from grouser.render.shading import ShadingInputs, shade, write_depth, write_labels
from grouser.render.shadows import (
    Casters,
    choose_solids,
    draw_shadows,
    light_solids,
    list_shadows,
    make_shadows,
    terrain_shade,
)
from grouser.render.solids import draw_facets, list_facets, make_facets
from grouser.render.spans import SPAN, SPANS
from grouser.render.stopwatch import Stopwatch
from grouser.render.terrain import SCRATCH, choose_patches, draw_patches, make_patches
from grouser.render.tiles import make_tiles, turn_to_sun
from grouser.render.tracks import TrackCache, Tracks
from grouser.render.view import Pinhole, make_view
from grouser.render.workers import BAND_ROWS, for_each_band
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Records
from grouser.world.ground import Ground
from grouser.world.terrain.ruts import Ruts
from grouser.world.terrain.surface import surface_height

# A moving Sun is followed in steps, since what is lit by it is kept. On the Moon a step of the first takes 6 minutes.
_SUN_STEP_DEG, _HORIZON_STEP_DEG, _GRAIN_STEP_DEG = 0.05, 0.5, 3.0
_ROVER_RANGE, _SHADOW_RANGE = 4000.0, 400.0  # in a rover's radii: how far off it is drawn, and its shadow


@dataclass(frozen=True)
class Rendering:
    #: float32 [channel, row, column], where 1 is white paper facing the Sun. Rows are `Pinhole.stride` long, and
    #: the next render overwrites it.
    radiance: Array
    depth: Array | None  # float32 [row, column], along the optical axis; infinite for the sky
    labels: Array | None  # uint8 `Label`s


class _Listing(NamedTuple):
    """What one view sees."""

    pinhole: Pinhole
    views: Records
    tracks: Tracks
    patches: Records
    facets: int
    shadows: int
    stage: ShadingInputs | None


class Renderer:
    """`set_scene`, then `render` for each camera. A picture depends on nothing that was rendered before it.

    One thread uses it at a time.
    """

    def __init__(self, ground: Ground, rovers: Sequence[RoverDescription] = (), ruts: Ruts | None = None) -> None:
        """`ruts` is the lattice on which all the ruts are drawn, by default the first."""
        self.stopwatch = Stopwatch()
        self._ground = ground
        self._scenery = Scenery(ground, rovers)
        self._tiles, self._patches = make_tiles(), make_patches()
        self._tracks = TrackCache(sorted(ground.ruts, key=lambda layer: layer is not ruts))
        self._rover_shadows = RoverShadowMaps(len(rovers))
        self._facets = make_facets(50_000 + self._scenery.rover_faces)
        self._shadows = make_shadows(8000)
        self._buffers: dict[tuple[str, int], Array] = {}
        self._frames = self._suns = 0
        self._sun, self._azimuth_deg = np.zeros(3), 0.0

    def set_scene(
        self, sun: Floats, X_WL: Sequence[Floats] = (), poses: Floats | None = None, time: float = math.inf
    ) -> None:
        """`sun` is the unit vector toward the Sun, `X_WL` has the poses of each rover's links, and `poses` those of
        the ground's objects. The ruts are drawn as they were at `time`.
        """
        with self.stopwatch("scene"):
            self._turn_sun(sun)
            self._tracks.set_time(time)
            self._scenery.pose_objects(self._ground.objects.poses.copy() if poses is None else poses)
            self._rover_shadows.expire()
            for rover, links in zip(self._scenery.rovers, X_WL, strict=True):
                rover.set_pose(links)
                shade = terrain_shade(self._ground.surface, links[0, :3, 3].copy(), self._sun)
                rover.parts["shade_height"], rover.parts["shade_distance"] = shade

    def _turn_sun(self, sun: Floats) -> None:
        self._azimuth_deg = math.degrees(math.atan2(sun[0], sun[1]))
        azimuth = _stepped(self._azimuth_deg, _SUN_STEP_DEG)
        elevation = _stepped(min(math.degrees(math.atan2(sun[2], math.hypot(sun[0], sun[1]))), 89.9), _SUN_STEP_DEG)
        level = math.cos(elevation)
        stepped = np.array([level * math.sin(azimuth), level * math.cos(azimuth), math.sin(elevation)])
        if not np.array_equal(stepped, self._sun):
            self._sun, self._suns = stepped, self._suns + 1
            self._lighting = make_lighting(self._ground.planet.name, stepped)
        turn_to_sun(self._tiles, _stepped(self._azimuth_deg, _HORIZON_STEP_DEG))

    def render(
        self, pinhole: Pinhole, X_WC: Floats, channels: int = 1, depth: bool = False, labels: bool = False
    ) -> Rendering:
        """Draw from the optical frame at X_WC. `channels` is 1 for grey, 3 for colour, or 0 for no light at all."""
        listing, size = self._list(pinhole, X_WC, lit=channels > 0), (pinhole.height, pinhole.width)
        rendering = Rendering(
            self._buffer("radiance", 0, (channels, pinhole.height, pinhole.stride)),
            np.empty(size, np.float32) if depth else None,
            np.empty(size, np.uint8) if labels else None,
        )
        edges = self._buffer("edges", 0, (2, pinhole.height, pinhole.stride // WIDTH)).view(np.int32)
        for_each_band(pinhole.width, pinhole.height, partial(self._draw_band, listing, rendering, edges))
        if channels:
            with self.stopwatch("edges"):
                smooth_edges(edges, rendering.radiance)
        return rendering

    def _list(self, pinhole: Pinhole, X_WC: Floats, lit: bool) -> _Listing:
        surface, eye = self._ground.surface, X_WC[:3, 3]
        self._frames += 1
        with self.stopwatch("tiles"):
            views = make_view(pinhole, X_WC, abs(eye[2] - surface_height(surface, eye[0], eye[1], 0.0)))
            tracks = self._tracks.around(eye)
            count = choose_patches(views, self._tiles, surface, tracks, self._frames, self._patches)
        with self.stopwatch("solids"):
            rovers = {
                index: one.parts for index, one in enumerate(self._scenery.rovers) if one.is_within(eye, _SHADOW_RANGE)
            }
            if lit:
                self._rover_shadows.draw(self._scenery.library, rovers, self._sun, self._facets)
            fields = [(field, self._choose(views, field, lit)) for field in self._scenery.around(eye)]
            facets = self._list_facets(views, fields)
            shadows = self._list_shadows(views, fields) if lit else 0
        stage = self._stage(views, tracks) if lit else None
        return _Listing(pinhole, views, tracks, self._patches.meshes[:count], facets, shadows, stage)

    def _draw_band(self, listing: _Listing, out: Rendering, edges: Array, worker: int, top: int, bottom: int) -> None:
        pinhole, views, tracks, patches, facets, shadows, stage = listing
        inv_depth, ids, sunlight = self._buffer("band", worker, (3, BAND_ROWS + 1, pinhole.stride))
        band = Band(inv_depth, ids.view(np.int32), sunlight, pinhole.width, top, bottom)
        lapping = band._replace(bottom=min(bottom + 1, pinhole.height - 1))  # for the outlines along its last row
        with self.stopwatch("rasterise"):
            clear(lapping)
            draw_facets(lapping, self._facets, facets)
            draw_patches(lapping, views, self._tiles.mesh, patches, tracks, self._buffer("patch", worker, (SCRATCH,)))
            if out.depth is not None:
                write_depth(band, out.depth)
            if out.labels is not None:
                write_labels(band, views, self._facets.attributes, tracks, out.labels)
        if stage:
            with self.stopwatch("edges"):
                find_edges(lapping, bottom, edges)
            with self.stopwatch("shadows"):
                draw_shadows(band, views, self._shadows, shadows, self._sun.astype(np.float32))
            with self.stopwatch("shade"):
                spans = self._buffer("spans", worker, (SPANS * SPAN.itemsize // 4,)).view(SPAN)
                shade(band, stage, spans, out.radiance)

    def _stage(self, views: Records, tracks: Tracks) -> ShadingInputs:
        eye = views[0]["eye"]
        layers = place_layers(eye, self._ground.seed, cratered=len(self._ground.surface.craters) > 0)
        textures = lit_textures(_stepped(self._azimuth_deg, _GRAIN_STEP_DEG)), layers
        tables = self._tiles.texels, self._patches.maps, self._facets.attributes
        return ShadingInputs(views, self._lighting, *tables, *textures, tracks, self._rover_shadows.seen_from(eye))

    def _choose(self, views: Records, field: Casters, lit: bool) -> Array:
        chosen = np.empty(len(field.solids), np.int64)
        chosen = chosen[: choose_solids(views, field, self._sun, chosen)]
        if lit:
            light_solids(self._ground.surface, field, chosen, self._sun, self._suns, np.empty(field.shapes.shape[1:]))
        return chosen

    def _list_facets(self, views: Records, fields: list[tuple[Casters, Array]]) -> int:
        count = 0
        for parts in [rover.parts for rover in self._scenery.rovers if rover.is_within(views[0]["eye"], _ROVER_RANGE)]:
            count = list_facets(views, self._scenery.library, parts, np.arange(len(parts)), self._facets, count)
        for field, chosen in fields:
            count = list_facets(views, self._scenery.library, field.solids, chosen, self._facets, count)
        if count <= len(self._facets.setups):
            return count
        self._facets = make_facets(2 * count)
        return self._list_facets(views, fields)

    def _list_shadows(self, views: Records, fields: list[tuple[Casters, Array]]) -> int:
        count = 0
        for field, chosen in fields:
            count = list_shadows(views, field, chosen, self._sun, self._shadows, count)
        if count <= len(self._shadows.prisms):
            return count
        self._shadows = make_shadows(2 * count)
        return self._list_shadows(views, fields)

    def _buffer(self, name: str, worker: int, shape: tuple[int, ...]) -> Array:
        """Memory that is kept from frame to frame, and starts on a cache line."""
        size, key = math.prod(shape), (name, worker)
        if key not in self._buffers or len(self._buffers[key]) < size:
            memory = np.zeros(size + 16, np.float32)
            self._buffers[key] = memory[-memory.ctypes.data % 64 // 4 :]
        return self._buffers[key][:size].reshape(shape)


def _stepped(degrees: float, step: float) -> float:
    return math.radians(round(degrees / step) * step)
