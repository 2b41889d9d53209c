"""What a rover's cameras need of the scene."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from grouser.dynamics.protocol import Dynamics
from grouser.sensors.distortions import Distortions
from grouser.sensors.scene_view import SceneView
from grouser.world.terrain.ruts import Ruts


class CameraSetup(NamedTuple):
    engine: Dynamics  # of the rover that carries them
    rovers: Mapping[str, Dynamics]  # all that they can see
    ruts: Ruts
    view: Callable[[float | None], SceneView]  # at a recent time, or now
    seed: int
    distortions: Distortions
    backend: str  # of the `[render]` table
