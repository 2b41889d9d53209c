"""Onboard control of a Tumbleweed's legs. It knows only what a `Rover` tells it."""

import math
from collections.abc import Callable

import numpy as np

from grouser.interface.messages import Command
from grouser.interface.rover import Rover, finite
from grouser.rovers.tumbleweed.shapes import braced, lean_to_steer, leaning
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

PERIOD = 0.2  # s between two commands to the legs
_LEVELLING_TIME = 300.0  # s in which gravity takes a tilt out of the gyros' attitude
_SMOOTHING_TIME = 1.0  # s, of the estimated velocity


def set_legs(rover: Rover, positions: Floats) -> None:
    """One position for each leg's motor, to the millimetre, all at once."""
    rounded = np.round(positions, 3).tolist()
    rover.backend.command([Command(name, "position", one) for name, one in zip(rover.motors, rounded, strict=True)])


class LegControl:
    """Brakes and steers a Tumbleweed. Each method holds its shape for `seconds`.

    Create it before the rover moves, and wait only through its methods, because it integrates every IMU sample to know
    its attitude.
    """

    def __init__(self, rover: Rover) -> None:
        if not rover.description.tumbleweed:
            raise InputError(f"LegControl is for a Tumbleweed, and {rover.description.name} has wheels")
        self._rover, self._design = rover, rover.description.tumbleweed
        self._R_WB, self._time = rover.start_pose[:3, :3].copy(), 0.0
        #: Estimated as if it rolled without slip or flight, in the world.
        self.velocity = np.zeros(3)

    def roll(self, seconds: float) -> None:
        """Become round, and roll with the wind."""
        self._hold(seconds, lambda: np.zeros(len(self._design.directions)))

    def brake(self, seconds: float) -> None:
        """Retract all but four legs, which catch the ground."""
        self._hold(seconds, lambda: braced(self._design))

    def lean(self, heading: float, seconds: float, amount: float = 1.0) -> None:
        """Shift the weight toward a heading, by an `amount` of up to 1. This starts it rolling even in calm air."""
        heading, amount = finite(heading, "lean: the heading"), finite(amount, "lean: the amount")
        self._hold(seconds, lambda: self._leaning(amount * np.array([math.cos(heading), math.sin(heading), 0.0])))

    def steer(self, heading: float, seconds: float) -> None:
        """Travel as close to a heading as the wind allows."""
        heading = finite(heading, "steer: the heading")
        self._hold(seconds, lambda: self._leaning(lean_to_steer(self._design, self.velocity, heading)))

    def _leaning(self, lean_W: Floats) -> Floats:
        return leaning(self._design, self._R_WB.T @ lean_W)

    def _hold(self, seconds: float, shape: Callable[[], Floats]) -> None:
        rover = self._rover
        end = rover.time + finite(seconds, "the time to hold a shape")
        while True:
            self._follow_imu()
            set_legs(rover, shape())
            rover.sleep(min(max(end - rover.time, 0.0), PERIOD))
            if rover.time >= end - 1e-9:
                return

    def _follow_imu(self) -> None:
        from scipy.spatial.transform import Rotation

        readings = self._rover.imu.read_all()
        spans = np.diff([reading.time for reading in readings], prepend=self._time)[:, None]
        turns = Rotation.from_rotvec(spans * [reading.angular_velocity for reading in readings]).as_matrix()
        felt = np.zeros(3)
        for reading, span, turn in zip(readings, spans, turns, strict=True):
            before, self._R_WB = self._R_WB, self._R_WB @ turn
            felt += span * (before + self._R_WB) @ reading.acceleration / 2
        tilt = np.cross(felt, (0, 0, 1)) / (self._rover.gravity * _LEVELLING_TIME)
        self._R_WB = Rotation.from_rotvec(tilt).as_matrix() @ self._R_WB
        rolling = self._design.radius * np.cross(self._R_WB @ readings[-1].angular_velocity, (0, 0, 1))
        self.velocity += -math.expm1(-spans.sum() / _SMOOTHING_TIME) * (rolling - self.velocity)
        self._time = readings[-1].time
