"""The motor drivers, as the device that takes a rover's commands."""

import math
from collections.abc import Callable, Sequence

from grouser.dynamics.protocol import Dynamics
from grouser.interface.messages import Command
from grouser.sensors.device import Act, DeviceBase
from grouser.support.errors import InputError, unknown_name


class Motors(DeviceBase):
    def __init__(self, engine: Dynamics, act: Act) -> None:
        super().__init__()
        self._engine, self._act, self._joints = engine, act, engine.rover.joints
        self._indices = {name: index for index, name in enumerate(engine.motors)}
        #: Called with the commands that take effect, in a replay too.
        self.on_commands: Callable[[Sequence[Command]], None] | None = None
        self.actions["motors"] = self._apply

    def command(self, commands: Sequence[Command]) -> None:
        """Only the commands that change something are logged."""
        limited = [self._limited(command) for command in commands]
        changes = [new for new in limited if not self._engine.holds(self._indices[new.motor], new.mode, new.setpoint)]
        if changes:
            self._act("motors", changes)

    def _limited(self, command: Command) -> Command:
        if command.motor not in self._indices:
            raise InputError(unknown_name("motor", command.motor, self._indices))
        joint = self._joints[command.motor]
        assert joint.motor
        reach = {"torque": joint.motor.max_torque, "speed": joint.motor.max_speed, "position": math.inf}[command.mode]
        lower, upper = joint.limits if command.mode == "position" and joint.limits else (-reach, reach)
        return Command(command.motor, command.mode, min(max(command.setpoint, lower), upper))

    def _apply(self, commands: Sequence[Command]) -> None:
        for motor, mode, setpoint in commands:
            self._engine.command(self._indices[motor], mode, float(setpoint))
        if self.on_commands:
            self.on_commands([Command(*command) for command in commands])
