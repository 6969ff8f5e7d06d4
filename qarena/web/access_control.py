"""Checks each request's token or owner, origin, host and size, before any route sees it."""

import base64
import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qarena.web import limits
from qarena.web.connection_owner import from_owner

TOO_LARGE = f"the body is larger than the limit of {limits.BODY_BYTES >> 20} MB: split it"

_NOT_THE_OWNER = (
    "without a token this server answers only the user who started it, and this connection could not be traced to "
    "that user: for other users, a proxy or a container, start it with --token"
)
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip", "via")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class AccessControl:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if scope["method"] == "POST":  # Every body here is JSON, whatever `curl -d` calls it.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
        await (await self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    async def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if _is_foreign(headers) and not _follows_link(scope, headers):
            return _refuse(403, "pages of other sites may not use this server")
        if scope["path"] == "/healthz":
            return None
        if self._token is None:
            # DNS rebinding: a site can point its own name at 127.0.0.1, and a browser then takes it for this server's.
            if not is_loopback(_host_name(headers.get("host", "localhost"))):
                return _refuse(403, "without a token this server answers only as localhost: start it with --token")
            # A proxy's connection is its owner's, whoever is behind it.
            if any(name in headers for name in _PROXY_HEADERS) or not await from_owner(scope):
                return _refuse(403, _NOT_THE_OWNER)
        elif not secrets.compare_digest(_presented(headers.get("authorization", "")), self._token.encode()):
            message = "give the token: as 'Authorization: Bearer TOKEN', or in a browser as the password"
            return _refuse(401, message, {"WWW-Authenticate": 'Basic realm="qarena", charset="UTF-8"'})
        return _refuse(413, TOO_LARGE) if int(headers.get("content-length", 0)) > limits.BODY_BYTES else None


def _is_foreign(headers: Headers) -> bool:
    """Browsers say where a request comes from, and pages cannot make them lie. Other clients say nothing."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _follows_link(scope: Scope, headers: Headers) -> bool:
    return scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _presented(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.strip().encode("latin-1")
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""


def _refuse(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
