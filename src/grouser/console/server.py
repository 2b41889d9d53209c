"""The web server, on loopback and in a thread of its own."""

import errno
import secrets
import socket
import sys
import threading
import time
from typing import Self

import uvicorn

from grouser.console.guard import Guard
from grouser.console.pages import make_app
from grouser.console.post import Post
from grouser.support.errors import InputError

USUAL_PORT = 8742
_LARGEST_MESSAGE = 2**18  # bytes from a page
_FAREWELL = 0.2  # s for the last news to reach the pages


def listen(port: int | None) -> socket.socket:
    """Claim a port on loopback. With None it is the usual one, or any if that is taken."""
    listener = socket.socket()
    if sys.platform != "win32":  # where it would let two servers share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", USUAL_PORT if port is None else port))
        listener.listen()
    except OSError as error:
        listener.close()
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened: {error.strerror}"
        raise InputError(f"--port {port}: {cause}; give another, or 0 for any that is free") from None
    return listener


class Server:
    """A context in which `post` is served at `url`."""

    def __init__(self, post: Post, listener: socket.socket) -> None:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{port}/?token={token}"
        config = uvicorn.Config(
            Guard(make_app(post), token, port),
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # it would hold the token
            proxy_headers=False,
            server_header=False,
            ws_max_size=_LARGEST_MESSAGE,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        self._post = post
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="console", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._post.end("The console was closed from its terminal.")
        time.sleep(_FAREWELL)
        self._server.should_exit = True
        self._thread.join(5)
