"""From a wanted motion of the chassis to steering angles and wheel speeds, using nothing but the rover's geometry.

A point at (x, y) from the turning point moves at (V cos β − ω y, V sin β + ω x), for a speed V, a crab angle β and a
turn rate ω. A steered wheel is turned along that velocity, and every wheel rolls at the part of it that lies along the
wheel. That one rule gives Ackermann steering, point turns, crabbing and skid steering.
"""

import math
from dataclasses import dataclass

import numpy as np

from grouser.rovers.description import Joint, RoverDescription, Wheel
from grouser.rovers.kinds import TRAITS
from grouser.rovers.kinematics import Kinematics, moved
from grouser.support.arrays import Floats
from grouser.support.errors import InputError


@dataclass(frozen=True)
class Corner:
    """One wheel seen from above, in metres from the turning point."""

    wheel: Wheel
    spin: Joint
    steering: Joint | None
    pivot: tuple[float, float]  # the kingpin; the hub, if the wheel does not steer
    offset: tuple[float, float]  # of the hub from the pivot, with the steering at zero
    heading: float  # the way that positive spin rolls it, with the steering at zero
    sense: float  # +1 if positive steering turns the wheel to the left

    @property
    def lever(self) -> float:
        """The hub's rolling speed for each rad/s that the rover turns about the pivot."""
        return self.offset[0] * math.sin(self.heading) - self.offset[1] * math.cos(self.heading)

    def aim(self, v_x: float, v_y: float) -> float:
        """The steering position, within its limits, that comes nearest to rolling along that velocity, either way."""
        assert self.steering
        direct = math.remainder(math.atan2(v_y, v_x) - self.heading, math.pi) * self.sense
        lower, upper = self.steering.limits or (-math.inf, math.inf)
        options = [(min(max(angle, lower), upper), angle) for angle in (direct, direct - math.pi, direct + math.pi)]
        return min(options, key=lambda option: abs(option[0] - option[1]))[0]


class Steering:
    """The turning point, whose speed is the one commanded, lies midway between the wheels that do not steer."""

    def __init__(self, rover: RoverDescription) -> None:
        self.name = rover.name
        fixed = [wheel for wheel in rover.wheels if not wheel.steering]
        motions = Kinematics(rover).standing()
        hubs = {wheel: moved(motions[wheel.link], np.array(wheel.center)) for wheel in rover.wheels}
        x = float(np.mean([hubs[wheel][0] for wheel in fixed or rover.wheels] or 0.0))
        #: In the chassis frame.
        self.turning_point = x, float(np.mean([hub[1] for hub in hubs.values()] or 0.0))
        self.can_crab = not fixed
        self.corners = [_corner(rover, wheel, motions, self.turning_point) for wheel in rover.wheels]
        speeds = [c.spin.motor.max_speed * c.wheel.radius for c in self.corners if c.spin.motor]
        self.top_speed = min(speeds, default=0.0)
        self._braced = TRAITS[rover.kind].brace(rover)

    def solve(
        self, speed: float, turn_rate: float, crab: float = 0.0, skid: bool = False
    ) -> tuple[dict[str, float], dict[str, float]]:
        """The steering motors' positions and the wheel motors' speeds.

        If a wheel would have to go faster than its motor can, all slow down together, which keeps the path. A stop
        leaves the steering where it is. `skid` keeps the wheels straight, and turns by their speeds alone.
        A rover without wheels braces itself for a stop, and for any other motion sets its motors to zero.
        """
        if self._braced:
            return dict.fromkeys(self._braced, 0.0) if speed or turn_rate else dict(self._braced), {}
        if crab and (skid or not self.can_crab):
            cause = "while it skids" if self.can_crab else "because not all of its wheels steer"
            raise InputError(f"rover {self.name} cannot crab {cause}; leave the crab angle at 0")
        ahead, aside = speed * math.cos(crab), speed * math.sin(crab)
        positions: dict[str, float] = {}
        speeds: dict[str, float] = {}
        excess = 1.0
        for corner in self.corners:
            v_x, v_y = ahead - turn_rate * corner.pivot[1], aside + turn_rate * corner.pivot[0]
            turned = 0.0
            if corner.steering and (speed or turn_rate):
                position = corner.aim(1.0, 0.0) if skid else corner.aim(v_x, v_y)
                turned = corner.sense * position
                if corner.steering.motor:
                    positions[corner.steering.name] = position
            if corner.spin.motor:
                along = v_x * math.cos(corner.heading + turned) + v_y * math.sin(corner.heading + turned)
                speeds[corner.spin.name] = (along + turn_rate * corner.lever) / corner.wheel.radius
                excess = max(excess, abs(speeds[corner.spin.name]) / corner.spin.motor.max_speed)
        return positions, {name: spin / excess for name, spin in speeds.items()}


def _corner(
    rover: RoverDescription, wheel: Wheel, motions: dict[str, Floats], turning_point: tuple[float, float]
) -> Corner:
    spin = rover.joints[wheel.name]
    kingpin = next((link for link in rover.links if link.joint and link.joint.name == wheel.steering), None)
    hub = moved(motions[wheel.link], np.array(wheel.center)).tolist()
    axle = motions[wheel.link][:3, :3] @ spin.axis
    (x, y, _), sense = hub, 0.0
    if kingpin and kingpin.joint:
        x, y, _ = moved(motions[kingpin.name], np.array(kingpin.origin)).tolist()
        sense = math.copysign(1.0, motions[kingpin.name][2, :3] @ kingpin.joint.axis)
    return Corner(
        wheel,
        spin,
        kingpin.joint if kingpin else None,
        (x - turning_point[0], y - turning_point[1]),
        (hub[0] - x, hub[1] - y),
        math.atan2(-axle[0], axle[1]),
        sense,
    )
