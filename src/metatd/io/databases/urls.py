"""A database's URL, in a form that is safe to show."""

import re
from typing import Any, Self

from metatd.core.errors import InputError

_URL = re.compile(r"(?:jdbc:)?([a-z][a-z\d]+)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_DIALECTS = {
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "sqlite": "sqlite",
    "duckdb": "duckdb",
}
_EXAMPLES = "postgresql://USER@HOST/NAME, sqlite:///FILE or duckdb:///FILE"


def is_url(value: object) -> bool:
    return isinstance(value, str) and "://" in value[:40] and bool(_URL.match(value))


def without_urls(message: str) -> str:
    """For a message that is not ours. A password may hold spaces, so all the rest goes too."""
    return re.sub(r"://.*", "://...", message, flags=re.DOTALL)


class DatabaseUrl(str):
    """As a string it lacks its password and parameters, so no message or file can get them."""

    dialect: str
    location: str  # What the driver opens: a file's path, or the whole URL.
    query: str = ""  # What to read.
    table: str = ""  # What to write.
    readers: list[Any]  # The streams of rows that have not ended, each with its connection.

    @classmethod
    def parse(cls, typed: str, query: str = "", table: str = "") -> Self:
        match = _URL.fullmatch(typed)
        assert match
        scheme, rest = match.groups()
        dialect = _DIALECTS.get(scheme.lower())
        if dialect is None:
            raise InputError(
                f"Cannot use a URL that starts with {scheme}://. Give a file, or {_EXAMPLES}."
            )
        if dialect == "postgresql":
            url = cls(f"{dialect}://{_without_secrets(rest)}")
            url.location = f"{dialect}://{rest}"
        elif rest.startswith("/") and rest.strip("/"):
            url = cls(f"{dialect}://{rest}")
            url.location = rest[1:]
        else:
            raise InputError(
                f"Write {dialect}:///FILE with three slashes, or with four for an absolute path."
            )
        url.dialect = dialect
        url.query = query
        url.table = table
        url.readers = []
        return url

    @property
    def database_name(self) -> str:
        return re.split(r"[/\\]", self)[-1]

    def may_read(self, other: Any) -> bool:
        """Whether its query names the table that `other` writes, in a database of that name."""
        if not isinstance(other, DatabaseUrl) or other.dialect != self.dialect:
            return False
        names = {self.database_name, other.database_name} - {""}
        table = re.escape(other.table.rpartition(".")[2])
        return len(names) < 2 and bool(re.search(rf"(?<!\w){table}(?!\w)", self.query, re.I))


def _without_secrets(rest: str) -> str:
    """A driver would take part of an unescaped password for a host or a port, and print it."""
    credentials, _, place = rest.rpartition("@")
    if re.search(r"[@/?]", credentials):
        raise InputError(
            "The database's URL is ambiguous. In a password or a parameter, write @ as %40, / as "
            "%2F and ? as %3F. Or put the password in the variable PGPASSWORD."
        )
    user = credentials.partition(":")[0]
    place = place.partition("?")[0]
    hosts, slash, name = place.partition("/")
    if not all(re.fullmatch(r"(\[.*\]|[^:]*)(:\d*)?", host) for host in hosts.split(",")):
        raise InputError(f"The database's URL has no valid host and port. Write {_EXAMPLES}.")
    return f"{user}@{hosts}{slash}{name}" if user else place
