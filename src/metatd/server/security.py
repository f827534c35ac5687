"""Who may call which route, from where, and with how much.

`SecurityMiddleware` applies the `AccessPolicy` and the `RequestLimits` to every request.
"""

import asyncio
import base64
import hmac
import ipaddress
import math
import re
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote
from metatd.io.tables.whole import read_whole
from metatd.server.errors import error_response
from metatd.server.monitoring import Monitor
from metatd.server.paths import ANNIF, PAGE_PATHS, QUEUE, RECONCILE, is_under

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MAX_BODY_BYTES = 4_000_000

_MIN_TOKEN_LENGTH = 8
_CHALLENGE = {"www-authenticate": "Bearer"}
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_NEEDS_A_TOKEN = "so the service needs a token. Set METATD_TOKEN, or pass --token or --reviewers."

_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_DEFAULT_PORT = re.compile(r":(80|443)$")
_ORIGIN = re.compile(r"https?://([^/]+)")
_PUBLIC_URL = re.compile(r"https?://([^/]+)[^?#\s]*")

_BODY_TIMEOUT_SECONDS = 30
_BURST_SECONDS = 2
_MAX_TRACKED_CLIENTS = 10_000
_NOT_RATE_LIMITED = ("/health", "/ready", "/metrics")

_PAGE_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
_PREVIEW_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors "


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


@lru_cache
def is_loopback(host: str) -> bool:
    address = _ip_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _host_name(host_and_port: str) -> str | None:
    """In lower case, without the port or an IPv6 address's brackets. None if it is malformed."""
    match = _HOST_AND_PORT.fullmatch(host_and_port.lower())
    return match and (match[1] or match[2])


def _host_of_origin(origin: str) -> str | None:
    match = _ORIGIN.fullmatch(origin.lower())
    return match and _host_name(match[1])


def _token_in(authorization: str, accept_basic: bool) -> bytes:
    scheme, _, credentials = authorization.partition(" ")
    if accept_basic and scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.encode() if scheme.lower() == "bearer" else b""


