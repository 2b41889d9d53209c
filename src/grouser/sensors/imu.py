"""An inertial measurement unit at the chassis's centre of mass."""

import math

import numpy as np

from grouser.dynamics.protocol import MotionHistory
from grouser.interface.messages import IMU, ImuReading, StreamInfo
from grouser.sensors.device import DeviceBase
from grouser.sensors.settings import ImuSettings
from grouser.sensors.timing import Schedule, WhiteNoise, generator
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco


class Imu(DeviceBase):
    """Like a real one, it gives the means over each period, so that their integrals lose no jolt between samples.

    The specific force is R_BW (Δv / Δt + g z). The planet's own rotation is left out.
    """

    def __init__(self, settings: ImuSettings, history: MotionHistory, gravity: float, seed: int) -> None:
        super().__init__()
        variances = settings.gyro_noise**2 * settings.rate, settings.accelerometer_noise**2 * settings.rate
        self.info, self.schedule = StreamInfo("imu", "ImuReading", variances), Schedule(settings.rate, settings.delay)
        self.streams[IMU] = self
        self._history, self._lift = history, np.array([0.0, 0.0, gravity])
        spreads = np.repeat([settings.accelerometer_bias, settings.gyro_bias], 3)
        #: Of the accelerometer, and then of the gyro.
        self.bias = spreads * generator(seed, "imu bias").standard_normal(6)
        self.spread = np.repeat([settings.accelerometer_noise, settings.gyro_noise], 3) * math.sqrt(settings.rate)
        self.noise = WhiteNoise(seed, "imu", 6)

    def sample(self, sequence: int) -> ImuReading:
        time, period = self.schedule.trigger(sequence), 1 / self.schedule.rate
        before, after = self._history.at(time - period), self._history.at(time)
        return self.measure(sequence, before.qpos[3:7], after.qpos[3:7], after.qvel[:3] - before.qvel[:3])

    def measure(self, sequence: int, before: Floats, after: Floats, gained: Floats) -> ImuReading:
        """The sample of a period in which it turns between two quaternions, and gains a velocity in the world."""
        time, period = self.schedule.trigger(sequence), 1 / self.schedule.rate
        middle = before + after
        middle[0] = -middle[0]  # the inverse rotation, from the world to the chassis
        mujoco.mju_normalize4(middle)
        measured = np.empty(6)
        mujoco.mju_rotVecQuat(measured[:3], gained / period + self._lift, middle)
        mujoco.mju_subQuat(measured[3:], after, before)
        measured[3:] /= period
        measured += self.bias + self.spread * self.noise[sequence]
        return ImuReading(measured[:3], measured[3:], time, sequence)
