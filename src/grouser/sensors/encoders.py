"""The joints' encoders and the motor drivers' read-outs."""

import numpy as np

from grouser.dynamics.protocol import MotionHistory
from grouser.interface.messages import JOINTS, JointReading, StreamInfo
from grouser.sensors.device import DeviceBase
from grouser.sensors.settings import EncoderSettings
from grouser.sensors.timing import Schedule, WhiteNoise, generator


class Encoders(DeviceBase):
    """Where a motor acts through a spring, the encoder is on the far side: it reads the joint, not the motor."""

    def __init__(self, settings: EncoderSettings, history: MotionHistory, seed: int) -> None:
        super().__init__()
        self.info, self.schedule = StreamInfo("encoders", "JointReading"), Schedule(settings.rate, settings.delay)
        self.streams[JOINTS] = self
        self._history, count = history, len(history.joints)
        # Each is of the positions, and then of the speeds.
        self.bias = np.append(settings.bias * generator(seed, "encoder bias").standard_normal(count), np.zeros(count))
        self.spread = np.repeat([settings.noise, settings.speed_noise], count)
        self.noise = WhiteNoise(seed, "encoders", 2 * count)

    def sample(self, sequence: int) -> JointReading:
        history, time = self._history, self.schedule.trigger(sequence)
        state = history.at(time)
        true = np.concatenate([history.joint_positions(state), history.joint_speeds(state)])
        position, speed = (true + self.bias + self.spread * self.noise[sequence]).reshape(2, -1)
        return JointReading(
            dict(zip(history.joints, position.tolist(), strict=True)),
            dict(zip(history.joints, speed.tolist(), strict=True)),
            dict(zip(history.motors, state.torque.tolist(), strict=True)),
            dict(zip(history.motors, (state.torque / history.torque_constants).tolist(), strict=True)),
            dict(zip(history.motors, state.power.tolist(), strict=True)),
            time,
            sequence,
        )
