"""The coming sunlight and link at a place, from the ephemeris and the operator's map."""

from typing import NamedTuple

import numpy as np

from grouser.rovers.antenna import antenna_height, centre_height
from grouser.simulation.link.antennas import find_relay
from grouser.simulation.link.earth import EarthTable
from grouser.simulation.link.geometry import LinkGeometry
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.support.settings import Point
from grouser.world.ground import Ground
from grouser.world.skyline import Skyline
from grouser.world.sun import Sun

_SAMPLES = 145


class Outlook(NamedTuple):
    """For a rover that stays where it is. Dropouts and faults are not foreseen."""

    times: tuple[float, ...]
    sunlit: tuple[float, ...]  # the share of the Sun's disc that is above the skyline
    contact: tuple[bool, ...]


class OutlookForecaster:
    def __init__(self, scene: Scene, rover: RoverEntity) -> None:
        self._scene, self._rover, self._earth = scene, rover, EarthTable(scene.sun)

    def at(self, ground: Ground, sun: Sun, place: Point, start: float, span: float) -> Outlook:
        scene, rover, skyline = self._scene, self._rover, Skyline(ground)
        times, level = start + np.linspace(0, span, _SAMPLES), float(ground.undisturbed_height(*place))
        track, description = sun.track(times), rover.kind.description
        sunlit = skyline.visible((*place, level + centre_height(description)), track.sun, track.sun_radius)
        contact = [True] * _SAMPLES
        if rover.radio:
            scenario, objects, physics = scene.scenario, scene.objects, scene.physics
            antenna = (*place, level + (scenario.radio.antenna_height or antenna_height(description)))
            ways = [
                (way, find_relay(way, scenario, physics.engines, objects, physics.bodies) if way.is_relay else None)
                for way in scenario.radio.ways
            ]
            geometry = LinkGeometry(scenario, rover.name, lambda: antenna, ways, self._earth, skyline)
            contact = [not geometry.look(time).obstacle for time in times.tolist()]
        return Outlook(tuple(times.tolist()), tuple(sunlit.tolist()), tuple(contact))
