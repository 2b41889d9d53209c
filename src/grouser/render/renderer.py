"""Draws the world from a camera's pose."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grouser.render import bounce, edges, lamps, shadows
from grouser.render.bands import BandDrawer, Job, Lighting, aligned
from grouser.render.drape import GroundColors
from grouser.render.lanes import WIDTH
from grouser.render.lighting import EARTH_RADIUS, EARTH_TINT, earthshine, is_lit_by_earth, make_light, sun_radius
from grouser.render.listing import Lister, Listing
from grouser.render.photometry import phase_table
from grouser.render.regolith import lit_textures, place_layers
from grouser.render.soil_terms import SoilInputs
from grouser.render.stage import Stage
from grouser.render.stopwatch import Stopwatch
from grouser.render.tiles import FINEST_TEXEL
from grouser.render.view import Pinhole
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats
from grouser.support.workers import for_each_band
from grouser.world.ground import Ground
from grouser.world.terrain.ruts import Ruts

# A moving Sun is followed in steps, since what is lit by it is kept. On the Moon a step of the first takes 6 minutes.
_SUN_STEP_DEG, _HORIZON_STEP_DEG, _GRAIN_STEP_DEG = 0.05, 0.5, 3.0
_LEAST_TEXEL = 4.0  # pixels that a texel of the ground must span, for every fifth pixel to be sample enough
_LAMP_RANGE = 500.0  # m from the eye, beyond which a lamp is left out


class PixelTruth(NamedTuple):
    labels: Array  # uint8 `Label`s
    instances: Array  # int32
    normals: Array  # float32 [axis of the world, row, column]


@dataclass(frozen=True)
class Rendering:
    """The next render overwrites `radiance` and `sky`."""

    #: float32 [channel, row, column], where 1 is white paper facing the Sun. Rows are `Pinhole.stride` long.
    radiance: Array
    sky: Array  # int32 [row, span]: a bit for each of a span's pixels that shows the sky
    depth: Array | None  # float32 [row, column], along the optical axis; infinite for the sky
    truth: PixelTruth | None


class Renderer:
    """`set_scene`, then `render` for each camera. A picture depends on nothing that was rendered before it.

    One thread uses it at a time.
    """

    def __init__(self, ground: Ground, rovers: Sequence[RoverDescription] = (), ruts: Ruts | None = None) -> None:
        """`ruts` is the lattice on which all the ruts are drawn, by default the first."""
        self.stopwatch, self.ground = Stopwatch(), ground
        self._colors, self._phases = GroundColors(ground), phase_table(ground.planet.name)
        self._lister = Lister(ground, rovers, ruts, self._colors.textures, self.stopwatch)
        self._buffers: dict[str, Array] = {}
        self._drawer = functools.lru_cache(maxsize=48)(lambda worker, stride: BandDrawer(stride))
        self._lights: tuple[float, ...] = ()
        self._beams: list[lamps.Beam] = []
        self._mapped: list[lamps.Beam] = []

    def set_scene(
        self,
        sun: Floats,
        X_WL: Sequence[Floats] = (),
        poses: Floats | None = None,
        time: float = math.inf,
        earth: Floats | None = None,
        beams: Sequence[lamps.Beam] = (),
    ) -> None:
        """`sun` and `earth` are unit vectors, `X_WL` has the poses of each rover's links, and `poses` those of the
        ground's objects. The ruts are drawn as they were at `time`.
        """
        with self.stopwatch("scene"):
            self._set_lights(_stepped(sun), None if earth is None else _stepped(earth))
            self._lister.set_scene(self._key, _azimuth(self._key, _HORIZON_STEP_DEG), X_WL, poses, time)
            self._beams = list(beams)

    def _set_lights(self, sun: Floats, earth: Floats | None) -> None:
        if (lights := (*sun, *(() if earth is None else earth))) == self._lights:
            return
        self._lights, self._key, strength = lights, sun, np.ones(3)
        self._earth = (sun, 0.0) if earth is None else (earth, earthshine(sun, earth))
        if is_lit_by_earth(sun, earth):
            self._key, strength, self._earth = self._earth[0], self._earth[1] * np.array(EARTH_TINT), (sun, 0.0)
        ground, radius = self.ground, EARTH_RADIUS if is_lit_by_earth(sun, earth) else sun_radius(self.ground.planet)
        # Without a horizon map the tiles' horizons are coarse, and a wider penumbra hides that.
        penumbra = 2 * (radius if ground.horizon else shadows.SUN_WIDTH)
        self._light = make_light(ground.planet, ground.optical_depth, self._colors.soil, self._key, strength, penumbra)
        self._sun_axes = shadows.sun_axes(self._key)
        self._bounce = bounce.BounceCache(self.ground.surface, self._light, self._phases, *self._earth)

    def render(
        self, pinhole: Pinhole, X_WC: Floats, channels: int = 1, depth: bool = False, with_truth: bool = False
    ) -> Rendering:
        """Draw from the optical frame at X_WC. `channels` is 1 for grey, 3 for colour, or 0 for no light at all."""
        lit_by = self._lamps(X_WC[:3, 3], self._beams if channels else [])
        listing, size = self._lister.list_view(pinhole, X_WC, lit=channels > 0), (pinhole.height, pinhole.width)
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
            if channels:
                stage, least = self._stage(listing, lit_by), self._least_sampled(listing)
                lighting = Lighting(stage, self._sun_axes, least, rendering.radiance, marks)
        pixels = (*rendering.truth,) if rendering.truth else None
        view = pinhole.width, pinhole.height, pinhole.near
        job = Job(*view, self._lister, listing, soil, lighting, rendering.depth, pixels)

        def draw(worker: int, top: int, bottom: int) -> None:
            self._drawer(worker, pinhole.stride).draw(job, top, bottom, self.stopwatch)

        for_each_band(pinhole.width, pinhole.height, draw)
        if channels:
            with self.stopwatch("edges"):
                edges.smooth_edges(marks, rendering.radiance)
        return rendering

    def _lamps(self, eye: Floats, beams: list[lamps.Beam]) -> lamps.Lamps:
        """The cameras of one trigger share the shadow maps."""
        beams = [beam for beam in beams if math.dist(beam.X_WC[:3, 3], eye) < _LAMP_RANGE]
        maps = self._buffer("lamps", len(beams), lamps.MAP_SIZE, lamps.MAP_SIZE)
        if beams and beams != self._mapped:
            for beam, inv_depth in zip(beams, maps, strict=True):
                np.divide(1, np.asarray(self.render(beam.pinhole, beam.X_WC, 0, depth=True).depth), out=inv_depth)
            self._mapped = beams
        return lamps.Lamps(lamps.place_lamps(beams, eye, self.ground.planet.sunlight), maps)

    def _soil(self, listing: Listing) -> SoilInputs:
        view, ground, patches = listing.views[0], self.ground, self._lister.patches
        layers = place_layers(view["eye"], ground.seed, cratered=len(ground.surface.craters) > 0)
        textures, drape = lit_textures(_azimuth(self._key, _GRAIN_STEP_DEG)), self._colors.seen_from(view)
        return SoilInputs(
            self._lister.tiles.texels, patches.maps, patches.tracked, listing.tracks, textures, layers, drape
        )

    def _stage(self, listing: Listing, lit_by: lamps.Lamps) -> Stage:
        eye, lister = listing.views[0]["eye"], self._lister
        maps = self._bounce.seen_from(eye), lister.rover_shadows.seen_from(eye)
        return Stage(listing.views, self._light, self._phases, *maps, lister.scenery.atlas, lit_by)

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


def _azimuth(way: Floats, step_deg: float) -> float:
    return math.radians(round(math.degrees(math.atan2(way[0], way[1])) / step_deg) * step_deg)


def _stepped(way: Floats) -> Floats:
    elevation_deg = min(math.degrees(math.atan2(way[2], math.hypot(way[0], way[1]))), 89.9)
    azimuth = _azimuth(way, _SUN_STEP_DEG)
    elevation = math.radians(round(elevation_deg / _SUN_STEP_DEG) * _SUN_STEP_DEG)
    level = math.cos(elevation)
    return np.array([level * math.sin(azimuth), level * math.cos(azimuth), math.sin(elevation)])
