"""What every request passes, on its way to a route and back."""

import time
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from metatd.server.access import Access
from metatd.server.limits import Limits
from metatd.server.monitoring import Monitor
from metatd.server.refusals import ANNIF, RECONCILE, RefusalError, is_under, refusal

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
_PROBES = ("/health", "/ready", "/metrics")
_SAFETY = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_PAGE_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
_PREVIEW_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors "
_CROSS_ORIGIN = [
    (b"access-control-allow-headers", b"authorization, content-type, x-requested-with"),
    (b"access-control-expose-headers", b"metatd-model"),
    (b"vary", b"origin"),
]


def _check_media_type(path: str, headers: Headers) -> None:
    """Another site's page can send a form unasked, so only routes that change nothing take one."""
    is_form = is_under(path, RECONCILE) or (is_under(path, ANNIF) and path.endswith("/suggest"))
    name, wanted = ("a form", FORM) if is_form else ("JSON", JSON)
    if headers.get("content-type", "").partition(";")[0].strip().lower() != wanted:
        raise RefusalError(415, f"Send {name}, with 'Content-Type: {wanted}'.")


@dataclass
class Guard:
    app: ASGIApp
    access: Access
    limits: Limits
    monitor: Monitor

    def _answer_headers(self, path: str, request: Headers) -> list[tuple[bytes, bytes]]:
        policy = _PAGE_POLICY
        if is_under(path, RECONCILE):
            policy = _PREVIEW_POLICY + self.access.frame_ancestors
        headers = [*_SAFETY, (b"content-security-policy", policy.encode())]
        origin = request.get("origin")
        if origin and self.access.lets_read(origin, path):
            headers += [(b"access-control-allow-origin", origin.encode()), *_CROSS_ORIGIN]
        return headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status, body = time.perf_counter(), 500, b""
        prefix, method, path = self.access.prefix, scope["method"], scope["path"]
        if prefix and path.startswith(f"{prefix}/"):  # A proxy may have taken it off already.
            scope["path"] = path = path.removeprefix(prefix)
        headers = Headers(scope=scope)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *self._answer_headers(path, headers)]
                if trace := scope.get("trace"):
                    message["headers"].append((b"metatd-model", trace.encode()))
            await send(message)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        app = self.app
        unread: list[Message] = []
        try:
            scope["reviewer"] = reviewer = self.access.check(method, path, headers)
            if path not in _PROBES:
                self.limits.count(reviewer or (scope["client"] or [""])[0])
            if method == "POST":
                _check_media_type(path, headers)
            body = await self.limits.whole_body(headers, receive)
            unread.append({"type": "http.request", "body": body})
            if method == "OPTIONS" and "origin" in headers:
                app = Response(status_code=204)
            elif prefix and path == prefix:  # The page's own addresses need the slash.
                app = Response(None, 308, {"location": f"{str(self.access.url).rstrip('/')}/"})
        except RefusalError as refused:
            app = refusal(path, *refused.args)
        try:
            await app(scope, replay, send_with_headers)
        finally:
            self.monitor.note_request(scope, status, time.perf_counter() - start, body)
