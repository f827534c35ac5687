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
from metatd.core.ndarrays import Bools, Integers, offsets_of
from metatd.core.sparse import CsrMatrix

BATCH_SIZE = 4096
BATCH_BYTES = 2**25  # A character counts as one byte. Only batches of long rows reach this.
_LONGEST_EXCERPT = 300
LONG_TEXT = 250  # Characters.
MAX_TEXT = 10_000_000  # Characters.

Item = TypeVar("Item")
_normalise = partial(unicodedata.normalize, "NFKC")


def in_batches(
    items: Iterable[Item], bytes_of: Callable[[Item], int], size: int | None = None
) -> Iterator[list[Item]]:
    """A batch ends at `size` items, or with the one that brings it to BATCH_BYTES."""
    items = iter(items)
    while True:
        batch = []
        room = BATCH_BYTES
        for item in islice(items, size or BATCH_SIZE):
            batch.append(item)
            room -= bytes_of(item)
            if room <= 0:
                break
        if not batch:
            return
        yield batch


def batch_slices(sizes: Integers, size: int | None = None) -> Iterator[slice]:
    """The same batches as `in_batches` makes, of rows whose sizes in bytes are all known."""
    offsets = offsets_of(sizes)
    start = 0
    while start < len(sizes):
        full = int(np.searchsorted(offsets, offsets[start] + BATCH_BYTES))
        stop = min(full, start + (size or BATCH_SIZE), len(sizes))
        yield slice(start, stop)
        start = stop


class Absent(str):
    """The empty cell of a row that came without the column."""


ABSENT = Absent()


@dataclass(frozen=True)
class Texts:
    """The text of a batch of rows, stored by column: a title and an abstract, for example."""

    columns: tuple[tuple[str, ...], ...]
    # By name, other cells of the same rows: fields, and what rules and --within-column read.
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
        """By row: whether it lacks any of these columns. An empty cell counts as present."""
        lacking = np.zeros(len(self), bool)
        for name in names:
            lacking |= np.array(
                [isinstance(cell, Absent) for cell in self.extra_column(name)], bool
            )
        return lacking

    @cached_property
    def normal(self) -> tuple[tuple[str, ...], ...]:
        """The columns in Unicode's NFKC form, worked out once for all that read them."""
        return tuple([tuple(map(_normalise, column)) for column in self.columns])

    def column(self, number: int) -> "Texts":
        single = Texts((self.columns[number],))
        vars(single)["normal"] = (self.normal[number],)  # Shares the cached normal form.
        return single

    def slice_rows(self, start: int, stop: int) -> "Texts":
        extra_columns = {name: cells[start:stop] for name, cells in self.extra_columns.items()}
        return Texts(tuple(column[start:stop] for column in self.columns), extra_columns)

    def take(self, rows: Integers) -> "Texts":
        chosen = rows.tolist()
        extra_columns = {
            name: tuple([cells[row] for row in chosen])
            for name, cells in self.extra_columns.items()
        }
        columns = tuple(tuple([cells[row] for row in chosen]) for cells in self.columns)
        return Texts(columns, extra_columns)

    def check_lengths(self, origin: str, rows: Sequence[int]) -> None:
        for column in self.columns:
            longest = max(map(len, column), default=0)
            if longest > MAX_TEXT:
                row = rows[[len(text) for text in column].index(longest)]
                raise InputError(
                    f"{origin}, row {row}: the text has {longest:,} characters; "
                    f"the limit is {MAX_TEXT:,}."
                )

    def in_columns(self, count: int, title_column: int = 0) -> "Texts":
        """With `count` columns. If it has another number, all the text goes in `title_column`."""
        if len(self.columns) == count:
            return self
        empty = ("",) * len(self)
        columns = (self.joined() if column == title_column else empty for column in range(count))
        return Texts(tuple(columns), self.extra_columns)

    def joined(self) -> tuple[str, ...]:
        if len(self.columns) == 1:
            return self.columns[0]
        return tuple(" ".join(filter(None, cells)) for cells in zip(*self.columns, strict=True))

    def titles(self) -> list[str]:
        """By row: the first short cell beside a long one, or an empty string."""
        titles = []
        for cells in zip(*self.columns, strict=True):
            longest = max(map(len, cells))
            short = (cell for cell in cells if is_title(len(cell.strip()), longest))
            titles.append(next(short, "") if longest >= LONG_TEXT else "")
        return titles


