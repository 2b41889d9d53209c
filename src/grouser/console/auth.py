"""Admits only a browser on this machine that has this run's token, and refuses requests from other sites."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)  # any port, for ssh -L
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class AuthMiddleware:
    """The first request has the token in its URL. A cookie then carries it for the page's own requests."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._cookie = f"grouser-{port}"  # browsers share cookies among a host's ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        refusal = self._refusal(connection)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if not refusal and "token" in connection.query_params:
                    headers.append("Set-Cookie", f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        if not refusal:
            await self._app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # before it is accepted, this is a 403
        else:
            await PlainTextResponse(f"{refusal}\n", 403)(scope, receive, send_with_headers)

    def _refusal(self, connection: HTTPConnection) -> str | None:
        hosts, origins = connection.headers.getlist("host"), connection.headers.getlist("origin")
        if len(hosts) != 1 or not _LOOPBACK.fullmatch(hosts[0]):
            return "The console answers only as 127.0.0.1 or localhost."
        if any(origin.lower() != f"http://{hosts[0].lower()}" for origin in origins):
            return "The console does not answer other sites."
        own_page = connection.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        token = connection.query_params.get("token", connection.cookies.get(self._cookie, "") if own_page else "")
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return "Open the whole address that grouser console printed, with its token. Each run has a new one."
        return None
