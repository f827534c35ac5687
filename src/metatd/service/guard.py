"""What a request must pass before any route sees it."""

import asyncio
import hmac
import ipaddress
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.io.tables.whole import read_whole

MAX_BODY = 4_000_000
PAGE_FILES = {"/": "index.html"} | {
    f"/{name}": name
    for name in (
        "page.css",
        "page.js",
        "parts.js",
        "review.js",
        "list.js",
        "classes.js",
        "reasons.js",
        "team.js",
    )
}
_BODY_SECONDS = 30
_SHORTEST_TOKEN = 8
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
    reviewers: Mapping[str, str] = field(default_factory=dict)  # Their names, by token.

    def __post_init__(self) -> None:
        tokens = [*self.reviewers, *[self.token or ""] * (self.token is not None)]
        if not all(re.fullmatch(r"[!-~]+", token) for token in tokens):
            raise InputError("The token must be ASCII, with no spaces, and not empty.")
        if not tokens and not is_loopback(self.host):
            raise InputError(
                f"Other machines could reach {self.host or 'every address'}, so the service needs "
                "a token. Set METATD_TOKEN, or pass --token or --reviewers."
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

    def check(self, method: str, path: str, headers: Headers) -> str | None:
        """Returns the reviewer whose token it is."""
        if not self.expects(host := headers.get("host", "")):
            raise RefusalError(400, "Unexpected Host header. Allow a name with --allow-host.")
        reads = method in ("GET", "HEAD")
        origin = headers.get("origin", f"//{host}").partition("//")[2]
        if not reads and origin.lower() != host.lower():
            raise RefusalError(403, "Requests from other origins are refused.")
        reviewer = None
        if (self.token is not None or self.reviewers) and not (reads and path in PAGE_FILES):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            known = filter(None, [self.token, *self.reviewers])
            fitting = [own for own in known if hmac.compare_digest(given.encode(), own.encode())]
            if scheme.lower() != "bearer" or not fitting:
                raise RefusalError(401, "Send the token as 'Authorization: Bearer TOKEN'.")
            reviewer = self.reviewers.get(fitting[0])
            if self.reviewers and reviewer is None and path.startswith(("/queue", "/review")):
                raise RefusalError(401, "The review needs a reviewer's own token.")
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if method == "POST" and media_type != "application/json":
            raise RefusalError(415, "Send JSON, with 'Content-Type: application/json'.")
        return reviewer


def read_reviewers(path: FilePath) -> dict[str, str]:
    """From a table of `name` and `token`."""
    names = "name", "token"
    table = read_whole(path, "reviewers", names, lambda keys: {*names} <= {*keys})
    reviewers: dict[str, str] = {}
    for row, name, token in zip(table.rows, *map(table.cells, names), strict=True):
        if not name or len(token) < _SHORTEST_TOKEN or token in reviewers:
            raise InputError(
                f"{path}, row {row}: each reviewer needs a 'name', and a 'token' of their own with "
                f"{_SHORTEST_TOKEN} characters or more."
            )
        reviewers[token] = name
    if not reviewers:
        raise InputError(f"{path} has no reviewers.")
    return reviewers


def reviewer_of(scope: Scope, given: str) -> str:
    """A token's owner cannot go by another name."""
    return str(scope.get("reviewer") or " ".join(given.split()))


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
            scope["reviewer"] = self.access.check(scope["method"], scope["path"], headers)
            unread = [await _whole_body(headers, receive)]
        except RefusalError as refusal:
            status, detail = refusal.args
            challenge = {"www-authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"detail": detail}, status, challenge)(scope, receive, send_safely)
        else:
            await self.app(scope, replay, send_safely)
