"""A taxonomy's trained models, and which of them is in use."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metatd.core.errors import ModelFileError
from metatd.model.pipeline import Pipeline
from metatd.project.database import MODELS, NotFoundError, ProjectDatabase
from metatd.review.ledger import now
from metatd.storage import file
from metatd.storage.ledger_schema import storable

_FIELDS = (
    "taxonomy, version, at, author, file, hash, seconds, rows, last_batch, last_entry, verdict, "
    "facts"
)


@dataclass(frozen=True)
class Version:
    database: ProjectDatabase
    taxonomy: int
    number: int
    at: str
    author: str
    file: str
    hash: str
    seconds: float
    rows: int  # That it learnt from.
    last_batch: int
    last_entry: int
    verdict: str  # first, unmeasured, better, same or worse.
    facts: dict[str, Any]

    @property
    def path(self) -> Path:
        return self.database.folder / MODELS / self.file

    @property
    def name_in_ledger(self) -> str:
        return f"{self.file} {self.hash}"

    def load(self) -> Pipeline:
        pipeline = file.read(self.path).pipeline
        if file.identity_of(self.path) != self.hash:
            raise ModelFileError(
                f"{self.path} is not the model that was trained as version {self.number}. Put "
                "that file back, or use another version."
            )
        return pipeline

    def stored(self, column: str) -> Any:
        """One of the long columns, which are read only when they are needed."""
        query = f"SELECT {column} FROM versions WHERE taxonomy = ? AND version = ?"
        return json.loads(self.database.value(query, self.taxonomy, self.number))

    def adopt(self, author: str) -> None:
        """Within `writing`."""
        values = {"taxonomy": self.taxonomy, "version": self.number}
        self.database.insert("adoptions", values | {"at": now(), "author": storable(author)})


def _versions_where(database: ProjectDatabase, condition: str, *values: int) -> list[Version]:
    query = f"SELECT {_FIELDS} FROM versions WHERE {condition} ORDER BY version"
    return [
        Version(database, *start, facts=json.loads(facts))  # type: ignore[misc]
        for *start, facts in database.rows(query, *values)
    ]


def versions(database: ProjectDatabase, taxonomy: int) -> list[Version]:
    return _versions_where(database, "taxonomy = ?", taxonomy)


def version_numbered(database: ProjectDatabase, taxonomy: int, number: int) -> Version:
    known = versions(database, taxonomy)
    if not 1 <= number <= len(known):
        others = f"The latest is {len(known)}" if known else "None has been trained"
        raise NotFoundError(f"There is no version {number}. {others}.")
    return known[number - 1]


def version_in_use(database: ProjectDatabase, taxonomy: int) -> Version | None:
    adopted = "SELECT version FROM adoptions WHERE taxonomy = ?1 ORDER BY number DESC LIMIT 1"
    found = _versions_where(database, f"taxonomy = ?1 AND version = ({adopted})", taxonomy)
    return found[0] if found else None
