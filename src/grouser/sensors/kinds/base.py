"""The base class of the built-in kinds of device. Unlike users' own, they can reach the rover's physics."""

import math
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from grouser.dynamics.protocol import Dynamics
from grouser.interface.messages import Reading
from grouser.rovers.description import RoverDescription
from grouser.rovers.solids import rotation_from_rpy
from grouser.sensors.plugin import Device
from grouser.sensors.scene_view import SceneView
from grouser.support.arrays import Floats
from grouser.world.ground import Ground


class Carrier(NamedTuple):
    """Where a device is mounted."""

    engine: Dynamics
    link: int
    X_LD: Floats
    name: str  # of the device
    last_set: Callable[[SceneView], float]  # when its parameters were last set before a view, or −1

    @property
    def R_NW(self) -> Floats:
        """From the world's axes to east, north and up."""
        return rotation_from_rpy(0.0, 0.0, math.radians(self.engine.ground.north_deg))

    def pose(self, time: float) -> Floats:
        """X_WD at a recent time."""
        history = self.engine.history
        return history.link_poses(history.at(time))[self.link] @ self.X_LD


class BuiltInDevice(Device):
    #: Whether the physics has to log the forces on the rover's links.
    needs_loads: ClassVar[bool] = False
    #: Whether its readings depend on the ground's latitude and longitude.
    needs_location: bool = False
    carrier: Carrier

    def refusal(self, ground: Ground, rover: RoverDescription) -> str | None:
        """Why it cannot work in this world or on this rover, and the fix."""
        return None

    def default_link(self, rover: RoverDescription) -> str | None:
        """The link that carries it when its table names none, if that is not the chassis."""
        return None

    def attach(self, carrier: Carrier, random: np.random.Generator) -> None:
        """Called once, before any sample. `random` is for errors that last the whole run."""
        self.carrier = carrier

    def obey(self, parameters: Mapping[str, float]) -> None:
        """Called when its parameters have been set, for a device that acts on the physics."""

    def stamp(self, reading: Reading) -> float:
        """The time that a reading's ROS message is stamped with."""
        return reading.time


def diagonal(*spreads: float) -> Floats:
    """A ROS covariance from standard deviations."""
    return np.diag(np.square(spreads)).ravel()
