"""What a request must pass before any route sees it."""

import asyncio
import hmac
import ipaddress
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from metatd.core.errors import InputError

MAX_BODY = 4_000_000
PAGE_FILES = {"/": "index.html"} | {
    f"/{name}": name for name in ("page.css", "page.js", "parts.js", "review.js")
}
_BODY_SECONDS = 30
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_SAFETY = {
    "content-security-policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class RefusalError(Exception):
    """With a status and a message."""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    token: str | None = None
    names: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise InputError("The token must be ASCII, with no spaces, and not empty.")
        if self.token is None and not is_loopback(self.host):
            raise InputError(
                f"Other machines could reach {self.host or 'every address'}, so the service needs "
                "a token. Set METATD_TOKEN, or pass --token."
            )

    def expects(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        if not (match := _HOST.fullmatch(header.lower())):
            return False
        host = match[1] or match[2]
        if is_loopback(host) or host in map(str.lower, self.names):
            return True
        own_names = self.host.lower(), socket.gethostname().lower()
        return not is_loopback(self.host) and (host in own_names or _address(host) is not None)

    def check(self, method: str, path: str, headers: Headers) -> None:
        if not self.expects(host := headers.get("host", "")):
            raise RefusalError(400, "Unexpected Host header. Allow a name with --allow-host.")
        reads = method in ("GET", "HEAD")
        origin = headers.get("origin", f"//{host}").partition("//")[2]
        if not reads and origin.lower() != host.lower():
            raise RefusalError(403, "Requests from other origins are refused.")
        if self.token is not None and not (reads and path in PAGE_FILES):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = hmac.compare_digest(given.encode(), self.token.encode())
            if scheme.lower() != "bearer" or not right:
                raise RefusalError(401, "Send the token as 'Authorization: Bearer TOKEN'.")
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if method == "POST" and media_type != "application/json":
            raise RefusalError(415, "Send JSON, with 'Content-Type: application/json'.")


async def _whole_body(headers: Headers, receive: Receive) -> Message:
    body, more = bytearray(), True
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while max(len(body), int(headers.get("content-length", 0))) <= MAX_BODY:
                if not more:
                    return {"type": "http.request", "body": bytes(body)}
                message = await receive()
                body += message.get("body", b"")
                more = message.get("more_body", False)
    except TimeoutError as error:
        raise RefusalError(408, "The request took too long to arrive.") from error
    raise RefusalError(413, f"The limit for a request is {MAX_BODY:,} bytes.")


@dataclass
class Guard:
    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY)
            await send(message)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        headers = Headers(scope=scope)
        try:
            self.access.check(scope["method"], scope["path"], headers)
            unread = [await _whole_body(headers, receive)]
        except RefusalError as refusal:
            status, detail = refusal.args
            challenge = {"www-authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"detail": detail}, status, challenge)(scope, receive, send_safely)
        else:
            await self.app(scope, replay, send_safely)
