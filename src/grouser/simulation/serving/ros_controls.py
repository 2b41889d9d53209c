"""What the ROS 2 node's services and parameters do to a server."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from grouser.links.ros.transport import Controls, Reply
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.serving.checkpoint import Checkpoint
from grouser.simulation.serving.server import Server
from grouser.support.errors import InputError, unknown_name

_FACTOR, _STEP = "real_time_factor", "step_duration"
_RANGES = {_FACTOR: (0.01, 100.0), _STEP: (0.001, 3600.0)}


class ServerParameters:
    """The pace, the length of a step, each device's parameters and the scenario's keys that can be adjusted."""

    def __init__(self, server: Server) -> None:
        self._server, self._scene = server, server.scene
        #: Simulated seconds that one call of `step` takes.
        self.step_duration = 0.1
        self._devices: dict[str, tuple[str, MountedDevice, str]] = {}
        for name, rover in self._scene.rovers.items():
            table = f"{name}.devices" if len(self._scene.rovers) > 1 else "devices"
            for device in rover.devices.values():
                if isinstance(device, MountedDevice):
                    for key in device.info.parameters:
                        self._devices[f"{table}.{device.info.device}.{key}"] = name, device, key

    def values(self) -> dict[str, float]:
        pace = {} if self._server.lockstep else {_FACTOR: self._server.speed}
        devices = {name: float(device.setpoints[key]) for name, (_, device, key) in self._devices.items()}
        return pace | {_STEP: self.step_duration} | devices | self._scene.adjustments.values

    def check(self, changes: Mapping[str, Any]) -> None:
        for name, value in changes.items():
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise InputError(f"{name} must be a number, not {value!r:.60}")
            if name in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]:
                raise InputError(f"{name} must be from {_RANGES[name][0]:g} to {_RANGES[name][1]:g}, not {value:g}")
            if name in self._devices:
                _, device, key = self._devices[name]
                device.checked({key: value})
        self._adjustments(changes)

    def apply(self, changes: Mapping[str, Any]) -> None:
        if _FACTOR in changes:
            self._server.speed = float(changes[_FACTOR])
        self.step_duration = float(changes.get(_STEP, self.step_duration))
        for name, (owner, device, key) in self._devices.items():
            if name in changes:
                rover = self._server.rovers[owner]
                rover.send_up(
                    partial(rover.backend.call, f"set/{device.info.device}", {"values": {key: changes[name]}})
                )
        if adjustments := self._adjustments(changes):
            self._scene.timeline.act("adjust", adjustments)

    def _adjustments(self, changes: Mapping[str, Any]) -> dict[str, float]:
        keys = {name: value for name, value in changes.items() if name in self._scene.adjustments.values}
        return self._scene.adjustments.checked(keys) if keys else {}


class RosControls:
    """`on_reset` is called once the scene is back at its start."""

    def __init__(self, server: Server, controls: Controls, on_reset: Callable[[], None]) -> None:
        self._server, self._controls, self._on_reset = server, controls, on_reset
        self._parameters = ServerParameters(server)
        for name in controls.declare(self._parameters):
            fault = (
                "lock-step has no pace" if name == _FACTOR else unknown_name("name", name, self._parameters.values())
            )
            server.report(f"the parameter {name} is ignored: {fault}")
        self._start = Checkpoint(server.scene)
        self._steps: list[tuple[float, Reply]] = []  # each call that waits, and the time that it waits for
        self.was_called = False
        calls = {"pause": self._pause, "resume": self._resume, "step": self._step, "reset": self._reset}
        for service, on_call in calls.items():
            controls.offer(service, partial(self._call, on_call))

    def _call(self, on_call: Callable[[Reply], None], reply: Reply) -> None:
        self.was_called = True
        on_call(reply)

    def attend(self) -> None:
        self._controls.attend()

    def answer_steps(self) -> None:
        """A step is over when its time has come, and all that was measured until then has been published."""
        while self._steps and self._server.has_reached(self._steps[0][0]) and not self._server.has_frames_due():
            self._steps.pop(0)[1](True, f"stepped to {self._time()}")

    def abandon_steps(self, reason: str) -> None:
        while self._steps:
            self._steps.pop(0)[1](False, reason)

    def _pause(self, reply: Reply) -> None:
        self._server.paused = True
        reply(True, f"paused at {self._time()}")

    def _resume(self, reply: Reply) -> None:
        self._server.paused = False
        reply(True, f"resumed at {self._time()}")

    def _step(self, reply: Reply) -> None:
        self._steps.append((self._server.step(self._parameters.step_duration), reply))

    def _reset(self, reply: Reply) -> None:
        self.abandon_steps("the scene was reset")
        self._server.reset(self._start)
        self._on_reset()
        self._controls.refresh()
        reply(True, f"reset to {self._time()}")

    def _time(self) -> str:
        return f"{self._server.physics.time:.3f} s"
