"""Batches of documents, as they pass from a reader to the features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from metatd.arrays import Integers, Rows

BATCH_SIZE = 4096


@dataclass(frozen=True)
class Texts:
    columns: tuple[tuple[str, ...], ...]

    def __len__(self) -> int:
        return len(self.columns[0])

    def section(self, start: int, stop: int) -> "Texts":
        return Texts(tuple(column[start:stop] for column in self.columns))

    def take(self, rows: Integers) -> "Texts":
        chosen = rows.tolist()
        return Texts(tuple(tuple(column[row] for row in chosen) for column in self.columns))

    def joined(self) -> tuple[str, ...]:
        if len(self.columns) == 1:
            return self.columns[0]
        return tuple(" ".join(filter(None, cells)) for cells in zip(*self.columns, strict=True))


Content = Texts | Rows


@dataclass(frozen=True)
class Documents:
    content: Content
    labels: Sequence[tuple[str, ...]]
    origin: str  # A file's name, and below each document's row in it, for messages.
    rows: Sequence[int]

    def __len__(self) -> int:
        return len(self.content)

    def relabelled(self, labels: Sequence[tuple[str, ...]]) -> "Documents":
        """The same documents with other labels, less those that have none."""
        if all(labels):
            return Documents(self.content, labels, self.origin, self.rows)
        kept = [row for row, given in enumerate(labels) if given]
        return Documents(
            self.content.take(np.array(kept, np.int64)),
            [labels[row] for row in kept],
            self.origin,
            [self.rows[row] for row in kept],
        )

    def batches(self) -> Iterator["Documents"]:
        for start in range(0, len(self), BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            content = self.content.section(rows.start, rows.stop)
            yield Documents(content, self.labels[rows], self.origin, self.rows[rows])
