"""Where the antennas of rovers and relays are, in the world."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from grouser.dynamics.protocol import Dynamics
from grouser.dynamics.scene.body_set import BodySet, as_matrix
from grouser.links.radio_settings import Way
from grouser.rovers.antenna import antenna_height, centre_height
from grouser.simulation.scenario import Scenario
from grouser.simulation.scene_objects import SceneObjects

#: m; assumed for a relay that has no shape to stand on.
MAST = 2.0
_NOW = np.zeros(1, int)  # an age, in steps

Position = tuple[float, float, float]
#: Gives None while there is no such antenna.
Antenna = Callable[[], Position | None]


class Relay(NamedTuple):
    name: str
    antenna: Antenna


def rover_antenna(engine: Dynamics, height: float | None) -> Callable[[], Position]:
    """The antenna stays straight above the chassis's centre, however the rover tilts."""
    rise = (height or antenna_height(engine.rover)) - centre_height(engine.rover)

    def position() -> Position:
        x, y, z = engine.history.positions(_NOW)[0].tolist()
        return x, y, z + rise

    return position


def find_relay(
    way: Way, scenario: Scenario, engines: Mapping[str, Dynamics], objects: SceneObjects, bodies: BodySet
) -> Relay:
    if way.name and way.name in engines:
        return Relay(way.name, rover_antenna(engines[way.name], way.height or scenario.radio.antenna_height))
    if way.name in scenario.objects:
        return Relay(way.name, _object_antenna(way.name, way.height, objects, bodies))
    placed = next((one for one in scenario.terrain.place if way.name and one.name == way.name), None)
    x, y = placed.position if placed else way.position or (0.0, 0.0)
    top = placed.size[2] + (placed.lift or 0.0) if placed and placed.kind == "box" and placed.size else MAST
    position = x, y, float(bodies.ground.undisturbed_height(x, y)) + (way.height or top)
    return Relay(way.name or f"the relay at [{x:g}, {y:g}]", lambda: position)


def _object_antenna(name: str, height: float | None, objects: SceneObjects, bodies: BodySet) -> Antenna:
    """Over the object's middle: at its top, or `height` above its lowest point."""
    found: dict[tuple[int, bytes], Position] = {}

    def position() -> Position | None:
        if name not in objects.named:
            return None
        index, solid = objects.named[name]
        pose = bodies.objects.poses[index]
        if (key := (index, pose.tobytes())) not in found:
            X_WB = as_matrix(pose)
            points = np.vstack(solid.placed.pieces) @ X_WB[:3, :3].T + X_WB[:3, 3]
            low, high = points.min(axis=0).tolist(), points.max(axis=0).tolist()
            found.clear()
            found[key] = (low[0] + high[0]) / 2, (low[1] + high[1]) / 2, low[2] + height if height else high[2]
        return found[key]

    return position
