"""Stops the motors of a client that has gone."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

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
        self._last: dict[str, Command] = {}
        self._arms: dict[str, Hashable] = {}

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
                self._moving[motor], self._last[motor] = owner, Command(motor, mode, setpoint)

    def hold(self) -> bool:
        """Brake every motor that clients have left moving, until `release`. Says if there were any."""
        self._backend.command([Command(motor, "speed", 0.0) for motor in self._moving])
        return bool(self._moving)

    def release(self) -> None:
        self._backend.command([self._last[motor] for motor in self._moving])

    def follow(self, owner: Hashable, trajectory: Mapping[str, Any]) -> None:
        """Start an arm's move, from the arguments of the service "follow"."""
        self._backend.call("follow", trajectory)
        self.take_arm(owner, trajectory["arm"], trajectory["joints"])

    def take_arm(self, owner: Hashable, arm: str, joints: Sequence[str]) -> None:
        """Note that a move of these joints has begun."""
        self._take_over()
        self._arms[arm] = owner
        for joint in joints:
            self._moving.pop(joint, None)

    def stop_arms(self, owner: Hashable) -> bool:
        """Break off the owner's moves, and say if there were any. Grippers keep their hold."""
        arms = [arm for arm, its_owner in self._arms.items() if its_owner == owner]
        moving = [arm for arm in arms if self._backend.call("arm", {"arm": arm})["moving"]]
        for arm in moving:
            self._backend.call("stop_arm", {"arm": arm, "reason": "the client that moved it has left"})
        return bool(moving)

    def stop(self, owner: Hashable) -> bool:
        """Brake the owner's wheels, and its other motors unless they hold a position. Says if there were any."""
        motors = [motor for motor, its_owner in self._moving.items() if its_owner == owner]
        self.command(owner, [Command(motor, "speed", 0.0) for motor in motors])
        return bool(motors)
