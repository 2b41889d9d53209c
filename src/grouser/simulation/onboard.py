"""The backend of `sim.rover`: the rover in process, where waiting is what moves simulated time."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from grouser.interface.messages import Briefing, Command
from grouser.support.errors import InputError, unknown_name

if TYPE_CHECKING:
    from grouser.simulation.recorder import Recorder
    from grouser.simulation.simulation import Simulation


class InProcess:
    def __init__(self, simulation: "Simulation", briefing: Briefing) -> None:
        self.briefing = briefing
        self.recorder: Recorder | None = None
        self._simulation, self._engine = simulation, simulation._engine
        self._motors = {name: index for index, name in enumerate(self._engine.motors)}
        self._joints = briefing.description.joints
        simulation._actions["motors"] = self._set_motors

    def now(self) -> float:
        return self._engine.time

    def wait_until(self, time: float) -> None:
        """Time moves in whole steps, up to the first that is not before `time`."""
        self._simulation._advance(self._engine.steps_until(time))

    def command(self, commands: Sequence[Command]) -> None:
        limited = [self._limited(command) for command in commands]
        changes = [new for new in limited if not self._engine.holds(self._motors[new.motor], new.mode, new.setpoint)]
        if changes:
            self._simulation._act("motors", changes)

    def _limited(self, command: Command) -> Command:
        if command.motor not in self._motors:
            raise InputError(unknown_name("motor", command.motor, self._motors))
        joint = self._joints[command.motor]
        assert joint.motor
        reach = {"torque": joint.motor.max_torque, "speed": joint.motor.max_speed, "position": math.inf}[command.mode]
        lower, upper = joint.limits if command.mode == "position" and joint.limits else (-reach, reach)
        return Command(command.motor, command.mode, min(max(command.setpoint, lower), upper))

    def _set_motors(self, commands: Sequence[Command]) -> None:
        for motor, mode, setpoint in commands:
            self._engine.command(self._motors[motor], mode, float(setpoint))
        if self.recorder:
            self.recorder.commanded([Command(*command) for command in commands])

    def read(self, stream: str, after: int, most: int) -> list[Any]:
        source = self._simulation._sources[stream]
        if source.schedule.newest(self.now()) <= after:
            self.wait_until(source.schedule.ready(after + 1))
        unread = source.schedule.unread(self.now(), after, most) or [after + 1]
        return [self.sample(stream, sequence) for sequence in unread]

    def sample(self, stream: str, sequence: int) -> Any:
        message = self._simulation._sources[stream].sample(sequence)
        if self.recorder:
            self.recorder.sampled(stream, message)
        return message

    def call(self, service: str, arguments: Mapping[str, Any]) -> Any:
        services = self._simulation._services
        if service not in services:
            raise InputError(unknown_name("service", service, services))
        if self.recorder:
            return self.recorder.call(service, arguments, services[service])
        return services[service](**arguments)

    def close(self) -> None:
        """The simulation owns the rover, so there is nothing to let go of."""
