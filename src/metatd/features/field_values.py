"""The cells of a field, as categories and as numbers."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from metatd.core.ndarrays import Doubles, Hashes
from metatd.io.cells import as_number, category_of

MISSING = 0


class FieldValues(NamedTuple):
    categories: Hashes
    numbers: Doubles  # NaN where the cell is not a number.

    @classmethod
    def of(cls, cells: Sequence[str]) -> "FieldValues":
        distinct: dict[str, int] = {}
        order = np.array([distinct.setdefault(cell, len(distinct)) for cell in cells], np.int64)
        keys = [category_of(cell) for cell in distinct]
        hashes = [
            xxhash.xxh3_64_intdigest(key.encode(errors="replace")) if key else MISSING
            for key in keys
        ]
        numbers = np.array(list(map(as_number, keys)), float)
        return cls(np.array(hashes, np.uint64)[order], numbers[order])

    @classmethod
    def join(cls, parts: Iterable["FieldValues"]) -> "FieldValues":
        return cls(*map(np.concatenate, zip(cls.of(()), *parts, strict=True)))
