"""A test driver that steers a Tumbleweed for its waypoints. It uses the true motion, not sensors."""

import math

import numpy as np

from grouser.interface.rover import Rover
from grouser.interface.tumbleweed.legs import PERIOD, set_legs
from grouser.rovers.tumbleweed.shapes import lean_to_steer, leaning
from grouser.simulation.drive import DriveSettings
from grouser.simulation.truth import Truth


class WindDriver:
    """It cannot go back against the wind, so it gives up a waypoint that it has missed, but never the goal."""

    period = PERIOD

    def __init__(self, drive: DriveSettings, rover: Rover, truth: Truth) -> None:
        assert rover.description.tumbleweed
        self._rover, self._truth, self._design = rover, truth, rover.description.tumbleweed
        self._route, self._tolerance = np.array([rover.start_pose[:2, 3], *drive.route]), drive.tolerance
        self.state = {"leg": 1}

    @property
    def arrived(self) -> bool:
        return self.state["leg"] == len(self._route)

    def update(self) -> None:
        pose = self._truth.pose
        while not self.arrived:
            start, end = self._route[self.state["leg"] - 1 : self.state["leg"] + 1]
            east, north = gap = end - pose[:2, 3]
            passed = gap @ (end - start) < 0 and self.state["leg"] < len(self._route) - 1
            if math.hypot(east, north) > self._tolerance and not passed:
                lean_W = lean_to_steer(self._design, self._truth.velocity, math.atan2(north, east))
                set_legs(self._rover, leaning(self._design, pose[:3, :3].T @ lean_W))
                return
            self.state["leg"] += 1
        self._rover.stop()
