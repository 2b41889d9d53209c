"""Stops the motors of a client that has gone."""

from collections.abc import Callable, Hashable, Sequence

from grouser.interface.backend import Backend
from grouser.interface.messages import Command
from grouser.interface.rover import finite
from grouser.support.errors import InputError, unknown_name

_MODES = ("torque", "speed", "position")


class MotorWatchdog:
    """All commands pass through here, so that each motor is known to belong to whoever commanded it last."""

    def __init__(self, backend: Backend, take_over: Callable[[], None]) -> None:
        self._backend, self._take_over = backend, take_over
        self._joints = backend.briefing.description.joints
        self._moving: dict[str, Hashable] = {}

    def command(self, owner: Hashable, commands: Sequence[Command]) -> None:
        """Checks them again, since they come from another program. If one is bad, none is obeyed."""
        for motor, mode, setpoint in commands:
            if mode not in _MODES:
                raise InputError(unknown_name("mode", mode, _MODES))
            finite(setpoint, f"motor {motor}: the {mode}")
        if commands:
            self._take_over()
        self._backend.command(commands)
        for motor, mode, setpoint in commands:
            at_rest = setpoint == 0 if mode == "speed" else mode == "position" and self._joints[motor].role != "wheel"
            if at_rest:
                self._moving.pop(motor, None)
            else:
                self._moving[motor] = owner

    def stop(self, owner: Hashable) -> bool:
        """Brake the owner's wheels, and its other motors unless they hold a position. Says if there were any."""
        motors = [motor for motor, its_owner in self._moving.items() if its_owner == owner]
        self.command(owner, [Command(motor, "speed", 0.0) for motor in motors])
        return bool(motors)
