"""A coding as it is stored: the machine's answer to every row of one queue, at one time."""

import json
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.project.database import ProjectDatabase
from metatd.review.queue import Labels
from metatd.storage.project_schema import ANSWER

Answers = NDArray[Any]  # Of `ANSWER`, by place.

_FIELDS = (
    "number, at, entries_before, version, precision, is_shifted, checks_wait, seed, answers, failed"
)


@dataclass(frozen=True)
class Coding:
    database: ProjectDatabase
    number: int
    at: str
    entries_before: int
    version: int
    precision: float
    is_shifted: bool
    checks_wait: bool  # Until no row is open, or until a later coding.
    seed: int
    array: int
    failed: list[int]  # The sources that failed their spot checks before it.

    def answers(self) -> Answers:
        return self.database.array(self.array, ANSWER)

    def answer(self, place: int) -> Any:
        return self.database.array_item(self.array, ANSWER, place)

    @cached_property
    def label_sets(self) -> list[Labels]:
        """By number. They start with those of the coding before."""
        stored = self.database.value("SELECT label_sets FROM codings WHERE number = ?", self.number)
        return list(map(tuple, json.loads(stored)))


def codings_of(database: ProjectDatabase, batch: int, after: int = 0) -> list[Coding]:
    """The oldest first."""
    query = f"SELECT {_FIELDS} FROM codings WHERE number > ? AND batch = ? ORDER BY number"
    return [
        Coding(database, *start, failed=json.loads(failed))  # type: ignore[misc]
        for *start, failed in database.rows(query, after, batch)
    ]
