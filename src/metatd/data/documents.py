"""Batches of documents, as they pass from a reader to the features."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.ndarrays import Bools, Integers
from metatd.core.sparse import CsrMatrix

BATCH_SIZE = 4096
BATCH_BYTES = 2**25  # About: a character counts as one. Only long rows reach it.
_LONGEST_EXCERPT = 300
MAX_TEXT = 10_000_000  # Characters.

Item = TypeVar("Item")
_normal = partial(unicodedata.normalize, "NFKC")


def in_batches(
    items: Iterable[Item], bytes_of: Callable[[Item], int], size: int | None = None
) -> Iterator[list[Item]]:
    """A batch ends at `size` items, or with the one that brings it to BATCH_BYTES."""
    items = iter(items)
    while True:
        batch, room = [], BATCH_BYTES
        for item in islice(items, size or BATCH_SIZE):
            batch.append(item)
            if (room := room - bytes_of(item)) <= 0:
                break
        if not batch:
            return
        yield batch


def batch_slices(sizes: Integers, size: int | None = None) -> Iterator[slice]:
    """The same batches as `in_batches` makes, of rows whose sizes in bytes are all known."""
    before, start = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]), 0
    while start < len(sizes):
        full = int(np.searchsorted(before, before[start] + BATCH_BYTES))
        stop = min(full, start + (size or BATCH_SIZE), len(sizes))
        yield slice(start, stop)
        start = stop


class Absent(str):
    """The empty cell of a row that came without the column."""


ABSENT = Absent()


@dataclass(frozen=True)
class Texts:
    columns: tuple[tuple[str, ...], ...]
    # By name, other cells of the same rows: fields, and what a rule or a search looks at.
    extra_columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns[0])

    @classmethod
    def join(cls, parts: Sequence["Texts"]) -> "Texts":
        pieces = zip(*(part.columns for part in parts), strict=True)
        names = dict.fromkeys(name for part in parts for name in part.extra_columns)
        extra_columns = {
            name: tuple(chain(*(part.extra_column(name) for part in parts))) for name in names
        }
        return cls(tuple(tuple(chain(*column)) for column in pieces), extra_columns)

    def extra_column(self, name: str) -> tuple[str, ...]:
        """A column of `extra_columns`. One that is not there is empty."""
        return self.extra_columns.get(name) or (ABSENT,) * len(self)

    def came_without(self, names: Iterable[str]) -> Bools:
        """By row: whether it lacks any of these columns. An empty cell is no lack."""
        lacking = np.zeros(len(self), bool)
        for name in names:
            lacking |= np.array(
                [isinstance(cell, Absent) for cell in self.extra_column(name)], bool
            )
        return lacking

    @cached_property
    def normal(self) -> tuple[tuple[str, ...], ...]:
        """The columns in Unicode's NFKC form, worked out once for all that read them."""
        return tuple([tuple(map(_normal, column)) for column in self.columns])

    def column(self, number: int) -> "Texts":
        alone = Texts((self.columns[number],))
        vars(alone)["normal"] = (self.normal[number],)
        return alone

    def slice_rows(self, start: int, stop: int) -> "Texts":
        extra_columns = {name: cells[start:stop] for name, cells in self.extra_columns.items()}
        return Texts(tuple(column[start:stop] for column in self.columns), extra_columns)

    def take(self, rows: Integers) -> "Texts":
        chosen = rows.tolist()
        extra_columns = {
            name: tuple([cells[row] for row in chosen])
            for name, cells in self.extra_columns.items()
        }
        return Texts(
            tuple(tuple([cells[row] for row in chosen]) for cells in self.columns), extra_columns
        )

    def check_lengths(self, origin: str, rows: Sequence[int]) -> None:
        for column in self.columns:
            if (longest := max(map(len, column), default=0)) > MAX_TEXT:
                row = rows[[len(text) for text in column].index(longest)]
                raise InputError(
                    f"{origin}, row {row}: the text has {longest:,} characters; "
                    f"the limit is {MAX_TEXT:,}."
                )

    def in_columns(self, count: int, title_column: int = 0) -> "Texts":
        """Texts with another number of columns go whole into the `title_column` one."""
        if len(self.columns) == count:
            return self
        empty = ("",) * len(self)
        columns = (self.joined() if column == title_column else empty for column in range(count))
        return Texts(tuple(columns), self.extra_columns)

    def joined(self) -> tuple[str, ...]:
        if len(self.columns) == 1:
            return self.columns[0]
        return tuple(" ".join(filter(None, cells)) for cells in zip(*self.columns, strict=True))


