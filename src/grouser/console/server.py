"""The web server, on loopback and in a thread of its own."""

import errno
import functools
import secrets
import socket
import sys
import threading
import time
from collections.abc import Mapping
from typing import Self

import uvicorn
from starlette.types import Receive, Scope, Send

from grouser.console.auth import AuthMiddleware
from grouser.console.controller import ConsoleController, Seat
from grouser.console.routes import make_app
from grouser.support.errors import InputError

_DEFAULT_PORTS = {"operator": 8742, "instructor": 8743}
_OPTIONS = {"operator": "--port", "instructor": "--instructor-port"}
_MAX_MESSAGE_SIZE = 2**18  # bytes from a page
_SHUTDOWN_GRACE = 0.2  # s for the last messages to reach the pages


def listen(port: int | None, seat: Seat = "operator") -> socket.socket:
    """Open a listening socket on loopback. With None it takes the default port, or any free one if that is in use."""
    listener = socket.socket()
    if sys.platform != "win32":  # where it would let two servers share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", _DEFAULT_PORTS[seat] if port is None else port))
        listener.listen()
    except OSError as error:
        listener.close()
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened: {error.strerror}"
        raise InputError(f"{_OPTIONS[seat]} {port}: {cause}; give another, or 0 for any that is free") from None
    return listener


class WebServer:
    """A context manager that serves one controller after another. Each seat has its own port and its own token."""

    def __init__(self, listeners: Mapping[Seat, socket.socket]) -> None:
        self.urls: dict[Seat, str] = {}
        self._guards: dict[int, AuthMiddleware] = {}
        for seat, listener in listeners.items():
            port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
            self.urls[seat] = f"http://127.0.0.1:{port}/?token={token}"
            self._guards[port] = AuthMiddleware(functools.partial(self._serve_seat, seat), token, port)
        config = uvicorn.Config(
            self._serve,
            interface="asgi3",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # it would hold the token
            proxy_headers=False,
            server_header=False,
            ws_max_size=_MAX_MESSAGE_SIZE,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=(list(listeners.values()),), name="console", daemon=True
        )

    def show(self, controller: ConsoleController) -> None:
        """Pages that connect from now on get this controller."""
        self._controller, self._app = controller, make_app(controller)
        if not self._thread.ident:
            self._thread.start()

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._guards[scope["server"][1]](scope, receive, send)

    async def _serve_seat(self, seat: Seat, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app({**scope, "seat": seat}, receive, send)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._thread.ident:
            self._controller.end("The console was closed from its terminal.")
            time.sleep(_SHUTDOWN_GRACE)
            self._server.should_exit = True
            self._thread.join(5)