def is_title(length: float, longest: float) -> bool:
    """By its length in characters, and that of the longest text beside it."""
    return 0 < length < LONG_TEXT and 3 * length < longest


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


def vector_bytes(matrix: CsrMatrix) -> Iterator[bytes]:
    rows = (matrix.slice_rows(row, row + 1) for row in range(len(matrix)))
    return (row.indices.tobytes() + row.values.tobytes() for row in rows)


@dataclass(frozen=True)
class Documents:
    content: Content
    labels: Sequence[tuple[str, ...]]
    origin: str  # The file's name, for messages.
    rows: Sequence[int]  # Each document's row in that file, for messages.
    ids: Sequence[str] | None = None  # From the user's id column.
    weights: Sequence[float] | None = None
    groups: Sequence[str] | None = None  # An empty string means no group.
    by_machine: Sequence[bool] | None = None  # Whether no person gave the label, if the file says.
    dates: Sequence[int] | None = None  # As YYYYMMDD, with zeros for what is not known.

    def __len__(self) -> int:
        return len(self.content)

    @property
    def texts(self) -> Texts | None:
        """None if the documents are numbered features."""
        return texts_of(self.content)

    def require_texts(self, purpose: str) -> Texts:
        """`purpose` is what needs them, as the subject of a sentence."""
        texts = self.texts
        if texts is None:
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
        texts = [part.texts for part in parts if part.texts is not None]
        vectors = [part.content for part in parts if isinstance(part.content, CsrMatrix)]
        if texts and vectors:
            raise InputError("Some of the files hold text, and others numbered features.")

        def joined_column(name: str, blank: object) -> Any:
            if all(getattr(part, name) is None for part in parts):
                return None
            cells: list[Any] = []
            for part in parts:
                cells.extend(getattr(part, name) or [blank] * len(part))
            return cells

        return cls(
            content=Texts.join(texts) if texts else CsrMatrix.stack(vectors),
            labels=[labels for part in parts for labels in part.labels],
            origin=parts[0].origin,
            rows=[row for part in parts for row in part.rows],
            ids=joined_column("ids", ""),
            weights=joined_column("weights", 1.0),
            groups=joined_column("groups", ""),
            by_machine=joined_column("by_machine", False),
            dates=joined_column("dates", 0),
        )

    def _subset(self, content: Content, pick: Callable[[Sequence[Any]], Any]) -> "Documents":
        """`pick` takes the same rows from each column as `content` has."""
        return Documents(
            content=content,
            labels=pick(self.labels),
            origin=self.origin,
            rows=pick(self.rows),
            ids=None if self.ids is None else pick(self.ids),
            weights=None if self.weights is None else pick(self.weights),
            groups=None if self.groups is None else pick(self.groups),
            by_machine=None if self.by_machine is None else pick(self.by_machine),
            dates=None if self.dates is None else pick(self.dates),
        )

    def identities(self) -> Iterable[object]:
        """For each row, a key that its duplicates share."""
        content = self.content
        if isinstance(content, Texts):
            return map(identity, content.joined())
        return vector_bytes(content)

    def take(self, positions: Integers) -> "Documents":
        chosen = positions.tolist()
        return self._subset(self.content.take(positions), lambda cells: [cells[i] for i in chosen])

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
            yield self._subset(self.content.slice_rows(rows.start, rows.stop), itemgetter(rows))
