"""Who sent a request: the tokens of `serve`, and those of a project's app."""

import base64
import hmac
import re
import secrets
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote
from metatd.io.tables.whole import read_whole
from metatd.project.team import CODER, ROLES, SUPERVISOR, Person, Team
from metatd.server.paths import ANNIF, PAGE_FILES, PROBES, QUEUE, RECONCILE, is_under

_MIN_TOKEN_LENGTH = 8
_CHALLENGE = {"www-authenticate": "Bearer"}
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_NEEDS_A_TOKEN = "so the service needs a token. Set METATD_TOKEN, or pass --token or --reviewers."

_UNNAMED = Person("", SUPERVISOR)  # Gives their own name, and may do everything.
STRANGER = Person("", "")  # On a route that needs no token.


class Tokens(Protocol):
    def authenticate(self, method: str, path: str, headers: Headers) -> Person:
        """Who sent the request. It is refused if it lacks a token that it needs."""


@dataclass(frozen=True)
class ServiceTokens:
    """`serve` has no roles, so whoever is let in counts as a supervisor."""

    token: str | None
    reviewers: Mapping[str, Person]  # By token.
    outside_name: str | None  # By which other machines could reach the service.
    open_apis: bool = False  # Whether Annif's suggestions and reconciling need no token.

    def __post_init__(self) -> None:
        check_tokens(self.token, self.reviewers)
        if self.outside_name and self.token is None and not self.reviewers:
            raise InputError(f"Other machines could reach {self.outside_name}, {_NEEDS_A_TOKEN}")

    def authenticate(self, method: str, path: str, headers: Headers) -> Person:
        if self.token is None and not self.reviewers:
            _refuse_proxy(headers)
            return _UNNAMED

        # Clients of these two APIs can only put a password in the address. A browser would send
        # such a password unasked, so it opens no other route.
        sent = _token_in(headers, accept_basic=is_under(path, ANNIF) or is_under(path, RECONCILE))
        if reviewer := _owner_of(sent, self.reviewers):
            return Person(reviewer.name, SUPERVISOR)
        if _is_same(sent, self.token):
            if self.reviewers and is_under(path, QUEUE):
                raise HTTPException(401, "The review needs a reviewer's own token.", _CHALLENGE)
            return _UNNAMED
        if _is_public(method, path, PAGE_FILES) or self._is_open_api(method, path):
            return _UNNAMED
        raise HTTPException(401, "Send the token as 'Authorization: Bearer TOKEN'.", _CHALLENGE)

    def _is_open_api(self, method: str, path: str) -> bool:
        if not self.open_apis:
            return False
        if is_under(path, ANNIF):
            is_suggestion = path.rstrip("/").endswith(("/suggest", "/suggest-batch"))
            return method in ("GET", "HEAD") or is_suggestion
        return is_under(path, RECONCILE)


@dataclass(frozen=True)
class ProjectTokens:
    """People are named in a file of reviewers, or else in the project's own team."""

    token: str | None  # For everybody, until anybody is named. Then it is only for probes.
    reviewers: Mapping[str, Person]  # By token.
    team: Team
    is_reachable: bool  # From other machines.
    public_paths: Collection[str]  # The page's own files.
    # For whoever started the app, so that they are never locked out.
    run_token: str = field(default_factory=secrets.token_urlsafe, repr=False)

    @property
    def people(self) -> list[Person]:
        return list(dict.fromkeys(self.reviewers.values())) or self.team.members

    @property
    def needs_token(self) -> bool:
        return self.is_reachable or self.token is not None or bool(self.people)

    def authenticate(self, method: str, path: str, headers: Headers) -> Person:
        if not self.needs_token:
            _refuse_proxy(headers)
            return _UNNAMED

        sent = _token_in(headers, accept_basic=False)
        person = _owner_of(sent, self.reviewers) if self.reviewers else self.team.owner_of(sent)
        if person:
            return person
        is_shared = _is_same(sent, self.token)
        if _is_same(sent, self.run_token) or (is_shared and not self.people):
            return _UNNAMED
        if _is_public(method, path, self.public_paths) or (is_shared and path in PROBES):
            return STRANGER
        problem = "That token does not open this project. " if sent else ""
        raise HTTPException(401, f"{problem}Sign in with your own link or token.", _CHALLENGE)


def read_reviewers(path: FilePath, with_roles: bool = False) -> dict[str, Person]:
    """By token, from a table with the columns `name`, `token` and perhaps `role`."""
    columns = ("name", "token", "role")
    table = read_whole(path, "reviewers", columns, lambda header: {"name", "token"} <= set(header))
    reviewers: dict[str, Person] = {}
    for row, name, token, cell in zip(table.rows, *map(table.cells, columns), strict=True):
        if not name or len(token) < _MIN_TOKEN_LENGTH or token in reviewers:
            raise InputError(
                f"{path}, row {row}: each reviewer needs a 'name', and a 'token' of their own with "
                f"{_MIN_TOKEN_LENGTH} characters or more."
            )
        role = cell.lower() or CODER
        if with_roles and role not in ROLES:
            raise InputError(
                f"{path}, row {row}: a 'role' is coder or supervisor, not {quote(cell)}."
            )
        reviewers[token] = Person(name, role)
    if not reviewers:
        raise InputError(f"{path} has no reviewers.")
    if with_roles and all(person.role != SUPERVISOR for person in reviewers.values()):
        raise InputError(
            f"{path} has no supervisor, so none of its people could upload or export. "
            "Write supervisor beside a name, in a column 'role'."
        )
    return reviewers


def check_tokens(token: str | None, own_tokens: Iterable[str]) -> None:
    tokens = own_tokens if token is None else [token, *own_tokens]
    if not all(re.fullmatch(r"[!-~]+", token) for token in tokens):
        raise InputError("The token must be ASCII, with no spaces, and not empty.")


def _refuse_proxy(headers: Headers) -> None:
    if any(name in headers for name in _PROXY_HEADERS):
        raise HTTPException(403, f"This request came through a proxy, {_NEEDS_A_TOKEN}")


def _token_in(headers: Headers, accept_basic: bool) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if accept_basic and scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.encode() if scheme.lower() == "bearer" else b""


def _is_same(sent: bytes, token: str | None) -> bool:
    return token is not None and hmac.compare_digest(sent, token.encode())


def _owner_of(sent: bytes, people: Mapping[str, Person]) -> Person | None:
    owners = [person for token, person in people.items() if _is_same(sent, token)]
    return owners[0] if owners else None


def _is_public(method: str, path: str, page_paths: Collection[str]) -> bool:
    return method in ("GET", "HEAD") and (path in page_paths or path == "/ready")
