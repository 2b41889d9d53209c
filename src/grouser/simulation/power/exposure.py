"""What a rover's panels and thermal nodes get from the Sun, the sky and the ground, where it stands.

A panel's light is the mean over its sample points, each tested for the shadows of terrain, rocks, objects and rovers.
Panels' temperature, the light that the ground reflects onto them, and the shadows of moved soil are left out. Thermal
nodes neither shade each other nor radiate to each other.
"""

import functools
import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from grouser.dynamics.scene.physics import Physics
from grouser.rovers.power.figures import PowerSystem
from grouser.rovers.power.sunlight import daylight, irradiance_on, panel_rating, turned_to_sun
from grouser.sensors.rays import rover_solids
from grouser.simulation.housekeeping import Environment
from grouser.simulation.power.ground_temperature import GroundTemperature
from grouser.simulation.power.shadows import shade_by_obstacles, shade_by_rover
from grouser.support.arrays import Floats
from grouser.world.soil_heat import STEFAN_BOLTZMANN
from grouser.world.sun import MovingSun, Sun
from grouser.world.terrain.obstacles import OBSTACLE
from grouser.world.terrain.surface import surface_height

_CREST_SLOPE = 0.3  # the steepest that a crest is taken to rise across the width of a rover
_LUNAR_SUN_STEP, _SUN_STEP = 60.0, 10.0  # s for which the Sun is held still: it moves 0.01° or 0.04° in them
_DEEPEST_SUN = -0.25  # the sine of an elevation below which no peak sees the Sun


class Exposure(NamedTuple):
    sunlit: float  # the share of the Sun's disc that the terrain, rocks and objects let through
    panels: Floats  # W from each
    absorbed: Floats  # W by each node
    ground: float  # K; 0 for a rover with no nodes
    air: float


class _Geometry(NamedTuple):
    """The links, sample points and normals, in the world frame."""

    X_WL: dict[str, Floats]  # of each rover
    points: Floats
    panel_normals: Floats
    panel_axes: Floats
    node_normals: Floats  # zero for a node that faces every way


