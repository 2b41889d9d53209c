"""The motor drivers, as the device that takes a rover's commands."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import cast

from grouser.dynamics.engine import Engine
from grouser.dynamics.protocol import DriveCondition, Dynamics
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
        self._conditions: dict[str, Mapping[str, DriveCondition]] = {}
        self.actions["motors"] = self._apply

    def command(self, commands: Sequence[Command]) -> None:
        """Only the commands that change something are logged."""
        limited = [self._limited(command) for command in commands]
        if changes := [new for new in limited if not self._holds(new)]:
            self._act("motors", changes)

    def _holds(self, command: Command) -> bool:
        if command.motor in (waiting := self.state.get("waiting", {})):
            return bool(waiting[command.motor] == [command.mode, command.setpoint])
        return self._engine.holds(self._indices[command.motor], command.mode, command.setpoint)

    def can_lose_power(self) -> None:
        self.state["waiting"] = {}

    def set_powered(self, powered: bool) -> None:
        """Without power the wheels are told to stand, and their commands wait until it returns."""
        engine, waiting = cast(Engine, self._engine), self.state["waiting"]
        if powered:
            for motor in list(waiting):
                engine.command(self._indices[motor], *waiting.pop(motor))
        elif not waiting:
            for motor in (wheel.name for wheel in engine.rover.wheels if wheel.name in self._indices):
                waiting[motor] = list(engine.drivers.command_of(self._indices[motor]))
                engine.command(self._indices[motor], "speed", 0.0)

    def impair(self, cause: str, conditions: Mapping[str, DriveCondition]) -> None:
        """Replace what one cause does to the motors. Causes multiply.

        This is neither logged nor saved, so the cause has to repeat in a replay, and to call again when it resumes.
        """
        changed = self._conditions.get(cause, {}).keys() | conditions.keys()
        self._conditions[cause] = conditions
        for motor in changed:
            causes = [
                self._conditions[one][motor] for one in sorted(self._conditions) if motor in self._conditions[one]
            ]
            torque, voltage = math.prod(one.torque for one in causes), math.prod(one.voltage for one in causes)
            condition = DriveCondition(torque, voltage, any(one.locked for one in causes))
            cast(Engine, self._engine).drivers.set_condition(self._indices[motor], condition)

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
            if motor in self.state.get("waiting", ()):
                self.state["waiting"][motor] = [mode, float(setpoint)]
            else:
                self._engine.command(self._indices[motor], mode, float(setpoint))
        if self.on_commands:
            self.on_commands([Command(*command) for command in commands])
