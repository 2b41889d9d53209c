"""The services and parameters of the rclpy node."""

import contextlib
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from grouser.links.ros.transport import Parameters, Reply
from grouser.support.errors import InputError

_SPIN_PERIOD = 0.015  # s of the wall clock. A turn of rclpy's executor costs as much as a step of the physics.
_REFRESH_PERIOD = 0.25  # s
_SIM_TIME = "use_sim_time"
_ROS_OWN = (_SIM_TIME, "start_type_description_service")
_ClientGone = rclpy_implementation.RCLError  # what an answer to a client that has left may raise


class Polled(ReentrantCallbackGroup):
    """Keeps the executor from taking an entity's messages, so that they are taken in order and between two steps."""

    def can_execute(self, entity: Any) -> bool:
        return False


class RclpyControls:
    def __init__(self, node: Any) -> None:
        self._node, self._executor = node, SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._services: list[tuple[Any, Callable[[Reply], None]]] = []
        self._parameters: Parameters | None = None
        self._is_refreshing = False
        self._spun_at = self._refreshed_at = -math.inf

    def offer(self, service: str, on_call: Callable[[Reply], None]) -> None:
        server = self._node.create_service(Trigger, f"~/{service}", print, callback_group=Polled())
        self._services.append((server, on_call))

    def declare(self, parameters: Parameters) -> list[str]:
        node, self._parameters = self._node, parameters
        given = {name: one.value for name, one in node.get_parameters_by_prefix("").items() if name not in _ROS_OWN}
        for name in given:
            node.undeclare_parameter(name)
        known = {name: value for name, value in given.items() if name in parameters.values()}
        try:
            parameters.check(known)
        except InputError as error:
            raise InputError(f"--ros-args: {error}") from None
        parameters.apply(known)
        for name, value in parameters.values().items():
            # With a fixed type, `ros2 param set` would refuse 2 for 2.0.
            node.declare_parameter(name, value, ParameterDescriptor(dynamic_typing=True), ignore_override=True)
        node.add_on_set_parameters_callback(partial(self._check, parameters))
        node.add_post_set_parameters_callback(partial(self._apply, parameters))
        return [name for name in given if name not in known]

    def _changes(self, asked: list[Any]) -> dict[str, Any]:
        return {} if self._is_refreshing else {one.name: one.value for one in asked}

    def _check(self, parameters: Parameters, asked: list[Any]) -> Any:
        changes = self._changes(asked)
        try:
            if changes.pop(_SIM_TIME, False) is not False:
                raise InputError(f"{_SIM_TIME}: this node is the source of the clock, and follows none")
            parameters.check(changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, parameters: Parameters, asked: list[Any]) -> None:
        parameters.apply({name: value for name, value in self._changes(asked).items() if name != _SIM_TIME})

    def refresh(self) -> None:
        self._refreshed_at, values = time.monotonic(), self._parameters.values() if self._parameters else {}
        stale = [
            Parameter(name, value=now) for name, now in values.items() if self._node.get_parameter(name).value != now
        ]
        if stale:
            self._is_refreshing = True
            self._node.set_parameters_atomically(stale)
            self._is_refreshing = False

    def attend(self) -> None:
        now = time.monotonic()
        if now >= self._refreshed_at + _REFRESH_PERIOD:
            self.refresh()
        if now >= self._spun_at + _SPIN_PERIOD:
            self._spun_at = now
            with contextlib.suppress(_ClientGone):
                self._executor.spin_once(timeout_sec=0)
        for server, on_call in self._services:
            with server.handle:
                request, header = server.handle.service_take_request(Trigger.Request)
            if request is not None and header is not None:
                on_call(partial(_reply, server, header))

    def close(self) -> None:
        self._executor.shutdown()


def _reply(server: Any, header: Any, success: bool, message: str) -> None:
    with contextlib.suppress(_ClientGone):
        server.send_response(Trigger.Response(success=success, message=message), header)
