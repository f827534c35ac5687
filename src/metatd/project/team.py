"""The people who may work on a project, with their roles. Only their tokens' hashes are stored."""

import hashlib
import secrets
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from metatd.core.errors import InputError, check_choice
from metatd.core.messages import quote
from metatd.project.database import ProjectDatabase, open_database

CODER = "coder"
SUPERVISOR = "supervisor"
ROLES = (CODER, SUPERVISOR)

_LONGEST_NAME = 100


class Person(NamedTuple):
    name: str
    role: str


def _hash(token: bytes) -> str:
    """A token is long and random, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token).hexdigest()


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


class Team:
    """It keeps the members in memory too, so that checking a token never waits for the disk."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        with closing(open_database(folder)) as database:
            self._by_hash = _members_by_hash(database)

    @property
    def members(self) -> list[Person]:
        return list(self._by_hash.values())

    def owner_of(self, token: bytes) -> Person | None:
        return self._by_hash.get(_hash(token))

    def add(self, name: str, role: str) -> tuple[Person, str]:
        """Returns the member and their token, which cannot be had again."""
        check_choice("A role", role, ROLES)
        person = Person(_plain(name), role)
        if not (0 < len(person.name) <= _LONGEST_NAME and _is_legible(person.name)):
            raise InputError(f"Give a name, of up to {_LONGEST_NAME} letters.")
        token = secrets.token_urlsafe()
        with self._changing() as database:
            if role != SUPERVISOR and not self.members:
                raise InputError("The first member must be a supervisor. Add yourself first.")
            for member in self.members:
                if member.name.casefold() == person.name.casefold():
                    raise InputError(
                        f"{quote(member.name)} is in the team already. For a new link or role, "
                        "remove them and add them again. Their decisions stay."
                    )
            database.insert("members", person._asdict() | {"token_hash": _hash(token.encode())})
        return person, token

    def remove(self, name: str) -> None:
        """Their token stops working at once."""
        name = _plain(name)
        with self._changing() as database:
            others = [member for member in self.members if member.name != name]
            if len(others) == len(self.members):
                raise InputError(f"{quote(name)} is not in the team.")
            if others and all(member.role != SUPERVISOR for member in others):
                raise InputError(f"{quote(name)} is the only supervisor. Add another one first.")
            database.rows("DELETE FROM members WHERE name = ?", name)

    @contextmanager
    def _changing(self) -> Iterator[ProjectDatabase]:
        with self._lock, closing(open_database(self._folder)) as database:
            with database.writing():
                yield database
                members = _members_by_hash(database)
            self._by_hash = members


def _members_by_hash(database: ProjectDatabase) -> dict[str, Person]:
    rows = database.rows("SELECT token_hash, name, role FROM members ORDER BY rowid")
    return {hash: Person(name, role) for hash, name, role in rows}


def _is_legible(name: str) -> bool:
    """It has no control character or lone surrogate. Some scripts need joiners, which may stay."""
    return all(unicodedata.category(letter) not in ("Cc", "Cs") for letter in name)
