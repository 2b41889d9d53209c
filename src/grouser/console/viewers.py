"""The connected browser pages: the websocket protocol, and which page has control."""

import asyncio
import contextlib
import itertools
import json
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from grouser.console.controller import ConsoleController, Seat, Sender
from grouser.console.screen import Screen
from grouser.console.topic_cache import encode
from grouser.support.errors import GrouserError, InputError

MAX_VIEWERS = 32
_NO_SUCH_ROVER = 4404  # a websocket's code for closing
_USUAL_NAMES = {"operator": "operator", "instructor": "trainer"}


@dataclass(eq=False)
class Viewer:
    socket: WebSocket
    name: str
    seat: Seat
    screen: Screen
    is_panel: bool  # a window with one view, which cannot take control
    sensors: tuple[str, ...] = ()  # that it looks at
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    ready: asyncio.Event = field(default_factory=asyncio.Event)  # it has drawn all that it was sent
    replies: list[str] = field(default_factory=list)

    @property
    def sender(self) -> Sender:
        return Sender(self.name, self.seat, self.screen.name)


class Viewers:
    """A page sends {"do": COMMAND, "id": N, "with": {...}}, and gets a "reply" with that id once it is done.

    It is sent the changed topics and then "end", and nothing more until it says "next". One viewer has control of each
    rover: the first operator to arrive, or whoever takes it.
    """

    def __init__(self, controller: ConsoleController) -> None:
        self._controller = controller
        self._viewers: list[Viewer] = []
        self._in_control: dict[str, Viewer] = {}  # by rover

    async def serve(self, socket: WebSocket) -> None:
        query = socket.query_params
        seat: Seat = socket.scope["seat"] if socket.scope["seat"] in self._controller.screens else "operator"
        if len(self._viewers) >= MAX_VIEWERS:
            await socket.close()
            return
        await socket.accept()
        try:
            screen = self._controller.screen(seat, query.get("rover"))
        except InputError as error:
            await socket.close(_NO_SUCH_ROVER, str(error).encode()[:120].decode(errors="ignore"))
            return
        loop = asyncio.get_running_loop()
        screen.topics.on_change = lambda: loop.is_closed() or loop.call_soon_threadsafe(self._notify)
        viewer = Viewer(socket, "", seat, screen, "panel" in query)
        viewer.name = self._unused_name(viewer, query.get("name"))
        self._viewers.append(viewer)
        self._count()
        self._assign_control(screen.name)
        viewer.ready.set()
        sending = asyncio.create_task(self._send_updates(viewer))
        try:
            while (message := await socket.receive())["type"] == "websocket.receive":
                self._on_message(viewer, message.get("text") or "")
        finally:
            sending.cancel()
            self._disconnect(viewer)

    def _unused_name(self, viewer: Viewer, typed: object) -> str:
        """Two windows never share a name, since the record has to tell who did what."""
        taken = {other.name for other in self._viewers if other is not viewer and not other.is_panel}
        name = typed.strip()[:40] if isinstance(typed, str) else ""
        numbered = (f"{name or _USUAL_NAMES[viewer.seat]} {number}" for number in itertools.count(1 + bool(name)))
        return name if name and (viewer.is_panel or name not in taken) else next(n for n in numbered if n not in taken)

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
                latest = viewer.screen.topics.messages() | {"seat": encode("seat", self._seat(viewer))}
                latest = {key: item for key, item in latest.items() if key.partition("/")[2] in ("", *viewer.sensors)}
                batch = [item for key, item in latest.items() if sent.get(key) != item] + viewer.replies
                sent, viewer.replies = latest, []
                if batch:
                    viewer.ready.clear()
                    for item in (*batch, encode("end", None)):
                        await (
                            viewer.socket.send_text(item) if isinstance(item, str) else viewer.socket.send_bytes(item)
                        )

    def _seat(self, viewer: Viewer) -> dict[str, Any]:
        beside = [other for other in self._viewers if other.screen is viewer.screen]
        holder = self._in_control.get(viewer.screen.name)
        return {
            "name": viewer.name,
            "in_control": viewer is holder,
            "leads_windows": viewer is self._leader(viewer.screen),
            "controller": holder and holder.name,
            "viewers": sum(not other.is_panel for other in beside),
            "panels": sum(other.is_panel for other in beside),
        }

    def _leader(self, screen: Screen) -> Viewer | None:
        """The viewer whom the panel windows follow: the one in control, or else the first."""
        viewers = [self._in_control.get(screen.name), *self._viewers]
        return next((one for one in viewers if one and one.screen is screen and not one.is_panel), None)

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
        holder = self._in_control.get(viewer.screen.name)
        if command == "next":
            viewer.ready.set()
        elif command == "look":
            viewer.sensors = tuple(name for name in viewer.screen.sensors if name in arguments["cameras"])
            self._count()
        elif command == "rename":
            viewer.name = self._unused_name(viewer, arguments["name"])
            self._notify()
        elif command == "take_control" and not viewer.is_panel:
            self._hand_control_to(viewer.screen.name, viewer)
        elif command == "orbit":
            if viewer is self._leader(viewer.screen):
                orbit = {key: [float(x) for x in arguments[key][:3]] for key in ("eye", "target")}
                viewer.screen.topics.publish("orbit", orbit | {"stereo": str(arguments["stereo"])[:20]})
        elif viewer is holder or command in self._controller.open_commands.get(viewer.seat, ()):
            return self._controller.submit(command, arguments, viewer.sender)
        else:
            raise InputError(f"{holder.name} has control. Take it first." if holder else "Take control first.")
        return None

    def _reply(self, viewer: Viewer, number: int | None, done: "asyncio.Future[Any]") -> None:
        error = done.exception()
        if error or number is not None:
            viewer.replies = [*viewer.replies[-100:], encode("reply", {"id": number, "error": error and str(error)})]
            viewer.changed.set()

    def _hand_control_to(self, rover: str, viewer: Viewer | None) -> None:
        if (before := self._in_control.pop(rover, None)) and before is not viewer:
            self._controller.submit("let_go", {}, before.sender)
        if viewer:
            self._in_control[rover] = viewer
        self._notify()

    def _assign_control(self, rover: str) -> None:
        """Control of a rover that nobody has goes to the operator who has looked on longest."""
        if self._in_control.get(rover) not in self._viewers:
            waiting = (one for one in self._viewers if one.screen.name == rover and one.seat == "operator")
            self._hand_control_to(rover, next((one for one in waiting if not one.is_panel), None))

    def _disconnect(self, viewer: Viewer) -> None:
        self._viewers.remove(viewer)
        self._count()
        self._assign_control(viewer.screen.name)

    def _count(self) -> None:
        for screen in (one for screens in self._controller.screens.values() for one in screens.values()):
            viewers = [viewer for viewer in self._viewers if viewer.screen is screen]
            screen.looked_at = tuple(name for name in screen.sensors if any(name in one.sensors for one in viewers))
            screen.viewers = len(viewers)
        self._notify()
