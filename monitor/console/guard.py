"""Who may use the console: on loopback, no other web page; elsewhere, nobody without the login."""

import base64
import secrets
import time
from collections import deque

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from monitor.config import is_loopback

_TRIES, _TRIES_WINDOW_S = 10, 60.0  # wrong logins from one address
_MAX_ADDRESSES = 1000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """HTTP Basic, because a browser then stays logged in while the daemon restarts."""

    def __init__(self, app: ASGIApp, login: tuple[str, str] | None) -> None:
        self._app = app
        self._expected = login and b"Basic " + base64.b64encode(":".join(login).encode())
        self._failures: dict[str, deque[float]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        refusal = _foreign(scope["method"], headers) or self._stranger(scope["client"][0], headers)
        await (refusal or self._app)(scope, receive, send_guarded)

    def _stranger(self, address: str, headers: Headers) -> Response | None:
        if not self._expected:
            # A page whose own name was made to resolve to this computer still sends that name.
            return None if _names_loopback(headers.get("host", "")) else _refuse("open the console as localhost")
        now_s, failures = time.monotonic(), self._failures.get(address, deque(maxlen=_TRIES))
        if len(failures) == _TRIES and now_s - failures[0] < _TRIES_WINDOW_S:
            return PlainTextResponse("too many wrong logins; wait a minute", 429)
        given = headers.get("authorization", "").encode("latin-1")
        if secrets.compare_digest(given, self._expected):
            return None
        if given:
            failures.append(now_s)
            self._failures[address] = failures
            if len(self._failures) > _MAX_ADDRESSES:
                del self._failures[next(iter(self._failures))]
        return PlainTextResponse("log in", 401, {"WWW-Authenticate": 'Basic realm="shipfire", charset="UTF-8"'})


def _foreign(method: str, headers: Headers) -> Response | None:
    linked = method == "GET" and headers.get("sec-fetch-dest") == "document"
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not linked:
        return _refuse("another web page may not use the console")
    if "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host"):
        return _refuse("another web page may not use the console")
    if method == "POST" and headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        return _refuse("a command has the Content-Type application/json")
    return None


def _names_loopback(host: str) -> bool:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name.lower() == "localhost" or is_loopback(name)


def _refuse(reason: str) -> Response:
    return PlainTextResponse(reason, 403)
