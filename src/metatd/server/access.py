"""Who may ask for what, and from where."""

import base64
import hmac
import ipaddress
import re
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote
from metatd.io.tables.whole import read_whole
from metatd.server.refusals import ANNIF, RECONCILE, RefusalError, is_under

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
_SHORTEST_TOKEN = 8
_CHALLENGE = {"www-authenticate": "Bearer"}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_USUAL_PORT = re.compile(r":(80|443)$")
_ORIGIN = re.compile(r"https?://([^/]+)")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_GIVE_A_TOKEN = "so the service needs a token. Set METATD_TOKEN, or pass --token or --reviewers."


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


@lru_cache
def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _name_in(authority: str) -> str | None:
    match = _HOST.fullmatch(authority.lower())
    return match and (match[1] or match[2])


def _host_of_origin(origin: str) -> str | None:
    match = _ORIGIN.fullmatch(origin.lower())
    return match and _name_in(match[1])


def _token_in(header: str, may_be_basic: bool) -> bytes:
    scheme, _, given = header.partition(" ")
    if may_be_basic and scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(given).partition(b":")[2]
    return given.encode() if scheme.lower() == "bearer" else b""


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    token: str | None = None
    names: Sequence[str] = ()  # Each may have a port.
    reviewers: Mapping[str, str] = field(default_factory=dict)  # Their names, by token.
    url: str | None = None  # By which clients reach it through a proxy.
    opens_apis: bool = False  # Whether Annif's suggestions and reconciling need no token.
    origins: Sequence[str] = ()  # Other sites whose pages may call the service.

    def __post_init__(self) -> None:
        tokens = [*self.reviewers, *[self.token or ""] * (self.token is not None)]
        if not all(re.fullmatch(r"[!-~]+", token) for token in tokens):
            raise InputError("The token must be ASCII, with no spaces, and not empty.")
        parts = re.fullmatch(r"https?://([^/]+)[^?#\s]*", self.url or "")
        if self.url is not None and not (parts and _name_in(parts[1])):
            raise InputError(
                f"--url must be like https://example.org/codes, not {quote(self.url)}."
            )
        for name in self.names:
            if not (_name_in(name) or _address(name)):
                raise InputError(f"--allow-host takes a name, or name:port, not {quote(name)}.")
        for origin in self.origins:
            if not _host_of_origin(origin.rstrip("/")):
                raise InputError(
                    f"--allow-origin takes a site like https://example.org, not {quote(origin)}."
                )
        public = [name for name in (self.host, *sorted(self._allowed)) if not is_loopback(name)]
        if public and not tokens:
            shown = public[0] or "every address"
            raise InputError(f"Other machines could reach {shown}, {_GIVE_A_TOKEN}")

    @cached_property
    def prefix(self) -> str:
        return unquote(urlsplit(self.url or "").path).rstrip("/")

    @cached_property
    def _sites(self) -> set[str]:
        """Under which browsers see this service's own page."""
        given = [*self.names, *filter(None, [urlsplit(self.url or "").netloc])]
        return {_USUAL_PORT.sub("", site.lower()) for site in given}

    @cached_property
    def _allowed(self) -> set[str]:
        return {_name_in(site) or site for site in self._sites}

    @cached_property
    def _other_sites(self) -> list[str]:
        return [_USUAL_PORT.sub("", origin.lower().rstrip("/")) for origin in self.origins]

    @cached_property
    def frame_ancestors(self) -> str:
        """The sites that may show a class's preview in a frame, as OpenRefine does."""
        return " ".join(["'self'", "localhost:*", "127.0.0.1:*", *self._other_sites])

    def lets_read(self, origin: str, path: str) -> bool:
        """Whether a page of another site may call this route and read its answer."""
        if origin.lower() in self._other_sites:
            return True
        host = _host_of_origin(origin)
        return host is not None and is_loopback(host) and is_under(path, RECONCILE)

    def expects(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        if not (host := _name_in(header)):
            return False
        if is_loopback(host) or host in self._allowed:
            return True
        own_names = self.host.lower(), socket.gethostname().lower()
        return not is_loopback(self.host) and (host in own_names or _address(host) is not None)

    def check(self, method: str, path: str, headers: Headers) -> str | None:
        """Returns the reviewer whose token it is."""
        if not self.expects(host := headers.get("host", "")):
            raise RefusalError(400, "Unexpected Host header. Allow a name with --allow-host.")
        reads, reconciles = method in ("GET", "HEAD"), is_under(path, RECONCILE)
        origin = headers.get("origin", f"//{host}")
        site = origin.partition("//")[2].lower()
        if site != host.lower() and site not in self._sites:
            if not self.lets_read(origin, path):
                raise RefusalError(
                    403, "Requests from other origins are refused. Allow one with --allow-origin."
                )
            if method == "OPTIONS":  # A browser asks this first, and sends no token with it.
                return None
        if self.token is None and not self.reviewers:
            if any(name in headers for name in _PROXY_HEADERS):
                raise RefusalError(403, f"This request came through a proxy, {_GIVE_A_TOKEN}")
            return None
        of_apis = reconciles or is_under(path, ANNIF)
        # Their clients can only put a password in the address. A browser would send that one
        # unasked, so it opens no other route.
        given = _token_in(headers.get("authorization", ""), of_apis)
        known = filter(None, [self.token, *self.reviewers])
        if fitting := [own for own in known if hmac.compare_digest(given, own.encode())]:
            reviewer = self.reviewers.get(fitting[0])
            if self.reviewers and reviewer is None and is_under(path, "/queue"):
                raise RefusalError(401, "The review needs a reviewer's own token.", _CHALLENGE)
            return reviewer
        only_asks = reads or reconciles or path.rstrip("/").endswith(("/suggest", "/suggest-batch"))
        if (reads and (path in PAGE_FILES or path == "/ready")) or (
            of_apis and self.opens_apis and only_asks
        ):
            return None
        raise RefusalError(401, "Send the token as 'Authorization: Bearer TOKEN'.", _CHALLENGE)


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
