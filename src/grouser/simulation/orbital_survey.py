"""Makes the orbital map that a rover is given. It is sampled from the ground without its fine relief."""

import copy
import math
from collections.abc import Sequence

import numpy as np

from grouser.interface.orbital_map import OrbitalMap, SiteClimate, SkyForecast, Skylines
from grouser.rovers.antenna import antenna_height, centre_height
from grouser.rovers.description import RoverDescription
from grouser.simulation.drive import OrbitalMapSettings
from grouser.simulation.scenario import FleetMember, Scenario
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.settings import Point
from grouser.world.ground import Ground
from grouser.world.skyline import angles_of
from grouser.world.soil_heat import CLIMATES
from grouser.world.sun import Sun
from grouser.world.terrain.objects import GroundObjects
from grouser.world.terrain.ruts import Ruts
from grouser.world.terrain.sightlines import find_crests
from grouser.world.terrain.surface import Surface, surface_heights

MAX_CELLS, LONGEST_PLAN = 100_000, 60 * 86_400.0
_RESOLUTION, _USUAL_CELLS = 5.0, 40_000  # m, as LOLA's maps of the poles have; coarser, if that makes more cells
_MARGIN, _MARGIN_SHARE = 30.0, 0.3  # m, or this share of the sites' span if that is more
_RAYS = 80_000  # for the panels' skylines, which matter most
#: Seconds between the rows of the ephemeris, and degrees between a skyline's azimuths: on the Moon, and elsewhere.
_LUNAR_STEPS, _STEPS = (3600.0, 2.0), (600.0, 6.0)
_NIGHT = {"moon": 95.0, "mars": 190.0, "earth": 280.0}  # K; the first is from Hayne et al. (2017), the others assumed


