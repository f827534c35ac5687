"""Which rows of the corpus are which."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from metatd.core.ndarrays import Bools, Indices, Integers


@dataclass(frozen=True)
class RowRoles:
    """The rows come in five blocks, in this order. Any block may be empty.

    The first three are the documents, which are split into folds. The last two come from the
    taxonomy (see label_descriptions.py), and are never held out.
    """

    coded: range  # The user's labelled rows.
    index: range  # The entries of --index, with a row for each code of an entry.
    development: range  # The rows of --dev.
    names: range  # The classes' names, synonyms and notes.
    descriptions: range  # For each class that has documents, its name with its parents' names.

    @classmethod
    def of_sizes(
        cls,
        coded: int,
        index: int = 0,
        development: int = 0,
        names: int = 0,
        descriptions: int = 0,
    ) -> Self:
        blocks = []
        start = 0
        for size in (coded, index, development, names, descriptions):
            blocks.append(range(start, start + size))
            start += size
        return cls(*blocks)

    @property
    def documents(self) -> range:
        return range(self.development.stop)

    @property
    def from_taxonomy(self) -> range:
        return range(self.names.start, self.descriptions.stop)


def rows_in(block: range) -> Indices:
    return np.arange(block.start, block.stop, dtype=np.int32)


def is_in(rows: Integers, block: range) -> Bools:
    return (rows >= block.start) & (rows < block.stop)
