"""Draws the world from a camera's pose."""

import math
from dataclasses import dataclass

import numpy as np

from grouser.render.edges import smooth_edges
from grouser.render.lanes import WIDTH
from grouser.render.photometry import make_lighting
from grouser.render.raster import Band, clear
from grouser.render.regolith import lit_textures, place_layers
from grouser.render.rovershadow import RoverShadowMap
from grouser.render.scenery import Scenery
from grouser.render.shading import Stage, shade, write_depth, write_labels
from grouser.render.shadows import (
    SHADOW,
    Casters,
    choose_solids,
    draw_shadows,
    light_solids,
    list_shadows,
    terrain_shade,
)
from grouser.render.solids import draw_facets, list_facets, make_facets
from grouser.render.spans import SPAN, SPANS
from grouser.render.stopwatch import Stopwatch
from grouser.render.terrain import choose_patches, draw_patches, make_patches, make_scratch
from grouser.render.tiles import make_tiles, turn_to_sun
from grouser.render.tracks import TrackCache, Tracks
from grouser.render.view import Pinhole, make_view
from grouser.render.workers import BAND_ROWS, for_each_band
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Records
from grouser.world.ground import Ground
from grouser.world.terrain.surface import surface_height

# A moving Sun is followed in steps, since what is lit by it is kept. A step is 7 minutes on the Moon for the shadows
# of solids, and 4 hours for the soil's grain.
_SUN_STEP_DEG, _HORIZON_STEP_DEG, _GRAIN_STEP_DEG = 0.05, 0.5, 3.0


@dataclass(frozen=True)
class Rendering:
    """Rows are `Pinhole.stride` long, and only the first `Pinhole.width` of each are the picture."""

    radiance: Array  # float32 [channel, row, column]; 1 is white paper facing the Sun. The next render overwrites it.
    depth: Array  # float32 [row, column], along the optical axis; infinite for the sky. Also overwritten.
    labels: Array | None  # uint8 `Label`s


