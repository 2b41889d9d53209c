"""Notices failures of the IMU and of the mast's encoders, either of which would lead the localiser astray."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.safety import SafeStop
from grouser.interface.messages import ImuReading, JointReading
from grouser.interface.rover import Rover
from grouser.support.serialization import OPTIONAL

# All assumed.
_FROZEN = 1.0  # s for which a sensor that should change may repeat itself
_ROLLED, _OFF_TARGET = 0.05, 0.05  # m of the wheels' travel, and rad between a mast's joint and its command
_SETTLING, _CYCLES = 0.6, 8  # s after the wheels have stopped, and then the cycles over which the gyro is averaged
_LEAST_JUMP = 3e-3  # rad/s, in the gyro's bias
_CONFIRMED = 0.15  # of a jump, by which its second measurement may differ
_STILL = 0.01  # rad/s, of an arm's joint, which tilts the chassis as it moves
_STEADY = 8.0  # times the scatter of the cycles' means. A rover that slides or is pushed turns less steadily.


@dataclass
class SensorState:
    #: By sensor: its last reading, and the time and the wheels' travel when that first came.
    readings: dict[str, tuple[list[float], float, float]] = field(default_factory=dict)
    rates: list[list[float]] = field(default_factory=list)  # the gyro's means over the last cycles at rest
    bias: list[float] | None = None  # their mean, at the last rest at which they were steady
    scatter: float = 0.0  # and their scatter
    suspect: list[float] | None = field(default=None, metadata=OPTIONAL)  # a jump that is still to be confirmed


class SensorMonitor:
    def __init__(self, rover: Rover, slam: Slam) -> None:
        self._rover, self._localiser = rover, slam
        self._arm = [joint for arm in rover.description.arms.values() for joint in arm.joints]
        self.state = SensorState()

    def check_imu(self, imu: Sequence[ImuReading], joints: JointReading) -> None:
        last = imu[-1]
        seconds, rolled = self._unchanged(
            "the IMU", [*last.acceleration.tolist(), *last.angular_velocity.tolist()], last.time
        )
        if seconds > _FROZEN and rolled > _ROLLED:
            raise SafeStop("the IMU is frozen: its reading stays the same as the wheels turn")
        if self._localiser.odometry.state.held < _SETTLING or any(abs(joints.speed[one]) > _STILL for one in self._arm):
            self.state.rates = []
        else:
            self.state.rates.append(np.mean([sample.angular_velocity for sample in imu], axis=0).tolist())
        if len(self.state.rates) == _CYCLES:
            self._check_bias()

    def _check_bias(self) -> None:
        """At rest, the gyro reads its bias, which should be what it was at the last rest."""
        state, rates = self.state, np.array(self.state.rates)
        mean, scatter, state.rates = rates.mean(axis=0), float(np.linalg.norm(rates.std(axis=0))), []
        jump = mean - (mean if state.bias is None else state.bias)
        size = float(np.linalg.norm(jump))
        has_jumped = size > max(_LEAST_JUMP, _STEADY * scatter, _STEADY * state.scatter)
        suspect, state.suspect = state.suspect, jump.tolist() if has_jumped else None
        if has_jumped and (suspect is None or math.dist(suspect, jump) > _CONFIRMED * size):
            return  # a rover may still creep on a slope, but not at the same rate for long
        if state.bias is None or has_jumped or (size < _LEAST_JUMP and scatter < state.scatter):
            state.bias, state.scatter = mean.tolist(), scatter
        if has_jumped:
            self._localiser.odometry.state.filter.biases[:3] += jump
            raise SafeStop(f"the gyro's bias has jumped by {size:.2g} rad/s, so the pilot's heading is in doubt")

    def check_mast(self, targets: Mapping[str, float], since: float, joints: JointReading) -> None:
        """`targets` were commanded when the encoders' time was `since`."""
        lag = self._rover.time - joints.time
        for name, target in targets.items():
            seconds, _ = self._unchanged(name, [joints.position[name], joints.speed[name]], joints.time)
            if min(seconds, joints.time - since - lag) > _FROZEN and abs(joints.position[name] - target) > _OFF_TARGET:
                raise SafeStop(f"the encoder of {name} is frozen, so the pilot cannot tell where its cameras point")

    def _unchanged(self, sensor: str, reading: list[float], now: float) -> tuple[float, float]:
        """For how many seconds, and metres of the wheels' travel, a sensor has given this very reading."""
        readings, rolled = self.state.readings, self._localiser.rolled
        if sensor not in readings or readings[sensor][0] != reading:
            readings[sensor] = reading, now, rolled
        return now - readings[sensor][1], rolled - readings[sensor][2]
