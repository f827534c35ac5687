"""Compact sparse matrices for a model to store, and top-k search in an inverted index of them."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Bools, Floats, Indices, flags_of
from metatd.core.sparse import CsrMatrix

_WIDEST_PACKED = 2**24  # Beyond this, an entry would have under 8 bits left for its value.
FULL_BITS = 20


class PackedRows(Component):
    """A sparse matrix at 4 bytes an entry. cpp/evidence/packed_rows.hpp describes the fields."""

    offsets: NDArray[np.uint32]
    entries: Indices
    width: int
    step: float
    exact: Floats

    @classmethod
    def of(cls, rows: CsrMatrix, bits: int = FULL_BITS) -> Self:
        """The values are rounded to `bits` bits. A model file stores only the bits in use."""
        offsets = rows.offsets.astype(np.uint32)
        if rows.width > _WIDEST_PACKED:
            return cls(offsets, rows.indices, rows.width, step=0.0, exact=rows.values)
        entries, step = native.pack_rows(rows.matrix, bits)
        return cls(offsets, entries, rows.width, step=step, exact=np.zeros(0, np.float32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def kernel(self) -> native.PackedRows:
        return native.PackedRows(self.offsets, self.entries, self.width, self.step, self.exact)

    def check(self, height: int, width: int) -> None:
        ensure((len(self), self.width) == (height, width), "two of its parts do not fit each other")
        ensure(0 <= self.step < 1e-3, "a number is out of range")
        _ = self.kernel


def postings_of(
    items: CsrMatrix,
    longest: int,
    rows: Indices | None = None,
    min_relative_weight: float = 0.0,
    bits: int = FULL_BITS,
) -> PackedRows:
    """An inverted index: for each feature, the `longest` items in which it weighs most.

    That limit bounds the cost of searching for a common term. An item is not listed under terms
    that weigh less than `min_relative_weight` times its heaviest.
    """
    if rows is None:
        rows = np.arange(len(items), dtype=np.int32)
    arrays = native.postings(items.matrix, rows, longest, min_relative_weight, stop_flag.get())
    return PackedRows.of(CsrMatrix.from_kernel(arrays, len(rows)), bits)


def nearest(
    queries: CsrMatrix,
    postings: PackedRows,
    count: int,
    allowed: Bools | None,
    min_relative_weight: float = 0.0,
) -> CsrMatrix:
    """For each query, the `count` allowed items with the highest dot products, best first.

    A term's product is ignored if it is less than `min_relative_weight` times the query's largest.
    """
    arrays = native.top_k(
        queries.matrix,
        postings.kernel,
        count,
        min_relative_weight,
        flags_of(allowed),
        stop_flag.get(),
    )
    return CsrMatrix.from_kernel(arrays, postings.width)
