"""What the two renderers share: the scene, its lights, and the choice of what a view sees."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grouser.render import bounce, lamps
from grouser.render.drape import GroundColors
from grouser.render.lighting import EARTH_RADIUS, EARTH_TINT, earthshine, is_lit_by_earth, make_light, sun_radius
from grouser.render.listing import Lister
from grouser.render.photometry import phase_table
from grouser.render.regolith import place_layers
from grouser.render.rovershadow import RoverShadowViews
from grouser.render.shadow_geometry import SUN_WIDTH, sun_axes
from grouser.render.stopwatch import Stopwatch
from grouser.render.view import Pinhole
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Records
from grouser.world.ground import Ground
from grouser.world.terrain.ruts import Ruts

# A moving Sun is followed in steps, since what is lit by it is kept. On the Moon a step of the first takes 6 minutes.
_SUN_STEP_DEG, _HORIZON_STEP_DEG, _GRAIN_STEP_DEG = 0.05, 0.5, 3.0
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


class Renderer(ABC):
    """`set_scene`, then `render` for each camera. A picture depends on nothing that was rendered before it.

    One thread uses it at a time.
    """

    def __init__(self, ground: Ground, rovers: Sequence[RoverDescription] = (), ruts: Ruts | None = None) -> None:
        """`ruts` is the lattice on which all the ruts are drawn, by default the first."""
        self.stopwatch, self.ground = Stopwatch(), ground
        self._colors, self._phases = GroundColors(ground), phase_table(ground.planet.name)
        self._lister = Lister(ground, rovers, ruts, self._colors.textures, self.stopwatch)
        self._rover_shadows = RoverShadowViews(self._lister.scenery.rovers)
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
            self._rover_shadows.expire()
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
        penumbra = 2 * (radius if ground.horizon else SUN_WIDTH)
        self._light = make_light(ground.planet, ground.optical_depth, self._colors.soil, self._key, strength, penumbra)
        self._sun_axes, self._grain_azimuth = sun_axes(self._key), _azimuth(self._key, _GRAIN_STEP_DEG)
        self._bounce = bounce.BounceCache(self.ground.surface, self._light, self._phases, *self._earth)

    @abstractmethod
    def render(
        self, pinhole: Pinhole, X_WC: Floats, channels: int = 1, depth: bool = False, with_truth: bool = False
    ) -> Rendering:
        """Draw from the optical frame at X_WC. `channels` is 1 for grey, 3 for colour, or 0 for no light at all."""

    def submit(self) -> None:  # noqa: B027
        """Have a device begin on the pictures that have been asked for, without waiting for it."""

    @abstractmethod
    def _draw_lamp_maps(self, beams: list[lamps.Beam]) -> None: ...

    @abstractmethod
    def _draw_rover_map(self, index: int, views: Records, parts: Records) -> None: ...

    def _prepare_lights(self, views: Records) -> tuple[Records, Records]:
        """The lamps and the rovers' shadows of a view. The cameras of one trigger share their shadow maps."""
        eye = views[0]["eye"]
        beams = [beam for beam in self._beams if math.dist(beam.X_WC[:3, 3], eye) < _LAMP_RANGE]
        if beams and beams != self._mapped:
            self._draw_lamp_maps(beams)
            self._mapped = beams
        placements = self._rover_shadows.seen_from(views, self._key, self._draw_rover_map)
        return lamps.place_lamps(beams, eye, self.ground.planet.sunlight), placements

    def _layers(self, eye: Floats) -> Records:
        return place_layers(eye, self.ground.seed, cratered=len(self.ground.surface.craters) > 0)


def _azimuth(way: Floats, step_deg: float) -> float:
    return math.radians(round(math.degrees(math.atan2(way[0], way[1])) / step_deg) * step_deg)


def _stepped(way: Floats) -> Floats:
    elevation_deg = min(math.degrees(math.atan2(way[2], math.hypot(way[0], way[1]))), 89.9)
    azimuth = _azimuth(way, _SUN_STEP_DEG)
    elevation = math.radians(round(elevation_deg / _SUN_STEP_DEG) * _SUN_STEP_DEG)
    level = math.cos(elevation)
    return np.array([level * math.sin(azimuth), level * math.cos(azimuth), math.sin(elevation)])