class Surroundings:
    def __init__(self, name: str, power: PowerSystem, physics: Physics, environment: Environment) -> None:
        sun, skyline, self._shining = environment.sun, environment.skyline, environment.shining
        self._name, self._power, self._physics, self._skyline = name, power, physics, skyline
        self._ground, rover = physics.engines[name].ground, physics.engines[name].rover
        self._solids = {other: rover_solids(one.rover) for other, one in physics.engines.items()}
        self.ground_temperature = GroundTemperature(self._ground, sun, skyline)
        self.sun_moves = isinstance(sun, MovingSun)
        self._sunlight = functools.lru_cache(1)(self._sunlight_at)
        self._sun_step = _LUNAR_SUN_STEP if self._ground.planet.name == "moon" else _SUN_STEP
        self._found = np.zeros(512, OBSTACLE)

        panels, names = power.panels, [link.name for link in rover.links]
        self._panel_links = np.array([names.index(panel.link) for panel in panels], int)
        counts = [len(panel.points) for panel in panels]
        # Without panels, the light is judged at the chassis's centre of mass.
        self._point_links = np.repeat(self._panel_links, counts) if panels else np.zeros(1, int)
        points = [point for panel in panels for point in panel.points] or [(0.0, 0.0, 0.0)]
        origins = np.array([link.origin for link in rover.links])[self._point_links]
        self._points = np.column_stack([points - origins, np.ones(len(points))])[..., None]
        self._shaded_by_rover = np.repeat([panel.shaded_by_rover for panel in panels] or False, counts or 1)
        self._spans = [slice(*ends) for ends in itertools.pairwise(np.cumsum([0, *(counts or [1])]).tolist())]
        self._everywhere = np.ones(len(points), bool)
        #: [panel, point], for the mean over each panel's points.
        self._means = np.repeat(np.eye(len(panels)) / counts, counts, axis=1) if panels else np.zeros((0, 1))
        self._normals = np.reshape([panel.normal for panel in panels], (-1, 3, 1))
        self._axes = np.reshape([panel.axis or (0.0, 0.0, 0.0) for panel in panels], (-1, 3, 1))
        self._turns = self._axes.any(axis=1)

        nodes = power.nodes.values()
        self._node_normals = np.reshape([node.normal or (0.0, 0.0, 0.0) for node in nodes], (-1, 3))
        # On average, a convex body shows a quarter of its area.
        self._all_round = 0.25 * ~self._node_normals.any(axis=1)
        self._solar_areas = np.array([node.absorptivity * node.area for node in nodes])
        self._infrared_areas = np.array([node.emissivity * node.area * STEFAN_BOLTZMANN for node in nodes])
        self._kept: tuple[float | None, _Geometry] | None = None

    def now(self, shares: Mapping[str, float]) -> Exposure:
        """`shares` has what is left of some of the panels."""
        time, geometry = self._physics.time, self._geometry()
        held_at = self._sun_step * round(time / self._sun_step)
        sun, radius, beam, sky, ratings = self._sunlight(self._shining(), held_at)
        light = self._light(geometry.points, sun, radius)
        sunlit = float(light.sum()) / len(light)
        for name, X_WL in geometry.X_WL.items() if sunlit else ():
            tested = self._shaded_by_rover if name == self._name else self._everywhere
            shade_by_rover(*self._solids[name], X_WL, geometry.points, sun, tested, light)
        normals = geometry.panel_normals
        if self._turns.any():
            normals = np.where(self._turns, turned_to_sun(normals, geometry.panel_axes, sun), normals)
        if shares:
            ratings = ratings * [shares.get(panel.name, 1.0) for panel in self._power.panels]
        panels = irradiance_on(normals, sun, beam * (self._means @ light), sky) * ratings
        if not self._power.nodes:
            return Exposure(sunlit, panels, np.zeros(0), 0.0, 0.0)
        x, y = geometry.X_WL[self._name][0, :2, 3].tolist()
        ground, air = self.ground_temperature.at(x, y, time)
        return Exposure(
            sunlit, panels, self._absorbed(geometry.node_normals, sun, sunlit * beam, sky, ground), ground, air
        )

    def _sunlight_at(self, sun: Sun, time: float) -> tuple[Floats, float, float, float, Floats]:
        """The Sun's direction and radius, its beam and the sky's light, and the panels' ratings."""
        track = sun.track([time])
        beam, sky = daylight(track.irradiance[0], track.sun[0, 2], self._ground.optical_depth)
        ratings = np.array([panel_rating(panel, time) for panel in self._power.panels])
        return track.sun[0], float(track.sun_radius[0]), float(beam), float(sky), ratings

    def _absorbed(self, normals: Floats, sun: Floats, beam: float, sky: float, ground: float) -> Floats:
        """A node sees level ground over (1 − n_z) / 2 of its view, and the sky over the rest."""
        climate, below = self.ground_temperature.climate, (1 - normals[:, 2]) / 2
        reflected = climate.albedo[0] * (beam * max(float(sun[2]), 0.0) + sky)
        solar = irradiance_on(normals, sun, beam, sky) + beam * self._all_round + reflected * below
        infrared = climate.sky**4 + (ground**4 - climate.sky**4) * below
        return np.asarray(self._solar_areas * solar + self._infrared_areas * infrared)

    def _light(self, points: Floats, sun: Floats, radius: float) -> Floats:
        light = np.zeros(len(points)) if sun[2] < _DEEPEST_SUN else self._past_terrain(points, sun, radius)
        ground = self._ground
        if (len(ground.obstacles.rock_octaves) or len(ground.obstacles.placed)) and light.any():
            planes = ground.objects.planes()
            shade_by_obstacles(ground.surface, ground.obstacles, planes, points, sun, self._found, light)
        return light

    def _past_terrain(self, points: Floats, sun: Floats, radius: float) -> Floats:
        """Mostly one ray settles it: from well below all the points to a Sun in full view, or from well above them to
        a hidden one. Else each panel's lowest and highest point is traced, and all its points if those differ.
        """
        across = points[:, 2] - sun[2] * (points @ sun)
        for end, way, share in ((across.argmin(), -1, 1.0), (across.argmax(), 1, 0.0)):
            x, y, z = points[end].tolist()
            z += way * _CREST_SLOPE * np.abs(points - points[end]).max()
            is_above_ground = z > surface_height(self._ground.surface, x, y, 0.0)
            if is_above_ground and self._skyline.visible((x, y, z), sun, radius) == share:
                return np.full(len(points), share)
        ends = [span.start + int(end) for span in self._spans for end in (across[span].argmin(), across[span].argmax())]
        shares, light = self._skyline.visible(points[ends], sun, radius).tolist(), np.empty(len(points))
        for span, low, high in zip(self._spans, shares[::2], shares[1::2], strict=True):
            is_even = abs(high - low) < 0.1
            light[span] = (low + high) / 2 if is_even else self._skyline.visible(points[span], sun, radius)
        return light

    def _geometry(self) -> _Geometry:
        """The result is cached while the scene is at rest."""
        since = self._physics.resting_since
        if since is None or not self._kept or self._kept[0] != since:
            X_WL = {name: one.history.link_poses(one.now) for name, one in self._physics.engines.items()}
            own = X_WL[self._name]
            R_WP = own[self._panel_links, :3, :3]
            points = (own[self._point_links, :3] @ self._points)[..., 0]
            normals, axes = (R_WP @ self._normals)[..., 0], (R_WP @ self._axes)[..., 0]
            self._kept = since, _Geometry(X_WL, points, normals, axes, self._node_normals @ own[0, :3, :3].T)
        return self._kept[1]

    def forget(self) -> None:
        """Call this when a state has been restored."""
        self._kept = None
