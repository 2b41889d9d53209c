"""A test driver that follows waypoints. It steers by the true pose and does not avoid obstacles."""

import math

from grouser.interface.rover import Rover
from grouser.rovers.steering import Steering
from grouser.simulation.drive import DriveSettings
from grouser.simulation.truth import Truth

_SHARPEST_BEARING = math.radians(50)  # beyond this it turns on the spot ...
_ALIGNED = math.radians(15)  # ... until it is within this
_ARRIVAL_SHARE = 0.25  # of the tolerance: how near the last point it stops


class WaypointDriver:
    """Pure pursuit (Coulter 1992) of a point that runs ahead along the line between two waypoints."""

    def __init__(self, drive: DriveSettings, rover: Rover, truth: Truth) -> None:
        self._drive, self._rover, self._truth = drive, rover, truth
        self._route = [tuple(rover.start_pose[:2, 3].tolist()), *drive.route]
        steering = Steering(rover.description)
        self._speed = min(drive.speed, steering.top_speed)
        self._size = max(math.dist(wheel.center[:2], steering.turning_point) for wheel in rover.description.wheels)
        self._look_ahead = max(2 * self._size, self._speed)
        #: Seconds between updates.
        self.period = min(0.5, 0.1 * self._size / max(self._speed, 1e-9))
        self.state = {"leg": 1, "turning": False}

    @property
    def arrived(self) -> bool:
        return self.state["leg"] == len(self._route)

    def update(self) -> None:
        here = tuple(self._truth.position[:2].tolist())
        while not self.arrived and self._has_finished_leg(here):
            self.state["leg"] += 1
        if self.arrived:
            self._rover.stop()
            return
        x, y = self._target(here)
        bearing = math.remainder(math.atan2(y - here[1], x - here[0]) - self._truth.heading, math.tau)
        self.state["turning"] = abs(bearing) > (_ALIGNED if self.state["turning"] else _SHARPEST_BEARING)
        if self.state["turning"]:
            self._rover.drive(0.0, math.copysign(self._speed / self._size, bearing), skid=self._drive.skid)
        else:
            curvature = 2 * math.sin(bearing) / max(math.dist(here, (x, y)), self._size)
            self._rover.drive(self._speed, self._speed * curvature, skid=self._drive.skid)

    def _has_finished_leg(self, here: tuple[float, ...]) -> bool:
        gap = math.dist(here, self._route[self.state["leg"]])
        last = self.state["leg"] == len(self._route) - 1
        near = min(_ARRIVAL_SHARE * self._drive.tolerance, 0.25 * self._size) if last else 0.5 * self._size
        return gap < self._drive.tolerance and (gap < near or self._left_along_leg(here) <= 0)

    def _left_along_leg(self, here: tuple[float, ...]) -> float:
        (x0, y0), (x1, y1) = self._route[self.state["leg"] - 1 : self.state["leg"] + 1]
        return ((x1 - here[0]) * (x1 - x0) + (y1 - here[1]) * (y1 - y0)) / max(math.hypot(x1 - x0, y1 - y0), 1e-9)

    def _target(self, here: tuple[float, ...]) -> tuple[float, float]:
        (x0, y0), (x1, y1) = self._route[self.state["leg"] - 1 : self.state["leg"] + 1]
        short = max(self._left_along_leg(here) - self._look_ahead, 0.0) / max(math.hypot(x1 - x0, y1 - y0), 1e-9)
        return x1 + min(short, 1.0) * (x0 - x1), y1 + min(short, 1.0) * (y0 - y1)
