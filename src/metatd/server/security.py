"""`SecurityMiddleware` applies the `sites`, the `tokens` and the `limits` to every request."""

import time

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from metatd.server.errors import error_response
from metatd.server.limits import RequestLimits
from metatd.server.monitoring import Monitor
from metatd.server.paths import ANNIF, PROBES, RECONCILE, UPLOADS, is_under
from metatd.server.sites import SitePolicy
from metatd.server.tokens import STRANGER, Tokens

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
_FILE = "application/octet-stream"
_MEDIA_NAMES = {JSON: "JSON", FORM: "a form", _FILE: "the file's bytes"}

_PAGE_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
_PREVIEW_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors "


def reviewer_of(scope: Scope, claimed_name: str) -> str:
    """The owner of a reviewer's token cannot go by another name."""
    return str(scope.get("reviewer") or " ".join(claimed_name.split()))


def _takes_form(path: str) -> bool:
    """Another site's page can send a form unasked, so only routes that change nothing take one."""
    return is_under(path, RECONCILE) or (is_under(path, ANNIF) and path.endswith("/suggest"))


def _check_media_type(headers: Headers, expected: str) -> None:
    if headers.get("content-type", "").partition(";")[0].strip().lower() != expected:
        raise HTTPException(415, f"Send {_MEDIA_NAMES[expected]}, with 'Content-Type: {expected}'.")


def _replaying(body: bytes, receive: Receive) -> Receive:
    """For a body that has been read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _security_headers(content_policy: str) -> list[tuple[bytes, bytes]]:
    return [
        (b"x-content-type-options", b"nosniff"),
        (b"cache-control", b"no-store"),
        (b"content-security-policy", content_policy.encode()),
    ]


class SecurityMiddleware:
    """Checks each request before it is routed, adds the response's headers, and records both."""

    def __init__(
        self,
        app: ASGIApp,
        sites: SitePolicy,
        tokens: Tokens,
        limits: RequestLimits,
        monitor: Monitor,
    ) -> None:
        self._app = app
        self._sites = sites
        self._tokens = tokens
        self._limits = limits
        self._monitor = monitor
        self._page_headers = _security_headers(_PAGE_POLICY)
        self._preview_headers = _security_headers(_PREVIEW_POLICY + sites.frame_ancestors)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        prefix = self._sites.url_prefix
        if prefix and scope["path"].startswith(f"{prefix}/"):  # A proxy may have taken it off.
            scope["path"] = scope["path"].removeprefix(prefix)
        app, body, receive = await self._admit(scope, receive)
        status = 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *self._response_headers(scope)]
            await send(message)

        try:
            await app(scope, receive, send_with_headers)
        finally:
            self._monitor.record_request(scope, status, time.perf_counter() - started, body)

    async def _admit(self, scope: Scope, receive: Receive) -> tuple[ASGIApp, bytes, Receive]:
        """Returns what will respond, which may be a refusal; the body; and how it is received."""
        method = scope["method"]
        path = scope["path"]
        headers = Headers(scope=scope)
        origin = headers.get("origin")
        cors_origin = origin if origin and self._sites.allows_cross_origin(origin, path) else None
        # A browser sends no token with a preflight. CORSMiddleware answers it, and no route does.
        is_preflight = (
            cors_origin and method == "OPTIONS" and "access-control-request-method" in headers
        )

        app = self._app
        body = b""
        try:
            self._sites.check_host_and_origin(headers.get("host", ""), origin, path)
            person = STRANGER if is_preflight else self._tokens.authenticate(method, path, headers)
            scope["reviewer"] = person.name or None
            scope["role"] = person.role
            if path not in PROBES:
                address = scope["client"][0] if scope["client"] else ""
                self._limits.count_request(person.name or address)
            if method == "POST" and path == UPLOADS and self._limits.max_upload is not None:
                _check_media_type(headers, _FILE)
                receive = self._limits.limit_upload(headers, receive)
            else:
                if method == "POST":
                    _check_media_type(headers, FORM if _takes_form(path) else JSON)
                body = await self._limits.read_body(headers, receive)
                receive = _replaying(body, receive)
        except HTTPException as error:
            app = error_response(path, error)
            if is_preflight:  # CORSMiddleware would put its approval in place of the refusal.
                return app, body, receive
        else:
            if self._sites.url_prefix and path == self._sites.url_prefix:
                # The page's relative links need the final slash.
                location = f"{str(self._sites.public_url).rstrip('/')}/"
                app = Response(status_code=308, headers={"location": location})

        if cors_origin:  # It is made for each request, since the allowed origins vary by path.
            app = CORSMiddleware(
                app,
                allow_origins=[cors_origin],
                allow_methods=["GET", "HEAD", "POST"],
                allow_headers=["authorization", "x-requested-with"],
                expose_headers=["metatd-model"],
            )
        return app, body, receive

    def _response_headers(self, scope: Scope) -> list[tuple[bytes, bytes]]:
        is_preview = is_under(scope["path"], RECONCILE)
        headers = self._preview_headers if is_preview else self._page_headers
        if model_version := scope.get("model_version"):
            return [*headers, (b"metatd-model", model_version.encode())]
        return headers
