"""Compressed sparse row (CSR) matrices.

Loading a model and predicting do without SciPy, which is slow to import. `offsets`, `indices` and
`values` are what SciPy calls `indptr`, `indices` and `data`. An *entry* is one stored element.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.kernels import native
from metatd.core.ndarrays import (
    Bools,
    Floats,
    Indices,
    Integers,
    Offsets,
    Reals,
    offsets_of,
    ranges,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SUM = native.Reduction.sum
MAXIMUM = native.Reduction.maximum
MINIMUM = native.Reduction.minimum
FIRST = native.Reduction.first


class CsrPattern(Component):
    """A CSR matrix without values: for each row, a list of indices below `width`."""

    offsets: Offsets
    indices: Indices
    width: int

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]], width: int) -> "CsrPattern":
        indices = np.fromiter(chain.from_iterable(lists), np.int32)
        return CsrPattern(offsets_of([len(items) for items in lists]), indices, width)

    @classmethod
    def from_keys(cls, keys: Integers, height: int, width: int) -> "CsrPattern":
        """The inverse of `keys`, with each row ascending and free of repeats."""
        ordered = np.sort(keys)
        ordered = np.concatenate([ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]]])
        offsets = ordered.searchsorted(np.arange(height + 1) * width)
        return CsrPattern(offsets, (ordered % max(width, 1)).astype(np.int32), width)

    @cached_property
    def pattern(self) -> native.Pattern:
        """The view that kernels take. Making it checks every index."""
        return native.Pattern(self.offsets, self.indices, self.width)

    def check(self, height: int, width: int) -> None:
        ensure((len(self), self.width) == (height, width), "two of its parts do not fit each other")
        _ = self.pattern

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Indices:
        return self.indices[self.offsets[row] : self.offsets[row + 1]]

    @cached_property
    def sizes(self) -> Offsets:
        return self.offsets[1:] - self.offsets[:-1]

    def shortest(self) -> int:
        """The size of the shortest row. One row, the commonest case, needs no array."""
        return len(self.indices) if len(self.offsets) <= 2 else int(self.sizes.min())

    def row_numbers(self) -> Offsets:
        """The row of each entry."""
        return np.arange(len(self)).repeat(self.sizes)

    def ranks(self) -> Offsets:
        """The position of each entry within its row."""
        return np.arange(len(self.indices)) - self.offsets[:-1].repeat(self.sizes)

    def keys(self) -> Offsets:
        """One number for each pair of a row and an index."""
        return self.row_numbers() * self.width + self.indices

    def within(self, other: "CsrPattern") -> Bools:
        """For each entry, whether the same row of `other` has it too."""
        return np.isin(self.keys(), other.keys())

    def reduce(self, values: Reals | Bools, how: native.Reduction) -> Floats:
        """Reduces `values`, one for each entry, to one for each row. Leading axes are kept."""
        leading_shape = values.shape[:-1]
        flat = values.astype(np.float32, copy=False).ravel()
        reduced = native.reduce_rows(self.offsets, flat, math.prod(leading_shape), how)
        return reduced.reshape(*leading_shape, len(self))

    def per_entry(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeats `values`, one for each row, to give one for each entry."""
        return values.repeat(self.sizes)

    def groups_per_column(self, groups: Integers) -> Offsets:
        """As `column_sizes`, where the rows of one group count once."""
        pairs = np.unique(self.per_entry(groups).astype(np.int64) * self.width + self.indices)
        return np.bincount(pairs % self.width, minlength=self.width)

    def column_sizes(self) -> Offsets:
        """The number of entries in each column."""
        # In pieces, since bincount makes a 64-bit copy of what it counts.
        first, *others = np.array_split(self.indices, 1 + len(self.indices) // 2**24)
        counts = (np.bincount(piece, minlength=self.width) for piece in others)
        return sum(counts, np.bincount(first, minlength=self.width))

    def tolists(self) -> list[list[int]]:
        indices = self.indices.tolist()
        return [indices[start:end] for start, end in pairwise(self.offsets.tolist())]

    def entries_at(self, offsets: Offsets, positions: Integers | Bools | slice) -> Self:
        """New rows made of the entries at `positions`."""
        return type(self)(offsets, self.indices[positions], self.width)

    def take(self, rows: Integers) -> Self:
        starts = self.offsets[rows]
        sizes = self.offsets[rows + 1] - starts
        return self.entries_at(offsets_of(sizes), ranges(starts, sizes))

    def slice_rows(self, start: int, stop: int) -> Self:
        offsets = self.offsets[start : stop + 1]
        return self.entries_at(offsets - offsets[0], slice(offsets[0], offsets[-1]))

    def where(self, kept: Bools) -> Self:
        """The same rows, with only the `kept` entries."""
        return self.entries_at(offsets_of(kept.view(np.uint8))[self.offsets], kept)

    def as_rows(self, values: "Reals | Integers | None" = None) -> "CsrMatrix":
        """A matrix with this pattern and these values, which are ones by default."""
        if values is None:
            values = np.ones(len(self.indices), np.float32)
        return CsrMatrix(
            self.offsets, self.indices, self.width, values.astype(np.float32, copy=False)
        )

    def by_column(self, numbers: Integers, width: int) -> "CsrPattern":
        """The transpose, in which row r is listed as `numbers[r]`."""
        transposed = self.to_scipy().tocsc()
        rows = numbers[transposed.indices].astype(np.int32, copy=False)
        return CsrPattern(transposed.indptr.astype(np.int64), rows, width)

    def to_scipy(self) -> "csr_array[Any]":
        return self._as_scipy(np.ones(len(self.indices), np.float32))

    def _as_scipy(self, values: Floats) -> "csr_array[Any]":
        from scipy.sparse import csr_array

        # With 64-bit offsets SciPy would widen the indices too, which copies them.
        offsets = self.offsets.astype(np.int32) if len(values) < 2**31 else self.offsets
        return csr_array((values, self.indices, offsets), shape=(len(self), self.width))


class CsrMatrix(CsrPattern):
    """A sparse matrix. A row's indices may come in any order."""

    values: Floats

    @classmethod
    def from_kernel(cls, arrays: tuple[Offsets, Indices, Floats], width: int) -> "CsrMatrix":
        offsets, indices, values = arrays
        return cls(offsets, indices, width, values)

    @classmethod
    def from_scipy(cls, matrix: Any) -> "CsrMatrix":
        matrix = matrix.tocsr()
        return cls(
            np.ascontiguousarray(matrix.indptr, np.int64),
            np.ascontiguousarray(matrix.indices, np.int32),
            int(matrix.shape[1]),
            np.ascontiguousarray(matrix.data, np.float32),
        )

    @classmethod
    def stack(cls, blocks: Iterable["CsrMatrix"]) -> "CsrMatrix":
        blocks = list(blocks)
        return cls(
            offsets_of(np.concatenate([block.sizes for block in blocks])),
            np.concatenate([block.indices for block in blocks]),
            max(block.width for block in blocks),
            np.concatenate([block.values for block in blocks]),
        )

    @cached_property
    def matrix(self) -> native.Matrix:
        """The view that kernels take."""
        return native.Matrix(self.pattern, self.values)

    def check(self, height: int, width: int) -> None:
        super().check(height, width)
        _ = self.matrix

    def entries_at(self, offsets: Offsets, positions: Integers | Bools | slice) -> Self:
        return type(self)(offsets, self.indices[positions], self.width, self.values[positions])

    def with_values(self, values: Reals) -> "CsrMatrix":
        return CsrMatrix(
            self.offsets, self.indices, self.width, values.astype(np.float32, copy=False)
        )

    def descending_order(self) -> Offsets:
        """The entries' positions with each row's largest value first. Ties keep their order."""
        return native.descending_order(self.offsets, self.values)

    def ranked(self) -> "CsrMatrix":
        """With each row sorted by descending value."""
        return self.entries_at(self.offsets, self.descending_order())

    def to_scipy(self) -> "csr_array[Any]":
        return self._as_scipy(self.values)
