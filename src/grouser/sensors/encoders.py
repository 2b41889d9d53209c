"""The joints' encoders and the motor drivers' read-outs."""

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
        self._settings, self._history = settings, history
        self._bias = settings.bias * generator(seed, "encoder bias").standard_normal(len(history.joints))
        self._noise = WhiteNoise(seed, "encoders", 2 * len(history.joints))

    def sample(self, sequence: int) -> JointReading:
        history, time = self._history, self.schedule.trigger(sequence)
        state = history.at(time)
        position_noise, speed_noise = self._noise[sequence].reshape(2, -1)
        position = history.joint_positions(state) + self._bias + self._settings.noise * position_noise
        speed = history.joint_speeds(state) + self._settings.speed_noise * speed_noise
        return JointReading(
            dict(zip(history.joints, position.tolist(), strict=True)),
            dict(zip(history.joints, speed.tolist(), strict=True)),
            dict(zip(history.motors, state.torque.tolist(), strict=True)),
            dict(zip(history.motors, (state.torque / history.torque_constants).tolist(), strict=True)),
            dict(zip(history.motors, state.power.tolist(), strict=True)),
            time,
            sequence,
        )