@dataclass(frozen=True)
class AccessPolicy:
    host: str = "127.0.0.1"  # The address that the service listens on.
    token: str | None = None
    reviewers: Mapping[str, str] = field(default_factory=dict)  # Their names, by token.
    allowed_hosts: Sequence[str] = ()  # Each may have a port.
    allowed_origins: Sequence[str] = ()  # Other sites whose pages may call the service.
    public_url: str | None = None  # By which clients reach the service through a proxy.
    open_apis: bool = False  # Whether Annif's suggestions and reconciling need no token.

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"[!-~]+", token) for token in self._tokens):
            raise InputError("The token must be ASCII, with no spaces, and not empty.")
        if self.public_url is not None:
            match = _PUBLIC_URL.fullmatch(self.public_url)
            if not (match and _host_name(match[1])):
                raise InputError(
                    f"--url must be like https://example.org/codes, not {quote(self.public_url)}."
                )
        for name in self.allowed_hosts:
            if not (_host_name(name) or _ip_address(name)):
                raise InputError(f"--allow-host takes a name, or name:port, not {quote(name)}.")
        for origin in self.allowed_origins:
            if not _host_of_origin(origin.rstrip("/")):
                raise InputError(
                    f"--allow-origin takes a site like https://example.org, not {quote(origin)}."
                )
        for name in (self.host, *sorted(self._host_names)):
            if not self._tokens and not is_loopback(name):
                shown = name or "every address"
                raise InputError(f"Other machines could reach {shown}, {_NEEDS_A_TOKEN}")

    @cached_property
    def url_prefix(self) -> str:
        return unquote(urlsplit(self.public_url or "").path).rstrip("/")

    @cached_property
    def frame_ancestors(self) -> str:
        """The sites that may show a class's preview in a frame, as OpenRefine does."""
        return " ".join(["'self'", "localhost:*", "127.0.0.1:*", *self._other_origins])

    @cached_property
    def _tokens(self) -> list[str]:
        return [*self.reviewers] if self.token is None else [self.token, *self.reviewers]

    @cached_property
    def _page_sites(self) -> set[str]:
        """The hosts, with any ports, under which browsers see the service's page."""
        sites = [*self.allowed_hosts, urlsplit(self.public_url or "").netloc]
        return {_DEFAULT_PORT.sub("", site.lower()) for site in sites if site}

    @cached_property
    def _host_names(self) -> set[str]:
        return {_host_name(site) or site for site in self._page_sites}

    @cached_property
    def _other_origins(self) -> list[str]:
        origins = (origin.lower().rstrip("/") for origin in self.allowed_origins)
        return [_DEFAULT_PORT.sub("", origin) for origin in origins]

    def allows_host(self, host_header: str) -> bool:
        """Another site can point one of its names at this machine, but not an IP address.

        Starlette's TrustedHostMiddleware takes a list of names, so it cannot allow every address
        and yet refuse unknown names.
        """
        name = _host_name(host_header)
        if not name:
            return False
        if is_loopback(name) or name in self._host_names:
            return True
        if is_loopback(self.host):
            return False
        machine_names = (self.host.lower(), socket.gethostname().lower())
        return name in machine_names or _ip_address(name) is not None

    def allows_cross_origin(self, origin: str, path: str) -> bool:
        """Whether a page of another site may call this route and read its response."""
        if origin.lower() in self._other_origins:
            return True
        host = _host_of_origin(origin)
        return host is not None and is_loopback(host) and is_under(path, RECONCILE)

    def check_host_and_origin(self, host_header: str, origin: str | None, path: str) -> None:
        """CORS would only hide the response from another site's page. This stops the request."""
        if not self.allows_host(host_header):
            raise HTTPException(400, "Unexpected Host header. Allow a name with --allow-host.")
        if origin is None:
            return
        site = origin.partition("//")[2].lower()
        is_same_origin = site == host_header.lower() or site in self._page_sites
        if not is_same_origin and not self.allows_cross_origin(origin, path):
            raise HTTPException(
                403, "Requests from other origins are refused. Allow one with --allow-origin."
            )

    def authenticate(self, method: str, path: str, headers: Headers) -> str | None:
        """Refuses a request that lacks a needed token. Returns the reviewer whose token it has."""
        if not self._tokens:
            if any(name in headers for name in _PROXY_HEADERS):
                raise HTTPException(403, f"This request came through a proxy, {_NEEDS_A_TOKEN}")
            return None

        # Clients of these two APIs can only put a password in the address. A browser would send
        # such a password unasked, so it opens no other route.
        accept_basic = is_under(path, ANNIF) or is_under(path, RECONCILE)
        sent = _token_in(headers.get("authorization", ""), accept_basic)
        matches = [token for token in self._tokens if hmac.compare_digest(sent, token.encode())]
        if matches:
            reviewer = self.reviewers.get(matches[0])
            if self.reviewers and reviewer is None and is_under(path, QUEUE):
                raise HTTPException(401, "The review needs a reviewer's own token.", _CHALLENGE)
            return reviewer
        if self._needs_no_token(method, path):
            return None
        raise HTTPException(401, "Send the token as 'Authorization: Bearer TOKEN'.", _CHALLENGE)

    def _needs_no_token(self, method: str, path: str) -> bool:
        is_read = method in ("GET", "HEAD")
        if is_read and (path in PAGE_PATHS or path == "/ready"):
            return True
        if not self.open_apis:
            return False
        if is_under(path, ANNIF):
            return is_read or path.rstrip("/").endswith(("/suggest", "/suggest-batch"))
        return is_under(path, RECONCILE)


def read_reviewers(path: FilePath) -> dict[str, str]:
    """Each reviewer's name by token, from a table with the columns `name` and `token`."""
    columns = ("name", "token")
    table = read_whole(path, "reviewers", columns, lambda header: set(columns) <= set(header))
    reviewers: dict[str, str] = {}
    for row, name, token in zip(table.rows, table.cells("name"), table.cells("token"), strict=True):
        if not name or len(token) < _MIN_TOKEN_LENGTH or token in reviewers:
            raise InputError(
                f"{path}, row {row}: each reviewer needs a 'name', and a 'token' of their own with "
                f"{_MIN_TOKEN_LENGTH} characters or more."
            )
        reviewers[token] = name
    if not reviewers:
        raise InputError(f"{path} has no reviewers.")
    return reviewers


def reviewer_of(scope: Scope, claimed_name: str) -> str:
    """The owner of a reviewer's token cannot go by another name."""
    return str(scope.get("reviewer") or " ".join(claimed_name.split()))