Content = Texts | CsrMatrix


def texts_of(content: Content | None) -> Texts | None:
    """The one place that tells texts from a matrix of numbered features."""
    return content if isinstance(content, Texts) else None


def joined_texts(content: Content) -> tuple[str, ...]:
    texts = texts_of(content)
    return ("",) * len(content) if texts is None else texts.joined()


def excerpt(text: str) -> str:
    return text if len(text) <= _LONGEST_EXCERPT else text[: _LONGEST_EXCERPT - 1] + "…"


def identity(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing and Unicode normal form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


@dataclass(frozen=True)
class Documents:
    content: Content
    labels: Sequence[tuple[str, ...]]
    origin: str  # A file's name, and below each document's row in it, for messages.
    rows: Sequence[int]
    ids: Sequence[str] | None = None  # The user's own.
    weights: Sequence[float] | None = None
    groups: Sequence[str] | None = None  # An empty one is no group.
    by_machine: Sequence[bool] | None = None  # Whether no person gave the label, if the file says.

    def __len__(self) -> int:
        return len(self.content)

    @property
    def texts(self) -> Texts | None:
        """None if the documents are numbered features."""
        return texts_of(self.content)

    def require_texts(self, purpose: str) -> Texts:
        """`purpose` is what needs them, as the subject of a sentence."""
        if (texts := self.texts) is None:
            raise InputError(f"{purpose} needs text, and {self.origin} holds numbered features.")
        return texts

    def joined_texts(self) -> tuple[str, ...]:
        """One text for each row. It is empty for numbered features."""
        return joined_texts(self.content)

    @classmethod
    def join(cls, batches: Iterable["Documents"]) -> "Documents":
        parts = list(batches)
        if not parts:
            raise InputError("There are no labelled documents.")
        texts = [part.content for part in parts if isinstance(part.content, Texts)]
        vectors = [part.content for part in parts if isinstance(part.content, CsrMatrix)]
        if texts and vectors:
            raise InputError("Some of the files hold text, and others numbered features.")

        def gathered(name: str, blank: object) -> Any:
            if all(getattr(part, name) is None for part in parts):
                return None
            return [x for part in parts for x in getattr(part, name) or [blank] * len(part)]

        return cls(
            Texts.join(texts) if texts else CsrMatrix.stack(vectors),
            [labels for part in parts for labels in part.labels],
            parts[0].origin,
            [row for part in parts for row in part.rows],
            ids=gathered("ids", ""),
            weights=gathered("weights", 1.0),
            groups=gathered("groups", ""),
            by_machine=gathered("by_machine", False),
        )

    def _with(self, content: Content, pick: Callable[[Sequence[Any]], Any]) -> "Documents":
        columns = self.ids, self.weights, self.groups, self.by_machine
        optional = (cells if cells is None else pick(cells) for cells in columns)
        return Documents(content, pick(self.labels), self.origin, pick(self.rows), *optional)

    def identities(self) -> Iterable[object]:
        if isinstance(content := self.content, Texts):
            return map(identity, content.joined())
        rows = (content.slice_rows(row, row + 1) for row in range(len(content)))
        return (row.indices.tobytes() + row.values.tobytes() for row in rows)

    def take(self, places: Integers) -> "Documents":
        chosen = places.tolist()
        return self._with(self.content.take(places), lambda cells: [cells[p] for p in chosen])

    def relabelled(self, labels: Sequence[tuple[str, ...]]) -> "Documents":
        """The same documents with other labels, less those that have none."""
        changed = replace(self, labels=labels)
        return changed if all(labels) else changed.take(np.flatnonzero(list(map(len, labels))))

    def batches(self, size: int | None = None) -> Iterator["Documents"]:
        if isinstance(self.content, Texts):
            lengths = [np.fromiter(map(len, texts), np.int64) for texts in self.content.columns]
            sizes = np.sum(lengths, axis=0)
        else:
            sizes = 8 * self.content.sizes.astype(np.int64)  # A feature's number and its value.
        for rows in batch_slices(sizes, size):
            yield self._with(self.content.slice_rows(rows.start, rows.stop), itemgetter(rows))
