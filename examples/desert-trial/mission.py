"""The order of the day: drive to each of the judges' coordinates, look there for its post if it has one, and stop."""

import cmath
import math

from navigation import follow

PERIOD = 0.2  # s from one command to the next
NO_POST = -1
SEARCH_RADIUS, SEARCH_STOPS = 6.0, 6  # the camera reads a marker from about 5 m
STANDOFF, SIGNAL_TIME = 1.4, 4.5  # m from a post, and s for which the rover stands there


class Mission:
    """`commands` yields a speed and a turn rate for each period, and ends with the course."""

    def __init__(self, localiser, planner, top_speed, log):
        self._localiser, self._planner, self._top_speed, self._log = localiser, planner, top_speed, log
        #: The marker that it is looking for, and where that was last seen.
        self.wanted, self.post = NO_POST, None

    def commands(self, course):
        for latitude, longitude, marker in course:
            self.wanted, self.post = marker, None
            for command in self._visit(latitude, longitude):
                if self.post is not None:
                    break
                yield command
            if self.post is not None:
                self._log(f"marker {marker} is in sight")
                yield from self._drive(lambda: self.post, STANDOFF)
            self._log(f"stopping, for {latitude}, {longitude}")
            yield from [(0.0, 0.0)] * round(SIGNAL_TIME / PERIOD)

    def _visit(self, latitude, longitude):
        """For a post, it looks round at the coordinates, and then at each corner of a hexagon about them."""

        def middle():
            return self._localiser.locate(latitude, longitude)

        yield from self._drive(middle, 0.4)
        if self.wanted != NO_POST:
            yield from self._look_round()
            heading = self._localiser.pose()[1]
            for stop in range(SEARCH_STOPS):
                offset = heading * cmath.rect(SEARCH_RADIUS, math.tau * stop / SEARCH_STOPS)
                yield from self._drive(lambda offset=offset: middle() + offset, 1.2)
                yield from self._look_round()

    def _look_round(self):
        turned, before = 0.0, self._localiser.pose()[1]
        while turned < math.tau:
            yield 0.0, 0.8
            heading = self._localiser.pose()[1]
            turned, before = turned + cmath.phase(heading / before), heading

    def _drive(self, goal, tolerance):
        """`goal` gives a point, which moves as the estimates do."""
        while True:
            position, heading = self._localiser.pose()
            route = self._planner.route(position, goal(), tolerance)
            if len(route) == 1:
                return
            yield follow(route, heading, self._top_speed)
