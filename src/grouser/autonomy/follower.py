"""Steers the rover along a segment: forward, backward, and round on the spot."""

import math
from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.health.drives import DriveMonitor
from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.routes import distances
from grouser.autonomy.swapping.follower import UserFollower
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.rovers.steering import Steering
from grouser.support.arrays import Floats
from grouser.support.serialization import OPTIONAL

SLIP_MEMORY = 0.6  # m of the wheels' travel, after which the slip is that of the present segment
_ALIGNED = math.radians(2)
_STEERING_LAG = 0.35  # rad by which a wheel may be off its angle and still roll
_RAMP = 0.8  # s from rest to the cruising speed
_CREEP = 1e-4  # of a command, which turns the wheels to their angles and does not move the rover
_DRIFT = 0.4  # rad by which it slides off its heading, for each of roll; measured on lunar soil
_STALL_FACTOR = 4.0  # times as long as a move should take, after which the rover counts as stuck


@dataclass
class Tracking:
    poses: Floats  # of the turning point: x, y and heading
    slopes: Floats  # expected at each
    move: int = 0  # the rover is driving from the pose of this index to the next
    speed: float = 0.0  # of the wheels, as last commanded
    spent: float = 0.0  # m that the wheels have rolled in this move
    waited: float = 0.0  # s for the steering
    offset: float = 0.0  # m to the left of the line
    #: Whether it took over from a segment that was under way, without a stop.
    rolled_on: bool = field(default=False, metadata=OPTIONAL)

    @property
    def done(self) -> bool:
        return self.move >= len(self.poses) - 1

    @property
    def is_under_way(self) -> bool:
        """Whether the measured slip is that of this segment. At first it is that of the one before."""
        return bool(distances(self.poses)[self.move] > 0.25 or self.spent > SLIP_MEMORY)

    def take_over(self, earlier: "Tracking") -> None:
        """Go on at the speed of an earlier segment, if this one begins in the same gear."""
        if not earlier.done and self.gear(0) == earlier.gear(earlier.move):
            self.speed, self.rolled_on = earlier.speed, earlier.is_under_way or earlier.rolled_on

    def left(self, pose: Floats) -> float:
        """The distance from a pose in the present move to the end."""
        return float(distances(np.vstack([pose, self.poses[self.move + 1 :]]))[-1])

    def gear(self, move: int) -> int:
        """1 forward, −1 backward and 0 on the spot."""
        (x0, y0, heading), (x1, y1, _) = self.poses[move : move + 2]
        ahead = (x1 - x0) * math.cos(heading) + (y1 - y0) * math.sin(heading)
        return 0 if abs(ahead) < 1e-6 else 1 if ahead > 0 else -1


def is_apart(one: Floats, other: Floats, limits: Limits) -> bool:
    """Whether two poses are far enough apart to be separate entries of the trail."""
    turned = abs(math.remainder(one[2] - other[2], math.tau)) > math.radians(15)
    return turned or math.dist(one[:2], other[:2]) > 4 * limits.cell


def retraced(trail: list[Floats], pose: Floats, gear: int, length: float, limits: Limits) -> Floats:
    """Poses that lead back along a trail, its turns included, for a length. They are taken off the trail.

    The way back never begins in the `gear` that the rover is driving in. The trail's end can lie on that side, since a
    slipping rover overestimates its progress until its cameras correct it.
    """
    poses, driven = [pose], 0.0
    while trail and driven < length:
        last, earlier = poses[-1], trail.pop()
        x, y, _ = earlier - last
        heading = last[2] + math.remainder(earlier[2] - last[2], math.tau)
        ahead = x * math.cos(last[2]) + y * math.sin(last[2])
        if not driven and gear * ahead > 2 * limits.cell:
            continue
        if math.hypot(x, y) > 12 * limits.cell:  # it has been driven by hand since
            trail.clear()
        elif abs(ahead) > 2 * limits.cell:
            poses.append(np.array([*earlier[:2], heading]))
            driven += abs(ahead)
        elif abs(heading - last[2]) > 2 * _ALIGNED:
            poses.append(np.array([*last[:2], heading]))
    return np.array(poses)


