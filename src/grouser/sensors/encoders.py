"""The joints' encoders and the motor drivers' read-outs."""

from grouser.dynamics.protocol import History
from grouser.interface.messages import JointReading
from grouser.sensors.settings import EncoderSettings
from grouser.sensors.timing import Schedule, WhiteNoise, generator


class Encoders:
    """Where a motor acts through a spring, the encoder is on the far side: it reads the joint, not the motor."""

    def __init__(self, settings: EncoderSettings, past: History, seed: int) -> None:
        self.schedule = Schedule(settings.rate, settings.delay)
        self._settings, self._past = settings, past
        self._bias = settings.bias * generator(seed, "encoder bias").standard_normal(len(past.joints))
        self._noise = WhiteNoise(seed, "encoders", 2 * len(past.joints))

    def sample(self, sequence: int) -> JointReading:
        past, time = self._past, self.schedule.trigger(sequence)
        moment = past.at(time)
        position_noise, speed_noise = self._noise[sequence].reshape(2, -1)
        position = past.joint_positions(moment) + self._bias + self._settings.noise * position_noise
        speed = past.joint_speeds(moment) + self._settings.speed_noise * speed_noise
        return JointReading(
            dict(zip(past.joints, position.tolist(), strict=True)),
            dict(zip(past.joints, speed.tolist(), strict=True)),
            dict(zip(past.motors, moment.torque.tolist(), strict=True)),
            dict(zip(past.motors, (moment.torque / past.torque_constants).tolist(), strict=True)),
            dict(zip(past.motors, moment.power.tolist(), strict=True)),
            time,
            sequence,
        )
