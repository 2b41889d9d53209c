"""The web server, on loopback and in a thread of its own."""

import errno
import secrets
import socket
import sys
import threading
import time
from typing import Self

import uvicorn

from grouser.console.auth import AuthMiddleware
from grouser.console.controller import ConsoleController
from grouser.console.routes import make_app
from grouser.support.errors import InputError

DEFAULT_PORT = 8742
_MAX_MESSAGE_SIZE = 2**18  # bytes from a page
_SHUTDOWN_GRACE = 0.2  # s for the last messages to reach the pages


def listen(port: int | None) -> socket.socket:
    """Open a listening socket on loopback. With None it takes the default port, or any free one if that is in use."""
    listener = socket.socket()
    if sys.platform != "win32":  # where it would let two servers share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", DEFAULT_PORT if port is None else port))
        listener.listen()
    except OSError as error:
        listener.close()
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened: {error.strerror}"
        raise InputError(f"--port {port}: {cause}; give another, or 0 for any that is free") from None
    return listener


class WebServer:
    """A context manager that serves `controller` at `url`."""

    def __init__(self, controller: ConsoleController, listener: socket.socket) -> None:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{port}/?token={token}"
        config = uvicorn.Config(
            AuthMiddleware(make_app(controller), token, port),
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
        self._controller = controller
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="console", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._controller.end("The console was closed from its terminal.")
        time.sleep(_SHUTDOWN_GRACE)
        self._server.should_exit = True
        self._thread.join(5)
