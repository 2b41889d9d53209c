"""The connected browser pages: the websocket protocol, and which page has control."""

import asyncio
import contextlib
import itertools
import json
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from grouser.console.controller import ConsoleController
from grouser.console.topic_cache import encode
from grouser.support.errors import GrouserError, InputError

MAX_VIEWERS = 32


@dataclass(eq=False)
class Viewer:
    socket: WebSocket
    name: str
    is_panel: bool  # a panel of a display wall, which cannot take control
    cameras: tuple[str, ...] = ()
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    ready: asyncio.Event = field(default_factory=asyncio.Event)  # it has drawn all that it was sent
    replies: list[str] = field(default_factory=list)


class Viewers:
    """A page sends {"do": COMMAND, "id": N, "with": {...}}, and gets a "reply" with that id once it is done.

    It is sent the changed topics and then "end", and nothing more until it says "next".
    """

    def __init__(self, controller: ConsoleController) -> None:
        self._controller, self._topics = controller, controller.topics
        self._cameras = controller.landscape.rover.cameras
        self._viewers: list[Viewer] = []
        self._in_control: Viewer | None = None
        self._numbers = itertools.count(1)

    async def serve(self, socket: WebSocket) -> None:
        if len(self._viewers) >= MAX_VIEWERS:
            await socket.close()
            return
        await socket.accept()
        loop = asyncio.get_running_loop()
        self._topics.on_change = lambda: loop.is_closed() or loop.call_soon_threadsafe(self._notify)
        name = _name(socket.query_params.get("name")) or f"operator {next(self._numbers)}"
        viewer = Viewer(socket, name, "panel" in socket.query_params)
        self._viewers.append(viewer)
        if not self._in_control and not viewer.is_panel:
            self._in_control = viewer
        viewer.ready.set()
        self._notify()
        sending = asyncio.create_task(self._send_updates(viewer))
        try:
            while (message := await socket.receive())["type"] == "websocket.receive":
                self._on_message(viewer, message.get("text") or "")
        finally:
            sending.cancel()
            self._disconnect(viewer)

    def _notify(self) -> None:
        for viewer in self._viewers:
            viewer.changed.set()

    async def _send_updates(self, viewer: Viewer) -> None:
        sent: dict[str, str | bytes] = {}
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):  # it closed in the midst of a message
            while True:
                await viewer.ready.wait()
                await viewer.changed.wait()
                viewer.changed.clear()
                latest = self._topics.messages() | {"seat": encode("seat", self._seat(viewer))}
                wanted = {f"picture/{name}" for name in viewer.cameras}
                latest = {key: item for key, item in latest.items() if key in wanted or not key.startswith("picture/")}
                batch = [item for key, item in latest.items() if sent.get(key) != item] + viewer.replies
                sent, viewer.replies = latest, []
                if batch:
                    viewer.ready.clear()
                    for item in (*batch, encode("end", None)):
                        await (
                            viewer.socket.send_text(item) if isinstance(item, str) else viewer.socket.send_bytes(item)
                        )

    def _seat(self, viewer: Viewer) -> dict[str, Any]:
        return {
            "name": viewer.name,
            "in_control": viewer is self._in_control,
            "controller": self._in_control and self._in_control.name,
            "viewers": sum(not other.is_panel for other in self._viewers),
            "panels": sum(other.is_panel for other in self._viewers),
        }

    def _on_message(self, viewer: Viewer, text: str) -> None:
        number = None
        try:
            message = json.loads(text)
            command, arguments, number = message["do"], message.get("with", {}), message.get("id")
            if not (isinstance(command, str) and isinstance(arguments, dict)):
                raise TypeError
            reply = self._dispatch(viewer, command, arguments)
        except GrouserError as error:
            reply = Future()
            reply.set_exception(error)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            reply = Future()
            reply.set_exception(InputError('a message must be JSON such as {"do": "stop", "id": 1, "with": {}}'))
        if reply:
            number = number if isinstance(number, int) else None
            asyncio.wrap_future(reply).add_done_callback(lambda done: self._reply(viewer, number, done))

    def _dispatch(self, viewer: Viewer, command: str, arguments: dict[str, Any]) -> "Future[Any] | None":
        if command == "next":
            viewer.ready.set()
        elif command == "look":
            viewer.cameras = tuple(name for name in self._cameras if name in arguments["cameras"])
            self._update_cameras()
        elif command == "rename":
            viewer.name = _name(arguments["name"]) or viewer.name
            self._notify()
        elif command == "take_control" and not viewer.is_panel:
            self._hand_control_to(viewer)
        elif viewer is not self._in_control:
            raise InputError("another viewer has control; take it first" if self._in_control else "take control first")
        elif command == "orbit":
            self._topics.publish("orbit", {key: [float(x) for x in arguments[key][:3]] for key in ("eye", "target")})
        else:
            return self._controller.submit(command, arguments, viewer.name)
        return None

    def _reply(self, viewer: Viewer, number: int | None, done: "asyncio.Future[Any]") -> None:
        error = done.exception()
        if error or number is not None:
            viewer.replies = [*viewer.replies[-100:], encode("reply", {"id": number, "error": error and str(error)})]
            viewer.changed.set()

    def _hand_control_to(self, viewer: Viewer | None) -> None:
        if self._in_control and self._in_control is not viewer:
            self._controller.submit("let_go", {}, self._in_control.name)
        self._in_control = viewer
        self._notify()

    def _disconnect(self, viewer: Viewer) -> None:
        self._viewers.remove(viewer)
        self._update_cameras()
        self._hand_control_to(None if viewer is self._in_control else self._in_control)

    def _update_cameras(self) -> None:
        wanted = {name for viewer in self._viewers for name in viewer.cameras}
        self._controller.cameras = tuple(name for name in self._cameras if name in wanted)
        self._notify()


def _name(typed: object) -> str:
    return typed.strip()[:40] if isinstance(typed, str) else ""