class OrbitalSurvey:
    def __init__(
        self, scenario: Scenario, member: FleetMember, rover: RoverDescription, ground: Ground, sun: Sun
    ) -> None:
        self._scenario, self._drive, self._rover, self._ground, self._sun = scenario, member.drive, rover, ground, sun
        self._settings = member.drive.orbital_map or OrbitalMapSettings()
        self._key = f"{scenario.name}: {member.drive_key}"
        self._sites = [member.rover.position, *member.drive.route, *(task.position for task in scenario.tasks)]
        if member.drive.earth_in_sight and sun.track(0.0).earth is None:
            fix = "give world.time on the Moon or Mars, or world.earth"
            raise InputError(f"{self._key}.earth_in_sight: the Earth has no place in this sky; {fix}")

    def first_map(self) -> OrbitalMap:
        """The map of the ground round the start, the route and the tasks."""
        return self.map_of(self._sites)

    def map_of(self, sites: Sequence[Point], now: float = 0.0) -> OrbitalMap:
        """The map of the ground round some places, with a forecast of the sky from the time `now` on."""
        cell, x, y = self._grid(np.array(sites, float))
        surface, deadline = _coarsened(self._ground.surface, cell), min(self._scenario.duration, now + LONGEST_PLAN)
        east, north = np.meshgrid(x, y)
        heights = np.empty(east.shape)
        surface_heights(surface, east.ravel(), north.ravel(), 0.0, heights.ravel())
        needs_sky = self._rover.power or self._drive.earth_in_sight
        sky = self._sky(surface, np.stack([east, north, heights], -1), now, deadline) if needs_sky else None
        return OrbitalMap((float(x[0]), float(y[0])), cell, heights.astype(np.float32), deadline, sky)

    def _grid(self, sites: Floats) -> tuple[float, Floats, Floats]:
        """The size of a cell, and the x and y of the cells' centres, which stay within the terrain."""
        settings, edge = self._settings, np.divide(self._ground.size, 2)
        span = float(np.ptp(sites, axis=0).max())
        margin = max(_MARGIN, _MARGIN_SHARE * span) if settings.margin is None else settings.margin
        low, high = (sites.min(axis=0) - margin).clip(-edge, edge), (sites.max(axis=0) + margin).clip(-edge, edge)
        coarser = max(math.sqrt(np.prod(high - low) / _USUAL_CELLS), (high - low).max() / 2000)
        cell = settings.resolution or float(max(min(_RESOLUTION, edge.min() / 10), coarser))
        counts = np.maximum(np.floor((high - low) / cell + 1e-9) + 1, 2)
        if counts.prod() > MAX_CELLS:
            raise InputError(
                f"{self._key}.orbital_map.resolution: makes {counts.prod():,.0f} cells, and the limit is "
                f"{MAX_CELLS:,}; give a coarser one or a smaller margin, or leave it out"
            )
        x, y = ((low + high)[axis] / 2 + cell * (np.arange(counts[axis]) - (counts[axis] - 1) / 2) for axis in (0, 1))
        return cell, x, y

    def _sky(self, surface: Surface, points: Floats, now: float, deadline: float) -> SkyForecast:
        ground, planet, rover = self._ground, self._ground.planet.name, self._rover
        period, spacing = _LUNAR_STEPS if planet == "moon" else _STEPS
        moves = self._scenario.world.time is not None
        times = now + period * np.arange(math.ceil(max(deadline - now, 0) / period) + 1 if moves else 1)
        track, radio, climate = self._sun.track(times), self._scenario.radio, CLIMATES[planet]

        def skylines(toward: Floats, height: float, rays: int, mask: float = 0.0) -> Skylines:
            passed = angles_of(toward)[0]
            if moves:
                nearest = np.round(np.degrees(passed) / spacing)
                passed = np.radians(spacing * ((nearest[:, None] + (-1, 0, 1)) % round(360 / spacing)))
            azimuths = np.unique(passed % math.tau)
            stride = math.ceil(math.sqrt(len(azimuths) * points[..., 0].size / rays))
            elevations = _elevations(surface, np.add(points[::stride, ::stride], (0, 0, height)), azimuths)
            return Skylines(stride, azimuths, (elevations + mask).astype(np.float16))

        radio_needs_earth = not radio.passes and all(way.kind == "earth" for way in radio.ways)
        earth = track.earth if radio_needs_earth or self._drive.earth_in_sight else None
        antenna, mask = radio.antenna_height or antenna_height(rover), math.radians(radio.mask_deg or 0.0)
        panels = [point[2] for panel in rover.power.panels for point in panel.points] if rover.power else []
        return SkyForecast(
            times=times,
            sun=track.sun,
            sun_radius=float(track.sun_radius[0]),
            irradiance=track.irradiance,
            optical_depth=ground.optical_depth,
            climate=SiteClimate(climate.albedo[0], _NIGHT[planet], climate.sky, climate.convection),
            ground_skylines=skylines(track.sun, 0.0, _RAYS // 8),
            panel_skylines=skylines(track.sun, centre_height(rover) + float(np.mean(panels or 0.0)), _RAYS),
            earth=earth,
            antenna_skylines=None if earth is None else skylines(earth, antenna, _RAYS // 2, mask),
            radio_needs_earth=radio_needs_earth,
        )


def orbital_ground(ground: Ground, cell: float) -> Ground:
    """The ground as a map with cells of that size has it: with no relief, rock or patch of soil under two cells wide.

    It has the terrain's own solids, and none of the scenario's objects.
    """
    seen, octaves = copy.copy(ground), ground.obstacles.rock_octaves.copy()
    octaves["smallest"] = np.maximum(octaves["smallest"], 2 * cell)
    seen.surface, seen.ruts = _coarsened(ground.surface, cell), [Ruts()]
    seen.objects = GroundObjects(octaves[octaves["diameter"] > cell], ground.obstacles.clearings)
    solids = list(ground.objects)[: ground.terrain_object_count]
    seen.objects.add([one for one in solids if np.ptp(np.vstack(one.pieces)[:, :2], axis=0).max() >= 2 * cell])
    seen.terrain_object_count = len(seen.objects)
    seen.soil_patches = [one for one in ground.soil_patches if max(one.size or [one.diameter or 0.0]) >= 2 * cell]
    return seen


def _coarsened(surface: Surface, cell: float) -> Surface:
    """Without the waves and the craters that are smaller than two cells, and with a finer file's heights averaged."""
    base, grid = surface.base.copy(), surface.grid
    sizes = np.array([base["cell_x"][0], base["cell_y"][0]])
    if grid.size and sizes.min() < cell:
        import cv2

        inner = np.array(grid.shape[::-1]) - 4
        counts = np.clip(np.round(inner * sizes / cell), 2, inner).astype(int)
        grid = cv2.resize(grid[2:-2, 2:-2], counts.tolist(), interpolation=cv2.INTER_AREA)
        grid, wider = np.pad(grid, 2, mode="reflect", reflect_type="odd"), sizes * inner / counts
        (base["cell_x"], base["cell_y"]), shift = wider, 1.5 * (sizes - wider)
        base["west"], base["south"] = base["west"] + shift[0], base["south"] + shift[1]
    craters, placed = (one[one["diameter"] >= 2 * cell] for one in (surface.craters, surface.placed_craters))
    noise = surface.noise[surface.noise["wavelength"] >= 2 * cell]
    return surface._replace(base=base, grid=grid, noise=noise, craters=craters, placed_craters=placed)


def _elevations(surface: Surface, points: Floats, azimuths: Floats) -> Floats:
    rays = np.empty((*points.shape[:2], len(azimuths), 7))
    rays[..., :3], rays[..., 3] = points[:, :, None], azimuths
    rays[..., 4:] = surface.base[0]["reach"], -math.inf, math.inf
    found = np.empty((*rays.shape[:3], 2))
    find_crests(surface, rays.reshape(-1, 7), found.reshape(-1, 2))
    return np.arctan(found[..., 0])
