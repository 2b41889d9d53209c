"""An inertial measurement unit at the chassis's centre of mass."""

import math
from collections.abc import Sequence

import numpy as np

from grouser.dynamics.protocol import MotionHistory
from grouser.interface.messages import IMU, ImuReading, StreamInfo
from grouser.sensors.device import DeviceBase
from grouser.sensors.settings import ImuSettings
from grouser.sensors.timing import Schedule, WhiteNoise, generator
from grouser.support.arrays import Floats
from grouser.support.jit import kernel, monomorphic
from grouser.support.vectors import (
    add,
    combine,
    cross,
    dot,
    length,
    rotate,
    rotation_matrix,
    scale,
    store,
    subtract,
    vector,
)


class Imu(DeviceBase):
    """Like a real one, it gives the means over each period, so that their integrals lose no jolt between samples.

    The specific force is R_BW (Δv / Δt + g z). The planet's own rotation is left out.
    """

    def __init__(self, settings: ImuSettings, history: MotionHistory, gravity: float, seed: int) -> None:
        super().__init__()
        variances = settings.gyro_noise**2 * settings.rate, settings.accelerometer_noise**2 * settings.rate
        self.info, self.schedule = StreamInfo("imu", "ImuReading", variances), Schedule(settings.rate, settings.delay)
        self.streams[IMU] = self
        self._history, self._gravity = history, float(gravity)
        spreads = np.repeat([settings.accelerometer_bias, settings.gyro_bias], 3)
        #: Of the accelerometer, and then of the gyro.
        self.bias = spreads * generator(seed, "imu bias").standard_normal(6)
        self.spread = np.repeat([settings.accelerometer_noise, settings.gyro_noise], 3) * math.sqrt(settings.rate)
        self.noise = WhiteNoise(seed, "imu", 6)

    def sample(self, sequence: int) -> ImuReading:
        return self.samples([sequence])[0]

    def samples(self, sequences: Sequence[int]) -> list[ImuReading]:
        """Several at once, for little more than the cost of one."""
        times = np.divide(sequences, self.schedule.rate)
        before, after = self._history.chassis_at(times - 1 / self.schedule.rate), self._history.chassis_at(times)
        return self._readings(sequences, before, after)

    def measure(self, sequence: int, before: Floats, after: Floats, gained: Floats) -> ImuReading:
        """The sample of a period in which it turns between two quaternions, and gains a velocity in the world."""
        return self._readings([sequence], np.append(before, np.zeros(3))[None], np.append(after, gained)[None])[0]

    def _readings(self, sequences: Sequence[int], before: Floats, after: Floats) -> list[ImuReading]:
        measured, trigger = np.empty((len(sequences), 6)), self.schedule.trigger
        _true_means(before, after, 1 / self.schedule.rate, self._gravity, measured)
        measured += self.bias + self.spread * np.array([self.noise[sequence] for sequence in sequences])
        rows = zip(measured[:, :3], measured[:, 3:], sequences, strict=True)
        return [ImuReading(force, rate, trigger(sequence), sequence) for force, rate, sequence in rows]


@monomorphic
@kernel
def _true_means(before: Floats, after: Floats, period: float, gravity: float, out: Floats) -> None:
    """The specific force and the angular velocity, between rows of a quaternion and a velocity in the world."""
    for row in range(len(out)):
        w0, axis0, w1, axis1 = before[row, 0], vector(before[row, 1:]), after[row, 0], vector(after[row, 1:])
        w, axis = w0 + w1, add(axis0, axis1)
        size = math.sqrt(w * w + dot(axis, axis))
        R_BW = rotation_matrix((-w / size, axis[0] / size, axis[1] / size, axis[2] / size))  # half way
        gained = subtract(vector(after[row, 4:]), vector(before[row, 4:]))
        store(out[row], rotate(R_BW, combine(1 / period, gained, gravity, (0.0, 0.0, 1.0))))
        cosine, sines = w0 * w1 + dot(axis0, axis1), subtract(combine(w0, axis1, -w1, axis0), cross(axis0, axis1))
        angle = 2 * math.atan2(length(sines), abs(cosine)) * math.copysign(1.0, cosine)
        store(out[row, 3:], scale(angle / max(length(sines), 1e-300) / period, sines))
