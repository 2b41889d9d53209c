"""Commands the wheels, judges each motor by what it then does, and drives on without those that have failed.

A wheel is jammed if it strains without turning while it is dragged, in both directions, or with more pull than soil
could resist. Its torque is then cut. Any failed wheel is left out of odometry, and the rover goes on more slowly and on
gentler slopes. A motor that works again is taken back.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.planning.planner import Gait
from grouser.autonomy.safety import SafeStop
from grouser.interface.messages import Command, JointReading
from grouser.interface.rover import Rover
from grouser.rovers.description import Wheel
from grouser.rovers.kinematics import Kinematics
from grouser.rovers.steering import Steering

Failure = Literal["is jammed", "gives no torque", "has a frozen encoder", "is stuck"]

# All assumed.
_PATIENCE = 1.0  # s for which a symptom has to last
_UNMOVED = 0.02  # rad, of a wheel or its steering
_LEAST_TURN = 0.3  # rad that a wheel must have been told to turn meanwhile
_ASKEW = 0.08  # rad between a steering joint and its command
_NO_TORQUE, _NUDGE, _STRAINING = 1e-4, 0.1, 0.2  # of the rated torque
_ROLLING = 0.005  # m/s at the rim, below which a command shows nothing
_LAGGING = 0.02  # of the commanded speed
_LONG_STALL = 2.0  # s
_IRRESISTIBLE = 4.0  # times a wheel's share of the weight: a pull at its rim that no soil or loose rock holds for long
_LIMPING_PACE, _LIMPING_SLOPE = 0.7, 0.65  # of the cruising speed, and of the steepest slope
_BOOST = 1.3  # on the speed of the wheels on a jammed wheel's side, which have its drag to make up for
_SLOWEST = 0.7  # of the rover's speed: in a bend, a slower wheel would brake a rover that needs all its traction
_PLOUGHING = 0.3  # the slip from which it stops pushing a jammed wheel ahead of it
_MAX_SETBACKS = 4  # segments in a row that end in slip
_GAIN, _IN_VAIN = 0.5, 20.0  # m by which the way must get shorter, within so many m of the wheels' travel
_DETOUR = 5.0  # m by which it must get longer to count as another way


@dataclass
class Stall:
    """A joint that has not moved, though it was told to."""

    reading: tuple[float, float, float]  # its position, speed and torque at first
    place: tuple[float, float]  # of its wheel then
    seconds: float = 0.0
    asked: list[float] = field(default_factory=lambda: [0.0, 0.0])  # rad of its wheel's turning, each way


@dataclass
class DriveState:
    commanded_at: float = -math.inf
    angles: dict[str, float] = field(default_factory=dict)
    speeds: dict[str, float] = field(default_factory=dict)
    stalls: dict[str, Stall] = field(default_factory=dict)
    #: The seconds for which each motor has given no torque, though it should have.
    slack: dict[str, float] = field(default_factory=dict)
    failed: dict[str, Failure] = field(default_factory=dict)
    failed_at: dict[str, float] = field(default_factory=dict)  # each one's position
    backward: bool = False  # whether it drives tail first, to drag a jammed wheel behind it
    setbacks: int = 0
    nearest: tuple[float, float] = (math.inf, 0.0)  # the least way to go so far, and the wheels' travel then


class DriveMonitor:
    """While every motor is sound, its commands are those of `Rover.drive`. `report` is told of each change."""

    def __init__(self, rover: Rover, slam: Slam, period: float, report: Callable[[str], None]) -> None:
        self._rover, self._localiser, self._period, self._report = rover, slam, period, report
        self._steering, self._kinematics = Steering(rover.description), Kinematics(rover.description)
        self._joints = rover.description.joints
        self._wheel_load = rover.description.mass * rover.gravity / len(rover.description.wheels)
        self._wheels = {
            name: wheel for wheel in rover.description.wheels for name in (wheel.name, wheel.steering) if name
        }
        self.state = DriveState()

    @property
    def state(self) -> DriveState:
        return self._state

    @state.setter
    def state(self, state: DriveState) -> None:
        self._state = state
        self._localiser.odometry.leave_out({self._wheels[name] for name in state.failed})

    @property
    def pace(self) -> float:
        return _LIMPING_PACE if self.state.failed else 1.0

    @property
    def _jammed(self) -> list[Wheel]:
        return [self._wheels[name] for name, failure in self.state.failed.items() if failure == "is jammed"]

    def _side(self, wheel: Wheel) -> float:
        return round(wheel.center[1] - self._steering.turning_point[1], 3)

    @property
    def _drag(self) -> float:
        """How far to the left the jammed wheels are, on average."""
        return float(np.mean([self._side(wheel) for wheel in self._jammed] or 0.0))

    @property
    def gait(self) -> Gait:
        return Gait(self.state.backward, tuple(map(self._rover.description.wheels.index, self._jammed)))

    def derated(self, limits: Limits) -> Limits:
        """A rover that has lost a wheel climbs less."""
        return replace(limits, slope=_LIMPING_SLOPE * limits.slope) if self.state.failed else limits

    def pivoted(self, speed: float, turn_rate: float) -> float:
        """The speed for a motion. A turn on the spot is made about a jammed wheel, which then need not be dragged."""
        return turn_rate * self._drag if self.state.failed and not speed else speed

    def turns_about(self) -> bool:
        """Whether it now begins to drive tail first, because it pushes a jammed wheel and gets on badly.

        On a rocker or a bogie, such a wheel is pressed into the soil when it is pushed, and rides up when it is towed.
        """
        state, places = self.state, [wheel.center[0] for wheel in self._rover.description.wheels]
        leading = [wheel for wheel in self._jammed if wheel.center[0] > min(places) + np.ptp(places) / 4]
        is_ploughing = self._localiser.slip > _PLOUGHING if len(places) > 4 else state.setbacks >= _MAX_SETBACKS - 1
        if state.backward or not (leading and is_ploughing):
            return False
        state.backward = True
        self.begin_route()
        self._report(f"{leading[0].name} ploughs the soil, so it drives backward")
        return True

    def backs_off(self) -> bool:
        """Whether several wheels have stalled at once. A rock is the likelier cause, so they are judged anew."""
        if self.state.failed or self._count_stalled(_LONG_STALL) < 2:
            return False
        self.state.stalls.clear()
        return True

    def begin_route(self) -> None:
        self.state.setbacks, self.state.nearest = 0, (math.inf, 0.0)

    def count_segment(self, has_slipped: bool, to_go: float) -> None:
        """Raises SafeStop if a limping rover gets nowhere. `to_go` is the length of the route that is left."""
        state = self.state
        state.setbacks = state.setbacks + 1 if has_slipped else 0
        if not state.nearest[0] - _GAIN < to_go < state.nearest[0] + _DETOUR:
            state.nearest = to_go, self._localiser.rolled
        if state.setbacks >= _MAX_SETBACKS or self._localiser.rolled > state.nearest[1] + _IN_VAIN:
            raise SafeStop("the rover makes no progress")

    def drive(self, speed: float, turn_rate: float, joints: JointReading) -> None:
        """Raises SafeStop if too few wheels are left."""
        state, now = self.state, self._rover.time
        if now - state.commanded_at < 1.5 * self._period:
            self._judge(joints)
        state.angles, state.speeds = self._steering.solve(speed, turn_rate)
        state.commanded_at = now
        if not state.failed:
            return self._rover.drive(speed, turn_rate)
        for wheel in (self._wheels[name] for name in state.failed if name in state.angles):
            if wheel.name in state.speeds:
                state.speeds[wheel.name] = self._rolling_speed(wheel, speed, turn_rate, joints.position)
        is_pivoting = math.isclose(speed, self.pivoted(0.0, turn_rate))
        for name, straight in self._steering.solve(speed, 0.0)[1].items() if self._jammed else ():
            if straight and not is_pivoting and state.speeds[name] / straight < _SLOWEST:
                state.speeds[name] = _SLOWEST * straight
            state.speeds[name] *= _BOOST if self._drag * self._side(self._wheels[name]) > 0 else 1.0
        commands = [Command(name, "position", angle) for name, angle in state.angles.items()]
        commands += [Command(name, "speed", spin) for name, spin in state.speeds.items()]
        return self._rover.backend.command([self._eased(command, joints) for command in commands])

    def _eased(self, command: Command, joints: JointReading) -> Command:
        """A motor that strains against a jam drains the battery. Steering pushes gently, in case it comes free."""
        name, motor = command.motor, self._joints[command.motor].motor
        if self.state.failed.get(name) == "is jammed":
            return Command(name, "torque", 0.0)
        if self.state.failed.get(name) == "is stuck" and motor:
            return Command(
                name, "torque", math.copysign(_NUDGE * motor.max_torque, command.setpoint - joints.position[name])
            )
        return command

    def _rolling_speed(self, wheel: Wheel, speed: float, turn_rate: float, positions: Mapping[str, float]) -> float:
        """The part of its hub's velocity that lies along a wheel, whichever way that points."""
        X = self._kinematics.motions(positions)[wheel.link]
        x, y = (X @ (*wheel.center, 1))[:2] - self._steering.turning_point
        axle = X[:3, :3] @ self._joints[wheel.name].axis
        return float((speed - turn_rate * y) * axle[1] - turn_rate * x * axle[0]) / wheel.radius

    def _judge(self, joints: JointReading) -> None:
        state, before = self.state, dict(self.state.failed)
        for name in (*state.speeds, *state.angles):
            if name in state.failed and self._has_recovered(name, joints):
                del state.failed[name], state.failed_at[name]
                self._report(f"{name} works again")
            elif name not in state.failed and (failure := self._failure(name, joints)):
                state.failed[name], state.failed_at[name] = failure, joints.position[name]
                state.stalls.pop(name, None)
                state.slack.pop(name, None)
                self._report(f"{name} {failure}")
        if state.failed != before:
            state.backward &= bool(self._jammed)
            self.state = state
        lost, wheels = {self._wheels[name] for name in state.failed}, self._rover.description.wheels
        if len(wheels) - len(lost) < max(len(wheels) / 2, 2) and lost:
            state.commanded_at, count = -math.inf, len(lost)
            raise SafeStop(f"{count} of the {len(wheels)} wheels have failed, which leaves too few to drive on")

    def _has_recovered(self, name: str, joints: JointReading) -> bool:
        if self.state.failed[name] == "gives no torque":
            return self._effort(name, joints) > 10 * _NO_TORQUE
        return abs(joints.position[name] - self.state.failed_at[name]) > 5 * _UNMOVED

    def _effort(self, name: str, joints: JointReading) -> float:
        motor = self._joints[name].motor
        return abs(joints.torque[name]) / motor.max_torque if motor else 0.0

    def _failure(self, name: str, joints: JointReading) -> Failure | None:
        state, wheel, effort = self.state, self._wheels[name], self._effort(name, joints)
        spin = state.speeds.get(wheel.name, 0.0)
        if abs(spin) * wheel.radius < _ROLLING:
            return None
        if name in state.speeds:
            is_off = abs(joints.speed[name] - spin) > _LAGGING * abs(spin)
        else:
            is_off = abs(joints.position[name] - state.angles[name]) > _ASKEW
        lag = self._rover.time - joints.time  # for which the readings cannot show a command yet
        state.slack[name] = state.slack.get(name, 0.0) + self._period if is_off and effort < _NO_TORQUE else 0.0
        if state.slack[name] > _PATIENCE + lag:
            return "gives no torque"
        stall = state.stalls.get(name)
        is_in_place = name in state.angles and not is_off
        if not stall or is_in_place or abs(joints.position[name] - stall.reading[0]) > _UNMOVED:
            state.stalls[name] = Stall(_reading(name, joints), self._place(name))
            return None
        stall.seconds += self._period
        stall.asked[spin > 0] += abs(spin) * self._period
        if stall.seconds < _PATIENCE + lag or max(stall.asked) < _LEAST_TURN:
            return None
        if _reading(name, joints) == stall.reading and effort < 0.9:
            return "has a frozen encoder"
        # A rock or deep sand stalls a sound motor too, but only one way, and only while its wheel stays where it is.
        is_stuck = math.dist(stall.place, self._place(name)) > wheel.radius
        if name in state.speeds:
            pulls_hard = abs(joints.torque[name]) / wheel.radius > _IRRESISTIBLE * self._wheel_load
            is_stuck |= pulls_hard and stall.seconds > _LONG_STALL + lag
            # A rock that is wedged between wheels stalls several, until the pilot backs off it.
            is_stuck &= self._count_stalled(_PATIENCE / 2) == 1 or stall.seconds > 2 * _LONG_STALL + lag
            is_stuck |= min(stall.asked) >= _LEAST_TURN
        return ("is jammed" if name in state.speeds else "is stuck") if is_stuck and effort > _STRAINING else None

    def _count_stalled(self, seconds: float) -> int:
        return sum(one.seconds > seconds for name, one in self.state.stalls.items() if name in self.state.speeds)

    def _place(self, name: str) -> tuple[float, float]:
        x, y = (self._localiser.odometry.pose[:2] @ np.array([*self._wheels[name].center, 1])).tolist()
        return x, y


def _reading(name: str, joints: JointReading) -> tuple[float, float, float]:
    return joints.position[name], joints.speed[name], joints.torque[name]
