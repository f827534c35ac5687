"""By which names the service may be reached, and which sites' pages may call it."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from starlette.exceptions import HTTPException

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.server.paths import RECONCILE, is_under

_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_DEFAULT_PORT = re.compile(r":(80|443)$")
_ORIGIN = re.compile(r"https?://([^/]+)")
_PUBLIC_URL = re.compile(r"https?://([^/]+)[^?#\s]*")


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


@dataclass(frozen=True)
class SitePolicy:
    host: str = "127.0.0.1"  # The address that the service listens on.
    allowed_hosts: Sequence[str] = ()  # Each may have a port.
    allowed_origins: Sequence[str] = ()  # Other sites whose pages may call the service.
    public_url: str | None = None  # By which clients reach the service through a proxy.

    def __post_init__(self) -> None:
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

    @cached_property
    def outside_name(self) -> str | None:
        """A name by which other machines could reach the service, if there is any."""
        for name in (self.host, *sorted(self._host_names)):
            if not is_loopback(name):
                return name or "every address"
        return None

    @cached_property
    def url_prefix(self) -> str:
        return unquote(urlsplit(self.public_url or "").path).rstrip("/")

    @cached_property
    def frame_ancestors(self) -> str:
        """The sites that may show a class's preview in a frame, as OpenRefine does."""
        return " ".join(["'self'", "localhost:*", "127.0.0.1:*", *self._other_origins])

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