class Renderer:
    """`set_scene`, then `render` for each camera. A picture depends on nothing that was rendered before it.

    One thread uses it at a time.
    """

    def __init__(self, ground: Ground, rover: RoverDescription | None = None) -> None:
        self.stopwatch = Stopwatch()
        self._ground = ground
        self._scenery = Scenery(ground, rover)
        self._tiles, self._patches = make_tiles(), make_patches()
        self._tracks = TrackCache(ground.ruts)
        self._rover_shadow, self._rover_shadow_drawn = RoverShadowMap(), False
        self._facets = make_facets(50_000 + self._scenery.rover_faces)
        self._shadows = np.zeros(2000, SHADOW)
        self._buffers: dict[tuple[str, int], Array] = {}
        self._scratch: dict[int, Array] = {}
        self._frames = self._suns = 0
        self._sun, self._azimuth_deg = np.zeros(3), 0.0
        self._parts = self._scenery.parts[:0]

    def set_scene(self, sun: Floats, X_WL: Floats | None = None) -> None:
        """`sun` is the unit vector toward the Sun, and `X_WL` the poses of the rover's links, if it is to be drawn."""
        with self.stopwatch("scene"):
            self._turn_sun(sun)
            self._tracks.expire()
            self._scenery.follow_objects()
            self._parts = self._scenery.parts[: 0 if X_WL is None else None]
            self._rover_shadow_drawn = False
            if X_WL is not None:
                self._scenery.pose_rover(X_WL)
                shade = terrain_shade(self._ground.surface, X_WL[0, :3, 3].copy(), self._sun)
                self._parts["shade_height"], self._parts["shade_distance"] = shade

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

    def render(self, pinhole: Pinhole, X_WC: Floats, channels: int = 1, labels: bool = False) -> Rendering:
        """Draw from the optical frame at X_WC. `channels` is 1 for grey, 3 for colour, or 0 for no light at all."""
        watch, surface, eye = self.stopwatch, self._ground.surface, X_WC[:3, 3]
        self._frames += 1
        with watch("tiles"):
            views = make_view(pinhole, X_WC, abs(eye[2] - surface_height(surface, eye[0], eye[1], 0.0)))
            tracks = self._tracks.around(eye)
            count = choose_patches(views, self._tiles, surface, tracks, self._frames, self._patches)
            patches = self._patches.meshes[:count]
        with watch("solids"):
            if channels and not self._rover_shadow_drawn:
                self._rover_shadow.draw(self._scenery.library, self._parts, self._sun, self._facets)
                self._rover_shadow_drawn = True
            fields = [(field, self._choose(views, field, lit=channels > 0)) for field in self._scenery.around(eye)]
            facets = self._list_facets(views, fields)
            shadows = self._list_shadows(views, fields if channels else [])
        stage = self._stage(views, tracks) if channels else None
        shape = pinhole.height, pinhole.stride
        rendering = Rendering(
            self._buffer("radiance", 0, (channels, *shape)),
            self._buffer("depth", 0, shape),
            np.empty(shape, np.uint8) if labels else None,
        )

        def draw(worker: int, top: int, bottom: int) -> None:
            band = self._band(worker, pinhole, top, bottom)
            with watch("rasterise"):
                clear(band)
                draw_facets(band, self._facets, facets)
                draw_patches(band, views, self._tiles, patches, tracks, self._scratch[worker])
                write_depth(band, rendering.depth)
                if rendering.labels is not None:
                    write_labels(band, views, self._facets.looks, tracks, rendering.labels)
            if stage:
                with watch("shadows"):
                    draw_shadows(band, views, shadows, self._sun.astype(np.float32))
                with watch("shade"):
                    shade(
                        band,
                        stage,
                        self._buffer("spans", worker, (SPANS * SPAN.itemsize // 4,)).view(SPAN),
                        rendering.radiance,
                    )

        for_each_band(pinhole.width, pinhole.height, draw)
        if stage:
            with watch("edges"):
                edges = self._buffer("edges", 0, (2, pinhole.height, pinhole.stride // WIDTH)).view(np.int32)
                smooth_edges(rendering.depth, pinhole.width, rendering.radiance, edges)
        return rendering

    def _stage(self, views: Records, tracks: Tracks) -> Stage:
        eye = views[0]["eye"]
        textures = lit_textures(_stepped(self._azimuth_deg, _GRAIN_STEP_DEG)), place_layers(eye, self._ground.seed)
        tables = self._tiles.texels, self._patches.maps, self._facets.looks
        return Stage(views, self._lighting, *tables, *textures, tracks, self._rover_shadow.seen_from(eye))

    def _choose(self, views: Records, field: Casters, lit: bool) -> Array:
        chosen = np.empty(len(field.solids), np.int64)
        chosen = chosen[: choose_solids(views, field, self._sun, chosen)]
        if lit:
            light_solids(self._ground.surface, field, chosen, self._sun, self._suns, np.empty(field.shapes.shape[1:]))
        return chosen

    def _list_facets(self, views: Records, fields: list[tuple[Casters, Array]]) -> int:
        count = list_facets(views, self._scenery.library, self._parts, np.arange(len(self._parts)), self._facets, 0)
        for field, chosen in fields:
            count = list_facets(views, self._scenery.library, field.solids, chosen, self._facets, count)
        if count <= len(self._facets.setups):
            return count
        self._facets = make_facets(2 * count)
        return self._list_facets(views, fields)

    def _list_shadows(self, views: Records, fields: list[tuple[Casters, Array]]) -> Records:
        count = 0
        for field, chosen in fields:
            count = list_shadows(views, field, chosen, self._sun, self._shadows, count)
        if count <= len(self._shadows):
            return self._shadows[:count]
        self._shadows = np.zeros(2 * count, SHADOW)
        return self._list_shadows(views, fields)

    def _band(self, worker: int, pinhole: Pinhole, top: int, bottom: int) -> Band:
        if worker not in self._scratch:
            self._scratch[worker] = make_scratch()
        nearness, owners, sunlight = self._buffer("band", worker, (3, BAND_ROWS, pinhole.stride))
        return Band(nearness, owners.view(np.int32), sunlight, pinhole.width, top, bottom)

    def _buffer(self, name: str, worker: int, shape: tuple[int, ...]) -> Array:
        """Memory that is kept from frame to frame, and starts on a cache line."""
        size, key = math.prod(shape), (name, worker)
        if key not in self._buffers or len(self._buffers[key]) < size:
            memory = np.zeros(size + 16, np.float32)
            self._buffers[key] = memory[-memory.ctypes.data % 64 // 4 :]
        return self._buffers[key][:size].reshape(shape)


def _stepped(degrees: float, step: float) -> float:
    return math.radians(round(degrees / step) * step)