@dataclass
class RequestLimits:
    max_bytes: int = MAX_BODY_BYTES
    max_rate: float | None = None  # Requests a second, for each client.
    # By client, when its requests so far would have ended at that rate. The latest client is last.
    _busy_until: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.max_bytes < 1 or not (self.max_rate is None or 0 < self.max_rate < math.inf):
            raise InputError("--max-bytes and --max-rate must be above 0.")

    def count_request(self, client: str) -> None:
        """Refuses a client that is more than one burst ahead of the rate."""
        if self.max_rate is None:
            return
        now = time.monotonic()
        busy_until = max(self._busy_until.pop(client, now), now)
        self._busy_until[client] = busy_until
        seconds_early = busy_until - now - _BURST_SECONDS
        if seconds_early > 0:
            raise HTTPException(
                429,
                f"The limit is {self.max_rate:g} requests a second. Send several texts in one.",
                {"retry-after": str(math.ceil(seconds_early))},
            )
        self._busy_until[client] += 1 / self.max_rate
        if len(self._busy_until) > _MAX_TRACKED_CLIENTS:
            del self._busy_until[next(iter(self._busy_until))]

    async def read_body(self, headers: Headers, receive: Receive) -> bytes:
        """The whole body, if it is small enough and arrives in time.

        Starlette's RequestBodyLimitMiddleware has no time limit, and its 413 is plain text that
        does not name the limit, where clients are promised JSON.
        """
        self._check_size(int(headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
                while True:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise HTTPException(400, "The request was cut short.")
                    body += message.get("body", b"")
                    self._check_size(len(body))
                    if not message.get("more_body", False):
                        return bytes(body)
        except TimeoutError as error:
            raise HTTPException(408, "The request took too long to arrive.") from error

    def _check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise HTTPException(413, f"The limit for a request is {self.max_bytes:,} bytes.")


def _check_media_type(path: str, headers: Headers) -> None:
    """Another site's page can send a form unasked, so only routes that change nothing take one."""
    takes_form = is_under(path, RECONCILE) or (is_under(path, ANNIF) and path.endswith("/suggest"))
    expected = FORM if takes_form else JSON
    if headers.get("content-type", "").partition(";")[0].strip().lower() != expected:
        name = "a form" if takes_form else "JSON"
        raise HTTPException(415, f"Send {name}, with 'Content-Type: {expected}'.")


def _security_headers(content_policy: str) -> list[tuple[bytes, bytes]]:
    return [
        (b"x-content-type-options", b"nosniff"),
        (b"cache-control", b"no-store"),
        (b"content-security-policy", content_policy.encode()),
    ]


class SecurityMiddleware:
    """Checks each request before it is routed, adds the response's headers, and records both."""

    def __init__(
        self, app: ASGIApp, access: AccessPolicy, limits: RequestLimits, monitor: Monitor
    ) -> None:
        self._app = app
        self._access = access
        self._limits = limits
        self._monitor = monitor
        self._page_headers = _security_headers(_PAGE_POLICY)
        self._preview_headers = _security_headers(_PREVIEW_POLICY + access.frame_ancestors)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        prefix = self._access.url_prefix
        if prefix and scope["path"].startswith(f"{prefix}/"):  # A proxy may have taken it off.
            scope["path"] = scope["path"].removeprefix(prefix)
        app, body = await self._admit(scope, receive)

        unread: list[Message] = [{"type": "http.request", "body": body}]
        status = 500

        async def replay_body() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *self._response_headers(scope)]
            await send(message)

        try:
            await app(scope, replay_body, send_with_headers)
        finally:
            self._monitor.record_request(scope, status, time.perf_counter() - started, body)

    async def _admit(self, scope: Scope, receive: Receive) -> tuple[ASGIApp, bytes]:
        """Returns what will respond, which may be a refusal, and the request's body."""
        method = scope["method"]
        path = scope["path"]
        headers = Headers(scope=scope)
        origin = headers.get("origin")
        cors_origin = origin if origin and self._access.allows_cross_origin(origin, path) else None
        # A browser sends no token with a preflight. CORSMiddleware answers it, and no route does.
        is_preflight = (
            cors_origin and method == "OPTIONS" and "access-control-request-method" in headers
        )

        app = self._app
        body = b""
        try:
            self._access.check_host_and_origin(headers.get("host", ""), origin, path)
            reviewer = None if is_preflight else self._access.authenticate(method, path, headers)
            scope["reviewer"] = reviewer
            if path not in _NOT_RATE_LIMITED:
                address = scope["client"][0] if scope["client"] else ""
                self._limits.count_request(reviewer or address)
            if method == "POST":
                _check_media_type(path, headers)
            body = await self._limits.read_body(headers, receive)
        except HTTPException as error:
            app = error_response(path, error)
            if is_preflight:  # CORSMiddleware would put its approval in place of the refusal.
                return app, body
        else:
            if self._access.url_prefix and path == self._access.url_prefix:
                # The page's relative links need the final slash.
                location = f"{str(self._access.public_url).rstrip('/')}/"
                app = Response(status_code=308, headers={"location": location})

        if cors_origin:  # It is made for each request, since the allowed origins vary by path.
            app = CORSMiddleware(
                app,
                allow_origins=[cors_origin],
                allow_methods=["GET", "HEAD", "POST"],
                allow_headers=["authorization", "x-requested-with"],
                expose_headers=["metatd-model"],
            )
        return app, body

    def _response_headers(self, scope: Scope) -> list[tuple[bytes, bytes]]:
        is_preview = is_under(scope["path"], RECONCILE)
        headers = self._preview_headers if is_preview else self._page_headers
        if model_version := scope.get("model_version"):
            return [*headers, (b"metatd-model", model_version.encode())]
        return headers