class PathFollower:
    def __init__(
        self, rover: Rover, limits: Limits, period: float, drives: DriveMonitor, custom: UserFollower | None = None
    ) -> None:
        self._custom = custom
        self._rover, self._limits, self._period, self._drives = rover, limits, period, drives
        self._steering = Steering(rover.description)
        self._arm = float(np.hypot(*limits.wheels.T).max())
        self._drift = _DRIFT * (rover.description.contact in ("soft", "bekker"))
        self.cruise = min(rover.mission.speed, limits.top_speed)

    def steer(self, track: Tracking, pose: Floats, tilt: float, joints: JointReading, roll: float = 0.0) -> None:
        """Command one cycle's motion, or a stop once the track is done. `roll` is positive with the left side up."""
        while not track.done and self._left_of_move(track, pose) <= 0:
            track.move, track.spent = track.move + 1, 0.0
            if not track.done and track.gear(track.move) != track.gear(track.move - 1):
                track.speed = 0.0
        if track.done:
            self._rover.stop()
            return
        slope = max(tilt, *track.slopes[track.move : track.move + 3])
        speed = self.cruise * (float(self._limits.pace(slope)) if self._rover.mission.slow_on_slopes else 1.0)
        speed = min(speed * self._drives.pace, track.speed + self.cruise * self._period / _RAMP)
        gear, last = track.gear(track.move), track.move == len(track.poses) - 2
        if last or track.gear(track.move + 1) != gear:
            speed = min(speed, max(self._left_of_move(track, pose) / (2 * self._period), 0.25 * self.cruise))
        if gear:
            ahead, turn_rate = gear * speed, speed * self._curvature(track, pose, gear, self._drift * roll)
        else:
            ahead, turn_rate = 0.0, math.copysign(speed / self._arm, np.diff(track.poses[:, 2])[track.move])
        if self._custom and gear == 1:
            ahead, turn_rate = self._custom(track.poses[track.move :], pose, speed, self._arm)
        rolling, ahead = abs(ahead) if gear else speed, self._drives.pivoted(ahead, turn_rate)
        angles = self._steering.solve(ahead, turn_rate)[0]
        sound = [name for name in angles if name not in self._drives.state.failed]
        lag = max((abs(angles[name] - joints.position[name]) for name in sound), default=0.0)
        track.waited = track.waited + self._period if lag > _STEERING_LAG else 0.0
        share = _CREEP if lag > _STEERING_LAG * (1 + 2 * track.speed / self.cruise) and track.waited < 8 else 1.0
        track.speed = share * speed
        track.spent += share * rolling * self._period
        self._drives.drive(share * ahead, share * turn_rate, joints)

    def is_held(self, track: Tracking, slip: float = 0.0) -> bool:
        """Whether the wheels have rolled far more than the current move needs, at the slip that is expected."""
        return track.spent > max(_STALL_FACTOR, 2 / (1 - slip)) * max(
            6 * self._limits.cell, math.radians(15) * self._arm
        )

    def _left_of_move(self, track: Tracking, pose: Floats) -> float:
        """The distance that the wheels have yet to roll in the current move."""
        start, end = track.poses[track.move : track.move + 2]
        if gear := track.gear(track.move):
            return gear * float((end - pose)[:2] @ (math.cos(end[2]), math.sin(end[2]))) - 0.2 * self._limits.cell
        way = math.copysign(1, end[2] - start[2])
        return self._arm * (way * math.remainder(end[2] - pose[2], math.tau) - _ALIGNED)

    def _curvature(self, track: Tracking, pose: Floats, gear: int, drift: float) -> float:
        """The route's curvature, plus a critically damped correction of the offset and the heading.

        The rover heads uphill of the route by the angle `drift`, which it loses in sliding.
        """
        start, end = track.poses[track.move : track.move + 2]
        chord, turn = (end - start)[:2], math.remainder(end[2] - start[2], math.tau)
        length = float(np.hypot(*chord))
        share = min(max(float((pose - start)[:2] @ chord) / length**2, 0.0), 1.0)
        heading = start[2] + share * turn
        track.offset = float(((pose - start)[:2] - share * chord) @ (-math.sin(heading), math.cos(heading)))
        reach = max(0.5 * self._arm, 5 * self.cruise * self._period)
        error = math.remainder(pose[2] - heading - gear * drift, math.tau)
        curvature = turn / length - 2 * error / reach - gear * track.offset / reach**2
        return min(max(curvature, -1.5 / self._arm), 1.5 / self._arm)
